"""From a model and its values to the numbers of a linear system."""

from collections.abc import Mapping, Sequence

import numpy as np

from motoradapt.base.converters import several
from motoradapt.base.errors import InputError, listed, unknown
from motoradapt.inference.simulation.options import ModelOptions
from motoradapt.models.calculus import evaluate, symbols_in
from motoradapt.models.declaration import Model
from motoradapt.models.expression import Symbol
from motoradapt.models.keys import Key, Level, keyed, level_name
from motoradapt.models.linear import linear_form
from motoradapt.models.lookup import get_model
from motoradapt.models.tracing import Trace, trace
from motoradapt.theory.system import LinearSystem


def linear_system(
    model: str | Model,
    set: Mapping[str, float] | None = None,
    at: Mapping[str, Level] | None = None,
    levels: Mapping[str, Sequence[Level]] | None = None,
) -> LinearSystem:
    """The closed forms of a linear model, at its defaults but for `set`.

    Parameters
    ----------
    model : str or Model
    set : dict
        Parameters' values.
    at : dict
        A model that reads a column is linear while that column stays the same: `{"target": 0}` says where it is
        trained.
    levels : dict
        `{"target": [45, 90]}` adds the states of other targets.

    Returns
    -------
    LinearSystem

    Examples
    --------
    >>> round(ma.linear_system("single-state", {"a": 0.985, "b": 0.222}).asymptote, 4)
    0.9367
    """
    model, options = get_model(model), ModelOptions.from_keywords({"set": set, "at": at})
    _need(model, [*model.sizing_columns, *model.vary.values()], options.at)
    sizing = {}
    for column in model.sizing_columns:
        others = [v if isinstance(v, str) else float(v) for v in several((levels or {}).get(column, []))]
        sizing[column] = tuple(sorted({options.at[column], *others}, key=lambda v: (isinstance(v, str), v)))
    traced = trace(model, sizing)
    form = linear_form(traced)
    if form is None:
        raise InputError(
            f"{model.name} is not linear: how much it learns depends on its states, the error or the past, "
            "so it has no closed form. Simulate it instead."
        )
    used = symbols_in(form.entries)
    _need(model, [s.name for s in used if s.kind != "parameter"], options.at)
    _check_values(traced, options.set)
    known = {s: _value(s, traced, options) for s in used}
    size = len(traced.states)
    entries = np.array(evaluate(form.entries, known), dtype=float).reshape(size + 2, size)
    if not np.isfinite(entries).all():
        raise InputError(f"The equations of {model.name} are undefined at these values. Choose others.")
    return LinearSystem(model.name, tuple(s.name for s in traced.state_symbols), entries[:size], *entries[size:])


def _need(model: Model, columns: list[str], at: Mapping[str, Level]) -> None:
    if missing := [column for column in dict.fromkeys(columns) if column not in at]:
        raise InputError(
            f"{model.name} changes with {listed(missing)}, so a closed form can hold for one value only. "
            f"Say which with --at {missing[0]}=VALUE."
        )


def _check_values(traced: Trace, given: Mapping[str, float]) -> None:
    for key, value in keyed(given).items():
        parameter = traced.parameters.get(key.name if key.name in traced.model.vary else str(key))
        if parameter is None:
            raise unknown("parameter", key, traced.parameters, f"in {traced.model.name}")
        if not parameter.bounds[0] <= value <= parameter.bounds[1]:
            raise InputError(f"{key} must lie between {parameter.bounds[0]:g} and {parameter.bounds[1]:g}.")


def _value(needed: Symbol, traced: Trace, options: ModelOptions) -> float:
    name, model = needed.name, traced.model
    if needed.kind == "blank":
        return 0.0
    if needed.kind == "indicator":
        return float(level_name(options.at[name]) == needed.level)
    if needed.kind == "column":
        if isinstance(options.at[name], str):
            raise InputError(f"{model.name} does arithmetic on '{name}', so give it a number.")
        return float(options.at[name])
    key = Key(name, level_name(options.at[model.vary[name]]) if name in model.vary else None)
    value = key.look_up({key.base: traced.parameters[name].default, **keyed(options.set)})
    if value is None:
        raise InputError(f"{model.name} has no default for {name}. Give it as --set {name}=VALUE.")
    return value
