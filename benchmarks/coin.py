"""COIN's speed, its fits to real people, and its recovery: `python -m benchmarks.coin [STUDY]...`"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logsumexp

import motoradapt as ma
from benchmarks.common import population, real_data, rebound, seconds
from motoradapt.base.numbers import as_text
from motoradapt.engine.coin.runs import paired_runs
from motoradapt.engine.coin.schedules import Schedule

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import coin_twin

OWN = ["sd_process", "retention_mean", "retention_sd", "drift_sd", "alpha", "rho", "sd_motor"]
COLUMNS = ["model", "n_parameters", "aic", "aic_error", "won_aic", "bic", "won_bic", "protected_exceedance"]
WINDOWS = {"early learning": (65, 74), "early clamp": (241, 250), "late clamp": (279, 288)}
LIKE_PEOPLE = {"sd_process": 0.08, "retention_mean": 0.88, "drift_sd": 0.003, "sd_motor": 0.18}


def _schedule(times=1):
    perturbation = np.repeat([0, 1, -1, np.nan], times * np.array([50, 125, 15, 150]))
    return Schedule(perturbation, np.full(340 * times, -1), np.zeros(340 * times, dtype=bool))


def _twin_seconds(values):
    coin_twin.run(_schedule(), values, 0)
    return seconds(lambda: [coin_twin.run(_schedule(), values, seed) for seed in range(4)], 3)[0] / 4


def runs():
    """A run against the plain twin's, and against one ten times as long. Each pair of runs has values of its own."""

    def ours(values, times):
        def work():
            for seed in range(6):
                paired_runs(_schedule(times), coin_twin.USUAL | values | {"rho": 0.25 + seed / 1e4}, 1, seed, False)

        return seconds(work, 3)[0] / 12

    for name, values in {"default": {}, **{f"alpha {a}": LIKE_PEOPLE | {"alpha": a} for a in (9, 1000, 1e6)}}.items():
        twin, short, long = _twin_seconds(values), ours(values, 1), ours(values, 10)
        print(f"{name}: twin {twin:.3f} s, ours {1000 * short:.1f} ms, {twin / short:.1f} times as fast; ", end="")
        print(f"ten times the trials take {long / short:.1f} times as long", flush=True)


def _fitted(data, models, seed=0):
    taken, result = seconds(lambda: ma.fit(data, models, seed=seed, jobs=1))
    print(f"Seed {seed}: {taken:.0f} s, which is {taken / _twin_seconds({}):,.0f} runs of the twin")
    print(as_text(result.comparison[COLUMNS]), as_text(result.pairwise), sep="\n")
    fits = result.fits.query("model == 'coin'").reset_index(drop=True)
    print("Median r²:", result.fits.groupby("model")["r2"].median().round(3).to_dict())
    print("Medians:", fits[OWN].median().map("{:.3g}".format).to_dict(), f"converged: {fits['converged'].sum()}")
    print("Not determined:", _flagged(fits).sum().to_dict(), flush=True)
    return result, fits


def _flagged(fits):
    return pd.DataFrame({name: fits["flags"].str.contains(rf"these data: .*\b{name}\b") for name in OWN})


def _means(result, windows):
    for name, (first, last) in windows.items():
        trials = result.trials[result.trials["trial"].between(first, last) & result.trials["scored"]]
        each = trials.assign(miss=trials["response"] - trials["expected"]).groupby(["model", "participant"])
        by_model = each[["response", "expected", "miss"]].mean().groupby("model")
        print(name, as_text(by_model.mean().assign(sem=by_model["miss"].sem()).reset_index()), sep="\n", flush=True)


def real():
    """The rebound data with two seeds, and how well the stated errors cover their differences."""
    (result, first), (_, second) = (_fitted(rebound(), ["two-rate", "coin"], seed) for seed in (0, 1))
    _means(result, WINDOWS)
    gap = first["log_likelihood"] - second["log_likelihood"]
    error = np.hypot(first["log_likelihood_error"], second["log_likelihood_error"])
    print(f"Seeds differ by {gap.sum():.1f} in summed log-likelihood, whose stated errors are ", end="")
    print(*(f"{fits['log_likelihood_error'].sum():.1f}" for fits in (first, second)))
    print(f"By person, RMS {np.sqrt((gap**2).mean()):.2f} against {np.sqrt((error**2).mean()):.2f} stated; ", end="")
    print(f"{(gap.abs() <= 2 * error).sum()} of {len(gap)} within two errors")
    _authors_likelihood(result, first)


