"""The filter and the simulator, written once over a model's expressions.

The filter joins the movement z to the states x, conditions both on the response and then on any further outputs,
and applies `update` at that conditioned mean. It is exact for linear models, and an extended Kalman filter otherwise.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import ceil
from typing import NamedTuple

from motoradapt.engine.kernels.assembly import WIDTH
from motoradapt.engine.kernels.emit import Carried, IfBlank, Kernel, emit
from motoradapt.engine.kernels.rectifiers import Linearised, linearise
from motoradapt.engine.likelihood import DRIVE, N_INPUTS, PIVOT, RESPONSE
from motoradapt.models.calculus import jacobian, merged, ordered, substitute, symbols_in
from motoradapt.models.declaration import BREAK_LENGTH
from motoradapt.models.expression import Expr, Symbol, apply, as_expr, dot, is_constant, symbol, total, where
from motoradapt.models.linear import linear_form
from motoradapt.models.observation import Observation, Recording
from motoradapt.models.tracing import ERROR, MOVEMENT, Trace

LANES = 8
"""For a kernel whose points are many."""
_MOST_PARTS, _MOST_NODES = 5, 600
"""Of the filter's lanes, in registers' worths, and of all their steps together. More would only compile longer."""
_INPUTS = [symbol("input", name) for name in ("drive", "response", "pivot")]
_FEEDBACK_IS_NORMAL = symbol("indicator", "feedback", "normal")


@dataclass(frozen=True)
class Kernels:
    """One model's kernels, which all read the same `settings`.

    filter: per output and lane, the innovation and its precision (both 0 where nothing is scored) or, unless the noise
    `is_gaussian`, the log density and 0.
    smoother: the one-step prediction and all that the backward pass needs.
    simulator: the response, the error, every state and any further outputs, given standard normal draws after
    the usual inputs.
    """

    settings: tuple[Symbol, ...]
    state_names: tuple[str, ...]
    n_noisy: int
    observation: Observation
    filter: Kernel
    smoother: Kernel
    simulator: Kernel
    is_gaussian: bool


@dataclass(frozen=True)
class _System:
    """A trace in terms of settings: noise parameters arrive as variances, and unused features are gone."""

    states: list[Expr]
    n_noisy: int
    output: Expr
    update: list[Expr]
    initial: list[Expr]
    state_sd: list[Expr]
    initial_sd: list[Expr]
    p: dict[str, Expr]
    observation: Observation
    further: list[tuple[Expr, Expr]]
    """Each further output as it is recorded, and the SD of its noise."""
    is_linear: bool

    @property
    def inputs(self) -> list[Expr]:
        return [*_INPUTS, *(symbol("input", str(i)) for i in range(N_INPUTS * len(self.further)))]

    def recorded(self, movement: Expr) -> Expr:
        return self.observation.mean(movement, _INPUTS[PIVOT], self.p)

    @property
    def gain_and_noise(self) -> tuple[Expr, Expr, Expr]:
        """The observation's gain, and the SDs of its motor noise and record noise."""
        o = self.observation
        return self.p[o.gain.name], self.p[o.motor_noise.name], self.p[o.record_noise.name]

    def step(
        self, expressions: Sequence[Expr], states: Sequence[Expr], movement: Expr, others: Mapping[Symbol, Expr]
    ) -> list[Expr]:
        """Expressions of the states, the error and other symbols, at these states and this movement."""
        error = _INPUTS[DRIVE] - _FEEDBACK_IS_NORMAL * movement
        values = {old.value: new for old, new in zip(self.states, states, strict=True)}
        return substitute(expressions, {**values, ERROR.value: error, MOVEMENT.value: movement, **others})


def _system_of(trace: Trace, built_in: frozenset[tuple[str, float]]) -> tuple[_System, tuple[Symbol, ...]]:
    """The system, and the settings that it reads."""
    p, constants = {}, dict(built_in)
    for name, parameter in trace.parameters.items():
        setting = symbol("parameter", name)
        value = apply("sqrt", setting) if parameter.unit == "noise" else setting
        p[name] = as_expr(constants.get(name, value))
    update = trace.update if constants.get(BREAK_LENGTH.name) == 0 else trace.update_then_break()
    values = {Symbol("parameter", name): value for name, value in p.items()}
    parts = [[trace.output], update, trace.initial, trace.state_sd, trace.initial_sd, trace.outputs]
    everything = substitute([node for part in parts for node in part], values)
    remaining = iter(everything)
    (output,), update, initial, state_sd, initial_sd, outputs = ([next(remaining) for _ in part] for part in parts)
    further = [_as_recorded(*pair, p) for pair in zip(outputs, trace.model.recordings, strict=True)]
    system = _System(
        trace.states,
        trace.n_noisy,
        output,
        update,
        initial,
        state_sd,
        initial_sd,
        p,
        trace.model.observation,
        further,
        linear_form(trace) is not None and not trace.rest,
    )
    used = symbols_in([*p.values(), _FEEDBACK_IS_NORMAL, *everything])
    return system, tuple(s for s in used if s.kind not in ("state", "error"))


