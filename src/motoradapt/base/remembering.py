"""Slow work that one call would repeat, as when it reads a file again for each answer to a question."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
_RESULTS: ContextVar[dict[Hashable, Any] | None] = ContextVar("results", default=None)


@contextmanager
def remembering() -> Iterator[None]:
    """All is forgotten when the outermost block ends, so the next call sees a file that was edited."""
    known = _RESULTS.get()
    outside = _RESULTS.set({} if known is None else known)
    try:
        yield
    finally:
        _RESULTS.reset(outside)


def remembered(function: Function) -> Function:
    """Runs once for the same arguments within `remembering`. Callers share the result, and must not change it."""

    @wraps(function)
    def once(*arguments: Hashable) -> Any:
        if (known := _RESULTS.get()) is None:
            return function(*arguments)
        if (function, arguments) not in known:
            known[function, arguments] = function(*arguments)
        return known[function, arguments]

    return cast(Function, once)
