"""Pooling with non-learners, odd people, unequal groups, and records that the classic model does not describe."""

import numpy as np
import pandas as pd
import pytest
from people import KINDS, RATES, simulate_people

import motoradapt as ma

ALIKE = {"a_fast": 0.7, "b_fast": 0.25, "a_slow": 0.995, "b_slow": 0.04, "sd_output": 3.0, "sd_state": 0.3}


def pooled(*tables, models="two-rate", **options):
    return ma.fit(pd.concat(tables, ignore_index=True), models, pool=True, jobs=1, **options)


def terms(result, parameter):
    return result.population.query("parameter == @parameter").set_index("term")


@pytest.fixture(scope="module")
def ordinary():
    return [simulate_people(10, seed, group=group, **ALIKE)[0] for seed, group in enumerate("AB")]


@pytest.fixture(scope="module")
def with_outsiders(ordinary):
    idle = simulate_people(2, 5, group="n", **ALIKE | {"b_fast": 0, "b_slow": 0})[0]
    odd = simulate_people(1, 6, group="odd", **ALIKE | {"a_fast": 0.9, "b_fast": 0.8, "b_slow": 0.2})[0]
    return pooled(*ordinary, idle.assign(group="B"), odd.assign(group="A"), models=["two-rate", "single-state"])


def test_outsiders_leave_the_population_as_it_is_without_them(ordinary, with_outsiders):
    clean, mixed = pooled(*ordinary).population, with_outsiders.population.query("model == 'two-rate'")
    assert mixed["n"].tolist() == clean["n"].tolist()
    is_mean = clean["term"].str.startswith("mean")
    assert ((mixed["estimate"] - clean["estimate"]).abs() < 0.3 * clean["se"])[is_mean].all()
    assert mixed["se"][is_mean].to_numpy() == pytest.approx(clean["se"][is_mean], rel=0.3)


def test_standard_errors_hardly_depend_on_the_seed(ordinary):
    first, second = (pooled(*ordinary, seed=seed).population.set_index("parameter")["se"] for seed in (0, 1))
    np.testing.assert_allclose(first[list(RATES)], second[list(RATES)], rtol=0.1)


def test_outsiders_are_named_and_keep_their_own_fits(with_outsiders):
    named = with_outsiders.fitted.joint[0].warnings[0]
    assert all(name in named for name in ("n1", "n2", "far from everyone else", "odd1"))
    assert named in str(with_outsiders)
    fits = with_outsiders.fits.query("model == 'two-rate'").set_index("participant")
    outside = list(fits.index[fits["in_population"] < 0.5])
    alone = with_outsiders.fitted.separate[0].table.set_index("participant")
    assert outside == ["n1", "n2", "odd1"]
    pd.testing.assert_frame_equal(fits.loc[outside, list(RATES)], alone.loc[outside, list(RATES)])


def test_the_marginal_likelihood_covers_outsiders_too(with_outsiders):
    table = with_outsiders.comparison
    lost_per_person = (table["log_likelihood"] - table["marginal_log_likelihood"]) / 23
    assert lost_per_person.between(1, 10).all() and table["marginal_aic"].notna().all()


def test_a_large_subgroup_is_not_thrown_out():
    b_fast = np.repeat([0.15, 0.8], [8, 4])
    result = pooled(simulate_people(12, 0, **ALIKE | {"b_fast": b_fast, "sd_output": 1})[0])
    mean = terms(result, "b_fast").loc["mean"]
    assert mean["n"] == 12 and mean["lower"] < b_fast.mean() < mean["upper"]


def test_too_few_learners_are_refused():
    rates = {"b_fast": [0.2, 0.2, 0, 0], "b_slow": [0.04, 0.04, 0, 0], "sd_state": 0}
    table = simulate_people(4, 1, **ALIKE | rates)[0]
    with pytest.raises(ma.InputError, match="at least 3 participants, but two-rate sees learning in 2"):
        pooled(table, sign="same")


