from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import motoradapt as ma
from motoradapt.inference.fitting.preparation import prepare
from motoradapt.inference.options import EstimationOptions
from motoradapt.reporting.findings import Claim, Standing
from motoradapt.reporting.lettering import faults

BLOCKS = "20 at 0, 40 at 30, 10 dark"
LEARNER = {"a": 0.98, "b": (0.1, 0.3), "sd_output": 2}


def simulated(blocks=BLOCKS, count=6, seed=0, values=None, **options):
    rates = np.random.default_rng(seed).uniform(*LEARNER["b"], count)
    table = ma.simulate(
        "single-state", blocks, LEARNER | {"b": list(rates)} | (values or {}), count, seed, **options
    ).table
    return table.drop(columns="phase", errors="ignore")


def stacked(column, **tables):
    """A column of groups makes other people, and any other is within the same people."""
    renamed = {
        name: own.assign(participant=name + own["participant"]) if column == "group" else own
        for name, own in tables.items()
    }
    return pd.concat(own.assign(**{column: name}) for name, own in renamed.items()).sort_values(
        "participant", kind="stable"
    )


def by_hand(table, first, last, column="response", statistic="mean"):
    return (
        table[table["trial"].between(first, last)].groupby("participant", sort=False)[column].agg(statistic).to_numpy()
    )


def made(found, claim):
    return [each for each in found.findings if each.claim == claim and each.standing == Standing.ESTABLISHED]


def test_the_schedule_suggests_windows_and_the_trained_direction_is_positive():
    table = simulated(counterbalance=True, values={"bias": 3})
    found, sign = ma.describe(table), np.sign(by_hand(table, 30, 30, "perturbation"))
    spans = {"baseline": (11, 20), "early": (22, 30), "late": (51, 60), "aftereffect": (61, 63)}
    assert found.windows[["measure", "start", "stop"]].to_numpy().tolist() == [
        [name, *own] for name, own in spans.items()
    ]
    for name, span in spans.items():
        np.testing.assert_allclose(found.measures[name], sign * by_hand(table, *span))


@pytest.mark.parametrize(
    ("blocks", "windows"),
    [
        ("10 at 0, 30 at 30, 6 at -30, 20 clamped at 0", {"baseline": 1, "early": 12, "late": 31, "rebound": 57}),
        ("8 at 30, 2 dark", {"early": 2, "late": 5, "aftereffect": 9}),
        ("20 at 30, 20 at 0, 20 at 30", {"early": 2, "late": 11, "aftereffect": 21, "early_2": 42, "late_2": 51}),
    ],
)
def test_other_schedules_suggest_other_windows(blocks, windows):
    found = ma.describe(simulated(blocks))
    assert dict(zip(found.windows["measure"], found.windows["start"], strict=True)) == windows
    again = ma.describe(
        simulated(blocks), window=dict(zip(found.windows["measure"], found.windows["trials"], strict=True))
    )
    pd.testing.assert_frame_equal(again.measures, found.measures)


@pytest.mark.parametrize(
    ("written", "span"),
    [
        *[("23-27", (23, 27)), ("23 – 27", (23, 27)), ((23, 27), (23, 27)), (61, (61, 61)), ("last 4", (67, 70))],
        *[
            ("Adaptation: last 10", (51, 60)),
            ("adaptation:first 3", (21, 23)),
            ("washout:2-4", (62, 64)),
            ("washout", (61, 70)),
        ],
    ],
)
def test_ways_to_write_a_window(written, span):
    table = simulated()
    np.testing.assert_allclose(ma.describe(table, window={"x": written}).measures["x"], by_hand(table, *span))