def _authors_likelihood(result, fits, people=6, repeats=5):
    """Their estimate, the mean over 100 runs of the responses' density, at our estimates."""
    rows, spreads = result.trials.query("model == 'coin'").groupby("participant", sort=False), []
    for (_, own), values in zip(rows, fits[OWN].head(people).to_dict("records"), strict=False):
        perturbation = np.where(own["feedback"] == "normal", own["perturbation"] / 30, np.nan)
        schedule = Schedule(perturbation, np.full(len(own), -1), np.zeros(len(own), dtype=bool))
        found = paired_runs(schedule, coin_twin.USUAL | values, 100 * repeats, 0, True)[:, 0, :, 1]
        squares = np.nansum((own["response"].to_numpy() / 30 - found) ** 2, axis=1) / values["sd_motor"] ** 2
        spreads.append(logsumexp(-squares.reshape(repeats, 100) / 2, axis=1).std(ddof=1))
    print("SD of the authors' estimate of one person's log-likelihood, from 100 runs:", np.round(spreads, 1))


def curve():
    """The mean curve of the rebound data by least squares, where no wander can take up a miss."""
    for model in ("two-rate", "coin"):
        result = ma.fit(rebound(), model, group_mean=True, jobs=1)
        print(as_text(result.fits.filter(["model", *OWN, "mse", "r2"])))
        _means(result, WINDOWS)


def savings():
    data = ma.read(real_data("savings/washout_tidy.csv"))
    result, _ = _fitted(data, ["two-rate", "adaptive-bayesian-learner", "coin"])
    _means(result, {"learning": (222, 230), "relearning": (342, 350)})
    rested = ma.fit(data, "two-rate", noise="correlated", free="break_length")
    print("With forgetting in the waits:", as_text(ma.compare(result, rested)[COLUMNS]), sep="\n")


def recovery(people=20):
    """People with the authors' published estimates, and two-rate people with as much noise. All have offsets."""
    random = np.random.default_rng(0)
    truth = pd.read_csv(real_data("coin/published_parameters.csv")).query("participant != 'A'")[OWN].head(people)
    offsets = {"bias": random.normal(0, 1.5, people)}
    rates = population(people, 0) | {"sd_output": 30 * truth["sd_motor"].to_numpy(), "sd_state": 0.5, "sd_measure": 1}
    for name, values in {"coin": {name: truth[name].to_numpy() for name in OWN}, "two-rate": rates}.items():
        print(f"\nSimulated from {name}")
        result, fits = _fitted(ma.simulate(name, "evoked-recovery", values | offsets, people), ["two-rate", "coin"])
        aic = result.fits.pivot(index="participant", columns="model", values="aic")
        print(f"The true model has the lower AIC in {(aic.idxmin(axis=1) == name).sum()} of {people}")
        if name == "coin":
            _recovered(truth.reset_index(drop=True), fits)


def _recovered(truth, fits):
    """Retention is judged by its distance from 1, and rho on its own scale."""
    print(as_text(pd.concat([truth, fits[OWN].add_prefix("fit ")], axis=1)))
    flagged = _flagged(fits)
    for name in OWN:
        true, found = (1 - each[name] if name == "retention_mean" else each[name] for each in (truth, fits))
        ratio = np.log(found / true)
        is_far = (found - true).abs() > 0.25 if name == "rho" else ratio.abs() > np.log(3)
        print(
            f"{name}: r {np.corrcoef(np.log(true), np.log(found))[0, 1]:.2f}, median ratio "
            f"{np.exp(ratio.median()):.2f}, median miss a factor of {np.exp(ratio.abs().median()):.2f}; far off in "
            f"{is_far.sum()}, of which {(is_far & flagged[name]).sum()} flagged; {flagged[name].sum()} flagged in all"
        )


STUDIES = {study.__name__: study for study in (runs, real, curve, savings, recovery)}

if __name__ == "__main__":
    for name in sys.argv[1:] or STUDIES:
        STUDIES[name]()
