"""The correlation of a parameter's true values with a covariate.

Errors of estimation weaken that of people's own estimates, and shrinkage exaggerates that of pooled ones. This one
comes from the population's slope and spread, which are free of both.
"""

import numpy as np
import pandas as pd
import scipy

from motoradapt.base.arrays import Floats
from motoradapt.base.tables import Row
from motoradapt.inference.pooling.tables import NO_SPREAD, Tables
from motoradapt.inference.pooling.terms import Kind
from motoradapt.inference.statistics.contrasts import holm_within

_COLUMNS = ("model", "parameter", "covariate", "r", "lower", "upper", "p", "p_adjusted", "n", "note")


def correlation_table(tables: Tables) -> pd.DataFrame:
    """Partial correlations, given the rest of the design. Each p is that of the slope."""
    design, estimands, rows = tables.design, tables.estimands, []
    for k in (k for k, key in enumerate(design.keys) if key in tables.fit.learning and design.n_people[k]):
        spread, own = tables.sd_row(estimands.level(Kind.SD, k)), design.rows[design.has[:, k]]
        for slope in estimands.slopes(k):
            test, count = tables.noted_test(slope), int(design.n_people[k])
            row: Row = {"model": tables.fit.label, "parameter": slope.parameter, "covariate": slope.factor, "n": count}
            if test["note"] or spread["flags"] not in ("", NO_SPREAD):
                rows.append(row | {"note": test["note"] or f"not tested: {spread['flags']}"})
                continue
            c = len(design.groups) + list(design.covariates).index(slope.factor)
            others = np.delete(own, c, axis=1)
            unexplained = own[:, c] - others @ np.linalg.lstsq(others, own[:, c])[0]
            effect, sd = (np.array([each[name] for name in ("estimate", "lower", "upper")]) for each in (test, spread))
            row |= correlation(design.covariates[slope.factor].sd * unexplained.std() * effect, sd, count)
            rows.append(row | {"p": test["p"], "note": f"spread {NO_SPREAD}" if spread["flags"] else ""})
    table = pd.DataFrame(rows, columns=_COLUMNS)
    return table.assign(p_adjusted=holm_within(table["p"], table["covariate"]))


def correlation(explained: Floats, residual: Floats, n: int) -> Row:
    """From the effect of one SD of the covariate and the residual SD, each with its 95% limits.

    The limits of their ratio are Fieller's, with a margin for each side, so they hold 0 just when the effect's do.
    """
    (effect, low, high), (sd, least, most) = explained, residual
    size, margin = abs(effect), (high - low) / 2
    sampling = scipy.special.ndtri(0.975) * sd / np.sqrt(2 * n)  # the covariate's own SD is an estimate too
    down, up = min(np.hypot(sd - least, sampling), sd), np.hypot(most - sd, sampling)

    def pivot(side: float) -> float:
        return float(size * sd + np.sqrt((size * side) ** 2 + margin**2 * (sd**2 - side**2)))

    near = np.arctan2(size**2 - margin**2, pivot(up if size > margin else down))
    lower, upper = np.sort(np.copysign(1, effect) * np.sin([near, np.arctan2(pivot(down), sd**2 - down**2)]))
    return {"r": effect / np.hypot(effect, sd), "lower": lower, "upper": upper}
