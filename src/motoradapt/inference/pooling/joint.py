"""The likelihood of shared values, with everyone's other parameters at their best."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import optimize

from motoradapt.base.arrays import Floats, Ints
from motoradapt.base.workers import Arrays, Workers
from motoradapt.engine.likelihood import Limits
from motoradapt.engine.problem import Problem
from motoradapt.inference.fitting.parts import Part
from motoradapt.inference.fitting.pieces import map_pieces
from motoradapt.inference.pooling.region import conditions_without

_MOST_SEARCHES = 6
_GAIN = 1e-3
_NUDGE = 1e-4
"""In standard errors."""
_IMPOSSIBLE = -1e12


class Tie(NamedTuple):
    """In this cohort, `theta[person, columns[j]]` is the shared value `slots[person, j]`."""

    part: Part
    columns: Ints
    slots: Ints


class Point(NamedTuple):
    """Shared values in searched coordinates, and each cohort's result of `refit` there."""

    shared: Floats
    found: list[Arrays]
    converged: bool = True

    @property
    def values(self) -> Floats:
        """Each person's log-likelihood."""
        return np.concatenate([np.maximum(own["value"], _IMPOSSIBLE) for own in self.found])

    @property
    def value(self) -> float:
        return float(self.values.sum())


def _pinned(problem: Problem, columns: Sequence[int], values: Floats) -> Limits:
    limits = problem.limits()
    limits.lower[:, list(columns)] = limits.upper[:, list(columns)] = values
    return limits


def refit(
    problem: Problem, columns: Sequence[int], values: Floats, nudges: Floats, starts: Floats, seed: int | None
) -> Arrays:
    """Each person's optimum with `columns` held at `values`, and its slope in each. With a `seed`, a global search.

    The slopes are differences between optima, since an ordering can drag other parameters along.
    """
    limits = _pinned(problem, columns, values)
    optima = problem.maximise_from(starts, limits) if seed is None else problem.search(seed, 1, starts, limits)
    theta = np.where(np.isnan(optima.theta), starts[:, 0], optima.theta)
    slopes = np.zeros(values.shape)
    for j, column in enumerate(columns):
        for direction in (1, -1):
            moved = values + direction * nudges * np.equal(columns, column)
            if not (wanted := slopes[:, j] == 0).any():
                break
            wanted &= (problem.space.lower[column] <= moved[:, j]) & (moved[:, j] <= problem.space.upper[column])
            reached = problem.maximise_from(theta[:, None], _pinned(problem, columns, moved)).value
            wanted &= np.isfinite(reached) & np.isfinite(optima.value)
            slopes[wanted, j] = (reached[wanted] - optima.value[wanted]) / (direction * nudges[wanted, j])
    return {"theta": theta, "value": optima.value, "converged": optima.converged > 0, "slopes": slopes}


