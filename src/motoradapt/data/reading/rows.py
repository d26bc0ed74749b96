"""Rows on their way to the trial table, with what a message needs to point back into the user's files."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats, Ints, run_starts
from motoradapt.base.errors import InputError, ask, listed, unknown
from motoradapt.base.questions import Answer, Question, quoted
from motoradapt.data.reading.cells import BLANKS, between, distinct, equal_to, key, label, number_in, numbers_in, parse
from motoradapt.data.reading.options import ROLES, ReadOptions

FILE, LINE, PERSON = " file", " line", " person"
"""Columns of our own. No name from a file begins with a space."""
IN_FILE = " trial"
"""Each trial's number in its file, once `trial` has been renumbered."""
TO_COUNT_IN_TABLE = "To count as the trial table does, convert the files first, and give the option with that table."


@dataclass(frozen=True)
class Origin:
    """Where a role came from: a `column` of the data, one of another `source`, or such a source alone."""

    column: str = ""
    source: str = ""

    def __str__(self) -> str:
        return " in ".join(filter(None, [self.column and f"'{self.column}'", self.source]))


FILE_NAMES, EXPRESSION, THE_BLOCKS = (
    Origin(source=each) for each in ("the files' names", "an expression", "the blocks")
)


@dataclass
class Rows:
    """In `frame`, a column that has a role is named after it. `spellings` map the files' names to the frame's.

    `origins` say where each role came from, and `used` are the columns that an option or a rule has drawn on.
    `overruled` says that the user has set a doubt aside. `set_aside` becomes that of `Data`.
    """

    frame: pd.DataFrame
    files: list[str]
    spellings: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    people: list[str] = field(default_factory=list)
    origins: dict[str, Origin] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)
    overruled: bool = False
    set_aside: dict[str, Question] = field(default_factory=dict)
    is_closed_up: bool = False
    """Dropping rows has moved the numbers of the trials after them."""

    def __contains__(self, column: str) -> bool:
        return column in self.frame.columns

    def __getitem__(self, column: str) -> Any:
        return self.frame[column].to_numpy()

    def __setitem__(self, column: str, values: Any) -> None:
        """Unlike a DataFrame, takes an array without copying it."""
        self.frame[column] = pd.Series(values, self.frame.index, copy=False)

    @property
    def source(self) -> str:
        return listed(self.files, 3)

    @property
    def columns(self) -> list[str]:
        return [name for name in self.frame.columns if not name.startswith(" ")]

    @property
    def free_columns(self) -> list[str]:
        """Those without a role, as the files spell them."""
        return [self.spelling(name) for name in self.columns if name not in (*self.origins, self.spelling("session"))]

    @property
    def recorded(self) -> str:
        return "error" if "error" in self else "response"

    def keep(self, which: Bools | Ints) -> None:
        self.frame = self.frame.iloc[which].reset_index(drop=True)

    def starts(self) -> Bools:
        """Each person's first row."""
        return run_starts(self[PERSON])

    def renumber(self, numbers: Floats | Ints) -> None:
        self[IN_FILE] = self.trials_in_file()
        self["trial"] = numbers

    def trials_in_file(self) -> Floats:
        """A trial that was filled in counts back from the next row or, if that begins anew, on from the last."""
        trial = parse(self.frame["trial"])[0]
        if IN_FILE not in self:
            return trial
        own, is_filled = np.where(np.isnan(self[IN_FILE]), trial, self[IN_FILE]), self[LINE] == 0
        if not is_filled.any():
            return own
        shift = pd.Series(trial - own).mask(is_filled).groupby(self[PERSON])
        back, on = trial - shift.bfill().to_numpy(), trial - shift.ffill().to_numpy()
        return np.where((back >= min(own.min(), 1)) | np.isnan(on), back, on)

    def as_in_file(self, column: str) -> pd.Series:
        is_renumbered = column == "trial" and IN_FILE in self
        return pd.Series(self.trials_in_file(), name=column) if is_renumbered else self.frame[column]

    def varies(self, column: str) -> bool:
        """Whether it changes within anyone's rows."""
        return bool((run_starts(pd.factorize(self.frame[column])[0]) & ~self.starts()).any())

    def rename(self, column: str, name: str) -> None:
        self.frame = self.frame.rename(columns={column: name})
        self.spellings = {text: name if ours == column else ours for text, ours in self.spellings.items()}

    def places(self) -> Ints:
        """Each row's place among the files' rows, from 0. The people of a wide table share theirs."""
        return np.unique((self[FILE].astype(np.int64) << 32) + self[LINE], return_inverse=True)[1]

    def add(self, name: str, values: pd.Series, role: str | None = None, origin: Origin = EXPRESSION) -> None:
        """A new column. One that held its role stays, under the name that it has in the file."""
        for held in ("response", "error") if role in ("response", "error") else (role,):
            if held is not None and self.origins.pop(held, None) is not None and held in self.spellings.values():
                spelling = self.spelling(held)
                own = f"{spelling}_in_file" if spelling in self or spelling == name else spelling
                self.rename(held, own)
                self.used |= {own} if held in self.used else set()
            elif held is not None and held in self:
                del self.frame[held]
        self.spellings[name] = role or (f"{name}_in_file" if name in ROLES else name)
        self.frame[self.spellings[name]] = values
        self.origins |= {role: origin} if role else {}

    def is_vacant(self, role: str) -> bool:
        return not self.origins.keys() & ({"response", "error"} if role in ("response", "error") else {role})

    def ask(self, question: Question, options: ReadOptions, innocent: str, column: str | None = None) -> None:
        """Ask about what is probably a misreading, unless the user has settled it.

        `innocent` says why the reading may be right after all, unless an answer already does. `column` is what
        raised the doubt.
        """
        is_settled = question.topic in options.accept or (column and is_ignored(self.spelling(column), options))
        if not is_settled and not options.as_is:
            keep = {"accept": [question.topic]}
            if column is not None and column not in self.origins:
                keep = {"ignore": [self.typed(column)]}
            raise ask(question.topic, question.text, [*question.answers, *[Answer(innocent, keep)] * bool(innocent)])
        self.overruled = True
        self.notes += [] if is_settled else [f"Doubt: {question.text}"]

    def typed(self, column: str) -> str:
        """A column's name for an option. Punctuation does not count there, so what could trip a shell is left out."""
        return typed(self.spelling(column))

    def spelling(self, column: str) -> str:
        return next((name for name, ours in self.spellings.items() if ours == column), column)

    def column_of(self, role: str) -> str:
        """The name in the files of the column that has this role, even as its second. Empty if it is from no column."""
        return self.origins.get(role, Origin()).column

    def _named(self, name: str) -> str | None:
        known = self.spellings | {column: column for column in self.columns if column not in self.spellings}
        fitting = [name] if name in known else [spelling for spelling in known if key(spelling) == key(name)]
        return known[fitting[0]] if fitting and known[fitting[0]] in self else None

    def has(self, name: str) -> bool:
        return self._named(name) is not None

    def find(self, name: str) -> str:
        """The column that a user means, by its name in the file or by its role."""
        column = self._named(name)
        if column is None:
            raise unknown("column", name, map(self.spelling, self.columns), f"in {self.source}")
        self.used.add(column)
        return column

    def place(self, row: int | np.integer, column: str | None = None) -> str:
        line = self.frame[LINE].iloc[row]
        where = f"{self.files[self.frame[FILE].iloc[row]]}, row {line}" if line else self.trial(row)
        if not column:
            return where
        file = self.origins.get(column, Origin()).source
        return f"{where}, column '{self.spelling(column)}'" + (f" (from {file})" if file else "")

    def person(self, row: int | np.integer) -> str:
        return f"participant '{self.people[self.frame[PERSON].iloc[row]]}'"

    def trial(self, row: int | np.integer) -> str:
        number = self.cell(row, "trial")
        own = self.cell(row, IN_FILE) if IN_FILE in self and self.frame[LINE].iloc[row] else ""
        return f"{self.person(row)}, trial {number}" + (f" ({own} in its file)" if own not in ("", number) else "")

    def cell(self, row: int | np.integer, column: str) -> str:
        return label(self.frame[column].iloc[row])

    def numbers(self, column: str, spared: Bools | None = None) -> Floats:
        """A column's numbers, refusing any other text outside the spared rows."""
        values, wrong = parse(self.frame[column])
        wrong = wrong if spared is None else wrong & ~spared
        if not wrong.any():
            return values
        cell = self.cell(wrong.argmax(), column)
        others = f" (nor are {wrong.sum() - 1:,} more cells)" if wrong.sum() > 1 else ""
        text = f"{self.place(wrong.argmax(), column)}: '{cell[:40]}' is not a number{others}."
        if re.fullmatch(r"[-+−]?[\d.]*,[\d.,]+", cell):
            answers = [Answer(f"The decimal mark is a {mark}", {"decimal": mark}) for mark in ("comma", "point")]
        elif column in ("response", "error"):
            answers = [self.missing_where(cell)]
        else:
            raise InputError(f"{text} Correct it.")
        raise ask(f"{column} {cell[:40]}", f"{text} Correct it, or say what it means.", answers)

    def leave_out(self, which: Bools | Ints, text: str = "Leave out {}") -> Answer:
        """The people who have any of these rows."""
        names = distinct(self.frame["participant"].iloc[which])[1]
        return Answer(text.format(listed(names, 4)), {"select": [f"participant!={name}" for name in names]})

    def missing_where(self, value: str) -> Answer:
        return Answer("No response was recorded", {"exclude_when": [f"{self.typed(self.recorded)}={value}"]})

    def matching(self, conditions: Iterable[str], flag: str) -> Bools:
        """The rows that meet any of the conditions."""
        found = np.zeros(len(self.frame), bool)
        for condition in conditions:
            name, value, negated = split(condition)
            column = self.find(name)
            matches = self._trials_matching(value, flag) if column == "trial" else self._matches(column, value, flag)
            matches = matches != negated
            if not matches.any():
                self.notes.append(f"No row matches {flag} {condition}.")
            found |= matches
        return found

    def _matches(self, column: str, value: str, flag: str) -> Bools:
        cells, ends = self.frame[column], ends_of(value)
        if cells.dtype.kind in "biuf" and (ends or value.casefold() in BLANKS):
            return between(parse(cells)[0], *ends) if ends else np.isnan(parse(cells)[0])
        if ends or not value:
            codes, names = distinct(cells)
            if not ends:
                blanks = [blank for blank in BLANKS if column != "feedback" or blank not in ("none", "null")]
                return np.isin([name.casefold() for name in names], blanks)[codes]
            if value not in names and not np.isnan(numbers := numbers_in(names)).all():
                return between(numbers, *ends)[codes]
        return equal_to(cells, value, f"in '{self.spelling(column)}', for {flag}")

    def _trials_matching(self, value: str, flag: str) -> Bools:
        in_table = self._matches("trial", value, flag)
        if IN_FILE not in self:
            return in_table
        own, option = self.trials_in_file(), f"{flag} {quoted(f'trial={value}')}"
        found = replace(self, frame=pd.DataFrame({"trial": own}))._matches("trial", value, flag)
        if any(own.max() < end <= self["trial"].max() for end in ends_of(value) or [number_in(value)]):
            raise InputError(
                f"{option} counts as your files do, and their numbers end at {own.max():.0f}. For one session only, "
                f"mark its trials first, as in --derive \"marked=session=='NAME' and trial>20\" {flag} marked=1. "
                f"{TO_COUNT_IN_TABLE}"
            )
        self.check_counted(found, in_table, option)
        return found

    def check_counted(self, by_file: Bools, by_table: Bools, option: str) -> None:
        """Without trial numbers, only an expression that names `trial` shows that the user counts the files' rows."""
        if self.is_vacant("trial") and IN_FILE not in self.used and (by_file != by_table).any():
            text = f"{self.source} has no trial numbers, so {option} could count before or after rows are dropped and"
            in_file = Answer("It counts each person's rows as they stand in each file", {"derive": ["trial=trial"]})
            raise ask("counting", f"{text} files are joined. {TO_COUNT_IN_TABLE} Otherwise:", [in_file])


