"""What the default allows for, whom it is allowed for, and that it leaves the rates right."""

import numpy as np
import pandas as pd
import pytest
from people import KINDS, RATES, simulate_people
from twins import dense_gaussian, parallel

import motoradapt as ma

CLAMPED = ma.Paradigm("clamped", [ma.Block(10, feedback="none"), ma.Block(60, feedback="clamp", clamp_error=10)])
ONE = {"a": 0.95, "b": 0.15, "sd_state": 0.3, "sd_output": 2}


@pytest.fixture(scope="module")
def untidy():
    return simulate_people(3, 0, **KINDS["all together"])[0]


def added(result):
    """The nuisance parameters that each participant's last model has beyond the classic ones."""
    found = [None] * len(result.fitted.study.participants)
    for cohort in result.fitted.fits[-1].cohorts:
        for person in cohort.people:
            keys = cohort.problem.space.keys
            found[person] = {key.name for key in keys if key.name in cohort.variant.implied}
    return found


@pytest.mark.parametrize("kind", ["unseen noise", "offsets, fixed order", "all together"])
def test_the_fast_rate_is_right_where_the_classic_model_is_not(kind):
    table, truth = simulate_people(100, 1, **KINDS[kind])
    ours, classic = (ma.fit(table, "two-rate", preset=preset).fits for preset in (None, "classic"))
    assert (ours["b_fast"] / truth["b_fast"]).median() == pytest.approx(1, abs=0.09)
    errors = [np.abs(fits[list(RATES)] - truth[list(RATES)]).mean() for fits in (ours, classic)]
    assert errors[0]["b_fast"] < 0.9 * errors[1]["b_fast"]


def test_the_likelihood_with_every_addition_is_the_dense_gaussians(untidy):
    one = untidy[untidy["participant"] == "p1"]
    fit = ma.fit(one, "two-rate", fix={"break_length": 7}, outliers="keep").fits.iloc[0]
    offsets = fit[[f"bias[{target:g}]" for target in one["target"]]].to_numpy(dtype=float)
    values = fit.to_dict() | {"bias": 0, "break_length": 7}
    twin = dense_gaussian(one.assign(response=one["response"] - offsets), *parallel(values), values)
    assert fit["log_likelihood"] == pytest.approx(twin.log_likelihood, abs=1e-7)
    assert fit["bias"] == pytest.approx(offsets.mean())
    assert fit["n_parameters"] == 4 + 8 + 3


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"sd_measure", "break_length", "bias"}),
        ({"method": "ls"}, {"break_length", "bias"}),
        ({"preset": "classic"}, set()),
        ({"fix": {"sd_output": 5}}, {"break_length", "bias"}),
        ({"fix": {"bias": 0, "break_length": 0}}, {"sd_measure"}),
        ({"group_mean": True}, {"break_length", "bias"}),
    ],
)
def test_options_decide_what_is_added_and_the_notes_say_so(untidy, options, expected):
    result = ma.fit(untidy, "single-state", **options)
    assert all(own == expected for own in added(result))
    notes = " ".join(result.notes)
    words = {"sd_measure": "not seen", "break_length": "forgetting in breaks (", "bias": "each recurring target"}
    assert {name for name, said in words.items() if said in notes} == expected


def test_fixing_everything_only_evaluates(untidy):
    assert (ma.fit(untidy, "single-state", fix=ONE | {"bias": 0}).fits["n_parameters"] == 0).all()


def test_each_person_gets_what_their_own_design_determines(untidy):
    who, trial = untidy["participant"], untidy["trial"]
    table = untidy.assign(
        break_before=untidy["break_before"] & ((who != "p1") | (trial <= 64)),
        target=untidy["target"].mask(who == "p2", trial * 1.0),
        response=untidy["response"].where((who != "p3") | (untidy["feedback"] == "clamp")),
    )
    result = ma.fit(table, "single-state", sign="same")
    assert added(result) == [{"sd_measure", "bias"}, {"sd_measure", "break_length"}, {"break_length", "bias"}]
    alone = ma.fit(table[who == "p2"], "single-state", sign="same").fits
    assert alone["log_likelihood"][0] == result.fits["log_likelihood"][1]


def test_rare_and_blank_targets_share_one_bias(untidy):
    target = untidy["target"].mask(untidy["trial"] == 100, 7.0).mask(untidy["trial"] == 101)
    fits = ma.fit(untidy.assign(target=target), "single-state").fits
    assert list(fits.filter(like="bias[")) == [*(f"bias[{45 * i}]" for i in range(8)), "bias[other]"]


def test_without_a_baseline_at_each_target_generalization_is_not_taken_for_offsets():
    probes = ma.Block(40, target=[0, 45, 90, 135], feedback="none")
    for baseline, expected in (([probes], True), ([], False)):
        design = ma.Paradigm("probed", [*baseline, ma.Block(12, target=0), ma.Block(60, 30, target=0), probes])
        result = ma.fit(ma.simulate("generalization", design, ONE), "generalization")
        assert ("bias" in added(result)[0]) is expected


