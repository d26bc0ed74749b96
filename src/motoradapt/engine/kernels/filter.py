"""One trial of the filter, written once over a model's expressions.

The filter joins the movement z to the states x, conditions both on the response and then on any further outputs,
and carries that normal distribution through `update`. It is exact for linear models. Others take slopes at the mean,
except as `rectifiers` and `quadrature` say.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import chain, repeat
from typing import NamedTuple

from motoradapt.engine.kernels.emit import Carried
from motoradapt.engine.kernels.quadrature import POINTS, SD, expansion, softened
from motoradapt.engine.kernels.rectifiers import Linearised, linearise
from motoradapt.engine.kernels.system import BuiltIn, System, system_of
from motoradapt.engine.likelihood import N_INPUTS, RESPONSE
from motoradapt.models.calculus import bending, jacobian, merged
from motoradapt.models.expression import Expr, Symbol, apply, as_expr, dot, is_constant, symbol, total, where
from motoradapt.models.tracing import ERROR, FEEDBACK_IS_NORMAL, MOVEMENT, Trace

_ROWS_AT_ONCE = 4
"""The covariance is updated in bands of rows, so that what is loaded for a column serves them all."""
_MOST_TABLED = 16
"""With more states, a table of every pair's product of slopes takes longer to fill and read than it saves."""
_LEAST_DOUBT = 1e-12
"""The share of the movement's variance that a response always leaves, so that no slope is made of rounding."""


class FilterStep(NamedTuple):
    """One trial of the filter as expressions. `summed` has a pair for each output, as `Kernels.filter` does."""

    inputs: list[Symbol]
    carried: list[Carried]
    summed: list[list[Expr]]


def filter_step(trace: Trace, built_in: BuiltIn) -> FilterStep:
    """For kernels that run the filter in another way. The arguments are those of `build_kernels`."""
    system = system_of(trace, built_in)[0]
    carried, seen, _ = filter_of(system)
    return FilterStep([node.value for node in system.inputs], carried, [each.summed for each in seen])


@dataclass(frozen=True)
class Seen:
    """One output of a trial. Conditioning on it moves the mean of (x, z) by `column` · `shift`, and takes
    `column` `column`ᵀ · `weight` from their covariance. `readout` is its innovation's slope by the states."""

    predicted: Expr
    innovation: Expr
    precision: Expr
    density: Expr | None
    column: list[Expr]
    shift: Expr
    weight: Expr
    readout: list[Expr]

    @property
    def summed(self) -> list[Expr]:
        return [self.innovation, self.precision] if self.density is None else [self.density, as_expr(0)]


def _innovation(
    system: System, observed: Expr, gap: Expr, hidden: Expr, noise: Expr
) -> tuple[Expr, Expr, Expr | None, Expr | float, Expr]:
    """The innovation, its usual precision and its log density, then the factor on its noise and the precision so."""
    innovation = where(observed, gap, 0)

    def precision_with(factor: Expr | float) -> Expr:
        # Each trial waits for this division, so all that can be is added up beforehand.
        return as_expr(observed / (hidden + (factor * noise + (1 - observed))))

    usual = precision_with(1)
    squared = innovation * innovation * usual
    if (density := system.observation.log_density(squared, usual, system.p)) is None:
        return innovation, usual, None, 1.0, usual
    factor = system.observation.variance_factor(squared, observed, system.p)
    return innovation, usual, where(observed, density, 0), factor, precision_with(factor)


