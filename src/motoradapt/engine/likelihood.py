"""What fits and statistics may ask of a likelihood, however it is computed.

Arrays have a row per person or per trial, and parameters are in the coordinates of `Space.searched`.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from motoradapt.base.arrays import Floats, Ints

N_INPUTS = 3
DRIVE, RESPONSE, PIVOT = range(N_INPUTS)
"""Columns of a likelihood's inputs.

The error is `drive`, less the movement on normal trials. `response` is NaN where it is not scored. For `pivot`, see
`Observation.mean`. Each further output adds as many columns again and uses only its `response`, so that sums over
trials can take each output of a trial as a trial of its own.
"""
Streams = Sequence[np.random.Generator]


class Limits(NamedTuple):
    """`lower[person] <= theta <= upper[person]`, and `rows @ theta >= least`. Equal bounds pin a parameter.

    A search may stop at the first point whose value reaches `enough[person]`, if that is given.
    """

    lower: Floats
    upper: Floats
    rows: Floats
    least: Floats
    enough: Floats = np.zeros(0)


class Tolerances(NamedTuple):
    """An ascent stops when a step promises less than `tolerance`, or after `most_steps`.

    It is abandoned where it would land within `same_optimum` (a squared distance in standard errors) of a higher point
    of an earlier ascent, and where `optimism` times the promised gain would still leave it `margin` below the best.
    """

    tolerance: float = 1e-4
    most_steps: int = 60
    damping: float = 0.003
    same_optimum: float = 0.3
    optimism: float = 4.0
    margin: float = 1.0
    final_tolerance: float = 1e-12
    """For the polishing of the best point."""
    is_plain: bool = False
    """Whether to take no shortcut that trusts the likelihood to be nearly quadratic."""

    def plain(self) -> "Tolerances":
        """An ascent is then abandoned only on reaching a known optimum, so it may be a little further from that."""
        return self._replace(damping=0.01, same_optimum=self.same_optimum / 0.6, is_plain=True)


UNPOLISHED = Tolerances(final_tolerance=Tolerances().tolerance)
"""For a fit whose last digits do not matter: one that seeds a plain search, or a point of a profile."""
ROUGH = Tolerances(tolerance=2e-3, same_optimum=0.9, final_tolerance=2e-3)
"""For replicates, of which only quantiles are used."""


class Optima(NamedTuple):
    """Each person's best point, its value, whether it is a converged optimum, and the evaluations spent."""

    theta: Floats
    value: Floats
    converged: Ints
    evaluations: Ints


class Score(NamedTuple):
    value: Floats
    gradient: Floats
    information: Floats


class Smoothed(NamedTuple):
    """Per trial and output, or per trial and state. Innovations are standardised, and NaN where nothing was scored.

    A further output is predicted from the earlier trials, and from this trial's earlier outputs.
    """

    predicted: Floats
    innovation: Floats
    mean: Floats
    sd: Floats


class Likelihood(Protocol):
    """It must pickle, since pieces of it are hashed for checkpoints and sent to clusters."""

    @property
    def inputs(self) -> Floats: ...

    @property
    def first_row(self) -> Ints:
        """Where each person's trials begin, and lastly their total."""

    @property
    def state_names(self) -> tuple[str, ...]: ...

    @property
    def cost(self) -> int:
        """The work and memory for one trial, by which people are cut into pieces. One state costs 4."""

    @property
    def is_rough(self) -> bool:
        """Whether it has jumps or kinks, so that a search needs more starts."""

    def take(self, people: Ints) -> Self:
        """The likelihood of these people, who may repeat."""

    def with_inputs(self, inputs: Floats) -> Self: ...

    def log_likelihood(self, points: Floats) -> Floats:
        """At `points[person, i]`, and -inf where it is undefined."""

    def simulate(self, theta: Floats, streams: Streams | None = None) -> Floats:
        """Per trial: the response, the error, every state, then any further outputs.

        Without `streams`, the expected curve. Each stream serves an equal number of successive people, whose schedules
        have one length.
        """

    def maximise(
        self,
        starts: Floats,
        reach: Floats,
        limits: Limits,
        typical: Floats,
        tolerances: Tolerances,
        penalty: Floats | None,
    ) -> Optima:
        """Each person's best point from `starts[person, i]`, by whichever optimiser suits this likelihood.

        `reach[i]` moves each coordinate of a start: 1 leaves it, 0 takes it from the best point so far. Starts that
        follow such a *hop* and are none themselves may be skipped if the best point has no close rival. A reach of -1
        *pulls* the best point toward the start, as far as the data allow.

        `typical` is each parameter's usual size. With `penalty[person] = (index, target, weight)`, half the squared
        weighted distance between that derived quantity and the target is subtracted.
        """


@runtime_checkable
class Scores(Protocol):
    def score(self, theta: Floats, limits: Limits, typical: Floats) -> Score:
        """The log-likelihood, its gradient and the Fisher information."""


@runtime_checkable
class Smooths(Protocol):
    @property
    def smoothed_states(self) -> tuple[str, ...]: ...

    def smooth(self, theta: Floats) -> Smoothed:
        """One-step predictions, and the `smoothed_states` given all of a person's responses."""


@runtime_checkable
class Simulated(Protocol):
    """A likelihood estimated from random runs. It is too noisy to probe or to climb, so it has its own search."""

    def search(self, seed: int) -> tuple[Optima, Floats]:
        """Each person's best point, scored on runs that played no part in choosing it, and that score's error."""
