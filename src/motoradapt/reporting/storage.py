"""A result in its folder: a CSV file for each table, and `result.json` for the rest. Nothing there is run."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import pandas as pd

from motoradapt.base.errors import InputError
from motoradapt.base.tables import Schema, read_csv
from motoradapt.reporting.findings import Account

FORMAT = 3
INDEX = "result.json"
Details = TypeVar("Details")


@dataclass(frozen=True)
class Index:
    """`schemas` are by the name of each table's file, without its ending. `details` are the command's own."""

    command: str
    account: Account
    schemas: dict[str, Schema]
    details: Any
    format: int = FORMAT

    def write(self, folder: Path) -> None:
        (folder / INDEX).write_text(json.dumps(msgspec.to_builtins(self), indent=1), encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> "Index":
        try:
            given = json.loads((folder / INDEX).read_text(encoding="utf-8"))
            is_later = given["format"] > FORMAT
        except (ValueError, KeyError, TypeError) as error:
            raise _damaged(folder, error) from None
        if is_later:
            raise InputError(f"{folder} was written by a later release of motoradapt. Upgrade to open it.")
        return converted(given, cls, folder)

    def tables_in(self, folder: Path) -> dict[str, pd.DataFrame]:
        return read_tables(folder, self.schemas)


def read_tables(folder: Path, schemas: Mapping[str, Schema]) -> dict[str, pd.DataFrame]:
    paths = {name: folder / f"{name}.csv" for name in schemas}
    if outside := [path for path in paths.values() if not path.resolve().is_relative_to(folder.resolve())]:
        raise InputError(f"{outside[0]} lies outside {folder}, so it is no part of those results.")
    return {name: read_csv(path, schemas[name]) for name, path in paths.items()}


def converted(given: object, kind: type[Details], folder: Path) -> Details:
    try:
        return msgspec.convert(given, kind)
    except msgspec.ValidationError as error:
        raise _damaged(folder, error) from None


def _damaged(folder: Path, error: Exception) -> InputError:
    return InputError(f"{folder / INDEX} is not as it was written ({error}). Run the analysis again.")
