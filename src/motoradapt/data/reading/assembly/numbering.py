"""Putting each person's trials in order, under one run of numbers."""

import re

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Ints, run_starts
from motoradapt.base.errors import InputError, listed
from motoradapt.base.spelling import quoted
from motoradapt.data.reading.assembly.roles import column_option
from motoradapt.data.reading.cells import distinct, key, number_in
from motoradapt.data.reading.options import ROLES, ReadOptions
from motoradapt.data.reading.rows import FILE, IN_FILE, PERSON, Rows, positions, typed

_LARGEST = 10**10


class OverlapError(InputError):
    """A person has a trial number twice."""


def number_trials(rows: Rows, options: ReadOptions) -> None:
    if "trial" not in rows:
        _sort(rows, rows[PERSON])
        rows["trial"] = positions(rows.starts()) + 1
        if IN_FILE not in rows and len(rows.files) > 1:
            rows[IN_FILE] = positions(run_starts(rows[PERSON], rows[FILE])) + 1.0
        rows.notes.append("There are no trial numbers, so rows are taken in their order and numbered from 1.")
        return
    rows["trial"] = _whole_numbers(rows)
    person, trial = rows[PERSON], rows["trial"]
    if _ascending(person, trial):
        return
    order = _order_without_repeats(person, trial)
    if len(order) == len(trial):
        rows.keep(order)
        return
    block = rows[FILE].astype(np.int64) * (options.each_file == "session")
    for part in [part for part in ("session", "block") if part in rows.origins]:
        is_done = not pd.DataFrame({"person": person, "part": block, "trial": trial}).duplicated().any()
        if part == "block" or not is_done:
            ranks = _block_ranks(rows, part, block)
            block = block * (ranks.max() + 1) + ranks
    order = np.lexsort((trial, block, person))
    fresh = run_starts(person[order], block[order], trial[order])
    if not fresh.all():
        raise _overlap(rows, order[fresh.argmin() - 1], order[fresh.argmin()])
    rows.keep(order)
    _number_on(rows, block[order])


def _ascending(person: Ints | Bools, trial: Ints) -> bool:
    return bool(np.all((person[1:] > person[:-1]) | ((person[1:] == person[:-1]) & (trial[1:] > trial[:-1]))))


def _order_without_repeats(person: Ints, trial: Ints) -> Ints:
    """The rows by person and trial, with one of any that share both."""
    place = person.astype(np.int64) * (np.ptp(trial) + 1) + (trial - trial.min())
    if place.max() > 4 * len(place):
        return np.unique(place, return_index=True)[1]
    # Few places are vacant, so each row can go straight to its own, which is quicker than sorting.
    slots = np.full(place.max() + 1, -1)
    slots[place] = np.arange(len(place))
    return slots[slots >= 0]


def _sort(rows: Rows, values: Ints) -> None:
    if np.any(values[1:] < values[:-1]):
        rows.keep(np.argsort(values, kind="stable"))


def _whole_numbers(rows: Rows) -> Ints:
    trial = rows.numbers("trial")
    with np.errstate(invalid="ignore"):
        whole = trial.astype(np.int64)
    wrong = (whole != trial) | (trial > _LARGEST) | (trial < -_LARGEST)
    if wrong.any():
        row = wrong.argmax()
        raise InputError(
            f"{rows.place(row, 'trial')}: '{rows.cell(row, 'trial')}' is not a trial number. Correct it, name "
            "another column with --column trial=NAME, or take the rows in their order with --column trial= ."
        )
    return whole


