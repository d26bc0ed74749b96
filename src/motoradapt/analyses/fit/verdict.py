"""Which model the data favour, and how clearly. It is decided here, and worded for the screen and for a paper."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from motoradapt.analyses.fit.findings import Findings
from motoradapt.inference.statistics.comparison import best_row, doubt, indistinguishable

_TIE = 2.0
"""A smaller difference in AIC is less than one parameter's worth."""


@dataclass(frozen=True, eq=False)
class Lead:
    """The comparison's best row by one criterion and its rival, their difference, and what Monte Carlo error explains.

    The rival is the next best, unless that is beaten and a model further behind is within its own error of the best.
    """

    first: "pd.Series[Any]"
    second: "pd.Series[Any]"
    size: float
    doubt: float
    is_tied: bool

    @classmethod
    def by(cls, table: pd.DataFrame, prefix: str, criterion: str) -> "Lead":
        first, *others = _ranked(table, column := f"{prefix}delta_{criterion}")
        leads = []
        for row in others:
            unsure = doubt(first, row, prefix + criterion)
            leads.append(cls(first, row, row[column], unsure, row[column] < max(_TIE * (criterion == "aic"), unsure)))
        return next((lead for lead in leads if lead.is_tied), leads[0])


@dataclass(frozen=True)
class Inseparable:
    """The two best models, between which no fit to these data could choose."""

    models: list[str]


@dataclass(frozen=True, eq=False)
class ByPrediction:
    """Of mean curves. `lead` is in the error on people left out, with its limits. `beaten` are clearly worse."""

    first: str
    second: str
    lead: tuple[float, ...]
    beaten: list[str]

    @property
    def is_clear(self) -> bool:
        return self.second in self.beaten


@dataclass(frozen=True, eq=False)
class ByCriteria:
    """Of the fits by maximum likelihood. `won` is for how many of the `people` AIC's first model is the best."""

    aic: Lead
    bic: Lead
    won: int
    people: int


def verdict_of(findings: Findings) -> Inseparable | ByPrediction | ByCriteria | None:
    """Between two or more models. There is none where nothing valid compares them."""
    table, prefix = findings.comparison, "ml_" if findings.method == "ls" else ""
    rest = table.drop(index=best_row(table)).reset_index()
    if indistinguishable(leading := [findings.best, findings.separate[rest["index"][best_row(rest)]]]):
        return Inseparable([fit.label for fit in leading])
    if "left_out_mse" in table:
        first, *others = _ranked(table, "left_out_mse")
        second = next((row for row in others if row["delta_left_out_lower"] <= 0), others[0])
        lead = tuple(second[f"delta_left_out{end}"] for end in ("", "_lower", "_upper"))
        return ByPrediction(first.model, second.model, lead, list(table["model"][table["delta_left_out_lower"] > 0]))
    if f"{prefix}delta_aic" not in table:
        return None
    aic, bic = (Lead.by(table, prefix, criterion) for criterion in ("aic", "bic"))
    return ByCriteria(aic, bic, aic.first[f"{prefix}won_aic"], aic.first["n_participants"])


def joint_lead(findings: Findings) -> Lead | None:
    """In the AIC of the pooled or shared fits, if those are by maximum likelihood and every model has one."""
    table, prefix = findings.comparison, "marginal_" if findings.options.pool else "joint_"
    is_known = f"{prefix}delta_aic" in table and table[f"{prefix}delta_aic"].notna().all()
    return Lead.by(table, prefix, "aic") if is_known and findings.method == "ml" else None


def _ranked(table: pd.DataFrame, column: str) -> list["pd.Series[Any]"]:
    return [row for _, row in table.sort_values(column, kind="stable").iterrows()]