def test_phases_of_the_data_follow_each_persons_own_schedule():
    groups = {
        name: ma.simulate("single-state", f"base: {n} at 0, turn: 30 at 30", LEARNER | {"b": 0.2}, 4, n).table
        for name, n in (("a", 10), ("b", 25))
    }
    found = ma.describe(stacked("group", **groups), window="x=turn:last 5")
    np.testing.assert_allclose(found.measures["x"], [*by_hand(groups["a"], 36, 40), *by_hand(groups["b"], 51, 55)])
    assert found.windows[["start", "stop"]].to_numpy().tolist() == [[26, 30]]
    assert not made(found, Claim.CURVES_DIFFER)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"window": "x=60-80"}, "run from 1 to 70"),
        ({"window": "x=washout:last 11"}, "run from 1 to 10"),
        ({"window": "x=wahsout"}, "Did you mean 'washout'"),
        ({"window": "x=13:17"}, "could be a range"),
        ({"window": "x=17-13"}, "holds no trials"),
        ({"window": ["x=1-2", "x=3-4"]}, "given twice"),
        ({"window": "group=1-2"}, "already names"),
        ({"window": "x=5", "statistic": "sd"}, "needs two values"),
        ({"measure": "x=lat/early"}, "Did you mean 'late'"),
        ({"measure": "x=__import__('os')"}, "not allowed"),
        ({"of": "feedback"}, "must hold numbers"),
        ({"by": "clamp_error"}, "needs 2 to"),
        ({"covariate": "perturbation"}, "one number per person"),
        ({"where": "trial>100"}, "No trial meets"),
        ({"of": "perturbation", "model": "single-state"}, "says nothing of 'perturbation'"),
    ],
)
def test_refusals(options, said):
    with pytest.raises(ma.InputError, match=said):
        ma.describe(simulated(), **options)


def test_a_window_is_not_guessed_where_trial_numbers_restart():
    table = simulated().drop(columns="simulated")
    table = table.assign(
        block=1 + (table["trial"] > 20), trial=np.where(table["trial"] > 20, table["trial"] - 20, table["trial"])
    )
    with pytest.raises(ma.InputError, match="all:2-5"):
        ma.describe(table, window="x=2-5")
    np.testing.assert_allclose(ma.describe(table, window="x=all:2-5").measures["x"], by_hand(simulated(), 2, 5))


def test_other_columns_are_neither_turned_nor_tested_against_zero():
    table = simulated(counterbalance=True)
    table["rt"] = np.random.default_rng(0).lognormal(6, 0.3, len(table))
    for column, statistic, theirs in (("rt", "median", "median"), ("response", "sd", "std")):
        found = ma.describe(table, of=column, statistic=statistic)
        np.testing.assert_allclose(found.measures["late"], by_hand(table, 51, 60, column, theirs))
        assert found.tests.query("factor == ''")["p_t"].isna().all() and not made(found, Claim.NOT_ZERO)


def test_a_derived_measure_is_not_correlated_with_its_parts():
    found = ma.describe(simulated(count=8), measure=["kept=100*aftereffect/late", "lost=100-kept"])
    np.testing.assert_allclose(
        found.measures["lost"], 100 - 100 * found.measures["aftereffect"] / found.measures["late"]
    )
    tested = found.correlations.dropna(subset="p").query("second == 'kept'")
    assert tested["first"].tolist() == ["early"]


def test_someone_without_a_window_is_named_and_left_out_of_only_the_tests_that_need_it():
    table = stacked("group", a=simulated(), b=simulated(seed=1))
    table.loc[(table["participant"] == "bp2") & (table["trial"] > 60), "response"] = np.nan
    found = ma.describe(table)
    tests = found.tests.query("group == 'b minus a'").set_index("measure")
    assert tests["n"].to_dict() == {"baseline": 12, "early": 12, "late": 12, "aftereffect": 11}
    assert "bp2" in tests.loc["aftereffect", "note"] and "bp2" in found.anova["note"][0] and found.anova["n"][0] == 11
    values = found.measures.groupby("group")["late"]
    welch = stats.ttest_ind(values.get_group("b"), values.get_group("a"), equal_var=False)
    assert tests.loc["late", ["t", "p_t", "lower", "upper"]].tolist() == pytest.approx(
        [*welch, *welch.confidence_interval()]
    )


@pytest.fixture(scope="module")
def two_days():
    days = {
        name: stacked("group", a=simulated(seed=k, values={"b": b}), b=simulated(seed=k + 1))
        for name, k, b in (("day1", 0, 0.05), ("day2", 2, 0.5))
    }
    table = stacked("session", **days)
    return days, ma.describe(
        table.assign(age=table["participant"].str[-1].astype(int)),
        covariate="age",
        reliability=True,
        model="single-state",
    )


