"""Carry an uncertain movement through equations that bend with the error, by Gauss–Hermite quadrature.

The slope at the mean alone will not do where they bend within the error's uncertainty. A search then finds peaks of the
likelihood that only the approximation has.
"""

from collections.abc import Sequence
from math import factorial

import numpy as np
from numpy.polynomial import hermite_e

from motoradapt.engine.kernels.system import slope_by_movement
from motoradapt.models.calculus import jacobian, ordered
from motoradapt.models.expression import Expr, apply, dot, is_constant, symbol, where
from motoradapt.models.tracing import ERROR, MOVEMENT

POINTS, _WEIGHTS = hermite_e.hermegauss(5)
"""In SDs from the mean. In real data, eleven came little closer to the exact likelihood."""
_NORMS = np.sqrt([factorial(degree) for degree in range(len(POINTS))])
_PROJECTIONS = hermite_e.hermevander(POINTS, len(POINTS) - 1).T / _NORMS[:, None] * _WEIGHTS / _WEIGHTS.sum()
SD = symbol("quadrature", "sd")
"""Of the movement."""
_RAMP = 0.9
"""Half the width of a softened step, in SDs. Those of neighbouring points just overlap."""


def softened(roots: Sequence[Expr]) -> list[Expr]:
    """With a ramp for each step of a sign, since the likelihood would jump wherever one of the points crossed it.

    What is compared or tested stays sharp. The other branch of a `where` may be undefined.
    """
    new: dict[Expr, Expr] = {}
    for node in ordered(roots):
        n_sharp = {"where": 1, "eq": 2, "lt": 2, "le": 2}.get(node.op, 0)
        args = [*node.args[:n_sharp], *(new[arg] for arg in node.args[n_sharp:])]
        new[node] = apply(node.op, *args) if args else node
        if node.op in ("lt", "le"):
            slopes = jacobian([gap := args[1] - args[0]], [ERROR.value, MOVEMENT.value])[0]
            width = _RAMP * SD * abs(slope_by_movement(*slopes))
            if not is_constant(width, 0):
                share = gap / where(abs(gap) < width, width, 1)
                new[node] = where(abs(gap) < width, 0.5 + share * (0.75 - 0.25 * share * share), new[node])
    return [new[root] for root in roots]


def expansion(values: Sequence[Expr]) -> list[Expr]:
    """From a function's values at the `POINTS`: its mean, its slope per SD, and its loadings on further unit noises.

    These are the coefficients of the orthonormal Hermite polynomials, which are uncorrelated.
    """
    middle = values[len(values) // 2]
    # Differences keep a function exact that is the same at all points.
    mean, *others = (dot(row.tolist(), [value - middle for value in values]) for row in _PROJECTIONS)
    return [middle + mean, *others]
