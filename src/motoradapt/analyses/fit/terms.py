"""A schedule on the terms of a fit: read as its data were, with its step and in its unit."""

from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from motoradapt.analyses.fit.record import Record
from motoradapt.base.errors import InputError
from motoradapt.base.numbers import short
from motoradapt.data.paradigms import PARADIGMS
from motoradapt.data.reading.data import REQUIRED_COLUMNS, Data, is_trial_table
from motoradapt.data.reading.names import candidates
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.pipeline import read_data
from motoradapt.data.trial_table import FEEDBACK_KINDS, drive_of, follows_break
from motoradapt.inference.fitting.degrees import is_in_degrees, largest_drive
from motoradapt.inference.fitting.run import columns_modelled
from motoradapt.inference.fitting.study import Study
from motoradapt.inference.simulation.schedules import (
    IF_UNITS_AGREE,
    Schedule,
    ScheduleChoice,
    cells_of,
    load_schedule,
    name_of,
    table_source,
)

_MOST_RATIO = 5
"""Perturbations that differ by more are in different units, unless both are plainly in degrees."""


def schedule_for(record: Record, given: ScheduleChoice | None, seed: int) -> Schedule:
    if given is None:
        return Schedule("the fitted trials", record.study.table)
    source, reading = given if isinstance(given, Data) else table_source(given), record.study.data.options
    if source is not None and (data := _as_data(record, source)):
        schedule = Schedule.of(data, name_of(source))
    else:
        if isinstance(given, Data) and given.options.cycle and reading.cycle not in (None, given.options.cycle):
            raise InputError(f"The fitted rates are for --cycle {reading.cycle}. Read the given trials with that too.")
        schedule = load_schedule(given, seed, reading)
        if isinstance(source, Path | pd.DataFrame) and not schedule.as_is:
            _check_converted(schedule, record.study.unaveraged)
    _check_step(schedule, record.study.data.step)
    if not schedule.as_is:
        _check_unit(schedule, record.study.unaveraged)
    return schedule


def _as_data(record: Record, source: Path | pd.DataFrame | Data) -> Data | None:
    """A lab's own file has the lab's names, sign and units, so it is read with the options of the fit.

    A schedule alone has none of those, and a trial table may have been through the options already.
    """
    study, variants = record.study.unaveraged, [record.variant(each) for each in record.labels if record.has_code(each)]
    for options in (study.data.options, ReadOptions()):
        with suppress(InputError):
            data = read_data(source, options, partial(columns_modelled, variants, record.options))
            if _was_fitted(data.table, study.table):
                return data
            if options is study.data.options and not isinstance(source, Data) and _is_labs_own(source, options):
                return data
    return None


def _is_labs_own(source: Path | pd.DataFrame, options: ReadOptions) -> bool:
    cells = cells_of(source, options)
    recorded = (
        options.column.get(role) in cells or candidates(role, [*cells.columns]) for role in ("response", "error")
    )
    return any(recorded) and not is_trial_table(cells)


def _was_fitted(table: pd.DataFrame, fitted: pd.DataFrame) -> bool:
    """Whether they have trials in common, and agree on those."""

    def numbers(trials: pd.DataFrame) -> pd.DataFrame:
        kinds = trials["feedback"].map(FEEDBACK_KINDS.index)
        compared = trials[list(REQUIRED_COLUMNS)].assign(feedback=kinds, break_before=follows_break(trials))
        return compared.set_index(["participant", "trial"]).astype(float)

    first, second = numbers(table).align(numbers(fitted), join="inner")
    return not first.empty and np.allclose(first, second, equal_nan=True)


def _check_step(schedule: Schedule, step: str) -> None:
    if schedule.step == step:
        return
    remedy = "Give a schedule with a row for each trial."
    if step == "cycle":
        remedy = (
            "Fit the trials themselves, or give a schedule in cycles: a table that numbers its rows in a column "
            "'cycle', or a paradigm with columns = {averaged_cycles = 1} in every block."
        )
    raise InputError(f"The fitted rates are per {step}, but the rows of {schedule.name} are {schedule.step}s. {remedy}")


def _check_converted(schedule: Schedule, study: Study) -> None:
    """The fit may have negated or scaled its files' perturbation, and a lab's own schedule would need the same."""
    reading, who = study.data.options, schedule.people[:1]
    factor = (reading.perturbation_scale or 1.0) * (-1 if reading.sign == "opposite" else 1)
    fitted = _signed_sizes(study.table)
    fitted = fitted[who] if who and who[0] in fitted else fitted
    for own in _signed_sizes(schedule.rows if who else schedule.for_everyone([""]))[:1]:
        if (fitted - own * factor).abs().min() < (fitted - own).abs().min():
            raise InputError(
                f"The fit multiplied the perturbation in its files by {short(factor)}, and that in {schedule.name} "
                "looks as it did before. Multiply it too, or give the data file itself. If it is meant as it stands, "
                "give the schedule a column 'read_as_is' of 1s."
            )


def _signed_sizes(table: pd.DataFrame) -> pd.Series:
    """Each person's largest perturbation, in the direction of their first."""
    drive = pd.Series(drive_of(table), table["participant"])
    return drive[drive != 0].groupby(level=0, sort=False).agg(lambda own: np.copysign(own.abs().max(), own.iloc[0]))


def _check_unit(schedule: Schedule, study: Study) -> None:
    """Offsets, noise and caps are in the unit of the fitted trials. That of a built-in paradigm is known."""
    fitted = study.table.drop(columns="response") if study.data.options.other_units else study.table
    tables = [fitted, schedule.rows]
    (was, size), in_degrees = map(largest_drive, tables), [*map(is_in_degrees, tables)]
    is_builtin = schedule.paradigm in PARADIGMS.values()
    if not size or all(in_degrees):
        return
    if max(size / was, was / size) > _MOST_RATIO or (is_builtin and any(in_degrees)):
        raise InputError(
            f"The largest perturbation is {short(size)} in {schedule.name} and {short(was)} in the fitted trials, so "
            'their units seem to differ. If the data are in radians, fit them with --radians "both". Otherwise write '
            "the schedule in the unit of the fit ('motoradapt paradigms NAME' prints a built-in one to edit). "
            + IF_UNITS_AGREE
        )
