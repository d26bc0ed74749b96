"""Shapiro and Wilk's test, by Royston's (1995) approximation. SciPy's own would load all of `scipy.stats`."""

import numpy as np
import scipy
from numpy.polynomial.polynomial import polyval

from motoradapt.base.arrays import Floats

_LAST_WEIGHTS = (
    (0, 0.221157, -0.147981, -2.071190, 4.434685, -2.706056),
    (0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633),
)
"""Corrections to the weights of the two largest values, as polynomials in 1 / √n."""


def shapiro_wilk(values: Floats) -> tuple[float, float]:
    """W and its p value, for 3 to 5,000 values that are not all equal."""
    n = len(values)
    scores = scipy.special.ndtri((np.arange(n, n - n // 2, -1) - 0.375) / (n + 0.25))
    weights, ends = scores / np.sqrt(2 * scores @ scores), (n > 3) + (n > 5)
    weights[:ends] += [polyval(n**-0.5, own) for own in _LAST_WEIGHTS[:ends]]
    weights[ends:] *= np.sqrt((0.5 - weights[:ends] @ weights[:ends]) / (weights[ends:] @ weights[ends:]))
    ordered = np.sort(values)
    w = min(float((weights @ (ordered[::-1] - ordered)[: n // 2]) ** 2 / (n * ordered.var())), 1.0)
    if n == 3:
        return w, max(float(6 / np.pi * np.arcsin(np.sqrt(w)) - 2), 0.0)
    shortfall = np.log(max(1 - w, 1e-300))
    if n < 12:
        shortfall = -np.log(0.459 * n - 2.273 - shortfall)
        mean = polyval(n, (0.544, -0.39978, 0.025054, -0.0006714))
        log_sd = polyval(n, (1.3822, -0.77857, 0.062767, -0.0020322))
    else:
        mean = polyval(np.log(n), (-1.5861, -0.31082, -0.083751, 0.0038915))
        log_sd = polyval(np.log(n), (-0.4803, -0.082676, 0.0030302))
    return w, float(scipy.special.ndtr((mean - shortfall) / np.exp(log_sd)))
