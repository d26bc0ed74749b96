"""A schedule that is kept apart from the responses, in a table or as a paradigm."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Ints
from motoradapt.base.errors import InputError, ask, listed
from motoradapt.base.questions import Answer
from motoradapt.data.paradigms import load_paradigm
from motoradapt.data.paradigms.words import is_line
from motoradapt.data.reading.assembly.gaps import NAME_SCHEDULE, STATE_BLOCKS, add_absent, gap_lengths
from motoradapt.data.reading.assembly.layouts import without_empty_rows
from motoradapt.data.reading.assembly.numbering import number_trials
from motoradapt.data.reading.assembly.roles import as_rows, assign_roles, roles_given, which_column
from motoradapt.data.reading.cells import distinct, key, parse, spelled
from motoradapt.data.reading.formats.loading import from_frame, load_cells
from motoradapt.data.reading.names import candidates
from motoradapt.data.reading.options import ROLES, ReadOptions
from motoradapt.data.reading.rows import FILE, LINE, PERSON, Origin, Rows

_BLOCKS_INSTEAD = replace(STATE_BLOCKS, options={**STATE_BLOCKS.options, "schedule": None})


def join_own_schedules(rows: Rows, options: ReadOptions) -> None:
    """A schedule for each file. They are joined before sessions are, since each counts its own file's trials."""
    plans = {name: load_schedule(name, rows, options) for name in dict.fromkeys(options.schedule)}
    numbered, frames = "trial" in rows, []
    for _, frame in rows.frame.groupby(FILE):
        part = replace(rows, frame=frame.reset_index(drop=True), notes=[])
        number_trials(part, options)
        join_schedule(part, plans[options.schedule[frame[FILE].iloc[0]]], numbered)
        if "feedback" not in part and any("feedback" in plan for plan in plans.values()):
            part.frame["feedback"] = "normal"
        frames.append(part.frame)
        rows.spellings = part.spellings
    rows.frame = pd.concat(frames, ignore_index=True)
    pairs = (f"{plan} for {file}" for plan, file in zip(options.schedule, rows.files, strict=True))
    rows.notes.append(f"The schedules are {listed(pairs, 40)}.")


def load_schedule(name: str, rows: Rows, options: ReadOptions) -> Rows:
    """The schedule's rows in order. Its `people` are the participants or groups that have one of their own."""
    path = Path(name)
    if is_line(name) or path.suffix.lower() == ".toml" or not (path.suffix or path.exists()):
        cells = from_frame(_paradigm(name), name)
    else:
        cells = load_cells(path, replace(options, variable=()))
    if cells.shape[1] == 1 and cells.attrs.get("headerless"):
        cells.columns = pd.Index(["perturbation"])
    given = roles_given(options, cells, of_schedule=True) | {"response": "", "error": ""}
    if given.get("feedback") == "" and candidates("feedback", list(rows.spellings)):
        del given["feedback"]  # it was the data's column that was set aside
    roles = assign_roles(cells, name, given, options)
    plan = as_rows(without_empty_rows(cells, name, roles, options), name, roles, options)
    if plan.frame.empty:
        raise InputError(f"The schedule {name} needs a row for each trial.")
    if not roles.keys() & {"perturbation", "clamp_error"}:
        text = f"The schedule {name} has no column that is clearly the perturbation. Which is it?"
        raise InputError(questions=[which_column("perturbation", text, plan.free_columns)])
    owner = _owner(plan)
    codes, plan.people = distinct(plan.frame[owner]) if owner else (np.zeros(len(plan.frame), np.int64), ["all"])
    plan.frame[PERSON] = codes
    number_trials(plan, options)
    if (absent := gap_lengths(plan)).any():
        last = plan["trial"][absent.argmax() - 1]
        raise InputError(f"The schedule {name} has a gap after trial {last}. List every trial.")
    return plan


def _paradigm(name: str) -> pd.DataFrame:
    paradigm = load_paradigm(name)
    schedule = paradigm.schedule()
    if not schedule.equals(paradigm.schedule(seed=1)):
        text = f"The paradigm {name} orders its trials at random. Which trials did these people have?"
        raise ask("random schedule", text, [NAME_SCHEDULE, _BLOCKS_INSTEAD])
    return schedule


def _owner(plan: Rows) -> str | None:
    return next((role for role in ("participant", "group") if role in plan), None)


