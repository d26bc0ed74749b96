"""One file's cells, in whatever layout, as a row for each person and trial."""

import re
from collections import defaultdict
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Floats
from motoradapt.base.errors import InputError, ask, listed
from motoradapt.base.numbers import counted
from motoradapt.base.questions import Answer
from motoradapt.data.reading.assembly.lacking import no_response
from motoradapt.data.reading.assembly.roles import WHO_AND_WHEN, as_rows, assign_roles, check_namesakes, roles_given
from motoradapt.data.reading.assembly.tools import derived_roles, names_read
from motoradapt.data.reading.cells import distinct, empty_rows, key, label, parse
from motoradapt.data.reading.data import is_trial_table
from motoradapt.data.reading.formats import limits
from motoradapt.data.reading.formats.header import column_names, numbered_names
from motoradapt.data.reading.formats.matrices import orientation
from motoradapt.data.reading.names import AVERAGES, PERSON_WORDS, SPELLINGS, bare, family, parts_of
from motoradapt.data.reading.options import ROLES, ReadOptions
from motoradapt.data.reading.rows import LINE, Origin, Rows, is_ignored, split

_OF_PEOPLE = {f"{word}#" for word in (*PERSON_WORDS, "")}
_OF_TRIALS = {f"{word}#" for word in (*SPELLINGS["trial"], "t", "")}
STACKED, COLUMN_NAMES = Origin(source="the wide columns"), Origin(source="the columns' names")
"""Where the responses of a wide table come from, and its people or trials."""


def long_rows(cells: pd.DataFrame, source: str, options: ReadOptions, known: dict[str, str]) -> Rows:
    """`known` are the roles that the file's format settles."""
    notes = [cells.attrs["note"]] if "note" in cells.attrs else []
    if not cells.attrs.get("encoding", "utf").startswith(("utf", "ascii")):
        notes.append(f"{source} was read as {cells.attrs['encoding']} text. If letters look wrong, add --encoding.")
    if empty_rows(cells).all():
        raise InputError(f"{source} has no rows below its header. Save it again, with a row for each trial.")
    cells = _upright(cells, source, options)
    derived = [role for role in derived_roles(options) if role not in WHO_AND_WHEN]
    to_come = {"response", "error"} & {*derived, *(role for role, name in options.column.items() if name)}
    given = dict.fromkeys(derived, "") | known | roles_given(options, cells)
    given = dict.fromkeys(("response", "error") if to_come else (), "") | given
    given |= {"response": "", "error": ""} if options.wide else {}
    roles = assign_roles(cells, source, given, options)
    if "response" not in given and "participant" not in roles and roles.get("response") == "HA":
        _check_initials(cells, source)
    count, cells = len(cells), without_empty_rows(cells, source, roles, options)
    notes += [f"Skipped {counted(count - len(cells), 'empty row')} in {source}."] if len(cells) < count else []
    rows = as_rows(cells, source, roles, options)
    rows.notes[:0] = notes
    if not known and not is_trial_table(cells):
        check_namesakes(rows, given, options)
    if options.wide or not (to_come or roles.keys() & {"response", "error"}):
        numbers, clean = _free_numbers(rows, options)
        columns = _named_columns(rows, options.wide, list(numbers)) if options.wide else _evident(rows, numbers)
        (_stack_trial_columns if "participant" in roles else _stack_people_columns)(rows, columns, clean)
    return rows


def _check_initials(cells: pd.DataFrame, source: str) -> None:
    if sum(bool(re.fullmatch("[A-Z]{2,3}", name)) for name in cells.columns if name not in ("RT", "MT")) > 2:
        answers = [Answer("The hand angle", {"column": {"response": "HA"}}), Answer("A person", {"wide": ["*"]})]
        raise ask("initials", f"{source}: 'HA' could be the hand angle or a person's initials. Which is it?", answers)


def without_empty_rows(cells: pd.DataFrame, source: str, roles: dict[str, str], options: ReadOptions) -> pd.DataFrame:
    """Where nothing numbers the rows, an empty one may be a trial of which nothing was recorded."""
    cells = _without_dashes(cells, source, roles, options)
    empty = empty_rows(cells)
    if not empty.any():
        return cells
    inside = empty & np.logical_or.accumulate(~empty) & np.logical_or.accumulate(~empty[::-1])[::-1]
    if roles.keys() & {"trial", "participant"} or options.empty_rows == "skip":
        return cells[~empty]
    if cells.attrs.get("typed") is False:
        return cells
    if options.empty_rows == "trials":
        return cells[~empty | inside]
    if "perturbation" in roles:
        blank = np.isnan(parse(cells[roles["perturbation"]])[0]) & ~empty
        inside &= np.roll(blank, 1) | np.roll(blank, -1)
    if inside.any() and cells.shape[1] <= 4:
        raise _trial_or_not(f"{source}, row {cells.index[inside][0]} is empty")
    return cells[~empty]


