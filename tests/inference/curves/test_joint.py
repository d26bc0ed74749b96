import numpy as np
import pandas as pd
import pytest
from people import REBOUND, simulate_people
from scipy import optimize, stats

import motoradapt as ma
from motoradapt.inference.curves.percentiles import Percentiles

RATES = ["a_fast", "b_fast", "a_slow", "b_slow"]
QUIET = {"sd_state": 0.02, "sd_output": 0.3}
ONE_RATE = {"model": "single-state", "group_mean": True}


@pytest.fixture(scope="module")
def groups():
    rates = {"young": 0.35, "old": 0.15, "oldest": 0.15}
    return pd.concat(simulate_people(6, i, group=name, b_fast=b)[0] for i, (name, b) in enumerate(rates.items()))


def curve(a_fast, b_fast, a_slow, b_slow):
    fast, slow, found = 0.0, 0.0, []
    for perturbation in REBOUND:
        found.append(fast + slow)
        error = np.nan_to_num(perturbation - fast - slow)
        fast, slow = a_fast * fast + b_fast * error, a_slow * slow + b_slow * error
    return np.array(found)


def test_curves_that_share_some_rates_have_scipys_least_summed_error(groups):
    result = ma.fit(groups, "two-rate", group_mean=True, share="a_fast,a_slow,b_slow", fix={"bias": 0}, outliers="keep")
    means = groups.groupby(["group", "trial"], sort=False)["response"].mean().to_numpy().reshape(3, -1)
    best = optimize.least_squares(
        lambda x: np.ravel(means - [curve(x[0], b, x[1], x[2]) for b in x[3:]]),
        [0.7, 0.99, 0.05, 0.2, 0.2, 0.2],
        bounds=(0, 1),
        xtol=1e-12,
        ftol=1e-12,
    )
    fits, comparison = result.fits, result.comparison.iloc[0]
    assert fits["participant"].tolist() == ["young", "old", "oldest"]
    assert comparison["sse"] == pytest.approx(2 * best.cost, rel=1e-8)
    np.testing.assert_allclose(fits[["a_fast", "a_slow", "b_slow"]], np.tile(best.x[:3], (3, 1)), atol=1e-4)
    np.testing.assert_allclose(fits["b_fast"], best.x[3:], atol=1e-4)
    assert comparison["n_parameters"] == 7
    assert comparison["aic"] == pytest.approx(14 + means.size * (1 + np.log(2 * np.pi * 2 * best.cost / means.size)))


def test_an_ordering_holds_between_a_shared_rate_and_each_curves_own(groups):
    fits = ma.fit(groups, "two-rate", group_mean=True, share="b_slow", bounds={"b_slow": (0.3, 1)}).fits
    assert (fits["b_fast"] >= fits["b_slow"] - 1e-12).all() and fits["b_slow"].nunique() == 1


def test_a_named_parameter_is_excepted_from_all_and_may_follow_a_column(groups):
    table = groups.assign(age=np.where(groups["group"] == "young", "under 40", "over 40"))
    result = ma.fit(table, share=["all", "b=age"], intervals="bootstrap", replicates=99, **ONE_RATE)
    assert result.fits[["a", "bias", "b"]].nunique().tolist() == [1, 1, 2]
    tested = result.contrasts.query("parameter in ('a', 'b', 'bias')")[["parameter", "first", "second"]]
    assert tested.to_numpy().tolist() == [["b", "young", "old"], ["b", "young", "oldest"]]
    assert result.estimates.query("parameter in ('a', 'b')")["group"].tolist() == ["", "young", "old", "oldest"]
    with pytest.raises(ma.InputError, match="averages people who differ in 'half'"):
        ma.fit(table.assign(half=table["participant"].str[-1] < "4"), share="b=half", **ONE_RATE)


@pytest.mark.parametrize("share", [(), "a"])
def test_a_draw_is_the_fit_to_a_study_of_the_people_drawn(groups, share):
    options = {"share": share, "outliers": "keep"} | ONE_RATE
    result = ma.fit(groups, intervals="bootstrap", replicates=39, **options)
    people = [own for _, own in groups.groupby("participant", sort=False)]
    counts = result.fitted.resampled[0].counts.astype(int)
    assert (counts.reshape(39, 3, 6).sum(axis=2) == 6).all()
    copies = [own.assign(participant=f"{i}.{copy}") for i, own in enumerate(people) for copy in range(counts[4, i])]
    again, drawn = ma.fit(pd.concat(copies), **options).fits, result.draws.query("draw == 5")
    assert list(drawn)[:3] == ["model", "draw", "participant"]
    np.testing.assert_allclose(drawn[["a", "b", "bias"]], again[["a", "b", "bias"]], rtol=2e-3, atol=2e-3)


def test_what_a_group_that_does_not_learn_shares_with_others_is_known(groups):
    idle = simulate_people(6, 9, group="idle", b_fast=0, b_slow=0, sd_state=0)[0]
    result = ma.fit(pd.concat([groups, idle]), share="a", intervals="bootstrap", replicates=39, sign="same", **ONE_RATE)
    assert "no learning seen" in result.fits["flags"].iloc[-1]
    assert len(result.intervals.query("parameter == 'a'")[["lower", "upper"]].drop_duplicates()) == 1


def test_a_person_in_two_conditions_is_drawn_with_both():
    rates = np.linspace(0.05, 0.6, 8)
    table = pd.concat(
        simulate_people(8, i, group=name, b_fast=rates + 0.04 * i, a_fast=0.7, a_slow=0.99, b_slow=0.03, **QUIET)[0]
        for i, name in enumerate(["sham", "stimulated"])
    )
    options = {"model": "two-rate", "group_mean": True, "contrast": "group", "replicates": 199}
    apart, paired = (
        ma.fit(each, **options).contrasts.set_index("parameter").loc["b_fast"]
        for each in (table, table.assign(person=table["participant"].str[-1]))
    )
    assert paired["paired"] and paired["n_first"] == 8 and paired["p"] < 0.01
    assert not apart["paired"] and apart["p"] > 0.3


