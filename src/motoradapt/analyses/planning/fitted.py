"""Simulated studies that repeat a real one: its people's schedules, missing responses and fitted values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from motoradapt.analyses.fit.loading import load_fit
from motoradapt.analyses.fit.options import FitOptions
from motoradapt.analyses.fit.record import Record
from motoradapt.base.arrays import ranges
from motoradapt.base.errors import InputError
from motoradapt.base.seeds import random_for
from motoradapt.data.reading.data import Data
from motoradapt.data.trial_table import first_rows
from motoradapt.engine.packing import pack
from motoradapt.engine.variant import Variant
from motoradapt.inference.fitting.restoring import saved_theta
from motoradapt.models.declaration import Model


@dataclass(frozen=True, eq=False)
class FittedStudy:
    """`data` has responses only where they were scored. `values` has each model's fits, by participant."""

    data: Data
    variants: list[Variant]
    values: dict[str, pd.DataFrame]
    options: FitOptions
    name: str = "as fitted"

    @property
    def participants(self) -> int:
        return int(self.data.table["participant"].nunique())

    def simulate(self, label: str, seed: int) -> tuple[Data, pd.DataFrame]:
        values = self.values[label].dropna(subset="log_likelihood")
        table = self.data.table[self.data.table["participant"].isin(values.index)].reset_index(drop=True)
        if table.empty:
            raise InputError(f"{label} was fitted to no one, so it cannot be simulated. Name the others with --model.")
        first_row = first_rows(table)
        ids = table["participant"].to_numpy()[first_row[:-1]]
        values, variant = values.loc[ids], next(v for v in self.variants if v.label == label)
        outputs = ["response", *variant.model.outputs]
        records = table[outputs].to_numpy(dtype=float, copy=True)
        for cohort in pack(variant, table, records, self.data.recorded_errors, with_special_cases=False):
            theta = saved_theta(cohort.problem, values.iloc[cohort.people], label)
            streams = [random_for(seed, "recover", who) for who in ids[cohort.people]]
            copy = cohort.problem.replicated(theta, streams, 1)
            records[ranges(first_row, cohort.people)[0]] = np.where(np.isinf(copy.records), np.nan, copy.records)
        table[outputs] = records
        return replace(self.data, table=table, as_read=None, simulated=True), values.reset_index(drop=True)


def from_record(record: Record, models: Sequence[str | Model]) -> FittedStudy:
    """The result's models, or those of them in `models`."""
    labels = record.labelled(models) or record.labels
    values = {label: record.rows("fits", label).set_index("participant") for label in labels}
    table = record.study.table.assign(
        **dict(zip(["response", *record.study.outputs], record.study.records.T, strict=True))
    )
    return FittedStudy(replace(record.study.data, table=table), [*map(record.variant, labels)], values, record.options)


def from_folder(folder: Path, models: Sequence[str | Model]) -> FittedStudy:
    """Code runs only if it is named in `models`."""
    return from_record(load_fit(folder, models).record, models)
