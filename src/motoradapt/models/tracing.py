"""Run a model's functions on symbols, and explain its mistakes."""

import traceback
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from motoradapt.base.errors import InputError, listed
from motoradapt.models.arguments import Named, Trial
from motoradapt.models.calculus import is_extreme, jacobian, ordered, structure, substitute, symbols_in
from motoradapt.models.declaration import BREAK_LENGTH, Model, State
from motoradapt.models.expression import Expr, ExprArray, Symbol, TraceError, as_expr, is_constant, symbol, where
from motoradapt.models.keys import Levels, level_name
from motoradapt.models.observation import WANDER, WANDER_RETENTION, WANDER_SD, Observation
from motoradapt.models.parameters import Parameter
from motoradapt.models.soundness import check_declaration, check_names

ERROR = symbol("error", "error")
MOVEMENT = symbol("error", "movement")
"""Like the error, it is known only once the trial's motor noise is."""
FEEDBACK_IS_NORMAL = symbol("indicator", "feedback", "normal")
BREAK_FOLLOWS = symbol("next", "break_before")


@dataclass(frozen=True, eq=False)
class Trace:
    """A model's equations as expressions, for one set of levels. States with noise come first.

    Traces are equal if their equations are, so what is derived from one can be kept for the next.
    """

    model: Model
    levels: Levels
    parameters: dict[str, Parameter]
    states: list[Expr]
    n_noisy: int
    output: Expr
    update: list[Expr]
    initial: list[Expr]
    state_sd: list[Expr]
    initial_sd: list[Expr]
    rest: list[Expr] | None
    outputs: list[Expr]

    def __reduce__(self) -> tuple[object, ...]:
        return trace, (self.model, self.levels)  # a long graph is too deep for pickle

    @property
    def roots(self) -> list[Expr]:
        noise = [*self.state_sd, *self.initial_sd]
        return [*self.states, self.output, *self.update, *self.initial, *noise, *(self.rest or ()), *self.outputs]

    @cached_property
    def _signature(self) -> Hashable:
        units = tuple((p.name, p.unit) for p in self.parameters.values())
        return structure(self.roots), self.n_noisy, units, self.model.observation

    def __hash__(self) -> int:
        return hash(self._signature)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Trace) and self._signature == other._signature

    @property
    def state_symbols(self) -> list[Symbol]:
        return [state.value for state in self.states]

    @property
    def columns(self) -> list[str]:
        """The columns of the trial table that the equations of a trial read."""
        return _columns_in([self.output, *self.update, *self.initial, *self.outputs])

    @property
    def break_columns(self) -> list[str]:
        """Those that are needed for decay in breaks."""
        return ["break_before", *_columns_in(self.rest or [])]

    def has_kinks(self, besides_rectifiers: bool = False) -> bool:
        """Whether the equations switch on a state or the error, which roughens the likelihood."""
        nodes, stepped = ordered([self.output, *self.update, *self.outputs]), ordered([*self.update, *self.outputs])
        smoothed = {node.args[0] for node in stepped if besides_rectifiers and is_extreme(node)}
        switches = [node for node in nodes if node.op in ("lt", "le", "abs", "floor", "rint") and node not in smoothed]
        return any(s.kind in ("state", "error") for s in symbols_in(switches))

    @property
    def can_rest(self) -> bool:
        """Whether the model defines what a break does."""
        try:
            self.update_then_break()
        except InputError:
            return False
        return True

    def update_then_break(self) -> list[Expr]:
        """`update`, followed on the last trial before a break by `break_length` error-free trials."""
        rested = self._decay() if self.rest is None else self.rest
        after = substitute(rested, dict(zip(self.state_symbols, self.update, strict=True)))
        return [where(BREAK_FOLLOWS, a, b) for a, b in zip(after, self.update, strict=True)]

    def _decay(self) -> list[Expr]:
        noisy, length = self.state_symbols[: self.n_noisy], symbol("parameter", BREAK_LENGTH.name)
        idle = substitute(self.update[: self.n_noisy], {ERROR.value: 0, MOVEMENT.value: 0})
        drifts = substitute(idle, dict.fromkeys(noisy, 0))
        rested = list(self.states)
        for i, (row, drift) in enumerate(zip(jacobian(idle, noisy), drifts, strict=True)):
            if any(j != i and not is_constant(slope, 0) for j, slope in enumerate(row)):
                raise InputError(
                    f"The states of model '{self.model.name}' feed one another, so a break is not plain decay. "
                    "Give the model a rest(x, length, p, trial) function that returns the states after a break."
                )
            kept = row[i] ** length
            rested[i] = kept * self.states[i] + drift * where(row[i] == 1, length, (1 - kept) / (1 - row[i]))
        return rested


