"""Search a noisy likelihood: CMA-ES from a person's best points of the survey, with races between stages."""

from dataclasses import dataclass, replace
from itertools import cycle, islice

import numpy as np

from motoradapt.base.arrays import Floats
from motoradapt.base.progress import CancelledError
from motoradapt.base.seeds import random_for
from motoradapt.base.workers import is_abandoned
from motoradapt.engine.coin.person import Person
from motoradapt.engine.coin.survey import surveyed
from motoradapt.engine.likelihood import Optima
from motoradapt.models.declaration import Simulation

_CLIMBS, _BEST_OF_FOUR = 4, 0.70
"""The largest of four normal draws varies this much, as a share of their own SD."""
_SAME_OPTIMUM, _MOST_ROUNDS = 4.0, 3
"""The climbs go on, round by round, until a second has ended within this log-likelihood of the best."""
_SURVEYED, _RACED, _POPULATION, _GENERATIONS, _LAST_GENERATIONS = 1024, 24, 10, 15, 8
_NARROWEST, _WIDEST = 0.02, 0.15
"""The first steps of a climb, as shares of the plausible ranges."""


def _survey_size(simulation: Simulation) -> int:
    return int(2 ** np.round(np.log2(_SURVEYED * simulation.runs / Simulation.runs)))


@dataclass
class _Search:
    person: Person
    random: np.random.Generator
    evaluations: int = 0

    def scaled(self, count: int, least: int = 1) -> int:
        """With fewer runs than usual the search is shorter, and with more it is longer."""
        return max(least, round(count * np.sqrt(self.person.simulation.runs / Simulation.runs)))

    def race(self, points: Floats, pairs: int) -> Optima:
        """The points with their best noise. All get the same new random numbers, so that they differ less by chance."""
        if is_abandoned():
            raise CancelledError
        self.evaluations += len(points)
        curves = self.person.rough_curves(points, self.scaled(pairs), int(self.random.integers(2**63)))
        return self.person.with_best_noise(points, curves.mean(axis=1))

    def climb(self, theta: Floats, steps: Floats, generations: int, pairs: int) -> Floats:
        """The mean of the last generation's best, which unlike the best single point owes nothing to luck."""
        import cma  # it loads Matplotlib and scipy.stats, which only a fit should wait for

        curve, coordinates = self.person.curve, self.person.coordinates
        # pycma needs two dimensions, so it gets one more, which nothing reads.
        low, high = np.column_stack([coordinates.bounds, [-9, 9]])
        start = np.clip([*coordinates.of(theta[curve]), 0], low + 1e-6, high - 1e-6)
        options = {"CMA_stds": [*steps, 1], "bounds": [low, high], "popsize": _POPULATION, "verbose": -9}
        options |= {"seed": np.nan, "randn": lambda *shape: self.random.standard_normal(shape)}
        strategy = cma.CMAEvolutionStrategy(start, 1.0, options)
        for _ in range(self.scaled(generations)):
            asked, points = strategy.ask(), np.tile(theta, (_POPULATION, 1))
            points[:, curve] = coordinates.values(np.array(asked)[:, :-1])
            found = self.race(points, pairs)
            strategy.tell(asked, np.nan_to_num(-found.value, nan=1e300, posinf=1e300).tolist())
            theta = found.theta[found.value.argmax()]
        theta[curve] = coordinates.values(np.array(strategy.result.xfavorite)[:-1])
        return theta

    def best_point(self, seed: int) -> tuple[Floats, Floats]:
        """With the scores at which the separate climbs ended."""
        person = self.person
        points, curves = surveyed(person, _survey_size(person.simulation), seed)
        screened = person.with_best_noise(points, curves, frees_motor_noise=True)
        raced = self.race(_ranked(screened)[: self.scaled(_RACED, _CLIMBS)], pairs=3)
        spread = person.coordinates.of(_ranked(raced)[: _RACED // 2, person.curve]).std(axis=0)
        steps = np.clip(0.6 * spread, _NARROWEST, _WIDEST)
        climbed = raced
        for _ in range(self.scaled(_MOST_ROUNDS)):
            starts = islice(cycle(_ranked(climbed)), _CLIMBS)  # with only a gain to fit, the survey is one point
            ends = [self.climb(start, steps, _GENERATIONS, pairs=1) for start in starts]
            if _agree((climbed := self.race(np.array(ends), pairs=10)).value):
                break
        best = _ranked(climbed)[0]
        polished = self.climb(best, steps / 2, _LAST_GENERATIONS, pairs=2)
        return _ranked(self.race(np.array([best, polished]), pairs=15))[0], climbed.value


def _agree(ends: Floats) -> bool:
    second, best = np.sort(np.nan_to_num(ends, nan=-np.inf))[-2:]
    return bool(best - second <= _SAME_OPTIMUM)


def _ranked(found: Optima) -> Floats:
    return found.theta[np.argsort(-found.value, kind="stable")]


def search(person: Person, seed: int) -> tuple[Optima, Floats]:
    """The best point, and the SD with which its log-likelihood would vary from seed to seed."""
    state = _Search(person, random_for(seed, "search", *np.round(person.noise.responses / person.unit, 6)))
    theta, ends = state.best_point(seed) if len(person.curve) else (person.guess, np.zeros(0))
    # The search took the jitter for motor noise, so the first pass takes it off. That moves the curve a little.
    for frees_motor_noise in (True, False):
        expected = person.expected(theta, is_rough=frees_motor_noise)
        person, curve = replace(person, jitter=expected.jitter), expected.outputs.mean(axis=0)
        theta = person.with_best_noise(theta[None], curve[None], frees_motor_noise, is_final=True).theta[0]
    value, error = person.scored(theta)
    reached = ends[np.isfinite(ends)]
    of_search = _BEST_OF_FOUR * np.std([*reached, value], ddof=1) if len(reached) else 0.0
    converged = not len(ends) or _agree(ends)
    optimum = Optima(theta[None], np.array([value]), np.array([int(converged)]), np.array([state.evaluations]))
    return optimum, np.hypot([error], of_search)
