"""The other readings that a column of few values suggests."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.data.reading.assembly.meanings import lacks_clamp_errors, sizes_in
from motoradapt.data.reading.cells import distinct, is_empty, numbers_in
from motoradapt.data.reading.checks.learners import Reading
from motoradapt.data.reading.checks.sample import Sample
from motoradapt.data.reading.names import speaks_of_feedback
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import is_ignored

_MOST_VALUES, FEW_VALUES = 16, 3
_MOST_RIVALS = 150
_RARE = 0.1
HELD = 24
"""The trials that it takes to tell a visual clamp from a perturbation."""
_FEWEST_TRIALS = 8
"""Fewer lone marks hardly move a rate, and are more often breaks. One that follows another counts twice."""
Columns = dict[str, tuple[Ints, list[str]]]
"""Each column's labels, and their numbers as people × trials."""


@dataclass(frozen=True)
class Rival:
    """A reading in which `claim` holds on the `marked` trials. Those of the column `perturbation` need no other."""

    column: str
    value: str
    marked: Bools
    reading: Reading
    claim: str
    is_dark: bool = False

    @property
    def shows_errors(self) -> bool:
        """Whether it supposes a visual clamp."""
        return bool(self.reading.drive[self.marked & ~self.reading.normal].any())


def few_valued(sample: Sample, options: ReadOptions) -> Columns:
    """Of a measurement, only its blanks can be marks. Of two columns that mark alike, the first is asked about."""
    rows, found = sample.rows, {}
    for name in filter(rows.__contains__, (*sample.free_columns, "phase", "block", "session", "group", "target")):
        cells = rows.frame[name]
        codes, names = distinct(cells) if cells.nunique() <= _MOST_VALUES else (1 - is_empty(cells), [""])
        if codes.min() < codes.max():
            found[name] = sample.spread(codes, -1), names

    def rank(name: str) -> tuple[bool, int, bool]:
        return is_ignored(rows.spelling(name), options), len(found[name][1]), not speaks_of_feedback(name)

    return {name: found[name] for name in sorted(found, key=rank)}


def rivals_of(sample: Sample, reading: Reading, columns: Columns, options: ReadOptions) -> list[Rival]:
    """Those that differ from each other, and enough from the reading."""
    found: dict[bytes, Rival] = {}
    begun = reading.has_begun
    for rival in _rivals(sample, reading, columns, options):
        other = rival.reading
        # Until there is something to learn, darkness changes nothing, and a stretch of it counts as one trial.
        marks = (other.normal != reading.normal) & (begun | np.diff(rival.marked, axis=1, prepend=False))
        marks |= other.drive != reading.drive
        differs = marks.sum(axis=1) + (marks[:, 1:] & marks[:, :-1]).sum(axis=1)
        if differs.any() and differs[differs > 0].mean() >= _FEWEST_TRIALS:
            found.setdefault(hashlib.sha256((other.drive + 0.0).tobytes() + other.normal.tobytes()).digest(), rival)
        if len(found) > _MOST_RIVALS:
            break
    return list(found.values())


def follows_schedule(marked: Bools, reading: Reading) -> bool:
    """Whether the marks mostly begin and end where the perturbation or the feedback changes, and not by chance."""
    steps = np.abs(np.diff(reading.drive, axis=1)) > np.abs(reading.drive).max(axis=1, keepdims=True) / 3
    changes, edges = steps | np.diff(reading.normal, axis=1), np.diff(marked, axis=1)
    return bool((edges & changes).sum() >= edges.sum() / 2 and changes.mean() < _RARE)


def _rivals(sample: Sample, reading: Reading, columns: Columns, options: ReadOptions) -> Iterator[Rival]:
    rows, perturbation = sample.rows, sample.spread(sample.rows["perturbation"])
    at_size, is_open = f"the error was clamped at '{rows.spelling('perturbation')}'", lacks_clamp_errors(rows, options)

    def changed(marked: Bools, drive: Floats | float, is_normal: bool) -> Reading:
        errors_from, marked = reading.errors_from, marked & sample.of_one_learner
        if errors_from is not None and is_normal:
            errors_from = np.where(marked, drive, errors_from)
        normal = reading.normal if is_normal else reading.normal & ~marked
        return replace(reading, drive=np.where(marked, drive, reading.drive), normal=normal, errors_from=errors_from)

    clamped = sample.spread(rows["feedback"] == "clamp")
    if is_open and clamped.any():
        yield Rival("feedback", "clamp", clamped, changed(clamped, perturbation, False), at_size)
    elif is_open:
        # A study of clamps alone needs no column to mark them, so these come before any column's that mark alike.
        for marked in (reading.normal & (perturbation != 0), reading.normal):
            yield Rival("perturbation", "", marked, changed(marked, perturbation, False), at_size)
    for name, (codes, names) in columns.items():
        if name == "target":
            continue
        for code, value in enumerate(names):
            marked = codes == code
            yield Rival(name, value, marked, changed(marked, 0, False), "no error was seen", is_dark=True)
            marked = marked & reading.normal
            is_long = (marked & (perturbation != 0)).sum(axis=1).max() >= HELD
            if is_long and (len(names) <= FEW_VALUES or follows_schedule(marked, reading)):
                yield Rival(name, value, marked, changed(marked, perturbation, False), at_size)
            if perturbation[marked].any() and len(names) <= FEW_VALUES:
                yield Rival(name, value, marked, changed(marked, 0, True), "there was no perturbation")
                if value and code and not options.schedule:
                    turned = changed(marked, -perturbation, True)
                    yield Rival(name, value, marked, turned, "the perturbation was reversed")
        if is_open and len(names) > 1 and (shown := sizes_in(rows, name)):
            sizes = np.nan_to_num([*numbers_in(names), 0.0])[codes]
            yield Rival(name, shown[0], sizes != 0, changed(sizes != 0, sizes, False), "that was a clamp's error")
