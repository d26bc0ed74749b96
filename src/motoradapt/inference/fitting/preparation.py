"""Decide, once for all models, which trials are scored."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from motoradapt.base.errors import InputError, listed
from motoradapt.base.numbers import counted
from motoradapt.data.reading.data import Data
from motoradapt.data.reading.rows import TO_COUNT_IN_TABLE
from motoradapt.data.reading.screening import find_outliers
from motoradapt.data.trial_table import drive_of
from motoradapt.engine.variant import Variant
from motoradapt.inference.fitting.outputs import scored_outputs
from motoradapt.inference.fitting.phases import infer_phases
from motoradapt.inference.fitting.study import Study, wild_column
from motoradapt.inference.options import EstimationOptions

_BEFORE_ADAPTATION, _INTO_READAPTATION = 10, 30


def prepare(data: Data, options: EstimationOptions, variants: Sequence[Variant] = ()) -> Study:
    table = data.table.copy(deep=False)  # later edits to the data must not reach the fit
    data = replace(data, table=table)
    in_range = np.ones(len(table), dtype=bool)
    study = Study(data, table, ~in_range, in_range, outputs=scored_outputs(variants, table))
    study, is_zarahn = _with_groups_checked(study), options.preset == "zarahn"
    if is_zarahn or any("phase" in variant.level_columns for variant in variants):
        study = with_phases(study)
    if options.outliers == "screen":
        study = _further_screened(_screened(study))
    if is_zarahn:
        study = _zarahn_window(study)
    if options.trials:
        first, last = options.trials
        if not data.options.cycle and data.renumbering and not data.renumbering.is_clear(first, last):
            raise InputError(
                f"--trials {first}-{last} could count as your files do or as the trial table does, since trials were "
                f"dropped or joined. For the files' numbers, use --select trial={first}:{last} in its place. "
                f"{TO_COUNT_IN_TABLE}"
            )
        trial = study.table["trial"].to_numpy()
        study = replace(study, in_range=(first <= trial) & (trial <= last))
        if np.isnan(study.responses).all() or (data.options.cycle and last > trial.max()):
            raise InputError(
                f"--trials {first}-{last} does not fit these data, whose {data.step}s run from {trial.min()} to "
                f"{trial.max()}. Give a range of {data.step}s that holds responses."
            )
        scored = f"{data.step}s {max(first, trial.min())} to {min(last, trial.max())}"
        study = study.noting(f"Only {scored} are scored. The states still run from the start.")
    if not drive_of(study.table).any():
        raise InputError(
            "Nothing drives learning: no trial has a perturbation with feedback, or a clamped error. "
            "Check which column was taken as the perturbation (--column perturbation=NAME), and which trials as clamps."
        )
    return study


def _with_groups_checked(study: Study) -> Study:
    if "group" not in study.table or study.is_per_person("group"):
        return study
    if (blank := study.table["group"].isna()).any():
        who, trial = study.table[["participant", "trial"]][blank].iloc[0]
        raise InputError(
            f"The group is blank for participant {who}, trial {trial}. Fill it in, leave them out with --select, "
            "or ignore the groups with --column group= ."
        )
    return study.noting("'group' changes within participants, so it does not divide them into groups.")


def with_phases(study: Study) -> Study:
    """The study with a `phase` column, taken from the schedule if it has none."""
    if "phase" in study.table:
        return study
    study = replace(study, table=study.table.assign(phase=infer_phases(study.table)))
    return study.noting(
        "The data name no phases, so they were taken from the blocks of the schedule, ignoring probe trials and "
        f"with baseline joined to the first. For participant {study.participants[0]}, phase {spans_of_phases(study)}."
    )


def spans_of_phases(study: Study) -> str:
    """The first participant's, in words."""
    spans = study.table.iloc[: study.first_row[1]].groupby("phase")["trial"].agg(["min", "max"])
    return listed(f"{phase} is {study.data.step}s {first} to {last}" for phase, first, last in spans.itertuples())


def _screened(study: Study) -> Study:
    table, person = study.table, study.person
    response, other_units = table["response"].to_numpy(dtype=float), study.data.options.other_units
    if other_units and study.data.recorded_errors:
        response = response - table["perturbation"].to_numpy()
    outliers = find_outliers(table, response, person, compensates=not other_units)
    if not outliers.any():
        return study.noting("No response was screened out as a wild reach.")
    affected = [study.participants[i] for i in np.unique(person[outliers])]
    return replace(study, excluded=outliers).noting(
        f"Screened out as wild reaches: {outliers.sum():,} of {counted(int((~np.isnan(response)).sum()), 'response')}, "
        f"in {counted(len(affected), 'participant')} ({listed(affected, 6)}). --outliers keep scores them."
    )


def _further_screened(study: Study) -> Study:
    """Each output by the same rule and on its own: a wild reach may follow a sound aim."""
    for name in study.outputs:
        values = study.table[name].to_numpy(dtype=float)
        wild = find_outliers(study.table, values, study.person, compensates=not study.data.options.other_units)
        study = replace(study, table=study.table.assign(**{wild_column(name): wild}))
        if wild.any():
            study = study.noting(f"Screened out as wild: {counted(int(wild.sum()), 'value')} of '{name}'.")
    return study


def _zarahn_window(study: Study) -> Study:
    table, person, rows = study.table, study.person, np.arange(len(study.table))
    codes = pd.factorize(table["phase"])[0]
    changes = (np.diff(codes, prepend=-1) != 0) & (rows > study.onset[person])
    count = np.cumsum(changes)
    count -= count[study.first_row[:-1]][person]
    readaptation = np.minimum.reduceat(np.where(count >= 2, rows, len(rows)), study.first_row[:-1])
    kept = (rows >= study.onset[person] - _BEFORE_ADAPTATION) & (rows < readaptation[person] + _INTO_READAPTATION)
    table = table.assign(phase=table["phase"].to_numpy()[np.maximum(rows, study.onset[person])])
    cut = replace(
        study, table=table[kept].reset_index(drop=True), excluded=study.excluded[kept], in_range=study.in_range[kept]
    )
    ending = (
        f"ends {_INTO_READAPTATION} trials into readaptation"
        if (readaptation < len(rows)).any()
        else "runs to the end, since there is no third phase"
    )
    return cut.noting(
        f"Zarahn's protocol: each sequence starts {_BEFORE_ADAPTATION} trials before adaptation and {ending}. "
        "Baseline belongs to the first phase."
    )
