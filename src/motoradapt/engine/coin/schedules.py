"""What COIN is given on each trial, in its own unit and direction."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.base.errors import InputError
from motoradapt.engine.coin.particles import MOST_CUES, NO_CUE

MOST_TRIALS = 10_000
"""The tables that keep a run's time in proportion to its length take 50 MB each at this length."""


@dataclass(frozen=True, eq=False)
class Schedule:
    """`perturbation` is NaN on a channel trial. Its largest size is 1, and the first that is not 0 is positive."""

    perturbation: Floats
    cues: Ints
    erased: Bools

    def _identity(self) -> bytes:
        return np.nan_to_num(self.perturbation, nan=np.inf).tobytes() + self.cues.tobytes() + self.erased.tobytes()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schedule) and self._identity() == other._identity()

    def __len__(self) -> int:
        return len(self.perturbation)

    @property
    def has_cues(self) -> bool:
        return bool(self.cues[0] != NO_CUE)

    @property
    def trials(self) -> Ints:
        """As `particles.run` takes them."""
        return np.column_stack([self.cues, self.erased, np.sign(np.nan_to_num(self.perturbation))]).astype(np.int64)


def schedules_in(table: pd.DataFrame, first_row: Ints, label: str) -> tuple[tuple[Schedule, ...], Floats]:
    """Each person's schedule, and the signed size of their unit. People who differ only in that share a schedule."""

    def refuse(rows: Bools, what: str) -> None:
        if rows.any():
            who, trial = table[["participant", "trial"]][rows].iloc[0]
            raise InputError(f"{label} cannot run participant {who}, trial {trial}: {what}")

    refuse(
        ((table["feedback"] == "clamp") & (table["clamp_error"] != 0)).to_numpy(),
        "its authors do not define a clamp at an error other than 0. Choose another model for these trials.",
    )
    position = np.arange(len(table)) - np.repeat(first_row[:-1], np.diff(first_row))
    refuse(position >= MOST_TRIALS, f"its limit is {MOST_TRIALS:,} trials a person.")
    marks = table["erased"].astype(object).fillna(0) if "erased" in table else pd.Series(0, table.index)
    erased = pd.to_numeric(marks, errors="coerce").to_numpy(dtype=float)
    refuse(~np.isin(erased, (0, 1)), "'erased' must be 1 where the context is forgotten, and 0 or blank elsewhere.")
    contexts = table["context"] if "context" in table else pd.Series(np.nan, table.index)
    cues = np.concatenate([pd.factorize(contexts.iloc[first:end])[0] for first, end in pairwise(first_row)])
    has_cues = np.repeat(np.maximum.reduceat(cues, first_row[:-1]) > 0, np.diff(first_row))
    refuse(
        has_cues & (cues < 0), "its cue, in 'context', is blank. Fill it in, or ignore cues with --column context= ."
    )
    refuse(cues >= MOST_CUES, f"'context' has more than {MOST_CUES} values, which is its limit for cues.")
    cues = np.where(has_cues, cues, NO_CUE).astype(np.int64)
    perturbation = np.where(table["feedback"] == "normal", table["perturbation"].to_numpy(dtype=float), np.nan)

    schedules, units = [], np.ones(len(first_row) - 1)
    for person, (first, end) in enumerate(pairwise(first_row)):
        own = perturbation[first:end]
        if len(sizes := own[np.nan_to_num(own) != 0]):
            units[person] = np.copysign(np.abs(sizes).max(), sizes[0])
        # Rounded, so that one schedule in degrees and in radians is the same.
        schedules.append(Schedule(np.round(own / units[person], 9) + 0.0, cues[first:end], erased[first:end] == 1))
    return tuple(schedules), units
