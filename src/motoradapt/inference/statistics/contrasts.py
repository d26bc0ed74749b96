"""Differences in a parameter between groups, or between its levels.

`pairs_of` says what is compared and `tabulated` makes the table, for every kind of fit. Each kind brings only its own
estimate, interval and p value.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.base.errors import InputError, listed, unknown
from motoradapt.base.seeds import random_for
from motoradapt.base.tables import Row, stacked
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.study import Study
from motoradapt.inference.statistics.persons import by_person, matched, persons_of
from motoradapt.inference.statistics.summary import objection_to
from motoradapt.models.keys import Key, level_name

NO_TEST = dict.fromkeys(("difference", "lower", "upper", "p", "p_adjusted", "effect_size"), np.nan)
COLUMNS = (
    *("model", "column", "group", "parameter", "first", "second"),
    *("paired", "n_first", "n_second", *NO_TEST, "note"),
)
MOST_LEVELS = 12
BIASED_IN_BASELINE = "rates from baseline alone are biased"
_PINNED = "pinned by an ordering, which --unordered lifts"
_MOST_LEVELS_UNASKED = 5
FEWEST = 3
_VALUES_AT_ONCE = 100_000
_MOST_PINNED = 1 / 3
"""A pinned estimate is its partner's. With a larger share of them in a sample, a test would be of that partner."""


def permutations_for(people: int) -> int:
    """Fewer in very large samples, where each is slow."""
    return 9999 if people <= 500 else 999


def contrast_columns(fits: Sequence[Fit], asked: Sequence[str]) -> list[str]:
    """The columns asked for or else, if they have few levels, `group` and those that parameters vary by."""
    study = fits[0].study.unaveraged
    within = [column for fit in fits for column in fit.variant.varying.values()]
    if not asked:
        candidates = dict.fromkeys((["group"] if "group" in study.people else []) + within)
        enough = len(study.participants) >= FEWEST
        return [c for c in candidates if enough and 1 < study.table[c].nunique() <= _MOST_LEVELS_UNASKED]
    for column in asked:
        if column not in study.table:
            raise unknown("column", column, study.table.columns, "to contrast")
        if not 1 < (count := study.table[column].nunique()) <= MOST_LEVELS:
            raise InputError(f"--contrast {column} needs 2 to {MOST_LEVELS} levels, but that column has {count}.")
        if (blank := study.table[column].isna()).any():
            who = study.table["participant"][blank].iloc[0]
            raise InputError(f"'{column}' is blank for participant {who}. Fill it in, or leave them out with --select.")
        if column not in within and not study.is_per_person(column):
            raise InputError(
                f"'{column}' changes within participants, so a contrast needs a parameter for each of its levels. "
                f"Add --vary NAME={column}."
            )
    return list(asked)


class Side(NamedTuple):
    """One group or level: its name, its quantity, and which of the study's participants are in it."""

    name: str
    key: Key
    people: Bools


@dataclass(frozen=True, eq=False)
class Pair:
    """The second of the `sides` minus the first. With an `objection` it is not tested.

    It `is_within` if its column changes within participants. `group` then names the mean curves in which it is taken,
    unless that is all of them.
    """

    column: str
    parameter: Key
    sides: tuple[Side, ...]
    is_within: bool = False
    objection: str = ""
    remarks: tuple[str, ...] = ()
    group: str | None = None

    def among(self, people: Iterable[Bools]) -> "Pair":
        """The pair with these people on each side."""
        return replace(
            self, sides=tuple(side._replace(people=own) for side, own in zip(self.sides, people, strict=True))
        )

    def keeping(self, kept: Bools, study: Study, others: str) -> "Pair":
        """The pair of only the `kept` participants, with a remark that counts, describes and names the `others`."""
        left_out = [
            study.participants[i] for i in np.flatnonzero((self.sides[0].people | self.sides[1].people) & ~kept)
        ]
        remarks = [f"leaves out {len(left_out)} {others} ({listed(left_out, 6)})"] if left_out else []
        return replace(self.among(side.people & kept for side in self.sides), remarks=(*self.remarks, *remarks))


