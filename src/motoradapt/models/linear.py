"""The matrices of a linear model, and the quantities that fits report beside its rates."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import Literal

import numpy as np

from motoradapt.base.arrays import Floats
from motoradapt.models.calculus import jacobian, symbols_in
from motoradapt.models.expression import Expr, apply, as_expr, dot, total, where
from motoradapt.models.keys import Key
from motoradapt.models.tracing import ERROR, MOVEMENT, Trace

IN_CLAMP = "_in_clamp"
MAX_MODES = 5
"""Determinants are expanded in full, which is only sensible for a few states."""


@dataclass(frozen=True)
class LinearForm:
    """x' = retention x + learning e (plus any constant), and movement = readout x."""

    retention: list[list[Expr]]
    learning: list[Expr]
    readout: list[Expr]

    @property
    def entries(self) -> list[Expr]:
        return [*(entry for row in self.retention for entry in row), *self.learning, *self.readout]

    @property
    def closed_loop(self) -> list[list[Expr]]:
        """The matrix that carries x to x' when the error is fed back."""
        return [
            [a - b * c for a, c in zip(row, self.readout, strict=True)]
            for row, b in zip(self.retention, self.learning, strict=True)
        ]


@lru_cache(maxsize=32)
def linear_form(trace: Trace) -> LinearForm | None:
    """The model's matrices, in terms of parameters and columns, or None if it is not linear."""
    if trace.model.simulation:
        return None
    if trace.has_kinks() or trace.n_noisy < len(trace.states) or MOVEMENT.value in symbols_in(trace.update):
        return None
    slopes = jacobian(trace.update, [*trace.state_symbols, ERROR.value])
    readout = jacobian([trace.output], trace.state_symbols)[0]
    form = LinearForm([row[:-1] for row in slopes], [row[-1] for row in slopes], readout)
    return None if any(s.kind in ("state", "error") for s in symbols_in(form.entries)) else form


@dataclass(frozen=True)
class Derived:
    """What follows from the parameters, computed as a share of the perturbation, or as an eigenvalue."""

    key: Key
    kind: Literal["asymptote", "mode"]
    in_clamp: bool = False

    def meaning(self, step: str) -> str:
        if self.kind == "mode":
            return f"time constant{' in the clamp' if self.in_clamp else ''}, in {step}s"
        return (
            "plateau, as a multiple of the clamp" if self.in_clamp else "share of the perturbation learned in the end"
        )

    def reported(self, value: Floats) -> Floats:
        """As results show it. A mode that never settles has an infinite time constant."""
        if self.kind == "asymptote" and not self.in_clamp:
            return value
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(value >= 1 - 1e-12, np.inf, (1 if self.kind == "mode" else value) / (1 - value))


@lru_cache(maxsize=32)
def derived_quantities(trace: Trace, clamped: bool = False) -> Mapping[Derived, Expr]:
    """The asymptote, and the closed loop's eigenvalues from smallest to largest.

    An eigenvalue is listed under the name of its time constant, 1 / (1 - eigenvalue), because it stays finite
    where that does not. For people who learn from `clamped` errors alone, the names end in `_in_clamp`, the
    eigenvalues are the open loop's, and `Derived.reported` turns the asymptote into the open loop's too.
    Empty unless the model is linear, small and reads no column.
    """
    form = linear_form(trace) if trace.n_noisy <= MAX_MODES and not trace.columns else None
    if form is None:
        return {}
    n, ending = trace.n_noisy, IN_CLAMP if clamped else ""
    suffixes = {1: [""], 2: ["_fast", "_slow"]}.get(n, [f"_{i + 1}" for i in range(n)])
    eigenvalues = _real_roots(_characteristic(form.retention if clamped else form.closed_loop))
    modes = [Derived(Key(f"time_constant{suffix}{ending}"), "mode", clamped) for suffix in suffixes]
    asymptote = Derived(Key(f"asymptote{ending}"), "asymptote", clamped)
    return {asymptote: _asymptote(form)} | dict(zip(modes, eigenvalues, strict=True))


def _asymptote(form: LinearForm) -> Expr:
    """G / (1 + G) for the open loop's gain G, by Cramer's rule.

    A vanishing leak gives the right limit where a state neither forgets nor learns, which is common on bounds.
    """
    loss = [[(i == j) - a + 1e-30 * (i == j) for j, a in enumerate(row)] for i, row in enumerate(form.retention)]
    replaced = (
        [[*row[:k], b, *row[k + 1 :]] for row, b in zip(loss, form.learning, strict=True)] for k in range(len(loss))
    )
    gain = dot(form.readout, map(_determinant, replaced))
    return apply("div", gain, gain + _determinant(loss))


def _determinant(matrix: list[list[Expr]]) -> Expr:
    if not matrix:
        return as_expr(1)
    minors = ([row[:j] + row[j + 1 :] for row in matrix[1:]] for j in range(len(matrix)))
    return total((-1) ** j * matrix[0][j] * _determinant(minor) for j, minor in enumerate(minors))


def _characteristic(matrix: list[list[Expr]]) -> list[Expr]:
    """Coefficients of det(t I - matrix), highest power first."""
    n = len(matrix)
    return [
        (-1) ** size
        * total(_determinant([[matrix[i][j] for j in kept] for i in kept]) for kept in combinations(range(n), size))
        for size in range(n + 1)
    ]


def _divided(polynomial: list[Expr], root: Expr) -> list[Expr]:
    """Synthetic division by (t - root): the quotient's coefficients, then the remainder."""
    result = polynomial[:1]
    for coefficient in polynomial[1:]:
        result.append(coefficient + result[-1] * root)
    return result


def _real_roots(polynomial: list[Expr]) -> list[Expr]:
    """Ascending roots of a monic polynomial; NaN where they are complex, as in a ringing system."""
    if len(polynomial) == 2:
        return [-polynomial[1]]
    if len(polynomial) == 3:
        middle = -polynomial[1] / 2
        square = middle * middle - polynomial[2]
        half_gap = apply("sqrt", where(abs(square) < 1e-15, 0, square))  # a double root, up to rounding
        return [middle - half_gap, middle + half_gap]
    # From above every root, Newton's method descends to the largest.
    root = as_expr(2)
    for _ in range(60):
        *quotient, value = _divided(polynomial, root)
        root = where(value > 0, root - value / _divided(quotient, root)[-1], root)
    *quotient, value = _divided(polynomial, root)
    root = where(abs(value) < 1e-12, root, float("nan"))
    return [*_real_roots(quotient), root]
