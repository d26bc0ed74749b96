"""Baselines, exclusions, selections and cycles."""

import numpy as np
import pandas as pd
import pytest
from data.reading.studies import matrix, refusal, same, study

from motoradapt.data.reading.pipeline import read

pytestmark = pytest.mark.usefixtures("in_shell")

TABLE = study()
TARGETS = TABLE.assign(target=np.tile([45, 135], 90))


def test_baseline():
    responses = matrix(TABLE, "response")
    same(read(TABLE, baseline="3-10"), TABLE.assign(response=(responses - responses[2:10].mean(0)).T.ravel()))
    assert "trial 11, which is perturbed" in refusal(TABLE, baseline=(3, 12))


def test_baseline_per_target():
    pairs = TABLE["response"].to_numpy().reshape(3, 30, 2)
    expected = (pairs - pairs[:, :5].mean(1, keepdims=True)).ravel()
    biased = TARGETS.assign(response=TABLE["response"] + TARGETS["target"])
    same(read(biased, baseline="1-10", baseline_per="target"), TABLE.assign(response=expected))
    same(read(biased, relative_to="target"), TABLE)
    assert "no response with target 135 in trials 1-1" in refusal(biased, baseline="1-1", baseline_per="target")
    assert "<first-last>" in refusal(biased, baseline_per="target")


def test_excluded_trials_stay():
    bad = TABLE["trial"].isin([1, 11, 60])
    data = read(TABLE.assign(bad=bad), exclude_when={"bad": True})
    same(data, TABLE.assign(response=TABLE["response"].mask(bad)))
    assert "Excluded 9 responses" in str(data)


def test_selecting_people():
    grouped = TABLE.assign(group=np.repeat(["a", "b", "a"], 60))
    same(read(grouped, select={"participant": ["p1", "p2"], "group": "a"}), TABLE.iloc[:60])
    same(read(grouped, select=["participant!=p1", "participant!=p2"]), TABLE.iloc[120:])
    assert "No row" in refusal(grouped, select={"participant": "p2", "group": "a"})


def test_selecting_trials_keeps_those_that_taught():
    same(read(TABLE, select="trial=5:40"), TABLE[TABLE["trial"].between(5, 40)])
    late = TABLE.assign(response=TABLE["response"].where(TABLE["trial"] >= 30))
    same(read(TABLE, select="trial=30:"), late[late["trial"] >= 11])
    odd = TABLE.assign(response=TABLE["response"].where(TARGETS["target"] == 45))
    same(read(TARGETS, select="target=45"), odd[odd["trial"] < 60])


def test_selecting_one_of_two_sessions():
    both = pd.concat([TABLE.assign(day=1, response=0.5), TABLE.assign(day=2)])
    same(read(both, select="day=2"), TABLE)


def test_cycles():
    table = TARGETS.assign(rt=np.arange(180.0), phase="all", break_before=TABLE["trial"] == 13)
    table.loc[2, "response"] = np.nan
    data = read(table, cycle=5)
    expected = TABLE.iloc[::5].assign(trial=np.tile(np.arange(12) + 1, 3))
    same(data, expected.assign(response=np.nanmean(table["response"].to_numpy().reshape(-1, 5), 1)))
    assert data.step == "cycle"
    assert "rates are per cycle" in str(data)
    assert data.table.loc[2, ["rt", "phase", "break_before"]].tolist() == [12, "all", True]
    assert "target" not in data.table
    same(read(table.assign(bin=(table["trial"] - 1) // 5), cycle="bin"), data.table)


def test_a_cycle_may_not_span_a_change():
    assert "change of perturbation at participant 'p1', trial 11" in refusal(TABLE, cycle=4)


def test_preparing_a_table_that_was_read_already():
    data = read(TABLE.assign(simulated=True))
    assert read(data) is data
    assert read(data, other_units=True) is data
    cycles = read(data, cycle=5)
    assert (len(cycles.table), cycles.simulated, len(data.table)) == (36, True, 180)
