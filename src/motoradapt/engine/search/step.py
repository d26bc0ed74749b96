"""One step: the best of a quadratic model within bounds and linear constraints, by an active set."""

from typing import NamedTuple

import numpy as np

from motoradapt.base.arrays import Floats, Ints
from motoradapt.engine.kernels.jit import compiled
from motoradapt.engine.likelihood import Limits

_FREE, _AT_LOWER, _AT_UPPER = 0, 1, -1


class StepWorkspace(NamedTuple):
    """`at_bound` and `is_active` are the active set, of bounds and of rows. `gradient` follows the point."""

    at_bound: Ints
    is_active: Ints
    free: Ints
    active: Ints
    gradient: Floats
    move: Floats
    factor: Floats
    solved_rows: Floats
    row_factor: Floats
    multiplier: Floats


def step_workspace(size: int, n_rows: int) -> StepWorkspace:
    def integers(count: int) -> Ints:
        return np.zeros(count, dtype=np.int64)

    return StepWorkspace(
        at_bound=integers(size),
        is_active=integers(n_rows),
        free=integers(size),
        active=integers(n_rows),
        gradient=np.zeros(size),
        move=np.zeros(size),
        factor=np.zeros((size, size)),
        solved_rows=np.zeros((n_rows, size)),
        row_factor=np.zeros((n_rows, n_rows)),
        multiplier=np.zeros(n_rows),
    )


@compiled
def _cholesky(matrix: Floats, n: int) -> None:
    """Factor the first n rows in place. The diagonal holds the reciprocal of each pivot, or 0 for a dependent row."""
    for j in range(n):
        for i in range(j, n):  # a column's entries need not wait for one another
            rest = matrix[i, j]
            for k in range(j):
                rest -= matrix[i, k] * matrix[j, k]
            if j < i:
                matrix[i, j] = rest * matrix[j, j]
            else:
                matrix[i, i] = 1 / np.sqrt(rest) if rest > 1e-13 * matrix[i, i] else 0.0


@compiled
def _solve_lower(factor: Floats, vector: Floats, n: int) -> None:
    for i in range(n):
        rest = vector[i]
        for k in range(i):
            rest -= factor[i, k] * vector[k]
        vector[i] = rest * factor[i, i]


@compiled
def _solve_upper(factor: Floats, vector: Floats, n: int) -> None:
    for i in range(n - 1, -1, -1):
        rest = vector[i]
        for k in range(n - 1, i, -1):
            rest -= factor[k, i] * vector[k]
        vector[i] = rest * factor[i, i]


@compiled
def _dot(a: Floats, b: Floats, n: int) -> float:
    total = 0.0
    for k in range(n):
        total += a[k] * b[k]
    return total


@compiled
def make_feasible(limits: Limits, person: int, theta: Floats) -> bool:
    """Move a point into the limits by projecting on each in turn, and say whether that succeeded."""
    lower, upper, size = limits.lower[person], limits.upper[person], len(theta)
    for _ in range(200):
        for k in range(size):
            theta[k] = min(max(theta[k], lower[k]), upper[k])
        feasible = True
        for r in range(len(limits.least)):
            row = limits.rows[r]
            shortfall = limits.least[r] - _dot(row, theta, size)
            if not shortfall > 0:
                continue
            norm = 0.0
            for k in range(size):
                if (row[k] > 0 and theta[k] < upper[k]) or (row[k] < 0 and theta[k] > lower[k]):
                    norm += row[k] * row[k]
            if norm == 0 and shortfall < 1e-12:
                continue
            if norm == 0:
                return False
            feasible = False
            for k in range(size):
                # Slightly more than is needed, so that rounding cannot leave the constraint broken.
                theta[k] += row[k] * (shortfall + 3e-16 * abs(theta[k])) / norm
        if feasible:
            return True
    return False


