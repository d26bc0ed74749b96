"""Run a model through a schedule, and keep what an experiment would record."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from motoradapt.base.errors import InputError, listed
from motoradapt.data.paradigms import PARADIGMS
from motoradapt.data.paradigms.paradigm import REPORTED, is_reported
from motoradapt.data.trial_table import OPTIONAL_COLUMNS, has_feedback
from motoradapt.engine.columns import sizing_levels
from motoradapt.inference.fitting.degrees import lacking_degrees
from motoradapt.inference.fitting.forward import run_forward
from motoradapt.inference.simulation.crossings import cut_at_crossings
from motoradapt.inference.simulation.schedules import IF_UNITS_AGREE, Schedule
from motoradapt.models.declaration import Model
from motoradapt.models.keys import Key
from motoradapt.models.tracing import trace

MOST_ROWS = 20_000_000


def check_size(rows: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(f"That makes {rows:,} trials, and the limit is {MOST_ROWS:,}. Simulate fewer participants.")


@dataclass(frozen=True, eq=False)
class Run:
    model: Model
    schedule: Schedule
    vary: Mapping[str, str]
    bounds: Mapping[Key, tuple[float, float]] = field(default_factory=dict)
    recorded_errors: bool = False

    def check_columns(self, table: pd.DataFrame) -> None:
        model = self.model
        needed = [*model.sizing_columns, *model.vary.values(), *self.vary.values()]
        if all(column in table for column in model.sizing_columns):
            needed += trace(model, sizing_levels(model, table)).columns
        for column in needed:
            if column in (*table, *OPTIONAL_COLUMNS):
                continue
            if not self.schedule.paradigm:
                raise InputError(f"{model.name} needs '{column}', which {self.schedule.name} lack. Add that column.")
            suitable = [name for name, other in PARADIGMS.items() if column in other.blocks[0].settings]
            remedy = f"Give every block columns = {{{column} = ...}}."
            if suitable:
                remedy = f"Give every block a '{column}', or use one of: {listed(suitable)}."
            raise InputError(f"{model.name} needs '{column}', which {self.schedule.name} does not set. {remedy}")

    def check_degrees(self, exempt: Collection[str]) -> None:
        rows = self.schedule.rows
        for name, doubt in ({} if self.schedule.as_is else lacking_degrees(self.model, rows, exempt)).items():
            remedy = f"Write {self.schedule.name} in degrees" if name in rows else f"Give it with --set {name}=VALUE"
            raise InputError(f"{doubt} {remedy}. {IF_UNITS_AGREE}")

    def cut(self, table: pd.DataFrame, values: Mapping[Key, ArrayLike]) -> pd.DataFrame:
        """The trials that each person makes, where a paradigm's blocks end on their output."""
        if not (paradigm := self.schedule.paradigm):
            return table
        table, stuck = cut_at_crossings(self.model, table, values, self.vary, self.bounds)
        if stuck:
            who, index = next(iter(stuck.items()))
            raise InputError(
                f"{paradigm.place(index)} of paradigm '{paradigm.name}': the output of {self.model.name} does not "
                f"cross zero in {paradigm.blocks[index].trials} trials for participant {who}. Raise the block's "
                "'trials', or check that its perturbation opposes what was learned."
            )
        return table

    def outputs(self, table: pd.DataFrame, values: Mapping[Key, ArrayLike], seed: int | None) -> pd.DataFrame:
        return run_forward(self.model, table, values, seed, self.vary, self.bounds, self.recorded_errors)

    def as_recorded(self, table: pd.DataFrame, found: pd.DataFrame, with_states: bool) -> pd.DataFrame:
        """A trial table, labelled as simulated. What the user's own trials left blank stays so."""
        model, paradigm = self.model, self.schedule.paradigm
        if not (is_finite := np.isfinite(found["response"].to_numpy())).all():
            who, trial = table[["participant", "trial"]].iloc[int(is_finite.argmin())]
            raise InputError(
                f"{model.name} has no finite output for participant {who} from trial {trial}: it is unstable or "
                "undefined at these values. Lower the learning rates."
            )
        everywhere = np.ones(len(table), dtype=bool)
        kept = {"response": has_feedback(table, "clamp") if paradigm and paradigm.record == "clamp" else everywhere}
        if model.outputs and (reported := np.asarray(is_reported(table))).any():
            kept |= dict.fromkeys(model.outputs, reported)
        given = [name for name in ("response", *model.outputs) if name in table]
        kept |= {name: table[name].notna().to_numpy() for name in given if table[name].notna().any()}
        stale = [name for name in table.columns if with_states and name.startswith("true_")]
        table = table.drop(columns=[*given, *stale, *([REPORTED] if model.outputs else [])], errors="ignore")
        for place, (name, is_kept) in enumerate(kept.items(), 3):
            table.insert(place, name, found[name].where(is_kept))
        states = found.iloc[:, 2:].drop(columns=list(model.outputs)).add_prefix("true_") if with_states else None
        return pd.concat([table, states], axis=1).assign(simulated=True)


def counterbalanced(table: pd.DataFrame, first: int = 0) -> pd.DataFrame:
    """With the perturbation reversed for every second participant, counted from `first`."""
    sign = np.where((pd.factorize(table["participant"])[0] + first) % 2, -1, 1)
    return table.assign(**{name: table[name] * sign + 0.0 for name in ("perturbation", "clamp_error")})
