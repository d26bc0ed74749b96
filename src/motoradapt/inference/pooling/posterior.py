"""One person's parameters given the population, by adaptive importance sampling.

Likelihoods here are skewed and often flat toward a bound, which a normal approximation gets wrong. So that
approximation only aims the draws, and their weights correct it.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np
import scipy

from motoradapt.base.arrays import Floats, Ints
from motoradapt.base.workers import Arrays, Workers, joined
from motoradapt.inference.pooling.members import Members
from motoradapt.inference.pooling.reduced import Reduced
from motoradapt.inference.pooling.scale import Scale

TAIL_DEGREES = 5
_ENOUGH = 50
_NEWTON_STEPS = 14
_MODE_COST = 256
"""Finding a mode takes about as long as this many draws."""
_DIFFERENCE = 1e-6


class Normal(NamedTuple):
    """`mean[person, k]` on the unbounded scale, with one covariance for all or one for each."""

    mean: Floats
    covariance: Floats

    def take(self, people: Ints) -> "Normal":
        return Normal(self.mean[people], self.covariance[people] if self.covariance.ndim == 3 else self.covariance)


def map_cohorts(
    function: Callable[..., Arrays], pieces: Sequence[Sequence[tuple[object, ...]]], workers: Workers
) -> list[Arrays]:
    """Each cohort's results, from one batch of all their pieces."""
    results = iter(workers.map(function, [piece for own in pieces for piece in own], "Pooling"))
    return [joined(list(islice(results, len(own)))) for own in pieces]


def modes_of(cohorts: Sequence[Members], priors: Sequence[Normal], workers: Workers) -> list[Arrays]:
    """The result of `find_modes`, from each person's own estimates and from the prior's mean."""
    pieces = []
    for cohort, prior in zip(cohorts, priors, strict=True):
        starts = np.stack([cohort.own_estimates, prior.mean], axis=1)
        pieces.append([(*start, prior.take(people), starts[people]) for people, start in cohort.pieces(_MODE_COST)])
    return map_cohorts(find_modes, pieces, workers)


def find_modes(reduced: Reduced, scale: Scale, prior: Normal, starts: Floats) -> Arrays:
    """The normal approximation at the most massive of the posterior's optima reached from `starts[person, i]`."""
    people, tries, size = starts.shape
    who = np.repeat(np.arange(people), tries)
    reduced, centre, precision = reduced.take(who), prior.mean[who], np.linalg.inv(prior.covariance)
    nudges = _DIFFERENCE * np.eye(size, size + 1, 1)

    def at(u: Floats) -> tuple[Floats, Floats, Floats]:
        points = reduced.points(scale.natural(u[:, :, None] + nudges))
        slopes = (points[:, 1:] - points[:, :1]) / _DIFFERENCE
        score, pull = reduced.problem.score(points[:, 0]), np.einsum("kl,pl->pk", precision, u - centre)
        value = score.value - (pull * (u - centre)).sum(axis=1) / 2
        gradient = np.einsum("pkl,pl->pk", slopes, score.gradient) - pull
        curvature = slopes @ score.information @ slopes.mT + precision
        works = np.isfinite(value) & np.isfinite(curvature).all(axis=(1, 2)) & np.isfinite(gradient).all(axis=1)
        value[~works], gradient[~works], curvature[~works] = -np.inf, 0.0, precision
        # Rounding must not leave a very sharp optimum without an inverse.
        return value, gradient, curvature * (1 + 1e-9 * np.eye(size))

    with np.errstate(all="ignore"):
        u, reach = starts.reshape(-1, size).copy(), np.ones(len(who))
        value, gradient, curvature = at(u)
        for _ in range(_NEWTON_STEPS):
            step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
            trial = u + step * (reach / np.maximum(np.abs(step).max(axis=1), 1))[:, None]
            reached = at(trial)
            better = reached[0] > value
            for kept, new in zip((u, value, gradient, curvature), (trial, *reached), strict=True):
                kept[better] = new[better]
            reach = np.where(better, np.minimum(2 * reach, 1), reach / 4)
    mass = value - np.linalg.slogdet(curvature)[1] / 2
    best = np.arange(people) * tries + mass.reshape(people, tries).argmax(axis=1)
    marginal = mass[best] - np.linalg.slogdet(prior.covariance)[1] / 2
    return {"mean": u[best], "covariance": covariance_from(curvature[best]), "marginal": marginal}


def covariance_from(precision: Floats) -> Floats:
    """Unlike a plain inverse, it stays positive where a jump in the likelihood makes some directions far sharper."""
    root = np.linalg.inv(np.linalg.cholesky(precision))
    return np.asarray(root.mT @ root)


@lru_cache(maxsize=16)
def even_draws(size: int, draws: int) -> tuple[Floats, Floats]:
    """Evenly spread points `[k, i]` of a spherical t distribution, in opposite pairs, and their log densities.

    They are stretched so that a normal posterior's covariance comes out exactly. Where people hardly differ, what their
    data tell is a small difference between that covariance and the prior's, which sampling error would swamp.
    """
    half = draws // 2
    normal = scipy.special.ndtri(scipy.stats.qmc.Sobol(size, rng=0).random(half)).T
    length = np.linalg.norm(normal, axis=0)
    squared = size * scipy.stats.f.ppf((scipy.stats.rankdata(length) - 0.5) / half, size, TAIL_DEGREES)
    points = normal / length * np.sqrt(squared)
    points = np.hstack([points, -points])
    log_density = np.asarray(scipy.stats.multivariate_t(np.zeros(size), df=TAIL_DEGREES).logpdf(points.T))
    log_weight = scipy.special.log_softmax(scipy.stats.norm.logpdf(points).sum(axis=0) - log_density)
    variances, axes = np.linalg.eigh(points * np.exp(log_weight) @ points.T)
    points = axes / np.sqrt(variances) @ axes.T @ points
    return points, scipy.stats.norm.logpdf(points).sum(axis=0) - log_weight - np.log(draws)


