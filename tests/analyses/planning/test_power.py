from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.power import TTestIndPower, TTestPower

import motoradapt as ma
from motoradapt.analyses.planning import curves
from motoradapt.analyses.planning.power import lead_of
from motoradapt.inference.statistics.comparison import BEYOND_ERROR
from motoradapt.reporting.findings import Standing

NORMAL = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)
SIZES = np.array([8, 15, 30, 64])
SHORT = ma.Paradigm("short", [ma.Block(trials=10, perturbation=0), ma.Block(trials=40, perturbation=30)])
PEOPLE = {"a": (0.9, 0.99), "b": (0.1, 0.3), "sd_state": 1, "sd_output": 5.5}


def test_a_normal_bank_gives_the_textbook_power():
    random = np.random.default_rng(0)
    two = curves.difference_curve(NORMAL, NORMAL + 0.5, SIZES, 0.05, random)
    assert two["power"].to_numpy() == pytest.approx(
        TTestIndPower().power(0.5, SIZES, 0.025, alternative="larger"), abs=0.015
    )
    assert two["false_positive"].to_numpy() == pytest.approx(0.05, abs=0.008)
    one = curves.preference_curve(NORMAL + 0.4, NORMAL, SIZES, 0.01, random)
    assert one["power"].to_numpy() == pytest.approx(
        TTestPower().power(0.4, SIZES, 0.005, alternative="larger"), abs=0.015
    )
    assert one["false_positive"].to_numpy() == pytest.approx(0.005, abs=0.003)


def test_the_size_needed_is_where_power_stays_at_the_target():
    assert curves.size_needed(SIZES, np.array([0.5, 0.81, 0.79, 0.9]), 0.8) == 64
    assert curves.size_needed(SIZES, np.array([0.9, 0.9, 0.9, 0.9]), 0.8) == 8
    assert curves.size_needed(SIZES, np.array([0.9, 0.9, 0.9, 0.7]), 0.8) is None


def test_predicted_power_matches_a_count_of_whole_studies():
    studies, size, random = 300, 10, np.random.default_rng(0)
    count = studies * 2 * size
    values = {
        "a": random.uniform(0.9, 0.99, count),
        "b": random.uniform(0.1, 0.3, count) - np.repeat([0, 0.07], count // 2),
    }
    fits = ma.fit(ma.simulate("single-state", SHORT, PEOPLE | values, count, 1), "single-state", jobs=1).fits
    test = stats.ttest_ind(*fits["b"].to_numpy().reshape(2, studies, size), axis=1, equal_var=False)
    counted = np.mean((test.pvalue < 0.05) & (test.statistic > 0))
    found = ma.power(SHORT, "single-state", set=PEOPLE, effect={"b": -0.07}, participants=size, jobs=1)
    assert 0.2 < counted < 0.8
    assert found.curve["power"].iloc[-1] == pytest.approx(counted, abs=2.5 * np.sqrt(0.25 / studies))
    assert found.needed["participants"].isna().all()
    assert "over 10" in repr(found)


def test_rebound_needs_fewer_people_to_show_two_rates_and_ranks_first(tmp_path, command):
    paradigms = ("--paradigm", "learning-curve", "--paradigm", "rebound")
    sizes = ("--simulations", 100, "--participants", 20)
    assert command("power", *paradigms, *sizes, "--against", "single-state", "--out", tmp_path)[0] == 0
    needed = pd.read_csv(tmp_path / "needed.csv").set_index("paradigm")
    assert needed.loc["rebound", "participants"] < needed.loc["learning-curve", "participants"]
    assert (needed["false_positive"] < 0.025).all()
    best = pd.read_csv(tmp_path / "ranking.csv").query("rank == 1").set_index("parameter")["paradigm"]
    assert set(best[["a_fast", "b_fast", "b_slow"]]) == {"rebound"}
    assert {path.name for path in (tmp_path / "figures").iterdir()} == {"power.svg", "ranking.svg"}


def test_with_no_question_the_paradigms_are_only_ranked():
    found = ma.power([SHORT, "rebound"], "single-state", simulations=100, jobs=1)
    assert found.curve.empty
    assert found.ranking.query("parameter == 'a'")["paradigm"].tolist() == ["rebound", "short"]
    assert found.plot().axes[0].get_title("left") == "a"
    with pytest.raises(ma.InputError, match="kinds are: ranking"):
        found.plot("power")


def test_a_variant_can_be_the_truth():
    given = {"b": 0.15, "b[readaptation]": 0.4}
    options = {"variant": ["savings=single-state vary b=phase"], "against": "single-state", "simulations": 100}
    found = ma.power("washout", "savings", set=given, participants=30, jobs=1, **options)
    assert found.details.text == "find that savings fits better than single-state"
    assert found.needed["participants"].iloc[0] < 15


def test_pooled_power_is_near_the_separate_one_where_people_are_well_determined():
    options = {"set": PEOPLE, "effect": {"b": 0.05}, "simulations": 150, "participants": 60, "jobs": 1}
    pooled, separate = (
        ma.power("rebound", "single-state", pool=pool, **options).needed.iloc[0] for pool in (True, False)
    )
    assert pooled["participants"] == pytest.approx(separate["participants"], rel=0.3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--effect b_fast=0.1 --against single-state", "one question at a time"),
        ("--effect b_fast=0", "other than 0"),
        ("--effect b=0.1", "no free parameter 'b'"),
        ("--effect sd_state=0.1 --method ls", "no free parameter 'sd_state'"),
        ("--effect a_slow=0.01", "with the effect, would break"),
        ("--effect b_fast=0.1 --vary b_fast=phase", "one of its levels"),
        ("--effect b=0.1 --model single-state --set a,b=0.5 --set sd_state,sd_output=0", "is the same"),
        ("--against two-rate", "both called"),
        ("--against single-state --pool", "Leave out --pool"),
        ("--model two-rate --model single-state", "--against"),
        ("--target 80", "between 0 and 1"),
    ],
)
def test_bad_requests_are_refused(command, tmp_path, arguments, message):
    status, printed = command("power", "--paradigm", "rebound", *arguments.split(), "--out", tmp_path)
    assert status == 2
    assert message in printed


