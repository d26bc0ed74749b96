"""Columns from a second table, with a row for each person, each trial, or each value of another column."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Ints
from motoradapt.base.errors import InputError, ask, listed
from motoradapt.base.numbers import counted
from motoradapt.base.questions import Answer
from motoradapt.base.tables import with_columns
from motoradapt.data.reading.assembly.roles import WHO_AND_WHEN, RoleFinder
from motoradapt.data.reading.cells import distinct, empty_rows, holds_labels, key, label, parse, plain_label, spelled
from motoradapt.data.reading.formats.loading import load_cells
from motoradapt.data.reading.formats.sheets import other_sheets
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import FILE, Origin, Rows


def join_table(rows: Rows, name: str, options: ReadOptions, roles_of: RoleFinder) -> tuple[Bools, list[str]]:
    """Returns the rows that the table has nothing for, and the columns by which they were matched."""
    holds_trials = any(Path(name) in (Path(file), Path(file).parent) for file in rows.files)
    cells = load_joined(Path(name), options, holds_trials, len(np.unique(rows.places())))
    found = roles_of(cells, name)
    roles = {column: role for role, column in found.items()}
    own = {key(rows.spelling(column)): column for column in rows.columns}
    twins = {
        column: roles[column] if roles.get(column, " ") in rows else own.get(key(column)) for column in cells.columns
    }
    for column in [column for column, ours in twins.items() if ours == "participant" and rows.is_vacant(ours)]:
        # A lone file's name only stands in for ids, which this table may be here to give.
        if len(rows.files) == 1 and rows.cell(0, "participant") not in distinct(cells[column])[1]:
            twins[column] = None
    if not any(twins.values()) and (len(rows.files) > 1 or not rows.is_vacant("participant")):
        twins |= dict.fromkeys(_holding_ids(rows, cells, name, options), "participant")
    shared = {ours: str(column) for column, ours in twins.items() if ours}
    keys = _keys(cells, shared)
    if "trial" in keys:
        _check_restarts(rows, cells[shared["trial"]].nunique(), name, options)
    if keys:
        position: Ints = _by_keys(rows, cells, {ours: shared[ours] for ours in keys}, name)
        how = f"by {listed(rows.spelling(ours) for ours in keys)}"
    else:
        position, how = _by_order(rows, len(cells), name)
    if "participant" in keys:
        _check_zeros(rows, cells[shared["participant"]], position, name, options)
    added = [column for column in cells.columns if column not in shared.values()]
    if not added:
        raise InputError(f"{name} has no column that {rows.source} lacks, so there is nothing to join.")
    for column in [column for column in cells.columns if twins[column] not in keys]:
        values = cells[column].reset_index(drop=True).reindex(position).reset_index(drop=True)
        if ours := twins[column]:
            check_agreement(rows, ours, values, name, options)
        else:
            free: list[str | None] = [role for role, held in found.items() if held == column and rows.is_vacant(role)]
            for role in free or [None]:
                rows.add(column, values, role, Origin(column, name))
    rows.used.update(keys)
    rows.notes.append(f"Joined {listed(added)} from {name}, {how}.")
    return position < 0, keys


def load_joined(path: Path, options: ReadOptions, holds_trials: bool, count: int = 0) -> pd.DataFrame:
    """Columns without names are named after the file. Of one that `holds_trials` too, its other sheet is meant."""
    others = other_sheets(path, options) if holds_trials else ()
    cells = load_cells(path, replace(options, variable=others if len(others) == 1 else (), column={}))
    headerless = cells.attrs.get("headerless")
    cells = cells[~empty_rows(cells)]
    if cells.shape[1] == 1 and not headerless:
        codes, names = distinct(cells.iloc[:, 0])
        # A list of ids has no header, but its first id looks like one.
        if cells.columns[0] in names and len(cells) != count:
            cells = pd.DataFrame({"1": spelled(np.append(names.index(cells.columns[0]), codes), names)})
            headerless = True
    if headerless:
        return cells.set_axis([path.stem] if cells.shape[1] == 1 else [f"{path.stem}_{n}" for n in cells], axis=1)
    return cells


def _holding_ids(rows: Rows, cells: pd.DataFrame, name: str, options: ReadOptions) -> list[str]:
    """The column that lists the data's people, under whatever name."""
    ids = rows.frame["participant"].drop_duplicates()
    pairs = {column: shared_codes(ids, cells[column]) for column in cells if cells[column].is_unique}
    fitting = [str(column) for column, (ours, theirs) in pairs.items() if np.isin(ours, theirs).all()]
    if parse(ids)[1].any():
        return fitting[:1]
    # Numbers could as well count trials.
    if len(fitting) != 1 or len(cells) > 2 * len(ids):
        return []
    people, trials = (f"{fitting[0]} numbers {what}" for what in ("people", "trials"))
    is_open = any(position.max() + 1 == len(cells) for position in _orders(rows).values())
    if is_open and not {people, trials} & {*options.accept}:
        answers = [Answer("People", {"accept": [people]}), Answer("Trials, in their order", {"accept": [trials]})]
        raise ask(f"what {fitting[0]} numbers", f"Does '{fitting[0]}' in {name} number people or trials?", answers)
    return [] if trials in options.accept else fitting


def _keys(cells: pd.DataFrame, shared: dict[str, str]) -> list[str]:
    """The shared columns that say who and when, and as many of the others as it takes to tell the rows apart."""
    keys = [role for role in WHO_AND_WHEN if role in shared]
    for other in sorted(shared.keys() - keys, key=lambda ours: (ours != "group", list(shared).index(ours))):
        if not keys or cells.duplicated([shared[ours] for ours in keys]).any():
            keys.append(other)
    return keys


