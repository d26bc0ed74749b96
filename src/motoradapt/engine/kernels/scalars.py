"""Write LLVM assembly for single numbers and contiguous arrays, with Python's meaning of each operator."""

import struct
from typing import Any, NamedTuple

import numpy as np

from motoradapt.engine.kernels.assembly import Writer

BOOL, INT, FLOAT = KINDS = ("i1", "i64", "double")
"""Narrowest first."""
_ARITHMETIC = {"Add": ("add nsw", "fadd"), "Sub": ("sub nsw", "fsub"), "Mult": ("mul nsw", "fmul")}
_BITWISE = {"BitAnd": "and", "BitOr": "or", "BitXor": "xor", "LShift": "shl", "RShift": "ashr"}
_COMPARISONS = {"Lt": ("slt", "olt"), "LtE": ("sle", "ole"), "Gt": ("sgt", "ogt"), "GtE": ("sge", "oge")}
_COMPARISONS |= {"Eq": ("eq", "oeq"), "NotEq": ("ne", "une")}
_CASTS = {(BOOL, INT): "zext", (BOOL, FLOAT): "uitofp", (INT, FLOAT): "sitofp", (FLOAT, INT): "fptosi"}
_INTRINSICS: dict[Any, str] = {np.sqrt: "sqrt", np.floor: "floor"}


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
    return Scalar(BOOL if isinstance(value, bool) else INT, str(int(value)))


def widest(*values: Scalar) -> str:
    return max((value.kind for value in values), key=KINDS.index)


def _in_memory(kind: str) -> str:
    return "i8" if kind == BOOL else kind


class ScalarWriter(Writer):
    """Operators go by their names in `ast`. True division by 0 gives infinity or NaN, as in NumPy."""

    def __init__(self) -> None:
        super().__init__(1)

    def scalar(self, kind: str, instruction: str) -> Scalar:
        return Scalar(kind, self.new(instruction))

    def cast(self, value: Scalar, kind: str) -> Scalar:
        if value.kind == kind:
            return value
        if kind == BOOL:
            return self.operate("NotEq", value, constant(0))
        return self.scalar(kind, f"{_CASTS[value.kind, kind]} {value} to {kind}")

    def select(self, test: Scalar, a: Scalar, b: Scalar) -> Scalar:
        kind = widest(a, b)
        return self.scalar(kind, f"select {test}, {self.cast(a, kind)}, {self.cast(b, kind)}")

    def operate(self, op: str, a: Scalar, b: Scalar) -> Scalar:
        if op == "Pow" and b == constant(2):
            return self.operate("Mult", a, a)
        kind = FLOAT if op in ("Div", "Pow") else widest(a, b) if op in _BITWISE else widest(a, b, constant(0))
        a, b, is_float = self.cast(a, kind), self.cast(b, kind), kind == FLOAT
        if op in _COMPARISONS:
            return self.scalar(BOOL, f"{'fcmp' if is_float else 'icmp'} {_COMPARISONS[op][is_float]} {a}, {b.text}")
        if op == "Pow":
            return self._intrinsic("pow", a, b)
        if op == "Mod":
            return self.operate("Sub", a, self.operate("Mult", b, self.operate("FloorDiv", a, b)))
        if op == "FloorDiv":
            return self.apply(np.floor, self.operate("Div", a, b)) if is_float else self._floor_divided(a, b)
        instruction = "fdiv" if op == "Div" else _BITWISE.get(op) or _ARITHMETIC[op][is_float]
        return self.scalar(kind, f"{instruction} {a}, {b.text}")

    def _floor_divided(self, a: Scalar, b: Scalar) -> Scalar:
        """The processor rounds toward 0 instead."""
        quotient, rest = (self.scalar(INT, f"{instruction} {a}, {b.text}") for instruction in ("sdiv", "srem"))
        has_other_sign = self.operate(
            "Lt", self.select(self.operate("Lt", b, constant(0)), self.negated(rest), rest), constant(0)
        )
        return self.operate("Sub", quotient, has_other_sign)

    def negated(self, value: Scalar) -> Scalar:
        return self.scalar(FLOAT, f"fneg {value}") if value.kind == FLOAT else self.operate("Sub", constant(0), value)

    def apply(self, function: Any, first: Scalar, *others: Scalar) -> Scalar:
        """One of Python's or NumPy's functions of numbers."""
        if function in (min, max):
            for other in others:
                first = self.select(self.operate("Lt" if function is min else "Gt", other, first), other, first)
            return first
        if function in (bool, int, float):
            return self.cast(first, KINDS[(bool, int, float).index(function)])
        if function is abs:
            return (
                self._intrinsic("fabs", first) if first.kind == FLOAT else self.apply(max, first, self.negated(first))
            )
        if function is np.isnan:
            return self.operate("NotEq", first, first)
        if function is np.isfinite:
            return self.operate("Lt", self.apply(abs, first), constant(np.inf))
        return self._intrinsic(_INTRINSICS[function], first, *others)

    def _intrinsic(self, op: str, *arguments: Scalar) -> Scalar:
        name = f"llvm.{op}.f64"
        self.declarations[f"declare double @{name}({', '.join([FLOAT] * len(arguments))})"] = None
        return self.scalar(FLOAT, f"call double @{name}({', '.join(str(self.cast(a, FLOAT)) for a in arguments)})")

    def index(self, array: Array, indices: list[Scalar]) -> Array:
        """What is left of an array after its leading indices. It has no shape if that is one number."""
        position = self.cast(indices[0], INT)
        for axis, length in enumerate(array.shape[1:], 1):
            position = self.operate("Mult", position, length)
            position = self.operate("Add", position, indices[axis]) if axis < len(indices) else position
        data = self.scalar("ptr", f"getelementptr {_in_memory(array.kind)}, {array.data}, {position}")
        return Array(array.kind, data, array.shape[len(indices) :])

    def read(self, place: Array) -> Scalar:
        loaded = self.scalar(_in_memory(place.kind), f"load {_in_memory(place.kind)}, {place.data}")
        return self.scalar(BOOL, f"icmp ne {loaded}, 0") if place.kind == BOOL else loaded

    def write(self, place: Array, value: Scalar) -> None:
        value = self.cast(value, place.kind)
        stored = self.scalar("i8", f"zext {value} to i8") if place.kind == BOOL else value
        self.lines.append(f"store {stored}, {place.data}")
