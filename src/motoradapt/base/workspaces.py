"""A hidden folder for each run that writes somewhere, so that runs can tell the living from the killed."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from motoradapt.base.files import remove_if_linked

_PREFIX = ".motoradapt-w"
"""Short, since Windows allows a path 260 characters."""


@contextmanager
def locked(path: Path, seconds: float) -> Iterator[bool]:
    """Hold a lock that ends with this process, or raise `Timeout`. Yields False on a disk that has no locks."""
    # A soft lock outlives a killed run, whose files would then never be cleared.
    lock = FileLock(path, timeout=seconds, fallback_to_soft=False)
    try:
        remove_if_linked(path)
        lock.acquire()
    except Timeout:
        raise
    except (OSError, NotImplementedError):
        pass
    try:
        yield lock.is_locked
    finally:
        # Elsewhere, removing it once it is free could take it from its next holder. Windows allows only that order.
        try:
            path.unlink(missing_ok=True)
        except OSError:
            lock.release()
            with suppress(OSError):
                path.unlink()
        lock.release()


def _lock_of(space: Path) -> Path:
    return space.with_name(f"{space.name}.lock")


def clear_abandoned(folder: Path) -> bool:
    """Remove what killed runs left, which may be what filled the disk. Returns whether nothing is at work here."""
    is_idle = True
    for space in [path for path in folder.glob(f"{_PREFIX}*") if path.is_dir()]:
        try:
            with locked(_lock_of(space), 0) as is_abandoned:
                if is_abandoned:
                    shutil.rmtree(space, ignore_errors=True)
        except Timeout:
            is_idle = False
    return is_idle


@contextmanager
def workspace(folder: Path) -> Iterator[Path]:
    """Yields an empty folder inside `folder`, which no other run touches. Folders made for nothing go again."""
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    clear_abandoned(folder)
    space = folder / f"{_PREFIX}{uuid.uuid4().hex[:6]}"
    try:
        with locked(_lock_of(space), 0):
            # Not `mkdtemp`: on Windows, files would keep its owner-only permissions after they are moved out.
            space.mkdir(parents=True)
            try:
                yield space
            finally:
                shutil.rmtree(space, ignore_errors=True)
    finally:
        with suppress(OSError):
            for path in made:
                path.rmdir()