def _check_restarts(rows: Rows, count: int, name: str, options: ReadOptions) -> None:
    """A table that counts on through the sessions would give each of them the first one's rows."""
    if count <= rows.as_in_file("trial").nunique():
        return
    trials = with_columns(rows.frame, (FILE, *WHO_AND_WHEN)).drop_duplicates()
    if count == trials["participant"].value_counts().max():
        moved = {"schedule": (name,), "join": tuple(other for other in options.join if other != name)}
        raise ask(
            f"trials of {Path(name).name}",
            f"{name} numbers {count:,} trials in one run, but the numbers start again in {rows.source}. Give it the "
            "data's own session, block and trial numbers, unless it is their schedule.",
            [Answer("It lists every trial in the order in which they were run", moved)],
        )


def shared_codes(first: pd.Series, second: pd.Series) -> tuple[Ints, Ints]:
    """Numbers for the cells of both, equal where they mean the same. `first` is named for any role that it has."""
    (codes, names), (others, more) = distinct(first), distinct(second)
    if not holds_labels(first) and not holds_labels(second.rename(str(first.name))):
        names, more = _by_value(names), _by_value(more)
    # A spreadsheet turns `007` into 7, which may be the same id unless either table has both.
    plain = [[re.sub(r"^0+(?=[0-9]+$)", "", plain_label(name)) for name in each] for each in (names, more)]
    if all(len(set(own)) == len(set(each)) for own, each in zip(plain, (names, more), strict=True)):
        names, more = plain
    merged = pd.factorize(np.array(names + more, dtype=object))[0]
    return merged[codes], merged[others + len(names)]


def _by_value(names: list[str]) -> list[str]:
    numbers = parse(pd.Series(names, dtype="str"))[0]
    return [name if np.isnan(n) else label(n) for name, n in zip(names, numbers, strict=True)]


def _by_keys(rows: Rows, cells: pd.DataFrame, keys: dict[str, str], name: str) -> Ints:
    cells = cells.reset_index(drop=True)
    pairs = [shared_codes(rows.as_in_file(ours), cells[column]) for ours, column in keys.items()]
    wanted, held = (pd.MultiIndex.from_arrays([pair[side] for pair in pairs]) for side in (0, 1))
    kept = np.flatnonzero(~cells.duplicated())
    if held[kept].has_duplicates:
        row = kept[held[kept].duplicated().argmax()]
        which = " and ".join(f"{column} {label(cells[column].iloc[row])}" for column in keys.values())
        raise InputError(
            f"{name} has different rows for {which}. Keep one, or give both files a column that tells them apart."
        )
    return np.append(kept, -1)[held[kept].get_indexer(wanted)]


def _check_zeros(rows: Rows, ids: pd.Series, position: Ints, name: str, options: ReadOptions) -> None:
    """A spreadsheet turns `007` into 7, but so may a lab number two sets of people."""
    first = np.flatnonzero(~rows.frame["participant"].duplicated() & (position >= 0))
    pairs = [(plain_label(rows.cell(row, "participant")), plain_label(label(ids.iloc[position[row]]))) for row in first]
    if unlike := listed([f"'{ours}' is '{theirs}'" for ours, theirs in pairs if ours != theirs], 3):
        if (topic := f"zeros in {Path(name).name}") not in options.accept:
            text = f"The ids match only if {unlike} in {name}. If those are other people, add a letter to their ids."
            raise ask(topic, text, [Answer("They are the same people", {"accept": [topic]})])
        rows.notes.append(f"Ids are matched without their leading zeros: {unlike} in {name}.")


def _orders(rows: Rows) -> dict[str, Ints]:
    ways: dict[str, Ints] = {"row by row": rows.places()}
    if "trial" in rows:
        labels = pd.DataFrame({role: distinct(rows.frame[role])[0] for role in WHO_AND_WHEN if role in rows})
        ways["trial by trial"] = np.asarray(labels.groupby(list(labels), sort=False).ngroup(), np.int64)
        numbers = parse(rows.frame["trial"])[0]
        ways["by trial number, alike for everyone"] = pd.factorize(numbers, sort=True, use_na_sentinel=False)[0]
    return ways


def _by_order(rows: Rows, count: int, name: str) -> tuple[Ints, str]:
    ways = _orders(rows)
    for how, position in ways.items():
        if position.max() + 1 == count:
            return position, how
    raise InputError(
        f"{name} shares no column with {rows.source}, and has {counted(count, 'row')} for their "
        f"{ways['row by row'].max() + 1:,}. Give it a column for the participant or the trial, named as in the data."
    )


def check_agreement(rows: Rows, column: str, values: pd.Series, name: str, options: ReadOptions) -> None:
    first, second = shared_codes(rows.frame[column], values)
    differs = (first != second) & values.notna().to_numpy()
    topic = f"{rows.typed(column)} in {Path(name).name}"
    if differs.any() and topic not in options.accept:
        row = differs.argmax()
        raise ask(
            topic,
            f"{rows.place(row, column)} is '{rows.cell(row, column)}', but {name} says '{label(values.iloc[row])}'. "
            "Correct the one that is wrong, or rename the column in one file.",
            [Answer(f"The data are right, and that column of {name} is not needed", {"accept": [topic]})],
        )
