"""Savings as users meet it: one call, a summary, and a folder."""

from collections.abc import Iterator
from dataclasses import KW_ONLY
from functools import partial

import pandas as pd

from motoradapt.analyses.inputs import files_behind
from motoradapt.analyses.quantities import labelled, response_unit, with_unit
from motoradapt.analyses.savings.account import account_of
from motoradapt.analyses.savings.analysis import MEANS, RATE_FLAGS, analyse
from motoradapt.analyses.savings.exposures import OBSERVED
from motoradapt.analyses.savings.figures import CHOICES, Axis, pictures_of
from motoradapt.analyses.savings.options import SavingsOptions
from motoradapt.base.signatures import called_with
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.overview import overview_of
from motoradapt.data.reading.pipeline import Readable
from motoradapt.inference.fitting.run import read_for_fitting
from motoradapt.inference.fitting.variants import ModelChoice, one_spelling
from motoradapt.inference.options import EstimationOptions
from motoradapt.reporting.analysis import Analysed
from motoradapt.reporting.options import ViewOptions
from motoradapt.reporting.page import Picture, Section, Table
from motoradapt.reporting.plotting import refuse_choices
from motoradapt.reporting.typesetting.rich import marked

_TESTS_CAPTION = marked(
    "Means with 95% intervals. *p*_{t} is from a two-sided *t* test, and *p*_{Holm} adjusts it. *p*_{rank} is from a "
    "signed-rank test, and is not adjusted. Between groups, the tests are Welch's and the rank-sum test."
)
_SHARES_CAPTION = (
    "Observed and fitted savings. The share is the model's mean over the observed mean. Unexplained is the observed "
    "minus the model's, with its 95% interval and paired tests."
)


class Savings(Analysed[Axis]):
    """The result of `savings`, with a table for each file of its folder."""

    command, details_type = "savings", Axis
    table_names = ("measures", "exposures", "matched", "targets", "tests", "explained", "curves", "fits")
    files = tuple(f"{name}.csv" for name in table_names)

    def _on_screen(self) -> Iterator[Table]:
        if len(self.tests):
            caption = "Measures (savings is positive when relearning is faster)"
            yield Table(_shown(self.tests, "median", "t", "df", "note"), caption)
        if len(self.explained):
            shares = self.explained.pivot_table("share", ["model", "group"], "measure", dropna=False, sort=False)
            caption = "Share of the savings that each model explains"
            yield Table(_shown(shares.rename_axis(columns=None).reset_index()), caption)

    def _pictures_of(self, view: ViewOptions, kind: str | None) -> list[Picture]:
        if (name := kind or "learning") in CHOICES:
            refuse_choices(view, f"The '{name}' figure", CHOICES[name])
        return [*pictures_of(self, view), *self._reading()]

    def _reading(self) -> list[Picture]:
        from motoradapt.data.reading.figure import CAPTION, draw_overview  # it loads Matplotlib

        overview, label = self.details.overview, with_unit("Response", self.details.unit)
        draw = overview and partial(draw_overview, overview, self.account.is_simulated, label)
        return [Picture("reading", draw, CAPTION)] if draw else []

    def _sections(self) -> list[Section]:
        learning, *others = pictures_of(self, ViewOptions())
        tests = [Table(_shown(self.tests), _TESTS_CAPTION, name="tests")] if len(self.tests) else []
        observed = _shown(self.exposures[self.exposures["source"] == OBSERVED], "source", *RATE_FLAGS)
        people = [
            Table(_shown(self.measures), "Each participant's measures", True),
            Table(observed, "Each exposure", True),
        ]
        return [
            Section("Learning and savings", [learning, *tests, *others]),
            Section("What the models explain", list(self._of_models())),
            Section("Participants", people),
        ]

    def _of_models(self) -> Iterator[Table]:
        if len(self.explained):
            table = self.explained.rename(columns={"observed_savings": "observed", "model_savings": "fitted"})
            yield Table(_shown(table, *MEANS), _SHARES_CAPTION, name="explained")
            yield Table(_shown(table[["model", "group", "measure", *MEANS]]), "The means in each exposure", True)
            criteria = self.fits.groupby("model", sort=False)[["n_parameters", "aic", "bic"]].mean().reset_index()
            caption = "Means over participants. A model with more parameters may explain more and still be worse."
            yield Table(criteria, caption, name="comparison")


def _shown(table: pd.DataFrame, *left_out: str) -> pd.DataFrame:
    """Without these columns, nor those that only repeat what a reader is told elsewhere."""
    lone_group = ["group"] if "group" in table and table["group"].nunique() == 1 else []
    return table.drop(columns=[*left_out, *lone_group, "first", "second", "simulated"], errors="ignore")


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
    options = arguments.only(SavingsOptions)
    tables, notes = analyse(data, models, options, estimation)
    tables = labelled(tables, data.simulated)
    account = account_of(tables, notes, data, options)
    unit = response_unit(data.table, data.options.other_units)
    result = Savings(tables, account, Axis(data.step, unit, overview_of(data.table, data.step, data.reports)))
    variants = [own.model for own in estimation.variant.values()]
    return result.made_from(files_behind(arguments.data, data, models, variants))
