"""The options of a figure: its size and type, and what it shows."""

import re

from motoradapt.base.converters import Given, OutOfRangeError, integer, items, number, several, text
from motoradapt.base.options import Columns, Names, Option, Options, option, switch

SMALLEST_TYPE = 6.0
"""Points. Journals accept no less."""
_PER_INCH = {"mm": 25.4, "cm": 2.54, "in": 1.0, "pt": 72.0}
_SHORTEST_MM, _LONGEST_MM = 40, 600


def inches(length: str) -> float:
    """A bare number is refused: Matplotlib would mean inches by it, and a journal millimetres."""
    if not (parts := re.fullmatch(r"\s*([\d.]+)\s*(mm|cm|in|pt)\s*", length.lower())):
        raise OutOfRangeError(" with its unit (mm, cm, in or pt)")
    return float(parts[1]) / _PER_INCH[parts[2]]


def _length(value: Given) -> str:
    if not _SHORTEST_MM <= round(inches(str(value)) * _PER_INCH["mm"], 6) <= _LONGEST_MM:
        raise OutOfRangeError(f", from {_SHORTEST_MM}mm to {_LONGEST_MM}mm")
    return str(value)


def _type_size(value: Given) -> float:
    if not SMALLEST_TYPE <= number(value) <= 40:
        raise OutOfRangeError(f", from {SMALLEST_TYPE:g} to 40")
    return number(value)


def _labels(value: Given) -> tuple[str, ...]:
    """Each is whole, since a label may hold a comma. Ids are text, but are often given as numbers."""
    return tuple(dict.fromkeys(map(str, several(value))))


class SheetOptions(Options):
    width: str | None = option(_length, "LENGTH", "The exact width, as in 85mm, 18cm or 7in.")
    height: str | None = option(_length, "LENGTH", "The exact height (default: what the panels need).")
    font: str | None = option(text, "NAME", "An installed font, such as Arial (default: DejaVu Sans).")
    font_size: Option[float | str, float | None] = option(_type_size, "POINTS", "The size of the text (default: 7).")


class ViewOptions(Options):
    model: Names = option(_labels, "NAME", "Draw this model. Repeat it for several.", repeats=True)
    group: Names = option(_labels, "NAME", "Draw this group. Repeat it for several, in that order.", repeats=True)
    participant: Names = option(_labels, "ID", "Draw this participant. Repeat it for several.", repeats=True)
    output: str | None = option(text, "NAME", "Draw this further output, such as aim, in place of the response.")
    rename: Columns = option(
        lambda value: {old: text(new) for old, new in items(value)}, "GROUP=NAME", "Call a group so.", repeats=True
    )
    overlay: bool = switch("Put the groups' curves in one panel.")
    bin: int = option(integer(1), "N", "Average the curves over this many trials.", 1)
    quantity: str | None = option(text, "NAME", 'The name of the responses on the axes, such as "Hand angle".')
    unit: str | None = option(
        text, "UNIT", "Their unit, such as N (default: degrees, if the schedule is a rotation's)."
    )
