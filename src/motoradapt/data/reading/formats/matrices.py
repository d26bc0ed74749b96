"""MATLAB's and R's variables as flat tables: tables, structs, struct arrays, lists and loose matrices."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from motoradapt.base.errors import InputError, ask
from motoradapt.base.numbers import counted
from motoradapt.base.questions import Answer
from motoradapt.data.reading.cells import key
from motoradapt.data.reading.formats import limits
from motoradapt.data.reading.formats.header import column_names, numbered_names
from motoradapt.data.reading.names import candidates, is_known
from motoradapt.data.reading.options import ReadOptions

Fields = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Named:
    """A vector or matrix of R, with the names along each side that has them."""

    values: Any
    names: list[list[str] | None]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(self.values, dtype)


def holders(variables: Fields, wanted: str | None) -> Fields:
    """What could hold the trials, by name. Loose matrices belong together, under the name of any of them."""
    found: Fields = {}
    loose = {}
    for name, value in variables.items():
        records = _records(value)
        if isinstance(value, pd.DataFrame) or (records is not None and len(records) > 1):
            found[name] = value
        elif records:
            inner = holders(records[0], None if wanted is None else wanted.removeprefix(f"{name}."))
            tabular = any(isinstance(item, dict) and item.keys() <= records[0].keys() for item in inner.values())
            found |= {name: value} if tabular else {}
            found |= {f"{name}.{n}": v for n, v in inner.items() if not isinstance(v, dict) or wanted == f"{name}.{n}"}
        else:
            loose[name] = value
    arrays = sorted(((name, _array(value)) for name, value in loose.items()), key=lambda item: -item[1].size)
    if wanted in loose:
        found[str(wanted)] = loose
    elif arrays and arrays[0][1].size > 1:
        # Matrices of another shape, such as a second group's, are another set of trials.
        largest = arrays[0][1].shape
        rivals = [(name, a.shape) for name, a in arrays if a.ndim == len(largest) and max(a.shape) > max(largest) / 2]
        found |= dict.fromkeys({tuple(sorted(shape)): name for name, shape in reversed(rivals)}.values(), loose)
    return found


def flatten(holder: Any, name: str, options: ReadOptions, path: Path) -> pd.DataFrame:
    if isinstance(holder, pd.DataFrame):
        return holder.reset_index(drop=True).apply(_unwrapped)
    records = _records(holder) or []
    if len(records) == 1:
        return _table(records[0], name.rpartition(".")[2] if options.chosen_variable else "", options, path)
    if all(_array(value).size <= 1 for record in records for value in record.values()):
        return pd.DataFrame([{field: _scalar(value) for field, value in record.items()} for record in records])
    if np.squeeze(holder).ndim > 1 if isinstance(holder, np.ndarray) else False:
        raise InputError(
            f"{path}: '{name}' holds a series of samples for each person and trial. "
            "Use 'motoradapt measure' to turn such movements into a trial table."
        )
    people = [_table(record, "", options, path) for record in records]
    table = pd.concat(people, ignore_index=True)
    table.attrs = {}
    if not _field("participant", list(table.columns), options):
        table.insert(0, "participant", np.repeat(np.arange(len(people)) + 1, [len(person) for person in people]))
    return table


def _records(value: Any) -> list[Fields] | None:
    """The elements of a struct, a struct array, a named list, or a cell array of structs or tables."""
    if isinstance(value, dict):
        return [{str(name): item for name, item in value.items()}]
    if isinstance(value, np.ndarray) and value.dtype.names:
        return [{name: element[name] for name in value.dtype.names} for element in value.ravel()]
    if isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        elements = value if isinstance(value, list) else value.ravel()
        inner = [_records(dict(item.items()) if isinstance(item, pd.DataFrame) else item) for item in elements]
        return [record for item in inner for record in item or []] if inner and all(inner) else None
    return None


def _scalar(value: Any) -> Any:
    value = value.values if isinstance(value, Named) else value
    while isinstance(value, np.ndarray) and value.size <= 1:
        value = value.item() if value.size else None
    return value


def _unwrapped(column: pd.Series) -> pd.Series:
    """MATLAB keeps each text of a cell array in an array of its own."""
    return column.map(_scalar) if column.dtype == object else column


def _array(value: Any) -> Any:
    """A variable without its dimensions of length one. What is no array of plain values comes out empty."""
    try:
        array = np.squeeze(np.asarray(value))
    except ValueError:
        return np.empty(0)
    if array.dtype == object:
        cells = [_scalar(cell) for cell in array.ravel()]
        if all(cell is None or cell is pd.NA or np.isscalar(cell) for cell in cells):
            return np.array(cells, dtype=object).reshape(array.shape)
        return _side_by_side(cells)
    return array if array.dtype.kind in "biufUT" else np.empty(0)


def _side_by_side(cells: list[Any]) -> Any:
    """A cell array with a vector for each person, as a matrix of trials × people."""
    vectors = [np.squeeze(cell) for cell in cells if isinstance(cell, np.ndarray) and cell.dtype.kind in "biuf"]
    if len(vectors) < len(cells) or any(vector.ndim != 1 for vector in vectors):
        return np.empty(0)
    limits.check_shape(max(map(len, vectors)), len(vectors), "A cell array")
    return np.squeeze(pd.DataFrame(dict(enumerate(map(pd.Series, vectors)))).to_numpy(float))


def _field(role: str, names: list[str], options: ReadOptions) -> str | None:
    given = options.column.get(role)
    fitting = candidates(role, names) if given is None else [name for name in names if key(name) == key(given)]
    return fitting[0] if fitting else None


def _table(record: Fields, chosen: str, options: ReadOptions, path: Path) -> pd.DataFrame:
    """The fields that share the responses' shape, or one side of it, as columns."""
    record = _in_one_order(record)
    fields = {name: array for name, value in record.items() if (array := _array(value)).size}
    names = [name for name, array in fields.items() if array.ndim]
    if not names:
        raise InputError(f"{path}: a struct holds no trials. Remove it, or choose another with --variable.")
    recorded = _field("response", names, options) or _field("error", names, options)
    if recorded and chosen in names and sorted(fields[chosen].shape) != sorted(fields[recorded].shape):
        recorded = None
    anchor = recorded or (chosen if chosen in names else max(names, key=lambda name: fields[name].size))
    shape = fields[anchor].shape
    if len(shape) > 2:
        raise InputError(f"{path}: '{anchor}' has {len(shape)} dimensions. Save it as a matrix of trials × people.")
    limits.check(fields[anchor].size, limits.ROWS, "trials", path)
    limits.check(fields[anchor].size * len(fields), limits.CELLS, "cells", path)
    if len(shape) == 1:
        fitting = {name: array for name, array in fields.items() if array.shape in (shape, ())}
        return pd.DataFrame({name: array if array.ndim else array.item() for name, array in fitting.items()})
    partners = [name for name in names if name != anchor and set(fields[name].shape) <= set(shape)]
    alone = anchor == chosen or sum(array.ndim == 2 for array in fields.values()) == 1
    sides = _sides(record[anchor])
    if alone and not partners and not recorded:
        return _lone_matrix(fields[anchor], sides, f"{path}: '{anchor}'", options)
    table = _long(fields, anchor, sides, options, path)
    return table.rename(columns={anchor: "response"}) if alone and not recorded else table


