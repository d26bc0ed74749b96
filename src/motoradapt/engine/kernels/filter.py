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
from motoradapt.engine.kernels.system import BuiltIn, System, slope_by_movement, system_of
from motoradapt.engine.likelihood import N_INPUTS, RESPONSE
from motoradapt.models.calculus import bending, jacobian, merged
from motoradapt.models.expression import Expr, Symbol, apply, as_expr, dot, is_constant, symbol, total, where
from motoradapt.models.tracing import ERROR, MOVEMENT, Trace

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


class _Joint:
    """The normal distribution of the noisy states and then the movement, and the outputs that it has `seen`."""

    def __init__(self, system: System, covariance: list[list[Expr]], is_scored: bool | None) -> None:
        """It begins with the response."""
        self.system, n = system, system.n_noisy
        self.variables = [state.value for state in system.states[:n]]
        self.uses: Counter[Expr] = Counter()
        self._spreads: dict[tuple[int, ...], tuple[list[Expr], list[Expr]]] = {}
        scale, sd_motor, sd_record = system.gain_and_noise
        readout = jacobian([system.output], self.variables)[0]
        with_movement = [dot(row, readout) for row in covariance]
        hidden, predicted = dot(readout, with_movement), system.recorded(system.output)
        record = system.inputs[RESPONSE]
        observed = apply("eq", record, record) if is_scored is None else as_expr(is_scored)
        beyond_offset, noise = record - system.recorded(as_expr(0)), (scale * sd_motor) ** 2 + sd_record**2
        innovation, usual, density, factor, precision = _innovation(
            system, observed, beyond_offset - scale * system.output, scale**2 * hidden, noise
        )
        if is_scored and is_constant(scale, 1) and not _is_certain(system):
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
        self.movement, self.covariance = movement, joint
        shift, weight = scale * innovation * precision, scale**2 * precision
        self.seen = [Seen(predicted, innovation, usual, density, with_movement, shift, weight, readout)]

    def see(self, output: Expr, sd: Expr, record: Expr) -> None:
        """Condition on a further output."""
        n, line = self.system.n_noisy, self.linearised([output])
        (predicted,), (slopes,) = self.given_seen(line, 1)
        hidden = self.covariance_of(slopes, slopes, line)
        innovation, usual, density, _, precision = _innovation(
            self.system, apply("eq", record, record), record - predicted, hidden, sd**2
        )
        column = [dot(slopes[: n + 1], row) for row in self.covariance]
        readout = [slopes[i] + slopes[n] * self.seen[0].readout[i] for i in range(n)]
        for each in self.seen:
            explained = dot(slopes[: n + 1], each.column) * each.weight
            column = [a - explained * b for a, b in zip(column, each.column, strict=True)]
            readout = [a - explained * b for a, b in zip(readout, each.readout, strict=True)]
        self.seen.append(
            Seen(predicted, innovation, usual, density, column, innovation * precision, precision, readout)
        )

    def linearised(self, roots: list[Expr]) -> Linearised:
        def moments(gap: Expr, line: Linearised) -> tuple[Expr, Expr]:
            (mean,), (slopes,) = self.given_seen(line._replace(roots=[gap]), 1)
            return mean, self.covariance_of(slopes, slopes, line)

        return Linearised(roots, {}, {}) if _is_certain(self.system) else linearise(roots, moments)

    def given_seen(self, line: Linearised, sloped: int) -> tuple[list[Expr], list[list[Expr]]]:
        """The roots' means given all `seen`, and the first few's slopes by x, z, the rectifiers' and further noises."""
        system, n, x, joint = self.system, self.system.n_noisy, self.system.states, self.covariance
        mean = [*x[:n], self.movement]
        for each in self.seen:
            mean = [old + entry * each.shift for old, entry in zip(mean, each.column, strict=True)]
        roots, by = line.roots, [*self.variables, ERROR.value, MOVEMENT.value, *line.noise]
        slopes = [slope for row in jacobian(roots[:sloped], by) for slope in row]
        stepped = system.step([*roots, *slopes], mean[:n] + x[n:], mean[n], line.values)
        means, rows = stepped[: len(roots)], [stepped[len(roots) + i * len(by) :][: len(by)] for i in range(sloped)]
        rows = [[*row[:n], slope_by_movement(row[n], row[n + 1]), *row[n + 2 :]] for row in rows]
        with_z = [joint[i][n] - total(s.column[i] * s.column[n] * s.weight for s in self.seen) for i in range(n + 1)]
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

    def covariance_of(self, first: list[Expr], second: list[Expr], line: Linearised, added: Expr | float = 0) -> Expr:
        """J S J' less what the outputs explain: the products need not wait for the divisions."""
        n, joint, product = self.system.n_noisy, self.covariance, self._product
        variances = chain(line.noise.values(), repeat(1))
        rectified = total(a * b * c for a, b, c in zip(first[n + 1 :], second[n + 1 :], variances, strict=False))
        first, second = first[: n + 1], second[: n + 1]
        left, right = ([k for k in range(n, -1, -1) if not is_constant(own[k], 0)] for own in (first, second))
        if len(left) * len(right) <= len(left) + len(right):
            found = total([added, *(product(first[j], second[k], joint[j][k]) for j in left for k in right), rectified])
        else:
            if (key := tuple(map(id, first))) not in self._spreads:
                self._spreads[key] = first, [dot(first, column) for column in joint]
            found = added + rectified + dot(self._spreads[key][1], second)
        for each in self.seen:
            found -= product(dot(first, each.column), dot(second, each.column), each.weight)
        return as_expr(found)

    def _product(self, a: Expr, b: Expr, last: Expr) -> Expr:
        """Slopes mostly depend on settings alone, and so their products cost nothing on a trial, if they are few."""
        is_tabled = self.system.n_noisy <= _MOST_TABLED or min(self.uses[a], self.uses[b]) > 1
        return as_expr(a * b * last if is_tabled else a * (b * last))


