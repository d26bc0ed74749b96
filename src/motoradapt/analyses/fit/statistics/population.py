"""The population of a pooled fit, or the shared values of a joint one."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from motoradapt.analyses.fit.findings import Findings
from motoradapt.analyses.fit.options import FitOptions
from motoradapt.analyses.fit.paper.tables import population_table
from motoradapt.analyses.fit.statistic import Statistic
from motoradapt.analyses.fit.wording import MOST_COLUMNS
from motoradapt.base.arrays import Floats
from motoradapt.base.numbers import counted, short
from motoradapt.base.tables import stacked
from motoradapt.base.workers import Workers
from motoradapt.inference.pooling import Pooled, Shared, joint_comparison
from motoradapt.reporting.page import Block, Items, Table, Text
from motoradapt.reporting.typesetting import labels

_POOLED = (
    "Each participant is taken as one of a population, whose means and spreads are estimated from everyone's data. "
    "Estimates that a person's own trials barely determine move toward their group's mean. They are then too alike "
    "to put into a t test, so differences are tested in the population model."
)
_SHARED = "Some parameters have one value for everyone, or for each group, and all were fitted jointly."


class Population(Statistic):
    name, section, for_papers = "population", "Population", True

    @classmethod
    def is_asked_for(cls, options: FitOptions) -> bool:
        return bool(options.pool or options.share) and not options.group_mean

    def compute(self, workers: Workers) -> pd.DataFrame:
        return stacked(joint.population for joint in self.findings.joint)

    def notes(self) -> list[str]:
        """Of the best model. The report has every model's."""
        return [note for joint in self._leading for note in joint.notes]

    def methods(self) -> list[str]:
        return list(dict.fromkeys(sentence for joint in self.findings.joint for sentence in joint.method))

    def printed(self) -> Table:
        return population_table(self.findings, self.table)

    def results(self) -> Iterator[str]:
        for each in (each for each in self._pooled if each.fit.label == self.findings.best.label):
            if outside := int((self.fit_columns(each.fit.label).get("in_population", np.ones(1)) < 0.5).sum()):
                yield f"The population left out {outside:,} of {counted(len(each.fit.table), 'participant')}."

    def warnings(self) -> list[str]:
        shown = (each for each in self.findings.joint if each in self._leading or not each.converged)
        return [warning for each in shown for warning in each.warnings]

    def fit_columns(self, label: str) -> dict[str, Floats]:
        pooled = next((each for each in self._pooled if each.fit.label == label), None)
        return {} if pooled is None else {"in_population": pooled.membership}

    @property
    def _pooled(self) -> list[Pooled]:
        return [each for each in self.findings.joint if isinstance(each, Pooled)]

    @property
    def _leading(self) -> list[Pooled | Shared]:
        """The best model, or the others if that one has nothing in common between people."""
        best = [each for each in self.findings.joint if each.fit.label == self.findings.best.label]
        return best if len(best[0].population) else self.findings.joint

    def brief(self) -> Iterator[Table]:
        for each in self._leading:
            if isinstance(each, Pooled):
                yield from _brief_population(each.fit.label, self.findings.without_nuisance(each.population))
            elif len(each.population):
                shown = each.population[["parameter", "term", "estimate", "lower", "upper", "flags"]]
                yield Table(_without_blanks(shown), f"Shared values of {each.fit.label}, with 95% intervals")

    def blocks(self) -> Iterator[Block]:
        results, is_pooled = self.findings.joint, self.findings.options.pool
        yield Text(_POOLED if is_pooled else _SHARED)
        if said := [text for each in results for text in each.warnings] + [n for r in results for n in r.notes]:
            yield Items(said)
        if len(results) > 1 and self.findings.method == "ml":
            basis = (
                "marginal likelihood, with each person's parameters integrated out" if is_pooled else "joint likelihood"
            )
            table = joint_comparison(results).drop(columns=["weight_aic", "weight_bic"])
            yield Table(table, f"The models by their {basis}. Lower criteria are better.")
        for result in results:
            if len(result.population):
                yield from _tables(result, self.findings)


def _without_blanks(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[:, (table.notna() & (table != "")).any()]


def _brief_population(label: str, rows: pd.DataFrame) -> Iterator[Table]:
    """A row for each rate, with a column for each group's mean. Without groups there is room for the SD."""
    if rows.empty:
        return
    groups = rows.loc[rows["term"].str.startswith("mean["), "term"].unique()
    terms = list(groups) if 1 < len(groups) <= MOST_COLUMNS else ["mean", "sd"]
    cells = rows.assign(cell=[*map(_with_interval, rows["estimate"], rows["lower"], rows["upper"])])
    table = cells.pivot(index="parameter", columns="term", values="cell").loc[rows["parameter"].unique(), terms]
    yield Table(table.rename_axis(columns=None).reset_index(), f"Population of {label}, with 95% intervals")


def _with_interval(estimate: float, lower: float, upper: float) -> str:
    return short(estimate) + ("" if pd.isna(lower) else f" ({short(lower)} to {short(upper)})")


def _tables(result: Pooled | Shared, findings: Findings) -> list[Table]:
    label, table = result.fit.label, result.population.drop(columns=["model", "se"])
    if isinstance(result, Shared):
        return [Table(table.drop(columns="p"), f"{label}: shared values, with 95% intervals.")]
    rates = findings.without_nuisance(table.assign(term=table["term"].map(labels.label)))
    is_level, is_slope = (table["term"][rates.index].str.match(pattern) for pattern in ("mean|sd", "slope"))
    found = [
        (rates[is_level].drop(columns="p"), "means, and SDs between people of one group, with 95% intervals", False),
        (rates[is_slope], "change in the mean for each unit of a covariate", False),
        (table.drop(index=rates.index), "bias, noise and other nuisance parameters", True),
    ]
    return [Table(_without_blanks(rows), f"{label}: {what}.", folded) for rows, what, folded in found if len(rows)]
