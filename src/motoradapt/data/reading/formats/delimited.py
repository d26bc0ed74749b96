"""CSV and its relatives, as text cells. The index holds each row's line in the file."""

import codecs
import csv
import io
import re
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from motoradapt.base.errors import InputError
from motoradapt.base.numbers import counted
from motoradapt.base.remembering import remembered
from motoradapt.base.tables import unprotected
from motoradapt.data.reading.cells import POOL, empty_rows, label
from motoradapt.data.reading.formats import limits
from motoradapt.data.reading.formats.header import TOP_ROWS, column_names, find_header, numbered_names
from motoradapt.data.reading.formats.libraries import WIDE_ENCODINGS, codec_named, which_encoding
from motoradapt.data.reading.names import is_known

_MARKS = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_MARKS |= {codecs.BOM_UTF8: "utf-8"}
_LONGEST_LINE = 1 << 22
_SHORT_FILE = 100_000
_NOT_A_ROW = re.compile(r'[\s,;|"\x1a]*|```.*|#.*')
_DECIMAL_COMMA = r"\s*[-+−]?[0-9]*,[0-9]+(?:[eE][-+]?[0-9]+)?\s*°?\s*"
_SPACE = "[ \u00a0\u202f]"
_THOUSANDS = r"\s*[-+−]?[1-9][0-9]{0,2}(?:%s[0-9]{3})+%s\s*"


def load_delimited(path: Path, decimal: str | None, encoding: str | None) -> pd.DataFrame:
    frame, separator, quoted = _parsed(path, encoding)
    return with_decimal_points(frame, decimal, likely=separator == ";") if separator != "," or quoted else frame


