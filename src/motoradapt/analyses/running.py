"""Repeat the analysis that an `analysis.toml` describes."""

from collections.abc import Callable
from dataclasses import KW_ONLY, replace
from pathlib import Path
from typing import Any

from motoradapt.analyses.behaviour.api import describe
from motoradapt.analyses.fit.api import fit
from motoradapt.analyses.fit.recipe import read_recipe
from motoradapt.analyses.inputs import files_behind
from motoradapt.base.converters import Given, several
from motoradapt.base.errors import InputError
from motoradapt.base.files import user_path
from motoradapt.base.folder import checksum
from motoradapt.base.options import FilePath, WorkerOptions
from motoradapt.base.signatures import called_with
from motoradapt.inference.fitting.variants import ModelChoice
from motoradapt.models.declaration import Model
from motoradapt.models.lookup import code_not_named, names_code, stands_for
from motoradapt.reporting.analysis import Analysed


def holds_results(folder: Path) -> bool:
    return any((folder / name).exists() for name in ("fits.csv", "measures.csv"))


class RunArguments(WorkerOptions, kw_only=False):
    analysis: FilePath
    models: ModelChoice = None
    _: KW_ONLY
    seed: int | None = None
    checkpoints: FilePath | None = None


@called_with(RunArguments)
def run(arguments: RunArguments) -> Any:
    """Repeat the analysis in an `analysis.toml`. It is refused if an input has changed since.

    Parameters
    ----------
    analysis : path
        The file, or the results folder that holds it.
    models : str, Model or a list of them
        Code that the file mentions runs only if it is given again here.
    seed : int
        In place of the recorded one.
    checkpoints : path
        As for `fit`.

    Returns
    -------
    Result, or Behaviour if it came from `describe`

    Examples
    --------
    >>> first = ma.fit(ma.simulate("single-state", "washout", {"b": 0.2, "sd_output": 1}), "single-state")
    >>> ma.run(first.save("results", report=False)).fits["b"].round(1).tolist()
    [0.2]
    """
    path, models = user_path(arguments.analysis), arguments.models
    path = path / "analysis.toml" if path.is_dir() else path
    recorded, folder = read_recipe(path), path.parent
    if not recorded.inputs:
        raise InputError(f'{path} names no data. Add a line such as inputs = ["trials.csv"].')
    for name, expected in recorded.checksums.items():
        if (folder / name).is_file() and checksum(folder / name) != expected:
            raise InputError(
                f"{folder / name} has changed since this analysis was made. "
                f"To use it as it is now, delete its line under [checksums] in {path}."
            )
    allowed: list[str | Model] = several(models) if models else []

    def permitted(reference: str) -> str | Model:
        if not names_code(reference):
            return reference
        for given in allowed:
            if stands_for(given, reference):
                return given
        raise code_not_named(folder, reference)

    chosen = [permitted(reference) for reference in recorded.models]
    variants = {
        label: replace(given, model=permitted(str(given.model))) for label, given in recorded.fit.variant.items()
    }
    for given in allowed:
        if given not in (*chosen, *(variant.model for variant in variants.values())):
            raise InputError(f"{path} does not use the model {given}. To add it, list it under `models` there.")
    reading = recorded.read.with_files(lambda name: str(folder / name) if (folder / name).is_file() else name).record()
    overrides = {name: getattr(arguments, name) for name in ("jobs", "cluster", "seed", "checkpoints")}
    keywords: dict[str, Given] = reading | recorded.estimation.record() | {"variant": variants}
    keywords |= {name: value for name, value in overrides.items() if value is not None}
    command: Callable[..., Analysed[Any]] = describe if recorded.describe else fit
    if recorded.describe:
        keywords = {
            name: value for name, value in keywords.items() if name != "checkpoints"
        } | recorded.describe.record()
    try:
        result = command([folder / user_path(name) for name in recorded.inputs], chosen, **keywords)
    except InputError as refusal:
        advice = (
            f"{path} leaves something open. Put your answer under [read] there, or give it to '{command.__name__}'."
        )
        raise (InputError(advice, refusal.questions) if refusal.questions else refusal) from None
    # A results folder may be run in place, which writes its analysis.toml anew.
    return result if holds_results(folder) else result.made_from(files_behind(result, path))
