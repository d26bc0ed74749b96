"""Which trials were normal, clamped or dark. Once a column marks any of these, each of its values is accounted for."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from motoradapt.base.arrays import Bools
from motoradapt.base.errors import InputError, listed
from motoradapt.base.questions import Answer, Question
from motoradapt.data.reading.assembly.meanings import Mark, normal_where, otherwise_normal
from motoradapt.data.reading.assembly.tools import names_read
from motoradapt.data.reading.cells import BLANKS, distinct, is_empty, key, numbers_in
from motoradapt.data.reading.expressions import as_name
from motoradapt.data.reading.names import CLAMP_FLAGS, CURSOR_FLAGS, NO_CURSOR_FLAGS
from motoradapt.data.reading.options import ROLES, ReadOptions
from motoradapt.data.reading.rows import FILE, Rows, ends_of, is_ignored, split

NORMAL, CLAMP, NONE, UNKNOWN = range(4)
_WORDS = {
    NORMAL: "normal veridical rotated rotation cursor online endpoint terminal continuous field null visible",
    CLAMP: "clamp clamped errorclamp channel forcechannel",
    NONE: "none nofeedback nofb nocursor novision dark hidden invisible",
}
_KINDS = {word: kind for kind, words in _WORDS.items() for word in words.split()}
_HINTS = {
    CLAMP: re.compile("(?<!no)(?<!un)(?<!non)(?:clamp|channel)"),
    NONE: re.compile("(?:no|without)(?:feedback|fb|cursor|vis)|(?:cursor|feedback|fb)off|dark|hidden|invisible"),
}
"""Enough to ask about a value, and never enough to decide."""
_FLAGS = dict.fromkeys(CLAMP_FLAGS, (CLAMP, 1)) | dict.fromkeys(CURSOR_FLAGS, (NONE, 0))
_FLAGS |= dict.fromkeys(NO_CURSOR_FLAGS, (NONE, 1))
_NOT_MODELLED = ("mirror", "mirrored", "gain", "other", "unknown")
_ROWS_SEARCHED, _MOST_VALUES = 20_000, 50
Kinds = NDArray[np.int8]


def kinds_of_trial(rows: Rows, options: ReadOptions) -> Kinds:
    marks = {CLAMP: rows.matching(options.clamp_when, "--clamp-when")}
    marks[NONE] = rows.matching(options.no_feedback_when, "--no-feedback-when")
    named = [rows.find(split(text)[0]) for text in (*options.clamp_when, *options.no_feedback_when)]
    # A trial table keeps the columns that it was made from, and its own `feedback` has the last word.
    is_table = "feedback" in rows and "clamp_error" in rows
    flags = [] if is_table else [name for name in rows.columns if key(name) in _FLAGS and name not in named]
    flags = [name for name in flags if not is_ignored(name, options)]
    in_files = {name: _files_with(rows, name, options) for name in _needed(rows, options, flags)}
    odd_flags = [name for name in flags if not _apply_flag(rows, name, marks, options) and "feedback" not in rows]

    kind = _stated(rows, "feedback" in named) if "feedback" in rows else np.zeros(len(rows.frame), np.int8)
    kind[marks[CLAMP] & (kind != NONE)] = CLAMP
    kind[marks[NONE]] = NONE
    if "feedback" in rows:
        _account_for_feedback(rows, kind, in_files["feedback"], "feedback" in named, options)
    if not is_table and options.column.get("feedback") != "":
        _ask_about_words(rows, kind, options)
    begun = [name for name in rows.columns if any(t.startswith(normal_where(rows, name, "")) for t in options.accept)]
    # A column with a role is about something else, and one that is marked by a range counts or measures.
    ranged = {rows.find(name) for name, value, _ in map(split, _conditions(options)) if ":" in value or ends_of(value)}
    for name in dict.fromkeys([*named, *odd_flags, *begun]):
        if name not in (*ROLES, *ranged):
            _account_for(rows, name, (kind == NORMAL) & in_files.get(name, True), name in named, options)
    return kind


def _conditions(options: ReadOptions) -> tuple[str, ...]:
    return (*options.clamp_when, *options.no_feedback_when, *options.zero_when)


def _needed(rows: Rows, options: ReadOptions, flags: list[str]) -> list[str]:
    names = [*(split(text)[0] for text in options.conditions), *names_read(options)]
    found = [replace(rows, used=set()).find(name) for name in names if rows.has(name)]
    return list(dict.fromkeys([*found, *flags, *["feedback"] * ("feedback" in rows)]))


def _files_with(rows: Rows, column: str, options: ReadOptions) -> Bools:
    """The rows of the files that have this column. Any other file is asked about."""
    if len(rows.files) == 1:
        return np.ones(len(rows.frame), bool)
    empty, topic = is_empty(rows.frame[column]), f"{rows.typed(column)} in some files"
    held = np.isin(rows[FILE], np.unique(rows[FILE][~empty])) | empty.all()
    if held.all():
        return held
    # Their other columns may be coded otherwise too, so what is said of them must not reach the rest.
    test = "<test>" if empty[held].any() else f"blank({as_name(rows.spelling(column))}) and (<test>)"
    answers = []
    for option, name in (("no_feedback_when", "dark"), ("clamp_when", "clamped")):
        marking = {"derive": [f"also_{name}={test}"], option: [f"also_{name}=1"], "accept": [topic]}
        answers.append(Answer(f"Some were {name}, and I'll give a test for them, such as block==5", marking, "<test>"))
    lacking = listed([rows.files[i] for i in np.unique(rows[FILE][~held])], 5)
    text = f"'{rows.spelling(column)}' is absent or empty in {lacking}. What about the trials in those files?"
    rows.ask(Question(topic, text, answers), options, "They have nothing that the column would mark")
    return held


def _apply_flag(rows: Rows, name: str, marks: dict[int, Bools], options: ReadOptions) -> bool:
    """Whether a column that is named like a flag holds yes and no. It must not overrule the options unasked."""
    (kind, state), (codes, names) = _FLAGS[key(name)], distinct(rows.frame[name])
    values = numbers_in(names)
    if not all(value in (0, 1) or text.casefold() in BLANKS for value, text in zip(values, names, strict=True)):
        return False
    mark = Mark(rows, name, str(state), (values == state)[codes])
    meaning = "Clamp trials" if kind == CLAMP else "Trials without feedback"
    if not (options.clamp_when if kind == CLAMP else options.no_feedback_when):
        marks[kind] |= mark.marked
        rows.used.add(name)
        rows.notes += [f"{meaning} are those where '{name}' is {state}."] if mark.marked.any() else []
    elif (mark.marked & ~marks[kind]).any():
        seen = f"{rows.source}: '{name}' seems to mark {meaning.lower()} that the options leave out."
        rows.ask(mark.question(seen, options), options, "The column means nothing of the kind", name)
    return True


def _stated(rows: Rows, is_named: bool) -> Kinds:
    codes, names = distinct(rows.frame["feedback"])
    kinds, numbers = np.array([_KINDS.get(key(name), UNKNOWN) for name in names], np.int8), numbers_in(names)
    is_blank = np.array([name.casefold() in BLANKS for name in names])
    if not is_named and np.isin(numbers[(kinds == UNKNOWN) & ~is_blank], (0, 1)).all():
        kinds[numbers == 0], kinds[numbers == 1] = NONE, NORMAL
    return kinds[codes]


def _hint(value: str) -> int | None:
    return next((kind for kind, pattern in _HINTS.items() if pattern.search(key(value))), None)


def _open_values(rows: Rows, column: str, unexplained: Bools, options: ReadOptions) -> tuple[list[Mark], bool]:
    """Those that nothing explains, with the likeliest to be normal last, and whether any is known to be normal."""
    if otherwise_normal(rows, column) in options.accept:
        return [], True
    codes, names = distinct(rows.frame[column])
    zero = [text for text in options.zero_when if rows.find(split(text)[0]) == column]
    counts = np.bincount(codes[unexplained & ~replace(rows, notes=[]).matching(zero, "--zero-when")])
    order = sorted(np.flatnonzero(counts), key=lambda code: (_hint(names[code]) is None, counts[code]))
    marks = [Mark(rows, column, names[code], codes == code) for code in order[:_MOST_VALUES]]
    left = [mark for mark in marks if mark.topic not in options.accept and _KINDS.get(key(mark.value)) != NORMAL]
    return left, len(left) < len(marks)


def _which_kind(marks: list[Mark], seen: str, options: ReadOptions, *further: Answer) -> Question:
    """About the first of a column's open values."""
    mark, answers = marks[0], [Answer("They were normal trials", {"accept": [marks[0].topic]})]
    if len(marks) > 1:
        others = listed([each.value or "blank" for each in marks[1:]], 6)
        rest = {"accept": [otherwise_normal(mark.rows, mark.column)]}
        answers.append(Answer(f"They were normal, and so were those with {others}", rest))
    return mark.question(seen, options, [*answers, *further])


