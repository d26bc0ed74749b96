"""A small simulated study, to see everything work."""

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Floats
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


def _values() -> dict[str, Floats]:
    random = np.random.default_rng(2005)
    return {name: random.uniform(low, high, _PEOPLE) for name, (low, high) in _RANGES.items()}


def demo_data() -> Data:
    """Sixteen simulated two-rate learners, who adapt to a rotation, unlearn it and rebound in a clamp."""
    return simulate("two-rate", "rebound", set=_values(), participants=_PEOPLE, seed=2005)


def demo_groups() -> pd.DataFrame:
    """The same people in two groups, by how fast they learn."""
    data, is_fast = demo_data(), _values()["b_fast"] > np.median(_values()["b_fast"])
    groups = np.repeat(np.where(is_fast, "quick", "slow"), len(data.table) // _PEOPLE)
    return data.table.assign(group=groups, simulated=True)
