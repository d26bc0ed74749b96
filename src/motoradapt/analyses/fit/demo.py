"""A small simulated study, to see everything work."""

import numpy as np

from motoradapt.data.reading.data import Data
from motoradapt.inference.simulation.people import simulate
from motoradapt.models.builtin.rates import TWO_RATES, TYPICAL_RATES

_PEOPLE = 16
_RANGES = {
    **{rate.name: TYPICAL_RATES[rate.name] for rate in TWO_RATES},
    "bias": (-2, 2),
    "sd_state": (0.2, 0.6),
    "sd_output": (3.5, 6),
}


def demo_data() -> Data:
    """Sixteen simulated two-rate learners, who adapt to a rotation, unlearn it and rebound in a clamp."""
    random = np.random.default_rng(2005)
    values = {name: random.uniform(low, high, _PEOPLE) for name, (low, high) in _RANGES.items()}
    return simulate("two-rate", "rebound", set=values, participants=_PEOPLE, seed=2005)
