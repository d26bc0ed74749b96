from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import motoradapt as ma
from motoradapt.inference.pooling.posterior import covariance_from

RATES = ["a_fast", "b_fast", "a_slow", "b_slow"]
ORDERED = "a_fast <= a_slow and b_slow <= b_fast"


def test_a_covariance_stays_positive_beside_a_jump_in_the_likelihood():
    random = np.random.default_rng(0)
    slopes = random.normal(size=(200, 7, 1)) * 10 ** random.uniform(0, 9, (200, 7, 1))
    precision = (slopes @ slopes.mT + np.eye(7)) * (1 + 1e-9 * np.eye(7))
    root = np.linalg.cholesky(covariance_from(precision))
    np.testing.assert_allclose(root.mT @ precision @ root, np.broadcast_to(np.eye(7), root.shape), atol=1e-4)


def test_pooling_cuts_the_error_to_under_seven_tenths(learners, joint):
    ratios = []
    for seed in range(3):
        data, truth = learners(40, seed)
        pooled = joint(data, pool=True)
        after, before = (np.sqrt(((fit.table[RATES] - truth) ** 2).mean()) for fit in (pooled.fit, pooled.unpooled))
        ratios.append((after / before).mean())
    assert np.mean(ratios) <= 0.7


def test_intervals_cover_and_null_effects_are_rarely_significant(learners, joint):
    groups = np.repeat(["A", "B"], 6)
    table = pd.concat(joint(learners(12, seed, group=groups)[0], pool=True).population for seed in range(20))
    means = table[(table["term"] == "mean") & table["parameter"].isin(RATES)]
    truth = means["parameter"].map({"a_fast": 0.7, "b_fast": 0.26, "a_slow": 0.9945, "b_slow": 0.05})
    assert ((means["lower"] <= truth) & (truth <= means["upper"])).mean() >= 0.9
    assert (table["p"].dropna() < 0.05).mean() <= 0.08
    assert 0.35 < table["p"].median() < 0.7


def test_a_group_effect_is_found_where_it_is(learners, joint):
    b_fast = np.tile(np.linspace(0.15, 0.3, 15), 2) + np.repeat([0, 0.12], 15)
    data, _ = learners(30, values={"b_fast": b_fast}, group=np.repeat(["young", "old"], 15))
    contrasts = joint(data, pool=True).contrasts.set_index("parameter")
    assert list(contrasts.index[contrasts["p_adjusted"] < 0.05]) == ["b_fast"]
    assert contrasts.loc["b_fast", ["first", "second"]].tolist() == ["young", "old"]
    assert contrasts.loc["b_fast", "lower"] < 0.12 < contrasts.loc["b_fast", "upper"]


def test_levels_are_compared_within_people_also_when_some_lack_one(joint):
    b = np.linspace(0.08, 0.4, 16)
    values = {"a": 0.98, "b": b, "b[readaptation]": b * 1.25, "sd_output": 2, "sd_state": 0.3}
    data = ma.simulate("single-state", "washout", values, 16, vary={"b": "phase"})
    lacking = data.table["participant"].isin(["p3", "p12"]) & (data.table["phase"] == "readaptation")
    data = replace(data, table=data.table[~lacking].reset_index(drop=True))
    pooled = joint(data, "single-state", pool=True, vary={"b": "phase"}, contrast="phase")
    row = pooled.contrasts.set_index(["first", "second"]).loc["adaptation", "readaptation"]
    # Treated as independent samples, these levels would have an interval about 0.16 wide.
    assert 0 < row["lower"] < 0.25 * b.mean() < row["upper"] < row["lower"] + 0.08
    assert pooled.fit.table["b[readaptation]"].isna().sum() == 2
    assert set(pooled.population.query("parameter == 'b[readaptation]'")["n"]) == {14}


@pytest.mark.parametrize(
    ("options", "rule"),
    [
        ({"method": "ls"}, ORDERED),
        ({"fix": {"a_slow": 0.75, "b_slow": 0.2}}, ORDERED),
        ({"bounds": {"a_fast": (0.9, 1), "a_slow": (0, 0.95)}}, "0.9 <= a_fast <= a_slow <= 0.95"),
        (
            {"vary": {"b_slow": "phase"}, "fix": {"b_slow[clamp]": 0.3}},
            "`b_slow[reversal]` <= b_fast and b_fast >= 0.3",
        ),
    ],
)
def test_orderings_hold_for_everyone(learners, joint, options, rule):
    table = joint(learners(10)[0], pool=True, **options).fit.table
    assert table.eval(rule).all()
    assert table["converged"].all()


def test_an_idle_parameter_is_named_and_does_not_spoil_the_rest(learners, joint):
    pooled = joint(learners(16, 3)[0], pool=True, vary={"b_fast": "phase"})
    means = pooled.population.query("term == 'mean'")
    assert "b_fast[clamp]" not in list(means["parameter"])
    assert (means.loc[means["parameter"].str.match("[ab]_"), "flags"] == "").all()
    assert any("not fitted: b_fast[clamp]" in note for note in pooled.fit.study.notes)


def test_three_people_cannot_give_a_spread(learners, joint):
    pooled = joint(learners(3)[0], pool=True)
    assert "With 3 participants, the spread between people cannot be estimated for a_fast, b_fast" in pooled.notes[0]
    assert set(pooled.population.query("term == 'sd'")["flags"]) == {"too few participants"}


