"""One run of COIN. docs/coin.md states the steps.

All particles lie in one array of fields. A field has a row for each context's slot, with an entry for each particle, so
that every step is a loop that vectorises. Slots that hold no context yet have no statistics, and so follow the prior.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32

from motoradapt.base.arrays import Floats, Ints
from motoradapt.engine.coin.compiling import carray, compiled, inlined, machine_code
from motoradapt.engine.coin.sampling import (
    PARTICLES,
    ROW,
    add_rows,
    add_tables,
    draw_dirichlet,
    keep_within_unit,
    normalise,
    opens_table,
)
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
from motoradapt.engine.kernels.jit import call
from motoradapt.engine.kernels.machine import aligned_zeros

MOST_CONTEXTS = MOST_CUES = 10
NO_CUE = -1
KINDS = ("baseline", "first", "opposite", "novel")
"""Contexts have no names that particles share, so each is known by the way that most of its perturbations went: as the
session's first did, or opposite. The context that the session began in is always of the kind `baseline`."""
LEARNED, OUTPUT, EXPLICIT, IMPLICIT, CONTEXTS, PROBABILITY = range(6)
WEIGHTED_STATE = PROBABILITY + len(KINDS)
N_DETAILS = WEIGHTED_STATE + len(KINDS)
"""The columns of a run. The last two sets have an entry for each kind.

`LEARNED` is the output less what comes from contexts that have had no feedback. That part is as often negative as
positive, but can have tails so heavy that a mean of runs would never settle.
"""

_GAMMA = f32(0.1)
_RECOUNTS, _REDRAWS = 8, 4
"""A rough run counts its tables afresh when the session has grown by one part in `_RECOUNTS`. It draws β and ω for a
new context or cue, and otherwise once in `_REDRAWS` trials: the old values are still a draw from their posterior."""
_SLOTS = MOST_CONTEXTS + 1
_FIELD = _SLOTS * ROW
# What a particle hands on to its copies. `_LOSS` is 1 - retention, and `_STAY` the current context's row of counts with
# its stickiness. The dynamics are a regression of y = x' - mean retention · x on x, kept as centred sums.
_EXISTS, _NOVEL, _WAYS, _STAY, _BETA, _MEAN, _VARIANCE, _LOSS, _DRIFT, _BIAS = (_FIELD * i for i in range(10))
_N, _X, _Y, _XX, _XY, _SEEN, _BIAS_SUM, _VISITS = (_FIELD * i for i in range(10, 18))
_PREDICTED, _PREDICTED_VARIANCE, _WEIGHT, _CURRENT, _TABLES, _TRANSITIONS = (_FIELD * i for i in range(18, 24))
_CUE_COUNTS = _TRANSITIONS + _SLOTS * _FIELD
_OMEGA = _CUE_COUNTS + MOST_CUES * _FIELD
_CUE_TABLES = _OMEGA + _FIELD
# What lasts for one trial.
_PRIOR, _DRAWN, _SHAPES, _SD, _NORMAL, _TOTAL = (_CUE_TABLES + _FIELD * i for i in range(1, 7))
_SIZE = _TOTAL + _FIELD + ROW
_ORDER, _OFFSPRING, _SPARE, _COUNT, _LIKELIEST, _WAITING = (ROW * i for i in range(6))

Pointer = Any
_POINTERS = ("float32", "float32", "int64", "float64", "float64", "float32", "int64", "float64", "float64")
_SIGNATURE = f"void({', '.join(f'CPointer({kind})' for kind in _POINTERS)}, int64, int64, int64, int64, uint64)"
"""That of `_run`."""


class Beliefs(NamedTuple):
    """The learner's parameters, as float32."""

    sd_process: Single
    mean_loss: Single
    retention_sd: Single
    drift_sd: Single
    alpha: Single
    stickiness: Single
    feedback_variance: Single
    alpha_cue: Single
    bias_sd: Single


@inlined
def _row(field: int, j: int, p: int) -> Any:
    """Unsigned, since Numba would check for an index from the end, and the loop would not vectorise."""
    return np.uint64(field + j * ROW + p)


