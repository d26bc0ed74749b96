"""Whether parameters and models can be recovered: simulate each model, and fit them all."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from os import PathLike

import numpy as np
import pandas as pd

from motoradapt.analyses.fit.loading import load_fit
from motoradapt.analyses.fit.options import FitOptions
from motoradapt.analyses.fit.result import Result
from motoradapt.analyses.planning.fitted import FittedStudy
from motoradapt.analyses.planning.options import MOST_SIMULATED, RecoverOptions
from motoradapt.analyses.planning.settings import ParadigmChoices, experiments, people_notes
from motoradapt.analyses.planning.studies import Setting, Simulator, accuracy, criteria_of
from motoradapt.base.converters import several
from motoradapt.base.errors import InputError, listed
from motoradapt.base.numbers import counted
from motoradapt.base.options import FilePath
from motoradapt.base.progress import progress_bar
from motoradapt.base.questions import flag_of
from motoradapt.base.tables import Row, stacked
from motoradapt.base.workers import Workers
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.variants import ModelChoice, requested_variants
from motoradapt.inference.options import ParameterOptions
from motoradapt.inference.pooling import Joint, joint_comparison
from motoradapt.inference.statistics.comparison import excess_beyond_error
from motoradapt.reporting.findings import Account, Claim, Finding
from motoradapt.reporting.typesetting.rich import rich

DEFAULT_PEOPLE = 200
_OF_MEAN_CURVES = (
    "Each simulated participant is a mean curve with independent noise. A real one also varies with who was sampled, "
    "so these results are too hopeful. To see by how much, give fit --group-mean --intervals bootstrap."
)


def run_recovery(
    results: Result | FilePath | None,
    paradigms: ParadigmChoices,
    models: ModelChoice,
    options: RecoverOptions,
    workers: Workers,
) -> tuple[dict[str, pd.DataFrame], Account]:
    settings: Sequence[Setting]
    joint, warnings = FitOptions(pool=options.pool, seed=options.seed), []
    if results is None:
        variants = requested_variants(models, options.for_fitting())
        settings = planned = experiments(paradigms, variants, options, options.participants or DEFAULT_PEOPLE, {})
        notes = people_notes(planned)
    else:
        settings = [study := _repeated(results, paradigms, models, options)]
        was = study.record.options
        shared = () if options.pool else was.share
        joint = replace(
            joint, pool=options.pool or was.pool, covariate=was.covariate, formula=was.formula, share=shared
        )
        notes = [
            "The simulated people have the fitted values, schedules and missing responses of the results.",
            "Pooled estimates are more alike than people are, which lowers the correlations and flatters pooling."
            if was.pool
            else "Estimates differ more than people do, which flatters the correlations.",
        ]
        warnings += [_OF_MEAN_CURVES] if was.group_mean else []
    size, simulator = settings[0].participants, Simulator(joint, workers, warnings=warnings)
    if len(settings[0].variants) > 1 and settings[0].variants[0].method == "ls":
        notes.append("Least squares overstates evidence, so the models were judged by maximum likelihood.")
    studies = options.studies or -(-DEFAULT_PEOPLE // size)
    if size * studies > 5 * MOST_SIMULATED:
        raise InputError(
            f"{studies:,} studies of {size:,} make {size * studies:,} people per model, and the limit is "
            f"{5 * MOST_SIMULATED:,}. Lower --studies."
        )
    runs = [(setting, v.label, number) for setting in settings for v in setting.variants for number in range(studies)]
    estimates, choices = [], []
    with progress_bar("Simulating and refitting", len(runs)) as advance:
        for setting, label, number in runs:
            paired, fits, together = simulator.run(setting, label, number)
            estimates.append(paired)
            place = {"paradigm": setting.name, "true_model": label}
            choices += [place | row for row in _choices(fits, together, options.criterion)]
            advance()
    table = stacked(estimates)
    tables = {"parameters": accuracy(table), "confusion": _confusion(choices, options.criterion), "estimates": table}
    count = f"{studies:,} simulated {'study' if studies == 1 else 'studies'} of {counted(size, 'participant')}"
    findings = [Finding(Claim.DESCRIPTION, rich(text), leads=True) for text in _summary(tables)]
    notes = [f"For each model: {count}, with seed {options.seed}.", *notes]
    return tables, simulator.account("Recovery of parameters and models", findings, notes)


def _repeated(
    results: Result | FilePath, paradigms: ParadigmChoices, models: ModelChoice, options: RecoverOptions
) -> FittedStudy:
    decided = ("set", "participants", "method", "preset", "variant", "response_only", *ParameterOptions.declarations())
    if given := ["paradigm"] if paradigms else [name for name in decided if getattr(options, name)]:
        raise InputError(
            f"{flag_of(given[0])} cannot be combined with results, which already decide the people, schedules and "
            "models. Leave out one of the two."
        )
    if isinstance(results, str | PathLike):
        results = load_fit(results, models)  # code runs only if it is named in `models`
    elif not isinstance(results, Result):
        raise InputError(f"recover takes what fit returned, or its folder, not {type(results).__name__}.")
    record = results.record
    labels = record.labelled(several(models or [])) or record.labels
    if not any(record.rows("fits", label)["n_parameters"].any() for label in labels):
        raise InputError("Every parameter is fixed in these results, so there is nothing to recover.")
    return FittedStudy(record, [*map(record.variant, labels)])


def _choices(fits: Sequence[Fit], together: Sequence[Joint], criterion: str) -> Iterator[Row]:
    """For one study, how many participants each model won, and whether it won the study.

    Ties are split, as are leads within Monte Carlo error. No model wins a study whose joint fits cannot be compared.
    """
    if len(fits) < 2:
        return
    values, errors = criteria_of(fits, criterion)
    totals = joint_comparison(together)["bic" if criterion == "bic" else "aic"] if together else values.sum(axis=0)
    is_best = excess_beyond_error(np.vstack([values, totals]), np.vstack([errors, errors.sum(axis=0)])) <= 1e-6
    wins = is_best / np.where(is_best.any(axis=1), is_best.sum(axis=1), np.nan)[:, None]
    for fit, own in zip(fits, wins.T, strict=True):
        yield {"chosen_model": fit.label, "participants": own[:-1].sum(), "of": len(values), "studies": own[-1]}


def _confusion(choices: list[Row], criterion: str) -> pd.DataFrame:
    if not choices:
        return pd.DataFrame()
    groups = pd.DataFrame(choices).groupby(["paradigm", "true_model", "chosen_model"], sort=False)
    columns = {
        "criterion": criterion,
        "n": groups["of"].sum(),
        "share": groups["participants"].sum() / groups["of"].sum(),
        "n_studies": groups["studies"].count(),
        "share_of_studies": groups["studies"].mean(),
    }
    return pd.DataFrame(columns).reset_index()


def _summary(tables: dict[str, pd.DataFrame]) -> Iterator[str]:
    """Counts and errors among these simulated people. Nothing is claimed of others."""
    if len(confusion := tables["confusion"]):
        right = confusion[confusion["true_model"] == confusion["chosen_model"]].dropna(subset="share")
        for (paradigm, criterion), own in right.groupby(["paradigm", "criterion"], sort=False):
            shares = listed(f"{row.share:.0%} of {row.n:,} for {row.true_model}" for row in own.itertuples())
            yield f"Among simulated people in '{paradigm}', {str(criterion).upper()} chose the true model in {shares}."
    if len(parameters := tables["parameters"]):
        varied = parameters.dropna(subset="relative_error")
        for (paradigm, model, kind), own in varied.groupby(["paradigm", "model", "fit"], sort=False):
            poor = listed(own["parameter"][own["relative_error"] > 1])
            verdict = f"exceeded the SD between people for {poor}" if poor else "were all below the SD between people"
            yield f"In {kind} fits of {model} in '{paradigm}', the parameters' errors {verdict}."
