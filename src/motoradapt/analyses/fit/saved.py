"""The record of a fit, from its results folder alone. Nothing there is run or unpickled, and no input is read."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from motoradapt.analyses.fit.options import FitOptions
from motoradapt.analyses.fit.record import Record
from motoradapt.analyses.fit.saved_tables import data_columns, read_table
from motoradapt.analyses.fit.statistic import all_statistics
from motoradapt.analyses.fit.stored import load_analysis
from motoradapt.base.arrays import Floats, Ints, ranges
from motoradapt.base.errors import InputError
from motoradapt.base.folder import read_manifest
from motoradapt.data.reading.data import REQUIRED_COLUMNS, Data
from motoradapt.engine.variant import Variant
from motoradapt.inference.fitting.curves import output_columns, sd_column
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.restoring import restore
from motoradapt.inference.fitting.study import Study
from motoradapt.inference.fitting.variants import narrowed, requested_variants
from motoradapt.inference.sampling.tree import Tree, read_tree
from motoradapt.models.declaration import COMMON, Model
from motoradapt.models.keys import Key
from motoradapt.models.lookup import code_not_named, get_model, names_code, stands_for

_MARKS = ("excluded", "scored")
_BAND = ["expected_lower", "expected_upper"]


class SavedRecord(Record):
    """`models` are the user's own, given again. Without them, all but what needs their equations still works."""

    def __init__(self, folder: Path, models: Sequence[str | Model] = ()) -> None:
        writer, written = read_manifest(folder)
        if writer not in (None, "fit"):
            raise InputError(f"{folder} holds the results of '{writer}'. Only those of 'fit' can be used again.")
        if not (folder / "analysis.toml").is_file():
            raise InputError(f"There is no {folder / 'analysis.toml'}. Name a folder that 'motoradapt fit' wrote.")
        self.folder, self.analysis = folder, load_analysis(folder / "analysis.toml")
        self.options, self._given = self.analysis.fit, list(models)
        self._variants: dict[str, Variant] = {}
        # A name that begins with a dot is often lost in the post, so the manifest is not relied on.
        names = ["fits_alone", *(kind.name for kind in all_statistics())]
        self.tables = {
            "fits": read_table(folder / "fits.csv", ("participant", "model", "log_likelihood", "converged", "flags")),
            "comparison": read_table(folder / "comparison.csv", ("model",)),
        } | {
            name: read_table(path)
            for name in names
            if (path := folder / f"{name}.csv").is_file() and (not written or path.name in written)
        }
        summary = folder / "tables" / "summary.csv"
        self.summary = read_table(summary, ("model", "parameter")) if summary.is_file() else pd.DataFrame()
        self.trials = read_table(folder / "trials.csv", (*REQUIRED_COLUMNS, "model", "expected", "innovation", *_MARKS))
        self._rows = self.trials.groupby("model").indices
        self.study = self._study(self.trials[self.trials["model"] == self.trials["model"].iloc[0]])
        if self.options.group_mean:
            averaged = folder / "averaged.csv"
            people = self._study(read_table(averaged, (*REQUIRED_COLUMNS, *_MARKS))) if averaged.is_file() else None
            self.study = replace(self.study, individuals=people)
        self._check_rows()
        has_bands = _BAND[0] in self.trials
        self.bands = {label: self._trials_of(label)[_BAND].to_numpy() for label in self.labels if has_bands}
        self.labelled(models)

    def _study(self, trials: pd.DataFrame) -> Study:
        table = trials[data_columns(list(trials.columns))].reset_index(drop=True)
        table = table.rename(columns=lambda name: name.removesuffix(" (in the data)"))
        errors, simulated, cycles = (
            mark in table and bool(table[mark].any()) for mark in ("recorded_errors", "simulated", "averaged_cycles")
        )
        read = replace(self.analysis.read, other_units=self.analysis.read.other_units or self.options.uses_scale)
        step = "cycle" if cycles or read.cycle else "trial"
        data = Data(table, options=read, recorded_errors=errors or read.errors, simulated=simulated, step=step)
        excluded, scored = (trials[mark].to_numpy(dtype=bool) for mark in _MARKS)
        first, last = self.options.trials or (-np.inf, np.inf)
        in_range = scored | table["trial"].between(first, last).to_numpy()
        outputs = tuple(
            name for name in sorted(table.columns) if f"innovation_{name}" in self.trials.columns[len(table.columns) :]
        )
        return Study(data, table, excluded, in_range, outputs=outputs)

    def _check_rows(self) -> None:
        """A spreadsheet may have sorted or filtered them."""
        order = self.study.table[["participant", "trial"]]
        is_in_order = (order.groupby("participant")["trial"].diff().dropna() > 0).all()
        for label in self.labels:
            if not (
                is_in_order
                and label in self._rows
                and np.array_equal(self._trials_of(label)[list(order)], order)
                and list(self.rows("fits", label)["participant"]) == self.study.participants
            ):
                raise InputError(
                    f"In {self.folder}, fits.csv and trials.csv no longer hold the rows that were written for {label}. "
                    "Run the fit again."
                )

    def rows(self, table: str, label: str) -> pd.DataFrame:
        own = super().rows(table, label)
        if table not in ("fits", "fits_alone") or own.empty:
            return own
        place = {name: i for i, name in enumerate(self.study.participants)}
        return own.sort_values("participant", key=lambda names: names.map(place), ignore_index=True)

    def _trials_of(self, label: str) -> pd.DataFrame:
        return self.trials.iloc[self._rows[label]].reset_index(drop=True)

    def learning(self, label: str) -> list[str]:
        """Without the model's code, those that stand before the common ones in `fits.csv` and are named as no noise."""
        estimated = [] if self.summary.empty else list(self.summary["parameter"][self.summary["model"] == label])
        if declared := self.declared(label):
            rates = {name for name, parameter in declared.items() if not parameter.is_nuisance}
            return [name for name in dict.fromkeys(estimated) if Key.parse(name).name in rates]
        columns = list(self.tables["fits"].columns)
        end = next((i for i, name in enumerate(columns) if Key.parse(name).name in COMMON), len(columns))
        return [name for name in dict.fromkeys(estimated) if name in columns[:end] and not name.startswith("sd_")]

    def states(self, label: str) -> list[str]:
        own = self._trials_of(label)
        columns = list(own.columns)
        first = columns.index(output_columns(self.study.outputs)[-1]) + 1
        added = columns[first : columns.index(_BAND[0] if self.bands else _MARKS[0])]
        return [name for name in added[::2] if own[name].notna().any() and sd_column(name, added[::2]) in own]

    def expected(self, label: str, output: str | None = None) -> Floats:
        return np.asarray(self.trials[f"expected_{output}" if output else "expected"].to_numpy()[self._rows[label]])

    def curves(self, label: str, people: Ints) -> pd.DataFrame:
        return self._trials_of(label).iloc[ranges(self.study.first_row, people)[0]]

    @property
    def _references(self) -> dict[str, str]:
        """How `analysis.toml` names the model of each label."""
        variants = {label: str(own.model) for label, own in self.options.variant.items()}
        plain = [label for label in self.labels if label not in variants]
        return dict(zip(plain, self.analysis.models, strict=False)) | variants

    def _labels_of(self, model: str | Model) -> list[str]:
        if isinstance(model, str) and model in self.labels:
            return [model]
        found = [label for label, reference in self._references.items() if _is_given(model, reference, label)]
        return found or super()._labels_of(model)

    def has_code(self, label: str) -> bool:
        reference = self._references.get(label, "")
        return not names_code(reference) or any(_is_given(each, reference, label) for each in self._given)

    def variant(self, label: str) -> Variant:
        if label not in self._variants:
            self._variants[label] = self._variant(label)
        return self._variants[label]

    def _variant(self, label: str) -> Variant:
        if label not in self._references:
            raise InputError(f"{self.folder / 'analysis.toml'} does not name the model {label}. Run the fit again.")
        model: str | Model = self._references[label]
        if names_code(reference := str(model)):
            given = [each for each in self._given if _is_given(each, reference, label)]
            if not given:
                raise code_not_named(self.folder, reference)
            model = get_model(given[0])
        own = {label: replace(self.options.variant[label], model=model)} if label in self.options.variant else {}
        variants = requested_variants([] if own else [model], replace(self.options, variant=own))
        return narrowed(variants, FitOptions(), self.study.table)[0]

    def fit(self, label: str) -> Fit:
        return restore(self.variant(label), self.study, self.rows("fits", label))

    def posterior(self, label: str) -> Tree | None:
        path = self.folder / self.posterior_file(label)
        return read_tree(path) if len(self.rows("posterior_population", label)) and path.is_file() else None

    def separate(self, label: str) -> Fit:
        if not (self.options.pool or self.options.share):
            return self.fit(label)
        if "fits_alone" not in self.tables:
            raise InputError(f"{self.folder} does not hold each person's own fit. Repeat it with 'motoradapt run'.")
        return restore(self.variant(label), self.study, self.rows("fits_alone", label))


def _is_given(model: str | Model, reference: str, label: str) -> bool:
    """An object has the name of its label, which need not be that of its variable in a file."""
    return stands_for(model, reference) or (isinstance(model, Model) and model.name == label and names_code(reference))
