"""The log-likelihood, with its gradient and Fisher information from the same pass.

Lane 0 runs the point itself and each further lane moves one parameter a little, so the differences
between lanes are the derivatives of every trial's innovation and precision.
"""

from typing import NamedTuple

import numpy as np

from motoradapt.base.arrays import Floats, Ints
from motoradapt.engine.kernels.jit import call, compiled, entry_point
from motoradapt.engine.kernels.machine import Routine, load
from motoradapt.engine.kernels.programs import LANES, Kernels
from motoradapt.engine.kernels.sequences import Sequences
from motoradapt.engine.kernels.sums import density_sum_address, gram_addresses, likelihood_address
from motoradapt.engine.likelihood import N_INPUTS

_RELATIVE_STEP = 1e-7


class Objective(NamedTuple):
    """What is maximised, and the space to compute it in.

    `is_variance` marks the noise parameters. For `typical` and `penalty`, see `Likelihood.maximise`.
    """

    filter: Routine
    derived: Routine
    first_likelihood: int
    all_likelihoods: int
    gram: Ints
    sequences: Sequences
    typical: Floats
    is_variance: Floats
    penalty: Floats
    lanes: Floats
    steps: Floats
    settings: Floats
    table: Floats
    outputs: Floats
    totals: Floats
    products: Floats
    derived_outputs: Floats


