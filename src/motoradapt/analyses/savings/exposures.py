"""How fast and how far each person learns in an exposure."""

from typing import Any

import numpy as np
import pandas as pd
import scipy

from motoradapt.analyses.savings.options import SavingsOptions
from motoradapt.base.arrays import Floats, Ints
from motoradapt.inference.behaviour.trials import SAME_SHAPE
from motoradapt.inference.simulation.exponential import FEWEST_POINTS, Exponentials, fit_exponentials
from motoradapt.inference.statistics.contrasts import FEWEST

SAVINGS = {"rate": -1, "slope": 1, "gain": 1, "early": 1}
"""The measures of savings, each with the sign that makes faster relearning positive."""
FLAGS = {
    "changes_size": "no rate constant, because the perturbation changes size",
    "has_few_responses": f"no rate constant, because the window has under {FEWEST_POINTS} responses",
    "does_not_fall": "no rate constant, because errors do not fall beyond their noise",
    "is_scaled_down": "late learning is measured after the perturbation was scaled down",
    "is_short": "shorter than the window",
    "has_break": "a break falls inside the window",
    "on_bound": "rate constant on its bound",
}
"""The yes-or-no columns of `measure_exposures`, with their meanings."""


def sizes_of(trials: pd.DataFrame) -> "pd.Series[float]":
    """The perturbation on each trial, and NaN where it does not teach in the trained direction."""
    sizes = trials["sign"] * trials["drive"]
    return sizes.where(sizes > 0)


def whole_exposures(trials: pd.DataFrame) -> pd.DataFrame:
    """A row for each participant and exposure: `n_trials` trials from `row`, in which learning is times `scale`."""
    rows = trials.assign(row=trials.index, n_before=trials.groupby("participant").cumcount(), size=sizes_of(trials))
    own = rows[rows["exposure"] > 0].groupby(["participant", "exposure"], sort=False)
    exposures = own[["row", "n_before"]].first().assign(first_trial=own["trial"].first(), n_trials=own.size())
    lengths, numbers = exposures["n_trials"], exposures.index.get_level_values("exposure")
    # Someone who stopped within an exposure has a length of their own, below that which most have.
    usual, alike = lengths.groupby(numbers).transform("median"), lengths.groupby([numbers, lengths]).transform("size")
    is_last = own["row"].last() == rows.groupby("participant")["row"].last().reindex(
        exposures.index, level="participant"
    )
    exposures["is_cut"] = (
        is_last & (lengths < usual) & (alike < FEWEST) & ((lengths == usual).groupby(numbers).transform("mean") > 0.5)
    )
    return exposures.assign(scale=1.0, is_scaled_down=own["size"].last() < (1 - SAME_SHAPE) * own["size"].max())


def window(exposures: pd.DataFrame, values: "pd.Series[Any]", places: Ints) -> pd.DataFrame:
    """For each exposure, its scaled `values` at `places`, which count from 0 at its start. Blank beyond its end."""
    row, n_before, n_trials = exposures[["row", "n_before", "n_trials"]].to_numpy(dtype=int).T[:, :, None]
    found = values.to_numpy(dtype=float).take(row + places, mode="clip")
    inside = np.where((-n_before <= places) & (places < n_trials), found, np.nan)
    return pd.DataFrame(inside, exposures.index).mul(exposures["scale"], axis=0)


def late_mean(exposures: pd.DataFrame, trials: pd.DataFrame, values: "pd.Series[float]", count: int) -> pd.Series:
    """Over the last `count` trials. If blank rows fill those, over the trials up to the last response."""
    ends = exposures["n_trials"].to_numpy()
    last = np.maximum.accumulate(np.where(trials["response"].notna(), trials.index, -1))
    recorded = last[exposures["row"] + ends - 1] + 1 - exposures["row"].to_numpy()
    places = np.where(recorded > ends - count, ends, recorded)[:, None] - 1 - np.arange(count)
    return window(exposures.assign(n_before=0), values, places).mean(axis=1).mask(exposures["is_cut"])


def errors_in(exposures: pd.DataFrame, trials: pd.DataFrame, learned: "pd.Series[float]", count: int) -> pd.DataFrame:
    """On the first `count` trials of each exposure."""
    sizes = window(exposures, sizes_of(trials), np.arange(count))
    return window(exposures, learned, np.arange(count)).rsub(sizes.mean(axis=1), axis=0)


def rate_constants(errors: Floats, options: SavingsOptions) -> Exponentials:
    """An exponential for each row. It is blank unless it falls, and beats a constant in an F test at 5%."""
    low, high = options.rate_bounds
    fitted = fit_exponentials(errors, (-high, -low))
    rate, amplitude, offset = (values[:, None] for values in fitted[:3])
    residuals = pd.DataFrame(errors - offset - amplitude * np.exp(rate * np.arange(errors.shape[1])))
    df = residuals.count(axis=1).to_numpy() - 3
    gained = (pd.DataFrame(errors).var(axis=1) / residuals.var(axis=1)).to_numpy() - 1
    falls = (fitted.amplitude > 0) & (scipy.special.fdtrc(2, df, np.maximum(gained * df / 2, 0)) < 0.05)
    return Exponentials._make([*np.where(falls, fitted[:3], np.nan), fitted.on_bound & falls])


def measure_exposures(
    exposures: pd.DataFrame, trials: pd.DataFrame, learned: "pd.Series[float]", options: SavingsOptions
) -> pd.DataFrame:
    """Each exposure's measures and `FLAGS`. `learned` comes from the responses or from a model's expected curve."""
    curves, sizes = (window(exposures, values, np.arange(options.horizon)) for values in (learned, sizes_of(trials)))
    errors, sizes = errors_in(exposures, trials, learned, options.window), sizes.iloc[:, : options.window]
    is_steady = sizes.min(axis=1) >= (1 - SAME_SHAPE) * sizes.max(axis=1)
    has_enough = errors.count(axis=1) >= FEWEST_POINTS
    fitted = rate_constants(errors.where(is_steady, axis=0).to_numpy(), options)
    return exposures[["first_trial", "n_trials"]].assign(
        rate=fitted.rate,
        amplitude=fitted.amplitude,
        offset=fitted.offset,
        start=curves[0],
        slope=_slopes(curves.iloc[:, : options.slope]),
        gain=curves[options.gain_at],
        early=curves.iloc[:, options.early[0] - 1 : options.early[1]].mean(axis=1),
        late=late_mean(exposures, trials, learned, options.late),
        changes_size=~is_steady,
        has_few_responses=is_steady & ~has_enough,
        does_not_fall=is_steady & has_enough & np.isnan(fitted.rate),
        is_scaled_down=exposures["is_scaled_down"],
        is_short=exposures["n_trials"] < options.window,
        has_break=window(exposures, trials["after_break"], np.arange(1, options.window)).any(axis=1),
        on_bound=fitted.on_bound,
    )


def _slopes(curves: pd.DataFrame) -> "pd.Series[float]":
    """The regression slope of each row that has three values."""
    trial = 0 * curves + curves.columns.to_numpy()
    centred = trial.sub(trial.mean(axis=1), axis=0)
    return (centred * curves).sum(axis=1, min_count=3) / (centred**2).sum(axis=1)
