"""Put fitted people through another schedule, without noise or with it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from motoradapt.analyses.fit.record import Record
from motoradapt.analyses.fit.terms import schedule_for
from motoradapt.base.arrays import Floats, Ints
from motoradapt.base.errors import InputError, listed, unknown
from motoradapt.base.numbers import counted, short
from motoradapt.data.reading.data import Data
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.trial_table import drive_of, follows_break
from motoradapt.engine.columns import levels_in, sizing_levels
from motoradapt.engine.nuisance import OTHER_TARGETS
from motoradapt.inference.fitting.averaging import EVERYONE, groups_of
from motoradapt.inference.fitting.phases import block_numbers, infer_phases
from motoradapt.inference.fitting.study import Study
from motoradapt.inference.simulation.options import SimulationOptions
from motoradapt.inference.simulation.runs import Run, check_size, counterbalanced
from motoradapt.inference.simulation.schedules import Schedule, ScheduleChoice
from motoradapt.models.declaration import BREAK_LENGTH
from motoradapt.models.keys import Key, keyed, level_name
from motoradapt.models.parameters import Parameter, Role
from motoradapt.models.tracing import trace

_Set = Mapping[Key, float | tuple[float, ...]]


def predicted(
    record: Record, labels: list[str], given: ScheduleChoice | None, options: SimulationOptions
) -> pd.DataFrame:
    schedule, tables = schedule_for(record, given, options.seed), []
    known = {name for label in labels for name in record.declared(label)}
    for label in labels:
        # As in a fit, a setting applies to every model that has the parameter.
        others = known - set(record.declared(label))
        own = {name: value for name, value in options.set.items() if Key.parse(name).name not in others}
        table, found, run = _forward(record, label, schedule, replace(options, set=own), with_noise=False)
        names = {"response": "expected"} | {name: f"expected_{name}" for name in run.model.outputs}
        found = found.drop(columns="error").rename(columns=names)
        if record.study.data.recorded_errors:  # they may have a unit of their own, which `expected` then mixes in
            found.insert(1, "expected_error", table["perturbation"] - found["expected"])
        table = table.rename(columns={name: f"{name} (in the data)" for name in ("model", *found.columns)})
        table.insert(1, "model", label)
        tables.append(pd.concat([table, found], axis=1))
    whole = pd.concat(tables, ignore_index=True)
    return whole.assign(simulated=True) if record.study.data.simulated else whole


def simulated(record: Record, label: str, given: ScheduleChoice | None, options: SimulationOptions) -> Data:
    if options.vary or options.noise:
        raise InputError("A fit already says what varies, and what its noise is. Leave out --vary and --noise.")
    schedule, data = schedule_for(record, given, options.seed), record.study.data
    table, found, run = _forward(record, label, schedule, options, with_noise=not options.no_noise)
    table = run.as_recorded(table, found, options.states)
    marks = {"recorded_errors": data.recorded_errors, "averaged_cycles": data.step == "cycle"}
    notes = [
        f"Simulated: {counted(table['participant'].nunique(), 'participant')} with the estimates of {label}, in "
        f"{schedule.name}, with seed {options.seed}."
    ]
    if options.set:
        notes.append(f"Set in place of the estimates: {listed(options.set)}.")
    if record.options.group_mean:
        notes.append("The estimates are of mean curves, so people do not differ and their noise is a mean's.")
    if len(unfitted := record.rows("fits", label).query("log_likelihood.isna()")):
        notes.append(f"Left out, as they have no fit: {listed(unfitted['participant'])}.")
    return Data(
        table.assign(**{mark: True for mark, holds in marks.items() if holds}),
        tuple(notes),
        options=ReadOptions(sign="same", other_units=data.options.other_units),
        recorded_errors=data.recorded_errors,
        simulated=True,
        step=data.step,
    )


def _forward(
    record: Record, label: str, schedule: Schedule, options: SimulationOptions, with_noise: bool
) -> tuple[pd.DataFrame, pd.DataFrame, Run]:
    """The trials, and the model's outputs on them."""
    variant, chosen = record.variant(label), keyed(options.set)
    table, estimates = _cast(schedule, record.rows("fits", label), options.participants)
    table = counterbalanced(table) if options.counterbalance else table
    vary = {name: column for name, column in variant.varying.items() if Key(name) not in chosen}
    if "phase" in vary.values() and (schedule.paradigm or "phase" not in table) and _has_inferred_phases(record):
        table["phase"] = infer_phases(table)
    run = Run(replace(variant.model, vary={}), schedule, vary, recorded_errors=record.study.data.recorded_errors)
    run.check_columns(table)
    if schedule.rows is not record.study.table:
        run.check_degrees(["perturbation", *record.declared(label)])
    if Key(BREAK_LENGTH.name) not in chosen and not record.options.preset:
        _check_breaks(run, label, table, estimates, record.study.unaveraged)
    if variant.model.simulation and not schedule.as_is:
        _check_sizes(label, table, estimates, record.study.table)
    if record.study.individuals:
        estimates = _turned_back(run, table, estimates, record.study.individuals)
    offset = run.model.observation.offset.name
    at_targets = [key for key in chosen if key.name == offset not in vary and key.level and str(key) in estimates]
    estimates = estimates.assign(**{str(key): chosen.pop(key) for key in at_targets})
    values = _Values.of(run, table, estimates, chosen)
    own_bounds = {key: limits for key in chosen if (limits := key.look_up(variant.bounds))}
    run = replace(run, bounds=values.bounds | own_bounds)
    table, seed = run.cut(table, values.known), options.seed if with_noise else None
    found = run.outputs(table, values.known, seed)
    for key, other in values.untold.items():
        if not np.allclose(run.outputs(table, values.known | {key: other}, seed), found, equal_nan=True):
            raise InputError(
                f"The outcome of {schedule.name} depends on {key}, of which the fit of {label} has no estimate for "
                f"{listed(table['participant'].unique()[other != values.known[key]], 4)}. "
                f'Give it a value with --set "{key}=VALUE".'
            )
    if "target" in table and offset not in variant.varying and Key(offset) not in chosen:
        found["response"] += _target_offsets(table, estimates, offset)
    return table, found, run


