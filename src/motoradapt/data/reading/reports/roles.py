"""Which column is `aim`, `felt` or `aiming`. Unlike other roles, these take a column by its name only if it fits."""

import numpy as np

from motoradapt.base.errors import InputError
from motoradapt.base.questions import Answer, Question
from motoradapt.data.reading.cells import key
from motoradapt.data.reading.names import bare
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import EXPRESSION, Origin, Rows, is_ignored

WITHHELD = " withheld"
"""The column that marks trials on which people did not aim."""
_NAMES = {
    "aim": ("aim", "aimreport", "reportedaim"),
    "felt": ("felt", "felthand", "feltposition", "felthandposition"),
    "aiming": ("aiming",),
}


def copy_of(role: str) -> str:
    """The column that holds a report's numbers while they are read."""
    return f" {role}"


def is_stated(role: str, options: ReadOptions) -> bool:
    return bool(options.column.get(role)) or _is_derived(role, options)


def _is_derived(role: str, options: ReadOptions) -> bool:
    return any(text.startswith(f"{role}=") for text in options.derive)


def column_for(rows: Rows, role: str, options: ReadOptions) -> str | None:
    if is_stated(role, options):
        rows.origins |= {role: EXPRESSION} if _is_derived(role, options) else {}
        return role if role in rows else rows.find(options.column.get(role) or role)
    named = [name for name in rows.columns if bare(name) in _NAMES[role]]
    if role in options.column:
        for name in named:
            rows.rename(name, f"{name}_in_file")
        return None
    if role in rows and is_ignored(role, options):
        others = tuple(name for name in options.ignore if key(name) != role)
        answer = Answer("Check it, and use it", {"ignore": others})
        rows.set_aside[role] = Question(f"{role} ignored", f"'{role}' is ignored, and so is unchecked.", [answer])
        return None
    named = [role] if role in named else [name for name in named if not is_ignored(name, options)]
    if len(named) > 1:
        rows.notes.append(f"Several columns could be the {role}, so none is. Choose with --column {role}=NAME.")
    return named[0] if len(named) == 1 else None


def which_report(role: str, text: str, *names: str) -> Question:
    answers = [Answer(f"'{name}' is the {role}", {"column": {role: name}}) for name in names]
    other = Answer("I'll name another column", {"column": {role: "<name>"}}, "<name>")
    return Question(f"{role} column", text, [*answers, other, Answer(f"There is no {role}", {"column": {role: ""}})])


def set_aside(rows: Rows, role: str, fault: Question, options: ReadOptions, aloud: bool = True) -> None:
    """Unless an option gave the column its role, this is asked only if a model is to be fitted to it."""
    if is_stated(role, options):
        raise InputError(questions=[fault])
    rows.set_aside[role] = fault
    rows.notes += [f"No column is taken as '{role}'. {fault.in_a_line()}"] if aloud else []


def passes(rows: Rows, role: str, fault: Question | None, options: ReadOptions) -> bool:
    """Whether a column keeps its role, in spite of any fault that the user can overrule."""
    if fault and (is_stated(role, options) or options.as_is or fault.topic in options.accept):
        alike = f"It is recorded like the responses, and '{options.relative_to}' is to be subtracted from it too"
        rows.ask(fault, options, alike if options.relative_to else "It is right as it stands")
    elif fault:
        set_aside(rows, role, fault, options)
    return role not in rows.set_aside


def take(rows: Rows, role: str, column: str, values: np.ndarray) -> None:
    """A column that is called otherwise stays too, for those who read it by that name."""
    rows.origins.setdefault(role, Origin(rows.spelling(column)))
    if key(column) == role:
        rows.rename(column, role)
    rows.used |= {role, column}
    rows[role] = values
