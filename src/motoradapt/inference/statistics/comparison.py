"""Which model is best: information criteria, and tests of their differences."""

from collections.abc import Sequence
from itertools import combinations, compress
from typing import Any

import numpy as np
import pandas as pd
import scipy

from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.base.errors import InputError
from motoradapt.base.numbers import named
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.parts import CRITERIA
from motoradapt.inference.fitting.variants import unfair_beside
from motoradapt.inference.statistics.normality import shapiro_wilk
from motoradapt.inference.statistics.persons import persons_of
from motoradapt.inference.statistics.selection import Selection, select_models

BEYOND_ERROR = 2.0
"""A lead counts only if it is more than this many Monte Carlo standard errors."""


def check_same_trials(fits: Sequence[Fit]) -> None:
    def scored(fit: Fit) -> pd.DataFrame:
        trials = pd.MultiIndex.from_frame(fit.study.table[["participant", "trial"]])
        return pd.DataFrame(fit.study.records, trials, ["response", *fit.study.outputs]).stack().dropna().reset_index()

    first, simulated = fits[0], [fit.label for fit in fits if fit.variant.model.simulation]
    if simulated and not all(fit.variant.model.observation.is_correlated for fit in fits):
        raise InputError(unfair_beside(simulated[0]))
    for other in fits[1:]:
        if other.study is not first.study and (
            other.study.participants != first.study.participants or not scored(other).equals(scored(first))
        ):
            raise InputError(
                f"{first.label} and {other.label} were fitted to different trials ({len(scored(first)):,} and "
                f"{len(scored(other)):,} responses), so their likelihoods cannot be compared. "
                "Fit them to the same data, with the same --trials, --outliers, --preset and --response-only."
            )


def fitted_by_all(fits: Sequence[Fit]) -> Bools:
    return np.asarray(np.isfinite([fit.table["log_likelihood"] for fit in fits]).all(axis=0))


def _per_person(fits: Sequence[Fit], column: str) -> Floats:
    """People × models, for the people whom every model fitted. A person's sequences are summed."""
    return _summed_by_person(fits, np.column_stack([fit.table[column].to_numpy(dtype=float) for fit in fits]))


def _summed_by_person(fits: Sequence[Fit], values: Floats) -> Floats:
    fitted = fitted_by_all(fits)
    return pd.DataFrame(values[fitted]).groupby(persons_of(fits[0].study)[fitted]).sum(skipna=False).to_numpy()


def criteria_columns(name: str, totals: Floats) -> dict[str, Floats]:
    differences = totals - totals.min()
    return {name: totals, f"delta_{name}": differences, f"weight_{name}": scipy.special.softmax(-differences / 2)}


def excess_beyond_error(losses: Floats, errors: Floats) -> Floats:
    """How far each of `losses[row, model]` lies above its row's lowest, less what Monte Carlo error explains."""
    errors = np.broadcast_to(errors, losses.shape)
    of_lowest = np.take_along_axis(errors, losses.argmin(axis=1)[:, None], axis=1)
    with np.errstate(invalid="ignore"):
        excess = losses - losses.min(axis=1, keepdims=True)
    return np.asarray(np.maximum(excess - BEYOND_ERROR * np.hypot(errors, of_lowest), 0))


def outright_wins(losses: Floats, errors: Floats) -> Ints:
    """For each model, the rows in which it alone is lowest, beyond any Monte Carlo error."""
    is_lowest = excess_beyond_error(losses, errors) <= 1e-4
    return np.asarray(is_lowest[is_lowest.sum(axis=1) == 1].sum(axis=0))


def _errors(fits: Sequence[Fit]) -> Floats:
    """The Monte Carlo error of each person's log-likelihood under each model.

    People share simulations, so their errors may all point one way. Errors are therefore added, not their squares.
    """
    errors = [fit.table.get("log_likelihood_error", pd.Series(0.0, fit.table.index)) for fit in fits]
    return _summed_by_person(fits, np.column_stack(errors))


def within_error(first: "pd.Series[Any]", second: "pd.Series[Any]", criterion: str) -> float:
    """The difference between two rows of a comparison that their Monte Carlo errors could explain."""
    return BEYOND_ERROR * float(np.hypot(*(row.get(f"{criterion}_error", 0.0) for row in (first, second))))


