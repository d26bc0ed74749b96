"""Write LLVM assembly for single numbers and contiguous arrays, with Python's meaning of each operator."""

import struct
from typing import Any, NamedTuple

import numpy as np

from motoradapt.engine.kernels.assembly import Writer

BOOL, INT, FLOAT = "i1", "i64", "double"
_ARITHMETIC = {"Add": ("add nsw", "fadd"), "Sub": ("sub nsw", "fsub"), "Mult": ("mul nsw", "fmul")}
_COMPARISONS = {"Lt": ("slt", "olt"), "LtE": ("sle", "ole"), "Gt": ("sgt", "ogt"), "GtE": ("sge", "oge")}
_COMPARISONS |= {"Eq": ("eq", "oeq"), "NotEq": ("ne", "une")}
_CASTS = {(BOOL, INT): "zext", (BOOL, FLOAT): "uitofp", (INT, FLOAT): "sitofp", (FLOAT, INT): "fptosi"}
_CONVERSIONS = {bool: BOOL, int: INT, float: FLOAT}


class Scalar(NamedTuple):
    kind: str
    text: str

    def __str__(self) -> str:
        return f"{self.kind} {self.text}"


class Array(NamedTuple):
    kind: str
    data: Scalar
    shape: tuple[Scalar, ...]


def constant(value: float) -> Scalar:
    if isinstance(value, float):
        return Scalar(FLOAT, f"0x{struct.pack('>d', value).hex()}")
    return Scalar(BOOL if isinstance(value, bool) else INT, str(np.int64(value)))


def of_kind(value: Any, *kinds: str) -> Scalar:
    """The value, which is refused unless it is a single number of one of these kinds."""
    if not (isinstance(value, Scalar) and value.kind in kinds):
        raise TypeError(f"Only a single {' or '.join(kinds)} can stand here.")
    return value


def _widest(*values: Scalar) -> str:
    return FLOAT if any(value.kind == FLOAT for value in values) else INT


def _in_memory(kind: str) -> str:
    return "i8" if kind == BOOL else kind


