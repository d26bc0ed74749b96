"""Savings compares like with like."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import motoradapt as ma

A, B = 0.98, 0.15
MEASURES = ["savings_rate", "savings_slope", "savings_gain", "savings_early"]


def learners(first, second, washout=150, sd=0.0, count=2, boost=1.0, clamped=(), breaks=()):
    """Single-state learners, who can save only through `boost`. `clamped` numbers the exposures that are clamps."""
    random, parts = np.random.default_rng(1), [np.zeros(20), first, np.zeros(washout), second]
    schedule, part = np.concatenate(parts), np.repeat([0, 1, 0, 2], list(map(len, parts)))
    is_clamped, state, rows = np.isin(part, clamped), np.zeros(count), []
    for n, size in enumerate(schedule):
        state = state * A**30 if n in breaks else state
        rows.append(random.normal(state, sd))
        state = A * state + B * np.where(part[n] == 2, boost, 1) * (size if is_clamped[n] else size - rows[-1])
    columns = {
        "perturbation": np.where(is_clamped, 0, schedule),
        "clamp_error": np.where(is_clamped, schedule, 0),
        "feedback": np.where(is_clamped, "clamp", "normal"),
        "break_before": np.isin(np.arange(len(schedule)), breaks),
    }
    people = [pd.DataFrame({"participant": f"p{i}", **columns, "response": y}) for i, y in enumerate(np.array(rows).T)]
    return pd.concat(people, ignore_index=True).assign(simulated=True)


def savings(*exposures, **design):
    return ma.savings(learners(*exposures, **design), no_models=True, outliers="keep")


def step(size, trials=50):
    return np.full(trials, float(size))


def ramp(size, trials=50):
    return np.linspace(size / trials, size, trials)


@pytest.mark.parametrize(
    ("first", "second", "given"),
    [
        (step(30), step(45), MEASURES),
        (step(-45), step(-15), MEASURES),
        (step(30), step(30, 8), ["savings_rate", "savings_slope", "savings_early"]),
        (step(20, 6), step(40), ["savings_rate", "savings_slope", "savings_early"]),
        (ramp(30, 60), ramp(30, 30), MEASURES[1:]),
    ],
)
def test_size_and_length_give_no_savings(first, second, given):
    measures = savings(first, second).measures.filter(like="savings_")
    assert list(measures) == given
    np.testing.assert_allclose(measures, 0, atol=1e-5)


def test_savings_is_in_the_units_of_the_first_exposure():
    same, larger = (savings(step(30), step(size), boost=2) for size in (30, 60))
    np.testing.assert_allclose(larger.measures[MEASURES], same.measures[MEASURES], rtol=1e-5)
    assert larger.measures.loc[0, "savings_rate"] == pytest.approx(np.log((A - B) / (A - 2 * B)), rel=1e-5)
    assert larger.exposures.loc[1, "early"] == pytest.approx(2 * larger.matched.loc[1, "early"])
    assert "multiplied by 0.5" in " ".join(larger.notes)


@pytest.mark.parametrize(
    ("first", "second", "clamped", "said"),
    [
        (ramp(30), step(30), (), "differ in shape"),
        (step(30), np.repeat([6.0, 12, 18, 24, 30], 10), (), "differ in shape"),
        (step(3), step(3), (2,), "differ in kind"),
        (step(2), step(4), (1, 2), "clamps of different sizes"),
    ],
)
def test_unlike_exposures_are_not_compared(first, second, clamped, said, tmp_path):
    found = ma.savings(learners(first, second, sd=1, count=3, clamped=clamped), "single-state")
    assert found.measures.filter(like="savings_").empty and found.explained.empty
    assert said in str(found)
    found.save(tmp_path)
    assert said in re.sub("<.*?>", "", (tmp_path / "report.html").read_text(encoding="utf-8"))


@pytest.mark.parametrize("design", [{"washout": 5}])
def test_no_test_where_the_schedule_alone_gives_savings(design):
    found = savings(step(30), step(30), sd=2, count=16, **design)
    assert stats.ttest_1samp(found.measures["savings_early"], 0).pvalue < 0.001
    row = found.tests.set_index("measure").loc["savings_early"]
    assert row[["lower", "p_t", "p_rank"]].isna().all() and "cannot save" in row["note"]


def test_the_control_follows_responses_in_other_units():
    table = learners(step(30), step(30), washout=5, sd=2, count=8)
    plain = ma.savings(table, no_models=True).tests
    scaled = ma.savings(table.assign(response=8 * table["response"]), no_models=True, other_units=True).tests
    assert plain["p_t"].isna().any()
    np.testing.assert_allclose(scaled["p_t"], plain["p_t"], rtol=1e-3)


def test_savers_are_found_across_sizes():
    tests = savings(step(30), step(45), sd=2, count=12, boost=2).tests.set_index("measure")
    assert (tests.loc[MEASURES, "p_t"] < 0.01).all()


def test_a_rate_on_its_bound_is_ranked_but_not_averaged():
    table = learners(step(30), step(30), sd=0.5, count=8, boost=np.append(np.full(7, 1.3), 7.5))
    found = [ma.savings(table, no_models=True, outliers="keep", rate_bounds=(0.001, most)) for most in (2, 8, 60)]
    rows = [own.tests.set_index("measure").loc["savings_rate"] for own in found]
    rates = found[1].measures["savings_rate"]
    assert rates.iloc[-1] > 7 and stats.ttest_1samp(rates, 0).pvalue > 0.2
    for row in rows:
        assert row["p_t"] == pytest.approx(stats.ttest_1samp(rates[:-1], 0).pvalue, rel=1e-3) and row["p_t"] < 0.001
        assert row["n"] == 8 and row["p_rank"] == 2 / 2**8 and "leave out 1" in row["note"]
