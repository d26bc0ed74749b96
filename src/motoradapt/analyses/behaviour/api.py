"""`describe`, as users call it."""

from collections.abc import Iterable
from dataclasses import KW_ONLY

import pandas as pd

from motoradapt.analyses.behaviour.analysis import Description, has_models
from motoradapt.analyses.behaviour.findings import findings_of
from motoradapt.analyses.behaviour.methods import methods_of
from motoradapt.analyses.behaviour.options import BehaviourOptions, DescribeOptions
from motoradapt.analyses.behaviour.result import Behaviour
from motoradapt.analyses.fit.options import FitOptions
from motoradapt.analyses.fit.recipe import Recipe
from motoradapt.analyses.inputs import files_behind
from motoradapt.analyses.quantities import labelled
from motoradapt.base.numbers import counted
from motoradapt.base.signatures import called_with
from motoradapt.data.reading.data import Data
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.pipeline import Readable
from motoradapt.inference.fitting.run import read_for_fitting, with_scale
from motoradapt.inference.fitting.variants import ModelChoice, model_choices, one_spelling
from motoradapt.inference.options import EstimationOptions
from motoradapt.reporting.findings import Account, Finding

_MOST_FILES_NAMED = 6


class DescribeArguments(ReadOptions, DescribeOptions, kw_only=False):
    data: Readable
    models: ModelChoice = None
    _: KW_ONLY
    model: ModelChoice = None


@called_with(DescribeArguments)
def describe(arguments: DescribeArguments) -> Behaviour:
    """Measure each participant's behaviour without a model, and test the measures.

    Parameters
    ----------
    data : Data, or anything that `read` takes
    models, model : str, Model or a list of them
        Also fit these, and test whether each gives the measures that were observed.

    Returns
    -------
    Behaviour
        With tables such as `.measures`, `.anova`, `.tests` and `.clusters`, and with `.plot()` and `.save(folder)`.

    Examples
    --------
    >>> data = ma.simulate("single-state", "40 at 0, 80 at 30, 20 dark", {"b": 0.2, "sd_output": 2}, participants=6)
    >>> ma.describe(data).windows["measure"].tolist()
    ['baseline', 'early', 'late', 'aftereffect']
    """
    options, models = arguments.only(DescribeOptions), one_spelling(arguments.models, arguments.model)
    data = read_for_fitting(arguments.data, models, options, arguments.only(ReadOptions))
    options = with_scale(options, data) if has_models(models, options) else options
    chosen = model_choices(models, options) if models else []
    recipe = Recipe.of(data, chosen, options.only(EstimationOptions).only(FitOptions), options.only(BehaviourOptions))
    found = Description.of(data, models, options)
    tables = labelled(found.tables, data.simulated)
    account = account_of("Measures of behaviour", data, tables, findings_of(found), found.notes, methods_of(found))
    result = Behaviour(tables, account, found.details).made_by(recipe, data.table)
    return result.made_from(files_behind(arguments.data, data, models, [own.model for own in options.variant.values()]))


def account_of(
    title: str,
    data: Data,
    tables: dict[str, pd.DataFrame],
    findings: Iterable[Finding],
    notes: Iterable[str],
    methods: Iterable[str],
) -> Account:
    files = [source.path.name for source in data.sources]
    return Account(
        title=title + " (simulated data)" * data.simulated,
        subtitle=", ".join([counted(len(tables["measures"]), "participant"), *files[:_MOST_FILES_NAMED]]),
        is_simulated=data.simulated,
        findings=list(findings),
        notes=list(dict.fromkeys(notes)),
        methods=list(methods),
        has_failures="fits" in tables and bool(tables["fits"]["log_likelihood"].isna().any()),
    )