def test_sessions_are_a_factor_within_people(two_days):
    days, found = two_days
    first, second = (by_hand(own, 22, 30) for own in days.values())
    np.testing.assert_allclose(found.measures[["early_session_day1", "early_session_day2"]].T, [first, second])
    row = found.tests.query("measure == 'early' and factor == 'session' and at == 'a'").iloc[0]
    assert row["p_t"] == pytest.approx(stats.ttest_rel(second[:6], first[:6]).pvalue)
    assert "group:window:session" in found.anova["effect"].tolist()
    assert any(each.about.get("term") == "group:session" for each in made(found, Claim.EFFECT))
    assert ma.describe(stacked("session", **days), window="x=22-30").measures[
        "x_session_day2"
    ].tolist() == pytest.approx(second)


def test_sequences_of_one_person_are_paired():
    table = stacked("group", left=simulated(), right=simulated(seed=1))
    found = ma.describe(table.assign(person=table["participant"].str[-2:]))
    row = found.tests.query("measure == 'late' and factor == 'group'").iloc[0]
    assert len(found.measures) == row["n"] == 6
    assert row["p_t"] == pytest.approx(
        stats.ttest_rel(found.measures["late_right"], found.measures["late_left"]).pvalue
    )


def test_a_folder_loads_as_it_was_and_runs_again(two_days, tmp_path, command):
    found = two_days[1]
    loaded = ma.load(found.save(tmp_path / "first"))
    assert repr(loaded) == repr(found)
    loaded.save(tmp_path / "second")
    assert (tmp_path / "second/report.html").read_bytes() == (tmp_path / "first/report.html").read_bytes()
    assert command("run", tmp_path / "second", "--no-report", "--out", tmp_path / "third")[0] == 0
    for name, table in found.tables.items():
        pd.testing.assert_frame_equal(getattr(ma.load(tmp_path / "third"), name), table, check_dtype=False)
    assert all("Simulated data" in path.read_text(encoding="utf-8") for path in tmp_path.glob("first/figures/*"))


@pytest.mark.parametrize("width", ["85mm", "180mm"])
def test_every_figure_fits_a_journal(two_days, width):
    for kind in ("curves", "summary", "exponentials", "correlations"):
        assert faults(two_days[1].plot(kind, width=width)) == []


def test_names_stay_text_and_columns_suit_spss(command, tmp_path):
    table = stacked("group", **{"=1+1": simulated(), "<b>$x$": simulated(seed=1)})
    table.assign(side=np.where(table["trial"] % 2, -22.5, 22.5)).to_csv(tmp_path / "a.csv", index=False)
    options = ["--window", "<i> 1=22-30", "--window", "2nd=51-60", "--by", "side", "--out", tmp_path / "out"]
    assert command("describe", tmp_path / "a.csv", *options)[0] == 0
    assert "<b>" not in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    measures = pd.read_csv(tmp_path / "out/measures.csv")
    assert list(measures)[2:6] == ["i_1_side_m22_5", "i_1_side_22_5", "x2nd_side_m22_5", "x2nd_side_22_5"]
    assert set(measures["group"]) == {"'=1+1", "<b>$x$"}


def test_a_model_is_told_what_it_misses():
    values = {"a_fast": 0.6, "b_fast": 0.25, "a_slow": 0.995, "b_slow": 0.04, "sd_output": 2}
    found = ma.describe(ma.simulate("two-rate", "rebound", values, 8), ["single-state", "two-rate"])
    missed = {(each.about["model"], each.about["measure"]) for each in made(found, Claim.UNEXPLAINED)}
    assert ("single-state", "rebound") in missed and not [own for own in missed if own[0] == "two-rate"]


def test_a_models_variability_is_taken_with_its_noise():
    found = ma.describe(simulated(count=8), "single-state", statistic="sd")
    assert found.explained.set_index("measure")["share"]["late"] == pytest.approx(1, abs=0.2)


