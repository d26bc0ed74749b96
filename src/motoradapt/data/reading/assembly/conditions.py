"""What each trial showed: its feedback, perturbation and clamp error, and whether a break came before it."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from motoradapt.base.arrays import Bools, Floats, Ints, run_starts
from motoradapt.base.errors import InputError, listed
from motoradapt.base.numbers import counted
from motoradapt.base.spelling import quoted
from motoradapt.data.reading.assembly.error_cells import check_clamp_errors
from motoradapt.data.reading.assembly.gaps import LOST
from motoradapt.data.reading.assembly.lacking import no_perturbation
from motoradapt.data.reading.assembly.roles import column_option
from motoradapt.data.reading.cells import BLANKS, distinct, key, numbers_in, parse, spelled, truth
from motoradapt.data.reading.names import CLAMP_FLAGS, CURSOR_FLAGS, GAINS, MIRRORS, NO_CURSOR_FLAGS
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import LINE, Rows, is_ignored, split
from motoradapt.data.trial_table import FEEDBACK_KINDS

NORMAL, CLAMP, NONE, UNKNOWN = range(4)
_WORDS = {
    NORMAL: "normal veridical rotated rotation cursor online endpoint terminal continuous field null visible",
    CLAMP: "clamp clamped errorclamp channel forcechannel",
    NONE: "none nofeedback nofb nocursor novision dark hidden invisible",
}
_KINDS = {word: kind for kind, words in _WORDS.items() for word in words.split()}
_MOST_LOST = 0.08
"""The share of trials that a recording may lose. Channel trials are usually one in ten or more."""
_ROWS_SEARCHED = 20_000
_NOT_MODELLED = ("mirror", "mirrored", "gain", "other", "unknown")


def resolve_conditions(rows: Rows, options: ReadOptions) -> None:
    clamp = _marked(rows, "--clamp-when", options.clamp_when, {CLAMP_FLAGS: 1}, options)
    none = _marked(rows, "--no-feedback-when", options.no_feedback_when, {CURSOR_FLAGS: 0, NO_CURSOR_FLAGS: 1}, options)
    kind = _stated_kinds(rows, clamp | none, options) if "feedback" in rows else np.zeros(len(clamp), np.int8)
    kind[clamp & (kind != NONE)] = CLAMP
    kind[none] = NONE
    if "feedback" not in rows and "feedback" not in options.column:
        _check_unmarked(rows, kind, options)
    _check_modelled(rows, kind == NORMAL, options)
    breaks = _breaks(rows, options)
    clamp_error = _clamp_error(rows, kind, options)
    rows["perturbation"] = _perturbation(rows, kind, clamp_error, options)
    rows["clamp_error"] = clamp_error
    rows["feedback"] = pd.Categorical.from_codes(kind, pd.Index(FEEDBACK_KINDS))
    if breaks is not None:
        rows.frame = rows.frame.drop(columns="break_after", errors="ignore").assign(break_before=breaks)


def mark_filled_trials(rows: Rows, options: ReadOptions) -> None:
    """A condition may name a trial whose row was absent, and has since been filled in."""
    filled: Bools = rows[LINE] == 0
    if not filled.any():
        return

    def named(conditions: tuple[str, ...], flag: str) -> Bools:
        return filled & replace(rows, notes=[]).matching(_named(rows, conditions, "trial"), flag)

    clamp = named(options.clamp_when, "--clamp-when") & (rows["feedback"] == "normal")
    rows.frame.loc[clamp, ["feedback", "clamp_error"]] = "clamp", options.clamp_size or 0.0
    rows.frame.loc[named(options.no_feedback_when, "--no-feedback-when"), ["feedback", "clamp_error"]] = "none", 0.0
    rows.frame.loc[named(options.zero_when, "--zero-when"), "perturbation"] = 0.0
    if options.break_when:
        rows["break_before"] = rows["break_before"] | named(options.break_when, "--break-when")


def _marked(
    rows: Rows, option: str, conditions: tuple[str, ...], flags: dict[tuple[str, ...], int], options: ReadOptions
) -> Bools:
    """The rows that meet the conditions or, without any, that a column of yes and no marks by its name."""
    found = rows.matching(conditions, option)
    # A trial table keeps the flags that it was made from, and its own `feedback` has the last word.
    if "feedback" in rows and "clamp_error" in rows:
        return found
    meaning = "Clamp trials" if option == "--clamp-when" else "Trials without feedback"
    named = {rows.find(split(text)[0]) for text in (*options.clamp_when, *options.no_feedback_when)}
    states = {name: state for names, state in flags.items() for name in rows.columns if key(name) in names}
    for name, state in states.items():
        if is_ignored(name, options) or (conditions and name in named):
            continue
        codes, names = distinct(rows.frame[name])
        values = numbers_in(names)
        marked = (values == state)[codes]
        if not all(value in (0, 1) or text.casefold() in BLANKS for value, text in zip(values, names, strict=True)):
            if "feedback" not in rows and not conditions:
                raise InputError(
                    f"{rows.source}: the column '{name}' seems to mark {meaning.lower()}, but holds "
                    f"{listed(names, 5)}. Say which they are with {option} {rows.condition(name, 'VALUE')}, or add "
                    f"--ignore {quoted(rows.typed(name))}."
                )
        elif not conditions:
            found |= marked
            rows.used.add(name)
            rows.notes += [f"{meaning} are those where '{name}' is {state}."] if marked.any() else []
        elif (marked & ~found).any():
            rows.doubt(
                f"{rows.source}: the column '{name}' seems to mark {meaning.lower()} that the options leave out. "
                f"If it does, also add {option} {rows.condition(name, str(state))}.",
                options,
                name,
            )
    return found


def _named(rows: Rows, conditions: tuple[str, ...], column: str) -> list[str]:
    return [condition for condition in conditions if rows.find(split(condition)[0]) == column]


def _stated_kinds(rows: Rows, settled: Bools, options: ReadOptions) -> NDArray[np.int8]:
    codes, names = distinct(rows.frame["feedback"])
    kinds = np.array([_KINDS.get(key(name), UNKNOWN) for name in names], np.int8)
    numbers = numbers_in(names)
    explained = _named(rows, (*options.clamp_when, *options.no_feedback_when), "feedback")
    if not explained and np.isin(numbers[kinds == UNKNOWN], (0, 1)).all():
        kinds[numbers == 0], kinds[numbers == 1] = NONE, NORMAL
    open_codes = np.unique(codes[(kinds == UNKNOWN)[codes] & ~settled])
    # One value left over, where no other stands for normal trials, is theirs.
    if len(open_codes) == 1 and NORMAL not in kinds:
        left = names[open_codes[0]]
        if key(left) not in _NOT_MODELLED and (explained or left.casefold() in BLANKS):
            kinds[open_codes[0]], open_codes = NORMAL, open_codes[:0]
    if len(open_codes):
        raise _unknown_feedback(rows, codes, settled, int(open_codes[0]), names[open_codes[0]])
    return kinds[codes]


def _unknown_feedback(rows: Rows, codes: Ints, settled: Bools, code: int, value: str) -> InputError:
    wrong = (codes == code) & ~settled
    row, condition = wrong.argmax(), rows.condition("feedback", value)
    start = f"{rows.place(row, 'feedback')}: the feedback '{value}' ({counted(int(wrong.sum()), 'trial')})"
    if key(value) in _NOT_MODELLED:
        person = quoted(f"participant!={rows.cell(row, 'participant')}")
        return InputError(
            f"{start} is not one that these models describe. Leave out those people or the trials from there on, as "
            f"in --select {person} or --select trial=FIRST:LAST. If nothing is learned from these trials, add "
            f"--no-feedback-when {condition}."
        )
    return InputError(
        f"{start} is none of normal, clamp and none. Correct it, or add --clamp-when {condition} or "
        f"--no-feedback-when {condition}. If all trials that no option marks are normal, add --column feedback= ."
    )


def _check_unmarked(rows: Rows, kind: NDArray[np.int8], options: ReadOptions) -> None:
    """A column of words that names a kind of trial of which none is marked."""
    for name in rows.columns:
        column = rows.frame[name]
        if name in ("participant", "group") or not isinstance(column.dtype, pd.CategoricalDtype | pd.StringDtype):
            continue
        for value in column.iloc[:_ROWS_SEARCHED].dropna().astype(str).unique()[:50]:
            named = _KINDS.get(key(value)) if key(value) != "none" else None
            if named in (CLAMP, NONE) and not (kind == named).any():
                option = "--clamp-when" if named == CLAMP else "--no-feedback-when"
                rows.doubt(
                    f"{rows.source}: the column '{rows.spelling(name)}' holds '{value}', but no trial is marked so. "
                    f"Add {option} {rows.condition(name, value)}, or --column feedback= if those trials were normal.",
                    options,
                    name,
                )


def _check_modelled(rows: Rows, normal: Bools, options: ReadOptions) -> None:
    """A column that switches a mirror on, or sets the cursor's gain to one of a few values."""
    for name in [name for name in rows.columns if key(name) in (*GAINS, *MIRRORS)]:
        if key(name) in MIRRORS:
            altered = normal & truth(rows.frame[name])[0]
        else:
            gain = parse(rows.frame[name])[0]
            altered = normal & (gain > 0) & (gain != 1) & (gain == 1).any() & (rows.frame[name].nunique() <= 5)
            if "perturbation" in rows and np.array_equal(altered, normal & (parse(rows.frame["perturbation"])[0] != 0)):
                continue  # the perturbation was derived from it
        if altered.any():
            row = altered.argmax()
            rows.doubt(
                f"{rows.place(row, name)}: these models do not describe mirror or gain trials, of which there are "
                f"{altered.sum():,}. Leave out those people or the trials from there on with --select. If nothing is "
                f"learned from them, add --no-feedback-when {rows.condition(name, rows.cell(row, name))}. "
                "A gain can be turned into a perturbation with --derive.",
                options,
                name,
            )


