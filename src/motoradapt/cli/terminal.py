"""Printing for people."""

import codecs
import io
import shutil
import sys
import textwrap

from motoradapt.base.text import printable

_PLAIN = {"−": "-", "–": "-", "—": "-", "×": "x", "·": "*", "°": " deg", "²": "^2", "±": "+/-", "…": "...", "→": "->"}
_PLAIN |= {"≤": "<=", "≥": ">=", "≈": "~", "Δ": "Delta ", "χ": "chi"}
_IN_ASCII = "motoradapt.ascii"


def _in_ascii(error: UnicodeError) -> tuple[str, int]:
    """Our symbols get a look-alike. Letters are escaped, since a look-alike could be another person's name."""
    if not isinstance(error, UnicodeEncodeError):
        raise error
    lacking = error.object[error.start : error.end].translate(str.maketrans(_PLAIN))
    return lacking.encode("ascii", "backslashreplace").decode(), error.end


def allow_any_text() -> None:
    """On Windows, redirected output has the country's old encoding, such as cp932, which lacks some characters."""
    codecs.register_error(_IN_ASCII, _in_ascii)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_IN_ASCII)


def wrapped(text: str, lead: str = "") -> str:
    """As wide as the terminal, with later lines indented as far as the `lead`. Names are not split at hyphens."""
    width = min(max(shutil.get_terminal_size().columns - 2, 58), 118)
    return textwrap.fill(text, width, initial_indent=lead, subsequent_indent=" " * len(lead), break_on_hyphens=False)


def say(text: object) -> None:
    print(printable(str(text)))


def complain(text: object) -> None:
    print(f"motoradapt: {printable(str(text))}", file=sys.stderr)
