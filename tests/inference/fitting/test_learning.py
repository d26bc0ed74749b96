"""Whether a person learned is judged against drift, for any model."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special

import motoradapt as ma
from motoradapt.engine import drift

CLAMP = ma.Paradigm("clamp", [ma.Block(15), ma.Block(80, feedback="clamp", clamp_error=3.5), ma.Block(10)])
SINGLE = ma.get_model("single-state")


def no_learning(result):
    return result.fits.set_index("participant")["flags"].str.contains("no learning seen")


def test_the_evidence_is_that_of_dense_generalised_least_squares():
    random, n = np.random.default_rng(0), 40
    curve = 1 - 0.9 ** np.arange(n)
    responses = 3 * curve + random.normal(0, 0.3, n).cumsum() + random.normal(size=n)
    responses[[3, 17, 18]] = np.nan
    seen, weights, chances = ~np.isnan(responses), [], []
    for retention, variance in drift._DRIFTS:
        loading = np.tril(retention ** np.abs(np.subtract.outer(np.arange(n), np.arange(n))))
        covariance = (variance * loading @ loading.T + np.eye(n))[np.ix_(seen, seen)]
        design, precision = np.column_stack([np.ones(n), curve])[seen], np.linalg.inv(covariance)
        information = design.T @ precision @ design
        slopes = np.linalg.solve(information, design.T @ precision @ responses[seen])
        residuals = responses[seen] - design @ slopes
        squares, degrees = residuals @ precision @ residuals, seen.sum() - 2
        weights.append(
            -(degrees * np.log(squares) + np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(information)[1]) / 2
        )
        chances.append(special.ndtr(-slopes[1] / np.sqrt(np.linalg.inv(information)[1, 1] * squares / degrees)))
    expected = -2 * np.log(special.softmax(weights) @ chances)
    assert drift.evidence_for(curve[:, None], responses, np.array([0, n]))[0][0, 0] == pytest.approx(expected)


@pytest.mark.parametrize("method", ["ml", "ls"])
@pytest.mark.parametrize("paradigm", [CLAMP, "learning-curve"], ids=["clamp", "rotation"])
def test_few_who_only_drift_count_as_learners(paradigm, method):
    data = ma.simulate("single-state", paradigm, {"a": 1, "b": 0, "sd_state": 1, "sd_output": 3}, 200)
    assert no_learning(ma.fit(data, "single-state", method=method)).mean() >= 0.95


def test_slow_learners_count_among_others_who_learn_and_drifters_stay_out():
    """Each of 30 studies has 12 learners, and two drifters of each of four kinds."""
    kinds = np.repeat([(0.97, 0.12, 1), (1, 0, 0.3), (1, 0, 1), (1, 0, 3), (0.97, 0, 1)], [12, 2, 2, 2, 2], axis=0)
    values = dict(zip(("a", "b", "sd_state"), kinds.T, strict=True)) | {"sd_output": 3}
    studies = [ma.simulate("single-state", CLAMP, values, 20, seed) for seed in range(30)]
    flagged = np.concatenate([no_learning(ma.fit(data, "single-state")) for data in studies])
    responses, learns = np.reshape([data.table["response"] for data in studies], (600, -1)), np.arange(600) % 20 < 12
    change = (responses[:, 85:95].mean(axis=1) - responses[:, :15].mean(axis=1)) / responses[:, :15].std(axis=1, ddof=1)
    assert flagged[learns & (change > 3)].mean() <= 0.05 and flagged[~learns].mean() >= 0.95


def test_plain_learners_of_the_real_visual_clamp_count(real_data):
    cycles = {"clamp_when": "cycle=11:50", "clamp_size": 45, "no_feedback_when": "cycle=51"}
    data = ma.read(real_data / "clamp/data_reaching.xlsx", **cycles)
    responses = data.table["response"].to_numpy().reshape(72, 51)
    change = (responses[:, 45:50].mean(axis=1) - responses[:, :10].mean(axis=1)) / responses[:, :10].std(axis=1, ddof=1)
    assert no_learning(ma.fit(data, "single-state")).to_numpy()[change > 3].mean() <= 0.05


def test_real_clamp_learners_are_not_taken_for_drift(real_data):
    assert not no_learning(ma.fit(real_data / "task-outcome/e1_cycles.csv")).any()


@pytest.mark.parametrize(
    "update",
    [
        lambda x, e, p, trial: [p.a * x.state + p.b * trial.perturbation],
        lambda x, e, p, trial: [p.a * x.state - 20 * p.b],
    ],
    ids=["perturbation", "constant"],
)
def test_a_model_may_learn_from_anything(update):
    model = replace(SINGLE, name="own", update=update)
    data = ma.simulate(model, "learning-curve", {"a": 0.9, "b": 0.1, "sd_state": 0.1, "sd_output": 2}, 3)
    result = ma.fit(data, model, intervals="profile", replicates=39)
    assert not no_learning(result).any()
    rates = result.intervals.query("parameter == 'b'")
    assert (rates["flags"] == "").all() and (rates["upper"] - rates["lower"] < 0.2).all()


def test_one_who_does_not_learn_has_a_known_learning_rate_and_an_unknown_retention():
    data = ma.simulate("single-state", "learning-curve", {"b": 0, "sd_output": 3}, 5)
    result = ma.fit(data, "single-state")
    assert no_learning(result).all()
    assert result.fits["flags"].str.contains("not determined by these data: a(?:,|$)").sum() >= 4
    assert "No learning was seen" in repr(result)


def test_an_error_in_other_units_that_only_jumps_is_no_learning():
    table = ma.simulate("single-state", "washout", {"b": 0, "sd_output": 2}, 3).table
    errors = table.drop(columns="response").assign(error=0.4 * (table["perturbation"] - table["response"]))
    assert no_learning(ma.fit(errors, "single-state", free="scale", sign="same")).all()
