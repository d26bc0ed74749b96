"""Translate plain Python loops over arrays into LLVM assembly. Every function that they call is inlined.

A loop gives the results that it gives in Python, or else is refused. It may use numbers, arrays, tuples and named
tuples; `if`, `while` and `for` over a `range`; slices `[first:]`; and the operators and functions in `scalars`. A
variable keeps the type of its first value, and globals are read once. This subset is not to be extended.

Nothing is checked while a loop runs. It must not do what raises an error in Python, such as indexing beyond an array or
dividing an integer by 0, and its integers must fit in 64 bits.
"""

import ast
import builtins
import inspect
import textwrap
from collections.abc import Callable
from functools import cache
from types import FunctionType, ModuleType
from typing import Any

from motoradapt.engine.kernels.scalars import BOOL, FLOAT, INT, Array, Scalar, ScalarWriter, constant, of_kind


def _each_scalar(function: Callable[..., Any], value: Any, *others: Any) -> Any:
    """Map a function over the scalars of nested tuples, which must be alike in all else."""
    if any(type(other) is not type(value) or (not isinstance(value, tuple) and other != value) for other in others):
        raise TypeError("A variable or result must keep the type of its first value.")
    if isinstance(value, Scalar):
        return function(value, *others)
    if isinstance(value, tuple):
        items = [_each_scalar(function, *each) for each in zip(value, *others, strict=True)]
        return getattr(value, "_make", tuple)(items)
    return value


def _items(value: Any) -> tuple[Any, ...]:
    """A tuple of the translated code. Scalars and arrays are tuples only to the translator."""
    if not isinstance(value, tuple) or isinstance(value, Scalar | Array):
        raise TypeError("Only a tuple can stand here.")
    return value


def _lifted(value: Any) -> Any:
    return constant(value) if isinstance(value, int | float) else value


@cache
def _parsed(function: FunctionType) -> tuple[list[ast.stmt], list[str], list[str]]:
    """A function's statements, its parameters, and the names that it assigns."""
    match ast.parse(textwrap.dedent(inspect.getsource(function.__code__))).body:
        case [ast.FunctionDef(_, ast.arguments([], given, None, [], _, None, []), body) as definition] if (
            not function.__closure__
        ):
            names = [node for node in ast.walk(definition) if isinstance(node, ast.Name)]
            return body, [each.arg for each in given], [name.id for name in names if isinstance(name.ctx, ast.Store)]
    raise TypeError(f"{function.__name__} must be a plain function, without a closure, defaults or keywords.")


class Translator(ScalarWriter):
    """`primitives` write the code of those functions that are not translated."""

    def __init__(self, primitives: dict[Any, Callable[..., Any]]) -> None:
        super().__init__()
        self.primitives, self.n_labels = primitives, 0

    def label(self) -> str:
        self.n_labels += 1
        return f"label{self.n_labels}"

    def jump(self, label: str, following: str = "") -> None:
        self.lines += [f"br label %{label}", f"{following or self.label()}:"]

    def leave_unless(self, test: Scalar, label: str) -> None:
        self.lines += [f"br {test}, label %{(here := self.label())}, label %{label}", f"{here}:"]

    def inline(self, function: FunctionType, arguments: list[Any]) -> Any:
        statements, parameters, assigned = _parsed(function)
        frame = _Frame(self, function, assigned)
        for name, value in zip(parameters, arguments, strict=True):
            frame.bind(name, value)
        frame.run(statements)
        if frame.bound is not None:
            frame.run([ast.Return(None)])
        self.begin(frame.end)
        return frame.result.get()


class _Variable:
    """A slot on the stack for each scalar of a value. LLVM moves those to registers."""

    def __init__(self, w: Translator) -> None:
        self.w, self.is_new = w, True
        self.slots: Any = None

    def set(self, value: Any) -> None:
        if self.is_new:
            self.slots, self.is_new = _each_scalar(self._new_slot, value), False
        _each_scalar(self._store, self.slots, value)

    def get(self) -> Any:
        return _each_scalar(lambda slot: self.w.scalar(slot.kind, f"load {slot.kind}, ptr {slot.text}"), self.slots)

    def _new_slot(self, value: Scalar) -> Scalar:
        self.w.preamble.append(f"%slot{len(self.w.preamble)} = alloca {value.kind}")
        return Scalar(value.kind, f"%slot{len(self.w.preamble) - 1}")

    def _store(self, slot: Scalar, value: Scalar) -> None:
        value = self.w.cast(value, FLOAT) if (slot.kind, value.kind) == (FLOAT, INT) else of_kind(value, slot.kind)
        self.w.lines.append(f"store {value}, ptr {slot.text}")


