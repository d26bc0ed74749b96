"""What `savings` says, and what it must not say."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests

import motoradapt as ma
from motoradapt.reporting.findings import Claim, Standing

RANDOM = np.random.default_rng(0)
STEP = np.repeat([0.0, 20], [20, 60])


def learners(schedule, count=8, b=0.15, sd=1.0, bias=0.0, seed=0):
    """NaN in the schedule is a dark trial."""
    random, state, rows = np.random.default_rng(seed), np.zeros(count), []
    for size in schedule:
        rows.append(random.normal(state + bias, sd))
        state = 0.98 * state + b * np.nan_to_num(size - state)
    columns = {"perturbation": np.nan_to_num(schedule), "feedback": np.where(np.isnan(schedule), "none", "normal")}
    people = (pd.DataFrame({"participant": f"p{i}", **columns, "response": y}) for i, y in enumerate(np.array(rows).T))
    return pd.concat(people, ignore_index=True)


def twice(washout):
    return np.repeat([0.0, 30, 0, 30], [30, 40, washout, 40])


def savings(table, **options):
    return ma.savings(table, no_models=True, sign="same", outliers="keep", **options)


def standings(found, claim):
    return [finding.standing for finding in found.findings if finding.claim == claim]


def test_a_noisy_first_trial_is_no_lack_of_washout():
    table = learners(twice(80), 12, sd=8)
    table.loc[np.arange(12) * 190 + 150, "response"] += 7
    found = savings(table)
    assert found.exposures.groupby("exposure")["start"].mean().diff()[2] > 6
    assert standings(found, Claim.NOT_WASHED_OUT) == [Standing.NOT_ESTABLISHED] and not found.account.warnings


def test_a_short_washout_is_found_and_warned_of():
    found = savings(learners(twice(8)))
    assert standings(found, Claim.NOT_WASHED_OUT) == [Standing.ESTABLISHED] and len(found.account.warnings) == 1


@pytest.mark.parametrize(
    "perturbation",
    [
        RANDOM.choice([-6.0, -3, 0, 3, 6], 300),
        RANDOM.choice([-30.0, 30], 300),
        RANDOM.choice([0.0, 30], 300),
        RANDOM.normal(0, 5, 300),
        RANDOM.normal(0, 2, 300).cumsum(),
        np.repeat(RANDOM.choice([-15.0, 0, 15], 80), 4),
    ],
    ids=["five sizes", "two signs", "on and off", "normal", "walk", "short blocks"],
)
def test_a_random_schedule_has_no_exposures(perturbation):
    with pytest.raises(ma.InputError, match="no exposures"):
        savings(learners(np.append(np.zeros(20), perturbation)))


@pytest.mark.parametrize(
    ("perturbation", "length"),
    [
        (np.tile([30.0, 30, 30, 0], 20), 79),
        (RANDOM.normal(30, 8, 80), 80),
        (np.linspace(1, 30, 80) * np.tile([1] * 7 + [0], 10), 79),
        (np.concatenate([np.full(80, 30.0), np.zeros(5), RANDOM.choice([-30.0, 30], 400)]), 80),
    ],
    ids=["catch trials", "noisy", "ramp with catch trials", "then random"],
)
def test_an_untidy_block_is_still_an_exposure(perturbation, length):
    found = savings(learners(np.append(np.zeros(20), perturbation), 3))
    assert found.exposures["n_trials"].tolist() == [length] * 3


def test_someone_with_a_random_schedule_is_left_out_and_named():
    random = learners(np.append(np.zeros(20), np.random.default_rng(1).choice([-20.0, 20], 200)), 1)
    tests = savings(pd.concat([learners(STEP, 4), random.assign(participant="odd")]), accept="unequal lengths").tests
    assert (tests["n"] == 4).all() and tests["note"].str.contains("(odd)", regex=False).all()


@pytest.mark.parametrize("after", [np.nan, 0.0], ids=["dark", "washout"])
@pytest.mark.parametrize("padding", [("none", 0.0, 2), ("none", 0.0, 14), ("normal", 20.0, 12)])
def test_padding_changes_no_measure(after, padding):
    table = learners(np.append(STEP, np.full(20, after)), 4)
    feedback, size, count = padding
    blank = pd.DataFrame({"participant": "p0", "perturbation": size, "feedback": feedback}, range(count))
    padded = pd.concat([table[:80], blank, table[80:]], ignore_index=True)
    pd.testing.assert_frame_equal(savings(padded, accept="unequal kinds").measures, savings(table).measures)


def test_missed_washout_trials_are_not_replaced_by_later_ones():
    table = learners(np.append(STEP, np.zeros(20)), 5)
    table.loc[80:82, "response"] = np.nan
    row = savings(table).tests.set_index("measure").loc["aftereffect"]
    assert row["n"] == 4 and "(p0)" in row["note"]


def test_the_baseline_can_be_kept():
    table = learners(STEP, bias=2)
    kept, removed = (savings(table, keep_baseline=keep).measures["late_learning"] for keep in (True, False))
    responses = table["response"].to_numpy().reshape(8, -1)
    np.testing.assert_allclose(kept, responses[:, -10:].mean(axis=1))
    np.testing.assert_allclose(kept - removed, responses[:, :20].mean(axis=1))


@pytest.mark.parametrize(("idle", "is_tested"), [(2, True), (7, False), (10, False)])
def test_errors_that_do_not_fall_have_no_rate(idle, is_tested):
    found = savings(learners(twice(80), 10, b=np.repeat([0, 0.15], [idle, 10 - idle]), sd=2))
    assert found.measures["savings_rate"].isna().tolist() == [True] * idle + [False] * (10 - idle)
    row = found.tests.set_index("measure").loc["savings_rate"]
    assert row["n"] == 10 - idle and f"{idle} whose errors were not seen to fall (p0, p1" in row["note"]
    assert row[["mean", "lower", "p_t", "p_rank"]].notna().tolist() == [is_tested] * 4


def test_sentences_follow_the_adjusted_p():
    table = learners(twice(80), 18, sd=4, seed=3)
    found = savings(table.assign(group=np.repeat(["a", "b", "c"], len(table) // 3)))
    made = found.tests.dropna(subset="p_t")
    for _, family in made.groupby(made["first"] == ""):
        np.testing.assert_allclose(family["p_adjusted"], multipletests(family["p_t"], method="holm")[1])
    assert ((made["p_t"] < 0.05) & (made["p_adjusted"] > 0.05)).any()
    said = [f for f in found.findings if f.standing == Standing.ESTABLISHED and f.claim != Claim.DESCRIPTION]
    assert said and all(finding.evidence["p_adjusted"] < 0.05 for finding in said)


def test_no_share_is_stated_of_savings_that_was_not_found():
    found = ma.savings(learners(twice(80), sd=3), "single-state", jobs=1)
    assert len(found.explained) and not standings(found, Claim.SHARE_EXPLAINED) + standings(found, Claim.UNEXPLAINED)


def test_the_real_person_who_learned_nothing_is_not_the_fastest(real_data):
    found = ma.savings(real_data / "savings" / "washout_tidy.csv", no_models=True)
    assert found.exposures.query("rate.isna()")["participant"].tolist() == ["s01", "s09"]
