"""Savings as users meet it: one call, a summary, and a folder."""

from collections.abc import Sequence
from dataclasses import KW_ONLY

import pandas as pd

from motoradapt.analyses.inputs import files_behind
from motoradapt.analyses.savings.analysis import Behaviour, analyse
from motoradapt.analyses.savings.figures import TAKES
from motoradapt.analyses.savings.options import SavingsOptions
from motoradapt.analyses.savings.report import cautions, savings_sections, without_lone_group
from motoradapt.base.numbers import counted
from motoradapt.base.signatures import called_with
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.pipeline import Readable
from motoradapt.inference.fitting.run import read_for_fitting
from motoradapt.inference.fitting.variants import ModelChoice, one_spelling
from motoradapt.inference.options import EstimationOptions
from motoradapt.reporting.options import ViewOptions
from motoradapt.reporting.page import Picture, Section, Table, Text
from motoradapt.reporting.paper.draft import Draft
from motoradapt.reporting.result import Brief, Presented, pictures_in, refuse_choices

_TABLES = ("measures", "exposures", "matched", "targets", "tests", "explained", "curves", "fits")
_MOST_FILES_NAMED = 6


class Savings(Behaviour, Presented):
    """The result of `savings`, with a table for each file of its folder."""

    command = "savings"
    files = tuple(f"{name}.csv" for name in _TABLES)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        label = {"simulated": True} if self.data.simulated else {}
        return {name: getattr(self, name).assign(**label) for name in _TABLES}

    @property
    def has_failures(self) -> bool:
        return len(self.fits) > 0 and bool(self.fits["log_likelihood"].isna().any())

    def _titles(self) -> tuple[str, str]:
        title = "Savings and model-free measures" + (" (simulated data)" if self.data.simulated else "")
        files = [source.path.name for source in self.data.sources[:_MOST_FILES_NAMED]]
        return title, ", ".join([counted(len(self.measures), "participant"), *files])

    def _sections(self) -> list[Section]:
        return savings_sections(self, ViewOptions())

    def _pictures_of(self, view: ViewOptions, kind: str | None) -> list[Picture]:
        if (name := kind or "learning") in TAKES:
            refuse_choices(view, f"The '{name}' figure", TAKES[name])
        return pictures_in(savings_sections(self, view))

    def _draft(self, sections: Sequence[Section]) -> Draft:
        return Draft.of_page(self._titles()[0], sections, "Methods", self.data.simulated)

    def _brief(self) -> Brief:
        yield from map(Text, self.notes)
        if len(self.tests):
            tests = without_lone_group(self.tests.drop(columns=["median", "t", "df", "note"]))
            yield Table(tests, "Measures (savings is positive when relearning is faster)")
        if len(self.explained):
            shares = self.explained.pivot(index=["model", "group"], columns="measure", values="share")
            order = pd.MultiIndex.from_frame(self.explained[["model", "group"]].drop_duplicates())
            shares = shares.reindex(index=order, columns=self.explained["measure"].unique()).rename_axis(columns=None)
            yield Table(without_lone_group(shares.reset_index()), "Share of the savings that each model explains")
            yield from map(Text, cautions(self))


class SavingsArguments(SavingsOptions, ReadOptions, EstimationOptions, kw_only=False):
    data: Readable
    models: ModelChoice = None
    _: KW_ONLY
    model: ModelChoice = None


@called_with(SavingsArguments)
def savings(arguments: SavingsArguments) -> Savings:
    """Measure savings, aftereffect, rebound and transfer, and how much of the savings each model explains.

    Parameters
    ----------
    data : Data, or anything that `read` takes
    models, model : str, Model or a list of them
        By default single-state and two-rate, with and without rates that vary by phase.

    Returns
    -------
    Savings
        `.measures` has a row per participant, `.tests` a row per measure, and `.explained` the models' shares.

    Examples
    --------
    >>> data = ma.simulate("two-rate", "washout", {"b_fast": 0.2, "sd_output": 2}, participants=6)
    >>> len(ma.savings(data, no_models=True).measures)
    6
    """
    estimation, models = arguments.only(EstimationOptions), one_spelling(arguments.models, arguments.model)
    data = read_for_fitting(arguments.data, models, estimation, arguments.only(ReadOptions))
    result = Savings(**vars(analyse(data, models, arguments.only(SavingsOptions), estimation)))
    variants = [own.model for own in estimation.variant.values()]
    return result.made_from(files_behind(arguments.data, data, models, variants))
