"""The unbounded scale on which the population is normal.

Each parameter has its own link: a logit between two bounds, a logarithm from one, or none. An ordering then
bends a parameter only where it nears its partner. Holding it as a share of the partner would instead tie the
two together everywhere, and a group difference in one would show in both.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from motoradapt.base.arrays import Floats
from motoradapt.engine.search.starts import draw
from motoradapt.engine.space import Space
from motoradapt.inference.pooling.reduced import Reduced
from motoradapt.inference.pooling.region import conditions_without
from motoradapt.models.keys import Key
from motoradapt.models.parameters import Role

SHARPNESS = 4.0
"""One unit short of its partner, a parameter is bent by less than 0.005 units."""
_FAR = 200.0
TINY = 1e-300
_ON_LIMIT = 1e-8


@dataclass(frozen=True)
class Link:
    """0 on the unbounded scale is the middle of the plausible range, and 1 is a large step whatever the units."""

    low: float
    high: float
    centre: float = 0.0
    unit: float = 1.0

    @property
    def name(self) -> str:
        return ("linear", "log", "logit")[int(np.isfinite([self.low, self.high]).sum())]

    def natural(self, u: Floats) -> Floats:
        v = self.centre + self.unit * u
        if self.name == "linear":
            return v
        v = np.clip(v, -_FAR, _FAR)
        if self.name == "logit":
            return np.asarray(np.minimum(self.low + (self.high - self.low) / (1 + np.exp(-v)), self.high))
        return self.low + np.exp(v) if np.isfinite(self.low) else self.high - np.exp(-v)

    def unbounded(self, value: Floats) -> Floats:
        """The inverse of `natural`. A value on or past a bound is far out, but finite."""
        v = value if self.name == "linear" else np.zeros(np.shape(value))
        if np.isfinite(self.low):
            v = v + np.log(np.maximum(value - self.low, TINY))
        if np.isfinite(self.high):
            v = v - np.log(np.maximum(self.high - value, TINY))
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
        values = np.empty(u.shape)
        for k in self.conditions:
            values[..., k, :] = self._value(k, u[..., k, :], values)
        if self.noises:
            motor, record = self.noises
            values[..., record, :] = values[..., motor, :] * np.sqrt(special.expit(u[..., record, :]))
            values[..., motor, :] *= np.sqrt(special.expit(-u[..., record, :]))
        return values

    def mean(self, values: Floats, weight: Floats) -> Floats:
        """Of `values[person, k, i]`. The two noises are averaged as variances, which keeps their total."""
        mean = (values @ weight[:, :, None])[..., 0]
        for k in self.noises or ():
            mean[:, k] = np.sqrt((values[:, k] ** 2 * weight).sum(axis=1))
        return np.asarray(mean)

    def unbounded(self, values: Floats) -> Floats:
        """The inverse of `natural`, by bisection. It is infinite where a value sits on a limit."""
        u = np.empty(values.shape)
        for k, link in enumerate(self.links):
            own = values[..., k, :]
            if link.name == "linear" and not len(self.conditions[k]):
                u[..., k, :] = link.unbounded(own)
                continue
            low, high = np.full(own.shape, -_FAR), np.full(own.shape, _FAR)
            for _ in range(50):
                middle = (low + high) / 2
                is_short = self._value(k, middle, values) < own
                low, high = np.where(is_short, middle, low), np.where(is_short, high, middle)
            before, after = (self._value(k, low + step, values) for step in (-1, 1))
            least, most = (self._value(k, np.full(own.shape, end), values) for end in (-_FAR, _FAR))
            is_flat = after - before <= _ON_LIMIT * (np.abs(own) + np.abs(link.natural(np.zeros(1))))
            u[..., k, :] = np.where(is_flat, np.where(own - least < most - own, -np.inf, np.inf), low)
        if self.noises:
            motor, record = (values[..., k, :] for k in self.noises)
            total = np.hypot(motor, record)
            share = (record / total) ** 2
            u[..., self.noises[0], :] = self.links[self.noises[0]].unbounded(total)
            u[..., self.noises[1], :] = special.logit(np.where(share > 1 - _ON_LIMIT, 1, share))
        return u

    def _value(self, k: int, own: Floats, values: Floats) -> Floats:
        link = self.links[k]
        floors: list[Floats] = []
        ceilings: list[Floats] = []
        for condition in self.conditions[k]:
            others = (condition[j] * values[..., j, :] for j in np.flatnonzero(condition[:-1]) if j != k)
            limit = (condition[-1] - sum(others, np.zeros(own.shape))) / condition[k]
            (floors if condition[k] > 0 else ceilings).append(limit)
        if not floors + ceilings:
            return link.natural(own)
        floor = np.max(floors, axis=0) if floors else -np.inf
        ceiling = np.min(ceilings, axis=0) if ceilings else np.inf
        bent = own + _ramp(link.unbounded(np.asarray(floor)) - own) if floors else own
        bent = bent - _ramp(own - link.unbounded(np.asarray(ceiling))) if ceilings else bent
        # The clip only undoes rounding.
        return np.asarray(np.clip(link.natural(bent), floor, ceiling))


def _ramp(x: Floats) -> Floats:
    """A smooth max(x, 0)."""
    return np.maximum(x, 0) + np.log1p(np.exp(-SHARPNESS * np.minimum(np.abs(x), 20))) / SHARPNESS
