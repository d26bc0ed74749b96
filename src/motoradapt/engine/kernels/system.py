"""A traced model in the terms that the filter and the simulator share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from motoradapt.engine.likelihood import DRIVE, N_INPUTS, PIVOT
from motoradapt.models.calculus import substitute, symbols_in
from motoradapt.models.declaration import BREAK_LENGTH
from motoradapt.models.expression import Expr, Symbol, apply, as_expr, symbol
from motoradapt.models.linear import linear_form
from motoradapt.models.observation import Observation, Recording
from motoradapt.models.tracing import ERROR, FEEDBACK_IS_NORMAL, MOVEMENT, Trace

BuiltIn = frozenset[tuple[str, float]]
"""Parameters that become constants. They must include a `break_length` of 0, where breaks are to do nothing."""
_INPUTS = [symbol("input", name) for name in ("drive", "response", "pivot")]


@dataclass(frozen=True)
class System:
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
        error = _INPUTS[DRIVE] - FEEDBACK_IS_NORMAL * movement
        values = {old.value: new for old, new in zip(self.states, states, strict=True)}
        return substitute(expressions, {**values, ERROR.value: error, MOVEMENT.value: movement, **others})


def slope_by_movement(by_error: Expr, by_movement: Expr) -> Expr:
    """The whole of it, since the error falls with the movement where feedback is normal."""
    return as_expr(by_movement - FEEDBACK_IS_NORMAL * by_error)


def system_of(trace: Trace, built_in: BuiltIn) -> tuple[System, tuple[Symbol, ...]]:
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
    system = System(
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
    used = symbols_in([*p.values(), FEEDBACK_IS_NORMAL, *everything])
    return system, tuple(s for s in used if s.kind not in ("state", "error"))


def _as_recorded(value: Expr, recording: Recording, p: Mapping[str, Expr]) -> tuple[Expr, Expr]:
    return p[recording.gain.name] * value + p[recording.offset.name], p[recording.noise.name]
