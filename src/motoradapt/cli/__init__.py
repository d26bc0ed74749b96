"""The command line: a thin layer over the Python API. Nothing heavy is imported until a command runs."""

import gc
import os
import pkgutil
import sys
from collections.abc import Sequence
from typing import NoReturn

from motoradapt.base.errors import InputError
from motoradapt.cli.answering import answered, can_answer
from motoradapt.cli.commands import COMMANDS
from motoradapt.cli.parser import parse
from motoradapt.cli.terminal import allow_any_text, complain

REFUSED, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


def start() -> NoReturn:
    """The program itself. Collecting garbage among the libraries' many objects takes a fifth of a short run."""
    gc.set_threshold(200_000)
    status = main()
    if status == INTERRUPTED:
        # An ordinary exit would wait for the pieces that threads are still working on.
        sys.stdout.flush()
        os._exit(status)
    gc.freeze()
    sys.exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 done; 1 some fits or claims failed, and the rest were written; 2 refused."""
    allow_any_text()
    try:
        return _run((sys.argv[1:] if argv is None else argv) or ["--help"])
    except InputError as error:
        complain(error.written(in_shell=True))
    except BrokenPipeError:  # as when piped into `head`; Python would complain again on flushing
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        complain(f"{place}{error.strerror or error}. Mend that and run the command again.")
    except KeyboardInterrupt:
        complain("Interrupted. Run the same command to continue.")
        return INTERRUPTED
    return REFUSED


def _run(words: Sequence[str]) -> int:
    given = parse(words)
    function = pkgutil.resolve_name(f"motoradapt.cli.{COMMANDS[given.pop('command')].function}")
    try:
        return int(function(**{name: value for name, value in given.items() if value is not None}))
    except InputError as refusal:
        if not can_answer(words, refusal.questions):
            raise
        command = answered(words, refusal.questions)
    return REFUSED if command is None else _run(command)
