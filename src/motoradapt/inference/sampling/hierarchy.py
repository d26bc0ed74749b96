"""The log posterior of a population and its people, as expressions for the engine to compile.

A position holds `Population`'s coefficients, the spreads, any partial correlations, and each person's coordinates z.

Sampling people's parameters themselves makes a funnel where their data say little, and sampling their standardised
distances from the mean makes one where their data say much. One person's trials do both, for different parameters.
So z is the distance from the person's posterior given the population, as a normal stand-in for their likelihood
predicts it. The stand-in only changes the coordinates: the posterior is exact whatever it is.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import scipy

from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.engine.density import LOG_LIKELIHOOD, Leaves, Sum, plain_sum, sum_over
from motoradapt.inference.pooling.ascent import Solution
from motoradapt.inference.pooling.design import Design
from motoradapt.inference.pooling.members import Members
from motoradapt.inference.pooling.outsiders import BROAD_SHARE
from motoradapt.inference.pooling.population import SPREAD_TIE
from motoradapt.inference.pooling.posterior import Normal, StandIn
from motoradapt.inference.pooling.scale import softplus
from motoradapt.inference.sampling import algebra
from motoradapt.inference.sampling.priors import Priors
from motoradapt.models.expression import apply, as_expr, dot, total

_WIDEST_START = 0.5


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """The model of `solution`, with `priors`."""

    solution: Solution
    priors: Priors

    @property
    def design(self) -> Design:
        return self.solution.population.design

    @property
    def cohorts(self) -> Sequence[Members]:
        return self.solution.cohorts

    @cached_property
    def coefficients(self) -> Ints:
        """Where the coefficients are in a position, by `[parameter, column]`."""
        return np.arange(self.design.is_estimated.size).reshape(self.design.is_estimated.shape)

    @cached_property
    def spreads(self) -> Ints:
        """Where the spreads are. A column has one source's middle (see `_log_spread`), then how the groups differ."""
        first, end = self.coefficients.size, len(self.solution.population.vector)
        return np.arange(first, end).reshape(len(self.design.groups), -1)

    @cached_property
    def partials(self) -> dict[tuple[int, int], int]:
        """Where the arctanh of each pair's partial correlation is."""
        pairs = combinations(self.priors.correlated, 2)
        return {pair: i for i, pair in enumerate(pairs, len(self.solution.population.vector))}

    @property
    def n_shared(self) -> int:
        """The entries of a position that belong to the population."""
        return len(self.solution.population.vector) + len(self.partials)

    @property
    def owners(self) -> list[str]:
        """The parameter that each of those entries describes."""
        names = np.array([str(key) for key in self.priors.coordinates])
        sources = names[self.design.loadings.argmax(axis=0)]
        means, spreads = np.repeat(names, self.coefficients.shape[1]), np.tile(sources, len(self.spreads))
        return [*map(str, [*means, *spreads, *(sources[k] for _, k in self.partials)])]

    @cached_property
    def stand_ins(self) -> list[StandIn]:
        each = zip(self.cohorts, self.solution.found, strict=True)
        return [
            StandIn.of(Normal(own["mean"], own["covariance"]), self.solution.population.prior(c)) for c, own in each
        ]

    def _correlation_root(self, entry: Callable[[int], Any]) -> list[list[Any]]:
        """The Cholesky factor of the sources' correlations. `entry` reads a position, as numbers or traced."""
        rows: list[list[Any]] = np.eye(self.spreads.shape[1]).tolist()
        for (j, k), index in self.partials.items():
            rows[k][j], rows[k][k] = rows[k][k] * np.tanh(entry(index)), rows[k][k] / np.cosh(entry(index))
        return rows

    def correlations_at(self, shared: Floats) -> dict[tuple[int, int], Floats]:
        rows = self._correlation_root(lambda index: shared[:, index])
        return {(j, k): np.asarray(sum(map(np.multiply, rows[j], rows[k]))) for j, k in self.partials}

    def _root(self, entry: Callable[[int], Any], group: int) -> list[list[Any]]:
        """`[parameter, source]`, whose square is the covariance between people."""
        rows = self._correlation_root(entry)
        ties = scipy.linalg.helmert(len(self.spreads))[:, group]
        spreads = [
            np.exp(_log_spread(entry(first))[0] + sum(tie * entry(i) for tie, i in zip(ties, others, strict=True)))
            for first, *others in self.spreads.T
        ]
        return [
            [sum(spreads[s] * rows[s][j] for s in np.flatnonzero(loading)) for j in range(len(rows))]
            for loading in self.design.loadings
        ]

    def root_at(self, shared: Floats, group: int) -> Floats:
        """`[draw, parameter, source]` at `shared[draw]`."""
        return np.moveaxis(np.array(self._root(lambda index: shared[:, index], group)), -1, 0)

    def people_at(self, shared: Floats, cohort: Members) -> Normal:
        """The distribution of these people's parameters, with the draws along the first axis."""
        columns = self.design.columns(cohort)
        root = self.root_at(shared, self.design.group_of(cohort))[:, columns]
        return Normal(self.design.rows[cohort.people] @ shared[:, self.coefficients[columns]].mT, root @ root.mT)

    def sums(self, without: int | None = None) -> tuple[list[Sum], int]:
        """Each cohort's terms, then the priors', and the size of a position. One person's data can be left out.

        A cohort's sum reports each person's probability of being in the population, and then their u. Those
        whom pooling leaves out stay out: one who barely learns can be explained in several ways, and traps a chain.
        """
        sums, size = [], self.n_shared
        outside = [*self.solution.odd_people, *([] if without is None else [without])]
        for cohort, stand_in, broad in zip(self.cohorts, self.stand_ins, self.solution.broad, strict=True):
            own = size + np.arange(stand_in.centre.size).reshape(stand_in.centre.shape)
            sums.append(self._people(cohort, stand_in, broad, own, ~np.isin(cohort.people, outside)))
            size += own.size
        return [*sums, self._log_prior()], size

    def _people(self, cohort: Members, stand_in: StandIn, broad: Floats | None, own: Ints, counts: Bools) -> Sum:
        leaves, columns = Leaves(len(cohort.people)), self.design.columns(cohort)
        size, rows = len(columns), self.design.rows[cohort.people]
        used = np.flatnonzero(rows.any(axis=0))
        marks = [leaves.given(rows[:, c]) for c in used]
        mean = [dot(marks, map(leaves.variable, self.coefficients[k, used])) for k in columns]
        whole = self._root(leaves.variable, self.design.group_of(cohort))
        root = algebra.cholesky(algebra.gram([whole[k] for k in columns]))
        inverse = algebra.gram([algebra.solved(root, [*map(as_expr, unit)]) for unit in np.eye(size)])

        lower = [[leaves.given(stand_in.precision[:, k, j]) for j in range(k + 1)] for k in range(size)]
        at_zero = (stand_in.precision @ stand_in.centre[..., None])[..., 0] + stand_in.slope
        pull = [
            leaves.given(at_zero[:, k]) - dot([lower[max(j, k)][min(j, k)] for j in range(size)], mean)
            for k in range(size)
        ]
        narrow = algebra.cholesky(
            [[a + b for a, b in zip(*pair, strict=True)] for pair in zip(lower, inverse, strict=True)]
        )
        z = [*map(leaves.variable, own.T)]
        deviation = algebra.solved_back(narrow, [a + b for a, b in zip(algebra.solved(narrow, pull), z, strict=True)])
        u, standard = [a + b for a, b in zip(mean, deviation, strict=True)], algebra.solved(root, deviation)
        inside = LOG_LIKELIHOOD - dot(standard, standard) / 2 - algebra.log_determinant([*root, *narrow])

        # Outside the population, a person's parameters are already integrated out. Their z is then given a standard
        # normal density, which integrates to 1 and lies where the other term does, so the chain passes between the two.
        idle, membership = -dot(z, z) / 2, as_expr(1)
        if broad is not None:
            outside = leaves.given(broad) + idle
            odds = apply("where", inside > -np.inf, np.log1p(-BROAD_SHARE) + inside - outside, -np.inf)
            inside, membership = outside + softplus(odds), 1 / (1 + np.exp(-odds))

        # Where the links lie depends on the data, so it is given to the compiled code and not written into it.
        links = (
            replace(own, centre=leaves.given(own.centre), unit=leaves.given(own.unit)) for own in cohort.scale.links
        )
        values, reduced = replace(cohort.scale, links=tuple(links)).values_at(u), cohort.reduced
        theta = [values[k] + leaves.given(held) for k, held in zip(reduced.source, reduced.held.T, strict=True)]
        for k in np.flatnonzero(reduced.problem.space.is_variance):
            variance, least = theta[k] * theta[k], leaves.given(reduced.lowest[:, k])
            theta[k] = apply("where", variance < least, least, variance)
        is_counted = leaves.given(counts)
        value, membership = apply("where", is_counted, inside, idle), apply("where", is_counted, membership, 0)
        return sum_over(cohort.part.cohort.take(cohort.chosen), leaves, theta, value, [membership, *u])

    @cached_property
    def _normal_priors(self) -> tuple[Floats, Floats]:
        """The mean and SD of each coefficient."""
        priors, is_group = self.priors, np.arange(self.coefficients.shape[1]) < len(self.design.groups)
        return priors.centre[:, None] * is_group, np.where(
            is_group, priors.centre_sd[:, None], priors.effect_sd[:, None]
        )

    @cached_property
    def _spread_scales(self) -> Floats:
        loadings = self.design.loadings
        return np.asarray(self.priors.spread_scale @ loadings / loadings.sum(axis=0))

    @cached_property
    def _partial_shapes(self) -> list[float]:
        """Under an LKJ prior, partial correlations are independent, each with a symmetric beta distribution."""
        order = [*self.priors.correlated]
        return [self.priors.shape + (len(order) - 2 - order.index(j)) / 2 for j, _ in self.partials]

    def _log_prior(self) -> Sum:
        leaves = Leaves(1)
        terms = [
            -(((leaves.variable(index) - leaves.given(mean)) / leaves.given(sd)) ** 2) / 2
            for index, mean, sd in zip(self.coefficients.flat, *map(np.ravel, self._normal_priors), strict=True)
        ]
        for (first, *others), scale in zip(self.spreads.T, self._spread_scales, strict=True):
            middle, slope = _log_spread(leaves.variable(first))
            terms.append(middle + np.log(slope) - (np.exp(middle) / leaves.given(scale)) ** 2 / 2)
            terms += [-((leaves.variable(i) / SPREAD_TIE) ** 2) / 2 for i in others]
        for index, shape in zip(self.partials.values(), self._partial_shapes, strict=True):
            terms.append(-2 * leaves.given(shape) * np.log(np.cosh(leaves.variable(index))))
        return plain_sum(leaves, total(terms))

    def from_prior(self, count: int, random: np.random.Generator) -> Floats:
        """Draws of the population's entries."""
        coefficients = random.normal(*self._normal_priors, (count, *self.coefficients.shape))
        spreads, shapes = random.normal(0, SPREAD_TIE, (count, *self.spreads.shape)), self._partial_shapes
        spreads[:, 0] = _spread_entry(np.log(np.abs(random.normal(0, self._spread_scales, spreads[:, 0].shape))))
        partials = np.arctanh(2 * random.beta(shapes, shapes, (count, len(shapes))) - 1)
        return np.hstack([coefficients.reshape(count, -1), spreads.reshape(count, -1), partials])

    def start(self, size: int, random: np.random.Generator) -> Floats:
        """A position for a chain to set out from, scattered more widely than the posterior is."""
        solution = self.solution
        scatter = np.minimum(2 * np.sqrt(np.diag(solution.covariance)), _WIDEST_START)
        vector = random.normal(solution.population.vector, scatter)
        position, logs = random.normal(size=size), vector[self.spreads]
        position[: self.coefficients.size] = vector[: self.coefficients.size]
        position[self.spreads] = np.vstack([_spread_entry(logs.mean(axis=0)), scipy.linalg.helmert(len(logs)) @ logs])
        position[len(vector) : self.n_shared] *= _WIDEST_START
        return position


def _log_spread(x: Any) -> tuple[Any, Any]:
    """The logarithm of a spread, and its slope. A half-normal spread is about normal in x.

    On a plain log scale, one that may be 0 has a long tail and a steep wall, and chains are slow to cross it.
    """
    root = np.sqrt(x * x + 4)
    inverse = (root - x) / 2
    return -np.log(inverse) - inverse * inverse / 2, (1 + inverse * inverse) / root


def _spread_entry(log_spread: Floats) -> Floats:
    """The inverse of `_log_spread`."""
    inverse = np.sqrt(scipy.special.wrightomega(-2 * log_spread))
    return np.asarray(1 / inverse - inverse)
