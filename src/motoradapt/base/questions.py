"""What a refusal asks, as data. An answer is a set of options, which a shell, Python or a button spells its own way."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class Answer:
    """`options` are keywords for the call that was refused, and take the place of any that it had by those names.

    `blank` is a word in them, such as <name>, that the user must fill in. `change` is what is new in them.
    """

    text: str
    options: Mapping[str, Any]
    blank: str = ""
    change: Mapping[str, Any] = field(default_factory=dict, repr=False)

    def filled(self, word: str) -> "Answer":
        def fill(value: Any) -> Any:
            if isinstance(value, Mapping):
                return {name: fill(each) for name, each in value.items()}
            if isinstance(value, list | tuple):
                return [fill(each) for each in value]
            return value.replace(self.blank, word) if isinstance(value, str) else value

        return replace(self, options=fill(self.options), blank="", change=fill(self.change))


@dataclass(frozen=True)
class Question:
    """`topic` is a few words that are the same whenever this question comes up again, and differ for any other."""

    topic: str
    text: str
    answers: Sequence[Answer]

    def written(self, in_shell: bool) -> str:
        spell = _as_flags if in_shell else _as_keywords
        lines = (f"  {i}. {each.text}: {spell(each)}" for i, each in enumerate(self.answers, 1))
        return "\n".join([self.text, *lines])

    def in_a_line(self) -> str:
        """For a note, where it is not asked."""
        return " ".join(
            [self.text, *(f"{each.text}? Add {_as_flags(each)}." for each in self.answers if not each.blank)]
        )


def added(given: Mapping[str, Any], change: Mapping[str, Any]) -> dict[str, Any]:
    """The options that a change touches. Its lists and mappings add to those `given`, and all else replaces them."""
    joined = dict(change)
    for name, value in change.items():
        if isinstance(value, Mapping):
            joined[name] = {**given.get(name, {}), **value}
        elif isinstance(value, list):
            joined[name] = list(dict.fromkeys([*given.get(name, ()), *value]))
    return joined


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def quoted(value: str) -> str:
    """A value as cmd.exe, PowerShell and POSIX shells all take it. cmd.exe knows no single quotes."""
    if re.fullmatch(r"[\w=.:/+-]+", value):
        return value
    # No quotes protect these in all three, so the choice falls to the two that agree.
    if re.search(r'["$`]|!(?!=)|\\(?:\\|$)', value):
        return shlex.quote(value)
    return f'"{value}"'


def words_of(options: Mapping[str, Any]) -> list[str]:
    """As they stand on a command line, before quoting."""
    words = []
    for name, value in options.items():
        if value is True:
            words.append(flag_of(name))
        elif value is not False and value is not None:
            values = [f"{key}={each}" for key, each in value.items()] if isinstance(value, Mapping) else value
            for each in values if isinstance(values, list | tuple) else [values]:
                words += [flag_of(name), str(each)]
    return words


def _as_flags(answer: Answer) -> str:
    change = answer.change or answer.options
    dropped = [f"without {flag_of(name)}" for name, value in change.items() if value is False or value is None]
    return ", ".join(filter(None, [" ".join(map(quoted, words_of(change))), *dropped]))


def _as_keywords(answer: Answer) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in answer.options.items())