@compiled
def _draw_parameters(s: Singles, index: Ints, size: int, b: Beliefs, key: RandomKey) -> None:
    for_retention, for_drift = (b.sd_process / b.retention_sd) ** 2, (b.sd_process / b.drift_sd) ** 2
    outside = np.int32(0)
    for i in range(size):
        shrunk = s[_N + i] * (for_drift / (s[_N + i] + for_drift)) * s[_X + i]
        variance = ONE / (for_retention + s[_XX + i] + shrunk * s[_X + i])
        mean, sd = b.mean_loss - (s[_XY + i] + shrunk * s[_Y + i]) * variance, b.sd_process * np.sqrt(variance)
        z, s[_NORMAL + i] = normals(key, i)
        s[_SHAPES + i], s[_SD + i], s[_LOSS + i] = mean, sd, mean + sd * z
        outside = max(outside, np.int32((s[_LOSS + i] <= ZERO) | (s[_LOSS + i] > ONE)))
    if outside:
        keep_within_unit(s[_LOSS:], s[_SHAPES:], s[_SD:], size, subkey(key, 1), s[_TOTAL:], index[_WAITING:])
    for i in range(size):
        variance, residual = ONE / (s[_N + i] + for_drift), s[_Y + i] - (b.mean_loss - s[_LOSS + i]) * s[_X + i]
        s[_DRIFT + i] = s[_N + i] * variance * residual + b.sd_process * np.sqrt(variance) * s[_NORMAL + i]
    key = subkey(key, 0)
    for i in range(size if b.bias_sd else 0):
        variance = ONE / (ONE / b.bias_sd**2 + s[_SEEN + i] / b.feedback_variance)
        s[_BIAS + i] = variance * s[_BIAS_SUM + i] / b.feedback_variance + np.sqrt(variance) * normals(key, i)[0]


@compiled
def _predict(s: Singles, size: int, b: Beliefs) -> None:
    for i in range(size):
        loss, exists = s[_LOSS + i], s[_EXISTS + i] > ZERO
        a, settled = ONE - loss, ONE / (loss * (TWO - loss))
        s[_PREDICTED + i] = a * s[_MEAN + i] + s[_DRIFT + i] if exists else s[_DRIFT + i] * settled * (TWO - loss)
        s[_PREDICTED_VARIANCE + i] = a * a * s[_VARIANCE + i] + b.sd_process**2 if exists else b.sd_process**2 * settled
        s[_PRIOR + i] = b.alpha * s[_BETA + i] + s[_STAY + i]


@compiled
def _forget_context(s: Singles, index: Ints, b: Beliefs, chain: Floats) -> None:
    """The prior becomes the stationary distribution, by the elimination of Grassmann, Taksar and Heyman (1985)."""
    for p in range(PARTICLES):
        size, found = index[_COUNT + p] + 1, chain[_SLOTS]
        for i in range(size):
            total = float(b.stickiness)
            for j in range(size):
                chain[i, j] = b.alpha * s[_BETA + j * ROW + p] + s[_TRANSITIONS + i * _FIELD + j * ROW + p]
                total += chain[i, j]
            for j in range(size):
                chain[i, j] /= total
        for k in range(size - 1, 0, -1):
            leaving = 0.0
            for j in range(k):
                leaving += chain[k, j]
            for i in range(k):
                chain[i, k] /= leaving
                for j in range(k):
                    chain[i, j] += chain[i, k] * chain[k, j]
        for k in range(size):
            found[k] = k == 0
            for i in range(k):
                found[k] += found[i] * chain[i, k]
            s[_PRIOR + k * ROW + p] = found[k]


@compiled
def _see_cue(s: Singles, slots: int, cue: int, b: Beliefs) -> None:
    for j in range(slots):
        for p in range(ROW):
            seen = b.alpha_cue * s[_OMEGA + cue * ROW + p] + s[_CUE_COUNTS + cue * _FIELD + j * ROW + p]
            s[_PRIOR + j * ROW + p] *= seen / (b.alpha_cue + s[_VISITS + j * ROW + p])


