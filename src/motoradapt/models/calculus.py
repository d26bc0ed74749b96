"""Walking, rewriting, evaluating and differentiating expression graphs."""

from collections.abc import Callable, Container, Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from motoradapt.models.expression import OPERATIONS, Expr, Symbol, apply, as_expr, is_constant, where


def ordered(roots: Iterable[Expr], leaves: Container[Expr] = ()) -> list[Expr]:
    """Every node under the roots, once, each after its operands. Nothing under `leaves` is visited."""
    done: dict[Expr, None] = {}
    for root in roots:
        stack = [root]
        while stack:
            node = stack[-1]
            waiting = [] if node in leaves else [arg for arg in node.args if arg not in done]
            if waiting:
                stack += reversed(waiting)
            else:
                done[stack.pop()] = None
    return list(done)


def symbols_in(roots: Iterable[Expr]) -> list[Symbol]:
    return list(dict.fromkeys(node.value for node in ordered(roots) if node.op == "symbol"))


def is_extreme(node: Expr) -> bool:
    """Whether it is the larger or the smaller of two values."""
    return node.op == "where" and node.args[0].op == "lt" and set(node.args[1:]) == set(node.args[0].args)


def is_rectifier(node: Expr) -> bool:
    """Whether it is an extreme that depends on a state or the error."""
    return is_extreme(node) and any(s.kind in ("state", "error") for s in symbols_in([node]))


def bending(roots: Sequence[Expr], variables: Container[Symbol]) -> list[int]:
    """The positions of the roots that are not linear in these variables."""
    degree: dict[Expr, int] = {}
    for node in ordered(roots):
        own = [degree[arg] for arg in node.args]
        if not own:
            degree[node] = int(node.op == "symbol" and node.value in variables)
        elif node.op == "mul":
            degree[node] = sum(own)
        else:
            straight = {"add": own, "sub": own, "neg": own, "div": own[:1], "where": own[1:]}.get(node.op, [])
            degree[node] = max(own) if sum(straight) == sum(own) else 2
    return [i for i, root in enumerate(roots) if degree[root] > 1]


def structure(roots: Sequence[Expr]) -> Hashable:
    """A value that is equal for graphs that do the same arithmetic in the same order."""
    distinct: dict[Hashable, int] = {}
    number: dict[Expr, int] = {}
    for node in ordered(roots):
        description = (node.op, repr(node.value), *(number[arg] for arg in node.args))
        number[node] = distinct.setdefault(description, len(distinct))
    return tuple(distinct), tuple(number[root] for root in roots)


def merged(*groups: Sequence[Expr]) -> list[list[Expr]]:
    """The same groups of roots, with one node for all that do the same arithmetic."""
    distinct: dict[Hashable, Expr] = {}
    new: dict[Expr, Expr] = {}
    for node in ordered(root for group in groups for root in group):
        args = tuple(new[arg] for arg in node.args)
        new[node] = distinct.setdefault((node.op, repr(node.value), *map(id, args)), Expr(node.op, args, node.value))
    return [[new[root] for root in group] for group in groups]


def substitute(roots: Sequence[Expr], values: Mapping[Symbol, Expr | float]) -> list[Expr]:
    """The roots with symbols replaced by numbers or other expressions."""
    new: dict[Expr, Expr] = {}
    for node in ordered(roots):
        if node.op == "symbol":
            new[node] = as_expr(values.get(node.value, node))
        elif all(new[arg] is arg for arg in node.args):
            new[node] = node
        else:
            new[node] = apply(node.op, *(new[arg] for arg in node.args))
    return [new[root] for root in roots]


def evaluate(roots: Sequence[Expr], values: Mapping[Symbol, Any]) -> list[Any]:
    """The roots computed by NumPy. Values may be arrays."""
    known: dict[Expr, Any] = {}
    with np.errstate(all="ignore"):
        for node in ordered(roots):
            if node.args:
                known[node] = OPERATIONS[node.op](*(known[arg] for arg in node.args))
            else:
                known[node] = values[node.value] if node.op == "symbol" else node.value
    return [known[root] for root in roots]