def test_each_group_has_its_own_spread(ordinary):
    varied = np.linspace(0.08, 0.6, 10)
    rows = terms(pooled(ordinary[0], simulate_people(10, 1, group="B", **ALIKE | {"b_fast": varied})[0]), "b_fast")
    assert rows.loc["sd[B]", "lower"] < varied.std() < rows.loc["sd[B]", "upper"]
    assert rows.loc["sd[B]", "estimate"] > 3 * rows.loc["sd[A]", "estimate"]
    assert rows.loc["mean[B]", "se"] > 2 * rows.loc["mean[A]", "se"]


def test_the_summary_is_that_of_the_population(with_outsiders):
    summary = with_outsiders.summary.query("model == 'two-rate' and group == 'A'").set_index("parameter")
    for name in RATES:
        rows = terms(with_outsiders, name).query("model == 'two-rate'")
        expected = [*rows.loc["mean[A]", ["n", "estimate", "se"]], rows.loc["sd[A]", "estimate"]]
        assert summary.loc[name, ["n", "mean", "sem", "sd"]].tolist() == pytest.approx(expected)
    fitted = with_outsiders.fitted.separate[0].table.iloc[:10]
    for name in ("asymptote", "time_constant_slow"):
        assert summary.loc[name, "mean"] == pytest.approx(fitted[name].mean(), abs=summary.loc[name, "sem"])
        assert summary.loc[name, "sem"] == pytest.approx(fitted[name].sem(), rel=0.6)


def test_nuisance_is_pooled_apart_from_the_rates():
    plain, untidy = simulate_people(8, 0, group="A")[0], simulate_people(8, 0, group="B", **KINDS["all together"])[0]
    result = pooled(plain.assign(target=0.0, break_before=False), untidy)
    contrasts, fits, alone = result.contrasts.set_index("parameter"), result.fits, result.fitted.separate[0].table
    assert list(contrasts["p_adjusted"].dropna().index) == list(RATES) and contrasts["p_adjusted"].min() > 0.5
    assert contrasts.loc["sd_measure", "p"] < 0.01
    assert fits["converged"].all() and not result.population["parameter"].str.startswith("bias[").any()
    offsets, own = (table.filter(like="bias[").sub(table["bias"], axis=0).iloc[8:] for table in (fits, alone))
    np.testing.assert_allclose(offsets, own, atol=1e-9)


def test_least_squares_takes_its_evidence_from_maximum_likelihood(ordinary):
    ls, ml = (pooled(*ordinary, method=method) for method in ("ls", "ml"))
    own, other = (terms(result, "b_fast") for result in (ls, ml))
    pd.testing.assert_frame_equal(own[["p"]], other[["p"]])
    assert (own["estimate"] != other["estimate"]).all()
    assert (own["lower"] == np.minimum(other["lower"], own["estimate"])).all()
    assert ls.contrasts["p_adjusted"].dropna().tolist() == ml.contrasts["p_adjusted"].dropna().tolist()
    assert own["se"].isna().all() and ls.summary["sem"].isna().all()  # its estimates vary more than those would say
    assert terms(ls, "sd_measure")["lower"].isna().all()


def test_the_terminal_has_one_screen_about_the_best_models_rates(with_outsiders):
    shown = str(with_outsiders)
    assert len(shown.splitlines()) <= 40 and shown.count("The population leaves out") == 1
    assert shown.index("Parameters of two-rate: the population's mean") < shown.index("Contrasts in two-rate")
    assert "sd_output" not in shown and "single-state:" not in shown


def test_the_real_participant_who_barely_learns_is_named(real_data):
    data = ma.read(real_data / "rebound/active_reaches.csv", clamp_when="distortion=")
    result = ma.fit(data, "two-rate", pool=True, jobs=1)
    assert list(result.fits.query("in_population < 0.5")["participant"]) == ["p21"]
    assert "(p21)" in result.fitted.joint[0].warnings[0]
