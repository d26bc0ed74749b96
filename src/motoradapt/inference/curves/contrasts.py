"""Differences between the groups' curves, and between the levels of a parameter, from resamples of people."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools
from motoradapt.base.errors import InputError
from motoradapt.base.tables import Row
from motoradapt.inference.curves.joint import GroupCurves
from motoradapt.inference.curves.resampling import Refits
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.statistics.contrasts import Pair, judged, pairs_of, tabulated
from motoradapt.inference.statistics.intervals import has_interval

EXTRAPOLATED = "no resample reached 0: p is extrapolated"


def check_contrasts(fits: Sequence[Fit], columns: Sequence[str]) -> None:
    allowed = ["group", *(column for fit in fits for column in fit.variant.varying.values())]
    for column in columns:
        if column not in allowed:
            raise InputError(f"Each curve is the mean of a group. To contrast '{column}', add --column group={column}.")


def curve_contrasts(refits: Refits, columns: Sequence[str]) -> pd.DataFrame:
    """The contrasts of mean curves, by the expanded percentiles of the differences in the resamples."""
    curves, fit = refits.curves, refits.curves.fit
    positions = [part.people[0] for part in fit.parts]

    def members_of(chosen: Bools) -> Bools:
        members = [person for own, i in zip(curves.members, positions, strict=True) if chosen[i] for person in own]
        return np.isin(np.arange(len(curves.individuals.participants)), members)

    def test(pair: Pair) -> Row:
        # All the curves of a side have the same value, so the first stands for them.
        sides = [
            (next(i for i, own in enumerate(curves.members) if people[own[0]]), key) for _, key, people in pair.sides
        ]
        first, second = (fit.values[key][positions[i]] for i, key in sides)
        if not np.isfinite([first, second]).all():
            return {"note": "not tested: an estimate is infinite or blank"}
        draws = [refits.values[i][key] for i, key in sides]
        with np.errstate(invalid="ignore"):
            spread = refits.percentiles((draws[1] - draws[0])[:, None])
        (lower, upper), note = spread.limits[0], "" if spread.crossings[0] else EXTRAPOLATED
        return {"difference": second - first, "lower": lower, "upper": upper, "p": spread.p[0], "note": note}

    wanted = (pair for pair in pairs_of(fit, columns) if has_interval(fit, pair.sides[0].key))
    pairs = (judged(fit, own) for pair in wanted for own in _of_single_values(curves, pair))
    return tabulated(fit, (pair.among(members_of(side.people) for side in pair.sides) for pair in pairs), test)


def _of_single_values(curves: GroupCurves, pair: Pair) -> Iterator[Pair]:
    """The pairs into which a pair falls so that each side has one value. A value is not compared with itself."""
    first, second = (np.where(people, curves.identities[key], np.nan) for _, key, people in pair.sides)
    both, names = pair.sides[0].people & pair.sides[1].people, np.array(curves.fit.study.participants)
    if not both.any():
        values = [set(own[~np.isnan(own)]) for own in (first, second)]
        if len(values[0]) == len(values[1]) == 1 and values[0] != values[1]:
            yield pair
    for one, other in dict.fromkeys(zip(first[both], second[both], strict=True)):
        alike = (first == one) & (second == other)
        is_all = (alike == both).all() and (alike.sum() > 1 or len(curves.names) == 1)
        yield replace(pair.among([alike, alike]), group=None if is_all else ", ".join(names[alike]))