class ScalarWriter(Writer):
    """Operators go by their names in `ast`. True division by 0 gives infinity or NaN, as in NumPy."""

    def __init__(self) -> None:
        super().__init__(1)

    def scalar(self, kind: str, instruction: str) -> Scalar:
        return Scalar(kind, self.new(instruction))

    def cast(self, value: Scalar, kind: str) -> Scalar:
        if of_kind(value, BOOL, INT, FLOAT).kind == kind:
            return value
        if kind == BOOL:
            return self.operate("NotEq", value, constant(0))
        return self.scalar(kind, f"{_CASTS[value.kind, kind]} {value} to {kind}")

    def select(self, test: Scalar, a: Scalar, b: Scalar) -> Scalar:
        kind = _widest(a, b)
        return self.scalar(kind, f"select {test}, {self.cast(a, kind)}, {self.cast(b, kind)}")

    def operate(self, op: str, a: Scalar, b: Scalar) -> Scalar:
        if op in ("FloorDiv", "Mod"):
            return self._divmod(of_kind(a, INT), of_kind(b, INT))[op == "Mod"]
        if op in _ARITHMETIC and a.kind == b.kind == BOOL:
            raise TypeError("Python and NumPy disagree on arithmetic between two truth values.")
        kind = FLOAT if op == "Div" else _widest(a, b)
        a, b, is_float = self.cast(a, kind), self.cast(b, kind), kind == FLOAT
        if op in _COMPARISONS:
            return self.scalar(BOOL, f"{'fcmp' if is_float else 'icmp'} {_COMPARISONS[op][is_float]} {a}, {b.text}")
        if op == "Div" or op in _ARITHMETIC:
            return self.scalar(kind, f"{'fdiv' if op == 'Div' else _ARITHMETIC[op][is_float]} {a}, {b.text}")
        raise TypeError("This operator cannot be compiled.")

    def _divmod(self, a: Scalar, b: Scalar) -> tuple[Scalar, Scalar]:
        """Python's `divmod`. The processor rounds toward 0, and not down."""
        quotient, rest = (self.scalar(INT, f"{instruction} {a}, {b.text}") for instruction in ("sdiv", "srem"))
        turned_rest = self.select(self.operate("Lt", b, constant(0)), self.negated(rest), rest)
        quotient = self.operate("Sub", quotient, self.operate("Lt", turned_rest, constant(0)))
        return quotient, self.operate("Sub", a, self.operate("Mult", b, quotient))

    def negated(self, value: Scalar) -> Scalar:
        is_float = of_kind(value, INT, FLOAT).kind == FLOAT
        return self.scalar(FLOAT, f"fneg {value}") if is_float else self.operate("Sub", constant(0), value)

    def apply(self, function: Any, *arguments: Scalar) -> Scalar:
        """One of Python's or NumPy's functions of numbers."""
        if function in _CONVERSIONS and len(arguments) == 1:
            return self.cast(arguments[0], _CONVERSIONS[function])
        match [of_kind(argument, INT, FLOAT) for argument in arguments]:
            case [best, *others] if others and function in (min, max):
                for other in others:
                    best = self.select(self.operate("Lt" if function is min else "Gt", other, best), other, best)
                return best
            case [x] if function is abs:
                return self._intrinsic("fabs", x) if x.kind == FLOAT else self.apply(max, x, self.negated(x))
            case [x] if function is np.square:  # `x**2` is refused, as Python's power can round differently
                return self.operate("Mult", x, x)
            case [x] if function is np.sqrt:
                return self._intrinsic("sqrt", x)
            case [x] if function is np.isnan:
                return self.operate("NotEq", x, x)
            case [x] if function is np.isfinite:
                return self.operate("Lt", self.apply(abs, x), constant(np.inf))
        raise TypeError("This call cannot be compiled.")

    def _intrinsic(self, name: str, x: Scalar) -> Scalar:
        self.declarations[f"declare double @llvm.{name}.f64(double)"] = None
        return self.scalar(FLOAT, f"call double @llvm.{name}.f64({self.cast(x, FLOAT)})")

    def from_start(self, index: Scalar, length: Scalar) -> Scalar:
        """An index that is not negative, for one that may count from the end."""
        is_negative = self.operate("Lt", of_kind(index, INT), constant(0))
        return self.select(is_negative, self.operate("Add", index, length), index)

    def index(self, array: Array, indices: list[Scalar]) -> Array:
        """What is left of an array after its leading indices. It has no shape if that is one number."""
        if len(indices) > len(array.shape):
            raise TypeError("There are too many indices.")
        position = constant(0)
        for axis, length in enumerate(array.shape):
            position = self.operate("Mult", position, length)
            if axis < len(indices):
                position = self.operate("Add", position, self.from_start(indices[axis], length))
        data = self.scalar("ptr", f"getelementptr {_in_memory(array.kind)}, {array.data}, {position}")
        return Array(array.kind, data, array.shape[len(indices) :])

    def tail(self, array: Array, first: Scalar) -> Array:
        """`array[first:]`."""
        length, *inner = array.shape
        first = self.apply(min, self.apply(max, self.from_start(first, length), constant(0)), length)
        return Array(array.kind, self.index(array, [first]).data, (self.operate("Sub", length, first), *inner))

    def read(self, place: Array) -> Scalar | Array:
        """The number at a place, or the array there if it has a shape."""
        if place.shape:
            return place
        loaded = self.scalar(_in_memory(place.kind), f"load {_in_memory(place.kind)}, {place.data}")
        return self.scalar(BOOL, f"icmp ne {loaded}, 0") if place.kind == BOOL else loaded

    def write(self, place: Array, value: Scalar) -> None:
        if place.shape:
            raise TypeError("An array must be assigned entry by entry.")
        value = self.cast(value, place.kind)
        stored = self.scalar("i8", f"zext {value} to i8") if place.kind == BOOL else value
        self.lines.append(f"store {stored}, {place.data}")
