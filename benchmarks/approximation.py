"""The filter against the tests' particle filter: `PYTHONPATH=tests python -m benchmarks.approximation [real]`"""

import sys

import numpy as np
from nonlinear_twins import TWINS, settled_learner
from twins import particle_log_likelihood

import motoradapt as ma
from benchmarks.common import rebound

PEOPLE, PARTICLES = 6, 10_000
CASES = {"every response": (0, 0), "30% missing": (0.3, 0), "sd_measure 3": (0, 3)}


def real():
    """At the estimates. A search favours the places where an approximation is too high."""
    for name, (_, first, n_noisy, step) in TWINS.items():
        gaps = []
        for data in (rebound(), rebound("pause_reaches.csv")):
            result = ma.fit(data, name)
            scored = data.table.assign(response=result.fitted.fits[0].study.responses)
            for p, (_, table) in zip(
                result.fits.to_dict("records"), scored.groupby("participant", sort=False), strict=True
            ):
                own = settled_learner(**p) if name == "adaptive-bayesian-learner" else first
                gaps.append(p["log_likelihood"] - particle_log_likelihood(table, step, own, n_noisy, p, PARTICLES // 2))
        median, ninth, most = np.quantile(np.abs(gaps), [0.5, 0.9, 1])
        print(
            f"{name}: median {median:.1f}, nine in ten {ninth:.1f}, most {most:.1f}, mean {np.mean(gaps):+.1f}",
            flush=True,
        )


def simulated():
    print("Root mean square difference in log-likelihood over the washout paradigm (the particle filter's own noise)")
    for name, (values, first, n_noisy, step) in TWINS.items():
        cells = []
        for label, (missing, sd_measure) in CASES.items():
            p = values | {"bias": 0, "sd_state": 1 / np.sqrt(n_noisy), "sd_output": 4, "sd_measure": sd_measure}
            table = ma.simulate(name, "washout", set=p, participants=PEOPLE).table
            table["response"] = table["response"].mask(np.random.default_rng(0).random(len(table)) < missing)
            ours = ma.fit(table, name, fix=p, outliers="keep").fits["log_likelihood"].to_numpy()
            people = [own for _, own in table.groupby("participant", sort=False)]
            runs = np.array(
                [
                    [particle_log_likelihood(t, step, first, n_noisy, p, PARTICLES, seed) for t in people]
                    for seed in (0, 1)
                ]
            )
            error, noise = ours - runs.mean(axis=0), (runs[0] - runs[1]) / 2
            cells.append(f"{label} {np.sqrt(np.mean(error**2)):.2f} ({np.sqrt(np.mean(noise**2)):.2f})")
        print(f"{name}: {'; '.join(cells)}", flush=True)


if __name__ == "__main__":
    real() if sys.argv[1:] == ["real"] else simulated()
