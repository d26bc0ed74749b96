"""How far long work has come: as a bar that appears once it has proved long, or told to whoever watches it."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

_PATIENCE_SECONDS = 1.0


class CancelledError(BaseException):
    """Like Ctrl+C, it must pass through code that catches ordinary errors."""


@dataclass
class Watch:
    """The work's present step, and the pieces of it that are done. Another thread may read it, and cancel."""

    label: str = ""
    done: int = 0
    total: int = 0
    is_cancelled: bool = False


WATCH: ContextVar[Watch | None] = ContextVar("watch", default=None)


def stop_if_cancelled() -> None:
    if (watch := WATCH.get()) and watch.is_cancelled:
        raise CancelledError


@contextmanager
def progress_bar(label: str, total: int, completed: int = 0) -> Iterator[Callable[[], None]]:
    """Yields the function to call after each piece."""
    watch, began, shown = WATCH.get() or Watch(), time.monotonic(), list[Callable[[int], None]]()
    watch.label, watch.done, watch.total = label, completed, total
    has_screen = not WATCH.get() and ("ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty()))

    def advance() -> None:
        stop_if_cancelled()
        watch.done += 1
        if has_screen and not shown and time.monotonic() - began > _PATIENCE_SECONDS:
            shown.append(bars.enter_context(_bar(label, total)))
        for show in shown:
            show(watch.done)

    stop_if_cancelled()
    with ExitStack() as bars:
        yield advance
    watch.label, watch.total = "", 0


@contextmanager
def _bar(label: str, total: int) -> Iterator[Callable[[int], None]]:
    from rich.console import Console  # a short run is spared the time of loading it
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(escape(label), total=total)
        yield lambda done: bar.update(task, completed=done)
