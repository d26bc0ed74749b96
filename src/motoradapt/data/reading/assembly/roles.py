"""Which column is what."""

from collections.abc import Callable, Collection, Iterable, Sequence
from difflib import get_close_matches
from itertools import islice

import numpy as np
import pandas as pd

from motoradapt.base.errors import InputError, ask, listed
from motoradapt.base.questions import Answer, Question
from motoradapt.data.reading.cells import key, parse
from motoradapt.data.reading.data import DESCRIBING_COLUMNS, MARKS
from motoradapt.data.reading.names import candidates, is_unnamed, named_for
from motoradapt.data.reading.options import REPORT_ROLES, ROLES, ReadOptions
from motoradapt.data.reading.rows import FILE, LINE, Origin, Rows, is_ignored

RoleFinder = Callable[[pd.DataFrame, str], dict[str, str]]
"""From further columns and their source, to the column of each role among them."""
WHO_AND_WHEN = ("participant", "session", "block", "trial")
_OF_A_SCHEDULE = ("perturbation", "feedback", "clamp_error", "phase", "target", "hand", "context", "session", "block")
_DECISIVE = ("participant", "trial", "perturbation", "response", "error", "feedback", "clamp_error")
_MOST_OFFERED = 8


def named_roles(columns: list[str], source: str, given: dict[str, str]) -> dict[str, str]:
    """The columns that --column names, as the file spells them."""
    roles: dict[str, str] = {}
    for role, name in given.items():
        fitting = [name] if name in columns else [column for column in columns if key(column) == key(name)]
        if name and not fitting:
            raise no_such_column(role, name, columns, source)
        roles |= {role: fitting[0]} if name else {}
    return roles


def assign_roles(cells: pd.DataFrame, source: str, given: dict[str, str], options: ReadOptions) -> dict[str, str]:
    """The column of each role: the one given, or else the one whose name is usual for it."""
    roles = named_roles(list(cells.columns), source, given)
    columns = [name for name in cells.columns if not is_ignored(name, options)]
    if "response" in roles and "error" in roles:
        answers = [
            Answer(f"The {role}s in '{roles[role]}'", {"column": {other: ""}})
            for role, other in (("response", "error"), ("error", "response"))
        ]
        raise ask("response or error", "Both a response and an error are named. Which is to be fitted?", answers)
    for role in [role for role in ROLES if role not in given]:
        if role in ("response", "error") and roles.keys() & {"response", "error"}:
            continue
        # One column often gives both the rotation and the error of a visual clamp.
        taken = [name for other, name in roles.items() if (role, other) != ("perturbation", "clamp_error")]
        fitting = candidates(role, [name for name in columns if name not in taken])
        fitting = [name for name in fitting if name not in roles.values()] or fitting
        if role == "hand":
            fitting = [name for name in fitting if cells[name].iloc[:1000].nunique() <= 4]
        if len(fitting) > 1 and role in _DECISIVE:
            raise InputError(questions=[_several(source, role, fitting)])
        roles |= {role: fitting[0]} if len(fitting) == 1 else {}
    return roles


def which_column(role: str, text: str, names: Iterable[str], others: Iterable[Answer] = ()) -> Question:
    answers = [Answer(f"It is '{name}'", {"column": {role: name}}) for name in islice(names, _MOST_OFFERED)]
    named = Answer("I'll name the column", {"column": {role: "<name>"}}, "<name>")
    return Question(f"{role} column", text, [*answers, *others, named])


def no_such_column(role: str, name: str, columns: list[str], source: str) -> InputError:
    by_key = {key(column): column for column in columns}
    close = [by_key[each] for each in get_close_matches(key(name), by_key)]
    text = f"{source} has no column '{name}'. Its columns are: {listed(columns, 30)}. Which is the {role}?"
    question = which_column(role, text, dict.fromkeys([*close, *named_for(role, columns)]))
    return InputError(questions=[question])


def _several(source: str, role: str, names: list[str]) -> Question:
    return which_column(role, f"{source} has several columns that could be the {role}. Which is it?", names)


