"""COIN as a model like any other. Sessions are short and searches small, since each point costs runs."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import motoradapt as ma
from motoradapt.engine.coin import runs
from motoradapt.reporting.lettering import faults

SHORT = ma.Paradigm("short", [ma.Block(10), ma.Block(30, 30), ma.Block(6, -30), ma.Block(14, feedback="clamp")])
HELD = {"retention_sd": 0.001, "drift_sd": 0.001, "alpha": 9, "rho": 0.25}
TRUE = {"sd_process": 0.05, "retention_mean": 0.9, "sd_motor": 0.05}


@pytest.fixture(scope="module")
def people():
    return ma.simulate("coin", SHORT, TRUE | HELD | {"bias": 2}, 2, counterbalance=True)


@pytest.fixture(scope="module")
def result(people):
    return ma.fit(people, ["single-state", "coin"], fix=HELD, runs=20)


def of_coin(table):
    return table[table["model"] == "coin"].reset_index(drop=True)


def test_it_recovers_its_learner_and_wins(result):
    fits = of_coin(result.fits)
    assert np.log(fits[["sd_process", "sd_motor"]] / 0.05).abs().max().max() < np.log(2)
    assert fits["retention_mean"].tolist() == pytest.approx([0.9, 0.9], abs=0.06)
    assert fits["n_parameters"].tolist() == [6, 6] and not fits["flags"].str.contains("sd_motor").any()
    assert result.comparison.set_index("model")["delta_aic"]["coin"] == 0


def test_interleaved_cues_do_not_pass_for_motor_noise():
    cues = np.random.default_rng(0).permuted(np.tile([0, 1, 0, 1], (30, 1)), axis=1).ravel()
    trials = pd.DataFrame({"trial": np.arange(120) + 1, "perturbation": 30.0 - 60 * cues, "context": cues})
    known = HELD | {"sd_process": 0.01, "retention_mean": 0.95, "alpha_cue": 25}
    data = ma.simulate("coin", trials, known | {"sd_motor": 0.03}, 4)
    assert ma.fit(data, "coin", fix=known, runs=20).fits["sd_motor"].median() == pytest.approx(0.03, rel=0.2)


def test_the_likelihood_is_a_dense_gaussian_around_the_mean_of_many_runs(people):
    noise, table = {"sd_wander": 0.5, "a_wander": 0.8, "bias": 2}, people.table.query("participant == 'p2'")
    found = ma.fit(table, "coin", fix=TRUE | HELD | noise, runs=100).fits.iloc[0]
    others = ma.simulate("coin", SHORT, TRUE | HELD, 600, seed=5, states=True).table
    learned = sum(others[f"true_probability[{k}]"] * others[f"true_state[{k}]"].fillna(0) for k in runs._KNOWN)
    curve, n = 2 - learned.to_numpy().reshape(600, -1).mean(axis=0), np.arange(60)
    wander = 0.5 * np.tril(0.8 ** np.abs(n[:, None] - n))
    dense = stats.multivariate_normal(curve, wander @ wander.T + 1.5**2 * np.eye(60)).logpdf(table["response"])
    assert 0 < found["log_likelihood_error"] < 1.5
    assert found["log_likelihood"] == pytest.approx(dense, abs=4 * found["log_likelihood_error"])


def test_every_criterion_has_its_error_and_every_model_the_same_noise(result):
    for table in (result.fits, result.comparison):
        names = list(table)
        for name in ("log_likelihood", "aic", "aicc", "bic"):
            assert ((table[f"{name}_error"] > 0) == (table["model"] == "coin")).all()
            assert names.index(f"{name}_error") - names.index(name) in (1, 3)
    assert result.fits["sd_wander"].notna().all() and "sd_state" not in result.fits
    assert "Monte Carlo error could explain" in str(result)


def test_no_winner_is_called_within_the_error(result):
    noisy = replace(pickle.loads(pickle.dumps(result)).fitted)
    noisy.separate[1].table["log_likelihood_error"] = 500.0
    assert noisy.comparison["won_aic"].tolist() == [0, 0] and noisy.comparison["weight_aic"].isna().all()
    assert [finding.standing for finding in noisy.verdict.findings] == ["not_established"] * 2
    assert noisy.comparison["protected_exceedance"].tolist() == pytest.approx([0.5, 0.5])


def test_a_fit_is_the_same_alone_in_other_units_and_from_a_checkpoint(people, result, tmp_path, monkeypatch):
    alone = people.table.query("participant == 'p2'")
    first = ma.fit(alone, "coin", fix=HELD, runs=20, jobs=1, checkpoints=tmp_path).fits
    names = [*TRUE, "log_likelihood", "log_likelihood_error"]
    assert first[names].iloc[0].tolist() == of_coin(result.fits)[names].iloc[1].tolist()
    monkeypatch.setattr(runs, "run_with", None)
    pd.testing.assert_frame_equal(ma.fit(alone, "coin", fix=HELD, runs=20, checkpoints=tmp_path).fits, first)
    monkeypatch.undo()
    in_radians = alone.assign(**{name: np.radians(alone[name]) for name in ("perturbation", "response")})
    scaled = ma.fit(in_radians, "coin", fix=HELD, runs=20).fits
    assert scaled[list(TRUE)].iloc[0].tolist() == pytest.approx(first[list(TRUE)].iloc[0].tolist(), rel=1e-6)


def test_it_is_saved_drawn_loaded_and_predicts(result, tmp_path):
    loaded = ma.load(result.save(tmp_path / "results", report=False))
    trials = of_coin(loaded.trials)
    assert trials.filter(regex=r"^probability.*\]$").sum(axis=1).tolist() == pytest.approx([1] * 120, abs=1e-4)
    assert np.sign(trials.query("trial == 40")["state[first]"]).tolist() == [1, -1]
    figure = loaded.plot("contexts", width="85mm")
    assert [axes.get_ylabel() for axes in figure.axes] == ["Probability", "State (°)"] and faults(figure) == []
    assert ma.compare(loaded)["aic_error"].tolist() == pytest.approx(result.comparison["aic_error"].tolist())
    assert ma.compare(loaded)["aic"].tolist() == pytest.approx(result.comparison["aic"].tolist())
    assert loaded.record.learning("coin") == list(TRUE) and "aic_error" in repr(loaded)
    assert loaded.predict(model="coin")["expected"].tolist() == pytest.approx(trials["expected"].tolist(), abs=1e-7)
    assert len(loaded.predict("rebound", model="coin")) == 2 * 288


def test_a_mean_curve_is_fitted_by_least_squares():
    data = ma.simulate("coin", SHORT, TRUE | HELD, 20)
    fit = ma.fit(data, "coin", fix=HELD | {"sd_motor": 0.05}, runs=60, group_mean=True).fits.iloc[0]
    assert [fit["sd_process"], 1 - fit["retention_mean"]] == pytest.approx([0.05, 0.1], rel=0.3) and fit["r2"] > 0.99


def test_its_error_reaches_the_verdict_on_people_left_out():
    """With nothing to search, a change in the last digits of a parameter draws other runs, as a seed would."""
    data, models = ma.simulate("coin", SHORT, TRUE | HELD, 3), ["single-state", "coin"]
    results = [
        ma.fit(data, models, fix=TRUE | HELD | {"alpha": 9 + i / 1e6}, runs=20, group_mean=True, jobs=1)
        for i in range(8)
    ]
    own = of_coin(pd.concat(each.comparison for each in results))
    assert 0.4 < own["left_out_mse"].std() / own["left_out_mse_error"].mean() < 2.5
    rival = results[0].comparison.iloc[0]
    assert rival["delta_left_out_upper"] - rival["delta_left_out"] > 2 * own["left_out_mse_error"][0]
    assert "coin model predicted people left out of the fit better" in str(results[0])
    assert "Parameters of" not in str(results[0])  # it has none free


def test_reported_aims_are_the_explicit_part_and_the_response_may_have_a_gain():
    truth = TRUE | HELD | {"sd_aim": 1, "scale": 0.01}
    table = ma.simulate("coin-aim", SHORT, truth | {"sd_aim": 0}, states=True).table
    assert table["aim"].tolist() == pytest.approx(table["true_explicit"].tolist())
    fit = ma.fit(ma.simulate("coin-aim", SHORT, truth), "coin-aim", fix=TRUE | HELD, free="scale", runs=20).fits.iloc[0]
    assert fit["scale"] == pytest.approx(0.01, rel=0.15) and min(fit["r2"], fit["r2_aim"]) > 0.9


def test_two_trials_evoke_the_first_memory():
    """The authors' code gives 0.727 on the next trial, and 0.170 on the last."""
    table = ma.simulate("coin", "evoked-recovery", participants=40).table
    mean = table.groupby("trial")["response"].mean() / 30
    assert [mean[195], mean[340]] == pytest.approx([0.727, 0.170], abs=0.09)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            lambda t: t.assign(clamp_error=(t["feedback"] == "clamp") * 5.0),
            "trial 47: its authors do not define a clamp",
        ),
        (lambda t: t.assign(erased=["no"] * 60), "'erased' must be 1"),
        (lambda t: t.assign(context=np.arange(60) % 11), "more than 10 values"),
        (lambda t: t.assign(context=["A", "B", None] * 20), "trial 3: its cue"),
        (lambda t: pd.concat([t] * 200).assign(trial=range(1, 12_001)), "limit is 10,000 trials"),
    ],
)
def test_what_it_does_not_define_is_refused(change, words):
    with pytest.raises(ma.InputError, match=words):
        ma.simulate("coin", change(SHORT.schedule()))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"pool": True}, "pool.* simulated"),
        ({"intervals": "profile"}, "intervals.* simulated"),
        ({"share": "alpha"}, "share.* simulated"),
        ({"noise": "student"}, "compared with other models, only with"),
        ({"variant": "own=two-rate noise gaussian"}, "compared with other models, only with"),
        ({"vary": "alpha=phase"}, "one value of alpha"),
    ],
)
def test_what_it_cannot_offer_is_refused_before_any_run(people, options, words, monkeypatch):
    monkeypatch.setattr(runs, "run_with", None)
    with pytest.raises(ma.InputError, match=words):
        ma.fit(people, "coin", **options)


def test_it_is_not_compared_with_a_fit_that_had_other_noise(people, result):
    with pytest.raises(ma.InputError, match="between their noises"):
        ma.compare(result, ma.fit(people, "two-rate"))
