"""What the data do not support gets no number, in any kind of fit, and whoever is left out is named."""

import numpy as np
import pandas as pd
import pytest
from people import RATES, simulate_people

import motoradapt as ma
from motoradapt.inference.fitting.flags import Flag
from motoradapt.inference.statistics.contrasts import COLUMNS, holm
from motoradapt.inference.statistics.summary import NOT_LEARNED

MODES = {"separate": {}, "pooled": {"pool": True}, "curves": {"group_mean": True, "replicates": 99}}


def fitted(table, model="single-state", **options):
    return ma.fit(table, model, jobs=1, sign="same", **options)


def group(name, learners, others=0, seed=0):
    rates = {rate: np.repeat([b, 0], [learners, others]) for rate, b in {"b_fast": 0.25, "b_slow": 0.05}.items()}
    return simulate_people(learners + others, [seed, ord(name)], group=name, sd_state=0.2, **rates)[0]


@pytest.mark.parametrize("mode", MODES)
def test_every_mode_has_one_table_and_tests_no_rate_of_a_group_that_did_not_learn(mode):
    table = pd.concat([group("A", 5), group("B", 5), group("C", 0 if mode == "curves" else 2, 5)])
    found = fitted(table, contrast="group", **MODES[mode]).contrasts
    assert list(found) == [name for name in COLUMNS if name != "group"]
    rates = found[found["parameter"].isin(["a", "b"])]
    assert (rates["difference"].notna() == (rates["second"] == "B")).all() and len(rates) == 6
    assert rates.query("second == 'C'")["note"].str.contains(NOT_LEARNED).all()
    assert found.query("parameter == 'bias'")["p"].notna().all()
    family = found[~found["parameter"].isin(["bias", "sd_state", "sd_output", "sd_measure"])]
    np.testing.assert_allclose(family["p_adjusted"], holm(family["p"].to_numpy()))


@pytest.mark.parametrize("method", ["ml", "ls"])
def test_a_population_says_nothing_that_draws_on_the_rates_of_such_a_group(method):
    table = pd.concat([group("A", 8), group("B", 3, 6)])
    table = table.assign(age=pd.factorize(table["participant"])[0] * 7 % 11)
    result = fitted(table, pool=True, formula="group + age", method=method)
    means = result.population.query("parameter == 'b' and kind == 'mean'").set_index("term")
    assert means["estimate"].notna().to_dict() == {"mean": False, "mean[A]": True, "mean[B]": False}
    assert result.summary.query("parameter == 'b'")["mean"].isna().tolist() == [False, True]
    assert result.effects.query("parameter == 'b'")[["estimate", "p"]].isna().all(axis=None)
    assert result.correlations["r"].isna().all() and result.correlations["note"].str.contains(NOT_LEARNED).all()
    shared = fitted(table, share="b=group", method=method).population.set_index("group")
    assert shared["estimate"].notna().to_dict() == {"A": True, "B": False}


def test_a_mean_on_a_bound_is_reported_but_not_tested():
    table = pd.concat(simulate_people(10, i, group=name, a_slow=1.0)[0] for i, name in enumerate("AB"))
    result = fitted(table, "two-rate", pool=True)
    mean = result.population.query("parameter == 'a_slow' and term == 'mean'").iloc[0]
    assert mean["flags"] == Flag.UNDETERMINED and 0.99 < mean["lower"] < mean["estimate"] < mean["upper"] == 1
    tested = result.contrasts.set_index("parameter").loc[list(RATES), "p"].notna()
    assert list(tested.index[~tested]) == ["a_slow"]


def test_a_mean_that_the_schedule_hardly_involves_is_not_given():
    """The one break follows the first perturbed trial, when there is next to nothing to forget."""
    table = simulate_people(8, 0, b_fast=0.03, b_slow=0.01)[0]
    result = fitted(table.assign(break_before=table["trial"] == 66), pool=True, free="break_length")
    rows = result.population.query("parameter == 'break_length'")
    assert rows["estimate"].isna().all() and (rows["flags"] == Flag.UNDETERMINED).all()


@pytest.mark.parametrize("mode", ["separate", "pooled"])
def test_those_left_out_of_a_contrast_are_named(mode):
    table = pd.concat([group("A", 5), group("B", 4, 1)])
    table = table.assign(response=table["response"].mask(table["participant"] == "A2"))
    row = fitted(table, **MODES[mode]).contrasts.set_index("parameter").loc["b"]
    assert row["n_first"] == 4 and "1 with no fit (A2)" in row["note"] and np.isfinite(row["p"])
    assert (row["n_second"], "(B5)" in row["note"]) == ((4, True) if mode == "pooled" else (5, False))


def test_a_washout_alone_gives_no_retention_and_no_rate_but_a_time_constant():
    learner = {"a": 0.99, "b": 0.1, "sd_output": 3}
    table = ma.simulate("single-state", "30 at 0, 60 at 30, 60 at 0, 60 at 30", learner, 16, 1).table
    result = ma.fit(table.drop(columns="phase", errors="ignore"), "single-state-vp")
    tested = result.contrasts.dropna(subset="p").query("first == '2' or second == '2'")
    assert set(tested["parameter"]) == {"time_constant"} and not (result.contrasts["p_adjusted"] < 0.05).any()
    assert result.summary.set_index("parameter")["mean"][["a[1]", "a[2]"]].isna().tolist() == [False, True]
    assert result.flags.query("quantity == 'b[2]' and flag == 'not determined'")["participant"].is_unique
    one_rate = ma.fit(table.assign(phase=np.digitize(table["trial"], [91, 151])), "single-state", vary="b=phase")
    assert one_rate.contrasts["p"].notna().all()
