"""Power against the number of participants.

People are fitted independently, so one large bank of simulated fits serves every study size: a study is a
sample from the bank. The curves' bands show the error that is left because the bank is finite.
"""

from typing import Any

import numpy as np
import pandas as pd
import scipy

from motoradapt.base.arrays import Floats, Ints

STUDIES = 10_000
FEWEST = 3
_BATCH = 500
_BOOTSTRAPS = 400


def sizes_up_to(most: int) -> Ints:
    """Every size up to 100, then steps of 2%."""
    large = np.round(100 * 1.02 ** np.arange(1, 400))
    return np.unique(np.concatenate([np.arange(FEWEST, 101), large]).clip(max=most)).astype(np.int64)


def _significant(banks: list[Floats], sizes: Ints, alpha: float, random: np.random.Generator) -> tuple[Floats, Floats]:
    """The shares of studies whose t is significantly above 0, and below: of one bank's mean, or Welch's of two."""
    counts = np.zeros((2, len(sizes)))
    for _ in range(STUDIES // _BATCH):
        # Each row is one study, and its first n people are a study of size n. A single bank is tested against zero.
        samples: list[Any] = [] if len(banks) > 1 else [0.0, 0.0, 2]
        for bank in banks:
            sample = random.choice(bank - bank.mean(), (_BATCH, sizes[-1]))
            mean, square = (np.cumsum(x, axis=1)[:, sizes - 1] / sizes for x in (sample, sample**2))
            variance = np.where(square - mean**2 > 1e-12 * square, square - mean**2, 0) * sizes / (sizes - 1)
            samples += [mean + bank.mean(), np.sqrt(variance), sizes]
        t, p = scipy.stats.ttest_ind_from_stats(*samples, equal_var=False)  # type: ignore[misc]
        passes = (p < alpha) & np.isfinite(t)  # as in a fit's own tests, a study with no variation gives no result
        counts += [(passes & (t < 0)).sum(axis=0), (passes & (t > 0)).sum(axis=0)]
    return counts[0] / STUDIES, counts[1] / STUDIES


def _standardised_error(banks: list[Floats], random: np.random.Generator) -> float:
    """The bootstrap error of t / √n. Banks are resampled in step, since they hold twins."""
    found = []
    for _ in range(_BOOTSTRAPS):
        chosen = random.integers(len(banks[0]), size=len(banks[0]))
        means = [bank[chosen].mean() for bank in banks]
        spread = np.sqrt(sum(bank[chosen].var() for bank in banks))
        found.append((means[-1] - sum(means[:-1])) / spread if spread else 0.0)
    return float(np.std(found))


def _curve(sizes: Ints, power: Floats, error: float, false_positive: Floats) -> pd.DataFrame:
    inside = np.clip(power, 0.5 / STUDIES, 1 - 0.5 / STUDIES)
    probit = scipy.special.ndtri(inside)
    counting = np.sqrt(inside * (1 - inside) / STUDIES) / scipy.stats.norm.pdf(probit)
    reach = 1.96 * np.hypot(np.sqrt(sizes) * error, counting)
    # Where every study agrees, the probit is unknown, and an error in it cannot be carried over.
    reach = np.where(inside == power, reach, 1.96 * counting)
    lower = np.minimum(scipy.special.ndtr(probit - reach), power)
    upper = np.maximum(scipy.special.ndtr(probit + reach), power)
    columns = {"participants": sizes, "power": power, "lower": lower, "upper": upper, "false_positive": false_positive}
    return pd.DataFrame(columns)


def difference_curve(
    first: Floats, second: Floats, sizes: Ints, alpha: float, random: np.random.Generator
) -> pd.DataFrame:
    """For Welch's test to find the second group higher. `first` against itself gives the false positives."""
    power = _significant([first, second], sizes, alpha, random)[0]
    false_positive = np.add(*_significant([first, first], sizes, alpha, random))
    return _curve(sizes, power, _standardised_error([first, second], random), false_positive)


def preference_curve(
    when_true: Floats, when_false: Floats, sizes: Ints, alpha: float, random: np.random.Generator
) -> pd.DataFrame:
    """For a paired t test to favour a model, from each person's lead for it when it is true and when its rival is."""
    power, false_positive = (_significant([bank], sizes, alpha, random)[0] for bank in (when_true, when_false))
    return _curve(sizes, power, _standardised_error([when_true], random), false_positive)


def pooled_curve(differences: Floats, errors: Floats, per_group: int, sizes: Ints, alpha: float) -> pd.DataFrame:
    """From the difference and its standard error in a few pooled studies of twins, scaled to other sizes.

    The prior on the spreads widens a small study's error by up to as much as the loss of one person would, so t is
    taken to grow as √(n − 1). A blank marks a study whose test was refused, and which therefore found nothing.
    """
    is_tested = np.isfinite(differences)
    differences, errors = differences[is_tested], errors[is_tested] * np.sqrt(per_group - 1)
    effect = differences.mean() / np.sqrt(np.mean(errors**2))
    reach, degrees = scipy.stats.t.ppf(0.975, len(errors) - 1) * scipy.stats.sem(differences / errors), 2 * sizes - 2
    columns = {}
    for name, own in {"power": effect, "lower": effect - reach, "upper": effect + reach}.items():
        noncentrality = np.clip(own * np.sqrt(sizes - 1), -30, 30)
        critical = scipy.stats.t.isf(alpha / 2, degrees)
        columns[name] = is_tested.mean() * scipy.stats.nct.sf(critical, degrees, noncentrality)
    return pd.DataFrame({"participants": sizes, **columns, "false_positive": np.nan})


def size_needed(sizes: Ints, power: Floats, target: float) -> int | None:
    """The least size from which power stays at the target."""
    short = np.flatnonzero(power < target)
    if len(short) and short[-1] == len(sizes) - 1:
        return None
    return int(sizes[short[-1] + 1 if len(short) else 0])