def test_people_left_out_are_scored_by_fits_to_the_rest(groups):
    table = groups.query("group != 'oldest'")
    result = ma.fit(table, group_mean=True, share="all", outliers="keep", intervals="bootstrap", replicates=39)
    errors = []
    for who, own in table.groupby("participant"):
        fit = ma.fit(table.query(f"participant != '{who}'"), "two-rate", group_mean=True, share="all", outliers="keep")
        errors.append(np.mean((own["response"] - curve(*fit.fits[RATES].iloc[0]) - fit.fits["bias"][0]) ** 2))
    comparison = result.comparison.set_index("model")
    assert comparison["left_out_mse"]["two-rate"] == pytest.approx(np.mean(errors), rel=1e-4)
    assert comparison["won_resamples"]["two-rate"] > 0.9
    assert "two-rate model predicted people left out" in str(result)


def test_the_mean_of_like_single_state_learners_gives_no_verdict_for_two_rates():
    data = ma.simulate("single-state", "rebound", {"a": 0.97, "b": 0.1, "sd_state": 1.5, "sd_output": 3}, 12, seed=3)
    assert "two-rate best" not in str(ma.fit(data, group_mean=True))


@pytest.mark.parametrize("sizes", [(12, 12), (6, 30)])
def test_expanded_percentiles_of_a_difference_in_means_are_near_welchs(sizes):
    random = np.random.default_rng(0)
    first, second = (stats.norm.ppf((np.arange(n) + 0.5) / n) * sd for n, sd in zip(sizes, (2, 1), strict=True))
    counts = np.hstack([random.multinomial(n, np.full(n, 1 / n), 20_000) for n in sizes]).astype(float)
    weights, stratum = np.append(-first / sizes[0], (second + 1.2) / sizes[1]), np.repeat([0, 1], sizes)
    found = Percentiles((counts @ weights)[:, None], counts, stratum)
    welch = stats.ttest_ind(second + 1.2, first, equal_var=False)
    np.testing.assert_allclose(found.limits[0] - 1.2, np.array(welch.confidence_interval()) - 1.2, rtol=0.08)
    assert found.p[0] == pytest.approx(welch.pvalue, rel=0.2)


def test_p_is_under_5_percent_just_where_the_interval_leaves_out_0():
    random = np.random.default_rng(1)
    for size, count in ((4, 39), (12, 199), (40, 1000)):
        counts = random.multinomial(size, np.full(size, 1 / size), count).astype(float)
        values = counts @ (random.exponential(size=(size, 400)) - random.uniform(0, 2, 400))
        values[:1, ::7] = np.nan
        found = Percentiles(values, counts, np.zeros(size, dtype=int))
        assert 20 < (found.p < 0.05).sum() < 380
        np.testing.assert_array_equal(found.p < 0.05, (found.limits[:, 0] > 0) | (found.limits[:, 1] < 0))


def test_curves_do_not_depend_on_the_workers(groups):
    one, two = (ma.fit(groups, share="a", contrast="group", replicates=300, jobs=n, **ONE_RATE) for n in (1, 2))
    pd.testing.assert_frame_equal(one.draws, two.draws)


def test_statistics_of_single_people_go_with_a_joint_fit(groups):
    table = groups.query("group != 'oldest'")
    asked = {"holdout": 0.2, "intervals": "profile", "replicates": 39, "contrast": "group", "model": "single-state"}
    alone = ma.fit(table, **asked)
    for joint in ({"share": "a"}, {"pool": True}):
        result = ma.fit(table, **asked, **joint)
        pd.testing.assert_series_equal(result.fits["holdout_log_likelihood"], alone.fits["holdout_log_likelihood"])
        rates = result.intervals.query("parameter == 'a'")
        np.testing.assert_array_equal(rates["estimate"], result.fits["a"])
        assert rates["estimate"].between(rates["lower"], rates["upper"]).all() and len(result.contrasts)
    assert ma.fit(table, "single-state", share="all").fits[["a", "b", "sd_state"]].nunique().max() == 1


def test_the_target_switch_study_gives_its_authors_values(real_data):
    options = {"vary": "a,b=hit", "share": "all", "trials": "11-210", "fix": {"bias": 0}, "outliers": "keep"}
    result = ma.fit(real_data / "task-outcome/switch_tidy.csv", intervals="bootstrap", **options, **ONE_RATE)
    names = ["a[0]", "a[1]", "b[0]", "b[1]"]
    np.testing.assert_allclose(result.fits[names], [[0.956255, 0.981185, 0.553907, 0.170857]] * 2, atol=1e-6)
    assert result.comparison["sse"][0] == pytest.approx(768.399, abs=1e-3)
    theirs = np.array([[0.940, 0.969], [0.961, 0.989], [0.40, 0.74], [0.10, 0.33]])
    plain = result.draws[names].quantile([0.025, 0.975]).T.to_numpy()
    ours = result.intervals.set_index("parameter").loc[names, ["lower", "upper"]].to_numpy()[::2]
    assert (np.abs(plain - theirs) < 0.15 * np.diff(theirs)).all()
    assert (np.abs(ours - theirs) < 0.2 * np.diff(theirs)).all()
    difference = result.contrasts.set_index("parameter").loc["b"]
    assert [difference["lower"], difference["upper"]] == pytest.approx([-0.59, -0.16], abs=0.04)