def join_schedule(rows: Rows, plan: Rows, numbered: bool) -> None:
    """Give each person the schedule's trials, up to their last row. `numbered` says that the data had trial numbers."""
    first_rows = np.flatnonzero(rows.starts())
    counts = np.diff(first_rows, append=len(rows.frame))
    which = _plans_of(rows, plan, first_rows)
    plan_first = np.flatnonzero(plan.starts())
    begin, length = plan_first[which], np.diff(plan_first, append=len(plan.frame))[which]
    own = rows.trials_in_file()
    restarts = bool((np.diff(own) <= 0)[~rows.starts()[1:]].any())
    # A schedule lists the trials that were dropped too, unless it is too short to.
    has_dropped = numbered and rows.is_closed_up and not restarts
    has_dropped = has_dropped and (np.maximum.reduceat(own, first_rows) <= plan["trial"][begin + length - 1]).all()
    origin = plan["trial"][begin] + _shift(rows, plan, numbered, own.max() if has_dropped else rows["trial"].max())
    offset = rows["trial"] - np.repeat(origin, counts)
    outside = (offset < 0) | (offset >= np.repeat(length, counts))
    unequal = np.repeat(counts != length, counts) & (not numbered)
    if outside.any() or unequal.any():
        row = (outside | unequal).argmax()
        person = np.searchsorted(first_rows, row, side="right") - 1
        text = (
            f"{rows.source}: {rows.person(row)} has trials {rows['trial'][first_rows[person]]} to "
            f"{rows['trial'][first_rows[person] + counts[person] - 1]}, but the schedule {plan.source} has "
            f"{length[person]:,} trials from {origin[person]}. Which trials were run?"
        )
        raise ask("schedule's length", text, [NAME_SCHEDULE, _BLOCKS_INSTEAD])
    if numbered and restarts:
        _check_in_step(rows, plan, np.repeat(begin, counts) + offset)
    absent = np.where(rows.starts(), offset, np.diff(offset, prepend=0) - 1)
    add_absent(rows, absent)
    owner = np.cumsum(rows.starts()) - 1
    trials = rows.trials_in_file().astype(np.int64) if has_dropped else rows["trial"]
    _add_planned(rows, plan, begin[owner] + trials - origin[owner])
    added = f", which adds {absent.sum():,} trials without a response" if absent.any() else ""
    rows.notes.append(f"The schedule is from {plan.source}{added}.")


def _shift(rows: Rows, plan: Rows, numbered: bool, last: float) -> int:
    """One file may count from 0 and the other from 1."""
    first, planned = int(rows["trial"].min()), int(plan["trial"].min())
    same_length = last - first == plan["trial"].max() - planned
    return first - planned if not numbered or (first, planned) == (0, 1) or same_length else 0


def _check_in_step(rows: Rows, plan: Rows, planned: Ints) -> None:
    """A session that lacks some of the schedule's trials would put all later ones out of step with it."""
    own, listed_as = rows.trials_in_file(), plan.trials_in_file()
    if (listed_as != plan["trial"]).any():
        is_in_step = np.ptp(own - listed_as[planned]) == 0
    else:
        last = np.flatnonzero(np.roll(plan.starts(), -1))[np.unique(plan[PERSON][planned])]
        is_in_step = np.isin(last, planned).all() and pd.Series(own).groupby(planned).nunique().max() == 1
    if not is_in_step:
        text = (
            f"Trial numbers start again in {rows.source}, and its sessions or blocks do not add up to those of the "
            f"schedule {plan.source}. How do they go together?"
        )
        joined = Answer(
            "It has the data's own session, block and trial numbers", {"schedule": None, "join": plan.files}
        )
        is_joinable = "trial" in plan.origins and plan.origins.keys() & {"session", "block"}
        raise ask("schedule's sessions", text, [*[joined] * bool(is_joinable), _BLOCKS_INSTEAD])


def _plans_of(rows: Rows, plan: Rows, first_rows: Ints) -> Ints:
    owner = _owner(plan)
    if owner is None or (len(plan.people) == 1 and owner not in rows):
        return np.zeros(len(first_rows), np.int64)
    if owner not in rows:
        text = f"{plan.source} has a schedule for each group. Which column of {rows.source} is the group?"
        raise InputError(questions=[which_column("group", text, rows.free_columns)])
    codes, names = distinct(rows.frame[owner].iloc[first_rows])
    which = pd.Index(plan.people).get_indexer(pd.Index(names))
    if (which < 0).any():
        raise InputError(f"{plan.source} has no schedule for the {owner} '{names[which.argmin()]}'. Add its rows.")
    return which[codes]


def _add_planned(rows: Rows, plan: Rows, planned: Ints) -> None:
    """Where both files have a column, the data's own cells stand, and their perturbations must agree."""
    own = {key(name): name for name in rows.columns if name not in ROLES}
    own = {name: name if name in ROLES else own.get(key(name), name) for name in plan.columns}
    frame, added = rows.frame, rows[LINE] == 0
    for name in [name for name in plan.columns if name not in ("trial", "participant")]:
        column = plan.frame[name].iloc[planned].reset_index(drop=True)
        if own[name] not in frame:
            frame[name] = column
            rows.origins |= {name: Origin(source="the schedule")} if name in plan.origins else {}
        elif name == "perturbation":
            stated = rows.numbers(name)
            differs = ~np.isnan(stated) & ~np.isclose(stated, np.nan_to_num(parse(column)[0]), rtol=1e-4, atol=0)
            if differs.any():
                text = f"{rows.place(differs.argmax(), name)} differs from the schedule {plan.source}. Which is right?"
                answers = [Answer("The schedule", {"column": {name: ""}}), Answer("The data", {"schedule": None})]
                raise ask("schedule differs", text, answers)
            frame[name] = column
        else:
            (codes, names), (others, more) = distinct(frame[own[name]]), distinct(column)
            frame[own[name]] = spelled(np.where(added, others + len(names), codes), names + more)
    if "feedback" in rows and "feedback" not in plan:
        frame["feedback"] = frame["feedback"].astype("str").mask(added, "normal")
    rows.spellings = plan.spellings | rows.spellings