def _check_breaks(run: Run, label: str, table: pd.DataFrame, estimates: pd.DataFrame, fitted: Study) -> None:
    """People who never rested after learning have not shown how much a break forgets."""
    model = run.model
    if model.observation.is_correlated or not trace(model, sizing_levels(model, table)).can_rest:
        return  # its fit would have forgotten nothing in a break either
    rested, groups = _resting(fitted.table), groups_of(fitted).items()
    shown = {*rested, *(name for name, members in groups if set(rested) & {fitted.participants[i] for i in members})}
    is_blank = estimates.reindex(columns=[BREAK_LENGTH.name]).isna().to_numpy()[:, 0]
    untold = table["participant"].unique()[is_blank & ~estimates["participant"].isin(shown).to_numpy()]
    if lacking := [who for who in _resting(table) if who in untold]:
        raise InputError(
            f"There are breaks in {run.schedule.name}, but none in the trials that {label} was fitted to for "
            f"{listed(lacking, 4)}. Say how many trials of decay a break is worth, as in --set break_length=0."
        )


def _check_sizes(label: str, table: pd.DataFrame, estimates: pd.DataFrame, fitted: pd.DataFrame) -> None:
    """COIN's sizes are shares of the largest perturbation, so another would change a person's noise and beliefs."""

    def largest(trials: pd.DataFrame) -> pd.Series:
        return (trials["perturbation"].abs() * (trials["feedback"] == "normal")).groupby(trials["participant"]).max()

    sizes = zip(largest(table)[table["participant"].unique()], largest(fitted)[estimates["participant"]], strict=True)
    for size, was in sizes:
        if not np.isclose(size, was, rtol=0.01):
            raise InputError(
                f"The estimates of {label} are shares of a largest perturbation of {short(was)}, and this schedule's "
                f"is {short(size)}. Give it the same. To scale the person with it instead, noise and all, give the "
                "schedule a column 'read_as_is' of 1s."
            )


def _resting(table: pd.DataFrame) -> list[str]:
    """The people who have a break after their first perturbation."""
    is_driven = pd.Series(drive_of(table) != 0, table.index)
    has_learned = is_driven.groupby(table["participant"]).cumsum() > is_driven
    return list(table["participant"][follows_break(table) & has_learned].unique())


def _turned_back(run: Run, table: pd.DataFrame, estimates: pd.DataFrame, people: Study) -> pd.DataFrame:
    """Those who were turned round to enter a mean curve have its offsets the other way."""
    sign = pd.Series(people.sign, people.participants).reindex(table["participant"].unique(), fill_value=1).to_numpy()
    offsets = [name for name, p in run.model.common_parameters.items() if p.role == Role.OFFSET]
    return estimates.assign(**{c: estimates[c] * sign for c in estimates.columns if Key.parse(c).name in offsets})


def _has_inferred_phases(record: Record) -> bool:
    """Whether the fit's phases are just the blocks of its schedule, and so can be found in another."""
    table = record.study.table
    return bool((table["phase"].astype(str) == np.maximum(block_numbers(table), 1).astype(str)).all())


