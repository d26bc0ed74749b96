"""COIN step by step as docs/coin.md states it: one particle and one draw at a time, in double precision."""

# Numba has only the old random functions.
# ruff: noqa: NPY002

import math

import numpy as np
from numba import njit

P, K = 100, 10
GAMMA = 0.1
BETA, OMEGA, M, V, A, D, B, H0, H1, H00, H01, H11, G, G_N, M_HAT, V_HAT, WEIGHT = range(17)
COUNT, CONTEXT, LIKELIEST = range(3)
USUAL = {
    "sd_process": 0.0089,
    "retention_mean": 0.9425,
    "retention_sd": 1 / 837.1,
    "drift_sd": 1 / 1222.7,
    "alpha": 8.955,
    "rho": 0.2501,
    "sd_motor": 0.0182,
    "alpha_cue": 25.0,
    "bias_sd": 0.0,
}

_compiled = njit(error_model="numpy", no_cfunc_wrapper=True)


@_compiled
def tables(weight, customers):
    count = min(customers, 1)
    for i in range(1, customers):
        count += np.random.random() < weight / (weight + i)
    return count


@_compiled
def stationary(matrix):
    """Every row of a high power of the matrix."""
    size = len(matrix)
    for _ in range(24):
        square = np.zeros((size, size))
        for i in range(size):
            total = 0.0
            for j in range(size):
                for k in range(size):
                    square[i, j] += matrix[i, k] * matrix[k, j]
                total += square[i, j]
            for j in range(size):
                square[i, j] /= total
        matrix = square
    return matrix[0]


@_compiled
def dirichlet(shares, shapes, size):
    total = 0.0
    for j in range(size):
        shares[j] = np.random.gamma(shapes[j], 1.0) if shapes[j] else 0.0
        total += shares[j]
    for j in range(size):
        shares[j] /= total


