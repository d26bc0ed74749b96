"""Putting each person's trials in order, under one run of numbers."""

import re
from itertools import permutations

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Ints, run_starts
from motoradapt.base.errors import InputError, listed
from motoradapt.base.questions import Answer, Question
from motoradapt.data.reading.assembly.roles import which_column
from motoradapt.data.reading.assembly.tools import condition_on
from motoradapt.data.reading.cells import distinct, key, number_in, parse
from motoradapt.data.reading.formats.paths import by_number
from motoradapt.data.reading.names import parts_of
from motoradapt.data.reading.options import ROLES, ReadOptions
from motoradapt.data.reading.rows import FILE, FILE_NAMES, IN_FILE, PERSON, Rows, positions

_LARGEST = 10**10
_IN_ORDER = Answer("The rows are in the order in which they were run", {"column": {"trial": ""}})


class OverlapError(InputError):
    """A person has a trial number twice."""


def number_trials(rows: Rows, options: ReadOptions) -> None:
    if "trial" not in rows:
        if (np.diff(rows[PERSON]) < 0).any():
            rows.keep(np.argsort(rows[PERSON], kind="stable"))
        if len(rows.files) > 1 or "trial" not in options.column or options.session_order:
            _order_by_names(rows, options)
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
    stated = _order_by_names(rows, options)
    person, trial = rows[PERSON], rows["trial"]
    block = rows[FILE].astype(np.int64) * (options.each_file == "session" and not stated)
    for part in [part for part in ("session", "block") if part in rows.origins]:
        is_done = not pd.DataFrame({"person": person, "part": block, "trial": trial}).duplicated().any()
        if part == "block" or not is_done:
            ranks = stated[part] if part in stated else _block_ranks(rows, part, block)
            block = block * (ranks.max() + 1) + ranks
    order = np.lexsort((trial, block, person))
    fresh = run_starts(person[order], block[order], trial[order])
    if not fresh.all():
        raise _overlap(rows, order[fresh.argmin() - 1], order[fresh.argmin()])
    rows.keep(order)
    _number_on(rows, block[order], options)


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


def _whole_numbers(rows: Rows) -> Ints:
    trial = parse(rows.frame["trial"])[0]
    with np.errstate(invalid="ignore"):
        whole = trial.astype(np.int64)
    wrong = (whole != trial) | (trial > _LARGEST) | (trial < -_LARGEST)
    if wrong.any():
        row = wrong.argmax()
        cell = rows.cell(row, "trial")
        text = f"{rows.place(row, 'trial')}: '{cell[:40]}' is not a trial number. Correct it, or say where they are."
        dropped = Answer("Such rows are no trials", {"drop_when": [condition_on(rows, "trial", cell)]})
        raise InputError(questions=[which_column("trial", text, [], [dropped, _IN_ORDER])])
    return whole


def _order_by_names(rows: Rows, options: ReadOptions) -> dict[str, Ints]:
    """Put the rows in the stated order of sessions or blocks, and return their ranks in it.

    Words that stand in alphabetical order may only have been sorted, by a shell or a spreadsheet, so we ask.
    """
    stated = [key(name) for name in options.session_order]
    for part in [part for part in ("session", "block") if part in rows.origins]:
        may_be_sorted = not options.as_is and (part == "session" or rows.origins[part] == FILE_NAMES)
        if not stated and not may_be_sorted:
            continue
        codes, names = distinct(rows.frame[part])
        first = run_starts(rows[PERSON], codes)
        pairs = pd.DataFrame({"person": rows[PERSON][first], "code": codes[first]}).drop_duplicates()
        series = [own for own in dict.fromkeys(pairs.groupby("person")["code"].agg(tuple)) if len(own) > 1]
        words = {
            code: word for own in series for code, word in zip(own, _telling([names[i] for i in own]), strict=True)
        }
        places = {code: stated.index(k) for code in words for k in (key(words[code]), key(names[code])) if k in stated}
        if words and len(places) == len(words):
            ranks = np.array([places.get(code, 0) for code in range(len(names))])[codes]
            is_within = part == "block" and "session" in rows.origins
            sessions = [np.cumsum(run_starts(distinct(rows.frame["session"])[0]))] if is_within else []
            order = np.lexsort((ranks, *sessions, rows[PERSON]))
            rows.keep(order)
            return {part: ranks[order]}
        told = [[words[code] for code in own] for own in series]
        is_sorted = all(own == sorted(own, key=by_number) for own in told) and not all(map(_are_numbered, told))
        if places or (is_sorted and may_be_sorted):
            raise _which_order(rows, part, list(dict.fromkeys(words.values())))
    return {}


def _telling(names: list[str]) -> list[str]:
    """What tells the names apart: `pre` and `post` in `anna_pre` and `anna_post`."""
    parts = [parts_of(name) for name in names]
    common = {pair for pair in enumerate(parts[0]) if all(pair in enumerate(own) for own in parts)}
    short = ["_".join(part for i, part in enumerate(own) if (i, part) not in common) for own in parts]
    return [word or name for word, name in zip(short, names, strict=True)]


def _are_numbered(words: list[str]) -> bool:
    leading = [re.match(r"[\d_]*", word)[0] for word in words]  # type: ignore[index]
    return all(leading) and len(set(leading)) == len(words)