def pairs_of(fit: Fit, columns: Iterable[str]) -> Iterator[Pair]:
    """For each column, every two of its groups in each quantity, or every two levels of those that vary by it."""
    has = {key: np.zeros(len(fit.study.participants), dtype=bool) for key in fit.estimated}
    for cohort in fit.cohorts:
        for key in has.keys() & {name for own in cohort.problem.quantities for name in (own, own.base)}:
            has[key][cohort.people] = True
    is_fitted = ~np.isin(np.arange(len(fit.study.participants)), list(fit.failures))
    for column in columns:
        for pair in (_between if fit.study.is_per_person(column) else _within)(fit, column, has):
            yield pair.keeping(is_fitted, fit.study, "with no fit")


def _between(fit: Fit, column: str, has: dict[Key, Bools]) -> Iterator[Pair]:
    codes, levels = pd.factorize(fit.study.table[column].iloc[fit.study.first_row[:-1]])
    sides: dict[Key, list[Side]] = {}
    for key, people in has.items():
        own = [Side(level_name(levels[code]), key, people & (codes == code)) for code in np.unique(codes[people])]
        # A parameter that varies by the groups themselves has a key for each.
        is_one_groups = len(own) == 1 and column in fit.variant.varying.values()
        sides.setdefault(key.base if is_one_groups else key, []).extend(own)
    for parameter, own in sides.items():
        yield from (Pair(column, parameter, two) for two in combinations(own, 2) if two[0].name != two[1].name)


def _within(fit: Fit, column: str, has: dict[Key, Bools]) -> Iterator[Pair]:
    varying, baselines = fit.variant.varying, fit.study.baseline_levels(column)
    keys = [key for key in fit.free if varying.get(key.name) == column]
    if set(varying.values()) == {column}:
        keys += [key for key in fit.derived if key.level is not None]
    for one, other in combinations(keys, 2):
        if one.name == other.name:
            is_biased = {one.level, other.level} & set(baselines) and one not in fit.nuisance
            sides = tuple(Side(str(key.level), key, has[key]) for key in (one, other))
            yield Pair(column, one.base, sides, True, BIASED_IN_BASELINE if is_biased else "")


def judged(fit: Fit, pair: Pair) -> Pair:
    """A pair of separate estimates, with any objection to either side and a count of the unsound estimates."""
    objections, undetermined, pinned = [pair.objection], 0, 0
    for name, key, people in pair.sides:
        held = (people & fit.pinned.get(key, False)).sum()
        if objection := objection_to(fit, key, people) or (_PINNED if held > _MOST_PINNED * people.sum() else ""):
            objections.append(f"{objection} ({name})")
        undetermined, pinned = undetermined + (people & fit.undetermined[key]).sum(), pinned + held
    total = sum(side.people.sum() for side in pair.sides)
    counts = {"not determined": undetermined, "pinned by an ordering": pinned}
    remarks = [f"{count} of {total} estimates are {what}" for what, count in counts.items() if count]
    return replace(pair, objection=next(filter(None, objections), ""), remarks=(*pair.remarks, *remarks))


def tabulated(fit: Fit, pairs: Iterable[Pair], test: Callable[[Pair], Row]) -> pd.DataFrame:
    """A row for each pair, whose people are real participants and never mean curves.

    `test` gives the `difference`, `lower`, `upper` and `p`, or a `note` on why not. The p values are adjusted over
    each column's tests of learning.
    """
    persons, rows, is_nuisance = persons_of(fit.study.unaveraged), [], []
    for pair in pairs:
        first, second = (set(persons[side.people]) for side in pair.sides)
        found = {"note": f"not tested: {pair.objection}"} if pair.objection else test(pair)
        rows.append(
            {"model": fit.label, "column": pair.column, "group": pair.group, "parameter": str(pair.parameter)}
            | {"first": pair.sides[0].name, "second": pair.sides[1].name}
            | {"paired": bool(first & second), "n_first": len(first), "n_second": len(second), **NO_TEST, **found}
            | {"note": "; ".join(filter(None, [str(found.get("note", "")), *pair.remarks]))}
        )
        is_nuisance.append(pair.sides[0].key in fit.nuisance)
    table = pd.DataFrame(rows, columns=COLUMNS)
    table["p_adjusted"] = holm_within(table["p"].mask(np.array(is_nuisance, dtype=bool)), table["column"])
    return table if table["group"].notna().any() else table.drop(columns="group")


