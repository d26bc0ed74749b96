import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares

import motoradapt as ma
from motoradapt.base import cache
from motoradapt.engine.columns import levels_in
from motoradapt.inference.simulation import catalogue
from motoradapt.inference.simulation.effects import effect_sizes
from motoradapt.inference.simulation.exponential import fit_exponentials
from motoradapt.models.builtin import MODELS

IDENTIFIED_BY = {
    "three-phases": ["single-state-vp", "two-rate-vp"],
    "learning-curve": ["single-state", "local-mean"],
    "rebound": ["two-rate", "two-rate-sequential", "gain-specific"],
    "generalization": [name for name in MODELS if "generalization" in name],
    "two-hands": ["two-rate-interlimb"],
    "two-contexts": ["contexts"],
    "clamp-sizes": ["saturating", "relevance", "pea"],
    "aim-reports": ["competition", "independence"],
    "withheld-aim": ["competition", "independence"],
    "hit-and-miss": ["dual-error"],
    "felt-hand": ["premo"],
    "long-washout": ["memory-of-errors"],
    "timescales": ["multi-rate", "gain-specific-asymmetric", "bayesian-learner", "adaptive-bayesian-learner"],
}


@pytest.fixture(scope="module")
def effects():
    return ma.catalogue().set_index("model")


def showing(effects, name):
    return {model for model, shown in effects["effects"].items() if name in shown.split(", ")}


def test_the_three_models_of_the_thesis(effects):
    assert list(effects.index) == list(MODELS)
    assert effects.loc["single-state", "effects"] == effects.loc["local-mean", "effects"] == ""
    assert effects.loc["gain-specific", "effects"] == "savings, fast unlearning"
    assert effects.loc["two-rate", "effects"] == "savings, rebound, interference, fast unlearning, faster down-scaling"
    assert effects.loc["two-rate", ["savings", "rebound"]].tolist() == pytest.approx([0.495, 0.236], abs=5e-4)
    assert effects.loc["gain-specific", "interference"] < -0.4
    assert "gain-specific-asymmetric" not in showing(effects, "rebound")


def test_equal_models_have_equal_effects_and_lose_two_at_the_thesiss_fit(effects):
    sizes = effects.select_dtypes("number")
    assert sizes.loc["two-rate-sequential"].tolist() == pytest.approx(sizes.loc["two-rate"].tolist(), abs=1e-3)
    parallel = ma.catalogue("two-rate", {"a_fast": 0.611, "b_fast": 0.275, "a_slow": 0.992, "b_slow": 0.019})
    sequential = ma.catalogue("two-rate-sequential", {"k_fast": 0.375, "d": 0.295, "c": 0.991, "k_slow": 0.012})
    assert parallel["effects"][0] == sequential["effects"][0] == "savings, rebound, interference"


def test_each_later_model_has_its_signature(effects):
    assert showing(effects, "lasting savings") == {"memory-of-errors", "adaptive-bayesian-learner", "coin"}
    assert abs(effects.loc["bayesian-learner", "lasting savings"]) < 0.01
    assert showing(effects, "dual adaptation") == {"contexts", "coin"}
    assert showing(effects, "saturation") == {"saturating", "relevance", "pea", "premo", "piece"}
    assert effects.loc["saturating", "saturation"] == pytest.approx(1)
    assert effects.loc["coin", "rebound"] > 0.2 and np.isnan(effects.loc["coin", "saturation"])
    assert showing(effects, "early transfer") == {"two-rate-interlimb"}
    assert showing(effects, "local learning") == set(IDENTIFIED_BY["generalization"])


@pytest.mark.parametrize(
    ("model", "saves"), [("memory-of-errors", True), ("adaptive-bayesian-learner", True), ("bayesian-learner", False)]
)
def test_lasting_savings_in_noisy_people(model, saves):
    table = ma.simulate(model, "long-washout", {"sd_output": 3}, 2000).table
    mean = table.groupby("trial")["response"].mean().to_numpy()
    first, again = (mean[onset + 1 : onset + 11].mean() - mean[onset - 10 : onset].mean() for onset in (40, 420))
    assert again / first > 2 if saves else again / first == pytest.approx(1, abs=0.1)  # four standard errors


def test_a_varying_model_saves_once_its_rates_differ():
    assert "lasting savings" in ma.catalogue("single-state-vp", {"b[readaptation]": 0.03})["effects"][0]


def test_an_effect_that_cannot_be_measured_is_blank():
    ratchet = ma.Model("ratchet", ["x"], [], lambda x, p, t: x.x, lambda x, e, p, t: [x.x + 0.1 * np.maximum(e, 0)])
    found = ma.catalogue(ratchet).iloc[0]
    assert np.isnan(found["savings"]) and "savings" not in found["effects"].split(", ")


