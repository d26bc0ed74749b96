"""Run the loops that drive kernels as machine code, without the GIL. `loops` says what they may contain."""

import ctypes
import struct
import threading
from collections.abc import Callable
from functools import cache, wraps
from types import FunctionType
from typing import Any, TypeVar, cast

import numpy as np

from motoradapt.engine.kernels.loops import Translator
from motoradapt.engine.kernels.machine import address_of
from motoradapt.engine.kernels.scalars import BOOL, FLOAT, INT, Array, Scalar

Function = TypeVar("Function", bound=Callable[..., Any])
_ELEMENTS = {np.dtype(np.float64): FLOAT, np.dtype(np.int64): INT, np.dtype(np.bool_): BOOL}
_translating = threading.Lock()
"""Threads set out together, and each would otherwise translate the same loop."""


def compiled(function: Function) -> Function:
    """Marks a function that compiled ones call. From Python it is the slow twin of its own machine code."""
    return function


def entry_point(function: Callable[..., None]) -> Callable[..., None]:
    """For a function that Python calls, and that writes its results into arrays."""

    @wraps(function)
    def run(*arguments: Any) -> None:
        words: list[int] = []
        copies: list[tuple[Any, Any]] = []
        types = _flattened(arguments, words, copies)
        with _translating:
            code = _machine_code(function, types)
        code(struct.pack(f"{len(words)}q", *words))
        for original, copy in copies:
            if original.flags.writeable and original.tobytes() != copy.tobytes():
                original[...] = copy

    return run


def call(address: int, arguments: tuple[Any, ...]) -> None:
    """Call the machine code at an address with integers and contiguous arrays."""
    words = [each.ctypes.data if isinstance(each, np.ndarray) else int(each) for each in arguments]
    ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * len(words))(int(address))(*words)


def _write_call(w: Translator, address: Scalar, arguments: tuple[Any, ...]) -> None:
    given = ", ".join(str(each.data if isinstance(each, Array) else each) for each in arguments)
    w.lines.append(f"call void {w.new(f'inttoptr {address} to ptr')}({given})")


def _flattened(value: Any, words: list[int], copies: list[tuple[Any, Any]]) -> Any:
    """The type of a value, whose numbers and addresses are added to `words`."""
    if isinstance(value, np.ndarray):
        if not value.flags.c_contiguous:
            copies.append((value, value := value.copy()))
        words += (value.ctypes.data, *value.shape)
        return _ELEMENTS[value.dtype], value.ndim
    if isinstance(value, tuple):
        return type(value), tuple([_flattened(item, words, copies) for item in value])
    words += struct.unpack("q", struct.pack("d", value)) if isinstance(value, float) else (int(value),)
    return FLOAT if isinstance(value, float) else INT


@cache
def _machine_code(function: FunctionType, types: Any) -> Callable[[bytes], None]:
    w, count = Translator({call: _write_call}), 0

    def unpacked(kind: Any) -> Any:
        nonlocal count
        match kind:
            case (str(element), int(n_axes)):
                return Array(element, unpacked("ptr"), tuple(unpacked(INT) for _ in range(n_axes)))
            case (container, items):
                return getattr(container, "_make", tuple)(map(unpacked, items))
        count += 1
        return w.scalar(kind, f"load {kind}, ptr {w.offset('%words', count - 1, 1)}, align 1")

    w.inline(function, list(unpacked(types)))
    address = address_of(w.function("ptr noalias %words"), has_branches=True)
    return cast(Callable[[bytes], None], ctypes.CFUNCTYPE(None, ctypes.c_char_p)(address))
