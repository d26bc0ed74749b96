"""Joining files, and telling people apart where their ids restart."""

import re

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Ints, run_starts
from motoradapt.base.errors import InputError, listed
from motoradapt.base.spelling import quoted
from motoradapt.data.reading.cells import distinct, key, parse, spelled
from motoradapt.data.reading.expressions import as_name
from motoradapt.data.reading.formats import limits
from motoradapt.data.reading.formats.paths import file_labels
from motoradapt.data.reading.names import GROUP_WORDS, SESSION_WORDS, STUDIES
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import FILE, PERSON, Rows, positions

_FILE_NAMES = "the files' names"
_FIRST_TRIALS = 5
"""These show how a file's people begin."""
_FEW_SESSIONS = 4
_NUMBERED = re.compile(r"(.*?)((?:[\W_]+|(?<=\d))[^\W\d_]+[\W_]*|^[^\W\d_]+|[\W_]+)(\d+)")
"""A stem, the word or mark before the last number, and that number."""


def join_files(parts: list[Rows], options: ReadOptions) -> Rows:
    """All files' rows. A file without ids gives its name to its one participant."""
    files = [part.files[0] for part in parts]
    limits.check(sum(len(part.frame) for part in parts), limits.ROWS, "trials", "This set of files")
    labels = file_labels(files)
    spellings: dict[str, str] = {}
    origins: dict[str, list[str]] = {}
    for i, (part, name) in enumerate(zip(parts, labels, strict=True)):
        part.frame[FILE] = np.int32(i)
        if options.each_file == "participant" or "participant" not in part:
            if "participant" in part and part.frame["participant"].nunique() > 1:
                raise InputError(f"{part.source} holds several participants. Leave out --each-file participant.")
            part.frame["participant"] = labels[0] if options.each_file == "session" else name
            part.origins.pop("participant", None)
        if options.each_file == "group":
            part.frame["group"], part.origins["group"] = name, _FILE_NAMES
        _match_columns(part, parts)
        spellings = part.spellings | spellings
        for role, origin in part.origins.items():
            origins.setdefault(role, []).append(origin)
    frame = pd.concat([part.frame for part in parts], ignore_index=True) if len(parts) > 1 else parts[0].frame
    notes = list(dict.fromkeys(note for part in parts for note in part.notes))
    notes += [f"Files, in the order read: {listed(files, 40)}."] if len(files) > 1 else []
    joined = {role: " or ".join(dict.fromkeys(each)) for role, each in origins.items()}
    used = {name for part in parts for name in part.used}
    return Rows(frame, files, spellings, notes, [], joined, used, any(part.overruled for part in parts))


def name_sessions(rows: Rows, options: ReadOptions) -> None:
    if options.each_file == "session" and "session" not in rows and "session" not in options.column:
        rows.add("session", pd.Series(spelled(rows[FILE], file_labels(rows.files))), "session", _FILE_NAMES)


def _match_columns(part: Rows, parts: list[Rows]) -> None:
    for role in ("response", "error", "perturbation", "trial"):
        if (role in part) != (role in parts[0]):
            has, lacks = (part, parts[0]) if role in part else (parts[0], part)
            raise InputError(
                f"{has.source} has a column for the {role}, but {lacks.source} has none. "
                "Give them the same columns, or convert each alone and read the results together."
            )
    if "feedback" not in part and any("feedback" in other for other in parts):
        part.frame["feedback"] = "normal"
    first = {key(name): name for name in parts[0].columns}
    renamed = {name: first[key(name)] for name in part.columns if first.get(key(name), name) not in part}
    part.frame = part.frame.rename(columns=renamed)


def identify(rows: Rows, options: ReadOptions) -> None:
    """Number the people. An id that recurs in another file, study or group is another person, named for both."""
    person, ids = distinct(rows.frame["participant"])
    if "" in ids:
        row = (person == ids.index("")).argmax()
        raise InputError(f"{rows.place(row, 'participant')} is blank. Fill in the participant, or delete the row.")
    if options.name_pattern and rows.is_vacant("participant") and _are_parts(rows, np.zeros_like(person)):
        person, ids = np.zeros_like(person), ids[:1]
    _check_case(rows, ids, options)
    are_parts = options.each_file == "session" or (options.each_file is None and _are_parts(rows, person))
    by_file = len(rows.files) > 1 and not are_parts
    if len(rows.files) > 1 and rows.is_vacant("participant") and not options.name_pattern:
        _check_names(rows, person, options)
    if by_file and options.each_file is None:
        _group_by_file(rows, person, options)
    given = [rows.find(name) for name in options.ids_within]
    scopes = [name for name in rows.columns if key(name) in STUDIES] + (["group"] if "group" in rows else [])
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
        if scope not in given and not options.each_file:
            _check_restart(rows, person, split, scope, ids)
            if scope == FILE or (rows.origins.get(scope) == _FILE_NAMES and not options.name_pattern):
                _check_sessions(rows, person, ids, options)
        person, ids = split, [f"{names[pair % len(names)]}/{ids[pair // len(names)]}" for pair in pairs]
        rows.used.add(scope)
        kind = "file" if scope == FILE else rows.spelling(scope)
        rows.notes.append(f"Ids restart in each {kind}, so people are named for both, as in '{ids[0]}'.")
    rows.people = ids
    rows[PERSON] = person.astype(np.int32)
    rows["participant"] = pd.Categorical.from_codes(person, pd.Index(ids, dtype="str"))


