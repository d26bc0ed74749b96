"""Split-half reliability and the default warning, on real people and on simulated ones whose reliability is known.

    python -m benchmarks.reliability [real] [coverage] [warning]

The true reliability is the rank correlation between the estimates from two whole records of the same people.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

import motoradapt as ma
from benchmarks.common import NOISE, population, real_data, seconds
from motoradapt.base.workers import Workers
from motoradapt.inference.fitting.search import estimate
from motoradapt.inference.statistics.reliability import reliability_table, too_noisy_to_rank

STUDIES = 200
WORKERS = Workers(1)


def schedule(blocks, length):
    perturbation = np.repeat(np.resize([0.0, 30, 0, -30], blocks), length)
    return pd.DataFrame({"trial": np.arange(len(perturbation)) + 1, "perturbation": perturbation})


def one_rate(a, b):
    return lambda n, seed: {"a": (random := np.random.default_rng(seed)).uniform(*a, n), "b": random.uniform(*b, n)}


def diverse(n, seed):
    random = np.random.default_rng(seed)
    ranges = {"a_fast": (0.3, 0.85), "b_fast": (0.15, 0.5), "a_slow": (0.97, 0.999), "b_slow": (0.02, 0.1)}
    return {name: random.uniform(*ends, n) for name, ends in ranges.items()} | {"sd_state": 0.3, "sd_output": 5}


SETTINGS = {
    "one rate, all alike": ("single-state", schedule(14, 35), one_rate((0.95, 0.95), (0.2, 0.2))),
    "one rate, similar": ("single-state", schedule(14, 35), one_rate((0.94, 0.96), (0.18, 0.22))),
    "one rate, just well": ("single-state", schedule(14, 35), one_rate((0.936, 0.964), (0.167, 0.233))),
    "one rate, 120 trials": ("single-state", schedule(6, 20), one_rate((0.9, 0.98), (0.14, 0.27))),
    "one rate, washout": ("single-state", "washout", one_rate((0.93, 0.98), (0.1, 0.3))),
    "two rates, diverse": ("two-rate", schedule(16, 45), diverse),
    "two rates, rebound": ("two-rate", "rebound", population),
}


def fitted(setting, n, people_seed, seed):
    model, paradigm, people = SETTINGS[setting]
    data = ma.simulate(model, paradigm, NOISE | people(n, people_seed), n, seed)
    return ma.fit(data, model, jobs=1).fitted.separate[0]


def truth(setting):
    first, second = (fitted(setting, 2000, 0, seed) for seed in (0, 1))
    return pd.Series({str(key): stats.spearmanr(first.values[key], second.values[key])[0] for key in first.learning})


def real():
    studies = {
        "switching": ("switching/variation_reaches.csv", {"clamp_when": "distortion=360"}),
        "staircase": ("staircase/dataForBayesianAnalysisEEG-VM.mat", {"column": "response=aimingError"}),
    }
    for name, (file, options) in studies.items():
        fit = ma.fit(ma.read(real_data(file), **options), "two-rate", jobs=1).fitted.separate[0]
        fitting = seconds(lambda fit=fit: estimate(fit.variant, fit.study, 0, WORKERS), 3)[0]
        judging, named = seconds(lambda fit=fit: too_noisy_to_rank(replace(fit)), 3)
        measuring, table = seconds(lambda fit=fit: reliability_table(fit, True, 0, WORKERS))
        print(f"{name}: search {fitting:.3f} s, warning {judging:.4f} s, table {measuring:.1f} s;", *named)
        print(table.round(2).to_string(index=False))


def simulated(sizes, with_intervals):
    for setting in SETTINGS:
        true = truth(setting)
        for n in sizes:
            fits = [fitted(setting, n, seed, seed) for seed in range(1, STUDIES + 1)]
            named = pd.DataFrame(
                [true.index.isin([*map(str, too_noisy_to_rank(fit))]) for fit in fits], None, true.index
            )
            found = {"true": true, "named": named.mean()}
            if with_intervals:
                table = pd.concat(reliability_table(fit, False, 0, WORKERS) for fit in fits).set_index("parameter")
                each = true[table.index].to_numpy()
                found["median"] = table["reliability"].groupby(level=0).median()
                found["covered"] = ((table["lower"] <= each) & (each <= table["upper"])).groupby(level=0).mean()
            print(f"{setting}, {n} people: any named in {named.any(axis=1).mean():.1%}")
            print(pd.DataFrame(found).round(2).to_string(), flush=True)


if __name__ == "__main__":
    parts = {"real": real, "coverage": lambda: simulated([30], True), "warning": lambda: simulated([10, 80], False)}
    for part in sys.argv[1:] or parts:
        parts[part]()
