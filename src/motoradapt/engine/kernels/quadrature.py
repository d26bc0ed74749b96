"""Carry an uncertain movement through equations that bend with the error, by Gauss–Hermite quadrature.

The slope at the mean alone will not do where they bend within the error's uncertainty. A search then finds peaks of the
likelihood that only the approximation has.
"""

from collections.abc import Sequence
from math import factorial

import numpy as np
from numpy.polynomial import hermite_e

from motoradapt.models.expression import Expr, dot

POINTS, _WEIGHTS = hermite_e.hermegauss(5)
"""In SDs from the mean. In real data, eleven came little closer to the exact likelihood."""
_NORMS = np.sqrt([factorial(degree) for degree in range(len(POINTS))])
_PROJECTIONS = hermite_e.hermevander(POINTS, len(POINTS) - 1).T / _NORMS[:, None] * _WEIGHTS / _WEIGHTS.sum()


def expansion(values: Sequence[Expr]) -> list[Expr]:
    """From a function's values at the `POINTS`: its mean, its slope per SD, and its loadings on further unit noises.

    These are the coefficients of the orthonormal Hermite polynomials, which are uncorrelated.
    """
    middle = values[len(values) // 2]
    # Differences keep a function exact that is the same at all points.
    mean, *others = (dot(row.tolist(), [value - middle for value in values]) for row in _PROJECTIONS)
    return [middle + mean, *others]
