"""Run the loops that drive kernels as machine code, without the GIL. `loops` says what they may contain."""

import ctypes
import struct
import threading
from collections.abc import Callable
from functools import cache, partial, wraps
from types import FunctionType
from typing import Any, TypeVar, cast

import numpy as np

from motoradapt.base.cache import kept
from motoradapt.engine.kernels.loops import Translator
from motoradapt.engine.kernels.machine import address_of
from motoradapt.engine.kernels.scalars import BOOL, FLOAT, INT, Array, Scalar, of_kind

Function = TypeVar("Function", bound=Callable[..., Any])
_ELEMENTS = {np.dtype(np.float64): FLOAT, np.dtype(np.int64): INT, np.dtype(np.bool_): BOOL}
_translating = threading.Lock()
"""Threads set out together, and each would otherwise translate the same loop."""


def compiled(function: Function) -> Function:
    """Marks a function that entry points call. It is unchanged, so Python can run it too."""
    return function


def entry_point(function: Callable[..., None]) -> Callable[..., None]:
    """Compile a function that Python calls, and that writes its results into arrays."""
    return wraps(function)(lambda *arguments: run_compiled(function, arguments))


def run_compiled(function: Callable[..., None], arguments: tuple[Any, ...]) -> None:
    """Machine code needs contiguous arrays, so others are copied, and their changes are copied back."""
    words: list[int] = []
    arrays: list[tuple[Any, Any]] = []
    types = _flattened(arguments, words, arrays)
    with _translating:
        code = _machine_code(function, types)
    code(struct.pack(f"{len(words)}q", *words))
    for original, used in arrays:
        if used is not original and original.tobytes() != used.tobytes():
            if sum(np.shares_memory(original, other) for other, _ in arrays) > 1:
                raise TypeError(f"{function.__name__} was given strided arrays that overlap, and wrote to one.")
            original[...] = used


def call(address: int, arguments: tuple[Any, ...]) -> None:
    """Call the machine code at an address with integers and contiguous arrays."""
    words = [each.ctypes.data if isinstance(each, np.ndarray) else int(each) for each in arguments]
    ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * len(words))(int(address))(*words)


def _write_call(w: Translator, address: Scalar, arguments: tuple[Any, ...]) -> None:
    given = ", ".join(str(each.data if isinstance(each, Array) else of_kind(each, INT)) for each in arguments)
    w.lines.append(f"call void {w.new(f'inttoptr {address} to ptr')}({given})")


def _flattened(value: Any, words: list[int], arrays: list[tuple[Any, Any]]) -> Any:
    """The type of a value. `words` gains its numbers and addresses, and `arrays` each array with the one used."""
    if isinstance(value, np.ndarray) and value.dtype in _ELEMENTS:
        arrays.append((value, used := value if value.flags.c_contiguous else value.copy()))
        words += (used.ctypes.data, *used.shape)
        return _ELEMENTS[used.dtype], used.ndim
    if isinstance(value, tuple):
        return type(value), tuple([_flattened(item, words, arrays) for item in value])
    if isinstance(value, float):
        words += struct.unpack("q", struct.pack("d", value))
        return FLOAT
    if isinstance(value, int | np.int64 | np.bool_):
        words.append(int(value))
        return BOOL if isinstance(value, bool | np.bool_) else INT
    raise TypeError(f"A compiled loop takes float64, int64 and bool, and arrays and tuples of them, not {value!r}.")


@cache
def _machine_code(function: FunctionType, types: Any) -> Callable[[bytes], None]:
    """Translating takes a sixth of a short command, so the assembly of our own loops is kept."""
    key, translate = f"loop {function.__module__}.{function.__qualname__} {types}", partial(_assembly, function, types)
    is_ours = str(function.__module__).startswith("motoradapt.")
    address = address_of(kept(key, translate) if is_ours else translate(), has_branches=True)
    return cast(Callable[[bytes], None], ctypes.CFUNCTYPE(None, ctypes.c_char_p)(address))


def _assembly(function: FunctionType, types: Any) -> str:
    w, count = Translator({call: _write_call}), 0

    def unpacked(kind: Any) -> Any:
        nonlocal count
        match kind:
            case (str(element), int(n_axes)):
                return Array(element, unpacked("ptr"), tuple(unpacked(INT) for _ in range(n_axes)))
            case (container, items):
                return getattr(container, "_make", tuple)(map(unpacked, items))
        if kind == BOOL:
            return w.cast(unpacked(INT), BOOL)
        count += 1
        return w.scalar(kind, f"load {kind}, ptr {w.offset('%words', count - 1, 1)}, align 1")

    w.inline(function, list(unpacked(types)))
    return w.function("ptr noalias %words")
