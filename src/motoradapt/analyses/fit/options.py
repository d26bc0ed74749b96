"""The options of a fit's statistics."""

from collections.abc import Mapping
from typing import Literal

from motoradapt.base.converters import Given, integer, names, number, several, text
from motoradapt.base.errors import InputError
from motoradapt.base.options import Names, Option, Texts, choice, option, switch
from motoradapt.inference.formula import Formula
from motoradapt.inference.options import EstimationOptions
from motoradapt.inference.sampling.options import SamplingOptions


def _shares(value: Given) -> tuple[str, ...]:
    """`NAME` or `NAME=COLUMN` for each parameter, also from `A,B=COLUMN` and from a mapping."""
    given = (
        [f"{name}={by}" if by else name for name, by in value.items()] if isinstance(value, Mapping) else several(value)
    )
    split = (text(item).partition("=") for item in given)
    return tuple(name + equals + by for shared, equals, by in split for name in names(shared))


class FitOptions(SamplingOptions, EstimationOptions):
    """A fit with its statistics."""

    intervals: Literal["profile", "bootstrap"] | None = choice(
        ("profile", "bootstrap"), "Add 95% intervals: by calibrated profiles for people, by resampling for mean curves."
    )
    replicates: int | None = option(
        integer(19, 100_000),
        "N",
        "Simulations for intervals (default: 99) and tests (199), or resamples for mean curves (1000).",
    )
    contrast: Names = option(
        names,
        "COLUMN",
        "Compare parameters between groups, or between the levels they vary by.",
        repeats=True,
    )
    holdout: float | None = option(
        number, "SHARE", "Also score each model on this last share of the responses, fitted to the rest."
    )
    cross_validate: bool = switch("Also score each model on blocks spread through the session, fitted to the rest.")
    likelihood_ratio: bool = switch("Test each nested pair of models by a bootstrap likelihood ratio.")
    reliability: bool = switch("Measure how well people's estimates repeat between the halves of their records.")
    pool: bool = switch("Fit a population, and shrink each participant's estimates toward it.")
    covariate: Names = option(
        names, "COLUMN", "With --pool: a number per person, such as age, on which means depend.", repeats=True
    )
    formula: str | None = option(
        text, "TERMS", 'With --pool: what the means depend on, as in "group * age + tester". Each term is tested.'
    )
    share: Option[Texts | Mapping[str, str | None], tuple[str, ...]] = option(
        _shares,
        "NAME[,NAME][=group]",
        "Fit one value of a parameter, or of all, for everyone or for each group.",
        repeats=True,
    )

    @property
    def person_columns(self) -> list[str]:
        terms = Formula.parse(self.formula).columns if self.formula else ()
        return ["person", *self.contrast, *self.covariate, *terms, *(item.rpartition("=")[2] for item in self.share)]

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.covariate and not self.pool:
            raise InputError("--covariate belongs to the population model. Add --pool.")
        if self.formula is not None and not self.pool:
            raise InputError("--formula belongs to the population model. Add --pool.")
        if self.formula is not None:
            columns = Formula.parse(self.formula).columns
            if "group" in self.contrast and "group" not in columns:
                raise InputError("--contrast group needs means that depend on the group. Add group to --formula.")
        if self.sample and not self.pool:
            raise InputError("--sample draws from the posterior of the population model. Add --pool.")
        if self.sample and self.method == "ls":
            raise InputError("--sample needs a likelihood, and least squares has none. Leave out --method ls.")
        if self.pool and self.group_mean:
            raise InputError(
                "--pool estimates how people differ, which a mean curve no longer shows. Leave out one of the two, "
                "or fit the groups' curves together with --group-mean --share all."
            )
        if self.pool and self.share:
            raise InputError(
                "--share takes a parameter's spread between people as 0, and --pool estimates it. Choose one."
            )
        if self.reliability and (self.group_mean or self.share):
            raise InputError(
                "--reliability asks whether people's own estimates repeat, and mean curves or shared values are not "
                "their own. Leave out --reliability, or --group-mean and --share."
            )
        if self.likelihood_ratio and self.group_mean:
            raise InputError(
                "--likelihood-ratio needs fits of participants, since a mean curve's residuals are not independent. "
                "Leave it out: with --group-mean, models are compared by how well they predict people left out."
            )
        if self.holdout is not None and not 0 < self.holdout < 1:
            raise InputError("--holdout takes a share between 0 and 1, such as 0.25.")
        if (self.holdout or self.cross_validate) and self.group_mean and self.share:
            raise InputError(
                "The trials of a mean curve are not independent, so curves fitted together are scored on people left "
                "out instead. That needs no option: leave out --holdout and --cross-validate."
            )
