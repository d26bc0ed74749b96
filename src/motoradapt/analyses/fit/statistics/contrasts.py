"""Differences between groups, and between the levels of a parameter that varies."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from motoradapt.analyses.fit.statistic import Statistic
from motoradapt.base.errors import InputError
from motoradapt.base.tables import stacked
from motoradapt.base.workers import Workers
from motoradapt.inference.curves.contrasts import curve_contrasts
from motoradapt.inference.statistics.contrasts import contrast_columns, contrast_table, permutations_for
from motoradapt.reporting.findings import Claim, Finding, Standing
from motoradapt.reporting.typesetting.rich import rich


class Contrasts(Statistic):
    name = "contrasts"

    def compute(self, workers: Workers) -> pd.DataFrame:
        fitted, options = self.fitted, self.fitted.options
        columns = contrast_columns(fitted.separate, options.contrast)
        if fitted.curves:
            return stacked(curve_contrasts(each, columns) for each in fitted.resampled)
        if not options.pool:
            return contrast_table(fitted.separate, columns, options.seed)
        if between := [c for c in options.contrast if c != "group" and fitted.study.is_per_person(c)]:
            raise InputError(
                f"The population's means depend on the group. To contrast '{between[0]}', "
                f"add --column group={between[0]}."
            )
        return stacked(each.contrasts for each in fitted.pooled)

    @property
    def _needs_resamples(self) -> bool:
        fitted = self.fitted
        return bool(fitted.curves and not fitted.resampled and contrast_columns(fitted.separate, ()))

    def findings(self) -> Iterator[Finding]:
        if self._needs_resamples:
            yield Finding(
                Claim.DIFFERENCE, rich("Differences between the estimates were not tested."), Standing.UNTESTED
            )

    def notes(self) -> Iterator[str]:
        if self._needs_resamples:
            yield "For intervals and tests of the differences, add --intervals bootstrap."

    def methods(self) -> Iterator[str]:
        if not self.table.empty and self.fitted.curves:
            yield (
                f"Differences were judged in {len(self.fitted.resampled[0].theta):,} resamples of people within "
                "groups, by expanded percentiles (Hesterberg 2014), with Holm's adjustment within each model and "
                "factor, nuisance parameters aside."
            )
        elif not self.table.empty and not self.fitted.options.pool:
            count = permutations_for(int(np.max(self.table[["n_first", "n_second"]])))
            yield (
                "Contrasts are mean differences with Welch or paired t intervals and Hedges's g. Their p values come "
                f"from up to {count:,} permutations of that t (sign flips for pairs), with Holm's adjustment within "
                "each model and factor, nuisance parameters aside."
            )
