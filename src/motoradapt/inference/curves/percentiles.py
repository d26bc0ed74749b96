"""Intervals and p values from resamples, by the expanded percentile method (Hesterberg 2014).

Resampled means of n people vary too little: by the factor (n − 1) / n, and as a normal variable where a t is due. So
the percentiles are read as far out as that t lies. A failed resample counts as beyond both ends.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from motoradapt.base.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Percentiles:
    """`values[resample, quantity]`, where each resample held each person `counts[resample, person]` times."""

    values: Floats
    counts: Floats
    stratum: Ints

    @cached_property
    def _shortfall_and_df(self) -> tuple[Floats, Floats]:
        """The factor by which each quantity's resampled SD is too small, and Welch's degrees of freedom."""
        ranks = scipy.stats.rankdata(np.nan_to_num(self.values), axis=0) - (len(self.values) + 1) / 2
        sizes = np.bincount(self.stratum)[:, None]
        belongs = self.stratum == np.arange(len(sizes))[:, None]
        variances = belongs @ ((self.counts - 1).T @ ranks) ** 2 + 1e-12
        unbiased = variances * sizes / (sizes - 1)
        total = unbiased.sum(axis=0)
        return np.sqrt(total / variances.sum(axis=0)), total**2 / (unbiased**2 / (sizes - 1)).sum(axis=0)

    @cached_property
    def _sides(self) -> Floats:
        """The values, and their negatives, in rising order."""
        sides = np.stack([self.values, -self.values])
        return np.sort(np.where(np.isnan(sides), -np.inf, sides), axis=1)

    @property
    def _outermost(self) -> float:
        """The normal score of the most extreme resample. Beyond it, the line from the median to it is continued."""
        return float(-scipy.special.ndtri(1 / (len(self.values) + 1)))

    @property
    def limits(self) -> Floats:
        """The ends of each quantity's 95% interval, in two columns."""
        (shortfall, df), count = self._shortfall_and_df, len(self.values)
        score = shortfall * scipy.special.stdtrit(df, 0.975)
        rank = ((count + 1) * scipy.special.ndtr(-score)).astype(int)
        ends, median = self._sides[:, np.maximum(rank - 1, 0), np.arange(len(rank))], self._sides[:, count // 2]
        with np.errstate(invalid="ignore"):
            beyond = np.where(np.isfinite(ends - median), median + (ends - median) * score / self._outermost, ends)
        return np.asarray(np.where(rank > 0, ends, beyond).T * [1, -1])

    @property
    def crossings(self) -> Ints:
        """How many resamples reach 0, from the side where most lie."""
        return np.asarray((self._sides <= 0).sum(axis=1).min(axis=0))

    @property
    def p(self) -> Floats:
        """The two-sided level at which the interval would reach 0."""
        (shortfall, df), count = self._shortfall_and_df, len(self.values)
        nearest, median = self._sides[:, 0].max(axis=0), self._sides[:, count // 2].max(axis=0)
        with np.errstate(invalid="ignore", divide="ignore"):
            beyond = self._outermost * np.nan_to_num(median / (median - nearest), nan=1, posinf=1)
        score = np.where(self.crossings > 0, -scipy.special.ndtri((self.crossings + 1) / (count + 1)), beyond)
        return np.asarray(np.minimum(2 * scipy.special.stdtr(df, -score / shortfall), 1))
