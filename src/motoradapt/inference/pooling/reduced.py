"""A cohort's problem in the parameters that are pooled.

The offsets of a person's targets are many, well determined and all but independent of the rates. So they keep the
distances from their mean that the person's own fit gave them, and only that mean is pooled.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from motoradapt.base.arrays import Floats, Ints
from motoradapt.engine.problem import Problem
from motoradapt.engine.space import Space
from motoradapt.inference.fitting.parts import Part


@dataclass(frozen=True, eq=False)
class Reduced:
    """The problem's parameter j is parameter `source[j]` of `space`, plus `held[person, j]`."""

    problem: Problem
    space: Space
    source: Ints
    held: Floats

    @classmethod
    def of(cls, part: Part) -> "Reduced":
        full, implied = part.problem.space, part.cohort.variant.implied
        keys = [key.base if key.name in implied else key for key in full.keys]
        declared = dict(zip(keys, full.parameters, strict=True))
        space = replace(full, declared=declared, rows=full.rows[:, [keys.index(key) for key in declared]])
        source = np.array([space.keys.index(key) for key in keys])
        unheld = cls(part.problem, space, source, np.zeros(part.theta.shape))
        return replace(unheld, held=full.natural(part.theta) - unheld.values_at(part.theta)[:, source])

    @cached_property
    def lowest(self) -> Floats:
        """Each person's least variances. The population knows no such limits, so the likelihood is flat below them."""
        return np.where(self.problem.space.is_variance, self.problem.limits().lower, -np.inf)

    @property
    def n_held(self) -> int:
        """The numbers that these people keep from their own fits."""
        return len(self.held) * (len(self.source) - self.space.size)

    def take(self, people: Ints) -> "Reduced":
        return replace(self, problem=self.problem.take(people), held=self.held[people])

    def values_at(self, theta: Floats) -> Floats:
        """From the search's `theta[person]` to the pooled parameters."""
        belongs = np.eye(self.space.size)[self.source]
        return np.asarray(self.problem.space.natural(theta) @ (belongs / belongs.sum(axis=0)))

    def points(self, values: Floats) -> Floats:
        """From `values[person, k, i]` to the search's `points[person, i, j]`."""
        points = values.mT[..., self.source] + self.held[:, None]
        points[..., self.problem.space.is_variance] **= 2
        return np.maximum(points, self.lowest[:, None])
