"""The one error that users are meant to see, and help in wording it."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from motoradapt.base.questions import Answer, Question


class InputError(ValueError):
    """The data, a model or an option was refused. The message names the place and the remedy.

    Where only you can settle it, it has `questions`. Each has `text` and `answers`, and each answer has `text` and
    `options`, the keywords to repeat the call with.
    """

    def __init__(self, message: str = "", questions: Sequence[Question] = ()) -> None:
        super().__init__(message)
        self.questions = list(questions)
        if "--" in message:
            self.add_note("In Python, an option such as --clamp-when is the keyword clamp_when.")

    def written(self, in_shell: bool) -> str:
        return "\n\n".join(filter(None, [super().__str__(), *(each.written(in_shell) for each in self.questions)]))

    def __str__(self) -> str:
        return self.written(in_shell=False)


def ask(topic: str, text: str, answers: Iterable[Answer]) -> InputError:
    return InputError(questions=[Question(topic, text, list(answers))])


def listed(items: Iterable[object], most: int = 12) -> str:
    """Items joined by commas, cut short so that a message stays readable."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def unknown(kind: str, name: object, known: Iterable[object], where: str = "") -> InputError:
    """The refusal of a name that is not among `known`, with the likeliest correction."""
    choices = {str(choice).casefold(): str(choice) for choice in known}
    close = get_close_matches(str(name).casefold(), choices, n=1)
    guess = f" Did you mean '{choices[close[0]]}'?" if close else ""
    place = f" {where}" if where else ""
    return InputError(f"There is no {kind} '{name}'{place}.{guess} Choose from: {listed(choices.values(), 30)}.")