def check_namesakes(rows: Rows, given: Collection[str], options: ReadOptions) -> None:
    """A column called `response` is no likelier to be the response than one called `hand_angle`."""
    free = [name for name in rows.free_columns if not is_ignored(name, options)]
    for role in [role for role in (*_DECISIVE, "group", "target", "context", "session") if role not in given]:
        others = [name for name in named_for(role, [*free, rows.spelling(role)]) if name in free]
        names = [rows.spelling(role), *others] if role in rows else others if role not in _DECISIVE else []
        if len(names) > 1:
            rows.ask(_several(rows.source, role, names), options, "" if role in rows else "None of them")


def roles_given(options: ReadOptions, cells: pd.DataFrame, of_schedule: bool = False) -> dict[str, str]:
    """A column that is named may be in a schedule, or be yet to come from another table or an expression."""
    held = {key(name) for name in cells.columns} | {""}
    planned = (*_OF_A_SCHEDULE, "break_before", "break_after", "aiming") if options.schedule else ()
    elsewhere = (*ROLES, *REPORT_ROLES) if of_schedule else planned
    given = {role: name for role, name in options.column.items() if key(name) in held or role not in elsewhere}
    if of_schedule:
        # To take no perturbation from the data is to take the schedule's.
        return {role: name for role, name in given.items() if name or role != "perturbation"}
    if options.adds_columns:
        return {role: name if key(name) in held else "" for role, name in given.items()}
    return given


def further_roles(options: ReadOptions, cells: pd.DataFrame, source: str) -> dict[str, str]:
    """A second table may call people and trials otherwise than the data do."""
    held = {key(name) for name in cells.columns}
    given = {role: name if key(name) in held else "" for role, name in options.column.items()}
    given = {role: name for role, name in given.items() if name or role not in WHO_AND_WHEN or not options.column[role]}
    return assign_roles(cells, source, given, options)


def as_rows(cells: pd.DataFrame, source: str, roles: dict[str, str], options: ReadOptions) -> Rows:
    """Columns renamed for their roles. One that only bears a role's name gets the ending `_in_file`."""
    others = [name for name in cells.columns if name not in roles.values() and not _numbers_rows(cells, name)]
    # Otherwise it would take that role when the trial table is read.
    vacant = [role for role in (*DESCRIBING_COLUMNS, "break_after", "session") if role not in roles]
    misleading = {*ROLES, *roles, *(name for role in vacant for name in candidates(role, others))}
    kept = {f"{name}_in_file" if name in misleading else name: name for name in others}
    if roles.get("session", "session") != "session":
        # Parameters can vary by it under its own name.
        kept = {("session_in_file" if ours == "session" else ours): name for ours, name in kept.items()}
        kept |= {} if roles["session"] in ROLES else {roles["session"]: roles["session"]}
    places = {FILE: np.zeros(len(cells), np.int32), LINE: cells.index.to_numpy(np.int32)}
    frame = pd.DataFrame({ours: cells[name] for ours, name in (roles | kept).items()} | places, copy=False)
    spellings = {name: ours for ours, name in reversed((roles | kept).items())}
    if "perturbation" in roles:
        spellings[roles["perturbation"]] = "perturbation"
    origins = {role: Origin(name) for role, name in roles.items()}
    return Rows(frame.reset_index(drop=True), [source], spellings, origins=origins)


def account(rows: Rows, options: ReadOptions, modelled: Sequence[str] = ()) -> list[str]:
    """Notes on which column has each role, and which have none."""
    ignored = [rows.find(name) for name in options.ignore]
    origins = {"participant": Origin(source="the file's name")} | rows.origins
    taken = ", ".join(f"{role} from {origins[role]}" for role in dict.fromkeys([*ROLES, *origins]) if role in origins)
    accounted = {*ROLES, *MARKS, *rows.used, *modelled}
    accounted |= {name for name, ours in rows.spellings.items() if ours == "session"}
    unused = [rows.spelling(name) for name in rows.columns if name not in accounted or name in ignored]
    return [f"Columns taken: {taken}.", f"Columns not used: {listed(unused, 40) or 'none'}."]


def _numbers_rows(cells: pd.DataFrame, name: str) -> bool:
    """R and pandas write their row numbers as a column without a name."""
    if not is_unnamed(name):
        return False
    values = parse(cells[name])[0]
    return bool(np.all(values == np.round(values))) and cells[name].is_unique
