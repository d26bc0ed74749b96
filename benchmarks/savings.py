"""How often `savings` finds savings in simulated learners who cannot save, and in some who can.

    python -m benchmarks.savings [STUDIES]

Each design is run in 200 studies of 16 people, in about 10 minutes on one core.
"""

import sys

import numpy as np
import pandas as pd

import motoradapt as ma

PEOPLE = 16


def abrupt(size, trials=60):
    return np.full(trials, float(size))


def gradual(size, trials=60):
    return np.linspace(size / trials, size, trials)


DESIGNS = {
    "alike": {},
    "30, then 45": {"second": abrupt(45)},
    "45, then 15": {"first": abrupt(45), "second": abrupt(15)},
    "second of 8 trials": {"second": abrupt(30, 8)},
    "gradual, then abrupt": {"first": gradual(30)},
    "two ramps, of 60 and 30 trials": {"first": gradual(30), "second": gradual(30, 30)},
    "washout of 5 trials": {"washout": 5},
    "savers, 30 then 45": {"second": abrupt(45), "boost": 1.5},
}


def study(seed, first=None, second=None, washout=80, boost=1.0):
    """Single-state learners, whose learning rate is multiplied by `boost` in the second exposure."""
    random = np.random.default_rng(seed)
    first, second = (abrupt(30) if own is None else own for own in (first, second))
    schedule = np.concatenate([np.zeros(40), first, np.zeros(washout), second])
    a, b = random.uniform(0.95, 0.995, PEOPLE), random.uniform(0.08, 0.3, PEOPLE)
    state, movements = np.zeros(PEOPLE), np.empty((PEOPLE, len(schedule)))
    for n, perturbation in enumerate(schedule):
        movements[:, n] = random.normal(state, 3)
        rate = b * boost if n >= len(schedule) - len(second) else b
        state = a * state + rate * (perturbation - movements[:, n]) + random.normal(0, 0.5, PEOPLE)
    return pd.DataFrame(
        {
            "participant": np.repeat(np.arange(PEOPLE), len(schedule)),
            "perturbation": np.tile(schedule, PEOPLE),
            "response": movements.ravel(),
            "simulated": True,
        }
    )


def rates(design, studies):
    """For each measure, the percentage of studies with a test, and with a significant one."""
    tests = pd.concat(ma.savings(study(seed, **design), no_models=True, jobs=1).tests for seed in range(studies))
    tests = tests[tests["measure"].str.startswith("savings_")]
    counted = tests.assign(tested=tests["p_rank"].notna(), adjusted=tests["p_adjusted"] < 0.05)
    counted = counted.assign(t=tests["p_t"] < 0.05, rank=tests["p_rank"] < 0.05)
    return counted.groupby("measure", sort=False)[["tested", "t", "adjusted", "rank"]].sum() * 100 / studies


if __name__ == "__main__":
    for name, design in DESIGNS.items():
        table = rates(design, int(sys.argv[1]) if sys.argv[1:] else 200)
        print(f"\n== {name}\n{table.round(1).to_string() if len(table) else 'Savings is not measured.'}", flush=True)