@remembered
def _parsed(path: Path, encoding: str | None) -> tuple[pd.DataFrame, str, bool]:
    """The cells, their separator, and whether any are quoted."""
    lines, encoding, marks = _survey(path, encoding)
    limits.check(lines - 1, limits.ROWS, "rows", path)
    quoted = '"' in marks
    with path.open(encoding=encoding) as file:
        top = [line.lstrip("\ufeff") for line in islice(iter(lambda: file.readline(_LONGEST_LINE), ""), TOP_ROWS)]
    limits.check(max(map(len, top), default=0) + 1, _LONGEST_LINE, "characters in a line", path)
    if all(_NOT_A_ROW.fullmatch(line.strip()) for line in top):
        raise InputError(f"{path} is empty. Save the table again, with a header and a row for each trial.")
    if sum(line.count("\0") for line in top) > sum(map(len, top)) / 4:
        with path.open("rb") as raw:
            raise which_encoding(path, raw.read(160), WIDE_ENCODINGS)
    separator, width = _separator(top)
    limits.check_shape(lines - 1, width, path)
    first, names, has_header = _header(top[: 10 + 100_000 // width], separator, width, path)
    frame = _body(path, encoding, separator, quoted, first, _column_types(names, top[first:], separator))
    if quoted:
        _check_quotes(frame, separator, path)
    if width > 1 and lines < _SHORT_FILE and empty_rows(frame).any():
        # A line without separators is no row, while one of bare separators may be a trial with nothing recorded.
        with path.open(encoding=encoding) as file:
            blank = frame.index.isin([i + 1 for i, line in enumerate(file) if line == "\n"])
        frame = frame[~(blank & empty_rows(frame))]
    frame = _unprotected(frame) if "'" in marks else frame
    frame.attrs = {"headerless": not has_header, "encoding": encoding}
    return frame, separator, quoted


def _survey(path: Path, given: str | None) -> tuple[int, str, set[str]]:
    """The number of lines, the encoding, and which kinds of quote occur. Without them there is less to look for."""
    lines, marks = 0, set[str]()
    with path.open("rb") as file:
        marked = next((name for mark, name in _MARKS.items() if file.peek().startswith(mark)), None)
        for piece in limits.pieces(file):
            lines += piece.count(b"\n") or piece.count(b"\r")
            marks |= {mark for mark in "'\"" if mark.encode() in piece}
    # Statistical detectors misread a table of numbers with one Müller in it, so the order is fixed.
    fitting = (name for name in ("utf-8", "cp1252") if _decodes(path, name))
    return lines, codec_named(given or marked or next(fitting, "latin-1")), marks


def _decodes(path: Path, encoding: str) -> bool:
    try:
        with path.open("rb") as file:
            return all(codecs.iterdecode(limits.pieces(file), encoding))
    except UnicodeDecodeError:
        return False


def _split(line: str, separator: str) -> list[str]:
    line = re.sub(r"\s+", " ", line.strip()) if separator == " " else line
    return next(csv.reader([line.replace("\0", "")], delimiter=separator), [])


def _separator(top: list[str]) -> tuple[str, int]:
    """The separator, and how many cells it cuts a row into. Commas may be decimal marks, so they come late."""
    lines = [line for line in top if not _NOT_A_ROW.fullmatch(line.strip())]
    fitting: dict[tuple[str, int], int] = {}
    for separator in "\t;|, ":
        rows = [row for line in reversed(lines) if separator in line and len(row := _split(line, separator)) > 1]
        if rows and not (separator == " " and fitting):
            width = Counter(map(len, rows)).most_common(1)[0][0]
            known = max(sum(map(is_known, row[:50])) for row in rows if len(row) == width)
            if known > 1 or len(rows) > len(lines) / 2:
                fitting[separator, width] = known * (known > 1)
    return max(fitting, key=fitting.__getitem__, default=("\t", 1))


def _header(top: list[str], separator: str, width: int, path: Path) -> tuple[int, list[str], bool]:
    """The number of lines before the data, the columns' names, and whether the file gave them."""
    rows = [[label(cell) for cell in _split(line, separator)] for line in top]
    for i, row in enumerate(rows):
        if separator in "\t " and len(row) == width - 1 and top[i].startswith('"'):
            rows[i] = ["", *row]  # R leaves out the corner above its row names
        elif len(row) > width and not any(row[width:]):
            rows[i] = row[:width]
        elif len(row) == width - 1 > 1 and top[-1].rstrip("\r\n").endswith(separator):
            rows[i] = [*row, ""]
    table = [row if len(row) == width else [] for row in rows]
    start, has_header = find_header(table)
    above = [i for i in range(start) if not _NOT_A_ROW.fullmatch(top[i].strip())]
    named = [i for i in above if sum(map(is_known, rows[i])) > 1 + sum(map(is_known, table[start]))]
    if named or (above and not has_header):
        line = (named or above)[-1]
        raise InputError(
            f"{path}: line {line + 1} has {counted(len(rows[line]), 'cell')}, but the rows below it have {width}. "
            "Give every column a name. If commas are decimal marks, separate the cells by semicolons."
        )
    return start + has_header, column_names(table[start], path) if has_header else numbered_names(width), has_header


def _column_types(names: list[str], lines: list[str], separator: str) -> dict[str, Any]:
    """Most columns repeat a few values, which are then kept and parsed once. Measurements do not."""
    top = [row for line in lines[:20] if len(row := _split(line, separator)) == len(names)] or [[""] * len(names)]
    measured = [
        sum("." in cell or "," in cell for cell in set(cells)) > len(top) / 2 for cells in zip(*top, strict=True)
    ]
    repeated = pa.dictionary(pa.int32(), pa.string())
    return {name: pa.large_string() if varied else repeated for name, varied in zip(names, measured, strict=True)}


def _body(path: Path, encoding: str, separator: str, quoted: bool, first: int, types: dict[str, Any]) -> pd.DataFrame:
    names = list(types)
    skipped: list[int] = []
    ragged: list[Any] = []

    def on_ragged(row: Any) -> str:
        if _NOT_A_ROW.fullmatch(row.text.strip()):
            skipped.append(row.number)
            return "skip"
        ragged.append(row)
        return "error"

    source: Any = pa.OSFile(str(path), memory_pool=POOL)
    if separator == " ":
        aligned = re.sub(r"(?m)^[ \t]+|[ \t]+$", "", path.read_text(encoding=encoding))
        source, encoding = io.BytesIO(re.sub(r"[ \t]+", " ", aligned).encode()), "utf-8"
    try:
        with source:
            table = pyarrow.csv.read_csv(
                source,
                pyarrow.csv.ReadOptions(
                    use_threads=False,
                    block_size=max(1 << 20, 100 * len(names)),
                    skip_rows=first,
                    column_names=names,
                    encoding=encoding,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=separator,
                    newlines_in_values=quoted,
                    ignore_empty_lines=False,
                    invalid_row_handler=on_ragged,
                ),
                pyarrow.csv.ConvertOptions(column_types=types),
                memory_pool=POOL,
            )
    except pa.ArrowInvalid as error:
        if ragged:
            raise InputError(
                f"{path}: line {ragged[0].number} has {counted(ragged[0].actual_columns, 'cell')}, but the table has "
                f"{len(names)} columns. Mend that line. If commas are decimal marks, separate cells by semicolons."
            ) from None
        if "Empty CSV" not in str(error) and "Could not skip" not in str(error):
            raise
        return pd.DataFrame(columns=names)
    frame: pd.DataFrame = table.to_pandas(memory_pool=POOL)
    lines = pd.RangeIndex(first + 1, first + 1 + len(frame) + len(skipped))
    return frame.set_axis(lines.delete(np.array(skipped) - first - 1) if skipped else lines)


def _check_quotes(frame: pd.DataFrame, separator: str, path: Path) -> None:
    """A quote that is never closed makes one cell of all the rows after it."""
    swallowed = rf"[\r\n](?:[^\r\n]*?[{separator}]){{{min(frame.shape[1] - 1, 20)}}}"
    for name in _columns_with(frame, swallowed):
        line = frame.index[frame[name].str.contains(swallowed)][0]
        raise InputError(f"{path}: a quote on line {line}, in column '{name}', is not closed. Close or remove it.")


def _unprotected(frame: pd.DataFrame) -> pd.DataFrame:
    """Without the apostrophes that keep a spreadsheet from taking text for a formula."""
    for name in _columns_with(frame, "^'"):
        frame[name] = frame[name].astype("category").map(unprotected)
    return frame.rename(columns=unprotected)


def _columns_with(frame: pd.DataFrame, pattern: str) -> list[str]:
    """The columns of text in which some cell matches."""
    found = []
    for name, column in frame.items():
        cells = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
        if isinstance(cells.dtype, pd.StringDtype):
            text = pa.array(cells.array)
            found += [str(name)] if pc.any(pc.match_substring_regex(text, pattern)).as_py() else []
    return found


def with_decimal_points(frame: pd.DataFrame, decimal: str | None, likely: bool = False) -> pd.DataFrame:
    """Text cells with commas made points, if some number shows that they are decimal marks: 0,5 does, 1,234 not."""
    frame, commas = frame.copy(deep=False), {}
    for name in _columns_with(frame, ","):
        frame[name] = frame[name].astype("str")
        # Spaces between thousands say nothing of the decimal mark.
        if (spaced := frame[name].str.fullmatch(_THOUSANDS % (_SPACE, ",[0-9]+"))).any():
            frame[name] = frame[name].mask(spaced, frame[name].str.replace(_SPACE, "", regex=True))
        commas[name] = frame[name][frame[name].str.contains(",", regex=False)]
    if decimal == "point":
        for name in commas:
            grouped = frame[name].str.fullmatch(_THOUSANDS % (",", r"(?:\.[0-9]+)?"))
            frame[name] = frame[name].mask(grouped, frame[name].str.replace(",", ""))
        return frame
    numeric = {name: cells[cells.str.fullmatch(_DECIMAL_COMMA)] for name, cells in commas.items()}
    if decimal or likely or any(not cells.str.fullmatch(_THOUSANDS % (",", "")).all() for cells in numeric.values()):
        for name in [name for name, cells in numeric.items() if len(cells) > len(commas[name]) / 2]:
            grouped = frame[name].str.fullmatch(_THOUSANDS % (r"\.", "(?:,[0-9]+)?"))
            if decimal or not grouped.any():
                cells = frame[name].mask(grouped, frame[name].str.replace(".", ""))
                frame[name] = cells.mask(cells.str.fullmatch(_DECIMAL_COMMA), cells.str.replace(",", "."))
    return frame
