"""Kernels that sum a filter's outputs over trials: into log-likelihoods, and into their derivatives.

They take a *part* of the outputs, which is `WIDTH` neighbouring lanes of the filter's `lanes`.
"""

from functools import cache
from itertools import product
from math import log, nan, pi
from typing import NamedTuple

from motoradapt.engine.kernels.assembly import WIDTH, Writer
from motoradapt.engine.kernels.machine import address_of
from motoradapt.engine.likelihood import N_INPUTS, RESPONSE

_SUM_ARGUMENTS = "i64 %n_trials, i64 %lanes, ptr %inputs, ptr %part, ptr noalias %totals"
TILE = 2 * WIDTH
"""The lanes whose products are summed in one pass. More would not fit in the registers."""


def _entry(w: Writer, part: str, trial: str, row: int) -> str:
    """Where a trial's innovations (row 0) or precisions (row 1) are."""
    place = w.new(f"mul nsw i64 {w.new(f'shl nsw i64 {trial}, 1')}, %lanes")
    return w.offset(w.offset(part, "%lanes", row), place, 1)


@cache
def likelihood_address(is_gaussian: bool) -> int:
    """`scan(n_trials, lanes, inputs, part, totals)`: each lane's log-likelihood, or NaN."""
    return address_of(_gaussian_sum() if is_gaussian else _density_sum())


def _gaussian_sum() -> str:
    w = Writer(WIDTH)
    op, whole = w.compute, f"<{WIDTH} x i64>"

    def bitwise(instruction: str, value: str, operand: int) -> str:
        return w.new(f"{instruction} {whole} {value}, <{', '.join([f'i64 {operand}'] * WIDTH)}>")

    def add(index: int, value: str) -> None:
        w.store(op("add", w.load(sums, index), value), sums, index)

    sums, powers = w.new(f"alloca [{5 * WIDTH} x double], align 64"), w.new(f"alloca {whole}")
    squares, mantissa, waiting, least, count = range(5)
    for i in range(5):
        w.store(w.constant(i in (mantissa, waiting, least)), sums, i)
    w.lines.append(f"store {whole} zeroinitializer, ptr {powers}")
    with w.loop("%n_trials") as trial:
        response = w.new(f"load double, ptr {w.offset(w.offset('%inputs', trial, N_INPUTS), RESPONSE, 1)}")
        w.lines += [f"br i1 {w.new(f'fcmp ord double {response}, 0.0')}, label %scored, label %next", "scored:"]
        v, precision = (w.load(_entry(w, "%part", trial, row), 0) for row in range(2))
        add(squares, op("mul", op("mul", v, v), precision))
        add(count, w.constant(1))
        w.store(op("where", op("lt", precision, w.load(sums, least)), precision, w.load(sums, least)), sums, least)
        # The product of the precisions, with its powers of two counted apart, needs one logarithm in all.
        bits = w.new(f"bitcast {w.type} {op('mul', w.load(sums, mantissa), precision)} to {whole}")
        fraction = bitwise("or", bitwise("and", bits, 2**52 - 1), 1023 << 52)
        # Two products take turns, so that a trial need not wait for the one before.
        w.store(w.load(sums, waiting), sums, mantissa)
        w.store(w.new(f"bitcast {whole} {fraction} to {w.type}"), sums, waiting)
        power = w.new(f"add {whole} {bitwise('lshr', bits, 52)}, {w.new(f'load {whole}, ptr {powers}')}")
        w.lines.append(f"store {whole} {power}, ptr {powers}")
        w.begin("next")
    exponent = w.new(f"sitofp {whole} {w.new(f'load {whole}, ptr {powers}')} to {w.type}")
    exponent = op("sub", exponent, op("mul", w.load(sums, count), w.constant(1023)))
    total = op("sub", op("log", op("mul", w.load(sums, mantissa), w.load(sums, waiting))), w.load(sums, squares))
    for value, weight in ((exponent, log(2)), (w.load(sums, count), -log(2 * pi))):
        total = op("add", total, op("mul", value, w.constant(weight)))
    is_defined = op("lt", w.constant(0), w.load(sums, least))
    w.store(op("where", is_defined, op("mul", total, w.constant(0.5)), w.constant(nan)), "%totals", 0)
    return w.function(_SUM_ARGUMENTS)


def _density_sum() -> str:
    w = Writer(WIDTH)
    w.store(w.constant(0), "%totals", 0)
    with w.loop("%n_trials") as trial:
        w.store(w.compute("add", w.load("%totals", 0), w.load(_entry(w, "%part", trial, 0), 0)), "%totals", 0)
    return w.function(_SUM_ARGUMENTS)


