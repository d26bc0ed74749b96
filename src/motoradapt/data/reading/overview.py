"""A trial table at the size of a picture, so that a result can store it, and draw it at any size of study."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_lowercase

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats, Ints, evenly, run_starts
from motoradapt.base.numbers import counted
from motoradapt.data.reading.rows import first_in_run, positions
from motoradapt.data.trial_table import drive_of, has_feedback

_SHADES = 4
"""The sizes that one colour can tell apart."""
_MOST_PEOPLE, _MOST_TRIALS, _MOST_IN_ORDER = 120, 1200, 40
_WORDS = {"normal": "at", "clamp": "clamped at", "none": "no feedback"}
Curve = list[float | None]


@dataclass(frozen=True)
class Kind:
    """`sign` is that of the perturbation or clamp, and `shade` its size among the others, up to 1."""

    label: str
    feedback: str
    sign: int
    shade: float


@dataclass(frozen=True)
class Means:
    """Of the people who share a direction. `drive` is the perturbation or clamp."""

    label: str
    drive: Curve
    outputs: dict[str, Curve]


@dataclass(frozen=True)
class Overview:
    """A strip has a letter for each of `trials`: `a` for the first of `kinds`, in capitals if the response is missing,
    and a space where the person had no such trial."""

    title: str
    step: str
    trials: list[int]
    people: list[str]
    strips: list[str]
    kinds: list[Kind]
    means: list[Means]
    breaks: list[int]
    withheld: list[int]


def overview_of(table: pd.DataFrame, step: str, reports: Sequence[str] = ()) -> Overview:
    """`reports` are the columns that have the role `aim`, `felt` or `aiming`."""
    person, names = pd.factorize(table["participant"])
    starts, trial, drive = run_starts(person), table["trial"].to_numpy(), drive_of(table)
    if np.ptp(trial) >= 2 * np.bincount(person).max():  # the numbers run on from one person to the next
        trial, step = positions(starts) + 1, f"{step} of each participant"
    trials = trial.min() + evenly(int(np.ptp(trial)) + 1, _MOST_TRIALS)
    place = pd.Index(trials).get_indexer(trial)
    code, kinds = _kinds(table, drive)
    shown = _in_order(table, code, starts)[evenly(len(names), _MOST_PEOPLE)]
    row = pd.Index(shown).get_indexer(pd.Index(person))
    drawn = (row >= 0) & (place >= 0)
    letters = np.array([*ascii_lowercase, *ascii_lowercase.upper()])
    cells = np.full((len(shown), len(trials)), " ")
    cells[row[drawn], place[drawn]] = letters[
        (code + len(ascii_lowercase) * table["response"].isna().to_numpy())[drawn]
    ]

    def mean(values: Floats, whose: Ints) -> Curve:
        means = pd.Series(values[whose]).groupby(place[whose]).mean().reindex(range(len(trials)))
        return [None if np.isnan(value) else float(f"{value:.5g}") for value in means]

    # Opposite directions would cancel in one mean.
    negative = first_in_run(drive, starts) < 0
    seen = np.where(table["feedback"] == "none", np.nan, drive)
    outputs = {name: table[name].to_numpy(float) for name in ("response", *reports) if name != "aiming"}
    means = []
    for way, theirs in {"positive": ~negative, "negative": negative}.items():
        if count := int(theirs[starts].sum()):
            whose, label = np.flatnonzero(theirs), f" ({count:,} starting {way})" if count < len(names) else ""
            means.append(Means(label, mean(seen, whose), {name: mean(each, whose) for name, each in outputs.items()}))
    title = counted(len(names), "participant") + (", sorted by schedule" if len(names) > _MOST_IN_ORDER else "")
    title = title if len(shown) == len(names) else f"An even sample of {len(shown)} of the {title}"
    for feedback, words in {"clamp": "clamps", "none": "dark trials"}.items():
        count = len(pd.unique(person[table["feedback"] == feedback]))
        title += f"; {words} in only {count:,}" if 0 < count < len(names) else ""
    return Overview(
        title,
        step,
        trials.tolist(),
        [str(name) for name in names[shown]],
        ["".join(strip) for strip in cells.tolist()],
        kinds,
        means,
        np.unique(trial[table["break_before"].to_numpy(bool)]).tolist() if "break_before" in table else [],
        np.unique(trial[(table["aiming"] == 0).to_numpy()]).tolist() if "aiming" in reports else [],
    )


def _kinds(table: pd.DataFrame, drive: Floats) -> tuple[Ints, list[Kind]]:
    """Each trial's number in a list of the kinds that occur."""
    code, kinds = np.zeros(len(table), np.int64), list[Kind]()
    for feedback, word in _WORDS.items():
        is_kind = has_feedback(table, feedback)
        for sign in (0, 1, -1):
            rows = np.flatnonzero(is_kind & (np.sign(drive) == sign))
            if not len(rows):
                continue
            sizes = np.sort(pd.unique(np.abs(drive[rows])))
            parts = np.array_split(sizes, min(_SHADES, len(sizes)))
            code[rows] = len(kinds) + np.searchsorted([part[-1] for part in parts], np.abs(drive[rows]))
            for i, part in enumerate(parts, 1):
                span = " to ".join(dict.fromkeys(f"{sign * size:.4g}".replace("-", "−") for size in part[[0, -1]]))
                label = word if feedback == "none" else f"{word} {span}"
                kinds.append(Kind(label, feedback, sign, (i - 1) / (len(parts) - 1) if len(parts) > 1 else 1.0))
    return code, kinds


def _in_order(table: pd.DataFrame, code: Ints, starts: Bools) -> Ints:
    """Strips that are too thin to be seen alone are put beside their like, within their group."""
    first = np.flatnonzero(starts)
    if len(first) <= _MOST_IN_ORDER:
        return np.arange(len(first))
    counts = [np.add.reduceat(code == kind, first) for kind in range(code.max() + 1)]
    timing = np.add.reduceat(code * positions(starts), first)
    groups = [pd.factorize(table["group"].iloc[first])[0]] if "group" in table else []
    return np.lexsort([timing, *counts, *groups])