@compiled
def _weigh(s: Singles, size: int, feedback: Single, b: Beliefs) -> None:
    if np.isnan(feedback):
        for i in range(size):
            s[_WEIGHT + i] = s[_PRIOR + i]
        return
    for i in range(size):
        precision = ONE / (s[_PREDICTED_VARIANCE + i] + b.feedback_variance)
        surprise = HALF * precision * (feedback - s[_PREDICTED + i] - s[_BIAS + i]) ** 2
        s[_WEIGHT + i] = surprise - log(s[_PRIOR + i] * np.sqrt(precision)) if s[_PRIOR + i] > ZERO else f32(1e30)
    least = np.int32(2**30)
    for i in range(size):
        least = min(least, np.int32(min(s[_WEIGHT + i], f32(1e9))))  # whole numbers, whose minimum vectorises
    for i in range(size):
        s[_WEIGHT + i] = exp(f32(least) - s[_WEIGHT + i])


@compiled
def _report(s: Singles, slots: int, found: Floats) -> None:
    learned = ZERO
    for i in range(slots * ROW):
        learned += s[_PRIOR + i] * (s[_PREDICTED + i] + s[_BIAS + i]) if s[_SEEN + i] else ZERO
    found[LEARNED] = learned / PARTICLES


@compiled
def _report_details(s: Singles, index: Ints, slots: int, found: Floats) -> None:
    explicit = implicit = ZERO
    for p in range(PARTICLES):
        explicit += s[_row(_PREDICTED, index[_LIKELIEST + p], p)]
    for i in range(slots * ROW):
        implicit += s[_PRIOR + i] * s[_BIAS + i]
    found[EXPLICIT] = explicit / PARTICLES
    found[IMPLICIT] = found[OUTPUT] = implicit / PARTICLES
    for kind in range(len(KINDS)):
        probability = weighted = ZERO
        for i in range(slots * ROW):
            is_perturbed = (i >= ROW) & (TWO * abs(s[_WAYS + i]) > s[_SEEN + i])
            own = 1 + (s[_WAYS + i] < ZERO) if is_perturbed else 0 if s[_SEEN + i] else len(KINDS) - 1
            share = s[_PRIOR + i] if own == kind else ZERO
            probability, weighted = probability + share, weighted + share * s[_PREDICTED + i]
        found[PROBABILITY + kind], found[WEIGHTED_STATE + kind] = probability / PARTICLES, weighted / PARTICLES
        found[OUTPUT] += found[WEIGHTED_STATE + kind]


@compiled
def _copy(s: Singles, source: int, target: int, first: int, fields: int, rows: int) -> None:
    for field in range(fields):
        for j in range(rows):
            at = first + field * _FIELD + j * ROW
            s[np.uint64(at + target)] = s[np.uint64(at + source)]


