"""A trial table's columns, as the levels and numbers that a model reads."""

from typing import Any

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.base.errors import InputError, unknown
from motoradapt.data.trial_table import FEEDBACK_KINDS, OPTIONAL_COLUMNS
from motoradapt.models.declaration import Model
from motoradapt.models.expression import Symbol
from motoradapt.models.keys import Level, level_name


def levels_in(table: pd.DataFrame, column: str) -> tuple[Level, ...]:
    return tuple(Columns(table).levels(column)[1])


def sizing_levels(model: Model, table: pd.DataFrame) -> dict[str, tuple[Level, ...]]:
    """How the table sizes a model that has a state or a parameter for each target, hand or context."""
    return {column: levels_in(table, column) for column in model.sizing_columns}


class Columns:
    """The table's columns as numbers for kernels, each worked out once."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table
        self.names = [*map(str, table.columns)]
        self.known: dict[str, tuple[Ints, list[Level]]] = {}

    def _given(self, name: str) -> "pd.Series[Any]":
        if name not in self.table and name in OPTIONAL_COLUMNS:
            return pd.Series(OPTIONAL_COLUMNS[name], self.table.index)
        if name not in self.table:
            raise InputError(f"{unknown('column', name, self.names, 'in the data')} Name it with --column {name}=NAME.")
        return self.table[name]

    def blanks(self, name: str) -> Bools:
        return self._given(name).isna().to_numpy()

    def _complete(self, name: str) -> "pd.Series[Any]":
        """With a stand-in for each blank, which `check_blanks` shows to have no effect.

        It is one of the person's own values, so that they gain no level.
        """
        column = self._given(name)
        if not column.hasnans:
            return column
        if column.isna().all():
            return pd.Series(1.0, column.index)
        own = column.groupby(self.table["participant"], observed=True).transform("first")
        return column.fillna(own.ffill().bfill()).infer_objects()

    def levels(self, name: str) -> tuple[Ints, list[Level]]:
        """Each row's level, and the levels in sorted order."""
        if name not in self.known:
            self.known[name] = self._find_levels(name)
        return self.known[name]

    def _find_levels(self, name: str) -> tuple[Ints, list[Level]]:
        column = self._complete(name)
        codes, values = pd.factorize(column)
        levels: list[Any] = [float(v) if column.dtype.kind in "iuf" else str(v) for v in values]
        order = sorted(range(len(levels)), key=levels.__getitem__)
        return np.argsort(order)[codes], [levels[i] for i in order]

    def values(self, setting: Symbol, rows: Ints) -> Floats:
        if setting.kind == "next":
            marks = self.table[setting.name].to_numpy(dtype=float) if setting.name in self.table else None
            return np.zeros(len(rows)) if marks is None else np.append(marks[1:], 0.0)[rows]
        if setting.kind == "blank":
            return self.blanks(setting.name)[rows].astype(float)
        codes, levels = self.levels(setting.name)
        if setting.kind == "indicator":
            known = FEEDBACK_KINDS if setting.name == "feedback" else [*map(level_name, levels)]
            if setting.level not in known:
                raise unknown(
                    "value", setting.level, known, f"in column '{setting.name}', with which the model compares it"
                )
            return np.array([level_name(level) == setting.level for level in levels], dtype=float)[codes[rows]]
        column = self._complete(setting.name)
        if column.dtype.kind not in "biuf":
            raise InputError(
                f"The model does arithmetic on '{setting.name}', which holds text. "
                f"Compare it instead, as in trial.{setting.name} == '{levels[0]}'."
            )
        return np.asarray(column.to_numpy(dtype=float)[rows])