def _without_dashes(cells: pd.DataFrame, source: str, roles: dict[str, str], options: ReadOptions) -> pd.DataFrame:
    """Below the header they may stand for units, and would then move every trial by one."""
    if "trial" in roles or options.empty_rows == "trials":
        return cells
    if cells.empty or not all(label(cell) in ("-", "–", "—") for cell in cells.iloc[0]):
        return cells
    if options.empty_rows == "skip":
        return cells.iloc[1:]
    raise _trial_or_not(f"{source}, row {cells.index[0]} holds only dashes")


def _trial_or_not(seen: str) -> InputError:
    answers = [
        Answer("It is a trial without a response", {"empty_rows": "trials"}),
        Answer("It is no trial", {"empty_rows": "skip"}),
    ]
    return ask("empty rows", f"{seen}, and there are no trial numbers. What is that row?", answers)


def _upright(cells: pd.DataFrame, source: str, options: ReadOptions) -> pd.DataFrame:
    """A bare matrix, or a table whose rows are named for the perturbation and people, turned to have trials in rows."""
    calls_by_number = any(name.isdigit() for name in (*options.column.values(), *names_read(options)))
    if cells.attrs.get("headerless") and calls_by_number and not options.trials_in:
        return cells
    if cells.attrs.get("headerless") and cells.shape[1] > 1:
        matrix = np.column_stack([parse(cells[name])[0] for name in cells])
        if (options.trials_in or orientation(matrix, source)) == "rows":
            return cells
        cells = cells[~empty_rows(cells)]
        turned = cells.T.set_axis(numbered_names(len(cells)), axis=1)
    else:
        names = (*SPELLINGS["perturbation"], key(options.column.get("perturbation", "perturbation")))
        labels = cells.iloc[: limits.COLUMNS, 0]
        numbered = all(re.search(r"\d$", name) for name in cells.columns[1:])
        if options.trials_in == "rows" or not numbered or cells.shape[1] < 3:
            return cells
        if not any(bare(name) in names for name in distinct(labels)[1]):
            return cells
        cells = cells[~empty_rows(cells)]
        turned = cells.iloc[:, 1:].T.set_axis(column_names(list(cells.iloc[:, 0]), source), axis=1)
    limits.check_shape(len(turned), len(turned.columns), source)
    turned = turned.set_axis(pd.RangeIndex(1, len(turned) + 1))
    turned.attrs = {"typed": False}
    return turned


def _free_numbers(rows: Rows, options: ReadOptions) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """The columns of numbers that no role or option claims, and those of them that hold no text."""
    used = [*(split(condition)[0] for condition in options.conditions), *names_read(options)]
    claimed = {key(name) for name in (*used, *options.baseline_per, options.relative_to, options.cycle) if name}
    found, clean = {}, {}
    for name in rows.columns:
        if name not in ROLES and (key(name) not in claimed or family(name)) and not is_ignored(name, options):
            values, wrong = parse(rows.frame[name])
            if wrong.sum() <= np.isfinite(values).sum():
                found[name] = values
            if not wrong.any():
                clean[name] = values
    return found, clean


def _named_columns(rows: Rows, patterns: tuple[str, ...], free: list[str]) -> list[str]:
    chosen = set()
    for pattern in patterns:
        fitting = [name for name in free if name == pattern or fnmatchcase(name.casefold(), pattern.casefold())]
        if not fitting:
            text = f"{rows.source} has no column of numbers like '{pattern}'. Which hold the responses?"
            raise ask("response column", text, _layouts(rows, _free_numbers(rows, ReadOptions())[0]))
        chosen |= set(fitting)
    return [name for name in free if name in chosen]


def _families(names: list[str]) -> dict[str, list[str]]:
    """The columns that are numbered alike, with the most first."""
    found = defaultdict(list)
    for name in names:
        found[family(name) or ""].append(name)
    return {kind: own for kind, own in sorted(found.items(), key=lambda item: -len(item[1])) if kind}


def _could_be_responses(numbers: dict[str, Floats]) -> list[str]:
    """Not summaries, nor constants, nor whole numbers among fractions, which are codes and counts."""
    seen = {name: values[~np.isnan(values)] for name, values in numbers.items()}
    varying = [name for name, own in seen.items() if (own != own[:1]).any() and not {*parts_of(name)} & {*AVERAGES}]
    return [name for name in varying if (seen[name] % 1).any()] or varying


