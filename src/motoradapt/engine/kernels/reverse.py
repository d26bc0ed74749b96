"""A kernel with a person in each lane, which gives a sum over people and its exact gradient.

It runs the filter forward, keeps what each trial carried, and then runs the trials' derivatives backward. So a
gradient costs about three passes, however many parameters there are. Its signature is `scan(n_blocks, *ARRAYS)`, and
`engine.density` lays those arrays out.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import NamedTuple

from motoradapt.engine.kernels.assembly import Writer
from motoradapt.engine.kernels.emit import slots_of
from motoradapt.engine.kernels.filter import FilterStep
from motoradapt.models.calculus import ordered, pullback, substitute
from motoradapt.models.expression import Expr, Symbol, apply, as_expr, is_constant, symbol, total

PEOPLE = 8
"""In a block. The filter waits on its own division, and independent lanes fill that time."""
RUN = 16
"""Trials whose precisions are multiplied before one logarithm is taken. Their product cannot overflow."""
ARRAYS = (
    *("position", "gradient", "reads", "writes", "given", "reported"),
    *("blocks", "inputs", "regime", "picks", "constants", "table", "tape"),
)
LOG_LIKELIHOOD = symbol("likelihood", "log")
"""Without the terms in log 2π that Gaussian noise adds."""


class Filter(NamedTuple):
    """A filter whose searched vector is `theta`."""

    step: FilterStep
    settings: Sequence[Symbol]
    is_gaussian: bool
    theta: Sequence[Expr]


class Program(NamedTuple):
    """The `table` and the `tape` need these many entries for each regime and for each trial."""

    assembly: str
    table_size: int
    tape_size: int


def emit_reverse(
    variables: Sequence[Symbol], given: Sequence[Symbol], value: Expr, reported: Sequence[Expr], of: Filter | None
) -> Program:
    """The kernel for the sum of `value`. That and `reported` may depend on the `LOG_LIKELIHOOD` of a filter."""
    w = _Gatherer(PEOPLE)
    leaves = [Expr("symbol", value=name) for name in variables]
    unique: dict[Symbol, Expr] = {leaf.value: leaf for leaf in [*leaves, LOG_LIKELIHOOD]}
    value, *others = substitute([value, *reported, *(of.theta if of else ())], unique)
    reported, theta = others[: len(reported)], others[len(reported) :]
    # The last entry stays 0, and stands in for a parameter that is fixed.
    values, slopes, summed = w.scratch(len(theta) + 1), w.scratch(len(theta) + 1), w.scratch(1)
    passes = _Passes(w, of) if of else None
    with w.loop("%n_blocks") as block:
        reads, writes = w.row("%reads", block, len(leaves)), w.row("%writes", block, len(leaves) + 1)
        numbers, written = w.row("%given", block, len(given)), w.row("%reported", block, len(reported))
        known = {name: (numbers, i) for i, name in enumerate(given)} | {LOG_LIKELIHOOD.value: (summed, 0)}
        gathered = w.scratch(len(leaves))
        with w.across_lanes(gathered, reads) as (own, indices):
            for i in range(len(leaves)):
                w.store(w.gather("%position", indices, i), own, i)
        known |= {name: (gathered, i) for i, name in enumerate(variables)}
        weighted = [(value, as_expr(1))]
        if passes:
            w.assign([(node, values, i) for i, node in enumerate([*theta, as_expr(0)])], known)
            w.clear(slopes, len(theta) + 1)
            w.clear(summed, 1)
            passes.run(block, values, slopes, summed)
            (by_likelihood,) = pullback(weighted, [LOG_LIKELIHOOD])
            known |= {Symbol("slope", str(i)): (slopes, i) for i in range(len(theta))}
            weighted += [(node, by_likelihood * symbol("slope", str(i))) for i, node in enumerate(theta)]
        found = [*pullback(weighted, leaves), value]
        results = w.scratch(len(found))
        stores = [(node, results, i) for i, node in enumerate(found)]
        w.assign(stores + [(node, written, i) for i, node in enumerate(reported)], known)
        with w.across_lanes(results, writes) as (own, indices):
            for i in range(len(found)):
                w.scatter(w.load(own, i), "%gradient", indices, i)
    assembly = w.function("i64 %n_blocks", *(f"ptr noalias %{name}" for name in ARRAYS))
    return Program(assembly, 2 * len(passes.slots) if passes else 0, len(of.step.carried) if of else 0)


Place = tuple[str, int]
"""An array, and an entry of it."""
Places = Mapping[Symbol, Place]


class _Gatherer(Writer):
    """Adds reading and writing by index, and whole expressions. An index is as wide as a number."""

    def scratch(self, entries: int) -> str:
        name = f"%scratch{len(self.preamble)}"
        self.preamble.append(f"{name} = alloca [{entries * self.lanes} x double], align 64")
        return name

    def row(self, array: str, index: str | int, entries: int) -> str:
        return self.offset(array, index, entries * self.lanes)

    def integer(self, array: str, index: str | int) -> str:
        return self.new(f"load i64, ptr {self.offset(array, index, 1)}")

    def _pointers(self, array: str, indices: str, entry: int) -> Iterator[tuple[int, str]]:
        self.keep_block_short()
        for lane in range(self.width):
            yield lane, self.offset(array, self.integer(indices, entry * self.lanes + lane), 1)

    def gather(self, array: str, indices: str, entry: int) -> str:
        vector = "poison"
        for lane, pointer in self._pointers(array, indices, entry):
            scalar = self.new(f"load double, ptr {pointer}")
            vector = self.new(f"insertelement {self.type} {vector}, double {scalar}, i64 {lane}")
        return vector

    def scatter(self, vector: str, array: str, indices: str, entry: int) -> None:
        """Add each lane to its place."""
        for lane, pointer in self._pointers(array, indices, entry):
            old, own = self.new(f"load double, ptr {pointer}"), f"extractelement {self.type} {vector}, i64 {lane}"
            self.lines.append(f"store double {self.new(f'fadd double {old}, {self.new(own)}')}, ptr {pointer}")

    def clear(self, array: str, entries: int) -> None:
        self.assign([(as_expr(0), array, i) for i in range(entries)], {})

    def assign(self, stores: Sequence[tuple[Expr, str, int]], places: Places) -> None:
        """Compute all the expressions, and only then store them, so that one may replace what another reads."""
        arrays = list(dict.fromkeys(chain((array for _, array, _ in stores), (array for array, _ in places.values()))))
        registers: dict[Expr, str] = {}
        with self.across_lanes(*arrays) as moved:
            here = dict(zip(arrays, moved, strict=True))

            def operand(node: Expr) -> str:
                if node.op == "symbol":
                    array, entry = places[node.value]
                    return self.load(here[array], entry)
                return registers[node] if node.args else self.constant(node.value)

            for node in ordered(root for root, _, _ in stores):
                if node.args:
                    registers[node] = self.compute(node.op, *map(operand, node.args))
                    self.keep_block_short()
            for result, (_, array, entry) in zip([operand(root) for root, _, _ in stores], stores, strict=True):
                self.store(result, here[array], entry)


def _named(kind: str, count: int) -> list[Expr]:
    return [symbol(kind, str(i)) for i in range(count)]


def _at(nodes: Sequence[Expr], array: str, first: int = 0) -> dict[Symbol, Place]:
    return {node.value: (array, i) for i, node in enumerate(nodes, first)}


def _into(nodes: Sequence[Expr], array: str, first: int = 0) -> list[tuple[Expr, str, int]]:
    return [(node, array, i) for i, node in enumerate(nodes, first)]


class _Passes:
    """The filter and its derivative. What depends on settings alone is computed once for each regime, in `slots`.

    A row of the table holds the slots, and then the log-likelihood's slope by each.
    """

    def __init__(self, w: _Gatherer, of: Filter) -> None:
        self.w, step = w, of.step
        self.settings, self.inputs, self.states = (
            [Expr("symbol", value=name) for name in names]
            for names in (of.settings, step.inputs, [c.symbol for c in step.carried])
        )
        pairs = step.summed
        terms = total(-0.5 * v * v * precision if of.is_gaussian else v for v, precision in pairs)
        # An output that is not scored has a precision of 0, and counts as 1.
        factors = [apply("eq", precision, 0) + precision for _, precision in pairs if of.is_gaussian]
        roots = [terms, *factors, *(c.first for c in step.carried), *(c.following for c in step.carried)]
        unique = {node.value: node for node in (*self.settings, *self.inputs, *self.states)}
        self.tabled, self.slots, roots = _hoisted(substitute(roots, unique), of.settings)
        self.terms, self.factors = roots[0], roots[1 : 1 + len(factors)]
        self.first, self.following = roots[1 + len(factors) :][: len(self.states)], roots[-len(self.states) :]
        self.free = [node for node in self.settings if node.value.kind == "parameter"]
        varying = set(self.free)
        varying.update(node for node in ordered(self.tabled) if any(arg in varying for arg in node.args))
        self.moving = [i for i, node in enumerate(self.tabled) if node in varying]

    def run(self, block: str, values: str, slopes: str, summed: str) -> None:
        w = self.w
        self.first_trial, n_runs, self.first_regime, n_regimes = (
            w.integer(w.offset("%blocks", block, 4), i) for i in range(4)
        )
        n, blank = len(self.slots), [as_expr(0)] * len(self.slots)
        with self._regimes(n_regimes, values) as (row, _, places):
            w.assign(_into([*self.tabled, *blank], row), places)
        self._forward(n_runs, summed)
        self._backward(w.new(f"mul i64 {n_runs}, {RUN}"))
        with self._regimes(n_regimes, values) as (row, picks, places):
            pulls, found = _named("pull", n), w.scratch(len(self.free))
            each = pullback([(self.tabled[i], pulls[i]) for i in self.moving], self.free)
            w.assign(_into(each, found), places | _at(pulls, row, n))
            with w.across_lanes(found, picks) as (own, indices):
                for i, node in enumerate(self.free):
                    w.scatter(w.load(own, i), slopes, indices, [s.value for s in self.settings].index(node.value))

    @contextmanager
    def _regimes(self, count: str, values: str) -> Iterator[tuple[str, str, dict[Symbol, Place]]]:
        """A loop that yields each regime's row of the table, its picks, and where its settings are."""
        w, size = self.w, len(self.settings)
        with w.loop(count) as regime:
            index, settings = w.new(f"add i64 {self.first_regime}, {regime}"), w.scratch(size)
            picks = w.row("%picks", index, size)
            with w.across_lanes(settings, picks, w.row("%constants", index, size)) as (own, indices, constants):
                for i in range(size):
                    w.store(w.compute("add", w.gather(values, indices, i), w.load(constants, i)), own, i)
            yield w.row("%table", regime, 2 * len(self.slots)), picks, _at(self.settings, settings)

    def _trial(self, trial: str | int) -> tuple[str, str, dict[Symbol, Place]]:
        """Its rows of the table and the tape, and where all that it reads is."""
        w, index = self.w, self.w.new(f"add i64 {self.first_trial}, {trial}")
        row = w.row("%table", w.integer("%regime", index), 2 * len(self.slots))
        tape, inputs = w.row("%tape", trial, len(self.states)), w.row("%inputs", index, len(self.inputs))
        return row, tape, _at(self.slots, row) | _at(self.states, tape) | _at(self.inputs, inputs)

    def _forward(self, n_runs: str, summed: str) -> None:
        w, products = self.w, _named("product", len(self.factors))
        _, tape, places = self._trial(0)
        w.assign(_into(self.first, tape), places)
        running = w.scratch(len(products))
        sums = _at([LOG_LIKELIHOOD], summed) | _at(products, running)
        with w.loop(n_runs) as run:
            w.assign(_into([as_expr(1)] * len(products), running), {})
            with w.loop(RUN) as i:
                _, tape, places = self._trial(w.new(f"add i64 {w.new(f'mul i64 {run}, {RUN}')}, {i}"))
                stores = _into(self.following, tape, len(self.states)) + _into([LOG_LIKELIHOOD + self.terms], summed)
                stores += _into([a * b for a, b in zip(products, self.factors, strict=True)], running)
                w.assign(stores, places | sums)
            w.assign(_into([LOG_LIKELIHOOD + total(apply("log", own) for own in products) / 2], summed), sums)

    def _backward(self, n_trials: str) -> None:
        w, n = self.w, len(self.states)
        later, pulls, slots = _named("later", n), _named("pull", len(self.slots)), [self.slots[i] for i in self.moving]
        carried = w.scratch(n)

        def step(trial: str | int, weighted: list[tuple[Expr, Expr]]) -> None:
            row, _, places = self._trial(trial)
            found = pullback(weighted, [*self.states, *slots])
            added = [
                (pulls[i] + own, row, len(pulls) + i)
                for i, own in zip(self.moving, found[n:], strict=True)
                if not is_constant(own, 0)
            ]
            w.assign(_into(found[:n], carried) + added, places | _at(later, carried) | _at(pulls, row, len(pulls)))

        w.clear(carried, n)
        last = w.new(f"sub i64 {n_trials}, 1")
        with w.loop(n_trials) as i:
            own = [(self.terms, as_expr(1)), *((factor, 0.5 / factor) for factor in self.factors)]
            step(w.new(f"sub i64 {last}, {i}"), own + list(zip(self.following, later, strict=True)))
        step(0, list(zip(self.first, later, strict=True)))


def _hoisted(roots: Sequence[Expr], settings: Sequence[Symbol]) -> tuple[list[Expr], list[Expr], list[Expr]]:
    """The parts that go in the table, a symbol for each, and the roots in terms of those."""
    slots = {node: symbol("slot", str(i)) for node, i in slots_of(roots, settings).items()}
    new = dict(slots)
    for node in ordered(roots, slots):
        if node not in slots:
            new[node] = apply(node.op, *(new[arg] for arg in node.args)) if node.args else node
    return list(slots), list(slots.values()), [new[root] for root in roots]
