"""Time and optima beside the alternatives, in one run: `python -m benchmarks.speed [STUDY]...`

Times are CPU time on one core, except where cores or whole commands are compared.
"""

import os
import sys
import time
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import motoradapt as ma
from benchmarks import rivals
from benchmarks.common import population, real_data, rebound, seconds
from motoradapt.data.trial_table import drive_of

STARTS = 16
RIVALS = [
    ("hand-written Numba", rivals.with_numba, 8),
    ("JAX", rivals.with_jax, 8),
    ("statsmodels", rivals.with_statsmodels, 3),
]
"""Each with the number of people that it is given, evenly spaced. Only the first two fit the default model."""


def _ours(data, models="two-rate", repeats=9, clock=time.process_time, jobs=1, preset="classic"):
    return seconds(lambda: ma.fit(data, models, outliers="keep", jobs=jobs, preset=preset).fits, repeats, clock)


def with_eight_targets(data):
    """The targets are simulated: in random cycles, with biases of SD 2."""
    random, table = np.random.default_rng(0), data.table
    target = random.permuted(np.tile(np.arange(8), (len(table) // 8, 1)), axis=1).ravel()
    return ma.read(table.assign(target=45.0 * target, response=table["response"] + random.normal(0, 2, 8)[target]))


def _cases(data):
    """The data and preset of each."""
    return {"classic": (data, "classic"), "default": (data, None), "eight targets": (with_eight_targets(data), None)}


def _trials(table):
    target = pd.factorize(table["target"])[0] if "target" in table else np.zeros(len(table), dtype=int)
    normal = (table["feedback"] == "normal").to_numpy() * 1.0
    return rivals.Trials(table["response"].to_numpy(), drive_of(table), normal, target)


def alternatives():
    for label, (data, preset) in _cases(rebound()).items():
        people = [_trials(table) for _, table in data.table.groupby("participant", sort=False)]
        for name, fit, count in RIVALS[: 3 if preset else 2]:
            chosen = np.linspace(0, len(people) - 1, count).round().astype(int)
            cases = [(people[i], rivals.starts(STARTS, people[i], is_classic=bool(preset))) for i in chosen]
            fit(cases[0][0], cases[0][1][:1])
            theirs, optima = seconds(lambda fit=fit, cases=cases: [fit(*case) for case in cases])
            taken, fits = _ours(data, preset=preset)
            gain, each = fits["log_likelihood"].to_numpy()[chosen] - optima, taken / len(fits)
            print(
                f"{label}, {name}: {theirs / count * 1e3:,.0f} ms, {theirs / count / each:,.0f} times ours; "
                f"of {count}, ours is over 0.01 better for {(gain > 0.01).sum()}, worse for {(gain < -0.01).sum()}",
                flush=True,
            )


def floor():
    for label, (data, preset) in _cases(rebound()).items():
        part = ma.fit(data, "two-rate", outliers="keep", preset=preset).fitted.fits[0].parts[0]
        problem, rows, filter_ = part.problem, len(part.problem.responses), part.problem.likelihood.kernels.filter
        points, copies = np.repeat(part.theta[:, None], 480, axis=1), np.repeat(np.arange(len(problem)), 30)
        bare = seconds(partial(problem.log_likelihood, points), 9)[0] / (480 * rows)
        scoring = seconds(partial(problem.take(copies).score, part.theta[copies]), 9)[0] / (30 * rows)
        taken, peaks = seconds(problem.search, 9)
        own, nested = peaks.evaluations.mean(), problem.special_cases[0].problem.search().evaluations.mean()
        print(
            f"{label}: the filter takes {bare * 1e9:.2f} ns per trial in each of {filter_.lanes} lanes, "
            f"and an evaluation with gradient and information {scoring * 1e9:.1f} ns.\n"
            f"  The search makes {own:.0f} + {nested:.0f} nested, of {taken / rows / (own + nested) * 1e9:.1f} ns, "
            f"and is {taken / _ours(data, preset=preset)[0]:.0%} of a fit."
        )


def cores():
    simulated = ma.simulate("two-rate", "rebound", set=population(1000, 0), participants=1000)
    tables = [rebound(f"{name}_reaches.csv").table for name in ("active", "pause")]
    both = ma.read(pd.concat(t.assign(participant=t["participant"] + f"-{i}") for i, t in enumerate(tables)))
    for label, data, repeats in (("rebound, 64 people", both, 25), ("1,000 simulated people", simulated, 3)):
        one, two = (_ours(data, repeats=repeats, clock=time.perf_counter, jobs=jobs)[0] for jobs in (1, 2))
        print(f"{label}: two cores are {one / two:.2f} times as fast as one (of {os.cpu_count()} here)")


def varying_models():
    data = ma.read(real_data("savings/washout_tidy.csv"))
    four = _ours(data, ["single-state", "two-rate", "single-state-vp", "two-rate-vp"], 3)[0]
    print(f"Zarahn's four models cost {four / _ours(data)[0]:.0f} times two-rate alone")


def own_model():
    retyped = ma.Model(
        "retyped",
        ["fast", "slow"],
        [ma.retention("a_fast"), ma.learning_rate("b_fast"), ma.retention("a_slow"), ma.learning_rate("b_slow")],
        output=lambda x, p, trial: x.fast + x.slow,
        update=lambda x, e, p, trial: (p.a_fast * x.fast + p.b_fast * e, p.a_slow * x.slow + p.b_slow * e),
        constraints=[ma.ordering("a_fast", "a_slow"), ma.ordering("b_slow", "b_fast")],
    )
    data = rebound()
    (builtin, ours), (own, theirs) = _ours(data), _ours(data, retyped)
    gap = (ours["log_likelihood"] - theirs["log_likelihood"]).abs().max()
    print(f"two-rate retyped: {own / builtin:.2f} times the time, log-likelihoods within {gap:.1e}")
    unseen = 1 + 1e-9 * np.random.default_rng().random()
    first = _ours(data, replace(retyped, output=lambda x, p, trial: x.fast + unseen * x.slow), repeats=1)[0]
    print(f"A new two-state model compiles in {first - own:.2f} s")


STUDIES = {study.__name__: study for study in (alternatives, floor, cores, varying_models, own_model)}

if __name__ == "__main__":
    with threadpool_limits(1):  # or idle BLAS threads would count against the alternatives
        for name in sys.argv[1:] or STUDIES:
            STUDIES[name]()
