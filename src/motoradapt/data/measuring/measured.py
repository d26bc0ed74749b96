"""The trial table that measuring gives, with the movements behind it."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from motoradapt.base.arrays import Floats
from motoradapt.base.files import user_path
from motoradapt.base.folder import staged_files
from motoradapt.base.tables import write_csv
from motoradapt.data.measuring.forces import Profile
from motoradapt.data.measuring.movement import Movement


@dataclass(frozen=True, eq=False)
class Measured:
    """`table` is for `fit`, and `notes` say what was read and decided.

    Its column `response` or `error`, as `fitted` says, holds the chosen `measure`. `movements` and `profiles` are
    keyed by the table's rows, and `aims` are degrees counterclockwise from +x.
    """

    table: pd.DataFrame
    notes: tuple[str, ...]
    measure: str
    fitted: str
    length_unit: str | None
    movements: dict[int, Movement] = field(repr=False)
    profiles: dict[int, Profile] = field(repr=False)
    aims: Floats = field(repr=False)
    files: tuple[Path, ...] = ()

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the table as CSV. A file that it did not write is replaced only with `overwrite`."""
        with staged_files([user_path(path)], "measure", self.files, overwrite) as (staged,):
            write_csv(staged, self.table)
