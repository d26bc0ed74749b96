"""Learning curves y[t] = asymptote · (1 − (1 − rate)ᵗ), with t from 0, by least squares.

Given the rate the rest is linear, so a grid of rates finds the global optimum, and gives its profile too.
"""

import numpy as np
import pandas as pd
from scipy import fft, special

from motoradapt.base.arrays import Bools, Floats
from motoradapt.base.tables import Row

FEWEST_TRIALS, FEWEST_PEOPLE = 8, 3
NO_RATE = "no rate, because errors do not fall beyond their noise"
NO_ASYMPTOTE = "no rate, because the curve does not level off"
NO_START = "no rate, because the curve does not start near zero"
COLUMNS = ("rate", "rate_lower", "rate_upper", "asymptote", "asymptote_lower", "asymptote_upper")
_LOG_RATES = np.linspace(np.log(1e-4), 0, 600)
_MOST_LEFT_OUT = 100
"""The jackknife of more people leaves them out in this many sets."""


def exponential(rate: Floats | float, count: int) -> Floats:
    """For each rate, the first `count` values of the curve whose asymptote is 1."""
    return np.asarray(1 - (1 - np.asarray(rate)[..., None]) ** np.arange(count))


def _profiles(curves: Floats) -> tuple[Floats, Floats, Floats]:
    """By curve and rate of the grid: the best asymptote, its precision per unit of noise, and the squares explained."""
    shapes = exponential(np.exp(_LOG_RATES), curves.shape[1]).T
    products, precision = np.nan_to_num(curves) @ shapes, np.maximum(np.isfinite(curves) @ shapes**2, 1e-300)
    return products / precision, precision, products**2 / precision


def _best(curves: Floats, explained: Floats) -> tuple[Floats, Floats]:
    """The rate and asymptote, at the top of a parabola through the grid's best three."""
    middle = np.clip(explained.argmax(axis=1), 1, len(_LOG_RATES) - 2)
    low, centre, high = np.take_along_axis(explained, middle[:, None] + [-1, 0, 1], 1).T
    steps = np.clip((high - low) / np.maximum(2 * (2 * centre - low - high), 1e-300), -1, 1)
    rate = np.exp(np.interp(middle + steps, np.arange(len(_LOG_RATES)), _LOG_RATES))
    shapes = exponential(rate, curves.shape[1]) * np.isfinite(curves)
    return rate, np.nansum(curves * shapes, axis=1) / np.maximum((shapes**2).sum(axis=1), 1e-300)


def _starts_late(first: Floats, error: Floats, asymptote: Floats) -> Bools:
    """Whether the first value is clearly over halfway to the asymptote, as in a plateau or a decay."""
    return np.asarray(np.abs(first) - 3 * error > np.abs(asymptote) / 2)


def of_people(curves: Floats) -> pd.DataFrame:
    """A row for each of `curves[person, trial]`, with 95% profile intervals and a `note` where there is no rate.

    Successive residuals are alike, so the noise is taken from their slowest cosines, and not from their variance.
    """
    asymptotes, precision, explained = _profiles(curves)
    rate, asymptote = _best(curves, explained)
    count, length = np.isfinite(curves).sum(axis=1), curves.shape[1]
    residuals = np.nan_to_num(curves - asymptote[:, None] * exponential(rate, length))
    df = max(round(0.25 * length ** (2 / 3)), 4)
    # The fit has absorbed about two of the cosines.
    noise = (fft.dct(residuals, norm="ortho")[:, : df + 2] ** 2).sum(axis=1) / df * length / np.maximum(count, 1)
    allowed = noise * special.stdtrit(df, 0.975) ** 2
    room = allowed[:, None] - (explained.max(axis=1, keepdims=True) - explained)
    inside, margin = room >= 0, np.sqrt(np.maximum(room, 0) / precision)
    rates = np.broadcast_to(np.exp(_LOG_RATES), room.shape)
    limits = [
        (np.min(low, axis=1, where=inside, initial=np.inf), np.max(high, axis=1, where=inside, initial=-np.inf))
        for low, high in ((rates, rates), (asymptotes - margin, asymptotes + margin))
    ]
    table = pd.DataFrame()
    for name, value, (low, high) in zip(("rate", "asymptote"), (rate, asymptote), limits, strict=True):
        table[name], table[f"{name}_lower"], table[f"{name}_upper"] = (
            value,
            np.minimum(low, value),
            np.maximum(high, value),
        )
    # Where the profile reaches the slowest rate, a straight line fits too, and no asymptote is too high.
    table.loc[inside[:, 0], ["rate_lower", "asymptote_upper"]] = 0, np.inf
    beyond_constant = explained.max(axis=1) - np.nansum(curves, axis=1) ** 2 / np.maximum(count, 1)
    scatter = np.sqrt((residuals[:, 1:] ** 2).sum(axis=1) / np.maximum(count, 1))
    reasons = {
        f"no rate, because there are under {FEWEST_TRIALS} responses": count < FEWEST_TRIALS,
        NO_START: _starts_late(curves[:, 0], scatter, asymptote),
        NO_RATE: (asymptote <= 0) | (beyond_constant <= allowed + 1e-12 * explained.max(axis=1)),
        NO_ASYMPTOTE: explained.argmax(axis=1) == 0,
    }
    note = pd.Series(np.select([*reasons.values()], [*reasons], ""), dtype=str)
    return table.where(note == "", axis=0).assign(note=note)


def of_mean(curves: Floats) -> Row:
    """The fit to the mean of `curves[person, trial]`, with 95% intervals by the jackknife over people."""
    curves = curves[np.isfinite(curves).any(axis=1)]
    found: Row = {"n": len(curves), **dict.fromkeys(COLUMNS, np.nan)}
    present, filled = np.isfinite(curves), np.nan_to_num(curves)
    if len(curves) < FEWEST_PEOPLE or present.any(axis=0).sum() < FEWEST_TRIALS:
        return found | {"note": f"no rate: needs {FEWEST_PEOPLE} participants and {FEWEST_TRIALS} trials"}
    sets = min(len(curves), _MOST_LEFT_OUT)
    kept = (np.arange(len(curves)) % sets != np.arange(-1, sets)[:, None]).astype(float)
    with np.errstate(invalid="ignore"):
        means = kept @ filled / (kept @ present)
    explained = _profiles(means)[2]
    rate, asymptote = _best(means, explained)
    time = np.log1p(np.arange(curves.shape[1]))
    rises = np.nansum(means * (time - (np.isfinite(means) @ time / np.isfinite(means).sum(axis=1))[:, None]), axis=1)

    def limits(values: Floats) -> Floats:
        return np.asarray(
            values[0] + special.stdtrit(sets - 1, [0.025, 0.975]) * np.sqrt((sets - 1) * values[1:].var())
        )

    if _starts_late(means[0, 0], np.sqrt((sets - 1) * means[1:, 0].var()), asymptote[0]):
        return found | {"note": NO_START}
    if asymptote[0] <= 0 or limits(rises)[0] <= 1e-9 * asymptote[0]:
        return found | {"note": NO_RATE}
    if (explained.argmax(axis=1) == 0).any():
        return found | {"note": NO_ASYMPTOTE}
    numbers = [rate[0], *np.minimum(np.exp(limits(np.log(rate))), 1), asymptote[0], *limits(asymptote)]
    return found | dict(zip(COLUMNS, numbers, strict=True)) | {"note": ""}
