"""Simulated studies that repeat a real one: its people's schedules, missing responses and fitted values."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from motoradapt.analyses.fit.record import Record
from motoradapt.base.arrays import ranges
from motoradapt.base.errors import InputError
from motoradapt.base.seeds import random_for
from motoradapt.data.reading.data import Data
from motoradapt.engine.variant import Variant


@dataclass(frozen=True, eq=False)
class FittedStudy:
    record: Record
    variants: list[Variant]
    name: str = "as fitted"

    @property
    def participants(self) -> int:
        return len(self.record.study.participants)

    def simulate(self, label: str, seed: int) -> tuple[Data, pd.DataFrame]:
        """Those who have a fit, with responses only where they were scored, and their rows of `fits.csv`."""
        study, fit = self.record.study, self.record.fit(label)
        if not fit.parts:
            raise InputError(f"{label} was fitted to no one, so it cannot be simulated. Name the others with --model.")
        records = study.records.copy()
        for part in fit.parts:
            streams = [random_for(seed, "recover", study.participants[person]) for person in part.people]
            copy = part.problem.replicated(part.theta, streams, 1)
            records[ranges(study.first_row, part.people)[0]] = np.where(np.isinf(copy.records), np.nan, copy.records)
        table = study.table.assign(**dict(zip(["response", *study.outputs], records.T, strict=True)))
        table = table[~np.isin(study.person, list(fit.failures))].reset_index(drop=True)
        truth = self.record.rows("fits", label).drop(index=list(fit.failures)).reset_index(drop=True)
        return replace(study.data, table=table, as_read=None, simulated=True), truth
