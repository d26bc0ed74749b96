"""Differences in a parameter between groups, or between levels within people."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from motoradapt.base.arrays import Bools, Floats
from motoradapt.base.errors import InputError, unknown
from motoradapt.base.seeds import random_for
from motoradapt.base.tables import Row, stacked
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.statistics.persons import by_person, matched, persons_of
from motoradapt.models.keys import Key, level_name

MOST_LEVELS = 12
BIASED_IN_BASELINE = "rates from baseline alone are biased"
NO_TEST = dict.fromkeys(("difference", "lower", "upper", "p", "p_adjusted", "effect_size"), np.nan)
_MOST_LEVELS_UNASKED = 5
_FEWEST = 3
_MOST_IN_DOUBT = 1 / 3
"""With a larger share of such estimates in either sample, a test would be of the search and not of the people."""


def permutations_for(people: int) -> int:
    """Fewer in very large samples, where each is slow."""
    return 9999 if people <= 500 else 999


def contrast_columns(fits: Sequence[Fit], asked: Sequence[str]) -> list[str]:
    """The columns asked for or else, if they have few levels, `group` and those that parameters vary by."""
    study = fits[0].study.unaveraged
    within = [column for fit in fits for column in fit.variant.varying.values()]
    if not asked:
        candidates = dict.fromkeys((["group"] if "group" in study.people else []) + within)
        enough = len(study.participants) >= _FEWEST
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


def contrast_table(fits: Sequence[Fit], columns: Sequence[str], seed: int) -> pd.DataFrame:
    """Differences are second minus first. p values are adjusted over one model's and column's tests of learning."""
    families = []
    for fit in fits:
        for column in columns:
            pairs = list((_between if fit.study.is_per_person(column) else _within)(fit, column))
            family = pd.DataFrame(
                {"model": fit.label, "column": column, **pair.names}
                | _tested(pair, random_for(seed, column, *pair.names.values()))
                for pair in pairs
            )
            if pairs:
                families.append(adjusted(family, fit, [pair.key for pair in pairs]))
    return stacked(families)


class _Sample(NamedTuple):
    """Each person's estimate, with how many the data leave open and how many an ordering has pinned."""

    values: Floats
    undetermined: int
    pinned: int

    @classmethod
    def of(cls, fit: Fit, keys: list[Key], people: Bools) -> "_Sample":
        """Each person has at most one of the `keys`."""
        values, persons = np.fmax.reduce([fit.values[key] for key in keys]), persons_of(fit.study)

        def count(marks: dict[Key, Bools]) -> int:
            return len({person for key in keys if key in marks for person in persons[marks[key] & people]})

        return cls(by_person(values[people], persons[people]), count(fit.undetermined), count(fit.pinned))


class _Pair(NamedTuple):
    key: Key
    names: dict[str, str]
    samples: tuple[_Sample, _Sample]
    paired: bool
    objection: str = ""
    remark: str = ""


def _tested(pair: _Pair, random: np.random.Generator) -> Row:
    """An estimate that the data do not determine is where the search stopped, and a pinned one is its partner's."""
    first, second = (sample.values for sample in pair.samples)
    doubts = {
        "are not determined": [sample.undetermined for sample in pair.samples],
        "are pinned by an ordering (--unordered frees them)": [sample.pinned for sample in pair.samples],
    }
    note = "; ".join(f"{sum(n)} of {len(first) + len(second)} estimates {why}" for why, n in doubts.items() if any(n))
    if pair.objection or any(
        a > _MOST_IN_DOUBT * len(first) or b > _MOST_IN_DOUBT * len(second) for a, b in doubts.values()
    ):
        return _untested(first, second, pair.paired) | {"note": f"not tested: {pair.objection or note}"}
    found = contrast(first, second, pair.paired, random)
    return found | {"note": found["note"] or "; ".join(filter(None, [pair.remark, note]))}


def named_across(fit: Fit, column: str) -> dict[Key, list[Key]]:
    """What is compared between groups. A parameter that varies by the groups themselves has a key for each."""
    codes = pd.factorize(fit.study.table[column].iloc[fit.study.first_row[:-1]])[0]
    merged: dict[Key, list[Key]] = {}
    for key in fit.estimated:
        is_one_groups = column in fit.variant.varying.values() and len(set(codes[~np.isnan(fit.values[key])])) == 1
        merged.setdefault(key.base if is_one_groups else key, []).append(key)
    return merged


