"""Trials that have no row. The person moved and learned in them, so they are put back without a response."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats, Ints, run_starts
from motoradapt.base.errors import ask, listed
from motoradapt.base.numbers import counted
from motoradapt.base.questions import Answer, Question
from motoradapt.data.paradigms.words import write_line
from motoradapt.data.reading.assembly.tools import derivations
from motoradapt.data.reading.cells import is_empty, parse
from motoradapt.data.reading.formats import limits
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import LINE, PERSON, Rows, first_in_run, positions
from motoradapt.data.trial_table import drive_of

LOST = " lost"
"""The column that marks rows which hold nothing but their trial's number."""
STATE_BLOCKS = Answer(
    "I'll state the blocks, as in '40 at 0, 100 at 30, 20 clamped at 0, 20 dark'", {"blocks": ("<blocks>",)}, "<blocks>"
)
NAME_SCHEDULE = Answer("I'll name a table that lists every trial", {"schedule": ("<file>",)}, "<file>")
_NEVER_RUN = Answer("No trials were run there, and the rows are in order", {"column": {"trial": ""}})
_SHOWN = ["perturbation", "feedback", "clamp_error"]
_OF_A_TRIAL = ("response", "error", "break_before", *_SHOWN)
_MOST_COMPARED = 100
"""The people whose schedules are compared with that of one who starts late."""


def gap_lengths(rows: Rows) -> Ints:
    """How many trials are absent before each row, since the person's last."""
    absent: Ints = np.where(rows.starts(), 0, np.diff(rows["trial"], prepend=0) - 1)
    row = absent.argmax()
    if absent[row] > limits.GAP_TRIALS:
        text = (
            f"{rows.place(row)}: {rows.trial(row)} follows a gap of {absent[row]:,} trials, over the limit of "
            f"{limits.GAP_TRIALS:,}. If the number is mistyped, correct it. If not, why is there a gap?"
        )
        raise ask("long gap", text, [_NEVER_RUN])
    return absent


def add_absent(rows: Rows, absent: Ints, between: Collection[str] = ()) -> Bools:
    """Put so many rows before each, and return which are new.

    They get what never changes in a person and, in the columns `between`, what the rows on both sides agree on.
    """
    limits.check_added(int(absent.sum()), len(absent), rows.source)
    after = np.repeat(np.arange(len(absent)), absent + 1)
    back = absent[after] - positions(run_starts(after))
    frame, is_new = rows.frame.iloc[after].reset_index(drop=True), back > 0
    for name in [name for name in rows.columns if name != "trial" and is_new.any()]:
        if name in _OF_A_TRIAL or rows.varies(name):
            agree = ~run_starts(rows[PERSON], pd.factorize(rows.frame[name])[0]) & (name in between)
            frame[name] = frame[name].where(~is_new | agree[after])
    frame["trial"] -= back
    frame[LINE] = frame[LINE].where(~is_new, 0)
    rows.frame = frame
    return is_new


def fill_gaps(rows: Rows, options: ReadOptions) -> None:
    if LOST in rows:
        lost = rows.frame.pop(LOST).to_numpy(bool)
        rows.notes.append(
            f"{counted(int(lost.sum()), 'row')} without a perturbation or a response (the first is "
            f"{rows.place(lost.argmax())}) count as a gap, and are left out where they end a person's trials."
        )
        rows.keep(~lost)
    first = np.flatnonzero(rows.starts())
    if (rows["trial"][first - 1] - rows["trial"][first]).sum() + len(first) == len(rows.frame):
        return
    absent, found = gap_lengths(rows), replace(rows)
    after, sizes = np.flatnonzero(absent), rows["perturbation"]
    is_new = add_absent(rows, absent, set(rows.columns) - {"response", "error", "break_before"})
    is_level = np.isclose(sizes[after - 1], sizes[after], rtol=1e-5, atol=0)
    level = np.repeat(np.where(is_level, sizes[after - 1], np.nan), absent[after])
    derived = _derived(rows, is_new, options)
    rows.frame.loc[is_new, "perturbation"] = np.where(np.isnan(derived), level, derived)
    unknown = is_new & (np.isnan(rows["perturbation"]) | (rows["feedback"] != "normal"))
    if unknown.any():
        row = int((~is_new)[: unknown.argmax()].sum())
        text = (
            f"{found.place(row)}: there is a gap of {counted(absent[row], 'trial')} after {found.trial(row - 1)}, and "
            "it is not between normal trials of equal perturbation. What happened in the trials that have no row?"
        )
        raise ask("gap", text, [*_schedules(found), _NEVER_RUN])
    if "break_before" in rows:
        rows["break_before"] = rows.frame["break_before"].eq(True).to_numpy(bool)
    whose = "their neighbours'" if np.isnan(derived).all() else "the derived"
    rows.notes.append(
        f"Filled {counted(len(after), 'gap')} in the trial numbers with {counted(int(absent.sum()), 'trial')} that "
        f"have {whose} perturbation and no response (the first after {found.trial(after[0] - 1)})."
    )


