"""Numbers and tables as people read them."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from motoradapt.base.errors import listed


def short(value: Any) -> str:
    """Three significant figures, and more where a number is large or close below 1."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return "" if pd.isna(value) else str(value)
    if not math.isfinite(value):
        return "" if math.isnan(value) else str(value)
    if abs(value) >= 100:
        return f"{value:.1f}" if abs(value) < 1e7 else f"{value:.3g}"
    return f"{value + 0.0:.4g}" if 0.99 < value < 1 else f"{value + 0.0:.3g}"


def formatted(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(object).map(short)


def as_text(table: pd.DataFrame) -> str:
    """For the terminal."""
    return formatted(table).to_string(index=False)


def named(people: Sequence[str], noun: str = "participant") -> str:
    """Their number, and the first dozen names."""
    return f"{counted(len(people), noun)} ({listed(people, 12)})"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
