"""Stated blocks that are out of step with the responses, as when practice trials were not counted."""

from dataclasses import replace

import numpy as np

from motoradapt.base.questions import Question
from motoradapt.data.reading.assembly.gaps import STATE_BLOCKS
from motoradapt.data.reading.checks.evidence import CLEAR, DECISIVE, evidence_of, is_decisive
from motoradapt.data.reading.checks.learners import Reading, score
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import THE_BLOCKS, Rows

_SHIFTS = (2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 40)
_LEAST = 4
"""People who are told of a change, or stop aiming in the dark, seem up to three trials ahead of it."""
_SCOUTS = 6


def check_timing(rows: Rows, reading: Reading, options: ReadOptions) -> None:
    """Where the file has a schedule of its own, the blocks have been checked against that."""
    if rows.origins.get("perturbation") != THE_BLOCKS:
        return
    shifts, few = [way * size for size in _SHIFTS for way in (-1, 1)], reading.of(slice(_SCOUTS))
    best = shifts[np.argmax([each.log_likelihood.sum() for each in score([_shifted(few, k) for k in shifts])])]
    if abs(best) < _LEAST:
        return
    own, other = score([reading, _shifted(reading, best)])
    lead = other.log_likelihood - own.log_likelihood
    if is_decisive(lead, 4 * DECISIVE, CLEAR):
        text = (
            f"{rows.source}: the responses change about {abs(best)} rows {'later' if best > 0 else 'sooner'} than "
            f"the blocks say ({evidence_of(lead)}). Why?"
        )
        again = replace(STATE_BLOCKS, text="I miscounted, so I'll state the blocks again")
        rows.ask(Question("timing", text, [again]), options, "The blocks are right")


def _shifted(reading: Reading, trials: int) -> Reading:
    """With the whole schedule so many trials later."""
    source = np.clip(np.arange(reading.drive.shape[1]) - trials, 0, reading.drive.shape[1] - 1)
    errors_from = None if reading.errors_from is None else reading.errors_from[:, source]
    return replace(reading, drive=reading.drive[:, source], normal=reading.normal[:, source], errors_from=errors_from)