def jacobian(roots: Sequence[Expr], variables: Sequence[Symbol]) -> list[list[Expr]]:
    """The derivative of each root (rows) with respect to each variable (columns)."""
    zero, one = as_expr(0), as_expr(1)
    slopes: dict[Expr, dict[Symbol, Expr]] = {}
    for node in ordered(roots):
        if node.op == "symbol":
            slopes[node] = {node.value: one} if node.value in variables else {}
            continue
        involved = dict.fromkeys(variable for arg in node.args for variable in slopes[arg])
        found = {v: _slope(node, [slopes[arg].get(v, zero) for arg in node.args]) for v in involved}
        slopes[node] = {v: slope for v, slope in found.items() if not is_constant(slope, 0)}
    return [[slopes[root].get(variable, zero) for variable in variables] for root in roots]


def pullback(weighted: Sequence[tuple[Expr, Expr]], leaves: Sequence[Expr]) -> list[Expr]:
    """The derivative by each leaf of the sum of roots times weights, with the weights taken as constant.

    This is reverse mode, so its size does not grow with the number of leaves.
    """
    zero, stops = as_expr(0), set(leaves)
    nodes, moving = ordered((root for root, _ in weighted), stops), set(stops)
    moving.update(node for node in nodes if any(arg in moving for arg in node.args))
    sums: dict[Expr, Expr] = {}
    for root, weight in weighted:
        sums[root] = sums.get(root, zero) + weight
    in_branch: set[Expr] = set()
    for node in reversed(nodes):
        if node in stops or is_constant(own := sums.get(node, zero), 0):
            continue
        if node.op == "where" or node in in_branch:
            in_branch.update(node.args)
        for i, arg in enumerate(node.args):
            if arg in moving:
                share = _slope(node, [own if j == i else zero for j in range(len(node.args))])
                # A branch that was not taken may hold infinities, and 0 times those would be NaN.
                is_guarded = node in in_branch and node.op not in ("add", "sub", "neg", "where")
                sums[arg] = sums.get(arg, zero) + (where(own, share, 0) if is_guarded else share)
    return [sums.get(leaf, zero) for leaf in leaves]


def _slope(node: Expr, d: list[Expr]) -> Expr:
    a, b = node.args[0], node.args[-1]
    slope: Expr
    match node.op:
        case "add" | "sub" | "neg":
            slope = apply(node.op, *d)
        case "mul":
            slope = d[0] * b + a * d[1]
        case "div":
            slope = (d[0] - node * d[1]) / b
        case "pow":
            # At a base of 0 the slope may be infinite; 0 keeps |e|**k usable on error-free trials.
            slope = where(a, d[0] * b * a ** (b - 1) + d[1] * node * apply("log", a), 0)
        case "abs":
            slope = where(a < 0, -d[0], d[0])
        case "remainder":
            slope = d[0] - d[1] * apply("floor", a / b)
        case "arctan2":
            slope = _over(d[0] * b - a * d[1], a * a + b * b)
        case "where":
            slope = where(a, d[1], d[2])
        case "floor" | "rint" | "lt" | "le" | "eq":
            slope = as_expr(0)
        case _:
            slope = _CHAINED[node.op](d[0], a, node)
    return slope


def _over(top: Expr, bottom: Expr) -> Expr:
    """0 where a slope is infinite or undefined, as for the length or direction of a vector that starts at 0."""
    return where(bottom, top / bottom, 0)


_CHAINED: dict[str, Callable[[Expr, Expr, Expr], Any]] = {
    "exp": lambda d, a, f: d * f,
    "expm1": lambda d, a, f: d * (f + 1),
    "log": lambda d, a, f: d / a,
    "log1p": lambda d, a, f: d / (1 + a),
    "sqrt": lambda d, a, f: where(a, d / (2 * f), 0),
    "cbrt": lambda d, a, f: _over(d, 3 * f * f),
    "sin": lambda d, a, f: d * apply("cos", a),
    "cos": lambda d, a, f: -d * apply("sin", a),
    "tan": lambda d, a, f: d * (1 + f * f),
    "arcsin": lambda d, a, f: _over(d, apply("sqrt", 1 - a * a)),
    "arccos": lambda d, a, f: _over(-d, apply("sqrt", 1 - a * a)),
    "arctan": lambda d, a, f: d / (1 + a * a),
    "sinh": lambda d, a, f: d * apply("cosh", a),
    "cosh": lambda d, a, f: d * apply("sinh", a),
    "tanh": lambda d, a, f: d * (1 - f * f),
    "arcsinh": lambda d, a, f: d / apply("sqrt", a * a + 1),
    "arccosh": lambda d, a, f: _over(d, apply("sqrt", a * a - 1)),
    "arctanh": lambda d, a, f: d / (1 - a * a),
}
"""The slope of each function f of one argument a, whose own slope is d."""
