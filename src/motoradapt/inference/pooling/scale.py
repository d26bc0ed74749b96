"""The unbounded scale on which the population is normal.

Each parameter has its own link: a logit between two bounds, a logarithm from one, or none. An ordering then
bends a parameter only where it nears its partner. Holding it as a share of the partner would instead tie the
two together everywhere, and a group difference in one would show in both.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import scipy

from motoradapt.base.arrays import Floats
from motoradapt.engine.search.starts import draw
from motoradapt.engine.space import Space
from motoradapt.inference.pooling.reduced import Reduced
from motoradapt.inference.pooling.region import conditions_without
from motoradapt.models.keys import Key
from motoradapt.models.parameters import Role

_SHARPNESS = 4.0
"""One unit short of its partner, a parameter is bent by less than 0.005 units."""
_FAR = 200.0
_TINY = 1e-300
_ON_LIMIT = 1e-8
Numbers = Any
"""An array or, when the posterior is compiled, a traced expression."""


@dataclass(frozen=True)
class Link:
    """0 on the unbounded scale is the middle of the plausible range, and 1 is a large step whatever the units."""

    low: float
    high: float
    centre: Numbers = 0.0
    unit: Numbers = 1.0

    @property
    def name(self) -> str:
        return ("linear", "log", "logit")[int(np.isfinite([self.low, self.high]).sum())]

    def natural(self, u: Numbers) -> Numbers:
        v = self.centre + self.unit * u
        if self.name == "linear":
            return v
        v = np.minimum(np.maximum(v, -_FAR), _FAR)
        if self.name == "logit":
            return np.minimum(self.low + (self.high - self.low) / (1 + np.exp(-v)), self.high)
        return self.low + np.exp(v) if np.isfinite(self.low) else self.high - np.exp(-v)

    def unbounded(self, value: Numbers) -> Numbers:
        """The inverse of `natural`. A value on or past a bound is far out, but finite."""
        v = value if self.name == "linear" else 0.0
        if np.isfinite(self.low):
            v = v + np.log(np.maximum(value - self.low, _TINY))
        if np.isfinite(self.high):
            v = v - np.log(np.maximum(self.high - value, _TINY))
        return (v - self.centre) / self.unit


def links_for(cohorts: Sequence[Reduced]) -> dict[Key, Link]:
    """A link for each free parameter, placed by the range from which the search starts."""
    plausible: dict[Key, list[Floats]] = {}
    bare = {}
    for cohort in cohorts:
        problem = cohort.problem
        starts = np.quantile(draw(problem.space, 200, np.random.default_rng(0)), [0.02, 0.98], axis=0)
        for k, parameter in enumerate(problem.space.parameters):
            name = cohort.space.keys[cohort.source[k]]
            ends = problem.sizes.origin[:, k, None] + problem.sizes.unit[:, k, None] * starts[:, k]
            plausible.setdefault(name, []).append(ends)
            bare[name] = Link(*parameter.bounds)
    return {name: _placed(link, np.median(np.vstack(plausible[name]), axis=0)) for name, link in bare.items()}


def _placed(link: Link, ends: Floats) -> Link:
    inside = ends[(link.low < ends) & (ends < link.high)]
    if len(inside) < 2:  # the user's bounds cut the usual range
        is_rate = link.name == "logit"
        return (
            link if is_rate else replace(link, centre=float(np.log(np.ptp(ends))) * (1 if link.low > -np.inf else -1))
        )
    low, high = link.unbounded(ends)
    unit = high - low if link.name == "linear" else min(1.0, 3 * (high - low))
    return replace(link, centre=float(low + high) / 2, unit=float(unit))


def _trial_noises(space: Space) -> tuple[int, int] | None:
    """Where the motor noise and the record noise are, if each is one number that may take any size."""
    both = [*space.having(Role.MOTOR_NOISE), *space.having(Role.RECORD_NOISE)]
    is_plain = all(space.keys[k].level is None and space.parameters[k].bounds == (0, np.inf) for k in both)
    return (both[0], both[1]) if len(both) == 2 and is_plain else None


@dataclass(frozen=True, eq=False)
class Scale:
    """The links of one cohort. `conditions[k]` limit parameter k, given those that have an earlier entry.

    Data fix the sum of the two `noises` well and its split badly, which on their own links is a bent ridge. So the
    first one's coordinate gives their total, and the second's the logit of its share of that variance.
    """

    links: tuple[Link, ...]
    conditions: dict[int, Floats]
    noises: tuple[int, int] | None

    @classmethod
    def of(cls, space: Space, links: Mapping[Key, Link], yielding: Collection[Key] = ()) -> "Scale":
        """Parameters that are `yielding` come last, so that they bend for the others and never bend them."""
        order = sorted(range(space.size), key=lambda k: space.keys[k] in yielding)
        remaining = {k: conditions_without(space, order[:i:-1]) for i, k in enumerate(order)}
        conditions = {k: c[c[:, k] != 0] for k, c in remaining.items()}
        return cls(tuple(links[name] for name in space.keys), conditions, _trial_noises(space))

    def natural(self, u: Floats) -> Floats:
        """Parameter values that meet every bound and constraint, for any `u[..., k, i]`."""
        return np.stack(self.values_at([*np.moveaxis(u, -2, 0)]), axis=-2)

    def values_at(self, u: Sequence[Numbers]) -> list[Numbers]:
        """As `natural`, with an item for each parameter."""
        values: dict[int, Numbers] = {}
        for k in self.conditions:
            values[k] = self._value(k, u[k], values)
        if self.noises:
            motor, record = self.noises
            values[record], values[motor] = (
                values[motor] * np.sqrt(Link(0, 1).natural(w * u[record])) for w in (1, -1)
            )
        return [values[k] for k in range(len(u))]

    def mean(self, values: Floats, weight: Floats) -> Floats:
        """The weighted mean of `values[person, k, i]`. Two noises are averaged as variances, to keep their total."""
        mean = (values @ weight[:, :, None])[..., 0]
        for k in self.noises or ():
            mean[:, k] = np.sqrt((values[:, k] ** 2 * weight).sum(axis=1))
        return np.asarray(mean)

    def unbounded(self, values: Floats) -> Floats:
        """The inverse of `natural`, by bisection. It is infinite where a value sits on a limit."""
        u, each = np.empty(values.shape), dict(enumerate(np.moveaxis(values, -2, 0)))
        for k, link in enumerate(self.links):
            own = each[k]
            if link.name == "linear" and not len(self.conditions[k]):
                u[..., k, :] = link.unbounded(own)
                continue
            low, high = np.full(own.shape, -_FAR), np.full(own.shape, _FAR)
            for _ in range(50):
                middle = (low + high) / 2
                is_short = self._value(k, middle, each) < own
                low, high = np.where(is_short, middle, low), np.where(is_short, high, middle)
            before, after = (self._value(k, low + step, each) for step in (-1, 1))
            least, most = (self._value(k, np.full(own.shape, end), each) for end in (-_FAR, _FAR))
            is_flat = after - before <= _ON_LIMIT * (np.abs(own) + np.abs(link.natural(np.zeros(1))))
            u[..., k, :] = np.where(is_flat, np.where(own - least < most - own, -np.inf, np.inf), low)
        if self.noises:
            motor, record = (values[..., k, :] for k in self.noises)
            total = np.hypot(motor, record)
            share = (record / total) ** 2
            u[..., self.noises[0], :] = self.links[self.noises[0]].unbounded(total)
            u[..., self.noises[1], :] = scipy.special.logit(np.where(share > 1 - _ON_LIMIT, 1, share))
        return u

    def _value(self, k: int, u: Numbers, values: Mapping[int, Numbers]) -> Numbers:
        """Parameter k at its coordinate u, bent away from the floor and the ceiling that earlier `values` set."""
        link, bent, limits = self.links[k], u, []
        for side, tightest in ((1, np.maximum), (-1, np.minimum)):
            if each := [
                (row[-1] - sum(row[j] * values[j] for j in range(len(self.links)) if row[j] and j != k)) / row[k]
                for row in self.conditions[k]
                if side * row[k] > 0
            ]:
                limits.append((tightest, limit := reduce(tightest, each)))
                bent = bent + side * softplus(side * _SHARPNESS * (link.unbounded(limit) - u)) / _SHARPNESS
        value = link.natural(bent)
        for tightest, limit in limits:  # this only undoes rounding
            value = tightest(value, limit)
        return value


def softplus(x: Numbers) -> Numbers:
    """log(1 + exp(x)), a smooth max(x, 0)."""
    return np.maximum(x, 0) + np.log1p(np.exp(-np.minimum(abs(x), 80)))
