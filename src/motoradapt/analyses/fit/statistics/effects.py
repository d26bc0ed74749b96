"""The terms of a population's formula, and the correlations of its rates with covariates."""

from collections.abc import Iterator

import pandas as pd

from motoradapt.analyses.fit.options import FitOptions
from motoradapt.analyses.fit.paper.sentences import correlations_in_words, effects_in_words
from motoradapt.analyses.fit.paper.tables import correlations_table, effects_table
from motoradapt.analyses.fit.statistic import Statistic, clearest
from motoradapt.base.tables import stacked
from motoradapt.base.workers import Workers
from motoradapt.inference.pooling import Pooled
from motoradapt.reporting.page import Block, Table
from motoradapt.reporting.typesetting.rich import Rich

_MOST_ON_SCREEN = 4


class Effects(Statistic):
    name, section, for_papers = "effects", "Effects", True

    @classmethod
    def is_asked_for(cls, options: FitOptions) -> bool:
        return bool(options.formula)

    def compute(self, workers: Workers) -> pd.DataFrame:
        return stacked(each.effects for each in self.findings.joint if isinstance(each, Pooled))

    def brief(self) -> Iterator[Table]:
        label = self.findings.best.label
        tests = self.findings.without_nuisance(self.table[(self.table["model"] == label) & self.table["f"].notna()])
        if len(tests):
            table = tests.pivot(index="parameter", columns="term", values="p_adjusted")
            table = table.loc[tests["parameter"].unique(), tests["term"].unique()].rename_axis(columns=None)
            caption = f"Terms in {label}: p, adjusted for the rates tested (effects.csv has the estimates)"
            yield Table(table.reset_index(allow_duplicates=True), caption)

    def blocks(self) -> Iterator[Block]:
        rates = self.findings.without_nuisance(self.table)
        if len(rates):
            yield self.printed()
        if len(nuisance := self.table.drop(index=rates.index)):
            yield Table(nuisance.drop(columns="p_adjusted"), "Effects on nuisance parameters", folded=True)

    def printed(self) -> Table:
        return effects_table(self.findings, self.table)

    def results(self) -> Iterator[Rich]:
        if len(self.table):
            yield from effects_in_words(self.findings, self.table)

    def methods(self) -> Iterator[str]:
        if len(self.table):
            yield (
                "Each term was tested by a Wald F test on estimated marginal means (type III), in the parameter's own "
                "units and at the covariates' means, with Holm's adjustment over the learning parameters."
            )


class Correlations(Statistic):
    name, section, for_papers = "correlations", "Effects", True

    @classmethod
    def is_asked_for(cls, options: FitOptions) -> bool:
        return bool(options.formula or options.covariate)

    def compute(self, workers: Workers) -> pd.DataFrame:
        return stacked(each.correlations for each in self.findings.joint if isinstance(each, Pooled))

    def brief(self) -> Iterator[Table]:
        own = self.table[self.table["model"] == self.findings.best.label]
        shown, which = clearest(own, _MOST_ON_SCREEN)
        if len(shown):
            table = shown[["parameter", "covariate", "r", "lower", "upper", "p_adjusted"]]
            yield Table(table, f"Correlations, allowing for the error of estimation{which and f' ({which})'}")

    def blocks(self) -> Iterator[Block]:
        if len(self.table):
            yield self.printed()

    def printed(self) -> Table:
        return correlations_table(self.findings, self.table)

    def results(self) -> Iterator[Rich]:
        """With a formula, the same tests are told as its effects."""
        if len(self.table) and not self.findings.options.formula:
            yield from correlations_in_words(self.findings, self.table)

    def methods(self) -> Iterator[str]:
        if len(self.table):
            yield (
                "Partial correlations with covariates came from the population's slope and residual SD, and so allow "
                "for the error of estimation. Their intervals are Fieller's, and their p values those of the slopes."
            )
