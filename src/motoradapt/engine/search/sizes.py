"""How large each parameter is likely to be, from a person's own data, so that units do not matter."""

from typing import NamedTuple

import numpy as np

from motoradapt.base.arrays import Floats, Ints
from motoradapt.engine.kernels.jit import entry_point
from motoradapt.engine.likelihood import DRIVE, N_INPUTS, PIVOT, RESPONSE
from motoradapt.engine.space import Space
from motoradapt.models.parameters import Role

_EARLY_RESPONSES = 5
"""Their mean is the first guess of the offset: little has been learned by then."""
NOISE_FLOOR = 1e-12
"""The least variance of the main noise, relative to its typical size: an exact fit has no finite likelihood."""


class Sizes(NamedTuple):
    """Per person and free parameter: its `unit` multiplies the start range, which is shifted by `origin`.

    An offset's `direction` is that of the first perturbation, so that mirrored data fit the same. The `typical` size
    and the `lower` bound are in searched coordinates.
    """

    unit: Floats
    origin: Floats
    direction: Floats
    typical: Floats
    lower: Floats


def data_sizes(space: Space, inputs: Floats, first_row: Ints, resolution: Floats) -> Sizes:
    """Each parameter is sized by the output that it belongs to. For `resolution`, see `Problem`."""
    parameters = space.parameters
    owner = np.array([p.output for p in parameters], dtype=int)
    sizes = _sizes_by(space, inputs, first_row, space.fixed_value(Role.GAIN))
    for output in range(1, inputs.shape[1] // N_INPUTS):
        own = _sizes_by(space, inputs[:, [DRIVE, *N_INPUTS * output + np.array([RESPONSE, PIVOT])]], first_row, 1.0)
        sizes = np.where(owner == output, own, sizes)
    rounding = resolution[:, owner] * [*map(space.holds_rounding, parameters)]
    unit, origin, direction = np.maximum(sizes[0], rounding), sizes[1], sizes[2]
    widths = np.array([p.start or p.bounds for p in parameters], dtype=float).reshape(-1, 2) @ [-1, 1]
    typical = space.searched(unit * widths)
    least = np.maximum(NOISE_FLOOR * typical * [*map(space.is_main_noise, parameters)], rounding**2 / 12)
    lower = np.where(space.is_variance, np.clip(least, space.lower, space.upper), space.lower)
    return Sizes(unit, origin, direction, typical, lower)


@entry_point
def _summarise(inputs: Floats, first_row: Ints, means: Floats, largest: Floats, first: Floats) -> None:
    """Write each person's `largest` and `first` drive, and four `means` over their scored trials.

    With y the response and z = y − pivot, they are of the first few y, of (Δy)², of (Δz)² and of (z − mean z)².
    """
    for person in range(len(means)):
        own, count, total, last = means[person], 0, 0.0, 0
        for t in range(first_row[person], first_row[person + 1]):
            response, recorded = inputs[t, RESPONSE], inputs[t, RESPONSE] - inputs[t, PIVOT]
            largest[person] = max(largest[person], abs(inputs[t, DRIVE]))
            first[person] = inputs[t, DRIVE] if first[person] == 0 else first[person]
            if np.isnan(response):
                continue
            if count < _EARLY_RESPONSES:
                own[0] += response
            if count > 0:
                own[1] += np.square(response - inputs[last, RESPONSE])
                own[2] += np.square(recorded - (inputs[last, RESPONSE] - inputs[last, PIVOT]))
                own[3] += np.square(recorded - total / count) * count / (count + 1)
            count, total, last = count + 1, total + recorded, t
        own[0] /= max(min(count, _EARLY_RESPONSES), 1)
        own[1] /= max(count - 1, 1)
        own[2] /= max(count - 1, 1)
        own[3] /= max(count, 1)


def _sizes_by(space: Space, inputs: Floats, first_row: Ints, gain: float | None) -> Floats:
    """The units, origins and directions by one output."""
    people = len(first_row) - 1
    means, (largest, first) = np.zeros((people, 4)), np.zeros((2, people))
    _summarise(inputs, first_row, means, largest, first)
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
    unit, origin, turn = np.zeros((3, people, space.size))
    for k, parameter in enumerate(space.parameters):
        unit[:, k] = by_role.get(parameter.role, by_unit[parameter.unit])
        if parameter.role == Role.OFFSET:
            origin[:, k], turn[:, k] = early, first
    return np.array([unit, origin, np.where(turn < 0, -1.0, 1.0)])