def make_objective(
    kernels: Kernels,
    derived: Routine,
    sequences: Sequences,
    typical: Floats,
    is_variance: Floats,
    penalty: Floats,
) -> Objective:
    filter_, size = load(kernels.filter), typical.shape[1]
    blocks = size // LANES + 1
    regimes, trials = np.diff(sequences.first_regime).max(), sequences.lengths.max()
    return Objective(
        filter_,
        derived,
        likelihood_address(1) if kernels.is_gaussian else density_sum_address(),
        likelihood_address(LANES) if kernels.is_gaussian else density_sum_address(),
        np.array(gram_addresses(kernels.is_gaussian)),
        sequences,
        typical,
        is_variance,
        penalty,
        lanes=_aligned(blocks, size, LANES),
        steps=np.empty(size),
        settings=_aligned(regimes, sequences.source.shape[1], LANES),
        table=_aligned(max(regimes * filter_.table_size, derived.table_size) * LANES),
        outputs=_aligned(blocks, trials * sequences.inputs.shape[1] // N_INPUTS, 2, LANES),
        totals=_aligned(LANES),
        products=_aligned(LANES, LANES),
        derived_outputs=_aligned(blocks, derived.n_outputs, LANES),
    )


def _aligned(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no vector straddles two."""
    count = int(np.prod(shape))
    buffer = np.zeros(count + LANES)
    skip = -buffer.ctypes.data % 64 // 8
    return buffer[skip : skip + count].reshape(shape)


@compiled
def _run_block(o: Objective, person: int, block: int) -> None:
    s = o.sequences
    first, first_regime = s.first_row[person], s.first_regime[person]
    n_regimes = s.first_regime[person + 1] - first_regime
    for r in range(n_regimes):
        for i in range(s.source.shape[1]):
            source, constant = s.source[first_regime + r, i], s.constant[first_regime + r, i]
            for lane in range(LANES):
                o.settings[r, i, lane] = o.lanes[block, source, lane] if source >= 0 else constant
    n_trials = s.first_row[person + 1] - first
    inputs, regime = s.inputs[first:], s.regime[first:]
    call(o.filter.address, (n_trials, inputs, regime, n_regimes, o.settings, o.table, o.outputs[block]))
    if o.penalty[person, 2] > 0:
        only_regime = s.first_row  # begins with 0
        call(o.derived.address, (1, inputs, only_regime, 1, o.lanes[block], o.table, o.derived_outputs[block]))


@compiled
def _n_terms(o: Objective, person: int) -> int:
    """One for each output of each trial."""
    s = o.sequences
    return int((s.first_row[person + 1] - s.first_row[person]) * (s.inputs.shape[1] // N_INPUTS))


@compiled
def _sum_lanes(o: Objective, person: int, address: int) -> None:
    """The first block's log-likelihoods, into `totals`."""
    call(address, (_n_terms(o, person), o.sequences.inputs[o.sequences.first_row[person] :], o.outputs, o.totals))
    for lane in range(LANES):
        o.totals[lane] = o.totals[lane] if np.isfinite(o.totals[lane]) else -np.inf


@compiled
def _penalty_residual(o: Objective, person: int, lane: int) -> float:
    index, target, weight = o.penalty[person, 0], o.penalty[person, 1], o.penalty[person, 2]
    return float(weight * (o.derived_outputs[lane // LANES, int(index), lane % LANES] - target))


@compiled
def value_at(o: Objective, person: int, theta: Floats, upper: Floats) -> float:
    """The objective, or -inf where it is undefined. `add_derivatives` may follow."""
    noise = 0.0
    for k in range(len(theta)):
        noise += theta[k] * o.is_variance[k]
    for k in range(len(theta)):
        size = max(abs(theta[k]), noise if o.is_variance[k] and noise > 0 else o.typical[person, k])
        step = _RELATIVE_STEP * size
        moved = theta[k] + step if theta[k] + step <= upper[k] else theta[k] - step
        o.steps[k] = moved - theta[k]
        for block in range(len(o.lanes)):
            for lane in range(LANES):
                o.lanes[block, k, lane] = theta[k]
        o.lanes[(k + 1) // LANES, k, (k + 1) % LANES] = moved
    _run_block(o, person, 0)
    _sum_lanes(o, person, o.first_likelihood)
    value: float = o.totals[0]
    if o.penalty[person, 2] > 0:
        value -= 0.5 * _penalty_residual(o, person, 0) ** 2
    return -np.inf if np.isnan(value) else value


@compiled
def add_derivatives(o: Objective, person: int, gradient: Floats, information: Floats) -> bool:
    """Write the derivatives at the point last given to `value_at`, and say whether they are finite."""
    size, n_terms = len(gradient), _n_terms(o, person)
    for block in range(1, len(o.lanes)):
        _run_block(o, person, block)
    for row_block in range(len(o.lanes)):
        for column_block in range(row_block + 1):
            address = o.gram[int(row_block == 0) + int(column_block == 0)]
            call(address, (n_terms, o.outputs[0], o.outputs[column_block], o.outputs[row_block], o.products))
            for i in range(max(1, row_block * LANES), min(size + 1, (row_block + 1) * LANES)):
                for j in range(column_block * LANES, min(i + 1, (column_block + 1) * LANES)):
                    product = o.products[j % LANES, i % LANES] / o.steps[i - 1]
                    if j == 0:
                        gradient[i - 1] = product
                    else:
                        information[i - 1, j - 1] = information[j - 1, i - 1] = product / o.steps[j - 1]
    if o.penalty[person, 2] > 0:
        residual = _penalty_residual(o, person, 0)
        for i in range(size):
            slope = (_penalty_residual(o, person, i + 1) - residual) / o.steps[i]
            gradient[i] -= residual * slope
            for j in range(size):
                information[i, j] += slope * (_penalty_residual(o, person, j + 1) - residual) / o.steps[j]
    finite = True
    for k in range(size):
        finite = finite and np.isfinite(gradient[k] + information[k, k])
    return finite


@entry_point
def score_each(
    o: Objective, theta: Floats, upper: Floats, value: Floats, gradient: Floats, information: Floats
) -> None:
    for person in range(len(theta)):
        value[person] = value_at(o, person, theta[person], upper[person])
        add_derivatives(o, person, gradient[person], information[person])


@entry_point
def log_likelihood_each(o: Objective, points: Floats, values: Floats) -> None:
    """`values[person, i]` at `points[person, i]`, a lane for each point."""
    n_points = points.shape[1]
    for person in range(len(points)):
        for first in range(0, n_points, LANES):
            for lane in range(LANES):
                for k in range(points.shape[2]):
                    o.lanes[0, k, lane] = points[person, min(first + lane, n_points - 1), k]
            _run_block(o, person, 0)
            _sum_lanes(o, person, o.all_likelihoods)
            for lane in range(min(LANES, n_points - first)):
                values[person, first + lane] = o.totals[lane]