def _block_ranks(rows: Rows, part: str, session: Ints) -> Ints:
    """Blocks or sessions go by their numbers, and those with names by their order in the file."""
    codes, names = distinct(rows.frame[part])
    order = np.argsort(rows[PERSON], kind="stable")
    person, block = rows[PERSON][order], (session * len(names) + codes)[order]
    starts = run_starts(person, block)
    together = not pd.DataFrame({"person": person[starts], "block": block[starts]}).duplicated().any()
    in_order = together and _ascending(np.cumsum(starts), rows["trial"][order])
    shared = len({re.sub(r"\d+$", "", key(name)) for name in names}) == 1
    numbers = np.array([number_in(re.sub(r"^\D+", "", name) if shared else name) for name in names])
    if not np.isnan(numbers).any():
        ranks = np.unique(numbers, return_inverse=True)[1][codes]
        if not in_order or _ascending(np.cumsum(run_starts(person, session[order]))[starts], ranks[order][starts]):
            return ranks
    elif together:
        ranks = np.empty(len(order), np.int64)
        ranks[order] = positions(run_starts(person[starts]))[np.cumsum(starts) - 1]
        return ranks
    raise OverlapError(
        f"{rows.source}: trial numbers restart in each '{rows.spelling(part)}', but the order of the {part}s "
        f"({listed(names, 6)}) is not clear. Number them as they were run, or add --column trial= if the rows are "
        "in that order."
    )


def _overlap(rows: Rows, first: int, second: int) -> InputError:
    free = [name for name in rows.columns if name not in ROLES or name in ("phase", "hand", "context")]
    differing = [name for name in free if rows.cell(first, name) != rows.cell(second, name)]
    # A column is offered only if it would tell all the trials apart, and is no measurement.
    held = [name for name in (PERSON, "session", "block", "trial") if name in rows]
    labels = [name for name in differing[:20] if rows.frame[name].nunique() <= len(rows.frame) / 4]
    example = next((rows.spelling(name) for name in labels if not rows.frame.duplicated([*held, name]).any()), "NAME")
    people = f"--ids-within {quoted(typed(example))}"
    if rows.is_vacant("participant"):
        people = column_option("participant", example)
    return OverlapError(
        f"Duplicate trials: {rows.trial(first)} is in both {rows.place(first)} and {rows.place(second)}. "
        f"If a row was entered twice, delete one. If these are different people, add {people}. If numbers restart "
        f"in each block, add {column_option('block', example)}, or in each session, "
        f"{column_option('session', example)}. To take the rows in their order, add --column trial= ."
    )


def _number_on(rows: Rows, block: Ints) -> None:
    """Let each block continue from the last."""
    trial, starts = rows["trial"], run_starts(rows[PERSON], block)
    first = np.flatnonzero(starts)
    last = np.append(first[1:], len(trial)) - 1
    origin = min(int(trial.min()), 1)
    blocks = pd.DataFrame({"person": rows[PERSON][first], "block": block[first], "length": trial[last] - origin + 1})
    # In a session's second file, or a block's, the numbers may run on already.
    runs_on = ~run_starts(blocks["person"].to_numpy()) & (trial[first] == np.roll(trial[last], 1) + 1)
    usual = blocks.groupby("block")["length"].transform("median").round().astype(np.int64)
    _check_blocks(rows, blocks, first)
    short: Bools = (blocks["length"] < usual).to_numpy()
    if np.any((blocks["length"] > last - first + 1) & ~runs_on):
        # Rows were dropped from this file, so a short block has lost its end.
        blocks["length"] = np.maximum(blocks["length"], usual)
    elif short.any():
        rows.notes.append(
            f"Blocks differ in length between people: {rows.person(first[short.argmax()])} has a short one."
        )
    blocks.loc[np.roll(runs_on, -1), "length"] = 0
    before = (blocks.groupby("person")["length"].cumsum() - blocks["length"]).to_numpy()
    rows.renumber(trial + before[np.cumsum(starts) - 1])
    rows.notes.append("Trial numbers restart in each block or session, so they were numbered on through them all.")


def _check_blocks(rows: Rows, blocks: pd.DataFrame, first: Ints) -> None:
    rank = np.unique(blocks["block"], return_inverse=True)[1]
    common = np.cumsum(np.bincount(rank) > blocks["person"].nunique() / 2)
    skipped = ~run_starts(blocks["person"].to_numpy()) & (common[rank - 1] > common[np.roll(rank, 1)]) & (rank > 0)
    if skipped.any():
        row = first[skipped.argmax()]
        raise InputError(
            f"{rows.place(row)}: {rows.person(row)} lacks the block before this one, which most others have. Add its "
            "rows with blank responses, or add --column trial= if it was never run and the rows are in order."
        )