def _evident(rows: Rows, numbers: dict[str, Floats]) -> list[str]:
    """Columns are people, or a person's trials, if they are numbered as such and no other column could be one."""
    kinds = _OF_TRIALS if "participant" in rows else _OF_PEOPLE
    kind, columns = next(iter(_families(list(numbers)).items()), ("", []))
    possible = _could_be_responses(numbers)
    if "participant" in rows:
        who = [name for name in (*WHO_AND_WHEN, "group") if name in rows]
        is_clear = "trial" not in rows and not rows.frame[who].dropna(how="all").duplicated().any()
    else:
        # Columns that only have numbers may be a headerless table's measures, which differ in kind.
        unlike = [name for name in columns if name not in possible and np.nanstd(np.append(numbers[name], 0)) > 0]
        is_clear = set(possible) <= set(columns) and not (kind == "#" and unlike)
    if kind not in kinds or not is_clear:
        raise no_response(rows, _layouts(rows, numbers))
    return columns


def _layouts(rows: Rows, numbers: dict[str, Floats]) -> list[Answer]:
    """The ways in which several columns could hold the responses."""
    if "participant" in rows and "trial" in rows:
        return []
    families = {kind: own for kind, own in _families(list(numbers)).items() if len(own) > 1}
    sets = list(families.values())[:2]
    each = "trial" if "participant" in rows else "person"
    sets += [_could_be_responses(numbers), list(numbers)] if each == "person" else []
    answers = [
        Answer(f"Each of {listed(own, 4)} is a {each}", {"wide": _patterns(own, list(numbers))})
        for own in map(list, dict.fromkeys(map(tuple, sets)))
        if len(own) > 1
    ]
    if each == "person" and "trial" not in rows and families:
        own, top = next(iter(families.values())), rows.frame.columns[0]
        ids = next((name for name in rows.columns if name not in (*numbers, *ROLES)), top)
        if ids not in (*own, *ROLES) and rows.frame[ids].is_unique:
            chosen = {"column": {"participant": rows.spelling(ids)}, "wide": _patterns(own, list(numbers))}
            answers.append(Answer(f"Each row is a person, and each of {listed(own, 4)} a trial", chosen))
    return [*answers, Answer(f"I'll name the columns, one for each {each}", {"wide": ("<names>",)}, "<names>")]


def _patterns(chosen: list[str], free: list[str]) -> tuple[str, ...]:
    """A short way to name these columns, which serves for other files too."""
    for pattern in (re.sub(r"\d+", "*", chosen[0]), "*"):
        if [name for name in free if fnmatchcase(name.casefold(), pattern.casefold())] == chosen:
            return (pattern.replace(",", "?"),)
    return tuple(name.replace(",", "?") for name in chosen)


def _stack(rows: Rows, columns: list[str], parsed: dict[str, Floats]) -> None:
    """The columns one below another as the response, with all others repeated."""
    count = len(rows.frame)
    limits.check(count * len(columns), limits.ROWS, "trials", rows.source)
    responses = [parsed[name] if name in parsed else rows.numbers(name) for name in columns]
    rows.frame = rows.frame.drop(columns=columns)
    rows.keep(np.tile(np.arange(count), len(columns)))
    rows.frame["response"] = np.concatenate(responses)
    rows.spellings = {name: ours for name, ours in rows.spellings.items() if ours in rows}


def _stack_people_columns(rows: Rows, people: list[str], clean: dict[str, Floats]) -> None:
    count, chosen = len(rows.frame), set(people)
    others = [name for name in rows.columns if name not in chosen and name not in ROLES]
    _stack(rows, people, clean)
    rows.frame["participant"] = pd.Categorical.from_codes(np.repeat(np.arange(len(people)), count), pd.Index(people))
    rows.origins |= {"participant": COLUMN_NAMES, "response": STACKED}
    rest = f" Not taken as people: {listed(others)}." if others else ""
    rows.notes.append(f"{rows.source} has a column for each of {counted(len(people), 'participant')}.{rest}")


def _stack_trial_columns(rows: Rows, columns: list[str], clean: dict[str, Floats]) -> None:
    """A row for each person, and a numbered column for each trial."""
    if "trial" in rows or not all(map(family, columns)):
        text = f"{rows.source} has a column of ids, so {listed(columns, 4)} can only be numbered trials. What are they?"
        people = Answer(f"People: '{rows.spelling('participant')}' holds no ids", {"column": {"participant": ""}})
        raise ask("wide columns", text, [people, Answer("Not responses", {"wide": ()})])
    count = len(rows.frame)
    _stack(rows, columns, clean)
    rows.frame["trial"] = np.repeat([int(re.findall(r"\d+", name)[-1]) for name in columns], count)
    rows.origins |= {"trial": COLUMN_NAMES, "response": STACKED}
    rows.keep(np.argsort(rows[LINE], kind="stable"))
    rows.notes.append(f"{rows.source} has a column for each of {counted(len(columns), 'trial')}.")