def _is_certain(system: System) -> bool:
    return all(is_constant(sd, 0) for sd in (*system.state_sd, system.gain_and_noise[1], *system.initial_sd))


def filter_of(system: System, is_scored: bool | None = None) -> tuple[list[Carried], list[Seen], list[Expr]]:
    """The step for any trial, or for those whose response `is_scored` or not. Only the first serves the smoother."""
    n, x, certain = system.n_noisy, system.states, _is_certain(system)
    pairs = [(i, j) for i in range(n) for j in range(i + 1)]
    pairs.sort(key=lambda pair: (pair[0] // _ROWS_AT_ONCE, pair[1]))
    entries = {pair: as_expr(0) if certain else symbol("covariance", str(pair)) for pair in pairs}
    covariance = [[entries[max(i, j), min(i, j)] for j in range(n)] for i in range(n)]
    joint = _Joint(system, covariance, is_scored)
    for k, (output, sd) in enumerate(system.further, 1):
        joint.see(output, sd, system.inputs[N_INPUTS * k + RESPONSE])

    line, seen = joint.linearised(system.update), joint.seen
    following, rows = joint.given_seen(line, n)
    rows = merged(*rows)
    joint.uses.update(slope for row in rows for slope in row)
    if system.is_linear:
        # The same value, but with less that has to wait for the innovation.
        before = system.step(system.update, x, joint.movement, {})
        following = [
            total([old, *(dot(row[: n + 1], each.column) * each.shift for each in seen)])
            for old, row in zip(before, rows, strict=True)
        ]
    carried = [Carried(s.value, first, new) for s, first, new in zip(x, system.initial, following, strict=True)]
    for i, j in [] if certain else pairs:
        noise, first = (system.state_sd[i] ** 2, system.initial_sd[i] ** 2) if i == j else (as_expr(0), as_expr(0))
        carried.append(Carried(entries[i, j].value, first, joint.covariance_of(rows[i], rows[j], line, noise)))

    smoothing = []
    for each in seen:
        smoothing += [each.predicted, each.innovation, each.precision, each.shift, each.weight, *each.readout]
        smoothing += [row[n] * (each is seen[0]) - dot(row[: n + 1], each.column) * each.weight for row in rows]
    smoothing += [slope for row in rows for slope in row[:n]]
    return carried, seen, smoothing + [entry for row in covariance for entry in row] + x[:n]
