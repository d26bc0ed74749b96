"""Turn one trial's expressions into a loop over trials, as LLVM assembly.

Every kernel has this signature:

    void scan(n_trials, inputs, regime, n_regimes, source, constant, points, n_points, table, outputs)

`inputs[trial, i]` changes freely. Parameters and columns are *settings*, which take few distinct combinations
(*regimes*). On a trial, setting i is `points[source[regime[trial], i], lane]` or, where that source is -1, its
`constant`. Whatever depends on settings alone is computed once per regime into `table`. Each lane runs its own point,
in the processor's vector registers, and a row of `points` holds `n_points` of them.
"""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from motoradapt.engine.kernels.assembly import WIDEST, WIDTH, Writer
from motoradapt.models.calculus import merged, ordered
from motoradapt.models.expression import Expr, Symbol

_MOST_IN_REGISTERS = 40
"""More carried values than this are left in memory, which compiles far faster."""
_SELDOM = '!prof !{!"branch_weights", i32 1, i32 1000}'


@dataclass(frozen=True)
class Carried:
    """A value that one trial hands to the next."""

    symbol: Symbol
    first: Expr
    following: Expr


class IfBlank(NamedTuple):
    """The step to take in place of the usual one, on trials where this input is NaN."""

    input: Symbol
    carried: Sequence[Carried]
    outputs: Sequence[Expr]


@dataclass(frozen=True)
class Kernel:
    """Plain text and numbers, so that it can be hashed or sent to another machine."""

    assembly: str
    table_size: int
    n_outputs: int
    lanes: int


def emit(
    settings: Sequence[Symbol],
    inputs: Sequence[Symbol],
    carried: Sequence[Carried],
    outputs: Sequence[Expr] | None,
    lanes: int,
    if_blank: IfBlank | None = None,
) -> Kernel:
    """The kernel that writes `outputs[trial, i, lane]` or, given none, what the last trial hands on."""
    steps = [(outputs or [], carried), *([(if_blank.outputs, if_blank.carried)] if if_blank else [])]
    firsts, *roots = merged([c.first for c in carried], *([*own, *(c.following for c in to)] for own, to in steps))
    slots = slots_of([node for own in (*roots, firsts) for node in own], settings)
    n_outputs, positions = len(outputs or []), {c.symbol: i for i, c in enumerate(carried)}

    w = Writer(lanes, WIDTH if lanes % WIDEST else WIDEST)
    is_in_registers = len(carried) <= _MOST_IN_REGISTERS
    sizes = len(carried) * (1 if is_in_registers else 2), len(carried) * is_in_registers, 1
    even, odd, spare = (w.new(f"alloca [{n * lanes} x double], align 64") for n in sizes)

    def parts(*arrays: str) -> list[list[str]]:
        """Each vector's worth of lanes has its own instructions, which run while another's wait."""
        return [[w.offset(array, lane, 1) for array in arrays] for lane in range(0, lanes, w.width)]

    def table_row(trial: str | int) -> str:
        return w.offset("%table", w.new(f"load i64, ptr {w.offset('%regime', trial, 1)}"), len(slots) * lanes)

    def step(own: list[Expr], given: str, row: str, written: str, current: str, following: str) -> None:
        def fetch(node: Expr) -> str:
            if node in slots:
                return w.load(row, slots[node])
            if node.value in positions:
                return w.load(current, positions[node.value])
            return w.load_into_all_lanes(given, inputs.index(node.value))

        stores = [(root, written, i) for i, root in enumerate(own[:n_outputs])]
        _write(w, stores + [(root, following, i) for i, root in enumerate(own[n_outputs:])], slots, fetch)

    def copy(source: str, target: str) -> None:
        for own, other in parts(source, target):
            for i in range(len(carried)):
                w.store(w.load(own, i), other, i)

    _fill_table(w, settings, slots, spare)
    for row, first in parts(table_row(0), even):
        _write(w, [(root, first, i) for i, root in enumerate(firsts)], slots, lambda n, row=row: w.load(row, slots[n]))  # type: ignore[misc]
    with w.loop("%n_trials") as trial:
        buffers = [even, odd]
        if not is_in_registers:
            # Halves of one array. A choice between two arrays would be turned into a choice at every load.
            parity = w.new(f"and i64 {trial}, 1")
            buffers = [w.offset(even, half, len(carried) * lanes) for half in (parity, w.new(f"xor i64 {parity}, 1"))]
        given = w.offset("%inputs", trial, len(inputs))
        arrays = parts(table_row(trial), w.offset("%outputs", trial, n_outputs * lanes), *buffers)
        if if_blank:
            deciding = w.new(f"load double, ptr {w.offset(given, inputs.index(if_blank.input), 1)}")
            w.lines += [
                f"br i1 {w.new(f'fcmp uno double {deciding}, 0.0')}, label %blank, label %usual, {_SELDOM}",
                "blank:",
            ]
            for own in arrays:
                step(roots[1], given, *own)
            w.lines += ["br label %stepped", "usual:"]
        for own in arrays:
            step(roots[0], given, *own)
        w.begin("stepped")
        if is_in_registers:
            copy(odd, even)
    if outputs is None:
        copy(buffers[1], "%outputs")
    assembly = w.function(
        "i64 %n_trials, ptr noalias %inputs, ptr noalias %regime, i64 %n_regimes, ptr noalias %source",
        "ptr noalias %constant, ptr noalias %points, i64 %n_points, ptr noalias %table, ptr noalias %outputs",
    )
    return Kernel(assembly, len(slots), len(carried if outputs is None else outputs), lanes)


