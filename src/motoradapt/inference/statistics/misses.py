"""Stretches of trials whose mean lies far from the expected curve."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from motoradapt.base.arrays import Floats, Ints, ranges
from motoradapt.data.trial_table import follows_break
from motoradapt.inference.fitting.averaging import groups_of
from motoradapt.inference.fitting.phases import block_numbers
from motoradapt.inference.fitting.study import Study

_SMALLEST_MISS = 0.08
"""As a share of the range of the block means."""
_WIDEST_MISS = 0.25
"""A check that cannot rule out a miss of this share of that range says nothing in the fit's favour."""
_FEWEST_FOR_OWN_SPREAD = 8
_MOST_IN_A_CURVE, _MOST_SETS, _MOST_NAMED = 100, 12, 4
_EARLY = np.array([10, 20, 40])
"""The ends of the first stretches of a block, each of which is used if the block is three times as long."""
_KINDS = {"normal": "", "clamp": " (clamp)", "none": " (no feedback)"}


class Miss(NamedTuple):
    """The mean response and the expected one on a stretch of trials, which `place` names."""

    place: str
    observed: float
    expected: float


class Misses(NamedTuple):
    """The `largest` of the `total` stretches that are missed beyond chance.

    With 95% confidence, none is missed by more than `bound`. `extent` is the range of the stretches' means.
    """

    largest: Sequence[Miss] = ()
    total: int = 0
    bound: float = np.inf
    extent: float = 0.0

    @property
    def is_ruled_out(self) -> bool:
        return not self.total and self.bound <= _WIDEST_MISS * self.extent


def block_misses(study: Study, rows: Ints, expected: Floats, simulated: Floats) -> Misses:
    """Chance is judged by the spread of the people or, if few, of the simulations."""
    if study.individuals:
        study, rows, expected, simulated = _for_individuals(study, study.individuals, rows, expected, simulated)
    scored = np.isfinite(study.responses[rows]) & np.isfinite(simulated[0])
    if not scored.any():
        return Misses()
    whose, person = _sets_of_people(study, np.unique(study.person[rows])), study.person[rows[scored]]
    stretch, sign = (
        np.unique(_stretches(study, rows, whose)[scored], return_inverse=True)[1],
        study.upward_rows[rows[scored]],
    )

    def means(values: Floats) -> Floats:
        return np.bincount(stretch, values[scored] * sign) / np.bincount(stretch)

    observed, modelled = means(study.responses[rows]), means(expected)
    gaps = np.abs(observed - modelled)
    residuals = pd.Series((study.responses[rows] - expected)[scored] * sign)
    by_person = residuals.groupby([stretch, person]).mean().groupby(level=0)
    is_group = by_person.size().to_numpy() >= _FEWEST_FOR_OWN_SPREAD
    spread = np.where(is_group, by_person.sem(), np.std([means(each) for each in simulated], axis=0, ddof=1))
    degrees = np.where(is_group, by_person.size(), len(simulated)) - 1
    limit, bound = (
        -scipy.special.stdtrit(degrees, 0.005 / len(gaps)),
        (gaps + scipy.special.stdtrit(degrees, 0.95) * spread).max(),
    )
    missed = np.flatnonzero((gaps > limit * spread) & (gaps > _SMALLEST_MISS * np.ptp(observed)))
    places = []
    for k in np.sort(missed[np.argsort(-gaps[missed])[:_MOST_NAMED]]):
        table = study.table.iloc[rows[scored][stretch == k]]
        first, last = table["trial"].min(), table["trial"].max()
        span = f"{study.data.step} {first}" if first == last else f"{study.data.step}s {first} to {last}"
        span += _KINDS[table["feedback"].iloc[0]] + (" (just after a break)" if follows_break(table).all() else "")
        span += whose[person[stretch == k][0]]
        places.append(Miss(span, float(observed[k]), float(modelled[k])))
    return Misses(places, len(missed), float(bound), float(np.ptp(observed)))


def _for_individuals(
    curves: Study, people: Study, rows: Ints, expected: Floats, simulated: Floats
) -> tuple[Study, Ints, Floats, Floats]:
    """A mean curve's residuals are not independent, so each of its people is held against it."""
    groups, own, sources = groups_of(people), [], []
    for curve in np.unique(curves.person[rows]):
        members = groups[curves.participants[curve]]
        members = members[:: -(-len(members) // _MOST_IN_A_CURVE)]
        own.append(ranges(people.first_row, members)[0])
        sources.append(np.tile(np.flatnonzero(curves.person[rows] == curve), len(members)))
    theirs, source = np.concatenate(own), np.concatenate(sources)
    sign = people.sign[people.person[theirs]]
    return people, theirs, expected[source] * sign, simulated[:, source] * sign


def _sets_of_people(study: Study, people: Ints) -> list[str]:
    """For each participant, words for those who are averaged with them: a group and, if they are few, a schedule."""
    groups = study.people["group"].astype(str) if "group" in study.people else pd.Series("", study.people.index)
    groups = " of " + groups if 1 < groups.iloc[people].nunique() <= _MOST_SETS else pd.Series("", groups.index)
    sets = pd.DataFrame({"group": groups, "schedule": study.schedule, "first": study.participants}).iloc[people]
    alike = sets.groupby(["group", "schedule"])["first"]
    if alike.ngroups <= min(_MOST_SETS, len(people) / 2):
        is_divided = sets.groupby("group")["schedule"].transform("nunique") > 1
        groups.iloc[people] += (", in the schedule of " + alike.transform("first") + ",").where(is_divided, "")
    return list(groups)


def _stretches(study: Study, rows: Ints, whose: list[str]) -> Ints:
    """Each row's stretch: one kind of trial early in a block, in the rest of its first half, or in its second half.

    Learning is fastest early, where a long stretch would average a miss away. The trials that follow a break in a
    block are a stretch of their own, and each hand or context has its own stretches.
    """
    table = study.table.iloc[rows]
    frame = pd.DataFrame({"person": study.person[rows], "block": block_numbers(table)})
    frame["series"] = _series(table, frame["person"].to_numpy())
    within = frame.groupby(["person", "block", "series"])["block"]
    position, length = within.cumcount().to_numpy(), within.transform("size").to_numpy()
    early = ((position[:, None] >= _EARLY) & (length[:, None] >= 3 * _EARLY)).sum(axis=1)
    frame["part"] = np.select([follows_break(table), 2 * position < length], [len(_EARLY) + 2, early], len(_EARLY) + 1)
    frame["feedback"] = table["feedback"].to_numpy()
    frame["set"] = pd.factorize(pd.Series(whose))[0][frame["person"]]
    return np.asarray(frame.groupby(["set", "block", "series", "part", "feedback"]).ngroup(), dtype=np.int64)


def _series(table: pd.DataFrame, person: Ints) -> Ints:
    """Each person's hands, contexts and sessions, numbered as they come, since those may be counterbalanced."""
    columns = [pd.factorize(table[name])[0] for name in ("hand", "context", "session") if name in table]
    if not columns:
        return np.zeros(len(table), dtype=np.int64)
    codes = pd.Series(person).groupby([person, *columns], sort=False).ngroup()
    return np.asarray(codes - codes.groupby(person).transform("min"))
