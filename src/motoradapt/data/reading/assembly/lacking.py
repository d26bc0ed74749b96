"""Asking for a column that no name gave away. The scores here choose only which answers come first."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Floats
from motoradapt.base.errors import InputError, listed
from motoradapt.base.questions import Answer
from motoradapt.data.reading.assembly.roles import which_column
from motoradapt.data.reading.cells import key, parse
from motoradapt.data.reading.expressions import as_name
from motoradapt.data.reading.names import points_among
from motoradapt.data.reading.options import ROLES
from motoradapt.data.reading.rows import Rows
from motoradapt.data.trial_table import drive_of

_ROWS_SCORED = 20_000
_MOST_OFFERED = 5
_FEW_VALUES = 3


def no_response(rows: Rows, layouts: list[Answer]) -> InputError:
    """`layouts` are the ways in which several columns could hold the responses."""

    def score(name: str, values: Floats) -> float:
        # Unlike times and counts, responses lie on both sides of zero. Unlike conditions, they seldom repeat.
        is_named = bool(re.search("hand|angle|theta|reach|dev|dir|err|adapt|resp", key(name)))
        varied = float(np.mean(np.diff(values) != 0))
        return is_named + bool((values < 0).any()) + 2 * varied + _likeness(rows, "perturbation", values)

    measured = {name: values for name, values in _measured(rows).items() if _count(values) > _FEW_VALUES}
    scores = {name: score(name, values) for name, values in measured.items()}
    names = sorted(scores, key=lambda name: -scores[name])[:_MOST_OFFERED]
    points = [
        Answer(
            f"They are the directions of ('{x}', '{y}'), counterclockwise from straight ahead",
            {"derive": [f"response=degrees(atan2(-{as_name(x)},{as_name(y)}))"]},
        )
        for x, y in points_among(list(measured))[:2]
    ]
    errors = [Answer(f"'{name}' holds errors", {"column": {"error": name}}) for name in names[:2]]
    typed = [
        Answer("Another column holds errors", {"column": {"error": "<name>"}}, "<name>"),
        Answer("It must be computed", {"derive": ["response=<expression>"]}, "<expression>"),
    ]
    text = f"{rows.source} has no column that is clearly the response. {_columns(rows)} Where are the responses?"
    if len(names) > 2 and len(layouts) > 1 and all((measured[name] < 0).any() for name in names):
        # So many columns that all look like responses are likelier to be people than measures.
        question = which_column("response", text, names[:3], [*errors[:1], *typed])
        return InputError(questions=[replace(question, answers=[*layouts, *question.answers])])
    return InputError(questions=[which_column("response", text, names, [*errors, *points, *layouts, *typed])])


def no_perturbation(rows: Rows) -> InputError:
    def score(name: str, values: Floats) -> float:
        # A perturbation is 0 at first, and has a size, which a flag has not.
        is_named = bool(re.search("rot|pert|clamp|shift|field|manip", key(name)))
        is_flag = np.isin(values[~np.isnan(values)], (0, 1)).all()
        return is_named + bool(values[0] == 0) - bool(is_flag) + 2 * _likeness(rows, rows.recorded, values)

    # A measurement has many values, and is hardly ever 0.
    planned = {name: own for name, own in _measured(rows).items() if _count(own) <= 20 or (own == 0).mean() > 0.02}
    scores = {name: score(name, values) for name, values in planned.items()}
    names = sorted(scores, key=lambda name: -scores[name])[:_MOST_OFFERED]
    clamps = [Answer(f"There were only clamps, with the error in '{n}'", {"column": {"clamp_error": n}}) for n in names]
    others = [
        *clamps[:1],
        Answer('No column has it. I\'ll type it, as in "40 at 0, 100 at 30"', {"blocks": ["<blocks>"]}, "<blocks>"),
        Answer("It is in another file", {"schedule": ["<file>"]}, "<file>"),
        Answer("It must be computed", {"derive": ["perturbation=<expression>"]}, "<expression>"),
    ]
    text = f"{rows.source} has no column that is clearly the perturbation. {_columns(rows)} Where is it?"
    return InputError(questions=[which_column("perturbation", text, names, others)])


def _columns(rows: Rows) -> str:
    names = [rows.spelling(name) for name in rows.columns if name in rows.spellings.values()]
    return f"Its columns are: {listed(names, 30)}." if names else "It has only responses."


def _measured(rows: Rows) -> dict[str, Floats]:
    """The columns without a role that hold mostly numbers, and do not merely count the rows."""
    found = {}
    for name in [name for name in rows.columns if name not in (*ROLES, *rows.origins)]:
        values, words = parse(rows.frame[name].iloc[:_ROWS_SCORED])
        if np.isfinite(values).sum() > max(words.sum(), 1) and (np.diff(values) != 1).any():
            found[rows.spelling(name)] = values
    return found


def _count(values: Floats) -> int:
    return len(np.unique(values))


def _likeness(rows: Rows, role: str, values: Floats) -> float:
    """From 0 to 1: how far their sizes rise with those in a role's column."""
    if role not in rows:
        return 0.0
    ranks = pd.DataFrame({"own": values, role: parse(rows.frame[role].iloc[:_ROWS_SCORED])[0]}).abs().rank()
    return max(float(ranks.corr().fillna(0).to_numpy()[0, 1]), 0.0)


def check_learnable(rows: Rows) -> None:
    """A column that has a role and nothing in it is as good as lacking."""
    if np.isnan(rows[rows.recorded]).all():
        seen = f"{rows.source}: '{rows.spelling(rows.recorded)}' is blank or excluded on every trial."
        raise InputError(questions=[which_column(rows.recorded, f"{seen} Which is the response?", _measured(rows))])
    if not drive_of(rows.frame.iloc[:_ROWS_SCORED]).any() and not drive_of(rows.frame).any():
        seen = f"{rows.source}: nothing drives learning, as no trial with feedback has a perturbation or a clamp error."
        clamped = rows["feedback"] == "clamp"
        names = [rows.spelling("perturbation")] if rows["perturbation"][clamped].any() else _measured(rows)
        role, what = ("clamp_error", "the clamps' error") if clamped.any() else ("perturbation", "the perturbation")
        question = which_column(role, f"{seen} Which column holds {what}?", names)
        raise InputError(questions=[replace(question, topic="nothing to learn")])
