"""How many participants a question needs, and which paradigm determines each parameter best."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from motoradapt.analyses.planning import curves
from motoradapt.analyses.planning.options import PowerOptions
from motoradapt.analyses.planning.recovery import POOLED, SEPARATE, accuracy, failure_notes, paired
from motoradapt.analyses.planning.settings import (
    Experiment,
    ParadigmChoices,
    experiments,
    people_notes,
    refit,
    study_seed,
)
from motoradapt.base.arrays import Floats
from motoradapt.base.converters import several
from motoradapt.base.errors import InputError, listed, unknown
from motoradapt.base.seeds import random_for
from motoradapt.base.workers import Workers
from motoradapt.engine.columns import levels_in
from motoradapt.engine.space import build_space
from motoradapt.engine.variant import Variant
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.variants import ModelChoice, requested_variants
from motoradapt.inference.pooling import pool
from motoradapt.models.declaration import Model
from motoradapt.models.keys import keyed

_DEFAULT_MODEL = "two-rate"
_POOLED_STUDIES = 10


@dataclass(frozen=True, eq=False, repr=False)
class PowerTables:
    """All of it is about simulated people. `curve` and `needed` are empty if no effect or rival was stated.

    With an effect, numbers of participants are per group.
    """

    question: str
    curve: pd.DataFrame
    needed: pd.DataFrame
    ranking: pd.DataFrame
    options: PowerOptions
    notes: tuple[str, ...]
    failed: int


class _Outcome(NamedTuple):
    estimates: pd.DataFrame
    curve: pd.DataFrame
    failed: int
    rough: int = 0


def run_power(paradigms: ParadigmChoices, model: ModelChoice, options: PowerOptions, workers: Workers) -> PowerTables:
    _check(options)
    simulations = options.simulations or (500 if options.pool else 1000)
    size = simulations // _POOLED_STUDIES if options.pool else simulations
    settings = experiments(paradigms, _variants(model, options), options, size)
    for setting in settings:
        _check_effect(setting, options)
    notes = people_notes(settings, options.effect)
    work = _pooled if options.pool else _separate
    outcomes = {setting.name: work(setting, options, workers) for setting in settings}
    drawn = [each.curve.assign(paradigm=name) for name, each in outcomes.items() if len(each.curve)]
    curve = pd.concat(drawn, ignore_index=True)[["paradigm", *drawn[0].columns[:-1]]] if drawn else pd.DataFrame()
    failed = sum(each.failed for each in outcomes.values())
    notes = [
        f"Simulated: {simulations:,} people per {'group' if options.effect else 'model'} and paradigm, "
        f"with seed {options.seed}.",
        *notes,
        *_method_notes(options),
        *failure_notes(failed, sum(each.rough for each in outcomes.values())),
    ]
    ranking = _ranking(pd.concat([each.estimates for each in outcomes.values()]), settings)
    needed = _needed(curve, options) if drawn else pd.DataFrame()
    return PowerTables(_question(settings[0], options), curve, needed, ranking, options, tuple(notes), failed)


def _check(options: PowerOptions) -> None:
    if len(options.effect) + (options.against is not None) > 1:
        raise InputError("power answers one question at a time. Give one --effect, or --against.")
    if 0 in options.effect.values():
        raise InputError("--effect needs a difference other than 0. power.csv gives the false positives in any case.")
    if options.pool and options.against is not None:
        raise InputError("--against compares the models person by person. Leave out --pool.")


def _variants(model: ModelChoice, options: PowerOptions) -> list[Variant]:
    """The true variant, then its rival if there is one. Either may be the label of a --variant."""
    chosen: list[str | Model] = several(model or [label for label in options.variant if label != options.against][:1])
    if len(chosen) > 1:
        raise InputError("power takes one true --model. Name its rival with --against.")
    chosen = chosen or [_DEFAULT_MODEL]
    if options.against is not None:
        chosen.append(options.against)
    if unused := [label for label in options.variant if label not in chosen]:
        raise InputError(f"The variant {unused[0]} is not used. Name it with --model or --against, or leave it out.")
    plain = [each for each in chosen if each not in options.variant]
    variants = requested_variants(plain, options.for_fitting())
    if len(variants) < len(chosen):
        raise InputError("--against names the true model itself. Name another.")
    return sorted(variants, key=lambda v: v.label != chosen[0]) if chosen[0] in options.variant else variants


def _check_effect(setting: Experiment, options: PowerOptions) -> None:
    variant = setting.variants[0]
    schedule = setting.paradigm.longest_schedule(options.seed)
    levels_of = {column: levels_in(schedule, column) for column in variant.level_columns}
    fitted = build_space(variant, variant.model.parameters_for(levels_of), levels_of).keys
    names = [name for name in setting.people[variant.label].spreads if name in fitted]
    for name in (name for name in keyed(options.effect) if name not in names):
        if levels := [full for full in names if full.base == name]:
            raise InputError(f"{name} varies, so --effect needs one of its levels: {listed(levels)}.")
        raise unknown("free parameter", name, names, f"in {variant.label} on paradigm '{setting.name}'")


def _separate(setting: Experiment, options: PowerOptions, workers: Workers) -> _Outcome:
    label, n = setting.variants[0].label, setting.participants
    seed, random = study_seed(options.seed, label, 0), random_for(options.seed, "power")
    data, truth = setting.simulate_groups(label, seed, options.effect)
    fits, curve = refit(data, setting.variants, options.seed, workers), pd.DataFrame()
    sizes = curves.sizes_up_to(options.participants)
    for name, difference in options.effect.items():
        twins = np.sign(difference) * fits[0].table[name].to_numpy(dtype=float).reshape(2, n)
        first, second = twins[:, np.isfinite(twins).all(axis=0)]
        if not np.ptp(first):
            raise InputError(
                f"Every simulated estimate of {name} is the same, so no test applies. Give the people noise or a "
                f"spread with --set, or choose a paradigm that determines {name}."
            )
        curve = curves.difference_curve(first, second, sizes, options.alpha, random)
    if options.against is not None:
        rival = setting.variants[1].label
        untrue = setting.simulate(rival, study_seed(options.seed, rival, 0)).data
        fits += refit(untrue, setting.variants, options.seed, workers)
        leads = (_lead(fits[i], fits[i + 1], options.criterion) for i in (0, 2))
        curve = curves.preference_curve(next(leads), next(leads), sizes, options.alpha, random)
    return _Outcome(_first_group(setting, truth, fits[0], SEPARATE), curve, sum(len(fit.failures) for fit in fits))


def _lead(model: Fit, rival: Fit, criterion: str) -> Floats:
    lead = (rival.table[criterion] - model.table[criterion]).dropna().to_numpy(dtype=float)
    if not len(lead):
        raise InputError(f"The paradigm has too few responses to compare {model.label} with {rival.label}. Add trials.")
    return lead


def _pooled(setting: Experiment, options: PowerOptions, workers: Workers) -> _Outcome:
    label, estimates, tests, failed, rough = setting.variants[0].label, [], [], 0, 0
    for number in range(_POOLED_STUDIES):
        seed = study_seed(options.seed, label, number)
        data, truth = setting.simulate_groups(label, seed, options.effect)
        pooled = pool(refit(data, setting.variants, options.seed, workers)[0], seed, workers)
        estimates.append(_first_group(setting, truth, pooled.fit, POOLED))
        rows = pooled.population[pooled.population["term"].str.startswith("difference")].set_index("parameter")
        for name, difference in options.effect.items():
            tests.append((np.sign(difference) * rows["estimate"][name], rows["se"][name]))
        failed, rough = failed + len(pooled.fit.failures), rough + (not pooled.converged)
    curve = pd.DataFrame()
    if tests:
        differences, errors = np.transpose(tests)
        sizes = curves.sizes_up_to(options.participants)
        curve = curves.pooled_curve(differences, errors, setting.participants, sizes, options.alpha)
    return _Outcome(pd.concat(estimates), curve, failed, rough)


def _first_group(setting: Experiment, truth: pd.DataFrame, fit: Fit, kind: str) -> pd.DataFrame:
    table = paired(truth, fit, {"paradigm": setting.name, "model": fit.label, "fit": kind})
    return table[table["participant"].isin(fit.study.participants[: setting.participants])]


def _ranking(estimates: pd.DataFrame, settings: Sequence[Experiment]) -> pd.DataFrame:
    table = accuracy(estimates)
    table["trials"] = table["paradigm"].map({setting.name: setting.paradigm.most_trials for setting in settings})
    table["rank"] = table.groupby("parameter")["rmse"].rank(method="min").astype(int)
    table = table.iloc[np.lexsort((table["rank"], pd.factorize(table["parameter"])[0]))].reset_index(drop=True)
    return table[
        ["parameter", "rank", "paradigm", "trials", "rmse", "rmse_se", "bias", "relative_error", "correlation"]
    ]


def _needed(curve: pd.DataFrame, options: PowerOptions) -> pd.DataFrame:
    """Blank where the most participants considered are too few."""
    rows = []
    for paradigm, own in curve.groupby("paradigm", sort=False):
        sizes = own["participants"].to_numpy()
        found = [
            curves.size_needed(sizes, own[name].to_numpy(), options.target) for name in ("power", "upper", "lower")
        ]
        there = own[own["participants"] == (found[0] or sizes[-1])].iloc[0]
        rows.append([paradigm, *found, there["power"], there["false_positive"]])
    table = pd.DataFrame(rows, columns=["paradigm", "participants", "lower", "upper", "power", "false_positive"])
    return table.astype(dict.fromkeys(("participants", "lower", "upper"), "Int64"))


def _question(setting: Experiment, options: PowerOptions) -> str:
    labels = [variant.label for variant in setting.variants]
    for name, difference in options.effect.items():
        way = "higher" if difference > 0 else "lower"
        return f"find that {name} of {labels[0]} is {abs(difference):g} {way} in one group"
    return f"find that {labels[0]} fits better than {labels[1]}" if len(labels) > 1 else ""


def _method_notes(options: PowerOptions) -> Iterator[str]:
    level = f"two-sided at {options.alpha:g}, and must point the right way"
    if options.effect and options.pool:
        yield (
            f"The test is the population model's, {level}. Its standard error in {_POOLED_STUDIES} pooled studies is "
            "scaled to other sizes, which can flatter smaller ones."
        )
    elif options.effect:
        yield f"The test is Welch's t on each person's own estimate, {level}. It is not adjusted for other tests."
    elif options.against is not None:
        yield f"The test is a paired t on each person's {options.criterion.upper()}, {level}."