def contrast_table(fits: Sequence[Fit], columns: Sequence[str], seed: int) -> pd.DataFrame:
    """The contrasts of separate fits, each by `contrast` on people's own estimates."""
    tables = (_of_separate_fit(fit, columns, seed) for fit in fits if columns)
    return stacked(table for table in tables if len(table))


def _of_separate_fit(fit: Fit, columns: Sequence[str], seed: int) -> pd.DataFrame:
    persons = persons_of(fit.study)

    def test(pair: Pair) -> Row:
        values = [np.where(people, fit.values[key], np.nan) for _, key, people in pair.sides]
        first, second = (by_person(own, persons) for own in values)
        paired = bool(set(persons[pair.sides[0].people]) & set(persons[pair.sides[1].people]))
        names = [str(pair.parameter), *(side.name for side in pair.sides)]
        return contrast(first, second, paired, random_for(seed, pair.column, *names))

    return tabulated(fit, (judged(fit, _comparable(fit, pair, persons)) for pair in pairs_of(fit, columns)), test)


def _comparable(fit: Fit, pair: Pair, persons: Ints) -> Pair:
    """A pair with the people of one t test: either all on both sides, or all on one side only."""
    is_blank = np.any([people & np.isnan(fit.values[key]) for _, key, people in pair.sides], axis=0)
    pair = pair.keeping(~is_blank, fit.study, "with no such value")
    first, second = (side.people for side in pair.sides)
    if pair.is_within:
        return pair.keeping(first & second, fit.study, "who did only one")
    kept, paired, _ = matched(persons[first], persons[second])
    return pair.keeping(np.isin(persons, kept), fit.study, "who did only one" if paired else "who did both")


class TTest(NamedTuple):
    """With a `note`, no test was made. The effect size is Hedges's g."""

    note: str = ""
    difference: float = np.nan
    lower: float = np.nan
    upper: float = np.nan
    t: float = np.nan
    df: float = np.nan
    p: float = np.nan
    effect_size: float = np.nan


def t_test(*samples: Floats, scale: float = 0, single_case: bool = False) -> TTest:
    """One sample against zero, or Welch's test of the first minus the second.

    With `single_case`, one of two may be a lone person, who is taken to vary as the others do (Crawford and Howell).
    A spread that is tiny beside the values, or beside the `scale` of those that they came from, is only rounding.
    """
    largest = max(samples, key=len)
    is_case = single_case and min(map(len, samples)) == 1 and len(largest) >= FEWEST
    if min(map(len, samples)) < FEWEST and not is_case:
        return TTest(f"needs {FEWEST} participants")
    if endless := sum(int(np.isinf(sample).sum()) for sample in samples):
        return TTest(f"{endless} infinite value(s) have no mean")
    difference = samples[0].mean() - sum(sample.mean() for sample in samples[1:])
    counts, variances = np.array([(len(sample), (largest if is_case else sample).var(ddof=1)) for sample in samples]).T
    spread = np.sqrt(np.average(variances, weights=counts - 1))
    if spread <= 1e-12 * max(scale, *(np.abs(sample).max() for sample in samples)) + 1e-15:
        return TTest("no variation between participants", difference)
    shares = variances / counts
    error, is_welch = np.sqrt(shares.sum()), len(samples) > 1 and not is_case
    df = shares.sum() ** 2 / (shares**2 / (counts - 1)).sum() if is_welch else len(largest) - 1.0
    margin, t = scipy.special.stdtrit(df, 0.975) * error, difference / error
    effect = difference / spread * (1 - 3 / (4 * (counts - 1).sum() - 1))
    return TTest(
        "", difference, difference - margin, difference + margin, t, df, 2 * scipy.special.stdtr(df, -abs(t)), effect
    )


