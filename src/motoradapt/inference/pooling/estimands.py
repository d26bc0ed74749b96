"""What is reported of a population: each mean, SD, difference, slope and effect, as weights on its moments.

The moments are each parameter's mean and variance at some rows of the design. Pooling applies the weights to their
estimates, and sampling to each draw.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats
from motoradapt.base.tables import Row
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.flags import Flag
from motoradapt.inference.pooling.design import Design
from motoradapt.inference.pooling.predictors import Category, Number, term_columns
from motoradapt.inference.pooling.terms import Kind, term_labels
from motoradapt.inference.statistics.contrasts import Pair, pairs_of
from motoradapt.inference.statistics.summary import NOT_LEARNED, objection_to

_NEAR = 0.02
"""A slope is taken between this many SDs below and above a covariate's mean."""


@dataclass(frozen=True, eq=False)
class Estimand:
    """Σ `weights[parameter, row]` · mean or, for an SD, the root of that sum of variances.

    A difference or a slope has the `factor` that it belongs to, and a `contrast` such as "B - A" or "per age".
    """

    parameter: str
    kind: Kind
    weights: Floats
    objection: str = ""
    group: str | None = None
    factor: str = ""
    contrast: str = ""

    @property
    def labels(self) -> Row:
        of = self.factor if self.kind == Kind.SLOPE else self.contrast
        return {"parameter": self.parameter} | term_labels(self.kind, self.group, of)

    def summed(self, moments: Floats) -> Floats:
        """The weighted sum of `moments[mean or variance, parameter, row, i]`, for each i."""
        keys, rows = np.nonzero(self.weights)
        return np.asarray(self.weights[keys, rows] @ moments[int(self.kind == Kind.SD), keys, rows])


