"""What would otherwise take a script: columns from files' names, other tables and expressions, and dropping rows."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools
from motoradapt.base.errors import InputError, ask, listed, unknown
from motoradapt.base.numbers import counted
from motoradapt.base.questions import Answer, quoted
from motoradapt.data.reading.assembly.file_names import check_unnamed_files
from motoradapt.data.reading.assembly.joins import join_table
from motoradapt.data.reading.assembly.roles import RoleFinder, no_such_column
from motoradapt.data.reading.cells import distinct, key, parse, spelled
from motoradapt.data.reading.expressions import Expression, as_name, equality
from motoradapt.data.reading.formats.paths import file_labels, name_fields
from motoradapt.data.reading.names import STUDIES
from motoradapt.data.reading.options import ROLES, ReadOptions
from motoradapt.data.reading.rows import EXPRESSION, FILE, FILE_NAMES, IN_FILE, Origin, Rows, typed

MOST_EXPRESSIONS = 50
MOST_OPERATIONS = 300_000_000
"""Rows times the operations in all expressions. It bounds their memory as well as their time."""


def derivations(options: ReadOptions) -> list[tuple[str, Expression]]:
    if len(options.derive) + len(options.drop_when) > MOST_EXPRESSIONS:
        raise InputError(f"There are more than the limit of {MOST_EXPRESSIONS} expressions. Combine some.")
    split = [(text, *text.split("=", 1)) for text in options.derive]
    return [(name, Expression(formula, f"--derive {quoted(text)}")) for text, name, formula in split]


def drops(options: ReadOptions) -> list[Expression]:
    return [Expression(text, f"--drop-when {quoted(text)}") for text in options.drop_when]


def names_read(options: ReadOptions) -> list[str]:
    """The columns that expressions name."""
    every = [*(expression for _, expression in derivations(options)), *drops(options)]
    return [name for expression in every for name in expression.names]


def derived_roles(options: ReadOptions) -> list[str]:
    """The roles that expressions fill anew, so that no column need be found for them."""
    read = {key(name) for name in names_read(options)}
    return [name for name, _ in derivations(options) if name in ROLES and key(name) not in read]


def condition_on(rows: Rows, column: str, value: str) -> str:
    return equality(rows.spelling(column), value)


def reversal(rows: Rows, role: str, column: str, value: str) -> str:
    """The derivation that negates a role's column where another column has a value."""
    name = rows.column_of(role) or rows.spelling(role)
    return f"{typed(name)}=-{as_name(name)} if {condition_on(rows, column, value)} else {as_name(name)}"


def apply_tools(rows: Rows, options: ReadOptions, roles_of: RoleFinder) -> None:
    """In this order, so that each can use the columns of those before it."""
    derived, dropping = derivations(options), drops(options)
    work = len(rows.frame) * sum(each.size for each in (*(each for _, each in derived), *dropping))
    if work > MOST_OPERATIONS:
        raise InputError(
            f"The expressions would take {work:,} operations on {rows.source}, over the limit of "
            f"{MOST_OPERATIONS:,}. Shorten them, or convert the files in parts."
        )
    if options.name_pattern:
        for name, texts in name_fields(options.name_pattern, rows.files).items():
            _add(rows, name, pd.Series(spelled(rows[FILE], texts)), roles_of, FILE_NAMES)
    unmatched = {name: join_table(rows, name, options, roles_of) for name in options.join}
    for name, expression in derived:
        values = expression.evaluate(partial(_column, rows, options), len(rows.frame))
        _add(rows, name, values, roles_of, EXPRESSION)
    rows.notes += [f"Derived {listed(options.derive, MOST_EXPRESSIONS)}."] if derived else []
    dropped = np.zeros(len(rows.frame), bool)
    for expression in dropping:
        matches = expression.holds(partial(_column, rows, options), len(rows.frame))
        rows.notes.append(f"Dropped {counted(int(matches.sum()), 'row')} by {expression.context}.")
        dropped |= matches
    for name, (lacking, keys) in unmatched.items():
        if lacking.any() and len(rows.files) > 1 and rows.is_vacant("participant") and not options.name_pattern:
            check_unnamed_files(rows, options, ())  # the files' names may hold more than the ids
        _check_matched(rows, lacking & ~dropped, keys, name, options)
    if dropped.all():
        raise InputError(f"No row of {rows.source} is left by --drop-when, which names the rows to leave out.")
    if dropped.any():
        _drop(rows, dropped, options)
    for role, name in options.column.items():
        if name and rows.is_vacant(role) and not options.schedule:
            raise no_such_column(role, name, list(map(rows.spelling, rows.columns)), rows.source)


