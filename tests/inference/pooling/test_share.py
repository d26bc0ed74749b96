import numpy as np
import pytest
from scipy import optimize, stats

import motoradapt as ma
from motoradapt.inference.pooling.sharing import tie
from motoradapt.models.keys import Key


def total(data, model="two-rate", **options):
    return ma.fit(data, model, jobs=1, **options).fits["log_likelihood"].sum()


def test_the_peak_is_that_of_fits_with_the_value_fixed(learners, joint):
    data, _ = learners(8)
    shared = joint(data, share="a_slow")
    row = shared.population.iloc[0]
    assert set(shared.fit.table["a_slow"]) == {row["estimate"]}
    assert shared.n_parameters == 8 * 7 + 1
    peak = total(data, fix={"a_slow": row["estimate"]})
    assert shared.log_likelihood == pytest.approx(peak, abs=1e-3)
    assert all(total(data, fix={"a_slow": row["estimate"] + step}) < peak for step in (-1e-4, 1e-4))


@pytest.mark.parametrize("spread", [0.01, 3])
def test_a_shared_mean_gets_about_the_t_interval(joint, spread):
    fix = {"a": 0, "b": 0, "sd_state": 0, "sd_output": 4}
    table = ma.simulate("single-state", "learning-curve", fix, 10).table
    means = spread * np.linspace(-1, 1, 10)
    table["response"] += np.repeat(means, 200) - table.groupby("participant")["response"].transform("mean")
    row = joint(table, "single-state", share="bias", fix=fix, sign="same").population.iloc[0]
    reach = stats.t.ppf(0.975, 9) * max(4 / np.sqrt(2000), stats.sem(means))
    assert [row["lower"], row["upper"]] == pytest.approx([-reach, reach], rel=0.1)


@pytest.mark.parametrize("method", ["ml", "ls"])
def test_the_interval_is_the_populations_and_holds_the_estimate(learners, joint, method):
    data, _ = learners(8)
    shared, population = joint(data, share="a_slow", method=method), joint(data, pool=True).population
    row, mean = shared.population.iloc[0], population.query("parameter == 'a_slow' and term == 'mean'").iloc[0]
    assert row["lower"] == pytest.approx(min(mean["lower"], row["estimate"]))
    assert row["upper"] == pytest.approx(max(mean["upper"], row["estimate"]))
    assert shared.summary["sem"].isna().all()


def test_two_people_get_no_interval(learners, joint):
    shared = joint(learners(2)[0], "single-state", share="a")
    assert shared.population["lower"].isna().all() and "No interval" in shared.notes[-1]


def test_it_matches_scipy_on_the_whole_joint_vector_where_an_ordering_binds(joint):
    """One-rate learners press b_slow against b_fast."""
    values = {"a": 0.95, "b": [0.06, 0.15, 0.3, 0.4], "sd_output": 3}
    fix = {"a_fast": 0.9, "a_slow": 0.97, "bias": 0, "sd_state": 0.3, "sd_output": 3}
    shared = joint(ma.simulate("single-state", "rebound", values, 4), share="b_slow", fix=fix)
    problem, table = shared.fit.parts[0].problem, shared.fit.table
    best = optimize.minimize(
        lambda x: -problem.log_likelihood(np.column_stack([x[:4], np.full(4, x[4])])[:, None]).sum() / 100,
        [0.2, 0.2, 0.2, 0.2, 0.05],
        method="SLSQP",
        bounds=[(0, 1)] * 5,
        constraints={"type": "ineq", "fun": lambda x: x[:4] - x[4]},
        options={"ftol": 1e-12},
    )
    assert (table["b_fast"] - table["b_slow"]).min() == pytest.approx(0, abs=1e-9)
    assert shared.log_likelihood == pytest.approx(-100 * best.fun, abs=1e-3)
    assert table["b_slow"].iloc[0] == pytest.approx(best.x[4], abs=1e-4)


def test_sharing_by_group_is_sharing_in_each_group_alone(learners, joint):
    data, _ = learners(8, group=list("AAAABBBB"))
    both = joint(data, "single-state", share="b=group", method="ls").population.set_index("term")
    for group, table in data.table.groupby("group"):
        alone = joint(table, "single-state", share="b", method="ls").population.iloc[0]
        row = both.loc[f"shared[{group}]"]
        assert row["estimate"] == pytest.approx(alone["estimate"], rel=2e-3)
        assert row["upper"] - row["lower"] == pytest.approx(alone["upper"] - alone["lower"], rel=0.5)


