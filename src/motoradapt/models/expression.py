"""Values that record the arithmetic done on them, so that a model's Python becomes a graph.

Constants fold as the graph is built, which is what drops a filter's structural zeros.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from functools import reduce
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple, NoReturn

import numpy as np


class TraceError(TypeError):
    """A model did something that cannot be recorded. The message says how to write it."""


class Symbol(NamedTuple):
    """A leaf of the graph. An indicator is 1 where column `name` holds `level`, and a blank where it holds nothing."""

    kind: str
    name: str
    level: str = ""


FUNCTIONS = (
    *("exp", "expm1", "log", "log1p", "sqrt", "cbrt", "floor", "rint", "remainder"),
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2"),
    *("sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh"),
)
"""The operations that are NumPy's functions of the same name."""
OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in FUNCTIONS},
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "pow": np.power,
    "neg": np.negative,
    "abs": np.abs,
    "lt": lambda a, b: np.less(a, b) * 1.0,
    "le": lambda a, b: np.less_equal(a, b) * 1.0,
    "eq": lambda a, b: np.equal(a, b) * 1.0,
    "where": np.where,
}


def _operator(op: str, swapped: bool = False) -> Callable[[Expr, Any], Any]:
    def method(self: Expr, other: object) -> Any:
        operands = (other, self) if swapped else (self, other)
        return _elementwise(_UFUNCS[op], *operands)

    return method


class Expr:
    """A node: a constant, a symbol, or an operation on other nodes."""

    __slots__ = ("args", "op", "value")

    def __init__(self, op: str, args: tuple[Expr, ...] = (), value: Any = None) -> None:
        self.op, self.args, self.value = op, args, value

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)
    __pow__, __rpow__ = _operator("power"), _operator("power", True)
    __mod__, __rmod__ = _operator("remainder"), _operator("remainder", True)
    __floordiv__, __rfloordiv__ = _operator("floor_divide"), _operator("floor_divide", True)
    __xor__ = __rxor__ = _operator("bitwise_xor")
    __and__ = __rand__ = _operator("logical_and")
    __or__ = __ror__ = _operator("logical_or")
    __lt__, __gt__ = _operator("less"), _operator("greater")
    __le__, __ge__ = _operator("less_equal"), _operator("greater_equal")
    __hash__ = object.__hash__

    def __eq__(self, other: object) -> Any:
        if not isinstance(other, str):
            return _elementwise(_UFUNCS["equal"], self, other)
        if self.op != "symbol" or self.value.kind != "column":
            raise TraceError("Only a column can be compared with text, as in trial.hand == 'left'.")
        return symbol("indicator", self.value.name, other)

    def __ne__(self, other: object) -> Any:
        return 1 - (self == other)

    def __neg__(self) -> Expr:
        return apply("neg", self)

    def __pos__(self) -> Expr:
        return self

    def __abs__(self) -> Expr:
        return apply("abs", self)

    def __round__(self, decimals: int = 0) -> Any:
        return _round(self, decimals)

    def __invert__(self) -> Expr:
        return apply("eq", self, 0)

    def __bool__(self) -> NoReturn:
        raise TraceError(
            "Python's if, and, or, not, min and max cannot act on a state, parameter, column or error. "
            "Write np.where(condition, value_if_true, value_if_false), & and |, np.minimum or np.maximum."
        )

    def __float__(self) -> NoReturn:
        raise TraceError(
            "A state, parameter, column or error is not a plain number here. Use NumPy's functions "
            "(np.exp, not math.exp), and build arrays with np.stack or arithmetic on whole arrays."
        )

    __int__ = __index__ = __float__

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **options: object) -> Any:
        return _trace_ufunc(ufunc, method, inputs, options)

    def __array_function__(self, function: Callable[..., object], types: object, args: Any, options: Any) -> Any:
        return _trace_function(function, args, options)


