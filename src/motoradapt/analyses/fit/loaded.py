"""A result that comes back from its folder."""

import shutil
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from motoradapt.analyses.fit.result import Result
from motoradapt.analyses.fit.saved import SavedRecord
from motoradapt.analyses.fit.statistic import all_statistics
from motoradapt.analyses.fit.wording import short_comparison
from motoradapt.analyses.inputs import files_behind
from motoradapt.base.converters import several
from motoradapt.base.errors import InputError, listed
from motoradapt.base.files import user_path
from motoradapt.base.folder import checksum, results_in, staged_folder
from motoradapt.base.numbers import counted
from motoradapt.base.options import FilePath
from motoradapt.base.tables import with_columns
from motoradapt.data.reading.data import Source
from motoradapt.data.reading.summary import counts_of
from motoradapt.inference.fitting.variants import ModelChoice
from motoradapt.models.lookup import NO_FILE, names_code
from motoradapt.reporting.page import Picture, Table, Text
from motoradapt.reporting.result import PAGE, Brief

_SUMMARISED = ("model", "group", "parameter", "n", "median", "quartile_1", "quartile_3")


def load(folder: FilePath, models: ModelChoice = None) -> Result:
    """Bring back a saved result without fitting again. The folder alone is enough, and no code in it is run.

    Parameters
    ----------
    folder : path
        What `fit` or `Result.save` wrote, in this release or an earlier one.
    models : str, Model or a list of them
        Your own models, given again. Tables and most figures need none, but `predict` and `simulate` do.

    Returns
    -------
    Result

    Examples
    --------
    >>> first = ma.fit(ma.simulate("single-state", "washout", {"b": 0.2, "sd_output": 1}), "single-state")
    >>> ma.load(first.save("results", report=False)).fits["b"].round(1).tolist()
    [0.2]
    """
    return LoadedResult(user_path(folder), models)


class LoadedResult(Result):
    """Its tables are those of the folder, as they were when it was loaded."""

    def __init__(self, folder: Path, models: ModelChoice) -> None:
        self._saved = SavedRecord(folder, several(models) if models else [])
        self._folder = folder.resolve()
        recorded = [*self._saved.analysis.inputs, *self._saved.analysis.checksums]
        self.inputs = [self._folder, *files_behind(models, [folder / name for name in recorded])]
        notes = folder / "decisions.txt"
        self._notes = notes.read_text(encoding="utf-8", errors="replace").splitlines() if notes.is_file() else []
        self._fits_checksum = checksum(folder / "fits.csv")

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in [kind.name for kind in all_statistics()]:
            raise AttributeError(f"A loaded Result has no '{name}'.", name=name, obj=self)
        return self.tables.get(name, pd.DataFrame())

    @cached_property
    def record(self) -> SavedRecord:
        return self._saved

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: table.copy() for name, table in self._saved.tables.items()}

    @property
    def fits(self) -> pd.DataFrame:
        return self.tables["fits"]

    @cached_property
    def trials(self) -> pd.DataFrame:
        return self._saved.trials.copy(deep=False)

    @property
    def comparison(self) -> pd.DataFrame:
        return self.tables["comparison"]

    @property
    def summary(self) -> pd.DataFrame:
        return self._saved.summary.copy()

    @property
    def notes(self) -> list[str]:
        """Format 1 kept its notes in the report alone."""
        study = self._saved.study
        return list(self._notes) or [counts_of(study.table, study.data.step)]

    @property
    def has_failures(self) -> bool:
        return bool(self.fits["log_likelihood"].isna().any())

    def _brief(self) -> Brief:
        saved = self._saved
        fitted = counted(len(saved.study.participants), "mean curve" if saved.options.group_mean else "participant")
        simulated = " The data are simulated." if saved.study.data.simulated else ""
        yield Text(f"The fits of {listed(saved.labels)} to {fitted}, from {saved.folder}.{simulated}")
        if names := saved.learning(saved.best):
            summary = saved.summary[(saved.summary["model"] == saved.best) & saved.summary["parameter"].isin(names)]
            yield Table(with_columns(summary, _SUMMARISED), "Parameters")
        yield Table(short_comparison(self.comparison, saved.options), "Comparison")
        yield Text("\nData and decisions")
        yield from (Text(f"- {note}") for note in self.notes)

    def _added_pictures(self) -> list[Picture]:
        return []

    def save(self, folder: FilePath, report: bool = True, *, overwrite: bool = False) -> Path:
        """Copy the results folder, with its report if it has one and `report` is true. Returns the new folder."""
        target, source = user_path(folder), self._folder
        if not (source / "fits.csv").is_file() or checksum(source / "fits.csv") != self._fits_checksum:
            raise InputError(f"{source} has changed or gone since it was loaded, so it cannot be copied.")
        if target.resolve() == source:
            return target
        with staged_folder(target, self.command, self.inputs, overwrite) as staging:
            for name in results_in(source):
                is_inside = (source / name).resolve().is_relative_to(source)
                if is_inside and (report or not name.startswith((PAGE, "figures/"))):
                    (staging / name).parent.mkdir(exist_ok=True)
                    shutil.copyfile(source / name, staging / name)
            (staging / "analysis.toml").write_text(self._analysis_for(target, staging), encoding="utf-8")
        return target

    def _analysis_for(self, target: Path, staging: Path) -> str:
        """With its paths as seen from the new folder."""

        def moved(name: str) -> str:
            is_copied = ".." not in name and not Path(name).is_absolute() and (staging / name).is_file()
            return name if is_copied else Source(name, (self._folder / name).resolve(), "").seen_from(target)

        def moved_model(reference: str) -> str:
            path, _, name = reference.rpartition(":")
            return f"{moved(path)}:{name}" if names_code(reference) and not reference.startswith(NO_FILE) else reference

        was = self._saved.analysis
        variants = {label: replace(own, model=moved_model(str(own.model))) for label, own in was.fit.variant.items()}
        return replace(
            was,
            inputs=[*map(moved, was.inputs)],
            models=[*map(moved_model, was.models)],
            read=was.read.with_files(lambda name: moved(name) if name in was.checksums else name),
            fit=replace(was.fit, variant=variants),
            checksums={moved(name): digest for name, digest in was.checksums.items()},
        ).as_toml()
