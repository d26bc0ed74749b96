"""The options of testing a study before it is run."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

from motoradapt.base.converters import Given, assignments, integer, number, plus_or_minus
from motoradapt.base.options import (
    Numbers,
    Option,
    RunOptions,
    Texts,
    choice,
    option,
    switch,
)
from motoradapt.inference.options import EstimationOptions, ParameterOptions, Variants
from motoradapt.models.declaration import Model

MOST_SIMULATED = 20_000
MOST_PER_GROUP = 2000


class Spread(NamedTuple):
    """How a parameter is spread over people: evenly within `centre ± width`, or normally with that SD."""

    centre: float
    width: float = 0.0
    is_normal: bool = False

    @classmethod
    def between(cls, low: float, high: float) -> "Spread":
        return cls((low + high) / 2, (high - low) / 2)

    def __str__(self) -> str:
        if self.is_normal:
            return f"{self.centre:.4g} ± {self.width:.4g}"
        if not self.width:
            return f"{self.centre:.4g}"
        return f"{self.centre - self.width:.4g} to {self.centre + self.width:.4g}"


def _spread(value: Given) -> Spread:
    if isinstance(value, Spread):
        return value
    if pair := plus_or_minus(value):
        found = Spread(*pair, True)
    elif isinstance(value, tuple | list) or (isinstance(value, str) and ":" in value):
        found = Spread.between(*map(number, value.split(":") if isinstance(value, str) else value))
    else:
        found = Spread(number(value))
    if found.width < 0:
        raise ValueError(value)
    return found


def _share(value: Given) -> float:
    if not 0 < number(value) < 1:
        raise ValueError(value)
    return number(value)


class PlanningOptions(ParameterOptions, RunOptions):
    """Who is simulated, and how they are fitted."""

    set: Option[Texts | Mapping[str, float | str | tuple[float, float]], dict[str, Spread]] = option(
        assignments(_spread),
        "NAME=VALUE|LOW:HIGH|MEAN+-SD",
        "A parameter's true value, or its even or normal spread over people. Others get typical ranges.",
        repeats=True,
    )
    method: Literal["ml", "ls"] | None = EstimationOptions.borrowed("method")
    preset: Literal["classic"] | None = choice(("classic",), "Fit no unseen noise, no decay in breaks, and one bias.")
    variant: Variants = EstimationOptions.borrowed("variant")
    runs: int | None = EstimationOptions.borrowed("runs")
    response_only: bool = EstimationOptions.borrowed("response_only")
    criterion: Literal["aic", "aicc", "bic"] = choice(
        ("aic", "aicc", "bic"), "What decides between models (default: aic).", "aic"
    )
    pool: bool = switch("Also fit each simulated study as a population.")

    def for_fitting(self) -> EstimationOptions:
        """Simulated people make no wild reaches, so none are screened out."""
        return replace(self.only(EstimationOptions), outliers="keep")


class RecoverOptions(PlanningOptions):
    participants: int | None = option(
        integer(1, MOST_SIMULATED), "N", f"People in each simulated study, up to {MOST_SIMULATED:,} (default: 200)."
    )
    studies: int | None = option(
        integer(1, 1000), "N", "Studies to simulate, up to 1,000 (default: enough for 200 people in all)."
    )


class PowerOptions(PlanningOptions):
    effect: Numbers = option(
        assignments(number), "NAME=DIFFERENCE", "How much a parameter is higher in a second group.", repeats=True
    )
    against: str | Model | None = option(lambda value: value, "MODEL", "The rival that the true --model should beat.")
    alpha: float = option(_share, "SHARE", "The two-sided test's level, between 0 and 1 (default: 0.05).", 0.05)
    target: float = option(_share, "SHARE", "The power wanted, between 0 and 1 (default: 0.8).", 0.8)
    participants: int = option(
        integer(3, MOST_PER_GROUP),
        "N",
        f"The most people per group to consider, from 3 to {MOST_PER_GROUP:,} (default: 200).",
        200,
    )
    simulations: int | None = option(
        integer(100, MOST_SIMULATED),
        "N",
        f"People to simulate per group, from 100 to {MOST_SIMULATED:,} (default: 1000; with --pool, 500).",
    )