def filter_of(system: System, is_scored: bool | None = None) -> tuple[list[Carried], list[Seen], list[Expr]]:
    """The step for any trial, or for those whose response `is_scored` or not. Only the first serves the smoother."""
    n, x = system.n_noisy, system.states
    (scale, sd_motor, sd_record), variables = system.gain_and_noise, [state.value for state in x[:n]]
    pairs = [(i, j) for i in range(n) for j in range(i + 1)]
    pairs.sort(key=lambda pair: (pair[0] // _ROWS_AT_ONCE, pair[1]))
    certain = all(is_constant(sd, 0) for sd in (*system.state_sd, sd_motor, *system.initial_sd))
    entries = {pair: as_expr(0) if certain else symbol("covariance", str(pair)) for pair in pairs}
    covariance = [[entries[max(i, j), min(i, j)] for j in range(n)] for i in range(n)]

    readout = jacobian([system.output], variables)[0]
    with_movement = [dot(row, readout) for row in covariance]
    hidden, predicted = dot(readout, with_movement), system.recorded(system.output)
    record = system.inputs[RESPONSE]
    observed = apply("eq", record, record) if is_scored is None else as_expr(is_scored)
    beyond_offset, noise = record - system.recorded(as_expr(0)), (scale * sd_motor) ** 2 + sd_record**2
    innovation, usual, density, factor, precision = _innovation(
        system, observed, beyond_offset - scale * system.output, scale**2 * hidden, noise
    )
    if is_scored and is_constant(scale, 1) and not certain:
        # The movement is then the record less a noise that is independent of the states, which saves most products.
        movement, unseen = beyond_offset, factor * sd_record**2
        if n > _MOST_TABLED:
            unseen *= apply("eq", record, record)  # 1, but a value of the trial, which keeps pairs out of the table
        joint = [[*row, as_expr(0)] for row in covariance] + [[*[as_expr(0)] * n, unseen]]
        with_movement.append(-unseen)
    else:
        movement = system.output
        with_movement.append(hidden + factor * sd_motor**2)
        joint = [[*row, with_movement[i]] for i, row in enumerate(covariance)] + [with_movement]
    shift, weight = scale * innovation * precision, scale**2 * precision
    seen = [Seen(predicted, innovation, usual, density, with_movement, shift, weight, readout)]

    def given_seen(line: Linearised, sloped: int) -> tuple[list[Expr], list[list[Expr]]]:
        """The roots' means given all `seen`, and the first few's slopes by x, z, the rectifiers' and further noises."""
        mean = [*x[:n], movement]
        for each in seen:
            mean = [old + entry * each.shift for old, entry in zip(mean, each.column, strict=True)]
        roots, by = line.roots, [*variables, ERROR.value, MOVEMENT.value, *line.noise]
        slopes = [slope for row in jacobian(roots[:sloped], by) for slope in row]
        stepped = system.step([*roots, *slopes], mean[:n] + x[n:], mean[n], line.values)
        means, rows = stepped[: len(roots)], [stepped[len(roots) + i * len(by) :][: len(by)] for i in range(sloped)]
        rows = [[*r[:n], r[n + 1] - FEEDBACK_IS_NORMAL * r[n], *r[n + 2 :]] for r in rows]
        with_z = [row[n] - total(s.column[i] * s.column[n] * s.weight for s in seen) for i, row in enumerate(joint)]
        # Away from the mean, the line of a rectifier passes the limit that may guard a root or a logarithm around it.
        guarded = bending(roots, line.noise)
        bent = [i for i in bending(roots, (ERROR.value, MOVEMENT.value)) if i not in guarded]
        if not bent or is_constant(with_z[n], 0):
            return means, rows
        sd = apply("sqrt", abs(with_z[n]) + _LEAST_DOUBT * joint[n][n] + 1e-30)
        along = [own / sd for own in with_z[:n]] + [sd]
        points = ([old + far * own for old, own in zip(mean, along, strict=True)] for far in POINTS.tolist())
        soft, known = softened([roots[i] for i in bent]), line.values | {SD.value: sd}
        values = [system.step(soft, at[:n] + x[n:], at[n], known) for at in points]
        for i, own in zip(bent, zip(*values, strict=True), strict=True):
            means[i], slope, *loadings = expansion(own)
            if i < sloped:
                rows[i][n] = (slope - dot(rows[i][:n], along[:n])) / sd
                rows[i] += loadings
        return means, rows

    def product(a: Expr, b: Expr, last: Expr) -> Expr:
        """Slopes mostly depend on settings alone, and so their products cost nothing on a trial, if they are few."""
        return as_expr(a * b * last if n <= _MOST_TABLED or min(uses[a], uses[b]) > 1 else a * (b * last))

    def covariance_of(first: list[Expr], second: list[Expr], line: Linearised, added: Expr | float = 0) -> Expr:
        """J S J' less what the outputs explain: the products need not wait for the divisions."""
        variances = chain(line.noise.values(), repeat(1))
        rectified = total(a * b * c for a, b, c in zip(first[n + 1 :], second[n + 1 :], variances, strict=False))
        first, second = first[: n + 1], second[: n + 1]
        left, right = ([k for k in range(n, -1, -1) if not is_constant(own[k], 0)] for own in (first, second))
        if len(left) * len(right) <= len(left) + len(right):
            found = total([added, *(product(first[j], second[k], joint[j][k]) for j in left for k in right), rectified])
        else:
            if (key := tuple(map(id, first))) not in spreads:
                spreads[key] = first, [dot(first, column) for column in joint]
            found = added + rectified + dot(spreads[key][1], second)
        for each in seen:
            found -= product(dot(first, each.column), dot(second, each.column), each.weight)
        return as_expr(found)

    def moments(gap: Expr, line: Linearised) -> tuple[Expr, Expr]:
        (mean,), (slopes,) = given_seen(line._replace(roots=[gap]), 1)
        return mean, covariance_of(slopes, slopes, line)

    def linearised(roots: list[Expr]) -> Linearised:
        return Linearised(roots, {}, {}) if certain else linearise(roots, moments)

    spreads: dict[tuple[int, ...], tuple[list[Expr], list[Expr]]] = {}
    uses: Counter[Expr] = Counter()
    for k, (output, sd) in enumerate(system.further, 1):
        line = linearised([output])
        (predicted,), (slopes,) = given_seen(line, 1)
        record, hidden = system.inputs[N_INPUTS * k + RESPONSE], covariance_of(slopes, slopes, line)
        innovation, usual, density, _, precision = _innovation(
            system, apply("eq", record, record), record - predicted, hidden, sd**2
        )
        column = [dot(slopes[: n + 1], row) for row in joint]
        own_readout = [slopes[i] + slopes[n] * readout[i] for i in range(n)]
        for each in seen:
            explained = dot(slopes[: n + 1], each.column) * each.weight
            column = [a - explained * b for a, b in zip(column, each.column, strict=True)]
            own_readout = [a - explained * b for a, b in zip(own_readout, each.readout, strict=True)]
        seen.append(Seen(predicted, innovation, usual, density, column, innovation * precision, precision, own_readout))

    line = linearised(system.update)
    following, rows = given_seen(line, n)
    rows = merged(*rows)
    uses.update(slope for row in rows for slope in row)
    if system.is_linear:
        # The same value, but with less that has to wait for the innovation.
        before = system.step(system.update, x, movement, {})
        following = [
            total([old, *(dot(row[: n + 1], each.column) * each.shift for each in seen)])
            for old, row in zip(before, rows, strict=True)
        ]
    carried = [Carried(s.value, first, new) for s, first, new in zip(x, system.initial, following, strict=True)]
    for i, j in [] if certain else pairs:
        noise, first = (system.state_sd[i] ** 2, system.initial_sd[i] ** 2) if i == j else (as_expr(0), as_expr(0))
        carried.append(Carried(entries[i, j].value, first, covariance_of(rows[i], rows[j], line, noise)))

    smoothing = []
    for each in seen:
        smoothing += [each.predicted, each.innovation, each.precision, each.shift, each.weight, *each.readout]
        smoothing += [row[n] * (each is seen[0]) - dot(row[: n + 1], each.column) * each.weight for row in rows]
    smoothing += [slope for row in rows for slope in row[:n]]
    return carried, seen, smoothing + [entry for row in covariance for entry in row] + x[:n]
