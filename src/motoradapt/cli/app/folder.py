"""The one folder that the app reads and writes. It only ever adds to it."""

import filecmp
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path, PurePosixPath
from typing import IO

from motoradapt.base.errors import InputError
from motoradapt.base.files import user_path
from motoradapt.base.folder import MANIFEST
from motoradapt.data.reading.formats.loading import PARQUET, R_FILES, WORKBOOKS
from motoradapt.data.reading.formats.paths import by_number

HIDDEN = ".motoradapt-app"
"""How the names of the app's own files begin."""
DATA_FILES = (".csv", ".tsv", ".txt", ".dat", ".mat", *WORKBOOKS, *R_FILES, *PARQUET)
_DEEPEST, _MOST_FOLDERS, _MOST_FILES = 3, 2000, 5000
_NO_NAME = re.compile(r'^[.~ ]|[. ]$|[\x00-\x1f<>:"\\|?*]|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)|.{200}', re.IGNORECASE)
"""What is hidden, leads elsewhere, or cannot name a file on Windows."""


def as_uploaded(name: str) -> str:
    """A file's name without the folder that it got because that name was taken."""
    return re.sub(r"^added-\d+/", "", name)


@dataclass(frozen=True)
class Folder:
    """Names are relative to its `path`, with forward slashes."""

    path: Path

    def holds(self, name: str) -> bool:
        """Whether a name leads to a place inside, even through links. A pattern could match a link, so it does not."""
        path = self.path / user_path(name)
        return path.resolve().is_relative_to(self.path) and (os.path.exists(path) or not re.search(r"[*?[]", name))  # noqa: PTH110

    def check(self, name: str) -> Path:
        if not self.holds(name):
            raise InputError(f"{name} is not in the app's folder, {self.path}. Add it on the page Data.")
        return self.path / name

    def stamp(self, name: str) -> tuple[int, int] | None:
        """It changes when the file does."""
        try:
            found = (self.path / name).stat() if self.holds(name) else None
        except OSError:
            return None
        return found and (found.st_mtime_ns, found.st_size)

    def _walk(self) -> Iterator[tuple[Path, list[str]]]:
        for place, folders, files in islice(os.walk(self.path), _MOST_FOLDERS):
            inner = Path(place).relative_to(self.path)
            is_last = len(inner.parts) == _DEEPEST or (inner.parts and "analysis.toml" in files)
            folders[:] = [] if is_last else [name for name in folders if not _NO_NAME.search(name)]
            yield inner, files

    def contents(self) -> tuple[list[str], list[str]]:
        """The data files, and the results folders."""
        data, results = list[Path](), list[Path]()
        for inner, files in self._walk():
            if inner.parts and "analysis.toml" in files:
                results.append(inner)
            elif MANIFEST not in files:
                data += [
                    inner / name for name in files if name.lower().endswith(DATA_FILES) and not _NO_NAME.search(name)
                ]
        names = ([path.as_posix() for path in sorted(paths[:_MOST_FILES], key=by_number)] for paths in (data, results))
        return [*filter(self.holds, next(names))], [*filter(self.holds, next(names))]

    def add(self, name: str, content: IO[bytes]) -> str:
        """Returns the name that the file got. If another has its own, it keeps that in a new folder."""
        if any(_NO_NAME.search(part) or not part for part in name.split("/")):
            raise InputError(f"'{name}' cannot be the name of a file here. Rename it, and add it again.")
        if not name.lower().endswith(DATA_FILES):
            raise InputError(f"{name} is not a data file. Those end in {', '.join(DATA_FILES)}.")
        arrived = self.path / f"{HIDDEN}-{secrets.token_hex(8)}"
        try:
            with arrived.open("xb") as file:
                shutil.copyfileobj(content, file)
            places = (PurePosixPath(f"added-{k}" if k > 1 else "", name).as_posix() for k in count(1))
            return next(place for place in places if self._placed(arrived, place))
        finally:
            arrived.unlink(missing_ok=True)

    def _placed(self, arrived: Path, name: str) -> bool:
        path = self.path / name
        if not path.resolve().is_relative_to(self.path) or any(each.is_file() for each in path.parents):
            return False
        if os.path.lexists(path):
            return path.is_file() and filecmp.cmp(arrived, path, shallow=False)
        path.parent.mkdir(parents=True, exist_ok=True)
        arrived.rename(path)
        return True

    def new_folder(self, name: str) -> Path:
        if not name or "/" in name or _NO_NAME.search(name):
            raise InputError(f"'{name}' cannot be the name of a folder. Use letters, digits and spaces.")
        if os.path.lexists(self.path / name):
            raise InputError(f"There is a '{name}' already, and nothing is replaced. Choose another name.")
        return self.path / name

    def unused(self, name: str) -> str:
        return next(own for k in count(1) if not os.path.lexists(self.path / (own := f"{name}-{k}" if k > 1 else name)))

    def clear(self) -> None:
        """Remove what the app made only to show it."""
        for path in self.path.glob(f"{HIDDEN}-*"):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)
