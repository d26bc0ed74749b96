"""Averaging trials into cycles."""

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, run_starts
from motoradapt.base.errors import InputError
from motoradapt.base.numbers import counted
from motoradapt.base.questions import Answer, Question
from motoradapt.data.reading.cells import distinct
from motoradapt.data.reading.options import ROLES
from motoradapt.data.reading.rows import LINE, PERSON, Rows, positions
from motoradapt.data.trial_table import drive_of


def cycle_starts(rows: Rows, cycle: int | str) -> Bools:
    if isinstance(cycle, int):
        return run_starts(rows[PERSON], (rows["trial"] - rows["trial"].min()) // cycle)
    return run_starts(rows[PERSON], distinct(rows.frame[rows.find(cycle)])[0])


def average_cycles(rows: Rows, cycle: int | str) -> None:
    """Numbers are averaged over the trials that have them. A label is kept where a cycle's trials share it."""
    starts = cycle_starts(rows, cycle)
    _check_uniform(rows, starts)
    first, number = np.flatnonzero(starts), np.cumsum(starts) - 1
    cycles = rows.frame.iloc[first].reset_index(drop=True)
    for name in set(rows.columns) - {"participant", "trial", "feedback"}:
        column = rows.frame[name]
        shared = np.add.reduceat(run_starts(pd.factorize(column)[0]) & ~starts, first) == 0
        if name == "break_before":
            cycles[name] = np.logical_or.reduceat(rows[name], first)
        elif name in ("response", "perturbation", "clamp_error") or (name not in ROLES and column.dtype.kind in "iuf"):
            cycles[name] = cycles[name].where(shared, column.groupby(number).mean())
        elif shared.any():
            cycles[name] = cycles[name].where(shared)
        else:
            del cycles[name]
    cycles["trial"] = positions(run_starts(cycles[PERSON].to_numpy())) + 1
    cycles[LINE] = 0
    rows.frame = cycles
    sizes = np.diff(first, append=len(starts))
    usual = int(np.bincount(sizes).argmax())
    uneven = f" {counted(int((sizes != usual).sum()), 'cycle')} had another length." if (sizes != usual).any() else ""
    rows.notes.append(f"Averaged the recorded responses of every {counted(usual, 'trial')} into a cycle.{uneven}")


def _check_uniform(rows: Rows, starts: Bools) -> None:
    """The steps of a ramp average well. A cycle across an abrupt change describes neither side."""
    shown = drive_of(rows.frame)
    largest = pd.Series(np.abs(shown)).groupby(rows[PERSON]).transform("max").to_numpy()
    abrupt = np.abs(shown - np.roll(shown, 1)) > largest / 4
    changes = {"perturbation": abrupt, "feedback": run_starts(rows.frame["feedback"].cat.codes.to_numpy())}
    if "session" in rows.origins:
        # A trial that was filled in between two sessions belongs to neither.
        is_known = rows.frame["session"].notna().to_numpy()
        changes["session"] = run_starts(distinct(rows.frame["session"])[0]) & is_known & np.roll(is_known, 1)
    mixed = ~starts & np.logical_or.reduce(list(changes.values()))
    if mixed.any():
        row = mixed.argmax()
        change = next(name for name in changes if changes[name][row])
        raise InputError(questions=[which_cycle(f"a change of {change} at {rows.trial(row)}")])


def which_cycle(across: str) -> Question:
    other = Answer("I'll give a length that divides every block, or a column", {"cycle": "<cycle>"}, "<cycle>")
    return Question(
        "cycle", f"A cycle would average across {across}.", [other, Answer("Take single trials", {"cycle": None})]
    )
