"""Profile-likelihood intervals, with cut-offs calibrated by simulating from the fit.

A *quantity* is a free parameter or, after those, a derived one. Everything is in searched coordinates.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.engine.likelihood import ROUGH, UNPOLISHED, Optima, Tolerances
from motoradapt.engine.problem import Problem
from motoradapt.models.parameters import Role

CHI_SQUARE_95 = 3.841458820694124
_CHI_SQUARE_999 = 10.83
_PLACES = np.array([1 / 3, 1])
"""In the interval of a state noise. Ratios are largest where it is there, but too small to be seen."""
_FIRST_STEP = 0.03
"""Of the walk to that interval's ends, as a share of the noise's typical variance."""
_STIFFNESS = 6.0
"""A derived quantity is held by a spring, this many times tighter than the data hold it."""
_SURELY_UNDER = 0.9
"""A replicate's ratio is left at this share of the least cut-off. The rest allows for the give of a spring."""
_CLOSE_ENOUGH = 0.004
"""In likelihood ratio."""


def quantities_at(problem: Problem, theta: Floats) -> Floats:
    return np.concatenate([theta, problem.derived_at(theta)], axis=-1)


class _Held(NamedTuple):
    """The best point with a quantity held, and the spring's energy there."""

    theta: Floats
    log_likelihood: Floats
    energy: Floats


def _hold(
    problem: Problem,
    quantity: Ints,
    target: Floats,
    spread: Floats,
    points: Floats,
    tolerances: Tolerances,
    search_seed: int | None = None,
    enough: Floats | None = None,
) -> _Held:
    """Each person's best point with one quantity held at a target.

    A spring leaves a derived quantity a little off its target, but exactly on the profile.
    """
    everyone, size = np.arange(len(problem)), problem.space.size
    pinned = quantity < size
    limits = problem.limits() if enough is None else problem.limits()._replace(enough=enough)
    limits.lower[pinned, quantity[pinned]] = limits.upper[pinned, quantity[pinned]] = target[pinned]
    penalty = np.column_stack([quantity - size, target, np.where(pinned, 0, _STIFFNESS / spread)])
    if search_seed is None:
        optima = problem.maximise_from(points, limits, penalty, tolerances)
    else:
        optima = problem.search(search_seed, 1.0, points, limits, penalty, tolerances)
    value = quantities_at(problem, optima.theta)[everyone, quantity]
    energy = np.nan_to_num(0.5 * (penalty[:, 2] * (value - target)) ** 2)
    return _Held(optima.theta, optima.value + energy, energy)


def _typical(problem: Problem) -> Floats:
    return np.hstack([problem.typical, np.ones((len(problem), len(problem.derived)))])


def spreads(problem: Problem, replicated: Floats) -> Floats:
    """A robust SD of each person's quantities, from `replicated[person, replicate, quantity]`."""
    low, high = np.quantile(np.nan_to_num(replicated), [0.1, 0.9], axis=1)
    return np.asarray(np.maximum((high - low) / 2.56, 3e-4 * _typical(problem)))


def _near_profile(many: Problem, theta: Floats, truth: Floats, spread: Floats) -> tuple[Floats, Floats]:
    """`[replicate, quantity]`: where a quadratic likelihood would peak with that held at the `truth`, and its value.

    The profile is at least that value. All of a replicate's points cost one pass of the filter.
    """
    limits, size, step = many.limits(), many.space.size, 1e-6 * many.typical[..., None]
    here = quantities_at(many, theta)[:, None]
    information = np.nan_to_num(many.score(theta).information, posinf=0, neginf=0)
    is_on_bound = (theta <= limits.lower) | (theta >= limits.upper)
    np.einsum("rkk->rk", information)[:] *= np.where(is_on_bound, 1e6, 1 + 1e-6)
    np.einsum("rkk->rk", information)[:] += many.typical**-2
    with np.errstate(all="ignore"):
        slopes = (quantities_at(many, theta[:, None] + step * np.eye(size)) - here) / step
        moves = np.linalg.solve(information, slopes)
        moves = np.nan_to_num(moves * (truth - here) / (slopes * moves).sum(axis=1, keepdims=True)).swapaxes(1, 2)
        points = np.clip(theta[:, None] + moves, limits.lower[:, None], limits.upper[:, None])
        misses = np.einsum("rqq->rq", quantities_at(many, points)) - truth
        values = many.log_likelihood(points) - 0.5 * (_STIFFNESS * misses / spread) ** 2
    return points, np.where((points @ limits.rows.T >= limits.least).all(axis=-1) & ~np.isnan(values), values, -np.inf)


