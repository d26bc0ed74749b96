"""Write LLVM assembly in which every value is a vector of lanes."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from math import factorial, inf, log, nan
from typing import TypeVar

import llvmlite.binding as llvm

Case = TypeVar("Case")
WIDTH = 4
"""Lanes in a register of AVX2. LLVM splits a vector that is wider than the processor's."""
WIDEST = 2 * WIDTH if llvm.get_host_cpu_features().get("avx512f") else WIDTH
"""Lanes in a register of this processor."""
_ARITHMETIC = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv"}
_COMPARISONS = {"lt": "olt", "le": "ole", "eq": "oeq"}
_INTRINSICS = {"abs": "fabs"} | {op: op for op in ("pow", "log", "sqrt", "sin", "cos", "floor", "rint")}
"""Other functions are called in C's library, a lane at a time, since LLVM knows only some of them."""
_LOG_2 = (0.6931471803691238, 1.9082149292705877e-10)
"""In two parts, of which the first is short enough for its multiples to be exact."""
_QUICK = {*_ARITHMETIC, *_COMPARISONS, "neg", "where", "remainder", "abs", "sqrt", "floor", "rint"}


def name_in_c(op: str) -> str:
    return op.replace("arc", "a")


class Writer:
    """Writes instructions on `width` lanes at a time, for arrays whose entries have `lanes` lanes."""

    def __init__(self, lanes: int, width: int = WIDTH) -> None:
        self.lanes, self.width = lanes, min(lanes, width)
        self.type = f"<{self.width} x double>"
        self.preamble: list[str] = []
        self.lines: list[str] = []
        self.declarations: dict[str, None] = {}
        self.block, self.block_start = "entry", 0

    def new(self, instruction: str) -> str:
        self.lines.append(f"%v{len(self.lines)} = {instruction}")
        return f"%v{len(self.lines) - 1}"

    def begin(self, block: str) -> None:
        self.lines += [f"br label %{block}", f"{block}:"]
        self.block, self.block_start = block, len(self.lines)

    def keep_block_short(self) -> None:
        """LLVM's time grows faster than the length of a block."""
        if len(self.lines) - self.block_start > 200:
            self.begin(f"part{len(self.lines)}")

    def constant(self, value: float) -> str:
        return self.constants([value] * self.width)

    def constants(self, values: Iterable[float]) -> str:
        return "<" + ", ".join(f"double 0x{struct.pack('>d', value).hex()}" for value in values) + ">"

    def offset(self, base: str, index: str | int, stride: int) -> str:
        return self.new(f"getelementptr [{stride} x double], ptr {base}, i64 {index}")

    def load(self, base: str, index: int) -> str:
        return self.new(f"load {self.type}, ptr {self.offset(base, index, self.lanes)}, align 8")

    def load_into_all_lanes(self, base: str, index: int) -> str:
        return self.in_all_lanes(self.new(f"load double, ptr {self.offset(base, index, 1)}"))

    def in_all_lanes(self, scalar: str) -> str:
        return self.shuffle(self.new(f"insertelement {self.type} poison, double {scalar}, i64 0"), [0] * self.width)

    def store(self, value: str, base: str, index: int) -> None:
        self.lines.append(f"store {self.type} {value}, ptr {self.offset(base, index, self.lanes)}, align 8")

    def store_lane(self, value: str, lane: int, base: str, index: int) -> None:
        scalar = self.new(f"extractelement {self.type} {value}, i64 {lane}")
        self.lines.append(f"store double {scalar}, ptr {self.offset(base, index, 1)}")

    def shuffle(self, value: str, lanes: Iterable[int]) -> str:
        chosen = ", ".join(f"i32 {lane}" for lane in lanes)
        return self.new(f"shufflevector {self.type} {value}, {self.type} poison, <{self.width} x i32> <{chosen}>")

    def compute(self, op: str, *args: str, may_fuse: bool = True) -> str:
        t, mask = self.type, f"<{self.width} x i1>"
        if op in _ARITHMETIC:
            # `contract` allows fused multiply-adds and nothing else: NaN and infinity keep their meaning.
            return self.new(f"{_ARITHMETIC[op]} {'contract ' * may_fuse}{t} {args[0]}, {args[1]}")
        if op == "neg":
            return self.new(f"fneg {t} {args[0]}")
        if op in _COMPARISONS:
            test = self.new(f"fcmp {_COMPARISONS[op]} {t} {args[0]}, {args[1]}")
            return self.new(f"select {mask} {test}, {t} {self.constant(1)}, {t} zeroinitializer")
        if op == "where":
            test = self.new(f"fcmp une {t} {args[0]}, zeroinitializer")
            return self.new(f"select {mask} {test}, {t} {args[1]}, {t} {args[2]}")
        if op == "remainder":
            whole = self.compute("floor", self.compute("div", *args))
            return self.compute("sub", args[0], self.compute("mul", args[1], whole))
        if op == "exp":
            return self._exponential(*args)
        if op not in _INTRINSICS:
            return self._call_in_each_lane(name_in_c(op), args)
        function = f"{t} @llvm.{_INTRINSICS[op]}.v{self.width}f64"
        self.declarations[f"declare {function}({', '.join([t] * len(args))})"] = None
        return self.new(f"call {function}({', '.join(f'{t} {arg}' for arg in args)})")

    def _exponential(self, x: str) -> str:
        """2ᵏ times the series of the rest, to the last digit or two. C's would take as long for each lane."""
        op, number, whole = self.compute, self.constant, f"<{self.width} x i64>"
        # Adding 2⁵² rounds, and leaves k in the last bits, as the exponent of 2ᵏ⁻¹ is written.
        shifted = op("add", op("mul", x, number(1 / log(2))), shift := number(2.0**52 + 1022))
        k, rest = op("sub", shifted, shift), x
        for part in _LOG_2:
            rest = op("sub", rest, op("mul", k, number(part)))
        terms, power = [number(2 / factorial(i)) for i in range(14)], rest
        while len(terms) > 1:  # in pairs, which need not wait for one another
            pairs = [op("add", low, op("mul", high, power)) for low, high in zip(terms[::2], terms[1::2], strict=False)]
            terms, power = pairs + terms[2 * len(pairs) :], op("mul", power, power)
        bits = self.new(f"bitcast {self.type} {shifted} to {whole}")
        bits = self.new(f"shl {whole} {bits}, <{', '.join(['i64 52'] * self.width)}>")
        found = op("mul", terms[0], self.new(f"bitcast {whole} {bits} to {self.type}"))
        found = op("where", op("lt", number(710), x), number(inf), found)
        return op("where", op("lt", x, number(-707)), number(0), found)

    def _call_in_each_lane(self, name: str, args: tuple[str, ...]) -> str:
        self.declarations[f"declare double @{name}({', '.join(['double'] * len(args))})"] = None
        result = "poison"
        for lane in range(self.width):
            given = ", ".join("double " + self.new(f"extractelement {self.type} {arg}, i64 {lane}") for arg in args)
            value = self.new(f"call double @{name}({given})")
            result = self.new(f"insertelement {self.type} {result}, double {value}, i64 {lane}")
        return result

    def remembered(self, op: str, *args: str, may_fuse: bool = True) -> str:
        """As `compute`, but a function of C's library is called again only when its arguments have changed."""
        if op in _QUICK:
            return self.compute(op, *args, may_fuse=may_fuse)
        name, whole = f"memory{len(self.lines)}", f"i{64 * self.width}"
        places = [f"%{name}.{i}" for i in range(len(args) + 1)]
        for place in places:
            self.preamble += [f"{place} = alloca {self.type}", f"store {self.type} {self.constant(nan)}, ptr {place}"]
        is_same = "true"
        for arg, place in zip(args, places[1:], strict=True):
            new, old = self.new(f"bitcast {self.type} {arg} to {whole}"), self.new(f"load {whole}, ptr {place}")
            is_same = self.new(f"and i1 {is_same}, {self.new(f'icmp eq {whole} {new}, {old}')}")
        self.lines += [f"br i1 {is_same}, label %{name}, label %{name}.new", f"{name}.new:"]
        for value, place in zip((self.compute(op, *args), *args), places, strict=True):
            self.store(value, place, 0)
        self.begin(name)
        return self.load(places[0], 0)

    @contextmanager
    def loop(self, count: str | int) -> Iterator[str]:
        """A loop that runs at least once. Yields its counter."""
        name, before = f"loop{len(self.lines)}", self.block
        self.begin(name)
        counter = self.new(f"phi i64 [0, %{before}], [%{name}.next, %{name}.end]")
        yield counter
        self.begin(f"{name}.end")
        self.lines.append(f"%{name}.next = add i64 {counter}, 1")
        again = self.new(f"icmp slt i64 %{name}.next, {count}")
        self.lines += [f"br i1 {again}, label %{name}, label %{name}.done", f"{name}.done:"]
        self.block = f"{name}.done"

    def switch(self, value: str, cases: Sequence[Case]) -> Iterator[Case]:
        """Yields each case. What is written for it runs if the value, in its first lane, is that case's position."""
        name, lane = f"case{len(self.lines)}", self.new(f"extractelement {self.type} {value}, i64 0")
        labels = " ".join(f"i64 {i}, label %{name}.{i}" for i in range(1, len(cases)))
        self.lines.append(f"switch i64 {self.new(f'fptosi double {lane} to i64')}, label %{name}.0 [{labels}]")
        for i, case in enumerate(cases):
            self.lines.append(f"{name}.{i}:")
            yield case
            self.lines.append(f"br label %{name}.done")
        self.lines.append(f"{name}.done:")

    @contextmanager
    def across_lanes(self, *arrays: str) -> Iterator[list[str]]:
        """A loop over each register's worth of lanes. Yields the arrays, moved on to those lanes."""
        with self.loop(self.lanes // self.width) as part:
            yield [self.offset(array, part, self.width) for array in arrays]

    def function(self, *arguments: str) -> str:
        """All that was written, as a function named `scan`."""
        head = f"define void @scan({', '.join(arguments)}) nounwind {{"
        return "\n".join([*self.declarations, head, "entry:", *self.preamble, *self.lines, "ret void", "}"])
