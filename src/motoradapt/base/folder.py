"""Output that replaces earlier output all at once, and never replaces anything else unless told to."""

import hashlib
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from motoradapt.base.errors import InputError, listed
from motoradapt.base.files import remove_if_linked
from motoradapt.base.moves import Move, check_closed, is_there, move_together
from motoradapt.base.result_names import SUBFOLDERS, named_like_results
from motoradapt.base.workspaces import locked, workspace

MANIFEST = ".motoradapt-files.json"
"""The command that wrote a results folder, and its files with their checksums."""
LEDGER = ".motoradapt-written"
"""A line for each single file that a command wrote in a folder. It only grows, so that parallel runs can share it."""
CHECKPOINTS = ".motoradapt-progress"
"""Finished work stays in this folder until the results are saved, so that the same command can continue."""
_PUBLISHING = ".motoradapt-publishing"
_TURN_SECONDS = 120
"""How long to wait for another run's files to move in. That takes about as long as reading them once."""


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_among(path: Path, inputs: Sequence[Path]) -> bool:
    return path.exists() and any(source.exists() and path.samefile(source) for source in inputs)


def _with_results(inputs: Sequence[Path]) -> list[Path]:
    """A folder among the inputs stands for the results in it."""
    return [*inputs, *(folder / name for folder in inputs if folder.is_dir() for name in results_in(folder))]


def refuse_link(path: Path) -> None:
    """A results folder may come from someone else, and a link in it may lead anywhere."""
    # Resolving also finds Windows' junctions, which are no symbolic links.
    if path.is_symlink() or path.resolve().parent != path.parent.resolve():
        raise InputError(f"{path} is a link, and nothing is written through one. Remove it, or choose another --out.")


def _check_place(path: Path, inputs: Sequence[Path]) -> None:
    """Refuse what --overwrite does not allow either."""
    if path.is_dir():
        raise InputError(f"{path} is a folder, but a file is to be written there. Choose another --out.")
    if _is_among(path, inputs):
        raise InputError(f"{path} is an input, and writing there would destroy it. Choose another --out.")
    for parent in path.parents:
        if parent.exists() and not parent.is_dir():
            raise InputError(f"{parent} is a file, but a folder is needed there. Choose another --out.")


def read_manifest(folder: Path) -> tuple[str | None, dict[str, str]]:
    """The command that wrote a folder, and its files that are still there, with their checksums as written."""
    try:
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        writer, named = manifest["command"], dict(manifest["files"])
    except (OSError, ValueError, TypeError, KeyError):
        return None, {}
    inside = [name for name in named if (folder / name).resolve().is_relative_to(folder.resolve())]
    return writer, {name: named[name] for name in inside if (folder / name).is_file()}


def results_in(folder: Path) -> list[str]:
    """The files of a folder's results, even if its manifest was lost, as hidden files often are in the post."""
    return list(read_manifest(folder)[1]) or named_like_results(folder)


def _recorded(folder: Path, command: str, overwrite: bool) -> dict[str, str]:
    writer, files = read_manifest(folder)
    if writer != command and files and not overwrite:
        raise InputError(
            f"{folder} holds the results of '{writer}'. Choose another --out, such as {folder / command}, "
            "or add --overwrite to replace them."
        )
    return files


def check_folder(
    folder: Path, command: str, names: Iterable[str], overwrite: bool = False, inputs: Sequence[Path] = ()
) -> dict[str, str]:
    """Refuse a folder in which these files cannot or must not be written. Returns the earlier results' checksums."""
    if _is_among(folder, inputs):
        raise InputError(
            f"{folder} is an input: it holds the results of 'fit'. Choose another --out, such as {folder / command}."
        )
    for name in (*SUBFOLDERS, CHECKPOINTS):
        refuse_link(folder / name)
    earlier, inputs = _recorded(folder, command, overwrite), _with_results(inputs)
    _check_place(folder / MANIFEST, ())
    for name in names:
        _check_place(folder / name, inputs)
        if is_there(folder / name) and name not in earlier and not overwrite:
            raise InputError(
                f"{folder / name} exists and motoradapt did not write it. "
                "Move it, choose another --out, or add --overwrite to replace it."
            )
    check_closed(folder / name for name in earlier if not _is_among(folder / name, inputs))
    return earlier