def contrast(first: Floats, second: Floats, paired: bool, random: np.random.Generator) -> Row:
    """The mean difference, its t interval, a permutation p of that t, and Hedges's g (of differences, if paired)."""
    with np.errstate(invalid="ignore"):
        samples = (np.where(np.isinf(first), first, second - first),) if paired else (second, first)
    test = t_test(*samples, scale=np.abs(first).max(initial=0))
    found: Row = {"paired": paired, "n_first": len(first), "n_second": len(second), **NO_TEST}
    found |= {name: getattr(test, name) for name in ("difference", "lower", "upper", "effect_size", "note")}
    return found if test.note else found | {"p": _permutation_p(samples, random, test.p)}


def _permutation_p(samples: Sequence[Floats], random: np.random.Generator, p_of_t: float) -> float:
    """The share of relabellings whose |t| reaches the observed one: of all, if they are few, or else of random ones.

    With five people a group that is 1 in 126 at best, which no adjustment would pass. So where no other relabelling
    reaches it, the t distribution says how far beyond them it is.
    """
    values, size = np.concatenate(samples), len(samples[0])
    most, is_paired = permutations_for(max(map(len, samples))), len(samples) == 1
    is_exact = (2**size if is_paired else comb(len(values), size)) <= most
    if is_exact:
        sizes = range(size + 1) if is_paired else [size]
        subsets = [set(chosen) for own in sizes for chosen in combinations(range(len(values)), own)]
        batches: Iterable[Bools] = [np.array([[i in chosen for i in range(len(values))] for chosen in subsets])]
    else:
        at_once = max(_VALUES_AT_ONCE // len(values), 1)
        draws = (random.random((min(at_once, most - first), len(values))) for first in range(0, most, at_once))
        batches = (own < (0.5 if is_paired else np.partition(own, size)[:, size, None]) for own in draws)
    # The true labels, and any that tie with them, must count despite rounding.
    observed = _size_of_t(values, np.arange(len(values))[None] < size, is_paired)[0] * (1 - 1e-9) - 1e-20
    reaches = np.concatenate([_size_of_t(values, labels, is_paired) >= observed for labels in batches])
    if not is_exact:
        return float((1 + reaches.sum()) / (1 + most))
    has_mirror = is_paired or 2 * size == len(values)
    return float(min(reaches.mean(), p_of_t) if reaches.sum() <= 1 + has_mirror else reaches.mean())


def _size_of_t(values: Floats, labels: Bools, is_paired: bool) -> Floats:
    """For each row of labels, which mark the first sample, or the differences that keep their sign.

    What is returned is t² / (1 + t²), which has the same order, and is still accurate where t is huge.
    """
    if is_paired:
        difference = (2 * (labels @ values) - values.sum()) / len(values)
        variance = (np.mean(values**2) - difference**2) / (len(values) - 1)
    else:
        centred = values - values.mean()
        terms = np.column_stack([np.ones(len(values)), centred, centred**2])
        count, sums, squares = np.stack([first := labels @ terms, terms.sum(axis=0) - first]).transpose(2, 0, 1)
        difference = sums[0] / count[0] - sums[1] / count[1]
        variance = ((squares - sums**2 / count) / (count * (count - 1))).sum(axis=0)
    return np.asarray(difference**2 / (difference**2 + variance))


def holm_within(p: pd.Series, families: pd.Series) -> pd.Series:
    """`holm` within each family of tests."""
    return p.groupby(families).transform(lambda own: holm(own.to_numpy(dtype=float)))


def holm(p: Floats) -> Floats:
    """Holm's adjustment: the i-th smallest of m p values times m − i + 1, kept in order. NaN marks no test."""
    made = np.count_nonzero(~np.isnan(p))
    order = np.argsort(p)[:made]
    found = np.full(len(p), np.nan)
    found[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(made, 0, -1)), 1)
    return found
