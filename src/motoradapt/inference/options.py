"""The options that decide the estimates."""

from collections.abc import Mapping
from typing import Literal

from motoradapt.base.converters import Given, assignments, integer, interval, names, number, several, text, trial_range
from motoradapt.base.errors import unknown
from motoradapt.base.options import (
    Columns,
    Names,
    Numbers,
    Option,
    Options,
    RunOptions,
    Texts,
    TrialRange,
    choice,
    option,
    switch,
)
from motoradapt.models.declaration import Model


class ParameterOptions(Options):
    """Choices about parameters. Each applies to every model that has the parameter."""

    fix: Numbers = option(assignments(number), "NAME=VALUE", "Hold a parameter at a value, as in bias=0.", repeats=True)
    free: Names = option(
        names,
        "NAME",
        "Fit a parameter that would be fixed, such as scale.",
        repeats=True,
    )
    bounds: Option[Texts | Mapping[str, str | tuple[float | None, float | None]], dict[str, tuple[float, float]]] = (
        option(
            assignments(interval),
            "NAME=LOW:HIGH",
            "Replace a parameter's bounds, as in a_slow=0.9:1.",
            repeats=True,
        )
    )
    vary: Columns = option(
        assignments(text), "NAME[,NAME]=COLUMN", "Fit one value for each value of a column.", repeats=True
    )
    noise: Literal["gaussian", "student", "correlated"] | None = choice(
        ("gaussian", "student", "correlated"),
        "The noise: Gaussian (default), Student's t for heavy tails, or correlated around the noise-free curve.",
    )
    unordered: bool = switch("Drop the orderings between parameters, such as b_slow <= b_fast.")


class NamedVariant(ParameterOptions):
    """A model with choices of its own."""

    model: str | Model

    def record(self) -> dict[str, Given]:
        return {"model": self.model} | {name: value for name, value in super().record().items() if value}


Variants = Option[Texts | Mapping[str, Mapping[str, object]], dict[str, NamedVariant]]


def _variants(value: Given) -> dict[str, NamedVariant]:
    """Named variants, from `{label: {model, fix, free, bounds, vary}}` or `LABEL=MODEL [free NAME] ...`."""
    found = {}
    for label, given in value.items() if isinstance(value, Mapping) else map(_parse_variant, several(value)):
        if isinstance(given, Mapping) and "model" not in given:
            raise unknown("field", "model", given, f"in variant '{label}'")
        found[text(label)] = given if isinstance(given, NamedVariant) else NamedVariant.from_keywords(given)
    return found


def _parse_variant(written: str) -> tuple[str, dict[str, Given]]:
    label, rest = written.split("=", 1)
    model, *words = rest.split()
    given: dict[str, Given] = {"model": model}
    words = [word.removeprefix("--") for word in words]
    if "unordered" in words:
        given["unordered"] = True
        words.remove("unordered")
    for name, item in zip(words[::2], words[1::2], strict=True):
        given[name] = item if name == "noise" else [*given.get(name, []), item]
    return label.strip(), given


class EstimationOptions(ParameterOptions, RunOptions):
    """All that decides the estimates."""

    method: Literal["ml", "ls"] | None = choice(("ml", "ls"), "Maximum likelihood (default), or least squares.")
    variant: Variants = option(
        _variants,
        '"LABEL=MODEL [fix|free|bounds|vary|noise VALUE]... [unordered]"',
        'Also fit a named variant of a model, as in "heavy=two-rate noise student".',
        repeats=True,
    )
    preset: Literal["classic", "zarahn"] | None = choice(
        ("classic", "zarahn"),
        "classic: no unseen noise, no decay in breaks, one bias. zarahn: that paper's models, bounds and trials.",
    )
    trials: TrialRange = option(trial_range, "FIRST-LAST", "Score only the responses of these trials.")
    outliers: Literal["screen", "keep"] = choice(
        ("screen", "keep"), "Leave wild reaches unscored (default), or keep them.", "screen"
    )
    runs: int | None = option(
        integer(20, 100_000), "N", "Runs on which a fit of COIN is scored (default: 200). Its search grows with them."
    )
    response_only: bool = switch("Fit the response alone, without any reported aim or other further output.")
    plain_search: bool = switch("Search without shortcuts, which is slower.")
    group_mean: bool = switch("Fit each group's mean curve, by least squares, instead of each participant.")

    @property
    def person_columns(self) -> list[str]:
        """The columns about people that the statistics read."""
        return []

    @property
    def uses_scale(self) -> bool:
        """Whether any model has `scale` set or fitted, so that responses may be in other units."""
        return any("scale" in (*own.fix, *own.free, *own.bounds, *own.vary) for own in (self, *self.variant.values()))

    def record(self) -> dict[str, Given]:
        return super().record() | {"variant": {label: own.record() for label, own in self.variant.items()}}