@_compiled
def _run(perturbation, cues, erased, seed, sd_q, mu_a, sd_a, sd_d, alpha, rho, sd_m, alpha_q, sd_b):
    np.random.seed(seed)
    normal, q2, r2, kappa = np.random.standard_normal, sd_q**2, 0.03**2 + sd_m**2, alpha * rho / (1 - rho)
    s, old_s = np.zeros((P, 17, K + 1)), np.zeros((P, 17, K + 1))
    counts, old_counts = np.zeros((P, 2, K + 1, K + 1), np.int64), np.zeros((P, 2, K + 1, K + 1), np.int64)
    who, old_who = np.zeros((P, 3), np.int64), np.zeros((P, 3), np.int64)
    found, weights, shapes, seen = np.zeros((len(perturbation), 4)), np.zeros(P), np.zeros(K + 1), 0
    for p in range(P):
        s[p, BETA, 0] = s[p, OMEGA, 0] = 1
    for n in range(len(perturbation)):
        f, q, has_f = perturbation[n] + math.sqrt(r2) * normal(), cues[n], not math.isnan(perturbation[n])
        highest = -np.inf
        for p in range(P):
            x, size, c = s[p], who[p, COUNT] + 1, who[p, CONTEXT]
            for j in range(size):  # the parameters, which end the trial before
                l00, l01, l11 = 1 / sd_a**2 + x[H00, j] / q2, x[H01, j] / q2, 1 / sd_d**2 + x[H11, j] / q2
                h0, h1, determinant = mu_a / sd_a**2 + x[H0, j] / q2, x[H1, j] / q2, l00 * l11 - l01**2
                x[A, j] = -1
                while not 0 <= x[A, j] < 1:
                    x[A, j] = (l11 * h0 - l01 * h1) / determinant + math.sqrt(l11 / determinant) * normal()
                x[D, j] = (h1 - l01 * x[A, j]) / l11 + normal() / math.sqrt(l11)
                if sd_b:
                    variance = 1 / (1 / sd_b**2 + x[G_N, j] / r2)
                    x[B, j] = variance * x[G, j] / r2 + math.sqrt(variance) * normal()
            matrix = np.zeros((size if erased[n] else 1, size))
            for i in range(len(matrix)):
                row = i if erased[n] else c
                for j in range(size):
                    matrix[i, j] = alpha * x[BETA, j] + counts[p, 0, row, j] + kappa * (j == row)
                total = matrix[i].sum()
                for j in range(size):
                    matrix[i, j] /= total
            prior = stationary(matrix) if erased[n] else matrix[0]
            for j in range(size if q >= 0 else 0):
                prior[j] *= (alpha_q * x[OMEGA, q] + counts[p, 1, j, q]) / (alpha_q + counts[p, 1, j].sum())
            total = prior.sum()
            for j in range(size):
                a, d, is_novel = x[A, j], x[D, j], j == size - 1
                x[M_HAT, j] = d / (1 - a) if is_novel else a * x[M, j] + d
                x[V_HAT, j] = q2 / (1 - a * a) if is_novel else a * a * x[V, j] + q2
                found[n, 0] += prior[j] / total * (x[M_HAT, j] + x[B, j]) / P
                found[n, 2] += prior[j] / total * x[B, j] / P
                x[WEIGHT, j] = np.log(prior[j])
                if has_f:
                    variance = x[V_HAT, j] + r2
                    x[WEIGHT, j] -= ((f - x[M_HAT, j] - x[B, j]) ** 2 / variance + math.log(variance)) / 2
                highest = max(highest, x[WEIGHT, j])
            found[n, 1] += x[M_HAT, who[p, LIKELIEST]] / P
        for p in range(P):
            weights[p], who[p, LIKELIEST] = 0, 0
            for j in range(who[p, COUNT] + 1):
                s[p, WEIGHT, j] = math.exp(s[p, WEIGHT, j] - highest)
                weights[p] += s[p, WEIGHT, j]
                if s[p, WEIGHT, j] > s[p, WEIGHT, who[p, LIKELIEST]]:
                    who[p, LIKELIEST] = j
        if has_f or q >= 0:
            s, old_s, counts, old_counts, who, old_who = old_s, s, old_counts, counts, old_who, who
            start, total, source, reached = np.random.random(), weights.sum(), 0, weights[0]
            for p in range(P):
                while reached < (p + start) / P * total and source < P - 1:
                    source += 1
                    reached += weights[source]
                for j in range(K + 1):
                    for i in range(17):
                        s[p, i, j] = old_s[source, i, j]
                    for i in range(K + 1):
                        counts[p, 0, j, i], counts[p, 1, j, i] = (
                            old_counts[source, 0, j, i],
                            old_counts[source, 1, j, i],
                        )
                for i in range(3):
                    who[p, i] = old_who[source, i]
        is_new_cue = q == seen
        seen += is_new_cue
        for p in range(P):
            x, existed, c = s[p], who[p, COUNT], who[p, CONTEXT]
            left, k = np.random.random() * x[WEIGHT, : existed + 1].sum(), 0
            while left > x[WEIGHT, k] and k < existed:
                left -= x[WEIGHT, k]
                k += 1
            size = existed + (k == existed)
            if k == existed and size < K:
                share = np.random.beta(1.0, GAMMA)
                x[BETA, k], x[BETA, k + 1] = x[BETA, k] * share, x[BETA, k] * (1 - share)
            if is_new_cue:
                share = np.random.beta(1.0, GAMMA)
                x[OMEGA, q], x[OMEGA, q + 1] = x[OMEGA, q] * share, x[OMEGA, q] * (1 - share)
            for j in range(size):
                a, mean, variance, learns = x[A, j], x[M_HAT, j], x[V_HAT, j], has_f and j == k
                if learns:
                    gain = variance / (variance + r2)
                    mean, variance = mean + gain * (f - mean - x[B, j]), (1 - gain) * variance
                if j < existed:
                    back = a * x[V, j] / x[V_HAT, j]
                    spread = math.sqrt(x[V, j] + back**2 * (variance - x[V_HAT, j]))
                    x0 = x[M, j] + back * (mean - x[M_HAT, j]) + spread * normal()
                    both = 1 / (1 / q2 + learns / r2)
                    x1 = both * ((a * x0 + x[D, j]) / q2 + ((f - x[B, j]) / r2 if learns else 0))
                    x1 += math.sqrt(both) * normal()
                    for field, value in ((H0, x1 * x0), (H1, x1), (H00, x0 * x0), (H01, x0), (H11, 1.0)):
                        x[field, j] += value
                else:
                    x1 = mean + math.sqrt(variance) * normal()
                x[M, j], x[V, j] = mean, variance
                if learns:
                    x[G, j] += f - x1
                    x[G_N, j] += 1
            counts[p, 0, c, k] += 1
            who[p, COUNT], who[p, CONTEXT] = size, k
            found[n, 3] += size / P
            for j in range(size):
                shapes[j] = 0
                for i in range(size):
                    count = tables(alpha * x[BETA, j] + kappa * (i == j), counts[p, 0, i, j])
                    if i == j:
                        count -= np.random.binomial(count, rho / (rho + x[BETA, j] * (1 - rho)))
                    shapes[j] += max(count, 1) if i == j == 0 else count
            shapes[size] = GAMMA if size < K else 0
            dirichlet(x[BETA], shapes, size + 1)
            if q >= 0:
                counts[p, 1, k, q] += 1
                for cue in range(seen):
                    shapes[cue] = 0
                    for j in range(size):
                        shapes[cue] += tables(alpha_q * x[OMEGA, cue], counts[p, 1, j, cue])
                shapes[seen] = GAMMA
                dirichlet(x[OMEGA], shapes, seen + 1)
    return found


def run(schedule, values, seed):
    """`[trial, (output, explicit, implicit, contexts)]`."""
    given = [float(value) for value in (USUAL | values).values()]
    return _run(schedule.perturbation, schedule.cues, schedule.erased, seed, *given)
