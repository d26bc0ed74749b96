"""Kernels that sum a filter's outputs over trials: into log-likelihoods, and into their derivatives.

They take a *part* of the outputs, which is `WIDTH` neighbouring lanes of the filter's `lanes`.
"""

from functools import cache
from math import log, nan, pi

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
        add(squares, op("mul", op("mul", v, v), precision, may_fuse=False))  # a sum alone is waited for half as long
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
def gram_address(is_gaussian: bool, is_across: bool, has_precision: bool) -> int:
    """`scan(n_trials, lanes, base, left, left2, right, right2, origins, products)`: sums of products of lanes' entries.

    On a trial where the `base` lane has innovation v and precision w, a lane that differs from it by dv and dw has the
    entries dv √w and dw / (w √2), and the base has -v √w and (1 - v² w) / √2. The sums of products of entries are then
    the Fisher information and, with the base, the gradient.

    For other noise, a lane's entry is its difference in log density and the base has 1. That gives the outer product of
    the trials' gradients, which estimates the same information (Berndt, Hall, Hall and Hausman 1974).

    The rows of `products` are the `TILE` lanes of the two left parts, and then the base. Its columns are those of the
    right parts, which are the same unless it `is_across`. Without `has_precision`, dw is taken to be 0.
    On the left, dw is counted from w times the lane's entry in `origins`.
    """
    w = Writer(TILE, TILE)
    op, half = w.compute, f"<{WIDTH} x double>"
    # Turning one side by 0 or 1 lanes and the other by an even number pairs all lanes, in the fewest shuffles.
    turns = [(gap % 2, (gap + gap % 2) % TILE) for gap in range(TILE if is_across else WIDTH + 1)]
    sums = w.new(f"alloca [{TILE * TILE} x double], align 64")

    def turned(by: int) -> list[int]:
        return [(lane + by) % TILE for lane in range(TILE)]

    def differences(side: str, row: int, origin: str) -> str:
        low, high = (w.new(f"load {half}, ptr {_entry(w, part, trial, row)}, align 8") for part in (side, f"{side}2"))
        lanes = ", ".join(f"i32 {lane}" for lane in range(TILE))
        return op("sub", w.new(f"shufflevector {half} {low}, {half} {high}, <{TILE} x i32> <{lanes}>"), origin)

    origins = w.load("%origins", 0)
    for i in range(TILE):
        w.store(w.constant(0), sums, i)
    with w.loop("%n_trials") as trial:
        for row, (origin, weight, residual) in enumerate(_rows_of_trial(w, trial, is_gaussian)[: 1 + has_precision]):
            left = differences("%left", row, op("mul", origin, origins) if row else origin)
            right = op("mul", differences("%right", row, origin) if is_across else left, weight)
            lefts = [left, w.shuffle(left, turned(1))]
            rights = {j: w.shuffle(right, turned(j)) for j in range(0, TILE, 2)}
            pairs = [(lefts[i], rights[j]) for i, j in turns] + ([] if is_across else [(residual, right)])
            for i, pair in enumerate(pairs):
                w.store(op("add", w.load(sums, i), op("mul", *pair)), sums, i)
    for i, (down, along) in enumerate(turns):
        for lane, places in enumerate(zip(turned(down), turned(along), strict=True)):
            row, column = places if is_across else sorted(places, reverse=True)
            w.store_lane(w.load(sums, i), lane, "%products", row * TILE + column)
    if not is_across:
        w.store(w.load(sums, len(turns)), "%products", TILE)
    parts = "ptr %base, ptr %left, ptr %left2, ptr %right, ptr %right2, ptr %origins"
    return address_of(w.function("i64 %n_trials, i64 %lanes", parts, "ptr noalias %products"))


def _rows_of_trial(w: Writer, trial: str, is_gaussian: bool) -> list[tuple[str, str, str]]:
    """For the innovation and the precision: the base's own, the weight of products, and what gives the gradient."""
    op, one = w.compute, w.constant(1)
    v, precision = (w.load_into_all_lanes(_entry(w, "%base", trial, i), 0) for i in range(2))
    if not is_gaussian:
        return [(v, one, one)]
    # Unscored trials have a precision of 0 in every lane.
    weight = op("div", w.constant(0.5), op("add", op("mul", precision, precision), w.constant(1e-300)))
    pull = op("mul", v, precision)
    return [(v, precision, op("neg", v)), (precision, weight, op("sub", precision, op("mul", pull, pull)))]
