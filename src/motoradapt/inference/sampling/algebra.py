"""Small matrices as lists of rows, and the population's scale, for values that are being traced."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from motoradapt.engine.density import Leaves
from motoradapt.inference.pooling.scale import SHARPNESS, TINY, Link, Scale
from motoradapt.models.expression import Expr, apply, dot, total

Vector = Sequence[Expr]
Matrix = Sequence[Vector]


def cholesky(matrix: Matrix) -> Matrix:
    """Rows end at the diagonal, here and in what is given."""
    root: list[list[Expr]] = []
    for given in matrix:
        row = solved(root, given[:-1])
        root.append([*row, apply("sqrt", given[-1] - dot(row, row))])
    return root


def solved(root: Matrix, right: Vector) -> list[Expr]:
    """x, where `root` x is `right`."""
    x: list[Expr] = []
    for row, value in zip(root, right, strict=True):
        x.append((value - dot(row[:-1], x)) / row[-1])
    return x


def solved_back(root: Matrix, right: Vector) -> list[Expr]:
    """x, where `root`ᵀ x is `right`."""
    x: list[Expr] = []
    for k in reversed(range(len(root))):
        x.insert(0, (right[k] - dot([row[k] for row in root[k + 1 :]], x)) / root[k][k])
    return x


def gram(rows: Matrix) -> Matrix:
    return [[dot(row, other) for other in rows[: k + 1]] for k, row in enumerate(rows)]


def log_determinant(root: Matrix) -> Expr:
    return total(apply("log", row[-1]) for row in root)


def softplus(x: Any) -> Any:
    return np.maximum(x, 0) + np.log1p(np.exp(-abs(x)))


def traced_natural(scale: Scale, u: Vector, leaves: Leaves) -> list[Expr]:
    """As `Scale.natural`."""
    values: dict[int, Any] = {}
    for k, conditions in scale.conditions.items():
        link = scale.links[k]
        centre, unit, bent = leaves.given(link.centre), leaves.given(link.unit), u[k]
        for side, extreme in ((1, np.maximum), (-1, np.minimum)):
            limits = [
                (row[-1] - total(row[j] * values[j] for j in values)) / row[k]
                for row in conditions
                if side * row[k] > 0
            ]
            if limits:
                limit = (_unbounded(link, reduce(extreme, limits)) - centre) / unit
                bent = bent + side * softplus(side * SHARPNESS * (limit - u[k])) / SHARPNESS
        values[k] = _bounded(link, centre + unit * bent)
    if scale.noises:
        motor, record = scale.noises
        values[record], values[motor] = (values[motor] / np.sqrt(1 + np.exp(way * u[record])) for way in (-1, 1))
    return [values[k] for k in range(len(u))]


def _bounded(link: Link, v: Any) -> Any:
    if link.name == "logit":
        return link.low + (link.high - link.low) / (1 + np.exp(-v))
    return v if link.name == "linear" else link.low + np.exp(v) if np.isfinite(link.low) else link.high - np.exp(-v)


def _unbounded(link: Link, value: Any) -> Any:
    ends = [(side, end) for side, end in ((1, link.low), (-1, link.high)) if np.isfinite(end)]
    return total(side * np.log(np.maximum(side * (value - end), TINY)) for side, end in ends) if ends else value
