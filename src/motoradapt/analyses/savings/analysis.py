"""Measure everyone, test the measures, and ask how much of the savings each fitted model explains."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from motoradapt.analyses.savings.aftermath import aftermath_table, target_table
from motoradapt.analyses.savings.components import (
    SAVINGS_IN_COMPONENTS,
    component_notes,
    component_table,
    head_starts,
    with_probes,
)
from motoradapt.analyses.savings.control import MODEL, control_savings
from motoradapt.analyses.savings.explained import explained_rows, rests_on_bound
from motoradapt.analyses.savings.exposures import OBSERVED, by_exposure, exposure_table, padded, savings_in
from motoradapt.analyses.savings.inference import MOST_GROUPS, Groups, groups_in, tests_of
from motoradapt.analyses.savings.matching import Matching, Span, match_exposures, whole_exposures
from motoradapt.analyses.savings.options import SavingsOptions
from motoradapt.analyses.savings.person import Person, people_in
from motoradapt.base.arrays import Floats
from motoradapt.base.errors import InputError, listed
from motoradapt.base.numbers import counted, short
from motoradapt.base.tables import Row
from motoradapt.base.workers import Workers, open_workers
from motoradapt.data.reading.data import Data
from motoradapt.inference.fitting.curves import expected_curve
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.parts import statistics_named
from motoradapt.inference.fitting.preparation import prepare, with_phases
from motoradapt.inference.fitting.run import fit_models
from motoradapt.inference.fitting.study import Study
from motoradapt.inference.fitting.variants import DEFAULT_MODELS, ModelChoice
from motoradapt.inference.options import EstimationOptions
from motoradapt.inference.statistics.persons import person_notes, persons_of
from motoradapt.models.keys import level_name

_HEAD_START = 0.2
"""As a share of late learning."""
_VARYING_MODELS = ("single-state-vp", "two-rate-vp")


@dataclass(frozen=True, eq=False, repr=False)
class Behaviour:
    """The tables are described in docs/savings.md. One that the schedule does not allow is empty."""

    data: Data
    options: SavingsOptions
    notes: tuple[str, ...]
    measures: pd.DataFrame
    exposures: pd.DataFrame
    matched: pd.DataFrame
    targets: pd.DataFrame
    tests: pd.DataFrame
    explained: pd.DataFrame
    curves: pd.DataFrame
    fits: pd.DataFrame


def analyse(data: Data, models: ModelChoice, options: SavingsOptions, estimation: EstimationOptions) -> Behaviour:
    if estimation.group_mean:
        raise InputError("Savings is tested across participants, so it needs their own fits. Leave out --group-mean.")
    if options.no_models and (models or estimation.variant):
        raise InputError("--no-models and --model contradict each other. Keep one.")
    # The preset cuts the sequence short for its fits, but late learning needs all of it.
    study = prepare(data, replace(estimation, preset=None))
    people = with_probes(list(people_in(study, estimation.outliers == "screen")))
    most = max(len(person.exposures) for person in people)
    if not most:
        raise InputError(
            "No participant has a lasting perturbation: it changes sign or returns to zero within three trials. "
            "Check which column was taken as the perturbation, or use 'motoradapt fit', which needs no blocks."
        )
    has_savings = most >= options.exposures[1]
    if not has_savings and (options.exposures != (1, 2) or models or estimation.variant):
        raise InputError(
            f"Savings needs exposure {options.exposures[1]}, but no participant has more than {most}. "
            "Leave out --model and --exposures to get the other measures."
        )
    fits, fit_notes = _fits(study, models, estimation) if has_savings and not options.no_models else ([], ())
    curves = {OBSERVED: study.responses} | {fit.label: _on_rows_of(study, fit) for fit in fits}
    whole = [span for person in people for span in whole_exposures(person)]
    matching = match_exposures(people, options)
    exposures, matched = (
        pd.concat([exposure_table(spans, curve, name, options) for name, curve in curves.items()], ignore_index=True)
        for spans in (whole, matching.spans)
    )
    matched = matched.drop(columns="late").assign(scale=[span.scale for span in matching.spans] * len(curves))
    observed, compared = (table[table["source"] == OBSERVED] for table in (exposures, matched))
    groups = groups_in(study.people)
    components, starts = component_table(people, matching, options), head_starts(matching)
    measures = _measures(observed, savings_in(compared, options), aftermath_table(people, options), components)
    targets = target_table(people, study.table["target"]) if "target" in study.table else pd.DataFrame()
    control = _control(study, matching, options, estimation)
    for name in SAVINGS_IN_COMPONENTS if len(control) else ():
        # The control learner has no components, so each is held to all that the schedule gives it.
        control[name] = starts.get(name, control["savings_early"])
    persons = dict(zip(study.participants, persons_of(study).tolist(), strict=True))
    tests = pd.DataFrame(_tests(measures, rests_on_bound(compared), control, targets, groups, persons))
    notes = [
        *data.notes,
        *study.notes,
        *person_notes(study),
        *_notes(study, people, options),
        *matching.notes(options, data.step),
        *_measure_notes(observed, compared, options),
        *component_notes(people, components, starts, data.step),
        *_test_notes(tests),
        *fit_notes,
    ]
    return Behaviour(
        data,
        options,
        tuple(dict.fromkeys(notes)),
        study.people.join(measures, on="participant"),
        exposures,
        matched,
        targets,
        tests,
        pd.DataFrame(explained_rows(matched, groups, options)),
        pd.concat(_mean_curves(_drawn(whole, matching), curves, groups, options), ignore_index=True),
        _fit_table(fits),
    )


def _control(study: Study, matching: Matching, options: SavingsOptions, given: EstimationOptions) -> pd.DataFrame:
    """The control learner is fitted to the same responses, whatever was chosen for the other models."""
    if not matching.pairs:
        return pd.DataFrame()
    # Without a gain it could not follow responses in other units, and would seem to leave the schedule harmless.
    gain = ["scale"] if study.data.options.other_units else []
    plain = EstimationOptions(method="ls", free=gain, trials=given.trials, outliers=given.outliers, seed=given.seed)
    fit = fit_models(study.data, MODEL, plain, Workers(given.jobs))[0]
    return control_savings(matching, _on_rows_of(study, fit), options, given.seed).add_prefix("savings_")


def _fits(study: Study, models: ModelChoice, options: EstimationOptions) -> tuple[list[Fit], tuple[str, ...]]:
    notes: tuple[str, ...] = ()
    if not (models or options.variant or options.preset == "zarahn"):
        try:
            with_phases(study)
            models = [*DEFAULT_MODELS, *_VARYING_MODELS]
        except InputError as refusal:
            notes = (f"The varying-parameter models were left out. {refusal}",)
    with open_workers(options) as workers:
        fits = fit_models(study.data, models, options, workers)
    if any(fit.label == OBSERVED for fit in fits):
        raise InputError(f"'{OBSERVED}' is the name of the data in these results. Give the model another.")
    failures = (
        f"{fit.label} has no fit for {counted(len(fit.failures), 'participant')}." for fit in fits if fit.failures
    )
    return fits, (*notes, *fits[0].study.notes, *failures)


def _on_rows_of(study: Study, fit: Fit) -> Floats:
    keys = ["participant", "trial"]
    fitted = fit.study.table[keys].assign(expected=expected_curve(fit))
    return study.table[keys].merge(fitted, how="left", on=keys)["expected"].to_numpy()


def _fit_table(fits: Sequence[Fit]) -> pd.DataFrame:
    table = pd.concat([fit.table for fit in fits], ignore_index=True) if fits else pd.DataFrame()
    return table[sorted(table.columns, key=lambda name: name in statistics_named(fits[0].study.outputs))]


def _measures(observed: pd.DataFrame, savings: pd.DataFrame, *others: pd.DataFrame) -> pd.DataFrame:
    first = observed[observed["exposure"] == 1].set_index("participant")[["early", "late"]].add_suffix("_learning")
    return pd.concat([savings.add_prefix("savings_"), first, *others], axis=1).dropna(axis=1, how="all")


def _tests(
    measures: pd.DataFrame,
    on_bound: "pd.Series[bool]",
    control: pd.DataFrame,
    targets: pd.DataFrame,
    groups: Groups,
    persons: Mapping[str, int],
) -> Iterator[Row]:
    for name in measures.columns:
        measure = measures[name].to_frame("value")
        if name in control:
            measure["control"] = control[name]
        if name == "savings_rate":
            measure["on_bound"] = on_bound
        yield from ({"measure": name} | test for test in tests_of(measure, groups, persons))
    for name in ("mean_change", "log_variance_ratio") if len(targets) else ():
        for place, own in targets.groupby(targets.columns[1]):
            measure = own.groupby("participant")[name].mean().to_frame("value")
            yield from (
                {"measure": f"{name}[{level_name(place)}]"} | test for test in tests_of(measure, groups, persons)
            )


def _drawn(whole: Sequence[Span], matching: Matching) -> list[Span]:
    """Whole exposures, on the scale on which savings compares them."""
    scales = {(span.person.id, span.number): span.scale for span in matching.spans}
    return [replace(span, scale=scales.get((span.person.id, span.number), 1.0)) for span in whole]


def _mean_curves(
    spans: Sequence[Span], curves: Mapping[str, Floats], groups: Groups, options: SavingsOptions
) -> Iterator[pd.DataFrame]:
    """Each group's mean learning over the window, in the two exposures that are compared."""
    by_name = {(span.person.id, span.number): span for span in spans}
    for (source, curve), (group, members), k in product(curves.items(), groups.items(), options.exposures):
        if learned := [by_name[name, k].learned(curve) for name in members if (name, k) in by_name]:
            table = pd.DataFrame([padded(own, options.window) for own in learned])
            labels = {"source": source, "group": group, "exposure": k, "trial": np.arange(1, options.window + 1)}
            yield pd.DataFrame(labels | {"mean": table.mean(), "sem": table.sem(), "n": table.count()})


