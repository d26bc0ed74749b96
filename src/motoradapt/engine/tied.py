"""A few problems fitted as one, since they have parameters in common."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from motoradapt.base.arrays import Floats, Ints
from motoradapt.engine.differences import score_of
from motoradapt.engine.likelihood import Limits, Optima, Score, Tolerances
from motoradapt.engine.problem import Problem
from motoradapt.engine.search.batched import ascend


@dataclass(frozen=True, eq=False)
class Tied:
    """Person i of every problem together make *case* i. Problem j takes `theta[case, slots[j]]` as its parameters."""

    problems: tuple[Problem, ...]
    slots: tuple[Ints, ...]

    def __len__(self) -> int:
        return len(self.problems[0])

    @property
    def size(self) -> int:
        return len({int(slot) for own in self.slots for slot in own})

    @property
    def has_ties(self) -> bool:
        return self.size < sum(map(len, self.slots))

    def with_records(self, records: list[Floats]) -> "Tied":
        """The first case's schedules, with `records[problem][case]`."""
        first = np.zeros(len(records[0]), dtype=np.int64)
        pairs = zip(self.problems, records, strict=True)
        return replace(self, problems=tuple(each.take(first).with_records(own) for each, own in pairs))

    def gathered(self, values: list[Floats], combine: np.ufunc = np.fmax) -> Floats:
        """One array over all parameters, from each problem's `values[..., k]`."""
        found = np.full((*values[0].shape[:-1], self.size), np.nan)
        for slots, own in zip(self.slots, values, strict=True):
            found[..., slots] = combine(found[..., slots], own)
        return found

    @cached_property
    def typical(self) -> Floats:
        return self.gathered([problem.typical for problem in self.problems])

    @cached_property
    def limits(self) -> Limits:
        each = [problem.limits() for problem in self.problems]
        spread = [own.rows @ np.eye(self.size)[slots] for own, slots in zip(each, self.slots, strict=True)]
        rows = np.unique(np.column_stack([np.vstack(spread), np.concatenate([own.least for own in each])]), axis=0)
        lower, upper = self.gathered([own.lower for own in each]), self.gathered([own.upper for own in each], np.fmin)
        return Limits(lower, upper, rows[:, :-1].copy(), rows[:, -1].copy())

    def score(self, cases: Ints, theta: Floats) -> Score:
        total = Score(np.zeros(len(theta)), np.zeros(theta.shape), np.zeros((*theta.shape, self.size)))
        for problem, slots in zip(self.problems, self.slots, strict=True):
            lower, upper, typical = (each.take(cases, 0).take(slots, 1) for each in (*self.limits[:2], self.typical))
            limits = Limits(lower, upper, problem.space.rows, problem.space.least)
            own = score_of(problem.likelihood.take(cases), theta[:, slots], limits, typical)
            total.value[:] += own.value
            total.gradient[:, slots] += own.gradient
            total.information[:, slots[:, None], slots] += own.information
        return total

    def search(self, seed: int, thoroughness: float, also_from: Floats, tolerances: Tolerances) -> Optima:
        """As `Problem.search`: fresh starts, then hops from the best point, then a polish."""
        drawn = [problem.drawn_starts(seed, thoroughness) for problem in self.problems]
        n_fresh = min(int(reach.all(axis=1).cumprod().sum()) for _, reach in drawn)
        fresh = self.gathered([starts[:, :n_fresh] for starts, _ in drawn])
        best = self._ascend(np.hstack([also_from, fresh]), tolerances).theta[:, None]
        for (starts, reach), slots in zip(drawn, self.slots, strict=True):
            if len(reach) > n_fresh:
                hops = np.repeat(best, len(reach) - n_fresh, axis=1)
                hops[..., slots] += (reach * (starts - best[..., slots]))[:, n_fresh:]
                best = self._ascend(np.hstack([best, hops]), tolerances).theta[:, None]
        final = Tolerances(tolerances.final_tolerance, 10 * tolerances.most_steps, damping=1e-6)
        return self._ascend(best, final)

    def _ascend(self, starts: Floats, tolerances: Tolerances) -> Optima:
        is_variance = self.gathered([problem.space.is_variance.astype(float) for problem in self.problems]) > 0
        if any(problem.is_plain for problem in self.problems):
            tolerances = tolerances.plain()
        with np.errstate(invalid="ignore", over="ignore"):
            return ascend(self.score, starts, self.limits, self.typical, is_variance, tolerances)
