"""The trial table, with the record of how it was read."""

import os
import re
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Floats, Ints
from motoradapt.base.folder import checksum
from motoradapt.base.questions import Question
from motoradapt.data.reading.cells import between, key
from motoradapt.data.reading.options import REPORT_ROLES, ReadOptions
from motoradapt.data.reading.summary import facts

REQUIRED_COLUMNS = ("participant", "trial", "perturbation", "response", "feedback", "clamp_error")
DESCRIBING_COLUMNS = ("group", "phase", "target", "hand", "context", "break_before")
MARKS = ("simulated", "recorded_errors", "averaged_cycles", "sign_settled", "read_as_is")
"""A trial table carries what is true of all of it in these columns, so that a file keeps it."""


def is_trial_table(cells: pd.DataFrame) -> bool:
    return {key(column) for column in cells.columns} >= {key(column) for column in REQUIRED_COLUMNS[1:]}


@dataclass(frozen=True)
class Source:
    """A file as the user named it, with where it lay and its SHA-256 at the time that it was read."""

    name: str
    path: Path
    sha256: str

    @classmethod
    def of(cls, path: Path) -> "Source":
        return cls(str(path), path.resolve(), checksum(path))

    def seen_from(self, folder: Path) -> str:
        start = folder.resolve()
        return Path(os.path.relpath(self.path, start) if self.path.drive == start.drive else self.path).as_posix()


@dataclass(frozen=True, eq=False)
class Renumbering:
    """Each trial's number in its file and in the trial table, where dropping or joining has made them differ."""

    in_file: Floats
    in_table: Ints
    is_closed_up: bool

    def is_clear(self, first: int, last: int) -> bool:
        """Whether a range means the same trials in both, or can only count on through the sessions."""
        counts_on = self.in_file.max() < min(last, self.in_table.max()) and not self.is_closed_up
        return counts_on or np.array_equal(between(self.in_file, first, last), between(self.in_table, first, last))


@dataclass(frozen=True, eq=False, repr=False)
class Data:
    """A checked trial table.

    Each participant's rows are together and in order, with consecutive `trial` numbers and a default index.
    `participant` is text. `perturbation` and `clamp_error` are never blank and have the sign of adaptation.
    `response` is NaN where none was recorded. `notes` say, in sentences, what was read and decided.
    `options` are the reading options as resolved, so that they repeat the reading without deciding again.
    """

    table: pd.DataFrame
    notes: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()
    options: ReadOptions = field(default_factory=ReadOptions)
    recorded_errors: bool = False
    """The file held errors, and `response` is `perturbation` minus them."""
    simulated: bool = False
    step: str = "trial"
    """What a row is: a `trial`, or a `cycle` of them."""
    set_aside: dict[str, Question] = field(default_factory=dict)
    """For `aim`, `felt` and `aiming`, why a column with such a name was not given that role."""
    renumbering: Renumbering | None = None
    named_unit: str = ""
    """Where the name of the response's or the perturbation's column has a unit that is no angle."""

    as_read: pd.DataFrame | None = None
    """The table before any edit. It shares its memory with `table` until one is made."""

    def __post_init__(self) -> None:
        if self.as_read is None:
            object.__setattr__(self, "as_read", self.table.copy(deep=False))

    @property
    def is_edited(self) -> bool:
        return self.as_read is not None and not self.table.equals(self.as_read)

    @property
    def reports(self) -> list[str]:
        """Those of `aim`, `felt` and `aiming` that the table holds in that role."""
        held = [role for role in REPORT_ROLES if role in self.table and role not in self.set_aside]
        return [role for role in held if self.table[role].dtype.kind in "biuf" and self.table[role].notna().any()]

    def _facts(self) -> dict[str, str]:
        return ({"Data": "simulated"} if self.simulated else {}) | facts(self.table, self.step, self.reports)

    def __repr__(self) -> str:
        lines = [f"{heading + ':':<14}{fact}" for heading, fact in self._facts().items()]
        # A name from a file must not steer the terminal.
        return "\n".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line) for line in [*lines, *self.notes])

    def _repr_html_(self) -> str:
        cell = '<tr><th>{}</th><td style="text-align: left">{}</td></tr>'
        rows = "".join(cell.format(heading, escape(fact)) for heading, fact in self._facts().items())
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
        return f'<div class="tex2jax_ignore mathjax_ignore"><table>{rows}</table><ul>{notes}</ul></div>'
