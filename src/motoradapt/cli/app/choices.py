"""All that the user has chosen, as the words of a command line, with its history."""

import hashlib
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from motoradapt.analyses.behaviour.options import BehaviourOptions
from motoradapt.analyses.fit.options import FitOptions
from motoradapt.base.converters import integer, text
from motoradapt.base.files import read_checked, write_checked
from motoradapt.base.options import Declaration, Options, option
from motoradapt.base.questions import flag_of, quoted, words_of
from motoradapt.data.reading.options import ReadOptions
from motoradapt.inference.options import NamedVariant
from motoradapt.reporting.options import SheetOptions, ViewOptions

Words = dict[str, list[str]]
"""Each option's values as they would be typed. A switch that is on has none."""
_MOST_STEPS = 100


class FigureOptions(ViewOptions, SheetOptions):
    kind: str | None = option(text, "KIND", "Which figure.")
    index: int = option(integer(), "N", "Which of several figures of that kind, counted from 0.", 0)


SETS: dict[str, type[Options]] = {
    "read": ReadOptions,
    "describe": BehaviourOptions,
    "fit": FitOptions,
    "describe-figure": FigureOptions,
    "fit-figure": FigureOptions,
}


def offered(which: str) -> dict[str, Declaration]:
    """All of a set but `cluster`, since the app reaches no other computer."""
    return {name: each for name, each in SETS[which].declarations().items() if name != "cluster"}


@dataclass(frozen=True)
class Choices:
    """`options` are by their set. `confirmed` is the key of the reading that the user has checked.

    With `explains`, the models are tested on the measures of behaviour too.
    """

    files: list[str] = field(default_factory=list)
    models: list[str] = field(default_factory=lambda: ["single-state", "two-rate"])
    options: dict[str, Words] = field(default_factory=lambda: {name: {} for name in SETS})
    confirmed: str = ""
    explains: bool = False

    def setting(self, which: str, words: Mapping[str, list[str] | None]) -> "Choices":
        """None returns an option to its default."""
        own = {name: values for name, values in {**self.options[which], **words}.items() if values is not None}
        return replace(self, options=self.options | {which: own})


def as_words(which: str, options: Mapping[str, Any]) -> dict[str, list[str] | None]:
    """Options that hold Python's values, with None for each that is at its default."""
    usual, declared = SETS[which]().record(), offered(which)
    return {
        name: None if value in (usual.get(name), None, [], (), {}) or value is False else _typed(value, declared[name])
        for name, value in options.items()
        if name in declared
    }


def _typed(value: Any, declared: Declaration) -> list[str]:
    def plain(item: Any, between: str) -> str:
        if isinstance(item, Mapping | NamedVariant):
            own = dict(item if isinstance(item, Mapping) else item.record())
            settings = {
                name: _typed(each, NamedVariant.declarations()[name]) for name, each in own.items() if name != "model"
            }
            return " ".join([str(own["model"]), *(word.removeprefix("--") for word in flags(settings))])
        return between.join(map(str, item)) if isinstance(item, list | tuple) else str(item)

    if isinstance(value, Mapping):
        return [f"{name}={plain(item, ':')}" for name, item in value.items()]
    return (
        []
        if value is True
        else [*map(str, value)]
        if declared.repeats and not isinstance(value, str)
        else [plain(value, "-")]
    )


def flags(words: Words) -> list[str]:
    return words_of({name: values or True for name, values in words.items()})


def keywords(which: str, words: Words) -> dict[str, Any]:
    declared = offered(which)
    return {name: values if declared[name].repeats else values[0] if values else True for name, values in words.items()}


def key_of(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts, order="deterministic")).hexdigest()[:20]


@dataclass(frozen=True)
class Call:
    """One analysis, which can be run, and written for a shell or for Python."""

    command: str
    files: Sequence[str]
    models: Sequence[str]
    options: dict[str, Words]
    out: str

    @property
    def keywords(self) -> dict[str, Any]:
        given = {name: value for which, words in self.options.items() for name, value in keywords(which, words).items()}
        return ({"models": list(self.models)} if self.models else {}) | given

    @property
    def in_shell(self) -> str:
        files = [f"./{name}" if name.startswith("-") else name for name in self.files]
        words = [
            *files,
            *words_of({"model": list(self.models)}),
            *(w for own in self.options.values() for w in flags(own)),
        ]
        return shell_line(self.command, *words, "--out", self.out)

    @property
    def in_python(self) -> str:
        given = "".join(f"    {name}={value!r},\n" for name, value in self.keywords.items())
        function, saving = ("read", "") if self.command == "convert" else (self.command, f"\nresult.save({self.out!r})")
        return f"import motoradapt as ma\n\nresult = ma.{function}(\n    {list(self.files)!r},\n{given}){saving}"


def shell_line(*words: str) -> str:
    """A value that begins like an option is joined to its own, or the command would take it for one."""
    joined: list[str] = []
    for word in words:
        is_value = word.startswith("-") and word not in _FLAGS and joined
        joined += [f"{joined.pop()}={word}"] if is_value else [word]
    return " ".join(["motoradapt", *map(quoted, joined)])


_FLAGS = {"--model", "--out", *(flag_of(name) for which in SETS for name in offered(which))}


class History:
    """It is stored after every change, so that neither a reload nor a restart loses anything."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.Lock()
        try:
            self.steps, self.position = msgspec.json.decode(
                read_checked(folder, "history") or b"", type=tuple[list[Choices], int]
            )
        except msgspec.DecodeError:
            self.steps, self.position = [Choices()], 0

    @property
    def now(self) -> Choices:
        with self._lock:
            return self.steps[self.position]

    def change(self, changed: Callable[[Choices], Choices]) -> None:
        with self._lock:
            if (choices := changed(self.steps[self.position])) != self.steps[self.position]:
                self.steps = [*self.steps[: self.position + 1], choices][-_MOST_STEPS:]
                self._go(len(self.steps) - 1)

    def move(self, steps: int) -> None:
        with self._lock:
            self._go(min(max(self.position + steps, 0), len(self.steps) - 1))

    def _go(self, position: int) -> None:
        self.position = position
        write_checked(self._folder, "history", msgspec.json.encode((self.steps, position)))