def test_a_lead_within_monte_carlo_error_is_no_lead():
    coin = SimpleNamespace(table=pd.DataFrame({"aic": [99.0, 80, 130, np.nan], "aic_error": 2.0}))
    rival = SimpleNamespace(table=pd.DataFrame({"aic": [100.0] * 4}))
    assert lead_of([coin, rival], "aic").tolist() == [0, 20 - 2 * BEYOND_ERROR, 2 * BEYOND_ERROR - 30]


@pytest.mark.parametrize(("failing", "standing"), [(3, Standing.ESTABLISHED), (10, Standing.UNTESTED)])
def test_populations_that_do_not_converge_are_left_out_and_counted(failing, standing, fail_to_converge, tmp_path):
    fail_to_converge(failing)
    found = ma.power(SHORT, "single-state", effect={"b": 0.1}, pool=True, simulations=100, participants=40, jobs=1)
    assert found.has_failures and f"In {failing} of 10 simulated studies" in repr(found)
    assert found.findings[0].standing == standing and found.curve.empty == found.ranking.empty == (failing == 10)
    found.save(tmp_path)


def test_pooled_differences_give_about_the_textbook_power_of_one_person_fewer():
    errors = np.full(2, np.sqrt(2 / 49))
    found = curves.pooled_curve(np.array([0.44, 0.46]), errors, 50, SIZES, 0.05)["power"].to_numpy()
    whole, one_fewer = (TTestIndPower().power(0.45, n, 0.025, alternative="larger") for n in (SIZES, SIZES - 1))
    assert found == pytest.approx(one_fewer, abs=0.004) and (found < whole).all()


def test_a_pooled_test_that_is_refused_or_points_the_wrong_way_finds_nothing():
    differences = np.array([2.0, 2.1, np.nan, np.nan])
    right, wrong = (curves.pooled_curve(way * differences, np.full(4, 0.2), 50, SIZES, 0.05) for way in (1, -1))
    assert right["power"].iloc[-1] == pytest.approx(0.5) and wrong["power"].max() < 1e-6


def test_pooled_least_squares_has_the_power_of_the_likelihood_that_tests_it():
    options = {"set": PEOPLE, "effect": {"b": 0.02}, "pool": True, "simulations": 100, "jobs": 1}
    by_ls, by_ml = (ma.power(SHORT, "single-state", method=method, **options) for method in ("ls", "ml"))
    assert by_ls.curve["power"].to_numpy() == pytest.approx(by_ml.curve["power"].to_numpy(), abs=0.02)
    assert by_ls.curve.set_index("participants")["power"][20] < 0.3


def test_a_test_that_fit_would_refuse_is_warned_of():
    options = {"effect": {"a_fast": -0.1}, "simulations": 100, "participants": 10, "jobs": 1}
    faint = ma.power("learning-curve", set={"b_fast": (0.02, 0.03), "b_slow": (0.005, 0.02)}, **options)
    assert "fit would refuse to test a_fast" in str(faint.account.warnings[0]) and not faint.has_failures
    assert ma.power("rebound", **options).account.warnings == []