@contextmanager
def staged_folder(folder: Path, command: str, inputs: Sequence[Path] = (), overwrite: bool = False) -> Iterator[Path]:
    """Yields an empty folder to fill. On success its files move into `folder`, in place of our earlier ones.

    Only a file that we wrote and nobody changed is ever deleted. Any other that must go is kept under another name,
    and the `inputs` stay where they are.
    """
    check_folder(folder, command, (), overwrite, inputs)
    with workspace(folder) as space:
        (space / "new").mkdir()
        yield space / "new"
        files = [path for path in sorted((space / "new").rglob("*")) if path.is_file()]
        new = {path.relative_to(space / "new").as_posix(): checksum(path) for path in files}
        with locked(folder / _PUBLISHING, _TURN_SECONDS):
            _publish(space, new, folder, command, inputs, overwrite)


def _publish(
    space: Path, new: dict[str, str], folder: Path, command: str, inputs: Sequence[Path], overwrite: bool
) -> None:
    earlier = check_folder(folder, command, new, overwrite, inputs)
    staying = {name: digest for name, digest in earlier.items() if _is_among(folder / name, inputs)}
    edited = [name for name in earlier if name not in staying and checksum(folder / name) != earlier[name]]
    unrecorded = [name for name in new if name not in earlier and is_there(folder / name)]
    if unrecorded and not earlier:
        # Results whose manifest was lost. The rest of them must not pass for new ones.
        others = (name for name in named_like_results(folder) if name not in new)
        unrecorded += [name for name in others if not _is_among(folder / name, inputs)]
    aside = _unused(folder / "earlier")
    kept = {name: _unused((folder / name).with_stem(f"{Path(name).stem}.edited")) for name in edited}
    kept |= {name: aside / name for name in unrecorded}
    leaving = [name for name in (*earlier, *unrecorded, MANIFEST) if name not in staying and is_there(folder / name)]
    manifest = json.dumps({"command": command, "files": staying | new}, indent=1)
    (space / "new" / MANIFEST).write_text(manifest, encoding="utf-8")
    # The manifest leaves last and arrives first, so that a kill leaves no file that looks like someone else's.
    move_together(
        [(folder / name, kept.get(name, space / f"old{i}")) for i, name in enumerate(leaving)],
        [(space / "new" / name, folder / name) for name in (MANIFEST, *new)],
    )
    for name in edited:
        _tell(f"{folder / name} was changed after motoradapt wrote it, so it is kept as {kept[name].name}.")
    if unrecorded:
        _tell(f"These files are not part of the new results, and are now in {aside}: {listed(unrecorded, 60)}.")


def _tell(text: str) -> None:
    print(text, file=sys.stderr)


def _unused(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))
    return next(name for name in names if not is_there(name))


@contextmanager
def staged_files(
    paths: Sequence[Path], command: str, inputs: Sequence[Path] = (), overwrite: bool = False
) -> Iterator[list[Path]]:
    """Yields a path to write for each of `paths`. On success all of them take their places, or none does."""
    for path in paths:
        _check_place(path, _with_results(inputs))
        for parent in path.parents:
            if _is_among(parent.parent, inputs) and parent.name in SUBFOLDERS:
                refuse_link(parent)
    with ExitStack() as stack:
        staged = [stack.enter_context(workspace(path.parent)) / f"new{path.suffix}" for path in paths]
        yield staged
        entries = [_entry(path, new, command) for path, new in zip(paths, staged, strict=True)]
        outgoing: list[Move] = []
        for path, new, entry in zip(paths, staged, entries, strict=True):
            if is_there(path):
                if not overwrite:
                    _check_ours(path, entry, command)
                outgoing.append((path, new.with_stem("old")))
        move_together(outgoing, list(zip(staged, paths, strict=True)))
    for path, entry in zip(paths, entries, strict=True):
        # Where the ledger is another user's, the file is still written. Replacing it will then need --overwrite.
        with suppress(OSError):
            remove_if_linked(path.parent / LEDGER)
            if entry not in _ledger(path.parent):
                with (path.parent / LEDGER).open("a", encoding="ascii") as ledger:
                    ledger.write(f"{entry}\n")


def _entry(path: Path, content: Path, command: str) -> str:
    return json.dumps([path.name.casefold(), command, checksum(content)])


def _ledger(folder: Path) -> list[str]:
    try:
        return (folder / LEDGER).read_text(encoding="ascii", errors="replace").splitlines()
    except OSError:
        return []


def _check_ours(path: Path, coming: str, command: str) -> None:
    """A file may go if this command wrote it as it stands, or if the same bytes take its place."""
    if not path.is_file() or _entry(path, path, command) not in (coming, *_ledger(path.parent)):
        raise InputError(
            f"{path} exists, and is not a file that '{command}' wrote and nobody has changed since. "
            "Choose another name for the output, or add --overwrite to replace it."
        )
