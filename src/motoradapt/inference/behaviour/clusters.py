"""Whether two sets of curves differ, by the mass of their clusters (Maris and Oostenveld 2007)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy import special

from motoradapt.base.arrays import Floats, Ints

PERMUTATIONS = 4999
_ALPHA = 0.05
_VALUES_AT_ONCE = 100_000
"""Few enough to stay in the processor's cache."""
Statistic = Callable[[Any], tuple[Any, list[tuple[Any, Any]]]]
"""From rows of labels: the difference of means on each trial, and each sample's squared standard error and size."""


class Clusters(NamedTuple):
    """`start` and `stop` are the first and last column of each."""

    start: Ints
    stop: Ints
    mass: Floats
    p: Floats


def clusters(first: Floats, second: Floats, paired: bool, random: np.random.Generator) -> Clusters:
    """Of the second minus the first, each `[person, trial]` with NaN for a missing response.

    A cluster is a run of trials with p < 0.05 and one sign, in Welch's or the paired t test. Its mass is the sum of
    its t. Its p is the share of relabellings whose largest absolute mass reaches it.
    """
    values = second - first if paired else np.vstack([second, first])
    labels = np.ones(len(values)) if paired else np.repeat([1.0, 0], [len(second), len(first)])
    statistic = _paired if paired else _independent
    critical = np.asarray(special.stdtrit(np.arange(1, len(values) + 1), 1 - _ALPHA / 2), dtype=float)
    _, start, stop, mass = _runs(statistic(values, np.float64), labels[None], critical)
    largest = np.zeros(PERMUTATIONS)
    if len(mass):
        shuffled, size = statistic(values, np.float32), max(_VALUES_AT_ONCE // values.shape[1], 32)
        for begin in range(0, PERMUTATIONS, size):
            shape = (min(size, PERMUTATIONS - begin), len(values))
            drawn = (
                random.integers(0, 2, shape) * 2 - 1
                if paired
                else random.permuted(np.broadcast_to(labels, shape), axis=1)
            )
            row, _, _, masses = _runs(shuffled, drawn.astype(np.float32), critical)
            np.maximum.at(largest, begin + row, np.abs(masses))
    # The true labels, when they are drawn again, must count despite the single precision.
    reached = PERMUTATIONS - np.searchsorted(np.sort(largest), np.abs(mass) * (1 - 1e-4))
    return Clusters(start, stop, mass, (1 + reached) / (1 + PERMUTATIONS))


def _paired(differences: Floats, precision: DTypeLike) -> Statistic:
    filled, count = np.nan_to_num(differences).astype(precision), np.isfinite(differences).sum(axis=0).astype(precision)
    squares = (filled**2).sum(axis=0)

    def statistic(signs: Any) -> tuple[Any, list[tuple[Any, Any]]]:
        mean, variance = _moments(signs @ filled, squares, count)
        return mean, [(variance, count)]

    return statistic


def _independent(values: Floats, precision: DTypeLike) -> Statistic:
    present = np.isfinite(values)
    centred = np.nan_to_num(values - np.nansum(values, axis=0) / np.maximum(present.sum(axis=0), 1))
    terms = np.array([centred, centred**2, present], dtype=precision)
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
