"""What the tables of a result do not say: what each measure and each condition is."""

from dataclasses import dataclass, field
from enum import StrEnum, auto

from motoradapt.data.reading.overview import Overview
from motoradapt.reporting.typesetting.labels import label

OBSERVED = "observed"
"""The `source` of values that come from the responses, and not from a model."""
_NOUNS = {
    "retained": "retained adaptation",
    "early": "early learning",
    "late": "late learning",
    "early_2": "early relearning",
    "late_2": "late relearning",
    "aftereffect_2": "second aftereffect",
    "sensitivity": "sensitivity to imposed error",
    "own_sensitivity": "sensitivity to own error",
}


class Kind(StrEnum):
    WINDOW = auto()
    DERIVED = auto()
    SLOPE = auto()
    CHANGE = auto()
    """The mean change after an `error` of one size."""
    SAVINGS = auto()


@dataclass(frozen=True)
class Measure:
    """One that `has_zero` is tested against 0, which a reaction time or an SD is not. Its name says what it is `of`."""

    name: str
    kind: Kind
    definition: str = ""
    has_zero: bool = True
    error: float = 0.0
    of: str = ""

    @property
    def noun(self) -> str:
        """As it stands in a sentence."""
        if self.kind == Kind.CHANGE:
            return f"change after an error of {self.error:g}".replace("-", "−")
        if self.kind == Kind.SAVINGS:
            words = str(label(self.name))
            return words[0].lower() + words[1:]
        if self.kind != Kind.DERIVED and not self.of and self.name in _NOUNS:
            return _NOUNS[self.name]
        return f"{self.name.replace('_', ' ')} {self.of}".strip()

    @property
    def has_unit(self) -> bool:
        """Whether it is in that of the quantity."""
        is_ratio = self.name.startswith(("savings_rate", "savings_slope", "log_variance_ratio"))
        return self.kind in (Kind.WINDOW, Kind.CHANGE) or (self.kind == Kind.SAVINGS and not is_ratio)

    @property
    def title(self) -> str:
        return self.noun[0].upper() + self.noun[1:]


@dataclass(frozen=True)
class Details:
    """`conditions` holds each one's levels, under the label that the tables give it in `group`.

    Curves count in a `step`, which is a trial or a cycle, and show a `quantity` in its `unit`.
    """

    step: str
    unit: str
    quantity: str
    measures: list[Measure]
    conditions: dict[str, dict[str, str]]
    overview: Overview
    within: list[str] = field(default_factory=list)
    statistic: str = "mean"
    is_from_onset: bool = False
    models: dict[str, str] = field(default_factory=dict)
    """The description of each that was fitted."""

    def measure(self, name: str) -> Measure:
        return next((each for each in self.measures if each.name == name), Measure(name, Kind.SAVINGS))
