"""What a trial table holds, for its owner to check against what they ran."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from motoradapt.base.arrays import run_starts
from motoradapt.base.errors import listed
from motoradapt.base.numbers import counted, short
from motoradapt.data.trial_table import drive_of

_MOST_BLOCKS = 12


def facts(table: pd.DataFrame, step: str, reports: Collection[str] = ()) -> dict[str, str]:
    """Headings and their sentences. `reports` are the columns that have the role `aim`, `felt` or `aiming`."""
    codes, people = pd.factorize(table["participant"])
    lengths = np.bincount(codes)
    span = (f"{lengths.min():,} to " if lengths.min() < lengths.max() else "") + counted(int(lengths.max()), step)
    missing = int(table["response"].isna().sum())
    found = {"Participants": f"{len(people):,} ({listed(people, 6)}), with {span} each"}
    if "group" in table:
        sizes = table.groupby("group", sort=False)["participant"].nunique()
        found["Groups"] = listed(f"{name} ({size:,})" for name, size in sizes.items())
    found[f"{step.capitalize()}s"] = f"{len(table):,}: {_kinds(table)}"
    found["Responses"] = f"{len(table) - missing:,} recorded, {missing:,} missing"
    for role, heading in (("aim", "Aims"), ("felt", "Felt hands")):
        found |= {heading: f"{table[role].count():,} reported"} if role in reports else {}
    if "aiming" in reports and not table["aiming"].all():
        found["Aim withheld"] = counted(int((table["aiming"] == 0).sum()), step)
    schedules = len(set(schedule_keys(table)))
    whose = "" if schedules == 1 else f"{schedules:,} different schedules; for {people[0]}, "
    found["Blocks"] = whose + _blocks(table.iloc[: lengths[0]])
    for column in [column for column in ("phase", "target", "hand", "context") if column in table]:
        values = table[column].dropna().drop_duplicates()
        values = values.sort_values() if values.dtype.kind in "iuf" else values
        found[f"{column.capitalize()}s"] = listed((f"{v:g}" if isinstance(v, float) else v for v in values), 8)
    if "break_before" in table:
        found["Breaks"] = f"{table['break_before'].sum():,} in all"
    return found


def _kinds(table: pd.DataFrame) -> str:
    kinds = table["feedback"].value_counts()
    return (
        f"{kinds.get('normal', 0):,} normal, {kinds.get('clamp', 0):,} clamp, {kinds.get('none', 0):,} without feedback"
    )


def counts_of(table: pd.DataFrame, step: str) -> str:
    responses = counted(table["response"].count(), "response")
    return f"There are {counted(len(table), step)} ({_kinds(table)}), with {responses}."


def schedule_keys(table: pd.DataFrame) -> np.ndarray:
    """A number for each participant, equal for those who had the same trials."""
    starts = np.flatnonzero(run_starts(pd.factorize(table["participant"])[0]))
    hashes = pd.util.hash_pandas_object(table[["trial", "perturbation", "feedback", "clamp_error"]], index=False)
    return np.add.reduceat(hashes.to_numpy(), starts)


def _blocks(person: pd.DataFrame) -> str:
    shown, feedback = drive_of(person), person["feedback"].to_numpy()
    first = np.flatnonzero(run_starts(shown, feedback))
    if len(first) > 2 * _MOST_BLOCKS:
        return f"{len(first):,} stretches, with perturbations from {short(shown.min())} to {short(shown.max())}"
    words = {"normal": "at {}", "clamp": "clamped at {}", "none": "without feedback"}
    lengths = np.diff(first, append=len(person))
    parts = (f"{n} {words[feedback[i]].format(f'{shown[i]:.4g}')}" for i, n in zip(first, lengths, strict=True))
    return listed(parts, _MOST_BLOCKS)