def _clamp_error(rows: Rows, kind: NDArray[np.int8], options: ReadOptions) -> Floats:
    clamp = kind == CLAMP
    if options.clamp_size is not None:
        if "clamp_error" in rows or not clamp.any():
            raise InputError("--clamp-size needs trials marked by --clamp-when, and no column for the clamp error.")
        return np.where(clamp, options.clamp_size, 0.0)
    if "clamp_error" not in rows:
        return np.zeros(len(kind))
    check_clamp_errors(rows, clamp, options)
    values = rows.numbers("clamp_error", spared=~clamp)
    if "feedback" not in rows and not options.clamp_when and not clamp.any() and (np.abs(values) > 0).any():
        raise InputError(
            f"{rows.place((np.abs(values) > 0).argmax(), 'clamp_error')} has a clamp error, but nothing marks the "
            "clamp trials. Mark them with --clamp-when COLUMN=VALUE."
        )
    unclamped = (kind == NORMAL) & (np.abs(values) > 0)
    if unclamped.any() and "perturbation" not in rows and "perturbation" not in options.column:
        both = column_option("perturbation", rows.spelling("clamp_error"))
        rows.doubt(
            f"{rows.place(unclamped.argmax(), 'clamp_error')} is not 0 on a normal trial, which is read as "
            f"unperturbed. If it is the perturbation there, add {both}.",
            options,
        )
    values[~clamp | np.isnan(values)] = 0.0
    return values


