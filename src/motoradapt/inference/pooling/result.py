"""A model that was fitted to everyone at once, and the comparison of such models."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.pooling.tables import POPULATION_COLUMNS
from motoradapt.inference.statistics.comparison import criteria_columns
from motoradapt.inference.statistics.summary import summary_table


@dataclass(frozen=True, eq=False)
class Joint:
    """`fit` has the joint estimates, and `unpooled` everyone's own. `n_parameters` counts what they share once."""

    fit: Fit
    unpooled: Fit
    summary: pd.DataFrame
    log_likelihood: float = np.nan
    n_parameters: int = 0
    population: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=POPULATION_COLUMNS))
    notes: tuple[str, ...] = ()
    method: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    converged: bool = True

    @classmethod
    def failed(cls, fit: Fit, warning: str) -> Self:
        """Everyone keeps their own fit, and nothing is said of what they have in common."""
        summary = summary_table([fit]).assign(sem=np.nan)
        return cls(fit, fit, summary, warnings=(f"{fit.label}: {warning}",), converged=False)

    @property
    def sample_size(self) -> int:
        """For BIC."""
        return int(self.fit.table["n_observed"][self.fit.table["log_likelihood"].notna()].sum())


def joint_comparison(results: Sequence[Joint]) -> pd.DataFrame:
    """A row per model.

    Criteria are blank if the models fitted different people, whose likelihoods cannot be compared, or one failed.
    """
    fitted = np.array([np.isfinite(result.fit.table["log_likelihood"]) for result in results])
    value = np.array([result.log_likelihood for result in results])
    k, n = np.array([result.n_parameters for result in results]), results[0].sample_size
    deviance = -2 * value if (fitted == fitted[0]).all() and np.isfinite(value).all() else np.full(len(results), np.nan)
    criteria = criteria_columns("aic", deviance + 2 * k) | criteria_columns("bic", deviance + k * np.log(max(n, 1)))
    return pd.DataFrame({"n_parameters": k, "log_likelihood": value} | criteria)
