"""Whether people's estimates can rank them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from motoradapt.analyses.fit.options import FitOptions
from motoradapt.analyses.fit.statistic import Statistic
from motoradapt.base.errors import InputError
from motoradapt.base.tables import stacked
from motoradapt.base.text import and_list
from motoradapt.base.workers import Workers
from motoradapt.inference.statistics.reliability import METHOD, reliability_table, too_noisy_to_rank
from motoradapt.inference.statistics.summary import objection_to
from motoradapt.reporting.findings import Claim, Finding, advice
from motoradapt.reporting.typesetting.digits import fixed
from motoradapt.reporting.typesetting.labels import symbol
from motoradapt.reporting.typesetting.rich import in_a_list, marked


class Reliability(Statistic):
    """It is measured on request. Otherwise the standard errors still show where it is poor."""

    name = "reliability"

    @classmethod
    def is_asked_for(cls, options: FitOptions) -> bool:
        if options.reliability and (options.group_mean or options.share):
            raise InputError(
                "--reliability asks whether people's own estimates repeat, and mean curves or shared values are not "
                "their own. Leave out --reliability, or --group-mean and --share."
            )
        return not options.group_mean

    def compute(self, workers: Workers) -> pd.DataFrame:
        options, fits = self.fitted.options, self.fitted.separate
        return stacked(
            reliability_table(fit, options.pool, options.seed, workers) for fit in fits if options.reliability
        )

    def methods(self) -> list[str]:
        return [METHOD] if len(self.table) else []

    def findings(self) -> Iterator[Finding]:
        favoured = self.fitted.verdict.favoured
        if len(self.table):
            measured = self.table[self.table["model"].isin(favoured)].dropna(subset="reliability")
            for (label, whose), rows in measured.groupby(["model", "estimates"], sort=False):
                values = rows[["parameter", "reliability", "lower", "upper"]].to_numpy()
                each = (
                    marked("{} ({} to {}) for {}", *(fixed(x, 2) for x in own), symbol(name)) for name, *own in values
                )
                template = "The split-half reliability (95% CI) of people's {} estimates in {} was {}."
                evidence = dict(zip(rows["parameter"], rows["reliability"].tolist(), strict=True))
                text = marked(template, str(whose), str(label), in_a_list(each))
                yield Finding(Claim.ESTIMATE, text, about={"model": str(label)}, evidence=evidence)
            return
        fit = next(fit for fit in self.fitted.separate if fit.label == favoured[0])
        everyone = np.ones(len(fit.study.participants), dtype=bool)
        noisy = [] if self.fitted.joint else too_noisy_to_rank(fit)
        if names := [str(key) for key in noisy if not objection_to(fit, key, everyone)]:
            warning = (
                f"Single people's estimates of {and_list(names)} are too noisy to rank them, or to correlate with "
                "other measures. --pool helps, and --reliability measures how well they repeat."
            )
            yield advice(warning, Claim.TOO_NOISY_TO_RANK, {"model": fit.label, "parameters": ",".join(names)})
