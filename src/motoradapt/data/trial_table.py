"""What every stage asks of a trial table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats, Ints

REPORTS = ("aim", "felt")
"""Columns of what people report, counted from the target like the response and blank where they did not."""
FEEDBACK_KINDS = ("normal", "clamp", "none")
OPTIONAL_COLUMNS = {"aiming": 1.0}
"""What a model reads where the table lacks these. People are free to aim unless the data say otherwise."""
CUES = ("context", "hand")
_FIRST_TURNS = 25
"""The perturbed trials within which cues must both have come, to count as trained together."""


def has_feedback(table: pd.DataFrame, kind: str = "normal") -> Bools:
    return np.asarray(table["feedback"].array == kind)


def drive_of(table: pd.DataFrame) -> Floats:
    """What each trial adds to the error: the perturbation, the clamped error, or nothing."""
    errors = table["clamp_error"].to_numpy(dtype=float)
    clamped = np.where(has_feedback(table, "clamp"), errors, 0.0) if errors.any() else 0.0
    return np.where(has_feedback(table), table["perturbation"].to_numpy(dtype=float), clamped)


def teaches(table: pd.DataFrame) -> Bools:
    """The trials with an error to learn from: all but darkness and zero-error clamps."""
    return np.asarray(has_feedback(table) | (drive_of(table) != 0))


def follows_break(table: pd.DataFrame) -> Bools:
    return table["break_before"].to_numpy(dtype=bool) if "break_before" in table else np.zeros(len(table), dtype=bool)


def first_rows(table: pd.DataFrame) -> Ints:
    """Where each participant's rows begin, and lastly the table's length."""
    who = table["participant"].array
    changes = np.flatnonzero(np.asarray(who[1:] != who[:-1], dtype=bool)) + 1
    return np.concatenate([[0] * bool(len(table)), changes, [len(table)]]).astype(np.int64)


def turn_of_cues(table: pd.DataFrame, first_row: Ints, cues: Sequence[str] = CUES) -> Floats:
    """By row, -1 for a context or hand that is trained against the first one, in turns with it from the start."""
    turn = np.ones(len(table))
    for name in (name for name in cues if name in table):
        drive = np.sign(drive_of(table))
        person = np.repeat(np.arange(len(first_row) - 1), np.diff(first_row))
        signs, cue = pd.Series(drive).where(drive != 0), pd.factorize(table[name])[0]
        own, is_early = signs.groupby([person, cue]), signs.notna().groupby(person).cumsum() <= _FIRST_TURNS
        is_steady = (own.transform("min") == own.transform("max")).groupby(person).transform("all")
        relative = own.transform("first") * signs.groupby(person).transform("first")
        is_mixed = ((relative < 0) & signs.notna() & is_early).groupby(person).transform("any")
        turn = np.where(is_steady & is_mixed & (relative < 0), -1.0, turn)
    return turn
