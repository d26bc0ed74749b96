"""Zarahn's paired tests of the differences in AIC."""

from collections.abc import Iterator

import pandas as pd

from motoradapt.analyses.fit.statistic import Statistic
from motoradapt.base.arrays import Floats
from motoradapt.base.workers import Workers
from motoradapt.inference.statistics.comparison import pairwise_tests
from motoradapt.reporting.page import Block, Table


class Pairwise(Statistic):
    name, section = "pairwise", "Comparison"

    def compute(self, workers: Workers) -> pd.DataFrame:
        return pairwise_tests(self.findings.twins)

    def fit_columns(self, label: str) -> dict[str, Floats]:
        """Under least squares, the values that were compared are not otherwise saved."""
        twins = {twin.label: twin for twin in self.findings.twins}
        return (
            {"ml_aic": twins[label].table["aic"].to_numpy()} if self.findings.method == "ls" and len(twins) > 1 else {}
        )

    def blocks(self) -> Iterator[Block]:
        if not self.table.empty:
            caption = "Paired t tests of the maximum-likelihood AIC, first minus second, and their normality."
            yield Table(self.table, caption)

    def methods(self) -> Iterator[str]:
        if not self.table.empty:
            yield "AIC differences were tested by paired t tests, and their normality by Shapiro–Wilk tests."
            if self.findings.simulated:
                yield "The standard errors of those t tests included the Monte Carlo error."
