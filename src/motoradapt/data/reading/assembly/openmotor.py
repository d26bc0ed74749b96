"""OpenMotor's tables, which share one set of columns across studies."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from motoradapt.base.arrays import Bools, Ints
from motoradapt.base.errors import InputError, ask, listed
from motoradapt.base.numbers import counted
from motoradapt.base.questions import Answer
from motoradapt.data.reading.assembly.meanings import Mark
from motoradapt.data.reading.cells import BLANKS, distinct, key, parse, spelled, truth
from motoradapt.data.reading.formats.paths import by_number
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import PERSON, Rows, is_ignored

_ROLES = {
    "participant": "subject",
    "trial": "trial",
    "response": "hand_angle",
    "feedback": "fb_mode",
    "perturbation": "rotation",
    "clamp_error": "clamp",
    "target": "target_angle",
    "hand": "hand_used",
}
_MODES = ("none", "veridical", "rotated", "clamped", "mirror", "gain")
_CONDITIONS = ("dataset", "experiment", "group")
"""The id of a sequence can recur in each of these."""
_INSTRUCTIONS = {
    "instr_goal": ("handtoangle", "goal_angle_deg"),
    "instr_strategy": ("givenwithangle", "strategy_angle_deg"),
}
"""Columns that can say that an angle was instructed, with their word for it and the column of that angle."""
_PASSIVE = ("passiverobot", "passiveexperimenter")
_WITHHELD = "'aiming' is 0 where 'instr_strategy' is remove or forbidden, or 'instr_goal' is hand_to_target."
_MOST_OFFERED = 7
_HUMAN = " human"
"""Who moved, whatever the participant is taken to be."""


def openmotor_roles(cells: pd.DataFrame) -> dict[str, str]:
    """The roles of an OpenMotor table's columns, and nothing for any other table."""
    held = {key(name): name for name in cells.columns}
    roles = {role: name for role, name in _ROLES.items() if key(name) in held}
    if not roles.keys() >= {"participant", "trial", "response", "feedback"}:
        return {}
    if "person" in held:
        names = [held[name] for name in (*_CONDITIONS[:1], "person") if name in held]
        within = [held[name] for name in (*_CONDITIONS[1:], "subject") if name in held]
        sequences = cells[[*names, *within]].drop_duplicates()
        if sequences.duplicated(names)[_labels(sequences[held["person"]]) != ""].any():
            roles["participant"] = "person"
    return roles


def apply_conventions(rows: Rows, options: ReadOptions) -> None:
    rows.notes.insert(0, f"{rows.source} is an OpenMotor table.")
    if "feedback" not in rows or "response" not in rows or "participant" not in rows:
        return
    _leave_out_sequences(rows, options)
    _join_sequences(rows)
    placeholder = _is_true(rows, "missing") | _is(rows, "trial_kind", ("missing",))
    ordinary = _is(rows, "trial_kind", ("reach",)) | _epoch_means(rows) if rows.has("trial_kind") else ~placeholder
    _blank(rows, ~ordinary | placeholder, "of trials that are not ordinary reaches")
    if not options.keep_excluded:
        _blank(rows, _is_true(rows, "excluded_by_authors"), "that the authors excluded (see --keep-excluded)")
    _blank_instructed(rows, options)
    _add_reports(rows, placeholder, options)
    _read_feedback(rows, placeholder, options)


def check_conventions(rows: Rows, options: ReadOptions) -> None:
    """What counts only if it is among the trials that were selected."""
    if _HUMAN in rows:
        _check_independent(rows, rows.frame.pop(_HUMAN), options)
        _check_jumps(rows, options)


def _labels(column: pd.Series) -> NDArray[np.object_]:
    codes, names = distinct(column)
    return np.array(["" if name.casefold() in BLANKS else name for name in names], object)[codes]


def _column(rows: Rows, name: str) -> pd.Series:
    """One that the table lacks is blank."""
    return rows.frame[rows.find(name)] if rows.has(name) else pd.Series(np.nan, rows.frame.index)


def _is(rows: Rows, column: str, values: tuple[str, ...]) -> Bools:
    codes, names = distinct(_column(rows, column))
    return np.array([key(name) in values for name in names])[codes]


def _is_true(rows: Rows, column: str) -> Bools:
    marked, wrong = truth(_column(rows, column))
    if wrong.any():
        row, name = wrong.argmax(), rows.find(column)
        raise InputError(f"{rows.place(row, name)}: '{rows.cell(row, name)}' is neither true nor false. Correct it.")
    return marked


