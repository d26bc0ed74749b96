"""Tables as CSV that a spreadsheet cannot mistake for formulas."""

import codecs
import re
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from motoradapt.base.errors import InputError, listed

Schema = dict[str, Literal["count", "number", "switch", "label", "remark"]]
"""The kind of each column. A blank label is missing, whereas a blank remark is an empty text."""
Row = dict[str, object]
"""One row of a table that is being built."""

FORMULA = r"'*(?:[=@\t\r]|[+\-](?:$|.*[^0-9.]))"
"""Text that begins so is written after an apostrophe, which reading takes off again. Plain numbers are spared."""


def stacked(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """The tables' rows in one, which is empty if there are none."""
    pieces = list(tables)
    return pd.concat(pieces, ignore_index=True) if pieces else pd.DataFrame()


def with_columns(table: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Those of these columns that the table has."""
    return table[[name for name in names if name in table]]


def unprotected(cell: str) -> str:
    """A cell as it was before `write_csv` put an apostrophe on it."""
    return re.sub(f"(?s)^'(?={FORMULA})", "", cell)


def schema_of(table: pd.DataFrame) -> Schema:
    schema: Schema = {}
    for name, column in table.items():
        match pd.api.types.infer_dtype(column):
            case "integer":
                schema[str(name)] = "count"
            case "floating" | "mixed-integer-float" | "empty":
                schema[str(name)] = "number"
            case "boolean":
                schema[str(name)] = "switch"
            case _:
                schema[str(name)] = "remark" if (column == "").any() else "label"
    return schema


def read_cells(path: Path) -> pa.Table:
    """What `write_csv` wrote, all as text."""
    try:
        cells = pyarrow.csv.read_csv(
            path,
            parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True),
            convert_options=pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(pd.read_csv(path, nrows=0).columns, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except FileNotFoundError:
        raise InputError(f"There is no {path}, which is part of these results. Run the analysis again.") from None
    except ValueError as error:
        raise InputError(f"{path} cannot be read ({error}). Run the analysis again.") from None
    return cells.rename_columns([*map(unprotected, cells.column_names)])


def read_csv(path: Path, schema: Schema) -> pd.DataFrame:
    """A table as it was before `write_csv`, with every digit and label."""
    cells, columns = read_cells(path), {}
    if (missing := [name for name in schema if name not in cells.column_names]) or not len(cells):
        raise InputError(f"{path} has no {listed(missing) or 'rows'}. Run the analysis again.")
    for name, kind in schema.items():
        if kind in ("label", "remark"):
            text = pc.replace_substring_regex(cells[name], f"(?s)^'({FORMULA})", r"\1")
            columns[name] = text.fill_null("") if kind == "remark" else text
            continue
        try:
            columns[name] = cells[name].cast({"count": pa.int64(), "number": pa.float64(), "switch": pa.bool_()}[kind])
        except pa.ArrowInvalid as error:
            raise InputError(f"In {path}, '{name}' has been changed ({error}). Run the analysis again.") from None
    return pd.DataFrame(pa.table(columns).to_pandas())


def write_csv(path: Path, pieces: pd.DataFrame | Iterable[pd.DataFrame]) -> Schema:
    """Write a table, or its pieces one after another. Pieces must have the same columns. Returns the first's schema."""
    schema: Schema = {}
    with path.open("wb") as file:
        file.write(codecs.BOM_UTF8)  # without it, Excel shows Müller as MÃ¼ller
        for i, piece in enumerate([pieces] if isinstance(pieces, pd.DataFrame) else pieces):
            if i == 0:
                schema = schema_of(piece)
                _write_rows(file, [_as_text(pa.array([str(name)])) for name in piece.columns])
            _write_rows(file, [_column(piece.iloc[:, k]) for k in range(piece.shape[1])])
    return schema


def _write_rows(file: BinaryIO, columns: list[pa.Array]) -> None:
    table = pa.table(columns, names=[""] * len(columns))
    pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False, quoting_style=_quoting(table)))


def _column(column: pd.Series) -> pa.Array:
    if column.dtype.kind == "b":
        return pc.if_else(pa.array(column), "True", "False")
    if column.dtype.kind in "iuf":
        return pa.array(column + 0 if column.dtype.kind == "f" else column, from_pandas=True)  # no "-0"
    codes, values = pd.factorize(column)
    labels = _as_text(pa.array([str(value) for value in values], pa.string()))
    return labels.take(pa.array(codes, mask=np.asarray(codes < 0)))


def _as_text(values: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(values, f"(?s)^({FORMULA})", r"'\1")


def _quoting(table: pa.Table) -> str:
    """Arrow quotes all text or none, and files are easier on the eye with none.

    Spreadsheets may also split at semicolons and tabs, and would take what follows one for a cell.
    """
    texts = (pc.unique(column) for column in table.columns if column.type == pa.string())
    return "needed" if any(pc.any(pc.match_substring_regex(t, '[",;\t\r\n]')).as_py() for t in texts) else "none"