@compiled
def _resample(s: Singles, index: Ints, slots: int, cues: int, key: RandomKey) -> None:
    """Systematically. Survivors stay where they are in memory, and `_ORDER` keeps copies beside their original."""
    add_rows(s[_TOTAL:], s[_WEIGHT:], slots)
    total, reached, taken, spare = 0.0, 0.0, 0, 0
    for p in range(PARTICLES):
        total += s[_TOTAL + p]
    step, start = PARTICLES / total, uniform(key, 0)
    for place in range(PARTICLES):
        p = index[_ORDER + place]
        reached += s[_TOTAL + p]
        until = min(int(reached * step + start), PARTICLES)
        index[_OFFSPRING + place], index[_WAITING + place], index[_SPARE + spare] = until - taken, p, p
        spare += until == taken
        taken = until
    taken = 0
    for place in range(PARTICLES):
        source = index[_WAITING + place]
        for copy in range(index[_OFFSPRING + place]):
            target = source
            if copy:
                spare -= 1
                target = index[_SPARE + spare]
                _copy(s, source, target, 0, _TRANSITIONS // _FIELD + slots, slots)
                _copy(s, source, target, _CUE_COUNTS, cues, slots)
                _copy(s, source, target, _OMEGA, 2 * min(cues, 1), cues + 1)
                index[_COUNT + target] = index[_COUNT + source]
            index[_ORDER + taken] = target
            taken += 1


@compiled
def _draw_contexts(s: Singles, index: Ints, slots: int, key: RandomKey) -> int:
    """Mark each particle's context in `_DRAWN`, and count those that are new."""
    add_rows(s[_TOTAL:], s[_WEIGHT:], slots)
    for p in range(ROW):
        s[_TOTAL + p], s[_SD + p] = s[_TOTAL + p] * uniform(key, p), ZERO
    for j in range(slots):
        for p in range(ROW):
            s[_TOTAL + p] -= s[_row(_WEIGHT, j, p)]
            s[_SD + p] += ONE if s[_TOTAL + p] > ZERO else ZERO
    new = 0
    for p in range(ROW):
        count = f32(index[_COUNT + p])
        s[_SD + p] = min(s[_SD + p], count, f32(MOST_CONTEXTS - 1)) if p < PARTICLES else -ONE
        index[_COUNT + p] += s[_SD + p] == count
        new += s[_SD + p] == count
    for j in range(min(slots + 1, _SLOTS)):
        for p in range(ROW):
            s[_row(_DRAWN, j, p)] = ONE if s[_SD + p] == f32(j) else ZERO
            s[_row(_NOVEL, j, p)] = ONE if (index[_COUNT + p] == j) & (0 < j < MOST_CONTEXTS) else ZERO
    return new


@compiled
def _count_step(s: Singles, slots: int, cue: int, way: int, b: Beliefs, key: RandomKey) -> None:
    """The step to the drawn context is one more customer, who may open a table. So is the cue."""
    for i in range(slots * ROW):
        s[_TABLES + i] += s[_DRAWN + i] * opens_table(b.alpha * s[_BETA + i], s[_STAY + i], key, i)
        s[_WAYS + i] += f32(way) * s[_DRAWN + i]
        s[_STAY + i] = b.stickiness * s[_DRAWN + i]
    for last in range(slots):
        for j in range(slots):
            for p in range(ROW):
                at = _row(_TRANSITIONS + last * _FIELD, j, p)
                s[at] += s[_row(_CURRENT, last, p)] * s[_row(_DRAWN, j, p)]
                s[_row(_STAY, j, p)] += s[_row(_DRAWN, last, p)] * s[at]
    for i in range(slots * ROW):
        s[_CURRENT + i] = s[_DRAWN + i]
    for j in range(slots if cue != NO_CUE else 0):
        for p in range(ROW):
            at, drawn = _row(_CUE_COUNTS + cue * _FIELD, j, p), s[_row(_DRAWN, j, p)]
            opens = opens_table(b.alpha_cue * s[_row(_OMEGA, cue, p)], s[at], key, _FIELD + p)
            s[_row(_CUE_TABLES, cue, p)] += drawn * opens
            s[at] += drawn
            s[_row(_VISITS, j, p)] += drawn


@compiled
def _note_likeliest(s: Singles, index: Ints, slots: int) -> None:
    for p in range(ROW):
        index[_LIKELIEST + p], s[_TOTAL + p] = 0, s[_WEIGHT + p]
    for j in range(1, slots):
        for p in range(ROW):
            weight = s[_row(_WEIGHT, j, p)]
            index[_LIKELIEST + p] = j if weight > s[_TOTAL + p] else index[_LIKELIEST + p]
            s[_TOTAL + p] = max(weight, s[_TOTAL + p])


@compiled
def _learn(s: Singles, size: int, feedback: Single, b: Beliefs, key: RandomKey) -> None:
    """Filter the drawn context, draw each context's last two states, and add those to its statistics."""
    is_seen, feedback = (ZERO, ZERO) if np.isnan(feedback) else (ONE, feedback)
    process = b.sd_process**2
    pull, narrowing = process / (process + b.feedback_variance), np.sqrt(ONE + process / b.feedback_variance)
    for i in range(size):
        seen, existed, a = s[_DRAWN + i] * is_seen, s[_EXISTS + i], ONE - s[_LOSS + i]
        predicted, spread, target = s[_PREDICTED + i], s[_PREDICTED_VARIANCE + i], feedback - s[_BIAS + i]
        precision, (z0, z1) = ONE / (spread + b.feedback_variance), normals(key, i)
        step = seen * precision * (target - predicted)
        mean, variance = predicted + spread * step, spread * precision * b.feedback_variance if seen else spread
        kept = (process + b.feedback_variance) * precision if seen else ONE
        x0 = s[_MEAN + i] + a * s[_VARIANCE + i] * step + np.sqrt(s[_VARIANCE + i] * kept if existed else variance) * z0
        x1 = a * x0 + s[_DRIFT + i]
        x1 += seen * pull * (target - x1) + (b.sd_process / narrowing if seen else b.sd_process) * z1
        x1 = x1 if existed else x0 + mean
        dx, dy = existed * (x0 - s[_X + i]), existed * (x1 - x0 + b.mean_loss * x0 - s[_Y + i])
        share = ONE / (s[_N + i] + ONE)
        s[_N + i] += existed
        s[_X + i] += share * dx
        s[_Y + i] += share * dy
        s[_XX + i] += (ONE - share) * dx * dx
        s[_XY + i] += (ONE - share) * dx * dy
        s[_SEEN + i] += seen
        s[_BIAS_SUM + i] += seen * (feedback - x1)
        exists = max(existed, s[_DRAWN + i])
        s[_EXISTS + i], s[_MEAN + i], s[_VARIANCE + i] = exists, exists * mean, exists * variance


@compiled
def _recount_tables(
    s: Singles, index: Ints, slots: int, cues: int, b: Beliefs, sticky: Floats, plain: Floats, key: RandomKey
) -> None:
    """Given β and ω. A context or cue that is new has one customer, who opens a table whatever its share was."""
    scratch, waiting = s[_TOTAL:], index[_WAITING:]
    for i in range(slots * ROW):
        s[_TABLES + i] = ZERO
    for i in range(cues * ROW):
        s[_CUE_TABLES + i] = ZERO
    for j in range(slots - 1):
        tables, shares = s[_TABLES + j * ROW :], s[_BETA + j * ROW :]
        for i in range(slots - 1):
            customers, own = s[_TRANSITIONS + i * _FIELD + j * ROW :], subkey(key, i * _SLOTS + j)
            stickiness, coefficients = (b.stickiness, sticky) if i == j else (ZERO, plain)
            add_tables(tables, customers, shares, b.alpha, stickiness, coefficients, own, scratch, waiting)
            for p in range(PARTICLES if i == j == 0 else 0):
                tables[p] = max(tables[p], ONE)
        for q in range(cues):
            customers, own = s[_CUE_COUNTS + q * _FIELD + j * ROW :], subkey(key, (_SLOTS + q) * _SLOTS + j)
            tables, shares = s[_CUE_TABLES + q * ROW :], s[_OMEGA + q * ROW :]
            add_tables(tables, customers, shares, b.alpha_cue, ZERO, plain, own, scratch, waiting)


@compiled
def _draw_popularities(s: Singles, index: Ints, slots: int, cues: int, key: RandomKey) -> None:
    """Draw β and ω, given the tables."""
    for i in range(slots * ROW):
        s[_SHAPES + i] = s[_TABLES + i] + _GAMMA * s[_NOVEL + i]
    draw_dirichlet(s[_BETA:], s[_SHAPES:], slots, subkey(key, 0), s[_TOTAL:], index[_WAITING:])
    if cues:
        for i in range((cues + 1) * ROW):
            s[_SHAPES + i] = s[_CUE_TABLES + i] if i < cues * ROW else _GAMMA
        draw_dirichlet(s[_OMEGA:], s[_SHAPES:], cues + 1, subkey(key, 1), s[_TOTAL:], index[_WAITING:])


def run(
    beliefs: Beliefs, feedback: Floats, trials: Ints, sticky: Floats, plain: Floats, seed: int, columns: int
) -> Floats:
    """`[trial, column]` of one run, with all `N_DETAILS` columns or only the first.

    `feedback` is NaN on a channel trial. `trials` has each trial's cue (numbered as they first appear), whether it is
    erased, and the sign of its perturbation. `sticky` and `plain` are `log_coefficients` with and without stickiness.
    If they are of no block at all, the run is *rough*, which takes under half the time and is a little biased.
    """
    found = np.zeros((len(feedback), columns))
    arrays = [np.array(beliefs, f32), np.array(feedback, f32), np.array(trials, np.int64, order="C"), sticky, plain]
    work = (
        aligned_zeros(_SIZE, kind=f32),
        aligned_zeros(_WAITING + _FIELD, kind=np.int64),
        np.zeros((_SLOTS + 1, _SLOTS)),
    )
    call(machine_code(_run, _SIGNATURE), (*arrays, *work, found, *found.shape, *sticky.shape, seed))
    return found


def _run(
    beliefs: Pointer,
    feedback: Pointer,
    trials_at: Pointer,
    sticky_at: Pointer,
    plain_at: Pointer,
    s_at: Pointer,
    index_at: Pointer,
    chain_at: Pointer,
    found_at: Pointer,
    n_trials: int,
    columns: int,
    blocks: int,
    tables: int,
    seed: RandomKey,
) -> None:
    """`run`, as a C function of its arrays' addresses and sizes."""
    b = Beliefs(
        beliefs[0], beliefs[1], beliefs[2], beliefs[3], beliefs[4], beliefs[5], beliefs[6], beliefs[7], beliefs[8]
    )
    trials, found = carray(trials_at, (n_trials, 3)), carray(found_at, (n_trials, columns))
    sticky, plain = carray(sticky_at, (blocks, tables)), carray(plain_at, (blocks, tables))
    s, index = carray(s_at, _SIZE), carray(index_at, _WAITING + _FIELD)
    chain = carray(chain_at, (_SLOTS + 1, _SLOTS))
    for p in range(PARTICLES):
        index[_ORDER + p], s[_BETA + p], s[_OMEGA + p], s[_CURRENT + p] = p, ONE, ONE, ONE
    slots, cues = int(np.int64(1)), int(np.int64(0))  # as literals, Numba would compile each step twice
    recount = 0
    for n in range(n_trials):
        key, cue, size = subkey(seed, n), trials[n, 0], slots * ROW
        _draw_parameters(s, index, size, b, subkey(key, 0))
        _predict(s, size, b)
        if trials[n, 1]:
            _forget_context(s, index, b, chain)
        normalise(s[_PRIOR:], slots, s[_TOTAL:])
        if cue != NO_CUE:
            _see_cue(s, slots, cue, b)
        _weigh(s, size, feedback[n], b)
        if cue != NO_CUE:
            normalise(s[_PRIOR:], slots, s[_TOTAL:])
        _report(s, slots, found[n])
        if columns > 1:
            _report_details(s, index, slots, found[n])
        if cue != NO_CUE or not np.isnan(feedback[n]):
            _resample(s, index, slots, cues, subkey(key, 1))
        if columns > 1:
            _note_likeliest(s, index, slots)
        new = _draw_contexts(s, index, slots, subkey(key, 2)) + (cue == cues)
        most, total = 0, 0
        for p in range(PARTICLES):
            most, total = max(most, index[_COUNT + p]), total + index[_COUNT + p]
        _count_step(s, most, cue, trials[n, 2], b, subkey(key, 3))
        _learn(s, most * ROW, feedback[n], b, subkey(key, 5))
        if columns > 1:
            found[n, CONTEXTS] = total / PARTICLES
        slots, cues = most + 1, max(cues, cue + 1)
        if n == recount:
            _recount_tables(s, index, slots, cues, b, sticky, plain, subkey(key, 6))
            recount += 1 if blocks > 1 else 1 + n // _RECOUNTS
        if new or blocks > 1 or n % _REDRAWS == 0:
            _draw_popularities(s, index, slots, cues, subkey(key, 4))