@dataclass(frozen=True, eq=False)
class Joint:
    ties: Sequence[Tie]
    size: int
    seed: int
    workers: Workers
    label: str

    def _each(self, arrays: Sequence[Floats]) -> list[Floats]:
        """From an array `[person, k]` for each cohort, the entries that belong to each shared value."""
        slots = np.concatenate([tie.slots.ravel() for tie in self.ties])
        values = np.concatenate([a[:, tie.columns].ravel() for tie, a in zip(self.ties, arrays, strict=True)])
        return [values[slots == slot] for slot in range(self.size)]

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        limits = [tie.part.problem.limits() for tie in self.ties]
        lower, upper = self._each([own.lower for own in limits]), self._each([own.upper for own in limits])
        return np.array(list(map(np.max, lower))), np.array(list(map(np.min, upper)))

    @cached_property
    def conditions(self) -> Floats:
        """What the constraints demand of the shared values, as in `conditions_without`."""
        rows = [np.zeros((0, self.size + 1))]
        for tie in self.ties:
            space = tie.part.problem.space
            own = conditions_without(space, np.setdiff1d(np.arange(space.size), tie.columns))
            for slots in np.unique(tie.slots, axis=0):
                rows.append(np.zeros((len(own), self.size + 1)))
                rows[-1][:, slots], rows[-1][:, -1] = own[:, tie.columns], own[:, -1]
        return np.unique(np.vstack(rows), axis=0)

    @cached_property
    def units(self) -> Floats:
        """Rough standard errors, which put all shared values on one scale for the optimiser."""
        errors = self._each([np.fmin(tie.part.standard_errors, tie.part.problem.typical) for tie in self.ties])
        return np.array([np.median(own) / np.sqrt(len(own)) for own in errors])

    def at(self, shared: Floats, near: Sequence[Floats], search: bool = False) -> Point:
        """Everyone refitted from their points `near[cohort][person, i]`."""
        seed, nudges = self.seed if search else None, _NUDGE * self.units
        # Local ascents are too many and too brief to be worth keeping or sending to a cluster.
        workers, cost = (self.workers, 1.0) if search else (Workers(self.workers.jobs), 0.1)
        found = []
        for (part, columns, slots), starts in zip(self.ties, near, strict=True):
            arguments = (tuple(columns), shared[slots], nudges[slots], starts, seed)
            found.append(map_pieces(refit, part.problem, arguments, workers, self.label, cost))
        return Point(shared, found)

    def maximise(self, start: Point, tolerance: float = 1e-6) -> Point:
        """The nearest optimum."""
        lower, upper = self.bounds
        best: list[Point] = []

        def loss(x: Floats) -> tuple[float, Floats]:
            shared = np.clip(start.shared + x * self.units, lower, upper)
            point = self.at(shared, _points(start, *best))
            best[:] = [max([*best, point], key=lambda p: p.value)]
            slopes = sum(
                np.bincount(tie.slots.ravel(), own["slopes"].ravel(), self.size)
                for tie, own in zip(self.ties, point.found, strict=True)
            )
            return start.value - point.value, -slopes * self.units

        weights, least = self.conditions[:, :-1], self.conditions[:, -1]
        # A hair of room, so that rounding cannot break an ordering between two shared values.
        room = optimize.LinearConstraint(weights * self.units, least - weights @ start.shared + 1e-12)
        box = optimize.Bounds((lower - start.shared) / self.units, (upper - start.shared) / self.units)
        result = optimize.minimize(
            loss,
            self._allowed(box, room),
            jac=True,
            method="SLSQP",
            bounds=box,
            constraints=([room] if len(least) else []),
            options={"ftol": tolerance, "maxiter": 100},
        )
        return best[0]._replace(converged=bool(result.success))

    def _allowed(self, box: optimize.Bounds, room: optimize.LinearConstraint) -> Floats:
        """The nearest point to 0 that meets the constraints."""
        x = np.clip(np.zeros(self.size), box.lb, box.ub)
        if (room.residual(x)[0] >= 0).all():
            return x
        nearest = optimize.minimize(lambda x, *_, **__: float(x @ x), x, method="SLSQP", bounds=box, constraints=[room])
        return np.asarray(nearest.x)

    def optimum(self) -> Point:
        """Ascend from three quantiles of people's own estimates. Then search anew for each person, until none gains."""
        own = [tie.part.theta[:, None] for tie in self.ties]
        estimates = self._each([tie.part.theta for tie in self.ties])
        starts = np.array([np.quantile(values, [0.5, 0.2, 0.8]) for values in estimates]).T
        reached = [self.maximise(self.at(start, own, search=True), tolerance=1e-3) for start in starts]
        point = max(reached, key=lambda p: p.value)
        for _ in range(_MOST_SEARCHES):
            point = self.maximise(point)
            searched = self.at(point.shared, _points(point), search=True)
            if searched.value < point.value + _GAIN:
                return searched._replace(converged=point.converged)
            point = searched
        return point._replace(converged=False)

    def count(self, slot: int) -> int:
        """The people who have this shared value."""
        return sum(int((tie.slots == slot).sum()) for tie in self.ties)


def _points(*points: Point) -> list[Floats]:
    """For each cohort, `[person, i]` from these points."""
    return [np.stack([own["theta"] for own in same], axis=1) for same in zip(*(p.found for p in points), strict=True)]
