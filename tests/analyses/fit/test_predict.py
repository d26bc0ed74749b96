"""Fitted people in other experiments."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import motoradapt as ma

STORED = Path(__file__).parents[2] / "stored"
OWN = {"perturbation": [0] * 3 + [20] * 10 + [0] * 8, "feedback": ["normal"] * 13 + ["clamp"] * 4 + ["none"] * 4}


@pytest.fixture(scope="module")
def table():
    truth = {"a": 0.95, "b": [0.1, 0.2, 0.3, 0.4], "sd_output": 2, "bias": 1}
    table = ma.simulate("single-state", "washout", truth, 4).table
    return table.assign(group=np.repeat(["old", "young"], len(table) // 2))


@pytest.fixture(scope="module")
def result(table):
    return ma.fit(table, "single-state", preset="classic", jobs=1)


def by_hand(a, b, bias):
    state, curve = 0.0, []
    for perturbation, feedback in zip(*OWN.values(), strict=True):
        curve.append(state + bias)
        state = a * state + b * (perturbation - state if feedback == "normal" else 0)
    return curve


def test_a_prediction_follows_the_equations_from_a_fresh_or_saved_fit(result, tmp_path, command):
    pd.DataFrame(OWN).to_csv(tmp_path / "own.csv", index=False, sep=";")
    folder = result.save(tmp_path / "results", report=False)
    assert command("predict", folder, "--paradigm", tmp_path / "own.csv", "--out", tmp_path / "p.csv")[0] == 0
    for found in (result.predict(OWN), ma.load(folder).predict(pd.DataFrame(OWN)), pd.read_csv(tmp_path / "p.csv")):
        for fit in result.fits.itertuples():
            own = found[found["participant"] == fit.participant]
            assert own["expected"].tolist() == pytest.approx(by_hand(fit.a, fit.b, fit.bias))
            assert (own["group"] == fit.group).all()


@pytest.mark.parametrize(
    ("model", "paradigm", "options"),
    [
        ("two-rate-vp", "washout", {"method": "ls"}),
        ("single-state", "washout", {"bounds": "a=1.001:1.01", "free": "scale", "noise": "student"}),
        ("single-state", "washout", {"group_mean": True, "variant": "held=single-state vary b=phase fix a=0.9"}),
        ("generalization", "generalization", {}),
        ("single-state", "washout", {"preset": "zarahn"}),
        ("bayesian-learner", "rebound", {"method": "ls"}),
    ],
)
def test_predicting_the_fitted_trials_gives_the_fitted_curves(tmp_path, model, paradigm, options):
    data = ma.simulate(model, paradigm, {"sd_output": 2}, 2, counterbalance=True)
    loaded = ma.load(ma.fit(data, model, jobs=1, **options).save(tmp_path, report=False))
    assert loaded.predict()["expected"].tolist() == pytest.approx(loaded.trials["expected"].tolist(), abs=1e-7)


def test_recorded_errors_in_other_units_are_predicted_as_they_were_fitted(table):
    errors = table.assign(error=3 * (table["perturbation"] - table["response"])).drop(columns=["response", "simulated"])
    result = ma.fit(errors, "single-state", free="scale", sign="same", jobs=1)
    assert result.predict()["expected"].tolist() == pytest.approx(result.trials["expected"].tolist())
    assert result.simulate().recorded_errors
    missed = result.predict()["expected_error"] - errors["error"].to_numpy()
    assert abs(missed.mean()) < 1 and missed.std() < errors["error"].std() / 2


@pytest.mark.parametrize("folder", sorted(path.parent for path in STORED.rglob("fits.csv")), ids=str)
def test_stored_fits_predict_their_own_curves(folder):
    """Another processor rounds COIN's runs differently, so its curve need only be within their Monte Carlo error."""
    loaded = ma.load(folder)
    misses, is_coin = (loaded.predict()["expected"] - loaded.trials["expected"]).abs(), loaded.trials["model"] == "coin"
    assert (misses[~is_coin] < 1e-7).all()
    if is_coin.any():
        runs = tomllib.loads((folder / "analysis.toml").read_text())["fit"]["runs"]
        error = loaded.trials["state[baseline]_sd"].max() * np.sqrt(2 / runs)  # of the difference of two means
        assert (misses[is_coin] < 3 * error).all()


def test_named_people_get_their_own_estimates_or_their_groups(result, table):
    two = pd.concat(pd.DataFrame(OWN).assign(participant=who, group="young") for who in ("p3", "p1"))
    found, fits = result.predict(two.sort_index(kind="stable")), result.fits.set_index("participant")
    expected = [value for who in ("p3", "p1") for value in by_hand(*fits.loc[who, ["a", "b", "bias"]])]
    assert found["expected"].tolist() == pytest.approx(expected)
    means = ma.fit(table, "single-state", group_mean=True, jobs=1)
    young = by_hand(*means.fits.set_index("group").loc["young", ["a", "b", "bias"]])
    assert means.predict(two)["expected"].tolist() == pytest.approx(young * 2)
    with pytest.raises(ma.InputError, match="no fit for 'p9'"):
        result.predict(two.replace("p1", "p9"))


