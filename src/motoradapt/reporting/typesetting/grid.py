"""A table of results as cells to be read: one layout for the page, LaTeX and Word.

A heading or cell that is already `Rich` is left as it is, so users' text need never be taken for one of our names.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from motoradapt.base.tables import FORMULA, with_columns
from motoradapt.reporting.typesetting import digits
from motoradapt.reporting.typesetting.labels import Heading, heading, label, symbol
from motoradapt.reporting.typesetting.rich import Rich, joined, marked, rich

_ESTIMATES = ("estimate", "difference", "unexplained", "reliability", "r", "mean")
"""Plain `lower` and `upper` belong to the first of these that a table has."""
_LABELS = ("model", "true_model", "paradigm", "participant", "column", "parameter", "measure", "term", "group")
_REMARKS = ("note", "flags")
_NAMING: dict[Hashable, Callable[[str], Rich]] = {"parameter": symbol, "measure": label}
_PROSE, _PAGE = 32, 108
"""In characters: the width at which a column wraps, and that of a printed page."""


@dataclass(frozen=True)
class Column:
    name: Hashable
    heading: Rich
    cells: list[Rich]
    is_number: bool

    @cached_property
    def longest(self) -> int:
        """The characters in its longest cell, or word of its heading."""
        return max(len(str(text)) for text in (*self.cells, *self.heading.words()))

    @property
    def style(self) -> str:
        return "number" if self.is_number else "prose" if self.longest > _PROSE else ""


@dataclass(frozen=True, eq=False)
class Grid:
    """`titles` holds, for each row that starts a model's part of the table, the name to set above it."""

    caption: Rich
    columns: list[Column]
    titles: dict[int, Rich]
    notes: Rich
    source: pd.DataFrame

    @property
    def rows(self) -> list[tuple[Rich, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))

    @cached_property
    def plain(self) -> list[str]:
        """The headings and each row as a spreadsheet takes them: between tabs, with one bare number to a cell."""
        rows: list[Iterable[Any]] = [self.source.columns, *self.source.itertuples(index=False)]
        return ["\t".join(map(_plain, row)) for row in rows]

    def parts(self) -> list["Grid"]:
        """Its columns in tables that each fit across a page, and each begin with those that name the rows."""

        def width(columns: list[Column]) -> int:
            return sum(2 + (_PROSE if each.style == "prose" else each.longest) for each in columns)

        names = self.columns[:1]
        for column in self.columns[1:]:
            if column.name not in _LABELS or width([*names, column]) > _PAGE / 2:
                break
            names.append(column)
        parts = [[*names]]
        for column in self.columns[len(names) :]:
            if width([*parts[-1], column]) > _PAGE and len(parts[-1]) > len(names):
                parts.append([*names])
            parts[-1].append(column)
        return [replace(self, columns=part) for part in parts]


def _plain(value: Any) -> str:
    if isinstance(value, str | Rich):
        text = " ".join(str(value).split())
        return f"'{text}" if re.match(FORMULA + '|"', text) else text
    return "" if pd.isna(value) else f"{value:z.7g}" if isinstance(value, float) else str(value)


def typeset(table: pd.DataFrame, caption: Rich | str = "", in_full: bool = False) -> Grid:
    """Each estimate joins its interval. Unless `in_full`, a table is also made narrow enough for a page."""
    columns, titles, notes = [*_columns(table)], dict[int, Rich](), list[Rich]()
    columns = [column for column in columns if any(column.cells)] or columns
    if not in_full:
        if len(columns) > 1 and columns[0].name == "model" and columns[1].name in _LABELS:
            names = columns.pop(0).cells
            titles = {i: name for i, name in enumerate(names) if not i or name != names[i - 1]}
        columns = _without_repeats(columns, titles)
        for i, column in enumerate(columns):
            if column.name in _REMARKS:
                said = {
                    text: str(n) for n, text in enumerate(dict.fromkeys(filter(None, column.cells)), len(notes) + 1)
                }
                columns[i] = Column("note", rich("Note"), [rich(said.get(text, "")) for text in column.cells], True)
                notes += [marked("({}) {}.", n, text) for text, n in said.items()]
    known = [found for column in columns if (found := _known(column.name)) and found.meaning]
    meanings = joined((marked(f"{found.text}, {found.meaning}") for found in known), "; ")
    return Grid(rich(caption), columns, titles, joined([meanings and meanings + ".", *notes]), table)