def _sides(value: Any) -> list[list[str] | None]:
    """The names of a matrix's rows and of its columns."""
    if not isinstance(value, Named):
        return [None, None]
    return [names for names, length in zip(value.names, value.values.shape, strict=True) if length > 1]


def _in_one_order(record: Fields) -> Fields:
    """Variables that name the same people in different orders, all put in the order of the first."""
    orders: dict[frozenset[str], list[str]] = {}
    ordered = dict(record)
    for field, value in record.items():
        if isinstance(value, Named):
            values, sides = value.values, list(value.names)
            for axis, names in enumerate(sides):
                if names and len(set(names)) == len(names):
                    sides[axis] = order = orders.setdefault(frozenset(names), names)
                    values = values.take(pd.Index(names).get_indexer(pd.Index(order)), axis)
            ordered[field] = Named(values, sides)
    return ordered


def _lone_matrix(values: Any, sides: list[list[str] | None], source: str, options: ReadOptions) -> pd.DataFrame:
    """Its names are its header, unless --column calls columns by their numbers."""
    by_number = any(name.isdigit() for name in options.column.values())
    if any(sides) and not by_number:
        asked = {key(name) for name in options.column.values()}
        ways = [
            way
            for way, names in zip(("columns", "rows"), sides, strict=True)
            if any(is_known(name) or key(name) in asked for name in names or ())
        ]
        way = options.trials_in or (ways[0] if len(ways) == 1 else orientation(values.astype(float), source))
        names = sides[1] if way == "rows" else sides[0]
        if names:
            return pd.DataFrame(values if way == "rows" else values.T, columns=names)
    matrix = pd.DataFrame(values, columns=numbered_names(values.shape[1]))
    matrix.attrs["headerless"] = True
    return matrix