def _notes(study: Study, people: Sequence[Person], options: SavingsOptions) -> Iterator[str]:
    example = next(person for person in people if person.exposures)
    spans = listed((f"{example.trial[s.first]} to {example.trial[s.end - 1]}" for s in example.exposures), 6)
    yield f"Exposures were taken from the schedule. For participant {example.id} they are {study.data.step}s {spans}."
    if lacking := [person.id for person in people if len(person.exposures) < options.exposures[1]]:
        who = "Nobody has" if len(lacking) == len(people) else f"{listed(lacking, 6)} lack(s)"
        yield f"{who} an exposure {options.exposures[1]} in the trained direction, and savings needs one."
    if bare := [person.id for person in people if person.exposures and not person.in_baseline.any()]:
        yield f"No baseline response was scored for {listed(bare, 6)}, so their measures are taken from zero."
    if "group" in study.people and (count := study.people["group"].nunique()) > MOST_GROUPS:
        yield f"There are {count} groups, and at most {MOST_GROUPS} are compared, so everyone is tested together."


def _measure_notes(observed: pd.DataFrame, compared: pd.DataFrame, options: SavingsOptions) -> Iterator[str]:
    used = observed[observed["exposure"].isin(options.exposures)]
    for flag, count in used["flags"].str.split("; ").explode().value_counts().items():
        if flag:
            yield f"In {count} of {counted(len(used), 'exposure')}: {flag}."
    for name, option in (("early", "--early"), ("late", "--late"), ("gain", "--gain-at"), ("slope", "--slope")):
        if blank := used[name].isna().sum():
            yield f"In {blank} of {counted(len(used), 'exposure')}: too few responses for {name}. See {option}."
    first, second = by_exposure(compared, options)
    head_start = (second["start"] - first["start"]).mean()
    if head_start > _HEAD_START * abs(by_exposure(observed, options)[0]["late"].mean()):
        yield (
            f"Exposure {options.exposures[1]} starts {short(head_start)} higher than exposure {options.exposures[0]} "
            "on average, so learning was not washed out. What shows as savings is then partly retention."
        )


def _test_notes(tests: pd.DataFrame) -> Iterator[str]:
    if tests.empty:
        return
    has_groups = tests["group"].nunique() > 1
    for test in tests[tests["note"] != ""].itertuples():
        yield f"{test.measure}, {test.group}: {test.note}." if has_groups else f"{test.measure}: {test.note}."
