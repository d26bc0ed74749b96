"""Joining files, and telling people apart where their ids restart."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Ints, run_starts
from motoradapt.base.errors import InputError, ask, listed
from motoradapt.base.questions import Answer, Question
from motoradapt.data.reading.assembly.file_names import check_shared_ids, check_unnamed_files
from motoradapt.data.reading.assembly.roles import which_column
from motoradapt.data.reading.assembly.tools import condition_on
from motoradapt.data.reading.cells import distinct, key, parse, spelled
from motoradapt.data.reading.expressions import as_name
from motoradapt.data.reading.formats import limits
from motoradapt.data.reading.formats.paths import file_labels
from motoradapt.data.reading.names import STUDIES
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import FILE, FILE_NAMES, PERSON, Origin, Rows, is_ignored


def join_files(parts: list[Rows], options: ReadOptions) -> Rows:
    """All files' rows. A file without ids gives its name to its one participant."""
    files = [part.files[0] for part in parts]
    limits.check(sum(len(part.frame) for part in parts), limits.ROWS, "trials", "This set of files")
    labels = file_labels(files)
    spellings: dict[str, str] = {}
    origins: dict[str, Origin] = {}
    for i, (part, name) in enumerate(zip(parts, labels, strict=True)):
        if i:
            part.frame[FILE] = np.int32(i)
        if options.each_file == "participant" or "participant" not in part:
            if "participant" in part and part.frame["participant"].nunique() > 1:
                answers = [Answer("Several, as its ids say", {"each_file": None})]
                answers += [Answer("One: that column holds no ids", {"column": {"participant": ""}})]
                raise ask("people in a file", f"{part.source} holds several ids. How many people are in it?", answers)
            part.frame["participant"] = labels[0] if options.each_file == "session" else name
            part.origins.pop("participant", None)
        if options.each_file == "group":
            part.frame["group"], part.origins["group"] = name, FILE_NAMES
        _match_columns(part, parts)
        spellings = part.spellings | spellings
        origins = part.origins | origins
    frame = pd.concat([part.frame for part in parts], ignore_index=True) if len(parts) > 1 else parts[0].frame
    notes = list(dict.fromkeys(note for part in parts for note in part.notes))
    notes += [f"Files, in the order read: {listed(files, 40)}."] if len(files) > 1 else []
    notes += [
        f"The {role} is from {origin} in {part.source}."
        for part in parts
        for role, origin in part.origins.items()
        if origin != origins[role]
    ]
    used = {name for part in parts for name in part.used}
    return Rows(frame, files, spellings, notes, [], origins, used, any(part.overruled for part in parts))


def name_sessions(rows: Rows, options: ReadOptions) -> None:
    if options.each_file == "session" and "session" not in rows and "session" not in options.column:
        rows.add("session", pd.Series(spelled(rows[FILE], file_labels(rows.files))), "session", FILE_NAMES)


def as_a_table(file: str) -> Answer:
    return Answer(f"{Path(file).name} holds no trials, but a table of groups or ages", {"join": [file]})


def _match_columns(part: Rows, parts: list[Rows]) -> None:
    for role in ("response", "error", "perturbation", "trial"):
        if (role in part) != (role in parts[0]):
            has, lacks = (part, parts[0]) if role in part else (parts[0], part)
            text = (
                f"{has.source} has a column for the {role}, but {lacks.source} has none. If they call it differently, "
                "rename it, or convert each alone and read the results together. Otherwise, which is it?"
            )
            none = [Answer("None: the rows are in order", {"column": {"trial": ""}})] if role == "trial" else []
            raise InputError(questions=[which_column(role, text, [], [as_a_table(lacks.files[0]), *none])])
    first = {key(name): name for name in parts[0].columns}
    renamed = {name: first[key(name)] for name in part.columns if first.get(key(name), name) not in part}
    part.frame = part.frame.rename(columns=renamed)


