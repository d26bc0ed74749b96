"""The functions that make results."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import KW_ONLY, replace

import pandas as pd

from motoradapt.analyses.fit.assembly import Assembly
from motoradapt.analyses.fit.fitted import fit_all
from motoradapt.analyses.fit.options import FitOptions
from motoradapt.analyses.fit.recipe import Recipe
from motoradapt.analyses.fit.result import Result
from motoradapt.analyses.fit.statistic import Added
from motoradapt.analyses.fit.statistics import STATISTICS
from motoradapt.analyses.inputs import files_behind
from motoradapt.base.converters import several
from motoradapt.base.errors import InputError
from motoradapt.base.options import FilePath
from motoradapt.base.signatures import called_with
from motoradapt.base.workers import Workers, open_workers
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.pipeline import Readable
from motoradapt.inference.curves.comparison import curve_comparison, leave_out
from motoradapt.inference.curves.joint import fit_together
from motoradapt.inference.fitting.merging import check_defaults_suit
from motoradapt.inference.fitting.run import check_scale_is_shown, read_for_fitting, with_scale
from motoradapt.inference.fitting.twins import by_likelihood
from motoradapt.inference.fitting.variants import (
    ModelChoice,
    model_choices,
    noise_to_record,
    one_spelling,
    requested_variants,
)
from motoradapt.inference.statistics.comparison import check_same_trials, comparison_table


class FitArguments(ReadOptions, FitOptions, kw_only=False):
    data: Readable
    models: ModelChoice = None
    _: KW_ONLY
    model: ModelChoice = None
    checkpoints: FilePath | None = None


@called_with(FitArguments)
def fit(arguments: FitArguments) -> Result:
    """Fit models to each participant, and compare them.

    Parameters
    ----------
    data : Data, or anything that `read` takes
    models, model : str, Model or a list of them
        Built-in names, `FILE.py:NAME` or your own (default: single-state and two-rate).
    checkpoints : path
        A folder for finished work, so that an interrupted call continues where it stopped.

    Returns
    -------
    Result
        With tables such as `.fits` and `.comparison`, and with `.plot()` and `.save(folder)`.

    Examples
    --------
    >>> data = ma.simulate("single-state", "washout", {"b": 0.2, "sd_output": 1}, participants=3)
    >>> ma.fit(data, "single-state", fix={"bias": 0}).fits["b"].round(1).tolist()
    [0.2, 0.2, 0.2]
    """
    options, models = arguments.only(FitOptions), one_spelling(arguments.models, arguments.model)
    options = replace(options, noise=noise_to_record(requested_variants(models, options), options) or options.noise)
    data = read_for_fitting(arguments.data, models, options, arguments.only(ReadOptions))
    check_scale_is_shown(options, data)
    if not models and not options.variant and options.preset != "zarahn":
        check_defaults_suit(data.table)
    options = with_scale(options, data)
    variants = requested_variants(models, options)
    recipe = Recipe.of(data, model_choices(models, options), options)
    with open_workers(options, arguments.checkpoints) as workers:
        fitted, added = fit_all(data, variants, options, workers), Added()
        for add in STATISTICS:
            add(fitted, workers, added)
    parts = Assembly(fitted, added, recipe)
    result = Result(parts.record, parts.account, fitted)
    return result.made_from(files_behind(arguments.data, data, models, [own.model for own in options.variant.values()]))


def compare(*results: Result | Sequence[Result]) -> pd.DataFrame:
    """Compare models from separate calls of `fit`. It is refused unless they scored the same trials.

    Parameters
    ----------
    *results : Result
        Where two hold a model of the same name, each gets its result's number, as in `two-rate (2)`.

    Returns
    -------
    DataFrame
        A row per model, as in `Result.comparison`.

    Examples
    --------
    >>> data = ma.simulate("single-state", "washout", {"b": 0.2, "sd_output": 1})
    >>> ma.compare(ma.fit(data, "single-state"), ma.fit(data, "single-state", fix={"a": 1}))["model"].tolist()
    ['single-state (1)', 'single-state (2)']
    """
    records = [result.record for given in results for result in several(given)]
    if not (each := [(number, record, label) for number, record in enumerate(records, 1) for label in record.labels]):
        raise InputError("Give compare the results of one or more calls of fit.")
    uses = Counter(label for *_, label in each)
    labels = [label if uses[label] == 1 else f"{label} ({number})" for number, _, label in each]
    fits, seed, workers = [record.own_fit(label) for _, record, label in each], records[0].options.seed, Workers(None)
    check_same_trials(fits)
    if all(fit.study.individuals for fit in fits):
        curves = [fit_together(fit, record.options.share, seed) for fit, (_, record, _) in zip(fits, each, strict=True)]
        return curve_comparison(curves, leave_out(curves, seed, workers), ()).assign(model=labels)
    # Least squares overstates the evidence, so its fits are judged as `fit` judges them. Mean curves cannot be.
    refits = [by_likelihood(fit, seed, workers) for fit in fits if not any(r.options.group_mean for r in records)]
    return comparison_table(fits, refits).assign(model=labels)
