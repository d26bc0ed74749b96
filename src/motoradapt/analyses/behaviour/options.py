"""The options of `describe`, and the spans of trials that they name."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Literal

from motoradapt.base.converters import Converter, Given, items, names, several, text, trial_range
from motoradapt.base.errors import InputError
from motoradapt.base.options import Columns, Names, Option, Options, Texts, choice, option, switch
from motoradapt.inference.options import EstimationOptions

_SPAN = re.compile(
    r"(?:(?P<phase>.+?)\s*:\s*)?"
    r"(?:(?P<end>first|last)\s*(?P<count>\d+)|(?P<start>\d+)(?:\s*(?:[-–—]|to)\s*(?P<stop>\d+))?|all)",
    re.IGNORECASE,
)
_FORMS = 'Write it as in 13-17, 51, washout, washout:1-3 or "adaptation:last 10".'


@dataclass(frozen=True)
class Span:
    """Trials `first` to `last`, of a `phase` or by their numbers. Negative ones count back from the last, −1."""

    phase: str = ""
    first: int = 1
    last: int = -1

    @classmethod
    def parse(cls, written: str) -> "Span":
        if not (parts := _SPAN.fullmatch(written)):
            return cls(written)
        if (parts["phase"] or "").isdigit() and parts["start"] and not parts["stop"]:
            raise InputError(f"'{written}' could be a range, or one trial of a phase. {_FORMS}")
        phase, count, start = parts["phase"] or ("" if parts["start"] else "all"), parts["count"], parts["start"]
        first, last = (1, int(count)) if count else (int(start), int(parts["stop"] or start)) if start else (1, -1)
        if (count or start) and not bool(phase) <= first <= last:
            raise InputError(f"'{written}' holds no trials. Those of a phase count from 1. {_FORMS}")
        return cls(phase, -last, -1) if (parts["end"] or "").lower() == "last" else cls(phase, first, last)

    def __str__(self) -> str:
        if (self.first, self.last) == (1, -1):
            return f"{self.phase}:all" if self.phase.isdigit() else self.phase
        trials = f"last {-self.first}" if self.first < 0 else f"{self.first}-{self.last}"
        return f"{self.phase}:{trials}" if self.phase else trials.removesuffix(f"-{self.first}")

    def in_words(self, step: str) -> str:
        whose = self.phase if self.phase.startswith(("before ", "after ", "from ")) else f"of {self.phase}"
        if (self.first, self.last) == (1, -1):
            return f"all {step}s" if self.phase == "all" else f"the {step}s {whose}"
        trials = f"{step} {self.first}" if self.first == self.last else f"{step}s {self.first} to {self.last}"
        trials = (
            trials if self.first >= 0 else f"the last {-self.first} {step}s" if self.first < -1 else f"the last {step}"
        )
        return trials if self.phase in ("", "all") else f"{trials} {whose}"


def _span(value: Given) -> str:
    written = str(value).strip() if isinstance(value, str | Integral) else "{}-{}".format(*trial_range(value))
    if not written:
        raise ValueError(value)
    Span.parse(written)
    return written


def _named(convert: Converter[str]) -> Callable[[Given], dict[str, str]]:
    def convert_all(value: Given) -> dict[str, str]:
        found: dict[str, str] = {}
        for name, item in items(value):
            if not name:
                raise ValueError(value)
            if found.setdefault(name, convert(item)) != convert(item):
                raise InputError(f"{name} is given twice, as {found[name]} and as {item}. Keep one.")
        return found

    return convert_all


class BehaviourOptions(Options):
    """What is measured, and what is compared."""

    window: Option[Texts | Mapping[str, str | int | tuple[int, int]], dict[str, str]] = option(
        _named(_span),
        "NAME=TRIALS",
        'A measure, as in early=13-17 or "late=adaptation:last 10" (default: those that the schedule suggests).',
        repeats=True,
    )
    measure: Columns = option(
        _named(text),
        "NAME=EXPRESSION",
        'A measure made from others, as in "retention=100*aftereffect/late".',
        repeats=True,
    )
    of: str | None = option(text, "COLUMN", "Measure this column, such as a reaction time, in place of the response.")
    statistic: Literal["mean", "median", "sd"] = choice(
        ("mean", "median", "sd"), "What is taken of each window (default: mean).", "mean"
    )
    by: Names = option(names, "COLUMN", "A further factor, between or within people.", repeats=True)
    where: str | None = option(text, "EXPRESSION", 'Measure only on these trials, as in "jump==0".')
    covariate: Names = option(
        names, "COLUMN", "A number per person, such as age, to correlate the measures with.", repeats=True
    )
    single_trial: Literal["next", "triplet"] | None = choice(
        ("next", "triplet"),
        "The change after each error, from that trial or the one before (default: triplet, if errors are random).",
    )
    exponential: Names = option(
        lambda value: tuple(map(_span, several(value))),
        "TRIALS",
        "Fit exponential curves to these trials (default: the first exposure, if its size is steady).",
        repeats=True,
    )
    reliability: bool = switch("Measure how well people's values repeat between the halves of their trials.")


class DescribeOptions(BehaviourOptions, EstimationOptions):
    """The options of estimation serve any models."""

    @property
    def person_columns(self) -> list[str]:
        return ["person", *self.by, *self.covariate]
