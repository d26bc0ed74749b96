"""Paths as users give them, and stored work that is either whole or treated as absent."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

_ENTRY_NAME = re.compile(r"[0-9a-f]{16}\.bin|[0-9a-f]{64}")
"""The second form is that of earlier releases."""


def user_path(given: str | os.PathLike[str]) -> Path:
    """Every path from a user passes through here, since Python and Windows' shells leave `~` as it is."""
    path = Path(given)
    return path.expanduser() if path.parts[:1] == ("~",) else path  # ~old.csv is just a name


def remove_if_linked(path: Path) -> None:
    """Before one of our hidden files is opened for writing, which would otherwise change another file."""
    with suppress(FileNotFoundError):
        if path.is_symlink() or path.stat().st_nlink > 1:
            path.unlink()


def _entry(folder: Path, key: str) -> Path:
    """Short, since Windows allows a path 260 characters. The checksum tells keys of the same name apart."""
    return folder / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.bin"


def _checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256(hashlib.sha256(key.encode()).digest() + content).digest()


def write_checked(folder: Path, key: str, content: bytes) -> None:
    """The checksum shows up a half-written file, so it needs no renaming, which a virus scanner would block."""
    folder.mkdir(parents=True, exist_ok=True)
    path = _entry(folder, key)
    with suppress(PermissionError):
        path.unlink(missing_ok=True)
    # Creating it anew follows no link. If it exists, another run is storing the same.
    with suppress(FileExistsError), path.open("xb") as file:
        file.write(_checksum(key, content) + content)


def read_checked(folder: Path, key: str) -> bytes | None:
    try:
        stored = _entry(folder, key).read_bytes()
    except OSError:
        return None
    checksum, content = stored[:32], stored[32:]
    return content if _checksum(key, content) == checksum else None


def prune_checked(folder: Path, most_bytes: int) -> None:
    """Keep the entries that were read most recently. Files of other names are not ours."""
    entries = [entry for entry in os.scandir(folder) if _ENTRY_NAME.fullmatch(entry.name)]
    total = 0
    for entry in sorted(entries, key=lambda entry: entry.stat().st_atime, reverse=True):
        total += entry.stat().st_size
        if total > most_bytes:
            with suppress(OSError):
                Path(entry).unlink()
