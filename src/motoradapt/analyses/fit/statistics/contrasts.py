"""Differences between groups, and between the levels of a parameter that varies."""

import numpy as np

from motoradapt.analyses.fit.fitted import Fitted
from motoradapt.analyses.fit.statistic import Added
from motoradapt.base.errors import InputError
from motoradapt.base.tables import stacked
from motoradapt.base.workers import Workers
from motoradapt.inference.curves.contrasts import curve_contrasts
from motoradapt.inference.statistics.contrasts import contrast_columns, contrast_table, permutations_for
from motoradapt.reporting.findings import Claim, Finding, Standing
from motoradapt.reporting.typesetting.rich import rich


def add_contrasts(fitted: Fitted, workers: Workers, added: Added) -> None:
    options, method = fitted.options, ""
    columns = contrast_columns(fitted.separate, options.contrast)
    if fitted.resampled:
        table = stacked(curve_contrasts(each, columns) for each in fitted.resampled)
        method = (
            f"Differences were judged in {len(fitted.resampled[0].theta):,} resamples of people within groups, by "
            "expanded percentiles (Hesterberg 2014), with Holm's adjustment within each model and factor, nuisance "
            "parameters aside."
        )
    elif fitted.curves:
        if columns:
            text = rich("Differences between the estimates were not tested.")
            added.findings.append(Finding(Claim.DIFFERENCE, text, Standing.UNTESTED))
            added.notes.append("For intervals and tests of the differences, add --intervals bootstrap.")
        return
    elif options.pool:
        if between := [c for c in options.contrast if c != "group" and fitted.study.is_per_person(c)]:
            raise InputError(
                f"The population's means depend on the group. To contrast '{between[0]}', "
                f"add --column group={between[0]}."
            )
        table = stacked(each.contrasts for each in fitted.pooled)
    elif len(table := contrast_table(fitted.separate, columns, options.seed)):
        count = permutations_for(int(np.max(table[["n_first", "n_second"]])))
        method = (
            "Contrasts are mean differences with Welch or paired t intervals and Hedges's g. Their p values come "
            f"from up to {count:,} permutations of that t (sign flips for pairs), with Holm's adjustment within "
            "each model and factor, nuisance parameters aside. Where all permutations were taken and the observed t "
            "was the largest, any smaller p of the t distribution was used."
        )
    added.tables["contrasts"] = table
    if method and len(table):
        added.methods.append(method)