def test_reliability_is_high_only_where_people_differ():
    alike, unlike = (
        ma.describe(
            simulated(count=40, values={"bias": list(np.linspace(-bias, bias, 40)), "b": 0.02}), reliability=True
        ).reliability
        for bias in (0, 15)
    )
    assert alike.set_index("parameter")["upper"]["baseline"] < 0.8 < unlike.set_index("parameter")["lower"]["baseline"]


def at_random(b, count=12, **values):
    errors = np.random.default_rng(0).choice([-8.0, -4, 0, 4, 8], 300)
    schedule = pd.DataFrame({"trial": np.arange(300) + 1, "perturbation": errors})
    return ma.simulate("single-state", schedule, {"a": 1, "b": b, "sd_output": 3} | values, count)


@pytest.mark.parametrize("form", ["next", "triplet"])
def test_the_change_after_an_error_by_a_slow_twin(form):
    data = at_random(0.3, 3)
    table = data.table.assign(break_before=data.table["trial"] == 100)
    table.loc[table["trial"] % 3 == 2, "feedback"] = "none"
    found, own = ma.describe(replace(data, table=table), single_trial=form, outliers="keep"), table[:300]
    y, error = own["response"].to_numpy(), own["perturbation"].to_numpy()
    trials = [n for n in range(form == "triplet", 299) if n % 3 != 1 and n != 98 and (n != 99 or form == "next")]
    change = np.array([y[n + 1] - y[n - (form == "triplet")] for n in trials])
    rows = found.single_trial.query("participant == 'p1'")
    np.testing.assert_allclose(rows["change"], [change[error[trials] == size].mean() for size in rows["error"]])
    regressors = [np.ones(len(trials)), error[trials], *[-y[trials]] * (form == "triplet")]
    slopes = np.linalg.lstsq(np.column_stack(regressors), change)[0][1:]
    np.testing.assert_allclose(found.measures.filter(like="sensitivity").iloc[0], slopes)


@pytest.mark.parametrize("form", [None, "next"])
def test_people_who_learn_nothing_have_no_sensitivity(form):
    found = ma.describe(at_random(0, 40, sd_state=0.5, a=0.9), single_trial=form, sign="same")
    assert found.measures.filter(like="sensitivity").mean().abs().max() < 0.03 and not made(found, Claim.NOT_ZERO)
    assert found.windows.empty and found.anova["effect"].tolist() == ["error"]


def test_a_fit_of_a_random_schedule_shows_change_against_error(tmp_path):
    result = ma.fit(at_random(0.3, 4), "single-state")
    drawn = {path.stem for path in result.save(tmp_path).glob("figures/*")}
    assert "single-trial" in drawn and not drawn & {"curves", "participants"}
    for figure in (result.plot(), result.plot("summary")):
        assert figure.axes[0].get_xlabel() == "Imposed error (°)"
    x, y = result.plot().axes[0].lines[-1].get_data()
    assert np.polyfit(x, y, 1)[0] == pytest.approx(0.3, abs=0.08)


def test_errors_of_many_sizes_are_binned_and_blocks_are_warned_of():
    schedule = pd.DataFrame({"trial": np.arange(300) + 1, "perturbation": np.random.default_rng(0).normal(0, 5, 300)})
    found = ma.describe(ma.simulate("single-state", schedule, {"b": 0.3, "sd_output": 1}, 4))
    assert found.single_trial["error"].nunique() == 9 and not found.account.warnings
    assert ma.describe(simulated(), single_trial="next").account.warnings


def test_one_person_is_measured_without_tests(tmp_path):
    found = ma.describe(simulated(count=1), "single-state", reliability=True)
    assert found.tests["p_t"].isna().all() and found.anova.empty and found.exponentials["rate"].notna().all()
    assert (found.save(tmp_path) / "report.html").exists()


def test_controls_who_were_never_perturbed_are_measured_on_the_same_trials():
    groups = {"a": simulated(), "control": simulated("60 at 0, 10 dark", seed=1)}
    found = ma.describe(stacked("group", **groups))
    np.testing.assert_allclose(found.measures["late"][6:], by_hand(groups["control"], 51, 60))
    assert found.anova["n"].tolist() == [12] * 3 and found.tests["note"].eq("").all()


