"""A simulated user who knows the right table, and may only pick among the answers that are offered."""

import heapq
from itertools import count, islice, product
from typing import NamedTuple

import numpy as np
import pandas as pd

import motoradapt as ma
from motoradapt.base.questions import added, words_of
from motoradapt.base.remembering import remembering

_MOST_READINGS, _MOST_ROUNDS = 60, 12


class Reached(NamedTuple):
    options: dict
    rounds: int


def is_right(table, right):
    """Whatever people are called, and wherever trials start. What a trial does not show is not compared."""

    def essence(trials):
        person = pd.factorize(trials["participant"])[0]
        shown = trials["perturbation"].where(trials["feedback"] == "normal", trials["clamp_error"])
        numbers = [trials["trial"] - trials["trial"].min(), shown.mask(trials["feedback"] == "none", 0)]
        numbers += [trials["feedback"] == "clamp", trials["feedback"] == "none", trials["response"]]
        rows = np.column_stack(numbers).astype(float)
        return sorted((rows[person == i] for i in range(person.max() + 1)), key=lambda own: np.nansum(own[:, -1]))

    found, wanted = essence(table), essence(right)
    return len(found) == len(wanted) and all(
        a.shape == b.shape and np.allclose(a, b, atol=1e-3, equal_nan=True) for a, b in zip(found, wanted, strict=True)
    )


@remembering()
def answer_until_right(source, right, options=(), knows=(), judge=is_right, columns=(), likely=()):
    """The fewest rounds of answers that give the right table, or None. `knows` has the words for each kind of blank.

    The user's knowledge is stood in for by trying every choice, so this shows that true answers are always offered.
    The user never gives a role to another column than `columns` has for it. Answers that give only `likely`
    words of a command line are tried first, which may then not give the fewest rounds.
    """
    order, seen = count(), []
    waiting = [(0, 0, next(order), dict(options))]
    for _ in range(_MOST_READINGS):
        if not waiting:
            break
        doubts, rounds, _, given = heapq.heappop(waiting)
        try:
            if judge(ma.read(source, **given).table, right):
                return Reached(given, rounds)
        except ma.InputError as refusal:
            offered = (_filled(question.answers, dict(knows)) for question in refusal.questions)
            choices = [[each for each in answers if not _is_false(each, dict(columns))] for answers in offered]
            for answers in islice(product(*choices), _MOST_READINGS) if choices else ():
                is_doubtful = bool(likely) and any(not {*words_of(each.change)} <= {*likely} for each in answers)
                if (options := _with(given, answers)) not in seen:
                    seen.append(options)
                    heapq.heappush(waiting, (doubts + is_doubtful, rounds + 1, next(order), options))
    return None


@remembering()
def answer_truly(source, case, read=ma.read):
    """How it ends, and where, for one who picks the first true answer to each question and never goes back."""
    given = case.options
    for rounds in range(_MOST_ROUNDS):
        try:
            return "right" if is_right(read(source, **given).table, case.right) else "misread", Reached(given, rounds)
        except ma.InputError as refusal:
            offered = (_filled(question.answers, case.words) for question in refusal.questions)
            chosen = [next((each for each in answers if case.is_true(each, given)), None) for answers in offered]
            if not chosen or None in chosen:
                return "only wrong answers" if chosen else "refused", Reached(given, rounds)
            given = _with(given, chosen)
    return "endless", Reached(given, _MOST_ROUNDS)


def _with(given, answers):
    chosen = {}
    for answer in answers:
        chosen |= added({**answer.options, **chosen}, answer.change)
    return given | chosen


def _is_false(answer, columns):
    """Errors, and those of clamps, may be in the column of the response or of the perturbation."""
    named = answer.change.get("column", {})
    is_taken = {role: name in columns.values() and "error" not in role for role, name in named.items()}
    return any(name and columns.get(role, "" if is_taken[role] else name) != name for role, name in named.items())


def _filled(answers, knows):
    """Those with nothing to type come first."""
    for answer in sorted(answers, key=lambda answer: bool(answer.blank)):
        yield from map(answer.filled, knows.get(answer.blank, ())) if answer.blank else [answer]
