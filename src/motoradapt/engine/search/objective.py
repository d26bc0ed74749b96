"""The log-likelihood, with its gradient and Fisher information from the same pass.

Each lane moves one parameter a little, and the lanes after those, the first of which is the *base*, run the point
itself. So the differences between lanes are the derivatives of every trial's innovation and precision. The filter takes
a *block* of lanes a call. Parameters of the mean alone come first, and a block of those borrows the base's covariance.

In most linear models, multiplying all variances by a factor leaves the innovations and divides the precisions. The base
then stands for that direction too, and so the largest variance needs no lane.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.engine.kernels.assembly import WIDTH
from motoradapt.engine.kernels.jit import call, compiled, entry_point
from motoradapt.engine.kernels.machine import Routine, aligned_zeros, load
from motoradapt.engine.kernels.programs import Kernels
from motoradapt.engine.kernels.sequences import Sequences, run_person
from motoradapt.engine.kernels.sums import TILE, gram_address, likelihood_address
from motoradapt.engine.likelihood import N_INPUTS, Limits

_RELATIVE_STEP = 1e-7


class Objective(NamedTuple):
    """What is maximised, and the space to compute it in.

    `is_variance` marks the noise parameters. For `typical` and `penalty`, see `Likelihood.maximise`.
    `moved[lane]` is a parameter, and `grams[is_across, has_precision]` an address. For `origins`, see `gram_address`.
    """

    filter: Routine
    mean_filter: int
    derived: Routine
    total: int
    grams: Ints
    sequences: Sequences
    typical: Floats
    is_variance: Bools
    penalty: Floats
    n_of_mean: int
    base: int
    origins: Floats
    usual_order: Ints
    moved: Ints
    in_order: Ints
    points: Floats
    per_step: Floats
    table: Floats
    outputs: Floats
    lent: Floats
    totals: Floats
    products: Floats
    derived_outputs: Floats


def make_objective(
    kernels: Kernels,
    derived: Routine,
    sequences: Sequences,
    typical: Floats,
    is_variance: Bools,
    of_mean_alone: Bools,
    is_scalable: bool,
    penalty: Floats,
) -> Objective:
    filter_, size = load(kernels.filter), typical.shape[1]
    order, n_of_mean, lanes = np.argsort(~of_mean_alone, kind="stable"), int(of_mean_alone.sum()), filter_.lanes
    # Where there are lanes to spare, repeats of the first fill up the last block that can borrow.
    repeats = -n_of_mean % lanes * (n_of_mean > lanes)
    repeats *= (size - is_scalable) % lanes + repeats < lanes
    order, base = np.concatenate([order[:1].repeat(repeats), order]), repeats + size - is_scalable
    blocks, derived_blocks = base // filter_.lanes + 1, base // derived.lanes + 1
    regimes, trials = np.diff(sequences.first_regime).max(), sequences.lengths.max()
    table_size = max(filter_.table_size, kernels.mean_filter.table_size)
    return Objective(
        filter_,
        load(kernels.mean_filter).address,
        derived,
        likelihood_address(kernels.is_gaussian),
        _grams(kernels.is_gaussian, len(order) > TILE),
        sequences,
        typical,
        is_variance,
        penalty,
        n_of_mean=n_of_mean + repeats,
        base=base,
        origins=(np.arange(len(order) + TILE) < base) * 1.0,
        usual_order=order,
        moved=order.copy(),
        in_order=np.arange(size + 1),
        points=aligned_zeros(size, max(blocks * filter_.lanes, derived_blocks * derived.lanes)),
        per_step=np.full(len(order), -1.0),
        table=aligned_zeros(max(regimes * table_size * filter_.lanes, derived.table_size * derived.lanes)),
        outputs=aligned_zeros(blocks, trials * sequences.inputs.shape[1] // N_INPUTS, 2, filter_.lanes),
        lent=np.empty(trials * kernels.filter.n_lent),
        totals=np.empty(WIDTH),
        products=np.empty((TILE + 1, TILE)),
        derived_outputs=np.empty((derived_blocks, derived.n_outputs, derived.lanes)),
    )


@cache
def _grams(is_gaussian: bool, has_many: bool) -> Ints:
    kinds = [(False, False), (False, True), (True, False), (True, True)] if has_many else [(False, True)] * 4
    return np.reshape([gram_address(is_gaussian, *kind) for kind in kinds], (2, 2))


@compiled
def _run_block(o: Objective, address: int, person: int, block: int) -> None:
    points = o.points[0, block * o.filter.lanes :]
    run_person(address, o.sequences, person, points, o.points.shape[1], o.table, o.outputs[block], o.lent)


@compiled
def _outputs_from(o: Objective, lane: int) -> Floats:
    return o.outputs[lane // o.filter.lanes, 0, 0, lane % o.filter.lanes :]


@compiled
def count_terms(o: Objective, person: int) -> int:
    """How many terms a person's log-likelihood has: one for each output of each trial."""
    s = o.sequences
    return int((s.first_row[person + 1] - s.first_row[person]) * (s.inputs.shape[1] // N_INPUTS))


@compiled
def _sum_lanes(o: Objective, person: int, first: int) -> None:
    """Write the log-likelihoods of `WIDTH` lanes, from lane `first` on, into `totals`."""
    inputs = o.sequences.inputs[o.sequences.first_row[person] :]
    call(o.total, (count_terms(o, person), o.filter.lanes, inputs, _outputs_from(o, first), o.totals))
    for lane in range(WIDTH):
        o.totals[lane] = o.totals[lane] if np.isfinite(o.totals[lane]) else -np.inf


@compiled
def _penalty_residual(o: Objective, person: int, lane: int) -> float:
    index, target, weight = o.penalty[person, 0], o.penalty[person, 1], o.penalty[person, 2]
    return float(weight * (o.derived_outputs[lane // o.derived.lanes, int(index), lane % o.derived.lanes] - target))


@compiled
def _fill_lanes(o: Objective, theta: Floats, typical: Floats, lower: Floats, upper: Floats) -> None:
    noise, largest, its_size = 0.0, 0, -1.0
    for i in range(len(o.moved) - len(theta), len(o.moved)):
        k = o.moved[i] = o.usual_order[i]
        for lane in range(o.points.shape[1]):
            o.points[k, lane] = theta[k]
        noise += theta[k] * o.is_variance[k]
        if o.is_variance[k] and theta[k] / typical[k] > its_size:
            largest, its_size = i, theta[k] / typical[k]
    is_scalable = o.base < len(o.moved)
    if is_scalable:
        o.moved[largest], o.moved[o.base] = o.moved[o.base], o.moved[largest]
    for i in range(o.base):
        k = o.moved[i]
        own, is_scaled = theta[k], is_scalable and o.is_variance[k]
        step = _RELATIVE_STEP * max(abs(own), noise if o.is_variance[k] and noise > 0 else typical[k])
        # A parameter that is held needs no slope of its own, and the model may be undefined beside it.
        needs_slope = is_scaled or lower[k] < upper[k]
        o.points[k, i] = own + needs_slope * (step if is_scaled or own + step <= upper[k] else -step)
        o.per_step[i] = 1 / (o.points[k, i] - own) if needs_slope else 0.0


@compiled
def _separate_largest_variance(o: Objective, gradient: Floats, information: Floats) -> None:
    """Its derivatives are so far those by the common factor, which are the sum of all variances' times their values."""
    largest = o.moved[o.base]
    own = o.points[largest, o.base]
    for k in range(len(gradient)):
        if o.is_variance[k] and k != largest:
            gradient[largest] -= o.points[k, o.base] * gradient[k]
            for j in range(len(gradient)):
                information[largest, j] -= o.points[k, o.base] * information[k, j]
    gradient[largest] /= own
    for k in range(len(gradient)):
        if k != largest:
            information[largest, largest] -= o.is_variance[k] * o.points[k, o.base] * information[largest, k]
            information[k, largest] = information[largest, k] = information[largest, k] / own
    information[largest, largest] /= own * own


@compiled
def value_at(o: Objective, person: int, theta: Floats, limits: Limits) -> float:
    """The objective, or -inf where it is undefined. `add_derivatives` may follow."""
    base = o.base
    _fill_lanes(o, theta, o.typical[person], limits.lower[person], limits.upper[person])
    _run_block(o, o.filter.address, person, len(o.outputs) - 1)
    _sum_lanes(o, person, base - base % WIDTH)
    value: float = o.totals[base % WIDTH]
    if o.penalty[person, 2] > 0:
        for block in range(len(o.derived_outputs)):
            points, written, unused = o.points[0, block * o.derived.lanes :], o.derived_outputs[block], o.totals
            call(
                o.derived.address,
                (1, unused, o.in_order, 1, o.in_order, o.per_step, points, o.points.shape[1], o.table, written, unused),
            )
        value -= 0.5 * np.square(_penalty_residual(o, person, base))
    return -np.inf if np.isnan(value) else value


@compiled
def add_derivatives(o: Objective, person: int, gradient: Floats, information: Floats) -> bool:
    """Write the derivatives at the point last given to `value_at`, and say whether they are finite."""
    size, n_terms = len(o.moved), count_terms(o, person)
    for block in range(len(o.outputs) - 1):
        address = o.mean_filter if (block + 1) * o.filter.lanes <= o.n_of_mean else o.filter.address
        _run_block(o, address, person, block)
    base = _outputs_from(o, o.base)
    for row in range(0, size, TILE):
        left, left2 = _outputs_from(o, row), _outputs_from(o, row + WIDTH * (row + WIDTH < size))
        for column in range(0, row + 1, TILE):
            right, right2 = _outputs_from(o, column), _outputs_from(o, column + WIDTH * (column < row))
            address = o.grams[int(column < row), int(column + TILE > o.n_of_mean)]
            call(address, (n_terms, o.filter.lanes, base, left, left2, right, right2, o.origins[row:], o.products))
            for i in range(row, min(size, row + TILE)):
                for j in range(column, min(i + 1, column + TILE)):
                    product = o.products[i - row, j - column] * o.per_step[i] * o.per_step[j]
                    information[o.moved[i], o.moved[j]] = information[o.moved[j], o.moved[i]] = product
                if row == column:
                    gradient[o.moved[i]] = o.products[TILE, i - row] * o.per_step[i]
    if o.penalty[person, 2] > 0:
        residual = _penalty_residual(o, person, o.base)
        for i in range(size - len(gradient), size):
            slope, own = (_penalty_residual(o, person, i) - residual) * o.per_step[i], information[o.moved[i]]
            gradient[o.moved[i]] -= residual * slope
            for j in range(size - len(gradient), size):
                own[o.moved[j]] += slope * (_penalty_residual(o, person, j) - residual) * o.per_step[j]
    if o.base < size:
        _separate_largest_variance(o, gradient, information)
    finite = True
    for k in range(len(gradient)):
        finite = finite and np.isfinite(gradient[k] + information[k, k])
    return finite


@entry_point
def score_each(
    o: Objective, theta: Floats, limits: Limits, value: Floats, gradient: Floats, information: Floats
) -> None:
    for person in range(len(theta)):
        value[person] = value_at(o, person, theta[person], limits)
        add_derivatives(o, person, gradient[person], information[person])


@entry_point
def log_likelihood_each(o: Objective, points: Floats, values: Floats) -> None:
    """Write the log-likelihood at `points[person, i]` into `values[person, i]`, with a lane for each point."""
    n_points, lanes = points.shape[1], o.filter.lanes
    for person in range(len(points)):
        first = 0
        while first < n_points:
            for lane in range(lanes):
                for k in range(points.shape[2]):
                    o.points[k, lane] = points[person, min(first + lane, n_points - 1), k]
            _run_block(o, o.filter.address, person, 0)
            for lane in range(min(lanes, n_points - first)):
                if lane % WIDTH == 0:
                    _sum_lanes(o, person, lane)
                values[person, first + lane] = o.totals[lane % WIDTH]
            first += lanes
