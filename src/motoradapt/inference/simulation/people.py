"""Put simulated people through a paradigm."""

from collections.abc import Iterator, Mapping
from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Ints
from motoradapt.base.errors import InputError
from motoradapt.base.numbers import counted
from motoradapt.base.options import Options
from motoradapt.base.signatures import called_with
from motoradapt.data.reading.data import Data
from motoradapt.data.reading.options import ReadOptions
from motoradapt.engine.columns import sizing_levels
from motoradapt.engine.space import describe_constraint
from motoradapt.inference.simulation.options import SimulationOptions
from motoradapt.inference.simulation.runs import Run, check_size, counterbalanced
from motoradapt.inference.simulation.schedules import Schedule, ScheduleChoice, load_schedule
from motoradapt.models.declaration import Model
from motoradapt.models.keys import Key, keyed
from motoradapt.models.lookup import get_model
from motoradapt.models.noises import with_noise
from motoradapt.models.parameters import Parameter
from motoradapt.models.tracing import trace_twice

_Value = float | tuple[float, ...]
_VALUES_AT_ONCE = 20_000_000


@runtime_checkable
class Fitted(Protocol):
    """The result of `fit`, which this package cannot import."""

    def simulate_with(self, schedule: ScheduleChoice | None, options: SimulationOptions) -> Data: ...


class _Subject(Options, kw_only=False):
    model: str | Model | Fitted
    paradigm: ScheduleChoice | None = None


class SimulateArguments(SimulationOptions, _Subject):
    pass


@called_with(SimulateArguments)
def simulate(chosen: SimulateArguments) -> Data:
    """Put simulated people `p1`, `p2`, ... through a paradigm.

    Everyone has the same schedule, but for blocks that end when their own output crosses zero. Noise is 0 unless set.

    Parameters
    ----------
    model : str, Model or Result
        A built-in model's name, `FILE.py:NAME` or your own. A result gives its people, with their best model's
        estimates; `Result.simulate` takes another of its models.
    paradigm : str, path, Paradigm or table
        A built-in paradigm's name, a TOML file or your own; or trials, as `Result.predict` takes them.

    Returns
    -------
    Data
        Labelled as simulated, and ready for `fit`.

    Examples
    --------
    >>> data = ma.simulate("single-state", "washout", {"b": [0.1, 0.3], "sd_output": 2}, participants=2)
    >>> list(data.table["participant"].unique())
    ['p1', 'p2']
    """
    if isinstance(chosen.model, Fitted):
        return chosen.model.simulate_with(chosen.paradigm, chosen)
    if chosen.paradigm is None:
        raise InputError("Only a fit has trials of its own. Name a paradigm with --paradigm NAME.")
    model, schedule = with_noise(get_model(chosen.model), chosen.noise), load_schedule(chosen.paradigm, chosen.seed)
    run, rows, ids = Run(model, schedule, chosen.vary), schedule.rows, _ids(schedule, chosen)
    run.check_columns(rows)
    run.check_degrees([key.name for key in keyed(chosen.set)])
    for key in keyed(chosen.set):
        if key.level is not None and key.name not in {**model.vary, **chosen.vary}:
            raise InputError(f"{key.name} does not vary, so there is no {key}. Add --vary {key.name}=phase.")
    levels = sizing_levels(model, rows)
    traced = trace_twice(model, levels, ["participant", *rows.columns])
    size = len(rows) * (1 if len(schedule.people) > 1 else len(ids))
    pieces = np.array_split(np.arange(len(ids)), min(-(-size * (len(traced.states) + 12) // _VALUES_AT_ONCE), len(ids)))
    table = pd.concat([_people(run, chosen, ids, people) for people in pieces], ignore_index=True)
    name = f"paradigm {schedule.paradigm.name}" if schedule.paradigm else schedule.name
    notes = (
        f"Simulated: {counted(len(ids), 'participant')} of model {model.name} in {name}, with seed {chosen.seed}.",
        *_value_notes(traced.parameters, chosen.set),
        *_absences(model, traced.parameters, chosen.set, "break_before" in rows),
        *_broken_constraints(model, traced.parameters, chosen.set),
    )
    return Data(table, notes, options=ReadOptions(sign="same"), simulated=True, step=schedule.step)


def _ids(schedule: Schedule, options: SimulationOptions) -> list[str]:
    if len(ids := schedule.people) > 1 and options.participants:
        raise InputError(f"{schedule.name.capitalize()} already name their people. Leave out --participants.")
    if options.participants or not ids:
        check_size((options.participants or 1) * len(schedule.rows))
        ids = [f"p{i + 1}" for i in range(options.participants or 1)]
    for name, value in options.set.items():
        if isinstance(value, tuple) and len(value) != len(ids):
            raise InputError(
                f"{name} has {len(value)} values for {counted(len(ids), 'participant')}. "
                "Give one value for everyone, or one for each. Write decimals with a point."
            )
    return ids


def _people(run: Run, options: SimulationOptions, ids: list[str], people: Ints) -> pd.DataFrame:
    values = {key: np.array(v)[people] if isinstance(v, tuple) else v for key, v in keyed(options.set).items()}
    own, rows = [ids[i] for i in people], run.schedule.rows
    is_named = len(run.schedule.people) > 1
    table = rows[rows["participant"].isin(own)].reset_index(drop=True) if is_named else run.schedule.for_everyone(own)
    table = run.cut(counterbalanced(table, people[0]) if options.counterbalance else table, values)
    seed = None if options.no_noise else options.seed
    return run.as_recorded(table, run.outputs(table, values, seed), options.states)


def _broken_constraints(model: Model, declared: Mapping[str, Parameter], given: Mapping[str, _Value]) -> Iterator[str]:
    for constraint in model.constraints:
        values = (np.asarray(given.get(name, declared[name].default)) * w for name, w in constraint.weights.items())
        if np.any(sum(values) < constraint.least):
            yield f"These values break {describe_constraint(constraint)}, which a fit keeps. It cannot recover them."


def _value_notes(declared: Mapping[str, Parameter], given: Mapping[str, _Value]) -> Iterator[str]:
    def written(name: str, value: _Value | None) -> str:
        return f"{name} from {min(value):g} to {max(value):g}" if isinstance(value, tuple) else f"{name} = {value:g}"

    defaults = [written(name, p.default) for name, p in declared.items() if name not in given and not p.fixed]
    if given:
        yield f"Set: {', '.join(written(name, value) for name, value in given.items())}."
    if defaults:
        yield f"At their defaults: {', '.join(defaults)}."


def _absences(
    model: Model, declared: Mapping[str, Parameter], given: Mapping[str, _Value], has_breaks: bool
) -> Iterator[str]:
    if model.simulation:
        if has_breaks:
            yield f"The paradigm has breaks, which count for nothing in {model.name}."
        return
    values: list[tuple[Parameter, _Value | None]] = [
        (declared[Key.parse(name).name], value) for name, value in given.items()
    ]
    values += [(p, p.default) for name, p in declared.items() if name not in given]
    if not any(np.any(value or 0) for p, value in values if p.unit == "noise"):
        yield "There is no noise. Add some with --set sd_output=VALUE and --set sd_state=VALUE."
    if has_breaks and "break_length" not in given:
        yield "The paradigm has breaks, but nothing is forgotten during them. --set break_length=VALUE changes that."