def test_the_command_shows_one_model(command):
    status, said = command("models", "single-state", "--set", "a=0.985", "--set", "b=0.222")
    assert status == 0
    for part in ("state′ = a · state + b · error", "learning rate", "Ghazizadeh", "savings: no", "Asymptote 0.937"):
        assert part in said
    assert "not linear" in command("models", "saturating")[1]
    assert command("models", "--set", "a=1")[0] == command("models", "two-rate", "--set", "a=1")[0] == 2


def test_every_model_with_parameters_has_a_paradigm():
    # piece's sigma_comb acts only on a person's own noise, so no expected curve shows it.
    left_out = {"global-mean", "coin", "piece"}
    assert {name for names in IDENTIFIED_BY.values() for name in names} == set(MODELS) - left_out


@pytest.mark.parametrize(("paradigm", "name"), [(p, name) for p, names in IDENTIFIED_BY.items() for name in names])
def test_the_paradigm_tells_the_models_parameters_apart(paradigm, name):
    """No change in the parameters leaves the expected curve as it was."""
    model, schedule = MODELS[name], ma.load_paradigm(paradigm).schedule()
    declared = model.parameters_for({column: levels_in(schedule, column) for column in model.sizing_columns})
    start = {
        f"{p.name}[{level}]" if level else p.name: p.default
        for p in declared.values()
        for level in (schedule["phase"].unique() if p.name in model.vary else [""])
        if p.name not in model.common_parameters and not p.fixed
    }
    steps = 1e-6 * np.vstack([np.zeros(len(start)), np.eye(len(start))])
    values = {key: value + steps[:, i] for i, (key, value) in enumerate(start.items())}
    table = ma.simulate(model, paradigm, values, len(steps)).table
    curves = table.filter(["response", *model.outputs]).to_numpy().reshape(len(steps), -1)
    slopes = curves[1:] - curves[0]
    assert np.linalg.svd(slopes / np.linalg.norm(slopes, axis=1, keepdims=True), compute_uv=False)[-1] > 1e-3


def test_exponentials_are_as_good_as_scipys_from_many_starts():
    random, n = np.random.default_rng(0), np.arange(30)
    curves = 30 * np.exp(-random.uniform(0.01, 2, (20, 1)) * n) + random.normal(3, 5, (20, 30))
    curves[random.random(curves.shape) < 0.2] = np.nan
    for curve, rate, amplitude, offset, _ in zip(curves, *fit_exponentials(curves), strict=True):

        def residuals(p, curve=curve):
            return np.nan_to_num(p[1] * np.exp(p[0] * n) + p[2] - curve)

        bounds = ([-3, -np.inf, -np.inf], [-0.001, np.inf, np.inf])
        best = min(least_squares(residuals, [c, 30, 0], bounds=bounds).cost for c in (-0.02, -0.3, -2))
        assert np.sum(residuals([rate, amplitude, offset]) ** 2) / 2 <= best * (1 + 1e-9)


def test_exponentials_flag_bounds_and_leave_hopeless_curves_blank():
    n = np.arange(30.0)
    found = fit_exponentials(np.array([n == 0, -n, np.exp(-0.2 * n), 0 * n + 5, np.where(n < 4, n, np.nan)]))
    np.testing.assert_allclose(found.rate, [-3, -0.001, -0.2, np.nan, np.nan], rtol=1e-5)
    assert found.on_bound.tolist() == [True, True, False, False, False]


@pytest.fixture
def runs(tmp_path, monkeypatch):
    """The models that the catalogue has run. It has two of them, one source file and an empty cache."""
    source = tmp_path / "package" / "base" / "cache.py"
    source.parent.mkdir(parents=True)
    source.write_text("first")
    os.utime(source, (0, 0))
    monkeypatch.setenv("MOTORADAPT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "__file__", str(source))
    monkeypatch.setattr(cache, "_code", cache._code.__wrapped__)  # so each call is as from a new process
    monkeypatch.setattr(catalogue, "MODELS", {name: MODELS[name] for name in ("global-mean", "two-rate")})
    ran = []
    monkeypatch.setattr(catalogue, "effect_sizes", lambda model, *rest: ran.append(model) or effect_sizes(model, *rest))
    return ran


def test_the_list_is_run_once_and_comes_back_exactly(runs):
    pd.testing.assert_frame_equal(ma.catalogue(), ma.catalogue(), check_exact=True)
    assert len(runs) == 2
    assert ma.catalogue("two-rate", {"b_slow": 0})["rebound"][0] == 0


def test_the_list_is_run_again_after_any_edit(runs):
    ma.catalogue()
    Path(cache.__file__).write_text("other")
    ma.catalogue()
    assert len(runs) == 4
    ma.catalogue()  # this process still has the old code, so it must not have stored its result
    assert len(runs) == 6
