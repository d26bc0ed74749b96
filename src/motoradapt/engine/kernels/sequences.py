"""People's trials packed for kernels, and the passes that run one parameter vector per person."""

from typing import NamedTuple

import numpy as np

from motoradapt.base.arrays import Floats, Ints, ranges
from motoradapt.engine.kernels.emit import Kernel
from motoradapt.engine.kernels.jit import call, compiled, entry_point
from motoradapt.engine.kernels.machine import Routine, load
from motoradapt.engine.kernels.programs import Kernels
from motoradapt.engine.likelihood import N_INPUTS, Smoothed


class Sequences(NamedTuple):
    """Person i has rows `first_row[i]:first_row[i + 1]`, and likewise regimes, which `regime` counts from 0.

    A setting is entry `source[regime, setting]` of the searched vector or, where that is -1, its `constant`.
    """

    inputs: Floats
    regime: Ints
    first_row: Ints
    first_regime: Ints
    source: Ints
    constant: Floats

    @property
    def lengths(self) -> Ints:
        return np.diff(self.first_row)

    def on_each_row(self, setting: int, theta: Floats) -> Floats:
        person = np.repeat(np.arange(len(theta)), self.lengths)
        regime = self.first_regime[person] + self.regime
        values, source = self.constant[regime, setting], self.source[regime, setting]
        values[source >= 0] = theta[person[source >= 0], source[source >= 0]]
        return np.asarray(values)

    def take(self, people: Ints) -> "Sequences":
        """These people, who may repeat."""
        rows, first_row = _selection(self.first_row, people)
        regimes, first_regime = _selection(self.first_regime, people)
        return Sequences(
            self.inputs[rows],
            self.regime[rows],
            first_row,
            first_regime,
            self.source[regimes],
            self.constant[regimes],
        )


def _selection(firsts: Ints, chosen: Ints) -> tuple[Ints | slice, Ints]:
    """As `ranges`, but a slice for neighbours, so that cutting a study into pieces copies nothing."""
    if len(chosen) and (np.diff(chosen) == 1).all():
        bounds = firsts[chosen[0] : chosen[-1] + 2]
        return slice(bounds[0], bounds[-1]), bounds - bounds[0]
    return ranges(firsts, chosen)


def simulate(kernels: Kernels, sequences: Sequences, theta: Floats, draws: Floats) -> Floats:
    """`draws` holds standardised noise for each row: of each state, then of the movement and each record."""
    return _run(kernels.simulator, sequences._replace(inputs=np.hstack([sequences.inputs, draws])), theta)


def smooth(kernels: Kernels, sequences: Sequences, theta: Floats) -> Smoothed:
    """One-step predictions, and the states given all of a person's responses."""
    n = kernels.n_noisy
    forward = _run(kernels.smoother, sequences, theta)
    mean, variance = np.empty((len(forward), n)), np.empty((len(forward), n))
    n_outputs, width = sequences.inputs.shape[1] // N_INPUTS, 5 + 2 * n
    _smooth_backward(forward, sequences.first_row, n_outputs, np.empty((4, n + 1, n)), mean, variance)
    predicted, innovation, precision = (forward[:, i : n_outputs * width : width] for i in range(3))
    innovation = innovation * np.sqrt(np.where(precision > 0, precision, np.nan))
    # A variance of exactly 0 can round to just below it.
    return Smoothed(predicted.copy(), innovation, mean, np.sqrt(np.maximum(variance, 0)))