def _known(name: Hashable) -> Heading | None:
    return heading(name) if isinstance(name, str) else None


def _limits(names: Sequence[Hashable]) -> dict[Hashable, tuple[str, str, str]]:
    """For each column that has limits, their columns and their heading."""
    found = {name: (f"{name}_lower", f"{name}_upper", "95% CI") for name in names if isinstance(name, str)}
    if estimate := next((name for name in _ESTIMATES if name in names), None):
        found[estimate] = found[estimate] if found[estimate][0] in names else ("lower", "upper", "95% CI")
    found |= {"posterior_median": ("lower", "upper", "95% CrI"), "prior_median": ("lower", "upper", "95%")}
    found["median"] = ("quartile_1", "quartile_3", "quartiles")
    return {name: own for name, own in found.items() if {name, *own[:2]} <= set(names)}


def _columns(table: pd.DataFrame) -> Iterator[Column]:
    limits = _limits(list(table.columns))
    merged = {name for own in limits.values() for name in own[:2]}
    for name, values in table.items():
        if name in merged:
            continue
        title = name if isinstance(name, Rich) else label(str(name))
        if name in limits and table[limits[name][0]].notna().any():
            lower, upper, kind = limits[name]
            yield Column(name, title + f" [{kind}]", _intervals(table, [name, lower, upper]), True)
        else:
            is_number = values.dtype.kind in "iuf"
            yield Column(name, title, [cell(name, value) for value in values.tolist()], is_number)


def _intervals(table: pd.DataFrame, names: list[Any]) -> list[Rich]:
    """The groups of one parameter get the same digits, so that they can be compared at a glance."""
    numbers = table[names].to_numpy(dtype=float).tolist()
    is_grouped = "group" in table and "parameter" in table and "participant" not in table
    kinds = [*map(tuple, with_columns(table, ["model", "parameter"]).to_numpy())] if is_grouped else range(len(table))
    most: dict[Hashable, int] = {}
    for kind, row in zip(kinds, numbers, strict=True):
        most[kind] = max(most.get(kind, 0), digits.places(*row) or 0)
    return [digits.interval(a, low, high, most[kind]) for kind, (a, low, high) in zip(kinds, numbers, strict=True)]


def cell(name: Hashable, value: Any) -> Rich:
    """One value of the column of that name."""
    if isinstance(value, Rich):
        return value
    if isinstance(value, str):
        return _NAMING.get(name, rich)(value)
    if isinstance(value, bool | np.bool_):
        return rich("yes" if value else "no")
    if pd.isna(value):
        return Rich()
    if not isinstance(value, float):
        return rich(str(value))
    known = _known(name)
    match known.digits if known else "usual":
        case "probability":
            return digits.probability(value)
        case "score":
            return digits.fixed(value, 1) if abs(value) >= 1 or not value else digits.fixed(value, 2)
        case "ratio":
            return digits.fixed(value, 2)
        case "near one":
            return digits.fixed(value, 3)
        case "share":
            return digits.fixed(100 * value, 0 if abs(value) >= 0.1 else 1) + "%"
    is_count = str(name).startswith(("n", "df", "won", "angle")) and value.is_integer()
    return digits.fixed(value, 0) if is_count else digits.number(value)


def _without_repeats(columns: list[Column], titles: dict[int, Rich]) -> list[Column]:
    """A leading label is left out where it, and all before it, are as in the row above."""
    repeats, shown = [i > 0 and i not in titles for i in range(len(columns[0].cells))], list(columns)
    for k, column in enumerate(columns):
        if column.name not in _LABELS:
            break
        repeats = [same and column.cells[i] == column.cells[i - 1] for i, same in enumerate(repeats)]
        shown[k] = replace(column, cells=[Rich() if same else c for same, c in zip(repeats, column.cells, strict=True)])
    return shown
