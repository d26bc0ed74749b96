"""motoradapt models"""

import math
import textwrap
from collections.abc import Iterator

import pandas as pd

from motoradapt.base.converters import Given
from motoradapt.base.errors import InputError
from motoradapt.cli.terminal import say, wrapped
from motoradapt.engine.space import describe_constraint
from motoradapt.inference.simulation.catalogue import CAVEAT, catalogue, percent
from motoradapt.inference.simulation.effects import EFFECTS, LEVELS, THRESHOLD, effect_sizes
from motoradapt.inference.simulation.options import ModelOptions
from motoradapt.models.declaration import Model
from motoradapt.models.equations import equations
from motoradapt.models.lookup import get_model
from motoradapt.models.parameters import Parameter, Role
from motoradapt.models.tracing import trace


def run(name: str | None = None, **given: Given) -> int:
    options = ModelOptions.from_keywords(given)
    if name is None and (options.set or options.at):
        raise InputError("--set and --at describe one model. Name it, as in 'motoradapt models two-rate --set ...'.")
    say("\n".join(_everything() if name is None else _one(get_model(name), options)))
    return 0


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    widths = pd.DataFrame(rows).map(len).max()
    return ("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _everything() -> Iterator[str]:
    for row in catalogue().to_dict("records"):
        yield row["model"]
        yield wrapped(row["description"], "    ")
        yield wrapped(f"Effects: {row['effects'] or 'none'}.", "    ")
    yield ""
    yield wrapped(f"{CAVEAT} 'motoradapt models NAME' defines the effects, and shows equations and parameters.")


def _one(model: Model, options: ModelOptions) -> Iterator[str]:
    from motoradapt.theory import linear_system  # it loads SciPy, which the list of models does without

    levels = {column: LEVELS.get(column) or (options.at.get(column, 1.0),) for column in model.sizing_columns}
    traced = trace(model, levels)
    yield model.name
    yield from (wrapped(text) for text in (model.description, model.source and f"Source: {model.source}.") if text)
    example = "".join(f"; here with {len(values)} value(s) of {column}" for column, values in levels.items())
    yield f"\nEquations (a prime marks the next trial{example})"
    yield from (f"  {line}".rstrip() for line in equations(traced))
    yield "\nParameters"
    rows = [_parameter(model, p, options) for p in traced.parameters.values()]
    yield from _aligned([["name", "value", "bounds", "meaning"], *rows])
    if model.constraints:
        yield wrapped(f"Fits keep {', '.join(map(describe_constraint, model.constraints))}.", "  ")

    unset = [f"--set {n}=VALUE" for n, p in traced.parameters.items() if p.default is None and n not in options.set]
    supplied = (*LEVELS, *options.at, "phase", "trial", "perturbation", "feedback", "clamp_error")
    read = dict.fromkeys([*traced.columns, *model.sizing_columns, *model.vary.values()])
    if needed := unset + [f"--at {column}=VALUE" for column in read if column not in supplied]:
        yield f"\nTo run this model and see its effects, add {' '.join(needed)}."
        return
    sizes = effect_sizes(model, options.set, options.at)
    yield f"\nEffects, from running it at these values without noise (yes: above {THRESHOLD:.0%})"
    for effect in EFFECTS:
        size = sizes[effect.name]
        verdict = "not measurable" if math.isnan(size) else f"{'yes' if size > THRESHOLD else 'no'}, {percent(size)}"
        yield f"  {effect.name}: {verdict}"
        yield wrapped(effect.meaning, "      ")
    yield "\nClosed form"
    try:
        yield textwrap.indent(repr(linear_system(model, options.set, options.at)), "  ")
    except InputError as refusal:
        yield wrapped(str(refusal), "  ")


def _parameter(model: Model, parameter: Parameter, options: ModelOptions) -> list[str]:
    value = options.set.get(parameter.name, parameter.default)
    remarks = [f"one per {model.vary[parameter.name]}"] if parameter.name in model.vary else []
    if parameter.fixed and parameter.role in (Role.RECORD_NOISE, Role.BREAK) and not model.simulation:
        remarks.append("fitted where the design allows")
    elif parameter.fixed:
        remarks.append("fixed unless freed")
    meaning = parameter.meaning + (f" ({'; '.join(remarks)})" if remarks else "")
    return [parameter.name, "" if value is None else f"{value:.4g}", "{:g} to {:g}".format(*parameter.bounds), meaning]