def cutoffs(many: Problem, theta: Floats, refits: Optima, spread: Floats, least: Floats) -> Floats:
    """The likelihood ratio that 95% of one person's replicates stay under, at the values that generated them.

    It is never below `least`. Only the largest ratios need be exact, so the likeliest of those are found first, and the
    rest only have to fall under them. A replicate that fails exceeds every cut-off. Where `least` is NaN, so is this.
    """
    truth, best = quantities_at(many, theta), refits.value.copy()
    points, values = _near_profile(many, refits.theta, truth, spread)
    beyond = len(many) + 1 - int(np.ceil(0.95 * (len(many) + 1)))
    is_exact, found = np.zeros(values.shape, dtype=bool), least
    for count in (2 * beyond, len(many)):
        with np.errstate(invalid="ignore"):
            enough, shortfall = best[:, None] - _SURELY_UNDER * found / 2, values - best[:, None]
        is_likely = shortfall.argsort(axis=0).argsort(axis=0) < count
        r, q = np.nonzero(is_likely & ~is_exact & (values < enough))
        if len(r):
            starts = np.stack(np.broadcast_arrays(points[r, q], theta), axis=1)
            held = _hold(many.take(r), q, truth[q], spread[q], starts, ROUGH, None, enough[r, q])
            has_stopped = held.log_likelihood - held.energy >= enough[r, q]
            # The spring's pull is the profile's slope, which carries it the rest of the way to the target.
            values[r, q], is_exact[r, q] = held.log_likelihood - np.where(has_stopped, 1, 2) * held.energy, True
            np.maximum.at(best, r, held.log_likelihood)
        with np.errstate(invalid="ignore"):
            ratios = np.nan_to_num(2 * (best[:, None] - values), nan=np.inf, posinf=np.inf)
        found = np.maximum(np.sort(np.where(is_likely, ratios, 0), axis=0)[-beyond], least)
    return found


@dataclass
class _Sides:
    """One walk for each person, quantity and side, between a target inside the interval and one outside.

    A global search also sets out from the `starts`, which stand in for the problem's special cases.
    """

    problem: Problem
    starts: Floats
    quantity: Ints
    direction: Floats
    limit: Floats
    spread: Floats
    cutoff: Floats
    best: Floats
    inside: Floats
    inside_theta: Floats
    inside_ratio: Floats
    outside: Floats
    outside_theta: Floats
    outside_ratio: Floats

    def attempt(self, walks: Ints, target: Floats, search_seed: int | None = None) -> Bools:
        """Try a target for each of these walks, keep it as the new inside or outside, and say which are inside."""
        points = np.stack([self.inside_theta[walks], self.outside_theta[walks]], axis=1)
        points = points if search_seed is None else np.concatenate([points, self.starts[walks]], axis=1)
        problem = self.problem.take(walks)
        held = _hold(problem, self.quantity[walks], target, self.spread[walks], points, UNPOLISHED, search_seed)
        ratio = np.maximum(2 * (self.best[walks] - held.log_likelihood), 0)
        within = (ratio <= self.cutoff[walks]) & np.isfinite(ratio)
        self.inside[walks[within]], self.inside_ratio[walks[within]] = target[within], ratio[within]
        self.inside_theta[walks[within]] = held.theta[within]
        self.outside[walks[~within]], self.outside_ratio[walks[~within]] = target[~within], ratio[~within]
        self.outside_theta[walks[~within]] = held.theta[~within]
        return within

    def step_out(self, walks: Ints) -> None:
        """Double the step until the target is outside. A walk that never gets there keeps NaN as its outside."""
        self.outside[walks] = np.nan
        for doubling in range(24):
            walks = walks[(self.direction * self.limit)[walks] > (self.direction * self.inside)[walks]]
            walks = walks[(self.quantity[walks] < self.problem.space.size) | (doubling < 14)]
            if not len(walks):
                break
            ahead = self.direction[walks] * self.inside[walks] + self.spread[walks] * 2.0**doubling
            target = self.direction[walks] * np.minimum(ahead, self.direction[walks] * self.limit[walks])
            walks = walks[self.attempt(walks, target)]

    def stiffen(self, walks: Ints) -> Ints:
        """A spring skips a stretch where the profile flattens. Those that did go back to it with a stiffer one."""
        is_short = self.cutoff[walks] - self.inside_ratio[walks] > 4 * _CLOSE_ENOUGH
        walks = walks[is_short & (self.quantity[walks] >= self.problem.space.size)]
        self.spread[walks] /= 5
        reached = quantities_at(self.problem, self.inside_theta)
        self.inside[walks] = reached[walks, self.quantity[walks]]
        return walks

    def close_in(self, walks: Ints) -> None:
        """Narrow each bracket by interpolating the root of the ratio, which is nearly linear, and by halving."""
        for turn in range(30):
            walks = walks[self.cutoff[walks] - self.inside_ratio[walks] > _CLOSE_ENOUGH]
            walks = walks[np.abs(self.outside[walks] - self.inside[walks]) > 1e-4 * self.spread[walks]]
            if not len(walks):
                break
            near, far = np.sqrt(self.inside_ratio[walks]), np.sqrt(self.outside_ratio[walks])
            share = (np.sqrt(self.cutoff[walks] - _CLOSE_ENOUGH / 2) - near) / (far - near)
            share = np.where(np.isfinite(far) & (turn % 4 != 3), share, 0.5)
            self.attempt(walks, self.inside[walks] + share * (self.outside[walks] - self.inside[walks]))


