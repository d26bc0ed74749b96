"""A statistic of a fit: one object that computes its table, and says how."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import ClassVar

import pandas as pd

from motoradapt.analyses.fit.fitted import Fitted
from motoradapt.analyses.fit.options import FitOptions
from motoradapt.base.arrays import Floats
from motoradapt.base.workers import Workers
from motoradapt.reporting.findings import Finding, advice


class Statistic(ABC):
    """An `Exhibit` of the same name shows its table."""

    name: ClassVar[str]
    """Of its table: the file NAME.csv, and the attribute of a `Result`."""

    def __init__(self, fitted: Fitted, workers: Workers) -> None:
        self.fitted = fitted
        self.table = self.compute(workers)

    @classmethod
    def is_asked_for(cls, options: FitOptions) -> bool:
        """This runs before any fit, so it is also the place to refuse options that cannot go together."""
        return True

    @abstractmethod
    def compute(self, workers: Workers) -> pd.DataFrame:
        """Its table, which is empty if there is nothing to write."""

    def methods(self) -> Iterable[str]:
        """Its sentences in the methods paragraph."""
        return ()

    def notes(self) -> Iterable[str]:
        """What it decided or left out."""
        return ()

    def warnings(self) -> Iterable[str]:
        """What must be read before any result is believed."""
        return ()

    def findings(self) -> Iterable[Finding]:
        """What it concludes beyond its table. By default, its warnings."""
        return map(advice, self.warnings())

    def fit_columns(self, label: str) -> dict[str, Floats]:
        """What it adds to one model's rows of `fits.csv`, with a value for each participant."""
        return {}

    def comparison_columns(self) -> dict[str, Floats]:
        """What it adds to `comparison.csv`, with a value for each model."""
        return {}

    def bands(self) -> dict[str, Floats]:
        """For each model, the limits of its expected curve on every row of the study."""
        return {}
