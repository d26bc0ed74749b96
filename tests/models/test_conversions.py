"""What docs/models.md and docs/migrating.md say of the differences between our models and other people's."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.io import savemat
from scipy.linalg import solve_discrete_are

import motoradapt as ma
from motoradapt.inference.fitting.forward import run_forward
from motoradapt.models.keys import keyed


def curve(name, values, size, trials, feedback="clamp"):
    shown = (
        {"clamp_error": size, "perturbation": 0.0}
        if feedback == "clamp"
        else {"clamp_error": 0.0, "perturbation": size}
    )
    table = pd.DataFrame({"participant": "p", "trial": np.arange(trials) + 1, "feedback": feedback, **shown})
    return run_forward(ma.get_model(name), table, keyed(values))["response"].to_numpy()


@pytest.mark.parametrize("error", [2.0, -10.0, 30.0])
def test_relevance_is_the_curve_of_weis_laboratory(error):
    gain, constant, sd = 0.4, 0.01, 12.0
    k, density = constant * sd * np.sqrt(2 * np.pi), stats.norm.pdf(error, 0, sd)
    ours = curve("relevance", {"a": 0.9, "b": gain / (1 + k), "doubt": k / (1 + k), "error_width": sd}, error, 2)
    assert ours[1] == pytest.approx(gain * error * density / (density + constant), rel=1e-12)


@pytest.mark.parametrize("error", [1.75, 3.5, 15.0])
def test_saturating_ends_in_proportion_to_its_first_step(error):
    ours = curve("saturating", {"a": 0.9, "b": 0.65, "cap": 3.4}, error, 400)
    assert [ours[1], ours[-1]] == pytest.approx(min(0.65 * error, 3.4) * np.array([1, 10]))


@pytest.mark.parametrize("ratio", [1e-4, 1e-3, 1e-2, 1e-1])
def test_six_timescales_stand_for_thirty(ratio):
    timescales, ones = np.geomspace(2, 333_333, 30), np.ones((30, 1))
    kept = 1 - 1 / timescales
    settled = solve_discrete_are(np.diag(kept), ones, np.diag(ratio / timescales), np.eye(1))
    gain, belief, theirs = settled.sum(axis=1) / (settled.sum() + 1), np.zeros(30), []
    for _ in range(200):
        theirs.append(belief.sum())
        belief = kept * (belief + gain * (1 - belief.sum()))
    ours = curve("bayesian-learner", {"volatility": 3.9 * ratio}, 1.0, 200, "normal")
    assert np.abs(ours - theirs).max() < 0.016


def test_a_break_leaves_one_trials_state_noise():
    values = {"a": 0.8, "b": 0.1, "sd_state": 2, "break_length": 100}
    table = ma.simulate("single-state", "breaks", values, 300).table
    assert table["response"][table["break_before"]].std() == pytest.approx(2, rel=0.06)


RATES = {"a_fast": 0.6, "b_fast": 0.25, "a_slow": 0.99, "b_slow": 0.05}
RETENTION, LEARNING = np.array([0.6, 0.99]), np.array([0.25, 0.05])
SCHEDULE = np.repeat([0, 30, -30, np.nan], [32, 80, 12, 20])


@pytest.fixture
def as_before(command, tmp_path, monkeypatch):
    """Runs the page's command for a kind of file with everything fixed, and gives its fits and trials."""
    page = (Path(__file__).parents[2] / "docs/migrating.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)

    def run(named, values, file=None):
        options = shlex.split(re.search(f"^motoradapt fit {re.escape(named)} (.*)", page, re.MULTILINE)[1])
        fixed = [f"--fix={name}={value}" for name, value in values.items()]
        status, printed = command("fit", file or named, *options, *fixed, "--no-report")
        assert status == 0, printed
        return pd.read_csv("as-before/fits.csv").iloc[0], pd.read_csv("as-before/trials.csv")

    return run


def states_against(schedule):
    """Fast and slow states that go against the schedule, in which NaN is a clamp."""
    states = np.zeros((len(schedule), 2))
    for n, size in enumerate(schedule[:-1]):
        states[n + 1] = RETENTION * states[n] - LEARNING * np.nan_to_num(states[n].sum() + size)
    return states


def test_a_matlab_scripts_error_and_aic(as_before):
    rotation = np.nan_to_num(SCHEDULE)
    curve = states_against(rotation).sum(axis=1)
    hand = np.random.default_rng(0).normal(curve, 3, (6, len(curve)))
    savemat("study.mat", {"hand": hand, "rotation": rotation})
    fit, _ = as_before("study.mat", RATES)
    n, error = len(curve), ((hand.mean(axis=0) - curve) ** 2).sum()
    assert fit["aic"] == pytest.approx(n * np.log(error / n) + n * (1 + np.log(2 * np.pi)) + 2)


def test_the_conventions_of_reach(as_before):
    states = states_against(SCHEDULE)
    reaches = np.random.default_rng(0).normal(states.sum(axis=1), 3)
    pd.DataFrame({"schedule": SCHEDULE, "p1": reaches + 2, "p2": reaches}).to_csv("reach.csv", index=False)
    fit, trials = as_before("tworatedata.rda", RATES, "reach.csv")
    assert fit["mse"] == pytest.approx(((reaches - reaches[16:32].mean() - states.sum(axis=1)) ** 2).mean())
    np.testing.assert_allclose(trials.query("participant == 'p1'")[["fast", "slow"]], states, atol=1e-6)


def test_the_likelihood_of_the_em_toolbox(as_before):
    state_variance, motor_variance, is_clamp = 0.49, 9.0, np.isnan(SCHEDULE)
    y = np.random.default_rng(0).normal(-states_against(SCHEDULE).sum(axis=1), 3)
    clamped = np.where(is_clamp, 1.5, np.nan)
    savemat("p01.mat", {"y": y, "r": SCHEDULE, "EC": 1.0 * is_clamp, "EC_value": clamped}, oned_as="column")
    mean, covariance, expected = np.zeros(2), state_variance * np.eye(2), 0
    for response, error in zip(y, np.where(is_clamp, clamped, SCHEDULE - y), strict=True):
        variance, shared = covariance.sum() + motor_variance, covariance.sum(axis=1)
        expected += stats.norm.logpdf(response, mean.sum(), variance**0.5)
        mean = RETENTION * (mean + shared * (response - mean.sum()) / variance) + LEARNING * error
        covariance = np.outer(RETENTION, RETENTION) * (covariance - np.outer(shared, shared) / variance)
        covariance += state_variance * np.eye(2)
    fit, _ = as_before("p*.mat", RATES | {"sd_state": state_variance**0.5, "sd_output": motor_variance**0.5})
    assert fit["log_likelihood"] == pytest.approx(expected)
