"""The trials on which people were told not to aim: the role `aiming`."""

import re

import numpy as np

from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.base.numbers import short
from motoradapt.base.questions import Answer, Question, quoted
from motoradapt.data.reading.assembly.cycles import cycle_starts, which_cycle
from motoradapt.data.reading.assembly.meanings import Mark
from motoradapt.data.reading.cells import BLANKS, distinct, key, natural, numbers_in
from motoradapt.data.reading.expressions import as_name
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.reports.checks import clearly_above, hand_of, reach_of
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
from motoradapt.data.reading.rows import LINE, Rows
from motoradapt.data.trial_table import has_feedback

_NO_AIM = re.compile("(?:no|without|dont)(?:aim|strategy)|exclusion")
_MOST_OFFERED = 8
_LEAST_DROP = 0.15
"""The share of a reported aim by which the hand falls back, at the least, when that aim is withheld."""


def mark_withheld(rows: Rows, options: ReadOptions) -> None:
    """A trial that was filled in is withheld only between two that are."""
    column = column_for(rows, "aiming", options)
    if column is None:
        _ask_about_words(rows, options)
        return
    codes, names = distinct(rows.frame[column])
    values, name = numbers_in(names)[codes], as_name(rows.spelling(column))
    odd = ~np.isin(values, (0, 1)) & (rows[LINE] > 0)
    is_words = natural(rows.frame[column]).dtype.kind not in "biuf"
    if odd.any():
        cell, where = rows.cell(odd.argmax(), column), rows.place(odd.argmax(), column)
        tests = {"People aimed there": "!=0", "They did not": "==1"}
        answers = [Answer(meaning, {"derive": [f"aiming={name}{test}"]}) for meaning, test in tests.items()]
        if cell.casefold() not in BLANKS:
            likeliest = sorted(filter(None, names), key=lambda value: not _NO_AIM.search(key(value)))[:_MOST_OFFERED]
            answers = [Mark.of(rows, column, value).aim_withheld() for value in likeliest]
            answers.append(Answer("I'll give a test for where they aimed", {"derive": ["aiming=<test>"]}, "<test>"))
        text = f"{where} is {repr(cell[:40]) if cell else 'blank'}, and not 1 or 0."
        set_aside(rows, "aiming", Question("aiming values", text, answers), options, aloud=False)
    elif is_words and not is_stated("aiming", options):
        name = rows.spelling(column)
        set_aside(rows, "aiming", which_report("aiming", f"'{name}' holds words.", name), options)
    else:
        rows[WITHHELD] = values == 0


def _ask_about_words(rows: Rows, options: ReadOptions) -> None:
    """Where aims were reported, a block called `noaim` would otherwise be fitted as if people had aimed in it."""
    if copy_of("aim") not in rows or "aiming" in options.column:
        return
    for name in [name for name in rows.columns if rows.frame[name].dtype.kind not in "biuf"]:
        words = rows.frame[name].dropna().unique()
        for word in [str(word) for word in words[: _MOST_OFFERED * 2] if _NO_AIM.search(key(str(word)))]:
            mark = Mark.of(rows, name, word)
            question = Question(
                "aim withheld", f"{rows.source}: what happened on {mark.trials}?", [mark.aim_withheld()]
            )
            rows.ask(question, options, "People were free to aim there")


def take_aiming(rows: Rows, options: ReadOptions, is_checked: bool) -> None:
    if WITHHELD not in rows:
        return
    column, withheld = str(column_for(rows, "aiming", options)), rows.frame.pop(WITHHELD).to_numpy(bool)
    if mixed := _mixed_cycle(rows, withheld, options):
        set_aside(rows, "aiming", mixed, options)
    if mixed or (is_checked and not passes(rows, "aiming", _fault(rows, column, withheld), options)):
        return
    # True and false stay so in a column that may be older than the role, since they name levels of parameters.
    is_kept = rows.frame[column].dtype == bool and not is_stated("aiming", options)
    take(rows, "aiming", column, ~withheld if is_kept else (~withheld).astype(np.int64))
    seen = withheld & has_feedback(rows.frame)
    if seen.any() and "feedback" not in rows.origins:
        rows.notes.append(
            f"Of the trials with the aim withheld, {seen.sum():,} are read as having normal feedback. If nothing was "
            f"shown on them, add --no-feedback-when {quoted(f'{rows.typed(column)}=0')}."
        )


def _mixed_cycle(rows: Rows, withheld: Bools, options: ReadOptions) -> Question | None:
    mixed = ~cycle_starts(rows, options.cycle) & (withheld != np.roll(withheld, 1)) if options.cycle else np.False_
    return which_cycle(f"trials with and without an aim, at {rows.trial(mixed.argmax())}") if mixed.any() else None


def _drops(rows: Rows, withheld: Bools) -> tuple[Ints, Floats]:
    """Of adapted neighbours of which one is withheld: the other's row, and how much further the hand goes in it."""
    hand, edges = hand_of(rows), np.flatnonzero((withheld != np.roll(withheld, 1)) & ~rows.starts())
    aimed, held = edges - withheld[edges], edges - ~withheld[edges]
    # Their mean gives the direction of adaptation, and favours neither.
    level = (hand[aimed] + hand[held]) / 2
    adapted = np.abs(level) > reach_of(rows) / 4
    return aimed[adapted], ((hand[aimed] - hand[held]) * np.sign(level))[adapted]


def _fault(rows: Rows, column: str, withheld: Bools) -> Question | None:
    name, reach, (aimed, drops) = rows.spelling(column), reach_of(rows), _drops(rows, withheld)
    if clearly_above(-drops, 0.1 * reach):
        text = f"{rows.source}: people adapt more where '{name}' is 0, which stands for a withheld aim."
        return Question("aiming", text, [Answer("It is 1 that marks those", {"derive": [f"aiming=1-{as_name(name)}"]})])
    aims = rows["aim"][aimed] * np.sign(hand_of(rows)[aimed]) if "aim" in rows.origins else np.zeros(len(aimed))
    large = aims > reach / 4
    if clearly_above(_LEAST_DROP * aims[large] - drops[large], 0):
        text = (
            f"{rows.source}: where '{name}' is 0, the hand falls back by {short(np.nanmean(drops[large]))} of an "
            f"aim of {short(aims[large].mean())}, so the aim was hardly withheld."
        )
        return Question("aiming", text, [Answer("It only says where aims were reported", {"derive": ["aiming=1"]})])
    return None
