"""A sheet of Excel as cells. Errors, and formulas that were never calculated, are text and never blanks or zeros."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

from motoradapt.base.remembering import remembered
from motoradapt.data.reading.cells import label
from motoradapt.data.reading.formats import limits
from motoradapt.data.reading.formats.header import TOP_ROWS, is_number

Place = tuple[int, int]

UNCALCULATED = "#UNCALCULATED!"
"""Stands for a formula whose value is not in the file, as when a program wrote it and no spreadsheet has saved it."""
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")


@remembered
def load_sheets(path: Path) -> dict[str, Any]:
    """Those that are not empty, by name."""
    from python_calamine import CalamineWorkbook

    limits.check_workbook(path)
    with CalamineWorkbook.from_path(path) as book:
        return {name: sheet for name in book.sheet_names if (sheet := book.get_sheet_by_name(name)).start}


def with_numbers(path: Path) -> list[str]:
    """Those that could hold trials, as a sheet of notes cannot. Numbers may be typed as text, or be formulas."""

    def has_number(name: str) -> bool:
        cells = (label(cell) for row in sheet_rows(path, name)[1] for cell in row)
        return any(cell == UNCALCULATED or is_number(cell) for cell in cells)

    return [name for name, sheet in load_sheets(path).items() if sheet.height > TOP_ROWS or has_number(name)]


@remembered
def sheet_rows(path: Path, name: str) -> tuple[int, list[list[Any]]]:
    """How many empty rows lie above the cells, and the cells."""
    from python_calamine import CellError

    sheet = load_sheets(path)[name]
    limits.check_shape(sheet.height, sheet.width, path, limits.SHEET_CELLS)
    rows = sheet.to_python(preserve_errors=True)
    for i in [i for i, row in enumerate(rows) if CellError in map(type, row)]:
        rows[i] = [cell.value if isinstance(cell, CellError) else cell for cell in rows[i]]
    places = _uncalculated(path, sheet.name)
    if not places:
        return sheet.start[0], rows
    # Without values, they may lie outside the rectangle that was read.
    down, across = (range(min(ends), max(ends) + 1) for ends in zip(*places, sheet.start, sheet.end, strict=True))
    limits.check_shape(len(down), len(across), path, limits.SHEET_CELLS)
    cells = {(i, j): cell for i, row in enumerate(rows, sheet.start[0]) for j, cell in enumerate(row, sheet.start[1])}
    cells |= dict.fromkeys(places, UNCALCULATED)
    return down.start, [[cells.get((i, j), "") for j in across] for i in down]


def _uncalculated(path: Path, name: str) -> list[Place]:
    if not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        part = _part_of(archive, book, name)
        with archive.open(part) as sheet:
            if not any(map(_FORMULA.search, limits.overlapping_pieces(sheet))):
                return []
        with archive.open(part) as sheet:
            values = dict(_formula_values(sheet))
    # XlsxWriter, which pandas uses, saves 0 for every formula and asks Excel to calculate on opening.
    asks = any(found.get("fullCalcOnLoad") in ("1", "true") for found in book.findall("{*}calcPr"))
    if asks and set(values.values()) == {"0"}:
        return list(values)
    return [place for place, value in values.items() if value is None]


def _part_of(archive: zipfile.ZipFile, book: ElementTree.Element, name: str) -> str:
    sheet = next(sheet for sheet in book.findall("{*}sheets/{*}sheet") if sheet.get("name") == name)
    identity = next(value for attribute, value in sheet.items() if attribute.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == identity)
    wanted = posixpath.normpath(posixpath.join("/xl", target))[1:].casefold()
    return next(part for part in archive.namelist() if part.replace("\\", "/").casefold() == wanted)


def _formula_values(sheet: IO[bytes]) -> Iterator[tuple[Place, str | None]]:
    """Rows and cells need not say where they are. They then follow the one before."""
    down = -1
    for _, row in ElementTree.iterparse(sheet):
        if row.tag.rpartition("}")[2] != "row":
            continue
        down, across = int(row.get("r", down + 2)) - 1, -1
        for cell in row:
            letters = cell.get("r", "").rstrip("0123456789")
            across = limits.column_number(letters) - 1 if letters else across + 1
            inside = {child.tag.rpartition("}")[2]: child.text for child in cell}
            if "f" in inside:
                is_text = "is" in inside or (cell.get("t") == "str" and "v" in inside)
                yield (down, across), inside.get("v") or ("" if is_text else None)
        row.clear()
