"""Compiled code and other slow work, kept in the user's cache folder. Any entry may be lost."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

from motoradapt.base.files import prune_checked, read_checked, user_path, write_checked
from motoradapt.version import __version__

_MOST_BYTES = 100_000_000
_IMPORTED_AT = time.time()


def _folder() -> Path:
    return user_path(os.environ.get("MOTORADAPT_CACHE") or platformdirs.user_cache_dir("motoradapt"))


def fetch(key: str) -> bytes | None:
    """What was stored under a key that describes the work in full, unless it is absent or damaged."""
    return read_checked(_folder(), key)


def store(key: str, content: bytes) -> None:
    with suppress(OSError):
        write_checked(_folder(), key, content)
        prune_checked(_folder(), _MOST_BYTES)


@cache
def _code() -> str | None:
    """What tells our sources from others, as Python tells them: their sizes and times.

    It is None if they have changed since they were imported, when other code is what runs.
    """
    package = Path(__file__).parents[1]
    found = [path.stat() for path in package.rglob("*.py")]
    stamps = sorted((each.st_mtime, each.st_size) for each in found)
    return f"{__version__} {package} {hash(tuple(stamps))}" if stamps[-1][0] < _IMPORTED_AT else None


def kept(key: str, make: Callable[[], str]) -> str:
    """Text that depends on nothing but the key and our own code."""
    if not _code():
        return make()
    if (stored := fetch(f"{key} {_code()}")) is None:
        store(f"{key} {_code()}", stored := make().encode())
    return stored.decode()