def weigh_draws(
    reduced: Reduced, scale: Scale, prior: Normal, loadings: Floats, proposal: Normal, rotations: Floats, draws: int
) -> Arrays:
    """Each person's marginal likelihood and posterior moments, from `draws` around `proposal`.

    `rotations` are random rotations, without which everyone would have the same sampling error. `pull` is the
    derivative of the log prior by its mean; with its squared `loadings` it makes up `features`, whose moments
    give the derivatives of the marginal likelihood.
    """
    base, log_density = even_draws(reduced.space.size, draws)
    root = np.linalg.cholesky(proposal.covariance)
    offset = root @ rotations @ base
    u = proposal.mean[:, :, None] + offset
    values = scale.natural(u)
    deviation = u - prior.mean[:, :, None]
    pull = np.linalg.inv(prior.covariance) @ deviation
    log_weight = reduced.problem.log_likelihood(reduced.points(values)) - log_density
    log_weight -= np.einsum("pks,pks->ps", pull, deviation) / 2
    constant = np.log(np.einsum("pkk->pk", root)).sum(axis=1) - np.linalg.slogdet(2 * np.pi * prior.covariance)[1] / 2

    top = log_weight.max(axis=1)
    log_weight[np.isinf(top)] = 0  # no draw is possible, which shows in the marginal likelihood
    weight = np.exp(np.maximum(log_weight - log_weight.max(axis=1, keepdims=True), -200))
    total = weight.sum(axis=1)
    weight /= total[:, None]
    shift, covariance = _moments(offset, weight)
    features, feature_covariance = _moments(np.concatenate([pull, (loadings.T @ pull) ** 2], axis=1), weight)
    return {
        "marginal": top + np.log(total / draws) + constant,
        "effective": np.where(np.isinf(top), 0.0, 1 / (weight**2).sum(axis=1)),
        "mean": proposal.mean + shift,
        "covariance": covariance,
        "features": features,
        "feature_covariance": feature_covariance,
        "values": scale.mean(values, weight),
    }


def weigh_enough(
    reduced: Reduced,
    scale: Scale,
    prior: Normal,
    loadings: Floats,
    proposal: Normal,
    rotations: Floats,
    counts: Sequence[int],
) -> Arrays:
    """As `weigh_draws` with the first of `counts`, and with the next for anyone whose weight fell on few draws."""
    found = weigh_draws(reduced, scale, prior, loadings, proposal, rotations, counts[0])
    for person in np.flatnonzero(found["effective"] < _ENOUGH)[:, None] if len(counts) > 1 else ():
        better = steadied(proposal.take(person), {name: values[person] for name, values in found.items()})
        again = weigh_enough(
            reduced.take(person), scale, prior.take(person), loadings, better, rotations[person], counts[1:]
        )
        for name, values in again.items():
            found[name][person] = values
    return found


def _moments(x: Floats, weight: Floats) -> tuple[Floats, Floats]:
    mean = x @ weight[:, :, None]
    centred = x - mean
    return mean[..., 0], (centred * weight[:, None]) @ centred.mT


def steadied(proposal: Normal, found: Arrays) -> Normal:
    """The posterior's moments, trusted as far as enough draws carried weight."""
    trust = (found["effective"] / (found["effective"] + 2 * proposal.mean.shape[1]))[:, None]
    shift = found["mean"] - proposal.mean
    # Draws that missed the posterior look narrow, so the miss itself widens the next ones.
    missed = proposal.covariance + trust[..., None] * shift[:, :, None] * shift[:, None, :]
    covariance = trust[..., None] * found["covariance"] + (1 - trust[..., None]) * missed
    return Normal(proposal.mean + np.sqrt(trust) * shift, covariance)


def narrowing(posterior: Normal, prior: Normal) -> tuple[Floats, Floats]:
    """Directions `[person, k, j]` in which the prior has unit precision, and the share of variance left in each."""
    whiten = np.linalg.inv(np.linalg.cholesky(prior.covariance))
    shares, directions = np.linalg.eigh(whiten @ posterior.covariance @ whiten.T)
    return whiten.T @ directions, np.clip(shares, 1e-15, 1)


class StandIn(NamedTuple):
    """Each person's likelihood as a normal one, whose log has this `slope` at `centre`, and this `precision`."""

    centre: Floats
    slope: Floats
    precision: Floats

    @classmethod
    def of(cls, posterior: Normal, prior: Normal) -> "StandIn":
        """The stand-in that turns this prior into this posterior: its precision is the difference of theirs."""
        directions, shares = narrowing(posterior, prior)
        precision = (directions * (1 / shares - 1)[:, None]) @ directions.mT
        return cls(posterior.mean, (posterior.mean - prior.mean) @ np.linalg.inv(prior.covariance), precision)

    def posterior(self, prior: Normal) -> Normal:
        inverse = np.linalg.inv(prior.covariance)
        covariance = covariance_from((self.precision + inverse) * (1 + 1e-9 * np.eye(inverse.shape[-1])))
        force = self.slope[..., None] - inverse @ (self.centre - prior.mean)[..., None]
        return Normal(self.centre + (covariance @ force)[..., 0], covariance)