def test_the_band_of_a_bin_is_the_standard_error_of_peoples_means_in_it():
    table = simulated(count=10)
    band = ma.describe(table).plot("curves", bin=10).axes[0].collections[0].get_paths()[0].vertices
    assert np.ptp(band[band[:, 0] == 55.5, 1]) == pytest.approx(2 * stats.sem(by_hand(table, 51, 60)))


def test_windows_grow_where_only_channel_trials_have_a_response():
    found = ma.describe(ma.simulate("two-rate", "force-field-rebound", {"sd_output": 0.05}, 5))
    assert found.measures[["baseline", "early", "late", "rebound"]].notna().all(axis=None)


def test_a_covariate_is_answered_for():
    table = simulated(count=12, values={"b": list(np.linspace(0.03, 0.3, 12))})
    ids = table["participant"].str[1:].astype(int)
    found = ma.describe(table.assign(age=80 - ids, shoe=ids * 7 % 5), covariate="age,shoe")
    assert "Yes: early learning (r = −0.9" in repr(found) and "No correlation was established" in repr(found)


def test_separate_fits_are_not_taken_to_test_the_size_of_a_clamp():
    table = stacked("group", **{f"g{size}": simulated(f"10 at 0, 30 clamped at {size}", 3, size) for size in (2, 4, 8)})
    for options, is_warned in (({}, True), ({"group_mean": True, "share": "all"}, False)):
        warnings = ma.fit(table, "single-state", **options).account.warnings
        assert any("--share all" in str(each) for each in warnings) == is_warned


def test_a_probe_on_the_first_trial_of_training_does_not_shift_a_curve():
    groups = {"a": simulated("20 at 0, 40 at 30"), "b": simulated("20 at 0, 1 dark, 39 at 30", seed=1)}
    assert ma.describe(stacked("group", **groups)).curves.groupby("group")["trial"].min().tolist() == [1, 1]


def test_one_who_stops_early_has_no_late_learning():
    table = simulated()
    stops = table["participant"].map({"p1": 35, "p2": 55}).fillna(99)
    found = ma.describe(table[table["trial"] <= stops], as_is=True)
    late = by_hand(table[table["trial"] <= stops], 51, 60)
    np.testing.assert_allclose(found.measures["late"], [np.nan, *late])
    assert found.correlations.query("second == 'late'")["p"].count() == 1


def test_a_probe_on_the_last_trial_of_training_is_no_aftereffect():
    table = simulated("10 at 0, 40 at 30, 6 at -30, 30 clamped at 0")
    is_probe = table["trial"].isin([20, 30, 40]) | ((table["trial"] == 50) & (table["participant"] == "p1"))
    found = ma.describe(table.assign(feedback=table["feedback"].mask(is_probe, "clamp"), clamp_error=0), as_is=True)
    assert "aftereffect" not in found.measures
    np.testing.assert_allclose(found.measures["rebound"], by_hand(table, 67, 86))


def test_washout_is_the_block_with_feedback_if_there_is_one():
    for blocks, start in (("20 at 30, 10 dark, 20 at 0", 31), ("20 at 30, 10 dark", 21), ("20 at 30, 20 at 0", 21)):
        assert ma.describe(simulated(blocks), window="w=washout").windows["start"].tolist() == [start]


def test_a_level_that_dwarfs_the_perturbation_is_not_turned_unasked():
    table = simulated("20 at 0, 40 at 0.25", values={"bias": 1, "sd_output": 0.03}, counterbalance=True)
    with pytest.raises(ma.InputError) as refusal:
        ma.describe(table, as_is=True)
    subtracted, kept = (ma.describe(table, as_is=True, **each.options) for each in refusal.value.questions[0].answers)
    assert subtracted.measures["late"].between(0.15, 0.3).all()
    assert kept.measures["baseline"].abs().between(0.9, 1.1).all()


