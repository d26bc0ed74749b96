"""What is reported of each draw: the means, SDs and contrasts that `pooling` reports, in the parameters' own units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from motoradapt.base.arrays import Floats
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.pooling.grid import NEAR, Grid
from motoradapt.inference.pooling.terms import Kind
from motoradapt.inference.sampling.hierarchy import Hierarchy

_NODES, _NODES_OF_CONTRASTS = 256, 64
"""People who stand for a population. In a contrast, most of their error cancels."""
_AT_ONCE = 2**13


class Quantity(NamedTuple):
    """`contrast` is empty for a mean or an SD. For a correlation it is the other parameter."""

    parameter: str
    term: str
    contrast: str
    draws: Floats
    kind: Kind | None = None
    group: str | None = None


@dataclass(frozen=True, eq=False)
class Quantities:
    """At each of `shared[draw]`."""

    hierarchy: Hierarchy
    fit: Fit
    shared: Floats

    def moments(self, rows: Floats, count: int) -> tuple[Floats, Floats]:
        """The means and variances `[parameter, row, draw]` for any rows of the design."""
        hierarchy, design = self.hierarchy, self.hierarchy.design
        ranks = stats.rankdata(stats.qmc.Sobol(design.loadings.shape[1], rng=0).random(count), axis=0).T
        nodes = special.ndtri((ranks - 0.5) / count)
        nodes = np.linalg.solve(np.linalg.cholesky(nodes @ nodes.T / count), nodes)
        by_size = sorted(hierarchy.cohorts, key=lambda cohort: len(cohort.part.people))
        homes = {key: cohort for cohort in by_size for key in cohort.keys}
        found = np.empty((2, len(design.keys), len(rows), len(self.shared)))
        for r, row in enumerate(rows):
            centres = self.shared[:, hierarchy.coefficients] @ row
            roots = hierarchy.root_at(self.shared, int(row[: len(design.groups)].argmax()))
            for first in range(0, len(centres), step := _AT_ONCE // count):
                some = slice(first, first + step)
                u = centres[some, :, None] + roots[some] @ nodes
                for cohort in dict.fromkeys(homes.values()):
                    columns, is_home = design.columns(cohort), [homes[key] is cohort for key in cohort.keys]
                    values = cohort.scale.natural(u[:, columns])[:, is_home]
                    found[:, columns[is_home], r, some] = values.mean(axis=-1).T, values.var(axis=-1).T
        return found[0], found[1]

    @cached_property
    def _group_rows(self) -> Floats:
        """Each group at the average of everything else."""
        design = self.hierarchy.design
        return np.eye(len(design.groups), design.rows.shape[1])

    @cached_property
    def _of_groups(self) -> tuple[Floats, Floats]:
        return self.moments(self._group_rows, _NODES)

    def levels(self) -> Iterator[Quantity]:
        """The terms of `population.csv`."""
        design, (means, variances) = self.hierarchy.design, self._of_groups
        for k, key in enumerate(design.keys):
            weights = design.counts[k] / design.counts[k].sum()
            yield Quantity(str(key), "mean", "", weights @ means[k], Kind.MEAN)
            yield Quantity(str(key), "sd", "", np.sqrt(weights @ variances[k]), Kind.SD)
            for g in np.flatnonzero(weights) if len(design.groups) > 1 else []:
                yield Quantity(str(key), f"mean[{design.groups[g]}]", "", means[k, g], Kind.MEAN, design.groups[g])
                yield Quantity(
                    str(key), f"sd[{design.groups[g]}]", "", np.sqrt(variances[k, g]), Kind.SD, design.groups[g]
                )

    def contrasts(self, columns: Sequence[str], has_formula: bool) -> Iterator[Quantity]:
        """Between groups, between the levels of parameters that vary by `columns`, and of the formula's other terms."""
        design, means = self.hierarchy.design, self._of_groups[0]
        for k, key in enumerate(design.keys):
            for a, b in combinations(np.flatnonzero(design.counts[k]), 2):
                yield Quantity(str(key), "group", f"{design.groups[b]} - {design.groups[a]}", means[k, b] - means[k, a])
        for (j, one), (k, other) in combinations(enumerate(design.keys), 2):
            column = self.fit.variant.varying.get(one.name, "")
            if one.name == other.name and column in {"group", *(set(columns) - set(design.formula.columns))}:
                counts = design.counts[[j, k]]
                counts = np.array([common, common]) if (common := counts.min(axis=0)).any() else counts
                first, second = (own @ means[i] / own.sum() for i, own in zip((j, k), counts, strict=True))
                yield Quantity(one.name, column, f"{other.level} - {one.level}", second - first)
        yield from self._effects() if has_formula else self._slopes()

    def _slopes(self) -> Iterator[Quantity]:
        design = self.hierarchy.design
        for c, (column, number) in enumerate(design.covariates.items(), len(design.groups)):
            step = NEAR * np.eye(design.rows.shape[1])[c]
            above, below = (self.moments(self._group_rows + way * step, _NODES_OF_CONTRASTS)[0] for way in (1, -1))
            for key, counts, rise in zip(design.keys, design.counts, above - below, strict=True):
                yield Quantity(str(key), column, f"per {column}", counts @ rise / (counts.sum() * 2 * NEAR * number.sd))

    def _effects(self) -> Iterator[Quantity]:
        """The groups' own differences are given already."""
        grid = Grid(self.hierarchy.design, self.fit.variant.varying)
        means = self.moments(grid.design.rows_of(grid.cells), _NODES_OF_CONTRASTS)[0]
        for name, family in grid.families.items():
            for term, keys, places, contrasts in grid.terms(family):
                for label, weights in contrasts.items() if term != "group" else ():
                    yield Quantity(name, term, label, weights @ means[keys, places])

    def correlations(self) -> Iterator[Quantity]:
        """Within groups, on the unbounded scale."""
        names = self.hierarchy.priors.correlated
        for (j, k), draws in self.hierarchy.correlations_at(self.shared).items():
            yield Quantity(names[j], "correlation", names[k], draws)
