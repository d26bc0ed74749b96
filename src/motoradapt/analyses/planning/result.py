"""`recover` and `power`, and their results as text, figures and a folder with a page."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY
from functools import partial
from os import PathLike
from pathlib import Path
from typing import ClassVar

import pandas as pd

from motoradapt.analyses.fit.result import Result
from motoradapt.analyses.inputs import files_behind
from motoradapt.analyses.planning.options import PowerOptions, RecoverOptions
from motoradapt.analyses.planning.power import PowerTables, run_power
from motoradapt.analyses.planning.recovery import RecoveryTables, run_recovery
from motoradapt.analyses.planning.settings import ParadigmChoices
from motoradapt.base.files import user_path
from motoradapt.base.options import FilePath
from motoradapt.base.signatures import called_with
from motoradapt.base.workers import open_workers
from motoradapt.inference.fitting.variants import ModelChoice, one_spelling
from motoradapt.reporting.options import ViewOptions
from motoradapt.reporting.page import Items, Picture, Section, Table, Text
from motoradapt.reporting.paper.draft import Draft
from motoradapt.reporting.result import Brief, Presented, among, refuse_choices


class _Simulated(Presented):
    notes: tuple[str, ...]
    failed: int
    title: ClassVar[str]

    @abstractmethod
    def _headline_tables(self) -> Iterator[Table]: ...

    @abstractmethod
    def _pictures(self) -> Iterator[Picture]: ...

    @property
    def has_failures(self) -> bool:
        return self.failed > 0

    def _write(self, staging: Path, folder: Path) -> None:
        super()._write(staging, folder)
        (staging / "notes.txt").write_text("\n".join(self.notes) + "\n", encoding="utf-8")

    def _brief(self) -> Brief:
        yield from map(Text, self.notes)
        yield from self._headline_tables()

    def _draft(self, sections: Sequence[Section]) -> Draft:
        return Draft.of_page(self.title, sections, sections[0].title, simulated=True)

    def _titles(self) -> tuple[str, str]:
        return self.title, "All data here are simulated."

    def _sections(self) -> list[Section]:
        return [
            Section("What was simulated", [Items(self.notes)]),
            Section("Results", [*self._headline_tables()]),
            Section("Figures", [*self._pictures()]),
        ]


def _labelled(**tables: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {name: table.assign(simulated=True) for name, table in tables.items()}


def _without_constant(table: pd.DataFrame, *names: str) -> pd.DataFrame:
    return table.drop(columns=[name for name in names if table[name].nunique() <= 1])


class Recovery(RecoveryTables, _Simulated):
    """`parameters`, `confusion` and `estimates` are DataFrames, as in the files of those names."""

    command = "recover"
    title = "Recovery of parameters and models"
    files = ("parameters.csv", "confusion.csv", "estimates.csv", "notes.txt")

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return _labelled(parameters=self.parameters, confusion=self.confusion, estimates=self.estimates)

    def _headline_tables(self) -> Iterator[Table]:
        yield Table(
            _without_constant(self.parameters.drop(columns=["n", "rmse_se"]), "paradigm", "fit"),
            "Each model's estimates when it is true. A relative error above 1 exceeds the spread between people.",
        )
        if len(self.confusion):
            criterion = self.confusion["criterion"].iloc[0].upper()
            yield Table(
                _without_constant(self.confusion.drop(columns="criterion"), "paradigm"),
                f"How often each model had the lowest {criterion}, as a share of participants and of whole studies.",
            )

    def _pictures_of(self, view: ViewOptions, kind: str | None) -> list[Picture]:
        refuse_choices(view, f"The '{kind or 'recovery'}' figure", () if kind == "confusion" else ("model",))
        return [*self._pictures(among("model", view.model, self.estimates["model"].unique()))]

    def _pictures(self, models: Sequence[str] = ()) -> Iterator[Picture]:
        from motoradapt.analyses.planning import figures

        estimates = self.estimates[self.estimates["model"].isin(models)] if models else self.estimates
        for (paradigm, model), rows in estimates.groupby(["paradigm", "model"], sort=False):
            is_thinned = rows.groupby(["fit", "parameter"]).size().max() > figures.MOST_POINTS
            caption = f"Estimates of {model} against the truth, which is the black line ({paradigm})."
            caption += f" Up to {figures.MOST_POINTS} evenly spaced people are drawn." if is_thinned else ""
            yield Picture("recovery", partial(figures.recovery_figure, rows), caption + figures.left_out(rows))
        if len(self.confusion):
            caption = "The confusion between models. A design that tells them apart has a dark diagonal."
            yield Picture("confusion", partial(figures.confusion_figure, self.confusion), caption)


class Power(PowerTables, _Simulated):
    """`curve` (power.csv), `needed` and `ranking` are DataFrames."""

    command = "power"
    title = "Power, and the choice of paradigm"
    files = ("power.csv", "needed.csv", "ranking.csv", "notes.txt")

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return _labelled(power=self.curve, needed=self.needed, ranking=self.ranking)

    def _headline_tables(self) -> Iterator[Table]:
        if len(self.needed):
            sizes = self.needed[["participants", "lower", "upper"]].astype(object)
            yield Table(
                self.needed.assign(**sizes.fillna(f"over {self.options.participants}")).dropna(axis=1, how="all"),
                f"Participants{' per group' if self.options.effect else ''} for {self.options.target * 100:g}% "
                f"power to {self.question}, with the range that simulation error leaves.",
            )
        if len(self.ranking):
            yield Table(
                _without_constant(self.ranking, "rank"),
                "Each parameter's error for one person, best paradigm first. A relative error above 1 exceeds the "
                "spread between people.",
            )

    def _pictures(self) -> Iterator[Picture]:
        from motoradapt.analyses.planning import figures

        if len(self.curve):
            arguments = (self.curve, self.needed, self.options.target, self.question, bool(self.options.effect))
            caption = "Power against the size of the study. Bands are 95% intervals for the error of simulation."
            yield Picture("power", partial(figures.power_figure, *arguments), caption)
        if len(self.ranking):
            caption = "The error of one person's estimate, with 95% intervals. The best paradigm is in colour."
            caption += figures.left_out(self.ranking)
            yield Picture("ranking", partial(figures.ranking_figure, self.ranking), caption)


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
        result = Recovery(**vars(run_recovery(arguments.results, arguments.paradigm, models, arguments, workers)))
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
        result = Power(**vars(run_power(arguments.paradigm, arguments.model, arguments.only(PowerOptions), workers)))
    variants = [own.model for own in arguments.variant.values()]
    return result.made_from(files_behind(arguments.paradigm, arguments.model, arguments.against, variants))