class ExprArray(np.ndarray[Any, Any]):
    """An array of nodes, on which NumPy's functions record instead of computing."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **options: object) -> Any:
        return _trace_ufunc(ufunc, method, inputs, options)

    def __array_function__(self, function: Callable[..., object], types: object, args: Any, options: Any) -> Any:
        return _trace_function(function, args, options)

    def round(self, decimals: int = 0) -> Any:  # type: ignore[override]
        """NumPy's own works in place."""
        return _round(self, decimals)


def symbol(kind: str, name: str, level: str = "") -> Expr:
    return Expr("symbol", value=Symbol(kind, name, level))


def as_expr(value: object) -> Expr:
    if isinstance(value, Expr):
        return value
    if isinstance(value, Real | np.bool_):
        return Expr("constant", value=float(value))
    raise TraceError(f"Expected a number or arithmetic on states and parameters, not {type(value).__name__}.")


def is_constant(node: Expr, value: float) -> bool:
    return node.op == "constant" and bool(node.value == value)


def apply(op: str, *operands: object) -> Expr:
    """The node for an operation, simplified where an operand is a known constant."""
    args = tuple(map(as_expr, operands))
    if all(arg.op == "constant" for arg in args):
        with np.errstate(all="ignore"):
            return as_expr(float(OPERATIONS[op](*(arg.value for arg in args))))
    first, last = args[0], args[-1]
    if op == "where":
        if first.op == "constant":
            return args[1] if first.value else last
        if last.op == "constant" and is_constant(args[1], last.value):
            return last
    if op in ("mul", "div") and is_constant(first, 0):
        return first
    if op == "mul" and is_constant(last, 0):
        return last
    if (op == "add" and is_constant(first, 0)) or (op == "mul" and is_constant(first, 1)):
        return last
    if (op in ("add", "sub") and is_constant(last, 0)) or (op in ("mul", "div", "pow") and is_constant(last, 1)):
        return first
    if op == "sub" and is_constant(first, 0):
        return apply("neg", last)
    if op == "pow" and is_constant(last, 2):
        return apply("mul", first, first)
    return Expr(op, args)


def where(condition: object, if_true: object, if_false: object) -> Expr:
    return apply("where", condition, if_true, if_false)


def total(terms: Iterable[Any]) -> Expr:
    return reduce(lambda a, b: apply("add", a, b), terms, as_expr(0))


def dot(left: Iterable[Any], right: Iterable[Any]) -> Expr:
    """The slopes of a model with many states are nearly all 0, so those are passed over before any work is done."""
    pairs = zip(map(as_expr, left), map(as_expr, right), strict=True)
    return total(apply("mul", a, b) for a, b in pairs if not (is_constant(a, 0) or is_constant(b, 0)))


def _applying(op: str) -> Callable[..., Expr]:
    return lambda *operands: apply(op, *operands)


def _truth(a: object) -> Expr:
    return where(a, 1, 0)


def _choose(a: Expr, b: Expr, larger: bool) -> Expr:
    return where(apply("lt", a, b) if larger else apply("lt", b, a), b, a)


def _trunc(a: Expr) -> Expr:
    return where(a < 0, -apply("floor", -a), apply("floor", a))


def _log_add_exp(a: Expr, b: Expr) -> Expr:
    """Without overflow, and without a choice between the two, which would count as a kink."""
    half_gap = apply("sqrt", (a - b) ** 2) / 2
    return as_expr((a + b) / 2 + half_gap + apply("log1p", apply("exp", -2 * half_gap)))


def _is_blank(a: object) -> Expr:
    if not isinstance(a, Expr) or a.op != "symbol" or a.value.kind != "column":
        raise TraceError("Only a column can be blank. Ask that of the column itself, as in np.isnan(trial.aim).")
    return symbol("blank", a.value.name)


def _not_a_power(a: object, b: object) -> NoReturn:
    raise TraceError("In Python ^ is not a power. Write ** for that, or != for 'one or the other but not both'.")


