"""The other readings that a column of few values suggests, each with the options that would give it."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.base.spelling import quoted
from motoradapt.data.reading.assembly.roles import column_option
from motoradapt.data.reading.assembly.tools import reversal_option
from motoradapt.data.reading.cells import distinct, is_empty, number_in
from motoradapt.data.reading.checks.learners import Reading
from motoradapt.data.reading.checks.sample import Sample
from motoradapt.data.reading.expressions import as_name
from motoradapt.data.reading.names import speaks_of_feedback
from motoradapt.data.reading.options import ReadOptions

_MOST_VALUES, FEW_VALUES = 16, 3
_MOST_RIVALS = 150
_RARE = 0.1
_FEWEST_TRIALS, _LEAST_SHARE = 4, 0.015
"""Fewer marks than this hardly move a rate, and are more often breaks."""


@dataclass(frozen=True)
class Rival:
    """`marked` are the trials that it reads otherwise, and `claim` says how, with the option that would do so."""

    column: str | None
    marked: Bools
    reading: Reading
    claim: str
    remedy: str
    is_dark: bool = False


def rivals_of(
    sample: Sample, reading: Reading, columns: dict[str, tuple[Ints, list[str]]], options: ReadOptions
) -> list[Rival]:
    return _distinct(_rivals(sample, reading, columns, options), reading)


def few_valued(sample: Sample) -> dict[str, tuple[Ints, list[str]]]:
    """Each column's labels, and their numbers as people × trials. Of a measurement, only its blanks can be marks."""
    rows, found = sample.rows, {}
    for name in [
        name for name in (*sample.free_columns, "phase", "block", "session", "group", "target") if name in rows
    ]:
        cells = rows.frame[name]
        if cells.nunique() <= _MOST_VALUES:
            codes, names = distinct(cells)
        else:
            codes, names = 1 - is_empty(cells), [""]
        if codes.min() < codes.max():
            found[name] = sample.spread(codes, -1), names
    return dict(sorted(found.items(), key=lambda item: (len(item[1][1]), not speaks_of_feedback(item[0]))))


def follows_schedule(marked: Bools, reading: Reading) -> bool:
    """Whether the marks mostly begin and end where the perturbation or the feedback changes, and not by chance."""
    steps = np.abs(np.diff(reading.drive, axis=1)) > np.abs(reading.drive).max(axis=1, keepdims=True) / 3
    changes, edges = steps | np.diff(reading.normal, axis=1), np.diff(marked, axis=1)
    return bool((edges & changes).sum() >= edges.sum() / 2 and changes.mean() < _RARE)


def _distinct(rivals: Iterator[Rival], reading: Reading) -> list[Rival]:
    """Those that differ from each other, and enough from the reading once there is something to learn."""
    found: dict[bytes, Rival] = {}
    begun = reading.has_begun & ~np.isnan(pd.DataFrame(reading.responses).bfill(axis=1).to_numpy())
    for rival in rivals:
        moved = rival.reading.drive != reading.drive
        differs = (moved | (begun & (rival.reading.normal != reading.normal))).sum(axis=1)
        if differs.any() and differs[differs > 0].mean() >= max(_FEWEST_TRIALS, _LEAST_SHARE * begun.shape[1]):
            found.setdefault(_fingerprint(rival.reading), rival)
        if len(found) > _MOST_RIVALS:
            break
    return list(found.values())


def _fingerprint(reading: Reading) -> bytes:
    return hashlib.sha256((reading.drive + 0.0).tobytes() + reading.normal.tobytes()).digest()


def _rivals(
    sample: Sample, reading: Reading, columns: dict[str, tuple[Ints, list[str]]], options: ReadOptions
) -> Iterator[Rival]:
    rows, perturbation = sample.rows, sample.spread(sample.rows["perturbation"])
    size = rows.spelling("perturbation")
    shown = column_option("clamp_error", size)
    if rows.origins.get("perturbation") == "an expression":
        shown = f"--derive {quoted(f'clamp_error={as_name(size)}')}"

    def changed(marked: Bools, drive: Floats | float, is_normal: bool) -> Reading:
        errors_from, marked = reading.errors_from, marked & sample.of_one_learner
        if errors_from is not None and is_normal:
            errors_from = np.where(marked, drive, errors_from)
        normal = reading.normal if is_normal else reading.normal & ~marked
        return replace(reading, drive=np.where(marked, drive, reading.drive), normal=normal, errors_from=errors_from)

    clamped = sample.spread(rows["feedback"] == "clamp")
    if rows.is_vacant("clamp_error") and options.clamp_size is None:
        claim = f"the clamp trials showed the error in '{size}'"
        yield Rival(None, clamped, changed(clamped, perturbation, False), claim, f"If so, add {shown}.")
    for name, (codes, names) in columns.items():
        if name == "target":
            continue
        for code, value in enumerate(names):
            marked, condition = codes == code, rows.condition(name, value)
            where = f"where '{rows.spelling(name)}' is {value or 'blank'}"
            remedy = f"Add --no-feedback-when {condition} if nothing was shown, or --clamp-when {condition} for clamps."
            yield Rival(name, marked, changed(marked, 0, False), f"no error was seen {where}", remedy, is_dark=True)
            marked = marked & reading.normal
            # A clamp can mimic any quirk of a learning curve, so it is not tried on just any block.
            if perturbation[marked].any() and (len(names) <= 2 or follows_schedule(marked, reading)):
                remedy = f"If so, add --clamp-when {condition} {shown}."
                claim = f"the error was clamped at '{size}' {where}"
                yield Rival(name, marked, changed(marked, perturbation, False), claim, remedy)
            if len(names) <= FEW_VALUES:
                claim, remedy = f"there was no perturbation {where}", f"If so, add --zero-when {condition}."
                yield Rival(name, marked, changed(marked, 0, True), claim, remedy)
            if len(names) <= FEW_VALUES and value and code and not options.schedule:
                turned = reversal_option(rows, name, value, ("perturbation",))
                claim, remedy = f"the perturbation was reversed {where}", f"If so, add {turned}."
                yield Rival(name, marked, changed(marked, -perturbation, True), claim, remedy)
        sizes = np.nan_to_num([*map(number_in, names), 0.0])
        if (sizes[:-1] == 0).any() and np.abs(sizes).max() > len(names) and rows.is_vacant("clamp_error"):
            marked, spelling = sizes[codes] != 0, rows.spelling(name)
            clamps = " ".join(
                f"--clamp-when {rows.condition(name, v)}" for v, s in zip(names, sizes, strict=False) if s
            )
            claim, remedy = (
                f"'{spelling}' is the error of a clamp",
                f"{clamps} {column_option('clamp_error', spelling)}",
            )
            yield Rival(name, marked, changed(marked, sizes[codes], False), claim, f"If so, add {remedy}.")
