import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from twins import dense_gaussian, parallel

import motoradapt as ma
from motoradapt.analyses.fit.modes import Mode
from motoradapt.analyses.fit.verdict import verdict_of
from motoradapt.inference.statistics.comparison import pairwise_tests
from motoradapt.inference.statistics.likelihood_ratios import nested_pairs
from motoradapt.inference.statistics.selection import exceedance_probabilities, select_models
from motoradapt.reporting.findings import Standing

ONE = {"a": 0.97, "b": 0.15, "sd_state": 1, "sd_output": 4}
TWO = {"a_fast": 0.6, "b_fast": 0.3, "a_slow": 0.995, "b_slow": 0.04, "sd_state": 0.5, "sd_output": 3}
SHORT = ma.Paradigm("short", [ma.Block(10), ma.Block(60, 30), ma.Block(10, -30), ma.Block(20, feedback="clamp")])


@pytest.fixture(scope="module")
def two_rate_people():
    return ma.simulate("two-rate", "rebound", set=TWO, participants=8)


def test_the_comparison_sums_weighs_and_tests(two_rate_people):
    result = ma.fit(two_rate_people)
    aic = result.fits.pivot(index="participant", columns="model", values="aic")
    table = result.comparison.set_index("model")
    np.testing.assert_allclose(table["aic"], aic.sum())
    np.testing.assert_allclose(table["mean_aic"], aic.mean())
    assert table["weight_aic"].iloc[0] == pytest.approx(1 / (1 + np.exp(table["delta_aic"].iloc[0] / 2)))
    assert table["won_aic"].tolist() == [0, 8]
    pair = result.pairwise.iloc[0]
    assert pair["p"] == pytest.approx(stats.ttest_rel(aic["single-state"], aic["two-rate"]).pvalue)
    assert pair["shapiro_p"] == pytest.approx(stats.shapiro(aic["single-state"] - aic["two-rate"]).pvalue)


def test_no_test_or_verdict_ignores_a_monte_carlo_error(two_rate_people):
    fits = ma.fit(two_rate_people).fitted.separate
    fits[1].table["log_likelihood_error"] = 10.0
    difference = fits[0].table["aic"] - fits[1].table["aic"]
    assert pairwise_tests(fits)["t"][0] == pytest.approx(difference.mean() / np.hypot(difference.sem(), 20))
    table = pd.DataFrame({"model": ["best", "beaten", "noisy"], "delta_aic": [0, 3, 8], "aic_error": [0, 0, 5]})
    others = {"aic": table["delta_aic"], "delta_bic": [0, 3, 8], "n_participants": 1, "protected_exceedance": 1 / 3}
    lead = verdict_of(table.assign(**others), Mode()).findings[0]
    assert lead.standing == Standing.NOT_ESTABLISHED and lead.about["rival"] == "noisy"


def test_exceedance_matches_a_beta_tail_and_sampling():
    assert exceedance_probabilities(np.array([7.5, 4.2]))[0] == pytest.approx(stats.beta.sf(0.5, 7.5, 4.2), abs=1e-7)
    alpha = np.array([6, 1.2, 8.5, 4])
    winners = np.random.default_rng(0).dirichlet(alpha, 400_000).argmax(axis=1)
    np.testing.assert_allclose(exceedance_probabilities(alpha), np.bincount(winners) / len(winners), atol=0.003)


def test_selection_matches_exact_integration_where_each_person_is_clear():
    """Variational Bayes is then exact: 9 people have one model and 3 the other."""
    evidence = np.array([[0, -60.0]] * 9 + [[-60.0, 0]] * 3)
    found = select_models(evidence)
    differ, same = special.beta(10, 4), 0.5**12
    chance = same / (same + differ)
    assert found.frequency[0] == pytest.approx(10 / 14)
    assert found.protected_exceedance[0] == pytest.approx(stats.beta.sf(0.5, 10, 4) * (1 - chance) + chance / 2)


def test_selection_stays_near_exact_integration_where_people_are_not():
    evidence = np.random.default_rng(2).normal([2.5, 0], 4, (20, 2))
    share = np.linspace(0, 1, 20_001)[1:-1]
    likelihood = np.prod(np.exp(evidence) @ [share, 1 - share], axis=0)
    chance = 1 / (1 + likelihood.mean() / np.prod(np.exp(evidence).mean(axis=1)))
    exact = likelihood[share > 0.5].sum() / likelihood.sum() * (1 - chance) + chance / 2
    assert select_models(evidence).protected_exceedance[0] == pytest.approx(exact, abs=0.05)


def test_holdout_scores_later_trials_from_a_fit_to_earlier_ones():
    data = ma.simulate("single-state", SHORT, set=ONE)
    p = ma.fit(data, "single-state", trials="1-75").fits.iloc[0]
    early = data.table.assign(response=data.table["response"].where(data.table["trial"] <= 75))
    whole, first = (dense_gaussian(table, *parallel(p), p).log_likelihood for table in (data.table, early))
    result = ma.fit(data, "single-state", holdout=0.25)
    assert result.comparison["holdout_log_likelihood"][0] == pytest.approx(whole - first, abs=1e-6)


