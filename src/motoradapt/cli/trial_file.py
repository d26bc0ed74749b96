"""For the commands that write one trial table, and perhaps a picture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from motoradapt.base.errors import InputError, listed
from motoradapt.base.folder import staged_files
from motoradapt.base.tables import write_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PICTURES = (".svg", ".pdf", ".png")


@dataclass(frozen=True)
class TrialFile:
    """Where a command's output goes. Wrong names are refused at once, before the work."""

    command: str
    out: Path
    overwrite: bool
    plot: Path | None = None

    def __post_init__(self) -> None:
        if self.out.suffix.lower() != ".csv":
            name = self.out.stem or "tidy"
            raise InputError(f"The trial table is written as CSV. Give --out a name such as {name}.csv.")
        if self.plot and self.plot.suffix.lower() not in PICTURES:
            raise InputError(f"--plot takes a file that ends in {listed(PICTURES)}, not '{self.plot}'.")

    def write(self, table: pd.DataFrame, inputs: Sequence[Path], draw: Callable[[], "Figure"] | None = None) -> str:
        """Write both or neither, and return what to tell the user."""
        paths = [self.out, self.plot] if self.plot else [self.out]
        with staged_files(paths, self.command, inputs, self.overwrite) as staged:
            write_csv(staged[0], table)
            if self.plot and draw:
                from motoradapt.reporting.files import save_picture

                save_picture(draw(), staged[1])
        return f"\nWrote {' and '.join(map(str, paths))}."
