"""The result of `fit`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from motoradapt.analyses.fit import wording
from motoradapt.analyses.fit.findings import Findings
from motoradapt.analyses.fit.forecast import predicted, simulated
from motoradapt.analyses.fit.paper.tables import printed_tables
from motoradapt.analyses.fit.provenance import Provenance
from motoradapt.analyses.fit.record import FreshRecord, Record
from motoradapt.analyses.fit.statistic import Statistic, all_statistics
from motoradapt.base.arrays import Floats
from motoradapt.base.converters import several
from motoradapt.base.errors import listed
from motoradapt.base.options import Texts
from motoradapt.base.tables import write_csv
from motoradapt.base.text import printable
from motoradapt.data.reading.data import Data
from motoradapt.inference.fitting.curves import averaged_table, trial_pieces
from motoradapt.inference.fitting.estimates import fits_table
from motoradapt.inference.fitting.variants import ModelChoice, one_spelling
from motoradapt.inference.sampling.extra import as_arviz
from motoradapt.inference.sampling.tree import write_tree
from motoradapt.inference.simulation.options import SimulationOptions
from motoradapt.inference.simulation.schedules import ScheduleChoice
from motoradapt.models.declaration import Model
from motoradapt.reporting.options import ViewOptions
from motoradapt.reporting.page import Picture, Section
from motoradapt.reporting.paper.draft import Draft
from motoradapt.reporting.paper.latex import table_file
from motoradapt.reporting.result import Brief, Presented, refuse_choices

Settings = Texts | Mapping[str, float | Iterable[float]] | None


@dataclass(eq=False, repr=False)
class Result(Presented):
    """Each table is a DataFrame, as in the file of the same name, and is empty if it was not asked for."""

    command = "fit"
    files = ("fits.csv", "trials.csv", "comparison.csv", "analysis.toml", "tables/summary.csv")

    findings: Findings
    statistics: list[Statistic]
    provenance: Provenance

    def __getattr__(self, name: str) -> pd.DataFrame:
        """A statistic's table, such as `contrasts`."""
        if name not in [kind.name for kind in all_statistics()]:
            raise AttributeError(f"A Result has no '{name}'.", name=name, obj=self)
        return next((each.table.copy() for each in self.statistics if each.name == name), pd.DataFrame())

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(kind.name for kind in all_statistics())]

    @property
    def fits(self) -> pd.DataFrame:
        """A row per participant and model."""
        fits = self.findings.fits
        added = [{k: v for each in self.statistics for k, v in each.fit_columns(fit.label).items()} for fit in fits]
        return fits_table(fits, added)

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row per model, participant and trial. It is made on first use; `save` never holds it whole."""
        return pd.concat(self._trial_pieces(), ignore_index=True)

    @property
    def comparison(self) -> pd.DataFrame:
        """A row per model."""
        added = {name: values for each in self.statistics for name, values in each.comparison_columns().items()}
        return self.findings.comparison.assign(**added)

    @property
    def summary(self) -> pd.DataFrame:
        """Each parameter across participants."""
        return self.findings.summary.copy()

    @property
    def posterior(self) -> Any:
        """The best model's draws under `sample`, as an ArviZ object. It is None if none passed their diagnostics."""
        tree = self.record.posterior(self.record.best)
        return None if tree is None else as_arviz(tree)

    @property
    def posteriors(self) -> dict[str, Any]:
        """As `posterior`, for each model that has one."""
        trees = {label: self.record.posterior(label) for label in self.record.labels}
        return {label: as_arviz(tree) for label, tree in trees.items() if tree is not None}

    @property
    def notes(self) -> list[str]:
        """What was read and decided."""
        return self.findings.notes + [note for each in self.statistics for note in each.notes()]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"fits": self.fits, "comparison": self.comparison} | {s.name: s.table for s in self.statistics}
        if self.findings.options.pool or self.findings.options.share:
            tables["fits_alone"] = fits_table(self.findings.separate, [{}] * len(self.findings.separate))
        return tables

    @cached_property
    def record(self) -> Record:
        return FreshRecord(self.findings, self.tables, self.bands)

    @property
    def has_failures(self) -> bool:
        findings = self.findings
        return findings.failed > 0 or not findings.has_converged or not all(s.posterior for s in findings.sampled)

    @property
    def bands(self) -> dict[str, Floats]:
        """For each model that has them, the limits of its expected curve on every trial."""
        return {label: band for each in self.statistics for label, band in each.bands().items()}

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

    def _trial_pieces(self) -> Iterator[pd.DataFrame]:
        return trial_pieces(self.findings.fits, self.bands)

    def _inputs(self) -> list[Path]:
        return [source.path for source in self.findings.study.data.sources]

    def _write(self, staging: Path, folder: Path) -> None:
        super()._write(staging, folder)
        write_csv(staging / "trials.csv", self._trial_pieces())
        if averaged := self.findings.study.individuals:
            write_csv(staging / "averaged.csv", averaged_table(averaged))
        for each in self.findings.sampled:
            if each.posterior:
                write_tree(staging / self.record.posterior_file(each.label), each.posterior.tree)
        notes = "".join(f"{wording.without_folders(note, self)}\n" for note in self.notes)
        (staging / "decisions.txt").write_text(printable(notes), encoding="utf-8")
        for_papers = {
            "summary": self.summary,
            "comparison": wording.short_comparison(self.comparison, self.findings.options),
        }
        (staging / "tables").mkdir()
        for name, table in (for_papers | {s.name: s.table for s in self.statistics if s.for_papers}).items():
            if not table.empty:
                write_csv(staging / "tables" / f"{name}.csv", table)
        printed = printed_tables(self) if self.findings.has_converged else {}
        grids = Draft("", {}, [*printed.values()], self.findings.study.data.simulated).grids
        for name, grid in zip(printed, grids, strict=True):
            (staging / "tables" / f"{name}.tex").write_text(table_file(grid), encoding="utf-8")
        options = replace(self.findings.options, method=self.findings.method)
        analysis = self.provenance.analysis(self.findings.study.data, options, staging, folder)
        (staging / "analysis.toml").write_text(analysis.as_toml(), encoding="utf-8")

    def _draft(self, sections: Sequence[Section]) -> Draft | None:
        from motoradapt.analyses.fit.report import draft

        return draft(self) if self.findings.has_converged else None

    def _brief(self) -> Brief:
        return wording.brief(self)

    def _titles(self) -> tuple[str, str]:
        return wording.title_of(self.findings), listed([path.name for path in self._inputs()], 4)

    def pictures(self, kind: str | None, view: ViewOptions) -> list[Picture]:
        """A further output's figure also goes by its file's name, as `curves-aim`."""
        first, _, last = (kind or "").rpartition("-")
        if last in self.record.study.outputs:
            return super().pictures(first, replace(view, output=last))
        return super().pictures(kind, view)

    def _pictures_of(self, view: ViewOptions, kind: str | None) -> list[Picture]:
        from motoradapt.analyses.fit.figures.catalogue import KINDS
        from motoradapt.analyses.fit.figures.view import View

        name, chosen = kind or "curves", View(self.record, view)
        if name in KINDS and (found := KINDS[name].pictures(chosen)):
            refuse_choices(
                view, f"The '{name}' figure", ("model", "group", "participant", "rename", *KINDS[name].takes)
            )
            return found
        added = self._added_pictures()
        if any(picture.kind == name for picture in added):
            refuse_choices(view, f"The '{name}' figure")
        return [*(picture for each in KINDS.values() for picture in each.pictures(chosen)), *added]

    def _added_pictures(self) -> list[Picture]:
        """Those that a statistic draws for itself."""
        return [block for each in self.statistics for block in each.blocks() if isinstance(block, Picture)]

    def _sections(self) -> list[Section]:
        from motoradapt.analyses.fit.report import sections

        return sections(self)
