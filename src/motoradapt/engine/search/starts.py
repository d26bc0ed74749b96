"""The starting points of the search. Everyone gets the same starts, scaled to their own data."""

from functools import lru_cache

import numpy as np

from motoradapt.base.arrays import Floats
from motoradapt.engine.space import Space
from motoradapt.models.parameters import Parameter

_FRESH_PER_PARAMETER, _PULLS_PER_PARAMETER, _MOST_COUNTED = 2.5, 2, 12
"""Fewer fresh starts lost optima in real data. Beyond this many parameters, hops find more than fresh starts do."""
_ALWAYS_TRIED = 0.4
"""The share of the fresh starts that come before the hops. The rest are for people with several optima."""
_HOPS_OVER_KINKS = 200
_FEWEST_PULLED = 6
"""Two rates and a break's length need so few hops that pulls would only slow them."""


def _spread(parameter: Parameter, shares: Floats) -> Floats:
    """The values at these shares of a parameter's start range, on its own spacing."""
    low, high = parameter.start or parameter.bounds
    if parameter.unit == "none":
        least, most = parameter.bounds
        if max(low, least) >= min(high, most):  # the user's bounds lie outside the usual range
            least = max(least, most - (high - low)) if np.isinf(least) else least
            return least + shares * (high - low if np.isinf(most) else most - least)
        low, high = max(low, least), min(high, most)
    if parameter.spacing == "log":
        return np.asarray(low * (high / low) ** shares)
    if parameter.spacing == "near-one":
        return np.asarray(1 - (1 - low) * ((1 - high) / (1 - low)) ** shares)
    return low + shares * (high - low)


def draw(space: Space, count: int, random: np.random.Generator, beyond: float = 0.0) -> Floats:
    """Starts before scaling: a Latin hypercube over the start ranges, with ordered pairs put in order.

    They reach `beyond` each range by so many of its widths. The search moves those that pass a bound onto it.
    """
    points = np.empty((count, space.size))
    for k, parameter in enumerate(space.parameters):
        shares = (random.permutation(count) + random.random(count)) / count
        points[:, k] = _spread(parameter, shares * (1 + 2 * beyond) - beyond)
    pairs = [
        (row.argmin(), row.argmax())
        for row, least in zip(space.rows, space.least, strict=True)
        if least == 0 and np.count_nonzero(row) == 2 and row.sum() == 0
    ]
    for pair in pairs * len(pairs):
        points[:, pair] = np.sort(points[:, pair], axis=1)
    return points


@lru_cache(maxsize=8)
def plan(
    space: Space,
    has_kinks: bool,
    seed: int,
    thoroughness: float = 1.0,
    is_plain: bool = False,
    reserve: int = 0,
) -> tuple[Floats, Floats]:
    """The starts before scaling, and how far each coordinate reaches from the best point (see `maximise`).

    Some fresh starts come first. Then *hops* change part of the best point. Some send one parameter to an end
    of its range, where real data have narrow optima. Others redraw one phase or a random few parameters,
    because fresh starts seldom get many parameters right at once. In a large linear model, *pulls* toward far
    points replace those of a random few, and find as many optima in fewer steps. Short hops step over kinks.
    A search that `is_plain` skips no start but those of its `reserve`, which has so many times the fresh ones.
    """
    random = np.random.default_rng(seed)
    own = np.flatnonzero(space.shapes_curve)
    counted = min(len(own), _MOST_COUNTED)
    fresh = draw(space, max(1, round(thoroughness * _FRESH_PER_PARAMETER * counted)), random)

    ends = _ends(space, is_plain) if thoroughness >= 1 else []
    to_ends = draw(space, len(ends), random)
    end_reach = np.zeros(to_ends.shape)
    for i, (k, end) in enumerate(ends):
        to_ends[i, k], end_reach[i, k] = end, 1

    levels = np.unique(["" if key.level is None else f"{key.level}]" for key in space.keys], return_inverse=True)[1]
    n_hops = 1.5 * min(max(len(own) - 4, 0), 9) ** 2 + (_HOPS_OVER_KINKS if has_kinks else 0)
    hops = draw(space, round(thoroughness * n_hops) if len(own) else 0, random)
    hop_reach = np.empty(hops.shape)
    for i in range(len(hops)):
        if has_kinks and i % 2 == 0:
            hop_reach[i] = random.uniform(0.02, 0.3)
        elif levels.any() and i % 3:
            hop_reach[i] = levels == random.choice(levels[own])
        else:
            hop_reach[i] = random.random(space.size) < random.uniform(0.2, 0.7)
    if len(hops) and len(own) >= _FEWEST_PULLED and not (is_plain or has_kinks):
        # Where only the targets' biases have levels, a hop of one phase is just another fresh start.
        of_phase = (np.arange(len(hops)) % 3 > 0) & (len(set(levels[own])) > 1)
        pulls = draw(space, round(thoroughness * _PULLS_PER_PARAMETER * counted), random, beyond=1.5)
        hops, hop_reach = np.vstack([hops[of_phase], pulls]), np.vstack([hop_reach[of_phase], -np.ones(pulls.shape)])
    first, later = np.split(fresh, [len(fresh) if is_plain or not ends else int(np.ceil(_ALWAYS_TRIED * len(fresh)))])
    if reserve and ends:
        later = draw(space, reserve * len(fresh), random, beyond=1)
    reach = [np.ones(first.shape), end_reach, np.ones(later.shape), hop_reach]
    return np.vstack([first, to_ends, later, hops]), np.vstack(reach)


def _ends(space: Space, is_plain: bool) -> list[tuple[int, float]]:
    """Which parameters hop to which ends: a rate to its bounds, and others to the ends of their start range."""
    noise = np.flatnonzero(space.is_variance).tolist()
    # A small noise beside the main one often has an optimum at 0 and another just above.
    lesser = [k for k in noise if not space.is_main_noise(space.parameters[k])]
    ends = []
    for k in [*np.flatnonzero(space.shapes_curve).tolist(), *lesser]:
        parameter = space.parameters[k]
        is_rate = parameter.unit == "none" and parameter.bounds[1] - parameter.bounds[0] <= 2
        low, high = parameter.bounds if is_rate else _spread(parameter, np.array([0.0, 1.0])).tolist()
        ends.append((k, 0.0 if k in lesser and not is_plain else low))
        # A learning rate of 1 hid no optimum in linear models.
        if is_plain or not (is_rate and parameter.spacing == "log"):
            ends.append((k, high))
    # Another noise may do the main one's job.
    return ends + [(k, 0.0) for k in noise if k not in lesser and len(lesser) > 1 and not is_plain]