def test_what_was_never_estimated_must_be_set_if_it_matters(table):
    result = ma.fit(table, "single-state", vary="b=phase", jobs=1)
    known = table["phase"].iloc[-1]
    assert len(result.predict(OWN | {"phase": [known] * 13 + ["new"] * 8})) == 4 * 21
    with pytest.raises(ma.InputError, match=r"depends on b\[new\]"):
        result.predict(OWN | {"phase": ["new"] * 21})
    found = result.predict(OWN | {"phase": ["new"] * 21}, set={"b[new]": 0.5, "a": 0.9, "bias": 0})
    assert found["expected"].tolist() == pytest.approx(by_hand(0.9, 0.5, 0) * 4)
    with pytest.raises(ma.InputError, match="needs 'phase'"):
        result.predict(OWN)
    with pytest.raises(ma.InputError, match="between 0 and 1"):
        result.predict(OWN, set="b=2")


def test_phases_that_came_from_the_schedule_are_found_in_a_new_one(table, tmp_path):
    result = ma.fit(table.drop(columns="phase"), "single-state", vary="b=phase", jobs=1)
    found = ma.load(result.save(tmp_path, report=False)).predict("washout")
    assert found["expected"].tolist() == pytest.approx(result.trials["expected"].tolist())


def test_simulated_people_scatter_about_the_prediction_by_their_fitted_noise(result):
    data = ma.simulate(result, OWN, participants=2000)
    assert data.simulated and data.table.groupby("group")["participant"].nunique().tolist() == [1000, 1000]
    by_trial = data.table.groupby("trial")["response"]
    expected = result.predict(OWN).groupby("trial")["expected"].mean()
    assert (abs(by_trial.mean() - expected) < 4 * by_trial.sem()).all()
    fits = result.fits
    assert by_trial.var()[1] == pytest.approx((fits["sd_output"] ** 2).mean() + fits["bias"].var(ddof=0), rel=0.1)
    pd.testing.assert_frame_equal(
        result.simulate("rebound", seed=3).table, ma.simulate(result, "rebound", seed=3).table
    )


def test_a_fit_is_simulated_from_the_command_line_and_blocks_end_on_each_persons_output(result, tmp_path, command):
    folder = result.save(tmp_path / "results", report=False)
    in_degrees = re.sub(r"(perturbation = -?)1\b", r"\g<1>30", command("paradigms", "double-reversal")[1])
    (tmp_path / "own.toml").write_text(in_degrees)
    assert command("simulate", folder, "--paradigm", tmp_path / "own.toml", "--out", tmp_path / "a.csv")[0] == 0
    assert ma.read(tmp_path / "a.csv").table.groupby("participant").size().nunique() > 1
    assert command("simulate", "--paradigm", "washout", "--out", tmp_path / "b.csv")[0] == 2


def test_a_model_is_simulated_on_a_studys_own_trials_with_its_gaps(table):
    gappy = table.assign(response=table["response"].mask(table["trial"] % 7 == 0))
    found = ma.simulate(
        "single-state", ma.read(gappy), {"b": [0.1, 0.2, 0.3, 0.4], "a": 0.95, "sd_output": 2, "bias": 1}
    )
    assert found.table["response"].tolist() == pytest.approx(gappy["response"].tolist(), nan_ok=True)


@pytest.mark.parametrize(
    ("trials", "words"),
    [
        ({"rotation": [0, 30]}, "'rotation' seems to stand for 'perturbation'"),
        ({"perturbation": [0, 30], "clamp": [0, 1]}, "'clamp' seems to stand for 'feedback'"),
        ({"perturbation": [0, None]}, "row 2: 'perturbation' must be a number"),
        ({"perturbation": [0, 30], "feedback": [1, 0]}, "row 1: 'feedback' must be one of"),
        ({"perturbation": [0, 30], "trial": [1, 3]}, "row 2: each person's trials"),
        ({"clamp_error": [0, 30]}, "needs the feedback 'clamp'"),
        ({"size": [0, 30]}, "a column named 'perturbation'"),
        ("absent.csv", "no file"),
    ],
)
def test_trials_that_leave_the_schedule_in_doubt_are_refused(result, trials, words):
    with pytest.raises(ma.InputError, match=words):
        result.predict(trials)


def test_a_model_that_does_not_define_breaks_is_predicted():
    data = ma.simulate("single-state", "washout", {"b": 0.2, "sd_output": 2})
    result = ma.fit(data, "single-state", noise="correlated")
    np.testing.assert_allclose(result.predict("washout")["expected"], result.trials["expected"], atol=1e-9)


def test_coin_is_not_rescaled_by_another_perturbation():
    loaded = ma.load(next(path.parent for path in STORED.rglob("fits.csv") if "coin" in path.read_text("utf-8")))
    larger = {"perturbation": np.repeat([0, 1.5 * loaded.trials["perturbation"].abs().max()], 10)}
    with pytest.raises(ma.InputError, match="shares of a largest perturbation"):
        loaded.predict(larger, "coin")
    assert len(loaded.predict(larger | {"read_as_is": [1] * 20}, "coin"))
