"""Fit y[n] = amplitude · exp(rate · n) + offset to many curves at once."""

from typing import NamedTuple

import numpy as np

from motoradapt.base.arrays import Bools, Floats

RATE_BOUNDS = (-3.0, -0.001)
"""At -3 a single trial covers 95% of the way, and faster rates cannot be told apart."""
FEWEST_POINTS = 5
_ONE_STEP = -20.0
"""Beyond this all rates give the same curve, and only rounding stops the search short of its bound."""
_GRIDS = (65, *[9] * 10)
"""The first finds the best valley, and each later one is four times as fine."""
_VALUES_AT_ONCE = 400_000


class Exponentials(NamedTuple):
    """An entry per curve. NaN for a curve that is flat or has too few points."""

    rate: Floats
    amplitude: Floats
    offset: Floats
    on_bound: Bools


def fit_exponentials(curves: Floats, bounds: tuple[float, float] = RATE_BOUNDS) -> Exponentials:
    """Least squares for each row, in which n counts from 0 and NaN marks a missing point."""
    curves = np.atleast_2d(curves)
    batches = np.array_split(curves, curves.size * _GRIDS[0] // _VALUES_AT_ONCE + 1)
    rate, amplitude, offset = np.hstack([_fit(batch, bounds) for batch in batches])
    on_bound = np.isclose(rate, bounds[0], rtol=1e-4, atol=0) | np.isclose(rate, bounds[1], rtol=1e-4, atol=0)
    on_bound |= rate < _ONE_STEP
    return Exponentials(rate, amplitude, offset, on_bound)


def _fit(curves: Floats, bounds: tuple[float, float]) -> Floats:
    """Given the rate the rest is linear, so a grid that zooms in on the rate alone finds the global optimum."""
    has, rows = np.isfinite(curves), np.arange(len(curves))
    count = has.sum(axis=1)
    low, high = (np.full(len(curves), bound) for bound in bounds)
    with np.errstate(all="ignore"):
        mean = np.where(has, curves, 0).sum(axis=1) / count
        centred = np.where(has, curves - mean[:, None], 0)
        for grid in _GRIDS:
            rates = np.geomspace(low, high, grid, axis=1)
            basis = np.exp(rates[:, :, None] * np.arange(curves.shape[1])) * has[:, None]
            basis_mean = basis.sum(axis=2) / count[:, None]
            basis -= basis_mean[:, :, None] * has[:, None]
            amplitudes = np.einsum("pgn,pn->pg", basis, centred) / np.einsum("pgn,pgn->pg", basis, basis)
            residual = ((centred[:, None] - amplitudes[:, :, None] * basis) ** 2).sum(axis=2)
            best = np.where(np.isfinite(residual), residual, np.inf).argmin(axis=1)
            low, high = rates[rows, np.maximum(best - 1, 0)], rates[rows, np.minimum(best + 1, grid - 1)]
        amplitude = amplitudes[rows, best]
        is_fitted = (count >= FEWEST_POINTS) & (np.abs(centred).max(axis=1, initial=0) > 1e-12 * np.abs(mean))
        return np.where(is_fitted, [rates[rows, best], amplitude, mean - amplitude * basis_mean[rows, best]], np.nan)
