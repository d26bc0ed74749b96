"""A file of any supported format as one flat table. The index holds the row numbers that its owner would see."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from motoradapt.base.errors import InputError, ask, listed, unknown
from motoradapt.base.questions import Answer
from motoradapt.base.remembering import remembered
from motoradapt.data.reading.cells import is_empty, key, label
from motoradapt.data.reading.formats import limits
from motoradapt.data.reading.formats.delimited import load_delimited, with_decimal_points
from motoradapt.data.reading.formats.frames import from_arrow
from motoradapt.data.reading.formats.header import TOP_ROWS, column_names, find_header, numbered_names
from motoradapt.data.reading.formats.libraries import reading
from motoradapt.data.reading.formats.matlab import load_matlab
from motoradapt.data.reading.formats.matrices import flatten, holders
from motoradapt.data.reading.formats.r_files import load_r
from motoradapt.data.reading.formats.workbooks import load_sheets, sheet_rows, with_numbers
from motoradapt.data.reading.names import is_unnamed
from motoradapt.data.reading.options import ReadOptions

WORKBOOKS = (".xlsx", ".xlsm", ".xls")
R_FILES = (".rda", ".rdata", ".rds")
PARQUET = (".parquet", ".pq")
_MOST_OFFERED = 8
_LONGEST_EXACT = 10**15
_UNREAD = (".zip", ".gz", ".bz2", ".xz", ".7z", ".ods", ".xlsb", ".json", ".sav", ".npy", ".npz", ".pkl", ".h5", ".pdf")


def load_cells(path: Path, options: ReadOptions) -> pd.DataFrame:
    """A flat table whose text is still text, since only a column's role tells the id `007` from a number."""
    suffix = path.suffix.lower()
    if suffix in _UNREAD:
        raise InputError(f"{path} is a {suffix} file. Unpack it, or save it as CSV, Excel, MATLAB, R or Parquet.")
    if suffix in (".mat", *R_FILES):
        found = _holders(path, options)
        name = chosen_table(list(found), path, options)
        cells = from_frame(flatten(found[name], name, options, path), path)
        cells.attrs["typed"] = False
        return cells
    if suffix in WORKBOOKS:
        with reading(path, "an Excel workbook"):
            return _load_sheet(path, options)
    if suffix in PARQUET:
        with reading(path, "a Parquet file"):
            return from_frame(_load_parquet(path), path)
    with reading(path, "a table in text"):
        return _trimmed(load_delimited(path, options.decimal, options.encoding))


def tables_in(path: Path, options: ReadOptions) -> list[str]:
    """The sheets or variables that could hold trials. Other formats have none."""
    if path.suffix.lower() in WORKBOOKS:
        with reading(path, "an Excel workbook"):
            sheets = list(load_sheets(path))
            return sheets if options.variable or len(sheets) == 1 else with_numbers(path) or sheets
    return list(_holders(path, options)) if path.suffix.lower() in (".mat", *R_FILES) else []


def which_table(path: Path, names: list[str], others: Sequence[Answer] = ()) -> InputError:
    answers = [Answer(f"Only '{name}'", {"variable": (name,)}) for name in names[:_MOST_OFFERED]]
    answers += [Answer("I'll name it", {"variable": ("<name>",)}, "<name>")] * (len(names) > _MOST_OFFERED)
    text = f"{path} holds several {_kind(path)}s: {listed(names, 30)}. Which of them hold the trials?"
    return ask(f"which {_kind(path)}", text, [*others, *answers] if _kind(path) == "sheet" else [*answers, *others])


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


def _kind(path: Path) -> str:
    return "sheet" if path.suffix.lower() in WORKBOOKS else "variable"


def chosen_table(names: list[str], path: Path, options: ReadOptions) -> str:
    wanted = options.chosen_variable
    if not names:
        raise InputError(f"{path} holds no table of trials. Save the trials in it as a table or as matrices.")
    if wanted is None and len(names) > 1 and path.as_posix() in options.other_files:
        raise InputError(f"{path} holds several {_kind(path)}s: {listed(names, 30)}. Save the one to use by itself.")
    if wanted is None and len(names) > 1:
        raise which_table(path, names)
    fitting = [name for name in names if name == wanted] or [name for name in names if key(name) == key(wanted)]
    if wanted is not None and not fitting:
        raise unknown(_kind(path), wanted, names, f"in {path}")
    return (fitting or names)[0]


def _holders(path: Path, options: ReadOptions) -> dict[str, Any]:
    wanted = options.chosen_variable
    return holders(
        load_matlab(path) if path.suffix.lower() == ".mat" else load_r(path, options.encoding, wanted), wanted
    )


def _header(rows: list[list[Any]]) -> tuple[int, bool]:
    return find_header([[label(cell) for cell in row] for row in rows[:TOP_ROWS]])


def sheet_top(path: Path, name: str) -> list[str]:
    """The row at which a sheet's table begins."""
    with reading(path, "an Excel workbook"):
        rows = sheet_rows(path, name)[1]
        return [label(cell) for cell in rows[_header(rows)[0]]]


def _load_sheet(path: Path, options: ReadOptions) -> pd.DataFrame:
    name = chosen_table(tables_in(path, options), path, options)
    cells = with_decimal_points(_sheet_cells(path, name), options.decimal)
    if not options.variable and len(load_sheets(path)) > 1:
        cells.attrs["note"] = f"Read the sheet '{name}' of {path}, since no other holds numbers."
    return cells


@remembered
def _sheet_cells(path: Path, name: str) -> pd.DataFrame:
    above, rows = sheet_rows(path, name)
    start, has_header = _header(rows)
    names = column_names(rows[start], path) if has_header else numbered_names(len(rows[start]))
    cells = from_frame(pd.DataFrame(rows[start + has_header :], columns=names), path)
    cells.attrs = {"headerless": not has_header}
    return cells.set_axis(cells.index + above + start + has_header)


@remembered
def _load_parquet(path: Path) -> pd.DataFrame:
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
