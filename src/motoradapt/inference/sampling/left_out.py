"""How well each model predicts a person whom it has not seen.

A new person's own parameters are unknown, so their likelihood is integrated over the population, in each draw of it.
Leaving them out then changes the posterior little, and Pareto-smoothed importance sampling can stand in for a refit.
With the likelihood at their own parameters it could not (Merkle, Furr and Rabe-Hesketh 2019).
"""

from collections.abc import Collection

import numpy as np
import pandas as pd
import scipy

from motoradapt.base.arrays import Floats, evenly
from motoradapt.base.seeds import random_for
from motoradapt.base.workers import Arrays, Workers
from motoradapt.inference.pooling.outsiders import broad_evidence, mixed
from motoradapt.inference.pooling.posterior import Normal, StandIn, weigh_enough
from motoradapt.inference.pooling.reduced import Reduced
from motoradapt.inference.pooling.scale import Scale
from motoradapt.inference.sampling.chains import run_chains
from motoradapt.inference.sampling.diagnostics import Diagnosis
from motoradapt.inference.sampling.extra import array_statistics
from motoradapt.inference.sampling.options import SamplingOptions
from motoradapt.inference.sampling.run import Sampled, attempts_for

POPULATIONS = (500, 4000)
"""The draws, evenly spaced, in which a likelihood is integrated. The second is for those whose weights are uneven."""
MOST_PARETO_K = 0.7
MOST_REFITS = 5
_COUNTS = (256, 1024)
_AT_ONCE = 25


def marginals(
    sampled: Sampled, shared: Floats, count: int, people: Collection[int], seed: int, workers: Workers
) -> dict[int, Floats]:
    """Each of these people's log-likelihood given the population, in up to `count` of the draws `shared[draw]`."""
    hierarchy, names = sampled.hierarchy, sampled.pooled.fit.study.participants
    shared = shared[evenly(len(shared), count)]
    pieces = {}
    for cohort, stand_in, broad in zip(hierarchy.cohorts, hierarchy.stand_ins, hierarchy.solution.broad, strict=True):
        prior = hierarchy.people_at(shared, cohort)
        for i in np.flatnonzero(np.isin(cohort.people, list(people)))[:, None]:
            person = int(cohort.people[i[0]])
            pieces[person] = (
                cohort.reduced.take(i),
                cohort.scale,
                Normal(prior.mean[:, i[0]], prior.covariance),
                StandIn(*(own[i] for own in stand_in)),
                None if broad is None else broad[i],
                int(random_for(seed, "left out", names[person]).integers(2**62)),
            )
    found = workers.map(_integrate, [*pieces.values()], "Leaving people out")
    return {person: own["marginal"] for person, own in zip(pieces, found, strict=True)}


def _integrate(
    reduced: Reduced, scale: Scale, priors: Normal, stand_in: StandIn, broad: Floats | None, seed: int
) -> Arrays:
    rotations = np.linalg.qr(np.random.default_rng(seed).standard_normal(priors.covariance.shape)).Q
    found, no_loadings = [], np.zeros((reduced.space.size, 0))
    for some in np.array_split(np.arange(len(rotations)), -(-len(rotations) // _AT_ONCE)):
        copies, prior = reduced.take(np.zeros_like(some)), priors.take(some)
        weighed = weigh_enough(copies, scale, prior, no_loadings, stand_in.posterior(prior), rotations[some], _COUNTS)
        found.append(weighed["marginal"])
    return {"marginal": mixed(np.concatenate(found), broad)[0]}


def _log_mean(logs: Floats) -> float:
    return float(scipy.special.logsumexp(logs) - np.log(len(logs)))


def smoothed_score(log_likelihood: Floats) -> tuple[float, float]:
    """The log predictive density of data left out, from their likelihood in draws that saw them, and Pareto's k."""
    if np.ptp(log_likelihood) < np.log(2):  # weights so even need no smoothing, and may have no tail to fit
        return -_log_mean(-log_likelihood), 0.0
    log_weights, k = array_statistics().psislw(log_likelihood.copy())
    return float(scipy.special.logsumexp(log_weights + log_likelihood) - scipy.special.logsumexp(log_weights)), float(k)


def _refitted_score(sampled: Sampled, person: int, options: SamplingOptions, seed: int, workers: Workers) -> float:
    attempts: list[Diagnosis] = []
    for settings in attempts_for(options, attempts):
        chains = run_chains(sampled.hierarchy, settings, seed, workers, "Sampling without one participant", person)
        attempts.append(Diagnosis.of(chains, sampled.hierarchy.owners))
        if not attempts[-1].faults:
            unseen = marginals(sampled, chains.flat, POPULATIONS[-1], [person], seed, workers)[person]
            return _log_mean(unseen)
    return np.nan


def score_people(sampled: Sampled, options: SamplingOptions, seed: int, workers: Workers) -> pd.DataFrame:
    """A row for each participant who was fitted. `elpd` is blank where neither smoothing nor a refit was sound."""
    fit, others = sampled.pooled.unpooled, sampled.pooled.non_learners
    scores: dict[int, tuple[float, float]] = {}
    odd = sampled.hierarchy.solution.odd_people.tolist()
    unsound = [person for person in range(len(fit.study.participants)) if person not in odd]
    for count in POPULATIONS:
        found = marginals(sampled, sampled.shared, count, unsound, seed, workers)
        scores |= {person: smoothed_score(own) for person, own in found.items()}
        unsound = [person for person, (_, k) in scores.items() if not k <= MOST_PARETO_K]
    refitted = unsound if len(unsound) <= MOST_REFITS else []
    for person in unsound:
        score = _refitted_score(sampled, person, options, seed, workers) if refitted else np.nan
        scores[person] = score, scores[person][1]
    # The posterior never saw these.
    found = marginals(sampled, sampled.shared, POPULATIONS[-1], odd, seed, workers)
    scores |= {person: (_log_mean(own), np.nan) for person, own in found.items()}
    # The likelihood of these does not depend on the population.
    apart = [*zip((cohort.people for cohort in others), broad_evidence(others, workers), strict=True)]
    apart += [(part.people, part.log_likelihood) for part in fit.parts if not part.problem.space.size]
    scores |= {int(person): (own, np.nan) for people, each in apart for person, own in zip(people, each, strict=True)}
    rows = [(fit.label, fit.study.participants[i], *scores[i], i in refitted) for i in sorted(scores)]
    return pd.DataFrame(rows, columns=["model", "participant", "elpd", "pareto_k", "refitted"])


def compared(people: pd.DataFrame) -> pd.DataFrame:
    """A row for each model, over the participants whom all of them fitted."""
    scores = people.pivot(index="participant", columns="model", values="elpd").dropna()
    behind = scores.sub(scores[scores.sum().idxmax()], axis=0)
    error = behind.std() * np.sqrt(len(scores))
    return pd.DataFrame({"elpd": scores.sum(), "delta_elpd": behind.sum(), "delta_elpd_se": error})
