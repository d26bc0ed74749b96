"""Estimates from the rows of `fits.csv`, with no search."""

import numpy as np
import pandas as pd

from motoradapt.base.arrays import ranges
from motoradapt.base.errors import InputError, listed
from motoradapt.engine.packing import pack
from motoradapt.engine.variant import Variant
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.learning import signs_of_learning
from motoradapt.inference.fitting.parts import assess, parts_of
from motoradapt.inference.fitting.study import Study


def restore(variant: Variant, study: Study, table: pd.DataFrame) -> Fit:
    """The fit whose `table` this was, with no search."""
    cohorts = pack(variant, study.table, study.records, study.data.recorded_errors, with_special_cases=False)
    is_fitted, is_normal = table["log_likelihood"].notna().to_numpy(), study.table["feedback"].to_numpy() == "normal"
    fitted = []
    for whole in cohorts:
        if not is_fitted[whole.people].any():
            continue
        cohort = whole.take(np.flatnonzero(is_fitted[whole.people]))
        problem, own = cohort.problem, table.iloc[cohort.people]
        values = own.reindex(columns=[*map(str, problem.space.keys)]).apply(pd.to_numeric, errors="coerce")
        if gaps := list(values.columns[values.isna().any()]):
            raise InputError(f"fits.csv lacks values of {listed(gaps)} for {variant.label}. Run the fit again.")
        theta = np.ascontiguousarray(problem.space.searched(values.to_numpy(dtype=float)))
        found = assess(problem, theta) | {
            "log_likelihood": own["log_likelihood"].to_numpy(dtype=float),
            "converged": own["converged"].to_numpy(dtype=bool),
            "signs": signs_of_learning(problem, theta, is_normal[ranges(study.first_row, cohort.people)[0]]),
        }
        if variant.model.simulation:
            found["error"] = own["log_likelihood_error"].to_numpy(dtype=float)
        fitted.append((cohort, found))
    return Fit(variant, study, cohorts, parts_of(fitted), dict.fromkeys(np.flatnonzero(~is_fitted).tolist(), ""))