def _is_the_rest(marks: list[Mark]) -> bool:
    """One value left over, where no other stands for normal trials, is theirs unless its word says otherwise."""
    return len(marks) == 1 and _hint(marks[0].value) is None and key(marks[0].value) not in _NOT_MODELLED


def _account_for_feedback(rows: Rows, kind: Kinds, held: Bools, is_named: bool, options: ReadOptions) -> None:
    unknown = kind == UNKNOWN
    if not unknown.any():
        return
    marks, has_normal = _open_values(rows, "feedback", unknown & held, options)
    is_only = not has_normal and not (kind == NORMAL).any() and _is_the_rest(marks)
    if marks and not (is_only and (is_named or marks[0].value.casefold() in BLANKS)):
        place = rows.place(marks[0].marked.argmax(), "feedback")
        if key(marks[0].value) in _NOT_MODELLED:
            raise InputError(questions=[marks[0].not_modelled(marks[0].trials)])
        nothing = Answer("The column does not say what was shown", {"column": {"feedback": ""}})
        raise InputError(questions=[_which_kind(marks, f"{place} is no known kind of feedback.", options, nothing)])
    kind[unknown] = NORMAL


def _ask_about_words(rows: Rows, kind: Kinds, options: ReadOptions) -> None:
    """A word in any column that names a kind of trial, where all its trials are read as normal."""
    # Beside a column for the feedback, what is hidden is more often the hand, and any clamps in it are all there are.
    unsaid = (CLAMP, NONE) if "feedback" not in rows else () if (kind == CLAMP).any() else (CLAMP,)
    for name in rows.columns:
        column = rows.frame[name]
        is_text = isinstance(column.dtype, pd.CategoricalDtype | pd.StringDtype)
        if not is_text or name in ("participant", "group", "feedback", "perturbation"):
            continue
        for value in column.iloc[:_ROWS_SEARCHED].dropna().astype(str).unique()[:_MOST_VALUES]:
            if _hint(value) not in unsaid:
                continue
            mark = Mark(rows, name, value.strip(), (column == value).to_numpy(bool, na_value=False))
            is_settled = {mark.topic, otherwise_normal(rows, name)} & {*options.accept}
            if not is_settled and mark.condition not in options.zero_when and (kind[mark.marked] == NORMAL).all():
                seen = f"{rows.source}: {mark.trials} are read as normal."
                rows.ask(_which_kind([mark], seen, options), options, "The column means nothing of the kind", name)


def _account_for(rows: Rows, column: str, normal: Bools, is_named: bool, options: ReadOptions) -> None:
    marks, has_normal = _open_values(rows, column, normal, options)
    if not marks:
        return
    # A column that marks some people whole says nothing of what the others had.
    if is_named and not has_normal and _is_the_rest(marks) and (rows.varies(column) or marks[0].marked.all()):
        return
    seen = f"{rows.source}: '{rows.spelling(column)}' {'marks' if is_named else 'seems to mark'} kinds of trial."
    withheld = marks[0].aim_withheld()
    further = [replace(withheld, options={**withheld.options, "accept": [marks[0].topic]})] * (not is_named)
    innocent = "" if is_named else "The column means nothing of the kind"
    rows.ask(_which_kind(marks, seen, options, *further), options, innocent, column)