def _column(rows: Rows, options: ReadOptions, name: str) -> pd.Series:
    """Some words have a meaning even where the files have no column for them."""
    if name == "row" and not rows.has(name):
        places = pd.Series(rows.places())
        return places - places.groupby(rows[FILE]).transform("min") + 1
    if key(name) == "trial" and not rows.has(name):
        rows.used.add(IN_FILE)
        return _counted(rows, options)
    if key(name) == "session" and not rows.has(name) and options.each_file == "session":
        return pd.Series(spelled(rows[FILE], file_labels(rows.files)), name=name)
    if not rows.has(name):
        where = f"in {rows.source} (text needs single quotes, as in phase=='{name}')"
        raise unknown("column", name, map(rows.spelling, rows.columns), where)
    return rows.as_in_file(rows.find(name))


def _people(rows: Rows, options: ReadOptions) -> pd.DataFrame:
    """What tells people apart within a file, before they are numbered."""
    studies = [name for name in rows.columns if key(name) in STUDIES]
    names = ("participant", "group", *studies, *(rows.find(name) for name in options.ids_within if rows.has(name)))
    return pd.DataFrame({name: distinct(rows.frame[name])[0] for name in names if name in rows})


def _counted(rows: Rows, options: ReadOptions) -> pd.Series:
    """Each row's place among its person's rows in its file, from 1."""
    people = _people(rows, options).assign(**{FILE: rows[FILE]})
    return (people.groupby(list(people)).cumcount() + 1).rename("trial")


def _add(rows: Rows, name: str, values: pd.Series, roles_of: RoleFinder, origin: Origin) -> None:
    """A role's name takes that role. The name of a column replaces its cells, and keeps its roles."""
    roles: list[str | None] = [name] if name in ROLES else [*roles_of(values.iloc[:1].to_frame(name), str(origin))]
    if name == "trial":
        rows.frame = rows.frame.drop(columns=IN_FILE, errors="ignore")
    if rows.has(name) and name not in roles:
        ours = rows.find(name)
        twins = [role for role in rows.origins if role in rows and rows.column_of(role) == rows.spelling(ours)]
        for column in {ours, *twins}:
            rows.frame[column] = values
        return
    for role in roles or [None]:
        is_free = role is not None and (role == name or rows.is_vacant(role))
        rows.add(name, values, role if is_free else None, origin)


def _check_matched(rows: Rows, lacking: Bools, keys: list[str], name: str, options: ReadOptions) -> None:
    topic = f"rows absent from {Path(name).name}"
    if lacking.any() and topic not in options.accept:
        row = lacking.argmax()
        which = " and ".join(f"{rows.spelling(column)} '{rows.cell(row, column)}'" for column in keys)
        answers = [Answer("Nothing more is known of them, so their cells are blank", {"accept": [topic]})]
        if keys == ["participant"]:
            ids = distinct(rows.frame["participant"][lacking])[1]
            test = f"{as_name(rows.spelling('participant'))} in {ids!r}"
            answers.insert(0, Answer(f"Leave out {listed(ids)}", {"drop_when": [test]}))
        raise ask(topic, f"{name} has no row for {which} ({rows.place(row)}). Add one, or say why.", answers)


def _drop(rows: Rows, dropped: Bools, options: ReadOptions) -> None:
    """The rows were no trials, so their numbers must not be left as gaps, in which people would be taken to learn."""
    if "trial" in rows:
        trial, wrong = parse(rows.frame["trial"])
        table = _people(rows, options).assign(**{IN_FILE: trial})
        for name in [name for name in (FILE, "session", "block") if name in rows]:
            if table[~dropped].duplicated().any():
                table[name] = distinct(rows.frame[name])[0]
        numbers = table.assign(gone=dropped).groupby(list(table))["gone"].all()
        before = numbers.groupby([name for name in table if name != IN_FILE]).cumsum()
        shift = table.join(before, on=list(table.columns))["gone"].to_numpy()
        if (shift[~dropped] > 0).any() and not wrong[~dropped].any():
            rows.renumber(trial - shift)
            rows.is_closed_up = True
            rows.notes.append("The trials that remain were renumbered, so that dropped rows leave no gaps.")
    else:
        rows[IN_FILE] = _counted(rows, options).to_numpy(float)
        rows.is_closed_up = True
    rows.keep(~dropped)
