"""Does a fit describe the data? Its innovations, its simulations and the trade-offs among its parameters."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy

from motoradapt.base.arrays import Floats, Ints, ranges
from motoradapt.base.seeds import random_for
from motoradapt.inference.fitting.curves import curves
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.health import covariances
from motoradapt.inference.statistics.misses import Misses, block_misses
from motoradapt.inference.statistics.normality import shapiro_wilk

LAGS = 10
SIMULATIONS = 39
"""The range of this many holds a new one 95 times in 100."""


@dataclass(frozen=True, eq=False)
class Checks:
    """Of the people in a sample. `rows` are theirs in the study, and `curves` and `simulated` follow them."""

    rows: Ints
    curves: pd.DataFrame
    simulated: Floats
    autocorrelation: Floats
    summary: dict[str, object]
    trade_offs: pd.DataFrame
    misses: Misses


def check_fit(fit: Fit, people: Ints, seed: int, output: str | None = None) -> Checks:
    """Of one further `output`, or else of the response."""
    study, ending = fit.study, f"_{output}" if output else ""
    rows, firsts = ranges(study.first_row, people)
    found = curves(fit, people)[["expected" + ending, "innovation" + ending]].set_axis(
        ["expected", "innovation"], axis=1
    )
    innovations = [v for v in np.split(found["innovation"].to_numpy(), firsts[1:-1]) if np.isfinite(v).sum() > 2 * LAGS]
    correlations, pairs = np.reshape([_autocorrelation(v) for v in innovations], (-1, 2, LAGS)).transpose(1, 0, 2)
    simulated = _simulations(fit, people, rows, seed, study.position_of(output))
    misses = block_misses(study.of_output(output), rows, found["expected"].to_numpy(), simulated)
    summary = {"model": fit.label} | ({"output": output or "response"} if study.outputs else {})
    return Checks(
        rows,
        found,
        simulated,
        correlations,
        summary | _summary(innovations, correlations, pairs),
        _trade_offs(fit, people),
        misses,
    )


def _autocorrelation(values: Floats) -> tuple[Floats, Floats]:
    """At each lag in trials, over the pairs that were both scored, and the number of those pairs."""
    centred = values - np.nanmean(values)
    products = [centred[lag:] * centred[:-lag] for lag in range(1, LAGS + 1)]
    pairs = np.array([np.isfinite(product).sum() for product in products], dtype=float)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.array([np.nansum(product) for product in products]) / pairs / np.nanvar(values), pairs


def _summary(innovations: list[Floats], correlations: Floats, pairs: Floats) -> dict[str, object]:
    if not innovations:
        return {"participants": 0}
    scored = [values[np.isfinite(values)] for values in innovations]
    pooled = np.concatenate(scored)
    standard = (pooled - pooled.mean()) / (pooled.std() or np.nan)
    box_pierce = scipy.special.chdtrc(
        np.maximum((pairs > 0).sum(axis=1), 1), np.nansum(pairs * correlations**2, axis=1)
    )
    return {
        "participants": len(scored),
        "mean": pooled.mean(),
        "SD": pooled.std(),
        "skewness": float(np.mean(standard**2 * standard)),
        "excess kurtosis": float(np.mean((standard**2) ** 2) - 3),
        "lag-1 correlation": float(pd.Series(correlations[:, 0]).mean()),
        "autocorrelated": int((box_pierce < 0.05).sum()),
        "not normal": sum(bool(len(v) >= 3 and np.ptp(v) > 0 and shapiro_wilk(v[:5000])[1] < 0.05) for v in scored),
    }


def _trade_offs(fit: Fit, people: Ints) -> pd.DataFrame:
    """The median correlations between one person's estimates, among the most people who have the same parameters."""
    alike: dict[tuple[str, ...], list[Floats]] = {}
    for part in fit.parts:
        # The information that a mean curve keeps also counts the curves that it shares values with.
        information = part.problem.score(part.theta).information if fit.study.individuals else part.information
        covariance = covariances(part.problem, information)[np.isin(part.people, people)]
        sd = np.sqrt(np.abs(np.einsum("pkk->pk", covariance)))
        names = tuple(map(str, part.problem.space.keys))
        alike.setdefault(names, []).extend(covariance / sd[:, :, None] / sd[:, None, :])
    names, correlations = max(alike.items(), key=lambda item: len(item[1]), default=((), []))
    return pd.DataFrame(np.median(correlations, axis=0), [*names], [*names]) if correlations else pd.DataFrame()


def _simulations(fit: Fit, people: Ints, rows: Ints, seed: int, output: int) -> Floats:
    simulated = np.full((SIMULATIONS, len(rows)), np.nan)
    for part in fit.parts:
        for i in np.flatnonzero(np.isin(part.people, people)):
            person = part.people[i]
            random = random_for(seed, "check", fit.study.participants[person])
            one = replace(part.problem, special_cases=()).take(np.array([i]))
            many = one.replicated(part.theta[[i]], [random], SIMULATIONS)
            responses = many.records[:, output]
            first, length = np.searchsorted(rows, fit.study.first_row[person]), len(responses) // SIMULATIONS
            simulated[:, first : first + length] = responses.reshape(SIMULATIONS, length)
    return simulated
