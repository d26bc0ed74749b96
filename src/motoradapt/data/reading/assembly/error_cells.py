"""A spreadsheet's errors, which stay text in any format and must not pass for an id, a label or a zero."""

import numpy as np

from motoradapt.base.arrays import Bools
from motoradapt.base.errors import InputError
from motoradapt.base.numbers import counted
from motoradapt.base.questions import Answer, Question
from motoradapt.data.reading.assembly.meanings import Mark
from motoradapt.data.reading.assembly.tools import derivations
from motoradapt.data.reading.expressions import as_name
from motoradapt.data.reading.formats.workbooks import UNCALCULATED
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import Rows, split

_FAULTS = ("#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
_BLANKS = ("#N/A", "#DIV/0!")
"""Formulas give these on purpose for what is missing."""
_NUMBERS = ("trial", "perturbation", "response", "error", "clamp_error")
"""Text in these is refused when they are parsed, on the trials where it matters."""


def check_error_cells(rows: Rows, options: ReadOptions) -> None:
    """In the columns that are used, unless a condition or an expression says what such cells stand for."""
    named = {(rows.find(name), value.upper()) for name, value, _ in map(split, options.conditions) if rows.has(name)}
    mended = {constant for _, expression in derivations(options) for constant in expression.constants}
    for column in [name for name in rows.columns if name in rows.origins or name in rows.used]:
        errors = () if column in _NUMBERS else (*_FAULTS, *_BLANKS) if column in ("participant", "group") else _FAULTS
        unexplained = tuple(error for error in (*errors, UNCALCULATED) if (column, error) not in named)
        unexplained = tuple(error for error in unexplained if error not in mended or column in rows.origins)
        _check(rows, column, _holding(rows, column, unexplained), options)


def check_clamp_errors(rows: Rows, clamp: Bools, options: ReadOptions) -> None:
    """A blank there means 0, which a formula that failed does not."""
    _check(rows, "clamp_error", clamp & _holding(rows, "clamp_error", _BLANKS), options)


def _holding(rows: Rows, column: str, errors: tuple[str, ...]) -> Bools:
    cells = rows.frame[column]
    return np.zeros(len(cells), bool) if cells.dtype.kind in "biuf" else cells.isin(errors).to_numpy()


def _check(rows: Rows, column: str, wrong: Bools, options: ReadOptions) -> None:
    if not wrong.any():
        return
    row, count = wrong.argmax(), counted(int(wrong.sum()), "cell")
    if rows.cell(row, column) == UNCALCULATED:
        raise InputError(
            f"{rows.place(row, column)} is a formula whose value is not in the file ({count} in all). "
            "Open the workbook in Excel and save it."
        )
    error = rows.cell(row, column)
    text = f"{rows.place(row, column)}: '{error}' is a spreadsheet's error ({count} in all). What does it stand for?"
    question = Question(f"error cells in {rows.typed(column)}", text, _meanings(rows, column, wrong, options))
    innocent = "Those clamps showed no error" if column == "clamp_error" else "It is a value like any other"
    rows.ask(question, options, innocent)


def _meanings(rows: Rows, column: str, wrong: Bools, options: ReadOptions) -> list[Answer]:
    name, errors = as_name(rows.spelling(column)), list(rows.frame[column][wrong].unique())
    cells, test = [f"{rows.typed(column)}={error}" for error in errors], " or ".join(f"{name}=={e!r}" for e in errors)
    blank = "<number>" if column == "clamp_error" else "<text>"
    value = blank if column == "clamp_error" else repr(blank)
    mended = Answer("I'll give the value", {"derive": [f"{rows.typed(column)}={value} if {test} else {name}"]}, blank)
    if column in ("participant", "group", "clamp_error"):
        return [mended, *[Answer("Those rows are nobody's", {"drop_when": [test]})] * (column == "participant")]
    may_mark = column == "feedback" or column not in rows.origins
    kinds = Mark(rows, column, errors[0], wrong).meanings(options) if may_mark else ()
    return [*kinds, Answer("Their responses do not count", {"exclude_when": cells}), mended]