def test_holdout_gives_no_score_for_a_phase_that_training_never_saw():
    result = ma.fit(ma.simulate("single-state", "washout", set=ONE), ["single-state", "single-state-vp"], holdout=0.5)
    assert result.fits["holdout_log_likelihood"].isna().tolist() == [False, True]
    assert "out-of-sample scores leave out 1 participant (p1)" in str(result)


def test_the_ratio_test_keeps_its_level_and_finds_a_second_rate(two_rate_people):
    null = ma.fit(ma.simulate("single-state", SHORT, set=ONE, participants=80), likelihood_ratio=True, replicates=39)
    assert (null.likelihood_ratios["p"][1:] <= 0.1).sum() in range(3, 15)
    real = ma.fit(two_rate_people, likelihood_ratio=True, replicates=39).likelihood_ratios
    assert (real["p"] == 1 / 40).all()
    assert real["likelihood_ratio"][0] == pytest.approx(real["likelihood_ratio"][1:].sum())


def test_variants_are_compared_in_one_run_and_their_nesting_is_found(two_rate_people):
    variants = ["noisy=two-rate free sd_measure", "perfect=two-rate fix a_slow=1", "phased=single-state vary b=phase"]
    result = ma.fit(two_rate_people, ["single-state", "two-rate"], variant=variants, preset="classic")
    assert result.comparison["n_parameters"].tolist() == [5, 7, 8, 6, 7]
    assert {(simpler.label, larger.label) for simpler, larger in nested_pairs(result.fitted.fits)} == {
        ("single-state", "two-rate"),
        ("single-state", "noisy"),
        ("single-state", "phased"),
        ("two-rate", "noisy"),
        ("perfect", "two-rate"),
        ("perfect", "noisy"),
    }


def test_fits_of_different_trials_are_not_compared(two_rate_people):
    one, two = ma.fit(two_rate_people, "single-state"), ma.fit(two_rate_people, "two-rate")
    pd.testing.assert_frame_equal(ma.compare(one, two), ma.fit(two_rate_people).comparison)
    with pytest.raises(ma.InputError, match="different trials"):
        ma.compare(one, ma.fit(two_rate_people, "two-rate", trials="2-288"))


def test_the_sequential_model_is_said_to_be_the_parallel_one(two_rate_people):
    result = ma.fit(two_rate_people, ["two-rate", "two-rate-sequential"], method="ls")
    assert "no behavioural fit can tell them apart" in str(result)
    assert np.ptp(result.comparison["log_likelihood"]) < 0.01


def test_least_squares_gives_no_verdict_for_a_process_that_is_only_state_noise():
    data = ma.simulate("single-state", "rebound", {"a": 0.98, "b": 0.1, "sd_state": 1.5, "sd_output": 4}, 20)
    result, by_likelihood = ma.fit(data, method="ls"), ma.fit(data)
    assert result.comparison["delta_aic"].tolist()[1] == 0  # the trap
    assert "AIC by maximum likelihood was lowest for single-state" in repr(result)
    assert result.comparison["weight_aic"].isna().all()
    assert result.comparison["ml_delta_aic"].equals(by_likelihood.comparison["delta_aic"])
    assert result.pairwise.equals(by_likelihood.pairwise)
    assert "lowest" not in repr(ma.fit(data, group_mean=True))


def test_cross_validation_scores_each_fold_under_a_fit_to_the_others():
    data = ma.simulate("single-state", "washout", {"a": 0.95, "b": 0.2, "sd_state": 1, "sd_output": 3})
    table, total = data.table, 0.0
    jumps = list(np.flatnonzero(np.diff(table["perturbation"], prepend=0)) // 8)
    dealt = jumps + [block for block in range(len(table) // 8) if block not in jumps]
    assert len(jumps) == 3
    for fold in range(5):
        rest = table.assign(response=table["response"].mask(np.isin(table.index // 8, dealt[fold::5])))
        fit = ma.fit(rest, "single-state").fits.iloc[0]
        whole, trained = (dense_gaussian(each, *parallel(fit), fit).log_likelihood for each in (table, rest))
        total += whole - trained
    result = ma.fit(data, "single-state", cross_validate=True)
    assert result.comparison["cv_log_likelihood"][0] == pytest.approx(total, abs=1e-4)
    assert ma.fit(data, "single-state-vp", cross_validate=True).fits["cv_log_likelihood"].notna().all()


def test_a_target_that_one_fold_holds_whole_leaves_the_person_scored():
    table = ma.simulate("single-state", "washout", {"b": 0.2, "sd_state": 1.5, "sd_output": 3}).table
    table["target"] = np.where(table["trial"].between(9, 16), 90, 0)
    fits = ma.fit(table, "single-state", cross_validate=True).fits
    assert "bias[90]" in fits and abs(fits["log_likelihood"][0] - fits["cv_log_likelihood"][0]) < 20
