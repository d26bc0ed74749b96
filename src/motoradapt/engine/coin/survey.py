"""COIN's curves at points spread over its plausible parameters, simulated once for everyone on a schedule."""

import threading
from dataclasses import replace
from functools import lru_cache

import numpy as np
import scipy

from motoradapt.base.arrays import Floats
from motoradapt.base.seeds import random_for
from motoradapt.engine.coin import runs
from motoradapt.engine.coin.coordinates import Coordinates
from motoradapt.engine.coin.person import SD_MOTOR, Person
from motoradapt.engine.coin.schedules import Schedule
from motoradapt.models.parameters import Parameter, Role

_creating = threading.Lock()


class _Survey:
    """Whichever threads need it share the work."""

    def __init__(self, schedule: Schedule, declared: tuple[Parameter, ...], adds_parts: bool, size: int, seed: int):
        self._schedule, self._adds_parts, self._seed = schedule, adds_parts, seed
        free = tuple(parameter for parameter in declared if not parameter.fixed)
        shares = scipy.stats.qmc.Sobol(len(free), rng=random_for(seed, "survey")).random(size if free else 1)
        self.values = {p.name: np.full(len(shares), p.default) for p in declared}
        self.values |= dict(zip((p.name for p in free), Coordinates(free).values(shares).T, strict=True))
        self._locks = [threading.Lock() for _ in shares]
        self._curves: dict[int, Floats] = {}

    def curves(self) -> Floats:
        """`[point, trial, output]`."""
        for waits in (False, True):
            for i, lock in enumerate(self._locks):
                if lock.acquire(blocking=waits):
                    try:
                        self._simulate(i)
                    finally:
                        lock.release()
        return np.array([self._curves[i] for i in range(len(self._locks))])

    def _simulate(self, i: int) -> None:
        if i not in self._curves:
            values = {name: own[i] for name, own in self.values.items()}
            found = runs.paired_runs(self._schedule, values, 1, self._seed, self._adds_parts, is_rough=True)
            self._curves[i] = runs.outputs_of(found.mean(axis=(0, 1)), self._adds_parts).copy()


_shared_survey = lru_cache(maxsize=16)(_Survey)


def surveyed(person: Person, size: int, seed: int) -> tuple[Floats, Floats]:
    """Points in this person's space, and their curves. The points' noise is only a guess."""
    declared = {key: p for key, p in person.space.declared.items() if p.role == Role.LEARNING}
    if person.noise.space.having(Role.MOTOR_NOISE) and not declared[SD_MOTOR].fixed:
        # The responses show the motor noise directly, so people with about the same share a survey at that one level.
        level = np.clip(2 ** (np.round(2 * np.log2(_scatter(person))) / 2), *declared[SD_MOTOR].bounds)
        declared[SD_MOTOR] = replace(declared[SD_MOTOR], fixed=True, default=float(level))
    with _creating:
        survey = _shared_survey(person.schedule, tuple(declared.values()), person.simulation.adds_parts, size, seed)
    curves = survey.curves()
    points = np.tile(person.guess, (len(curves), 1))
    for k in person.curve:
        parameter = person.space.parameters[k]
        if parameter.role == Role.GAIN:
            gains = _slopes(person.unit * curves[..., parameter.output], person.noise.records[:, parameter.output])
            points[:, k] = np.clip(gains, max(parameter.bounds[0], 1e-3 * person.guess[k]), parameter.bounds[1])
        else:
            points[:, k] = survey.values[parameter.name]
    return points, curves


def _scatter(person: Person) -> float:
    """The SD of one response in COIN's unit, from the median step within a cue, which jumps hardly change."""
    responses = person.noise.responses[np.argsort(person.schedule.cues, kind="stable")]
    responses = responses[~np.isnan(responses)]
    gain = person.recorded(person.guess, np.ones((1, person.noise.records.shape[1])))[0, 0]
    return max(float(1.048 * np.median(np.abs(np.diff(responses) / gain))), 1e-9)


def _slopes(curves: Floats, records: Floats) -> Floats:
    is_scored = ~np.isnan(records)
    centred = curves[:, is_scored] - curves[:, is_scored].mean(axis=1, keepdims=True)
    return np.asarray(centred @ records[is_scored] / np.maximum((centred**2).sum(axis=1), 1e-300))