def _numbered(rows: Rows, column: str) -> Ints:
    """One number for each id in the column, within its dataset, experiment and group."""
    parts = pd.DataFrame({name: distinct(_column(rows, name))[0] for name in (*_CONDITIONS, column)})
    return parts.groupby(list(parts), sort=False).ngroup().to_numpy().astype(np.int64)


def _leave_out_sequences(rows: Rows, options: ReadOptions) -> None:
    excluded = _is_true(rows, "subject_excluded_by_authors")
    if options.keep_excluded or not excluded.any():
        return
    sequence = _numbered(rows, "subject")
    excluded = np.isin(sequence, sequence[excluded])
    first = np.flatnonzero(excluded & ~pd.Index(sequence).duplicated())
    ids, reasons = (_labels(_column(rows, name))[first] for name in ("subject", "subject_exclusion_reason"))
    named = [f"{name} ({reason})" if reason else name for name, reason in zip(ids, reasons, strict=True)]
    whom = f"{counted(len(first), 'subject')} whom the authors excluded: {listed(named, 20)}"
    if excluded.all():
        keep = Answer("Read them all the same", {"keep_excluded": True})
        raise ask("all excluded", f"{rows.source} holds only {whom}. Do you want them?", [keep])
    rows.notes.append(f"Left out {whom}. --keep-excluded keeps them.")
    rows.keep(~excluded)


def _join_sequences(rows: Rows) -> None:
    """A person's sequences follow one another in the order of their codes, each after a break."""
    subjects, persons = (_labels(_column(rows, name)) for name in ("subject", "person"))
    persons = np.where(persons == "", subjects, persons)
    datasets = _labels(_column(rows, "dataset"))
    rows[_HUMAN] = pd.Categorical(np.where(datasets == "", rows.source, datasets) + "\n" + persons)
    if key(rows.spelling("participant")) != "person" or "trial" not in rows:
        return
    rows["participant"] = spelled(*distinct(pd.Series(persons)))
    trial, sequence = rows.numbers("trial"), _numbered(rows, "subject")
    each = pd.DataFrame({"person": _numbered(rows, "participant"), "code": subjects, "trial": trial}).groupby(sequence)
    spans = each.agg(person=("person", "first"), code=("code", "first"), first=("trial", "min"), last=("trial", "max"))
    spans = spans.loc[sorted(spans.index, key=lambda i: by_number(spans.at[i, "code"]))]
    is_later = spans["person"].duplicated()
    if not is_later.any():
        return
    start = spans["first"].where(~is_later).groupby(spans["person"]).transform("first")
    length = spans["last"] - spans["first"] + 1
    shift = start + length.groupby(spans["person"]).cumsum() - length - spans["first"]
    begins = trial == spans["first"].where(is_later).sort_index().to_numpy()[sequence]
    rows.renumber(trial + shift.sort_index().to_numpy()[sequence])
    rows["break_before"] = _is_true(rows, "break_before") | begins
    example = spans["code"][spans["person"] == spans["person"][is_later].iloc[0]]
    rows.notes.append(
        f"{counted(len(spans), 'sequence')} ('subject') are those of {counted(int((~is_later).sum()), 'participant')} "
        f"('person'). Each person's are joined in the order of their codes, as in {' then '.join(example[:4])}, with a "
        "break between them. To fit each sequence alone, add --column participant=subject."
    )


def _epoch_means(rows: Rows) -> Bools:
    """OpenMotor has no word for them: they are sequences without a reach, whose other rows have hand angles."""
    sequence = _numbered(rows, "subject")
    means = _is(rows, "trial_kind", ("other",)) & ~np.isnan(parse(rows.frame["response"])[0])
    means &= ~np.isin(sequence, sequence[_is(rows, "trial_kind", ("reach",))])
    if means.any():
        rows["averaged_cycles"] = np.isin(sequence, sequence[means])
        rows.notes.append("Sequences whose 'trial_kind' is 'other' and never 'reach' are taken as means of epochs.")
    return means


def _blank_instructed(rows: Rows, options: ReadOptions) -> None:
    for column, (word, angle) in _INSTRUCTIONS.items():
        if is_ignored(column, options) or not (instructed := _is(rows, column, (word,))).any():
            continue
        instructed &= parse(_column(rows, angle))[0] != 0
        _blank(rows, instructed, f"of reaches to an instructed angle (--ignore {column} keeps them)")