_UFUNCS: dict[str, Callable[..., Any]] = {
    **{op: _applying(op) for op in ("add", *FUNCTIONS)},
    "subtract": _applying("sub"),
    "multiply": _applying("mul"),
    "divide": _applying("div"),
    **dict.fromkeys(("power", "float_power"), _applying("pow")),
    "positive": as_expr,
    "negative": _applying("neg"),
    "absolute": _applying("abs"),
    "fabs": _applying("abs"),
    "less": _applying("lt"),
    "less_equal": _applying("le"),
    "equal": _applying("eq"),
    "greater": lambda a, b: apply("lt", b, a),
    "greater_equal": lambda a, b: apply("le", b, a),
    "not_equal": lambda a, b: 1 - apply("eq", a, b),
    "maximum": lambda a, b: _choose(as_expr(a), as_expr(b), larger=True),
    "minimum": lambda a, b: _choose(as_expr(a), as_expr(b), larger=False),
    "sign": lambda a: apply("lt", 0, a) - apply("lt", a, 0),
    "square": lambda a: apply("mul", a, a),
    "reciprocal": lambda a: apply("div", 1, a),
    "hypot": lambda a, b: apply("sqrt", apply("mul", a, a) + apply("mul", b, b)),
    "exp2": lambda a: apply("pow", 2, a),
    "log2": lambda a: apply("log", a) / np.log(2),
    "log10": lambda a: apply("log", a) / np.log(10),
    "logaddexp": lambda a, b: _log_add_exp(as_expr(a), as_expr(b)),
    "expit": lambda a: (1 + apply("tanh", a / 2)) / 2,
    "ceil": lambda a: -apply("floor", -a),
    "trunc": lambda a: _trunc(as_expr(a)),
    "floor_divide": lambda a, b: apply("floor", apply("div", a, b)),
    "fmod": lambda a, b: a - b * _trunc(apply("div", a, b)),
    "copysign": lambda a, b: where(apply("lt", b, 0), -abs(a), abs(a)),
    "heaviside": lambda a, at_zero: where(a, apply("lt", 0, a), at_zero),
    **dict.fromkeys(("deg2rad", "radians"), lambda a: as_expr(a) * (np.pi / 180)),
    **dict.fromkeys(("rad2deg", "degrees"), lambda a: as_expr(a) * (180 / np.pi)),
    "isnan": _is_blank,
    "bitwise_xor": _not_a_power,
    "logical_xor": lambda a, b: _truth(a) != _truth(b),
    **dict.fromkeys(("logical_not", "invert"), lambda a: apply("eq", a, 0)),
    **dict.fromkeys(("logical_and", "bitwise_and"), lambda a, b: _truth(a) * _truth(b)),
    **dict.fromkeys(("logical_or", "bitwise_or"), lambda a, b: where(a, 1, _truth(b))),
}
_IN_PLACE = (
    *("add", "subtract", "multiply", "divide", "power", "square", "sqrt", "reciprocal", "positive"),
    *("remainder", "floor_divide", "matmul", "bitwise_and", "bitwise_or", "bitwise_xor"),
)
"""What NumPy calls for operators such as `+=` and `**=`."""
# These only add, multiply or rearrange, so NumPy's own code works on nodes.
_JOINING = ("stack", "hstack", "concatenate")
_REARRANGING = (
    *("sum", "cumsum", "diff", "mean", "prod", "cumprod", "dot", "outer", "diag", "trace"),
    *("append", "roll", "flip", "transpose", "reshape", "ravel", "zeros_like", "ones_like", *_JOINING),
)


def _plain(value: object) -> Any:
    """The same value as an ordinary object array, so that NumPy does not call back here."""
    if isinstance(value, list | tuple) and any(isinstance(item, Expr | ExprArray) for item in value):
        return np.array([np.asarray(item, dtype=object).tolist() for item in value], dtype=object)
    return np.asarray(value, dtype=object) if isinstance(value, Expr | ExprArray) else value