def _derived(rows: Rows, is_new: Bools, options: ReadOptions) -> Floats:
    """The new rows' perturbation by the user's expressions, or NaN where those need a cell that is not known."""
    values = {"trial": rows.as_in_file("trial")}

    def column(name: str) -> pd.Series:
        ours = replace(rows, used=set()).find(name)
        return values.get(ours, rows.frame[ours])

    for name, expression in derivations(options):
        if all(map(rows.has, (name, *expression.names))) and (ours := rows.find(name)) not in ("trial", rows.recorded):
            is_blank = np.any([np.zeros(len(is_new), bool), *(is_empty(column(n)) for n in expression.names)], axis=0)
            values[ours] = expression.evaluate(column, len(is_new)).mask(is_blank & is_new)
    sizes = parse(values["perturbation"])[0] if "perturbation" in values else np.full(len(is_new), np.nan)
    # An expression that replaced its own column, as in rotation=-rotation, cannot be run again.
    is_checked = ~is_new & (rows["perturbation"] != 0)
    return sizes[is_new] if np.allclose(sizes[is_checked], rows["perturbation"][is_checked]) else sizes[is_new] * np.nan


def _schedules(rows: Rows) -> Iterator[Answer]:
    """Ways to say what happened in absent trials. People who agree on every trial may have them all between them."""
    drive = drive_of(rows.frame)
    drive = drive * np.where(first_in_run(drive, rows.starts()) < 0, -1, 1)
    trials = rows.frame[["trial", "feedback"]].assign(perturbation=drive, clamp_error=drive).drop_duplicates()
    trials = trials.sort_values("trial")
    if (np.diff(trials["trial"]) == 1).all() and (line := write_line(trials)):
        yield Answer("Everyone had the same blocks", {"blocks": (line,)})
    yield from (STATE_BLOCKS, NAME_SCHEDULE)


def late_starters(rows: Rows) -> list[int]:
    """The people whose trial numbers begin after 1, in the midst of the others'."""
    first = np.flatnonzero(rows.starts())
    begin, end = rows["trial"][first], rows["trial"][np.roll(first, -1) - 1]
    is_late = (begin > max(begin.min(), 1)) & (begin <= end[begin == begin.min()].max())
    return [int(person) for person in rows[PERSON][first[is_late]]]


def fill_late_starts(rows: Rows, suspects: list[int], options: ReadOptions) -> None:
    """`suspects` started late before any trials were selected, so their first trials are absent from the file."""
    late = set(late_starters(rows))
    if not late:
        return
    rows.overruled |= not late <= set(suspects)
    first = np.flatnonzero(rows.starts())
    spans = dict(zip(rows[PERSON][first], np.split(np.arange(len(rows.frame)), first[1:]), strict=True))
    trial, shown = rows["trial"], pd.util.hash_pandas_object(rows.frame[_SHOWN], index=False).to_numpy()
    origin, perturbed = trial[first].min(), drive_of(rows.frame) != 0
    punctual = [span for span in spans.values() if trial[span[0]] == origin][:_MOST_COMPARED]
    absent, copied = np.zeros(len(trial), np.int64), []
    for own in [span for person, span in spans.items() if person in late and person in suspects]:
        row, count = own[0], trial[own[0]] - origin
        alike = [span[:count] for span in punctual if np.array_equal(shown[span[count:][: len(own)]], shown[own])]
        if alike and all(np.array_equal(shown[lead], shown[alike[0]]) for lead in alike) and not options.as_is:
            absent[row] = count
            copied.append(alike[0])
        elif any(perturbed[span[:count]].any() for span in punctual):
            text = (
                f"{rows.place(row)}: {rows.person(row)} starts at trial {trial[row]}, by when others had been "
                "perturbed. What happened before that trial?"
            )
            answers = [*_schedules(rows), rows.leave_out(np.isin(rows[PERSON], suspects), "Unknown: leave out {}")]
            rows.ask(Question("late start", text, answers), options, "Nothing: those who start late began there")
        else:
            rows.notes.append(f"The first {counted(count, 'trial')} of {rows.person(row)} are absent.")
    if copied:
        rows.notes.append(
            f"The first trials of {listed(rows.cell(row, 'participant') for row in np.flatnonzero(absent))} are a gap. "
            f"Filled it with {counted(int(absent.sum()), 'trial')} without a response, from the others who had the "
            "same schedule after it."
        )
        others, is_new = rows.frame, add_absent(rows, absent)
        source = np.cumsum(~is_new) - 1
        source[is_new] = np.concatenate(copied)
        for name in [name for name in ("phase", "session", "break_before", *_SHOWN) if name in rows]:
            rows.frame[name] = others[name].iloc[source].reset_index(drop=True)
