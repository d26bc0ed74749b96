"""Which model is the commonest, if people differ in which they have."""

from typing import NamedTuple

import numpy as np
import scipy

from motoradapt.base.arrays import Floats


class Selection(NamedTuple):
    """Each model's expected share of the population, and the probability that it is the commonest."""

    frequency: Floats
    exceedance: Floats
    protected_exceedance: Floats


def select_models(log_evidence: Floats) -> Selection:
    """Random-effects selection (Stephan and others 2009), protected as in Rigoux and others 2014."""
    people, models = log_evidence.shape
    evidence = log_evidence - log_evidence.max(axis=1, keepdims=True)
    alpha = np.ones(models)
    for _ in range(5000):
        posterior = scipy.special.softmax(evidence + scipy.special.digamma(alpha), axis=1)
        previous, alpha = alpha, 1 + posterior.sum(axis=0)
        if np.abs(alpha - previous).max() < 1e-9:
            break
    # With alpha at its optimum, the terms in the expected log frequencies cancel.
    free_energy = (posterior * evidence + scipy.special.entr(posterior)).sum()
    free_energy += (
        scipy.special.gammaln(alpha).sum() - scipy.special.gammaln(alpha.sum()) + scipy.special.gammaln(models)
    )
    all_equally_common = scipy.special.logsumexp(evidence, axis=1).sum() - people * np.log(models)
    chance = scipy.special.expit(all_equally_common - free_energy)
    exceedance = exceedance_probabilities(alpha)
    return Selection(alpha / alpha.sum(), exceedance, exceedance * (1 - chance) + chance / models)


def exceedance_probabilities(alpha: Floats) -> Floats:
    """The chance that each share of a Dirichlet is the largest: that its gamma variate exceeds the others."""
    # In normal scores the integrand is so smooth that an even grid is exact to rounding.
    scores = np.linspace(-8, 8, 321)
    variates = scipy.special.gammaincinv(alpha[:, None], scipy.special.ndtr(scores))
    beaten = [scipy.special.gammainc(np.delete(alpha, k)[:, None], own).prod(axis=0) for k, own in enumerate(variates)]
    found = np.array(beaten) @ np.exp(-(scores**2) / 2)
    return np.asarray(found / found.sum())
