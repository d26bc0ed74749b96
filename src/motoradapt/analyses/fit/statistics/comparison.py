"""Tests between models."""

from motoradapt.analyses.fit.fitted import Fitted
from motoradapt.analyses.fit.statistic import Added
from motoradapt.base.errors import InputError, listed
from motoradapt.base.tables import stacked
from motoradapt.base.workers import Workers
from motoradapt.inference.statistics.comparison import pairwise_tests
from motoradapt.inference.statistics.likelihood_ratios import REPLICATES, nested_pairs, ratio_test


def add_pairwise(fitted: Fitted, workers: Workers, added: Added) -> None:
    """Zarahn's paired tests of the differences in AIC."""
    fits = fitted.by_likelihood
    added.tables["pairwise"] = table = pairwise_tests(fits)
    if len(fits) > 1 and fits[0] not in fitted.separate:
        # Under least squares, the values that were compared are not otherwise saved.
        added.fit_columns["ml_aic"] = {fit.label: fit.table["aic"].to_numpy() for fit in fits}
    if len(table):
        added.methods.append(
            "AIC differences were tested by paired t tests, and their normality by Shapiro–Wilk tests."
        )
        if any(fit.variant.model.simulation for fit in fits):
            added.methods.append("The standard errors of those t tests included the Monte Carlo error.")


def add_likelihood_ratios(fitted: Fitted, workers: Workers, added: Added) -> None:
    fits, options = fitted.by_likelihood, fitted.options
    if not options.likelihood_ratio:
        return
    if not (pairs := nested_pairs(fits)):
        raise InputError(
            f"--likelihood-ratio needs a model and a special case of it, but none of "
            f"{listed(f.label for f in fits)} contains another. Add one with --model or --variant."
        )
    count = options.replicates or REPLICATES
    added.tables["likelihood_ratios"] = stacked(ratio_test(*pair, count, options.seed, workers) for pair in pairs)
    added.methods.append(
        "Likelihood ratios of nested models, fitted to each participant alone by maximum likelihood, were tested "
        f"against {count} simulations of the simpler."
    )