@cache
def gram_address(is_gaussian: bool, is_across: bool) -> int:
    """`scan(n_trials, lanes, base, first, second, third, products)`: sums of products of the lanes' entries.

    On a trial where the `base` lane has innovation v and precision w, a lane that differs from it by dv and dw has the
    entries dv √w and dw / (w √2), and the base has -v √w and (1 - v² w) / √2. The sums of products of entries are then
    the Fisher information and, with the base, the gradient.

    For other noise, a lane's entry is its difference in log density and the base has 1. That gives the outer product of
    the trials' gradients, which estimates the same information (Berndt, Hall, Hall and Hausman 1974).

    The columns of `products` are the `TILE` lanes of the first and second parts. Its rows are those again and then the
    base or, if it `is_across`, the lanes of the third part.
    """
    return address_of(_gram(is_gaussian, is_across))


class _Lanes(NamedTuple):
    """A vector, and the row or column of `products` to which each of its lanes belongs."""

    vector: str
    places: tuple[int, ...]


def _rows_of_trial(w: Writer, trial: str, is_gaussian: bool) -> list[tuple[str, str, str]]:
    """For the innovation and the precision: the base's own, the weight of products, and its unweighted entry."""
    op, one = w.compute, w.constant(1)
    v, precision = (w.load_into_all_lanes(_entry(w, "%base", trial, i), 0) for i in range(2))
    if not is_gaussian:
        return [(v, one, one)]
    # Unscored trials have a precision of 0 in every lane.
    weight = op("div", w.constant(0.5), op("add", op("mul", precision, precision), w.constant(1e-300)))
    pull = op("mul", v, precision)
    return [(v, precision, op("neg", v)), (precision, weight, op("sub", precision, op("mul", pull, pull)))]


def _factors(w: Writer, sides: list[str], weight: str, residual: str) -> list[tuple[_Lanes, _Lanes]]:
    """Pairs of vectors whose products hold every pair of lanes. Only halves and neighbours swap, which is quickest."""

    def mixed(order: tuple[int, ...], first: _Lanes, second: _Lanes | None = None) -> _Lanes:
        places = first.places + (second or first).places
        return _Lanes(w.shuffle(first.vector, order, (second or first).vector), tuple(places[i] for i in order))

    def weighted(own: _Lanes) -> _Lanes:
        return own._replace(vector=w.compute("mul", own.vector, weight))

    a, b, *third = (_Lanes(side, tuple(range(i % 2 * WIDTH, (i % 2 + 1) * WIDTH))) for i, side in enumerate(sides))
    neighbours, halves = (1, 0, 3, 2), (2, 3, 4, 5)
    if third:
        rows = [c := weighted(third[0]), mixed(halves, c)]
        return [(row, own) for row in (*rows, *(mixed(neighbours, row) for row in rows)) for own in (a, b)]
    pairs = []
    for own, other in ((a, b), (b, a)):
        straight, beside = weighted(own), mixed(halves, own, other)
        swapped = mixed(neighbours, straight)
        pairs += [(_Lanes(residual, (TILE,) * WIDTH), straight)]
        pairs += product((straight, swapped), (own, beside, other) if own is a else (own, beside))
    return pairs


def _gram(is_gaussian: bool, is_across: bool) -> str:
    w = Writer(WIDTH)
    op, parts = w.compute, ("%first", "%second", "%third")[: 2 + is_across]
    sums = w.new(f"alloca [{3 * WIDTH * WIDTH} x double], align 64")
    for i in range(3 * WIDTH):
        w.store(w.constant(0), sums, i)
    with w.loop("%n_trials") as trial:
        rows = [
            _factors(w, [op("sub", w.load(_entry(w, part, trial, row), 0), origin) for part in parts], weight, residual)
            for row, (origin, weight, residual) in enumerate(_rows_of_trial(w, trial, is_gaussian))
        ]
        for i, pairs in enumerate(zip(*rows, strict=True)):
            total = w.load(sums, i, in_memory=not is_across)
            for left, right in pairs:
                total = op("add", total, op("mul", left.vector, right.vector))
            w.store(total, sums, i, in_memory=not is_across)
    for (i, (left, right)), lane in product(enumerate(rows[0]), range(WIDTH)):
        total = w.new(f"extractelement {w.type} {w.load(sums, i)}, i64 {lane}")
        places = [left.places[lane], right.places[lane]]
        row, column = places if is_across else sorted(places, reverse=True)
        w.lines.append(f"store double {total}, ptr {w.offset('%products', row * TILE + column, 1)}")
    return w.function(
        "i64 %n_trials, i64 %lanes, ptr %base, ptr %first, ptr %second, ptr %third, ptr noalias %products"
    )
