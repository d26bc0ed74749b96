"""Which variants the user asked for, with every misplaced option refused."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import pandas as pd

from motoradapt.base.converters import several
from motoradapt.base.errors import InputError, listed, unknown
from motoradapt.engine.columns import levels_in, sizing_levels
from motoradapt.engine.variant import Method, Variant
from motoradapt.inference.fitting.outputs import recorded_outputs
from motoradapt.inference.options import EstimationOptions, ParameterOptions
from motoradapt.models.builtin.zarahn import ZARAHN_MODELS
from motoradapt.models.declaration import Model
from motoradapt.models.keys import Key, keyed, level_name
from motoradapt.models.lookup import get_model
from motoradapt.models.noises import with_noise
from motoradapt.models.parameters import Parameter

DEFAULT_MODELS = ("single-state", "two-rate")
ModelChoice = str | Model | Sequence[str | Model] | None


def method_of(options: EstimationOptions) -> Method:
    if options.group_mean and options.method == "ml":
        raise InputError(
            "A mean curve is not one person's noisy sequence, so it is fitted by least squares. "
            "Leave out --method ml, or --group-mean."
        )
    return options.method or ("ls" if options.group_mean else "ml")


def one_spelling(models: ModelChoice, model: ModelChoice) -> ModelChoice:
    """`model=` mirrors the command's option, and is another name for `models`."""
    if models and model:
        raise InputError("models and model= both name the models. Give one of the two.")
    return models or model


def model_choices(models: ModelChoice, options: EstimationOptions) -> list[str | Model]:
    """The plain models to fit: those named, or else the defaults unless there are variants."""
    if models:
        return several(models)
    return [] if options.variant else list(ZARAHN_MODELS if options.preset == "zarahn" else DEFAULT_MODELS)


def unfair_beside(simulated: str) -> str:
    return (
        f"{simulated} has no filter, so it is fitted, and compared with other models, only with --noise correlated. "
        "With any other, the comparison would be between their noises, not their learning."
    )


def requested_variants(models: ModelChoice, options: EstimationOptions) -> list[Variant]:
    """Each model with all the parameter options. `narrowed` then keeps those that apply."""

    named = [(None, get_model(reference), ParameterOptions()) for reference in model_choices(models, options)]
    asked = [*named, *((label, get_model(given.model), given) for label, given in options.variant.items())]
    simulated = [model.name for _, model, _ in asked if model.simulation]

    def variant(label: str | None, model: Model, own: ParameterOptions) -> Variant:
        if options.preset == "zarahn":
            if model.name not in ZARAHN_MODELS:
                raise unknown("model", model.name, ZARAHN_MODELS, "in Zarahn's protocol")
            model = ZARAHN_MODELS[model.name]
        if both := [name for name in own.free if name in own.fix] + [n for n in options.free if n in options.fix]:
            raise InputError(f"{both[0]} is both fixed and freed. Keep one of the two options.")
        noise = own.noise or options.noise or ("correlated" if simulated else None)
        if simulated and noise != "correlated":
            raise InputError(unfair_beside(simulated[0]))
        model = model.with_runs(options.runs) if options.runs else model
        if noise == "student" and method_of(options) == "ls":
            raise InputError(
                "Least squares assumes Gaussian noise. Fit each participant by --method ml for --noise student."
            )
        return Variant(
            label or model.name,
            with_noise(model.with_outputs(()) if options.response_only else model, noise),
            method_of(options),
            keyed({name: value for name, value in options.fix.items() if name not in (*own.free, *own.vary)} | own.fix),
            tuple(name for name in dict.fromkeys(options.free + own.free) if name not in own.fix),
            keyed(options.bounds | own.bounds),
            {name: column for name, column in options.vary.items() if name not in own.fix} | own.vary,
            classic=options.preset is not None,
            plain_search=options.plain_search,
            unordered=own.unordered or options.unordered,
        )

    variants = [variant(*each) for each in asked]
    labels = [v.label for v in variants]
    if repeated := [label for label in labels if labels.count(label) > 1]:
        raise InputError(f"Two models are both called '{repeated[0]}'. Name each model once, and variants differently.")
    return variants


def noise_to_record(variants: Sequence[Variant], options: EstimationOptions) -> Literal["correlated"] | None:
    """The noise that a simulated model brings to the others, which keep it when they are loaded without it."""
    if any(variant.model.simulation for variant in variants):
        return "correlated"
    if options.runs:
        raise InputError("--runs is for a model that is simulated, as coin is. Leave it out.")
    return None


def narrowed(variants: list[Variant], options: EstimationOptions, table: pd.DataFrame) -> list[Variant]:
    """The variants with only the options that name their parameters. An option that fits no model is refused."""
    declared = {v.label: v.model.parameters_for(sizing_levels(v.model, table)) for v in variants}
    everyone = {name: p for parameters in declared.values() for name, p in parameters.items()}
    _check_names(options, everyone, f"in {listed(declared)}")
    for label, given in options.variant.items():
        _check_names(given, declared[label], f"in {label}")
    kept = []
    for v in variants:
        model = v.model.with_outputs(recorded_outputs(v, table))
        has = declared[v.label].keys() - (v.model.common_parameters.keys() - model.common_parameters.keys())
        variant = replace(
            v,
            model=model,
            fix={key: value for key, value in v.fix.items() if key.name in has},
            free=tuple(name for name in v.free if name in has),
            bounds={key: limits for key, limits in v.bounds.items() if key.name in has},
            vary={name: column for name, column in v.vary.items() if name in has},
        )
        if both := [name for name in variant.vary if Key(name) in variant.fix]:
            raise InputError(
                f'{both[0]} is both fixed and varied. To fix one level, write --fix "{both[0]}[LEVEL]=VALUE".'
            )
        kept.append(variant)
    _check_levels(kept, table)
    return kept


def _check_names(options: ParameterOptions, known: dict[str, Parameter], where: str) -> None:
    for name in [*(key.name for key in (*keyed(options.fix), *keyed(options.bounds))), *options.free, *options.vary]:
        if name not in known:
            raise unknown("parameter", name, known, where)


def own_offsets(variant: Variant) -> list[Key]:
    """Those that are fixed at a target. Only the fit itself finds which targets have one."""
    name = variant.model.observation.offset.name
    return [key for key in variant.fix if key.name == name and key.level is not None and name not in variant.varying]


def _check_levels(variants: list[Variant], table: pd.DataFrame) -> None:
    known = [
        Key(name, level_name(level))
        for variant in variants
        for name, column in variant.varying.items()
        for level in levels_in(table, column)
    ]
    given = [key for variant in variants for key in [*variant.fix, *variant.bounds] if key not in own_offsets(variant)]
    for key in (key for key in given if key.level is not None):
        if not any(other.name == key.name for other in known):
            raise InputError(f"{key.name} does not vary, so there is no {key}. Add --vary {key.name}=COLUMN.")
        if key not in known:
            raise unknown("parameter", key, known)
