"""Trials that have no row. The person moved and learned in them, so they are put back without a response."""

from typing import Any

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Ints, run_starts
from motoradapt.base.errors import InputError, listed
from motoradapt.base.numbers import counted
from motoradapt.base.spelling import quoted
from motoradapt.data.reading.formats import limits
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import LINE, PERSON, Rows, positions
from motoradapt.data.trial_table import drive_of

LOST = " lost"
"""The column that marks rows which hold nothing but their trial's number."""
_SHOWN = ["perturbation", "feedback", "clamp_error"]
_MOST_COMPARED = 100
"""The people whose schedules are compared with that of one who starts late."""


def gap_lengths(rows: Rows) -> Ints:
    """How many trials are absent after each row."""
    absent: Ints = np.diff(rows["trial"], append=0) - 1
    absent[np.flatnonzero(rows.starts()) - 1] = 0
    row = absent.argmax()
    if absent[row] > limits.GAP_TRIALS:
        raise InputError(
            f"{rows.place(row + 1)}: {rows.trial(row + 1)} follows a gap of {absent[row]:,} trials, over the limit of "
            f"{limits.GAP_TRIALS:,}. Correct the number, or take the rows in their order with --column trial= ."
        )
    return absent


def fill_gaps(rows: Rows) -> None:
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
    absent = gap_lengths(rows)
    before = np.flatnonzero(absent)
    normal, perturbation = (rows.frame["feedback"] == "normal").to_numpy(), rows["perturbation"]
    rounding = 1e-5 * np.abs(perturbation[before])
    known = normal[before] & normal[before + 1] & (np.abs(perturbation[before] - perturbation[before + 1]) <= rounding)
    if not known.all():
        row = before[known.argmin()]
        raise InputError(
            f"{rows.place(row + 1)}: there is a gap after {rows.trial(row)}, and what happened in its "
            f"{counted(absent[row], 'trial')} is unknown, as it is not between normal trials of equal perturbation. "
            "Give every trial's perturbation with --schedule FILE, or add the rows with blank responses."
        )
    limits.check_added(int(absent.sum()), len(absent), rows.source)
    origin = np.repeat(np.arange(len(absent)), absent + 1)
    step = positions(run_starts(origin))
    frame = rows.frame.iloc[origin].reset_index(drop=True)
    for name in set(rows.columns) - {"trial", "perturbation", "response", "error", "break_before"}:
        agree = np.ones(len(absent), bool)
        agree[before] = _equal(rows.frame[name].iloc[before], rows.frame[name].iloc[before + 1])
        frame[name] = frame[name].where(agree[origin] | (step == 0))
    frame["trial"] += step
    for name, value in {"response": np.nan, "error": np.nan, "break_before": False, LINE: 0}.items():
        if name in frame:
            frame[name] = frame[name].where(step == 0, value)
    rows.notes.append(
        f"Filled {counted(len(before), 'gap')} in the trial numbers with {counted(int(absent.sum()), 'trial')} that "
        f"have their neighbours' perturbation and no response (the first after {rows.trial(before[0])})."
    )
    rows.frame = frame


def late_starters(rows: Rows) -> list[int]:
    """The people whose trial numbers begin in the midst of the others'."""
    first = np.flatnonzero(rows.starts())
    begin, end = rows["trial"][first], rows["trial"][np.roll(first, -1) - 1]
    is_late = (begin > begin.min()) & (begin <= end[begin == begin.min()].max())
    return [int(person) for person in rows[PERSON][first[is_late]]]


def fill_late_starts(rows: Rows, suspects: list[int], options: ReadOptions) -> None:
    """`suspects` started late before any trials were selected, so their first trials are absent from the file."""
    late = set(late_starters(rows))
    if not late:
        return
    rows.overruled |= not late <= set(suspects)
    first = np.flatnonzero(rows.starts())
    spans = {rows[PERSON][a]: slice(a, b) for a, b in zip(first, [*first[1:], len(rows.frame)], strict=True)}
    trial, shown = rows["trial"], pd.util.hash_pandas_object(rows.frame[_SHOWN], index=False).to_numpy()
    origin, perturbed = trial[first].min(), drive_of(rows.frame) != 0
    punctual = [span for span in spans.values() if trial[span.start] == origin][:_MOST_COMPARED]
    copied: dict[int, Ints] = {}
    for own in [span for person, span in spans.items() if person in late and person in suspects]:
        count = trial[own.start] - origin
        leads = [np.arange(span.start, span.start + count) for span in punctual if span.stop > span.start + count]
        alike = [lead for lead in leads if np.array_equal(shown[lead[-1] + 1 :][: own.stop - own.start], shown[own])]
        if alike and all(np.array_equal(shown[lead], shown[alike[0]]) for lead in alike) and not options.as_is:
            copied[int(own.start)] = alike[0]
        elif any(perturbed[lead].any() for lead in leads):
            rows.doubt(
                f"{rows.place(own.start)}: {rows.person(own.start)} starts at trial {trial[own.start]}, by when others "
                "had been perturbed, and is read as having learned nothing before. Give every trial's perturbation "
                "with --schedule FILE, or leave the person out with --select "
                f"{quoted('participant!=' + rows.cell(own.start, 'participant'))}.",
                options,
            )
        else:
            rows.notes.append(f"The first {counted(count, 'trial')} of {rows.person(own.start)} are absent.")
    if copied:
        _put_before(rows, copied)


def _put_before(rows: Rows, copied: dict[int, Ints]) -> None:
    """Before each of these rows, the schedule of those others, and what never changes in the row's own person."""
    source = np.concatenate(list(copied.values()))
    own = np.repeat(list(copied), [len(lead) for lead in copied.values()])
    limits.check_added(len(own), len(rows.frame), rows.source)
    added = rows.frame.iloc[own].reset_index(drop=True)
    for name in rows.columns:
        if name in ("trial", "phase", "session", "break_before", *_SHOWN):
            added[name] = rows.frame[name].iloc[source].reset_index(drop=True)
        elif name in ("response", "error") or rows.varies(name):
            added[name] = added[name].where(np.zeros(len(own), bool))
    rows.notes.append(
        f"The first trials of {listed(rows.cell(row, 'participant') for row in copied)} are a gap. Filled it with "
        f"{counted(len(own), 'trial')} without a response, from the others who had the same schedule after it."
    )
    rows.frame = pd.concat([added.assign(**{LINE: 0}), rows.frame], ignore_index=True)
    rows.keep(np.argsort(rows[PERSON], kind="stable"))


def _equal(left: pd.Series, right: pd.Series) -> Any:
    return left.reset_index(drop=True).eq(right.reset_index(drop=True)).fillna(False).to_numpy(bool)
