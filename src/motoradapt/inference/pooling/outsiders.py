"""People who belong to no population: those who do not learn, and those who are unlike everyone else.

They come from a fixed, broad distribution that is mixed into the population. So they cannot drag its means or stretch
its spreads, and yet the marginal likelihood covers them, whichever model is fitted.
"""

from collections.abc import Sequence

import numpy as np

from motoradapt.base.arrays import Floats
from motoradapt.base.workers import Workers
from motoradapt.inference.pooling.members import Members
from motoradapt.inference.pooling.posterior import Normal, modes_of

BROAD_SHARE = 0.05
BROAD_SD = 3.0
"""On the unbounded scale, where this spans every plausible value."""
MOST_ODD = 0.25
"""The largest share of a group's learners to leave out. A mean without more would no longer be that group's."""


def broad_evidence(cohorts: Sequence[Members], workers: Workers) -> list[Floats]:
    """For each person, the log probability of coming from the broad distribution and then giving their data.

    Laplace's approximation suffices: it is either negligible beside the population's, or far above it.
    """
    priors = [Normal(np.zeros(c.own_estimates.shape), BROAD_SD**2 * np.eye(len(c.keys))) for c in cohorts]
    return [np.log(BROAD_SHARE) + found["marginal"] for found in modes_of(cohorts, priors, workers)]


def mixed(marginal: Floats, broad: Floats | None) -> tuple[Floats, Floats]:
    """Each person's marginal log-likelihood under the mixture, and their probability of being in the population."""
    if broad is None:
        return marginal, np.ones(len(marginal))
    inside = np.log1p(-BROAD_SHARE) + marginal
    total = np.logaddexp(inside, broad)
    with np.errstate(invalid="ignore"):
        return total, np.nan_to_num(np.exp(inside - total))