@dataclass(frozen=True, eq=False)
class Estimands:
    """`design` is that of the people in the population, and `fit` is everyone's separate fit."""

    design: Design
    fit: Fit
    has_formula: bool

    @cached_property
    def _cells(self) -> pd.DataFrame:
        """Every combination of a formula's categories, just to either side of each number's mean."""
        predictors = self.design.predictors
        values = [
            each.levels if isinstance(each, Category) else (each.mean - _NEAR * each.sd, each.mean + _NEAR * each.sd)
            for each in predictors.values()
        ]
        cells = list(product(*values))
        return pd.DataFrame(cells, columns=list(predictors), index=len(self.design.groups) + np.arange(len(cells)))

    @cached_property
    def rows(self) -> Floats:
        """Each group at the average of all else. Then a formula's cells, or each covariate moved down and up."""
        design = self.design
        groups, moves = np.split(np.eye(design.rows.shape[1]), [len(design.groups)])
        if self.has_formula:
            return np.vstack([groups, design.rows_of(self._cells)])
        return np.vstack([groups, *(groups + way * _NEAR * move for move in moves for way in (-1, 1))])

    def by_group(self, weights: Floats) -> Floats:
        """`[parameter, group]`: how much some weights draw on each."""
        return np.asarray(np.abs(weights) @ self.rows[:, : len(self.design.groups)])

    def people_of(self, groups: Sequence[str]) -> Bools:
        """The participants of these groups, whether or not they are in the population."""
        people = self.fit.study.people
        return people["group"].astype(str).isin(groups).to_numpy() if any(groups) else np.ones(len(people), dtype=bool)

    @cached_property
    def _is_unlearned(self) -> Bools:
        """`[parameter, group]`: the rates of groups in which most did not learn."""
        groups = [self.people_of([group]) for group in self.design.groups]
        return np.array(
            [[objection_to(self.fit, key, own) == NOT_LEARNED for own in groups] for key in self.design.keys]
        )

    def _estimand(self, parameter: object, kind: Kind, weights: Floats, objection: str = "", **names: str) -> Estimand:
        """The few learners of a group that did not learn do not stand for it, so nothing may draw on its rates."""
        if self.by_group(weights)[self._is_unlearned].any():
            objection = objection or NOT_LEARNED
        if self.by_group(weights)[[key in self.fit.unidentified for key in self.design.keys]].any():
            objection = objection or Flag.UNDETERMINED
        return Estimand(str(parameter), kind, weights, objection, **names)

    def _weighing(self, k: int, counts: Floats, first_row: int = 0) -> Floats:
        """Weights for the mean of one parameter over groups of these sizes."""
        weights = np.zeros((len(self.design.keys), len(self.rows)))
        weights[k, first_row : first_row + len(counts)] = counts / counts.sum()
        return weights

    def level(self, kind: Kind, k: int, g: int | None = None) -> Estimand:
        """The mean or SD of parameter k in group g, or in all groups by their size."""
        design = self.design
        counts = design.counts[k] * (1.0 if g is None else np.eye(len(design.groups))[g])
        names = {} if g is None else {"group": design.groups[g]}
        return self._estimand(design.keys[k], kind, self._weighing(k, counts), **names)

    def levels(self, k: int) -> Iterator[Estimand]:
        groups = np.flatnonzero(self.design.counts[k]).tolist() if len(self.design.groups) > 1 else []
        return (self.level(kind, k, g) for g in (None, *groups) for kind in (Kind.MEAN, Kind.SD))

    def pairs(self, columns: Sequence[str]) -> Iterator[Pair]:
        """Between groups, and between the levels of parameters that vary by one of `columns`."""
        design, study, varied_by = self.design, self.fit.study, self.fit.variant.varying.values()
        columns = ["group"] * ("group" in study.table) + [c for c in columns if c != "group" and c in varied_by]
        for pair in pairs_of(self.fit, columns):
            first, second = (side.key for side in pair.sides)
            if first in design.keys and second in design.keys and (first != second or any(design.groups)):
                yield pair.keeping(design.has.sum(axis=1) > 0, study, "outside the population")

    def difference(self, pair: Pair) -> Estimand:
        """Two levels are compared over the groups that have both, lest a difference of groups pose as theirs."""
        design, (first, second) = self.design, pair.sides
        names = {"factor": pair.column, "contrast": f"{second.name} - {first.name}"}
        counts = np.array([side.people @ design.rows[:, : len(design.groups)] for side in pair.sides])
        if not counts.any(axis=1).all():
            nothing = np.zeros((len(design.keys), len(self.rows)))
            return self._estimand(pair.parameter, Kind.DIFFERENCE, nothing, "no one on one side was pooled", **names)
        if (common := counts.min(axis=0)).any():
            counts[:] = common
        one, other = (self._weighing(design.keys.index(side.key), counts[i]) for i, side in enumerate(pair.sides))
        return self._estimand(pair.parameter, Kind.DIFFERENCE, other - one, pair.objection, **names)

    def slopes(self, k: int) -> Iterator[Estimand]:
        """The change in the mean of parameter k for one unit of each covariate."""
        design = self.design
        if self.has_formula:
            terms = self._terms(str(design.keys[k]), [k], "")
            yield from (own[0] for factor, own in terms.items() if own and factor in design.covariates)
            return
        for c, (column, number) in enumerate(design.covariates.items()):
            below, above = (self._weighing(k, 1.0 * design.counts[k], (2 * c + i) * len(design.groups)) for i in (1, 2))
            weights = (above - below) / (2 * _NEAR * number.sd)
            yield self._estimand(design.keys[k], Kind.SLOPE, weights, factor=column, contrast=f"per {column}")

    def effects(self) -> Iterator[tuple[str, str, list[Estimand]]]:
        """Each parameter and term of the formula, with its contrasts. It has none if a group or level lacks it.

        The levels of a parameter that varies by a column of the formula are taken together, without a washout's
        own rates.
        """
        design, families = self.design, dict[tuple[str, str], list[int]]()
        for k in np.flatnonzero(design.n_people).tolist():
            column = self.fit.variant.varying.get((key := design.keys[k]).name, "")
            families.setdefault((key.name, column) if column in design.formula.columns else (str(key), ""), []).append(
                k
            )
        for (name, column), levels in families.items():
            known = [k for k in levels if design.keys[k] not in self.fit.confounded]
            family = known if len(known) > 1 else levels
            yield from ((name, factor, own) for factor, own in self._terms(name, family, column, True).items())

    def _terms(self, name: str, family: list[int], column: str, needs_all: bool = False) -> dict[str, list[Estimand]]:
        """Contrasts of estimated marginal means, whose tests are of type III. The family has the levels of `column`."""
        design, predictors = self.design, dict(self.design.predictors)
        cells = pd.concat(dict.fromkeys(family, self._cells))
        if column:
            own = np.repeat([str(design.keys[k].level) for k in family], len(self._cells))
            cells = cells[cells[column] == own] if column in cells else cells.assign(**{column: own})
            predictors[column] = Category(tuple(cells[column].unique()))
        keys, rows = (cells.index.get_level_values(i).to_numpy() for i in (0, 1))
        has = design.counts[keys, self.rows[rows, : len(design.groups)].argmax(axis=1)] > 0
        found: dict[str, list[Estimand]] = {}
        for term in (term for term in design.formula.terms if set(term) <= set(predictors)):
            found[factor := ":".join(term)] = []
            numbers = [each.sd for own in term if isinstance(each := predictors[own], Number)]
            coded = term_columns(term, predictors, cells[has]) if has.all() or not needs_all else {}
            # The cells are balanced, so a term's columns are orthogonal to all others.
            for contrast, own in zip(
                coded, np.linalg.pinv(np.array([*coded.values()]).T) if coded else (), strict=True
            ):
                weights = np.zeros((len(design.keys), len(self.rows)))
                weights[keys[has], rows[has]] = own * (np.abs(own) > 1e-9 * np.abs(own).max()) / np.prod(numbers)
                kind = Kind.SLOPE if numbers else Kind.DIFFERENCE
                found[factor].append(self._estimand(name, kind, weights, factor=factor, contrast=contrast))
        return found
