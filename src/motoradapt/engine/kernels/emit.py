"""Turn one trial's expressions into a loop over trials, as LLVM assembly.

Every kernel has this signature:

    void scan(n_trials, inputs, regime, n_regimes, source, constant, points, n_points, table, outputs, lent)

`inputs[trial, i]` changes freely. Parameters and columns are *settings*, which take few distinct combinations
(*regimes*). On a trial, setting i is `points[source[regime[trial], i], lane]` or, where that source is -1, its
`constant`. Whatever depends on settings alone is computed once per regime into `table`. Each lane runs its own point,
in the processor's vector registers, and a row of `points` holds `n_points` of them.

Lanes that differ only in a few settings share most of their arithmetic. So a kernel can write what its last lane found
into `lent[trial, i]`, and a *borrower* reads that and computes only the rest.
"""

from collections import Counter
from collections.abc import Callable, Collection, Container, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

from motoradapt.engine.kernels.assembly import WIDEST, WIDTH, Writer
from motoradapt.models.calculus import merged, ordered, substitute, symbols_in
from motoradapt.models.expression import Expr, Symbol, dot, symbol

_MOST_IN_REGISTERS = 40
"""More carried values than this are left in memory, which compiles far faster."""
_FEWEST_CASES = 6
"""With fewer levels of a column, a sum over all of them is quicker than a jump to the one that counts."""
_SELDOM = '!prof !{!"branch_weights", i32 1, i32 1000}'
_Store = tuple[Expr, Callable[[str], None]]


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
    n_lent: int = 0


