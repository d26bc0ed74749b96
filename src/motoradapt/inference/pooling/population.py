"""The population's parameters, and the derivatives of the marginal likelihood by them.

They form one vector: each parameter's coefficients for the design's columns, then for each group the logarithm of
the SD of each source of differences between people.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from motoradapt.base.arrays import Floats
from motoradapt.base.workers import Arrays
from motoradapt.inference.pooling.design import Design
from motoradapt.inference.pooling.members import Members
from motoradapt.inference.pooling.posterior import Normal, narrowing

MEAN_PRIOR_SD = 3.0
"""Keeps a mean finite when the data would put everyone on a bound."""
SPREAD_PRIOR_MODE = 2.0
"""The mode of a gamma prior with shape 2. It keeps a spread off 0, where everyone would get one estimate."""
SPREAD_TIE = 0.5
"""The prior SD of a group's log spread about the mean of all groups. It is worth about one person's data."""


class Derivatives(NamedTuple):
    """`observed` is the curvature itself, and `expected` a steadier stand-in that is never negative.

    `noise` is the covariance of the gradient's sampling error.
    """

    gradient: Floats
    observed: Floats
    expected: Floats
    noise: Floats

    def curvature(self, least: float) -> Floats:
        """The observed curvature, but in no direction below `least` times the expected."""
        ratios, directions = scipy.linalg.eigh(self.observed, self.expected)
        back = self.expected @ directions
        return np.asarray(back * np.maximum(ratios, least) @ back.T)


@dataclass(frozen=True, eq=False)
class Population:
    design: Design
    vector: Floats

    @property
    def n_coefficients(self) -> int:
        return self.design.is_estimated.size

    @property
    def coefficients(self) -> Floats:
        return self.vector[: self.n_coefficients].reshape(self.design.is_estimated.shape)

    @property
    def spreads(self) -> Floats:
        """`[group, source]`."""
        return np.exp(self.vector[self.n_coefficients :]).reshape(len(self.design.groups), -1)

    def prior(self, cohort: Members) -> Normal:
        """The distribution of these people's parameters."""
        columns = self.design.columns(cohort)
        root = self.design.loadings[columns] * self.spreads[self.design.group_of(cohort)]
        return Normal(self.design.rows[cohort.people] @ self.coefficients[columns].T, root @ root.T)

    @property
    def push(self) -> Floats:
        """The gradient of the spreads' gamma prior, which the groups share equally."""
        return np.append(np.zeros(self.n_coefficients), (1 - self.spreads / SPREAD_PRIOR_MODE) / len(self.spreads))

    def penalty(self) -> Derivatives:
        """The derivatives of the weak priors' log density."""
        (sets, sources), relative = self.spreads.shape, self.spreads.ravel() / SPREAD_PRIOR_MODE
        tie = np.kron(np.eye(sets) - 1 / sets, np.eye(sources)) / SPREAD_TIE**2
        normal = scipy.linalg.block_diag(np.eye(self.n_coefficients) / MEAN_PRIOR_SD**2, tie)
        # At the optimum the data pull a spread down as hard as its prior pushes it up, which is itself a curvature.
        observed, expected = (
            normal + np.diag(np.append(np.zeros(self.n_coefficients), own / sets))
            for own in (relative, np.maximum(relative, 1))
        )
        return Derivatives(self.push - normal @ self.vector, observed, expected, np.zeros(observed.shape))

    def _gradients(self, cohort: Members, found: Arrays) -> tuple[Floats, Floats]:
        """Each person's gradients, by their own means and by their log spreads."""
        loadings, size = self.design.loadings[self.design.columns(cohort)], len(cohort.keys)
        overlap = loadings.T @ np.linalg.inv(self.prior(cohort).covariance) @ loadings
        variances = self.spreads[self.design.group_of(cohort)] ** 2
        return found["features"][:, :size], variances * (found["features"][:, size:] - np.diag(overlap))

    def scores(self, cohort: Members, found: Arrays) -> Floats:
        """Each person's gradient by the vector."""
        (pull, by_spread), count = self._gradients(cohort, found), len(cohort.people)
        means, spreads = np.zeros((count, *self.coefficients.shape)), np.zeros((count, *self.spreads.shape))
        means[:, self.design.columns(cohort)] = pull[:, :, None] * self.design.rows[cohort.people, None]
        spreads[:, self.design.group_of(cohort)] = by_spread
        return np.asarray(
            found["membership"][:, None] * np.hstack([own.reshape(count, -1) for own in (means, spreads)])
        )

    def add_derivatives(self, total: Derivatives, cohort: Members, found: Arrays, posterior: Normal) -> None:
        """Add these people's derivatives, by Fisher's and Louis's identities, from the result of `weigh_draws`."""
        prior, size = self.prior(cohort), len(cohort.keys)
        loadings = self.design.loadings[self.design.columns(cohort)]
        variances = self.spreads[self.design.group_of(cohort)] ** 2
        precision = np.linalg.inv(prior.covariance)
        overlap = loadings.T @ precision @ loadings
        pull, by_spread = self._gradients(cohort, found)
        factors = np.append(np.ones(size), variances)
        missing = found["feature_covariance"] * np.outer(factors, factors)

        loaded = pull @ loadings
        products = loadings.T @ missing[:, :size, :size] @ loadings + loaded[:, :, None] * loaded[:, None, :]
        complete = np.empty(missing.shape)
        complete[:, :size, :size] = precision
        complete[:, :size, size:] = 2 * precision @ loadings * (variances * loaded)[:, None]
        complete[:, size:, :size] = complete[:, :size, size:].mT
        complete[:, size:, size:] = np.outer(variances, variances) * overlap * (4 * products - 2 * overlap)
        complete[:, size:, size:] -= 2 * by_spread[:, None] * np.eye(len(variances))

        directions, shares = narrowing(posterior, prior)
        expected = np.zeros(missing.shape)
        expected[:, :size, :size] = (directions * (1 - shares)[:, None]) @ directions.mT
        seen = loadings.T @ expected[:, :size, :size] @ loadings
        expected[:, size:, size:] = 2 * np.outer(variances, variances) * seen**2

        noise = missing / np.maximum(found["effective"], 1)[:, None, None]
        # Each person counts by their membership, and uncertainty about that flattens the likelihood.
        gradient, weight = np.hstack([pull, by_spread]), found["membership"][:, None, None]
        observed = weight * (complete - missing - (1 - weight) * gradient[:, :, None] * gradient[:, None, :])
        self._add(total, cohort, weight[:, 0] * gradient, [observed, weight * expected, weight**2 * noise])

    def _add(self, total: Derivatives, cohort: Members, gradient: Floats, matrices: list[Floats]) -> None:
        """From derivatives by each person's own mean and spreads, to those by the vector."""
        rows, size, sources = self.design.rows[cohort.people], len(cohort.keys), self.spreads.shape[1]
        used = np.flatnonzero(rows.any(axis=0))
        means, rows = (self.design.columns(cohort)[:, None] * rows.shape[1] + used).ravel(), rows[:, used]
        spreads = self.n_coefficients + self.design.group_of(cohort) * sources + np.arange(sources)
        total.gradient[means] += (gradient[:, :size].T @ rows).ravel()
        total.gradient[spreads] += gradient[:, size:].sum(axis=0)
        for own, summed in zip(matrices, total[1:], strict=True):
            within = np.einsum("pkl,pa,pb->kalb", own[:, :size, :size], rows, rows)
            across = np.einsum("pkj,pa->kaj", own[:, :size, size:], rows).reshape(len(means), -1)
            summed[np.ix_(means, means)] += within.reshape(len(means), -1)
            summed[np.ix_(means, spreads)] += across
            summed[np.ix_(spreads, means)] += across.T
            summed[np.ix_(spreads, spreads)] += own[:, size:, size:].sum(axis=0)