def test_two_shared_sides_of_an_ordering_keep_it(joint):
    data = ma.simulate("single-state", "rebound", {"a": 0.95, "b": 0.2, "sd_output": 4}, 4)
    shared = joint(data, share="a_fast,a_slow,sd_output")
    assert shared.fit.table.eval("a_fast <= a_slow and b_slow <= b_fast").all()
    assert shared.log_likelihood >= joint(data, "single-state", share="a,sd_output").log_likelihood - 1e-3
    noise = shared.population.set_index("parameter").loc["sd_output"]
    assert 3.5 < noise["lower"] < noise["estimate"] < noise["upper"] < 4.5


def test_a_model_without_the_parameter_is_left_as_it_was(learners):
    single, two = ma.fit(learners(4)[0], share="a_slow", jobs=1).fitted.joint
    assert single.fit is single.unpooled
    assert (single.n_parameters, len(single.population), len(two.population)) == (24, 0, 1)


@pytest.mark.parametrize(
    ("share", "message"),
    [
        (["a_slow", "a_slow=group"], "twice"),
        ("a_slow=cohort", "no column 'cohort'"),
        ("a_slow=phase", "one value of 'phase' for each participant"),
    ],
)
def test_bad_requests_are_refused(learners, joint, share, message):
    with pytest.raises(ma.InputError, match=message):
        joint(learners(4, group=list("AABB"))[0], share=share)


def test_the_profile_score_is_the_slope_of_the_profile_where_an_ordering_drags():
    values = {"a": 0.95, "b": [0.06, 0.15, 0.3, 0.4], "sd_output": 3}
    data, fix = ma.simulate("single-state", "rebound", values, 4), {"a_fast": 0.9, "a_slow": 0.97, "sd_measure": 0}
    held = ma.fit(data, "two-rate", fix=fix | {"b_slow": 0.1}, jobs=1).fits
    assert 0 < (held["b_fast"] < 0.1 + 1e-9).sum() < 4
    fit = ma.fit(data, "two-rate", fix=fix, jobs=1).fitted.separate[0]
    tied, space = tie(fit, {Key("b_slow"): ""}, {"": [""] * 4})[0], fit.parts[0].problem.space
    theta = space.searched(held[[*map(str, space.keys)]].to_numpy())
    below, above = (total(data, fix=fix | {"b_slow": 0.1 + step}) for step in (-1e-5, 1e-5))
    assert tied.score(np.arange(1), [theta[None]]).gradient[0, 0] == pytest.approx((above - below) / 2e-5, rel=1e-3)


def test_people_with_different_parameters_share_those_that_they_have(learners, joint):
    table = learners(6)[0].table
    late = np.where(table["participant"] < "p4", "late", "later")
    table = table.assign(part=np.where(table["trial"] < 150, "early", late))
    options = {"model": "single-state", "vary": "b=part"}
    shared = joint(table, share="b", **options)
    rows = shared.population.set_index("parameter")
    assert rows["n"].to_dict() == {"b[early]": 6, "b[late]": 3, "b[later]": 3}
    best = rows["estimate"].to_dict()
    assert shared.log_likelihood == pytest.approx(total(table, fix=best, **options), abs=1e-3)
    for name in best:
        assert total(table, fix=best | {name: best[name] * 1.01}, **options) < shared.log_likelihood


def test_a_shared_value_that_is_withheld_says_why_and_the_others_keep_their_interval():
    rates = np.repeat([0.15, 0.2, 0.25, 0], [1, 1, 2, 4])
    table = ma.simulate("single-state", "washout", {"a": 0.97, "b": rates, "sd_output": 3}, 8).table
    table["group"] = np.repeat(["learns", "does not"], len(table) // 2)
    result = ma.fit(table, "single-state", share="b=group", jobs=1)
    rows = result.estimates.query("parameter == 'b'").set_index("group")
    assert rows["note"].to_dict() == {"learns": "one shared value", "does not": "most showed no clear learning"}
    assert rows["lower"].notna().tolist() == [True, False]
    assert not any("No interval" in note for note in result.notes)
    assert "(shared; 95% CI" in repr(result)


def test_a_shared_value_counts_each_person_once():
    table = ma.simulate("single-state", "washout", {"b": np.linspace(0.1, 0.3, 8), "sd_output": 3}, 8).table
    table["person"] = np.repeat(np.arange(4), len(table) // 4)
    assert ma.fit(table, "single-state", share="a", jobs=1).population["n"].tolist() == [4]