def test_unseen_noise_is_not_added_where_no_noise_is_seen():
    assert added(ma.fit(ma.simulate("single-state", CLAMPED, ONE), "single-state")) == [set()]


def test_a_mean_curve_of_shuffled_targets_has_one_bias():
    table = simulate_people(4, 0, **KINDS["offsets, shuffled"])[0]
    assert added(ma.fit(table, "two-rate", group_mean=True)) == [set()]


def test_a_model_that_defines_no_break_is_still_fitted(untidy):
    coupled = ma.Model(
        "coupled", ["u", "v"], [ma.learning_rate("b")], lambda x, p, t: x.v, lambda x, e, p, t: [p.b * e, x.u + x.v]
    )
    assert "breaks, which count for nothing in coupled" in " ".join(ma.fit(untidy, coupled).notes)


def test_a_study_with_every_addition_can_be_recovered_from_its_folder(untidy, tmp_path):
    folder = ma.fit(untidy, "single-state").save(tmp_path, report=False)
    found = ma.recover(folder, studies=1).parameters
    assert {"b", "sd_measure", "break_length", "bias[45]"} <= set(found["parameter"])


def test_a_rate_for_trials_without_feedback_is_not_fitted_counted_or_tested():
    blocks = [ma.Block(10, phase="on"), ma.Block(60, 30, phase="on"), ma.Block(30, phase="dark", feedback="none")]
    data = ma.simulate("single-state", ma.Paradigm("dark", blocks), ONE, participants=5)
    result = ma.fit(data, ["single-state"], variant="varied=single-state vary b=phase")
    plain, varied = (result.fits.query("model == @name") for name in ("single-state", "varied"))
    assert "b[dark]" not in varied and "asymptote[dark]" not in varied
    assert varied["aic"].to_numpy() == pytest.approx(plain["aic"].to_numpy(), abs=1e-6)
    assert result.contrasts.empty
    assert "not fitted: b[dark]" in " ".join(result.notes)


def test_a_cap_that_only_sometimes_acts_is_not_idle():
    data = ma.simulate("saturating", "washout", {"cap": 100, "sd_output": 2})
    assert "cap" in ma.fit(data, "saturating").fits


def test_a_fixed_level_is_not_tested():
    data = ma.simulate("single-state", "washout", ONE, participants=5)
    tests = ma.fit(data, "single-state", vary={"b": "phase"}, fix={"b[washout]": 0.5}).contrasts.query(
        "parameter == 'b'"
    )
    assert len(tests) and "washout" not in {*tests["first"], *tests["second"]}


def two_groups(seed=0, **values):
    return pd.concat(simulate_people(8, seed + i, group=name, **values)[0] for i, name in enumerate("AB"))


def test_nuisance_parameters_stay_out_of_headlines_and_corrections(tmp_path):
    result = ma.fit(two_groups(offsets=3), "two-rate")
    tests = result.contrasts.set_index("parameter")
    nuisance = ["bias", "sd_state", "sd_output", "sd_measure"]
    assert tests.loc[nuisance, "p_adjusted"].isna().all() and not tests.index.str.startswith("bias[").any()
    family = tests.drop(index=nuisance).dropna(subset="p")
    assert family["p_adjusted"].min() == pytest.approx(min(1, len(family) * family["p"].min()))
    headline = repr(result).split("Data and decisions")[0]
    latex = (result.save(tmp_path, report=False) / "tables/summary.tex").read_text("utf-8")
    assert "b_fast" in headline and "sd_" not in headline and "sd\\_" not in latex


def test_an_estimate_that_an_ordering_pins_is_not_tested_until_it_is_unordered():
    table = two_groups(a_fast=0.3, b_fast=0.04, a_slow=0.98, b_slow=0.25, sd_output=1, sd_state=0.1)
    ordered, unordered = (ma.fit(table, "two-rate", unordered=freed) for freed in (False, True))
    notes = [each.contrasts.set_index("parameter")["note"]["b_slow"] for each in (ordered, unordered)]
    assert notes[0].startswith("not tested") and "pinned" in notes[0] and "pinned" not in notes[1]
    assert unordered.fits["b_slow"].median() == pytest.approx(0.25, abs=0.02)
    assert (unordered.fits["a_fast"] <= unordered.fits["a_slow"]).all()
    assert (unordered.fits["log_likelihood"] >= ordered.fits["log_likelihood"] - 1e-6).all()


def test_unordered_processes_that_cannot_swap_names_are_free(untidy):
    fits = ma.fit(untidy, "two-rate", unordered=True, fix={"a_slow": 0.6}).fits
    assert (fits["a_fast"] > 0.9).all()


def test_slow_retention_has_its_caveat_only_where_breaks_leave_it_open():
    table = simulate_people(12, 1, **KINDS["all together"])[0]
    assert "a_slow may be too near 1" in repr(ma.fit(table, "two-rate"))
    for options in ({"pool": True}, {"share": "break_length"}, {"fix": {"break_length": 15}}, {"group_mean": True}):
        assert "too near 1" not in repr(ma.fit(table, "two-rate", **options))
    assert "too near 1" not in repr(ma.fit(simulate_people(12, 1)[0], "two-rate"))