def test_a_crossover_is_paired_by_treatment():
    table = stacked("session", **{"1": simulated(seed=1), "2": simulated(seed=2)})
    starts_on_drug = table["participant"].isin(["p1", "p2", "p3"])
    table["treatment"] = np.where(starts_on_drug == (table["session"] == "1"), "drug", "placebo")
    found = ma.describe(table, by="treatment")
    drug, placebo = (by_hand(table[table["treatment"] == name], 51, 60) for name in ("drug", "placebo"))
    test = found.tests.query("measure == 'late' and factor == 'treatment'").iloc[0]
    assert test["p_t"] == pytest.approx(stats.ttest_rel(drug, placebo).pvalue)
    assert found.anova["effect"].tolist() == ["window", "treatment", "window:treatment"]


def test_windows_can_name_sessions_and_are_placed_in_each():
    table = stacked("session", **{"1": simulated("10 at 0, 60 at 30"), "2": simulated("10 at 0, 30 at 30", seed=1)})
    late = ma.describe(table).windows.query("measure == 'late'")
    assert late[["condition", "start"]].to_numpy().tolist() == [["session 2", 31], ["session 1", 61]]
    found = ma.describe(table, window=["end=session 1:last 5", "start=session 2:1-5"], measure="lost=end-start")
    first, second = (table[table["session"] == day] for day in "12")
    np.testing.assert_allclose(found.measures["lost"], by_hand(first, 66, 70) - by_hand(second, 1, 5))


def test_a_plateau_or_a_decay_has_no_rate_of_learning():
    found = ma.describe(simulated("40 at 30, 30 at 0"), exponential=["1-40", "21-40", "41-70"])
    assert found.mean_exponentials["note"].str.contains("start near zero").tolist() == [False, True, True]
    assert found.exponentials.groupby("trials")["rate"].count().tolist() == [6, 0, 0]


@pytest.mark.parametrize("dark", [0, 0.5])
def test_the_slope_on_own_error_is_given_only_where_it_can_show_and_is_never_set_against_the_other(dark):
    random = np.random.default_rng(0)
    schedule = pd.DataFrame({"participant": "p", "perturbation": random.choice([-4.0, 0, 4], 400), "response": 0.0})
    schedule["feedback"] = np.where(random.random(400) < dark, "none", "normal")
    found = ma.describe(ma.simulate("single-state", schedule, {"a": 0.9, "b": 0.3, "sd_output": 3}, 8).table)
    assert ("own_sensitivity" in found.measures) == bool(dark)
    assert not found.tests["p_t"][found.tests["measure"].str.contains("own")].count()


def test_the_text_says_what_was_measured_and_the_methods_only_what_was_done():
    found = ma.describe(stacked("group", a=simulated(), b=simulated(seed=1)), statistic="sd")
    assert any("late SD" in str(answer) for answer in found.account.answers.values())
    assert found.clusters.empty and found.exponentials.empty
    methods = " ".join(ma.describe(simulated(count=2), reliability=True).account.methods)
    assert not any(word in methods for word in ("t tests", "variance", "jackknife", "Pearson", "reliability"))


def test_probes_at_an_edge_and_stopping_early_make_no_schedule_of_their_own():
    table = simulated("10 at 0, 30 at 30, 10 at 0")
    who, trial = table["participant"], table["trial"]
    table["feedback"] = table["feedback"].mask((who == "p1") & (trial == 11), "none")
    table["perturbation"] = table["perturbation"].mask((who == "p6") & (trial == 11), 0)
    study = prepare(ma.read(table[(who != "p2") | (trial < 25)], as_is=True), EstimationOptions())
    assert study.schedule.tolist() == [0, 0, 0, 0, 0, 1]


def as_gains(table):
    return table.assign(response=0.95 + table["response"] / 100, perturbation=table["perturbation"] / 10)


def test_a_saccades_gain_keeps_its_sign_and_is_not_tested_against_zero():
    table = as_gains(simulated("20 at 0, 40 at -30, 10 dark"))
    found = ma.describe(table, other_units=True)
    np.testing.assert_allclose(
        found.measures["late"], table.query("51 <= trial <= 60").groupby("participant")["response"].mean()
    )
    assert not made(found, Claim.NOT_ZERO) and "trained direction" not in " ".join(found.account.methods)


