"""The mean curve of each group, as a study of its own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats, Ints, ranges
from motoradapt.base.errors import InputError, listed
from motoradapt.base.numbers import counted
from motoradapt.data.reading.data import MARKS, REQUIRED_COLUMNS
from motoradapt.data.trial_table import drive_of
from motoradapt.inference.fitting.study import Study

EVERYONE = "group mean"
_UNLESS_COMMON = {"target": np.nan, "break_before": False}
_LONGEST_LAPSE, _CHANCE_MARGIN = 10, 3
"""In multiples of a person's usual interval between responses."""


def groups_of(study: Study) -> dict[str, Ints]:
    """The participants of each group, by position."""
    if "group" not in study.people:
        return {EVERYONE: np.arange(len(study.people))}
    codes, names = pd.factorize(study.people["group"])
    return {str(name): np.flatnonzero(codes == i) for i, name in enumerate(names)}


def unlike_sizes(study: Study) -> dict[str, float]:
    """Each group's usual largest perturbation or clamp, if one is at least half as large again as another."""
    largest = np.maximum.reduceat(np.abs(drive_of(study.table)), study.first_row[:-1])
    sizes = {name: size for name, own in groups_of(study).items() if (size := float(np.median(largest[own])))}
    return sizes if sizes and max(sizes.values()) >= 1.5 * min(sizes.values()) else {}


def taking_part(has_response: Bools) -> Ints:
    """How many people take part in each trial, given `[person, trial]` of who has a response.

    A person takes part through a short run of missing responses. One who is probed only now and then also does so
    for a while before their first probe and after their last.
    """
    trials, counts = np.arange(has_response.shape[1]), np.zeros(has_response.shape[1], dtype=np.int64)
    for own in filter(len, map(np.flatnonzero, has_response)):
        interval = np.median(np.diff(own)) if len(own) > 1 else 1
        padded, place = np.concatenate([[-np.inf], own, [np.inf]]), np.searchsorted(own, trials)
        since, until = trials - padded[place], padded[place + 1] - trials
        is_near = np.minimum(since, until) <= _CHANCE_MARGIN * (interval - 1)
        counts += is_near | (since + until <= _LONGEST_LAPSE * interval)
    # Those few who lack only the very first or last response have not stayed away.
    for end, beside in ((0, 1), (-1, -2)):
        if len(counts) > 1 and counts[end] < counts[beside] < 2 * counts[end]:
            counts[end] = counts[beside]
    return counts


def has_majority(counts: Ints) -> Bools:
    """The trials that a mean curve covers: from the first to the last with more than half of its most people.

    Beyond them, a change in the mean would show who is left, and not what anyone learned.
    """
    is_most = 2 * counts > counts.max()
    return np.asarray(np.logical_or.accumulate(is_most) & np.logical_or.accumulate(is_most[::-1])[::-1])


def _records(study: Study, members: Ints) -> Floats:
    """`[output, person, trial]` of people who have one schedule, all turned the same way."""
    records = study.records[ranges(study.first_row, members)[0]].T
    return np.asarray(records.reshape(len(records), len(members), -1) * study.sign[members, None])


def aligned_records(study: Study, members: Ints) -> Floats:
    """What a group's mean curve averages: a row for each member, with each trial's outputs side by side."""
    outputs = [np.where(has_majority(taking_part(~np.isnan(own))), own, np.nan) for own in _records(study, members)]
    return np.stack(outputs, axis=-1).reshape(len(members), -1)


def _dropout_notes(study: Study, group: str, members: Ints) -> list[str]:
    """For each output whose mean is of fewer people on some trials: how few, and what is left out."""
    notes = []
    for output, own in zip(["response", *study.outputs], _records(study, members), strict=True):
        counts = taking_part(~np.isnan(own))
        is_covered, has_values = has_majority(counts), ~np.isnan(own).all(axis=0)
        if has_values.any() and counts[has_values].min() < counts.max():
            note = (
                f"The mean {output}{'' if group == EVERYONE else f' of {group}'} is of "
                f"{count_range(counts[is_covered & has_values])} participants, depending on the trial."
            )
            if left_out := int((has_values & ~is_covered).sum()):
                note += f" It leaves out {counted(left_out, 'trial')} at its start or end, with half of them or fewer."
            notes.append(note)
    return notes


def count_range(counts: Ints) -> str:
    """Such as "8", or "5 to 8"."""
    return " to ".join(f"{count:,}" for count in sorted({counts.min(), counts.max()}))


def mean_of(responses: Floats, counts: Floats) -> Floats:
    """The mean of the responses present on each trial, with person i counted `counts[..., i]` times."""
    with np.errstate(invalid="ignore"):
        return np.asarray(counts @ np.nan_to_num(responses) / (counts @ ~np.isnan(responses)))


