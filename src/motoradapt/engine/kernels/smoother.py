"""The states given all of a person's responses, by a backward pass over what the filter left."""

import numpy as np

from motoradapt.base.arrays import Floats, Ints
from motoradapt.engine.kernels.jit import entry_point
from motoradapt.engine.kernels.programs import Kernels
from motoradapt.engine.kernels.sequences import Sequences, run_people
from motoradapt.engine.likelihood import N_INPUTS, Smoothed


def smooth(kernels: Kernels, sequences: Sequences, theta: Floats) -> Smoothed:
    """One-step predictions, and the states given all of a person's responses."""
    n = kernels.n_noisy
    forward = run_people(kernels.smoother, sequences, theta)
    mean, variance = np.empty((len(forward), n)), np.empty((len(forward), n))
    n_outputs, width = sequences.inputs.shape[1] // N_INPUTS, 5 + 2 * n
    _smooth_backward(forward, sequences.first_row, n_outputs, np.empty((3, n + 1, n)), mean, variance)
    predicted, innovation, precision = (forward[:, i : n_outputs * width : width] for i in range(3))
    innovation = innovation * np.sqrt(np.where(precision > 0, precision, np.nan))
    # A variance of exactly 0 can round to just below it.
    return Smoothed(predicted.copy(), innovation, mean, np.sqrt(np.maximum(variance, 0)))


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
