"""Compare models that were fitted to everyone at once."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from motoradapt.inference.pooling.hierarchical import Pooled
from motoradapt.inference.pooling.sharing import Shared
from motoradapt.inference.statistics.comparison import criteria_columns


def joint_comparison(results: Sequence[Pooled | Shared]) -> pd.DataFrame:
    """A row per model. BIC's sample size is the participants when pooled, and the responses when shared.

    Criteria are blank if the models fitted different people, whose likelihoods cannot be compared, or one failed.
    """
    fitted = np.array([np.isfinite(result.fit.table["log_likelihood"]) for result in results])
    is_pooled = isinstance(results[0], Pooled)
    value = np.array([r.marginal_log_likelihood if isinstance(r, Pooled) else r.log_likelihood for r in results])
    k = np.array([result.n_parameters for result in results])
    n = fitted[0].sum() if is_pooled else results[0].fit.table["n_observed"][fitted[0]].sum()
    deviance = -2 * value if (fitted == fitted[0]).all() and np.isfinite(value).all() else np.full(len(results), np.nan)
    columns = {
        "model": [result.fit.label for result in results],
        "n_participants": fitted.sum(axis=1),
        "n_parameters": k,
        "marginal_log_likelihood" if is_pooled else "log_likelihood": value,
    }
    criteria = criteria_columns("aic", deviance + 2 * k) | criteria_columns("bic", deviance + k * np.log(max(n, 1)))
    return pd.DataFrame(columns | criteria)
