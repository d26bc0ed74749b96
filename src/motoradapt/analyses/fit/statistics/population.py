"""The population of a pooled fit, with its effects and correlations, or the shared values of a joint one."""

import numpy as np

from motoradapt.analyses.fit.fitted import Fitted
from motoradapt.analyses.fit.statistic import Added
from motoradapt.base.numbers import counted
from motoradapt.base.tables import stacked
from motoradapt.base.workers import Workers
from motoradapt.inference.pooling import Pooled
from motoradapt.reporting.findings import advice, description


def add_population(fitted: Fitted, workers: Workers, added: Added) -> None:
    if not (joint := fitted.joint):
        return
    added.tables["population"] = stacked(each.population for each in joint)
    added.methods.extend(dict.fromkeys(sentence for each in joint for sentence in each.method))
    # The favoured models are described with any that failed, or all if those have nothing in common between people.
    described = [each for each in joint if each.fit.label in fitted.verdict.favoured or not each.converged]
    for each in described if any(len(each.population) for each in described) else joint:
        added.notes.extend(each.notes)
        added.findings.extend(map(advice, each.warnings))
        if isinstance(each, Pooled) and (outside := int(np.sum(each.membership < 0.5))):
            everyone = counted(len(fitted.study.participants), "participant")
            text = f"The population of {each.fit.label} left out {outside:,} of {everyone}."
            added.findings.append(description(text))
    if not (pooled := fitted.pooled):
        return
    added.fit_columns["in_population"] = {each.fit.label: each.membership for each in pooled}
    added.tables["effects"] = stacked(each.effects for each in pooled)
    if len(added.tables["effects"]):
        added.methods.append(
            "Each term was tested by a Wald F test on estimated marginal means (type III), in the parameter's own "
            "units and at the covariates' means, with Holm's adjustment over the learning parameters."
        )
    added.tables["correlations"] = stacked(each.correlations for each in pooled)
    if len(added.tables["correlations"]):
        added.methods.append(
            "Partial correlations with covariates came from the population's slope and residual SD, and so allow "
            "for the error of estimation. Their intervals are Fieller's, and their p values those of the slopes."
        )