def ends_of(value: str) -> tuple[float, float] | None:
    """Those of a range `LOW:HIGH`, of which either may be left open, or of one such as `11-40`."""
    low, colon, high = re.sub(r"^(\d+) ?[-–] ?(\d+)$", r"\1:\2", value).partition(":")
    ends = number_in(low) if low else -np.inf, number_in(high) if high else np.inf
    return ends if colon and not np.isnan(ends).any() else None


def is_ignored(name: str, options: ReadOptions) -> bool:
    return key(name) in map(key, options.ignore)


def typed(name: str) -> str:
    return re.sub(r"""["'$`!%=,\\]""", "", name).strip() or name


def split(condition: str) -> tuple[str, str, bool]:
    """The column, the value, and whether the condition is `!=`."""
    name, value = condition.split("=", 1)
    return name.removesuffix("!").strip(), value, name.endswith("!")


def positions(starts: Bools) -> Ints:
    """Each row's place in its run, from 0."""
    index = np.arange(len(starts))
    return index - np.maximum.accumulate(np.where(starts, index, 0))


def first_in_run(values: Floats, starts: Bools) -> Floats:
    """For each row, the first nonzero value of its run, or 0."""
    run = np.cumsum(starts) - 1
    nonzero = np.flatnonzero(values)
    nonzero = nonzero[run_starts(run[nonzero])]
    first = np.zeros(run[-1] + 1)
    first[run[nonzero]] = values[nonzero]
    return np.take(first, run)
