"""Compile a kernel's assembly for this processor, once, and load it."""

import ctypes
import math
import sys
import threading
from functools import cache
from typing import Any, NamedTuple

import llvmlite
import llvmlite.binding as llvm
import numpy as np
from numpy.typing import NDArray

from motoradapt.base.cache import fetch, store
from motoradapt.base.errors import InputError
from motoradapt.engine.kernels.assembly import name_in_c
from motoradapt.engine.kernels.emit import Kernel
from motoradapt.models.expression import FUNCTIONS

_CACHE_LINE = 64
_lock = threading.Lock()


class Routine(NamedTuple):
    """A loaded kernel, in the form that compiled code takes."""

    address: int
    table_size: int
    n_outputs: int
    lanes: int


def load(kernel: Kernel) -> Routine:
    return Routine(address_of(kernel.assembly), kernel.table_size, kernel.n_outputs, kernel.lanes)


def address_of(assembly: str, has_branches: bool = False) -> int:
    """Where the assembly's function `scan` is in memory. Only code that `has_branches` repays a full optimisation."""
    with _lock:
        return _loaded(assembly, has_branches)[1]


def aligned_zeros(*shape: int, kind: type[np.number] = np.float64) -> NDArray[Any]:
    """They start on a cache line, so that no vector straddles two."""
    raw = np.zeros(math.prod(shape) * np.dtype(kind).itemsize + _CACHE_LINE, dtype=np.uint8)
    return np.ndarray(shape, kind, raw, -raw.ctypes.data % _CACHE_LINE)


@cache
def processor() -> tuple[str, str, str]:
    """What machine code is specific to."""
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def check_can_run_code() -> None:
    """Where memory may not be made executable, calling a kernel would end the process without a word."""
    try:
        llvm.check_jit_execution()
    except OSError:
        raise InputError(
            "This computer does not let Python run code that it has compiled, which motoradapt needs. "
            "Ask whoever manages it to allow Python executable memory (JIT), or use another computer."
        ) from None


@cache
def _prepare_llvm() -> None:
    check_can_run_code()
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    if sys.platform == "win32":
        # LLVM would take each function from the last library loaded that has its name, and not from Python's own.
        for name in map(name_in_c, (*FUNCTIONS, "pow")):
            llvm.add_symbol(name, ctypes.cast(ctypes.cdll.ucrtbase[name], ctypes.c_void_p).value)


def _machine(triple: str, cpu: str, features: str) -> Any:
    _prepare_llvm()
    return llvm.Target.from_triple(triple).create_target_machine(cpu=cpu, features=features, opt=2, jit=True)


def optimised(assembly: str, has_branches: bool, machine: Any = None) -> Any:
    """The assembly as a module of LLVM, optimised for a machine, which by default is this one."""
    machine, module = machine or _machine(*processor()), llvm.parse_assembly(assembly)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    tuning = llvm.create_pipeline_tuning_options(speed_level=1)
    tuning.loop_unrolling = tuning.loop_vectorization = tuning.loop_interleaving = False
    builder = llvm.create_pass_builder(machine, tuning)
    if has_branches:
        passes = builder.getModulePassManager()
    else:
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
    passes.run(module, builder)
    return module


@cache
def _loaded(assembly: str, has_branches: bool) -> tuple[Any, int]:
    """The engine, which owns the code and so must be kept, and the kernel's address."""
    machine = _machine(*processor())
    key = f"{llvmlite.__version__} {processor()} {has_branches} {assembly}"
    code = fetch(key)
    if code is None:
        code = machine.emit_object(optimised(assembly, has_branches, machine))
        store(key, code)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine, engine.get_function_address("scan")
