"""The correlation of a parameter's true values with a covariate.

Errors of estimation weaken that of people's own estimates, and shrinkage exaggerates that of pooled ones. This one
comes from the population's slope and spread, which are free of both.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special

from motoradapt.base.arrays import Floats
from motoradapt.base.tables import Row
from motoradapt.inference.pooling.tables import NO_SPREAD, Summary
from motoradapt.inference.statistics.contrasts import holm_within

CORRELATION_COLUMNS = ("model", "parameter", "covariate", "r", "lower", "upper", "p", "p_adjusted", "n", "note")


def correlation_table(summary: Summary, slope_of: Callable[[int, str], Row]) -> pd.DataFrame:
    """Partial correlations, given the rest of the design. Each p is that of the slope."""
    design, rows = summary.design, []
    for k, key in enumerate(design.keys):
        if key not in summary.fit.learning or not design.counts[k].any():
            continue
        spread, own = summary.spread_row(k, design.counts[k] / design.counts[k].sum()), design.rows[design.has[:, k]]
        for c, (column, number) in enumerate(design.covariates.items(), len(design.groups)):
            if "estimate" not in (slope := slope_of(k, column)):
                continue
            others = np.delete(own, c, axis=1)
            reach = number.sd * np.std(own[:, c] - others @ np.linalg.lstsq(others, own[:, c])[0])
            explained, residual = (
                np.array([row[name] for name in ("estimate", "lower", "upper")], dtype=float) for row in (slope, spread)
            )
            rows.append(
                {"model": summary.fit.label, "parameter": str(key), "covariate": column, "p": slope["p"]}
                | correlation(reach * explained, residual, int(design.n_people[k]))
                | {
                    "n": design.n_people[k],
                    "note": slope["flags"] or (f"spread {NO_SPREAD}" if residual[1] == 0 else ""),
                }
            )
    table = pd.DataFrame(rows, columns=CORRELATION_COLUMNS)
    return table.assign(p_adjusted=holm_within(table["p"], table["covariate"]))


def correlation(explained: Floats, residual: Floats, n: int) -> Row:
    """From the effect of one SD of the covariate and the residual SD, each with its 95% limits.

    The limits of their ratio are Fieller's, with a margin for each side, so they hold 0 just when the effect's do.
    """
    (effect, low, high), (sd, least, most) = explained, residual
    size, margin = abs(effect), (high - low) / 2
    sampling = special.ndtri(0.975) * sd / np.sqrt(2 * n)  # the covariate's own SD is an estimate too
    down, up = min(np.hypot(sd - least, sampling), sd), np.hypot(most - sd, sampling)

    def pivot(side: float) -> float:
        return float(size * sd + np.sqrt((size * side) ** 2 + margin**2 * (sd**2 - side**2)))

    near = np.arctan2(size**2 - margin**2, pivot(up if size > margin else down))
    lower, upper = np.sort(np.copysign(1, effect) * np.sin([near, np.arctan2(pivot(down), sd**2 - down**2)]))
    return {"r": effect / np.hypot(effect, sd), "lower": lower, "upper": upper}
