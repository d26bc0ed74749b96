"""Take the measures of savings, and ask how much of it each fitted model explains."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from motoradapt.analyses.behaviour.analysis import details_of, long_table, study_of
from motoradapt.analyses.behaviour.contrasts import Sample, adjusted, tests_of, unexplained
from motoradapt.analyses.behaviour.design import Design
from motoradapt.analyses.behaviour.facts import OBSERVED, Details, Kind, Measure
from motoradapt.analyses.behaviour.models import expected_on, fit_table, fits_of
from motoradapt.analyses.savings.aftermath import aftermath_table, target_table
from motoradapt.analyses.savings.components import COMPONENTS, component_curves, head_starts, late_components
from motoradapt.analyses.savings.exposures import FLAGS, SAVINGS, measure_exposures, whole_exposures, window
from motoradapt.analyses.savings.matching import Matching, control_savings, match_exposures, pair_of, savings_in
from motoradapt.analyses.savings.options import SavingsOptions
from motoradapt.base.arrays import Floats
from motoradapt.base.errors import InputError, listed
from motoradapt.base.numbers import counted, short
from motoradapt.base.tables import Row, stacked
from motoradapt.data.reading.data import Data
from motoradapt.inference.behaviour.trials import labelled_trials, learning, probes_of_aim, where_trained
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.preparation import with_phases
from motoradapt.inference.fitting.run import with_scale
from motoradapt.inference.fitting.study import Study
from motoradapt.inference.fitting.variants import DEFAULT_MODELS, ModelChoice
from motoradapt.inference.options import EstimationOptions
from motoradapt.inference.statistics.persons import person_notes
from motoradapt.models.keys import level_name

MEANS = ("observed_first", "observed_second", "model_first", "model_second")
SAVINGS_COLUMNS = {"observed": "observed_savings", "fitted": "model_savings"}
"""What explained.csv calls the two means."""
AT_TARGETS = ("mean_change", "log_variance_ratio")
_VARYING_MODELS = ("single-state-vp", "two-rate-vp")
RATE_FLAGS = ["on_bound", "does_not_fall"]


def analyse(
    data: Data, models: ModelChoice, options: SavingsOptions, estimation: EstimationOptions
) -> tuple[dict[str, pd.DataFrame], Details, list[str], Study]:
    """The tables, which docs/savings.md describes, their details, notes on what was decided, and the study."""
    if options.no_models and (models or estimation.variant):
        raise InputError("--no-models and --model contradict each other. Keep one.")
    study = study_of(data, estimation)
    trials = labelled_trials(study, estimation.outliers == "screen")
    has_savings = _check_exposures(trials, options, bool(models or estimation.variant))
    learned = learning(trials, study.responses, options.keep_baseline)
    trials = trials.assign(learned=learned, is_probe=probes_of_aim(trials))
    fits, fit_notes = _fits(study, models, estimation) if has_savings and not options.no_models else ([], [])
    sources = {OBSERVED: study.responses} | {fit.label: expected_on(study, fit) for fit in fits}
    curves = {source: _learning_curve(trials, values, options) for source, values in sources.items()}
    whole = whole_exposures(trials)
    matching = match_exposures(whole, trials, options)
    exposures, matched = (
        {source: measure_exposures(spans, trials, curve, options) for source, curve in curves.items()}
        for spans in (whole, matching.exposures)
    )
    components = component_curves(trials, options)
    saved = {name: matching.rise(curve, options.early[0] - 1, options.early[1]) for name, curve in components.items()}
    parts = [
        savings_in(matched[OBSERVED]).add_prefix("savings_"),
        matching.head_start(trials, curves[OBSERVED]).rename("head_start"),
        exposures[OBSERVED].xs(1, level="exposure")[["early", "late"]].add_suffix("_learning"),
        aftermath_table(trials, options),
        late_components(whole, trials, components, options),
        pd.DataFrame(saved).add_prefix("savings_"),
    ]
    measures, starts = pd.concat(parts, axis=1), head_starts(matching, trials, components)
    control = _control(study, trials, matching, options, estimation)
    # The control learner has no components, so each is held to all that the schedule gives it.
    control = control.assign(**{name: starts.get(name, control["early"]) for name in COMPONENTS}).add_prefix("savings_")
    targets = target_table(trials, study.table["target"]) if "target" in study.table else pd.DataFrame()
    design = Design.of(study)
    measures, control = (own.reindex(study.participants).astype(float) for own in (measures, control))
    samples = _samples(measures, control, matched[OBSERVED], targets)
    tests = [{"measure": name} | test for name, sample in samples for test in tests_of(sample, design)]
    measures = measures.loc[:, measures.columns.isin([test["measure"] for test in tests])]
    drawn = whole.assign(scale=matching.exposures["scale"].reindex(whole.index, fill_value=1.0))
    values = long_table(design, {OBSERVED: measures.reset_index(drop=True)})
    at_bound = matched[OBSERVED].query("on_bound").index.get_level_values("participant")
    tables = {
        "measures": study.people.join(measures, on="participant"),
        "values": values.assign(on_bound=(values["measure"] == "savings_rate") & values["participant"].isin(at_bound)),
        "exposures": _by_source(exposures),
        "matched": _by_source(matched).drop(columns="late").join(drawn["scale"], on=["participant", "exposure"]),
        "targets": targets,
        "tests": adjusted(tests),
        "explained": adjusted(_explained(matched, design)),
        "curves": stacked(_mean_curves(drawn, curves, design, options)),
        "fits": fit_table(fits),
    }
    notes = [*data.notes, *study.notes, *person_notes(study), *design.notes()]
    notes += [*_schedule_notes(study, trials, whole, options)]
    notes += [*matching.notes(options, data.step), *_exposure_notes(exposures[OBSERVED], options), *fit_notes]
    notes += [
        f"savings_{name} is partly retention: that component starts the later exposure {short(start)} from the earlier."
        for name, start in starts.mean().items()
    ]
    details = details_of(design, [Measure(name, Kind.SAVINGS) for name in measures.columns], fits)
    return tables, details if options.keep_baseline else replace(details, quantity="Change from baseline"), notes, study


def _learning_curve(trials: pd.DataFrame, values: Floats, options: SavingsOptions) -> "pd.Series[float]":
    """It is blank where another hand or target, or no aim, is probed."""
    return learning(trials, values, options.keep_baseline).where(where_trained(trials) & ~trials["is_probe"])


def _sample(values: "pd.Series[float]", *with_rates: pd.DataFrame) -> Sample:
    """Of values by participant. One is flagged if any of their rate constants in the matched tables `with_rates` is."""
    flags = [pd.concat(with_rates)[RATE_FLAGS].groupby("participant").any()] if with_rates else []
    marks = {name: own[name].reindex(values.index, fill_value=False).to_numpy() for own in flags for name in RATE_FLAGS}
    return Sample(np.asarray(values, dtype=float), ranked=True, **marks)


def _samples(
    measures: pd.DataFrame, control: pd.DataFrame, matched: pd.DataFrame, targets: pd.DataFrame
) -> Iterator[tuple[str, Sample]]:
    for name in measures.columns:
        sample = _sample(measures[name], *[matched] * (name == "savings_rate"))
        yield name, replace(sample, control=control[name].to_numpy()) if name in control else sample
    for name, (place, own) in product(AT_TARGETS, targets.groupby(targets.columns[1]) if len(targets) else []):
        yield at_target(name, place), _sample(own.set_index("participant")[name].reindex(measures.index))


def at_target(measure: str, place: object) -> str:
    return f"{measure}[{level_name(place)}]"


def _check_exposures(trials: pd.DataFrame, options: SavingsOptions, has_models: bool) -> bool:
    """Whether anyone has both exposures of savings."""
    if not (most := trials["exposure"].max()):
        raise InputError(
            "No participant has a lasting perturbation: the schedule is random or changes every few trials, so it has "
            "no exposures. Use 'motoradapt describe' or 'fit', which need no blocks. If part of the schedule is in "
            "blocks, choose it with --select trial=FIRST:LAST. Otherwise, "
            "check which column was taken as the perturbation."
        )
    if most < options.exposures[1] and (options.exposures != (1, 2) or has_models):
        raise InputError(
            f"Savings needs exposure {options.exposures[1]}, but no participant has more than {most}. "
            "Leave out --model and --exposures to get the other measures."
        )
    return bool(most >= options.exposures[1])


def _control(
    study: Study, trials: pd.DataFrame, matching: Matching, options: SavingsOptions, given: EstimationOptions
) -> pd.DataFrame:
    """The savings of a single state that is fitted to the same responses, whatever was chosen for the other models."""
    if matching.exposures.empty:
        return pd.DataFrame(columns=list(SAVINGS))
    # Without a gain it could not follow responses in other units, and would seem to leave the schedule harmless.
    plain = EstimationOptions(
        method="ls", trials=given.trials, outliers=given.outliers, seed=given.seed, jobs=given.jobs
    )
    expected = expected_on(study, fits_of(study, "single-state", with_scale(plain, study.data))[0][0])
    return control_savings(matching, trials, _learning_curve(trials, expected, options), options, given.seed)


def _fits(study: Study, models: ModelChoice, options: EstimationOptions) -> tuple[list[Fit], list[str]]:
    notes = []
    if not (models or options.variant or options.preset == "zarahn"):
        try:
            with_phases(study)
            models = [*DEFAULT_MODELS, *_VARYING_MODELS]
        except InputError as refusal:
            notes.append(f"The varying-parameter models were left out. {refusal}")
    fits, of_fits = fits_of(study, models, options)
    return fits, notes + of_fits


def _by_source(measured: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """One table, in which the flags are also put into words."""
    table = pd.concat(measured, names=["source"]).swaplevel(0, 1).reset_index()
    meanings = np.array([*FLAGS.values()])
    flags = ["; ".join(meanings[own]) for own in table[list(FLAGS)].to_numpy(dtype=bool)]
    return table.drop(columns=[name for name in FLAGS if name not in RATE_FLAGS]).assign(flags=flags)


def _explained(matched: Mapping[str, pd.DataFrame], design: Design) -> Iterator[Row]:
    everyone = design.study.participants
    for model, measure in product(list(matched)[1:], SAVINGS):
        sources = [matched[OBSERVED], matched[model]]
        means = (own.reindex(everyone).to_numpy() for source in sources for own in pair_of(source[measure]))
        observed, fitted = (savings_in(source)[measure].reindex(everyone) for source in sources)
        sample = _sample(observed, *sources * (measure == "rate"))
        for row in unexplained(sample, fitted.to_numpy(), design, dict(zip(MEANS, means, strict=True))):
            yield {"model": model, "measure": measure} | {SAVINGS_COLUMNS.get(name, name): row[name] for name in row}


def _mean_curves(
    exposures: pd.DataFrame, curves: Mapping[str, "pd.Series[float]"], design: Design, options: SavingsOptions
) -> Iterator[pd.DataFrame]:
    """Each group's mean learning over the window, in the two exposures that are compared."""
    for (source, curve), cell, k in product(curves.items(), design.cells, options.exposures):
        if len(own := exposures[exposures.index.isin([(name, k) for name in design.participants[cell.units]])]):
            table = window(own, curve, np.arange(options.window))
            labels = {"source": source, "group": cell.label(), "exposure": k, "trial": np.arange(options.window) + 1}
            yield pd.DataFrame(labels | {"mean": table.mean(), "sem": table.sem(), "n": table.count()})


