"""What cells mean as numbers, labels and truth values, however a format or a person spelled them."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.base.errors import unknown

BLANKS = ("", "na", "nan", "n/a", "#n/a", "<na>", "null", "none", "missing", ".", "-", "–", "—", "#div/0!")
TRUTHS = {"true": 1.0, "yes": 1.0, "y": 1.0, "t": 1.0, "on": 1.0, "wahr": 1.0, "vrai": 1.0}
TRUTHS |= {"false": 0.0, "no": 0.0, "n": 0.0, "f": 0.0, "off": 0.0, "falsch": 0.0, "faux": 0.0}
NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_LABEL_ROLES = ("participant", "group", "phase", "hand", "context")
_NUMBER_ROLES = ("trial", "perturbation", "response", "error", "clamp_error", "feedback", "target")
_MOST_LABELS = 1000
POOL = pa.system_memory_pool()
"""For whole columns. Arrow's own takes fresh memory in huge pages, which can cost more than all the work."""
_PIECE = 1 << 16
"""Cells that are parsed at once, so that their copies stay small."""


def key(name: object) -> str:
    """A name without its case, spacing and punctuation."""
    plain = unicodedata.normalize("NFKC", str(name)).casefold()
    return re.sub(r"[\W_]+", "", plain) or plain


def label(cell: object) -> str:
    """One cell as text, without the spaces around it. Whole numbers lose their point."""
    if isinstance(cell, str) and cell.isascii() and cell.isalnum():
        return cell
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else str(int(cell)) if float(cell).is_integer() else str(cell)
    return "" if cell is None or cell is pd.NA else unicodedata.normalize("NFC", str(cell)).replace("\0", "").strip()


def distinct(column: pd.Series) -> tuple[Ints, list[str]]:
    """Each cell's number in a list of the different labels, which are in order of appearance."""
    if column.dtype == "category":
        codes, used = pd.factorize(column.cat.codes.to_numpy())
        values = np.append(column.cat.categories.to_numpy(object), [np.nan])[used]
    else:
        codes, values = pd.factorize(column, use_na_sentinel=False)  # type: ignore[assignment]
    merged, names = pd.factorize(np.array([label(value) for value in values], dtype=object))
    return codes if len(names) == len(values) else merged[codes], list(names)


def spelled(codes: Any, names: list[str]) -> Any:
    """The text column that `distinct` describes. Empty labels are missing."""
    labels = pa.array([name or None for name in names], pa.large_string())
    return pd.array(pc.take(labels, codes, memory_pool=POOL), dtype="str")


def parse(column: pd.Series) -> tuple[Floats, Bools]:
    """The numbers in a new array, with NaN for blanks, and which cells hold something else."""
    if column.dtype == "category":
        values, wrong = parse(pd.Series(column.cat.categories))
        codes = column.cat.codes.to_numpy()
        return np.append(values, np.nan)[codes], _cells_in(wrong, codes)
    values, wrong = np.empty(len(column)), np.zeros(len(column), bool)
    if column.dtype.kind in "biuf":
        values[:] = column.to_numpy(dtype=float, na_value=np.nan)
    else:
        cells = pa.array(column.astype("str"))
        for piece in (slice(start, start + _PIECE) for start in range(0, len(cells), _PIECE)):
            values[piece], wrong[piece] = _parse_text(cells[piece])
    wrong |= np.isinf(values)
    # R's NA is a kind of NaN that would raise warnings, so every blank gets the ordinary one.
    values[~np.isfinite(values)] = np.nan
    return values, wrong


def _cells_in(categories: Bools, codes: Any) -> Bools:
    """Which cells of a categorical column are in the chosen categories."""
    return np.append(categories, False)[codes] if categories.any() else np.zeros(len(codes), bool)


def _parse_text(cells: Any) -> tuple[Floats, Bools]:
    try:
        values = pc.if_else(pc.is_in(cells, pa.array(["", "NA"], cells.type)), None, cells).cast(pa.float64())
        return np.asarray(values.to_numpy(zero_copy_only=False)), np.zeros(len(cells), bool)
    except pa.ArrowInvalid:
        cells = pc.utf8_lower(pc.utf8_normalize(cells.fill_null(""), "NFKC"))
        cells = pc.replace_substring_regex(pc.utf8_trim(cells, " \t\r\n\0°"), "^'?[-−–]([0-9.])", r"-\1")
        valid = pc.match_substring_regex(cells, f"^{NUMBER}$")
        values = pc.if_else(valid, cells, None).cast(pa.float64()).to_numpy(zero_copy_only=False)
        return values, ~np.asarray(pc.or_(valid, pc.is_in(cells, pa.array(BLANKS, cells.type))))


def number_in(text: str) -> float:
    """The number or truth value that a label spells, or NaN."""
    plain = unicodedata.normalize("NFKC", text).casefold().replace("−", "-").strip(" °")
    return float(plain) if re.fullmatch(NUMBER, plain) else TRUTHS.get(plain, np.nan)


def numbers_in(texts: list[str]) -> Floats:
    return np.array([number_in(text) for text in texts])


