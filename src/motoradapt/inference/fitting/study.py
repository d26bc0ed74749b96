"""The trials that every model is fitted to: one table, and which of its responses are scored."""

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.data.blocks import LONGEST_CATCH
from motoradapt.data.reading.data import Data
from motoradapt.data.trial_table import drive_of, first_rows, teaches, turn_of_cues
from motoradapt.models.keys import level_name

_MOST_LEADING = 20
"""Of the schedules with which each is compared. Random ones are as many as the people."""


def wild_column(output: str) -> str:
    return f"excluded_{output}"


@dataclass(frozen=True, eq=False)
class Study:
    """`excluded` marks wild reaches, and `in_range` the trials that `--trials` scores.

    `individuals` is the study whose people were averaged, when this one's "participants" are group means. `outputs` are
    the columns that are scored beside the response.
    """

    data: Data
    table: pd.DataFrame
    excluded: Bools
    in_range: Bools
    notes: tuple[str, ...] = ()
    individuals: "Study | None" = None
    outputs: tuple[str, ...] = ()

    @property
    def unaveraged(self) -> "Study":
        """The study of the real participants, whether or not their mean curves are fitted."""
        return self.individuals or self

    @cached_property
    def first_row(self) -> Ints:
        return first_rows(self.table)

    @cached_property
    def people(self) -> pd.DataFrame:
        """A row per participant: their id, and their group where each has one."""
        has_groups = "group" in self.table and self.is_per_person("group")
        names = ["participant", "group"] if has_groups else ["participant"]
        return pd.DataFrame({name: self.table[name].array.take(self.first_row[:-1]) for name in names}, copy=False)

    @cached_property
    def participants(self) -> list[str]:
        return self.people["participant"].tolist()

    @property
    def person(self) -> Ints:
        """Each row's participant, by position."""
        return np.repeat(np.arange(len(self.first_row) - 1), np.diff(self.first_row))

    @cached_property
    def responses(self) -> Floats:
        """The scored responses, and NaN on other rows."""
        return np.where(self.in_range & ~self.excluded, self.table["response"].to_numpy(dtype=float), np.nan)

    @cached_property
    def records(self) -> Floats:
        """`[row, output]`: the responses, then the scored values of the further `outputs`."""
        return np.column_stack([self.of_output(name).responses for name in (None, *self.outputs)])

    @cached_property
    def onset(self) -> Ints:
        """Each person's first row on which something drives learning, or their first row if nothing does."""
        driven = np.append(np.flatnonzero(drive_of(self.table)), len(self.table))
        first = driven[np.searchsorted(driven, self.first_row[:-1])]
        return np.where(first < self.first_row[1:], first, self.first_row[:-1])

    @cached_property
    def sign(self) -> Floats:
        """Per person, the factor of ±1 that turns counterbalanced people the same way. 1 if none need turning."""
        direction = np.sign(drive_of(self.table.iloc[self.onset]))
        is_counterbalanced = direction.min() < 0 < direction.max()
        return np.where(is_counterbalanced & (direction < 0), -1.0, 1.0)

    @cached_property
    def upward(self) -> Floats:
        """Per person, the factor of ±1 that makes their first perturbation positive, unless that turns a `level`."""
        return np.where((drive_of(self.table.iloc[self.onset]) < 0) & (not self.level), -1.0, 1.0)

    @cached_property
    def upward_rows(self) -> Floats:
        """The same by row, where cues that are trained in opposite directions each have their own."""
        return np.asarray(self.upward[self.person] * turn_of_cues(self.table, self.first_row))

    @cached_property
    def level(self) -> float:
        """The baseline that nearly all share, if it exceeds the responses' range, as a saccade's gain does. Else 0."""
        rows = (np.arange(len(self.table)) < self.onset[self.person]) & np.isfinite(self.responses)
        if not rows.any():
            return 0.0
        means = pd.Series(self.responses[rows]).groupby(self.person[rows]).mean()
        usual, least = means.median(), (np.sign(means.median()) * means).quantile(0.1)
        return float(usual) if least > 0 and least > np.ptp(np.nanquantile(self.responses, [0.05, 0.95])) else 0.0

    @cached_property
    def schedule(self) -> Ints:
        """A number per person that is equal for equal schedules, wherever the probes fall and if they stopped early."""
        drive = drive_of(self.table) * self.upward_rows
        shown = pd.Series(np.round(drive / max(np.abs(drive).max(), 1e-300), 3) + 0.0).where(teaches(self.table))
        before, after = shown.groupby(self.person).ffill().fillna(0), shown.groupby(self.person).bfill(LONGEST_CATCH)
        # A probe at the edge of a block could stand for either side.
        each = np.split(before.where((before == after) | after.isna()).to_numpy(), self.first_row[1:-1])
        codes = pd.factorize(np.array([own.tobytes() for own in each], dtype=object))[0]
        kinds, counts = [each[i] for i in np.unique(codes, return_index=True)[1]], np.bincount(codes)
        leading: list[int] = []
        merged = np.arange(len(kinds))
        for kind in np.lexsort((-counts, -np.array([*map(len, kinds)]))):
            own, may_be_cut = kinds[kind], counts[kind] == 1
            whole = (k for k in leading[:_MOST_LEADING] if may_be_cut or len(kinds[k]) == len(own))
            merged[kind] = next((k for k in whole if not (np.abs(kinds[k][: len(own)] - own) > 0).any()), kind)
            leading += [kind] * bool(merged[kind] == kind)
        return pd.factorize(merged[codes])[0]

    def most_levels(self, column: str) -> int:
        """The most values that any one person has in a column, or 0 if there is no such column."""
        return int(self.table.groupby(self.person)[column].nunique().max()) if column in self.table else 0

    def is_per_person(self, column: str) -> bool:
        """Whether a column has one value for each participant."""
        codes = pd.factorize(self.table[column])[0]
        return bool((codes >= 0).all() and (codes == codes[self.first_row[:-1]][self.person]).all())

    def baseline_levels(self, column: str) -> list[str]:
        """The values of a column that occur only before the first perturbation."""
        codes, levels = pd.factorize(self.table[column])
        later = codes[(np.arange(len(codes)) >= self.onset[self.person]) & (codes >= 0)]
        return [
            level_name(level)
            for level, count in zip(levels, np.bincount(later, minlength=len(levels)), strict=True)
            if not count
        ]

    def washout_levels(self, column: str) -> list[str]:
        """The values of a column whose trials all have feedback and no perturbation."""
        is_plain = pd.Series(teaches(self.table) & (drive_of(self.table) == 0), self.table.index)
        return [level_name(level) for level, own in is_plain.groupby(self.table[column]) if own.all()]

    def of_output(self, name: str | None) -> "Study":
        """The study with a further output in the response's place, for whatever looks at one series."""
        if name is None:
            return self
        wild = self.table.get(wild_column(name), pd.Series(False, self.table.index)).to_numpy(dtype=bool)
        table, people = self.table.assign(response=self.table[name]), self.individuals
        data = replace(self.data, recorded_errors=False)
        return Study(data, table, wild, self.in_range, self.notes, people and people.of_output(name))

    def position_of(self, output: str | None) -> int:
        """Among the columns of `records`."""
        return 0 if output is None else 1 + self.outputs.index(output)

    def noting(self, *notes: str) -> "Study":
        noted = copy(self)  # unlike `replace`, it keeps what has been worked out
        object.__setattr__(noted, "notes", self.notes + notes)
        return noted
