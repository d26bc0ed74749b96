"""People of one group whose trials differ greatly. That is more often a misreading than a design."""

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Ints
from motoradapt.base.errors import listed
from motoradapt.base.numbers import counted
from motoradapt.base.questions import Answer, Question
from motoradapt.data.reading.cells import distinct
from motoradapt.data.reading.options import ROLES, ReadOptions
from motoradapt.data.reading.rows import PERSON, Rows

_KINDS = {"clamp": ("clamped", "clamp_when"), "none": ("without feedback", "no_feedback_when")}
_FEW = 10
"""So many trials of a kind are no accident."""


def check_designs(rows: Rows, options: ReadOptions) -> None:
    first = np.flatnonzero(rows.starts())
    lengths = np.diff(first, append=len(rows.frame))
    groups = distinct(rows.frame["group"].iloc[first])[0] if "group" in rows else np.zeros(len(first), np.int64)
    for kind, (word, option) in _KINDS.items():
        before = np.flatnonzero(rows.frame["feedback"] == kind).searchsorted
        counts = before(first + lengths) - before(first)
        # Each is compared with whoever has most in their group, over the trials that both did.
        other = pd.Series(counts).groupby(groups).transform("idxmax").to_numpy()
        shared = np.minimum(lengths, lengths[other])
        own, most = (before(start + shared) - before(start) for start in (first, first[other]))
        odd = (most - own >= _FEW) & ((counts == 0) | (most - own > shared / 4))
        if odd.any():
            one, two = odd.argmax(), other[odd.argmax()]
            seen = (
                f"{rows.person(first[one])} has {counts[one]:,} of {counted(lengths[one], 'trial')} {word}, but "
                f"{rows.person(first[two])} has {counts[two]:,} of {lengths[two]:,}"
            )
            typed = [
                Answer(f"More trials were {word}, and I'll mark them", {option: ["<column=value>"]}, "<column=value>"),
                Answer("I'll type the design", {"blocks": ["<blocks>"]}, "<blocks>"),
            ]
            _ask(rows, "unequal kinds", seen, first, odd, typed, options)
    usual = pd.Series(lengths).groupby(groups).transform("quantile", 0.5, interpolation="higher").to_numpy()
    odd = 2 * np.minimum(lengths, usual) <= np.maximum(lengths, usual)
    if odd.any():
        one = odd.argmax()
        seen = f"{rows.person(first[one])} has {counted(lengths[one], 'trial')}, where {usual[one]:,.0f} are usual"
        _ask(rows, "unequal lengths", seen, first, odd, [], options)


def _ask(rows: Rows, topic: str, seen: str, first: Ints, odd: Bools, typed: list[Answer], options: ReadOptions) -> None:
    names = [rows.people[person] for person in rows[PERSON][first[odd]]]
    alike = f" The same goes for {listed(names[1:], 8)}." if len(names) > 1 else ""
    answers = [
        Answer(f"'{rows.spelling(name)}' gives their groups", {"column": {"group": rows.spelling(name)}})
        for name in [name for name in rows.columns if name not in ROLES and _divides(rows, name, first, odd)][:3]
    ]
    answers += [*typed, rows.leave_out(first[odd])]
    question = Question(topic, f"{rows.source}: {seen}.{alike} Why do they differ?", answers)
    rows.ask(question, options, "They had different designs, or some stopped early")


def _divides(rows: Rows, column: str, first: Ints, odd: Bools) -> bool:
    """Whether it has one value for each person, which others share, and which tells the odd ones from others."""
    codes = distinct(rows.frame[column].iloc[first])[0]
    return np.bincount(codes).min() > 1 and not set(codes[odd]) & set(codes[~odd]) and not rows.varies(column)
