"""Where the search sets out from. Everyone gets the same starts, scaled to their own data."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from motoradapt.base.arrays import Floats, Ints
from motoradapt.engine.kernels.jit import entry_point
from motoradapt.engine.likelihood import DRIVE, N_INPUTS, PIVOT, RESPONSE
from motoradapt.engine.space import Space
from motoradapt.models.parameters import Parameter, Role

_EARLY_RESPONSES = 5
"""Their mean is the first guess of the offset: little has been learned by then."""
_FRESH_PER_PARAMETER, _MOST_COUNTED = 2.5, 12
"""Fewer fresh starts lost optima in real data. Beyond this many parameters, hops find more than fresh starts do."""
_ALWAYS_TRIED = 0.4
"""The share of the fresh starts that come before the hops. The rest are for people with rival peaks."""
_HOPS_OVER_KINKS = 200


class Sizes(NamedTuple):
    """Per person and free parameter: its `unit` multiplies the start range, which is shifted by `origin`."""

    unit: Floats
    origin: Floats


def data_sizes(space: Space, inputs: Floats, first_row: Ints) -> Sizes:
    """Each parameter is sized by the output that it belongs to."""
    gain, owner = space.fixed_value(Role.GAIN), np.array([p.output for p in space.parameters], dtype=int)
    sizes = _sizes_by(space, inputs, first_row, gain)
    for output in range(1, inputs.shape[1] // N_INPUTS):
        own = _sizes_by(space, inputs[:, [DRIVE, *N_INPUTS * output + np.array([RESPONSE, PIVOT])]], first_row, 1.0)
        sizes = Sizes(*(np.where(owner == output, new, old) for new, old in zip(own, sizes, strict=True)))
    return sizes


@entry_point
def _summarise(inputs: Floats, first_row: Ints, means: Floats, largest: Floats) -> None:
    """Each person's largest drive, and `means` over their scored trials.

    Those are of the early responses, of the squared steps between responses, of the same for the responses less their
    pivots, and of the squared deviations of those.
    """
    for person in range(len(means)):
        own, count, centre, last = means[person], 0, 0.0, 0
        for t in range(first_row[person], first_row[person + 1]):
            response, recorded = inputs[t, RESPONSE], inputs[t, RESPONSE] - inputs[t, PIVOT]
            largest[person] = max(largest[person], abs(inputs[t, DRIVE]))
            if np.isnan(response):
                continue
            if count < _EARLY_RESPONSES:
                own[0] += response
            if count > 0:
                own[1] += (response - inputs[last, RESPONSE]) ** 2
                own[2] += (recorded - (inputs[last, RESPONSE] - inputs[last, PIVOT])) ** 2
                own[3] += (recorded - centre / count) ** 2 * count / (count + 1)
            count, centre, last = count + 1, centre + recorded, t
        own[0] /= max(min(count, _EARLY_RESPONSES), 1)
        own[1] /= max(count - 1, 1)
        own[2] /= max(count - 1, 1)
        own[3] /= max(count, 1)


def _sizes_by(space: Space, inputs: Floats, first_row: Ints, gain: float | None) -> Sizes:
    people = len(first_row) - 1
    means, largest = np.zeros((people, 4)), np.zeros(people)
    _summarise(inputs, first_row, means, largest)
    early, squared_step, recorded_step, recorded_variance = means.T

    def positive(values: Floats) -> Floats:
        return np.where(values > 0, values, 1.0)

    scatter = positive(np.sqrt(squared_step / 2))
    movement = np.where(largest > 0, largest, scatter)
    scale = np.full(people, 1.0 if gain is None else gain)
    if gain is None:
        scale = positive(2.5 * np.sqrt(recorded_variance) / movement)
        scatter = positive(np.sqrt(recorded_step / 2))
    by_unit = {"none": np.ones(people), "movement": movement, "noise": scatter / positive(scale)}
    by_role = {Role.OFFSET: movement * positive(scale), Role.RECORD_NOISE: scatter, Role.GAIN: scale}
    unit, origin = np.ones((people, space.size)), np.zeros((people, space.size))
    for k, parameter in enumerate(space.parameters):
        unit[:, k] = by_role.get(parameter.role, by_unit[parameter.unit])
        if parameter.role == Role.OFFSET:
            origin[:, k] = early
    return Sizes(unit, origin)


def typical_sizes(space: Space, sizes: Sizes) -> Floats:
    widths = np.array([p.start or p.bounds for p in space.parameters], dtype=float).reshape(-1, 2) @ [-1, 1]
    return space.searched(sizes.unit * widths)


def _spread(parameter: Parameter, shares: Floats) -> Floats:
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


def draw(space: Space, count: int, random: np.random.Generator) -> Floats:
    """Starts before scaling: a Latin hypercube over the start ranges, with ordered pairs put in order."""
    points = np.empty((count, space.size))
    for k, parameter in enumerate(space.parameters):
        points[:, k] = _spread(parameter, (random.permutation(count) + random.random(count)) / count)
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
    space: Space, has_kinks: bool, seed: int, thoroughness: float = 1.0, is_plain: bool = False
) -> tuple[Floats, Floats]:
    """The starts before scaling, and how far each coordinate reaches from the best point (see `maximise`).

    Some fresh starts come first. Then *hops* change part of the best point. Some send one parameter to an end
    of its range, where real data have narrow optima. Others redraw one phase or a random few parameters,
    because fresh starts seldom get many parameters right at once. Short hops step over kinks.
    A search that `is_plain` spares no start.
    """
    random = np.random.default_rng(seed)
    own = np.flatnonzero(space.shapes_curve)
    fresh = draw(space, max(1, round(thoroughness * _FRESH_PER_PARAMETER * min(len(own), _MOST_COUNTED))), random)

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
    first, later = np.split(fresh, [len(fresh) if is_plain or not ends else int(np.ceil(_ALWAYS_TRIED * len(fresh)))])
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
        if is_plain or not (
            is_rate and parameter.spacing == "log"
        ):  # a learning rate of 1 hid no peak in linear models
            ends.append((k, high))
    # Another noise may do the main one's job.
    return ends + [(k, 0.0) for k in noise if k not in lesser and len(lesser) > 1 and not is_plain]
