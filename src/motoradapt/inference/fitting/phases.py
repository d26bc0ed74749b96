"""Phases from the blocks of a schedule, for files that do not name them."""

from functools import lru_cache, partial
from itertools import pairwise

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.base.errors import InputError
from motoradapt.data.blocks import LONGEST_CATCH, SHORTEST_PAUSE, find_blocks, runs
from motoradapt.data.trial_table import drive_of, first_rows, teaches, turn_of_cues

MOST_PHASES = 5
_SMALLEST_JUMP = 0.2
"""Smaller changes, as a share of the largest perturbation, are steps of a ramp."""


def infer_phases(table: pd.DataFrame) -> Ints:
    """Each row's phase, counted from 1. Baseline belongs to the first."""
    phases = np.maximum(block_numbers(table), 1)
    if phases.max() > MOST_PHASES:
        raise InputError(
            f"Phases are needed, but the data name none, and the schedule of participant "
            f"{table['participant'].iloc[int(phases.argmax())]} has {phases.max()} blocks (at most {MOST_PHASES} are "
            "taken as phases). Add a column that names each trial's phase, and give it as --column phase=NAME."
        )
    return phases


def block_numbers(table: pd.DataFrame) -> Ints:
    """Each row's block of the schedule, ignoring probes. Baseline is block 0."""
    first_row = first_rows(table)
    schedule = np.where(teaches(table), drive_of(table) * turn_of_cues(table, first_row), np.inf)
    return np.concatenate(
        [
            np.searchsorted(_block_beginnings(schedule[first:end].tobytes()), np.arange(end - first), side="right")
            for first, end in pairwise(first_row)
        ]
    )


@lru_cache(maxsize=64)
def _block_beginnings(packed: bytes) -> Ints:
    """Where each block after baseline begins, in a schedule that is infinite on trials that teach nothing."""
    schedule = np.frombuffer(packed)
    teaching = np.isfinite(schedule)
    drive = np.where(teaching, schedule, 0.0)
    blocks = find_blocks(drive, teaching, partial(_jumps, drive))[0]
    onset = [block.first for block in blocks if block.kind == "trained"][:1] or np.flatnonzero(drive)[:1].tolist()
    later = [b.first for b in blocks if b.first > onset[0] and (b.kind != "idle" or b.end - b.first >= SHORTEST_PAUSE)]
    return np.array(onset + later, dtype=np.int64)


def _jumps(drive: Floats, rows: Ints) -> Ints:
    """Where the perturbation changes size abruptly, and not just for a catch trial."""
    begins, lengths = runs(drive[rows])
    sizes = drive[rows[begins]]
    is_catch = np.zeros(len(sizes), dtype=bool)
    is_catch[1:-1] = (sizes[:-2] == sizes[2:]) & (lengths[:-2] + lengths[2:] > 2 * lengths[1:-1])
    lasting = ~is_catch | (lengths > LONGEST_CATCH)
    is_jump: Bools = np.abs(np.diff(sizes[lasting])) > _SMALLEST_JUMP * np.abs(drive).max()
    return begins[lasting][1:][is_jump]
