"""What people report beside the reach, `aim` and `felt`, brought into the response's frame and units.

A column that an option gives the role must pass the checks. One that only has the name may mean something else, so it
is then left as it stands, and only a model that would be fitted to it is refused.
"""

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats
from motoradapt.base.errors import InputError
from motoradapt.base.numbers import counted
from motoradapt.base.questions import Answer, Question
from motoradapt.data.reading.assembly import preparation
from motoradapt.data.reading.cells import parse
from motoradapt.data.reading.expressions import as_name
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.reports.checks import Report, fault_in
from motoradapt.data.reading.reports.roles import (
    WITHHELD,
    column_for,
    copy_of,
    is_stated,
    passes,
    set_aside,
    take,
    which_report,
)
from motoradapt.data.reading.rows import LINE, Rows, split
from motoradapt.data.trial_table import REPORTS

_FEWEST_VALUES = 4
"""A column with fewer names a condition."""


def copy_reports(rows: Rows, options: ReadOptions) -> None:
    """Their numbers, without the trials that are left out. The file's column stays as it is until the role is sure."""
    for role in REPORTS:
        column = column_for(rows, role, options)
        if column is None:
            continue
        # A failed reach takes the felt hand with it, but says nothing against the aim.
        own = [when for when in options.exclude_when if role != "aim" or rows.find(split(when)[0]) != rows.recorded]
        left_out = rows.matching(own, "--exclude-when") | np.asarray(rows.frame.get(preparation.UNSCORED, False))
        values, words = parse(rows.frame[column])
        if (words & ~left_out).any():
            row, name = (words & ~left_out).argmax(), as_name(rows.spelling(column))
            cell = rows.cell(row, column)[:40]
            answer = Answer("It stands for no report", {"derive": [f"{role}={name} if {name}!={cell!r} else ''"]})
            fault = Question(f"{role} {cell}", f"{rows.place(row, column)}: '{cell}' is not a number.", [answer])
            set_aside(rows, role, fault, options, aloud=_count_values(values) >= _FEWEST_VALUES)
        elif is_stated(role, options) or _count_values(values) >= _FEWEST_VALUES:
            rows[copy_of(role)] = np.where(left_out, np.nan, values)
        elif _count_values(values):
            name = rows.spelling(column)
            set_aside(
                rows, role, which_report(role, f"'{name}' has too few values for a report.", name), options, False
            )


def _count_values(values: Floats) -> int:
    return len(pd.unique(values[~np.isnan(values)]))


def take_reports(rows: Rows, options: ReadOptions, negative: Bools | None, modelled: list[str]) -> None:
    """`negative` marks those whose first perturbation was, and is None for tables that need no check.

    `modelled` are the columns that a fit's models take as input, which are therefore no outputs.
    """
    for role in [role for role in REPORTS if copy_of(role) in rows]:
        column = str(column_for(rows, role, options))
        written = np.where(rows[LINE] == 0, np.nan, rows.frame.pop(copy_of(role)).to_numpy(float))
        if not is_stated(role, options) and column in modelled:
            set_aside(rows, role, which_report(role, "A model reads it as an input.", column), options, False)
            continue
        if role == "aim" and WITHHELD in rows and (told := rows[WITHHELD] & (written == 0)).any():
            written = np.where(told, np.nan, written)
            rows.notes.append(f"Left out {counted(int(told.sum()), 'aim')} of exactly 0 where the aim was withheld.")
        if np.isnan(written).all() and is_stated(role, options):
            text = f"{rows.source}: '{rows.spelling(column)}' is blank or excluded on every trial."
            raise InputError(questions=[which_report(role, text)])
        values = _in_frame(rows, written, options)
        levelled, note = _without_baseline(rows, role, values, options) if options.baseline else (values, "")
        # A baseline for each target may be what brings directions in the room to the target.
        report = Report(rows, role, column, written, levelled if options.baseline_per else values, options)
        if negative is not None and not passes(rows, role, fault_in(report, negative), options):
            continue
        take(rows, role, column, levelled)
        rows.notes += [f"'{options.relative_to}' was then subtracted from '{role}' too."] * bool(options.relative_to)
        rows.notes += [note] if note else []
        if options.cycle:
            rows[role] = preparation.without_outliers(rows, role, levelled, options)


def _in_frame(rows: Rows, values: Floats, options: ReadOptions) -> Floats:
    """As was done to the responses. Signs need nothing, since it is the perturbation that is turned."""
    if options.relative_to:
        values = values - parse(rows.frame[rows.find(options.relative_to)])[0]
    if options.radians in ("response", "both"):
        values = np.degrees(values)
    return preparation.within_half_a_turn(values) if options.wrap else values


def _without_baseline(rows: Rows, role: str, values: Floats, options: ReadOptions) -> tuple[Floats, str]:
    """A report has a bias of its own, which is not the reach's."""
    assert options.baseline
    first, last = options.baseline
    inside = preparation.baseline_trials(rows, options.baseline, "--baseline", options.baseline_per)
    baseline = preparation.baselines(rows, role, values, inside, options)
    lacking = np.isnan(baseline) & ~np.isnan(values)
    if np.isnan(baseline).all():
        return values, f"'{role}' has no values in trials {first}-{last}, so nothing is subtracted from it."
    rest = f", except in {counted(int(lacking.sum()), 'value')} without a baseline" if lacking.any() else ""
    return values - np.nan_to_num(baseline), f"'{role}' had its own mean of trials {first}-{last} subtracted{rest}."
