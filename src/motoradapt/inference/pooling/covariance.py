"""The covariance of the population's estimated vector."""

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Floats
from motoradapt.inference.pooling.ascent import Solution
from motoradapt.inference.pooling.design import Design


def covariance_of(solution: Solution, design: Design) -> Floats:
    """`design` is that of the people who turned out to be in the population."""
    people, spent = design.n_people.max(), design.n_between
    left = max(people - spent, 1)
    if design.has_repeats:
        return _by_person(solution, design, people / left)
    # Maximum likelihood makes spreads too small for each effect that it fits. Their prior only makes up for the groups.
    return solution.covariance * max((people - len(design.groups)) / left, 1)


def _by_person(solution: Solution, design: Design, correction: float) -> Floats:
    """The sandwich estimate. The likelihood takes a person's sequences as independent, and this does not."""
    population = solution.population
    scores = np.vstack([population.scores(*each) for each in zip(solution.cohorts, solution.found, strict=True)])
    persons = design.persons[np.concatenate([cohort.people for cohort in solution.cohorts])]
    summed = pd.DataFrame(scores).groupby(persons).sum().to_numpy()
    filling = correction * summed.T @ summed + population.penalty().observed
    return np.asarray(solution.covariance @ filling @ solution.covariance)