def emit(
    settings: Sequence[Symbol],
    inputs: Sequence[Symbol],
    carried: Sequence[Carried],
    outputs: Sequence[Expr] | None,
    lanes: int,
    if_blank: IfBlank | None = None,
    apart: Collection[Symbol] = (),
    borrows: bool = False,
    draws: Sequence[Symbol] = (),
) -> Kernel:
    """The kernel that writes `outputs[trial, i, lane]` or, given none, what the last trial hands on.

    Given some settings and carried values that are `apart`, it lends all that depends on none of them, or `borrows` it.
    A simulator reads its `draws` from `lent`.
    """
    steps = [(outputs or [], carried), *([(if_blank.outputs, if_blank.carried)] if if_blank else [])]
    kept = [i for i, c in enumerate(carried) if not borrows or c.symbol in apart]
    n_outputs, positions = len(outputs or []), {carried[i].symbol: place for place, i in enumerate(kept)}
    firsts, *roots = merged(
        [carried[i].first for i in kept], *([*own, *(to[i].following for i in kept)] for own, to in steps)
    )
    shared = {*settings, *inputs, *(c.symbol for c in carried)} - {*apart}
    own_places = [*range(n_outputs), *(n_outputs + i for s, i in positions.items() if s in apart)]
    lent = [slots_of([own[i] for i in own_places], shared) if apart else {} for own in roots]
    borrowed, n_lent = lent if borrows else [{} for _ in lent], max(len(draws), *map(len, lent))
    cases = [_cases(own, positions, known) for own, known in zip(roots, borrowed, strict=True)]
    slots = slots_of(firsts, settings)
    for own, (choice, picked, _), known, given in zip(roots, cases, borrowed, lent, strict=True):
        slots |= slots_of([*own, *given, choice], settings, {*picked, *known})
    slots = {node: i for i, node in enumerate(slots)}

    w = Writer(lanes, WIDTH if lanes % WIDEST else WIDEST)
    sizes = len(kept) + max(len(own.picked) for own in cases), 1
    state, spare = (w.new(f"alloca [{n * lanes} x double], align 64") for n in sizes)
    if len(kept) > _MOST_IN_REGISTERS:
        state = w.offset(state, w.new("lshr i64 %n_trials, 63"), 8)  # 0, but LLVM cannot know, so it keeps the array

    def parts(*arrays: str) -> list[list[str]]:
        """Each vector's worth of lanes has its own instructions, which run while another's wait."""
        return [[w.offset(array, lane, 1) for array in arrays] for lane in range(0, lanes, w.width)]

    def table_row(trial: str | int) -> str:
        return w.offset("%table", w.new(f"load i64, ptr {w.offset('%regime', trial, 1)}"), len(slots) * lanes)

    def step(kind: int, part: list[str]) -> None:
        row, written, current = part
        own, (choice, picked, versions), known = roots[kind], cases[kind], borrowed[kind]

        def fetch(node: Expr) -> str:
            if node in known:
                return w.load_into_all_lanes(lent_row, known[node])
            if node in slots:
                return w.load(row, slots[node])
            if node in picked or node.value in positions:
                return w.load(current, len(kept) + picked[node] if node in picked else positions[node.value])
            if node.value in draws:
                return w.load_into_all_lanes(lent_row, draws.index(node.value))
            return w.load_into_all_lanes(input_row, inputs.index(node.value))

        def into(array: str, nodes: Sequence[Expr], first: int = 0) -> list[_Store]:
            return [(node, partial(w.store, base=array, index=i)) for i, node in enumerate(nodes, first)]

        if picked:
            for version in w.switch(fetch(choice), versions):
                _write(w, into(current, version, len(kept)), (), fetch)
        stores = into(written, own[:n_outputs]) + into(current, own[n_outputs:])
        if part is arrays[-1] and not borrows:
            lend = partial(w.store_lane, lane=w.width - 1, base=lent_row)
            stores += [(node, partial(lend, index=i)) for node, i in lent[kind].items()]
        _write(w, stores, {*slots, *picked, *known}, fetch, list(zip(positions, own[n_outputs:], strict=True)))

    _fill_table(w, settings, slots, spare)
    for row, first in parts(table_row(0), state):
        for i, root in enumerate(firsts):
            w.store(w.load(row, slots[root]) if root in slots else w.constant(root.value), first, i)
    with w.loop("%n_trials") as trial:
        input_row, lent_row = w.offset("%inputs", trial, len(inputs)), w.offset("%lent", trial, n_lent)
        arrays = parts(table_row(trial), w.offset("%outputs", trial, n_outputs * lanes), state)
        if if_blank:
            deciding = w.new(f"load double, ptr {w.offset(input_row, inputs.index(if_blank.input), 1)}")
            w.lines += [
                f"br i1 {w.new(f'fcmp uno double {deciding}, 0.0')}, label %blank, label %usual, {_SELDOM}",
                "blank:",
            ]
            for part in arrays:
                step(1, part)
            w.lines += ["br label %stepped", "usual:"]
        for part in arrays:
            step(0, part)
        w.begin("stepped")
    for last, written in parts(state, "%outputs") if outputs is None else ():
        for i in range(len(carried)):
            w.store(w.load(last, i), written, i)
    assembly = w.function(
        "i64 %n_trials, ptr noalias %inputs, ptr noalias %regime, i64 %n_regimes, ptr noalias %source",
        "ptr noalias %constant, ptr noalias %points, i64 %n_points, ptr noalias %table, ptr noalias %outputs",
        "ptr noalias %lent",
    )
    return Kernel(assembly, len(slots), len(carried if outputs is None else outputs), lanes, n_lent)


def slots_of(roots: Sequence[Expr], symbols: Container[Symbol], known: Container[Expr] = ()) -> dict[Expr, int]:
    """The largest parts that depend on these symbols alone, numbered. What is `known` is left out, with its parts."""
    rest: dict[Expr, None] = {}
    for node in ordered(roots, known):
        if node in known or (node.op == "symbol" and node.value not in symbols) or any(a in rest for a in node.args):
            rest[node] = None
    wanted = [*(arg for node in rest if node not in known for arg in node.args), *roots]
    found = dict.fromkeys(node for node in wanted if node not in rest and node.op != "constant")
    return {node: i for i, node in enumerate(found)}


