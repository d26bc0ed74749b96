"""Blanks in the columns that a model reads. One is allowed only where its value could change nothing."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from motoradapt.base.arrays import Bools, Ints
from motoradapt.base.errors import InputError
from motoradapt.base.numbers import counted
from motoradapt.base.questions import quoted
from motoradapt.data.trial_table import teaches
from motoradapt.engine.columns import Columns
from motoradapt.models.calculus import ordered, symbols_in
from motoradapt.models.expression import OPERATIONS, Expr, Symbol, symbol, where
from motoradapt.models.tracing import Trace

_FIRST = symbol("first", "trial")


def check_blanks(
    trace: Trace, varying: Mapping[str, str], has_breaks: bool, columns: Columns, rows: Ints, first_row: Ints
) -> None:
    """Refuse the first blank that the equations use. `first_row` says where each person begins among `rows`."""
    read = [*trace.columns, *(trace.break_columns[1:] if has_breaks else ()), *varying.values()]
    for name in dict.fromkeys(read):
        if name not in columns.names or not len(blank := np.flatnonzero(columns.blanks(name)[rows])):
            continue
        roots = [trace.output, *trace.outputs, *(trace.update_then_break() if has_breaks else trace.update)]
        roots += [where(_FIRST, value, 0) for value in (*trace.initial, *trace.initial_sd)]
        varied = [parameter for parameter, by in varying.items() if by == name]
        roots += [symbol("parameter", parameter) for parameter in varied if parameter in trace.model.common_parameters]
        symbols = symbols_in(roots)
        known = {s: _known(s, columns, rows[blank]) for s in symbols} | {_FIRST.value: np.isin(blank, first_row) * 1.0}
        unknown = [s for s in symbols if (s.kind in ("column", "indicator") and s.name == name)]
        unknown += [Symbol("parameter", parameter) for parameter in varied]
        if len(used := rows[blank[np.broadcast_to(_depends_on(roots, unknown, known), blank.shape)]]):
            raise _refusal(name, columns, used)


def _known(setting: Symbol, columns: Columns, rows: Ints) -> Any:
    """What the table alone says of a symbol on these rows. NaN is for what it does not say."""
    if setting.kind in ("column", "indicator"):
        return np.where(columns.blanks(setting.name)[rows], np.nan, columns.values(setting, rows))
    if setting.kind in ("blank", "next"):
        return columns.values(setting, rows)
    return np.where(teaches(columns.table)[rows], np.nan, 0) if setting.kind == "error" else np.nan


def _depends_on(roots: Sequence[Expr], unknown: Sequence[Symbol], known: Mapping[Symbol, Any]) -> Bools:
    """The rows on which an unknown reaches a root: it is neither multiplied by 0 nor in a branch not taken."""
    value: dict[Expr, Any] = {}
    depends: dict[Expr, Any] = {}
    for node in ordered(roots):
        if not node.args:
            value[node] = known[node.value] if node.op == "symbol" else node.value
            depends[node] = node.op == "symbol" and node.value in unknown
            continue
        args, reached = [value[arg] for arg in node.args], [depends[arg] for arg in node.args]
        with np.errstate(all="ignore"):
            result = np.where(reduce(np.logical_or, map(np.isnan, args)), np.nan, OPERATIONS[node.op](*args))
        through = reduce(np.logical_or, reached)
        if node.op in ("mul", "div"):
            is_zero = np.equal(args[0], 0) | (np.equal(args[1], 0) & (node.op == "mul"))
            result, through = np.where(is_zero, 0, result), through & ~is_zero
        elif node.op == "where":
            is_open = np.isnan(args[0])
            result = np.where(is_open, np.nan, np.where(*args))
            through = np.where(is_open, through, np.where(args[0], *reached[1:]))
        value[node], depends[node] = result, through
    return np.asarray(reduce(np.logical_or, (depends[root] for root in roots)))


def _refusal(name: str, columns: Columns, rows: Ints) -> InputError:
    row = columns.table.iloc[rows[0]]
    others = f", and on {counted(len(rows) - 1, 'other trial')} where it matters" if len(rows) > 1 else ""
    written = name if name.isidentifier() else f"column('{name}')"
    return InputError(
        f"The model uses '{name}', but it is blank for participant {row['participant']}, trial {row['trial']}{others}. "
        "Fill it in, also for trials without a response, or say what a blank stands for, as in "
        f"--derive {quoted(f'{name}=0 if blank({written}) else {written}')}."
    )