def _without_early_ends(study: Study, shared: Sequence[str]) -> Study:
    """Someone who stopped early gets the rest of their group's longest schedule, without any response."""
    lengths, longest = np.diff(study.first_row), np.arange(len(study.participants))
    for members in groups_of(study).values():
        longest[members] = members[lengths[members].argmax()]
    if (lengths == lengths[longest]).all():
        return study
    theirs, person = ranges(study.first_row, longest)[0], np.repeat(np.arange(len(lengths)), lengths[longest])
    step = theirs - study.first_row[longest[person]]
    own, is_added = study.first_row[person] + np.minimum(step, lengths[person] - 1), step >= lengths[person]
    table, rest = (study.table.iloc[rows].reset_index(drop=True) for rows in (own, theirs))
    rest[["perturbation", "clamp_error"]] *= (study.sign * study.sign[longest])[person, None]
    rest["trial"] = study.table["trial"].to_numpy()[study.first_row[person]] + step
    varying = [name for name in table.columns if not study.is_per_person(name)]
    for name in dict.fromkeys(["response", *study.outputs, *varying]):
        is_shown = name in ("trial", "perturbation", "feedback", "clamp_error", *shared)
        table[name] = table[name].mask(is_added, rest[name]) if is_shown else table[name].mask(is_added)
    in_range = np.where(is_added, study.in_range[theirs], study.in_range[own])
    return replace(study, table=table, excluded=study.excluded[own] & ~is_added, in_range=in_range)


def group_means(study: Study, columns: Sequence[str]) -> Study:
    """A "participant" for each group. Its members must agree in their schedule and in `columns`.

    A group keeps its targets and its breaks if its members agree in those too.
    """
    optional = {name: blank for name, blank in _UNLESS_COMMON.items() if name in study.table and name not in columns}
    study = _without_early_ends(study, [*columns, *optional])
    kept = [*REQUIRED_COLUMNS, *columns, *optional, *MARKS]
    lacking: dict[str, list[str]] = {name: [] for name in optional}
    tables, in_range, dropouts = [], [], []
    for name, members in groups_of(study).items():
        _check_schedules(study, members, columns)
        rows, _ = ranges(study.first_row, members[:1])
        table = study.table.iloc[rows][[column for column in study.table if column in kept]]
        for column in (column for column in optional if not _is_common(study, members, column)):
            table[column] = table[column].mask(np.ones(len(table), dtype=bool), optional[column])
            lacking[column].append(name)
        turned = {column: table[column] * study.sign[members[0]] for column in ("perturbation", "clamp_error")}
        means = mean_of(aligned_records(study, members), np.ones(len(members))).reshape(len(table), -1)
        turned |= dict(zip(["response", *study.outputs], means.T, strict=True))
        group = {} if name == EVERYONE else {"group": name}
        tables.append(table.assign(participant=name, **turned, **group))
        in_range.append(study.in_range[rows])
        dropouts += _dropout_notes(study, name, members)
    unused = [column for column, groups in lacking.items() if len(groups) == len(tables)]
    table = pd.concat(tables, ignore_index=True).drop(columns=unused)
    turning = ", after turning counterbalanced people the same way" if (study.sign < 0).any() else ""
    note = f"The fits are of the mean curve of {'each group' if len(tables) > 1 else 'all participants'}{turning}."
    if groups := lacking.get("break_before"):
        note += f" People rested at different trials in {listed(groups)}, so the mean curve there has no breaks."
    scored = np.zeros(len(table), bool), np.concatenate(in_range)
    return Study(study.data, table, *scored, (*study.notes, note, *dropouts), study, study.outputs)


def _is_common(study: Study, members: Ints, column: str) -> bool:
    codes = pd.factorize(study.table[column].iloc[ranges(study.first_row, members)[0]])[0].reshape(len(members), -1)
    return bool((codes == codes[0]).all())


def _check_schedules(study: Study, members: Ints, columns: Sequence[str]) -> None:
    def refuse(other: int, difference: str) -> InputError:
        return InputError(
            f"A mean curve needs one schedule, but participants {study.participants[members[0]]} and "
            f"{study.participants[members[other]]} differ in {difference}. Fit each participant (leave out "
            "--group-mean), or name the people who share a schedule with --column group=NAME."
        )

    lengths, rows = np.diff(study.first_row)[members], ranges(study.first_row, members)[0]
    table = study.table.iloc[rows]
    drive = drive_of(table) * np.repeat(study.sign[members], lengths)
    compared = {"perturbation": drive} | {c: pd.factorize(table[c])[0] for c in ("feedback", *columns) if c in table}
    compared["their numbering, and so in what --trials selects,"] = study.in_range[rows] * 1
    for name, values in compared.items():
        grid = values.reshape(len(members), -1)
        differs = np.abs(grid - grid[0]) > (1e-4 * np.abs(drive).max() if name == "perturbation" else 0)
        if differs.any():
            other, position = np.argwhere(differs)[0]
            raise refuse(other, f"{name} on trial {table['trial'].iloc[position]}")
