"""Small matrices as lists of rows, for values that are being traced."""

from collections.abc import Sequence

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