def run_on_points(kernel: Kernel, inputs: Floats, first_row: Ints, points: Floats) -> Floats:
    """`[person, point, i]` of a kernel that writes one row, and whose settings are the rows of `points` in turn."""
    count, size = points.shape
    blocks = -(-count // kernel.lanes)
    lanes = np.resize(np.asarray(points, dtype=float), (blocks * kernel.lanes, size)).T.copy()
    outputs = np.empty((len(first_row) - 1, blocks, kernel.n_outputs, kernel.lanes))
    table, regime = np.empty(kernel.table_size * kernel.lanes), np.zeros(len(inputs), dtype=np.int64)
    _run_blocks(load(kernel), inputs, first_row, regime, np.arange(size), lanes, table, outputs)
    return outputs.swapaxes(2, 3).reshape(len(outputs), blocks * kernel.lanes, kernel.n_outputs)[:, :count]


def evaluate_settings(kernel: Kernel, points: Floats) -> Floats:
    """The outputs of a kernel that reads only settings, for each row of `points`."""
    return run_on_points(kernel, np.zeros((1, 1)), np.arange(2), points)[0]  # type: ignore[no-any-return]


@entry_point
def _run_blocks(
    routine: Routine,
    inputs: Floats,
    first_row: Ints,
    regime: Ints,
    source: Ints,
    points: Floats,
    table: Floats,
    outputs: Floats,
) -> None:
    for person in range(len(outputs)):
        first, n_trials = first_row[person], first_row[person + 1] - first_row[person]
        for block in range(outputs.shape[1]):
            own, written = points[0, block * routine.lanes :], outputs[person, block]
            call(
                routine.address,
                (n_trials, inputs[first:], regime, 1, source, points, own, points.shape[1], table, written),
            )


@compiled
def run_person(
    routine: Routine, s: Sequences, person: int, points: Floats, n_points: int, table: Floats, outputs: Floats
) -> None:
    first, regime = s.first_row[person], s.first_regime[person]
    n_trials, n_regimes = s.first_row[person + 1] - first, s.first_regime[person + 1] - regime
    inputs, regimes, source, constant = s.inputs[first:], s.regime[first:], s.source[regime:], s.constant[regime:]
    call(routine.address, (n_trials, inputs, regimes, n_regimes, source, constant, points, n_points, table, outputs))


def _run(kernel: Kernel, sequences: Sequences, theta: Floats) -> Floats:
    outputs = np.empty((len(sequences.inputs), kernel.n_outputs))
    table = np.empty(np.diff(sequences.first_regime).max(initial=0) * kernel.table_size)
    _run_each(load(kernel), sequences, np.asarray(theta, dtype=float), table, outputs)
    return outputs


@entry_point
def _run_each(routine: Routine, sequences: Sequences, theta: Floats, table: Floats, outputs: Floats) -> None:
    for person in range(len(theta)):
        run_person(routine, sequences, person, theta[person], 1, table, outputs[sequences.first_row[person] :])


@entry_point
def _smooth_backward(
    forward: Floats, first_row: Ints, n_outputs: int, work: Floats, mean: Floats, variance: Floats
) -> None:
    """Durbin and Koopman's recursion, which inverts nothing and so allows states without noise.

    Rows 0 to n - 1 of `pull` are their matrix N, and row n is their vector r.
    """
    n = mean.shape[1]
    width = 5 + 2 * n
    pull, lag, product = work[0], work[1], work[2]
    for person in range(len(first_row) - 1):
        for i in range(n + 1):
            for j in range(n):
                pull[i, j] = 0.0
        for t in range(first_row[person + 1] - 1, first_row[person] - 1, -1):
            transition = forward[t, n_outputs * width :]
            covariance, predicted = transition[n * n :], transition[2 * n * n :]
            for i in range(n):
                for j in range(n):
                    lag[i, j] = transition[i * n + j]
            for output in range(n_outputs):
                readout, via_output = forward[t, output * width + 5 :], forward[t, output * width + 5 + n :]
                for i in range(n):
                    for j in range(n):
                        lag[i, j] += via_output[i] * readout[j]
            for i in range(n + 1):
                for j in range(n):
                    product[i, j] = 0.0
                for k in range(n):
                    for j in range(n):
                        product[i, j] += pull[i, k] * lag[k, j]
            for i in range(n):
                pull[n, i] = product[n, i]
                for j in range(n):
                    pull[i, j] = 0.0
                for output in range(n_outputs):
                    row = forward[t, output * width :]
                    pull[n, i] += row[5 + i] * row[3]
                    for j in range(n):
                        pull[i, j] += row[5 + i] * row[5 + j] * row[4]
                for k in range(n):
                    for j in range(n):
                        pull[i, j] += lag[k, i] * product[k, j]
            for i in range(n):
                mean[t, i], variance[t, i] = predicted[i], covariance[i * n + i]
                for j in range(n):
                    mean[t, i] += covariance[i * n + j] * pull[n, j]
                    explained = 0.0
                    for k in range(n):
                        explained += pull[j, k] * covariance[i * n + k]
                    variance[t, i] -= covariance[i * n + j] * explained