def _add_reports(rows: Rows, placeholder: Bools, options: ReadOptions) -> None:
    """A passive probe's `hand_report` is an error in sensing a hand that did not reach, and so is no `felt`."""
    excluded = placeholder | (_is_true(rows, "excluded_by_authors") & (not options.keep_excluded))
    passive = _is(rows, "trial_kind", ("proprioprobe",)) | _is(rows, "probe_kind", _PASSIVE)
    passive |= _is(rows, "instr_report", ("handpassive",))
    for role, column, unusable in (("aim", "aim_report", excluded), ("felt", "hand_report", excluded | passive)):
        cells = _column(rows, column)
        held = ~np.isnan(parse(cells)[0])
        if role in options.column or rows.has(role) or not held.any():
            continue
        rows.add(role, cells.mask(unusable))
        rows.used.add(rows.find(column))
        left = (
            f", less {(held & unusable).sum():,} of excluded trials or passive probes" * (held & unusable).any().item()
        )
        rows.notes.append(f"'{role}' is '{column}'{left}.")
    withheld = _is(rows, "instr_strategy", ("remove", "forbidden")) | _is(rows, "instr_goal", ("handtotarget",))
    if any(map(rows.has, _INSTRUCTIONS)) and "aiming" not in options.column and not rows.has("aiming"):
        rows.add("aiming", pd.Series((~withheld).astype(np.int64)))
        rows.notes += [_WITHHELD] if withheld.any() else []


def _blank(rows: Rows, which: Bools, reason: str) -> None:
    count = int((which & ~np.isnan(parse(rows.frame["response"])[0])).sum())
    rows.frame["response"] = rows.frame["response"].mask(which)
    if count:
        rows.notes.append(f"Left out {counted(count, 'response')} {reason}. Their trials stay.")


def _read_feedback(rows: Rows, placeholder: Bools, options: ReadOptions) -> None:
    sizes = {"perturbation": "rotated", "clamp_error": "clamped"}
    described = _is(rows, "feedback", _MODES)
    for column, mode in sizes.items():
        applies = _is(rows, "feedback", (mode,))
        values = rows.numbers(column, spared=~applies) if column in rows else np.full(len(applies), np.nan)
        lacking = applies & np.isnan(values)
        if (lacking & ~placeholder).any() and mode == "clamped" and options.clamp_size is None:
            text = f"{rows.place((lacking & ~placeholder).argmax())} is a clamp whose error is blank. What was it?"
            same = {"column": {"clamp_error": ""}, "clamp_size": "<error>"}
            raise ask("blank clamp", text, [Answer("All clamps had one error", same, "<error>")])
        described &= ~lacking
        if column in rows or column == "perturbation":
            rows.frame[column] = np.where(_is(rows, "feedback", ("veridical",)), 0.0, values)
    # A placeholder that does not say what was shown is a gap in the trial numbers.
    rows.keep(described | ~placeholder)


def _check_independent(rows: Rows, humans: pd.Series, options: ReadOptions) -> None:
    first = np.flatnonzero(rows.starts())
    humans = humans.iloc[first].dropna()
    again = humans[humans.duplicated(keep=False)]
    if again.empty:
        return
    own = again.index[again == again.iloc[0]]
    person = again.iloc[0].rpartition("\n")[2]
    found = (
        f"{counted(len(again), 'participant')} are only {again.nunique():,} by the column 'person', so they are not "
        f"independent: '{person}' is {listed([rows.people[i] for i in rows[PERSON][own]], 4)}."
    )
    if "participant" in options.column and key(rows.spelling("participant")) != "person":
        rows.notes.append(found)
        return
    answers = []
    for name in [name for name in _CONDITIONS if len(set(_labels(_column(rows, name)[own]))) > 1][:1]:
        values = list(dict.fromkeys(_labels(_column(rows, name))))[:_MOST_OFFERED]
        answers += [Answer(f"Only the {name} '{value}'", {"select": [f"{name}={value}"]}) for value in values]
    answers.append(Answer("Every sequence, as if it were a person", {"column": {"participant": "subject"}}))
    raise ask("people repeat", f"{rows.source}: {found} What do you want to read?", answers)


def _check_jumps(rows: Rows, options: ReadOptions) -> None:
    if is_ignored("target_jump", options):
        return
    jumped = (np.abs(parse(_column(rows, "target_jump"))[0]) > 0) & (rows.frame["feedback"] != "none").to_numpy()
    if jumped.any():
        what = f"trials on which the target jumps ({counted(int(jumped.sum()), 'trial')} with feedback in all)"
        kept = Answer("People learn from the error to the first target", {"ignore": ["target_jump"]})
        raise InputError(questions=[Mark(rows, rows.find("target_jump"), "", jumped).not_modelled(what, kept)])