def _schedule_notes(study: Study, trials: pd.DataFrame, whole: pd.DataFrame, options: SavingsOptions) -> Iterator[str]:
    example, step, wanted = whole.index[0][0], study.data.step, options.exposures[1]
    own = trials[(trials["participant"] == example) & (trials["exposure"] > 0)].groupby("exposure")["trial"]
    spans = listed((f"{numbers.min()} to {numbers.max()}" for _, numbers in own), 6)
    yield f"Exposures were taken from the schedule. For participant {example} they are {step}s {spans}."
    marked = trials.assign(has_baseline=trials["in_baseline"] & trials["response"].notna() | options.keep_baseline)
    people = marked.groupby("participant", sort=False)[["exposure", "has_baseline", "is_padding", "is_probe"]].max()
    most, has_baseline, is_padded, is_probed = (column for _, column in people.items())
    remarks = {
        "Nothing is measured for {}, whose schedule is random or has no lasting perturbation.": most == 0,
        f"Savings needs an exposure {wanted}, and there is none for {{}}.": (most > 0) & (most < wanted),
        "No baseline response was scored for {}, so their measures are taken from zero.": (most > 0) & ~has_baseline,
        "Blank rows at the start of a clamp or dark block were not counted as trials, for {}.": is_padded,
        f"{step.capitalize()}s with the aim withheld count only for implicit_exclusion, for {{}}.": is_probed,
    }
    for remark, applies in remarks.items():
        if applies.any():
            yield remark.format(f"{counted(applies.sum(), 'participant')} ({listed(applies.index[applies], 6)})")


def _exposure_notes(observed: pd.DataFrame, options: SavingsOptions) -> Iterator[str]:
    used = observed[observed.index.isin(options.exposures, "exposure")]
    remarks = {meaning: used[flag] for flag, meaning in FLAGS.items()}
    for name, option in (("early", "--early"), ("late", "--late"), ("gain", "--gain-at"), ("slope", "--slope")):
        remarks[f"too few responses for {name}. See {option}"] = used[name].isna()
    for remark, applies in remarks.items():
        if applies.any():
            who = listed(used.index[applies].unique("participant"), 6)
            yield f"In {applies.sum()} of {counted(len(used), 'exposure')} ({who}): {remark}."