class FilterStep(NamedTuple):
    """One trial of the filter as expressions. `summed` has a pair for each output, as `Kernels.filter` does."""

    inputs: list[Symbol]
    carried: list[Carried]
    summed: list[list[Expr]]


def filter_step(trace: Trace, built_in: frozenset[tuple[str, float]], matches_moments: bool) -> FilterStep:
    """For kernels that run the filter in another way. The arguments are those of `build_kernels`."""
    system = _system_of(trace, built_in)[0]
    carried, seen, _ = _filter(system, matches_moments)
    return FilterStep([node.value for node in system.inputs], carried, [each.summed for each in seen])


def build_kernels(trace: Trace, built_in: frozenset[tuple[str, float]], matches_moments: bool, size: int) -> Kernels:
    """Kernels for a trace. The `built_in` parameter values are constants, so what they switch off costs nothing.

    With `matches_moments`, rectifiers are carried by their mean and variance, and otherwise by their slope. The
    filter's lanes suit `size` free parameters.
    """
    most = min(_MOST_PARTS, _MOST_NODES // _n_nodes(trace, built_in, matches_moments))
    needed = size // WIDTH + 1
    return _kernels(trace, built_in, matches_moments, ceil(needed / ceil(needed / max(most, 1))), is_small=most > 0)


@lru_cache(maxsize=32)
def _n_nodes(trace: Trace, built_in: frozenset[tuple[str, float]], matches_moments: bool) -> int:
    return len(ordered(merged([c.following for c in filter_step(trace, built_in, matches_moments).carried])[0]))


@lru_cache(maxsize=32)
def _kernels(
    trace: Trace, built_in: frozenset[tuple[str, float]], matches_moments: bool, parts: int, is_small: bool
) -> Kernels:
    system, settings = _system_of(trace, built_in)
    inputs = [node.value for node in system.inputs]
    carried, seen, smoothing = _filter(system, matches_moments)
    smoother, if_blank = emit(settings, inputs, carried, smoothing, 1), None
    if is_small:
        # Each kind of trial takes far less arithmetic than one step that serves both.
        blank, unseen, _ = _filter(system, matches_moments, is_scored=False)
        if_blank = IfBlank(inputs[RESPONSE], blank, _summed(unseen))
        carried, seen, _ = _filter(system, matches_moments, is_scored=True)
    draws, simulated, outcomes = _simulator(system)
    return Kernels(
        settings,
        tuple(state.value.name for state in trace.states),
        trace.n_noisy,
        system.observation,
        emit(settings, inputs, carried, _summed(seen), parts * WIDTH, if_blank),
        smoother,
        emit(settings, inputs + draws, simulated, outcomes, 1),
        seen[0].density is None,
    )


def _summed(seen: Sequence["_Seen"]) -> list[Expr]:
    return [node for each in seen for node in each.summed]


def _as_recorded(value: Expr, recording: Recording, p: Mapping[str, Expr]) -> tuple[Expr, Expr]:
    return p[recording.gain.name] * value + p[recording.offset.name], p[recording.noise.name]


@dataclass(frozen=True)
class _Seen:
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
    system: _System, observed: Expr, gap: Expr, hidden: Expr, noise: Expr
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


def _filter(
    system: _System, matches_moments: bool, is_scored: bool | None = None
) -> tuple[list[Carried], list[_Seen], list[Expr]]:
    """The step for any trial, or for those whose response `is_scored` or not. Only the first serves the smoother."""
    n, x = system.n_noisy, system.states
    (scale, sd_motor, sd_record), variables = system.gain_and_noise, [state.value for state in x[:n]]
    pairs = [(i, j) for i in range(n) for j in range(i + 1)]
    certain = all(is_constant(sd, 0) for sd in (*system.state_sd, sd_motor, *system.initial_sd))
    entries = {pair: as_expr(0) if certain else symbol("covariance", str(pair)) for pair in pairs}
    covariance = [[entries[max(i, j), min(i, j)] for j in range(n)] for i in range(n)]

    readout = jacobian([system.output], variables)[0]
    with_movement = [dot(row, readout) for row in covariance]
    hidden, predicted = dot(readout, with_movement), system.recorded(system.output)
    record = _INPUTS[RESPONSE]
    observed = apply("eq", record, record) if is_scored is None else as_expr(is_scored)
    beyond_offset, noise = record - system.recorded(as_expr(0)), (scale * sd_motor) ** 2 + sd_record**2
    innovation, usual, density, factor, precision = _innovation(
        system, observed, beyond_offset - scale * system.output, scale**2 * hidden, noise
    )
    if is_scored and is_constant(scale, 1) and not certain:
        # The movement is then the record less a noise that is independent of the states, which saves most products.
        movement, unseen = beyond_offset, factor * sd_record**2
        joint = [[*row, as_expr(0)] for row in covariance] + [[*[as_expr(0)] * n, unseen]]
        with_movement.append(-unseen)
    else:
        movement = system.output
        with_movement.append(hidden + factor * sd_motor**2)
        joint = [[*row, with_movement[i]] for i, row in enumerate(covariance)] + [with_movement]
    shift, weight = scale * innovation * precision, scale**2 * precision
    seen = [_Seen(predicted, innovation, usual, density, with_movement, shift, weight, readout)]

    def at_mean(line: Linearised, sloped: int) -> tuple[list[Expr], list[list[Expr]]]:
        """The roots given all `seen`, and the slopes of the first few by x, z and the rectifiers' noise."""
        mean = [*x[:n], movement]
        for each in seen:
            mean = [old + entry * each.shift for old, entry in zip(mean, each.column, strict=True)]
        roots, by = line.roots, [*variables, ERROR.value, MOVEMENT.value, *line.noise]
        slopes = [slope for row in jacobian(roots[:sloped], by) for slope in row]
        stepped = system.step([*roots, *slopes], mean[:n] + x[n:], mean[n], line.values)
        rows = [stepped[len(roots) + i * len(by) :][: len(by)] for i in range(sloped)]
        return stepped[: len(roots)], [[*r[:n], r[n + 1] - _FEEDBACK_IS_NORMAL * r[n], *r[n + 2 :]] for r in rows]

    def covariance_of(first: list[Expr], second: list[Expr], line: Linearised, added: Expr | float = 0) -> Expr:
        """J S J' less what the outputs explain: the products need not wait for the divisions."""
        rectified = dot([a * b for a, b in zip(first[n + 1 :], second[n + 1 :], strict=True)], line.noise.values())
        first, second = first[: n + 1], second[: n + 1]
        left, right = ([k for k in range(n, -1, -1) if not is_constant(own[k], 0)] for own in (first, second))
        if len(left) * len(right) <= len(left) + len(right):
            # Slopes mostly depend on settings alone, so their products cost nothing on a trial.
            found = total([added, *(first[j] * second[k] * joint[j][k] for j in left for k in right), rectified])
        else:
            if (key := tuple(map(id, first))) not in spreads:
                spreads[key] = first, [dot(first, column) for column in joint]
            found = added + rectified + dot(spreads[key][1], second)
        for each in seen:
            found -= dot(first, each.column) * dot(second, each.column) * each.weight
        return as_expr(found)

    def moments(gap: Expr, line: Linearised) -> tuple[Expr, Expr]:
        (mean,), (slopes,) = at_mean(line._replace(roots=[gap]), 1)
        return mean, covariance_of(slopes, slopes, line)

    def linearised(roots: list[Expr]) -> Linearised:
        return linearise(roots, moments) if matches_moments and not certain else Linearised(roots, {}, {})

    spreads: dict[tuple[int, ...], tuple[list[Expr], list[Expr]]] = {}
    for k, (output, sd) in enumerate(system.further, 1):
        line = linearised([output])
        (predicted,), (slopes,) = at_mean(line, 1)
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
        seen.append(
            _Seen(predicted, innovation, usual, density, column, innovation * precision, precision, own_readout)
        )

    line = linearised(system.update)
    following, rows = at_mean(line, n)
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


def _simulator(system: _System) -> tuple[list[Symbol], list[Carried], list[Expr]]:
    n, (_, sd_motor, sd_record) = system.n_noisy, system.gain_and_noise
    draws = [symbol("draw", str(i)) for i in range(n + 2 + len(system.further))]
    # A trial adds its own state noise, so that the first can use the initial spread.
    spreads = [symbol("spread", str(i)) for i in range(n)]
    x = [state + spreads[i] * draws[i] if i < n else state for i, state in enumerate(system.states)]
    output = substitute([system.output], {old.value: new for old, new in zip(system.states, x, strict=True)})[0]
    movement = output + sd_motor * draws[n]
    error, *following = system.step([ERROR, *system.update], x, movement, {})
    carried = [Carried(s.value, a, b) for s, a, b in zip(system.states, system.initial, following, strict=True)]
    carried += [Carried(s.value, a, b) for s, a, b in zip(spreads, system.initial_sd, system.state_sd, strict=True)]
    response = system.recorded(movement) + sd_record * draws[n + 1]
    further = [value + sd * draw for (value, sd), draw in zip(system.further, draws[n + 2 :], strict=True)]
    return [draw.value for draw in draws], carried, [response, error, *x, *system.step(further, x, movement, {})]


def expected_step(trace: Trace, built_in: frozenset[tuple[str, float]]) -> tuple[list[Carried], list[Expr]]:
    """One trial of the simulator without noise: what it carries, and the outputs of `Kernels.simulator`."""
    draws, carried, outcomes = _simulator(_system_of(trace, built_in)[0])
    quiet = substitute([*(each.following for each in carried), *outcomes], dict.fromkeys(draws, 0))
    stepped = [Carried(each.symbol, each.first, new) for each, new in zip(carried, quiet, strict=False)]
    return stepped[: len(trace.states)], quiet[len(carried) :]
