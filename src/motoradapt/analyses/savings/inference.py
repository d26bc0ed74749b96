"""Tests of per-person measures: against zero within each group, and between groups."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from motoradapt.base.errors import listed
from motoradapt.base.numbers import short
from motoradapt.base.seeds import random_for
from motoradapt.base.tables import Row
from motoradapt.inference.statistics.contrasts import contrast, holm_within
from motoradapt.inference.statistics.persons import matched
from motoradapt.reporting.typesetting.digits import ALPHA

Groups = dict[str, list[str]]
"""Each group's participants."""
Samples = list["pd.Series[float]"]
EVERYONE = "everyone"
MOST_GROUPS = 8
_FEWEST = 3
_NO_TEST = dict.fromkeys(("lower", "upper", "t", "df", "p_t", "p_rank"), np.nan)
_HARMLESS_ERRORS = 0.3
"""A bias of this many standard errors makes a 5% test reject 6% of the time."""
_SMALL_SHARE = 1 / 3
"""An effect stands despite a bias below this share of it, if it is also significant without the bias."""


def groups_in(people: pd.DataFrame) -> Groups:
    """Each group's participants. Too many groups to compare in pairs are tested as one."""
    if "group" not in people or not 1 < people["group"].nunique() <= MOST_GROUPS:
        return {EVERYONE: people["participant"].tolist()}
    return {str(name): own["participant"].tolist() for name, own in people.groupby("group", sort=False)}


def tests_of(measure: pd.DataFrame, groups: Groups, persons: Mapping[str, int]) -> Iterator[Row]:
    """The tests of one `value`, by participant. Those who are one person are averaged, or paired between groups.

    Where they apply, `control` is the value in a learner who cannot save, `on_bound` marks a value whose sign is known
    but whose size is arbitrary, and `does_not_fall` one that is blank because errors did not fall.
    """
    measure = measure.reindex(columns=["value", "control", "on_bound", "does_not_fall"]).astype(float)
    samples, left_out = {}, {}
    for name, members in groups.items():
        everyone = measure.reindex(members).fillna(dict.fromkeys(measure.columns[1:], 0))
        own, left_out[name] = everyone.dropna(), list(_left_out(everyone))
        if everyone["does_not_fall"].sum() > len(own):
            blank = {"n": len(own), "mean": np.nan, "median": np.nan} | _NO_TEST
            yield _row(name, blank, "no test, because most have no rate constant", *left_out[name])
        elif len(own):
            samples[name] = own.groupby(own.index.map(persons)).mean()
            yield _row(name, *_tested(samples[name]), *left_out[name])
    for first, second in combinations(samples, 2):
        kept, paired, remark = matched(samples[first].index.to_numpy(), samples[second].index.to_numpy())
        one, other = (samples[name][samples[name].index.isin(kept)] for name in (first, second))
        compared = [(other - one).assign(on_bound=one["on_bound"] + other["on_bound"])] if paired else [other, one]
        remarks = [f"in {name}, {text}" for name in (first, second) for text in left_out[name]]
        yield _row(f"{second} minus {first}", *_tested(*compared), remark, *remarks) | {
            "first": first,
            "second": second,
        }


def _left_out(measure: pd.DataFrame) -> Iterator[str]:
    is_blank, is_flat, on_bound = measure["value"].isna(), measure["does_not_fall"] > 0, measure["on_bound"] > 0
    reasons = {
        "leaves out {} whose errors do not fall ({})": is_flat,
        "leaves out {} for whom it was not measured ({})": is_blank & ~is_flat,
        "the mean and its t test leave out {} with a rate constant on its bound ({})": on_bound & ~is_blank,
    }
    return (text.format(who.sum(), listed(measure.index[who], 6)) for text, who in reasons.items() if who.any())


def _row(group: str, test: Mapping[str, float], *remarks: str) -> Row:
    return {"group": group, **test, "note": "; ".join(filter(None, remarks)), "first": "", "second": ""}


def _tested(*samples: pd.DataFrame) -> tuple[dict[str, Any], str]:
    """One sample against zero, or the first against the second, and the reason for any test that is not made.

    None is made where the schedule alone could have produced the result.
    """
    everyone = [sample["value"] for sample in samples]
    averaged = [sample[sample["on_bound"] == 0] for sample in samples]
    values = [sample["value"] for sample in averaged]
    test = {"n": sum(map(len, samples)), "mean": _difference(values, "mean"), "median": _difference(everyone, "median")}
    test |= _NO_TEST
    reference = values[1] if len(values) > 1 else 0 * values[0]
    found = contrast(reference.to_numpy(), values[0].to_numpy(), len(values) == 1, random_for(0, "savings"))
    bias = _difference([sample["control"] for sample in samples], "mean")
    is_harmless = abs(bias) <= _HARMLESS_ERRORS * np.linalg.norm(
        [own.std() / np.sqrt(len(own)) for own in (everyone if found["note"] else values)]
    )
    can_be_ranked = all(own.nunique() >= _FEWEST for own in everyone) and any(own["on_bound"].any() for own in samples)
    if found["note"] and not (can_be_ranked and is_harmless):
        return test, f"no test: {found['note']}"
    ranks = {
        "p_rank": (
            stats.mannwhitneyu(everyone[0], everyone[1]) if len(samples) > 1 else stats.wilcoxon(everyone[0])
        ).pvalue
    }
    if found["note"]:
        return test | ranks, f"no t test: {found['note']}"
    corrected = _t_test([own["value"] - own["control"] for own in averaged])
    if not (is_harmless or (corrected["p_t"] < ALPHA and abs(bias) < _SMALL_SHARE * abs(test["mean"]))):
        return test, f"no test, because learners who cannot save would show {short(bias)} here"
    return test | {"lower": found["lower"], "upper": found["upper"]} | _t_test(values) | ranks, ""


def _difference(samples: Samples, statistic: str) -> float:
    first, *others = (sample.agg(statistic) for sample in samples)
    return float(first - sum(others))


def _t_test(samples: Samples) -> dict[str, Any]:
    found = stats.ttest_ind(*samples, equal_var=False) if len(samples) > 1 else stats.ttest_1samp(samples[0], 0)
    return {"t": found.statistic, "df": float(found.df), "p_t": found.pvalue}


def adjusted(rows: Iterable[Row]) -> pd.DataFrame:
    """With Holm's adjustment of `p_t`. The tests against zero are one family, and those between groups another."""
    tests = pd.DataFrame(rows)
    if len(tests):
        tests.insert(list(tests).index("note"), "p_adjusted", holm_within(tests["p_t"], tests["first"] == ""))
    return tests
