"""Fit every requested model to the same trials."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import inf
from typing import TypeVar

import pandas as pd

from motoradapt.base.asking import asking
from motoradapt.base.errors import InputError, listed, unknown
from motoradapt.base.workers import Workers
from motoradapt.data.reading.data import Data
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.pipeline import Readable, read_data
from motoradapt.data.trial_table import REPORTS, follows_break, has_feedback
from motoradapt.engine.columns import sizing_levels
from motoradapt.engine.variant import Variant
from motoradapt.inference.fitting.averaging import group_means
from motoradapt.inference.fitting.degrees import lacking_degrees
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.merging import merged_notes
from motoradapt.inference.fitting.nuisance import nuisance_notes
from motoradapt.inference.fitting.outputs import check_set_aside, output_notes
from motoradapt.inference.fitting.preparation import prepare
from motoradapt.inference.fitting.search import estimate
from motoradapt.inference.fitting.study import Study
from motoradapt.inference.fitting.variants import ModelChoice, narrowed, own_offsets, requested_variants
from motoradapt.inference.options import EstimationOptions
from motoradapt.models.declaration import BREAK_LENGTH, COMMON
from motoradapt.models.keys import Key
from motoradapt.models.tracing import trace_twice

Chosen = TypeVar("Chosen", bound=EstimationOptions)


def read_for_fitting(source: Readable, models: ModelChoice, options: EstimationOptions, reading: ReadOptions) -> Data:
    if options.uses_scale and isinstance(source, Data):
        source = replace(source, options=replace(source.options, other_units=True))
    elif options.uses_scale:
        reading = replace(reading, other_units=True)
    if options.outliers == "keep" and (reading.baseline or reading.cycle):
        reading = replace(reading, keep_wild=True)
    modelled = partial(columns_modelled, requested_variants(models, options), options)

    def attempt(reading: ReadOptions) -> Data:
        data = read_data(source, reading, modelled)
        if data.set_aside:
            variants = requested_variants(models, replace(options, response_only=False))
            check_set_aside(data, variants, options.response_only)
        return data

    return asking(attempt, reading)


def with_scale(options: Chosen, data: Data) -> Chosen:
    """Responses in other units need a factor. Held at 1, it would pass into the rates."""
    if data.options.other_units and not options.uses_scale:
        return replace(options, free=(*options.free, "scale"))
    return options


def check_scale_is_shown(options: EstimationOptions, data: Data) -> None:
    """Where every error is seen, a larger factor and less learning give the same curve."""
    if data.options.other_units and not (options.uses_scale or data.recorded_errors) and has_feedback(data.table).all():
        raise InputError(
            "Without clamps or dark trials, a fit cannot tell the factor between the units from the rates. In place of "
            "--other-units, give --perturbation-scale the response that would cancel a perturbation of 1."
        )


def columns_modelled(variants: Sequence[Variant], options: EstimationOptions, person: pd.DataFrame) -> Iterator[str]:
    yield from options.person_columns
    for variant in variants:
        levels = sizing_levels(variant.model, person)
        # Reports are left out, since reading takes one that is named here for a model's input.
        own = [name for name in variant.model.outputs if name not in REPORTS]
        yield from (*variant.level_columns, *trace_twice(variant.model, levels).columns, *own)
        yield from _optional_columns(variant, person)


def fit_models(data: Data, models: ModelChoice, options: EstimationOptions, workers: Workers) -> list[Fit]:
    return fit_variants(data, requested_variants(models, options), options, workers)


def fit_variants(data: Data, variants: list[Variant], options: EstimationOptions, workers: Workers) -> list[Fit]:
    """The fits, which all have the same `study`."""
    study = prepare(data, options, variants)
    study = study.noting(*output_notes(variants, study.table, data.reports, options.response_only))
    variants = narrowed(variants, options, study.table)
    columns = {variant.label: _columns_read(variant, study) for variant in variants}
    study = study.noting(*(note for variant in variants for note in _checked_for_degrees(variant, data)))
    study = study.noting(*merged_notes(study, columns), *_baseline_notes(study, variants), *_noise_notes(variants))
    if any(map(_allows_breaks, variants)) and not follows_break(study.table).any():
        raise InputError(
            "break_length needs breaks, but the data mark none. Name them with --column break_before=NAME."
        )
    if options.group_mean:
        study = group_means(study, [column for read in columns.values() for column in read])
    fits = [estimate(variant, study, options.seed, workers) for variant in variants]
    if not any(fit.parts for fit in fits):
        person, reason = next(iter(fits[0].failures.items()))
        raise InputError(
            f"No participant could be fitted. Participant {study.participants[person]} was not fitted: {reason}. "
            "Check which column was taken as the response, and any fixed values."
        )
    for fit in fits:
        for key in (key for key in own_offsets(fit.variant) if key not in fit.declared):
            raise unknown("parameter", key, fit.declared, f"in {fit.label}")
    study = study.noting(*nuisance_notes(fits))
    return [replace(fit, study=study) for fit in fits]


def _columns_read(variant: Variant, study: Study) -> list[str]:
    """Tracing every model now also shows a mistake in the last before the first is fitted."""
    first_person = study.table.iloc[: study.first_row[1]]
    levels = sizing_levels(variant.model, first_person)
    traced = trace_twice(variant.model, levels, list(study.table.columns))
    if _allows_breaks(variant):
        return [*variant.level_columns, *traced.columns, *traced.break_columns]
    return [*variant.level_columns, *traced.columns, *_optional_columns(variant, study.table)]


def _checked_for_degrees(variant: Variant, data: Data) -> Iterator[str]:
    """As with any doubt about the reading, --as-is turns the refusal into a note."""
    model, table = variant.model, data.table
    declared, chosen = model.parameters_for(sizing_levels(model, table)), {*variant.fix, *variant.bounds}
    exempt = [
        name
        for name, p in declared.items()
        if Key(name) in chosen or (set(p.bounds) <= {-inf, 0, inf} and (name in variant.free or not p.fixed))
    ]
    shown = table.drop(columns="response") if data.options.other_units else table
    for name, doubt in lacking_degrees(model, shown, exempt, data.named_unit).items():
        if data.options.as_is or "read_as_is" in table:
            yield f"Doubt: {doubt}"
            continue
        remedy = 'If the data are in radians, add --radians "both". If they are no angles, choose another model.'
        if name != "perturbation" and name in table:
            remedy = (
                f'If those are radians, add --derive "{name}=degrees({name})". If they are numbers of directions '
                f'45° apart, add --derive "{name}=45*{name}".'
            )
        raise InputError(f"{doubt} {remedy} If they are degrees after all, add --as-is.")


def _optional_columns(variant: Variant, table: pd.DataFrame) -> list[str]:
    return [name for name in variant.model.simulation.columns if name in table] if variant.model.simulation else []


def _noise_notes(variants: list[Variant]) -> Iterator[str]:
    simulated, others = ([v.label for v in variants if bool(v.model.simulation) == kind] for kind in (True, False))
    if simulated and others and variants[0].method == "ml":
        yield (
            f"To be compared fairly with {listed(simulated)}, {listed(others)} had the same noise "
            "(--noise correlated). Without it, their estimates would differ somewhat."
        )


def _baseline_notes(study: Study, variants: list[Variant]) -> Iterator[str]:
    rates_vary_by = (c for v in variants for name, c in v.varying.items() if name not in COMMON)
    for column in dict.fromkeys(rates_vary_by):
        if levels := study.baseline_levels(column):
            yield (
                f"In {column} {listed(levels)} nothing has been perturbed yet, so its rates come from noise alone "
                "and are biased. Do not interpret them, or give those trials the next level's name."
            )


def _allows_breaks(variant: Variant) -> bool:
    name = BREAK_LENGTH.name
    return name in (*variant.free, *variant.vary) or Key(name) in variant.bounds or bool(variant.fix.get(Key(name)))
