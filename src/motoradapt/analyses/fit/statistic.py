"""A statistic of a fit: one object that computes it, and gives its table, figures and methods text.

Every subclass in the package `statistics` is found and used, so a new one is named nowhere else.
"""

import importlib
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import ClassVar

import pandas as pd

from motoradapt.analyses.fit import statistics
from motoradapt.analyses.fit.findings import Findings
from motoradapt.analyses.fit.options import FitOptions
from motoradapt.base.arrays import Floats
from motoradapt.base.workers import Workers
from motoradapt.reporting.page import Block, Table
from motoradapt.reporting.typesetting.rich import Rich


def clearest(tests: pd.DataFrame, most: int) -> tuple[pd.DataFrame, str]:
    """For the screen: the rows with the smallest p, in their own order, and words for that choice if it is one."""
    shown = tests.sort_values("p", kind="stable").head(most).sort_index()
    return shown, f"the {len(shown)} clearest of {len(tests)}" if len(shown) < len(tests) else ""


class Statistic(ABC):
    name: ClassVar[str]
    """Of its table: the file NAME.csv, and the attribute of a `Result`."""
    section: ClassVar[str]
    """The title under which its `blocks` stand in the report."""
    for_papers: ClassVar[bool] = False
    """Whether its table also goes to `tables/`, as CSV, and `printed` for LaTeX and Word."""
    rank: ClassVar[int] = 0
    """Statistics are told in the order of this, and then of their names."""

    def __init__(self, findings: Findings, workers: Workers) -> None:
        self.findings = findings
        self.table = self.compute(workers)

    @classmethod
    def is_asked_for(cls, options: FitOptions) -> bool:
        """This runs before any fit, so it is also the place to refuse options that cannot go together."""
        return True

    @abstractmethod
    def compute(self, workers: Workers) -> pd.DataFrame:
        """Its table, which is empty if there is nothing to write."""

    def blocks(self) -> Iterable[Block]:
        """Its text, tables and figures in the report."""
        return ()

    def methods(self) -> Iterable[str]:
        """Its sentences in the methods paragraph."""
        return ()

    def results(self) -> Iterable[Rich | str]:
        """Its sentences in the results paragraph, which is about the best model."""
        return ()

    def printed(self) -> Table:
        """If it is `for_papers`, its table as a paper prints it."""
        return Table(self.findings.without_nuisance(self.table), f"{self.section}.")

    def brief(self) -> Iterable[Table]:
        """What it adds to the terminal."""
        return ()

    def notes(self) -> Iterable[str]:
        """What it decided or left out."""
        return ()

    def warnings(self) -> Iterable[str]:
        """What must be read before any result is believed."""
        return ()

    def fit_columns(self, label: str) -> dict[str, Floats]:
        """What it adds to one model's rows of `fits.csv`, with a value for each participant."""
        return {}

    def comparison_columns(self) -> dict[str, Floats]:
        """What it adds to `comparison.csv`, with a value for each model."""
        return {}

    def bands(self) -> dict[str, Floats]:
        """For each model, the limits of its expected curve on every row of the study."""
        return {}


def all_statistics() -> list[type[Statistic]]:
    found = pkgutil.iter_modules(statistics.__path__, f"{statistics.__name__}.")
    modules = {importlib.import_module(module.name).__name__ for module in found}
    return sorted(
        (kind for kind in Statistic.__subclasses__() if kind.__module__ in modules), key=lambda k: (k.rank, k.name)
    )