def comparison_table(fits: Sequence[Fit], by_likelihood: Sequence[Fit] = ()) -> pd.DataFrame:
    """A row per model. Sums and means are over the people whom every model fitted.

    Least squares overstates the evidence, so it gets no weights or probabilities of its own. The same models fitted
    `by_likelihood` give those probabilities, and the columns that begin with `ml_`.
    """
    check_same_trials(fits)
    count = len(_per_person(fits, "log_likelihood"))
    columns: dict[str, Any] = {"model": [fit.label for fit in fits], "n_participants": count}
    if count:
        columns["n_parameters"] = [int(fit.table["n_parameters"][fitted_by_all(fits)].max()) for fit in fits]
        columns["log_likelihood"] = _per_person(fits, "log_likelihood").sum(axis=0)
        total_error = (errors := _errors(fits)).sum(axis=0)
        columns |= {"log_likelihood_error": total_error} if total_error.any() else {}
        for name in CRITERIA:
            values = _per_person(fits, name)
            columns |= criteria_columns(name, values.sum(axis=0))
            if total_error.any():
                columns[f"{name}_error"] = 2 * total_error
                if not outright_wins(values.sum(axis=0)[None], 2 * total_error[None]).any():
                    columns[f"weight_{name}"] = np.nan
            columns[f"mean_{name}"] = values.mean(axis=0)
            columns[f"won_{name}"] = outright_wins(values, 2 * errors)
        if all(fit.variant.method == "ml" for fit in fits):
            evidence = -excess_beyond_error(_per_person(fits, "bic") / 2, errors)
            return pd.DataFrame(columns | select_models(evidence)._asdict())
        columns |= {f"weight_{name}": np.nan for name in CRITERIA}
        if by_likelihood and "aic" in (judged := comparison_table(by_likelihood)):
            columns |= {
                f"ml_{kind}_{name}": judged[f"{kind}_{name}"] for name in ("aic", "bic") for kind in ("delta", "won")
            }
            columns |= {f"ml_{name}": judged[name] for name in ("aic_error", "bic_error") if name in judged}
            columns |= {name: judged[name] for name in Selection._fields}
    return pd.DataFrame(columns)


def pairwise_tests(fits: Sequence[Fit]) -> pd.DataFrame:
    """Zarahn's tests of each pair's AIC differences: paired t, and Shapiro–Wilk for its assumption.

    A Monte Carlo error that people share does not show in their spread, so it is added to the standard error.
    """
    rows = []
    if len(fits) < 2:
        return pd.DataFrame()
    aic, errors = _per_person(fits, "aic"), 2 * _errors(fits)
    for i, j in combinations(range(len(fits)), 2) if len(aic) >= 3 else ():
        difference = aic[:, i] - aic[:, j]
        row = {"first": fits[i].label, "second": fits[j].label, "mean_aic_difference": difference.mean()}
        if np.ptp(difference) > 1e-6:
            shared = np.hypot(errors[:, i].mean(), errors[:, j].mean())
            t = difference.mean() / np.hypot(difference.std(ddof=1) / np.sqrt(len(aic)), shared)
            row |= {"t": t, "df": len(aic) - 1, "p": 2 * scipy.special.stdtr(len(aic) - 1, -abs(t))}
            if len(aic) <= 5000:  # beyond which its p value is not accurate
                row["shapiro_w"], row["shapiro_p"] = shapiro_wilk(difference)
        rows.append(row)
    return pd.DataFrame(rows)


def indistinguishable(fits: Sequence[Fit]) -> dict[frozenset[str], str]:
    """The pairs of models, by label, that these data cannot tell apart, and why."""
    study = fits[0].study
    pairs = {
        frozenset(("two-rate", "two-rate-sequential")): (
            "two-rate and two-rate-sequential are one input-output system in two coordinate frames, so no "
            "behavioural fit can tell them apart. Any difference comes from bounds, or from where state noise enters."
        )
    }
    if "aim" not in study.outputs and not ("aiming" in study.table and (study.table["aiming"] == 0).any()):
        pairs[frozenset(("competition", "independence"))] = (
            "The hand alone cannot tell competition from independence: each can give the other's curves. That takes "
            "reported aims (the column aim), or trials on which the aim is withheld (aiming)."
        )
    each = ((a, b, frozenset(fit.variant.model.name for fit in (a, b))) for a, b in combinations(fits, 2))
    return {frozenset((a.label, b.label)): pairs[names] for a, b, names in each if names in pairs}


def best_row(comparison: pd.DataFrame) -> int:
    """The model that best predicts people left out, or else has the lowest summed AIC by maximum likelihood."""
    scores = next((comparison[name] for name in ("left_out_mse", "ml_delta_aic", "aic") if name in comparison), [0])
    return int(np.argmin(scores))


def comparison_notes(fits: Sequence[Fit]) -> list[str]:
    notes = list(dict.fromkeys(indistinguishable(fits).values()))
    if len(fits) > 1 and (who := list(compress(fits[0].study.participants, ~fitted_by_all(fits)))):
        notes.append(f"The comparison leaves out {named(who)}, whom some model could not fit.")
    return notes
