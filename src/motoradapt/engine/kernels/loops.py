"""Translate plain Python loops over arrays into LLVM assembly. Every function that they call is inlined.

The loops may use numbers, arrays, tuples and named tuples; `if`, `while` and `for` over a `range`; and the functions in
`scalars`. They allocate nothing. An index is neither checked nor counted from the end, and a slice is `[first:]`.
A variable keeps the type of its first value.
"""

import ast
import builtins
import inspect
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from types import FunctionType
from typing import Any

from motoradapt.engine.kernels.scalars import BOOL, INT, KINDS, Array, Scalar, ScalarWriter, constant


def rebuilt(like: tuple[Any, ...], items: list[Any]) -> Any:
    return type(like)(*items) if hasattr(like, "_fields") else tuple(items)


def _each_scalar(function: Callable[..., Any], value: Any, *others: Any) -> Any:
    """Values are trees with scalars for leaves."""
    if isinstance(value, Scalar):
        return function(value, *others)
    if isinstance(value, tuple):
        return rebuilt(value, [_each_scalar(function, *each) for each in zip(value, *others, strict=True)])
    return value


@cache
def _parsed(function: FunctionType) -> tuple[list[ast.stmt], list[str]]:
    """Its statements, and the names that they assign."""
    (definition,) = ast.parse(textwrap.dedent(inspect.getsource(function))).body
    assert isinstance(definition, ast.FunctionDef)
    names = (node for node in ast.walk(definition) if isinstance(node, ast.Name))
    return definition.body, [name.id for name in names if isinstance(name.ctx, ast.Store)]


class Translator(ScalarWriter):
    """`primitives` write the code of those functions that are not translated."""

    def __init__(self, primitives: dict[Any, Callable[..., Any]]) -> None:
        super().__init__()
        self.primitives, self.slots, self.n_labels = primitives, list[str](), 0

    def label(self) -> str:
        self.n_labels += 1
        return f"label{self.n_labels}"

    def jump(self, label: str) -> None:
        self.lines += [f"br label %{label}", f"{self.label()}:"]

    def leave_unless(self, test: Scalar, label: str) -> None:
        test, here = self.cast(test, BOOL), self.label()
        self.lines += [f"br {test}, label %{here}, label %{label}", f"{here}:"]

    def inline(self, function: FunctionType, arguments: list[Any]) -> Any:
        statements, assigned = _parsed(function)
        frame = _Frame(self, function, assigned)
        for name, value in zip(function.__code__.co_varnames[: function.__code__.co_argcount], arguments, strict=True):
            frame.bind(name, value)
        frame.run(statements)
        self.begin(frame.end)
        return frame.result.get()

    def function(self, *arguments: str) -> str:
        self.lines[:0] = self.slots
        return super().function(*arguments)


class _Variable:
    """A slot on the stack for each scalar of a value. LLVM moves those to registers."""

    def __init__(self, w: Translator) -> None:
        self.w = w
        self.slots: Any = None

    def set(self, value: Any) -> None:
        if self.slots is None:
            self.slots = _each_scalar(self._new_slot, value)
        _each_scalar(self._store, self.slots, value)

    def get(self) -> Any:
        return _each_scalar(lambda slot: self.w.scalar(slot.kind, f"load {slot.kind}, ptr {slot.text}"), self.slots)

    def _new_slot(self, value: Scalar) -> Scalar:
        self.w.slots.append(f"%slot{len(self.w.slots)} = alloca {value.kind}")
        return Scalar(value.kind, f"%slot{len(self.w.slots) - 1}")

    def _store(self, slot: Scalar, value: Scalar) -> None:
        if value.kind != slot.kind and KINDS.index(value.kind) > KINDS.index(slot.kind):
            raise TypeError(f"A variable that began as {slot.kind} cannot hold a {value.kind}.")
        self.w.lines.append(f"store {self.w.cast(value, slot.kind)}, ptr {slot.text}")