def between(numbers: Floats | Ints, low: Floats | float, high: Floats | float) -> Bools:
    """With room for rounding, which is never enough to reach the next of two long numbers."""
    room = np.minimum(np.abs(numbers) * 1e-9, 1e-6)
    return np.asarray((numbers >= low - room) & (numbers <= high + room))


def plain_label(name: str) -> str:
    """Without what programs change as they write a label: its case, and the `.0` of a whole number."""
    return re.sub(r"^(-?[0-9]+)\.0+$", r"\1", name.casefold())


def holds_labels(column: pd.Series) -> bool:
    """Whether cells are told apart by their text, and not by their value. The column is named for any role it has."""
    if column.name in (*_LABEL_ROLES, *_NUMBER_ROLES):
        return column.name in _LABEL_ROLES
    return column.dtype.kind not in "biuf" and _merges_as_numbers(column)


def _merges_as_numbers(column: pd.Series) -> bool:
    """As `007` and `7` or `1.10` and `1.1` would, or ids with more digits than a number keeps."""
    top = column.iloc[: 2 * _MOST_LABELS]
    if top.astype("str").str.fullmatch("[0-9]{16,}").any():
        return True
    if top.nunique() > _MOST_LABELS or len(cells := column.unique()) > _MOST_LABELS:
        return False
    names = {name for name in map(label, cells) if re.fullmatch(NUMBER, name) and not re.fullmatch(r"-0\.?0*", name)}
    # Where 30 stands beside 30.0, two programs wrote the column, and 7.5 beside 7.50 says no more than that.
    return len(set(map(float, names))) < len(names) == len(set(map(plain_label, names)))


def equal_to(column: pd.Series, value: str, where: str) -> Bools:
    """The cells that a typed value means: a label by its text, and a number by its value."""
    number, are_labels = number_in(value), holds_labels(column)
    if column.dtype.kind in "biuf" and not are_labels and not np.isnan(number):
        return between(parse(column)[0], number, number)
    codes, names = distinct(column)
    numbers, value = numbers_in(names), label(value)
    found = np.array([plain_label(name) == plain_label(value) for name in names], bool)
    if column.name == "participant" and value in names:
        found = np.isin(names, [value])
    # A letter such as `f` may be false, but where the column holds it, it could as well be anything else.
    if not are_labels and not (found.any() and re.fullmatch("[A-Za-z]", value)):
        found |= between(numbers, number, number)
    # A code may be absent from one file of a study, but a word that is absent, or a code spelled otherwise, is a slip.
    if not found.any() and (np.isnan(number) or np.isnan(numbers).all() or number in numbers):
        raise unknown("value", value, filter(None, names[:_MOST_LABELS]), where)
    return np.asarray(found[codes])


def truth(column: pd.Series) -> tuple[Bools, Bools]:
    """Which cells are true or a number other than zero, and which are neither these, false nor blank."""
    codes, names = distinct(column)
    values = np.array([0.0 if name.casefold() in BLANKS else number_in(name) for name in names])
    return (np.nan_to_num(values) != 0)[codes], np.isnan(values)[codes]


def is_empty(column: pd.Series) -> Bools:
    """Cells with nothing in them. `NA` was written by someone, and so is not empty."""
    if column.dtype == "category":
        codes = column.cat.codes.to_numpy()
        return _cells_in(is_empty(pd.Series(column.cat.categories)), codes) | (codes < 0)
    if column.dtype.kind in "biuf":
        return column.isna().to_numpy()
    return (column.astype("str").fillna("").str.strip() == "").to_numpy()


def empty_rows(cells: pd.DataFrame) -> Bools:
    empty = np.ones(len(cells), bool)
    for name in cells:
        if empty.all():
            empty = is_empty(cells[name]).copy()
        elif empty.any():
            empty[empty] = is_empty(cells[name][empty])
    return empty


def natural(column: pd.Series) -> pd.Series:
    """Numbers or truth values where the whole column holds them, and otherwise text. `007` is text."""
    if column.dtype.kind == "b" and not column.hasnans:
        return column.astype(bool)
    if column.dtype.kind in "iuf" or (column.dtype.kind != "b" and not parse(column.iloc[:1000])[1].any()):
        values, wrong = parse(column)
        if column.dtype.kind in "iuf" or (not wrong.any() and not _has_code(column)):
            whole = not wrong.any() and bool(np.all((values == np.round(values)) & (np.abs(values) < 2**53)))
            return pd.Series(values.astype(np.int64) if whole else values, column.index, copy=False)
    codes, names = distinct(column)
    if all(name.casefold() in ("true", "false") for name in names):
        return pd.Series(np.array([name.casefold() == "true" for name in names], bool)[codes], column.index)
    return pd.Series(spelled(codes, names), column.index)


def _has_code(column: pd.Series) -> bool:
    """Whether any cell would not come back from being a number: leading zeros, many digits, a word or a label."""
    cells = column.drop_duplicates() if column.dtype == "category" else column
    is_code = cells.astype("str").str.contains(r"(?i)^\s*(?:0[0-9]+|[0-9]{16,}|none|missing)\s*$")
    return bool(is_code.any()) or holds_labels(cells)
