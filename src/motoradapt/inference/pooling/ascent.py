"""Find the population under which everyone's data are likeliest: Newton steps on a sampled marginal likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from motoradapt.base.arrays import Floats, Ints
from motoradapt.base.seeds import random_for
from motoradapt.base.workers import Arrays, Workers
from motoradapt.inference.pooling.design import Design
from motoradapt.inference.pooling.members import Members
from motoradapt.inference.pooling.outsiders import MOST_ODD, broad_evidence, mixed
from motoradapt.inference.pooling.population import Derivatives, Population
from motoradapt.inference.pooling.posterior import Normal, StandIn, map_cohorts, modes_of, steadied, weigh_enough
from motoradapt.inference.pooling.scale import Link
from motoradapt.models.keys import Key

DRAWS = (256, 1024, 4096)
"""Draws per person and round, by stage. Few approach the optimum, and the most are used only where needed."""
MOST_DRAWS = 16384
"""The draws for a person whose posterior is hard to cover."""
FEWEST_EFFECTIVE = 10
"""With fewer effective draws, a person's estimate is uncertain by over a third of its own standard error."""
_MOST_ROUNDS = (20, 8, 8)
_SHORT_STEP = (0.1, 0.1, 0.2)
_WANTED_NOISE = 0.25
"""More is drawn if random draws would err by this share of a standard error. Our quasi-random draws err much less."""
_LONGEST_STEP = 0.7


@dataclass(frozen=True, eq=False)
class Solution:
    """`found` holds each cohort's result of `weigh_draws` at the estimate, with each person's `membership`.

    `broad` holds each cohort's `broad_evidence`, or None if all of its people are in the population.
    """

    population: Population
    covariance: Floats
    cohorts: Sequence[Members]
    found: list[Arrays]
    broad: Sequence[Floats | None]
    draws: int
    converged: bool

    @property
    def design(self) -> Design:
        """The design of the people who turned out to be in the population."""
        has = self.population.design.has.copy()
        has[self.odd_people] = False
        return replace(self.population.design, has=has)

    @property
    def links(self) -> dict[Key, Link]:
        return {key: link for each in self.cohorts for key, link in zip(each.keys, each.scale.links, strict=True)}

    @property
    def odd_people(self) -> Ints:
        """The learners who more probably come from the broad distribution."""
        each = zip(self.cohorts, self.found, strict=True)
        return np.sort(np.concatenate([cohort.people[found["membership"] < 0.5] for cohort, found in each]))


def solve(cohorts: Sequence[Members], design: Design, names: Sequence[str], seed: int, workers: Workers) -> Solution:
    """`names` are the study's participants, each of whom has a random stream.

    Where many of a group come out as odd they are part of its variety, and it is fitted again with all of them.
    """
    broad: list[Floats | None] = [*broad_evidence(cohorts, workers)]
    in_group = design.rows[:, : len(design.groups)] * design.has.any(axis=1, keepdims=True)
    while True:
        solution = _ascend(cohorts, design, broad, names, seed, workers)
        is_varied = in_group[solution.odd_people].sum(axis=0) > MOST_ODD * in_group.sum(axis=0)
        if not is_varied.any():
            return solution
        broad = [None if is_varied[design.group_of(c)] else own for c, own in zip(cohorts, broad, strict=True)]


