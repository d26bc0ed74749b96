"""Whether two sets of curves differ, by the mass of their clusters (Maris and Oostenveld 2007)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import DTypeLike

from motoradapt.base.arrays import Floats, Ints

PERMUTATIONS = 4999
_ALPHA = 0.05
_VALUES_AT_ONCE = 100_000
"""Few enough to stay in the processor's cache."""
Statistic = Callable[[Any], tuple[Any, list[tuple[Any, Any]]]]
"""From rows of signs or labels: the difference of means, and each sample's squared standard error and size."""


class Clusters(NamedTuple):
    """`start` and `stop` are the first and last column of each."""

    start: Ints
    stop: Ints
    mass: Floats
    p: Floats


def clusters(first: Floats, second: Floats, paired: bool, random: np.random.Generator) -> Clusters:
    """Of the second minus the first, each `[person, trial]` with NaN for a missing response.

    A cluster is a run of trials with p < 0.05 and one sign, in Welch's or the paired t test. Its mass is the sum of
    its t. Its p is the share of permutations, of signs or of labels, whose largest absolute mass reaches it.

    Permuting labels rejects twice too often where the smaller group is the noisier. So the signs of people's deviations
    from their group's mean are also flipped, which keeps each group's size and noise, and the larger p is taken.
    """
    samples = [second - first] if paired else [second, first]
    count, width = sum(map(len, samples)), first.shape[1]
    critical = np.asarray(scipy.special.stdtrit(np.arange(1, count + 1), 1 - _ALPHA / 2), dtype=float)
    _, start, stop, mass = _runs(_with_signs(samples, np.float64), np.ones((1, count)), critical)
    size, labels = max(_VALUES_AT_ONCE // width, 32), np.arange(count) < len(second)

    def p_of(statistic: Statistic, draw: Callable[[tuple[int, int]], Any]) -> Floats:
        largest = np.zeros(PERMUTATIONS)
        for begin in range(0, PERMUTATIONS if len(mass) else 0, size):
            drawn = draw((min(size, PERMUTATIONS - begin), count)).astype(np.float32)
            row, _, _, masses = _runs(statistic, drawn, critical)
            np.maximum.at(largest, begin + row, np.abs(masses))
        # The true labels, when they are drawn again, must count despite the single precision.
        reached = PERMUTATIONS - np.searchsorted(np.sort(largest), np.abs(mass) * (1 - 1e-4))
        return np.asarray((1 + reached) / (1 + PERMUTATIONS))

    flipped = _with_signs(samples if paired else [*map(_centred, samples)], np.float32)
    p = p_of(flipped, lambda shape: random.integers(0, 2, shape, np.int8) * 2 - 1)
    if not paired:
        relabelled = _with_labels(_centred(np.vstack(samples)))
        p = np.maximum(p, p_of(relabelled, lambda shape: random.permuted(np.broadcast_to(labels, shape), axis=1)))
    return Clusters(start, stop, mass, p)


def _centred(values: Floats) -> Floats:
    return np.asarray(values - np.nansum(values, axis=0) / np.maximum(np.isfinite(values).sum(axis=0), 1))


def _with_signs(samples: list[Floats], precision: DTypeLike) -> Statistic:
    """Of one sample against zero, or of the first against the second."""
    filled = [np.nan_to_num(own).astype(precision) for own in samples]
    squares = [(own**2).sum(axis=0) for own in filled]
    counts = [np.isfinite(own).sum(axis=0).astype(precision) for own in samples]

    def statistic(signs: Any) -> tuple[Any, list[tuple[Any, Any]]]:
        sums = (own @ values for own, values in zip(np.hsplit(signs, [len(filled[0])]), filled, strict=False))
        means, variances = zip(*map(_moments, sums, squares, counts), strict=True)
        return means[0] - sum(means[1:]), list(zip(variances, counts, strict=True))

    return statistic


def _with_labels(values: Floats) -> Statistic:
    terms = np.nan_to_num(np.array([values, values**2, np.isfinite(values)], dtype=np.float32))
    totals = terms.sum(axis=1, keepdims=True)

    def statistic(is_second: Any) -> tuple[Any, list[tuple[Any, Any]]]:
        second = is_second @ terms
        first = totals - second
        (mean, variance), (other_mean, other_variance) = _moments(*second), _moments(*first)
        return mean - other_mean, [(variance, second[2]), (other_variance, first[2])]

    return statistic


def _moments(sums: Any, squares: Any, count: Any) -> tuple[Any, Any]:
    """The mean and its squared standard error."""
    mean = sums / count
    return mean, (squares - sums * mean) / (count * (count - 1))


def _runs(statistic: Statistic, labels: Any, critical: Floats) -> tuple[Ints, Ints, Ints, Floats]:
    """Each cluster's row of `labels`, its first and last trial, and its mass. `critical` is t's, from 1 df on."""
    with np.errstate(all="ignore"):
        difference, samples = statistic(labels)
        variance = sum(own for own, _ in samples)
        # Only the few that pass with the most degrees of freedom need their own.
        row, trial = np.divmod(np.flatnonzero(difference**2 > float(critical[-1] ** 2) * variance), difference.shape[1])
        variance = variance[row, trial]  # type: ignore[index]
        samples = [(own[row, trial], np.broadcast_to(n, own.shape)[row, trial]) for own, n in samples]
        t, df = difference[row, trial] / np.sqrt(variance), variance**2 / sum(own**2 / (n - 1) for own, n in samples)
        # The critical value is nearly linear in 1 / df.
        limit = np.interp(-1 / df, -1 / np.arange(1, len(critical) + 1), critical)
    passes = np.isfinite(t) & (np.abs(t) > limit) & np.all([n > 1 for _, n in samples], axis=0)
    row, trial, t = row[passes], trial[passes], t[passes]
    begins = np.flatnonzero(
        (np.diff(row, prepend=-1) != 0) | (np.diff(trial, prepend=0) != 1) | (np.diff(t > 0, prepend=0) != 0)
    )
    ends = np.append(begins, len(t))[1:] - 1
    return row[begins], trial[begins], trial[ends], np.add.reduceat(t, begins)
