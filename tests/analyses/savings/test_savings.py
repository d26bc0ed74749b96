from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import motoradapt as ma
from motoradapt.reporting.findings import Claim, Standing

pytestmark = pytest.mark.usefixtures("in_shell")

TWO_RATE = {"a_fast": 0.59, "b_fast": 0.21, "a_slow": 0.992, "b_slow": 0.02}
SAVER = {"a": 0.99, "b": 0.1, "b[washout]": 0.3, "b[readaptation]": 0.35, "sd_output": 3}
THESIS_FIT = {"a_fast": 0.611, "b_fast": 0.275, "a_slow": 0.992, "b_slow": 0.019}


def measured(*arguments, **options):
    return ma.savings(ma.simulate(*arguments, **options), no_models=True)


def in_groups(**groups):
    tables = [d.table.assign(group=name, participant=name + d.table["participant"]) for name, d in groups.items()]
    return replace(next(iter(groups.values())), table=pd.concat(tables, ignore_index=True))


@pytest.mark.parametrize(
    ("paradigm", "rates"), [("counterperturbation", [-0.315, -0.805]), ("washout", [-0.315, -0.522])]
)
def test_rate_constants_of_the_two_rate_model(paradigm, rates):
    assert measured("two-rate", paradigm, TWO_RATE).exposures["rate"].round(3).tolist() == rates


def test_a_single_state_measured_by_hand_whichever_way_it_is_trained():
    a, b = 0.95, 0.2
    found = measured("single-state", "washout", {"a": a, "b": b, "bias": 4}, 2, counterbalance=True)
    curve = 45 * b / (1 - a + b) * (1 - (a - b) ** np.arange(81))
    np.testing.assert_allclose(found.exposures["rate"], np.log(a - b), rtol=1e-6)
    assert found.exposures["first_trial"].tolist() == [41, 161] * 2
    for _, first in found.exposures[found.exposures["exposure"] == 1].iterrows():
        expected = [curve[-1], 45 - curve[-1], np.polyfit(range(5), curve[:5], 1)[0], curve[10], curve[1:10].mean()]
        assert first[["amplitude", "offset", "slope", "gain", "early"]].tolist() == pytest.approx(expected, rel=1e-5)
    np.testing.assert_allclose(found.measures["late_learning"], curve[70:80].mean())
    np.testing.assert_allclose(found.measures["aftereffect"], curve[80] * np.mean((a - b) ** np.arange(3)))
    np.testing.assert_allclose(found.measures["savings_rate"], 0, atol=1e-6)


@pytest.fixture(scope="module")
def savers():
    return ma.savings(ma.simulate("single-state-vp", "washout", SAVER, 10), ["single-state", "single-state-vp"])


def test_the_tests_are_the_paired_ones(savers):
    rates = savers.exposures.query("source == 'observed'").pivot(index="participant", columns="exposure", values="rate")
    row = savers.tests.set_index("measure").loc["savings_rate"]
    paired = stats.ttest_rel(rates[1], rates[2])
    expected = [
        paired.statistic,
        paired.pvalue,
        *paired.confidence_interval(),
        stats.wilcoxon(rates[1], rates[2]).pvalue,
    ]
    assert row[["t", "p_t", "lower", "upper", "p_rank"]].tolist() == pytest.approx(expected)


def test_only_the_model_that_made_the_savings_explains_it(savers):
    share = savers.explained.set_index(["measure", "model"])["share"]
    assert share["rate", "single-state"] == pytest.approx(0, abs=1e-5)
    assert share[:, "single-state-vp"][["rate", "early"]].tolist() == pytest.approx([1, 1], abs=0.15)


def test_the_folder_says_that_it_is_simulated(savers, tmp_path):
    savers.save(tmp_path)
    assert "(simulated data)" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(pd.read_csv(path)["simulated"].all() for path in tmp_path.glob("*.csv"))
    assert all("Simulated data" in path.read_text(encoding="utf-8") for path in tmp_path.glob("figures/*.svg"))
    assert {path.stem for path in tmp_path.glob("figures/*")} == {"learning", "rate-constants", "reading", "measures"}


def test_rebound_among_probes_and_missing_responses():
    data = ma.simulate("two-rate", "force-field-rebound", THESIS_FIT)
    found, clamp = ma.savings(data), data.table["response"].to_numpy()[-95:]
    assert found.measures.loc[0, "rebound"] == pytest.approx(clamp[10:30].mean())
    assert found.measures.loc[0, "rebound_rise"] == pytest.approx(clamp[10:30].mean() - clamp[:3].mean())
    assert len(found.exposures) == 1 and found.fits.empty and "savings_rate" not in found.measures


def test_transfer_is_compared_between_groups_and_with_controls(tmp_path):
    values = THESIS_FIT | {"transfer_fast": 1, "transfer_slow": 0, "sd_output": 0.03}
    names = ("short-sudden", "long-gradual", "short-control")
    data = in_groups(
        **{n: ma.simulate("two-rate-interlimb", f"transfer-{n}", values, 12, i) for i, n in enumerate(names)}
    )
    found = ma.savings(data)
    tests = found.tests.query("measure == 'transfer'").set_index("group")
    assert tests["mean"][list(names)].tolist() == pytest.approx([0.365, 0.220, 0], abs=0.035)
    by_group = found.measures.groupby("group")["transfer"]
    welch = stats.ttest_ind(by_group.get_group(names[1]), by_group.get_group(names[0]), equal_var=False)
    assert tests.loc["long-gradual minus short-sudden", "p_t"] == pytest.approx(welch.pvalue)
    gradual = found.exposures[found.exposures["participant"].str.contains("gradual")]
    assert gradual["rate"].isna().all() and gradual["flags"].str.contains("changes size").all()


