"""The libraries of the extra `bayes`, which are imported only when they are needed."""

import importlib
import warnings
from typing import Any

from motoradapt.base.errors import InputError

_NEEDED = ("nutpie", "arviz", "arviz_stats.base", "xarray", "h5netcdf", "h5py")


def library(name: str) -> Any:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", category=FutureWarning, module="arviz")  # a daily notice of version 1
            return importlib.import_module(name)
    except ImportError as error:
        raise InputError(
            f"The posterior needs the extra 'bayes' ({error}). In the folder of motoradapt's source, run "
            'pip install ".[bayes]", or with the address of its repository, '
            'pip install "motoradapt[bayes] @ git+ADDRESS". It is not on PyPI.'
        ) from None


def check_installed() -> None:
    for name in _NEEDED:
        library(name)


def array_statistics() -> Any:
    """ArviZ's diagnostics of plain arrays, which are the same before and after its version 1."""
    return library("arviz_stats.base").array_stats


def as_arviz(tree: Any) -> Any:
    """From version 1, ArviZ's object is xarray's tree itself."""
    arviz = library("arviz")
    return arviz.from_datatree(tree.copy(deep=True)) if arviz.__version__.startswith("0.") else tree.copy(deep=True)
