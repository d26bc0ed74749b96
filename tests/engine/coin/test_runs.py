"""Runs of COIN, against a plain twin and against the output of its authors' code."""

import coin_twin
import numpy as np
import pandas as pd
import pytest
from scipy.stats import iqr

import motoradapt as ma
from motoradapt.engine.coin.runs import paired_runs
from motoradapt.engine.coin.schedules import Schedule

LOOSE = {"sd_process": 0.1591, "retention_mean": 0.7996, "retention_sd": 0.69, "drift_sd": 0.00014}
LOOSE |= {"alpha": 31.0, "rho": 0.3297, "sd_motor": 0.0641}


def assert_alike(ours, mean, error):
    """Errors are correlated across trials, so these limits are wider than for independent ones."""
    z = (ours.mean(axis=0) - mean) / np.sqrt(ours.var(axis=0, ddof=1) / len(ours) + error**2 + 1e-12)
    assert np.sqrt((z**2).mean(axis=0)).max() < 2.5 and np.abs(z).max() < 4.5


@pytest.mark.parametrize(
    ("values", "has_cues"),
    [
        ({}, False),
        (
            {
                "sd_process": 0.05,
                "retention_sd": 0.1,
                "retention_mean": 0.7,
                "drift_sd": 0.02,
                "sd_motor": 0.1,
                "bias_sd": 0.1,
            },
            True,
        ),
        ({"sd_process": 0.04, "retention_mean": 0.85, "alpha": 3000, "rho": 0.6, "sd_motor": 0.08}, False),
    ],
)
def test_runs_have_the_distribution_of_the_twins(values, has_cues):
    perturbation = np.repeat([0, 1, -0.7, np.nan, 1, np.nan], [6, 22, 6, 8, 2, 6])
    cues = (
        np.minimum(np.random.default_rng(0).integers(3, size=50), np.arange(50) // 5) if has_cues else np.full(50, -1)
    )
    schedule = Schedule(perturbation, cues, np.arange(50) == 37)
    twin = np.array([coin_twin.run(schedule, values, seed) for seed in range(100)])
    ours = paired_runs(schedule, coin_twin.USUAL | values, 150, 1, detailed=True)[:, 0, :, :5]
    twin = twin[..., [0, 0, 1, 2, 3]]  # what is learned has the mean of the output
    assert_alike(ours, twin.mean(axis=0), twin.std(axis=0) / np.sqrt(len(twin)))
    assert iqr(ours[..., 1], axis=0).mean() == pytest.approx(iqr(twin[..., 1], axis=0).mean(), rel=0.15)


@pytest.mark.parametrize("name", ["spontaneous_recovery", "erased_context", "bias", "loose_priors", "cues"])
def test_simulated_people_match_the_authors_code(real_data, name):
    """Through the public function, in degrees and the other way round."""
    theirs = pd.read_csv(real_data / "coin" / f"{name}.csv")
    trials = theirs[["trial"]].assign(perturbation=-30 * theirs["perturbation"])
    trials["feedback"] = np.where(theirs["channel"], "clamp", "normal")
    trials["erased"] = 1 * ((theirs["trial"] == 191) & (name == "erased_context"))
    if "cue" in theirs:
        trials["context"] = theirs["cue"]
    model, values = "coin-bias" if name == "bias" else "coin", LOOSE if name == "loose_priors" else {}
    table = ma.simulate(model, trials, values, 200, states=True).table
    ours = {"output": table["response"] / -30, "contexts": table["true_contexts"]}
    ours |= {part: table[f"true_{part}"] / -30 for part in ("explicit", "implicit") if name == "bias"}
    for column, found in ours.items():
        assert_alike(found.to_numpy().reshape(200, -1), *theirs[[f"{column}_mean", f"{column}_se"]].to_numpy().T)


def test_rough_runs_are_close_to_exact_ones():
    schedule = Schedule(np.repeat([0, 1, -1, np.nan], [30, 80, 10, 40]), np.full(160, -1), np.zeros(160, dtype=bool))
    exact, rough = (paired_runs(schedule, coin_twin.USUAL, 100, 1, False, is_rough) for is_rough in (False, True))
    assert 0 < np.sqrt(np.mean((rough - exact).mean(axis=(0, 1)) ** 2)) < 0.03


@pytest.mark.parametrize("corner", range(8))
def test_runs_stay_finite_at_the_bounds(corner):
    random = np.random.default_rng(corner)
    values = {p.name: p.bounds[random.integers(2)] for p in ma.get_model("coin-bias").parameters}
    perturbation = random.choice([0, 1, -1, 0.5, np.nan], 120)
    schedule = Schedule(perturbation, np.minimum(np.arange(120) % 12, 9), np.arange(120) % 50 == 49)
    found = paired_runs(schedule, values, 1, corner, detailed=True)
    assert np.isfinite(found).all() and found[..., 4].max() <= 10
    assert found[..., 5:9].sum(axis=-1) == pytest.approx(1, abs=1e-4)