def test_people_who_do_not_differ_have_no_spread_to_estimate(learners, joint):
    same = dict(zip(RATES, (0.7, 0.25, 0.995, 0.05), strict=True))
    pooled = joint(learners(30, values=same)[0], pool=True)
    assert "do not differ detectably in a_fast, b_fast, a_slow, b_slow" in pooled.notes[0]
    assert (pooled.population.query("term == 'sd'")["lower"] == 0).all()
    assert "b_fast" not in " ".join(joint(learners(30)[0], pool=True).notes)


def test_precise_data_are_hardly_shrunk(learners, joint):
    data, truth = learners(8, values={"sd_state": 0, "sd_output": 0.02})
    table = joint(data, pool=True).fit.table
    assert table[RATES].to_numpy() == pytest.approx(truth[RATES].to_numpy(), abs=2e-3)


def test_results_depend_on_neither_workers_nor_units(learners, joint):
    data, _ = learners(40)
    one = joint(data, "single-state", pool=True)
    pd.testing.assert_frame_equal(
        joint(data, "single-state", pool=True, jobs=2).population, one.population, check_exact=True
    )
    small = replace(data, table=data.table.assign(**(data.table[["response", "perturbation"]] / 1000)))
    assert joint(small, "single-state", pool=True).fit.table["b"].to_numpy() == pytest.approx(
        one.fit.table["b"], abs=1e-4
    )


@pytest.mark.parametrize("true", ["single-state", "two-rate"])
def test_the_marginal_likelihood_picks_the_true_model(learners, true):
    single = {"a": 0.95, "b": np.linspace(0.1, 0.3, 12), "sd_state": 1, "sd_output": 5.5}
    data = learners(12)[0] if true == "two-rate" else ma.simulate(true, "rebound", single, 12)
    table = ma.fit(data, pool=True, jobs=1).comparison.set_index("model")
    assert table["marginal_aic"].idxmin() == true
    assert table["marginal_n_parameters"].tolist() == [12, 16]


def test_a_person_without_a_fit_is_left_out_and_named(learners, joint):
    data, _ = learners(6, group=list("AAABBC"))
    table = data.table.assign(response=data.table["response"].where(data.table["participant"] != "p6"))
    pooled = joint(replace(data, table=table), pool=True)
    is_tested = pooled.contrasts["p"].notna()
    assert set(pooled.contrasts["second"][is_tested]) == {"B"}
    assert pooled.contrasts.query("second == 'C'")["note"].str.contains("1 with no fit (p6)", regex=False).all()
    assert "no fit (p6)" in pooled.notes[-1]


@pytest.mark.parametrize(
    ("people", "columns", "message"),
    [
        (2, {}, "at least 3 participants"),
        (3, {"group": list("ABC")}, "at least 4 participants for 3 groups"),
        (4, {"age": [30] * 4}, "Everyone has the same age"),
        (4, {"age": [30, np.nan, 40, 50]}, "participant p2 has none"),
        (4, {"age": ["30", "old", "40", "50"]}, "'old' for participant p2"),
        (4, {"age": [1, 1, 2, 2], "group": list("AABB")}, "age follows from group"),
    ],
)
def test_impossible_populations_are_refused(learners, joint, people, columns, message):
    with pytest.raises(ma.InputError, match=message):
        joint(learners(people, **columns)[0], pool=True, covariate=["age"] * ("age" in columns))


def test_noise_free_data_are_refused(learners, joint):
    with pytest.raises(ma.InputError, match="without error"):
        joint(learners(4, values={"sd_state": 0, "sd_output": 0})[0], pool=True, method="ls")


def test_the_section_draws_each_person_and_keeps_names_as_text(learners, joint, tmp_path):
    result = ma.fit(learners(6, group=["<b>$x$"] * 3 + ["_y"] * 3)[0], "two-rate", pool=True)
    pooled = result.fitted.joint[0]
    figure = result.plot("shrinkage")
    drawn = np.concatenate([line.get_ydata() for line in figure.axes[0].lines[:2]]).reshape(-1, 3)
    assert drawn[:, 0] == pytest.approx(pooled.unpooled.table["a_fast"])
    assert drawn[:, 1] == pytest.approx(pooled.fit.table["a_fast"])
    assert [text.get_text() for text in figure.legends[0].texts] == ["<b>$x$", "_y"]
    result.save(tmp_path)
    assert "&lt;b&gt;$x$" in (tmp_path / "report.html").read_text("utf-8")
    assert "simulated" in (tmp_path / "figures/shrinkage.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("pattern", "reading"),
    [
        ("rebound/active_reaches.csv", {"clamp_when": "distortion="}),
        ("rebound/pause_reaches.csv", {"clamp_when": "distortion="}),
        (
            "staircase/*.mat",
            {"column": ["response=aimingError", "perturbation=rotation"], "no_feedback_when": "showCursor=0"},
        ),
    ],
)
def test_real_data_converge_in_order(real_data, joint, pattern, reading):
    pooled = joint(ma.read(next(real_data.glob(pattern)), **reading), pool=True)
    assert pooled.fit.table["converged"].all()
    assert pooled.fit.table.eval(ORDERED).all()
    variances = (
        own["membership"] ** 2 @ (1 / own["effective"] - 1 / pooled.solution.draws).clip(0)
        for own in pooled.solution.found
    )
    assert sum(variances) < 0.5**2  # of the marginal log-likelihood, from sampling
    assert pooled.log_likelihood < pooled.fit.table["log_likelihood"].sum()
    assert (pooled.fit.table["log_likelihood"] <= pooled.unpooled.table["log_likelihood"] + 1e-6).all()