def _columns_in(roots: list[Expr]) -> list[str]:
    return list(dict.fromkeys(s.name for s in symbols_in(roots) if s.kind in ("column", "indicator", "blank")))


def trace(model: Model, levels: Levels, columns: Sequence[str] | None = None) -> Trace:
    """Trace a model for a person with these levels. `columns`, if given, are all that it may read."""
    check_names(model, levels)
    parameters = model.parameters_for(levels)
    declared = sorted(model.declared_states, key=lambda state: state.auxiliary)
    arrays = {state.name: _state_symbols(state, levels) for state in declared}
    n_noisy = sum(arrays[state.name].size for state in declared if not state.auxiliary)
    check_declaration(model, parameters, n_noisy + model.observation.is_correlated)
    p = Named("parameter", {name: symbol("parameter", name) for name in parameters})
    trial = Trial(levels, columns)

    def states(**others: Expr) -> Named:
        return Named("state", others | {k: v.copy().view(ExprArray) if v.ndim else v.item() for k, v in arrays.items()})

    def moved() -> Named:
        return states(movement=MOVEMENT, error=ERROR)

    def all_states(returned: object) -> list[Expr]:
        return _flatten(_by_name(returned, [state.name for state in model.declared_states]), arrays)

    def some_states(returned: Any) -> list[Expr]:
        return all_states(dict.fromkeys(arrays, 0) | dict(returned))

    state_sd = [p[state.noise.name] for state in declared if not state.auxiliary for _ in arrays[state.name].flat]
    traced = Trace(
        model,
        levels,
        parameters,
        [entry for array in arrays.values() for entry in array.flat],
        n_noisy,
        output=_call(model, model.output, _one_number, states(), p, trial),
        update=_call(model, model.update, all_states, moved(), ERROR, p, trial),
        initial=_call(model, model.initial, some_states, p, trial) if model.initial else some_states({}),
        state_sd=state_sd,
        initial_sd=[_call(model, model.initial_sd, _one_number, p)] * n_noisy if model.initial_sd else state_sd,
        rest=_call(model, model.rest, all_states, states(), p[BREAK_LENGTH.name], p, trial) if model.rest else None,
        outputs=[_call(model, function, _one_number, moved(), p, trial) for function in model.outputs.values()],
    )
    return _with_wander(traced) if model.observation.is_correlated else traced


def _with_wander(traced: Trace) -> Trace:
    """With one more state, which is added to the movement and taken off again wherever the learner sees it."""
    wander, sd, n = symbol("state", WANDER), symbol("parameter", WANDER_SD.name), traced.n_noisy
    unseen = {ERROR.value: ERROR + FEEDBACK_IS_NORMAL * wander, MOVEMENT.value: MOVEMENT - wander}
    kept = symbol("parameter", WANDER_RETENTION.name)
    rest = traced.rest or (traced._decay() if traced.can_rest else None)

    def among(others: list[Expr], own: Expr) -> list[Expr]:
        return [*others[:n], own, *others[n:]]

    return replace(
        traced,
        states=among(traced.states, wander),
        n_noisy=n + 1,
        output=traced.output + wander,
        update=among(substitute(traced.update, unseen), kept * wander),
        initial=among(traced.initial, as_expr(0)),
        state_sd=[*traced.state_sd, sd],
        initial_sd=[*traced.initial_sd, sd],
        rest=rest and among(rest, wander * kept ** symbol("parameter", BREAK_LENGTH.name)),
        outputs=substitute(traced.outputs, unseen),
    )


