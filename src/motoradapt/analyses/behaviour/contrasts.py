"""Tests of per-person measures: against zero in each cell, between cells, and against a model's."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from motoradapt.analyses.behaviour.design import Cell, Design
from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.base.errors import listed
from motoradapt.base.numbers import short
from motoradapt.base.tables import Row
from motoradapt.inference.statistics.contrasts import FEWEST, holm_within, t_test
from motoradapt.inference.statistics.persons import matched
from motoradapt.reporting.typesetting.digits import ALPHA

_NO_TEST = dict.fromkeys(("lower", "upper", "t", "df", "p_t", "effect_size"), np.nan)
_HARMLESS_ERRORS = 0.3
"""A bias of this many standard errors makes a 5% test reject 6% of the time."""
_SMALL_SHARE = 1 / 3
"""An effect stands despite a bias below this share of it, if it is also significant without the bias."""
_VALUE, _CONTROL, _ON_BOUND = range(3)


@dataclass(frozen=True, eq=False)
class Sample:
    """One measure, by unit of the design.

    Where they apply, `control` is the value in a learner who cannot save, `on_bound` marks a value whose sign is known
    but whose size is arbitrary, and `does_not_fall` one that is blank because errors did not fall. A sample that is
    `ranked` gets rank tests too.
    """

    value: Floats
    control: Floats | float = 0.0
    on_bound: Bools | bool = False
    does_not_fall: Bools | bool = False
    ranked: bool = False

    def of_persons(self, design: Design, cell: Cell) -> tuple[Ints, Floats]:
        """Those of the cell who have a value, and for each a row of their value, control and share on a bound."""
        columns = np.column_stack(np.broadcast_arrays(self.value, np.nan_to_num(self.control), self.on_bound))
        return design.by_person(columns, cell.units[~np.isnan(self.value[cell.units])])

    def left_out(self, design: Design, cell: Cell) -> list[str]:
        is_blank, is_flat, on_bound = (
            own[cell.units] for own in np.broadcast_arrays(np.isnan(self.value), self.does_not_fall, self.on_bound)
        )
        reasons = {
            "leaves out {} whose errors were not seen to fall ({})": is_flat,
            "leaves out {} for whom it was not measured ({})": is_blank & ~is_flat,
            "the mean and its t test leave out {} with a rate constant on its bound ({})": on_bound & ~is_blank,
        }
        names = design.participants[cell.units]
        return [text.format(who.sum(), listed(names[who], 6)) for text, who in reasons.items() if who.any()]


def against_zero(sample: Sample, design: Design) -> Iterator[tuple[Cell, Row]]:
    """The test of each cell that has values."""
    for cell in design.cells:
        own, left_out = sample.of_persons(design, cell)[1], sample.left_out(design, cell)
        if np.broadcast_to(sample.does_not_fall, len(design.units))[cell.units].sum() > len(own):
            blank = {"n": len(own), "mean": np.nan, "sd": np.nan, "median": np.nan} | _NO_TEST
            yield cell, _row(cell.label(), blank, "no test, because most have no rate constant", *left_out)
        elif len(own):
            yield cell, _row(cell.label(), *_tested([own], sample.ranked), *left_out)


def tests_of(sample: Sample, design: Design, has_zero: bool = True) -> Iterator[Row]:
    """Against zero, and between cells. Those who are in both cells are paired."""
    measured, biased = set(), set()
    for cell, row in against_zero(sample, design):
        if not np.isnan(np.float64(row["median"])):  # type: ignore[arg-type]
            measured.add(cell)
        if np.any(sample.control) and cell in measured and pd.isna([row["p_t"], row.get("p_rank")]).all():
            biased.add(cell)
        yield row if has_zero else row | dict.fromkeys(("t", "df", "p_t", "effect_size"), np.nan)
    for factor, *cells in (pair for pair in design.pairs() if set(pair[1:]) <= measured):
        (first, one), (second, other) = (sample.of_persons(design, cell) for cell in cells)
        kept, paired, remark = matched(first, second)
        one, other = one[np.isin(first, kept)], other[np.isin(second, kept)]
        compared = [other - one * [1, 1, -1]] if paired else [other, one]
        remarks = [f"in {cell.label()}, {text}" for cell in cells for text in sample.left_out(design, cell)]
        test, why = _tested(compared, sample.ranked)
        if not why and biased & set(cells):
            test, why = test | _NO_TEST | {"p_rank": np.nan}, "no test, because a group's own value has none"
        yield _row(name_of_pair(factor, *cells), test, why, remark, *remarks) | labels_of_pair(factor, *cells)


def labels_of_pair(factor: str, first: Cell, second: Cell) -> Row:
    return {"factor": factor, "first": first.levels[factor], "second": second.levels[factor], "at": first.label(factor)}


def name_of_pair(factor: str, first: Cell, second: Cell) -> str:
    one, other = (replace(cell, levels={factor: cell.levels[factor]}).label() for cell in (first, second))
    return ", ".join(filter(None, [f"{other} minus {one}", first.label(factor)]))


def _row(group: str, test: Mapping[str, float], *remarks: str) -> Row:
    note = "; ".join(filter(None, remarks))
    return {"group": group, **test, "note": note, "factor": "", "first": "", "second": "", "at": ""}


def _tested(samples: list[Floats], ranked: bool) -> tuple[dict[str, Any], str]:
    """One sample against zero, or the first against the second, and the reason for any test that is not made.

    None is made where the schedule alone could have produced the result.
    """
    everyone = [sample[:, _VALUE] for sample in samples]
    averaged = [sample[sample[:, _ON_BOUND] == 0] for sample in samples]
    values = [sample[:, _VALUE] for sample in averaged]
    found = t_test(*values, single_case=not ranked)
    test = {"n": sum(map(len, samples)), "mean": _difference(values, np.mean)}
    test["sd"] = values[0].std(ddof=1) if len(values) == 1 < len(values[0]) else np.nan
    test |= {"median": _difference(everyone, np.median)} | _NO_TEST | ({"p_rank": np.nan} if ranked else {})
    can_be_ranked = all(len(set(own)) >= FEWEST for own in everyone) and sum(map(len, averaged)) < test["n"]
    if found.note and not can_be_ranked:
        return test, f"no test: {found.note}"
    bias = _difference([sample[:, _CONTROL] for sample in samples], np.mean)
    error = np.sqrt(sum(own.var(ddof=1) / len(own) for own in (everyone if found.note else values) if len(own) > 1))
    is_harmless = abs(bias) <= _HARMLESS_ERRORS * error
    if found.note:
        return (
            (test | _rank_test(everyone), f"no t test: {found.note}")
            if is_harmless
            else (test, f"no test: {found.note}")
        )
    if not is_harmless:
        corrected = t_test(*(own[:, _VALUE] - own[:, _CONTROL] for own in averaged))
        if not (corrected.p < ALPHA and abs(bias) < _SMALL_SHARE * abs(test["mean"])):
            return test, f"no test, because learners who cannot save would show {short(bias)} here"
    test |= {"lower": found.lower, "upper": found.upper, "t": found.t, "df": found.df, "p_t": found.p}
    return test | {"effect_size": found.effect_size} | (_rank_test(everyone) if ranked else {}), ""


def _difference(samples: list[Floats], statistic: Any) -> float:
    first, *others = (statistic(sample) if len(sample) else np.nan for sample in samples)
    return float(first - sum(others))


def _rank_test(samples: list[Floats]) -> dict[str, float]:
    from scipy import stats  # slow to load, and only savings needs it

    return {
        "p_rank": float(
            (stats.mannwhitneyu(samples[0], samples[1]) if len(samples) > 1 else stats.wilcoxon(samples[0])).pvalue
        )
    }


def unexplained(observed: Sample, fitted: Floats, design: Design, beside: Mapping[str, Floats]) -> Iterator[Row]:
    """For each cell, the observed and fitted means and the paired test of their difference.

    The share is a ratio of means, because one person's value may be near zero. The means of the values `beside` are of
    the same people.
    """
    difference = replace(observed, value=observed.value - fitted)
    columns = {**beside, "observed": observed.value, "fitted": fitted}
    is_used = ~np.isnan(difference.value) & ~np.asarray(observed.on_bound)
    for cell, test in against_zero(difference, design):
        own = design.by_person(np.column_stack([*columns.values()]), cell.units[is_used[cell.units]])[1]
        means = dict(zip(columns, own.mean(axis=0) if pd.notna(test["mean"]) else [np.nan] * len(columns), strict=True))
        share = means["fitted"] / means["observed"] if abs(means["observed"]) > 1e-9 else np.nan
        yield {"group": test["group"], "n": test["n"], **means, "share": share, "unexplained": test["mean"]} | {
            name: value for name, value in test.items() if name in (*_NO_TEST, "p_rank", "note")
        }


def adjusted(rows: Iterable[Row]) -> pd.DataFrame:
    """With Holm's adjustment of `p_t`. The tests against zero are one family, and those of each factor another."""
    tests = pd.DataFrame(rows)
    if len(tests):
        families = tests.get("factor", pd.Series("", tests.index))
        tests.insert(list(tests).index("note"), "p_adjusted", holm_within(tests["p_t"], families))
    return tests
