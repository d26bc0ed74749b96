"""The draws that COIN needs for every particle on every trial."""

import math

import numpy as np
from numpy import float32 as f32
from numpy import int32 as i32

from motoradapt.base.arrays import Ints
from motoradapt.engine.coin.compiling import compiled, inlined
from motoradapt.engine.coin.vectors import (
    HALF,
    ONE,
    ZERO,
    RandomKey,
    Single,
    Singles,
    exp,
    log,
    normals,
    subkey,
    uniform,
)

PARTICLES = 100
ROW = 112
"""Particles in memory: a whole number of vectors. The last few are padding, which is never weighed or counted."""
_VECTOR = 16


@inlined
def opens_table(weight: Single, others: Single, key: RandomKey, position: int) -> Single:
    """1 with chance weight / (weight + others), and otherwise 0."""
    return ONE if uniform(key, position) * (weight + others) <= weight else ZERO


@compiled
def add_tables(
    tables: Singles, customers: Singles, shares: Singles, concentration: Single, stickiness: Single, key: RandomKey
) -> None:
    """Add, for each particle, the tables that its customers open and that stickiness did not open for them.

    With v = concentration · share, customer i opens such a table with chance v / (v + stickiness + i).
    """
    most = i32(0)
    for p in range(ROW):
        most = max(most, i32(customers[p]))
    for i in range(most):
        for p in range(ROW):
            opens = opens_table(concentration * shares[p], stickiness + f32(i), key, i * ROW + p)
            tables[p] += opens if f32(i) < customers[p] else ZERO


@compiled
def _try_gammas(found: Singles, shapes: Singles, count: int, key: RandomKey) -> None:
    """One try of Marsaglia and Tsang's (2000) method for each, or -1. A shape of 0 gives 0."""
    half = (count + 2 * _VECTOR - 1) // (2 * _VECTOR) * _VECTOR
    for i in range(half):
        found[i], found[np.uint64(half + i)] = normals(key, i)
    for i in range((count + _VECTOR - 1) & -_VECTOR):
        shape, z = shapes[i], found[i]
        d = (shape + ONE if shape < ONE else shape) - f32(1 / 3)
        root = ONE + z / np.sqrt(f32(9) * d)
        cube = root * root * root
        spare = log(uniform(key, -1 - i)) - (HALF * z * z + d * (ONE - cube + log(abs(cube))))
        # Where the try is kept, what it had to spare is the log of a new uniform draw.
        shrunk = exp(max(spare / shape, f32(-45))) if shape < ONE else ONE
        found[i] = (d * cube * shrunk if (root > ZERO) & (spare < ZERO) else -ONE) if shape > ZERO else ZERO


@compiled
def draw_dirichlet(
    shares: Singles, shapes: Singles, rows: int, key: RandomKey, scratch: Singles, waiting: Ints
) -> None:
    """For each particle, over its entries in the first `rows`. `scratch` needs one row more, and `shapes` is spoilt."""
    _try_gammas(scratch, shapes, rows * ROW, key)
    for i in range(rows * ROW):
        shares[i] = scratch[i]
    count = 0
    for i in range(rows * ROW):
        if shares[i] < ZERO:
            waiting[count], shapes[count] = i, shapes[i]
            count += 1
    while count:
        key = subkey(key, 0)
        _try_gammas(scratch, shapes, count, key)
        tried, count = count, 0
        for i in range(tried):
            shares[waiting[i]], waiting[count], shapes[count] = scratch[i], waiting[i], shapes[i]
            count += scratch[i] < ZERO
    normalise(shares, rows, scratch)


@compiled
def add_rows(totals: Singles, values: Singles, rows: int) -> None:
    for p in range(ROW):
        totals[p] = values[p]
    for j in range(1, rows):
        for p in range(ROW):
            totals[p] += values[j * ROW + p]


@compiled
def normalise(values: Singles, rows: int, totals: Singles) -> None:
    """Make each particle's entries sum to 1. `totals` is left holding what they summed to."""
    add_rows(totals, values, rows)
    for j in range(rows):
        for p in range(ROW):
            values[j * ROW + p] /= max(totals[p], f32(1e-36))


@compiled
def normal_within_unit(mean: float, sd: float, key: RandomKey) -> float:
    """A normal cut to [0, 1], however little of it lies there (Robert 1995)."""
    is_mirrored = mean > 0.5
    low, span = (mean - 1 if is_mirrored else -mean) / sd, 1 / sd
    rate, nearest = (low + math.sqrt(low * low + 4)) / 2, max(low, 0.0)
    while True:
        key = subkey(key, 0)
        if low < 0 and span > 2:
            step, chance = normals(key, 1)[0] - low, 1.0
        elif low >= 0 and span * rate > 1:
            step = -log(uniform(key, 1)) / rate
            chance = exp(f32(-((low + step - rate) ** 2) / 2))
        else:
            step = uniform(key, 1) * span
            chance = exp(f32((nearest**2 - (low + step) ** 2) / 2))
        if 0 < step < span and uniform(key, 0) < chance:
            return float(1 - step * sd if is_mirrored else step * sd)
