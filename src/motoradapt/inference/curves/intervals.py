"""95% intervals for the curves' parameters, and bands around them."""

import numpy as np

from motoradapt.base.arrays import ranges
from motoradapt.base.tables import stacked
from motoradapt.inference.curves.resampling import Refits
from motoradapt.inference.statistics.intervals import Intervals, interval_table
from motoradapt.inference.statistics.profile import quantities_at


def curve_intervals(refits: Refits) -> Intervals:
    fit, count = refits.curves.fit, len(refits.theta)
    band, tables = np.full((len(fit.study.table), 2), np.nan), []
    for i, part in enumerate(fit.parts):
        quantities = quantities_at(part.problem, refits.theta_of(i))
        found = {
            "ends": refits.percentiles(quantities).limits[None],
            "failed": np.isnan(quantities).sum(axis=0)[None],
            "unconverged": np.array([np.count_nonzero(~refits.converged)]),
        }
        tables.append(interval_table(fit, part, found, count))
        band[ranges(fit.study.first_row, part.people)[0]] = refits.percentiles(refits.expected(i)[..., 0]).limits
    return Intervals(stacked(tables), band)