def _ascend(
    cohorts: Sequence[Members],
    design: Design,
    broad: Sequence[Floats | None],
    names: Sequence[str],
    seed: int,
    workers: Workers,
) -> Solution:
    streams = [[random_for(seed, "pool", names[person]) for person in cohort.people] for cohort in cohorts]
    population = _first_guess(design, cohorts)
    modes = modes_of(cohorts, [population.prior(cohort) for cohort in cohorts], workers)
    proposals = [Normal(found["mean"], found["covariance"]) for found in modes]
    stage = attempt = rounds = 0
    while True:
        rounds, attempt = rounds + 1, attempt + 1
        found = _weigh(cohorts, population, proposals, streams, stage, workers)
        for own, evidence in zip(found, broad, strict=True):
            own["marginal"], own["membership"] = mixed(own["marginal"], evidence)
        proposals = [steadied(proposal, own) for proposal, own in zip(proposals, found, strict=True)]
        slopes = _total(population, cohorts, found, proposals)
        inverse = np.linalg.inv(slopes.curvature(0.5))
        step = inverse @ slopes.gradient
        # Both are mean squares, in standard errors.
        length, noise = np.array([step @ slopes.gradient, np.sum(inverse * slopes.noise)]) / design.n_parameters
        settled, is_spent = bool(length < 2 * noise + _SHORT_STEP[stage] ** 2), attempt == _MOST_ROUNDS[stage]
        is_last, too_noisy = stage == len(DRAWS) - 1, stage == 0 or noise > _WANTED_NOISE**2
        if (settled and attempt > 1 and not too_noisy) or (is_last and (settled or is_spent)):
            covariance = np.asarray(np.linalg.inv(slopes.curvature(0.1)), dtype=float)
            return Solution(population, covariance, cohorts, found, broad, DRAWS[stage], settled)
        # Half steps average out the sampling error, where whole ones would chase it.
        step *= min(0.5 if stage and attempt > 2 else 1.0, _LONGEST_STEP / np.abs(step).max())
        moved = replace(population, vector=population.vector + step)
        proposals = [
            StandIn.of(proposal, population.prior(c)).posterior(moved.prior(c))
            for c, proposal in zip(cohorts, proposals, strict=True)
        ]
        population = moved
        if is_spent or (settled and too_noisy and rounds > 1):
            stage, attempt = stage + 1, 0


def _first_guess(design: Design, cohorts: Sequence[Members]) -> Population:
    """From medians and quartiles, so that odd people are seen as odd from the start, and a whole group never is."""
    estimates = np.full(design.has.shape, np.nan)
    for cohort in cohorts:
        estimates[np.ix_(cohort.people, design.columns(cohort))] = cohort.own_estimates
    low, high = np.nanquantile(estimates, [0.25, 0.75], axis=0)
    coefficients = np.zeros(design.is_estimated.shape)
    for k, g in np.argwhere(design.counts):
        coefficients[k, g] = np.nanmedian(estimates[design.rows[:, g] > 0, k])
    variances = np.clip((high - low) / 1.35, 0.1, 0.7) ** 2 / design.loadings.sum(axis=1)
    spreads = np.sqrt(variances @ design.loadings / design.loadings.sum(axis=0))
    return Population(design, np.append(coefficients, np.tile(np.log(spreads), len(design.groups))))


def _total(
    population: Population, cohorts: Sequence[Members], found: Sequence[Arrays], posteriors: Sequence[Normal]
) -> Derivatives:
    total = population.penalty()
    for cohort, own, posterior in zip(cohorts, found, posteriors, strict=True):
        population.add_derivatives(total, cohort, own, posterior)
    return total


def _weigh(
    cohorts: Sequence[Members],
    population: Population,
    proposals: Sequence[Normal],
    streams: Sequence[Sequence[np.random.Generator]],
    stage: int,
    workers: Workers,
) -> list[Arrays]:
    counts, pieces = (*DRAWS[stage:], MOST_DRAWS) if stage else DRAWS[:1], []
    for cohort, proposal, own in zip(cohorts, proposals, streams, strict=True):
        prior, loadings = population.prior(cohort), population.design.loadings[population.design.columns(cohort)]
        rotations = np.linalg.qr([stream.standard_normal(prior.covariance.shape) for stream in own]).Q
        pieces.append(
            [
                (*start, prior.take(people), loadings, proposal.take(people), rotations[people], counts)
                for people, start in cohort.pieces(counts[0])
            ]
        )
    return map_cohorts(weigh_enough, pieces, workers)