def _cast(schedule: Schedule, fits: pd.DataFrame, count: int | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Everyone's trials, and a row of estimates for each person in them."""
    fitted, named = fits.dropna(subset="log_likelihood").set_index("participant", drop=False), schedule.people
    is_known = pd.Index(named).isin(fits["participant"])
    if fitted.empty:
        raise InputError(f"{fits['model'].iloc[0]} was fitted to no one. Choose another with --model.")
    if len(named) > 1 or (is_known.any() and not count):
        if count:
            raise InputError(f"{schedule.name.capitalize()} already name their people. Leave out --participants.")
        return _named(schedule.rows, fitted, fits["participant"])
    check_size((count or len(fitted)) * len(schedule.rows))
    if count:
        fitted = fitted.iloc[np.arange(count) * len(fitted) // count].set_axis([f"p{i + 1}" for i in range(count)])
    table = schedule.for_everyone(list(fitted.index))
    if "group" in fitted:
        table["group"] = table["participant"].map(fitted["group"])
    return table, fitted


def _named(rows: pd.DataFrame, fitted: pd.DataFrame, everyone: pd.Series) -> tuple[pd.DataFrame, pd.DataFrame]:
    """People have their own estimates or, where mean curves were fitted, those of their group's."""
    people = rows.drop_duplicates("participant").set_index("participant", drop=False)
    source = people["participant"]
    if EVERYONE in fitted.index or (
        "group" in people and "group" in fitted and (fitted["group"] == fitted.index).all()
    ):
        source = source.where(source.isin(everyone), EVERYONE if EVERYONE in fitted.index else people["group"])
    if len(strangers := source[~source.isin(everyone)]):
        raise InputError(
            f"{unknown('fit for', strangers.iloc[0], everyone)} Trials with no participants named are for everyone."
        )
    if (source := source[source.isin(fitted.index)]).empty:
        raise InputError("None of the participants in those trials has a fit. The flags in fits.csv say why.")
    return rows[rows["participant"].isin(source.index)].reset_index(drop=True), fitted.loc[source]


@dataclass(frozen=True)
class _Values:
    """Each person's parameters. What a fit left blank is at its default in `known`, and elsewhere in `untold`."""

    known: dict[Key, Floats]
    untold: dict[Key, Floats]
    bounds: dict[Key, tuple[float, float]]

    @classmethod
    def of(cls, run: Run, table: pd.DataFrame, estimates: pd.DataFrame, chosen: _Set) -> "_Values":
        declared = run.model.parameters_for(sizing_levels(run.model, table))
        levels: dict[str, list[str | None]] = {
            name: [*map(level_name, levels_in(table, column))] for name, column in run.vary.items()
        }
        keys = [Key(name, level) for name in declared for level in levels.get(name, [None])]
        for key, value in chosen.items():
            if key not in keys:
                raise unknown("parameter", key, keys, f"in {run.model.name} on these trials")
            if isinstance(value, tuple) and len(value) != len(estimates):
                raise InputError(f"{key} has {len(value)} values for {counted(len(estimates), 'participant')}.")
        values = cls({key: np.broadcast_to(value, len(estimates)) for key, value in chosen.items()}, {}, {})
        for key in (key for key in keys if key not in chosen):
            parameter, own = declared[key.name], estimates.reindex(columns=[str(key)]).to_numpy(dtype=float)[:, 0]
            if parameter.fixed and key.level is None and np.isnan(own).all():
                continue  # It was not in use, and to name it would switch on what the model may lack, such as breaks.
            usual, other = _two_values(parameter)
            values.known[key] = np.where(np.isnan(own), usual, own)
            # A blank nuisance parameter was not in use.
            if np.isnan(own).any() and (key.level is not None or not (parameter.fixed or parameter.is_nuisance)):
                values.untold[key] = np.where(np.isnan(own), other, own)
            # The fit may have had other bounds than the model's.
            values.bounds[key] = (
                min(parameter.bounds[0], values.known[key].min()),
                max(parameter.bounds[1], values.known[key].max()),
            )
        return values


def _two_values(parameter: Parameter) -> tuple[float, float]:
    low, high = np.clip(parameter.start or (0, 1), *parameter.bounds)
    usual = (low + high) / 2 if parameter.default is None else parameter.default
    return usual, low if abs(usual - low) > abs(usual - high) else high


def _target_offsets(table: pd.DataFrame, estimates: pd.DataFrame, offset: str) -> Floats:
    """How far each target's own offset lies from the person's mean one, which serves where they have none."""
    person: Ints = pd.factorize(table["participant"])[0]
    codes, targets = pd.factorize(table["target"], use_na_sentinel=False)
    own, rest, mean = (
        estimates.reindex(columns=[str(Key(offset, level)) for level in levels]).to_numpy(dtype=float)
        for levels in ([level_name(t if isinstance(t, str) else float(t)) for t in targets], [OTHER_TARGETS], [None])
    )
    return np.asarray(np.nan_to_num(np.where(np.isnan(own), rest, own) - mean)[person, codes])
