"""Each participant's intervals, and bands around their expected curves."""

from collections.abc import Iterator

import pandas as pd

from motoradapt.analyses.fit.fitted import Fitted
from motoradapt.analyses.fit.statistic import Added
from motoradapt.base.errors import InputError
from motoradapt.base.numbers import short
from motoradapt.base.tables import stacked
from motoradapt.base.workers import Workers
from motoradapt.inference.curves.intervals import curve_intervals
from motoradapt.inference.statistics.intervals import FEWEST_REPLICATES, SIMULATIONS, around, find_intervals


def add_intervals(fitted: Fitted, workers: Workers, added: Added) -> None:
    options = fitted.options
    if not options.intervals:
        return
    if not any(fit.free for fit in fitted.fits):
        raise InputError("Every parameter is fixed, so there is nothing to find intervals for. Leave out --intervals.")
    found = {each.curves.fit.label: curve_intervals(each) for each in fitted.resampled}
    count = max(options.replicates or SIMULATIONS, FEWEST_REPLICATES)
    for fit, twin in zip(fitted.fits, fitted.by_likelihood, strict=False):
        intervals = find_intervals(twin, count, options.seed, workers)
        found[fit.label] = intervals if twin is fit else around(fit, intervals)
    added.tables["intervals"] = table = stacked(each.table for each in found.values())
    added.bands.update({label: each.band for label, each in found.items()})
    added.notes.extend(_notes(fitted, table))
    added.methods.extend(_methods(fitted, table) if len(table) else ())


def _notes(fitted: Fitted, table: pd.DataFrame) -> Iterator[str]:
    options = fitted.options
    if options.intervals == "bootstrap" and not options.group_mean:
        yield (
            "Percentiles of one person's refits cover too seldom, so the bootstrap was used to calibrate profile "
            "intervals instead."
        )
    if fitted.joint:
        yield (
            "intervals.csv has what each participant's own trials allow, widened to hold the joint estimate. "
            "population.csv has the intervals of what they have in common."
        )
    if options.replicates and options.replicates < FEWEST_REPLICATES:
        yield f"A 95% interval needs {FEWEST_REPLICATES} replicates, so that many were made."
    if len(table) and (failed := table["failed"].max()):
        yield (
            f"Up to {failed} replicates per interval failed or had no real time constant. They count as "
            "extreme, which widens those intervals; intervals.csv has the counts."
        )


def _methods(fitted: Fitted, table: pd.DataFrame) -> Iterator[str]:
    count, most_failed = int(table["replicates"].max()), table["failed"].max()
    failures = f"at most {most_failed} failed for any interval" if most_failed else "none failed"
    if fitted.curves:
        yield (
            f"95% intervals are expanded percentiles (Hesterberg 2014) of refits to {count:,} resamples "
            f"of people within groups; {failures}."
        )
        return
    if any(fit.variant.model.observation.shape for fit in fitted.fits):
        yield "With heavy-tailed noise, the intervals of rates were widened to hold those with Gaussian noise."
    if fitted.fits[0].variant.method == "ls":
        yield "Intervals come from maximum-likelihood fits of the same models, as residuals are correlated."
    noise = "wander" if all(fit.variant.model.observation.is_correlated for fit in fitted.fits) else "state noise"
    yield (
        f"95% intervals are profile-likelihood intervals. Each cut-off (median "
        f"{short(float(table['cutoff'].median()))}) was the 95th percentile of the likelihood ratio in "
        f"{count} simulations from the participant's fit, with a low or a high {noise} among "
        f"those that their data allow (whichever gave more), and at least χ²'s 3.84; {failures}."
    )


def add_draws(fitted: Fitted, workers: Workers, added: Added) -> None:
    """Every estimate from resampling the people of mean curves."""
    tables = (stacked(each.tables()) for each in fitted.resampled if each.curves.names)
    added.tables["draws"] = stacked(table.sort_values("draw", kind="stable") for table in tables)