def _long(fields: Fields, anchor: str, sides: list[list[str] | None], options: ReadOptions, path: Path) -> pd.DataFrame:
    across = _trials_in(fields, anchor, options, path) == "columns"
    shape = fields[anchor].shape
    people, trials = shape if across else shape[::-1]
    personal = [_field(role, list(fields), options) for role in ("participant", "group")]
    columns = {}
    for name, array in fields.items():
        if array.shape in (shape, shape[::-1]):
            columns[name] = (array if (array.shape == shape) == across else array.T).ravel()
        elif array.shape == (trials,) and not (people == trials and name in personal):
            columns[name] = np.tile(array, people)
        elif array.shape == (people,):
            columns[name] = np.repeat(array, trials)
    table = pd.DataFrame(columns)
    # Shorter sessions are padded to the longest.
    matrices = [name for name in columns if fields[name].ndim == 2]
    filled = table[matrices].notna().any(axis=1).to_numpy().reshape(people, trials)
    begun = np.logical_or.accumulate(filled[:, ::-1], axis=1)[:, ::-1].ravel() | (len(matrices) == 1)
    if not personal[0] or personal[0] not in columns:
        names = sides[0] if across else sides[1]
        ids = np.array(column_names(names, f"{path}: '{anchor}'"), object) if names else np.arange(people) + 1
        table.insert(0, "participant", np.repeat(ids, trials))
    table = table[begun]
    table.attrs["note"] = f"{path} has matrices of {trials:,} trials for {counted(people, 'participant')}."
    table.attrs["padded"] = True
    return table


def _trials_in(fields: Fields, anchor: str, options: ReadOptions, path: Path) -> str:
    shape = fields[anchor].shape
    if options.trials_in:
        return options.trials_in
    for role in ("trial", "perturbation", "participant"):
        guide = fields.get(_field(role, list(fields), options) or "", np.empty(0))
        if guide.ndim == 1 and shape.count(len(guide)) == 1:
            return "rows" if (len(guide) == shape[0]) != (role == "participant") else "columns"
        if guide.shape == shape and guide.dtype.kind in "iuf" and role != "participant":
            return orientation(guide.astype(float), f"{path}: '{anchor}'", exact=True)
    return orientation(fields[anchor].astype(float), f"{path}: '{anchor}'")


def orientation(matrix: Any, source: str, exact: bool = False) -> str:
    """Trials are the way in which the size of a schedule changes, or else the longer way if the data agree."""
    size = pd.DataFrame(np.abs(matrix))
    down, across = size.median(axis=1).std(), size.median(axis=0).std()
    if exact and min(down, across) < max(down, across) / 100:
        return "rows" if down > across else "columns"
    if (down > across) == (matrix.shape[0] > matrix.shape[1]) and max(matrix.shape) >= 2 * min(matrix.shape):
        return "rows" if down > across else "columns"
    rows, columns = matrix.shape
    answers = [
        Answer(f"There are {counted(rows, 'trial')}, one in each row", {"trials_in": "rows"}),
        Answer(f"There are {counted(columns, 'trial')}, one in each column", {"trials_in": "columns"}),
    ]
    raise ask("way of trials", f"{source} is a matrix of {rows:,} × {columns:,}. Which way do the trials run?", answers)
