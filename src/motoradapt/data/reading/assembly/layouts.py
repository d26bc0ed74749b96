"""One file's cells, in whatever layout, as a row for each person and trial."""

import re
from collections import Counter
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Floats
from motoradapt.base.errors import InputError, listed, unknown
from motoradapt.base.numbers import counted
from motoradapt.base.spelling import quoted
from motoradapt.data.reading.assembly.roles import (
    WHO_AND_WHEN,
    as_rows,
    assign_roles,
    check_namesakes,
    column_option,
    roles_given,
)
from motoradapt.data.reading.assembly.tools import derived_roles, names_read
from motoradapt.data.reading.cells import distinct, empty_rows, key, label, parse
from motoradapt.data.reading.data import is_trial_table
from motoradapt.data.reading.formats import limits
from motoradapt.data.reading.formats.header import column_names, numbered_names
from motoradapt.data.reading.formats.matrices import orientation
from motoradapt.data.reading.names import AVERAGES, SPELLINGS, bare, family, is_measure
from motoradapt.data.reading.options import ROLES, ReadOptions
from motoradapt.data.reading.rows import LINE, Rows, is_ignored, split

_FEW_VALUES = 12
_SAME_NOISE = 0.8
_TRIAL_OR_NOT = (
    "and there are no trial numbers. Add --empty-rows trials if it is a trial without a response, or "
    "--empty-rows skip if it is no trial."
)
STACKED = "those columns"
"""Where the responses of a wide table come from."""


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
    initials = [name for name in cells.columns if re.fullmatch("[A-Z]{2,3}", name) and not is_measure(name)]
    if "response" not in given and "participant" not in roles and len(initials) > 1 and roles.get("response") == "HA":
        raise InputError(
            f"{source}: 'HA' could be the hand angle or a person's initials. Add --column response=HA or --wide \"*\"."
        )
    count, cells = len(cells), without_empty_rows(cells, source, roles, options)
    notes += [f"Skipped {counted(count - len(cells), 'empty row')} in {source}."] if len(cells) < count else []
    rows = as_rows(cells, source, roles, options)
    rows.notes[:0] = notes
    if not known and not is_trial_table(cells):
        check_namesakes(rows, given, options)
    if options.wide or not (to_come or roles.keys() & {"response", "error"}):
        if "participant" in roles:
            _stack_trial_columns(rows, options)
        else:
            _stack_people_columns(rows, options)
    return rows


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
        raise InputError(f"{source}, row {cells.index[inside][0]} is empty, {_TRIAL_OR_NOT}")
    return cells[~empty]


def _without_dashes(cells: pd.DataFrame, source: str, roles: dict[str, str], options: ReadOptions) -> pd.DataFrame:
    """Below the header they may stand for units, and would then move every trial by one."""
    if "trial" in roles or options.empty_rows == "trials":
        return cells
    if cells.empty or not all(label(cell) in ("-", "–", "—") for cell in cells.iloc[0]):
        return cells
    if options.empty_rows == "skip":
        return cells.iloc[1:]
    raise InputError(f"{source}, row {cells.index[0]} holds only dashes, {_TRIAL_OR_NOT}")


def _upright(cells: pd.DataFrame, source: str, options: ReadOptions) -> pd.DataFrame:
    """A bare matrix, or a table whose rows are named for the perturbation and people, turned to have trials in rows."""
    if cells.attrs.get("headerless") and (options.column or options.derive) and not options.trials_in:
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


def _no_responses(rows: Rows, numbers: dict[str, Floats]) -> InputError:
    likely = [rows.spelling(name) for name, values in numbers.items() if _could_be_responses(rows, values)]
    example = " or ".join(column_option("response", name) for name in likely if len(likely) <= 3)
    wide = "" if "participant" in rows else ' If there is a column for each person, name those, as in --wide "p*".'
    return InputError(
        f"{rows.source} has no column that is clearly the response. Name it with {example or '--column response=NAME'}"
        f", or a column of errors with --column error=NAME.{wide} Its columns are: "
        f"{listed(map(rows.spelling, rows.columns), 30)}."
    )


def _could_be_responses(rows: Rows, values: Floats) -> bool:
    """Unlike times and counts, responses lie on both sides of zero. They also move with the perturbation."""
    seen = values[~np.isnan(values)]
    if (
        len(np.unique(seen)) < min(len(seen) / 2, 20)
        or not len(seen)
        or min((seen < 0).mean(), (seen > 0).mean()) < 0.02
    ):
        return False
    if "perturbation" not in rows:
        return True
    pairs = pd.DataFrame({"size": parse(rows.frame["perturbation"])[0], "value": values}).abs().rank().dropna()
    return bool(pairs["size"].nunique() < 2 or pairs["size"].corr(pairs["value"]) > 2 / np.sqrt(len(pairs)))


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
            raise unknown("column of numbers", pattern, free, f"in {rows.source}, for --wide")
        chosen |= set(fitting)
    return [name for name in free if name in chosen]


