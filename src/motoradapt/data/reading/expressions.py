"""Users' expressions over whole columns. They have arithmetic, comparisons and a few functions, and nothing else."""

import ast
import keyword
import operator
import re
import unicodedata
from collections.abc import Callable
from functools import reduce

import numpy as np
import pandas as pd

from motoradapt.base.angles import wrapped
from motoradapt.base.arrays import Bools, Floats
from motoradapt.base.errors import InputError, listed
from motoradapt.data.reading.cells import (
    BLANKS,
    NUMBER,
    between,
    distinct,
    equal_to,
    holds_labels,
    label,
    number_in,
    numbers_in,
    parse,
    plain_label,
    spelled,
)

LONGEST = 1000
"""Characters in one expression. It also bounds how deeply the parser can be made to recurse."""
DEEPEST = 60
Value = pd.Series | Floats | Bools | str
"""A column's cells as they stand, numbers, truth values, or a text in quotes."""

_ARITHMETIC: dict[type, Callable[..., Floats]] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power},
    **{ast.FloorDiv: np.floor_divide, ast.Mod: np.mod, ast.USub: np.negative, ast.UAdd: np.positive},
}
_ORDERS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}
_OF_NUMBERS: dict[str, tuple[int, Callable[..., Floats]]] = {
    **{f.__name__: (1, f) for f in (np.sign, np.sqrt, np.exp, np.log, np.floor, np.ceil, np.degrees, np.radians)},
    **{f.__name__: (1, f) for f in (np.sin, np.cos, np.tan)},
    **{"abs": (1, np.abs), "round": (1, np.rint), "wrap": (1, wrapped), "mod": (2, np.mod)},
    **{"min": (2, np.minimum), "max": (2, np.maximum), "atan2": (2, np.arctan2), "hypot": (2, np.hypot)},
}
_OF_TEXTS: dict[str, Callable[[str, str], bool]] = {
    "contains": operator.contains,
    "startswith": str.startswith,
    "endswith": str.endswith,
}
_ARGUMENTS = {name: count for name, (count, _) in _OF_NUMBERS.items()} | dict.fromkeys(_OF_TEXTS, 2)
_ARGUMENTS |= {"blank": 1, "lower": 1, "column": 1}
_LISTS = (ast.Tuple, ast.List)
_PARTS = (
    *(ast.Name, ast.Load, ast.Constant, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Call),
    *(*_LISTS, ast.And, ast.Or, ast.Not, ast.Eq, ast.NotEq, ast.In, ast.NotIn, *_ARITHMETIC, *_ORDERS),
)
_ALLOWED = (
    "An expression can hold columns, numbers, text in single quotes, + - * / **, comparisons such as == and in, "
    f"the words and, or, not, if and else, and the functions {listed(sorted(_ARGUMENTS), 30)}."
)


