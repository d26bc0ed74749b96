"""One step: the best of a quadratic model within bounds and linear constraints, by an active set.

The *entries* of a step are the parameters, and then the slack of each constraint. A free entry has a move, and one that
is held at a limit has a Lagrange multiplier. The `tableau` gives that for every entry in its last row, and in row j how
it would change with entry j's other quantity. So one pivot frees an entry or holds it.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from motoradapt.base.arrays import Floats, Ints
from motoradapt.engine.kernels.assembly import WIDEST, Writer
from motoradapt.engine.kernels.jit import call, compiled
from motoradapt.engine.kernels.machine import address_of, aligned_zeros
from motoradapt.engine.likelihood import Limits

_FREE, _AT_LOWER, _AT_UPPER = 0, 1, -1
_ROUNDING = 1e-13


class Step(NamedTuple):
    """The caller writes the parameters' `lower` and `upper` limits, and the `damping` that adds to their curvature.

    `largest` is the greatest pivot that each entry has had while it was free.
    """

    lower: Floats
    upper: Floats
    damping: Floats
    rows: Floats
    least: Floats
    value: Floats
    held: Ints
    largest: Floats
    tableau: Floats
    spare: Floats
    pivot: int


def new_step(size: int, limits: Limits) -> Step:
    count = size + len(limits.least)
    return Step(
        np.zeros(count),
        np.full(count, np.inf),
        np.zeros(size),
        limits.rows,
        limits.least,
        value=np.zeros(count),
        held=np.zeros(count, dtype=np.int64),
        largest=np.zeros(count),
        tableau=aligned_zeros(count + 1, WIDEST * (count // WIDEST + 1)),
        spare=np.zeros(count + 1),
        pivot=_pivot_address(),
    )


@cache
def _pivot_address() -> int:
    """`scan(n_rows, n_vectors, k, tableau, spare)`: exchange entry k's move and multiplier."""
    w = Writer(WIDEST, WIDEST)
    op, one = w.compute, w.constant(1)

    def row(i: str) -> str:
        return w.offset("%tableau", w.new(f"mul i64 {i}, %n_vectors"), WIDEST)

    inverse = op("div", one, w.load_into_all_lanes(w.offset(row("%k"), "%k", 1), 0))
    with w.loop("%n_rows") as i:
        entry = w.new(f"load double, ptr {w.offset(row(i), '%k', 1)}")
        w.lines.append(f"store double {entry}, ptr {w.offset('%spare', i, 1)}")
    with w.loop("%n_vectors") as part:
        lane = w.new(f"sub i64 %k, {w.new(f'mul i64 {part}, {WIDEST}')}")
        is_k = op("eq", w.in_all_lanes(w.new(f"sitofp i64 {lane} to double")), w.constants(range(WIDEST)))
        own, kept = w.offset(row("%k"), part, WIDEST), op("sub", one, is_k)
        scaled = op("mul", op("where", is_k, one, w.load(own, 0)), inverse)
        with w.loop("%n_rows") as i:
            place, factor = w.offset(row(i), part, WIDEST), w.load_into_all_lanes(w.offset("%spare", i, 1), 0)
            w.store(op("sub", op("mul", w.load(place, 0), kept), op("mul", factor, scaled)), place, 0)
        w.store(scaled, own, 0)
    return address_of(w.function("i64 %n_rows, i64 %n_vectors, i64 %k, ptr noalias %tableau, ptr noalias %spare"))


