"""Options of a fit, its flags, and what is refused."""

import numpy as np
import pandas as pd
import pytest
from twins import as_data, dense_gaussian, parallel

import motoradapt as ma
from motoradapt.inference.fitting.phases import infer_phases

pytestmark = pytest.mark.usefixtures("in_shell")

TRUTH = {"a_fast": 0.7, "b_fast": 0.25, "a_slow": 0.99, "b_slow": 0.04, "sd_state": 0.5, "sd_output": 3}
RATES = ["a_fast", "b_fast", "a_slow", "b_slow"]


@pytest.fixture(scope="module")
def table():
    return ma.simulate("two-rate", "rebound", set=TRUTH, participants=4, seed=2).table


def test_criteria_count_free_parameters_and_recorded_responses(table):
    table = table.assign(response=table["response"].mask(table["trial"] % 10 == 0))
    fits = ma.fit(table, fix={"bias": 0}, free="sd_measure").fits
    n, k, log_likelihood = fits["n_observed"], fits["n_parameters"], fits["log_likelihood"]
    assert (set(n), k.tolist()[:2]) == ({260}, [5, 7])
    np.testing.assert_allclose(fits["aic"], 2 * k - 2 * log_likelihood)
    np.testing.assert_allclose(fits["aicc"], fits["aic"] + 2 * k * (k + 1) / (n - k - 1))
    np.testing.assert_allclose(fits["bic"], k * np.log(n) - 2 * log_likelihood)


def test_least_squares_noise_is_the_root_mean_square(table):
    fits = ma.fit(table, method="ls").fits
    np.testing.assert_allclose(fits["sd_measure"] ** 2, fits["mse"], rtol=1e-5)
    assert (fits[["sd_state", "sd_output"]] == 0).all(axis=None)


def test_fits_report_the_asymptote_and_time_constants(table):
    thesis = {"a_fast": 0.611, "b_fast": 0.275, "a_slow": 0.992, "b_slow": 0.019, "a": 0.985, "b": 0.222}
    one, two = (row for _, row in ma.fit(table, fix=thesis).fits.head(2).iterrows())
    assert one[["asymptote", "time_constant"]].tolist() == pytest.approx([0.9367, 4.219], abs=5e-4)
    eigenvalues = [1 - 1 / two[f"time_constant_{mode}"] for mode in ("fast", "slow")]
    assert [two["asymptote"], *eigenvalues] == pytest.approx([0.7550, 0.3279, 0.9811], abs=5e-5)

    a, b = np.array([0.5, 0.9, 0.99]), np.array([0.3, 0.1, 0.02])
    three = ma.fit(table, "multi-rate", fix={f"{n}_{i + 1}": v[i] for n, v in (("a", a), ("b", b)) for i in range(3)})
    modes = np.sort(np.linalg.eigvals(np.diag(a) - b[:, None]))
    np.testing.assert_allclose(three.fits.filter(like="time_constant").iloc[0], 1 / (1 - modes))


def test_trials_unscores_without_restarting_the_state(table):
    one = table[table["participant"] == "p1"]
    p = TRUTH | {"bias": 0}
    inside = one["trial"].between(100, 260)
    twin = dense_gaussian(one.assign(response=one["response"].where(inside)), *parallel(p), p)
    result = ma.fit(one, "two-rate", fix=p, trials="100-260")
    assert result.fits["log_likelihood"][0] == pytest.approx(twin.log_likelihood, abs=1e-8)
    assert result.trials["scored"].equals(inside)


def test_a_person_gets_only_the_levels_that_they_have(table):
    table = table[(table["participant"] != "p2") | (table["trial"] <= 224)]
    fits = ma.fit(table, "single-state", vary={"b": "phase"}).fits.set_index("participant")
    missing = fits.filter(like="b[").isna().sum(axis=1)
    assert missing.tolist() == [0, 1, 0, 0]
    assert (fits["n_parameters"] + missing).nunique() == 1


def test_the_scale_of_errors_in_other_units_is_fitted():
    people = ma.simulate("single-state", "washout", set={"a": 0.98, "b": 0.2, "sd_output": 0.5}).table
    errors = people.assign(error=0.002 * (people["perturbation"] - people["response"])).drop(columns="response")
    fit = ma.fit(errors, "single-state", free="scale").fits.iloc[0]
    assert fit[["a", "b", "scale"]].tolist() == pytest.approx([0.98, 0.2, 0.002], rel=0.05)


def test_group_mean_turns_counterbalanced_people_first():
    data = ma.simulate("two-rate", "rebound", set=TRUTH, participants=20, counterbalance=True)
    result = ma.fit(data, "two-rate", group_mean=True)
    turned = data.table["response"] * data.table.groupby("participant")["perturbation"].transform(
        lambda r: np.sign(r.sum())
    )
    np.testing.assert_allclose(result.trials["response"], turned.groupby(data.table["trial"]).mean())
    assert result.fits[RATES].iloc[0].tolist() == pytest.approx([TRUTH[name] for name in RATES], abs=0.05)
    assert result.fits["sd_output"][0] == 0


