"""Workbooks with a sheet for each person, group or session. A sheet is then a file, and its workbook the folder."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

import pandas as pd

from motoradapt.base.errors import InputError, ask, listed, unknown
from motoradapt.base.questions import Answer
from motoradapt.data.reading.formats.loading import WORKBOOKS, load_cells, sheet_top, tables_in, which_table
from motoradapt.data.reading.formats.paths import for_file
from motoradapt.data.reading.formats.workbooks import load_sheets, sheet_rows
from motoradapt.data.reading.names import is_known
from motoradapt.data.reading.options import ReadOptions

_UNITS = ("participant", "group", "session")


def as_files(paths: list[Path], options: ReadOptions) -> ReadOptions:
    """The options that say of files what `each_sheet` says of sheets."""
    outer, inner = options.each_file, options.each_sheet
    if not inner:
        return options
    if options.name_pattern or outer == inner:
        return replace(options, each_file=outer or inner)
    if outer:
        joined = "session" if outer == "session" else inner
        return replace(options, each_file=joined, name_pattern=f"{{{outer}}}/{{{inner}}}")
    if len(paths) > 1 and inner != "participant":
        units = [unit for unit in _UNITS if unit != inner and (unit, inner) != ("participant", "group")]
        answers = [Answer(f"Each file is a {unit}", {"each_file": unit}) for unit in units]
        answers.append(Answer(f"They only hold further {inner}s", {"each_file": inner}))
        raise ask("each workbook", f"Each sheet is a {inner}. What is each of the {len(paths):,} files?", answers)
    return replace(options, each_file=inner)


def named_tables(paths: list[Path], options: ReadOptions) -> Iterator[tuple[str, pd.DataFrame, ReadOptions]]:
    """Each file's or sheet's name, cells and own options."""
    for position, path in enumerate(paths):
        if options.each_sheet:
            chosen = _selected(path, options)
            every = load_sheets(path) if path.suffix.lower() in WORKBOOKS else ()
            for sheet in chosen:
                own = replace(options, variable=(sheet,))
                cells = load_cells(path, own)
                if others := [name for name in every if name not in chosen]:
                    cells.attrs["note"] = f"Sheets of {path} that were not read: {listed(others, 30)}."
                yield str(path / sheet), cells, own
            continue
        own = for_file(options, position)
        if not own.variable and len(names := tables_in(path, own)) > 1:
            raise which_table(path, names, _each_sheet(path, names))
        yield str(path), load_cells(path, own), own


def _selected(path: Path, options: ReadOptions) -> list[str]:
    names = tables_in(path, replace(options, variable=()))
    if not names:
        raise InputError(f"{path} has no sheets with trials. Leave out --each-sheet, or give --each-file in its place.")
    chosen: list[str] = []
    for pattern in options.variable or ["*"]:
        fitting = [name for name in names if name == pattern or fnmatchcase(name.casefold(), pattern.casefold())]
        if not fitting:
            raise unknown("sheet", pattern, names, f"in {path}")
        chosen += fitting
    return list(dict.fromkeys(chosen))


def other_sheets(path: Path, options: ReadOptions) -> tuple[str, ...]:
    """Those that are not read as trials. Sheets of mere text count only if no other is left."""
    with_numbers = tables_in(path, replace(options, variable=()))
    taken = _selected(path, options) if with_numbers else []
    every = load_sheets(path) if path.suffix.lower() in WORKBOOKS else ()
    return tuple(name for name in with_numbers if name not in taken) or tuple(n for n in every if n not in taken)


def _each_sheet(path: Path, names: list[str]) -> list[Answer]:
    """Sheets with other columns than the rest, such as one of ages, may have to be left out."""
    answers = [Answer(f"Each is a {unit}", {"each_sheet": unit}) for unit in _UNITS]
    if path.suffix.lower() not in WORKBOOKS:
        return answers
    columns = {name: frozenset(filter(is_known, sheet_top(path, name))) for name in names}
    usual = Counter(columns.values()).most_common(1)[0][0]
    alike = tuple(name for name in names if columns[name] == usual)
    but = f"Each but {listed(name for name in names if name not in alike)}"
    if len(names) == 2 and len(alike) == 1:
        people, trials = sorted(names, key=lambda name: len(sheet_rows(path, name)[1]))
        joined = {"variable": (trials,), "join": [path.as_posix()]}
        return [Answer(f"'{trials}' does, and '{people}' is a table of groups or ages", joined), *answers]
    if not 1 < len(alike) < len(names):
        return answers
    return [Answer(f"{but} is a {unit}", {"each_sheet": unit, "variable": alike}) for unit in _UNITS] + answers
