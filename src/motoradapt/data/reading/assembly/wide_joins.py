"""A second wide file with the layout and people of the first, whose cells become one more column."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from motoradapt.base.errors import InputError, ask
from motoradapt.base.numbers import counted
from motoradapt.base.questions import Answer
from motoradapt.data.reading.assembly.joins import check_agreement, shared_codes
from motoradapt.data.reading.assembly.layouts import COLUMN_NAMES, STACKED, long_rows
from motoradapt.data.reading.assembly.roles import WHO_AND_WHEN, as_rows
from motoradapt.data.reading.cells import distinct, key, parse
from motoradapt.data.reading.formats.loading import load_cells
from motoradapt.data.reading.options import ROLES, ReadOptions
from motoradapt.data.reading.rows import Origin, Rows


def join_wide(rows: Rows, options: ReadOptions) -> ReadOptions:
    """Returns the options without the files that were joined here."""
    if rows.origins.get("response") != STACKED:
        return options
    alike = {name: second for name in options.join if (second := _alike(rows, name, options))}
    for name, second in alike.items():
        _join(rows, second, re.sub(r"\W+", "_", Path(name).stem), options)
    return replace(options, join=tuple(name for name in options.join if name not in alike))


def _alike(rows: Rows, name: str, options: ReadOptions) -> Rows | None:
    """The file's rows, if its columns are mostly named for the same people, or the same trials."""
    cells = load_cells(Path(name), replace(options, variable=(), column={}))
    across = "trial" if rows.origins.get("trial") == COLUMN_NAMES else "participant"
    wanted = {key(text) for text in distinct(rows.frame[across])[1]}
    held = {key(text if across == "participant" else re.sub(r"^\D*0*(?=\d)", "", text)) for text in cells.columns}
    if len(wanted & held) <= len(wanted) / 2 and not (cells.attrs.get("headerless") and cells.shape[1] > 1):
        return None
    # Words would keep a column from being seen as a person, so they are refused here, by their place.
    for person in [text for text in cells.columns if across == "participant" and key(text) in wanted]:
        as_rows(cells[[person]], name, {}, options).numbers(person)
    second = long_rows(cells, name, options, {})
    return second if second.origins.get("response") == STACKED else None


def _join(rows: Rows, second: Rows, name: str, options: ReadOptions) -> None:
    if rows.has(name) or name in ROLES:
        raise InputError(f"{second.source} would give the column '{name}', and that name is taken. Rename the file.")
    keys = [role for role in WHO_AND_WHEN if role in rows and role in second]
    pairs = [shared_codes(rows.frame[role], second.frame[role]) for role in keys]
    people, others = pairs[0]
    absent, topic = ~np.isin(people, others), f"people absent from {name}"
    if absent.any() and topic not in options.accept:
        who = rows.cell(absent.argmax(), "participant")
        text = f"{second.source} lacks the participant '{who}' of {rows.source}. Add them, or say why."
        raise ask(topic, text, [Answer("Nothing of the kind was recorded for them", {"accept": [topic]})])
    # Where trials have no numbers, or numbers that recur, their order tells them apart.
    tables = [pd.DataFrame({role: pair[side] for role, pair in zip(keys, pairs, strict=True)}) for side in (0, 1)]
    wanted, held = (pd.MultiIndex.from_frame(table.assign(place=table.groupby(keys).cumcount())) for table in tables)
    position = held.get_indexer(wanted)
    spare = np.isin(others, people) & ~np.isin(np.arange(len(held)), position)
    if spare.any() or (
        (position[~absent] < 0).any() and ("trial" not in keys or wanted.get_level_values("place").max() > 0)
    ):
        raise InputError(
            f"{second.source} does not have the trials of {rows.source}: there are "
            f"{counted(int((others == people[0]).sum()), 'row')} for {(people == people[0]).sum():,}"
            f"{', numbered otherwise' if 'trial' in keys else ''}. Give both files the same trials in the same order."
        )
    for ours in [role for role in ROLES if role in rows and role in second and role not in (*keys, "response")]:
        check_agreement(rows, ours, second.frame[ours].reindex(position).reset_index(drop=True), second.source, options)
    values = pd.Series(np.append(parse(second.frame["response"])[0], np.nan)[position])
    roles: list[str | None] = [role for role, column in options.column.items() if key(column) == key(name)]
    for role in roles or [None]:
        rows.add(name, values, role, Origin(source=second.source))
    rows.notes.append(f"{second.source} has the same layout. Its cells are joined as the column '{name}'.")