def test_group_mean_is_refused_where_schedules_differ(table):
    table = table.assign(
        feedback=table["feedback"].mask((table["participant"] == "p3") & (table["trial"] == 99), "none")
    )
    with pytest.raises(ma.InputError, match=r"p1 and p3 differ in perturbation on trial 99"):
        ma.fit(table, group_mean=True)
    groups = table.assign(group=np.where(table["participant"] == "p3", "odd", "even"))
    assert ma.fit(groups, "two-rate", group_mean=True).fits["participant"].tolist() == ["even", "odd"]


def test_merged_targets_and_ignored_breaks_are_mentioned(table):
    notes = " ".join(
        ma.fit(table.assign(target=table["trial"] % 4 * 90, break_before=table["trial"] == 100), preset="classic").notes
    )
    assert "4 targets per participant are merged" in notes
    assert "breaks, which count for nothing" in notes


def test_hopeless_people_are_flagged_and_the_rest_fitted(table):
    who = table["participant"]
    response = table["response"].mask(who == "p1").mask(who == "p2", 3.0).mask((who == "p3") & (table["trial"] > 4))
    result = ma.fit(table.assign(response=response), "two-rate")
    assert [flags.split(" (")[0] for flags in result.fits["flags"][:3]] == [
        "not fitted: no responses",
        "not fitted: every response is the same",
        "not fitted: too few responses",
    ]
    assert result.fits["converged"].tolist() == [False, False, False, True]
    assert result.comparison["n_participants"][0] == 1


def test_flags_name_bounds_instability_and_what_is_not_determined(table):
    assert ma.fit(table, "single-state", bounds={"b": (0, 0.01)}).fits["flags"].str.contains("b = 0.01").all()
    ringing = {"a_fast": 0.1, "b_fast": 0.9, "a_slow": 0.2, "b_slow": 0.8}
    assert ma.fit(table, "two-rate", fix=ringing).fits["flags"].str.contains("unstable").all()
    flags = ma.fit(table, "single-state", vary={"a": "phase"}, fix={"sd_state": 0.01}).fits["flags"]
    assert flags.str.contains(r"not determined by these data: a\[baseline\]").all()
    assert not ma.fit(table, "two-rate").fits["flags"].str.contains("unstable|no learning|not converged").any()


@pytest.mark.parametrize("method", ["ml", "ls"])
def test_noise_and_baseline_alone_show_no_learning(table, method):
    noise = table.assign(response=np.random.default_rng(0).normal(2, 4, len(table)))
    for result in (ma.fit(noise, method=method, sign="same"), ma.fit(table, method=method, trials=(1, 64))):
        assert result.fits["flags"].str.contains("no learning seen").all()
    assert all(fit.undetermined[key].all() for fit in result.fitted.fits for key in fit.learning)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "tworate"}, "Did you mean 'two-rate'"),
        ({"fix": {"b_fats": 0.1}}, "Did you mean 'b_fast'"),
        ({"fix": "b"}, "--fix takes NAME=VALUE"),
        ({"fix": {"a": 1.5}}, "bounds in single-state are 0 to 1"),
        ({"fix": {"a_fast": 0.9, "a_slow": 0.5}}, "needs a_slow ≥ a_fast"),
        ({"fix": {"b[clamp]": 0}}, "does not vary"),
        ({"fix": {"bias": 0}, "free": "bias"}, "both fixed and freed"),
        ({"bounds": {"a": "1:0"}}, "--bounds takes NAME=LOW:HIGH"),
        ({"vary": {"b": "phaze"}}, "Did you mean 'phase'"),
        ({"vary": {"b": "trial"}}, "limit is 120"),
        ({"method": "ls", "free": "sd_state"}, "0 under least squares"),
        ({"method": "ml", "group_mean": True}, "fitted by least squares"),
        ({"trials": "900-950"}, "trials run from 1 to 288"),
        ({"free": "break_length"}, "mark none"),
        ({"models": "generalization"}, "no column 'target'"),
        ({"models": ["two-rate", "two-rate"]}, "both called"),
        ({"replicates": 10}, "at least 19"),
        ({"cycle": 4, "trials": "65-240"}, "cycles run from 1 to 72"),
        ({"metod": "ls"}, "Did you mean 'method'"),
    ],
)
def test_refusals_name_the_cause(table, options, message):
    with pytest.raises(ma.InputError, match=message):
        ma.fit(table, **options)


def phases_of(*blocks, probes=()):
    drive = np.concatenate([np.broadcast_to(value, count) for count, value in blocks]).astype(float)
    feedback = np.where(np.isnan(drive) | np.isin(np.arange(len(drive)), probes), "clamp", "normal")
    phases = infer_phases(as_data(np.nan_to_num(drive), drive, feedback).table)
    return pd.Series(phases).value_counts(sort=False).tolist()