class _Cases(NamedTuple):
    """On a trial whose `choice` is i, the `picked` nodes have the simpler `versions[i]`."""

    choice: Expr
    picked: dict[Expr, int]
    versions: list[list[Expr]]


def _cases(roots: Sequence[Expr], carried: Collection[Symbol], known: Container[Expr]) -> _Cases:
    """The sums that pick out the carried values of this trial's level of a column, such as its target's state."""
    marks = [s for s in symbols_in(roots) if s.kind == "indicator"]
    columns = Counter(s.name for s in marks)
    marks = [s for s in marks if s.name == max(columns, key=columns.__getitem__) and columns[s.name] >= _FEWEST_CASES]
    picked = [
        node
        for node in slots_of(roots, {*marks, *carried}, known)
        if node.args and not {*marks}.isdisjoint(own := symbols_in([node])) and not {*own} <= {*marks}
    ]
    choosing = marks if picked else []
    choice = dot(range(1, len(choosing) + 1), [symbol(*mark) for mark in choosing])
    versions = [substitute(picked, {mark: float(mark == own) for mark in marks}) for own in (None, *choosing)]
    return _Cases(choice, {node: i for i, node in enumerate(picked)}, versions)


def _fill_table(w: Writer, settings: Sequence[Symbol], slots: dict[Expr, int], spare: str) -> None:
    """Regimes mostly differ in a setting or two, so that the last one's powers and exponentials often still hold."""
    with w.across_lanes("%points", "%table") as (points, table), w.loop("%n_regimes") as regime:
        sources, constants = (w.offset(array, regime, len(settings)) for array in ("%source", "%constant"))

        @cache
        def setting(i: int) -> str:
            source = w.new(f"load i64, ptr {w.offset(sources, i, 1)}")
            is_constant, place = w.new(f"icmp slt i64 {source}, 0"), w.new(f"mul i64 {source}, %n_points")
            w.store(w.load_into_all_lanes(constants, i), spare, 0)
            return w.load(w.new(f"select i1 {is_constant}, ptr {spare}, ptr {w.offset(points, place, 1)}"), 0)

        row = w.offset(table, regime, len(slots) * w.lanes)
        stores: list[_Store] = [(node, partial(w.store, base=row, index=i)) for node, i in slots.items()]
        _write(w, stores, (), lambda n: setting(settings.index(n.value)), remembers=True)


def _write(
    w: Writer,
    stores: Sequence[_Store],
    stored: Container[Expr],
    fetch: Callable[[Expr], str],
    replacing: Sequence[tuple[Symbol, Expr]] = (),
    remembers: bool = False,
) -> None:
    """Compute and store each root, fetching symbols and nodes that are already `stored` wherever they are used.

    A root that is `replacing` a symbol overwrites it, so that is fetched first.
    """
    registers: dict[Expr, str] = {}
    fetch, compute = cache(fetch), w.remembered if remembers else w.compute

    def operand(node: Expr) -> str:
        return w.constant(node.value) if node.op == "constant" else registers.get(node) or fetch(node)

    places: dict[Expr, list[Callable[[str], None]]] = {}
    for root, store in stores:
        places.setdefault(root, []).append(store)
    nodes = ordered(places, stored)
    symbols = {node.value: node for node in nodes if node.op == "symbol"}
    lost: dict[Expr, list[Expr]] = {}
    for old, root in replacing:
        lost.setdefault(root, []).extend([symbols[old]] if old in symbols else [])
    # Only one product can fuse with a sum. It should be the second, since what has to be waited for is added last.
    apart = {
        n.args[0] for n in nodes if n.op in ("add", "sub") and all(a.op == "mul" and a not in stored for a in n.args)
    }
    for node in nodes:
        if node.args and node not in stored:
            registers[node] = compute(node.op, *map(operand, node.args), may_fuse=node not in apart)
        for leaf in lost.get(node, []):
            fetch(leaf)
        for store in places.get(node, []):
            store(operand(node))
        w.keep_block_short()