def without_wander(traced: Trace) -> Trace:
    """The learner alone. Wander is noise, and so no part of its equations or its time constants."""
    model = traced.model
    is_added = model.observation.is_correlated and model.states
    return trace(replace(model, observation=Observation()), traced.levels) if is_added else traced


def trace_twice(model: Model, levels: Levels, columns: Sequence[str] | None = None) -> Trace:
    """As `trace`, refusing functions that do something else each time: tracing would freeze one draw."""
    first = trace(model, levels, columns)
    if trace(model, levels, columns) != first:
        raise InputError(
            f"Model '{model.name}' gives other equations each time that it is called. Leave out random numbers: "
            "noise is added for you, as sd_state and sd_output. Keep anything that changes over trials in a state."
        )
    return first


def _state_symbols(state: State, levels: Levels) -> Any:
    if state.per:
        names = [f"{state.name}[{level_name(level)}]" for level in levels[state.per]]
        return np.array([symbol("state", name) for name in names], dtype=object)
    entries = np.empty(state.shape, dtype=object)
    for index in np.ndindex(entries.shape):
        place = f"[{','.join(str(i + 1) for i in index)}]" if index else ""
        entries[index] = symbol("state", state.name + place)
    return entries


def _one_number(returned: object) -> Expr:
    if isinstance(returned, np.ndarray | list | tuple):
        raise TraceError("It must return one number, not several. Add them up, for instance with np.sum.")
    return as_expr(returned)


def _by_name(returned: object, names: list[str]) -> Mapping[str, Any]:
    example = "{" + ", ".join(f"'{name}': ..." for name in names) + "}"
    if isinstance(returned, Mapping):
        if set(returned) != set(names):
            raise TraceError(f"It returns {listed(returned)}, but the states are {listed(names)}. Return {example}.")
        return returned
    values = returned if isinstance(returned, list | tuple) else [] if returned is None else [returned]
    if len(values) != len(names):
        raise TraceError(f"It returns {len(values)} value(s) for {len(names)} state(s). Return {example}.")
    return dict(zip(names, values, strict=True))


def _flatten(values: Mapping[str, Any], arrays: Mapping[str, Any]) -> list[Expr]:
    flat: list[Expr] = []
    for name, array in arrays.items():
        value = np.asarray(values[name], dtype=object)
        if value.ndim and value.shape != array.shape:
            raise TraceError(f"It returns shape {value.shape} for state '{name}', which has shape {array.shape}.")
        flat += map(as_expr, np.broadcast_to(value, array.shape).flat)
    return flat


def _call(model: Model, function: Callable[..., object], finish: Callable[[Any], Any], *args: object) -> Any:
    """Call one of a model's functions, turning any failure into a message that names the user's line."""
    try:
        return finish(function(*args))
    except Exception as error:
        code = getattr(function, "__code__", _call.__code__)
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == code.co_filename]
        line = frames[-1].lineno if frames else code.co_firstlineno
        text = f"\n    {frames[-1].line}" if frames and frames[-1].line else ""
        place = f"Model '{model.name}', {code.co_name}(), {Path(code.co_filename).name} line {line}:{text}"
        raise InputError(f"{place}\n{_advice(error)}") from None


def _advice(error: Exception) -> str:
    cause = error.__cause__ if isinstance(error.__cause__, TraceError) else error
    if isinstance(cause, TraceError):
        return str(cause)
    return (
        f"{type(error).__name__}: {error}. The functions are output(x, p, trial) and update(x, e, p, trial); "
        "write a state as x.name, a parameter as p.name and a column as trial.name."
    )
