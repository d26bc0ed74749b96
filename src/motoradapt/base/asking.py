"""Every answer is tried before it is offered."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

from motoradapt.base.errors import InputError
from motoradapt.base.options import Options
from motoradapt.base.questions import Answer, Question, added
from motoradapt.base.remembering import remembering

Chosen = TypeVar("Chosen", bound=Options)
Outcome = TypeVar("Outcome")
_MOST_QUESTIONS = 6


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


def _tried(attempt: Callable[[Chosen], object], options: Chosen, question: Question, most: int) -> Iterator[Question]:
    """A question that follows whatever the answer is does not depend on it, so it is asked too."""
    kept: list[Answer] = []
    following: list[tuple[Chosen, Question | None]] = []
    seen = [options]
    for answer in question.answers:
        if answer.blank:
            kept.append(answer)
        elif (changed := replace(options, **_after(options, answer).options)) not in seen:
            seen.append(changed)
            next_one = _question_of(attempt, changed)
            if next_one is None or next_one.topic != question.topic:
                kept.append(answer)
                following.append((changed, next_one))
    yield replace(question, answers=kept)
    if most > 1 and following and (common := following[0][1]) and all(_is_like(common, each) for _, each in following):
        yield from _tried(attempt, following[0][0], common, most - 1)


def _question_of(attempt: Callable[[Chosen], object], options: Chosen) -> Question | None:
    """A refusal that asks nothing may be of another fault, which the true answer lays bare. So it counts as settled."""
    try:
        attempt(options)
    except InputError as refusal:
        return next(iter(refusal.questions), None)
    return None


def _is_like(first: Question, second: Question | None) -> bool:
    return second is not None and (first.topic, first.answers) == (second.topic, second.answers)


def _after(options: Options, answer: Answer) -> Answer:
    return replace(answer, options=added(vars(options), answer.options), change=answer.options)
