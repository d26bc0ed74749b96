"""Which model of the curves is best: the one that best predicts people whom it was not fitted to.

The residuals of a mean curve are correlated and shrink with its sample, so its AIC favours any larger model.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy

from motoradapt.base.arrays import Floats
from motoradapt.base.workers import Workers
from motoradapt.inference.curves.joint import GroupCurves
from motoradapt.inference.curves.resampling import People, Refits, refit, too_small
from motoradapt.inference.fitting.averaging import aligned_records
from motoradapt.inference.fitting.parts import CRITERIA, Part
from motoradapt.inference.statistics.comparison import BEYOND_ERROR, comparison_table, criteria_columns, outright_wins

MOST_FOLDS = 50
"""With more people than this, several are left out at a time."""


def leave_out(models: Sequence[GroupCurves], seed: int, workers: Workers) -> list[Refits]:
    """Refits without each person in turn, if there are models to compare and people to spare."""
    study = models[0].individuals
    if len(models) < 2 or too_small(study) or any(each.names != models[0].names for each in models):
        return []
    people = People.of(study)
    fold = np.argsort(np.argsort(people.stratum, kind="stable")) % MOST_FOLDS
    counts = (fold != np.arange(fold.max() + 1)[:, None]).astype(float)
    return [refit(each, people, counts, seed, workers, f"Leaving people out of {each.fit.label}") for each in models]


def _errors_of_absent(refits: Refits) -> tuple[Floats, Floats]:
    """Per refit and person: the summed squared error and the number of responses, or 0 for those who were fitted."""
    errors, sizes = np.zeros((2, *refits.counts.shape))
    for i, members in enumerate(refits.curves.members):
        responses = aligned_records(refits.curves.individuals, members)
        expected = refits.expected(i).reshape(len(errors), -1)
        present, whose = ~np.isnan(responses), refits.people.person[members, None] == np.arange(errors.shape[1])
        crossed = expected @ np.nan_to_num(responses).T
        errors += (np.nansum(responses**2, axis=1) - 2 * crossed + expected**2 @ present.T) @ whose
        sizes += present.sum(axis=1) @ whose
    return np.where(refits.counts == 0, errors, 0), np.where(refits.counts == 0, sizes, 0)


def curve_comparison(
    models: Sequence[GroupCurves], left_out: Sequence[Refits], resampled: Sequence[Refits]
) -> pd.DataFrame:
    fits = [each.fit for each in models]
    table = comparison_table(fits)
    if "aic" not in table:
        return table
    table["sse"] = [sum(_squared_error(part) for part in fit.parts) for fit in fits]
    if any(each.shared for each in models):
        table = _counted_once(table, models)
    if not left_out:
        return table
    errors = np.array([*map(_monte_carlo_error, models)])
    table = table.assign(**_left_out_columns(left_out, errors))
    if resampled:
        totals = np.array([_errors_of_absent(each)[0].sum(axis=1) for each in resampled])
        totals = np.nan_to_num(totals, nan=np.inf)[:, (resampled[0].counts == 0).any(axis=1)]
        percent = totals.T / totals.min(axis=0)[:, None] * 100
        table["won_resamples"] = outright_wins(percent, errors / table["left_out_mse"].min() * 100) / len(percent)
    return table


def _squared_error(curve: Part) -> float:
    return float(np.nansum(curve.mse * (~np.isnan(curve.problem.records)).sum(axis=0)))


def _monte_carlo_error(curves: GroupCurves) -> float:
    """The Monte Carlo error of the mean squared error for people left out, which follows their mean curve's.

    A curve's log-likelihood is −n/2 · log(its squared error), so the error of the one gives that of the other.
    """
    errors = [
        0.0 if part.error is None else 2 * part.error[0] * _squared_error(part) / part.problem.n_observed[0] ** 2
        for part in curves.fit.parts
    ]
    return float(np.average(errors, weights=[*map(len, curves.members)]))


def _counted_once(table: pd.DataFrame, models: Sequence[GroupCurves]) -> pd.DataFrame:
    """A shared parameter is one parameter, and no curve has a criterion of its own."""
    k, n = np.array([each.tied.size for each in models]), models[0].fit.table["n_observed"].sum()
    penalties = {"aic": 2 * k, "aicc": 2 * k * n / np.where(n > k + 1, n - k - 1, np.nan), "bic": k * np.log(n)}
    for name in CRITERIA:
        columns = criteria_columns(name, penalties[name] - 2 * table["log_likelihood"].to_numpy())
        table = table.assign(**columns | {f"weight_{name}": np.nan}).drop(columns=[f"mean_{name}", f"won_{name}"])
    return table.assign(n_parameters=k)


def _left_out_columns(left_out: Sequence[Refits], monte_carlo: Floats) -> dict[str, Floats]:
    """Each person's mean squared error, and its paired difference from the best model's with a t interval.

    Everyone shares each model's `monte_carlo` error, so it does not show in their spread and widens the interval.
    """
    sums = np.array([_errors_of_absent(each) for each in left_out]).sum(axis=2)
    errors, sizes = sums[:, :, sums[0, 1] > 0].transpose(1, 0, 2)
    errors = np.nan_to_num(errors / sizes, nan=np.inf, posinf=np.inf)
    count, best = errors.shape[1], errors.mean(axis=1).argmin()
    simulation = BEYOND_ERROR * np.hypot(monte_carlo, monte_carlo[best]) * (np.arange(len(errors)) != best)
    with np.errstate(invalid="ignore"):
        excess = errors - errors[best]
        margin = np.hypot(
            scipy.special.stdtrit(count - 1, 0.975) * excess.std(axis=1, ddof=1) / np.sqrt(count), simulation
        )
    percent = 100 / errors[best].mean()
    return {
        "n_people": np.full(len(errors), count),
        "left_out_mse": errors.mean(axis=1),
        **({"left_out_mse_error": monte_carlo} if monte_carlo.any() else {}),
        "delta_left_out": excess.mean(axis=1),
        "delta_left_out_lower": excess.mean(axis=1) - margin,
        "delta_left_out_upper": excess.mean(axis=1) + margin,
        "won_left_out": outright_wins(errors.T * percent, monte_carlo * percent),
    }
