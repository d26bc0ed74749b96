"""The result of `fit`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from motoradapt.analyses.fit import exhibits, storage
from motoradapt.analyses.fit.answers import evidence_for_models
from motoradapt.analyses.fit.fitted import Fitted
from motoradapt.analyses.fit.forecast import predicted, simulated
from motoradapt.analyses.fit.record import Record
from motoradapt.analyses.fit.statistics import TABLES
from motoradapt.base.converters import several
from motoradapt.base.options import Texts
from motoradapt.base.tables import Schema, write_csv
from motoradapt.data.reading.data import Data
from motoradapt.inference.fitting.variants import ModelChoice, one_spelling
from motoradapt.inference.sampling.extra import as_arviz
from motoradapt.inference.simulation.options import SimulationOptions
from motoradapt.inference.simulation.schedules import ScheduleChoice
from motoradapt.models.declaration import Model
from motoradapt.reporting.analysis import Analysed
from motoradapt.reporting.findings import Account
from motoradapt.reporting.options import ViewOptions
from motoradapt.reporting.page import Block, Picture, Section, Table
from motoradapt.reporting.plotting import refuse_choices

Settings = Texts | Mapping[str, float | Iterable[float]] | None


class Result(Analysed[storage.Details]):
    """Each table is a DataFrame, as in the file of the same name, and is empty if it was not asked for."""

    command = "fit"
    files = ("fits.csv", "trials.csv", "comparison.csv", "analysis.toml", "tables/summary.csv")
    table_names = ("fits", "fits_alone", "flags", "comparison", "summary", "estimates", *TABLES)

    def __init__(self, record: Record, account: Account | Callable[[], Account], fitted: Fitted | None = None) -> None:
        """`fitted` are the engine's own objects, for tests and benchmarks. Nothing shown or saved reads them."""
        self._tables, self._account, self.record, self.fitted = record.tables, account, record, fitted

    @cached_property
    def details(self) -> storage.Details:  # type: ignore[override]
        return storage.Details.of(self.record)

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row per model, participant and trial. It is made on first use; `save` never holds it whole."""
        return pd.concat(self.record.trial_pieces(), ignore_index=True)

    @property
    def posterior(self) -> Any:
        """The best model's draws under `sample`, as an ArviZ object. It is None if none passed their diagnostics."""
        trees = self.record.posteriors
        return as_arviz(trees[self.record.best]) if self.record.best in trees else None

    @property
    def posteriors(self) -> dict[str, Any]:
        """As `posterior`, for each model that has one."""
        return {label: as_arviz(tree) for label, tree in self.record.posteriors.items()}

    def predict(
        self,
        schedule: ScheduleChoice | None = None,
        models: ModelChoice = None,
        *,
        model: ModelChoice = None,
        set: Settings = None,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Each fitted person's expected (noise-free) curve and states, on another schedule.

        Parameters
        ----------
        schedule : str, path, Paradigm, Data or table
            A paradigm, or trials with the columns of a trial table (default: those that were fitted). Trials that
            name participants are theirs, and others are everyone's.
        models, model : str or list
            Some of the fitted models (default: all).
        set : dict
            Values in place of the estimates, as for a parameter that the data said nothing of.
        seed : int
            Of a paradigm's probes and shuffling.

        Returns
        -------
        DataFrame
            A row per model, participant and trial, with `expected` and each state.
        """
        labels = self.record.labelled(several(one_spelling(models, model) or [])) or self.record.labels
        return predicted(self.record, labels, schedule, SimulationOptions(set=set, seed=seed))

    def simulate(
        self,
        schedule: ScheduleChoice | None = None,
        model: str | Model | None = None,
        *,
        set: Settings = None,
        participants: int | None = None,
        seed: int = 0,
        counterbalance: bool = False,
        states: bool = False,
    ) -> Data:
        """As `predict`, but with each person's fitted noise, under one model (default: the best).

        With `participants`, that many people take the fitted ones' estimates in equal shares. The other keywords are
        those of `motoradapt.simulate`.
        """
        options = SimulationOptions(set, participants, seed, counterbalance=counterbalance, states=states)
        return self.simulate_with(schedule, options, model)

    def simulate_with(
        self, schedule: ScheduleChoice | None, options: SimulationOptions, model: str | Model | None = None
    ) -> Data:
        return simulated(self.record, self.record.labelled([model or self.record.best])[0], schedule, options)

    def _write_tables(self, staging: Path, folder: Path) -> dict[str, Schema]:
        for_papers = {each.name: self.record.table(each.name) for each in self._in_paper()}
        for name, table in (for_papers | {"comparison": exhibits.short_comparison(self.record)}).items():
            write_csv(staging / "tables" / f"{name}.csv", table)
        return super()._write_tables(staging, folder) | storage.write(self.record, staging, folder)

    def main_tables(self) -> Iterable[Table]:
        return exhibits.on_screen(self.record, evidence_for_models(self.findings))

    @cached_property
    def _shown(self) -> list[tuple[str, Table]]:
        return [*exhibits.shown_tables(self.record)]

    def _in_paper(self) -> list[Table]:
        return [table for _, table in self._shown if table.name]

    def _sections(self) -> list[Section]:
        from motoradapt.analyses.fit.report import sections  # it loads Matplotlib

        return [*sections(self.record, self._shown, evidence_for_models(self.findings))]

    def _reading(self) -> list[Picture]:
        return self.pictures("reading", ViewOptions())

    def _equations(self) -> Sequence[Block]:
        from motoradapt.analyses.fit.report import equations

        return [*equations(self.record)]

    def _terms(self) -> Mapping[str, str]:
        from motoradapt.analyses.fit.report import terms

        return terms(self.record)

    def pictures(self, kind: str | None, view: ViewOptions) -> list[Picture]:
        """A further output's figure also goes by its file's name, as `curves-aim`."""
        first, _, last = (kind or "").rpartition("-")
        if last in self.record.study.outputs:
            return super().pictures(first, replace(view, output=last))
        return super().pictures(kind, view)

    def _pictures_of(self, view: ViewOptions, kind: str | None) -> list[Picture]:
        from motoradapt.analyses.fit.figures.catalogue import KINDS
        from motoradapt.analyses.fit.figures.view import View

        chosen = View(self.record, view)
        name = kind or ("single-trial" if chosen.is_random else "curves")
        if name in KINDS and (found := KINDS[name].pictures(chosen)):
            refuse_choices(
                view, f"The '{name}' figure", ("model", "group", "participant", "rename", *KINDS[name].takes)
            )
            return found
        return [picture for each in KINDS.values() for picture in each.pictures(chosen)]
