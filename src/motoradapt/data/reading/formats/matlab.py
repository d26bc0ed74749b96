"""The variables of a MATLAB file. SciPy reads plain ones, where mat-io has no wheel and so is not installed."""

import importlib.util
from pathlib import Path
from typing import Any

import numpy as np

from motoradapt.base.errors import InputError
from motoradapt.base.remembering import remembered
from motoradapt.data.reading.formats import limits
from motoradapt.data.reading.formats.libraries import reading

_SCIPY_HEADER = b"MATLAB 5.0 MAT-file Platform: "
_OBJECTS = "__function_workspace__"
"""SciPy's name for the part of a file in which MATLAB keeps its objects."""


@remembered
def load_matlab(path: Path) -> dict[str, Any]:
    with reading(path, "a MATLAB file"):
        with path.open("rb") as file:
            header = file.read(128)
        # mat-io cuts short the accented text that SciPy writes.
        if header.startswith(_SCIPY_HEADER) or not importlib.util.find_spec("matio"):
            variables = _plain_variables(path, header)
        else:
            variables = _all_variables(path)
        return {name: value for name, value in variables.items() if not name.startswith("__")}


def _plain_variables(path: Path, header: bytes) -> dict[str, Any]:
    from scipy.io import loadmat

    if header.endswith(limits.MATLAB_HDF5):
        raise _needs_mat_io(path, "is in MATLAB's format 7.3")
    limits.check_matlab(path)
    variables: dict[str, Any] = loadmat(path)
    # Reading the rest could pass over the very column that holds the ids.
    if _OBJECTS in variables:
        raise _needs_mat_io(path, "holds MATLAB objects, such as tables or strings")
    return variables


def _needs_mat_io(path: Path, reason: str) -> InputError:
    return InputError(
        f"{path} {reason}, so it needs the library mat-io, which is not installed. Run: python -m pip install mat-io. "
        "That needs a C compiler, except with Python 3.11 to 3.13 on Windows, Apple silicon and x86 Linux. "
        "Or, in MATLAB, write the table with writetable(T, 'trials.csv'), or save plain matrices with -v7."
    )


def _all_variables(path: Path) -> dict[str, Any]:
    from matio import load_from_mat
    from matio.utils.converters.mattables import to_dataframe
    from matio.utils.matclass import MatlabOpaque

    def with_tables(value: Any) -> Any:
        """mat-io leaves the tables of old releases opaque, with their columns inside."""
        if isinstance(value, MatlabOpaque) and value.classname == "table":
            names = value.properties["varnames"].reshape(1, -1)
            return to_dataframe(value.properties["data"].reshape(1, -1), names.size, names)
        if isinstance(value, np.ndarray) and value.dtype.names:
            for name in value.dtype.names:
                with_tables(value[name])
        elif isinstance(value, np.ndarray) and value.dtype == object:
            for place in np.ndindex(value.shape):
                if (inner := with_tables(value[place])) is not value[place]:
                    value[place] = inner
        return value

    limits.check_matlab(path)
    return {name: with_tables(value) for name, value in load_from_mat(str(path)).items()}
