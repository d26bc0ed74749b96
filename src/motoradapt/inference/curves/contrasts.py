"""Differences between the groups' curves, and between the levels of a parameter, from resamples of people."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Floats
from motoradapt.base.errors import InputError
from motoradapt.base.tables import Row, stacked
from motoradapt.inference.curves.resampling import Refits
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.statistics.contrasts import BIASED_IN_BASELINE, NO_TEST, adjusted, level_pairs, named_across
from motoradapt.inference.statistics.intervals import has_interval
from motoradapt.models.keys import Key

EXTRAPOLATED = "no resample reached 0: p is extrapolated"


class _Pair(NamedTuple):
    """Each side is a curve and one of its quantities."""

    names: dict[str, str]
    sides: tuple[tuple[int, Key], tuple[int, Key]]
    objection: str = ""


def check_contrasts(fits: Sequence[Fit], columns: Sequence[str]) -> None:
    allowed = ["group", *(column for fit in fits for column in fit.variant.varying.values())]
    for column in columns:
        if column not in allowed:
            raise InputError(f"Each curve is the mean of a group. To contrast '{column}', add --column group={column}.")


def curve_contrasts(refits: Refits, columns: Sequence[str]) -> pd.DataFrame:
    """As `contrast_table`. `group` names the curves in which a difference between levels is taken."""
    fit, families = refits.curves.fit, []
    for column in columns:
        is_between = column == "group" and "group" in fit.study.people
        pairs = list(_between(refits) if is_between else _within(refits, column))
        pairs = [pair for pair in pairs if has_interval(fit, pair.sides[0][1]) and not _is_shared(refits, *pair.sides)]
        if pairs:
            family = pd.DataFrame({"model": fit.label, "column": column} | _tested(refits, pair) for pair in pairs)
            families.append(adjusted(family, fit, [pair.sides[0][1] for pair in pairs]))
    table = stacked(families)
    if table.empty:
        return table
    is_named = table["group"] != ""
    return table.assign(group=table["group"].where(is_named)) if is_named.any() else table.drop(columns="group")


def _is_shared(refits: Refits, first: tuple[int, Key], second: tuple[int, Key]) -> bool:
    """Whether two curves' quantities are one and the same, and not just both on a bound."""
    if first[0] == second[0] or first[1] != second[1] or not refits.curves.shared:
        return False
    anywhere = np.random.default_rng(0).uniform(0.1, 0.4, (1, refits.curves.tied.size))
    parts, slots = refits.curves.fit.parts, refits.curves.tied.slots
    values = [parts[i].cohort.reported_at(anywhere[:, slots[i]])[key] for i, key in (first, second)]
    return np.array_equal(values[0], values[1], equal_nan=True)


def _between(refits: Refits) -> Iterator[_Pair]:
    names = refits.curves.names
    for name, keys in named_across(refits.curves.fit, "group").items():
        sides = [(i, key) for i, values in enumerate(refits.values) for key in keys if key in values]
        for one, other in combinations(sides, 2):
            yield _Pair(
                {"group": "", "parameter": str(name), "first": names[one[0]], "second": names[other[0]]}, (one, other)
            )


def _within(refits: Refits, column: str) -> Iterator[_Pair]:
    curves = refits.curves
    for one, other, is_biased in level_pairs(curves.fit, column):
        left = [i for i, values in enumerate(refits.values) if one in values and other in values]
        having = left or [i for i, values in enumerate(refits.values) if one in values or other in values]
        names = {"parameter": one.name, "first": str(one.level), "second": str(other.level)}
        objection = BIASED_IN_BASELINE if is_biased else ""
        if not left and one in curves.shared and other in curves.shared:
            # No curve has both levels, but each has one value for all the curves that have it.
            first, second = (next(i for i in having if key in refits.values[i]) for key in (one, other))
            yield _Pair({"group": "", **names}, ((first, one), (second, other)), objection)
        while left:
            i, *rest = left
            alike = [i, *(j for j in rest if all(_is_shared(refits, (i, key), (j, key)) for key in (one, other)))]
            group = "" if len(alike) == len(having) and (rest or len(curves.names) == 1) else _named(refits, alike)
            yield _Pair({"group": group, **names}, ((i, one), (i, other)), objection)
            left = [j for j in left if j not in alike]


def _named(refits: Refits, curves: list[int]) -> str:
    return ", ".join(refits.curves.names[i] for i in curves)


def _tested(refits: Refits, pair: _Pair) -> Row:
    fit, members = refits.curves.fit, refits.curves.members
    where = [(fit.parts[i].people[0], key) for i, key in pair.sides]
    first, second = (fit.values[key][curve] for curve, key in where)
    persons = [set(refits.people.person[members[i]]) for i, _ in pair.sides]
    if pair.names["group"] == "" and pair.sides[0][0] == pair.sides[1][0]:
        persons = [set(refits.people.person[np.concatenate(members)])] * 2
    row: Row = {**pair.names, "paired": bool(persons[0] & persons[1])}
    row |= {"n_first": len(persons[0]), "n_second": len(persons[1]), **NO_TEST}
    doubts = {
        pair.objection: bool(pair.objection),
        "an estimate is not determined": any(fit.undetermined[key][curve] for curve, key in where),
        "an ordering pins an estimate (--unordered frees it)": any(
            fit.pinned[key][curve] for curve, key in where if key in fit.pinned
        ),
        "an estimate is infinite or blank": not np.isfinite([first, second]).all(),
    }
    if reason := next((why for why, holds in doubts.items() if holds), ""):
        return row | {"note": f"not tested: {reason}"}
    draws: list[Floats] = [refits.values[i][key] for i, key in pair.sides]
    with np.errstate(invalid="ignore"):
        spread = refits.percentiles((draws[1] - draws[0])[:, None])
    (lower, upper), note = spread.limits[0], "" if spread.crossings[0] else EXTRAPOLATED
    return row | {"difference": second - first, "lower": lower, "upper": upper, "p": spread.p[0], "note": note}
