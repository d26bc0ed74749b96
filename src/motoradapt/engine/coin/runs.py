"""Runs of COIN on one schedule, in its own unit. No response enters them, so they serve everyone on that schedule."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from motoradapt.base.arrays import Floats
from motoradapt.base.seeds import random_for
from motoradapt.engine.coin import particles
from motoradapt.engine.coin.sampling import BLOCK, log_coefficients
from motoradapt.engine.coin.schedules import Schedule
from motoradapt.models.declaration import Simulation

SD_SENSORY = 0.03
BATCHES = 10
"""Fresh runs are averaged in this many batches, whose scatter gives the Monte Carlo error."""
_RARE = 1e-4
"""A context that is less probable than this has no state to speak of."""
_KNOWN = particles.KINDS[:-1]
STATES = (
    "explicit",
    "implicit",
    "contexts",
    *(f"probability[{kind}]" for kind in particles.KINDS),
    *(f"state[{kind}]" for kind in _KNOWN),
)
IS_MOVEMENT = np.array([not name.startswith(("contexts", "probability")) for name in STATES])
Values = tuple[tuple[str, float], ...]


@lru_cache(maxsize=4)
def _coefficients(stickiness: float, blocks: int) -> Floats:
    return np.ascontiguousarray(log_coefficients(stickiness, blocks * BLOCK))


def run_with(
    schedule: Schedule,
    values: Mapping[str, float],
    noise: Floats,
    keys: Sequence[int],
    detailed: bool,
    is_rough: bool = False,
) -> Floats:
    """`[run, trial, column]`, where `noise[run]` is the standardised noise of its feedback. A search `is_rough`."""
    alpha, rho, variance = values["alpha"], values["rho"], SD_SENSORY**2 + values["sd_motor"] ** 2
    dynamics = values["sd_process"], 1 - values["retention_mean"], values["retention_sd"], values["drift_sd"]
    rest = alpha, alpha * rho / (1 - rho), variance, values["alpha_cue"], values.get("bias_sd", 0)
    beliefs = particles.Beliefs(*np.array([*dynamics, *rest], dtype=np.float32))
    blocks = 0 if is_rough else max(len(schedule) // BLOCK, 1)
    sticky, plain = (_coefficients(each if blocks else 0.0, blocks) for each in (float(beliefs.stickiness), 0.0))
    feedback = schedule.perturbation + np.sqrt(variance) * noise
    trials, columns = schedule.trials, particles.N_DETAILS if detailed else 1
    runs = zip(feedback, keys, strict=True)
    return np.array([particles.run(beliefs, own, trials, sticky, plain, key, columns) for own, key in runs])


def paired_runs(
    schedule: Schedule, values: Mapping[str, float], pairs: int, seed: int, detailed: bool, is_rough: bool = False
) -> Floats:
    """`[pair, 2, trial, column]`. A pair has opposite feedback noise, most of whose effect cancels in its mean.

    One seed gives the same random numbers at any values, and on any schedule as far as it goes.
    """
    found = run_with(schedule, values, *_paired_draws(len(schedule), pairs, seed), detailed, is_rough)
    return found.reshape(pairs, 2, *found.shape[1:])


@lru_cache(maxsize=32)
def _paired_draws(n_trials: int, pairs: int, seed: int) -> tuple[Floats, list[int]]:
    random = np.random.default_rng(seed)
    keys = random.integers(2**63, size=2 * pairs).tolist()
    noise = random.standard_normal((n_trials, pairs)).T[:, None] * np.array([[1], [-1]])
    return noise.reshape(2 * pairs, -1), keys


def outputs_of(found: Floats, adds_parts: bool, of_one_run: bool = False) -> Floats:
    """The movement and any aim, along the last axis."""
    if not adds_parts:
        return found[..., [particles.OUTPUT if of_one_run else particles.LEARNED]]
    explicit = found[..., particles.EXPLICIT]
    return np.stack([explicit + found[..., particles.IMPLICIT], explicit], axis=-1)


def states_of(found: Floats) -> Floats:
    """The `STATES`, along the last axis. That of a kind of context is the mean of its members', by probability."""
    probability, weighted = (
        found[..., at : at + len(_KNOWN)] for at in (particles.PROBABILITY, particles.WEIGHTED_STATE)
    )
    states = np.divide(weighted, probability, out=np.full(weighted.shape, np.nan), where=probability > _RARE)
    return np.concatenate([found[..., particles.EXPLICIT : particles.WEIGHTED_STATE], states], axis=-1)


class Expected(NamedTuple):
    """`outputs[batch, trial, output]`, and the mean and SD over runs of each state on each trial.

    `jitter` is the variance of that part of a run's difference from the mean which is new on each trial.
    """

    outputs: Floats
    states: Floats
    sd: Floats
    jitter: float


@lru_cache(maxsize=1024)
def expected(schedule: Schedule, values: Values, simulation: Simulation, is_rough: bool) -> Expected:
    """From runs whose seed is the values themselves. No search has seen them, and they can always be repeated."""
    pairs = max(simulation.runs // (4 if is_rough else 2), 2)  # a rough curve only settles the motor noise
    random = random_for(0, *(f"{value:.9e}" for _, value in values))
    sizes = [len(batch) for batch in np.array_split(range(pairs), min(BATCHES, pairs))]
    batches = [paired_runs(schedule, dict(values), size, int(random.integers(2**63)), True, is_rough) for size in sizes]
    each = np.concatenate(batches).reshape(2 * pairs, len(schedule), -1)
    states = np.ma.masked_invalid(states_of(each))
    outputs = outputs_of(np.array([batch.mean(axis=(0, 1)) for batch in batches]), simulation.adds_parts)
    movements = outputs_of(each, simulation.adds_parts, of_one_run=True)[..., 0] - outputs[..., 0].mean(axis=0)
    return Expected(outputs, states_of(each.mean(axis=0)), states.std(axis=0).filled(np.nan), _jitter(movements))


def _jitter(deviations: Floats) -> float:
    """In the median run. Independent noise makes successive steps covary by minus its variance, and wander does not."""
    steps = np.diff(deviations)
    return max(-float(np.median((steps[:, 1:] * steps[:, :-1]).sum(axis=1))) / max(steps.shape[1] - 1, 1), 0.0)
