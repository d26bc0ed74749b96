"""The libraries behind the formats. Their faults and the files' are told apart."""

import codecs
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from traceback import walk_tb

from motoradapt.base.errors import InputError, ask
from motoradapt.base.questions import Answer
from motoradapt.data.reading.formats import limits

WINDOWS_ENCODINGS = ("cp1252", "cp1250", "cp1251", "cp932", "gbk", "cp949")
WIDE_ENCODINGS = ("utf-16-le", "utf-16-be", "utf-32-le")


def which_encoding(path: Path, sample: bytes, encodings: tuple[str, ...]) -> InputError:
    """Nobody knows an encoding's name, but everyone knows their own text."""
    texts = {name: " ".join(sample.decode(name, "ignore").split())[:40] for name in encodings}
    answers = [Answer(f"'{text}'", {"encoding": name}) for name, text in texts.items() if text and text.isprintable()]
    answers.append(Answer("I'll name the encoding", {"encoding": "<name>"}, "<name>"))
    return ask("encoding", f"{path} does not say how its letters are stored. Which of these is its text?", answers)


def codec_named(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise InputError(f"There is no encoding '{name}'. Give --encoding one such as utf-8 or cp1252.") from None


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Refuses what is absent or too large. Each library has its own errors for a damaged file, so all are caught."""
    if not path.is_file():
        raise InputError(
            f"{path} is a folder. Name the files in it, as in {path / '*.csv'}."
            if path.is_dir()
            else f"There is no file {path}. Check its name and folder."
        )
    limits.check(path.stat().st_size, limits.FILE_BYTES, "bytes", path)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, PermissionError):
        raise
    except MemoryError:
        raise InputError(f"{path} does not fit in memory. Keep only the trials and columns that you need.") from None
    except Exception as error:
        cause = (str(error).splitlines() or [type(error).__name__])[0][:120]
        is_importing = any(frame.f_code.co_name == "<module>" for frame, _ in walk_tb(error.__traceback__))
        # A broken installation can raise anything, but does so while a module is being imported.
        if isinstance(error, ImportError) or is_importing:
            raise InputError(
                f"Reading {path} needs a library that could not be loaded ({cause}). The file is not at "
                "fault. Run python -m pip install motoradapt in a new environment."
            ) from error
        raise InputError(
            f"{path} cannot be read as {kind} ({cause}). Check that its name ends as its format does, or save it again."
        ) from error
