"""Numba, set up for COIN: no allocation, no GIL, our own cache, and the same numbers with or without it."""

import pickle
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from motoradapt.base.errors import InputError
from motoradapt.engine.kernels.cache import fetch, store
from motoradapt.engine.kernels.machine import check_can_run_code, processor

check_can_run_code()
try:
    import numba
    from numba.core import compiler, serialize
    from numba.core.caching import NullCache
    from numba.core.codegen import JITCodeLibrary
except (ImportError, OSError) as error:
    raise InputError(
        "COIN needs the library Numba, which could not be loaded. On Windows, install the Microsoft Visual C++ "
        f"Redistributable (x64). Elsewhere, install motoradapt again, in a new environment.\n\nThe cause: {error}"
    ) from error

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime there is no reference counting, which would cost as much as the arithmetic.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def inlined(function: Function) -> Function:
    """For a function of numbers that is called in a loop over particles."""
    jit = numba.njit(forceinline=True, fastmath={"contract"}, no_cpython_wrapper=True, **_OPTIONS)
    return cast(Function, jit(function))


def compiled(function: Function) -> Function:
    """For a function that only compiled ones call. Its sums may be taken in any order, so that they vectorise."""
    jit = numba.njit(fastmath={"contract", "reassoc", "nsz"}, no_cpython_wrapper=True, **_OPTIONS)
    return cast(Function, jit(function))


def entry_point(function: Function) -> Function:
    """For a function that Python calls. It is cached with everything that it calls."""
    dispatcher = numba.njit(nogil=True, pipeline_class=_Compiler, **_OPTIONS)(function)
    dispatcher._cache = _CheckedCache(function.__qualname__)
    return cast(Function, dispatcher)


class _SelfContained(JITCodeLibrary):  # type: ignore[misc]
    """It calls its own copy of each function, as it must when it comes from the cache.

    Numba's other copies round differently, so one seed would give another fit on the first run than on later ones.
    """

    def _finalize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
        super()._finalize_final_module()


class _Compiler(compiler.Compiler):  # type: ignore[misc]
    def __init__(self, typing_context: Any, target_context: Any, _: None, *others: Any) -> None:
        library = _SelfContained(target_context.codegen(), "coin")
        library.enable_object_caching()
        super().__init__(typing_context, target_context, library, *others)


@cache
def _sources() -> str:
    return "".join(path.read_text(encoding="utf-8") for path in sorted(Path(__file__).parent.glob("[a-z]*.py")))


class _CheckedCache(NullCache):  # type: ignore[misc]
    """Numba's own cache misses edits in other files, trusts damaged entries and needs a writable folder."""

    def __init__(self, name: str) -> None:
        self._name = name

    def _key(self, signature: Any) -> str:
        return f"{self._name} {signature} {numba.__version__} {sys.version} {processor()} {_sources()}"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        stored = fetch(self._key(sig))
        if stored is None:
            return None
        target_context.refresh()
        return compiler.CompileResult._rebuild(target_context, *pickle.loads(stored))

    def save_overload(self, sig: Any, data: Any) -> None:
        store(self._key(sig), serialize.dumps(data._reduce()))
