"""Tables in memory, from any library."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Protocol, runtime_checkable

import pandas as pd
import pyarrow as pa

from motoradapt.base.errors import InputError
from motoradapt.base.options import FilePath


@runtime_checkable
class ArrowStream(Protocol):
    """A data frame of Polars, PyArrow, DuckDB and others."""

    def __arrow_c_stream__(self) -> object: ...


Files = FilePath | Iterable[FilePath]
Frame = pd.DataFrame | ArrowStream | Mapping[str, object]
_FEW_COLUMNS = 50


@contextmanager
def columns_apart() -> Iterator[None]:
    """Reading keeps each column in an array of its own, so as to copy none. Past a hundred, pandas would object."""
    with pd.option_context("mode.performance_warnings", False):
        yield


def gathered(table: pd.DataFrame) -> pd.DataFrame:
    """A table to which others can add columns without that objection."""
    return table.copy() if table.shape[1] > _FEW_COLUMNS else table


def from_arrow(table: pa.Table) -> pd.DataFrame:
    """Long whole numbers keep all their digits, even beside a blank."""
    frame: pd.DataFrame = table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}.get)
    return frame


def as_pandas(source: Files | Frame) -> Files | pd.DataFrame:
    """Any table as a pandas one. Paths pass through."""
    if isinstance(source, pd.DataFrame) or not isinstance(source, ArrowStream | Mapping):
        return source
    try:
        return pd.DataFrame(dict(source)) if isinstance(source, Mapping) else from_arrow(pa.table(source))
    except (ValueError, TypeError, pa.ArrowException) as error:
        raise InputError(f"This is not a table of equally long columns: {error}.") from None
