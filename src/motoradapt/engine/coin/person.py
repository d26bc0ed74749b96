"""One person's responses, scored against COIN's curves.

What is left when a curve is taken from the responses goes to the filter of the noise, just as for any other model with
correlated noise. So the parameters divide in two: those of the `curve`, which cost runs, and those of the noise.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from motoradapt.base.arrays import Floats, Ints
from motoradapt.engine.coin import runs
from motoradapt.engine.coin.coordinates import Coordinates
from motoradapt.engine.coin.schedules import Schedule
from motoradapt.engine.likelihood import ROUGH, Optima, Score, Smoothed
from motoradapt.engine.problem import Problem
from motoradapt.engine.space import Space
from motoradapt.models.declaration import Simulation
from motoradapt.models.keys import Key
from motoradapt.models.parameters import Parameter, Role

SD_MOTOR = Key("sd_motor")
_FINAL_STARTS = 12
_IN_RANGE = 12.0
"""The precision of a value that is known only to lie between 0 and 1."""
_SLOPE_STEP, _SLOPE_PAIRS = 0.08, 2
"""Slopes are taken this share of a plausible range to each side, since a smaller change drowns in the runs' noise."""


def sets_curve(parameter: Parameter) -> bool:
    return parameter.role in (Role.LEARNING, Role.GAIN)