class _Frame:
    """One call of a function.

    `bound` holds the names that have a value on every path to the current statement, or is None if no path leads there.
    """

    def __init__(self, w: Translator, function: FunctionType, assigned: list[str]) -> None:
        self.w, self.function, self.end, self.result = w, function, w.label(), _Variable(w)
        self.names: dict[str, Any] = {name: _Variable(w) for name in assigned}
        self.bound: frozenset[str] | None = frozenset()
        self.loops: list[dict[type, str]] = []

    def bind(self, name: str, value: Any) -> None:
        if name in self.names:
            self.names[name].set(value)
        else:
            self.names[name] = value
        self.bound = None if self.bound is None else self.bound | {name}

    def run(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            try:
                self._execute(statement)
            except Exception as error:
                raise TypeError(
                    f"In {self.function.__name__}: {ast.unparse(statement).splitlines()[0]}\n{error}"
                ) from None

    def _execute(self, statement: ast.stmt) -> None:
        w = self.w
        match statement:
            case ast.Expr(value):
                self._value(value)
            case ast.Assign(targets, value):
                found = self._value(value)
                for target in targets:
                    self._assign(target, found)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self._assign(target, self._value(value))
            case ast.AugAssign(ast.Subscript(array, index), op, value):
                place = self._place(self._value(array), index)
                w.write(place, w.operate(type(op).__name__, of_kind(w.read(place), INT, FLOAT), self._value(value)))
            case ast.AugAssign(target, op, value):
                self._assign(target, self._value(ast.BinOp(target, op, value)))
            case ast.If(test, body, otherwise):
                self._branch(test, lambda: self.run(body), lambda: self.run(otherwise))
            case ast.While(test, body, []):
                self._loop(lambda: self._truth(test), lambda: self.run(body))
                has_break = any(isinstance(node, ast.Break) for node in ast.walk(statement))
                if ast.unparse(test) == "True" and not has_break:
                    self.bound = None
            case ast.For(target, ast.Call(function, limits, []), body, []) if self._value(function) is range:
                self._count(target, [of_kind(self._value(limit), INT) for limit in limits], body)
            case ast.Break() | ast.Continue():
                w.jump(self.loops[-1][type(statement)])
                self.bound = None
            case ast.Return(returned):
                self.result.set(returned and self._value(returned))
                w.jump(self.end)
                self.bound = None
            case _:
                raise TypeError("This statement cannot be compiled.")

    def _branch(self, test: ast.expr, if_true: Callable[[], None], if_false: Callable[[], None]) -> None:
        otherwise, end, before = self.w.label(), self.w.label(), self.bound
        self.w.leave_unless(self._truth(test), otherwise)
        if_true()
        self.w.jump(end, otherwise)
        after_true, self.bound = self.bound, before
        if_false()
        self.w.begin(end)
        if after_true is not None:
            self.bound = after_true if self.bound is None else after_true & self.bound

    def _loop(self, test: Callable[[], Scalar], body: Callable[[], None]) -> None:
        top, end, before = self.w.label(), self.w.label(), self.bound
        self.w.begin(top)
        self.w.leave_unless(test(), end)
        self.loops.append({ast.Continue: top, ast.Break: end})
        body()
        self.loops.pop()
        self.w.jump(top, end)
        self.bound = before  # the body may never run

    def _count(self, target: ast.expr, limits: list[Scalar], body: list[ast.stmt]) -> None:
        w, counter = self.w, _Variable(self.w)
        first, stop, step = [constant(0)] * (len(limits) == 1) + limits + [constant(1)] * (len(limits) < 3)
        if step.text.startswith(("%", "0")):
            raise TypeError("The step of a range must be a constant other than 0.")

        def turn() -> None:
            self._assign(target, now := counter.get())
            counter.set(w.operate("Add", now, step))
            self.run(body)

        counter.set(first)
        self._loop(lambda: w.operate("Lt" if int(step.text) > 0 else "Gt", counter.get(), stop), turn)

    def _assign(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(name):
                self.bind(name, value)
            case ast.Tuple(parts):
                for part, own in zip(parts, _items(value), strict=True):
                    self._assign(part, own)
            case ast.Subscript(array, index):
                self.w.write(self._place(self._value(array), index), value)
            case _:
                raise TypeError("Only a name or one entry of an array can be assigned.")

    def _place(self, array: Array, index: ast.expr) -> Array:
        match index.elts if isinstance(index, ast.Tuple) else [index]:
            case [*leading, ast.Slice(ast.expr() as first, None, None)]:
                return self.w.tail(self.w.index(array, [*map(self._value, leading)]), self._value(first))
            case indices:
                return self.w.index(array, [*map(self._value, indices)])

    def _value(self, node: ast.expr) -> Any:
        w = self.w
        match node:
            case ast.Constant(known):
                return _lifted(known)
            case ast.Name(name) if name in self.names:
                if self.bound is not None and name not in self.bound:
                    raise TypeError(f"'{name}' may have no value here.")
                return found.get() if isinstance(found := self.names[name], _Variable) else found
            case ast.Name(name):
                return _lifted((vars(builtins) | self.function.__globals__)[name])
            case ast.Attribute(owner, name):
                whole = self._value(owner)
                if isinstance(whole, ModuleType) or name == "shape" or name in _items(whole)._fields:  # type: ignore[attr-defined]
                    return _lifted(getattr(whole, name))
            case ast.Tuple(items):
                return tuple(map(self._value, items))
            case ast.Subscript(owner, index):
                if isinstance(whole := self._value(owner), Array):
                    return w.read(self._place(whole, index))
                return _items(whole)[int(of_kind(self._value(index), INT).text)]
            case ast.UnaryOp(ast.Not(), operand):
                return w.operate("Eq", self._truth(operand), constant(0))
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
                return constant(-number)
            case ast.UnaryOp(ast.USub(), operand):
                return w.negated(self._value(operand))
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return w.operate(type(op).__name__, self._value(left), self._value(right))
            case ast.Compare(left, [comparison, *later], [middle, *rest]):
                # The middle is evaluated twice, which only a call could notice.
                if not any(isinstance(part, ast.Call) for part in ast.walk(middle)):
                    pairs = ast.Compare(left, [comparison], [middle]), ast.Compare(middle, later, rest)
                    return self._truth(ast.BoolOp(ast.And(), list(pairs)))
            case ast.BoolOp():
                # Its value is one of its operands, so `x or 5.0` is more than a truth value.
                return self._until_decided(node, lambda operand: of_kind(self._value(operand), BOOL))
            case ast.IfExp(test, if_true, if_false):
                either = _Variable(w)
                self._branch(test, lambda: either.set(self._value(if_true)), lambda: either.set(self._value(if_false)))
                return either.get()
            case ast.Call(function, arguments, []):
                return self._call(self._value(function), [self._value(argument) for argument in arguments])
        raise TypeError("This expression cannot be compiled.")

    def _truth(self, node: ast.expr) -> Scalar:
        """Whether a condition holds."""
        if isinstance(node, ast.BoolOp):
            return self._until_decided(node, self._truth)
        return self.w.cast(self._value(node), BOOL)

    def _until_decided(self, node: ast.BoolOp, evaluate: Callable[[ast.expr], Scalar]) -> Scalar:
        w, truth, end = self.w, _Variable(self.w), self.w.label()
        for operand in node.values:
            truth.set(own := evaluate(operand))
            w.leave_unless(w.operate("Eq", own, constant(isinstance(node.op, ast.And))), end)
        w.begin(end)
        return of_kind(truth.get(), BOOL)

    def _call(self, function: Any, arguments: list[Any]) -> Any:
        if function in self.w.primitives:
            return self.w.primitives[function](self.w, *arguments)
        if isinstance(function, FunctionType):
            return self.w.inline(function, arguments)
        if hasattr(function, "_fields"):
            return function._make(arguments)
        if function is len:
            (whole,) = arguments
            return whole.shape[0] if isinstance(whole, Array) else constant(len(_items(whole)))
        return self.w.apply(function, *arguments)
