"""Refits of the curves, with each person counted more or less often than once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.base.errors import InputError
from motoradapt.base.seeds import random_for
from motoradapt.base.workers import Arrays, Workers, joined
from motoradapt.engine.likelihood import Tolerances
from motoradapt.inference.curves.joint import GroupCurves
from motoradapt.inference.curves.percentiles import Percentiles
from motoradapt.inference.fitting.averaging import aligned_records, groups_of, mean_of
from motoradapt.inference.fitting.study import Study
from motoradapt.inference.pooling.joint import Tied
from motoradapt.inference.statistics.intervals import REFIT_THOROUGHNESS, expected_curves
from motoradapt.inference.statistics.persons import persons_of
from motoradapt.models.keys import Key

RESAMPLES = 1000
FEWEST_PEOPLE = 3
_TOLERANCES = Tolerances(tolerance=2e-3, same_optimum=0.9, final_tolerance=1e-5)
_TRIALS_IN_A_PIECE, _USUAL_COST = 100_000, 25


@dataclass(frozen=True, eq=False)
class People:
    """Who may stand in for whom. `person` numbers each participant's person, and `stratum` each person's kind.

    A stratum is a group, or several groups if they have people in common: a person is drawn with all their conditions.
    """

    person: Ints
    stratum: Ints

    @classmethod
    def of(cls, study: Study) -> "People":
        from scipy.sparse import csgraph  # slow to load

        person, groups = np.unique(persons_of(study), return_inverse=True)[1], groups_of(study).values()
        belongs = np.array([np.isin(np.arange(person.max() + 1), person[members]) for members in groups])
        linked = csgraph.connected_components(belongs @ belongs.T)[1]
        return cls(person, linked[belongs.argmax(axis=0)].astype(np.int64))

    def drawn(self, count: int, seed: int) -> Floats:
        """How often each resample holds each person."""
        counts, random = np.empty((count, len(self.stratum))), random_for(seed, "resamples")
        for stratum, size in enumerate(np.bincount(self.stratum)):
            counts[:, self.stratum == stratum] = random.multinomial(size, np.full(size, 1 / size), count)
        return counts


def too_small(study: Study) -> dict[str, int]:
    """The groups with too few people to resample, and their sizes."""
    persons = persons_of(study)
    sizes = {name: len(set(persons[members])) for name, members in groups_of(study).items()}
    return {name: size for name, size in sizes.items() if size < FEWEST_PEOPLE}


@dataclass(frozen=True, eq=False)
class Refits:
    """Refit i is to the mean curves with each person counted `counts[i]` times.

    `theta[i]` has the curves' parameters side by side, and is NaN if the refit failed.
    """

    curves: GroupCurves
    people: People
    counts: Floats
    theta: Floats
    converged: Bools

    def theta_of(self, curve: int) -> Floats:
        return np.hsplit(self.theta, np.cumsum([part.theta.size for part in self.curves.fit.parts]))[curve]

    def expected(self, curve: int) -> Floats:
        """`[refit, trial, output]`."""
        problem = self.curves.tied.problems[curve]
        return expected_curves(problem.take(np.zeros(len(self.theta), dtype=np.int64)), self.theta_of(curve))

    @cached_property
    def values(self) -> list[dict[Key, Floats]]:
        """For each curve, its parameters and derived quantities in every refit."""
        return [part.cohort.reported_at(self.theta_of(i)) for i, part in enumerate(self.curves.fit.parts)]

    def percentiles(self, values: Floats) -> Percentiles:
        return Percentiles(values, self.counts, self.people.stratum)

    def tables(self) -> Iterator[pd.DataFrame]:
        """For each curve, a row per refit."""
        for name, values in zip(self.curves.names, self.values, strict=True):
            labels = {"model": self.curves.fit.label, "draw": np.arange(len(self.theta)) + 1, "participant": name}
            yield pd.DataFrame(labels | {str(key): values[key] for key in self.curves.fit.values if key in values})


def resample(curves: GroupCurves, count: int, seed: int, workers: Workers) -> Refits:
    """Every model gets the same resamples."""
    if small := too_small(curves.individuals):
        name, size = next(iter(small.items()))
        raise InputError(
            f"Intervals and tests for a mean curve resample its people, but '{name}' has only {size}. "
            "Leave that group out with --select, or fit each participant."
        )
    people = People.of(curves.individuals)
    return refit(curves, people, people.drawn(count, seed), seed, workers, f"Resampling {curves.fit.label}")


def refit(curves: GroupCurves, people: People, counts: Floats, seed: int, workers: Workers, label: str) -> Refits:
    if not curves.tied.size:
        return Refits(curves, people, counts, np.empty((len(counts), 0)), np.ones(len(counts), dtype=bool))
    responses = [aligned_records(curves.individuals, members) for members in curves.members]
    persons, problems = [people.person[members] for members in curves.members], curves.tied.problems
    work = sum(len(own.responses) * max(own.likelihood.cost // _USUAL_COST, 1) for own in problems)
    pieces = np.array_split(counts, min(len(counts), len(counts) * work // _TRIALS_IN_A_PIECE + 1))
    arguments = [
        (curves.tied, [part.theta for part in curves.fit.parts], responses, persons, piece, seed) for piece in pieces
    ]
    return Refits(curves, people, counts, **joined(workers.map(_refit, arguments, label)))


def _refit(
    tied: Tied, theta: list[Floats], responses: list[Floats], persons: list[Ints], counts: Floats, seed: int
) -> Arrays:
    means = [mean_of(own, counts[:, who]) for own, who in zip(responses, persons, strict=True)]
    copies = np.zeros(len(counts), dtype=np.int64)
    problems = tuple(problem.take(copies).with_records(own) for problem, own in zip(tied.problems, means, strict=True))
    starts = [own[copies, None, None] for own in theta]
    optimum = replace(tied, problems=problems).search(starts, seed, REFIT_THOROUGHNESS, _TOLERANCES)
    works = np.isfinite(optimum.value) & np.all([np.isfinite(own).any(axis=1) for own in means], axis=0)
    found = np.hstack([own[:, 0] for own in optimum.theta])
    return {"theta": np.where(works[:, None], found, np.nan), "converged": optimum.converged > 0}
