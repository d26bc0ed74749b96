"""A file of any supported format as one flat table. The index holds the row numbers that its owner would see."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from motoradapt.base.errors import InputError, listed, unknown
from motoradapt.data.reading.cells import is_empty, key, label
from motoradapt.data.reading.formats import limits
from motoradapt.data.reading.formats.delimited import load_delimited, with_decimal_points
from motoradapt.data.reading.formats.frames import from_arrow
from motoradapt.data.reading.formats.header import TOP_ROWS, column_names, find_header, numbered_names
from motoradapt.data.reading.formats.libraries import importing, reading
from motoradapt.data.reading.formats.matlab import load_matlab
from motoradapt.data.reading.formats.matrices import flatten, holders
from motoradapt.data.reading.formats.r_files import load_r
from motoradapt.data.reading.formats.workbooks import load_sheets, sheet_rows, with_numbers
from motoradapt.data.reading.names import is_unnamed
from motoradapt.data.reading.options import ReadOptions

WORKBOOKS = (".xlsx", ".xlsm", ".xls")
R_FILES = (".rda", ".rdata", ".rds")
PARQUET = (".parquet", ".pq")
_LONGEST_EXACT = 10**15
_UNREAD = (".zip", ".gz", ".bz2", ".xz", ".7z", ".ods", ".xlsb", ".json", ".sav", ".npy", ".npz", ".pkl", ".h5", ".pdf")


def load_cells(path: Path, options: ReadOptions) -> pd.DataFrame:
    """A flat table whose text is still text, since only a column's role tells the id `007` from a number."""
    suffix = path.suffix.lower()
    if suffix in _UNREAD:
        raise InputError(f"{path} is a {suffix} file. Unpack it, or save it as CSV, Excel, MATLAB, R or Parquet.")
    if suffix == ".mat":
        return _from_variables(load_matlab(path), path, options)
    if suffix in R_FILES:
        return _from_variables(load_r(path, options.encoding, options.chosen_variable), path, options)
    if suffix in WORKBOOKS:
        with reading(path, "an Excel workbook"):
            return _trimmed(_load_sheet(path, options))
    if suffix in PARQUET:
        with reading(path, "a Parquet file"):
            return from_frame(_load_parquet(path), path)
    with reading(path, "a table in text"):
        return _trimmed(load_delimited(path, options.decimal, options.encoding))


def from_frame(frame: pd.DataFrame, source: object) -> pd.DataFrame:
    """A DataFrame as if it came from a file. The original is left as it is."""
    limits.check_shape(*frame.shape, source)
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    cells = frame.reset_index(levels) if levels else frame
    cells = cells.set_axis(column_names(list(cells.columns), source), axis=1).set_axis(pd.RangeIndex(1, len(cells) + 1))
    for name in [name for name, kind in cells.dtypes.items() if pd.api.types.is_object_dtype(kind)]:
        cells[name] = pd.array([label(cell) for cell in cells[name]], dtype="str")
    for name in [name for name, kind in cells.dtypes.items() if kind.kind in "iu"]:
        # Such an id would lose its last digits wherever it met a blank or a decimal.
        if (cells[name] >= _LONGEST_EXACT).any():
            cells[name] = pd.array(pa.array(cells[name]).cast(pa.string()), dtype="str")
        elif pd.api.types.is_extension_array_dtype(cells[name]):
            cells[name] = cells[name].to_numpy()
    cells.attrs = {"headerless": isinstance(frame.columns, pd.RangeIndex)} | frame.attrs
    return _trimmed(cells)


def _trimmed(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.drop(columns=[name for name in cells if is_unnamed(str(name)) and is_empty(cells[name]).all()])


def _chosen(names: Iterable[str], wanted: str | None, kind: str, path: Path) -> str:
    choices = list(names)
    if not choices:
        raise InputError(f"{path} holds no table of trials. Save the trials in it as a table or as matrices.")
    if wanted is None and len(choices) > 1:
        raise InputError(f"{path} holds several {kind}s: {listed(choices, 30)}. Choose one with --variable NAME.")
    fitting = [name for name in choices if name == wanted] or [name for name in choices if key(name) == key(wanted)]
    if wanted is not None and not fitting:
        raise unknown(kind, wanted, choices, f"in {path}")
    return (fitting or choices)[0]


def _from_variables(variables: dict[str, Any], path: Path, options: ReadOptions) -> pd.DataFrame:
    found = holders(variables, options.chosen_variable)
    name = _chosen(found, options.chosen_variable, "variable", path)
    cells = from_frame(flatten(found[name], name, options, path), path)
    cells.attrs["typed"] = False
    return cells


def _load_sheet(path: Path, options: ReadOptions) -> pd.DataFrame:
    sheets = load_sheets(path)
    choices = sheets if options.chosen_variable or len(sheets) == 1 else with_numbers(sheets, path) or sheets
    sheet = sheets[_chosen(choices, options.chosen_variable, "sheet", path)]
    above, rows = sheet_rows(sheet, path)
    start, has_header = find_header([[label(cell) for cell in row] for row in rows[:TOP_ROWS]])
    names = column_names(rows[start], path) if has_header else numbered_names(len(rows[start]))
    cells = from_frame(pd.DataFrame(rows[start + has_header :], columns=names), path)
    cells = with_decimal_points(cells.set_axis(cells.index + above + start + has_header), options.decimal)
    cells.attrs = {"headerless": not has_header}
    if len(choices) < len(sheets):
        cells.attrs["note"] = f"Read the sheet '{sheet.name}' of {path}, since no other holds numbers."
    return cells


def _load_parquet(path: Path) -> pd.DataFrame:
    with importing("pyarrow", path):
        import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        about = file.metadata
        limits.check_shape(about.num_rows, about.num_columns, path)
        size = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
        limits.check(size, limits.UNPACKED_BYTES, "bytes when unpacked", path)
        pieces, size = [], 0
        # Repeated text is stored once, so only reading shows its size.
        for piece in file.iter_batches(batch_size=4096):
            pieces.append(piece)
            size += piece.nbytes
            limits.check(size, limits.UNPACKED_BYTES, "bytes when unpacked", path)
        return from_arrow(pa.Table.from_batches(pieces, file.schema_arrow))
