"""Finding a table's header below any title, in text files and spreadsheets alike."""

import re
from collections import Counter
from collections.abc import Sequence

from motoradapt.base.errors import InputError
from motoradapt.data.reading.cells import BLANKS, NUMBER, label
from motoradapt.data.reading.names import is_known, unnamed

TOP_ROWS = 100
"""The header is looked for in this many rows."""


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(NUMBER, cell.replace(",", ".").replace("−", "-")))


def find_header(top: Sequence[Sequence[str]]) -> tuple[int, bool]:
    """The row at which the table begins, and whether that row holds names. `top` are the first rows."""
    filled = [sum(map(bool, row)) for row in top]
    fullest = max(filled)
    ranked = {}
    for i, row in enumerate(top):
        numbers = sum(map(is_number, row))
        known = sum(map(is_known, row))
        if filled[i] > fullest / 2 or known > 1:
            ranked[i] = (known, sum(cell.casefold() not in BLANKS for cell in row) - numbers, -i)
            if numbers and (filled[i] > 2 or fullest <= 2):
                break
    best = max(ranked, key=ranked.__getitem__)
    cells = [cell for cell in top[best] if cell]
    numbered = all(cell.isdigit() for cell in cells) and len(set(cells)) == len(cells) > 1
    if ranked[best][1] or numbered:
        return best, True
    return next(i for i, row in enumerate(top) if any(map(is_number, row)) or i == best), False


def column_names(header: Sequence[object], source: object) -> list[str]:
    """Names as text. A column without one is called by its position."""
    names = [label(cell) or unnamed(i) for i, cell in enumerate(header)]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{source} has {count} columns named '{name}'. Give each its own name.")
    return names


def numbered_names(count: int) -> list[str]:
    return [str(i + 1) for i in range(count)]
