"""What each trial showed: its feedback, perturbation and clamp error, and whether a break came before it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats, run_starts
from motoradapt.base.errors import InputError, ask
from motoradapt.base.numbers import counted
from motoradapt.base.questions import Answer, Question, quoted
from motoradapt.data.reading.assembly.error_cells import check_clamp_errors
from motoradapt.data.reading.assembly.gaps import LOST
from motoradapt.data.reading.assembly.kinds import CLAMP, NORMAL, Kinds, kinds_of_trial
from motoradapt.data.reading.assembly.lacking import no_perturbation
from motoradapt.data.reading.assembly.meanings import SOME_CLAMPS, Mark, perturbations
from motoradapt.data.reading.cells import distinct, key, parse, spelled, truth
from motoradapt.data.reading.names import GAINS, MIRRORS
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import LINE, Rows, split
from motoradapt.data.trial_table import FEEDBACK_KINDS

_MOST_LOST = 0.08
"""The share of trials that a recording may lose. Channel trials are usually one in ten or more."""


def resolve_conditions(rows: Rows, options: ReadOptions) -> None:
    kind = kinds_of_trial(rows, options)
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


def _named(rows: Rows, conditions: tuple[str, ...], column: str) -> list[str]:
    return [condition for condition in conditions if rows.find(split(condition)[0]) == column]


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
            mark = Mark(rows, name, rows.cell(altered.argmax(), name), altered)
            derived = {"derive": ["perturbation=<expression>"]}
            gains = [Answer("I'll turn the gain into a perturbation", derived, "<expression>")] * (key(name) in GAINS)
            question = mark.not_modelled(f"mirror or gain trials, of which there are {altered.sum():,}", *gains)
            rows.ask(question, options, "The column means nothing of the kind", name)


def _clamp_error(rows: Rows, kind: Kinds, options: ReadOptions) -> Floats:
    clamp = kind == CLAMP
    if options.clamp_size is not None:
        if "clamp_error" in rows or not clamp.any():
            reason = "a column has the clamps' errors too" if "clamp_error" in rows else "no trial is a clamp"
            answers = [Answer("Do without that size", {"clamp_size": None})]
            answers += [Answer("It holds on every clamp", {"column": {"clamp_error": ""}}), SOME_CLAMPS]
            raise ask("clamp size", f"{rows.source}: a size is given for clamps, but {reason}. Which holds?", answers)
        return np.where(clamp, options.clamp_size, 0.0)
    if "clamp_error" not in rows:
        return np.zeros(len(kind))
    check_clamp_errors(rows, clamp, options)
    values = rows.numbers("clamp_error", spared=~clamp)
    name, shown = rows.typed("clamp_error"), (values > 0) | (values < 0)
    if "feedback" not in rows and not options.clamp_when and not clamp.any() and shown.any():
        other = "" if np.isnan(values).any() else "0"
        answers = [
            Answer(f"Those where it is not {other or 'blank'}", {"clamp_when": [f"{name}!={other}"]}),
            SOME_CLAMPS,
            Answer("None: it is no clamp's error", {"column": {"clamp_error": ""}}),
        ]
        place = rows.place(shown.argmax(), "clamp_error")
        raise ask("clamp trials", f"{place} has a clamp error, but nothing marks the clamps. Which are they?", answers)
    unclamped = (kind == NORMAL) & shown
    if unclamped.any() and "perturbation" not in rows and "perturbation" not in options.column:
        text = f"{rows.place(unclamped.argmax(), 'clamp_error')} is not 0 on a normal trial. What is it there?"
        answers = [Answer("The perturbation", {"column": {"perturbation": name}})]
        rows.ask(Question("clamp error on normal trials", text, answers), options, "Nothing: they were unperturbed")
    values[~clamp | ~shown] = 0.0
    return values


def _perturbation(rows: Rows, kind: Kinds, clamp_error: Floats, options: ReadOptions) -> Floats:
    if "perturbation" not in rows:
        if clamp_error.any():
            return np.zeros(len(kind))
        raise no_perturbation(rows)
    # A value that marks a kind of trial is a code, and no size.
    zero = rows.matching(options.zero_when, "--zero-when")
    for flag, conditions in (("--clamp-when", options.clamp_when), ("--no-feedback-when", options.no_feedback_when)):
        zero |= rows.matching(_named(rows, conditions, "perturbation"), flag) & (clamp_error == 0)
    values = perturbations(rows, zero, options)
    blank = np.isnan(values) & (kind == NORMAL) & ~zero
    if blank.any() and _were_lost(rows, blank):
        rows[LOST] = blank
    elif blank.any():
        seen = f"{rows.place(blank.argmax(), 'perturbation')} is blank ({counted(int(blank.sum()), 'trial')} in all)."
        raise InputError(questions=[Mark(rows, "perturbation", "", blank).question(seen, options)])
    values[zero | np.isnan(values) | (values == 0)] = 0.0  # a -0 would be written as such
    if "clamp_error" not in rows and options.clamp_size is None and values[kind == CLAMP].any():
        name, named = rows.spelling("perturbation"), quoted(f"clamp_error={rows.typed('perturbation')}")
        rows.notes.append(f"Clamp trials show no error. If they showed that in '{name}', add --column {named}.")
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
            cell, unused = rows.cell(wrong.argmax(), column), {"column": {column: ""}}
            text = f"{rows.place(wrong.argmax(), column)}: '{cell}' is neither true nor false. What does it mark?"
            before = Answer("A trial after a break", unused | {"break_when": [f"{rows.typed(column)}={cell}"]})
            raise ask(f"words in {column}", text, [before, Answer("The column says nothing about breaks", unused)])
        breaks |= marked if column == "break_before" else np.roll(marked, 1) & ~rows.starts()
    return breaks