def test_phases_follow_blocks_and_ignore_probes_catch_trials_and_ramps():
    assert phases_of((30, 0), (80, 45), (40, 0), (80, 45), probes=range(3, 230, 6)) == [110, 40, 80]
    assert phases_of((64, 0), (160, 30), (16, -30), (48, np.nan)) == [224, 16, 48]
    assert phases_of((20, 0), (1, 15), (20, 0), (60, np.linspace(0.5, 30, 60)), (9, 30), (1, 0), (9, 30), (20, 0)) == [
        120,
        20,
    ]
    with pytest.raises(ma.InputError, match="--column phase="):
        phases_of(*[(20, 0), (20, 30)] * 4)


def test_each_groups_mean_curve_is_reported_apart():
    rates = {"a": 0.98, "b": [0.05] * 3 + [0.3] * 3, "sd_output": 1}
    table = ma.simulate("single-state", "rebound", set=rates, participants=6).table
    table["group"] = np.repeat(["slow", "quick"], 3 * 288)
    result = ma.fit(table, group_mean=True, intervals="bootstrap", replicates=19)
    found = result.summary.query("parameter == 'b'").set_index("group")["mean"]
    assert found.to_dict() == pytest.approx({"slow": 0.05, "quick": 0.3}, rel=0.1)
    assert "mean curve of each group" in str(result) and "lower" in str(result)
    assert "exceedance" not in result.comparison and "sd_measure" not in set(result.intervals["parameter"])


def test_under_a_clamp_the_plateau_and_time_constant_are_the_open_loops():
    clamp = ma.Paradigm("clamp", [ma.Block(20), ma.Block(400, feedback="clamp", clamp_error=15)])
    data = ma.simulate("single-state", clamp, set={"a": 0.97, "b": 0.045, "sd_output": 0.5})
    result = ma.fit(data, "single-state", intervals="profile", replicates=19)
    fit, plateau = result.fits.iloc[0], result.intervals.set_index("parameter").loc["asymptote_in_clamp"]
    assert 15 * fit["asymptote_in_clamp"] + fit["bias"] == pytest.approx(data.table["response"][-150:].mean(), rel=0.01)
    assert fit["time_constant_in_clamp"] == pytest.approx(1 / (1 - fit["a"]))
    assert plateau["lower"] < plateau["estimate"] < plateau["upper"] < 1.6
    assert "asymptote" not in fit


def test_a_mode_that_is_never_driven_is_not_determined():
    data = ma.simulate("single-state", "learning-curve", set={"a": 0.97, "b": 0.15, "sd_measure": 0.01})
    same = ma.fit(data, "two-rate", method="ls", bounds={"a_fast": (0.9699, 0.9701), "a_slow": (0.9699, 0.9701)})
    assert same.summary.set_index("parameter")["n_undetermined"].filter(regex="^(asym|time)").tolist() == [0, 1, 1]


def test_what_is_easily_mistaken_is_refused(table):
    plain = table.drop(columns=["simulated", "clamp_error", "phase"])
    with pytest.raises(ma.InputError, match="--clamp-when kind=clamp"):
        ma.fit(plain.rename(columns={"feedback": "kind"}))
    with pytest.raises(ma.InputError, match="Errors: --errors"):
        ma.fit(plain.assign(response=plain["perturbation"] - plain["response"]))
    with pytest.raises(ma.InputError, match="both 'young' and 'Young'"):
        ma.fit(plain.assign(group=np.repeat(["young", "Young"], 2 * 288)))
    with pytest.raises(ma.InputError, match="blank for participant p4"):
        ma.fit(plain.assign(sex=np.repeat(["f", "m", "m", None], 288)), contrast="sex")
    with pytest.raises(ma.InputError, match="group is blank for participant p4"):
        ma.fit(plain.assign(group=np.repeat(["a", "b", "b", None], 288)))
    with pytest.raises(ma.InputError, match="differ in their numbering"):
        shifted = plain.assign(trial=plain["trial"] + 100 * (plain["participant"] == "p1"))
        ma.fit(shifted, as_is=True, group_mean=True, trials="1-200")
    with pytest.raises(ma.InputError, match="in degrees"):
        ma.fit(plain.assign(perturbation=plain["perturbation"] / 30, response=plain["response"] / 30), preset="zarahn")
    with pytest.raises(ma.InputError, match="--column group=sex"):
        ma.fit(plain.assign(sex=np.repeat(["f", "m"], 2 * 288)), contrast="sex", pool=True)


@pytest.mark.parametrize(
    ("rates", "asymptote"),
    [((0.8, 0.2, 1, 0), 0.5), ((0.8, 0.2, 1, 0.01), 1), ((1, 0.2, 1, 0.1), 1), ((1, 0, 1, 0), 0), ((0, 0, 0, 0), 0)],
)
def test_the_asymptote_on_bounds_is_the_curves_limit(table, rates, asymptote):
    fits = ma.fit(table, "two-rate", fix=dict(zip(RATES, rates, strict=True))).fits
    assert fits["asymptote"][0] == pytest.approx(asymptote, abs=1e-12)