class _Frame:
    """One call of a function."""

    def __init__(self, w: Translator, function: FunctionType, assigned: list[str]) -> None:
        self.w, self.function, self.end, self.result = w, function, w.label(), _Variable(w)
        self.names: dict[str, Any] = {name: _Variable(w) for name in assigned}
        self.loops: list[dict[type, str]] = []

    def bind(self, name: str, value: Any) -> None:
        if name in self.names:
            self.names[name].set(value)
        else:
            self.names[name] = value

    def run(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            try:
                self._execute(statement)
            except Exception as error:
                error.add_note(f"In {self.function.__name__}: {ast.unparse(statement).splitlines()[0]}")
                raise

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
            case ast.AugAssign(target, op, value):
                self._assign(target, w.operate(type(op).__name__, self._value(target), self._value(value)))
            case ast.If(test, body, otherwise):
                self._branch(self._value(test), lambda: self.run(body), lambda: self.run(otherwise))
            case ast.While(test, body, []):
                with self._loop() as end:
                    w.leave_unless(self._value(test), end)
                    self.run(body)
            case ast.For(target, ast.Call(ast.Name("range"), limits), body, []):
                self._count(target, [self._value(limit) for limit in limits], body)
            case ast.Break() | ast.Continue():
                w.jump(self.loops[-1][type(statement)])
            case ast.Return(returned):
                self.result.set(returned and self._value(returned))
                w.jump(self.end)
            case _:
                raise TypeError("This statement cannot be compiled.")

    def _branch(self, test: Scalar, if_true: Callable[[], None], if_false: Callable[[], None]) -> None:
        otherwise, end = self.w.label(), self.w.label()
        self.w.leave_unless(test, otherwise)
        if_true()
        self.w.lines += [f"br label %{end}", f"{otherwise}:"]
        if_false()
        self.w.begin(end)

    @contextmanager
    def _loop(self) -> Iterator[str]:
        top, end = self.w.label(), self.w.label()
        self.w.begin(top)
        self.loops.append({ast.Continue: top, ast.Break: end})
        yield end
        self.loops.pop()
        self.w.lines += [f"br label %{top}", f"{end}:"]

    def _count(self, target: ast.expr, limits: list[Scalar], body: list[ast.stmt]) -> None:
        w, counter = self.w, _Variable(self.w)
        first, stop, step = (*([constant(0)] if len(limits) == 1 else []), *limits, constant(1))[:3]
        counter.set(w.cast(first, INT))
        with self._loop() as end:
            now = counter.get()
            w.leave_unless(w.operate("Lt" if int(step.text) > 0 else "Gt", now, stop), end)
            counter.set(w.operate("Add", now, step))
            self._assign(target, now)
            self.run(body)

    def _assign(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(name):
                self.names[name].set(value)
            case ast.Tuple(parts):
                for part, own in zip(parts, value, strict=True):
                    self._assign(part, own)
            case ast.Subscript(array, index) if not (place := self._place(self._value(array), index)).shape:
                self.w.write(place, value)
            case _:
                raise TypeError("Only a name or one entry of an array can be assigned.")

    def _place(self, array: Array, index: ast.expr) -> Array:
        *leading, last = index.elts if isinstance(index, ast.Tuple) else [index]
        indices = [self._value(each) for each in leading]
        match last:
            case ast.Slice(ast.expr() as lower, None, None):
                length, *inner = array.shape[len(leading) :]
                data = self.w.index(array, [*indices, first := self._value(lower)]).data
                return Array(array.kind, data, (self.w.operate("Sub", length, first), *inner))
        indices.append(self._value(last))
        if any(each.text.startswith("-") for each in indices):
            raise TypeError("An index cannot count from the end.")
        return self.w.index(array, indices)

    def _value(self, node: ast.expr) -> Any:
        w = self.w
        match node:
            case ast.Constant(known):
                return _lifted(known)
            case ast.Name(name) if name in self.names:
                return found.get() if isinstance(found := self.names[name], _Variable) else found
            case ast.Name(name):
                return _lifted(
                    self.function.__globals__[name] if name in self.function.__globals__ else vars(builtins)[name]
                )
            case ast.Attribute(owner, name):
                return _lifted(getattr(self._value(owner), name))
            case ast.Tuple(items):
                return tuple(map(self._value, items))
            case ast.Subscript(owner, index):
                if not isinstance(whole := self._value(owner), Array):
                    return whole[int(self._value(index).text)]
                return place if (place := self._place(whole, index)).shape else w.read(place)
            case ast.UnaryOp(ast.Not(), operand):
                return w.operate("Eq", self._value(operand), constant(0))
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
                return constant(-number)
            case ast.UnaryOp(ast.USub(), operand):
                return w.negated(self._value(operand))
            case ast.BinOp(left, op, right):
                return w.operate(type(op).__name__, self._value(left), self._value(right))
            case ast.Compare(left, [comparison], [right]):
                return w.operate(type(comparison).__name__, self._value(left), self._value(right))
            case ast.Compare(left, [comparison, *later], [middle, *rest]):
                pairs: list[ast.expr] = [ast.Compare(left, [comparison], [middle]), ast.Compare(middle, later, rest)]
                return self._value(ast.BoolOp(ast.And(), pairs))
            case ast.BoolOp(logic, operands):
                return self._until_decided(operands, isinstance(logic, ast.Or))
            case ast.IfExp(test, if_true, if_false):
                either = _Variable(w)
                self._branch(
                    self._value(test),
                    lambda: either.set(self._value(if_true)),
                    lambda: either.set(self._value(if_false)),
                )
                return either.get()
            case ast.Call(function, arguments, []):
                return self._call(self._value(function), [self._value(argument) for argument in arguments])
        raise TypeError("This expression cannot be compiled.")

    def _until_decided(self, operands: list[ast.expr], deciding: bool) -> Any:
        w, truth, end = self.w, _Variable(self.w), self.w.label()
        for operand in operands:
            truth.set(own := w.cast(self._value(operand), BOOL))
            w.leave_unless(w.operate("BitXor", own, constant(deciding)), end)
        w.begin(end)
        return truth.get()

    def _call(self, function: Any, arguments: list[Any]) -> Any:
        if function in self.w.primitives:
            return self.w.primitives[function](self.w, *arguments)
        if isinstance(function, FunctionType):
            return self.w.inline(function, arguments)
        if hasattr(function, "_fields"):
            return function(*arguments)
        if function is len:
            return arguments[0].shape[0] if isinstance(arguments[0], Array) else constant(len(arguments[0]))
        return self.w.apply(function, *arguments)


def _lifted(value: Any) -> Any:
    return constant(value) if isinstance(value, int | float) else value