@compiled
def _newton_move(work: StepWorkspace, rows: Floats, curvature: Floats) -> tuple[int, int]:
    """Write the Newton move of the n free parameters, and the Lagrange multipliers of the m active rows."""
    n = m = 0
    for k in range(len(work.at_bound)):
        if work.at_bound[k] == _FREE:
            work.free[n] = k
            n += 1
    for i in range(n):
        work.move[i] = work.gradient[work.free[i]]
        for j in range(i + 1):
            work.factor[i, j] = curvature[work.free[i], work.free[j]]
    _cholesky(work.factor, n)
    _solve_lower(work.factor, work.move, n)
    for r in range(len(rows)):
        if work.is_active[r]:
            work.active[m] = r
            solved = work.solved_rows[m]
            for i in range(n):
                solved[i] = rows[r, work.free[i]]
            _solve_lower(work.factor, solved, n)
            work.multiplier[m] = -_dot(solved, work.move, n)
            for other in range(m + 1):
                work.row_factor[m, other] = _dot(solved, work.solved_rows[other], n)
            m += 1
    _cholesky(work.row_factor, m)
    _solve_lower(work.row_factor, work.multiplier, m)
    _solve_upper(work.row_factor, work.multiplier, m)
    for a in range(m):
        for i in range(n):
            work.move[i] += work.multiplier[a] * work.solved_rows[a, i]
    _solve_upper(work.factor, work.move, n)
    return n, m


@compiled
def _advance(work: StepWorkspace, limits: Limits, person: int, curvature: Floats, point: Floats, n: int) -> bool:
    """Follow the move until a constraint stops it, make that constraint active, and say whether one did."""
    lower, upper = limits.lower[person], limits.upper[person]
    share, bound, stopping_row = 1.0, -1, -1
    # Where limits meet, rounding leaves moves that should be 0. Stopping for those would go round in circles.
    negligible = 0.0
    for i in range(n):
        negligible += 1e-20 * np.square(work.gradient[work.free[i]]) / curvature[work.free[i], work.free[i]]
    for i in range(n):
        k, move = work.free[i], work.move[i]
        space = (upper[k] if move > 0 else lower[k]) - point[k]
        if abs(space) < share * abs(move) and move * move * curvature[k, k] > negligible:
            share, bound = abs(space / move), i
    for r in range(len(limits.least)):
        approach = variance = 0.0
        for i in range(n):
            k = work.free[i]
            if limits.rows[r, k] != 0:
                approach -= limits.rows[r, k] * work.move[i]
                variance += np.square(limits.rows[r, k]) / curvature[k, k]
        space = max(_dot(limits.rows[r], point, len(point)) - limits.least[r], 0.0)
        if not work.is_active[r] and space < share * approach and approach * approach > negligible * variance:
            share, stopping_row = space / approach, r
    for i in range(n):
        point[work.free[i]] += share * work.move[i]
        for k in range(len(point)):
            work.gradient[k] -= curvature[work.free[i], k] * share * work.move[i]
    if stopping_row >= 0:
        work.is_active[stopping_row] = 1
    elif bound >= 0:
        k = work.free[bound]
        work.at_bound[k] = _AT_UPPER if work.move[bound] > 0 else _AT_LOWER
        point[k] = upper[k] if work.move[bound] > 0 else lower[k]
    return stopping_row >= 0 or bound >= 0


@compiled
def _release(work: StepWorkspace, limits: Limits, person: int, curvature: Floats, m: int) -> bool:
    """Drop an active constraint whose multiplier has the wrong sign, and say whether there was one."""
    for a in range(m):
        if work.multiplier[a] < 0:
            work.is_active[work.active[a]] = 0
            return True
    strongest, chosen = 1e-14, -1
    for k in range(len(work.at_bound)):
        if work.at_bound[k] != _FREE and limits.lower[person, k] < limits.upper[person, k]:
            slope = work.gradient[k]
            for a in range(m):
                slope += work.multiplier[a] * limits.rows[work.active[a], k]
            if slope * work.at_bound[k] > 0 and slope * slope / curvature[k, k] > strongest:
                strongest, chosen = slope * slope / curvature[k, k], k
    if chosen >= 0:
        work.at_bound[chosen] = _FREE
    return chosen >= 0


@compiled
def take_step(
    work: StepWorkspace, limits: Limits, person: int, gradient: Floats, curvature: Floats, point: Floats
) -> None:
    """Move a feasible `point` by the d that maximises gradient·d - d·curvature·d / 2 within the limits."""
    for k in range(len(point)):
        work.gradient[k] = gradient[k]
        at_lower, at_upper = point[k] <= limits.lower[person, k], point[k] >= limits.upper[person, k]
        work.at_bound[k] = _AT_LOWER if at_lower else _AT_UPPER if at_upper else _FREE
    for r in range(len(limits.least)):
        work.is_active[r] = _dot(limits.rows[r], point, len(point)) - limits.least[r] < 1e-14
    for _ in range(3 * (len(point) + len(limits.least)) + 5):
        n, m = _newton_move(work, limits.rows, curvature)
        if not _advance(work, limits, person, curvature, point, n) and not _release(work, limits, person, curvature, m):
            break
    make_feasible(limits, person, point)