def test_mean_and_variance_at_an_untrained_target():
    data = ma.simulate("generalization", "force-field", {"b": 0.1, "sd_output": 0.05}, 30)
    random, table = np.random.default_rng(0), data.table
    on_return = (table["target"] == 270) & (table["phase"] == "adaptation")
    table.loc[on_return, "response"] += 0.02 + random.normal(0, 0.05, on_return.sum())
    tests = ma.savings(data, outliers="keep").tests.set_index("measure")["mean"]
    assert tests["mean_change[180]"] == pytest.approx(0.02, abs=0.004)
    assert tests["log_variance_ratio[180]"] == pytest.approx(np.log(2), abs=0.1)


def test_unequal_counts_do_not_pass_for_a_change_in_variance():
    blocks = [ma.Block(8, target=[0, 90]), ma.Block(80, [30, 0], target=[0, 90], feedback=["normal", "none"])]
    data = ma.simulate("generalization", ma.Paradigm("few", blocks), {"width": 10, "sd_output": 1}, 400)
    row = ma.savings(data, outliers="keep").tests.set_index("measure").loc["log_variance_ratio[90]"]
    assert abs(row["mean"]) < 0.15  # the plain log ratio is biased by 0.34


def test_notes_say_what_clouds_the_result():
    blocks = [ma.Block(60, 30), ma.Block(12, feedback="none"), ma.Block(9, 30), ma.Block(9, 30, break_before=True)]
    found = measured("single-state", ma.Paradigm("top-up", blocks), {"b": 0.1})
    notes = " ".join(found.notes)
    for part in ("trials 1 to 60, 73 to 90", "No baseline", "shorter than the window", "a break falls"):
        assert part in notes
    assert found.measures.loc[0, "head_start"] > 10
    assert [f.standing for f in found.findings if f.claim == Claim.NOT_WASHED_OUT and f.warns] == [Standing.UNTESTED]
    assert "scaled down" in measured("two-rate", "down-scaling").exposures["flags"][0]


def test_any_two_exposures_can_be_compared():
    blocks = [ma.Block(20), *(b for k in "123" for b in (ma.Block(40, 30, phase=k), ma.Block(60, phase=k)))]
    data = ma.simulate("single-state-vp", ma.Paradigm("thrice", blocks), {"a": 1, "b": 0.1, "b[3]": 0.5})
    found = ma.savings(data, exposures="2,3", no_models=True)
    assert found.measures.loc[0, "savings_rate"] == pytest.approx(np.log(0.9 / 0.5), rel=1e-5)


@pytest.mark.parametrize(
    ("paradigm", "options", "said"),
    [
        ("washout", {"windw": 20}, "Did you mean 'window'"),
        ("washout", {"window": 2}, "--window takes N"),
        ("washout", {"group_mean": True}, "Leave out --group-mean"),
        ("washout", {"exposures": "1,3"}, "no participant has more than 2"),
        ("washout", {"models": "two-rate", "no_models": True}, "contradict"),
        ("rebound", {"models": "two-rate"}, "needs exposure 2"),
        (ma.Paradigm("flicker", [ma.Block(60, [30, -30])]), {}, "No participant has a lasting perturbation"),
    ],
)
def test_refusals(paradigm, options, said):
    with pytest.raises(ma.InputError, match=said):
        ma.savings(ma.simulate("two-rate", paradigm), **options)


def test_names_stay_text_and_one_empty_person_spoils_nothing(command, tmp_path):
    table = ma.simulate("single-state-vp", "washout", SAVER, 8).table
    table["group"] = np.where(table["participant"] < "p5", "<b>$x$", "=1+1")
    table.loc[table["participant"] == "p8", "response"] = np.nan
    table.to_csv(tmp_path / "people.csv", index=False)
    status, said = command("savings", tmp_path / "people.csv", "--model", "single-state", "--out", tmp_path / "out")
    assert status == 1 and "single-state has no fit for 1 participant" in said
    assert "<b>" not in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    tests = pd.read_csv(tmp_path / "out" / "tests.csv").query("measure == 'savings_early'")
    assert tests[["group", "n"]].to_numpy().tolist() == [["<b>$x$", 4], ["'=1+1", 3], ["'=1+1 minus <b>$x$", 7]]


def test_on_real_data_the_time_invariant_fit_is_too_fast_and_then_too_slow(real_data):
    found = ma.savings(real_data / "savings" / "washout_tidy.csv", outliers="keep")
    assert found.tests.set_index("measure").loc["savings_rate", "p_rank"] < 0.001
    explained = found.explained.set_index(["model", "measure"])
    for model in ("single-state", "two-rate"):
        rate, early = explained.loc[model, "rate"], explained.loc[model, "early"]
        assert rate["model_first"] < rate["observed_first"] and rate["model_second"] > rate["observed_second"]
        assert early["model_first"] > early["observed_first"] and early["model_second"] < early["observed_second"]
        assert rate["share"] < 0.1 and rate["p_rank"] < 0.001
    assert explained.loc[("two-rate-vp", "rate"), "share"] > 0.6


def test_real_people_rebound(real_data):
    options = {"column": {"perturbation": "distortion"}, "clamp_when": "distortion=", "outliers": "keep"}
    path = real_data / "rebound" / "active_reaches.csv"
    found, raw = ma.savings(path, **options), pd.read_csv(path).drop(columns="distortion")
    by_hand = -(raw.iloc[250:270].mean() - raw.iloc[:64].mean())
    np.testing.assert_allclose(found.measures["rebound"], by_hand)
    assert found.tests.set_index("measure").loc["rebound_rise", "p_t"] < 0.01
