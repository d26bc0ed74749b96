"""Each participant's intervals, and bands around their expected curves."""

from collections.abc import Iterator

import pandas as pd

from motoradapt.analyses.fit.options import FitOptions
from motoradapt.analyses.fit.statistic import Statistic
from motoradapt.base.arrays import Floats
from motoradapt.base.errors import InputError
from motoradapt.base.numbers import short
from motoradapt.base.tables import stacked
from motoradapt.base.workers import Workers
from motoradapt.inference.curves.intervals import curve_intervals
from motoradapt.inference.statistics.intervals import FEWEST_REPLICATES, SIMULATIONS, around, find_intervals


class Intervals(Statistic):
    name = "intervals"

    @classmethod
    def is_asked_for(cls, options: FitOptions) -> bool:
        return bool(options.intervals)

    def compute(self, workers: Workers) -> pd.DataFrame:
        fits, options = self.fitted.fits, self.fitted.options
        if not any(fit.free for fit in fits):
            raise InputError(
                "Every parameter is fixed, so there is nothing to find intervals for. Leave out --intervals."
            )
        self.found = {each.curves.fit.label: curve_intervals(each) for each in self.fitted.resampled}
        count = max(options.replicates or SIMULATIONS, FEWEST_REPLICATES)
        for fit, twin in zip(fits, self.fitted.by_likelihood, strict=False):
            intervals = find_intervals(twin, count, options.seed, workers)
            self.found[fit.label] = intervals if twin is fit else around(fit, intervals)
        return stacked(each.table for each in self.found.values())

    def bands(self) -> dict[str, Floats]:
        return {label: each.band for label, each in self.found.items()}

    def notes(self) -> Iterator[str]:
        options = self.fitted.options
        if options.intervals == "bootstrap" and not options.group_mean:
            yield (
                "Percentiles of one person's refits cover too seldom, so the bootstrap was used to calibrate profile "
                "intervals instead."
            )
        if self.fitted.joint:
            yield (
                "intervals.csv has what each participant's own trials allow, widened to hold the joint estimate. "
                "population.csv has the intervals of what they have in common."
            )
        if options.replicates and options.replicates < FEWEST_REPLICATES:
            yield f"A 95% interval needs {FEWEST_REPLICATES} replicates, so that many were made."
        if not self.table.empty and (failed := self.table["failed"].max()):
            yield (
                f"Up to {failed} replicates per interval failed or had no real time constant. They count as "
                "extreme, which widens those intervals; intervals.csv has the counts."
            )

    def methods(self) -> Iterator[str]:
        if self.table.empty:
            return
        first, most_failed = next(iter(self.found.values())), self.table["failed"].max()
        failures = f"at most {most_failed} failed for any interval" if most_failed else "none failed"
        if self.fitted.options.group_mean:
            yield (
                f"95% intervals are expanded percentiles (Hesterberg 2014) of refits to {first.replicates:,} resamples "
                f"of people within groups; {failures}."
            )
        else:
            if any(fit.variant.model.observation.shape for fit in self.fitted.fits):
                yield "With heavy-tailed noise, the intervals of rates were widened to hold those with Gaussian noise."
            if self.fitted.fits[0].variant.method == "ls":
                yield "Intervals come from maximum-likelihood fits of the same models, as residuals are correlated."
            is_wander = all(fit.variant.model.observation.is_correlated for fit in self.fitted.fits)
            noise = "wander" if is_wander else "state noise"
            yield (
                f"95% intervals are profile-likelihood intervals. Each cut-off (median "
                f"{short(float(self.table['cutoff'].median()))}) was the 95th percentile of the likelihood ratio in "
                f"{first.replicates} simulations from the participant's fit, with a low or a high {noise} among "
                f"those that their data allow (whichever gave more), and at least χ²'s 3.84; {failures}."
            )


class Draws(Statistic):
    """Every estimate from resampling the people of mean curves."""

    name = "draws"

    def compute(self, workers: Workers) -> pd.DataFrame:
        tables = (stacked(each.tables()) for each in self.fitted.resampled if each.curves.names)
        return stacked(table.sort_values("draw", kind="stable") for table in tables)
