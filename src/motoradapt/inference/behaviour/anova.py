"""Analysis of variance, with any factors between and within people.

Each effect is a contrast of the between cells' means, in orthonormal contrast scores of the within cells. Equal weights
for the cells give type III sums of squares.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product

import numpy as np
from scipy import linalg, special

from motoradapt.base.arrays import Floats, Ints
from motoradapt.base.tables import Row

Factors = Mapping[str, int]
"""Each factor's number of levels. Cells are numbered with the last factor changing fastest."""


def anova(values: Floats, cells: Ints, between: Factors, within: Factors) -> list[Row]:
    """A row for each effect, of `values[person, within cell]`. Every between cell needs two people.

    `df` and `df_error` carry the Greenhouse–Geisser `epsilon`, and `ges` is generalized η².
    """
    groups = [values[cells == cell] for cell in range(int(np.prod([*between.values()])))]
    counts, means = np.array([len(own) for own in groups]), np.array([own.mean(axis=0) for own in groups])
    covariances = np.array([np.atleast_2d(np.cov(own.T)) for own in groups])
    residuals = np.tensordot(counts - 1, covariances, 1)
    rows: list[Row] = []
    for inner, outer in product(_subsets(within), _subsets(between)):
        if not (inner or outer):
            continue
        scores, weights = _contrasts(within, inner), _contrasts(between, outer)
        effect, errors = weights @ means @ scores.T, scores @ residuals @ scores.T
        if np.trace(errors) <= 1e-20 * (values**2).sum():
            continue
        squares = np.trace(effect.T @ np.linalg.solve(weights / counts @ weights.T, effect))
        epsilon = np.trace(errors) ** 2 / (errors**2).sum() / len(scores)
        df, df_error = (epsilon * len(scores) * each for each in (len(weights), len(values) - len(groups)))
        f = squares / df / (np.trace(errors) / df_error)
        rows.append(
            {"effect": ":".join([*outer, *inner]), "df": df, "df_error": df_error, "f": f}
            | {"epsilon": epsilon if len(scores) > 1 else np.nan, "ges": squares / (squares + np.trace(residuals))}
            | {"p": special.fdtrc(df, df_error, f)}
            | _with_unequal_spreads(effect, weights, scores @ covariances @ scores.T, counts)
        )
    return rows


def _subsets(factors: Factors) -> Iterator[tuple[str, ...]]:
    return (subset for size in range(len(factors) + 1) for subset in combinations(factors, size))


def _contrasts(factors: Factors, effect: Sequence[str]) -> Floats:
    """Orthonormal rows that contrast the levels of the effect's factors, and average over the others."""
    found: Floats = np.ones((1, 1))
    for name, count in factors.items():
        rows = linalg.helmert(count, full=True)
        found = np.asarray(np.kron(found, rows[1:] if name in effect else rows[:1]), dtype=float)
    return found


def _with_unequal_spreads(effect: Floats, weights: Floats, covariances: Floats, counts: Ints) -> Row:
    """Box's approximation, with each cell's own covariance (Brunner, Dette and Munk 1997).

    For two groups it is Welch's test, and without groups the Greenhouse–Geisser test.
    """
    projection, of_means = weights.T @ weights, covariances / counts[:, None, None]
    expected = np.diag(projection) @ np.trace(of_means, axis1=1, axis2=2)
    products = projection**2 * np.einsum("aij,bij->ab", of_means, of_means)
    df, df_error = expected**2 / products.sum(), expected**2 / (np.diag(products) / (counts - 1)).sum()
    df, df_error, f = round(df, 10), round(df_error, 10), (effect**2).sum() / expected  # whole numbers stay whole
    return {"df_box": df, "df_error_box": df_error, "f_box": f, "p_box": special.fdtrc(df, df_error, f)}
