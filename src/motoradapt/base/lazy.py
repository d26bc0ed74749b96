"""A mapping whose values are made when they are first asked for."""

from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

Value = TypeVar("Value")


class Lazy(Mapping[str, Value]):
    """It pickles if its functions do."""

    def __init__(self, makers: Mapping[str, Callable[[], Value]], made: Mapping[str, Value] | None = None) -> None:
        self._makers, self._made = dict(makers), dict(made or {})
        self._names = [*self._makers, *self._made]

    def __getitem__(self, name: str) -> Value:
        if name not in self._made:
            self._made[name] = self._makers[name]()
        return self._made[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
