"""COIN's own random numbers and samplers, against exact distributions."""

import numpy as np
import pytest
from numba import njit
from scipy import stats

from motoradapt.engine.coin import sampling, vectors
from motoradapt.engine.coin.sampling import BLOCK, PARTICLES, ROW

f32 = np.float32


@njit
def elementary(x, key, found):
    for i in range(len(x)):
        found[0, i], found[1, i], found[2, i] = vectors.log(np.abs(x[i])), vectors.exp(x[i]), vectors.uniform(key, i)
        found[3, i], found[4, i] = vectors.normals(vectors.subkey(key, 0), i)


def test_elementary_functions_and_random_numbers():
    x, found = np.linspace(-59, 40, 400_000, dtype=f32), np.empty((5, 400_000))
    elementary(x, np.uint64(7), found)
    assert found[0] == pytest.approx(np.log(np.abs(x.astype(float))), abs=1e-6)
    assert np.abs(found[1] / np.exp(x.astype(float)) - 1).max() < 1e-5
    assert min(stats.kstest(*pair).pvalue for pair in zip(found[2:], ("uniform", "norm", "norm"), strict=True)) > 0.01
    neighbours = np.vstack([found[2:], found[3:] ** 2, np.roll(found[2:], 1, axis=1), np.roll(found[2], ROW)])
    assert np.abs(np.corrcoef(neighbours) - np.eye(9)).max() < 4.5 / np.sqrt(len(x))


def exact_tables(customers, weight, stickiness):
    chances = np.ones(1)
    for opens in weight / (weight + stickiness + np.arange(customers)):
        chances = np.convolve(chances, [1 - opens, opens])
    return chances


@njit
def many_tables(customers, weight, stickiness, coefficients, found):
    given, shares = np.full(ROW, customers, f32), np.ones(ROW, f32)
    scratch, waiting = np.zeros(6 * ROW, f32), np.zeros(ROW, np.int64)
    for i in range(len(found)):
        key = vectors.subkey(np.uint64(3), i)
        sampling.add_tables(found[i], given, shares, weight, stickiness, coefficients, key, scratch, waiting)


@pytest.mark.parametrize("customers", [1, 5, 8, 43, 1000])
@pytest.mark.parametrize(("weight", "stickiness"), [(0.3, 0), (5, 3), (0.01, 20), (300, 0), (1e5, 0), (2e6, 5e6)])
@pytest.mark.parametrize("by_blocks", [True, False])
def test_tables_follow_their_exact_distribution(customers, weight, stickiness, by_blocks):
    found = np.zeros((500, ROW), f32)
    many_tables(
        customers, f32(weight), f32(stickiness), sampling.log_coefficients(stickiness, customers * by_blocks), found
    )
    observed = np.bincount(found[:, :PARTICLES].astype(int).ravel(), minlength=customers + 1) / (500 * PARTICLES)
    gap = np.abs(np.cumsum(observed - exact_tables(customers, weight, stickiness))).max()
    assert gap < 1.95 / np.sqrt(500 * PARTICLES)  # Kolmogorov's bound, at one in a thousand


def test_the_hat_covers_every_distribution_of_tables():
    """Otherwise the ratio of uniforms would be only nearly right."""
    random, hat = np.random.default_rng(0), njit(lambda n, v, k: sampling.hat(n, v, k))
    for stickiness in (0, 1e-4, 0.5, 30, 1e4, 1e9):
        coefficients = sampling.log_coefficients(stickiness, 2000)
        for blocks, weight in zip(
            np.geomspace(1, 2000 // BLOCK, 400).astype(int), 10 ** random.uniform(-8, 7, 400), strict=True
        ):
            k = np.arange(blocks * BLOCK + 1)
            levels = coefficients[blocks, k] + k * np.log(weight)
            mean, width = hat(f32(blocks * BLOCK), f32(weight), f32(stickiness))
            assert levels.argmax() - min(int(mean), k[-1] - 1) in (0, 1)
            farthest = np.maximum(np.abs(k - mean - 0.5), np.abs(k + 1 - mean - 0.5))
            assert (farthest * np.exp((levels - levels.max()) / 2)).max() <= width / 2


@njit
def many_others(shapes, shares, cases, cut):
    for i in range(len(shares)):
        key = vectors.subkey(np.uint64(5), i)
        sampling.draw_dirichlet(shares[i], shapes.copy(), 4, key, np.zeros(5 * ROW, f32), np.zeros(4 * ROW, np.int64))
    size = cut.shape[1]
    for i in range(len(cut)):
        means, sds = np.full(size, cases[i, 0], f32), np.full(size, cases[i, 1], f32)
        work = np.zeros(size, f32), np.zeros(size, np.int64)
        sampling.keep_within_unit(cut[i], means, sds, size, vectors.subkey(np.uint64(i), 0), *work)


def test_dirichlet_and_cut_normal():
    shapes, shares = np.array([1, 0.1, 0, 17.0]), np.zeros((300, 4 * ROW), f32)
    cases = np.array(
        [(0.2, 0.69), (0.05, 0.04), (-0.01, 0.001), (1.3, 0.1), (-0.5, 3), (0.9, 0.2), (0.3, 0.6), (-2, 1e-3)]
    )
    many_others(np.repeat(shapes, ROW).astype(f32), shares, cases, cut := np.zeros((len(cases), 20_000), f32))
    for shape, drawn in zip(shapes, shares.reshape(300, 4, ROW).transpose(1, 0, 2).reshape(4, -1), strict=True):
        if shape:
            exact, levels = stats.beta(shape, shapes.sum() - shape), np.linspace(0.05, 0.95, 19)
            assert (drawn[:, None] < exact.ppf(levels)).mean(axis=0) == pytest.approx(levels, abs=0.011)
        else:
            assert not drawn.any()
    for (mean, sd), drawn in zip(cases, cut, strict=True):
        assert stats.kstest(drawn, stats.truncnorm(-mean / sd, (1 - mean) / sd, mean, sd).cdf).pvalue > 0.002
