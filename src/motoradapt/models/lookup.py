"""Find a model by its name, or in a user's file."""

import ntpath
import re
import runpy
import traceback
from pathlib import Path

from motoradapt.base.errors import InputError, unknown
from motoradapt.base.files import user_path
from motoradapt.models.builtin import MODELS
from motoradapt.models.builtin.coin import VARIANTS
from motoradapt.models.builtin.later import MOST_RATES, multi_rate
from motoradapt.models.declaration import Model

NO_FILE = "FILE.py:"
"""Recorded in place of a path, for a model that was given as an object."""


def names_code(reference: str) -> bool:
    """Whether getting this model would run a user's file. The colon of a Windows drive does not count."""
    return ":" in ntpath.splitdrive(reference)[1] and not _is_bare_file(reference)


def _is_bare_file(reference: str) -> bool:
    return reference.lower().endswith(".py")


def get_model(reference: str | Model) -> Model:
    """A built-in model by name, or your own as `FILE.py:NAME`, which runs that file.

    Parameters
    ----------
    reference : str or Model

    Returns
    -------
    Model

    Examples
    --------
    >>> list(ma.get_model("two-rate").states)
    ['fast', 'slow']
    """
    if isinstance(reference, Model):
        return reference
    if not isinstance(reference, str):
        raise InputError(f"A model is a name or a motoradapt.Model, not {type(reference).__name__}.")
    if names_code(reference):
        path, _, name = reference.rpartition(":")
        return _from_file(user_path(path), name)
    if _is_bare_file(reference):
        raise InputError(f"Say which model in {reference} to use, as {reference}:NAME.")
    if (rates := re.fullmatch(r"multi-rate-(\d)", reference)) and 2 <= int(rates[1]) <= MOST_RATES:
        return multi_rate(int(rates[1]))
    if reference not in (known := MODELS | VARIANTS):
        raise unknown("model", reference, known)
    return known[reference]


def stands_for(given: str | Model, recorded: str) -> bool:
    """Whether the user's model is the one that an analysis recorded. A bare name never stands for code."""
    name = recorded.rpartition(":")[2]
    if isinstance(given, Model):
        return given.name == name
    if names_code(given) and names_code(recorded):
        return given.rpartition(":")[2] == name or get_model(given).name == name
    return given == recorded


def code_not_named(folder: Path, recorded: str) -> InputError:
    return InputError(
        f"The analysis in {folder} uses a model written in Python, and never runs code by itself. "
        f"If you trust that code, add --model {recorded if recorded.startswith(NO_FILE) else folder / recorded}"
    )


def is_builtin(model: Model) -> bool:
    return model in (*MODELS.values(), *VARIANTS.values(), *map(multi_rate, range(2, MOST_RATES + 1)))


def _from_file(path: Path, name: str) -> Model:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Name your own model as FILE.py:NAME.")
    try:
        # Unlike an import, this keeps no bytecode, so an edit within the same second still counts.
        defined = runpy.run_path(str(path))
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        place = f"{path} line {lines[-1]}" if lines else path
        raise InputError(f"{place} could not be run. {type(error).__name__}: {error}") from None
    models = {key: value for key, value in defined.items() if isinstance(value, Model)}
    models = {model.name: model for model in models.values()} | models
    if not models:
        raise InputError(f"{path} defines no model. It needs a line such as {name} = ma.Model(...).")
    if name not in models:
        raise unknown("model", name, models, f"in {path}")
    return models[name]
