"""Whether trials are in degrees, for the models that need them. Files state no unit, so their sizes must tell."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from motoradapt.base.errors import listed
from motoradapt.base.numbers import short
from motoradapt.data.trial_table import drive_of
from motoradapt.models.declaration import Model

_HALF_A_TURN = 3.15
"""In radians, however it was rounded."""
_MOST_NUMBERED = 72
"""Targets that are numbered one by one are no more than this."""


def largest_drive(table: pd.DataFrame) -> float:
    return float(np.abs(drive_of(table)).max())


def is_in_degrees(table: pd.DataFrame) -> bool:
    """Gains and force fields are mostly 1 or less.

    A small rotation shows by its round size, or by responses that no angle in radians would reach.
    """
    if (size := largest_drive(table)) > _HALF_A_TURN:
        return size <= 360
    reach = table["response"].astype(float).abs().quantile(0.9) if "response" in table else 0
    return bool((size > 1 and size % 0.25 == 0) or reach > _HALF_A_TURN)


def lacking_degrees(model: Model, table: pd.DataFrame, exempt: Collection[str], named_unit: str = "") -> dict[str, str]:
    """Those of the model's `in_degrees` that the trials seem not to suit, each with a sentence that says so."""
    found = {}
    for name in (name for name in model.in_degrees if name not in exempt):
        if name != "perturbation" and name in table:
            angles = np.unique(pd.to_numeric(table[name], errors="coerce").dropna().astype(float))
            is_numbered = (np.diff(angles) == 1).all() and len(angles) <= _MOST_NUMBERED
            if len(angles) > 1 and (is_numbered or np.abs(angles).max() <= 2 * _HALF_A_TURN):
                found[name] = f"{model.name} needs '{name}' in degrees, but it holds {listed(map(short, angles), 4)}."
        elif (size := largest_drive(table)) and (named_unit or not is_in_degrees(table)):
            what = "needs movements" if name == "perturbation" else f"declares {name}"
            seen = f"the file has {named_unit}" if named_unit else f"the largest perturbation is {short(size)}"
            found[name] = f"{model.name} {what} in degrees, but {seen}."
    return found
