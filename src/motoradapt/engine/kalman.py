"""The likelihood of a traced model, by its compiled Kalman filter."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.engine.kernels.emit import Kernel
from motoradapt.engine.kernels.machine import Routine, load
from motoradapt.engine.kernels.programs import Kernels
from motoradapt.engine.kernels.sequences import Sequences, run_people
from motoradapt.engine.kernels.smoother import smooth
from motoradapt.engine.likelihood import Limits, Optima, Score, Smoothed, Streams, Tolerances
from motoradapt.engine.search.maximise import maximise
from motoradapt.engine.search.objective import Objective, log_likelihood_each, make_objective, score_each
from motoradapt.models.expression import Symbol


@dataclass(frozen=True, eq=False)
class KalmanLikelihood:
    """A `Likelihood` that also `Scores` and `Smooths`. `derived` computes the quantities that a penalty can hold."""

    kernels: Kernels
    sequences: Sequences
    derived: Kernel
    is_variance: Bools
    of_mean_alone: Bools
    is_scalable: bool
    is_rough: bool

    @property
    def inputs(self) -> Floats:
        return self.sequences.inputs

    @property
    def first_row(self) -> Ints:
        return self.sequences.first_row

    @property
    def state_names(self) -> tuple[str, ...]:
        return self.kernels.state_names

    @property
    def smoothed_states(self) -> tuple[str, ...]:
        return self.state_names[: self.kernels.n_noisy]

    @property
    def cost(self) -> int:
        return (self.kernels.n_noisy + 1) ** 2

    def take(self, people: Ints) -> "KalmanLikelihood":
        return replace(self, sequences=self.sequences.take(people))

    def with_inputs(self, inputs: Floats) -> "KalmanLikelihood":
        return replace(self, sequences=self.sequences._replace(inputs=inputs))

    def _objective(self, typical: Floats, penalty: Floats | None = None) -> Objective:
        derived = Routine(0, 0, 0, 1) if penalty is None else load(self.derived)
        penalty = np.zeros((len(typical), 3)) if penalty is None else penalty
        return make_objective(
            self.kernels,
            derived,
            self.sequences,
            typical,
            self.is_variance,
            self.of_mean_alone,
            self.is_scalable,
            penalty,
        )

    def log_likelihood(self, points: Floats) -> Floats:
        values = np.empty(points.shape[:2])
        log_likelihood_each(self._objective(np.ones(points.shape[::2])), points, values)
        return values

    def score(self, theta: Floats, limits: Limits, typical: Floats) -> Score:
        found = Score(np.empty(len(theta)), np.empty(theta.shape), np.empty((*theta.shape, theta.shape[1])))
        score_each(self._objective(typical), theta, limits, *found)
        return found

    def maximise(
        self,
        starts: Floats,
        reach: Floats,
        limits: Limits,
        typical: Floats,
        tolerances: Tolerances,
        penalty: Floats | None,
    ) -> Optima:
        return maximise(self._objective(typical, penalty), limits, starts, reach, tolerances)

    def simulate(self, theta: Floats, streams: Streams | None = None) -> Floats:
        simulator, n = self.kernels.simulator, self.kernels.n_noisy
        if streams is None:
            return run_people(simulator, self.sequences, theta)
        edges, shape = self.first_row[:: len(theta) // len(streams)], self._shape_of_noise(theta)
        draws = np.empty((len(self.inputs), simulator.n_lent))
        for stream, (first, end) in zip(streams, pairwise(edges), strict=True):
            stream.standard_normal(out=draws[first:end])
            for noises in (slice(n, n + 2), *range(n + 2, simulator.n_lent)) if len(shape) else ():
                draws[first:end, noises].T[:] *= self.kernels.observation.draw_sd_factors(stream, *shape[:, first:end])
        return run_people(simulator, self.sequences, theta, draws)

    def smooth(self, theta: Floats) -> Smoothed:
        found = smooth(self.kernels, self.sequences, theta)
        scores = self.kernels.observation.normal_scores(found.innovation, *self._shape_of_noise(theta)[..., None])
        return found._replace(innovation=scores)

    def _shape_of_noise(self, theta: Floats) -> Floats:
        settings = [self.kernels.settings.index(Symbol("parameter", p.name)) for p in self.kernels.observation.shape]
        return np.reshape([self.sequences.on_each_row(i, theta) for i in settings], (len(settings), len(self.inputs)))
