"""Several problems fitted as one, since they share parameters.

The shared values climb the *profile likelihood*, in which each person's other parameters are at their best, so the
cost grows only in proportion to the people. A few curves are fitted sooner with all their parameters counted as shared.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.base.workers import Arrays, Workers
from motoradapt.engine.differences import score_of
from motoradapt.engine.likelihood import Limits, Score, Tolerances
from motoradapt.engine.problem import Problem
from motoradapt.engine.search.batched import ascend
from motoradapt.inference.fitting.health import at_bounds, on_constraints
from motoradapt.inference.fitting.pieces import map_pieces
from motoradapt.inference.pooling.region import conditions_without

_MOST_SEARCHES = 6
_GAIN = 1e-3
_POLISH = Tolerances(tolerance=1e-7, damping=1e-6)
_RIDGE, _ON_BOUND, _ON_ORDERING = 1e-7, 1e5, 1e7
"""Stiffnesses, relative to the likelihood's own. Where a bound and an ordering meet, the ordering drags."""


class Optimum(NamedTuple):
    """`theta[problem][case, member]`, with each case's summed log-likelihood and whether it converged."""

    theta: list[Floats]
    value: Floats
    converged: Ints


def _held(
    problem: Problem, starts: Floats, own: tuple[bool, ...], tolerances: Tolerances, search: tuple[int, float] | None
) -> Arrays:
    """Each person's best `own` parameters from `starts[person, i]`, with the rest held at the first start's values.

    `search` is a global one's seed and thoroughness.
    """
    is_own, limits = np.array(own, dtype=bool), problem.limits()
    # An ordering of shared values is kept by their own search. Here its rounding could only make a point infeasible.
    rows = limits.rows[:, is_own].any(axis=1)
    lower, upper = (np.where(is_own, side, starts[:, 0]) for side in limits[:2])
    limits = Limits(lower, upper, limits.rows[rows], limits.least[rows])
    if search:
        optima = problem.search(*search, starts, limits, tolerances=tolerances)
    else:
        optima = problem.maximise_from(starts, limits, tolerances=tolerances)
    return optima._asdict() | {"theta": np.where(np.isnan(optima.theta), starts[:, 0], optima.theta)}


def _members(cases: Ints, tie: Floats) -> Ints:
    return (cases[:, None] * len(tie) + np.arange(len(tie))).ravel()


def _profiled(problem: Problem, theta: Floats, score: Score, is_own: Bools) -> Score:
    """From each person's score at their own optimum to that of the profile likelihood: Zᵀ gradient, Zᵀ information Z.

    Z is how all their parameters follow the shared ones: −H_own⁻¹ H_own,shared for their own, where H is the
    information with stiff springs added for the bounds and orderings that hold them.
    """
    space = problem.space
    gradient, information = (np.nan_to_num(each, posinf=0, neginf=0) for each in score[1:])
    unit = 1 / np.sqrt(np.abs(np.einsum("pkk->pk", information)) + 1 / problem.typical**2)
    rows = space.rows * unit[:, None] * (on_constraints(space, theta) & space.rows[:, is_own].any(axis=1))[..., None]
    rows /= np.maximum(np.linalg.norm(rows[..., is_own], axis=-1, keepdims=True), 1e-300)
    stiff = information * unit[:, :, None] * unit[:, None] + _ON_ORDERING * rows.mT @ rows
    np.einsum("pkk->pk", stiff)[:] += _RIDGE + _ON_BOUND * np.logical_or(*at_bounds(problem, theta))
    follow = np.tile(np.diag(1.0 - is_own), (len(theta), 1, 1))
    follow[:, is_own] = -np.linalg.solve(stiff[:, is_own][..., is_own], stiff[:, is_own] * ~is_own)
    follow *= unit[:, :, None] / unit[:, None]
    return Score(score.value, (gradient[:, None] @ follow)[:, 0], follow.mT @ information @ follow)


