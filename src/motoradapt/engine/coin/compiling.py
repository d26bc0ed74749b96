"""Compile COIN with Numba, and run the assembly that it writes as we run our own kernels.

Numba's own cache misses edits in other files, trusts damaged entries and needs a writable folder. Its cached code also
rounds differently from its fresh code, so one seed would give another fit on the first run than on later ones.
"""

import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import llvmlite.binding as llvm

from motoradapt.base.cache import fetch, store
from motoradapt.base.errors import InputError
from motoradapt.engine.kernels.machine import address_of, check_can_run_code, optimised, processor

check_can_run_code()
try:
    import numba
    from numba.extending import register_jitable
except (ImportError, OSError) as error:
    raise InputError(
        "COIN needs the library Numba, which could not be loaded. On Windows, install the Microsoft Visual C++ "
        f"Redistributable (x64). Elsewhere, install motoradapt again, in a new environment.\n\nThe cause: {error}"
    ) from error

Function = TypeVar("Function", bound=Callable[..., Any])
carray = numba.carray
_compiling = threading.Lock()


def inlined(function: Function) -> Function:
    """For a function of numbers that is called in a loop over particles."""
    return cast(Function, register_jitable(forceinline=True, fastmath={"contract"}, error_model="numpy")(function))


def compiled(function: Function) -> Function:
    """For a function of arrays. Its sums may be taken in any order, so that they vectorise."""
    return cast(Function, register_jitable(fastmath={"contract", "reassoc", "nsz"}, error_model="numpy")(function))


def machine_code(function: Callable[..., None], signature: str) -> int:
    """The address of a function of pointers and integers, compiled with all that it calls."""
    with _compiling:
        return _compiled(function, signature)[1]


def _sources() -> str:
    return "".join(path.read_text(encoding="utf-8") for path in sorted(Path(__file__).parent.glob("[a-z]*.py")))


@cache
def _compiled(function: Callable[..., None], signature: str) -> tuple[Any, int]:
    """Whatever owns the code and so must be kept, and its address."""
    key = f"{function.__qualname__} {signature} {numba.__version__} {llvmlite.__version__} {processor()} {_sources()}"
    if (assembly := fetch(key)) is None:
        callback = numba.cfunc(signature, error_model="numpy")(function)
        module = llvm.parse_assembly(callback.inspect_llvm())
        # With one way in, the optimiser can prove that nothing is allocated or raised, and drop the code for both.
        for each in module.functions:
            if each.name == callback.native_name:
                each.name = "scan"
            elif not each.is_declaration:
                each.linkage = "internal"
        module = optimised(str(module), has_branches=True)
        needed = [each.name for each in (*module.functions, *module.global_variables) if each.is_declaration]
        if not all(name.startswith(("llvm.", "sqrt", "floor")) for name in needed):
            return callback, callback.address  # it calls Numba's runtime, so another process could not load it
        store(key, assembly := str(module).encode())
    return None, address_of(assembly.decode())
