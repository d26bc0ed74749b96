"""`recover` and `power`, and their results as text, figures and a folder with a page."""

from collections.abc import Iterator
from dataclasses import KW_ONLY
from functools import partial
from os import PathLike

import pandas as pd

from motoradapt.analyses.fit.result import Result
from motoradapt.analyses.inputs import files_behind
from motoradapt.analyses.planning import figures
from motoradapt.analyses.planning.options import PowerOptions, RecoverOptions
from motoradapt.analyses.planning.power import Question, run_power
from motoradapt.analyses.planning.recovery import run_recovery
from motoradapt.analyses.planning.settings import ParadigmChoices
from motoradapt.analyses.quantities import labelled
from motoradapt.base.files import user_path
from motoradapt.base.options import FilePath
from motoradapt.base.signatures import called_with
from motoradapt.base.workers import open_workers
from motoradapt.inference.fitting.variants import ModelChoice, one_spelling
from motoradapt.reporting.analysis import Analysed
from motoradapt.reporting.options import ViewOptions
from motoradapt.reporting.page import Picture, Section, Table
from motoradapt.reporting.plotting import among, refuse_choices

_SIZES = ["participants", "lower", "upper"]
_RELATIVE = "A relative error above 1 exceeds the spread between people."


def _without_constant(table: pd.DataFrame, *names: str) -> pd.DataFrame:
    return table.drop(columns=[name for name in (*names, "simulated") if table[name].nunique() <= 1])


class Recovery(Analysed[None]):
    """`parameters`, `confusion` and `estimates` are DataFrames, as in the files of those names."""

    command, notes_file, details_type = "recover", "notes.txt", type(None)
    table_names = ("parameters", "confusion", "estimates")
    files = (*(f"{name}.csv" for name in table_names), notes_file)

    def main_tables(self) -> Iterator[Table]:
        if len(self.parameters):
            table = _without_constant(self.parameters.drop(columns=["n", "rmse_se"]), "paradigm", "fit")
            yield Table(table, f"Each model's estimates when it is true. {_RELATIVE}", name="parameters")
        if len(self.confusion):
            criterion = self.confusion["criterion"].iloc[0].upper()
            caption = f"How often each model had the lowest {criterion}, as a share of participants and of studies."
            yield Table(_without_constant(self.confusion, "criterion", "paradigm"), caption, name="confusion")

    def _sections(self) -> list[Section]:
        return [Section("Recovery", [*self.main_tables(), *self._pictures_of(ViewOptions(), None)])]

    def _pictures_of(self, view: ViewOptions, kind: str | None) -> list[Picture]:
        refuse_choices(view, f"The '{kind or 'recovery'}' figure", () if kind == "confusion" else ("model",))
        pictures, models = [], among("model", view.model, self.estimates["model"].unique())
        for (paradigm, model), rows in self.estimates.groupby(["paradigm", "model"], sort=False):
            is_thinned = rows.groupby(["fit", "parameter"]).size().max() > figures.MOST_POINTS
            caption = f"Estimates of {model} against the truth, which is the black line ({paradigm})."
            caption += f" The dots are an even sample of up to {figures.MOST_POINTS} people." if is_thinned else ""
            if model in models:
                pictures.append(
                    Picture("recovery", partial(figures.recovery_figure, rows), caption + figures.left_out(rows))
                )
        if len(self.confusion):
            caption = "The confusion between models. A design that tells them apart has a dark diagonal."
            pictures.append(Picture("confusion", partial(figures.confusion_figure, self.confusion), caption))
        return pictures