@dataclass(frozen=True, eq=False)
class Tied:
    """`ties[j][member, k, s]` is 1 where parameter k of a member of problem j is the shared value s.

    The problems may hold many *cases*, such as resamples, each with all the members in turn and with shared values of
    its own. With `workers`, the members are divided among them.
    """

    problems: tuple[Problem, ...]
    ties: tuple[Floats, ...]
    workers: Workers | None = None
    rivals: Sequence[Floats] = ()
    """Further starts `[problem][member, i]` for people's own parameters, whose best optimum changes with the shared."""

    @property
    def n_shared(self) -> int:
        return max((tie.shape[-1] for tie in self.ties), default=0)

    @property
    def size(self) -> int:
        """The free parameters of one case, with each shared value counted once."""
        return self.n_shared + sum(int((~tie.any(axis=-1)).sum()) for tie in self.ties)

    def over_sharers(self, values: Sequence[Floats], reduce: Callable[..., Floats]) -> Floats:
        """`[..., s]`: `reduce` over those `values[problem][..., member, k]` that belong to each shared value."""
        slots = np.concatenate([np.nonzero(tie)[2] for tie in self.ties])
        flat = np.concatenate([own[..., tie.any(axis=-1)] for own, tie in zip(values, self.ties, strict=True)], axis=-1)
        return np.stack([reduce(flat[..., slots == slot], axis=-1) for slot in range(self.n_shared)], axis=-1)

    def with_shared(self, theta: Sequence[Floats], shared: Floats) -> list[Floats]:
        """`theta[problem][case, member]` with `shared[case]` put in."""
        pairs = zip(theta, self.ties, strict=True)
        return [np.where(tie.any(axis=-1), np.einsum("mks,cs->cmk", tie, shared), own) for own, tie in pairs]

    def _by_case(self, values: Sequence[Floats]) -> list[Floats]:
        return [own.reshape(-1, *tie.shape[:2]) for own, tie in zip(values, self.ties, strict=True)]

    @cached_property
    def limits(self) -> Limits:
        """The limits of each case's shared values: everyone's bounds, and room for their own parameters."""
        rows = [np.zeros((0, self.n_shared + 1))]
        for problem, tie in zip(self.problems, self.ties, strict=True):
            own = conditions_without(problem.space, np.flatnonzero(~tie[0].any(axis=-1)))
            rows += [np.column_stack([own[:, :-1] @ member, own[:, -1]]) for member in np.unique(tie, axis=0)]
        conditions, each = np.unique(np.vstack(rows), axis=0), [problem.limits() for problem in self.problems]
        lower = self.over_sharers(self._by_case([own.lower for own in each]), np.max)
        upper = self.over_sharers(self._by_case([own.upper for own in each]), np.min)
        return Limits(lower, upper, conditions[:, :-1].copy(), conditions[:, -1].copy())

    def _own_optima(
        self, cases: Ints, theta: Sequence[Floats], tolerances: Tolerances, search: tuple[int, float] | None = None
    ) -> Optimum:
        """Everyone's own parameters at their best in these cases, with the shared values of `theta` held."""
        # Local ascents are too many and too brief to be worth keeping or sending to a cluster.
        workers, found = self.workers and (self.workers if search else Workers(self.workers.jobs)), []
        for j, (problem, tie) in enumerate(zip(self.problems, self.ties, strict=True)):
            some, starts = problem.take(_members(cases, tie)), theta[j].reshape(len(cases) * len(tie), 1, -1)
            if self.rivals:
                starts = np.hstack([starts, np.tile(self.rivals[j], (len(cases), 1, 1))])
            given = starts, tuple((~tie[0].any(axis=-1)).tolist()), tolerances, search
            cost = 1 if search else 0.1
            found.append(map_pieces(_held, some, given, workers, "Sharing", cost) if workers else _held(some, *given))
        value, converged = (
            np.hstack([own[name].reshape(len(cases), -1) for own in found]) for name in ("value", "converged")
        )
        return Optimum(self._by_case([own["theta"] for own in found]), value.sum(axis=1), converged.min(axis=1))

    def score(self, cases: Ints, theta: Sequence[Floats]) -> Score:
        """The profile likelihood's score by the shared values. In `theta`, own parameters must be at their best."""
        scores = []
        for problem, tie, own in zip(self.problems, self.ties, theta, strict=True):
            people, is_own, flat = _members(cases, tie), ~tie[0].any(axis=-1), tie.reshape(-1, self.n_shared)
            lower, upper, *orderings = problem.limits()
            points, limits = own.reshape(len(people), -1), Limits(lower[people], upper[people], *orderings)
            score = score_of(problem.likelihood.take(people), points, limits, problem.typical[people])
            score = _profiled(problem.take(people), points, score, is_own) if is_own.any() else score
            value, gradient, information = (each.reshape(*own.shape[:2], *each.shape[1:]) for each in score)
            information = flat.T @ (information @ tie).reshape(len(cases), *flat.shape)
            scores.append((value.sum(axis=1), gradient.reshape(len(cases), -1) @ flat, information))
        return Score(*(np.sum(each, axis=0) for each in zip(*scores, strict=True)))

    def _ascend(self, starts: Sequence[Floats], tolerances: Tolerances) -> Optimum:
        """Each case's best optimum from `starts[problem][case, i, member]`."""
        count, tries = starts[0].shape[:2]
        theta, heights = [own.copy() for own in self._by_case(starts)], np.full(count * tries, -np.inf)
        inner = Tolerances(final_tolerance=tolerances.tolerance)

        def score(ascents: Ints, shared: Floats) -> Score:
            reached = self.with_shared([own[ascents] for own in theta], shared)
            if self.size > self.n_shared:
                reached = self._own_optima(ascents // tries, reached, inner).theta
            total = self.score(ascents // tries, reached)
            is_higher = total.value > heights[ascents]
            for kept, new in zip((heights, *theta), (total.value, *reached), strict=True):
                kept[ascents[is_higher]] = new[is_higher]
            return total

        typical = self.over_sharers(self._by_case([problem.typical for problem in self.problems]), np.median)
        marks = [problem.space.is_variance @ tie for problem, tie in zip(self.problems, self.ties, strict=True)]
        tolerances = tolerances.plain() if any(problem.is_plain for problem in self.problems) else tolerances
        with np.errstate(invalid="ignore", over="ignore"):
            shared = self.over_sharers(starts, np.median)
            found = ascend(score, shared, self.limits, typical, np.vstack(marks).sum(axis=0) > 0, tolerances)
        winners = np.arange(count) * tries + heights.reshape(count, tries).argmax(axis=1)
        return Optimum([own[winners] for own in theta], found.value, found.converged)

    def search(self, known: Sequence[Floats], seed: int, thoroughness: float, tolerances: Tolerances) -> Optimum:
        """As `Problem.search`: from `known[problem][case, i, member]` and fresh starts, then hops, then a polish.

        Everyone's own parameters are then searched anew, and the polish is repeated until no one gains.
        """
        cases = np.arange(len(known[0]))
        if not self.n_shared:
            return self._own_optima(cases, [own[:, 0] for own in known], tolerances, (seed, 1.0))
        plans = [problem.drawn_starts(seed, thoroughness) for problem in self.problems]
        drawn = [starts.reshape(len(cases), -1, *starts.shape[1:]).swapaxes(1, 2) for starts, _ in plans]
        n_fresh = min(int(reach.all(axis=1).cumprod().sum()) for _, reach in plans)
        best = self._ascend([np.hstack([a, b[:, :n_fresh]]) for a, b in zip(known, drawn, strict=True)], tolerances)
        # Each problem hops in turn, if it is the first to have some shared value.
        for j in np.unique(np.argmax([tie.any(axis=(0, 1)) for tie in self.ties], axis=0)):
            if len(reach := plans[j][1][n_fresh:, None]):
                here = [np.repeat(own[:, None], 1 + len(reach), axis=1) for own in best.theta]
                hops = np.abs(reach) * (drawn[j][:, n_fresh:] - here[j][:, 1:])
                moves = np.einsum("cimk,mks->cis", hops, self.ties[j]) / np.maximum(self.ties[j].sum(axis=(0, 1)), 1)
                for own, tie in zip(here, self.ties, strict=True):
                    own[:, 1:] += np.einsum("cis,mks->cimk", moves, tie)
                best = self._ascend(here, tolerances)
        if self.size == self.n_shared:
            final = Tolerances(tolerances.final_tolerance, 10 * tolerances.most_steps, damping=1e-6)
            return self._ascend([own[:, None] for own in best.theta], final)
        # Over a likelihood with jumps, people's optima creep on without end. So it is enough that a round gains little.
        for _ in range(_MOST_SEARCHES):
            polished = self._ascend([own[:, None] for own in best.theta], _POLISH)
            searched = self._own_optima(cases, polished.theta, tolerances, (seed, 1.0))
            is_settled = (polished.converged > 0) | (polished.value < best.value + _GAIN)
            best = searched._replace(converged=1 * (is_settled & (searched.value < polished.value + _GAIN)))
            if best.converged.all():
                break
        return best

    def optimum(self, separate: Sequence[Floats], seed: int, thoroughness: float) -> Optimum:
        """The search for one case, which also sets out from three quantiles of the `separate` estimates."""
        theta, starts = [own[None] for own in separate], []
        for share in (0.5, 0.2, 0.8):
            moved = self.with_shared(theta, self.over_sharers(theta, partial(np.quantile, q=share)))
            starts.append(self._own_optima(np.arange(1), moved, Tolerances(), (seed, 1.0)).theta)
        known = [np.stack(own, axis=1) for own in zip(*starts, strict=True)]
        tied = replace(self, rivals=[own[0].swapaxes(0, 1) for own in known])
        return tied.search(known, seed, thoroughness, Tolerances())
