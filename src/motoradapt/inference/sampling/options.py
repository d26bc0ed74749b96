"""The options of sampling."""

from collections.abc import Mapping

from motoradapt.base.converters import Given, OutOfRangeError, assignments, integer, interval, names, number
from motoradapt.base.errors import InputError
from motoradapt.base.options import Names, Numbers, Option, Options, Texts, option, switch
from motoradapt.base.questions import flag_of

DRAWS = 2000


def _positive(value: Given) -> float:
    if (found := number(value)) <= 0:
        raise OutOfRangeError(", above 0")
    return found


class SamplingOptions(Options):
    """Each prior applies to every model that has the parameter."""

    sample: bool = switch("With --pool: also sample the full posterior (needs the extra bayes).")
    draws: int | None = option(
        integer(100, 100_000),
        "N",
        f"With --sample: draws in each of four chains (default: {DRAWS}, or more if needed).",
    )
    correlate: Names = option(
        names, "NAME,NAME", "With --sample: let these parameters correlate across people, or all rates.", repeats=True
    )
    prior: Option[Texts | Mapping[str, str | tuple[float, float]], dict[str, tuple[float, float]]] = option(
        assignments(interval),
        "NAME=LOW:HIGH",
        "With --sample: the range that holds the typical person's value with a prior probability of 95%.",
        repeats=True,
    )
    prior_spread: Numbers = option(
        assignments(_positive),
        "NAME=SCALE",
        "With --sample: the scale of the half-normal prior on the SD between people.",
        repeats=True,
    )
    prior_effect: Numbers = option(
        assignments(_positive),
        "NAME=SD",
        "With --sample: the SD of the normal prior on each effect of a covariate or a formula.",
        repeats=True,
    )
    prior_correlation: float | None = option(
        _positive, "SHAPE", "With --correlate: the shape of the LKJ prior (default: 2; 1 is uniform)."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in SamplingOptions.declarations():
            if getattr(self, name) and not self.sample:
                raise InputError(f"{flag_of(name)} belongs to the posterior. Add --pool --sample.")
        if self.prior_correlation and not self.correlate:
            raise InputError("--prior-correlation needs parameters that may correlate. Add --correlate NAME,NAME.")
