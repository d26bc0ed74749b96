"""The population in the parameters' own units, with intervals that allow for its estimation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special, stats

from motoradapt.base.arrays import Floats
from motoradapt.base.tables import Row
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.health import UNDETERMINED
from motoradapt.inference.pooling.ascent import Solution
from motoradapt.inference.pooling.covariance import covariance_of
from motoradapt.inference.pooling.design import Design
from motoradapt.inference.pooling.moments import FIRST_SLOPE, MEAN, VARIANCE, Moments, Quantity
from motoradapt.inference.pooling.population import MEAN_PRIOR_SD
from motoradapt.inference.pooling.scale import Link
from motoradapt.inference.pooling.terms import Kind, term_labels
from motoradapt.inference.statistics.contrasts import holm_within
from motoradapt.inference.statistics.summary import describe

POPULATION_COLUMNS = (
    "model",
    "parameter",
    "term",
    "kind",
    "group",
    "estimate",
    "se",
    "lower",
    "upper",
    "p",
    "n",
    "flags",
)
CONTRAST_COLUMNS = (
    "model",
    "column",
    "parameter",
    "first",
    "second",
    "difference",
    "lower",
    "upper",
    "p",
    "p_adjusted",
    "note",
)
TOO_FEW = "too few participants"
NO_SPREAD = "cannot be told from 0"
FEWEST_DEGREES = 4
"""With fewer degrees of freedom, even an SD of exact values is uncertain by a factor of six or more."""
_STEP = 1e-4
_MOST_PRIOR_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Summary:
    """With a formula, slopes are among its effects, and are left out of the population's terms."""

    solution: Solution
    fit: Fit
    has_formula: bool = False

    @cached_property
    def design(self) -> Design:
        """Of the people who turned out to be in the population."""
        design = self.solution.population.design
        has = design.has.copy()
        has[self.solution.odd_people] = False
        return replace(design, has=has)

    @cached_property
    def moments(self) -> Moments:
        return Moments(self.solution, covariance_of(self.solution, self.design))

    @property
    def nuisance(self) -> set[str]:
        """The names under which nuisance parameters are tested. Those tests join no family."""
        return {str(name) for key in self.fit.nuisance for name in (key, key.base)}

    def across_people(self) -> pd.DataFrame:
        """As `summary_table`, but of the population and not of people's estimates. `sem` is the mean's error."""
        design, rows = self.design, []
        for g, group in enumerate(design.groups):
            members, weights = design.has.any(axis=1) & (design.rows[:, g] > 0), np.eye(len(design.groups))[g]
            people = self.moments.typical_people(g)
            for key in (key for key in self.fit.estimated if key in people):
                if not (count := len(set(design.persons[members & ~np.isnan(self.fit.values[key])]))):
                    continue
                mean, variance = (self.moments.of(moment, key, weights) for moment in (MEAN, VARIANCE))
                rows.append(
                    {"model": self.fit.label, "group": group, "parameter": str(key)}
                    | describe(people[key][~np.isnan(people[key])])
                    | {"n": count, "mean": mean.value, "sd": np.sqrt(variance.value), "sem": self.moments.error(mean)}
                    | {"n_undetermined": int(self.fit.undetermined[key][members].sum())}
                )
        table = pd.DataFrame(rows)
        return table if any(design.groups) else table.drop(columns="group")

    def population(self) -> pd.DataFrame:
        rows = [
            {"model": self.fit.label, "parameter": str(key), "n": int(self.design.n_people[k])} | row
            for k, key in enumerate(self.design.keys)
            if self.design.counts[k].any()
            for row in self._terms(k)
        ]
        return pd.DataFrame(rows, columns=POPULATION_COLUMNS)

    def contrasts(self, columns: Sequence[str]) -> pd.DataFrame:
        """Differences between groups, and between the levels of parameters that vary by one of `columns`."""
        design = self.design
        rows: list[Row] = []
        for k, key in enumerate(design.keys):
            for first, second, test in self._group_differences(k):
                rows.append({"column": "group", "parameter": str(key), "first": first, "second": second} | test)
        present = [(k, key) for k, key in enumerate(design.keys) if design.counts[k].any()]
        for (j, one), (k, other) in combinations(present, 2):
            base = one.name
            if base == other.name and (column := self.fit.variant.varying.get(base)) in {"group", *columns}:
                levels = {"first": one.level, "second": other.level}
                rows.append({"column": column, "parameter": base} | levels | self._level_difference(j, k))
        table = pd.DataFrame(
            rows, columns=["column", "parameter", "first", "second", "estimate", "lower", "upper", "p", "flags"]
        )
        table = table.rename(columns={"estimate": "difference", "flags": "note"}).assign(model=self.fit.label)
        table["p_adjusted"] = holm_within(table["p"].mask(table["parameter"].isin(self.nuisance)), table["column"])
        return table[list(CONTRAST_COLUMNS)]

    def _terms(self, k: int) -> Iterator[Row]:
        design = self.design
        weights = design.counts[k] / design.counts[k].sum()
        yield term_labels(Kind.MEAN) | self._mean_row(k, weights)
        yield term_labels(Kind.SD) | self.spread_row(k, weights)
        for g in np.flatnonzero(weights) if len(design.groups) > 1 else []:
            count, own = {"n": int(design.counts[k, g])}, np.eye(len(weights))[g]
            yield term_labels(Kind.MEAN, design.groups[g]) | count | self._mean_row(k, own)
            yield term_labels(Kind.SD, design.groups[g]) | count | self.spread_row(k, own)
        for first, second, test in self._group_differences(k):
            yield term_labels(Kind.DIFFERENCE, of=f"{second} - {first}") | test
        for column in () if self.has_formula else design.covariates:
            yield term_labels(Kind.SLOPE, of=column) | self.slope(k, column)

    def slope(self, k: int, column: str) -> Row:
        covariates, weights = self.design.covariates, self.design.counts[k] / self.design.counts[k].sum()
        slope = self._quantity(FIRST_SLOPE + list(covariates).index(column), k, weights / covariates[column].sd)
        return self.test(slope, k, self.degrees(k, weights))

    def _group_differences(self, k: int) -> Iterator[tuple[str, str, Row]]:
        groups, each = self.design.groups, np.eye(len(self.design.groups))
        for a, b in combinations(np.flatnonzero(self.design.counts[k]), 2):
            weights = each[b] - each[a]
            yield groups[a], groups[b], self.test(self._quantity(MEAN, k, weights), k, self.degrees(k, weights))

    def _level_difference(self, j: int, k: int) -> Row:
        """Over the groups that have both levels, so that a difference between groups does not pose as one here."""
        counts = self.design.counts[[j, k]]
        if (common := counts.min(axis=0)).any():
            counts = np.array([common, common])
        weights = {i: own / own.sum() for i, own in zip((j, k), counts, strict=True)}
        first, second = (self._quantity(MEAN, i, own) for i, own in weights.items())
        degrees, fewer = min((self.degrees(i, own), i) for i, own in weights.items())
        return self.test(second - first, fewer, degrees)

    def _mean_row(self, k: int, weights: Floats) -> Row:
        """The interval is symmetric on the unbounded scale, so it stays within the bounds.

        That scale never reaches a bound, so the interval goes there if one symmetric in the searched value would.
        """
        mean, link = self._quantity(MEAN, k, weights), self._link(k)
        error = self.moments.error(mean)
        reach = error * special.stdtrit(self.degrees(k, weights), 0.975)
        centre = link.unbounded(np.array(mean.value))
        slope = np.ptp(link.natural(centre + np.array([-_STEP, _STEP]))) / (2 * _STEP)
        lower, upper = link.natural(centre + np.array([-1, 1]) * (reach / slope if slope else np.inf))
        key = self.design.keys[k]
        is_variance = self.moments.homes[key].reduced.space.declared[key].unit == "noise"
        lower = link.low if mean.value - reach * (2 if is_variance else 1) <= link.low else lower
        upper = link.high if mean.value + reach >= link.high else upper
        return {"estimate": mean.value, "se": error, "lower": lower, "upper": upper, "flags": self._flags(mean, k)}

    def spread_row(self, k: int, weights: Floats) -> Row:
        """The classical interval for a variance seen through noise: chi-square for their sum, less the noise.

        The lower end is found without the push of the spread's prior, so that it can reach 0.
        """
        variance, degrees = self._quantity(VARIANCE, k, weights), self.degrees(k, weights)
        noise = max(self.moments.error(variance) * np.sqrt(degrees / 2) - variance.value, 0.0)
        pushed = float(variance.gradient @ self.solution.covariance @ self.solution.population.push)
        unpushed = variance.value - max(pushed, 0.0)
        low, high = (degrees / float(stats.chi2.ppf(share, degrees)) for share in (0.975, 0.025))
        lower = np.sqrt(max((unpushed + noise) * low - noise, 0.0))
        estimate, upper = np.sqrt(variance.value), np.sqrt((variance.value + noise) * high - noise)
        link = self._link(k)
        upper = min(upper, (link.high - link.low) / 2)  # no distribution between two bounds has a larger SD
        flags = TOO_FEW if degrees < FEWEST_DEGREES else NO_SPREAD if lower == 0 else ""
        return {"estimate": estimate, "lower": lower, "upper": upper, "flags": flags}

    def test(self, quantity: Quantity, k: int, degrees: float) -> Row:
        value, error = quantity.value, self.moments.error(quantity)
        reach = special.stdtrit(degrees, 0.975) * error
        p = 2 * stats.t.sf(abs(value) / error, degrees) if error else np.nan
        limits = {"lower": value - reach, "upper": value + reach}
        return {"estimate": value, "se": error, "p": p, "flags": self._flags(quantity, k)} | limits

    def _flags(self, quantity: Quantity, k: int) -> str:
        """An estimate is undetermined when the data leave a fair share of its prior variance."""
        if self.design.degrees_of_freedom[k] < 1:
            return TOO_FEW
        own = np.arange(self.design.rows.shape[1]) + k * self.design.rows.shape[1]
        weights = quantity.gradient[own]
        variance = weights @ self.solution.covariance[np.ix_(own, own)] @ weights
        return UNDETERMINED if variance >= _MOST_PRIOR_SHARE * MEAN_PRIOR_SD**2 * (weights @ weights) else ""

    def _link(self, k: int) -> Link:
        cohort = self.moments.homes[key := self.design.keys[k]]
        return cohort.scale.links[cohort.keys.index(key)]

    def degrees(self, k: int, weights: Floats) -> float:
        """Satterthwaite's, for a weighted sum over groups that have their own spreads."""
        pooled = max(int(self.design.degrees_of_freedom[k]), 1)
        if len(self.design.groups) == 1:
            return pooled
        design, used = self.design, np.flatnonzero(weights)
        errors = [self.moments.error(self._quantity(MEAN, k, own)) for own in np.diag(weights)[used]]
        variances = np.maximum(np.square(errors), np.finfo(float).tiny ** 0.5)
        # A group loses one degree to its mean, and gains one from the tie to the other groups' spreads.
        lost = 1 if design.has_repeats else design.n_effects / len(design.groups)
        own = np.maximum(design.counts[k, used] - lost, 1)
        return float(min(variances.sum() ** 2 / (variances**2 / own).sum(), pooled))

    def _quantity(self, moment: int, k: int, weights: Floats) -> Quantity:
        return self.moments.of(moment, self.design.keys[k], weights)
