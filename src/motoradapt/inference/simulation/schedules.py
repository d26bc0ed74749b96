"""What simulated people go through: a paradigm, or a table of the user's own trials."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from motoradapt.base.errors import InputError, listed
from motoradapt.base.files import user_path
from motoradapt.data.paradigms import Paradigm, ParadigmChoice, load_paradigm
from motoradapt.data.paradigms.words import is_line
from motoradapt.data.reading.assembly.conditions import resolve_conditions
from motoradapt.data.reading.assembly.gaps import gap_lengths
from motoradapt.data.reading.assembly.numbering import OverlapError, number_trials
from motoradapt.data.reading.assembly.roles import as_rows, assign_roles
from motoradapt.data.reading.cells import distinct, key, natural, parse, spelled, truth
from motoradapt.data.reading.data import Data
from motoradapt.data.reading.formats.frames import Frame, as_pandas
from motoradapt.data.reading.formats.loading import from_frame, load_cells
from motoradapt.data.reading.names import CLAMP_FLAGS, CURSOR_FLAGS, NO_CURSOR_FLAGS, SPELLINGS, bare
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import LINE, PERSON, split
from motoradapt.data.trial_table import FEEDBACK_KINDS

ScheduleChoice = ParadigmChoice | Frame | Data
_LABELS = ("participant", "feedback", "group", "phase", "hand", "context")
_DECISIVE = ("participant", "perturbation", "feedback", "clamp_error", "break_before")
_DESCRIBING = ("trial", "session", "block", "group", "phase", "target", "hand", "context", "break_after")
_FLAGS = (*CLAMP_FLAGS, *CURSOR_FLAGS, *NO_CURSOR_FLAGS)
_OF_RESPONSES = ("simulated", "recorded_errors", "sign_settled")
"""Marks that say nothing of a schedule."""
_GIVEN = "the given trials"
IF_UNITS_AGREE = "If the units are right after all, give the schedule a column 'read_as_is' of 1s."


@dataclass(frozen=True, eq=False)
class Schedule:
    """`rows` are one person's, unless they name their participants. A paradigm's are its longest, with its marks."""

    name: str
    rows: pd.DataFrame
    paradigm: Paradigm | None = None

    @classmethod
    def of(cls, data: Data, name: str = _GIVEN) -> "Schedule":
        if data.is_edited:
            return cls(name, _checked(from_frame(data.table, "The trials"), "The trials", ReadOptions()))
        rows = data.table.drop(columns=list(_OF_RESPONSES), errors="ignore")
        return cls(name, rows.assign(averaged_cycles=True) if data.step == "cycle" else rows)

    @property
    def step(self) -> str:
        return "cycle" if self._is_marked("averaged_cycles") else "trial"

    @property
    def as_is(self) -> bool:
        """Whether the user vouches for its units."""
        return self._is_marked("read_as_is")

    def _is_marked(self, mark: str) -> bool:
        return mark in self.rows and bool(truth(self.rows[mark])[0].all())

    @property
    def people(self) -> list[str]:
        return list(self.rows["participant"].unique()) if "participant" in self.rows else []

    def for_everyone(self, ids: Sequence[str]) -> pd.DataFrame:
        """The rows of one person, repeated for each of these."""
        person, row = np.divmod(np.arange(len(ids) * len(self.rows)), len(self.rows))
        table = self.rows.drop(columns="participant", errors="ignore").take(row).reset_index(drop=True)
        table.insert(0, "participant", pd.Index(ids).take(person))
        return table


def load_schedule(given: ScheduleChoice, seed: int, reading: ReadOptions | None = None) -> Schedule:
    """The seed places a paradigm's probes. `reading` is that of a fit, which says what its columns stood for."""
    if isinstance(given, Data):
        return Schedule.of(given)
    if (source := table_source(given)) is None:
        paradigm = load_paradigm(cast(ParadigmChoice, given))
        return Schedule(f"paradigm '{paradigm.name}'", paradigm.longest_schedule(seed), paradigm)
    reading, place = reading or ReadOptions(), str(source) if isinstance(source, Path) else "The trials"
    return Schedule(name_of(source), _checked(cells_of(source, reading), place, reading))


def table_source(given: ScheduleChoice) -> Path | pd.DataFrame | None:
    """The file or the frame, if the schedule is a table of trials that is yet to be read."""
    if not isinstance(given, str | os.PathLike | Paradigm | Data):
        return frame if isinstance(frame := as_pandas(given), pd.DataFrame) else None
    if isinstance(given, Paradigm | Data) or is_line(given) or Path(given).suffix.lower() in ("", ".toml"):
        return None
    if not (path := user_path(given)).is_file():
        raise InputError(f"There is no file {path}. Check its name and folder.")
    return path