def _between(fit: Fit, column: str) -> Iterator[_Pair]:
    codes, levels = pd.factorize(fit.study.table[column].iloc[fit.study.first_row[:-1]])
    persons = persons_of(fit.study)
    for (name, keys), (i, j) in product(named_across(fit, column).items(), combinations(range(len(levels)), 2)):
        names = {"parameter": str(name), "first": level_name(levels[i]), "second": level_name(levels[j])}
        has = ~np.isnan(np.fmax.reduce([fit.values[key] for key in keys]))
        kept, paired, remark = matched(*(persons[has & (codes == level)] for level in (i, j)))
        first, second = (_Sample.of(fit, keys, has & (codes == level) & np.isin(persons, kept)) for level in (i, j))
        yield _Pair(keys[0], names, (first, second), paired, remark=remark)


def level_pairs(fit: Fit, column: str) -> Iterator[tuple[Key, Key, bool]]:
    """Each quantity at each two levels, and whether it is a rate in a level that is all baseline."""
    varying, baselines = fit.variant.varying, fit.study.baseline_levels(column)
    keys = [key for key in fit.free if varying.get(key.name) == column]
    if set(varying.values()) == {column}:
        keys += [key for key in fit.derived if key.level is not None]
    for one, other in combinations(keys, 2):
        if one.name == other.name:
            yield one, other, bool({one.level, other.level} & set(baselines)) and one not in fit.nuisance


def _within(fit: Fit, column: str) -> Iterator[_Pair]:
    for one, other, is_biased in level_pairs(fit, column):
        both = ~np.isnan(fit.values[one]) & ~np.isnan(fit.values[other])
        yield _Pair(
            one,
            {"parameter": one.name, "first": str(one.level), "second": str(other.level)},
            (_Sample.of(fit, [one], both), _Sample.of(fit, [other], both)),
            True,
            BIASED_IN_BASELINE if is_biased else "",
        )


def _untested(first: Floats, second: Floats, paired: bool) -> Row:
    return {"paired": paired, "n_first": len(first), "n_second": len(second), **NO_TEST, "note": ""}


def contrast(first: Floats, second: Floats, paired: bool, random: np.random.Generator) -> Row:
    """The mean difference, its t interval, a permutation p of that t, and Hedges's g (of differences, if paired)."""
    found = _untested(first, second, paired)
    if min(len(first), len(second)) < _FEWEST:
        return found | {"note": f"needs {_FEWEST} participants"}
    if endless := int(np.isinf(first).sum() + np.isinf(second).sum()):
        return found | {"note": f"{endless} infinite value(s) have no mean"}
    samples = (second - first,) if paired else (second, first)
    found["difference"] = difference = second.mean() - first.mean()
    df = sum(len(sample) - 1 for sample in samples)
    spread = np.sqrt(sum(sample.var() * len(sample) for sample in samples) / df)
    if spread <= 1e-12 * max(np.abs(first).max(), np.abs(second).max()) + 1e-15:
        return found | {"note": "no variation between participants"}
    shares = np.array([sample.var(ddof=1) / len(sample) for sample in samples])
    welch_df = shares.sum() ** 2 / (shares**2 / [len(sample) - 1 for sample in samples]).sum()
    margin = stats.t.ppf(0.975, welch_df) * np.sqrt(shares.sum())
    test = stats.permutation_test(
        samples,
        _absolute_t,
        permutation_type="samples" if paired else "independent",
        vectorized=True,
        n_resamples=permutations_for(max(len(first), len(second))),
        batch=500,
        alternative="greater",
        rng=random,
    )
    effect = difference / spread * (1 - 3 / (4 * df - 1))
    limits = {"lower": difference - margin, "upper": difference + margin}
    return found | limits | {"p": float(test.pvalue), "effect_size": effect}


def _absolute_t(*samples: Floats, axis: int) -> Floats:
    difference = samples[0].mean(axis) - (samples[1].mean(axis) if len(samples) > 1 else 0)
    variance = sum(sample.var(axis, ddof=1) / sample.shape[axis] for sample in samples)
    with np.errstate(divide="ignore"):
        return np.asarray(np.abs(difference) / np.sqrt(variance))


def adjusted(family: pd.DataFrame, fit: Fit, keys: Sequence[Key]) -> pd.DataFrame:
    """A family of tests, one for each of `keys`, with the p values adjusted over those of learning."""
    is_nuisance = np.array([key in fit.nuisance for key in keys])
    return family.assign(p_adjusted=holm(family["p"].mask(is_nuisance).to_numpy()))


def holm_within(p: pd.Series, families: pd.Series) -> pd.Series:
    return p.groupby(families).transform(lambda own: holm(own.to_numpy(dtype=float)))


def holm(p: Floats) -> Floats:
    """Holm's adjustment. NaN marks a test that was not made."""
    made = np.count_nonzero(~np.isnan(p))
    order = np.argsort(p)[:made]
    found = np.full(len(p), np.nan)
    found[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(made, 0, -1)), 1)
    return found
