"""Tests between models."""

from collections.abc import Iterator

import pandas as pd

from motoradapt.analyses.fit.options import FitOptions
from motoradapt.analyses.fit.statistic import Statistic
from motoradapt.base.arrays import Floats
from motoradapt.base.errors import InputError, listed
from motoradapt.base.tables import stacked
from motoradapt.base.workers import Workers
from motoradapt.inference.statistics.comparison import pairwise_tests
from motoradapt.inference.statistics.likelihood_ratios import REPLICATES, nested_pairs, ratio_test


class Pairwise(Statistic):
    """Zarahn's paired tests of the differences in AIC."""

    name = "pairwise"

    def compute(self, workers: Workers) -> pd.DataFrame:
        return pairwise_tests(self.fitted.by_likelihood)

    def fit_columns(self, label: str) -> dict[str, Floats]:
        """Under least squares, the values that were compared are not otherwise saved."""
        refits = {fit.label: fit for fit in self.fitted.by_likelihood if fit not in self.fitted.separate}
        return {"ml_aic": refits[label].table["aic"].to_numpy()} if len(refits) > 1 else {}

    def methods(self) -> Iterator[str]:
        if not self.table.empty:
            yield "AIC differences were tested by paired t tests, and their normality by Shapiro–Wilk tests."
            if any(fit.variant.model.simulation for fit in self.fitted.separate):
                yield "The standard errors of those t tests included the Monte Carlo error."


class LikelihoodRatios(Statistic):
    name = "likelihood_ratios"

    @classmethod
    def is_asked_for(cls, options: FitOptions) -> bool:
        if options.likelihood_ratio and options.group_mean:
            raise InputError(
                "--likelihood-ratio needs fits of participants, since a mean curve's residuals are not independent. "
                "Leave it out: with --group-mean, models are compared by how well they predict people left out."
            )
        return options.likelihood_ratio

    def compute(self, workers: Workers) -> pd.DataFrame:
        fits, options = self.fitted.by_likelihood, self.fitted.options
        if not (pairs := nested_pairs(fits)):
            raise InputError(
                f"--likelihood-ratio needs a model and a special case of it, but none of "
                f"{listed(f.label for f in fits)} contains another. Add one with --model or --variant."
            )
        return stacked(ratio_test(*pair, options.replicates or REPLICATES, options.seed, workers) for pair in pairs)

    def methods(self) -> Iterator[str]:
        yield (
            "Likelihood ratios of nested models, fitted to each participant alone by maximum likelihood, were tested "
            f"against {self.table['replicates'].iloc[0]} simulations of the simpler."
        )
