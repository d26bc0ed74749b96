"""What a trial table holds, for its owner to check against what they ran."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats, Ints, run_starts
from motoradapt.base.errors import listed
from motoradapt.base.numbers import counted, short
from motoradapt.data.blocks import SHORTEST_PAUSE
from motoradapt.data.paradigms.words import is_plain, write_line, write_prefix
from motoradapt.data.reading.rows import first_in_run, positions
from motoradapt.data.trial_table import drive_of, follows_break

_MOST_LINES, _MOST_NAMED = 12, 16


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
    found |= _blocks(table, codes, list(people)) or _around_probes(table, codes, list(people)) or _outline(table, codes)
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


def _blocks(table: pd.DataFrame, codes: Ints, people: list[str]) -> dict[str, str]:
    """Everyone's blocks as the option takes them back, or nothing if they are too many or too many people differ."""
    starts, drive = run_starts(codes), drive_of(table)
    first, kinds = np.flatnonzero(starts), 2 * pd.factorize(table["feedback"])[0] + follows_break(table)
    groups = table["group"].iloc[first].fillna("").tolist() if "group" in table else None
    is_negative = first_in_run(drive, starts) < 0
    for shown in (drive, np.where(is_negative, -drive, drive)):
        models = _models(starts, shown, kinds)
        prefixes = None if models is None else _prefixes(models, groups, None if shown is drive else people)
        if models is None or prefixes is None:
            continue
        phases = pd.factorize(table["phase"])[0] if "phase" in table else codes
        is_named = "phase" in table and (phases == phases[first[models][codes] + positions(starts)]).all()
        lines = [_line(table[codes == model], is_named) for model in prefixes]
        if all(lines):
            turned = is_negative[first] != is_negative[first[models]] if shown is not drive else np.zeros(0, bool)
            names = listed((people[person] for person in np.flatnonzero(turned)), 6)
            found = {
                "Blocks": "; ".join(f"{prefix}{line}" for prefix, line in zip(prefixes.values(), lines, strict=True))
            }
            return found | ({"Reversed": f"for {counted(int(turned.sum()), 'participant')} ({names})"} if names else {})
    return {}


def _around_probes(table: pd.DataFrame, codes: Ints, people: list[str]) -> dict[str, str]:
    """Scattered clamps or dark trials fit no line, so the blocks in which they lie are given without them."""
    starts, kinds = run_starts(codes), table["feedback"].to_numpy()
    run = np.cumsum(run_starts(codes, kinds))
    is_probe = (kinds != "normal") & (np.bincount(run)[run] < SHORTEST_PAUSE) & ~starts
    before = np.maximum.accumulate(np.where(is_probe, 0, np.arange(len(table))))
    shown = {name: table[name].to_numpy()[before] for name in ("perturbation", "feedback", "clamp_error")}
    found = _blocks(table.assign(**shown), codes, people) if is_probe.any() else {}
    probes = f"{is_probe.sum():,} clamps or dark trials lie within those blocks, and are marked apart from them"
    return found and found | {"Probes": probes}


def _outline(table: pd.DataFrame, codes: Ints) -> dict[str, str]:
    own, schedules = table[codes == 0], len(set(schedule_keys(table)))
    shown = drive_of(own)
    stretches = run_starts(shown, own["feedback"].to_numpy()).sum()
    outline = f"{stretches:,} stretches, with perturbations from {short(shown.min())} to {short(shown.max())}"
    whose = (
        f"{schedules:,} different schedules; " * (schedules > 1)
        + f"for {own['participant'].iloc[0]}, " * codes.any().item()
    )
    return {"Blocks": whose + (_line(own, "phase" in table) or outline)}


def _models(starts: Bools, shown: Floats, kinds: Ints) -> Ints | None:
    """For each person, the one whose trials they had for as long as they stayed. None if there are many such."""
    first, step = np.flatnonzero(starts), positions(starts)
    lengths, models = np.diff(first, append=len(starts)), np.full(len(first), -1)
    for _ in range(_MOST_LINES):
        model = np.where(models < 0, lengths, 0).argmax()
        theirs = first[model] + np.minimum(step, lengths[model] - 1)
        is_alike = np.logical_and.reduceat((shown == shown[theirs]) & (kinds == kinds[theirs]), first)
        models[(models < 0) & is_alike] = model
        if models.min() >= 0:
            return models
    return None


def _prefixes(models: Ints, groups: list[str] | None, people: list[str] | None) -> dict[int, str] | None:
    """Whose each model's line is: everyone's, some groups', or some people's beside the commonest."""
    counts = pd.Series(models).value_counts()
    if len(counts) == 1:
        return {int(models[0]): ""}
    if groups and len(set(zip(groups, models, strict=True))) == len(set(groups)) and all(map(is_plain, set(groups))):
        return {int(m): write_prefix("group", dict.fromkeys(np.array(groups)[models == m])) for m in pd.unique(models)}
    if people and counts.iloc[1:].sum() <= _MOST_NAMED and all(map(is_plain, people)):
        others = {int(m): write_prefix("participant", np.array(people)[models == m]) for m in counts.index[1:]}
        return {int(counts.index[0]): "", **others}
    return None


def _line(person: pd.DataFrame, is_named: bool) -> str | None:
    names = person["phase"].fillna("").astype(str).tolist() if is_named else []
    named = write_line(person, names) if names and all(map(is_plain, set(names) - {""})) else None
    return named or write_line(person)
