import numpy as np
import pytest
from nonlinear_twins import KEPT, TIMESCALES, TWINS
from scipy.linalg import solve_discrete_are
from twins import as_data, particle_log_likelihood

import motoradapt as ma
from motoradapt.inference.fitting.forward import run_forward
from motoradapt.models.builtin import MODELS
from motoradapt.models.builtin.bayesian import settled_covariance
from motoradapt.models.keys import keyed

ONE = {"a": 0.97, "b": 0.15}
TWO = {"a_fast": 0.7, "b_fast": 0.25, "a_slow": 0.99, "b_slow": 0.04}
AIMING = {"a_explicit": 0.85, "b_explicit": 0.4, "a_implicit": 0.98, "b_implicit": 0.08}
RECOVERY = {
    "single-state": ("rebound", ONE),
    "two-rate": ("rebound", TWO),
    "single-state-vp": ("three-phases", ONE | {"a[second]": 0.9, "b[third]": 0.3}),
    "two-rate-vp": ("three-phases", TWO | {"a_slow[second]": 0.97, "b_fast[third]": 0.45}),
    "global-mean": ("rebound", {"bias": 2}),
    "local-mean": ("rebound", {"alpha": 0.85}),
    "gain-specific": ("rebound", ONE),
    "gain-specific-asymmetric": ("rebound", {"a_up": 0.99, "b_up": 0.08, "a_down": 0.9, "b_down": 0.15}),
    "two-rate-sequential": ("rebound", {"k_fast": 0.375, "d": 0.295, "c": 0.991, "k_slow": 0.03}),
    "two-rate-interlimb": ("two-hands", TWO | {"transfer_fast": 0.6, "transfer_slow": 0.2}),
    "generalization": ("generalization", ONE | {"width": 35, "floor": 0.2}),
    "generalization-free": ("generalization", ONE),
    "generalization-basis": ("generalization", ONE | {"basis_width": 25}),
    "two-rate-generalization": ("generalization", TWO | {"width_fast": 60, "width_slow": 25}),
    "two-rate-generalization-free": ("generalization", TWO),
    "multi-rate": ("timescales", {"a_1": 0.5, "b_1": 0.3, "a_2": 0.95, "b_2": 0.08, "a_3": 0.998, "b_3": 0.01}),
    "contexts": ("two-contexts", TWO),
    "saturating": ("clamp-sizes", {"a": 0.95, "b": 0.3, "cap": 1.0}),
    "relevance": ("clamp-sizes", {"a": 0.95, "b": 0.2, "error_width": 15, "doubt": 0.3}),
    "memory-of-errors": ("washout", {"a": 0.98, "b": 0.08, "beta": 0.004, "error_width": 12}),
    "bayesian-learner": ("rebound", {"volatility": 0.05}),
    "adaptive-bayesian-learner": (
        "washout",
        {"volatility": 0.02, "volatility_rate": 0.1, "sensory_noise": 5, "sensory_rate": 0.01},
    ),
    "competition": ("withheld-aim", AIMING),
    "independence": ("aim-reports", AIMING),
    "dual-error": ("hit-and-miss", {"a_sensory": 0.94, "b_sensory": 0.4, "a_task": 0.985, "b_task": 0.1}),
    "pea": ("clamp-sizes", {"a": 0.97, "b": 0.25, "sigma_p": 10, "sigma_u": 6}),
    "piece": (ma.Paradigm("jolts", [ma.Block(200, [2, 0, -8, 4, 0, -2, 8, -4])]), {"sigma_pert": 4}),
    "premo": ("felt-hand", {"b": 0.3, "w_p": 0.2, "w_v": 0.5, "eta": 0.6, "cap": 3, "decay": 0.5}),
}


@pytest.mark.parametrize("name", [name for name, model in MODELS.items() if not model.simulation])
@pytest.mark.parametrize(
    ("method", "noise"), [("ls", {"sd_measure": 0.01}), ("ml", {"sd_state": 0.003, "sd_output": 0.02})]
)
def test_every_model_recovers_its_parameters(name, method, noise):
    paradigm, truth = RECOVERY[name]
    data = ma.simulate(name, paradigm, set=truth | noise, seed=1)
    fit = ma.fit(data, name, method=method).fits.iloc[0]
    for parameter, value in truth.items():
        found = fit.get(parameter, fit.get(f"{parameter}[first]"))
        assert found == pytest.approx(value, rel=0.05, abs=0.01), parameter
    assert fit["converged"]


