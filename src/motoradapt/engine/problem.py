"""One variant on the people who share its structure: all that a search needs, as plain data."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from motoradapt.base.arrays import Floats, Ints
from motoradapt.engine.differences import score_of
from motoradapt.engine.kernels.emit import Kernel
from motoradapt.engine.kernels.points import evaluate_settings
from motoradapt.engine.likelihood import (
    DRIVE,
    N_INPUTS,
    RESPONSE,
    UNPOLISHED,
    Likelihood,
    Limits,
    Optima,
    Score,
    Simulated,
    Smoothed,
    Smooths,
    Streams,
    Tolerances,
)
from motoradapt.engine.search import starts
from motoradapt.engine.search.scatter import scatter
from motoradapt.engine.search.sizes import Sizes, data_sizes
from motoradapt.engine.space import Space
from motoradapt.models.keys import Key
from motoradapt.models.linear import Derived
from motoradapt.models.parameters import Role

_OPTIMISM_WITHOUT_STATE_NOISE = 40.0
"""A poor curve then counts as noise, so that a step promises far less than is left to gain."""
_RESERVE, _RESERVE_IF_FLAT = 8, 3
"""See `starts.plan`. Optima of nonlinear models often lie outside the usual ranges."""
_CLEAR_GAIN, _ROUNDING = 1.0, 1e-6
"""Where a model gains less over a nested one, its likelihood is too flat for shortcuts. The plain search follows."""


class SpecialCase(NamedTuple):
    """A simpler problem whose solution, times one of the `matrices` plus its offset, is a point of the larger one."""

    problem: "Problem"
    matrices: Floats
    offsets: Floats


@dataclass(frozen=True, eq=False)
class Problem:
    """Arrays have a row per person, and parameters are in the coordinates of `space.searched`.

    `derived_kernel` computes the `derived` quantities from the searched vector. `resolution[person, output]` is 0
    unless a record is coarse. For `is_plain`, see `Tolerances`.
    """

    space: Space
    likelihood: Likelihood
    derived: tuple[Derived, ...]
    derived_kernel: Kernel
    special_cases: tuple[SpecialCase, ...]
    resolution: Floats
    is_plain: bool = False

    def __len__(self) -> int:
        return len(self.first_row) - 1

    def __reduce__(self) -> tuple[object, ...]:
        return Problem, tuple(getattr(self, f.name) for f in fields(self))  # the same bytes, whatever is cached

    def take(self, people: Ints) -> "Problem":
        """The problem of these people, who may repeat."""
        if np.array_equal(people, np.arange(len(self))):
            return self
        cases = tuple(case._replace(problem=case.problem.take(people)) for case in self.special_cases)
        taken = replace(
            self, likelihood=self.likelihood.take(people), special_cases=cases, resolution=self.resolution[people]
        )
        if "sizes" in vars(self):  # a simulation never needs them, and a search needs them for many selections
            vars(taken)["sizes"] = Sizes(*(own[people] for own in self.sizes))
        return taken

    def with_inputs(self, inputs: Floats) -> "Problem":
        cases = tuple(case._replace(problem=case.problem.with_inputs(inputs)) for case in self.special_cases)
        return replace(self, likelihood=self.likelihood.with_inputs(inputs), special_cases=cases)

    def with_records(self, records: Floats) -> "Problem":
        """The same schedules with other `records`. NaN leaves one unscored."""
        inputs = self.likelihood.inputs.copy()
        inputs[:, RESPONSE::N_INPUTS] = records.reshape(self.records.shape)
        return self.with_inputs(inputs)

    @property
    def records(self) -> Floats:
        """`[row, output]`: the response, then any further outputs."""
        return self.likelihood.inputs[:, RESPONSE::N_INPUTS]

    @property
    def responses(self) -> Floats:
        return self.records[:, 0]

    @property
    def drive(self) -> Floats:
        return self.likelihood.inputs[:, DRIVE]

    @property
    def first_row(self) -> Ints:
        return self.likelihood.first_row

    @property
    def lengths(self) -> Ints:
        return np.diff(self.first_row)

    def sum_by_person(self, values: Floats) -> Floats:
        """Each person's sum of a value per row, skipping NaN."""
        return np.add.reduceat(np.where(np.isnan(values), 0.0, values), self.first_row[:-1])

    @cached_property
    def n_observed(self) -> Ints:
        return self.sum_by_person((~np.isnan(self.records)).sum(axis=1) * 1.0).astype(np.int64)

    @cached_property
    def sizes(self) -> Sizes:
        return data_sizes(self.space, self.likelihood.inputs, self.first_row, self.resolution)

    @property
    def typical(self) -> Floats:
        return self.sizes.typical

    def limits(self) -> Limits:
        """New arrays each time, so that a caller can narrow or pin them."""
        space = self.space
        return Limits(self.sizes.lower.copy(), np.tile(space.upper, (len(self), 1)), space.rows, space.least)

    def log_likelihood(self, points: Floats) -> Floats:
        return self.likelihood.log_likelihood(points)

    def expected(self, theta: Floats) -> Floats:
        """The response on every trial, without noise."""
        return self.simulated_records(theta)[:, 0]

    def simulated_records(self, theta: Floats, streams: Streams | None = None) -> Floats:
        return self.likelihood.simulate(theta, streams)[:, [0, *range(1 - self.records.shape[1], 0)]]

    def replicated(self, theta: Floats, streams: Streams, copies: int) -> "Problem":
        """Each person `copies` times over, with responses simulated from `theta` wherever theirs were scored."""
        people = np.repeat(np.arange(len(self)), copies)
        many = self.take(people)
        records = many.simulated_records(theta[people], streams)
        return many.with_records(np.where(np.isnan(many.records), np.nan, records))

    def score(self, theta: Floats) -> Score:
        return score_of(self.likelihood, theta, self.limits(), self.typical)

    def smooth(self, theta: Floats) -> Smoothed:
        """It is blank where the likelihood does not smooth."""
        if isinstance(self.likelihood, Smooths):
            return self.likelihood.smooth(theta)
        blank = np.full(self.records.shape, np.nan)
        return Smoothed(blank, blank, blank[:, :1], blank[:, :1])

    def maximise_from(
        self,
        points: Floats,
        limits: Limits | None = None,
        penalty: Floats | None = None,
        tolerances: Tolerances | None = None,
    ) -> Optima:
        """The best optimum from `points[person, i]` alone. For `penalty`, see `Likelihood.maximise`."""
        reach, tolerances = np.ones(points.shape[1:]), self._suited(tolerances)
        return self.likelihood.maximise(points, reach, limits or self.limits(), self.typical, tolerances, penalty)

    def _suited(self, tolerances: Tolerances | None) -> Tolerances:
        tolerances = tolerances or Tolerances()
        if self.is_plain:
            return tolerances.plain()
        has_state_noise = any(p.role == Role.STATE_NOISE for p in self.space.parameters)
        return tolerances if has_state_noise else tolerances._replace(optimism=_OPTIMISM_WITHOUT_STATE_NOISE)

    def drawn_starts(self, seed: int, thoroughness: float, reserve: int = 0) -> tuple[Floats, Floats]:
        """Each person's starts, and their reach (see `maximise`)."""
        is_rough = self.likelihood.is_rough
        unscaled, reach = starts.plan(self.space, is_rough, seed, thoroughness, self.is_plain, reserve)
        unit = self.sizes.unit * self.sizes.direction
        return self.space.searched(self.sizes.origin[:, None] + unit[:, None] * unscaled), reach

    @property
    def n_starts(self) -> int:
        drawn = starts.plan(self.space, self.likelihood.is_rough, 0, 1, self.is_plain, _RESERVE * self.is_plain)[0]
        return len(drawn) + sum(len(case.offsets) for case in self.special_cases)

    def search(
        self,
        seed: int = 0,
        thoroughness: float = 1.0,
        also_from: Floats | None = None,
        limits: Limits | None = None,
        penalty: Floats | None = None,
        tolerances: Tolerances | None = None,
    ) -> Optima:
        """The global search. A person's result depends on their own part of the problem and the seed alone.

        Below a `thoroughness` of 1 it has fewer starts, and none from special cases.
        """
        if isinstance(self.likelihood, Simulated):
            return self.likelihood.search(seed)[0]
        points, nested = self.from_special_cases(seed, thoroughness, tolerances)
        points = points if also_from is None else np.concatenate([also_from, points], axis=1)
        is_usual = limits is None and penalty is None and tolerances is None
        limits = limits or self.limits()
        drawn = self.drawn_starts(seed, thoroughness, _RESERVE if is_usual and self.is_plain else 0)
        optima = self._climbs(points, *drawn, limits, penalty, tolerances)
        if is_usual and not self.is_plain and len(flat := np.flatnonzero(optima.value < nested + _CLEAR_GAIN)):
            plain = replace(self, special_cases=(), is_plain=True).take(flat)
            drawn = plain.drawn_starts(seed, thoroughness, _RESERVE_IF_FLAT)
            again = plain._climbs(points[flat], *drawn, plain.limits(), None, None)
            is_higher = again.value > optima.value[flat] + _ROUNDING
            for own, other in zip(optima[:3], again[:3], strict=True):
                own[flat[is_higher]] = other[is_higher]
            optima.evaluations[flat] += again.evaluations
        if (
            self.likelihood.is_rough
            and self.space.size
            and thoroughness >= 1
            and (penalty is None or not penalty[:, 2].any())
        ):
            return self.maximise_from(self._scattered(optima.theta, limits, seed), limits, penalty, tolerances)
        return optima

    def from_special_cases(
        self, seed: int, thoroughness: float, tolerances: Tolerances | None
    ) -> tuple[Floats, Floats]:
        """Their solutions as `points[person, i]` of this problem, and each person's best value among those."""
        points, best = [np.empty((len(self), 0, self.space.size))], np.full(len(self), -np.inf)
        for case in self.special_cases if thoroughness >= 1 else ():
            seeding = tolerances or (UNPOLISHED if self.is_plain else None)
            simpler = case.problem.search(seed, thoroughness, tolerances=seeding)
            points.append(np.einsum("pj,wij->pwi", simpler.theta, case.matrices) + case.offsets)
            best = np.maximum(best, simpler.value)
        return np.concatenate(points, axis=1), best

    def _climbs(
        self,
        known: Floats,
        drawn: Floats,
        reach: Floats,
        limits: Limits,
        penalty: Floats | None,
        tolerances: Tolerances | None,
    ) -> Optima:
        points, reach = np.concatenate([known, drawn], axis=1), np.vstack([np.ones(known.shape[1:]), reach])
        return self.likelihood.maximise(points, reach, limits, self.typical, self._suited(tolerances), penalty)

    def _scattered(self, theta: Floats, limits: Limits, seed: int) -> Floats:
        # An optimum lies on the very edge of a jump, where differences mean nothing, so look a little to one side.
        aside = theta + 1e-4 * (np.clip(self.drawn_starts(seed, 0.1)[0][:, 0], limits.lower, limits.upper) - theta)
        information = np.nan_to_num(self.score(aside).information, posinf=0, neginf=0)
        np.einsum("pkk->pk", information)[:] += 1e-8 * np.einsum("pkk->pk", information) + 16 / self.typical**2
        return scatter(self.log_likelihood, theta, information, self.sizes.direction, limits, seed)

    @property
    def quantities(self) -> list[Key]:
        """The free parameters, then the derived quantities."""
        return [*self.space.keys, *(quantity.key for quantity in self.derived)]

    def derived_at(self, theta: Floats) -> Floats:
        """`derived` along the last axis, at `theta[..., k]`."""
        points = theta.reshape(int(np.prod(theta.shape[:-1])), self.space.size)
        found = evaluate_settings(self.derived_kernel, points)
        return found.reshape(*theta.shape[:-1], len(self.derived))