class Power(Analysed[Question]):
    """`curve` (power.csv), `needed` and `ranking` are DataFrames. The first two are empty if no question was asked."""

    command, notes_file, details_type = "power", "notes.txt", Question
    table_names = ("power", "needed", "ranking")
    files = (*(f"{name}.csv" for name in table_names), notes_file)

    @property
    def curve(self) -> pd.DataFrame:
        return self.power

    @property
    def needed(self) -> pd.DataFrame:
        table = super().__getattr__("needed")
        return table.astype({name: "Int64" for name in _SIZES if name in table})

    def main_tables(self) -> Iterator[Table]:
        if len(self.needed):
            asked = self.details
            sizes = self.needed[_SIZES].map(asked.size)
            caption = f"The {asked.people} needed to {asked.text}, with the range that simulation error leaves."
            yield Table(
                _without_constant(self.needed.assign(**sizes).dropna(axis=1, how="all")), caption, name="needed"
            )
        if len(self.ranking):
            caption = f"Each parameter's error for one person, lowest first. {_RELATIVE}"
            yield Table(_without_constant(self.ranking, "rank"), caption, name="ranking")

    def _sections(self) -> list[Section]:
        pictures = []
        if len(self.curve):
            caption = "Power against the size of the study. Bands are 95% intervals for the error of simulation."
            pictures.append(
                Picture("power", partial(figures.power_figure, self.curve, self.needed, self.details), caption)
            )
        if len(self.ranking):
            caption = (
                "The error of one person's estimate, with 95% intervals. The lowest is in colour, but the order may be "
                f"chance where intervals overlap.{figures.left_out(self.ranking)}"
            )
            pictures.append(Picture("ranking", partial(figures.ranking_figure, self.ranking), caption))
        return [Section("Power" if len(self.curve) else "Paradigms", [*self.main_tables(), *pictures])]


class RecoverArguments(RecoverOptions, kw_only=False):
    results: Result | FilePath | None = None
    models: ModelChoice = None
    _: KW_ONLY
    paradigm: ParadigmChoices = None
    model: ModelChoice = None


@called_with(RecoverArguments)
def recover(arguments: RecoverArguments) -> Recovery:
    """Simulate each model, fit them all, and see how well the parameters and the model come back.

    Parameters
    ----------
    results : Result or path
        What `fit` returned, or its folder, to repeat that study. Otherwise give `paradigm`.
    models, model : str, Model or a list of them
        By default those of `results`, or else single-state and two-rate.
    paradigm : str, path, Paradigm or a list of them

    Returns
    -------
    Recovery
        `.parameters` has each parameter's error, and `.confusion` how often each model was chosen.

    Examples
    --------
    >>> found = ma.recover(paradigm="washout", model="single-state", set={"b": (0.1, 0.3)}, participants=20, studies=1)
    >>> bool(found.parameters.set_index("parameter")["correlation"]["b"] > 0.5)
    True
    """
    models = one_spelling(arguments.models, arguments.model)
    with open_workers(arguments) as workers:
        tables, account = run_recovery(arguments.results, arguments.paradigm, models, arguments, workers)
    result = Recovery(labelled(tables, is_simulated=True), account, None)
    variants = [own.model for own in arguments.variant.values()]
    folders = [user_path(arguments.results).resolve()] if isinstance(arguments.results, str | PathLike) else []
    return result.made_from([*folders, *files_behind(arguments.results, arguments.paradigm, models, variants)])


class PowerArguments(PowerOptions, kw_only=False):
    paradigm: ParadigmChoices
    model: ModelChoice = None


@called_with(PowerArguments)
def power(arguments: PowerArguments) -> Power:
    """Find how many participants a question needs, and which paradigm determines each parameter best.

    Parameters
    ----------
    paradigm : str, path, Paradigm or a list of them
    model : str or Model
        The true model (default: two-rate).

    Returns
    -------
    Power
        `.curve` has power against the number of participants, `.needed` that number, and `.ranking` the paradigms.

    Examples
    --------
    >>> found = ma.power("washout", "single-state", effect={"b": 0.1}, simulations=100)
    >>> bool(found.needed["participants"][0] < 30)
    True
    """
    with open_workers(arguments) as workers:
        tables, account, question = run_power(arguments.paradigm, arguments.model, arguments, workers)
    result = Power(labelled(tables, is_simulated=True), account, question)
    variants = [own.model for own in arguments.variant.values()]
    return result.made_from(files_behind(arguments.paradigm, arguments.model, arguments.against, variants))
