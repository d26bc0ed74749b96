"""`savings`: a description of behaviour whose measures are fixed, and compare two exposures."""

from dataclasses import KW_ONLY

import pandas as pd

from motoradapt.analyses.behaviour.api import account_of
from motoradapt.analyses.behaviour.methods import sample_of
from motoradapt.analyses.behaviour.result import Behaviour
from motoradapt.analyses.behaviour.wording import Wording
from motoradapt.analyses.inputs import files_behind
from motoradapt.analyses.quantities import labelled
from motoradapt.analyses.savings.account import findings_of, methods_of
from motoradapt.analyses.savings.analysis import SAVINGS_COLUMNS, analyse
from motoradapt.analyses.savings.options import SavingsOptions
from motoradapt.base.signatures import called_with
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.pipeline import Readable
from motoradapt.inference.fitting.run import read_for_fitting, with_scale
from motoradapt.inference.fitting.variants import ModelChoice, one_spelling
from motoradapt.inference.options import EstimationOptions
from motoradapt.reporting.options import ViewOptions
from motoradapt.reporting.page import Picture


class Savings(Behaviour):
    """The result of `savings`, with a table for each file of its folder."""

    command = "savings"
    table_names = (*Behaviour.table_names, "exposures", "matched", "targets")
    files = ("measures.csv", "exposures.csv", "matched.csv", "tests.csv", "explained.csv", "curves.csv", "fits.csv")

    @property
    def _explained(self) -> pd.DataFrame:
        return _as_measures(self.explained)

    def _own_pictures(self, view: ViewOptions) -> list[Picture]:
        from motoradapt.analyses.behaviour.drawing import View  # it loads Matplotlib
        from motoradapt.analyses.savings.figures import pictures_of

        return [*pictures_of(View(self, view))]


def _as_measures(explained: pd.DataFrame) -> pd.DataFrame:
    """Under the names that `describe` and the other tables use."""
    table = explained.rename(columns={own: usual for usual, own in SAVINGS_COLUMNS.items()})
    return table.assign(measure="savings_" + table["measure"]) if len(table) else table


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
    options, estimation = arguments.only(SavingsOptions), with_scale(estimation, data)
    tables, details, notes, study = analyse(data, models, options, estimation)
    words, tests = Wording(details), tables["tests"]
    notes += [f"For {words.subject(row)}: {row.note!s}." for row in tests.itertuples() if row.note and not row.factor]
    findings, tables = findings_of(tests, _as_measures(tables["explained"]), words), labelled(tables, data.simulated)
    methods = [*sample_of(study, estimation), *methods_of(tables, options, data.step)]
    result = Savings(
        tables, account_of("Savings and model-free measures", data, tables, findings, notes, methods), details
    )
    variants = [own.model for own in estimation.variant.values()]
    return result.made_from(files_behind(arguments.data, data, models, variants))
