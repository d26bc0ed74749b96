"""Compiled code and other slow work, kept in the user's cache folder. Any entry may be lost."""

import hashlib
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

from motoradapt.base.files import prune_checked, read_checked, user_path, write_checked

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
    """A hash of our sources, unless they have changed since they were imported, when other code is what runs."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    if any(path.stat().st_mtime >= _IMPORTED_AT for path in sources):
        return None
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in sources)).hexdigest()


def kept(key: str, make: Callable[[], str]) -> str:
    """Text that depends on nothing but the key and our own code."""
    if not _code():
        return make()
    if (stored := fetch(f"{key} {_code()}")) is None:
        store(f"{key} {_code()}", stored := make().encode())
    return stored.decode()
