"""Differences between groups, and between the levels of a parameter that varies."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from motoradapt.analyses.fit.paper.sentences import contrasts_in_words
from motoradapt.analyses.fit.paper.tables import contrasts_table
from motoradapt.analyses.fit.statistic import Statistic, clearest
from motoradapt.base.errors import InputError
from motoradapt.base.tables import stacked
from motoradapt.base.workers import Workers
from motoradapt.inference.curves.contrasts import curve_contrasts
from motoradapt.inference.pooling import Pooled
from motoradapt.inference.statistics.contrasts import contrast_columns, contrast_table, permutations_for
from motoradapt.reporting.page import Block, Table
from motoradapt.reporting.typesetting.rich import Rich

_MOST_ON_SCREEN = 5


class Contrasts(Statistic):
    name, section, for_papers = "contrasts", "Contrasts", True

    def compute(self, workers: Workers) -> pd.DataFrame:
        findings, options = self.findings, self.findings.options
        columns = contrast_columns(findings.separate, options.contrast)
        if findings.curves:
            return stacked(curve_contrasts(each, columns) for each in findings.resampled)
        if not options.pool:
            return contrast_table(findings.separate, columns, options.seed)
        if between := [c for c in options.contrast if c != "group" and findings.study.is_per_person(c)]:
            raise InputError(
                f"The population's means depend on the group. To contrast '{between[0]}', "
                f"add --column group={between[0]}."
            )
        return stacked(each.contrasts for each in findings.joint if isinstance(each, Pooled))

    def brief(self) -> Iterator[Table]:
        """The best model's clearest differences, unless a formula's terms stand in their place."""
        if self.table.empty or (self.findings.options.formula and not self.findings.options.contrast):
            return
        label = self.findings.best.label
        own = self.findings.without_nuisance(self.table[self.table["model"] == label])
        shown, which = clearest(own, _MOST_ON_SCREEN)
        if len(shown):
            groups = ["group"] if "group" in shown and shown["group"].notna().any() else []
            table = shown[[*groups, "parameter", "first", "second", "difference", "lower", "upper", "p_adjusted"]]
            untested = shown["p"].isna()
            yield Table(
                table.assign(note=shown["note"].where(untested, "")) if untested.any() else table,
                f"Contrasts in {label} (second minus first{which and ', '}{which})",
            )

    def blocks(self) -> Iterator[Block]:
        if not self.table.empty:
            yield self.printed()
            yield Table(self.table, "With nuisance parameters and sample sizes (contrasts.csv)", folded=True)

    def printed(self) -> Table:
        return contrasts_table(self.findings, self.table)

    def results(self) -> Iterator[Rich | str]:
        if self._needs_resamples:
            yield "Differences between the estimates were not tested."
        yield from contrasts_in_words(self.findings, self.table)

    @property
    def _needs_resamples(self) -> bool:
        findings = self.findings
        return bool(findings.curves and not findings.resampled and contrast_columns(findings.separate, ()))

    def notes(self) -> Iterator[str]:
        findings = self.findings
        if self._needs_resamples:
            yield "For intervals and tests of the differences, add --intervals bootstrap."
        if findings.joint and findings.options.share and not self.table.empty:
            yield "Contrasts are of each participant's own fit, since sharing makes their estimates depend on others'."

    def methods(self) -> Iterator[str]:
        if not self.table.empty and self.findings.curves:
            yield (
                f"Differences were judged in {len(self.findings.resampled[0].theta):,} resamples of people within "
                "groups, by expanded percentiles (Hesterberg 2014), with Holm's adjustment within each model and "
                "factor, nuisance parameters aside."
            )
        elif not self.table.empty and not self.findings.options.pool:
            count = permutations_for(int(np.max(self.table[["n_first", "n_second"]])))
            yield (
                "Contrasts are mean differences with Welch or paired t intervals and Hedges's g. Their p values come "
                f"from up to {count:,} permutations of that t (sign flips for pairs), with Holm's adjustment within "
                "each model and factor, nuisance parameters aside."
            )