@compiled
def _pivot(s: Step, k: int) -> None:
    call(s.pivot, (len(s.tableau), s.tableau.shape[1] // WIDEST, k, s.tableau, s.spare))


@compiled
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@compiled
def make_feasible(s: Step, lower: Floats, upper: Floats, theta: Floats) -> bool:
    """Move a point into the limits by projecting on each in turn, and say whether that succeeded."""
    for _ in range(200):
        for k in range(len(theta)):
            theta[k] = min(max(theta[k], lower[k]), upper[k])
        feasible = True
        for r in range(len(s.least)):
            row = s.rows[r]
            shortfall = s.least[r] - _dot(row, theta)
            if not shortfall > 0:
                continue
            norm = 0.0
            for k in range(len(theta)):
                if (row[k] > 0 and theta[k] < upper[k]) or (row[k] < 0 and theta[k] > lower[k]):
                    norm += row[k] * row[k]
            if norm == 0 and shortfall < 1e-12:
                continue
            if norm == 0:
                return False
            feasible = False
            for k in range(len(theta)):
                # Slightly more than is needed, so that rounding cannot leave the constraint broken.
                theta[k] += row[k] * (shortfall + 3e-16 * abs(theta[k])) / norm
        if feasible:
            return True
    return False


@compiled
def _advance(s: Step) -> int:
    """Follow the moves until a limit stops an entry. Returns that entry, which is now held, or else -1."""
    moves, share, stopped = s.tableau[-1], 1.0, -1
    for k in range(len(s.value)):
        if s.held[k] == _FREE:
            s.largest[k] = max(s.largest[k], s.tableau[k, k])
            # Where limits meet, they leave an entry no freedom, and its move is only rounding.
            if s.tableau[k, k] <= _ROUNDING * s.largest[k]:
                moves[k] = 0
            room = max(s.upper[k] - s.value[k] if moves[k] > 0 else s.value[k] - s.lower[k], 0.0)
            if room < share * abs(moves[k]):
                share, stopped = room / abs(moves[k]), k
    is_rising = stopped >= 0 and moves[stopped] > 0
    for k in range(len(s.value)):
        if s.held[k] == _FREE:
            s.value[k] += share * moves[k]
            moves[k] *= 1 - share
    if stopped >= 0:
        s.held[stopped] = _AT_UPPER if is_rising else _AT_LOWER
        s.value[stopped] = s.upper[stopped] if is_rising else s.lower[stopped]
    return stopped


@compiled
def _release(s: Step) -> int:
    """Free the held entry that would gain most by it. Returns that entry, or else -1."""
    multipliers, strongest, chosen = s.tableau[-1], 1e-14, -1
    for k in range(len(s.value)):
        if multipliers[k] * s.held[k] < 0 and s.lower[k] < s.upper[k]:
            gain = np.square(multipliers[k]) / s.tableau[k, k]
            if strongest < gain < np.inf:
                strongest, chosen = gain, k
    if chosen >= 0:
        s.held[chosen] = _FREE
    return chosen


@compiled
def take_step(s: Step, gradient: Floats, curvature: Floats, point: Floats) -> None:
    """Move a feasible `point` by the d that maximises gradient·d - d·curvature·d / 2 within the limits."""
    size, count = len(point), len(s.value)
    for k in range(size):
        for j in range(size):
            s.tableau[k, j] = curvature[k, j]
        s.tableau[k, k] += s.damping[k]
        s.value[k], s.largest[k], s.tableau[count, k] = point[k], 0, -gradient[k]
    for k in range(size, count):
        row = s.rows[k - size]
        for j in range(size):
            s.tableau[j, k], s.tableau[k, j] = row[j], -row[j]
        for j in range(size, count + 1):
            s.tableau[j, k] = 0
        s.value[k], s.largest[k], s.held[k] = _dot(row, point) - s.least[k - size], 0, _FREE
    for k in range(size):
        s.held[k] = _AT_LOWER if point[k] <= s.lower[k] else _AT_UPPER if point[k] >= s.upper[k] else _FREE
        if s.held[k] == _FREE:
            _pivot(s, k)
    for _ in range(3 * count + 5):
        changed = _advance(s)
        changed = _release(s) if changed < 0 else changed
        if changed < 0:
            break
        _pivot(s, changed)
    for k in range(size):
        point[k] = s.value[k]
    make_feasible(s, s.lower, s.upper, point)
