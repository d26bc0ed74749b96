"""A fit's record in its folder, and back. Nothing there is run or unpickled, and no input is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from motoradapt.analyses.fit.facts import ModelFacts
from motoradapt.analyses.fit.options import FitOptions
from motoradapt.analyses.fit.recipe import Recipe
from motoradapt.analyses.fit.record import Record
from motoradapt.base.errors import InputError
from motoradapt.base.lazy import Lazy
from motoradapt.base.tables import Schema, schema_of, write_csv
from motoradapt.data.reading.data import Data
from motoradapt.data.reading.options import ReadOptions
from motoradapt.engine.variant import Variant
from motoradapt.inference.fitting.curves import BAND, MARKS, marked_trials, saved_names
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.restoring import restore
from motoradapt.inference.fitting.study import Study
from motoradapt.inference.fitting.variants import narrowed, requested_variants
from motoradapt.inference.sampling.tree import read_tree, write_tree
from motoradapt.models.declaration import Model
from motoradapt.models.lookup import get_model, names_code


@dataclass(frozen=True)
class Details:
    """What the tables of a fit do not say. `columns` are those of its trial table, each with its name in the files.

    `individuals` are the same for the people of mean curves, in `averaged.csv`. `reading` has the options with
    which the data were read, but for those that name files. The recipe lacks them where the data came from memory.
    """

    models: dict[str, ModelFacts]
    columns: dict[str, str]
    individuals: dict[str, str]
    outputs: tuple[str, ...]
    step: str
    recorded_errors: bool
    reading: dict[str, Any]
    simulated: bool
    has_bands: bool
    named_unit: str = ""

    @classmethod
    def of(cls, record: Record) -> "Details":
        study, data, states = record.study, record.study.data, _states_of(record)
        individuals = saved_names(study.individuals, states) if study.individuals else {}
        reading = {name: value for name, value in data.options.record().items() if name not in ("schedule", "join")}
        facts = study.outputs, data.step, data.recorded_errors, reading, data.simulated
        return cls(
            dict(record.models), saved_names(study, states), individuals, *facts, bool(record.bands), data.named_unit
        )


def _states_of(record: Record) -> set[str]:
    return {state for facts in record.models.values() for state in facts.states}


def write(record: Record, staging: Path, folder: Path) -> dict[str, Schema]:
    """All but the `tables`, into `staging`, which will become `folder`."""
    study, states = record.study, _states_of(record)
    record.recipe.write(staging, folder, study.data.table)
    for label, tree in record.posteriors.items():
        write_tree(staging / record.models[label].posterior_file, tree)
    # A piece of the trials may lack some of a column's values, so the whole study says what kind they are.
    schemas = {
        "trials": write_csv(staging / "trials.csv", record.trial_pieces()) | schema_of(marked_trials(study, states))
    }
    if study.individuals:
        schemas["averaged"] = write_csv(staging / "averaged.csv", marked_trials(study.individuals, states))
    return schemas


def record_of(
    recipe: Recipe, tables: dict[str, pd.DataFrame], details: Details, given: Sequence[str | Model]
) -> Record:
    """`given` are the user's own models, named again."""
    trials, labels = tables.pop("trials"), list(details.models)
    study = _study(trials[trials["model"] == labels[0]], details.columns, recipe, details)
    if "averaged" in tables:
        study = replace(study, individuals=_study(tables.pop("averaged"), details.individuals, recipe, details))
    for name in {"fits", "fits_alone"} & set(tables):
        tables[name] = _in_order(tables[name], study.participants, labels)
    _check_rows(trials, tables["fits"], study, labels, recipe.folder)
    code: dict[str, str | Model] = {k: v for k, v in recipe.references(labels).items() if not names_code(v)}
    code = {label: model for model in given for label in recipe.labels_of(model, labels)} | code
    variants = Lazy({label: partial(_variant, label, model, recipe, study) for label, model in code.items()})
    own_fits = tables.get("fits_alone", None if recipe.fit.pool or recipe.fit.share else tables["fits"])
    files = {
        label: recipe.folder / Path(m.posterior_file).name for label, m in details.models.items() if m.posterior_file
    }
    return Record(
        study,
        recipe,
        tables,
        details.models,
        variants,
        Lazy({label: partial(_fit, label, variants, study, tables["fits"]) for label in variants}),
        Lazy({label: partial(_fit, label, variants, study, own_fits) for label in variants}),
        dict(zip(labels, np.split(trials[BAND].to_numpy(), len(labels)), strict=True)) if details.has_bands else {},
        Lazy({label: partial(read_tree, path) for label, path in files.items()}),
        trials,
    )


def _study(trials: pd.DataFrame, columns: Mapping[str, str], recipe: Recipe, details: Details) -> Study:
    table = trials[list(columns.values())].set_axis(list(columns), axis=1).reset_index(drop=True)
    read = recipe.read.with_files(lambda name: str(recipe.folder / name) if name in recipe.checksums else name)
    facts = details.recorded_errors, details.simulated, details.step
    data = Data(table, (), (), ReadOptions.from_keywords(read.record() | details.reading), *facts)
    data = replace(data, named_unit=details.named_unit)
    excluded, scored = (trials[mark].to_numpy(dtype=bool) for mark in MARKS)
    in_range = scored | table["trial"].between(*recipe.fit.trials or (-np.inf, np.inf)).to_numpy()
    return Study(data, table, excluded, in_range, outputs=details.outputs)


def _in_order(fits: pd.DataFrame, participants: list[str], labels: list[str]) -> pd.DataFrame:
    """A spreadsheet may have sorted them."""
    columns = {"model": labels, "participant": participants}
    places = [fits[name].map({each: i for i, each in enumerate(order)}) for name, order in columns.items()]
    return fits.iloc[np.lexsort(places)].reset_index(drop=True)


def _check_rows(trials: pd.DataFrame, fits: pd.DataFrame, study: Study, labels: list[str], folder: Path) -> None:
    order = study.table[["participant", "trial"]]
    if not (
        (order.groupby("participant")["trial"].diff().dropna() > 0).all()
        and np.array_equal(trials["model"], np.repeat(labels, len(order)))
        and all(np.array_equal(trials[name], np.tile(own, len(labels))) for name, own in order.items())
        and all(list(fits["participant"][fits["model"] == label]) == study.participants for label in labels)
    ):
        raise InputError(
            f"In {folder}, fits.csv and trials.csv no longer hold the rows that were written. Run the fit again."
        )


def _variant(label: str, model: str | Model, recipe: Recipe, study: Study) -> Variant:
    own = {label: replace(recipe.fit.variant[label], model=get_model(model))} if label in recipe.fit.variant else {}
    variants = requested_variants([] if own else [get_model(model)], replace(recipe.fit, variant=own))
    return narrowed(variants, FitOptions(), study.table)[0]


def _fit(label: str, variants: Mapping[str, Variant], study: Study, table: pd.DataFrame | None) -> Fit:
    if table is None:
        raise InputError("These results do not hold each person's own fit. Repeat them with 'motoradapt run'.")
    return restore(variants[label], study, table[table["model"] == label].reset_index(drop=True))
