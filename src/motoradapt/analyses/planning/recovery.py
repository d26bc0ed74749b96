"""Whether parameters and models can be recovered: simulate each model, and fit them all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike

import numpy as np
import pandas as pd

from motoradapt.analyses.fit.options import FitOptions
from motoradapt.analyses.fit.result import Result
from motoradapt.analyses.planning.fitted import from_folder, from_record
from motoradapt.analyses.planning.options import MOST_SIMULATED, RecoverOptions
from motoradapt.analyses.planning.settings import ParadigmChoices, Setting, experiments, people_notes, refit, study_seed
from motoradapt.base.converters import several
from motoradapt.base.errors import InputError
from motoradapt.base.files import user_path
from motoradapt.base.numbers import counted
from motoradapt.base.options import FilePath
from motoradapt.base.progress import progress_bar
from motoradapt.base.spelling import flag_of
from motoradapt.base.tables import Row
from motoradapt.base.workers import Workers
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.variants import ModelChoice, requested_variants
from motoradapt.inference.options import ParameterOptions
from motoradapt.inference.pooling import Pooled, Shared, joint_comparison, pool, share
from motoradapt.inference.statistics.comparison import excess_beyond_error

DEFAULT_PEOPLE = 200
SEPARATE, POOLED, SHARED = "separate", "pooled", "shared"


@dataclass(frozen=True, eq=False, repr=False)
class RecoveryTables:
    """All of it is about simulated people.

    `estimates` pairs each true value with its estimate, and `parameters` sums those up. `confusion` says how
    often each model was chosen when each was true, and is empty with one model.
    """

    parameters: pd.DataFrame
    confusion: pd.DataFrame
    estimates: pd.DataFrame
    notes: tuple[str, ...]
    failed: int


def run_recovery(
    results: Result | FilePath | None,
    paradigms: ParadigmChoices,
    models: ModelChoice,
    options: RecoverOptions,
    workers: Workers,
) -> RecoveryTables:
    if results is None:
        variants = requested_variants(models, options.for_fitting())
        settings = experiments(paradigms, variants, options, options.participants or DEFAULT_PEOPLE)
        return _recover(settings, options, FitOptions(pool=options.pool), people_notes(settings, {}), workers)
    decided = ("set", "participants", "method", "preset", "variant", "response_only", *ParameterOptions.declarations())
    if given := ["paradigm"] if paradigms else [name for name in decided if getattr(options, name)]:
        raise InputError(
            f"{flag_of(given[0])} cannot be combined with results, which already decide the people, schedules and "
            "models. Leave out one of the two."
        )
    if isinstance(results, str | PathLike):
        study = from_folder(user_path(results), several(models or []))
    elif isinstance(results, Result):
        study = from_record(results.record, several(models or []))
    else:
        raise InputError(f"recover takes what fit returned, or its folder, not {type(results).__name__}.")
    if not any((values["n_parameters"] > 0).any() for values in study.values.values()):
        raise InputError("Every parameter is fixed in these results, so there is nothing to recover.")
    was = study.options
    joint = FitOptions(
        pool=options.pool or was.pool,
        covariate=was.covariate,
        formula=was.formula,
        share=() if options.pool else was.share,
    )
    note = "The simulated people have the fitted values, schedules and missing responses of the results. " + (
        "Pooled estimates are more alike than people are, which lowers the correlations and flatters pooling."
        if was.pool
        else "Estimates differ more than people do, which flatters the correlations."
    )
    return _recover([study], options, joint, [note], workers)


def _recover(
    settings: Sequence[Setting], options: RecoverOptions, joint: FitOptions, notes: Sequence[str], workers: Workers
) -> RecoveryTables:
    """`joint` says whether each study is also pooled or shared, and how."""
    size = settings[0].participants
    studies = options.studies or -(-DEFAULT_PEOPLE // size)
    if size * studies > 5 * MOST_SIMULATED:
        raise InputError(
            f"{studies:,} studies of {size:,} make {size * studies:,} people per model, and the limit is "
            f"{5 * MOST_SIMULATED:,}. Lower --studies."
        )
    runs = [(setting, v.label, number) for setting in settings for v in setting.variants for number in range(studies)]
    estimates, choices, failed, rough = [], [], 0, 0
    with progress_bar("Simulating and refitting", len(runs)) as advance:
        for setting, label, number in runs:
            seed = study_seed(options.seed, label, number)
            data, truth = setting.simulate(label, seed)
            fits = refit(data, setting.variants, options.seed, workers)
            together = [_together(fit, replace(joint, seed=seed), workers) for fit in fits if joint.pool or joint.share]
            own = [fit.label for fit in fits].index(label)
            versions = {SEPARATE: fits[own]} | {
                POOLED if joint.pool else SHARED: j.fit for j in together[own : own + 1]
            }
            place = {"paradigm": setting.name, "model": label, "study": number + 1}
            estimates += [paired(truth, fit, place | {"fit": kind}) for kind, fit in versions.items()]
            choices += [place | row for row in _choices(fits, together, options.criterion)]
            failed += sum(len(fit.failures) for fit in fits)
            rough += sum(not each.converged for each in together)
            advance()
    table = pd.concat(estimates, ignore_index=True)
    count = f"{studies:,} simulated {'study' if studies == 1 else 'studies'} of {counted(size, 'participant')}"
    notes = [f"For each model: {count}, with seed {options.seed}.", *notes, *failure_notes(failed, rough)]
    return RecoveryTables(accuracy(table), _confusion(choices, options.criterion), table, tuple(notes), failed)


def failure_notes(failed: int, rough: int) -> Iterator[str]:
    if failed:
        yield f"{counted(failed, 'fit')} of simulated people failed, and are in no figure here."
    if rough:
        yield f"{counted(rough, 'joint fit')} did not converge. Their estimates are counted as they stood."


def _together(fit: Fit, options: FitOptions, workers: Workers) -> Pooled | Shared:
    if options.pool:
        return pool(fit, options.seed, workers, options.covariate, formula=options.formula)
    return share(fit, options.share, options.seed, workers)


def paired(truth: pd.DataFrame, fit: Fit, labels: Row) -> pd.DataFrame:
    """A row for each participant and free parameter that has a true value."""
    names = [name for name in map(str, fit.free) if name in truth]
    columns = {
        "participant": np.tile(fit.study.participants, len(names)),
        "parameter": np.repeat(names, len(truth)),
        "true": truth[names].to_numpy(dtype=float).T.ravel(),
        "estimate": fit.table[names].to_numpy(dtype=float).T.ravel(),
    }
    return pd.DataFrame(labels | columns).dropna(subset="true")


def accuracy(estimates: pd.DataFrame) -> pd.DataFrame:
    """`relative_error` is the error over the SD between people: above 1, the mean is a better guess than the fit."""
    keys, rows = ["paradigm", "model", "fit", "parameter"], []
    for labels, own in estimates.dropna(subset="estimate").groupby(keys, sort=False):
        true, estimate = own["true"].to_numpy(), own["estimate"].to_numpy()
        error, varies = estimate - true, np.ptp(true) > 0
        rmse = np.sqrt(np.mean(error**2))
        rows.append(
            [
                *labels,
                len(true),
                true.mean(),
                true.std() if varies else 0.0,
                error.mean(),
                rmse,
                np.std(error**2) / (2 * rmse * np.sqrt(len(true))) if rmse else 0.0,
                rmse / true.std() if varies else np.nan,
                np.corrcoef(true, estimate)[0, 1] if varies and len(true) > 2 and np.ptp(estimate) > 0 else np.nan,
            ]
        )
    measures = ["n", "true_mean", "true_sd", "bias", "rmse", "rmse_se", "relative_error", "correlation"]
    return pd.DataFrame(rows, columns=keys + measures)


def _choices(fits: Sequence[Fit], together: Sequence[Pooled | Shared], criterion: str) -> Iterator[Row]:
    """For one study, how many participants each model won, and whether it won the study.

    Ties are split, as are leads within Monte Carlo error.
    """
    if len(fits) < 2:
        return
    values = np.column_stack([fit.table[criterion].to_numpy(dtype=float) for fit in fits])
    errors = np.column_stack([fit.table.get(f"{criterion}_error", np.zeros(len(values))) for fit in fits])
    is_fitted = np.isfinite(values).all(axis=1)
    values, errors = values[is_fitted], errors[is_fitted]
    totals = values.sum(axis=0)
    if together:
        totals = joint_comparison(together)["bic" if criterion == "bic" else "aic"].to_numpy()
    is_best = excess_beyond_error(np.vstack([values, totals]), np.vstack([errors, errors.sum(axis=0)])) <= 1e-6
    wins = is_best / np.maximum(is_best.sum(axis=1, keepdims=True), 1)
    for fit, own in zip(fits, wins.T, strict=True):
        yield {"chosen": fit.label, "participants": own[:-1].sum(), "of": len(values), "studies": own[-1]}


def _confusion(choices: list[Row], criterion: str) -> pd.DataFrame:
    if not choices:
        return pd.DataFrame()
    groups = pd.DataFrame(choices).groupby(["paradigm", "model", "chosen"], sort=False)
    columns = {
        "criterion": criterion,
        "n": groups["of"].sum(),
        "share": groups["participants"].sum() / groups["of"].sum(),
        "n_studies": groups.size(),
        "share_of_studies": groups["studies"].mean(),
    }
    return pd.DataFrame(columns).reset_index().rename(columns={"model": "true_model", "chosen": "chosen_model"})
