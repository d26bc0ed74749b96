"""One ascent by Fisher scoring with Levenberg–Marquardt damping. The caller evaluates the points that it proposes.

A step d has the *promise* gradient·d − d·information·d / 2: the gain that the quadratic model predicts for it.
"""

from typing import NamedTuple

import numpy as np

from motoradapt.base.arrays import Bools, Floats
from motoradapt.engine.kernels.jit import compiled
from motoradapt.engine.likelihood import Limits, Tolerances
from motoradapt.engine.search.step import Step, new_step, take_step

VALUE, PROMISE, _DAMPING, _GROWTH, _IS_PLAIN, PINNED = range(6)
"""The entries of an ascent's `state`. A `PINNED` parameter, if not -1, is fixed while the others adjust to it."""
_LEAST_DAMPING = 1e-9
_LIGHT_DAMPING = 0.02
_FIRST_GROWTH = 4.0
_NEAR_OPTIMUM = 0.03
"""Steps that gain less than this are short enough to measure the curvature by."""
_ADJUSTED = 1.0
"""A pinned parameter is freed once a step of the others promises less than this."""
_LEAST_KEPT, _NEGLIGIBLE = 0.2, 0.01
"""A step may shrink a variance only to `_LEAST_KEPT` of its value, unless it is a `_NEGLIGIBLE` share of all noise."""


class Ascent(NamedTuple):
    """The `gradient` and `information` are those at `point`. `trial` is to be evaluated next."""

    point: Floats
    trial: Floats
    gradient: Floats
    information: Floats
    state: Floats


class Workspace(NamedTuple):
    """`change` is the fall in the gradient over the last step, and `predicted` is the fall that was expected."""

    is_variance: Bools
    step: Step
    predicted: Floats
    change: Floats


def new_ascent(size: int, *count: int) -> Ascent:
    return Ascent(*(np.zeros((*count, *shape)) for shape in ([size], [size], [size], [size, size], [PINNED + 1])))


def new_workspace(limits: Limits, is_variance: Bools) -> Workspace:
    return Workspace(is_variance, new_step(len(is_variance), limits), *np.zeros((2, len(is_variance))))


@compiled
def copy(source: Floats, target: Floats) -> None:
    for k in range(len(source)):
        target[k] = source[k]


@compiled
def squared_distance(metric: Floats, a: Floats, b: Floats) -> float:
    """(a − b)·metric·(a − b)."""
    total = 0.0
    for i in range(len(a)):
        row = 0.5 * metric[i, i] * (a[i] - b[i])
        for j in range(i):
            row += metric[i, j] * (a[j] - b[j])
        total += row * (a[i] - b[i])
    return 2 * total


@compiled
def _damping_scale(a: Ascent, typical: Floats, k: int) -> float:
    """Marquardt's scale for parameter k. Its floor keeps one with no information from leaping across its range."""
    return float(max(a.information[k, k], 1 / np.square(typical[k])))


@compiled
def begin(a: Ascent, tolerances: Tolerances, pinned: int) -> None:
    """Start a new ascent, whose first point is `trial`."""
    a.state[VALUE], a.state[PROMISE], a.state[PINNED] = -np.inf, np.inf, -1 if tolerances.is_plain else pinned
    a.state[_DAMPING], a.state[_GROWTH], a.state[_IS_PLAIN] = tolerances.damping, _FIRST_GROWTH, tolerances.is_plain


@compiled
def accept(a: Ascent, work: Workspace, value: float, gradient: Floats, information: Floats) -> None:
    """Move to the trial point, and damp the next step by how well this one kept its promise."""
    gain, promise = value - a.state[VALUE], a.state[PROMISE]
    if promise < np.inf:
        factor = 0.1 if gain > 0.75 * promise else 0.5 if gain > 0.4 * promise else 2.0 if gain > 0.2 * promise else 4.0
        a.state[_DAMPING] = max(a.state[_DAMPING] * factor, _LEAST_DAMPING)
    if a.state[_IS_PLAIN] or not (max(gain, promise) < _NEAR_OPTIMUM and _correct_curvature(a, work, gradient)):
        for k in range(len(gradient)):
            copy(information[k], a.information[k])
    a.state[VALUE], a.state[_GROWTH] = value, _FIRST_GROWTH
    copy(a.trial, a.point)
    copy(gradient, a.gradient)


