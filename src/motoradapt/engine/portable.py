"""The simulator and the filter as plain lists, which any language can step through."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from math import log, pi
from typing import NamedTuple

from motoradapt.engine.kernels.emit import Carried
from motoradapt.engine.kernels.filter import filter_step
from motoradapt.engine.kernels.simulator import expected_step
from motoradapt.engine.kernels.system import BuiltIn
from motoradapt.engine.likelihood import N_INPUTS, RESPONSE
from motoradapt.models.calculus import ordered, substitute, symbols_in
from motoradapt.models.expression import Expr, Symbol, apply, is_constant, symbol, total, where
from motoradapt.models.tracing import Trace


class Program(NamedTuple):
    """One trial's arithmetic on numbered slots: those of `reads`, `constants`, `carried` and `steps`, in that order.

    A step is an operation of `models.expression`, then how many slots back each operand lies. A carried value names
    the slot that gives it on the first trial, and the slot that gives it on the next.

    A read is a parameter (noise as an SD), a symbol of `Columns.values`, the `input` "drive" or "pivot", or the
    `record` of the output whose number is its name.
    """

    reads: tuple[Symbol, ...]
    constants: tuple[str, ...]
    """As text, since JSON has no infinity."""
    carried: tuple[tuple[int, int], ...]
    steps: tuple[tuple[str | int, ...], ...]
    outputs: tuple[int, ...]


@lru_cache(maxsize=64)
def expected_program(trace: Trace, built_in: BuiltIn) -> Program:
    """Its outputs are those of `Likelihood.simulate` without noise."""
    return _program(trace, *expected_step(trace, built_in), {})


@lru_cache(maxsize=32)
def likelihood_program(trace: Trace, built_in: BuiltIn) -> Program:
    """Its one output, summed over trials, is the log-likelihood."""
    step = filter_step(trace, built_in)
    records = {old: symbol("record", str(k)) for k, old in enumerate(step.inputs[RESPONSE::N_INPUTS])}
    return _program(trace, step.carried, [total(_log_density(*pair) for pair in step.summed)], records)


def _log_density(first: Expr, precision: Expr) -> Expr:
    if is_constant(precision, 0):
        return first
    return where(precision, (apply("log", precision) - log(2 * pi) - first * first * precision) / 2, 0)


def _program(trace: Trace, carried: Sequence[Carried], outputs: list[Expr], renamed: dict[Symbol, Expr]) -> Program:
    noises = (symbol("parameter", name) for name, p in trace.parameters.items() if p.unit == "noise")
    ends = [end for each in carried for end in (each.first, each.following)]
    roots = substitute([*ends, *outputs], renamed | {sd.value: sd * sd for sd in noises})
    own, nodes = dict.fromkeys(each.symbol for each in carried), ordered(roots)
    reads = [read for read in symbols_in(roots) if read not in own]
    constants = dict.fromkeys(repr(node.value) for node in nodes if node.op == "constant")
    known: dict[Hashable, int] = {leaf: i for i, leaf in enumerate([*reads, *constants, *own])}
    slots: dict[Expr, int] = {}
    steps: list[tuple[str | int, ...]] = []
    for node in nodes:
        operands = [slots[arg] for arg in node.args]
        name = (node.op, *operands) if operands else node.value if node.op == "symbol" else repr(node.value)
        if name not in known:
            steps.append((node.op, *(len(known) - slot for slot in operands)))
            known[name] = len(known)
        slots[node] = known[name]
    found = [slots[root] for root in roots]
    pairs = zip(found[: len(ends) : 2], found[1 : len(ends) : 2], strict=True)
    return Program(tuple(reads), tuple(constants), tuple(pairs), tuple(steps), tuple(found[len(ends) :]))
