"""At a terminal, a refusal's questions are answered by number."""

import sys
from collections.abc import Sequence

from motoradapt.base.converters import Given
from motoradapt.base.questions import Answer, Question, added, flag_of, quoted, words_of
from motoradapt.cli.commands import COMMANDS
from motoradapt.cli.terminal import say


def can_answer(words: Sequence[str], questions: Sequence[Question]) -> bool:
    """Whether someone is there to answer, and the command takes the answers' options."""
    wanted = {flag_of(name) for question in questions for answer in question.answers for name in answer.options}
    is_attended = all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stdout))
    return (
        is_attended and bool(questions) and all(q.answers for q in questions) and wanted <= _takes_value(words).keys()
    )


def answered(words: Sequence[str], questions: Sequence[Question]) -> list[str] | None:
    """The command with the user's answers in it, or None if they gave up."""
    options: dict[str, Given] = {}
    for question in questions:
        say(f"\n{question.written(in_shell=True)}")
        if (answer := _chosen(question.answers)) is None:
            return None
        options |= added({**answer.options, **options}, answer.change)
    takes_value, kept, rest = _takes_value(words), [], iter(words)
    for word in rest:
        flag, equals, _ = word.partition("=")
        if flag not in map(flag_of, options):
            kept.append(word)
        elif takes_value[flag] and not equals:
            next(rest)
    command = [*kept, *words_of(options)]
    say(f"\nWith these answers, the command is:\n  motoradapt {' '.join(map(quoted, command))}\n")
    return command


def _takes_value(words: Sequence[str]) -> dict[str, bool]:
    return {flag: bool(each.form) for flags in COMMANDS[words[0]].flags.values() for flag, each in flags.items()}


def _chosen(answers: Sequence[Answer]) -> Answer | None:
    numbered = {str(number): answer for number, answer in enumerate(answers, 1)}
    try:
        while typed := input(f"Your answer, from 1 to {len(answers)} (or Enter to stop): ").strip().rstrip("."):
            if (answer := numbered.get(typed)) and not answer.blank:
                return answer
            if answer and (word := input(f"{answer.blank}: ").strip()):
                return answer.filled(word)
    except EOFError:
        pass
    return None