def _people_columns(rows: Rows, numbers: dict[str, Floats]) -> list[str]:
    """Columns are people if they are numbered alike, or are named for no quantity and hold numbers of like size."""
    kinds = {name: family(name) for name in numbers}
    sizes = Counter(filter(None, kinds.values()))
    numbered = [name for name in numbers if sizes[kinds[name] or ""] > 1]
    named = [name for name in numbers if sizes[kinds[name] or ""] <= 1 and not is_measure(name)]
    several = len({kinds[name] for name in numbered}) > 1
    if several and any(map(is_measure, numbered)):
        raise _no_responses(rows, numbers)
    if not numbered and (len(named) <= len(numbers) / 2 or (len(named) < 2 and not any(map(family, named)))):
        raise _no_responses(rows, numbers)
    if len(numbered) == len(numbers) and not several:
        return numbered
    table, model = pd.DataFrame(numbers), numbered or named
    spread, whole = table.quantile(0.9) - table.quantile(0.1), (table.fillna(0) % 1 == 0).all()
    ratio = spread / spread[model].median()
    odd = (ratio > 8) | ((ratio < 1 / 8) & (spread > 0)) | (whole & (spread > 0) & (whole[model].mean() < 0.5))
    # In a language that we do not know, ids and conditions are named for no quantity either.
    odd |= (spread > 0) & (table.nunique() <= min(len(table) / 10, _FEW_VALUES))
    if (several or not numbered) and odd[model].any():
        raise _no_responses(rows, numbers)
    # One person's noise is unlike another's, but two measures of one reach share theirs.
    shared = table[[] if numbered else named[:_FEW_VALUES]].diff().rank().corr().abs().to_numpy()
    if len(shared) > 1 and np.median(shared[np.triu_indices(len(shared), 1)]) > _SAME_NOISE:
        raise _no_responses(rows, numbers)
    people = {*numbered, *(name for name in named if not numbered or (spread[name] > 0 and not odd[name]))}
    typical = table[model].median(axis=1)
    for name in [name for name in numbers if name not in people and bare(name) not in AVERAGES]:
        if spread[name] > 0 and not odd[name] and typical.std() > 0 and table[name].corr(typical) > 0.3:
            raise InputError(
                f"{rows.source}: the column '{name}' is named like a measure, but runs like the participants' "
                f'columns. If it is a person, add --wide "*". If not, add --ignore {quoted(rows.typed(name))}.'
            )
    return [name for name in numbers if name in people]


def _stack(rows: Rows, columns: list[str], parsed: dict[str, Floats]) -> None:
    """The columns one below another as the response, with all others repeated."""
    count = len(rows.frame)
    limits.check(count * len(columns), limits.ROWS, "trials", rows.source)
    responses = [parsed[name] if name in parsed else rows.numbers(name) for name in columns]
    rows.frame = rows.frame.drop(columns=columns)
    rows.keep(np.tile(np.arange(count), len(columns)))
    rows.frame["response"] = np.concatenate(responses)
    rows.spellings = {name: ours for name, ours in rows.spellings.items() if ours in rows}


def _stack_people_columns(rows: Rows, options: ReadOptions) -> None:
    numbers, clean = _free_numbers(rows, options)
    people = _named_columns(rows, options.wide, list(numbers)) if options.wide else _people_columns(rows, numbers)
    count, chosen = len(rows.frame), set(people)
    others = [name for name in rows.columns if name not in chosen and name not in ROLES]
    _stack(rows, people, clean)
    rows.frame["participant"] = pd.Categorical.from_codes(np.repeat(np.arange(len(people)), count), pd.Index(people))
    rows.origins |= {"participant": "the columns' names", "response": STACKED}
    rest = f" Not taken as people: {listed(others)}." if others else ""
    rows.notes.append(f"{rows.source} has a column for each of {counted(len(people), 'participant')}.{rest}")


def _stack_trial_columns(rows: Rows, options: ReadOptions) -> None:
    """A row for each person, and a numbered column for each trial."""
    numbers, clean = _free_numbers(rows, options)
    commonest, size = Counter(map(family, numbers)).most_common(1)[0] if numbers else (None, 0)
    numbered = [name for name in numbers if family(name) == commonest]
    columns = _named_columns(rows, options.wide, list(numbers)) if options.wide else numbered
    if "trial" in rows or not all(map(family, columns)) or size < 3 or size < len(rows.frame) / 1000:
        raise _no_responses(rows, numbers)
    count = len(rows.frame)
    _stack(rows, columns, clean)
    rows.frame["trial"] = np.repeat([int(re.findall(r"\d+", name)[-1]) for name in columns], count)
    rows.origins |= {"trial": "the columns' names", "response": STACKED}
    rows.keep(np.argsort(rows[LINE], kind="stable"))
    rows.notes.append(f"{rows.source} has a column for each of {counted(len(columns), 'trial')}.")
