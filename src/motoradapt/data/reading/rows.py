"""Rows on their way to the trial table, with what a message needs to point back into the user's files."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats, Ints, run_starts
from motoradapt.base.errors import InputError, listed, unknown
from motoradapt.base.spelling import quoted
from motoradapt.data.reading.cells import BLANKS, distinct, key, label, number_in, numbers_in, parse
from motoradapt.data.reading.expressions import as_name
from motoradapt.data.reading.options import ROLES, ReadOptions

FILE, LINE, PERSON = " file", " line", " person"
"""Columns of our own. No name from a file begins with a space."""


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
    origins: dict[str, str] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)
    overruled: bool = False
    set_aside: dict[str, str] = field(default_factory=dict)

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
    def recorded(self) -> str:
        return "error" if "error" in self else "response"

    def keep(self, which: Bools | Ints) -> None:
        self.frame = self.frame.iloc[which].reset_index(drop=True)

    def starts(self) -> Bools:
        """Each person's first row."""
        return run_starts(self[PERSON])

    def varies(self, column: str) -> bool:
        """Whether it changes within anyone's rows."""
        return bool((run_starts(pd.factorize(self.frame[column])[0]) & ~self.starts()).any())

    def rename(self, column: str, name: str) -> None:
        self.frame = self.frame.rename(columns={column: name})
        self.spellings = {text: name if ours == column else ours for text, ours in self.spellings.items()}

    def places(self) -> Ints:
        """Each row's place among the files' rows, from 0. The people of a wide table share theirs."""
        return np.unique((self[FILE].astype(np.int64) << 32) + self[LINE], return_inverse=True)[1]

    def add(self, name: str, values: pd.Series, role: str | None, origin: str) -> None:
        """A new column. One that held its role stays, under the name that it has in the file."""
        for held in ("response", "error") if role in ("response", "error") else (role,):
            if held is not None and self.origins.pop(held, "") and held in self.spellings.values():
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

    def doubt(self, message: str, options: ReadOptions, column: str | None = None) -> None:
        """Refuse what is probably a misreading, unless the user has settled it. `column` is what raised the doubt."""
        ignored = column is not None and is_ignored(self.spelling(column), options)
        if not ignored and not options.as_is:
            otherwise = "If the reading is right after all, add --as-is."
            if column is not None and column not in self.origins:
                otherwise = f"If the column means nothing of the kind, add --ignore {quoted(self.typed(column))}."
            raise InputError(f"{message} {otherwise}")
        self.overruled = True
        self.notes += [] if ignored else [f"Doubt: {message}"]

    def typed(self, column: str) -> str:
        """A column's name for an option. Punctuation does not count there, so what could trip a shell is left out."""
        return typed(self.spelling(column))

    def spelling(self, column: str) -> str:
        return next((name for name, ours in self.spellings.items() if ours == column), column)

    def origin_of(self, role: str) -> str:
        """Unlike `spelling`, also knows the name of a column that has this as its second role."""
        named = re.fullmatch(r"'(.*)'(?: in .*)?", self.origins.get(role, ""))
        return named[1] if named and named[1] in self.spellings else self.spelling(role)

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
        _, is_joined, file = self.origins.get(column, "").partition("' in ")
        return f"{where}, column '{self.spelling(column)}'" + (f" (from {file})" if is_joined else "")

    def person(self, row: int | np.integer) -> str:
        return f"participant '{self.people[self.frame[PERSON].iloc[row]]}'"

    def trial(self, row: int | np.integer) -> str:
        return f"{self.person(row)}, trial {self.frame['trial'].iloc[row]}"

    def cell(self, row: int | np.integer, column: str) -> str:
        return label(self.frame[column].iloc[row])

    def condition(self, column: str, value: str = "") -> str:
        """`COLUMN=VALUE` as it would be typed."""
        return quoted(f"{self.typed(column)}={value}")

    def numbers(self, column: str, spared: Bools | None = None) -> Floats:
        """A column's numbers, refusing any other text outside the spared rows."""
        values, wrong = parse(self.frame[column])
        wrong = wrong if spared is None else wrong & ~spared
        if wrong.any():
            row = wrong.argmax()
            cell = self.cell(row, column)
            option = {"response": "--exclude-when", "error": "--exclude-when", "perturbation": "--clamp-when"}
            remedy = (
                f", or mark such trials, as in {option[column]} {self.condition(column, cell)}"
                if (column in option)
                else ""
            )
            if column == "perturbation" and not np.isfinite(values).any():
                formula = f"perturbation=SIZE*({as_name(self.spelling(column))}=='VALUE')"
                remedy = f", or give each word its size, as in --derive {quoted(formula)}"
            if re.fullmatch(r"[-+−]?[\d.]*,[\d.,]+", cell):
                remedy = ", or say which is the decimal mark with --decimal comma or --decimal point"
            others = f" (nor are {wrong.sum() - 1:,} more cells)" if wrong.sum() > 1 else ""
            raise InputError(f"{self.place(row, column)}: '{cell[:40]}' is not a number{others}. Correct it{remedy}.")
        return values

    def matching(self, conditions: Iterable[str], flag: str) -> Bools:
        """The rows that meet any of the conditions."""
        found = np.zeros(len(self.frame), bool)
        for condition in conditions:
            name, value, negated = split(condition)
            matches = self._matches(self.find(name), value, flag) != negated
            if not matches.any():
                self.notes.append(f"No row matches {flag} {condition}.")
            found |= matches
        return found

    def _matches(self, column: str, value: str, flag: str) -> Bools:
        cells = self.frame[column]
        ends = [number_in(end) if end else side * np.inf for end, side in zip(value.split(":"), (-1, 1), strict=False)]
        low, high = (ends[0], ends[-1]) if value and value.count(":") <= 1 else (np.nan, np.nan)
        codes: Any = slice(None)
        names: list[str] = []
        if cells.dtype.kind in "biuf":
            numbers = parse(cells)[0]
            found = np.isnan(numbers) & (value.casefold() in BLANKS)
        else:
            codes, names = distinct(cells)
            numbers = numbers_in(names)
            folded = [name.casefold() for name in names]
            kinds = ("none", "null") if column == "feedback" else ()
            wanted = [label(value).casefold()] if value else [blank for blank in BLANKS if blank not in kinds]
            found = np.isin(folded, wanted)
            if column == "participant" and found.any():
                found = np.isin(names, [value]) if value in names else found
                return np.asarray(found[codes])
        with np.errstate(invalid="ignore"):
            found = found | ((numbers >= low - abs(low) * 1e-9) & (numbers <= high + abs(high) * 1e-9))
        # A code may be absent from one file of a study, but a word that is absent is a slip.
        if not found.any() and value and (np.isnan([low, high]).any() or np.isnan(numbers).all()):
            raise unknown("value", value, names or distinct(cells)[1], f"in '{self.spelling(column)}', for {flag}")
        return np.asarray(found[codes])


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
