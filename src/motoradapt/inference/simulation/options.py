"""The options of a simulation."""

from collections.abc import Iterable, Mapping
from typing import Literal

from motoradapt.base.converters import Given, assignments, integer, number, several, text
from motoradapt.base.options import Columns, Numbers, Option, Options, Texts, option, switch
from motoradapt.inference.options import ParameterOptions

MOST_PARTICIPANTS = 1_000_000
Values = Option[Texts | Mapping[str, float | Iterable[float]], dict[str, float | tuple[float, ...]]]


def _one_or_one_each(value: Given) -> float | tuple[float, ...]:
    numbers = tuple(map(number, value.split(",") if isinstance(value, str) else several(value)))
    return numbers[0] if len(numbers) == 1 else numbers


class _People(Options, kw_only=False):
    """In Python, these may be given by position."""

    set: Values = option(
        assignments(_one_or_one_each),
        "NAME=VALUE",
        "A parameter's value, as in b=0.2, or one for each participant, as in b=0.1,0.2. Others take their defaults.",
        repeats=True,
    )
    participants: int | None = option(
        integer(1, MOST_PARTICIPANTS),
        "N",
        f"How many people, up to {MOST_PARTICIPANTS:,} (default: 1, or those of a fit or of your own trials).",
    )
    seed: int = option(integer(), "N", "Seed of the noise, the probes and the shuffling.", 0)


class SimulationOptions(_People):
    vary: Columns = option(
        assignments(text),
        "NAME[,NAME]=COLUMN",
        'Let a parameter differ by a column, so that --set "b[washout]=0.3" sets one level.',
        repeats=True,
    )
    noise: Literal["gaussian", "student", "correlated"] | None = ParameterOptions.borrowed("noise")
    no_noise: bool = switch("Draw no noise, and so write the expected curve.")
    counterbalance: bool = switch("Reverse the perturbation for every second participant.")
    states: bool = switch("Add each hidden state, in a column named true_STATE.")


class PredictionOptions(Options):
    set: Values = SimulationOptions.borrowed("set", "A parameter's value, in place of its estimates.")
    seed: int = SimulationOptions.borrowed("seed", "Seed of a paradigm's probes and shuffling.")


def _number_or_name(value: Given) -> float | str:
    try:
        return number(value)
    except ValueError:
        return text(value)


class ModelOptions(Options):
    """The values at which one model is looked at."""

    set: Numbers = option(
        assignments(number), "NAME=VALUE", "A parameter's value, in place of its default.", repeats=True
    )
    at: Option[Texts | Mapping[str, float | str], dict[str, float | str]] = option(
        assignments(_number_or_name),
        "COLUMN=VALUE",
        "The value of a column that the model reads, as in instructed=1 or target=0.",
        repeats=True,
    )
