"""The correlation of two measures within groups, so that a difference between groups does not pass for one."""

import numpy as np
import pandas as pd
import scipy

from motoradapt.base.arrays import Floats, Ints
from motoradapt.base.tables import Row

_FEWEST = 5


def correlation(x: Floats, y: Floats, groups: Ints) -> Row:
    """Pearson's `r` about each group's means, with its test and Fisher's interval, and `r_overall` about one mean.

    The degrees of freedom come from the variance of r when people are shuffled within groups. So a noisy group counts
    for what it weighs, and with one group this is the usual test.
    """
    has = np.isfinite(x) & np.isfinite(y)
    x, y, groups = x[has], y[has], np.unique(groups[has], return_inverse=True)[1]
    counts = np.bincount(groups)
    found: Row = {"n": len(x), **dict.fromkeys(("r", "lower", "upper", "df", "p", "r_overall"), np.nan)}
    if len(x) - len(counts) + 1 < _FEWEST:
        return found | {"note": f"needs {_FEWEST} participants"}
    dx, dy = (own - (np.bincount(groups, own) / counts)[groups] for own in (x, y))
    xx, yy = np.bincount(groups, dx**2), np.bincount(groups, dy**2)
    if xx @ yy <= 1e-20 * (x @ x) * (y @ y):
        return found | {"note": "no variation within groups"}
    r = np.clip(dx @ dy / np.sqrt(xx.sum() * yy.sum()), -1 + 1e-15, 1 - 1e-15)
    df = min(xx.sum() * yy.sum() / (xx * yy / np.maximum(counts - 1, 1)).sum(), len(x) - len(counts)) - 1
    margin = scipy.special.ndtri(0.975) / np.sqrt(max(df - 1, 1e-9))
    lower, upper = np.tanh(np.arctanh(r) + np.array([-margin, margin]))
    p = 2 * scipy.special.stdtr(df, -abs(r) * np.sqrt(df / (1 - r**2)))
    overall = np.asarray(np.corrcoef(x, y))[0, 1]
    return found | {"r": r, "lower": lower, "upper": upper, "df": df, "p": p, "r_overall": overall, "note": ""}


def without_each(x: Floats, y: Floats, groups: Ints) -> Floats:
    """That `r` with each person left out in turn, and NaN for those who lack a value."""
    pairs = pd.DataFrame({"x": x, "y": y}).dropna()
    own = pairs.groupby(groups[pairs.index])
    (dx, dy), count = (pairs - own.transform("mean")).to_numpy().T, own["x"].transform("size").to_numpy()
    xy, xx, yy = (each.sum() - each * count / np.maximum(count - 1, 1) for each in (dx * dy, dx**2, dy**2))
    return pd.Series(xy / np.sqrt(np.maximum(xx * yy, 1e-300)), pairs.index).reindex(range(len(x))).to_numpy()
