"""What every stage asks of a trial table."""

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats, Ints

REPORTS = ("aim", "felt")
"""Columns of what people report, counted from the target like the response and blank where they did not."""
FEEDBACK_KINDS = ("normal", "clamp", "none")
OPTIONAL_COLUMNS = {"aiming": 1.0}
"""What a model reads where the table lacks these. People are free to aim unless the data say otherwise."""


def drive_of(table: pd.DataFrame) -> Floats:
    """What each trial adds to the error: the perturbation, the clamped error, or nothing."""
    feedback = table["feedback"].array
    normal, clamp = (np.asarray(feedback == kind) for kind in ("normal", "clamp"))
    clamped = np.where(clamp, table["clamp_error"].to_numpy(dtype=float), 0.0)
    return np.where(normal, table["perturbation"].to_numpy(dtype=float), clamped)


def teaches(table: pd.DataFrame) -> Bools:
    """The trials with an error to learn from: all but darkness and zero-error clamps."""
    return np.asarray((table["feedback"] == "normal").to_numpy() | (drive_of(table) != 0))


def follows_break(table: pd.DataFrame) -> Bools:
    return table["break_before"].to_numpy(dtype=bool) if "break_before" in table else np.zeros(len(table), dtype=bool)


def first_rows(table: pd.DataFrame) -> Ints:
    """Where each participant's rows begin, and lastly the table's length."""
    who = table["participant"].array
    changes = np.flatnonzero(np.asarray(who[1:] != who[:-1], dtype=bool)) + 1
    return np.concatenate([[0] * bool(len(table)), changes, [len(table)]]).astype(np.int64)