@compiled
def _correct_curvature(a: Ascent, work: Workspace, gradient: Floats) -> bool:
    """Update the information by Powell's damped BFGS, and say whether that was possible.

    The information is only the expected curvature, so scoring alone converges slowly near the optimum.
    """
    size, expected, observed = len(gradient), 0.0, 0.0
    for i in range(size):
        work.predicted[i], work.change[i] = 0.0, a.gradient[i] - gradient[i]
        for j in range(size):
            work.predicted[i] += a.information[i, j] * (a.trial[j] - a.point[j])
        expected += work.predicted[i] * (a.trial[i] - a.point[i])
        observed += work.change[i] * (a.trial[i] - a.point[i])
    if not expected > 0:
        return False
    share = 1.0 if observed > 0.2 * expected else 0.8 * expected / (expected - observed)
    observed = share * observed + (1 - share) * expected
    for i in range(size):
        work.change[i] = (share * work.change[i] + (1 - share) * work.predicted[i]) / np.sqrt(observed)
        work.predicted[i] /= np.sqrt(expected)
    for i in range(size):
        for j in range(size):
            a.information[i, j] += work.change[i] * work.change[j] - work.predicted[i] * work.predicted[j]
    return True


@compiled
def reject(a: Ascent, typical: Floats) -> None:
    """The trial point was no better, so damp the next step enough to make it a good deal shorter."""
    damping, length = a.state[_DAMPING], 0.0
    for k in range(len(typical)):
        length += np.square(a.trial[k] - a.point[k]) * _damping_scale(a, typical, k)
    curvature = damping + squared_distance(a.information, a.trial, a.point) / length
    a.state[_DAMPING] = max(damping * a.state[_GROWTH], 1e-4, 0.0 if a.state[_IS_PLAIN] else damping + 0.6 * curvature)
    a.state[_GROWTH] *= 2


@compiled
def is_lightly_damped(a: Ascent) -> bool:
    """Whether the step is so near Newton's that its promise is a fair guide to all that is left to gain."""
    return bool(a.state[_DAMPING] < _LIGHT_DAMPING)


@compiled
def falls_short(a: Ascent, tolerances: Tolerances, value: float) -> bool:
    """Whether the ascent would end below `value`, even if it gained several times its promise."""
    return is_lightly_damped(a) and a.state[VALUE] + tolerances.optimism * a.state[PROMISE] < value


@compiled
def propose(
    a: Ascent, work: Workspace, lower: Floats, upper: Floats, typical: Floats, tolerances: Tolerances, cutoff: float
) -> bool:
    """Write the next `trial` point, and return False if the ascent has converged.

    A pinned parameter is not freed if the ascent `falls_short` of `cutoff`, so that the caller can abandon it.
    """
    size, noise = len(a.point), 0.0
    for k in range(size):
        noise += work.is_variance[k] * a.point[k]
    while True:
        for k in range(size):
            least, most = (a.point[k], a.point[k]) if k == a.state[PINNED] else (lower[k], upper[k])
            # The likelihood is far from quadratic in a variance that shrinks.
            is_limited = work.is_variance[k] and a.point[k] > _NEGLIGIBLE * noise and not tolerances.is_plain
            work.step.lower[k] = max(least, _LEAST_KEPT * a.point[k]) if is_limited else least
            work.step.upper[k], a.trial[k] = most, a.point[k]
            work.step.damping[k] = a.state[_DAMPING] * _damping_scale(a, typical, k)
        take_step(work.step, a.gradient, a.information, a.trial)
        promise = -0.5 * squared_distance(a.information, a.trial, a.point)
        for k in range(size):
            promise += a.gradient[k] * (a.trial[k] - a.point[k])
        a.state[PROMISE] = promise
        if a.state[PINNED] >= 0 and not promise >= _ADJUSTED:
            if falls_short(a, tolerances, cutoff):
                return True
            a.state[PINNED] = -1
        elif promise >= tolerances.tolerance:
            return True
        # Little promise under heavy damping says nothing, unless longer steps have just failed.
        elif a.state[_DAMPING] <= _LEAST_DAMPING or a.state[_GROWTH] > _FIRST_GROWTH:
            return False
        else:
            a.state[_DAMPING] = max(a.state[_DAMPING] / 1000, _LEAST_DAMPING)