def _which_order(rows: Rows, part: str, names: list[str], *others: Answer) -> OverlapError:
    names = sorted(
        (name.replace(",", " ") for name in names), key=lambda name: not name.startswith(("pre", "base", "before"))
    )
    orders = list(permutations(names)) if len(names) <= 3 else [tuple(names)]
    answers = [Answer(", then ".join(order), {"session_order": ",".join(order)}) for order in orders]
    answers += [*others, Answer("I'll list them, with commas between", {"session_order": ("<names>",)}, "<names>")]
    text = f"{rows.source}: the order of the {part}s ({listed(names, 6)}) is not clear. In which order were they run?"
    return OverlapError(questions=[Question(f"order of {part}s", text, answers)])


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
    raise _which_order(rows, part, names, _IN_ORDER)


def _overlap(rows: Rows, first: int, second: int) -> InputError:
    free = [name for name in rows.columns if name not in ROLES or name in ("phase", "hand", "context")]
    alike = rows.frame[(rows[PERSON] == rows[PERSON][first]) & (rows["trial"] == rows["trial"][first])]
    differing = [name for name in free if alike[name].nunique(dropna=False) > 1]
    runs = {name: int(run_starts(distinct(rows.frame[name])[0]).sum()) for name in differing[:40]}
    held = [name for name in (PERSON, "session", "block", "trial") if name in rows]
    # Labels seldom change from row to row, and measurements seldom repeat.
    labels = [name for name in sorted(runs, key=runs.__getitem__) if rows.frame[name].nunique() <= len(rows.frame) / 4]
    telling = [rows.spelling(name) for name in labels if not rows.frame.duplicated([*held, name]).any()][:2]
    has_ids = not rows.is_vacant("participant")
    # Without ids, it may take both a person's column and a block's to tell the trials apart.
    people = telling if telling or has_ids else [rows.spelling(name) for name in labels[:3]]

    def whose(name: str) -> dict[str, object]:
        return {"ids_within": [name]} if has_ids else {"column": {"participant": name}}

    answers = [Answer(f"'{name}' tells people apart", whose(name)) for name in people]
    for role in ("block", "session"):
        answers += [Answer(f"Numbers restart in each {role}, '{name}'", {"column": {role: name}}) for name in telling]
    answers += [
        Answer(f"'{rows.spelling(name)}' counts the trials", {"column": {"trial": rows.spelling(name)}})
        for name in runs
        if (np.diff(parse(rows.frame[name])[0]) == 1).mean() > 0.5
    ][:2]
    answers += [
        _IN_ORDER,
        Answer("I'll name the column that tells people apart", whose("<name>"), "<name>"),
        Answer("I'll name the column of blocks", {"column": {"block": "<name>"}}, "<name>"),
    ]
    text = (
        f"Duplicate trials: {rows.trial(first)} is in both {rows.place(first)} and {rows.place(second)}. If a row "
        "was entered twice, delete one. Otherwise, why does the number recur?"
    )
    return OverlapError(questions=[Question("repeated trials" if has_ids else "whose trials", text, answers)])


def _number_on(rows: Rows, block: Ints, options: ReadOptions) -> None:
    """Let each block continue from the last. Nothing in a person's numbers shows trials lost at a block's end."""
    trial, starts = rows["trial"], run_starts(rows[PERSON], block)
    first = np.flatnonzero(starts)
    last = np.append(first[1:], len(trial)) - 1
    origin = min(int(trial.min()), 1)
    blocks = pd.DataFrame({"person": rows[PERSON][first], "block": block[first], "length": trial[last] - origin + 1})
    # In a session's second file, or a block's, the numbers may run on already.
    runs_on = ~run_starts(blocks["person"].to_numpy()) & (trial[first] == np.roll(trial[last], 1) + 1)
    _check_blocks(rows, blocks, first, options)
    short = (blocks["length"] < blocks.groupby("block")["length"].transform("median")).to_numpy()
    if short.any():
        rows.notes.append(
            f"Blocks differ in length between people: {rows.person(first[short.argmax()])} has a short one."
        )
    blocks.loc[np.roll(runs_on, -1), "length"] = 0
    before = (blocks.groupby("person")["length"].cumsum() - blocks["length"]).to_numpy()
    rows.renumber(trial + before[np.cumsum(starts) - 1])
    rows.notes.append("Trial numbers restart in each block or session, so they were numbered on through them all.")


def _check_blocks(rows: Rows, blocks: pd.DataFrame, first: Ints, options: ReadOptions) -> None:
    rank = np.unique(blocks["block"], return_inverse=True)[1]
    common = np.cumsum(np.bincount(rank) > blocks["person"].nunique() / 2)
    skipped = ~run_starts(blocks["person"].to_numpy()) & (common[rank - 1] > common[np.roll(rank, 1)]) & (rank > 0)
    lacking = {f"participant!={rows.cell(row, 'participant')}": row for row in first[skipped]}
    if row := next((row for without, row in lacking.items() if without not in options.select), None):
        text = (
            f"{rows.place(row)}: {rows.person(row)} lacks the block before this one, which most others have. If it was "
            "run, add its rows with blank responses. Otherwise:"
        )
        answers = [Answer("Leave out whoever lacks a block", {"select": list(lacking)})]
        rows.ask(Question("absent blocks", text, answers), options, "It was never run")
