"""How an option is declared, once for Python, the command line and `analysis.toml`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import Field, dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, Self, TypeVar, dataclass_transform

from motoradapt.base.converters import Converter, Given, OutOfRangeError, boolean, integer
from motoradapt.base.errors import InputError, unknown
from motoradapt.base.questions import flag_of

Taken = TypeVar("Taken")
Held = TypeVar("Held")
Subset = TypeVar("Subset", bound="Options")


class Option(Generic[Taken, Held]):
    """The annotation of an option that callers may give as a `Taken`, and that is converted to a `Held`."""

    if TYPE_CHECKING:

        def __get__(self, options: object, owner: object) -> Held: ...

        def __set__(self, options: object, value: Taken | Held | None) -> None: ...


FilePath = str | os.PathLike[str]
Texts = str | Sequence[str]
Names = Option[Texts, tuple[str, ...]]
Numbers = Option[Texts | Mapping[str, float], dict[str, float]]
Columns = Option[Texts | Mapping[str, str], dict[str, str]]
TrialRange = Option[str | tuple[int, int], tuple[int, int] | None]


@dataclass(frozen=True)
class Declaration:
    """`form` is how the value is written on the command line, and empty for a switch. It may list `choices`."""

    convert: Converter[object]
    form: str
    help: str
    repeats: bool
    recorded: bool
    choices: tuple[str, ...] = ()


def option(
    convert: Converter[object],
    form: str,
    help: str,
    default: object = None,
    *,
    repeats: bool = False,
    recorded: bool = True,
) -> Any:
    """A field of an `Options` class. One that cannot change results is not `recorded` in `analysis.toml`."""
    declaration = Declaration(convert, form, help, repeats, recorded)
    return field(default=() if repeats else default, metadata={"declaration": declaration})


def switch(help: str, recorded: bool = True) -> Any:
    return option(boolean, "", help, False, recorded=recorded)


def choice(choices: Iterable[str], help: str, default: str | None = None) -> Any:
    allowed = tuple(choices)

    def convert(value: Given) -> str:
        if value not in allowed:
            raise ValueError(value)
        return str(value)

    declaration = Declaration(convert, "|".join(allowed), help, False, True, allowed)
    return field(default=default, metadata={"declaration": declaration})


@dataclass_transform(kw_only_default=True)
class Options:
    """A set of options. Each subclass is a frozen dataclass, whose values are converted on construction."""

    __dataclass_fields__: ClassVar[dict[str, Field[object]]]

    def __init_subclass__(cls, kw_only: bool = True) -> None:
        dataclass(frozen=True, kw_only=kw_only)(cls)

    def __post_init__(self) -> None:
        for name, declared in self.declarations().items():
            value = getattr(self, name)
            value = self.__dataclass_fields__[name].default if value is None else value
            try:
                object.__setattr__(self, name, None if value is None else declared.convert(value))
            except InputError:
                raise
            except (ValueError, TypeError) as error:
                given = " ".join(map(str, value)) if isinstance(value, list) and declared.repeats else value
                form = (declared.form or "true or false") + (str(error) if isinstance(error, OutOfRangeError) else "")
                raise InputError(f"{flag_of(name)} takes {form}, not '{given}'. {declared.help}") from None

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        return {f.name: f.metadata["declaration"] for f in fields(cls) if f.metadata}

    @classmethod
    def borrowed(cls, name: str, help: str | None = None) -> Any:
        """One of these options as a field of another set, perhaps with its own help."""
        declared = cls.declarations()[name]
        declaration = replace(declared, help=help or declared.help)
        return field(default=cls.__dataclass_fields__[name].default, metadata={"declaration": declaration})

    @classmethod
    def from_keywords(cls, given: Mapping[str, Given]) -> Self:
        """The options from keywords, refusing names that are not options."""
        check_keywords(given, cls.__dataclass_fields__)
        return cls(**given)

    def only(self, subset: type[Subset]) -> Subset:
        """Another set of options, with the values of those that this one has too."""
        declared = subset.declarations()
        return subset(**{name: value for name, value in vars(self).items() if name in declared})

    def record(self) -> dict[str, Given]:
        """The options as TOML can hold them, and `from_keywords` takes back."""
        values = {name: getattr(self, name) for name, declared in self.declarations().items() if declared.recorded}
        return {name: value for name, value in values.items() if value is not None}


def check_keywords(given: Iterable[str], known: Mapping[str, object]) -> None:
    for name in given:
        if name not in known:
            raise unknown("option", name, known)


class Client(Protocol):
    """A Dask client, which is only installed with the extra `cluster`."""

    def nthreads(self) -> Mapping[str, int]: ...


class WorkerOptions(Options):
    """Where the work runs."""

    jobs: int | None = option(integer(1), "N", "Cores to use (default: all).", recorded=False)
    cluster: str | Client | None = option(
        lambda value: value, "ADDRESS", "Run on this Dask scheduler (in Python, also a client).", recorded=False
    )


class RunOptions(WorkerOptions):
    seed: int = option(integer(), "N", "Seed of every random draw.", 0)
