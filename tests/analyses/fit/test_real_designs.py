"""Designs that labs really run, where two features meet."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import motoradapt as ma
from motoradapt.inference.statistics.contrasts import contrast

LEARNER = {"a": 0.98, "b": 0.15, "sd_output": 3}


def warned(result, words):
    return any(words in str(each) for each in result.account.warnings)


@pytest.mark.parametrize(("b", "is_warned"), [(0.15, True), (0.005, False)])
def test_fast_learners_in_cycles_are_learners_and_are_told_what_cycles_hide(b, is_warned):
    data = ma.simulate("single-state", "40 at 0, 120 at 30, 40 dark", LEARNER | {"a": 0.995, "b": b}, 8)
    result = ma.fit(data.table, "single-state", cycle=8)
    assert not result.flags["flag"].str.contains("learning").any()
    assert warned(result, "first perturbed cycle") == is_warned


def test_the_first_channel_after_a_reversal_is_not_wild():
    learner = {"a_fast": 0.6, "b_fast": 0.3, "a_slow": 0.992, "b_slow": 0.03, "sd_output": 0.05}
    blocks = "6 times (4 at 0, 1 clamped at 0), 30 times (4 at 1, 1 clamped at 0), 20 at -1, 30 clamped at 0"
    table = ma.simulate("two-rate", blocks, learner, 12).table
    result = ma.fit(table.assign(response=table["response"].where(table["feedback"] == "clamp")), "single-state")
    assert not result.trials["excluded"].any()


def test_a_time_constant_that_outlasts_the_record_has_no_mean():
    data = ma.simulate("single-state", "10 at 0, 40 clamped at 15", {"a": 0.999, "b": 0.03, "sd_output": 2}, 12)
    row = ma.fit(data, "single-state").summary.set_index("parameter").filter(like="time_constant", axis=0).iloc[0]
    assert np.isnan(row["mean"]) and row["n_undetermined"] > 6


def test_five_people_a_group_can_differ_and_like_groups_do_so_no_more_often():
    random = np.random.default_rng(0)
    first, second = random.normal(size=(2, 5))
    welch = stats.ttest_ind(first, second + 9, equal_var=False).pvalue
    assert contrast(first, second + 9, False, random)["p"] == pytest.approx(welch)
    assert np.mean([contrast(*random.normal(size=(2, 3)), False, random)["p"] < 0.05 for _ in range(600)]) < 0.06


def test_mean_curves_name_someone_who_does_not_learn():
    data = ma.simulate("single-state", "20 at 0, 60 at 30, 20 at 0", LEARNER | {"b": [0.2] * 5 + [0]}, 6)
    assert warned(ma.fit(data, "single-state", group_mean=True), "No learning was seen in 1 participant (p6)")
    assert not warned(ma.fit(data.table.query("participant != 'p6'"), "single-state", group_mean=True), "No learning")


def test_a_paper_counts_people_once_and_says_what_its_phases_are():
    table = ma.simulate("single-state", "20 at 0, 40 at 30, 40 at 0, 40 at 30", LEARNER, 6).table
    table = table.drop(columns="phase", errors="ignore").assign(person=pd.factorize(table["participant"])[0] // 2)
    result = ma.fit(table, "single-state", vary="b=phase", column="participant=participant")
    methods = " ".join(result.account.methods)
    assert "6 sequences of 3 simulated participants" in methods and "2 is trials 61 to 100" in methods


def test_savings_in_cycles_is_no_head_start_and_a_dropout_has_no_late_learning():
    values = LEARNER | {"b[readaptation]": 0.4}
    table = ma.simulate(
        "single-state-vp",
        "baseline: 20 at 0, adaptation: 60 at 30, washout: 80 at 0, readaptation: 60 at 30",
        values,
        10,
    ).table
    tests = ma.savings(table, cycle=5, no_models=True).tests.set_index("measure")
    assert tests["p_adjusted"]["head_start"] > 0.05 > tests["p_adjusted"]["savings_rate"]
    found = ma.savings(table.query("participant != 'p1' or trial < 40"), no_models=True, as_is=True)
    assert found.measures["late_learning"].isna().tolist() == [True] + [False] * 9


def test_responses_in_other_units_give_the_same_rates_or_a_refusal():
    table = ma.simulate("single-state", "20 at 0, 60 at 30, 60 dark", LEARNER, 3).table.drop(columns="simulated")
    table["response"] /= 40
    found = ma.fit(table, "single-state", other_units=True, sign="same").fits[["a", "b", "scale"]].mean()
    assert found.tolist() == pytest.approx([0.98, 0.15, 1 / 40], rel=0.15)
    with pytest.raises(ma.InputError, match="--perturbation-scale"):
        ma.fit(table.query("trial <= 80"), "single-state", other_units=True, sign="same")


@pytest.mark.parametrize("vary", [(), "b=session"])
def test_sessions_that_share_their_rates_are_said_to_be_untested(vary):
    table = ma.simulate("single-state", "20 at 0, 40 at 30, 40 at 0, 40 at 30", LEARNER, 4).table
    result = ma.fit(table.assign(session=1 + (table["trial"] > 90)), "single-state", vary=vary)
    told = str(result.account.answers["Does session matter?"])
    assert ("No test was made" in told) == (not vary)


@pytest.mark.parametrize("size", [5, 30])
def test_rates_are_compared_between_sizes_of_error_with_a_caveat(size):
    tables = [ma.simulate("single-state", f"20 at 0, 60 at {each}", LEARNER, 4).table for each in (size, 30)]
    table = pd.concat(
        own.assign(group=name, participant=name + own["participant"]) for name, own in zip("ab", tables, strict=True)
    )
    assert warned(ma.fit(table, "single-state"), "errors of different sizes (5° to 30°)") == (size == 5)


def test_the_methods_say_which_rows_were_not_used():
    table = ma.simulate("single-state", "30 at 0, 60 at 30", LEARNER, 4).table
    methods = " ".join(ma.describe(table, drop_when="trial<=5", select="participant!=p2").account.methods)
    assert "trial<=5 were dropped" in methods and "participant!=p2" in methods


def test_a_block_of_the_other_hand_is_measured_drawn_and_checked():
    right, left = (ma.simulate("single-state", line, LEARNER, 12).table for line in ("20 at 0, 120 at 30", "50 at 30"))
    table = pd.concat([right.assign(hand="R"), left.assign(hand="L", trial=left["trial"] + 140)])
    table = table.sort_values(["participant", "trial"]).drop(columns="phase")
    assert warned(ma.fit(table, "single-state"), "on trials 141 to 150")
    found, first = ma.describe(table), table[table["trial"].between(141, 143)]
    assert found.measures["transfer"].mean() == pytest.approx(first["response"].mean())
    assert found.curves.set_index("trial")["mean"][141:].notna().all()


def test_pooling_withholds_a_washouts_rates_and_still_asks_whether_groups_differ_in_savings():
    def group(name, later):
        line = "first: 20 at 0, first: 60 at 30, washout: 60 at 0, again: 60 at 30"
        values = {"a": 0.98, "b[first]": 0.1, "b[washout]": 0.1, "b[again]": later, "sd_output": 3}
        table = ma.simulate("single-state-vp", line, values, 8, seed=len(name)).table
        return table.assign(group=name, participant=name + table["participant"])

    table = pd.concat([group("saving", 0.25), group("not", 0.1)])
    result = ma.fit(table, "single-state-vp", pool=True, formula="group * phase")
    assert result.estimates.query("parameter == 'b[washout]'")["estimate"].isna().all()
    assert result.effects.query("parameter == 'b' and term == 'group:phase'")["p_adjusted"].iloc[0] < 0.01
    assert "averaged over the groups" in str(result.account.answers["Does phase matter?"])


def dual_adaptation(count=6):
    cue = np.concatenate([np.random.default_rng(k).permutation([1, 1, -1, -1]) for k in range(50)])
    schedule = {"perturbation": 30 * cue * (np.arange(200) >= 20), "context": np.where(cue > 0, "red", "blue")}
    return ma.simulate("contexts", schedule, {"b_slow": 0.08, "sd_output": 2}, count, counterbalance=True).table


def test_opposed_contexts_are_each_turned_and_never_merged_unasked():
    table = dual_adaptation()
    late = table[table["trial"] > 190]
    assert ma.describe(table).measures["late"].mean() == pytest.approx(
        (late["response"] * np.sign(late["perturbation"])).mean()
    )
    with pytest.raises(ma.InputError) as refusal:
        ma.fit(table)
    result = ma.fit(table, **refusal.value.questions[0].answers[0].options)
    assert not warned(result, "took them as one") and not warned(result, "missed")
    assert result.plot().axes[0].lines[-1].get_ydata()[-20:].min() > 20
    assert warned(ma.fit(table, "single-state"), "took them as one")


def test_controls_are_turned_with_the_others_so_that_a_shared_drift_cancels():
    tables = [ma.simulate("single-state", f"20 at 0, 60 at {size}", LEARNER, 6).table for size in (-30, 0)]
    table = pd.concat(
        own.assign(group=name, participant=name + own["participant"]) for name, own in zip("ab", tables, strict=True)
    )

    def difference(drift):
        found = ma.describe(table.assign(response=table["response"] + drift * table["trial"]))
        return found.tests.query("measure == 'late' and factor == 'group'")["mean"].item()

    assert difference(-0.05) == pytest.approx(difference(0))
    assert warned(ma.fit(table), "Nothing perturbed 6") and not warned(ma.fit(tables[0]), "Nothing perturbed")


@pytest.mark.parametrize("offset", [0, 6])
def test_words_with_offsets_of_their_own_are_asked_about_and_hertz_are_no_degrees(offset):
    table = ma.simulate("single-state", "45 at 0, 60 at 30", LEARNER, 6).table
    word = np.concatenate([np.random.default_rng(k).permutation(3) for k in range(len(table) // 3)])
    cells = table[["participant", "trial", "perturbation"]].assign(word=word, F1_hz=table["response"] + offset * word)
    options = {"column": {"response": "F1_hz"}}
    if offset:
        with pytest.raises(ma.InputError) as refusal:
            ma.read(cells, **options)
        options = refusal.value.questions[0].answers[0].options
    result = ma.fit(cells, "single-state", **options)
    assert result.fits["b"].mean() == pytest.approx(0.15, abs=0.02)
    assert "°" not in repr(result) and result.plot().axes[0].get_ylabel() == "Adaptation (Hz)"


def test_errors_in_another_unit_are_not_described_as_adaptation():
    table = ma.simulate("single-state", "20 at 0, 60 at 30", LEARNER, 4).table
    errors = table.assign(error=(table["perturbation"] - table["response"]) / 100).drop(columns="response")
    with pytest.raises(ma.InputError, match="--perturbation-scale"):
        ma.describe(errors, other_units=True)
    late = ma.describe(errors, perturbation_scale=0.01).measures["late"]
    np.testing.assert_allclose(100 * late, ma.describe(table).measures["late"])


def test_describe_fits_the_factor_between_units_for_a_variant_too():
    table = ma.simulate("single-state", "20 at 0, 60 at 30, 60 dark", LEARNER, 3).table.drop(columns="simulated")
    table["response"] /= 40
    fits = ma.describe(table, variant="own=single-state", other_units=True, sign="same").fits
    assert fits[["b", "scale"]].mean().tolist() == pytest.approx([0.15, 1 / 40], rel=0.15)
