"""Converters, which take an option in any of its spellings and return one canonical form.

A converter accepts the command line's text, TOML's values and natural Python values. It raises ValueError or
TypeError to refuse.
"""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias, TypeVar

from motoradapt.base.errors import InputError

Item = TypeVar("Item")
Given: TypeAlias = Any
"""A value as a user gave it, before anything is known about it."""
Converter = Callable[[Given], Item]


class OutOfRangeError(ValueError):
    """Its text names the limit."""


def boolean(value: Given) -> bool:
    if value not in (True, False):
        raise ValueError(value)
    return bool(value)


def text(value: Given) -> str:
    if not isinstance(value, str | os.PathLike):
        raise TypeError(value)
    return str(os.fspath(value))


def number(value: Given) -> float:
    found = float(value.replace("−", "-") if isinstance(value, str) else value)
    if not math.isfinite(found):
        raise ValueError(value)
    return found


def integer(least: int = 0, most: float = math.inf) -> Converter[int]:
    def convert(value: Given) -> int:
        if isinstance(value, float) and not value.is_integer():
            raise ValueError(value)
        if not least <= int(value) <= most:
            raise OutOfRangeError(f", at least {least:,}" if int(value) < least else f", at most {most:,}")
        return int(value)

    return convert


def several(value: Given) -> list[Given]:
    """One value or many, as a list."""
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else [value]


def names(value: Given) -> tuple[str, ...]:
    """Names, also from `A,B`."""
    return tuple(dict.fromkeys(name.strip() for item in several(value) for name in text(item).split(",")))


def interval(value: Given) -> tuple[float, float]:
    """`LOW:HIGH` or a pair. A side that is left empty is unlimited."""
    low, high = value.split(":") if isinstance(value, str) else value
    limits = (-math.inf if low in ("", None) else float(low), math.inf if high in ("", None) else float(high))
    if not limits[0] <= limits[1] or limits[0] == math.inf or limits[1] == -math.inf:
        raise ValueError(value)
    return limits


def plus_or_minus(value: Given) -> tuple[float, float] | None:
    """The two numbers of `A+-B`, `A+/-B` or `A±B`, if it is written so."""
    parts = re.split(r"\+/?-|±", value) if isinstance(value, str) else []
    return (number(parts[0]), number(parts[1])) if len(parts) == 2 else None


def trial_range(value: Given) -> tuple[int, int]:
    """`FIRST-LAST` or a pair, both included."""
    first, last = map(integer(), value.replace("–", "-").split("-") if isinstance(value, str) else value)
    if first > last:
        raise ValueError(value)
    return first, last


def items(value: Given) -> list[tuple[str, Given]]:
    """Names and values, from a mapping, from pairs or from `NAME=VALUE` texts."""
    if isinstance(value, Mapping):
        return [(text(name), item) for name, item in value.items()]
    # A level in brackets may itself hold the sign, as in b[gain=2]=0.3.
    split = [
        re.split(r"(?<=\])\s*=" if re.match(r"\s*\w+\[.*\]\s*=", item) else "=", item, maxsplit=1)
        if isinstance(item, str)
        else item
        for item in several(value)
    ]
    return [(text(name).strip(), item) for name, item in split]


def assignments(convert: Converter[Item]) -> Converter[dict[str, Item]]:
    """A dict of converted values, from whatever `items` takes. `A,B=VALUE` assigns to both."""

    def convert_all(value: Given) -> dict[str, Item]:
        found: dict[str, Item] = {}
        for key, item in items(value):
            for name in [key] if "[" in key else names(key):
                if found.setdefault(name, convert(item)) != convert(item):
                    raise InputError(f"{name} is given twice, as {found[name]} and as {item}. Keep one.")
        return found

    return convert_all