def _are_parts(rows: Rows, person: Ints) -> bool:
    """Whether people recur in several files, and each time with another session."""
    named = [role for role in ("block", "trial") if rows.origins.get(role) == _FILE_NAMES]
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
        rows.origins.setdefault("group", _FILE_NAMES)
        rows.notes.append("Each file is a group, named after it.")


def _check_case(rows: Rows, ids: list[str], options: ReadOptions) -> None:
    seen: dict[str, str] = {}
    twin = next((name for name in ids if seen.setdefault(name.casefold(), name) != name), None)
    if twin:
        lowered = quoted(f"participant=lower({as_name(rows.spelling('participant'))})")
        rows.doubt(
            f"{rows.source}: the ids '{seen[twin.casefold()]}' and '{twin}' differ only in case, and are read as two "
            f"people. If they are one, add --derive {lowered}.",
            options,
        )


def _check_names(rows: Rows, person: Ints, options: ReadOptions) -> None:
    """Files such as `anna_day1`, `anna_day2` and `bob_day1` would each be a person, or all be the same one."""
    labels = file_labels(rows.files)
    found = [match for match in map(_NUMBERED.fullmatch, labels) if match]
    stems, between, numbers = ([match[i] for match in found] for i in (1, 2, 3))
    if len(found) < len(labels) or len(set(stems)) == len(stems) or len({text.casefold() for text in between}) > 1:
        return
    pattern = quoted(f"{'{participant}' if stems[0] else ''}{between[0]}{{session}}")
    start = f"The names {listed(labels, 4)} look like"
    if options.each_file == "session" and len(set(stems)) > 1 and len(set(numbers)) < len(numbers):
        rows.doubt(f"{start} several people's, but are read as one. If so, add --name-pattern {pattern}.", options)
    parts = np.unique(np.array(numbers, dtype=float), return_inverse=True)[1]
    are_few = parts.max() < max(len(set(stems)), _FEW_SESSIONS)
    is_named = key(between[0] if key(between[0]) else stems[0]) in map(key, SESSION_WORDS)
    if options.each_file is None and (is_named or (are_few and _begin_otherwise(rows, person, parts[rows[FILE]]))):
        rows.doubt(
            f"{start} sessions, but each file is read as another person. If they are sessions, add --name-pattern "
            f"{pattern}. If they are people, add --each-file participant.",
            options,
        )


def _check_sessions(rows: Rows, person: Ints, ids: list[str], options: ReadOptions) -> None:
    """The same ids in several files are other people only where nothing speaks for sessions."""
    labels = [label.casefold() for label in file_labels(rows.files)]
    words = [set(re.findall(r"[^\W\d_]+", label)) for label in labels]
    files = pd.Series(rows[FILE]).groupby(person).nunique()
    recurring = [ids[i] for i in files.index[files > 1]]
    numbered = len({re.sub(r"\d+", "", label) for label in labels}) < len(labels) and not words[0] & set(GROUP_WORDS)
    if numbered or set(SESSION_WORDS) & (set.union(*words) - set.intersection(*words)):
        reason = "their names look like those of sessions"
    elif not all(re.fullmatch(r"\D*\d{1,3}", name) for name in recurring):
        reason = "they are no serial numbers, which could recur by chance"
    elif _begin_otherwise(rows, person, rows[FILE]):
        reason = "people begin one file as if they had learned before"
    else:
        return
    alone = pd.Series(person).groupby(rows[FILE]).nunique().max() == 1
    rows.doubt(
        f"{rows.source}: the same ids ({listed(recurring, 4)}) are in several files, and {reason}. If they are the "
        "same people, add --each-file session, with the files in the order in which they were run. If they are "
        f"other people, add --each-file {'participant' if alone else 'group'}.",
        options,
    )


def _begin_otherwise(rows: Rows, person: Ints, part: Ints) -> bool:
    """Whether the first trials of one part are perturbed, or find people adapted, and those of another not."""
    order = np.lexsort((person, part))
    first = order[positions(run_starts(person[order], part[order])) < _FIRST_TRIALS]
    if "perturbation" in rows:
        perturbed = pd.Series(np.abs(parse(rows.frame["perturbation"])[0][first]) > 0).groupby(part[first]).mean()
        if perturbed.max() - perturbed.min() > 0.9:
            return True
    if "response" not in rows:
        return False
    values = pd.Series(parse(rows.frame["response"])[0])
    levels = values.iloc[first].groupby([part[first], person[first]]).median().abs().groupby(level=0).median()
    return bool(levels.max() - levels.min() > max(values.abs().quantile(0.9) / 3, values.diff().abs().median()))


def _check_restart(rows: Rows, person: Ints, split: Ints, scope: str, ids: list[str]) -> None:
    """Trial numbers that run on from one file or group to the next look like one person."""
    if "trial" not in rows:
        return
    trials = pd.DataFrame({"person": person, "trial": parse(rows.frame["trial"])[0]}).groupby(split)
    spans = trials.agg(person=("person", "first"), first=("trial", "min"), last=("trial", "max"))
    spans = spans.sort_values(["person", "first"])
    runs_on = ~run_starts(spans["person"].to_numpy()) & (spans["first"] > spans["last"].shift()).to_numpy()
    if runs_on.any():
        name = rows.spelling(scope)
        if scope not in rows.spellings.values():
            name, one, two = "file", "add --each-file session", "add --each-file group"
        else:
            one, two = (
                "add --column group=" if scope == "group" else "rename that column",
                f"add --ids-within {quoted(rows.typed(scope))}",
            )
        raise InputError(
            f"{rows.source}: the id '{ids[spans['person'].iloc[runs_on.argmax()]]}' is in more than one {name}, and "
            f"its trial numbers run on. If it is one person, {one}; if not, {two}."
        )