@pytest.mark.parametrize("name", ["gain-specific", "gain-specific-asymmetric"])
@pytest.mark.parametrize("method", ["ml", "ls"])
def test_kinks_do_not_trap_the_search(name, method):
    truth = RECOVERY[name][1]
    data = ma.simulate(name, "rebound", set=truth | {"sd_state": 0.5, "sd_output": 4}, participants=12)
    free, at_truth = (ma.fit(data, name, method=method, fix=fix).fits for fix in ({}, truth))
    assert (free["log_likelihood"] >= at_truth["log_likelihood"]).all()
    assert free[list(truth)].median().tolist() == pytest.approx(list(truth.values()), abs=0.04)


def test_break_length_is_recovered():
    data = ma.simulate("two-rate", "breaks", set=TWO | {"break_length": 6.5, "sd_output": 0.1})
    assert ma.fit(data, "two-rate", free="break_length").fits["break_length"][0] == pytest.approx(6.5, rel=0.05)


@pytest.mark.parametrize("name", ["single-state", "gain-specific", "multi-rate", "saturating", "bayesian-learner"])
def test_a_break_is_trials_in_the_dark(name):
    model, steps = ma.get_model(name), np.repeat([30.0, -30, 30], [40, 5, 20])
    dark = as_data(np.insert(steps, 45, [0] * 7), np.zeros(72), np.repeat(["normal", "none", "normal"], [45, 7, 20]))
    rested = as_data(steps, np.zeros(65), break_before=np.arange(65) == 45)
    after_dark = run_forward(model, dark.table, {})["response"][52:]
    np.testing.assert_allclose(
        run_forward(model, rested.table, keyed({"break_length": 7}))["response"][45:], after_dark
    )


def test_the_global_mean_is_the_mean_of_what_was_seen():
    perturbation, seen = np.random.default_rng(0).normal(10, 5, 30), np.arange(30) % 4 != 2
    table = as_data(perturbation, perturbation, np.where(seen, "normal", "none")).table
    output = run_forward(ma.get_model("global-mean"), table, {})["response"]
    np.testing.assert_allclose(output[1:], (np.cumsum(perturbation * seen) / np.cumsum(seen))[:-1])


@pytest.mark.parametrize("volatility", [1e-5, 1e-3, 0.05, 1, 100])
def test_the_bayesian_learner_starts_settled(volatility):
    settled = solve_discrete_are(np.diag(KEPT), np.ones((6, 1)), np.diag(volatility / TIMESCALES), np.eye(1))
    np.testing.assert_allclose(settled_covariance(volatility), settled, atol=1e-9 * settled.max())


@pytest.mark.parametrize("name", TWINS)
def test_nonlinear_models_match_their_twins(name):
    """Without state noise, and with every response, nothing is hidden: one particle is exact."""
    values, first, n_noisy, step = TWINS[name]
    p = values | {"bias": 1, "sd_state": 0, "sd_output": 4}
    table = ma.simulate(name, "washout", set=p).table
    table.loc[[60, 61, 130], "feedback"] = "none"
    ours = ma.fit(table, name, fix=p, outliers="keep").fits["log_likelihood"][0]
    assert ours == pytest.approx(particle_log_likelihood(table, step, first, n_noisy, p, particles=1), abs=1e-7)


@pytest.mark.parametrize(
    ("name", "missing", "most"), [("saturating", 0, 0.3), ("saturating", 0.3, 2), ("relevance", 0.3, 2)]
)
def test_the_filter_stays_close_to_a_particle_filter(name, missing, most):
    values, first, n_noisy, step = TWINS[name]
    p = values | {"bias": 0, "sd_state": 1, "sd_output": 4}
    table = ma.simulate(name, "washout", set=p).table
    table["response"] = table["response"].mask(np.random.default_rng(0).random(len(table)) < missing)
    ours = ma.fit(table, name, fix=p, outliers="keep").fits["log_likelihood"][0]
    assert ours == pytest.approx(particle_log_likelihood(table, step, first, n_noisy, p, particles=5000), abs=most)


def test_simulating_outside_an_ordering_says_so():
    assert "break b_fast ≥ b_slow" in ma.simulate("two-rate", "rebound", set={"b_slow": 0.5}).notes[-1]