@dataclass(frozen=True, eq=False)
class Person:
    """`noise` is the problem of their noise alone, and `unit` their largest perturbation, signed as their first.

    With interleaved cues, a learner differs from the mean curve in a way that changes from trial to trial. That
    `jitter` is independent noise beside the motor noise. It takes many runs to measure, so a search leaves it at 0.
    """

    simulation: Simulation
    space: Space
    schedule: Schedule
    unit: float
    noise: Problem
    jitter: float = 0.0

    def at(self, theta: Floats) -> "Person":
        """With the jitter of this learner."""
        return replace(self, jitter=self.expected(theta).jitter)

    @cached_property
    def curve(self) -> Ints:
        """The positions of the free parameters that set the curve."""
        return np.flatnonzero([sets_curve(parameter) for parameter in self.space.parameters])

    @cached_property
    def _shared(self) -> tuple[list[int], list[int]]:
        """The positions of the parameters that both problems have: in this one, and in that of the noise."""
        keys = [key for key in self.noise.space.keys if key in self.space.keys]
        return [*map(self.space.keys.index, keys)], [*map(self.noise.space.keys.index, keys)]

    @cached_property
    def coordinates(self) -> Coordinates:
        return Coordinates(tuple(self.space.parameters[k] for k in self.curve))

    @cached_property
    def guess(self) -> Floats:
        """A point with the usual learner, and with offsets, gains and noise of the size of these data."""
        found = np.array([parameter.default or 0 for parameter in self.space.parameters], dtype=float)
        found[self._shared[0]] = self.noise.drawn_starts(0, 0)[0][0, 0, self._shared[1]]
        return np.asarray(np.clip(found, self.space.lower, self.space.upper))

    def value(self, key: Key, theta: Floats) -> Floats:
        index, constant = self.space.setting(key)
        return theta[..., index] if index >= 0 else np.full(theta.shape[:-1], constant)

    def beliefs(self, theta: Floats) -> runs.Values:
        return tuple((name, float(theta[k]) if k >= 0 else constant) for name, k, constant in self._beliefs)

    @cached_property
    def _beliefs(self) -> list[tuple[str, int, float]]:
        own = (key for key, parameter in self.space.declared.items() if parameter.role == Role.LEARNING)
        return [(key.name, *self.space.setting(key)) for key in own]

    def expected(self, theta: Floats, is_rough: bool = False) -> runs.Expected:
        return runs.expected(self.schedule, self.beliefs(theta), self.simulation, is_rough)

    def rough_curves(self, points: Floats, pairs: int, seed: int) -> Floats:
        """`[point, pair, trial, output]` in COIN's unit, with the same random numbers at every point."""
        adds_parts = self.simulation.adds_parts
        found = [
            runs.paired_runs(self.schedule, dict(self.beliefs(at)), pairs, seed, adds_parts, is_rough=True)
            for at in points
        ]
        return runs.outputs_of(np.mean(found, axis=2), adds_parts)

    def recorded(self, theta: Floats, curves: Floats) -> Floats:
        """What `curves[..., trial, output]` add to the records."""
        gains = [self.value(key, theta) for key, p in self.space.declared.items() if p.role == Role.GAIN]
        return np.asarray(self.unit * curves[..., : len(gains)] * np.stack(gains, axis=-1)[..., None, :])

    def of_noise(self, theta: Floats) -> Floats:
        """The same points in the problem of the noise, whose motor noise is a variance in the data's unit."""
        found = np.zeros((*theta.shape[:-1], self.noise.space.size))
        found[..., self._shared[1]] = theta[..., self._shared[0]]
        variance = self.value(SD_MOTOR, theta)[..., None] ** 2 + self.jitter
        found[..., self.noise.space.having(Role.MOTOR_NOISE)] = self.unit**2 * variance
        return found

    def _residuals(self, points: Floats, curves: Floats) -> Problem:
        """A copy of the person for each of `curves[i, trial, output]`, with that taken from their records."""
        records = self.noise.records - self.recorded(points, curves)
        return self.noise.take(np.zeros(len(curves), dtype=np.int64)).with_records(records)

    def log_likelihoods(self, points: Floats, curves: Floats) -> Floats:
        return self._residuals(points, curves).log_likelihood(self.of_noise(points)[:, None])[:, 0]

    def scored(self, theta: Floats) -> tuple[float, float]:
        """The log-likelihood and its standard error. A noisy curve fits worse, which the jackknife undoes exactly."""
        batches = self.expected(theta).outputs
        count, mean = len(batches), batches.mean(axis=0)
        curves = np.concatenate([mean[None], (count * mean - batches) / (count - 1)])
        whole, *others = self.log_likelihoods(np.tile(theta, (count + 1, 1)), curves)
        return float(count * whole - (count - 1) * np.mean(others)), float(np.sqrt((count - 1) * np.var(others)))

    def with_best_noise(
        self, points: Floats, curves: Floats, frees_motor_noise: bool = False, is_final: bool = False
    ) -> Optima:
        """Each point with the noise that best suits its curve, climbing from the point's own."""
        problem, starts = self._residuals(points, curves), self.of_noise(points)
        space, limits = problem.space, problem.limits()
        motor = space.having(Role.MOTOR_NOISE)
        held = [k for k, p in enumerate(space.parameters) if p.role == Role.GAIN] + ([] if frees_motor_noise else motor)
        limits.lower[:, held] = limits.upper[:, held] = starts[:, held]
        drawn = [problem.drawn_starts(seed, 0)[0] for seed in range(_FINAL_STARTS if is_final else 1)]
        optima = problem.maximise_from(np.hstack([starts[:, None], *drawn]), limits, None, None if is_final else ROUGH)
        theta = points.copy()
        theta[:, self._shared[0]] = optima.theta[:, self._shared[1]]
        if frees_motor_noise and motor and SD_MOTOR in self.space.keys:
            share = np.sqrt(np.maximum(optima.theta[:, motor[0]] / self.unit**2 - self.jitter, 0))
            share = share.round(6)  # runs magnify the last digits, which differ between units
            theta[:, self.space.keys.index(SD_MOTOR)] = np.clip(share, *self.space.declared[SD_MOTOR].bounds)
        return optima._replace(theta=theta)

    def smooth(self, theta: Floats, curves: Floats) -> Smoothed:
        points = np.tile(theta, (len(curves), 1))
        return self._residuals(points, curves).smooth(self.of_noise(points))

    def score(self, theta: Floats) -> Score:
        """Each slope of the curve is estimated twice and the two are multiplied: a noisy slope squared is too large."""
        curve, size, pairs = self.curve, self.space.size, _SLOPE_PAIRS
        here, steps = self.coordinates.of(theta[curve]), np.tile(theta, (2, 1))
        steps[:, curve] = self.coordinates.values(here + np.array([[-_SLOPE_STEP], [_SLOPE_STEP]]))
        mean = self.expected(theta).outputs.mean(axis=0)
        of_noise = self._residuals(theta[None], mean[None]).score(self.of_noise(theta[None]))
        chain = np.zeros((size, self.noise.space.size))
        chain[self._shared] = 1
        chain[curve] = 0
        if SD_MOTOR in self.space.keys:
            slope = 2 * self.unit**2 * self.value(SD_MOTOR, theta)
            chain[self.space.keys.index(SD_MOTOR), self.noise.space.having(Role.MOTOR_NOISE)] = slope

        offsets = [k for k, p in enumerate(self.space.parameters) if p.role == Role.OFFSET]
        slopes = np.zeros((2, size, *mean.shape))
        gains = self.recorded(theta, np.ones((1, mean.shape[1])))
        for k in curve:
            ends = np.tile(theta, (2, 1))
            ends[:, k] = steps[:, k]
            low, high = self.recorded(ends[:, None], self.rough_curves(ends, 2 * pairs, 0))
            slopes[:, k] = (high - low).reshape(2, pairs, *mean.shape).mean(axis=1) / np.ptp(steps[:, k]) / gains
        for k in offsets:
            low, high = (self.noise.simulated_records(self.of_noise(theta + by * np.eye(size)[[k]])) for by in (0, 1))
            slopes[:, k] = (high - low) / gains
        moved = np.concatenate([mean[None], mean - slopes.reshape(-1, *mean.shape)])
        innovations = np.nan_to_num(self.smooth(theta, moved).innovation).reshape(len(moved), -1)
        first, second = (innovations[1:] - innovations[0]).reshape(2, size, mean.size)
        of_mean = first @ second.T
        of_mean[np.ix_(offsets, offsets)] = 0  # the filter has counted these
        gradient = np.isin(np.arange(size), curve) * ((first + second) / 2 @ innovations[0])
        information = (of_mean + of_mean.T) / 2 + chain @ of_noise.information[0] @ chain.T
        # Where the data say nothing, the plausible range still limits how far one parameter can make up for another.
        scale = np.sqrt(np.abs(np.diag(information))) + 1e-100
        scale[curve] = 2 * _SLOPE_STEP / np.ptp(steps[:, curve], axis=0)
        sizes, directions = np.linalg.eigh(information / np.outer(scale, scale))
        information = (directions * np.maximum(sizes, 0)) @ directions.T + np.diag(
            _IN_RANGE * np.isin(range(size), curve)
        )
        gradient += chain @ of_noise.gradient[0]
        return Score(np.array([self.scored(theta)[0]]), gradient[None], (information * np.outer(scale, scale))[None])
