"""Whether people's estimates can rank them."""

from collections.abc import Iterator

import numpy as np

from motoradapt.analyses.fit.fitted import Fitted
from motoradapt.analyses.fit.statistic import Added
from motoradapt.base.tables import stacked
from motoradapt.base.text import and_list
from motoradapt.base.workers import Workers
from motoradapt.inference.statistics.reliability import METHOD, reliability_table, too_noisy_to_rank
from motoradapt.inference.statistics.summary import objection_to
from motoradapt.reporting.findings import Claim, Finding, advice
from motoradapt.reporting.typesetting.digits import fixed
from motoradapt.reporting.typesetting.labels import symbol
from motoradapt.reporting.typesetting.rich import in_a_list, marked


def add_reliability(fitted: Fitted, workers: Workers, added: Added) -> None:
    if not (options := fitted.options).reliability:
        return
    table = stacked(reliability_table(fit, options.pool, options.seed, workers) for fit in fitted.separate)
    added.tables["reliability"] = table
    added.methods.extend([METHOD] if len(table) else [])
    measured = table[table["model"].isin(fitted.verdict.favoured)].dropna(subset="reliability")
    for (label, whose), rows in measured.groupby(["model", "estimates"], sort=False):
        values = rows[["parameter", "reliability", "lower", "upper"]].to_numpy()
        each = (marked("{} ({} to {}) for {}", *(fixed(x, 2) for x in own), symbol(name)) for name, *own in values)
        template = "The split-half reliability (95% CI) of people's {} estimates in {} was {}."
        evidence = dict(zip(rows["parameter"], rows["reliability"].tolist(), strict=True))
        text = marked(template, str(whose), str(label), in_a_list(each))
        added.findings.append(Finding(Claim.ESTIMATE, text, about={"model": str(label)}, evidence=evidence))


def too_noisy(fitted: Fitted) -> Iterator[Finding]:
    """Where reliability was not measured, the standard errors of separate fits still show where it is poor."""
    if fitted.options.reliability or fitted.joint:
        return
    fit = next(fit for fit in fitted.separate if fit.label == fitted.verdict.favoured[0])
    everyone = np.ones(len(fit.study.participants), dtype=bool)
    if names := [str(key) for key in too_noisy_to_rank(fit) if not objection_to(fit, key, everyone)]:
        warning = (
            f"Single people's estimates of {and_list(names)} are too noisy to rank them, or to correlate with "
            "other measures. --pool helps, and --reliability measures how well they repeat."
        )
        yield advice(warning, Claim.TOO_NOISY_TO_RANK, {"model": fit.label, "parameters": ",".join(names)})