def _perturbation(rows: Rows, kind: NDArray[np.int8], clamp_error: Floats, options: ReadOptions) -> Floats:
    if "perturbation" not in rows:
        if clamp_error.any():
            return np.zeros(len(kind))
        raise no_perturbation(rows)
    # A value that marks a kind of trial is a code, and no size.
    zero = rows.matching(options.zero_when, "--zero-when")
    for flag, conditions in (("--clamp-when", options.clamp_when), ("--no-feedback-when", options.no_feedback_when)):
        zero |= rows.matching(_named(rows, conditions, "perturbation"), flag) & (clamp_error == 0)
    values = rows.numbers("perturbation", spared=zero)
    blank = np.isnan(values) & (kind == NORMAL) & ~zero
    if blank.any() and _were_lost(rows, blank):
        rows[LOST] = blank
    elif blank.any():
        row, condition = blank.argmax(), rows.condition("perturbation")
        raise InputError(
            f"{rows.place(row, 'perturbation')} is blank ({counted(int(blank.sum()), 'trial')} in all), which could "
            f"mean a clamp or no perturbation. Add --clamp-when {condition} if they are error clamps, "
            f"--no-feedback-when {condition} if nothing was shown, or --zero-when {condition} if it was zero."
        )
    values[zero | np.isnan(values)] = 0.0
    if "clamp_error" not in rows and options.clamp_size is None and values[kind == CLAMP].any():
        name = rows.spelling("perturbation")
        rows.notes.append(
            f"Clamp trials show no error. If they showed that in '{name}', add {column_option('clamp_error', name)}."
        )
    return values


def _were_lost(rows: Rows, blank: Bools) -> bool:
    """Rows without a perturbation or a response, unless they are regular enough to be planned clamps."""
    if rows.recorded not in rows or not np.isnan(rows[rows.recorded][blank]).all():
        return False
    sharing = pd.Series(blank).groupby(rows["trial"]).transform("sum").to_numpy()[blank]
    return bool(blank.mean() < _MOST_LOST and np.median(sharing) <= max(rows.starts().sum() / 2, 1))


def _breaks(rows: Rows, options: ReadOptions) -> Bools | None:
    breaks = np.zeros(len(rows.frame), bool)
    if "session" in rows.origins:
        session = pd.Series(spelled(*distinct(rows.frame["session"]))).ffill()
        breaks = run_starts(pd.factorize(session)[0]) & ~rows.starts()
    if breaks.any():
        rows.notes.append(f"A break comes before each new session ({breaks.sum():,} in all).")
    elif not (options.break_when or "break_before" in rows or "break_after" in rows):
        return None
    breaks |= rows.matching(options.break_when, "--break-when")
    for column in [column for column in ("break_before", "break_after") if column in rows]:
        marked, wrong = truth(rows.frame[column])
        if wrong.any():
            row = wrong.argmax()
            raise InputError(
                f"{rows.place(row, column)}: '{rows.cell(row, column)}' is neither true, false nor a number. Correct "
                f"it, or add --column {column}= --break-when {rows.condition(column, rows.cell(row, column))}."
            )
        breaks |= marked if column == "break_before" else np.roll(marked, 1) & ~rows.starts()
    return breaks