class Expression:
    """`context` is the option that it came in, which begins every refusal."""

    def __init__(self, text: str, context: str) -> None:
        self.text, self.context = text.strip(), context
        if len(text) > LONGEST:
            raise InputError(f"An expression is longer than the limit of {LONGEST:,} characters. Split it in steps.")
        try:
            self.tree = ast.parse(self.text, mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            equals = " To compare, write ==." if re.search(r"[^=!<>]=[^=]", text) else ""
            quotes = " Put an id in quotes, as in '007'." if re.search(r"(?<![\w.'])0\d", text) else ""
            raise InputError(f"{context} cannot be read.{equals}{quotes} {_ALLOWED}") from None
        self.size = self._check(self.tree, 0)
        self.constants = [node.value for node in ast.walk(self.tree) if isinstance(node, ast.Constant)]
        calls = [node for node in ast.walk(self.tree) if isinstance(node, ast.Call)]
        called = [node.func for node in calls]
        self.names = [node.id for node in ast.walk(self.tree) if isinstance(node, ast.Name) and node not in called]
        self.names += [ast.literal_eval(node.args[0]) for node in calls if ast.unparse(node.func) == "column"]

    def _check(self, node: ast.AST, depth: int) -> int:
        """The number of operations, once all are known to be allowed."""
        if depth > DEEPEST:
            raise InputError(f"{self.context} is nested more than {DEEPEST} deep. Split it in steps.")
        if not isinstance(node, _PARTS) or not _is_well_formed(node):
            raise InputError(f"{self.context} holds something that is not allowed. {_ALLOWED}")
        return isinstance(node, ast.expr) + sum(self._check(part, depth + 1) for part in ast.iter_child_nodes(node))

    def evaluate(self, column: Callable[[str], pd.Series], count: int) -> pd.Series:
        """A value for each of `count` rows. What has none, such as 1/0, is blank."""
        with np.errstate(all="ignore"):
            value = _Evaluator(column, count, self).value_of(self.tree)
        if isinstance(value, np.ndarray) and value.dtype.kind == "f":
            value = np.where(np.isfinite(value), value + 0.0, np.nan)
        return _cells(value, count)

    def holds(self, column: Callable[[str], pd.Series], count: int) -> Bools:
        return _truths(self.evaluate(column, count), self.context)


def as_name(column: str) -> str:
    """A column as it is written in an expression."""
    plain = re.sub(r"\W+", "_", column).strip("_")
    return plain if plain.isidentifier() and not keyword.iskeyword(plain) else f"column({column!r})"


def equality(column: str, value: str) -> str:
    """The expression that is true where a column has a value."""
    name = as_name(column)
    return f"{name}=={value if label(number_in(value)) == value else repr(value)}" if value else f"blank({name})"


def _is_well_formed(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Name(id="column"), args=arguments):
            return len(arguments) == 1 and isinstance(getattr(arguments[0], "value", None), str)
        case ast.Call(func=function, args=arguments):
            return isinstance(function, ast.Name) and _ARGUMENTS.get(function.id) == len(arguments)
        case ast.Constant(value=value):
            return isinstance(value, str) or (isinstance(value, int | float) and abs(value) < 1e300)
    return True


def _cells(value: Value, count: int) -> pd.Series:
    if isinstance(value, str):
        return pd.Series(spelled(np.zeros(count, np.int64), [value]))
    return value if isinstance(value, pd.Series) else pd.Series(np.broadcast_to(value, count).copy())


def _numbers_and_words(value: Value) -> tuple[Floats, Bools]:
    """True is 1 and false is 0, however they are spelled."""
    if not isinstance(value, pd.Series | str):
        return np.asarray(value, float), np.asarray(False)
    cells = _cells(value, 1)
    numbers, wrong = parse(cells)
    if wrong.any():
        codes, names = distinct(cells[wrong])
        numbers[wrong] = numbers_in(names)[codes]
    return numbers, wrong & np.isnan(numbers)


def _numbers(value: Value, context: str) -> Floats:
    numbers, words = _numbers_and_words(value)
    if words.any():
        where = f" in '{value.name}'" if isinstance(value, pd.Series) and value.name else ""
        raise InputError(
            f"{context} needs a number, but finds '{str(_cells(value, 1).iloc[words.argmax()])[:40]}'{where}. "
            "To turn words into numbers, compare them, as in 30*(phase=='wind')."
        )
    return numbers


def _truths(value: Value, context: str) -> Bools:
    return np.asarray(np.nan_to_num(_numbers(value, context)) != 0)


def _folded(value: Value) -> pd.Series:
    codes, names = distinct(_cells(value, 1))
    return pd.Series(spelled(codes, ["" if name.casefold() in BLANKS[:5] else plain_label(name) for name in names]))


class _Evaluator:
    """Conditions are decided for each row. All numbers are floats, so no power or product can grow without end."""

    def __init__(self, column: Callable[[str], pd.Series], count: int, expression: Expression) -> None:
        self.column, self.count, self.text, self.context = column, count, expression.text, expression.context

    def value_of(self, node: ast.expr) -> Value:
        match node:
            case ast.Name(id=name) | ast.Call(func=ast.Name(id="column"), args=[ast.Constant(value=str(name))]):
                return self.column(name)
            case ast.Constant(value=value):
                return value if isinstance(value, str) else np.asarray(value, float)
            case ast.UnaryOp(op=ast.Not()):
                return ~_truths(self.value_of(node.operand), self.context)
            case ast.UnaryOp():
                return self._computed(_ARITHMETIC[type(node.op)], node.operand)
            case ast.BinOp():
                return self._computed(_ARITHMETIC[type(node.op)], node.left, node.right)
            case ast.Call(func=ast.Name(id=name)):
                return self._call(name, node.args)
            case ast.BoolOp():
                return self._and_or(node)
            case ast.Compare():
                return self._compare(node)
            case ast.IfExp():
                return self._if_else(node)
        raise InputError(f"{self.context}: a list goes with the word in, as in block in (1, 2). Write 0.5, not 0,5.")

    def _computed(self, function: Callable[..., Floats], *parts: ast.expr) -> Floats:
        return np.asarray(function(*(_numbers(self.value_of(part), self.context) for part in parts)))

    def _call(self, name: str, parts: list[ast.expr]) -> Value:
        if name in _OF_NUMBERS:
            return self._computed(_OF_NUMBERS[name][1], *parts)
        if name in _OF_TEXTS:
            return self._has_text(name, *parts)
        value = self.value_of(parts[0])
        if name == "blank":
            numbers, words = _numbers_and_words(value)
            return np.asarray(np.isnan(numbers) & ~words)
        codes, names = distinct(_cells(value, self.count))
        return pd.Series(spelled(codes, [name.lower() for name in names]), name=getattr(value, "name", None))

    def _has_text(self, test: str, whole: ast.expr, part: ast.expr) -> Bools:
        """Without regard to case. As with ==, a text that no row holds is a likely slip."""
        if not isinstance(sought := self._compared(part), str) or not label(sought):
            raise InputError(f"{self.context}: {test} takes a column and a text, as in {test}(participant, 'old').")
        codes, names = distinct(_cells(self.value_of(whole), self.count))
        plain = unicodedata.normalize("NFC", sought).casefold()
        found = np.array([_OF_TEXTS[test](name.casefold(), plain) for name in names])
        if not found.any():
            raise InputError(f"{self.context} finds '{sought}' in no row. The values are: {listed(names)}.")
        return np.asarray(found[codes])

    def _and_or(self, node: ast.BoolOp) -> Value:
        join = np.logical_and if isinstance(node.op, ast.And) else np.logical_or
        return np.asarray(reduce(join, (_truths(self.value_of(part), self.context) for part in node.values)))

    def _if_else(self, node: ast.IfExp) -> Value:
        chosen = np.broadcast_to(_truths(self.value_of(node.test), self.context), self.count)
        first, second = (_cells(self.value_of(part), self.count) for part in (node.body, node.orelse))
        # An empty text is a blank, and beside numbers it leaves them numbers.
        first, second = (cells if cells.notna().any() else cells.astype(float) for cells in (first, second))
        if first.dtype.kind in "biuf" and second.dtype.kind in "biuf":
            return first.where(chosen, second) if first.dtype == second.dtype else np.where(chosen, first, second) + 0.0
        (codes, names), (others, more) = distinct(first), distinct(second)
        return pd.Series(spelled(np.where(chosen, codes, others + len(names)), names + more))

    def _compare(self, node: ast.Compare) -> Value:
        holds = np.asarray(True)
        left = self._compared(node.left)
        is_quoted = len(node.ops) == 1 and isinstance(node.left, ast.Constant) and isinstance(node.left.value, str)
        for kind, other in zip(node.ops, node.comparators, strict=True):
            if isinstance(kind, ast.In | ast.NotIn) and is_quoted and not isinstance(other, _LISTS):
                holds = holds & (self._has_text("contains", other, node.left) == isinstance(kind, ast.In))
                continue
            if isinstance(kind, ast.In | ast.NotIn):
                choices = map(self._compared, other.elts if isinstance(other, _LISTS) else [other])
                found = reduce(np.logical_or, (self._equal(left, choice) for choice in choices), np.asarray(False))
                holds = holds & (found == isinstance(kind, ast.In))
                continue
            right = self._compared(other)
            if isinstance(kind, ast.Eq | ast.NotEq):
                holds = holds & (self._equal(left, right) == isinstance(kind, ast.Eq))
            else:
                holds = holds & _ORDERS[type(kind)](_numbers(left, self.context), _numbers(right, self.context))
            left = right
        return np.asarray(holds)

    def _compared(self, node: ast.expr) -> Value:
        """A number stays as it was typed, since it may be an id such as 1.10."""
        typed = ast.get_source_segment(self.text, node) or ""
        return typed if re.fullmatch(NUMBER, typed) else self.value_of(node)

    def _equal(self, left: Value, right: Value) -> Bools:
        """As in `--clamp-when`: labels by their text, and numbers by their value."""
        if isinstance(left, str) and not isinstance(right, str):
            left, right = right, left
        if isinstance(left, pd.Series) and isinstance(right, str) and right:
            return equal_to(left, right, f"for {self.context}")
        (first, words), (second, more) = _numbers_and_words(left), _numbers_and_words(right)
        columns = [value for value in (left, right) if isinstance(value, pd.Series)]
        are_labels = len(columns) == 2 and any(map(holds_labels, columns))
        equal = between(first, second, second) & (not are_labels)
        if not are_labels and not isinstance(right, str) and not (words.any() and more.any()):
            return equal
        texts = [_folded(_cells(value, self.count)).fillna("") for value in (left, right)]
        return np.asarray(equal | (texts[0] == texts[1]).to_numpy())