def test_gains_that_were_trained_both_ways_are_asked_about():
    table = as_gains(simulated(counterbalance=True))
    with pytest.raises(ma.InputError) as refusal:
        ma.describe(table, other_units=True)
    found = ma.describe(table, other_units=True, **refusal.value.questions[0].answers[0].options)
    assert found.measures["late"].between(0.2, 0.3).all()


def test_probes_that_open_the_second_day_are_no_baseline():
    table = simulated("20 at 0, 40 at 30, 5 dark, 40 at 30")
    found = ma.describe(table.assign(session=1 + (table["trial"] > 60))).values.groupby(["measure", "session"])["value"]
    assert [key for key in found.groups if key[0] in ("baseline", "retained")] == [("baseline", "1"), ("retained", "2")]
    np.testing.assert_allclose(found.get_group(("retained", "2")), by_hand(table, 61, 63))


def test_implicit_learning_is_the_hand_less_the_aim_in_the_trained_direction():
    table = ma.simulate("competition", "aim-reports", {"sd_output": 2, "sd_aim": 2}, 4, counterbalance=True).table
    hand, aim, implicit = (
        ma.describe(table, of=of, window="w=101-110", where="not blank(aim)").measures["w"]
        for of in ("response", "aim", "implicit")
    )
    np.testing.assert_allclose(implicit, hand - aim)
    assert (implicit > 3).all()


@pytest.mark.parametrize("rates", [[0.2] * 11 + [0], np.linspace(0, 0.06, 12)], ids=["one", "all"])
def test_a_correlation_that_one_non_learner_makes_is_said_to(rates):
    found = ma.describe(simulated(count=12, values={"b": list(rates), "sd_output": 1}))
    row, rest = found.correlations.iloc[0], found.measures.iloc[:11]
    is_one = rates[0] == 0.2
    assert row["p_adjusted"] < 0.05 and ("due to p12 alone" in repr(found)) == is_one
    if is_one:
        assert float(row["note"].split()[2].replace("−", "-")) == pytest.approx(
            rest["early"].corr(rest["late"]), abs=0.005
        )


def test_one_patient_is_tested_as_by_a_t_test_with_the_controls_variance():
    table = stacked("group", control=simulated(count=9), patient=simulated(count=1, seed=1, values={"b": 0.02}))
    found = ma.describe(table)
    row, late = found.tests.query("measure == 'late' and factor == 'group'").iloc[0], found.measures["late"]
    theirs = stats.ttest_ind(late[9:], late[:9])
    assert [row["t"], row["df"], row["p_t"]] == pytest.approx([theirs.statistic, 8, theirs.pvalue])
    assert "Crawford" in " ".join(found.account.methods)


@pytest.mark.parametrize("fall", [0, 12])
def test_dark_probes_count_as_learning_unless_the_hand_falls_back_on_them(fall):
    table = simulated("20 at 0, 12 times (4 at 30, 1 dark), 4 at 30")
    table["response"] -= fall * (table["feedback"] == "none")
    counted = table[table["feedback"] == "normal"] if fall else table
    late = counted.groupby("participant")["response"].apply(lambda own: own.tail(10).mean())
    found = ma.describe(table)
    np.testing.assert_allclose(found.measures["late"], late)
    assert ("fell back" in " ".join(found.account.methods)) == bool(fall)


@pytest.mark.parametrize("training", ["40 at 30", "40 ramping to 30"])
def test_groups_that_met_other_perturbations_in_a_window_are_said_to(training):
    found = ma.describe(stacked("group", a=simulated(), b=simulated(f"20 at 0, {training}, 10 dark", seed=1)))
    assert ("different perturbations in the windows of early" in repr(found)) == ("ramping" in training)


def test_a_correlation_that_biases_make_is_said_to():
    found = ma.describe(simulated(count=12, values={"b": 0.2, "bias": list(np.linspace(-6, 6, 12))}))
    assert found.correlations["rests_on"][0] == "the baseline" and "due to the baseline" in repr(found)