def slots_of(roots: Sequence[Expr], settings: Sequence[Symbol]) -> dict[Expr, int]:
    """The largest parts that depend on settings alone, each with its place in a row of the table."""
    per_trial: dict[Expr, None] = {}
    for node in ordered(roots):
        if (node.op == "symbol" and node.value not in settings) or any(arg in per_trial for arg in node.args):
            per_trial[node] = None
    wanted = [*(arg for node in per_trial for arg in node.args), *roots]
    tabled = dict.fromkeys(node for node in wanted if node not in per_trial and node.op != "constant")
    return {node: i for i, node in enumerate(tabled)}


def _fill_table(w: Writer, settings: Sequence[Symbol], slots: dict[Expr, int], spare: str) -> None:
    with w.loop("%n_regimes") as regime:
        sources, constants = (w.offset(array, regime, len(settings)) for array in ("%source", "%constant"))
        with w.across_lanes("%points", w.offset("%table", regime, len(slots) * w.lanes)) as (points, row):

            @cache
            def setting(i: int) -> str:
                source = w.new(f"load i64, ptr {w.offset(sources, i, 1)}")
                is_constant, place = w.new(f"icmp slt i64 {source}, 0"), w.new(f"mul i64 {source}, %n_points")
                w.store(w.load_into_all_lanes(constants, i), spare, 0)
                return w.load(w.new(f"select i1 {is_constant}, ptr {spare}, ptr {w.offset(points, place, 1)}"), 0)

            _write(w, [(node, row, i) for node, i in slots.items()], (), lambda n: setting(settings.index(n.value)))


def _write(
    w: Writer, stores: Sequence[tuple[Expr, str, int]], stored: Container[Expr], fetch: Callable[[Expr], str]
) -> None:
    """Compute and store each root, fetching symbols and nodes that are already `stored` wherever they are used."""
    registers: dict[Expr, str] = {}

    def operand(node: Expr) -> str:
        return w.constant(node.value) if node.op == "constant" else registers.get(node) or fetch(node)

    places: dict[Expr, list[tuple[str, int]]] = {}
    for root, array, index in stores:
        places.setdefault(root, []).append((array, index))
    nodes = ordered(places, stored)
    # Only one product can fuse with a sum. It should be the second, since what has to be waited for is added last.
    apart = {
        n.args[0] for n in nodes if n.op in ("add", "sub") and all(a.op == "mul" and a not in stored for a in n.args)
    }
    for node in nodes:
        if node.args and node not in stored:
            registers[node] = w.compute(node.op, *map(operand, node.args), may_fuse=node not in apart)
        for array, index in places.get(node, []):
            w.store(operand(node), array, index)
        w.keep_block_short()