def _traced(result: object) -> Any:
    if not isinstance(result, np.ndarray):
        return result
    return result.view(ExprArray) if result.ndim else result.item()


def _elementwise(function: Callable[..., Any], *operands: object) -> Any:
    if not any(isinstance(operand, np.ndarray | list | tuple) for operand in operands):
        return function(*operands)
    return _traced(np.frompyfunc(function, len(operands), 1)(*map(_plain, operands)))


def _trace_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[object, ...], options: dict[str, Any]) -> Any:
    name = ufunc.__name__
    if name in _IN_PLACE and options.get("out", [None])[0] is inputs[0]:
        del options["out"]  # `a += b` rebinds a, so a state handed to the model is never overwritten.
    if "out" in options or (method == "__call__" and "where" in options):
        raise TraceError(
            f"np.{name} cannot be traced with out= or where=. Assign its result, and choose with np.where."
        )
    if name == "matmul":
        return _traced(np.dot(*map(_plain, inputs)))
    if name not in _UFUNCS:
        raise _untraceable(name)
    if method == "__call__":
        return _elementwise(_UFUNCS[name], *inputs)
    recording = np.frompyfunc(_UFUNCS[name], ufunc.nin, 1)
    return _traced(getattr(recording, method)(*map(_plain, inputs), **options))


def _trace_function(function: Callable[..., object], args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    name = function.__name__
    if name in _COMPOSED:
        try:
            inspect.signature(_COMPOSED[name]).bind(*args, **options)
        except TypeError:
            raise TraceError(f"np.{name} cannot be traced with these arguments. Write it out.") from None
        return _COMPOSED[name](*args, **options)
    if name not in _REARRANGING:
        raise _untraceable(name)
    first = [*map(_plain, args[0])] if name in _JOINING else _plain(args[0])
    return _traced(function(first, *map(_plain, args[1:]), **options))


def _untraceable(name: str) -> TraceError:
    return TraceError(
        f"np.{name} cannot be traced. Write it with arithmetic, np.where and NumPy's usual functions of numbers, "
        "such as exp, log, sqrt, sin, arctan2, abs, maximum and sum."
    )


def _round(a: Any, decimals: int = 0) -> Any:
    return np.rint(a * 10.0**decimals) / 10.0**decimals


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    lower, upper = min if a_min is None else a_min, max if a_max is None else a_max
    raised, lowered = a if lower is None else np.maximum(a, lower), a if upper is None else np.minimum(a, upper)
    # The filter would take two nested limits in turn, which favours one direction.
    return lowered if lower is None else raised if upper is None else lowered + raised - a


def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in reversed([*zip(condlist, choicelist, strict=True)]):
        default = _elementwise(where, condition, choice, default)
    return default


def _interp(x: Any, xp: Any, fp: Any) -> Any:
    pieces = zip(pairwise(xp), pairwise(fp), strict=True)
    return fp[0] + sum((f1 - f0) * (_clip(x, x0, x1) - x0) / (x1 - x0) for (x0, x1), (f0, f1) in pieces)


def _reducing(ufunc: np.ufunc) -> Callable[..., Any]:
    return lambda a, axis=None: _trace_ufunc(ufunc, "reduce", (a,), {"axis": axis})


_COMPOSED: dict[str, Callable[..., Any]] = {
    "where": lambda condition, x, y: _elementwise(where, condition, x, y),
    "nan_to_num": lambda x, *, nan=0.0: _elementwise(where, np.isnan(x), nan, x),
    "norm": lambda x: np.sqrt(np.sum(x * x)),
    "clip": _clip,
    "select": _select,
    "interp": _interp,
    **dict.fromkeys(("round", "around"), _round),
    **dict.fromkeys(("max", "amax"), _reducing(np.maximum)),
    **dict.fromkeys(("min", "amin"), _reducing(np.minimum)),
}
"""NumPy's functions that are written here in terms of the others, with NumPy's names for their arguments."""
