"""Run pieces of work on threads or a Dask cluster, show progress, and keep what is finished."""

import hashlib
import io
import os
import pickle
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from motoradapt.base import cluster
from motoradapt.base.converters import Item
from motoradapt.base.files import read_checked, user_path, write_checked
from motoradapt.base.options import FilePath, WorkerOptions
from motoradapt.base.progress import progress_bar, stop_if_cancelled
from motoradapt.version import __version__

Arrays = dict[str, Any]
"""What a piece of work returns: named NumPy arrays."""
_thread = threading.local()
_WAKING_SECONDS = 0.1
"""On Windows before Python 3.14, Ctrl+C is noticed only when a wait ends."""


@dataclass(frozen=True)
class Workers:
    """`checkpoints` is a folder in which finished pieces are kept, under a hash of all that they were given."""

    jobs: int | None = None
    client: Any = None
    checkpoints: Path | None = None

    def map(self, function: Callable[..., Arrays], pieces: Sequence[tuple[Any, ...]], label: str) -> list[Arrays]:
        """`function(*piece)` for each piece, in order. The function must depend on its arguments alone."""
        folder = self.checkpoints
        keys = [_digest((__version__, function, piece)) for piece in pieces] if folder else []
        done = {i: found for i, key in enumerate(keys) if folder and (found := _restore(folder, key)) is not None}
        waiting = {i: piece for i, piece in enumerate(pieces) if i not in done}
        with progress_bar(label, len(pieces), len(done)) as advance:
            for i, found in self._run(function, waiting):
                done[i] = found
                if folder:
                    _keep(folder, keys[i], found)
                advance()
        return [done[i] for i in range(len(pieces))]

    def _run(self, function: Callable[..., Arrays], waiting: Mapping[int, Any]) -> Iterator[tuple[int, Arrays]]:
        calls = [partial(_numbered, i, function, piece) for i, piece in waiting.items()]
        if self.client is not None:
            yield from cluster.run_on(self.client, calls)
            return
        if self.jobs == 1:
            yield from (call() for call in calls)
            return
        # Kernels release the GIL, so threads use every core and share one copy of the data.
        over = threading.Event()
        threads = ThreadPoolExecutor(self.jobs or _cores(), initializer=lambda: setattr(_thread, "over", over))
        try:
            finished: SimpleQueue[Future[tuple[int, Arrays]]] = SimpleQueue()
            for call in calls:
                threads.submit(call).add_done_callback(finished.put)
            yield from (_next_of(finished).result() for _ in calls)
        finally:
            over.set()
            threads.shutdown(wait=False, cancel_futures=True)


def _next_of(queue: SimpleQueue[Item]) -> Item:
    while True:
        stop_if_cancelled()
        with suppress(Empty):
            return queue.get(timeout=_WAKING_SECONDS)


def is_abandoned() -> bool:
    """Whether nobody waits for this thread's piece any more, as after Ctrl+C. A long piece should then stop."""
    return hasattr(_thread, "over") and bool(_thread.over.is_set())


def _cores() -> int:
    """On Linux, those that a job scheduler has granted."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _digest(value: object) -> str:
    stream = io.BytesIO()
    pickler = pickle.Pickler(stream)
    pickler.fast = True  # equal values then give equal bytes, whether or not they are the same object
    pickler.dump(value)
    return hashlib.sha256(stream.getbuffer()).hexdigest()


def _numbered(index: int, function: Callable[..., Arrays], piece: tuple[Any, ...]) -> tuple[int, Arrays]:
    return index, function(*piece)


def joined(results: Sequence[Arrays]) -> Arrays:
    """The pieces' arrays end to end."""
    return {name: np.concatenate([result[name] for result in results]) for name in results[0]}


def _keep(folder: Path, key: str, arrays: Arrays) -> None:
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    write_checked(folder, key, buffer.getvalue())


def _restore(folder: Path, key: str) -> Arrays | None:
    stored = read_checked(folder, key)
    return None if stored is None else dict(np.load(io.BytesIO(stored)))


@contextmanager
def open_workers(options: WorkerOptions, folder: FilePath | None = None) -> Iterator[Workers]:
    checkpoints = None if folder is None else user_path(folder)
    if not isinstance(options.cluster, str):
        yield Workers(options.jobs, options.cluster, checkpoints)
        return
    with cluster.connected(options.cluster) as client:
        yield Workers(options.jobs, client, checkpoints)