def identify(rows: Rows, options: ReadOptions, others: Sequence[Answer] = ()) -> None:
    """Number the people. An id that recurs in another file, study or group is another person, named for both.

    `others` are what a file could be besides a person, a group or a session.
    """
    person, ids = distinct(rows.frame["participant"])
    if "" in ids:
        text = f"{rows.place((person == ids.index('')).argmax(), 'participant')} is blank. Fill it in, unless:"
        dropped = Answer("Rows without an id are no trials", {"drop_when": [condition_on(rows, "participant", "")]})
        raise ask("blank ids", text, [dropped, Answer("That column holds no ids", {"column": {"participant": ""}})])
    if options.name_pattern and rows.is_vacant("participant") and _are_parts(rows, np.zeros_like(person)):
        person, ids = np.zeros_like(person), ids[:1]
    _check_case(rows, ids, options)
    are_parts = options.each_file == "session" or (options.each_file is None and _are_parts(rows, person))
    by_file = len(rows.files) > 1 and not are_parts
    if len(rows.files) > 1 and rows.is_vacant("participant") and not options.name_pattern:
        check_unnamed_files(rows, options, others)
    given = [rows.find(name) for name in options.ids_within]
    scopes = [name for name in rows.columns if key(name) in STUDIES and not is_ignored(name, options)]
    if by_file and options.each_file is None:
        own = [distinct(rows.frame[name])[0] for name in (*given, *scopes, "group") if name in rows]
        check_shared_ids(rows, [person, *own], options, others)
        _group_by_file(rows, person, options)
    scopes += ["group"] if "group" in rows else []
    for scope in dict.fromkeys([*given, *scopes, *([FILE] if by_file else [])]):
        codes, names = (rows[FILE], file_labels(rows.files)) if scope == FILE else distinct(rows.frame[scope])
        if len(names) == 1:
            continue
        split, pairs = pd.factorize(person * len(names) + codes)
        if len(pairs) == len(ids):
            continue
        if "" in names and scope not in given:
            row = (codes == names.index("")).argmax()
            raise InputError(f"{rows.place(row, scope)} is blank. Fill it in on every row of {ids[person[row]]}.")
        if scope not in given and scope in rows.spellings.values() and not options.each_file:
            _check_restart(rows, person, split, scope, ids)
        person, ids = split, [f"{names[pair % len(names)]}/{ids[pair // len(names)]}" for pair in pairs]
        rows.used.add(scope)
        kind = "file" if scope == FILE else rows.spelling(scope)
        rows.notes.append(f"Ids restart in each {kind}, so people are named for both, as in '{ids[0]}'.")
    rows.people = ids
    rows[PERSON] = person.astype(np.int32)
    rows["participant"] = pd.Categorical.from_codes(person, pd.Index(ids, dtype="str"))


def _are_parts(rows: Rows, person: Ints) -> bool:
    """Whether people recur in several files, and each time with another session."""
    named = [role for role in ("block", "trial") if rows.origins.get(role) == FILE_NAMES]
    parts = [*(["session"] if "session" in rows.origins else []), *named]
    if len(rows.files) == 1 or not parts:
        return False
    table = pd.DataFrame({FILE: rows[FILE], PERSON: person} | {role: distinct(rows.frame[role])[0] for role in parts})
    table = table.drop_duplicates()
    recur = table.groupby(PERSON)[FILE].nunique().max() > 1
    scopes = [name for name in rows.columns if name == "group" or key(name) in STUDIES]
    table[scopes] = rows.frame[scopes].iloc[table.index]
    return bool(recur and not table.drop(columns=FILE).duplicated().any())


def _group_by_file(rows: Rows, person: Ints, options: ReadOptions) -> None:
    """Files of several people each are groups, unless they name their own."""
    if "group" in options.column or pd.Series(person).groupby(rows[FILE]).nunique().min() < 2:
        return
    labels = pd.Series(spelled(rows[FILE], file_labels(rows.files)))
    named = rows.frame["group"].notna().groupby(rows[FILE]).transform("any") if "group" in rows else None
    if named is None or not named.all():
        rows.frame["group"] = labels if named is None else labels.mask(named, spelled(*distinct(rows.frame["group"])))
        rows.origins.setdefault("group", FILE_NAMES)
        rows.notes.append("Each file is a group, named after it.")


def _check_case(rows: Rows, ids: list[str], options: ReadOptions) -> None:
    seen: dict[str, str] = {}
    twin = next((name for name in ids if seen.setdefault(name.casefold(), name) != name), None)
    if twin:
        lowered = f"participant=lower({as_name(rows.spelling('participant'))})"
        text = f"{rows.source}: the ids '{seen[twin.casefold()]}' and '{twin}' differ only in case. Who are they?"
        rows.ask(Question("case of ids", text, [Answer("One person", {"derive": [lowered]})]), options, "Two people")


def _check_restart(rows: Rows, person: Ints, split: Ints, scope: str, ids: list[str]) -> None:
    """Trial numbers that run on from one study or group to the next look like one person."""
    if "trial" not in rows:
        return
    trials = pd.DataFrame({"person": person, "trial": parse(rows.frame["trial"])[0]}).groupby(split)
    spans = trials.agg(person=("person", "first"), first=("trial", "min"), last=("trial", "max"))
    spans = spans.sort_values(["person", "first"])
    runs_on = ~run_starts(spans["person"].to_numpy()) & (spans["first"] > spans["last"].shift()).to_numpy()
    if runs_on.any():
        name, who = rows.spelling(scope), ids[spans["person"].iloc[runs_on.argmax()]]
        text = f"{rows.source}: the id '{who}' is in more than one '{name}', and its trial numbers run on. Who is it?"
        one = {"column": {"group": ""}} if scope == "group" else {"ignore": [rows.typed(scope)]}
        raise ask(
            "ids that run on", text, [Answer("One person", one), Answer("Several", {"ids_within": [rows.typed(scope)]})]
        )
