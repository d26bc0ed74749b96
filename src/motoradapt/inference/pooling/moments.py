"""A population's means and variances in the parameters' own units, and the errors of their estimates."""

from functools import lru_cache

import numpy as np
import pandas as pd
import scipy

from motoradapt.base.arrays import Floats
from motoradapt.inference.pooling.ascent import Solution
from motoradapt.inference.pooling.design import Design
from motoradapt.models.keys import Key

NODES = 1024
_STEP = 1e-4


@lru_cache(maxsize=8)
def _nodes(sources: int, count: int) -> Floats:
    """Evenly spread standard normal points `[source, i]`, with exactly the right mean and covariance."""
    ranks = scipy.stats.rankdata(scipy.stats.qmc.Sobol(sources, rng=0).random(count), axis=0).T
    nodes = scipy.special.ndtri((ranks - 0.5) / count)
    return np.asarray(np.linalg.solve(np.linalg.cholesky(nodes @ nodes.T / count), nodes))


def typical_people(solution: Solution, centres: Floats, roots: Floats, count: int, derived: bool) -> dict[Key, Floats]:
    """Each parameter, then if asked each `derived` quantity, in `count` people spread evenly over a population.

    On the unbounded scale that population is `centres[..., k]` plus `roots[..., k, source]` times standard normals.
    """
    design = solution.population.design
    u = centres[..., None] + roots @ _nodes(roots.shape[-1], count)
    found = dict.fromkeys(design.keys, u)
    # Cohorts may differ in their orderings, and a quantity follows the largest that has it.
    by_size = sorted(solution.cohorts, key=lambda cohort: len(cohort.part.people))
    homes = {key: cohort for cohort in by_size for key in (*cohort.keys, *cohort.reduced.problem.quantities)}
    for cohort in (cohort for cohort in by_size if cohort in homes.values()):
        values, problem = cohort.scale.natural(u[..., design.columns(cohort), :]), cohort.reduced.problem
        found |= zip(cohort.keys, np.moveaxis(values, -2, 0), strict=True)
        if derived:
            each = np.moveaxis(problem.derived_at(problem.space.searched(values.mT[..., cohort.reduced.source])), -1, 0)
            found |= {quantity.key: quantity.reported(own) for quantity, own in zip(problem.derived, each, strict=True)}
    return found


def moments_of(people: dict[Key, Floats]) -> Floats:
    """`[mean or variance, quantity, ...]` of `typical_people`."""
    values = np.stack([*people.values()])
    is_defined = ~np.isnan(values)  # an oscillating mode has no time constant
    with np.errstate(all="ignore"):
        count = is_defined.sum(axis=-1)
        means = np.sum(values, axis=-1, where=is_defined) / count
        return np.array([means, np.sum((values - means[..., None]) ** 2, axis=-1, where=is_defined) / count])


def linearised(solution: Solution, rows: Floats) -> tuple[dict[Key, Floats], Floats]:
    """The estimated population at these rows of the design: its `typical_people`, and their moments.

    Along their last axis the moments have their value, then their derivative by each entry of the population's vector.
    """
    population, design = solution.population, solution.population.design
    in_group = rows[:, : len(design.groups)]
    centres, roots = rows @ population.coefficients.T, design.loadings * (in_group @ population.spreads)[:, None]
    people = typical_people(solution, centres, roots, NODES, True)
    value = moments_of(people)

    def slope(centres: Floats, roots: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            return (moments_of(typical_people(solution, centres, roots, NODES, True)) - value)[..., None] / _STEP

    by_centre = [slope(centres + nudge, roots) * rows for nudge in _STEP * np.eye(centres.shape[-1])]
    by_spread = np.concatenate([slope(centres, roots * np.exp(n)) for n in _STEP * np.eye(roots.shape[-1])], axis=-1)
    return people, np.concatenate([value[..., None], *by_centre, *(by_spread * own[:, None] for own in in_group.T)], -1)


def covariance_of(solution: Solution, design: Design) -> Floats:
    """The covariance of the population's vector. `design` is that of the people who turned out to be in it."""
    people = design.n_people.max()
    left = max(people - design.n_between, 1)
    if not design.has_repeats:
        # Maximum likelihood makes spreads too small for each effect that it fits. Their prior makes up for the groups.
        return solution.covariance * max((people - len(design.groups)) / left, 1)
    # The likelihood takes a person's sequences as independent. The sandwich estimate does not.
    population = solution.population
    scores = np.vstack([population.scores(*each) for each in zip(solution.cohorts, solution.found, strict=True)])
    persons = design.persons[np.concatenate([cohort.people for cohort in solution.cohorts])]
    summed = pd.DataFrame(scores).groupby(persons).sum().to_numpy()
    filling = people / left * summed.T @ summed + population.penalty().observed
    return np.asarray(solution.covariance @ filling @ solution.covariance)
