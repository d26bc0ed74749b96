from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import motoradapt as ma

RATES = {"a_fast": (0.55, 0.85), "b_fast": (0.12, 0.40), "a_slow": (0.990, 0.999), "b_slow": (0.02, 0.08)}


@pytest.fixture(scope="session")
def learners():
    """Simulated two-rate learners on the rebound paradigm, with their true rates. Keywords add a column per person."""

    def simulate(people, seed=0, values=None, **columns):
        random = np.random.default_rng(seed)
        truth = {name: random.uniform(*ends, people) for name, ends in RATES.items()} | (values or {})
        data = ma.simulate("two-rate", "rebound", {"sd_state": 1, "sd_output": 5.5} | truth, people, seed)
        person = pd.factorize(data.table["participant"])[0]
        table = data.table.assign(**{name: np.asarray(each)[person] for name, each in columns.items()})
        return replace(data, table=table), pd.DataFrame(truth, index=range(people))

    return simulate


@pytest.fixture(scope="session")
def joint():
    """Fit one model, and return its `Pooled` or `Shared`."""
    return lambda data, model="two-rate", **options: ma.fit(data, model, **{"jobs": 1} | options).fitted.joint[0]