class Peaks(NamedTuple):
    """`points[person, i]` are the fit and then other local optima. `nested` are the solutions of special cases."""

    points: Floats
    heights: Floats
    nested: Floats


def profile_limits(problem: Problem, peaks: Peaks, cutoff: Floats, spread: Floats, seed: int) -> tuple[Floats, Bools]:
    """`ends[person, quantity, side]`, and whether each side is open: the data allow all that the bounds do.

    The interval spans every value whose likelihood ratio is within the cut-off, also across a valley.
    """
    person, quantity, side = (index.ravel() for index in np.indices((*cutoff.shape, 2)))
    direction, size = 2.0 * side - 1, problem.space.size
    bounds = problem.limits()
    unlimited = np.full((len(problem), len(problem.derived)), np.inf)
    limit = np.stack([np.hstack([bounds.lower, -unlimited]), np.hstack([bounds.upper, unlimited])], axis=-1).ravel()

    optima, heights, best = peaks.points, peaks.heights, peaks.heights[:, 0]
    ratios = np.maximum(2 * (best[:, None] - heights), 0)[person]
    values = quantities_at(problem, optima)[person, :, quantity]
    reach = np.where(
        (ratios <= cutoff[person, quantity, None]) & ~np.isnan(values), direction[:, None] * values, -np.inf
    )
    everyone, farthest = np.arange(len(person)), reach.argmax(axis=1)
    sides = _Sides(
        replace(problem, special_cases=()).take(person),
        peaks.nested[person],
        quantity,
        direction,
        limit,
        spread[person, quantity],
        cutoff[person, quantity],
        best[person],
        inside=values[everyone, farthest],
        inside_theta=optima[person, farthest],
        inside_ratio=ratios[everyone, farthest],
        outside=np.full(len(person), np.nan),
        outside_theta=optima[person, 0],
        outside_ratio=np.full(len(person), np.inf),
    )
    walks = everyone[~np.isnan(sides.cutoff)]
    for turn in range(6):
        sides.step_out(walks)
        walks = walks[~np.isnan(sides.outside[walks])]
        sides.close_in(walks)
        if not len(walks):
            break
        skipped = sides.stiffen(walks) if turn < 2 else walks[:0]
        # The walk followed one ridge. A global search just past its end shows whether another goes further.
        beyond = direction[walks] * sides.inside[walks] + 0.02 * sides.spread[walks]
        goes_on = sides.attempt(walks, direction[walks] * np.minimum(beyond, direction[walks] * limit[walks]), seed)
        walks = np.union1d(walks[goes_on], skipped)

    ends = quantities_at(problem, sides.inside_theta)[everyone, quantity]
    is_open = np.isnan(sides.outside)
    ends = np.where(is_open & (quantity < size), limit, ends)
    return ends.reshape(*cutoff.shape, 2), is_open.reshape(*cutoff.shape, 2)


def with_plausible_state_noise(problem: Problem, peaks: Peaks, seed: int) -> Floats:
    """`[person, i]`: the fit, with its state noise low and high in a 99.9% interval (after Berger and Boos 1994).

    A little state noise is often estimated as none, and yet it makes the slow rates far less certain.
    """
    space, theta = problem.space, peaks.points[:, 0]
    if not (noises := space.having(Role.STATE_NOISE)):
        return theta[:, None]
    cutoff = np.full((len(problem), len(problem.quantities)), np.nan)
    cutoff[:, noises] = _CHI_SQUARE_999
    ends = profile_limits(problem, peaks, cutoff, _FIRST_STEP * _typical(problem), seed)[0]
    least, most = np.sqrt(np.abs(ends[:, None, noises])).transpose(3, 0, 1, 2)
    points = np.repeat(theta[:, None], len(_PLACES), axis=1)
    chosen = (least + _PLACES[:, None] * (most - least)) ** 2
    points[..., noises] = np.where(np.isfinite(chosen), chosen, points[..., noises])
    return points


def find_peaks(problem: Problem, theta: Floats, best: Floats, seed: int) -> Peaks:
    starts, reach = problem.drawn_starts(seed, 1.0)
    starts = theta[:, None] + np.abs(reach) * (starts - theta[:, None])
    people, count, size = starts.shape
    found = problem.take(np.repeat(np.arange(people), count)).maximise_from(
        starts.reshape(-1, 1, size), tolerances=ROUGH
    )
    optima = np.concatenate([theta[:, None], found.theta.reshape(people, count, size)], axis=1)
    heights = np.column_stack([best, found.value.reshape(people, count)])
    return Peaks(optima, heights, problem.from_special_cases(seed, 1.0, UNPOLISHED)[0])
