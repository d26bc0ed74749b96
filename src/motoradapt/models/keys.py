"""Which parameter, at which level. It becomes text such as `b[washout]` only in tables and messages."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

Value = TypeVar("Value")
Level = float | str
Levels = Mapping[str, tuple[Level, ...]]
"""For each column that sizes a state or varies a parameter, the values that one person has."""


def level_name(level: object) -> str:
    """A level as it is written in names such as `b[washout]` and `memory[45]`."""
    if isinstance(level, float) and level.is_integer() and abs(level) < 1e15:
        return str(int(level))
    return f"{level + 0.0:.12g}" if isinstance(level, float) else str(level)


@dataclass(frozen=True, slots=True)
class Key:
    """Without a `level`, a parameter that does not vary, or every level of one that does."""

    name: str
    level: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Key":
        name, bracket, level = text.partition("[")
        return cls(name, level[:-1]) if bracket and level.endswith("]") else cls(text)

    @property
    def base(self) -> "Key":
        return Key(self.name)

    def look_up(self, values: Mapping["Key", Value]) -> Value | None:
        """What was given for this level or, failing that, for all levels."""
        return values.get(self, values.get(self.base))

    def __str__(self) -> str:
        return self.name if self.level is None else f"{self.name}[{self.level}]"


def keyed(values: Mapping[str, Value]) -> dict[Key, Value]:
    """Values under the names that a user wrote."""
    return {Key.parse(name): value for name, value in values.items()}
