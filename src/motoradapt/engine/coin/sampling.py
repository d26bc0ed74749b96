"""The draws that COIN needs for every particle on every trial, each in a time that does not grow with the session."""

import numpy as np
from numpy import float32 as f32
from numpy import int32 as i32

from motoradapt.base.arrays import Floats, Ints
from motoradapt.engine.coin.compiling import compiled, inlined
from motoradapt.engine.coin.vectors import (
    HALF,
    ONE,
    TWO,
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
from motoradapt.engine.kernels.jit import entry_point

PARTICLES = 100
ROW, _VECTOR = 112, 16
"""Particles in memory: a whole number of vectors. The last few are padding, which is never weighed or counted."""
BLOCK = 16
"""Tables are drawn at once for whole blocks of this many customers, and one by one for the rest."""
_CENTRE, _WIDTH, _LOG_WEIGHT, _MODE, _RATIO, _LEVEL = (ROW * i for i in range(6))


def log_coefficients(stickiness: float, customers: int) -> Floats:
    """`[b, k]`: the log coefficient of v^k in the product of (v + stickiness + i) over i below b blocks.

    Times v^k, it is in proportion to the chance that so many customers open k tables.
    """
    blocks = customers // BLOCK
    ratios = np.ones((blocks + 1, blocks * BLOCK + 2))
    _fill_ratios(float(stickiness), ratios, np.zeros(ratios.shape[1]), np.zeros(ratios.shape[1]))
    with np.errstate(divide="ignore"):
        backward = np.log(ratios, out=ratios)[:, ::-1]
    return np.cumsum(backward, axis=1, out=backward)[:, ::-1]


@entry_point
def _fill_ratios(stickiness: float, found: Floats, old: Floats, new: Floats) -> None:
    """Write the ratio of each coefficient to the next, since the coefficients themselves would overflow."""
    for n in range((len(found) - 1) * BLOCK):
        shift = stickiness + n
        for k in range(n):
            new[k + 1] = old[k + 1] * (shift + old[k]) / (shift + old[k + 1])
        new[n + 1] = shift + old[n]
        old, new = new, old
        if (n + 1) % BLOCK == 0:
            for k in range(n + 1):
                found[(n + 1) // BLOCK, k] = old[k + 1]


@inlined
def _in_whole_blocks(customers: Single) -> Single:
    return np.floor(customers * f32(1 / BLOCK)) * f32(BLOCK)


@inlined
def opens_table(weight: Single, others: Single, key: RandomKey, position: int) -> Single:
    """1 with chance weight / (weight + others), and otherwise 0."""
    return ONE if uniform(key, position) * (weight + others) <= weight else ZERO


@inlined
def hat(customers: Single, weight: Single, stickiness: Single) -> tuple[Single, Single]:
    """The mean number of tables, nearly, and the width of Stadlober's (1990) hat for a ratio of uniforms."""
    first, middle = weight / (weight + stickiness), weight + stickiness + HALF
    x = (customers - ONE) / middle
    series = x * (ONE - x * (HALF - x * (f32(1 / 3) - x * (f32(1 / 4) - x * f32(1 / 5)))))
    mean = first + weight * (series if x < f32(0.05) else log(ONE + x))
    variance = mean - first * first - weight * x * (weight / (middle + customers - ONE))
    return mean, f32(1.7156) * np.sqrt(abs(variance) + f32(0.6)) + f32(0.8990)


@compiled
def add_tables(
    tables: Singles,
    customers: Singles,
    shares: Singles,
    concentration: Single,
    stickiness: Single,
    coefficients: Floats,
    key: RandomKey,
    scratch: Singles,
    waiting: Ints,
) -> None:
    """Add, for each particle, the tables that its customers open and that stickiness did not open for them.

    With v = concentration · share, customer i opens such a table with chance v / (v + stickiness + i). If the
    `coefficients` are of no block at all, a coin is tossed for every customer.
    """
    most, most_left, has_blocks = i32(0), i32(0), f32(len(coefficients) > 1)
    for p in range(ROW):
        left = customers[p] - has_blocks * _in_whole_blocks(customers[p])
        most, most_left = max(most, i32(customers[p])), max(most_left, i32(left))
    for turn in range(most_left):
        for p in range(ROW):
            i = has_blocks * _in_whole_blocks(customers[p]) + f32(turn)
            opens = opens_table(concentration * shares[p], stickiness + i, key, turn * ROW + p)
            tables[p] += opens if i < customers[p] else ZERO
    if most < BLOCK or not has_blocks:
        return
    for p in range(ROW):
        whole, weight = _in_whole_blocks(customers[p]), concentration * shares[p]
        scratch[_CENTRE + p], scratch[_WIDTH + p] = hat(whole, weight, stickiness)
        scratch[_LOG_WEIGHT + p] = log(weight)
    count = 0
    for p in range(PARTICLES):
        blocks = int(customers[p]) // BLOCK
        if blocks:
            # The mode is one of the two whole numbers around the mean (Darroch 1964).
            below = min(int(scratch[_CENTRE + p]), blocks * BLOCK - 1)
            rises = coefficients[blocks, below + 1] + scratch[_LOG_WEIGHT + p] > coefficients[blocks, below]
            scratch[_MODE + p], waiting[count] = below + rises, p
            count += 1
    while count:
        key = subkey(key, 0)
        for i in range((count + _VECTOR - 1) & -_VECTOR):
            u = uniform(key, 2 * i)
            scratch[_RATIO + i], scratch[_LEVEL + i] = (uniform(key, 2 * i + 1) - HALF) / u, TWO * log(u)
        tried, count = count, 0
        for i in range(tried):
            p = waiting[i]
            blocks, mode = int(customers[p]) // BLOCK, int(scratch[_MODE + p])
            drawn = int(np.floor(scratch[_CENTRE + p] + HALF + scratch[_WIDTH + p] * scratch[_RATIO + i]))
            k = min(max(drawn, 0), blocks * BLOCK)
            level = coefficients[blocks, k] - coefficients[blocks, mode] + (k - mode) * scratch[_LOG_WEIGHT + p]
            is_kept = (k == drawn) & (scratch[_LEVEL + i] <= level)
            tables[p] += f32(k * is_kept)
            waiting[count] = p
            count += not is_kept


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


@inlined
def _try_within_unit(mean: Single, sd: Single, key: RandomKey, position: int) -> Single:
    """One try, or -1. The proposal is normal, exponential or uniform, whichever suits (Robert 1995)."""
    is_mirrored = mean > HALF
    low, span = (mean - ONE if is_mirrored else -mean) / sd, ONE / sd
    rate, u = (abs(low) + np.sqrt(low * low + f32(4))) * HALF, uniform(key, -1 - 2 * position)
    is_normal, is_tail = (low < ZERO) & (span > TWO), (low >= ZERO) & (span * rate > ONE)
    normal, tail, even = normals(key, position)[0] - low, -log(u) / rate, u * span
    step = normal if is_normal else tail if is_tail else even
    in_tail = (tail - ONE / rate) * (tail - ONE / rate)
    inside, outside = (low + even) * (low + even), even * (TWO * low + even)
    shortfall = ZERO if is_normal else in_tail if is_tail else inside if low < ZERO else outside
    is_kept = (step > ZERO) & (step < span) & (uniform(key, -2 - 2 * position) < exp(-HALF * shortfall))
    return (ONE - step * sd if is_mirrored else step * sd) if is_kept else -ONE


@compiled
def keep_within_unit(
    values: Singles, means: Singles, sds: Singles, size: int, key: RandomKey, scratch: Singles, waiting: Ints
) -> None:
    """Draw again those normal values that lie outside (0, 1], however little of their normal is inside.

    `means` and `sds` are spoilt.
    """
    count = 0
    for i in range(size):
        waiting[np.uint64(count)] = i
        count += (values[i] <= ZERO) | (values[i] > ONE)
    for i in range(count):
        means[i], sds[i] = means[np.uint64(waiting[i])], sds[np.uint64(waiting[i])]
    while count:
        key = subkey(key, 0)
        for i in range((count + _VECTOR - 1) & -_VECTOR):
            scratch[i] = _try_within_unit(means[i], sds[i], key, i)
        tried, count = count, 0
        for i in range(tried):
            at = np.uint64(count)
            values[np.uint64(waiting[i])] = scratch[i]
            waiting[at], means[at], sds[at] = waiting[i], means[i], sds[i]
            count += (scratch[i] <= ZERO) | (scratch[i] > ONE)
