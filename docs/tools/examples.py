"""Runs the examples of a page of the manual, and keeps what they print and write for the site to show."""

import hashlib
import io
import json
import re
import runpy
import shlex
import shutil
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest import mock

import motoradapt
from motoradapt.cli import REFUSED, main

ROOT = Path(__file__).parents[2]
KEPT = ROOT / ".examples"
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
_COMMAND = re.compile(r"^\$ ((?:motoradapt|python docs/).*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
_PRINTED = ".printed.json"


@dataclass(frozen=True)
class Outcome:
    """The folder in which a page's examples ran, and what each of its `blocks` printed."""

    folder: Path
    printed: list[str]


def blocks(text: str) -> list[tuple[str, str, str]]:
    """The language, title and body of each block that is run or, if it has a title, written to that file."""
    return [block for block in BLOCK.findall(text) if block[1] or block[0] in ("python", "console")]


def run(page: str, text: str) -> Outcome:
    """Runs the blocks in order in an empty folder, and raises if one fails."""
    shutil.rmtree(KEPT / page, ignore_errors=True)
    folder = _folder(page, text)
    folder.mkdir(parents=True)
    names, printed = {}, []
    with chdir(folder), mock.patch.object(sys, "path", [str(folder), *sys.path]):
        for language, title, body in blocks(text):
            with redirect_stdout(said := io.StringIO()):
                if title:
                    Path(title).write_text(body, encoding="utf-8")
                elif language == "python":
                    exec(compile(body, page, "exec"), names)
                else:
                    for line, quoted in _COMMAND.findall(body.replace("\\\n", "")):
                        said.write(_command(line, quoted))
            printed.append(said.getvalue())
    (folder / _PRINTED).write_text(json.dumps(printed), encoding="utf-8")
    return Outcome(folder, printed)


def outcome(page: str, text: str) -> Outcome:
    """That of the last run, unless the examples or the product have changed since."""
    record = _folder(page, text) / _PRINTED
    return Outcome(record.parent, json.loads(record.read_bytes())) if record.exists() else run(page, text)


def _command(line: str, quoted: str) -> str:
    """What a page quotes below a command must be printed, with … for a gap. Only a quoted refusal may happen."""
    with redirect_stdout(said := io.StringIO()), redirect_stderr(said):
        program, *arguments = shlex.split(line)
        if program == "python":
            runpy.run_path(str(ROOT / arguments[0]))
        status = main(arguments) if program == "motoradapt" else 0
    printed = said.getvalue()
    pattern = ".*".join(re.escape(" ".join(piece.split())) for piece in quoted.split("…"))
    if status != (REFUSED if quoted.startswith("motoradapt:") else 0):
        raise AssertionError(f"'{line}' ended with status {status}:\n{printed}")
    if not re.search(pattern, " ".join(printed.split())):
        raise AssertionError(f"'{line}' does not print what the page quotes, but:\n{printed}")
    return printed


def _folder(page: str, text: str) -> Path:
    return KEPT / page / hashlib.sha256(repr((blocks(text), _product())).encode()).hexdigest()[:12]


@cache
def _product() -> str:
    files = [path for path in sorted(Path(motoradapt.__file__).parent.rglob("*.*")) if path.suffix != ".pyc"]
    files += sorted(ROOT.glob("docs/*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
