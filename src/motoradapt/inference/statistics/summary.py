"""Each parameter across participants, as a paper reports it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats
from motoradapt.base.tables import Row
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.flags import Flag
from motoradapt.inference.statistics.persons import by_person, persons_of
from motoradapt.models.keys import Key

_MOST_IN_DOUBT = 1 / 3
NOT_LEARNED = "most showed no clear learning"


def objection_to(fit: Fit, key: Key, people: Bools) -> str:
    """Why these people's estimates of a quantity have no mean, interval or test, or an empty text if they have."""
    people = people & ~np.isnan(fit.values[key])
    if key not in fit.nuisance and 2 * (people & ~fit.learns).sum() > people.sum():
        return NOT_LEARNED
    # An estimate that the data leave open is where the search stopped. Without a bound, one such can swamp a mean.
    is_bounded = np.isfinite(fit.declared[key].bounds).all() if key in fit.declared else key.name == "asymptote"
    if (people & fit.undetermined[key]).sum() > is_bounded * _MOST_IN_DOUBT * people.sum():
        return Flag.UNDETERMINED
    return ""


def summary_table(fits: Sequence[Fit]) -> pd.DataFrame:
    """A row per model, group and parameter. `n_undetermined` counts the flagged estimates among the `n`.

    Where there is an `objection_to` a mean, that is its `note`, and what it touches is blank.
    """
    rows = []
    for fit in fits:
        table, unknown, persons = fit.table, fit.undetermined, persons_of(fit.study)
        for group, members in table.groupby("group", sort=False) if "group" in table else [(None, table)]:
            for key in fit.estimated:
                values = by_person(members[str(key)].to_numpy(dtype=float), persons[members.index])
                if len(values):
                    labels = (
                        {"model": fit.label} | ({} if group is None else {"group": group}) | {"parameter": str(key)}
                    )
                    people = np.isin(table.index, members.index)
                    counts = {"n_undetermined": int(unknown[key][people].sum())}
                    rows.append(
                        labels
                        | _supported(values, objection_to(fit, key, people), key in fit.confounded, **counts)
                        | counts
                    )
    return pd.DataFrame(rows)


def _supported(values: Floats, objection: str, is_confounded: bool, n_undetermined: int) -> Row:
    """A few open estimates leave the quartiles sound. A value that people share is known from them all."""
    is_shared = len(values) > 1 and values.min() == values.max() and not is_confounded
    has_few = n_undetermined <= _MOST_IN_DOUBT * len(values)
    if not objection or (objection == Flag.UNDETERMINED and is_shared):
        return describe(values) | {"note": ""}
    kept = ("n", "median", "quartile_1", "quartile_3") if objection == Flag.UNDETERMINED and has_few else ("n",)
    return {name: value if name in kept else np.nan for name, value in describe(values).items()} | {"note": objection}


def quartiles(values: Floats) -> Floats:
    # A time constant may be infinite, and interpolating toward infinity gives NaN.
    found = np.quantile(np.minimum(values, 1e300), [0.25, 0.5, 0.75])
    return np.where(found > 1e200, np.inf, found)


def describe(values: Floats) -> dict[str, float]:
    low, median, high = quartiles(values)
    sd = values.std(ddof=1) if len(values) > 1 and np.isfinite(values).all() else np.nan
    return {
        "n": len(values),
        "mean": values.mean(),
        "sd": sd,
        "sem": sd / np.sqrt(len(values)),
        "median": median,
        "quartile_1": low,
        "quartile_3": high,
    }
