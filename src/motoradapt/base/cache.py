"""Compiled code and other slow work, kept in the user's cache folder. Any entry may be lost."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from motoradapt.base.files import prune_checked, read_checked, user_path, write_checked

_MOST_BYTES = 100_000_000


def _folder() -> Path:
    return user_path(os.environ.get("MOTORADAPT_CACHE") or platformdirs.user_cache_dir("motoradapt"))


def fetch(key: str) -> bytes | None:
    """What was stored under a key that describes the work in full, unless it is absent or damaged."""
    return read_checked(_folder(), key)


def store(key: str, content: bytes) -> None:
    with suppress(OSError):
        write_checked(_folder(), key, content)
        prune_checked(_folder(), _MOST_BYTES)