def name_of(source: Path | pd.DataFrame | Data) -> str:
    return f"the trials of {source.name}" if isinstance(source, Path) else _GIVEN


def cells_of(source: Path | pd.DataFrame, reading: ReadOptions) -> pd.DataFrame:
    if isinstance(source, Path):
        return load_cells(source, ReadOptions(decimal=reading.decimal, encoding=reading.encoding))
    return from_frame(source, "The trials")


def _checked(cells: pd.DataFrame, source: str, reading: ReadOptions) -> pd.DataFrame:
    """Trials are put in order, and sessions joined with breaks between them, by the reader's own steps."""
    _check_names(cells, source, reading)
    held = {key(name) for name in cells.columns} | {""}
    chosen = {role: name for role, name in reading.column.items() if role in _DESCRIBING and key(name) in held}
    chosen = {role: name for role, name in chosen.items() if name or role == "session"}
    roles = assign_roles(cells, source, chosen | dict.fromkeys(("response", "error"), ""), ReadOptions())
    roles |= {"response": "response"} if "response" in cells else {}
    rows = as_rows(cells.set_axis(pd.RangeIndex(1, len(cells) + 1)), source, roles, ReadOptions())
    for name in rows.columns:
        column = rows.frame[name]
        rows.frame[name] = spelled(*distinct(column)) if name in _LABELS else natural(column)

    def refuse_rows(wrong: ArrayLike, what: str) -> None:
        if np.any(wrong):
            raise InputError(f"{source}, row {rows[LINE][np.argmax(wrong)]}: {what}.")

    rows.frame["feedback"] = feedback = rows.frame.get("feedback", pd.Series("normal", rows.frame.index))
    refuse_rows(~feedback.isin(FEEDBACK_KINDS), f"'feedback' must be one of {listed(FEEDBACK_KINDS)}")
    for name in ("perturbation", "clamp_error"):
        values, wrong = parse(rows.frame.get(name, pd.Series(0.0, rows.frame.index)))
        is_needed = (feedback == "normal") & (name == "perturbation")
        refuse_rows(is_needed & np.isnan(values) | wrong | np.isinf(values), f"'{name}' must be a number")
        rows[name] = np.nan_to_num(values)
    refuse_rows((rows["clamp_error"] != 0) & (feedback != "clamp"), "a 'clamp_error' needs the feedback 'clamp'")
    rows[PERSON], people = pd.factorize(rows.frame.get("participant", pd.Series("everyone", rows.frame.index)))
    refuse_rows(rows[PERSON] < 0, "the participant is blank")
    rows.people = list(people)
    try:
        number_trials(rows, ReadOptions(as_is=True))  # a schedule is written in the order in which it is run
    except OverlapError:
        raise InputError(
            f"{source}: a trial number comes twice, or sessions have no clear order. Number the trials straight "
            "through, or number the sessions in a column 'session'."
        ) from None
    refuse_rows(gap_lengths(rows) > 0, "each person's trials must be numbered with none absent")
    resolve_conditions(rows, ReadOptions(as_is=True))
    table = rows.frame[rows.columns].astype({"feedback": "str"})
    table = table.assign(averaged_cycles=True) if key(rows.spelling("trial")).startswith("cycle") else table
    first = [name for name in ("participant", "trial", "perturbation", "feedback", "clamp_error") if name in table]
    return table[[*first, *table.columns.difference([*first, *_OF_RESPONSES], sort=False)]]


def _check_names(cells: pd.DataFrame, source: str, reading: ReadOptions) -> None:
    """With no responses to judge a guess by, what decides a trial must have its name in the trial table."""
    marking = {
        "feedback": (*reading.clamp_when, *reading.no_feedback_when),
        "break_before": reading.break_when,
    }
    for role in (role for role in _DECISIVE if role not in cells):
        in_fit = {key(split(condition)[0]) for condition in marking.get(role, ())} - {"trial", "perturbation"}
        in_fit |= {key(reading.column[role])} if reading.column.get(role) else set()
        usual = (*SPELLINGS[role], *(_FLAGS if role == "feedback" else ()))
        if near := [name for name in cells.columns if bare(name) in usual or key(name) in in_fit]:
            raise InputError(
                f"{source}: '{near[0]}' seems to stand for '{role}', which a schedule must name. Add that column, "
                "or first make a trial table of a lab's files with 'motoradapt convert' (in Python, ma.read)."
            )
    if cells.empty or not {"perturbation", "clamp_error"} & set(cells.columns):
        raise InputError(f"{source}: a schedule needs a row for each trial, and a column named 'perturbation'.")
