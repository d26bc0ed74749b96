"""The population's means and variances in the parameters' own units, with their errors by the delta method."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special, stats

from motoradapt.base.arrays import Floats, Ints
from motoradapt.inference.pooling.ascent import Solution
from motoradapt.inference.pooling.members import Members
from motoradapt.inference.pooling.population import Population
from motoradapt.models.keys import Key

MEAN, VARIANCE, FIRST_SLOPE = range(3)
"""The moments. There is a slope for each covariate."""
_NODES = 1024
_STEP = 1e-4


@dataclass(frozen=True)
class Quantity:
    """A function of the population's vector, with its gradient."""

    value: float
    gradient: Floats

    def __sub__(self, other: "Quantity") -> "Quantity":
        return Quantity(self.value - other.value, self.gradient - other.gradient)


@dataclass(frozen=True, eq=False)
class Moments:
    """Of each pooled parameter and derived quantity, in each group, at the covariates' means."""

    solution: Solution
    covariance: Floats

    @cached_property
    def homes(self) -> dict[Key, Members]:
        """For each quantity, the largest cohort that has it."""
        by_size = sorted(self.solution.cohorts, key=lambda cohort: len(cohort.part.people))
        return {key: cohort for cohort in by_size for key in _quantities(cohort)}

    def of(self, moment: int, key: Key, weights: Floats) -> Quantity:
        """A weighted sum over groups."""
        (value, gradient), k, used = self._moments, list(self.homes).index(key), weights != 0
        return Quantity(float(value[moment, k, used] @ weights[used]), gradient[:, moment, k, used] @ weights[used])

    def error(self, quantity: Quantity) -> float:
        with np.errstate(invalid="ignore"):
            return float(np.sqrt(quantity.gradient @ self.covariance @ quantity.gradient))

    def typical_people(self, group: int) -> dict[Key, Floats]:
        """Each quantity's values in people who are spread evenly over a group's distribution."""
        people = self._people(self.solution.population, np.array([group]))
        return dict(zip(self.homes, people[0, :, 0], strict=True))

    def means_at(self, rows: Floats) -> tuple[Floats, Floats]:
        """`[parameter, row]` for any rows of the design, and its derivatives by each entry of the vector."""
        population = self.solution.population
        design = population.design
        groups, keys = rows[:, : len(design.groups)].argmax(axis=1), [list(self.homes).index(k) for k in design.keys]
        centres, spreads = rows @ population.coefficients.T, population.spreads[groups]

        def means(centres: Floats, spreads: Floats) -> Floats:
            return np.asarray(self._around(centres[None], spreads)[0, keys].mean(axis=-1))

        value = means(centres, spreads)
        by_centre = [means(centres + nudge, spreads) - value for nudge in _STEP * np.eye(len(keys))]
        by_spread = [means(centres, spreads * np.exp(nudge)) - value for nudge in _STEP * np.eye(spreads.shape[1])]
        gradients = (
            np.einsum("jkr,rc->jckr", by_centre, rows),
            np.einsum("jkr,rs->sjkr", by_spread, np.eye(len(design.groups))[groups]),
        )
        return value, np.concatenate([own.reshape(-1, *value.shape) for own in gradients]) / _STEP

    @cached_property
    def _nodes(self) -> Floats:
        sources = self.solution.population.design.loadings.shape[1]
        half = special.ndtri(stats.qmc.Sobol(sources, rng=0).random(_NODES // 2)).T
        return np.asarray(np.hstack([half, -half]) / np.sqrt((half**2).mean(axis=1, keepdims=True)))

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        """`[moment, quantity, group]`, and its derivatives by each entry of the population's vector."""
        population = self.solution.population
        design = population.design
        groups = np.arange(len(design.groups))
        value = self._moments_at(population, groups)
        gradient = np.zeros((len(population.vector), *value.shape))
        columns = np.tile(np.arange(design.rows.shape[1]), len(design.keys))
        moved = [groups[[column]] if column < len(groups) else groups for column in columns]
        moved += [groups[[own]] for own in np.repeat(groups, design.loadings.shape[1])]
        for i, (nudge, own) in enumerate(zip(_STEP * np.eye(len(moved)), moved, strict=True)):
            nudged = self._moments_at(replace(population, vector=population.vector + nudge), own)
            with np.errstate(invalid="ignore"):
                gradient[i][..., own] = (nudged - value[..., own]) / _STEP
        return value, gradient

    def _moments_at(self, population: Population, groups: Ints) -> Floats:
        values = self._people(population, groups)
        is_defined = ~np.isnan(values)  # an oscillating mode has no time constant
        with np.errstate(all="ignore"):
            means = np.sum(values, axis=-1, where=is_defined) / is_defined.sum(axis=-1)
            squares = np.sum((values[0] - means[0, ..., None]) ** 2, axis=-1, where=is_defined[0])
            return np.array([means[0], squares / is_defined[0].sum(axis=-1), *(means[1:] - means[0]) / _STEP])

    def _people(self, population: Population, groups: Ints) -> Floats:
        """`[shift, quantity, group, node]`. Each shift after the first moves one covariate by a small step."""
        design = population.design
        slopes = population.coefficients[:, len(design.groups) :].T[: len(design.covariates)]
        centres = (
            population.coefficients[:, groups].T + _STEP * np.vstack([np.zeros(len(design.keys)), slopes])[:, None]
        )
        return self._around(centres, population.spreads[groups])

    def _around(self, centres: Floats, spreads: Floats) -> Floats:
        """`[shift, quantity, row, node]`, from `centres[shift, row]` and `spreads[row]` on the unbounded scale."""
        design = self.solution.population.design
        u = centres[..., None] + (design.loadings * spreads[:, None]) @ self._nodes
        found: dict[Key, Floats] = {}
        for cohort in dict.fromkeys(self.homes.values()):
            values, problem = cohort.scale.natural(u[:, :, design.columns(cohort)]), cohort.reduced.problem
            points = problem.space.searched(values.mT[..., cohort.reduced.source])
            derived = zip(problem.derived, np.moveaxis(problem.derived_at(points), -1, 0), strict=True)
            each = [*np.moveaxis(values, -2, 0), *(quantity.reported(own) for quantity, own in derived)]
            found |= {key: own for key, own in zip(_quantities(cohort), each, strict=True) if self.homes[key] is cohort}
        return np.stack([found[key] for key in self.homes], axis=1)


def _quantities(cohort: Members) -> list[Key]:
    return [*cohort.keys, *(quantity.key for quantity in cohort.reduced.problem.derived)]
