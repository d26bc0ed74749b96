"""Every answer is tried before it is offered."""

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import replace
from typing import TypeVar

from motoradapt.base.errors import InputError
from motoradapt.base.options import Options
from motoradapt.base.questions import Answer, Question, added
from motoradapt.base.remembering import remembering

Chosen = TypeVar("Chosen", bound=Options)
Outcome = TypeVar("Outcome")
_MOST_QUESTIONS = 6
_TRIED: ContextVar[str | None] = ContextVar("tried", default=None)
"""The topic of the question whose answer is being tried."""


@remembering()
def asking(attempt: Callable[[Chosen], Outcome], options: Chosen) -> Outcome:
    """The outcome, or else a refusal with all that can be asked at once, and the answers that settle it."""
    try:
        return attempt(options)
    except InputError as refusal:
        if not refusal.questions:
            raise
        first = refusal.questions[0]
    tried = _tried(attempt, options, first, _MOST_QUESTIONS)
    raise InputError(questions=[replace(q, answers=[_after(options, each) for each in q.answers]) for q in tried])


def is_at_issue(*topics: str) -> bool:
    """Whether a slow check that asks about these is needed. It is not while another question's answer is tried."""
    return _TRIED.get() in (None, *topics)


def _tried(attempt: Callable[[Chosen], object], options: Chosen, question: Question, most: int) -> Iterator[Question]:
    """A question that follows whatever the answer is does not depend on it, so it is asked too."""
    kept: list[Answer] = []
    settled: list[Chosen] = []
    seen = [options]
    for answer in question.answers:
        if answer.blank:
            kept.append(answer)
        elif (changed := replace(options, **_after(options, answer).options)) not in seen:
            seen.append(changed)
            again = _question_of(attempt, changed, question.topic)
            if again is None or again.topic != question.topic:
                kept.append(answer)
                settled.append(changed)
    yield replace(question, answers=kept)
    following = (_question_of(attempt, changed) for changed in settled)
    if most > 1 and (common := next(following, None)) and all(_is_like(common, each) for each in following):
        yield from _tried(attempt, settled[0], common, most - 1)


def _question_of(attempt: Callable[[Chosen], object], options: Chosen, topic: str | None = None) -> Question | None:
    """A refusal that asks nothing may be of another fault, which the true answer lays bare. So it counts as settled."""
    outside = _TRIED.set(topic)
    try:
        attempt(options)
    except InputError as refusal:
        return next(iter(refusal.questions), None)
    finally:
        _TRIED.reset(outside)
    return None


def _is_like(first: Question, second: Question | None) -> bool:
    return second is not None and (first.topic, first.answers) == (second.topic, second.answers)


def _after(options: Options, answer: Answer) -> Answer:
    return replace(answer, options=added(vars(options), answer.options), change=answer.options)
