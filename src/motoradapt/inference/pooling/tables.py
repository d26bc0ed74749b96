"""A population's estimands with intervals and tests, by the delta method."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import scipy

from motoradapt.base.arrays import Floats
from motoradapt.base.tables import Row
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.flags import Flag
from motoradapt.inference.pooling.ascent import Solution
from motoradapt.inference.pooling.estimands import Estimand, Estimands
from motoradapt.inference.pooling.moments import covariance_of, linearised
from motoradapt.inference.pooling.population import MEAN_PRIOR_SD
from motoradapt.inference.pooling.terms import Kind
from motoradapt.inference.statistics.contrasts import Pair, holm_within, tabulated
from motoradapt.inference.statistics.summary import NOT_LEARNED, describe, objection_to
from motoradapt.models.keys import Key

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
EFFECT_COLUMNS = (
    *("model", "parameter", "term", "contrast", "estimate", "lower", "upper"),
    *("f", "df", "df_error", "p", "p_adjusted", "note"),
)
TOO_FEW = "too few participants"
NO_SPREAD = "cannot be told from 0"
FEWEST_DEGREES = 4
"""With fewer degrees of freedom, even an SD of exact values is uncertain by a factor of six or more."""
_STEP = 1e-4
_MOST_PRIOR_SHARE = 0.1


class Tables:
    """The tables of one solution. An estimate is held as an array: its value, then its gradient by the population."""

    def __init__(self, solution: Solution, estimands: Estimands) -> None:
        self.solution, self.estimands, self.design, self.fit = solution, estimands, estimands.design, estimands.fit
        self.people, self.moments = linearised(solution, estimands.rows)
        self.covariance = covariance_of(solution, self.design)

    def summary(self, fit: Fit) -> pd.DataFrame:
        """As `summary_table` of the pooled `fit`, but of the population itself. `sem` is the mean's error."""
        design, rows = self.design, []
        for g, group in enumerate(design.groups):
            members = design.has.any(axis=1) & (design.rows[:, g] > 0)
            for key in (key for key in fit.estimated if key in self.people):
                if not (count := len(set(design.persons[members & ~np.isnan(fit.values[key])]))):
                    continue
                values, (mean, variance) = self.people[key][g], self.moments[:, list(self.people).index(key), g]
                numbers = describe(values[~np.isnan(values)])
                numbers |= {"mean": mean[0], "sd": np.sqrt(variance[0]), "sem": self._error(mean)}
                note = self._objection_in_group(key, g)
                rows.append(
                    {"model": fit.label, "group": group, "parameter": str(key)}
                    | (dict.fromkeys(numbers, np.nan) if note else numbers)
                    | {"n": count, "note": note, "n_undetermined": int(fit.undetermined[key][members].sum())}
                )
        table = pd.DataFrame(rows)
        return table if any(design.groups) else table.drop(columns="group")

    def _objection_in_group(self, key: Key, g: int) -> str:
        """Why a group has no mean of a quantity. A derived one is open if its own estimates are, and a parameter is."""
        design = self.design
        if key in design.keys:
            return self._objection(self.estimands.level(Kind.MEAN, design.keys.index(key), g))
        own = objection_to(self.fit, key, self.estimands.people_of([design.groups[g]]))
        means = (self.estimands.level(Kind.MEAN, k, g) for k in np.flatnonzero(design.counts[:, g]).tolist())
        return own if own == NOT_LEARNED or (own and any(map(self._objection, means))) else ""

    def population(self) -> pd.DataFrame:
        """The rows of `population.csv`. With a formula, slopes are among its effects and are left out here."""
        design, estimands, rows = self.design, self.estimands, []
        pairs = [pair for pair in estimands.pairs(()) if all(side.people.any() for side in pair.sides)]
        for k in np.flatnonzero(design.n_people).tolist():
            count = {"n": int(design.n_people[k])}
            for level in estimands.levels(k):
                own = {"n": int(design.counts[k, design.groups.index(level.group)])} if level.group else count
                rows.append(
                    level.labels | own | (self._mean_row(level) if level.kind == Kind.MEAN else self.sd_row(level))
                )
            differences = [estimands.difference(p) for p in pairs if p.sides[0].key == p.sides[1].key == design.keys[k]]
            slopes = () if estimands.has_formula else estimands.slopes(k)
            rows += [each.labels | count | self.test(each) for each in (*differences, *slopes)]
        return pd.DataFrame(rows, columns=POPULATION_COLUMNS).assign(model=self.fit.label)

    def contrasts(self, columns: Sequence[str]) -> pd.DataFrame:
        def test(pair: Pair) -> Row:
            found = self.noted_test(self.estimands.difference(pair))
            return found | {"difference": found.get("estimate", np.nan)}

        return tabulated(self.fit, self.estimands.pairs(columns), test)

    def effects(self) -> pd.DataFrame:
        """A term of the formula with several contrasts has a row for its test, and then one for each of them."""
        rows: list[Row] = []
        for name, term, contrasts in self.estimands.effects() if self.estimands.has_formula else ():
            labels, whole = {"model": self.fit.label, "parameter": name, "term": term}, self._wald_test(contrasts)
            each = [labels | {"contrast": own.contrast} | self.noted_test(own) for own in contrasts]
            rows += [each[0] | whole] if len(each) == 1 else [labels | {"contrast": ""} | whole, *each]
        table = pd.DataFrame(rows, columns=EFFECT_COLUMNS)
        is_nuisance = table["parameter"].isin([str(name) for key in self.fit.nuisance for name in (key, key.base)])
        return table.assign(p_adjusted=holm_within(table["p"].mask(is_nuisance | table["f"].isna()), table["term"]))

    def _wald_test(self, contrasts: Sequence[Estimand]) -> Row:
        """F = cᵀ V⁻¹ c / count, for a term's contrasts c with the covariance V."""
        flags = map(self.flag, contrasts) if contrasts else ["some groups or levels lack this parameter"]
        if flag := next(filter(None, flags), ""):
            return {"note": f"not tested: {flag}"}
        estimates, count = np.array([own.summed(self.moments) for own in contrasts]), len(contrasts)
        values, gradients = estimates[:, 0], estimates[:, 1:]
        degrees = self._degrees(np.sign(sum(self.estimands.by_group(own.weights) for own in contrasts)))
        # A sandwich estimates each covariance from the people, which calls for Hotelling's degrees of freedom.
        left = degrees - (count - 1 if self.design.has_repeats else 0)
        if left <= 0:
            return {"note": f"not tested: {TOO_FEW}"}
        f = values @ np.linalg.pinv(gradients @ self.covariance @ gradients.T) @ values / count * left / degrees
        return {"f": f, "df": count, "df_error": left, "p": scipy.special.fdtrc(count, left, f), "note": ""}

    def test(self, estimand: Estimand) -> Row:
        """The t test and interval of a difference or a slope, unless it is flagged."""
        estimate, flag = estimand.summed(self.moments), self.flag(estimand)
        value, error = estimate[0], self._error(estimate)
        found: Row = {"flags": flag} | ({} if estimand.objection else {"estimate": value, "se": error})
        if flag:
            return found
        degrees = self._degrees(self.estimands.by_group(estimand.weights))
        reach = scipy.special.stdtrit(degrees, 0.975) * error
        return found | {
            "lower": value - reach,
            "upper": value + reach,
            "p": 2 * scipy.special.stdtr(degrees, -abs(value) / error),
        }

    def noted_test(self, estimand: Estimand) -> Row:
        """As `test`, for a table of tests: a flagged estimand has only a note."""
        found = self.test(estimand)
        return {"note": f"not tested: {found['flags']}"} if found["flags"] else found | {"note": ""}

    def flag(self, estimand: Estimand) -> str:
        """An estimate is not determined if the data leave it a fair share of its prior variance."""
        keys = np.flatnonzero(estimand.weights.any(axis=1))
        if estimand.objection or (self.design.degrees_of_freedom[keys] < 1).any():
            return estimand.objection or TOO_FEW
        for own in keys[:, None] * self.design.rows.shape[1] + np.arange(self.design.rows.shape[1]):
            slopes = estimand.summed(self.moments)[1 + own]
            variance = slopes @ self.solution.covariance[np.ix_(own, own)] @ slopes
            if variance >= _MOST_PRIOR_SHARE * MEAN_PRIOR_SD**2 * (slopes @ slopes):
                return Flag.UNDETERMINED
        return ""

    def _objection(self, level: Estimand) -> str:
        """Why a mean or an SD is not given.

        A mean on a bound is flagged too, since the unbounded scale cannot say how far out it is. But it is well known
        in its own units, as people's own estimates then show.
        """
        if level.objection or self.flag(replace(level, kind=Kind.MEAN)) != Flag.UNDETERMINED:
            return level.objection
        groups = np.compress(self.estimands.by_group(level.weights).any(axis=0), self.design.groups).tolist()
        return objection_to(self.fit, self._key_of(level), self.estimands.people_of(groups))

    def _mean_row(self, level: Estimand) -> Row:
        """The interval is symmetric on the unbounded scale, so it stays within the bounds.

        That scale never reaches a bound, so the interval goes there if one symmetric in the searched value would.
        """
        if objection := self._objection(level):
            return {"flags": objection}
        mean, key = level.summed(self.moments), self._key_of(level)
        value, error, link = mean[0], self._error(mean), self.solution.links[key]
        reach = error * scipy.special.stdtrit(self._degrees(self.estimands.by_group(level.weights)), 0.975)
        centre = link.unbounded(np.array(value))
        slope = np.ptp(link.natural(centre + np.array([-_STEP, _STEP]))) / (2 * _STEP)
        lower, upper = link.natural(centre + np.array([-1, 1]) * (reach / slope if slope else np.inf))
        is_variance = any(own.base == key.base and p.unit == "noise" for own, p in self.fit.declared.items())
        lower = link.low if value - reach * (2 if is_variance else 1) <= link.low else lower
        upper = link.high if value + reach >= link.high else upper
        return {"estimate": value, "se": error, "lower": lower, "upper": upper, "flags": self.flag(level)}

    def sd_row(self, level: Estimand) -> Row:
        """The classical interval for a variance seen through noise: chi-square for their sum, less the noise.

        The lower end is found without the push of the spread's prior, so that it can reach 0.
        """
        if objection := self._objection(level):
            return {"flags": objection}
        estimate, degrees = level.summed(self.moments), self._degrees(self.estimands.by_group(level.weights))
        variance, link = estimate[0], self.solution.links[self._key_of(level)]
        noise = max(self._error(estimate) * np.sqrt(degrees / 2) - variance, 0.0)
        unpushed = variance - max(float(estimate[1:] @ self.solution.covariance @ self.solution.population.push), 0.0)
        low, high = (degrees / float(scipy.special.chdtri(degrees, above)) for above in (0.025, 0.975))
        lower, upper = np.sqrt(max((unpushed + noise) * low - noise, 0.0)), np.sqrt((variance + noise) * high - noise)
        upper = min(upper, (link.high - link.low) / 2)  # no distribution between two bounds has a larger SD
        flags = TOO_FEW if degrees < FEWEST_DEGREES else NO_SPREAD if lower == 0 else ""
        return {"estimate": np.sqrt(variance), "lower": lower, "upper": upper, "flags": flags}

    def _key_of(self, level: Estimand) -> Key:
        return self.design.keys[level.weights.any(axis=1).argmax()]

    def _error(self, estimate: Floats) -> float:
        with np.errstate(invalid="ignore"):
            return float(np.sqrt(estimate[1:] @ self.covariance @ estimate[1:]))

    def _degrees(self, weights: Floats) -> float:
        """Satterthwaite's degrees of freedom, (Σ v)² / Σ (v² / df), over groups that have their own spreads.

        `weights[parameter, group]` may span several parameters, and the one with the fewest counts.
        """
        design, found = self.design, []
        for k in np.flatnonzero(weights.any(axis=1)):
            used = np.flatnonzero(weights[k])
            errors = weights[k, used] * [*map(self._error, self.moments[0, k, used])]
            variances = np.maximum(errors**2, np.finfo(float).tiny ** 0.5)
            # A group loses one degree to its mean, and gains one from the tie to the other groups' spreads.
            lost = 1 if design.has_repeats else design.n_effects / len(design.groups)
            own = np.maximum(design.counts[k, used] - lost, 1)
            found += [variances.sum() ** 2 / (variances**2 / own).sum(), max(design.degrees_of_freedom[k], 1)]
        return float(min(found))
