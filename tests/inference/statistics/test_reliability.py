import numpy as np
import pandas as pd
import pytest
from scipy import stats

import motoradapt as ma
from motoradapt.base.workers import Workers
from motoradapt.inference.statistics.reliability import reliability_table, spearman_brown, too_noisy_to_rank


def trials(b, seed=0, length=35, **columns):
    """One-rate learners who differ only in `b`. Keywords add a column with a value for each."""
    perturbation = np.repeat(np.resize([0.0, 30, 0, -30], 14), length)
    schedule = pd.DataFrame({"trial": np.arange(len(perturbation)) + 1, "perturbation": perturbation})
    values = {"a": 0.95, "b": b, "sd_state": 1, "sd_output": 5}
    table = ma.simulate("single-state", schedule, values, len(b), seed).table
    return table.assign(**{name: np.repeat(each, len(schedule)) for name, each in columns.items()})


def fitted(table, **options):
    return ma.fit(table, "single-state", jobs=1, **options).fitted.separate[0]


def measured(fit, pooled=False):
    return reliability_table(fit, pooled, 0, Workers(1)).set_index(["estimates", "parameter"])


def test_r_is_the_rank_correlation_of_fits_to_alternate_blocks():
    table = trials(np.linspace(0.15, 0.25, 12))
    is_first = (table["trial"] - 1) // 60 % 2 == 0
    halves = [table.assign(response=table["response"].where(own)) for own in (is_first, ~is_first)]
    r = stats.spearmanr(*(fitted(half, outliers="keep").table["b"] for half in halves)).statistic
    row = measured(fitted(table, outliers="keep")).loc["own", "b"]
    assert [row["n"], row["r"], row["reliability"]] == pytest.approx([12, r, 2 * r / (1 + r)])


def test_it_estimates_the_agreement_of_two_whole_records():
    first, second = (fitted(trials(np.linspace(0.16, 0.24, 150), seed)) for seed in (0, 1))
    found = measured(first).loc["own"]
    for name in ("a", "b"):
        agreement = stats.spearmanr(first.table[name], second.table[name]).statistic
        assert found.loc[name, "lower"] < agreement < found.loc[name, "upper"]
    assert found.loc["a", "upper"] < 0.5 < found.loc["b", "lower"]
    assert [*map(str, too_noisy_to_rank(first))] == ["a"]


@pytest.mark.parametrize(("n", "correlation"), [(10, 0.3), (30, 0.8)])
def test_the_interval_covers(n, correlation):
    pairs = np.random.default_rng(0).multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], (1000, n))
    true = 6 / np.pi * np.arcsin(correlation / 2)
    rows = pd.DataFrame(spearman_brown(stats.spearmanr(own).statistic, n) for own in pairs)
    assert 0.93 < ((rows["lower"] < 2 * true / (1 + true)) & (2 * true / (1 + true) < rows["upper"])).mean() < 0.98


def test_perfect_agreement_of_a_few_is_not_certain():
    assert spearman_brown(1.0, 5)["lower"] < 0.5 and spearman_brown(-1.0, 5)["reliability"] == pytest.approx(-1)


def test_a_difference_between_groups_is_not_reliability():
    b = np.repeat([0.1, 0.3], 20)
    fit = fitted(trials(b, group=np.repeat(["x", "y"], 20)))
    found = measured(fit, pooled=True).xs("b", level="parameter")
    assert list(found.index) == ["own", "pooled"] and (found["lower"] < 0).all() and (found["r"] < 0.35).all()
    assert "b" in map(str, too_noisy_to_rank(fit))
    assert measured(fitted(trials(b))).loc["own", "b"]["r"] > 0.6


def test_a_persons_sequences_count_once():
    table = trials(np.linspace(0.15, 0.25, 8), person=np.arange(8))
    twice = pd.concat([table, table.assign(participant=table["participant"] + " again")])
    once, repeated = (measured(fitted(own, as_is=True))[["n", "r", "lower", "upper"]] for own in (table, twice))
    pd.testing.assert_frame_equal(once, repeated)


def test_short_records_few_people_and_missing_halves_are_told():
    table = trials(np.linspace(0.1, 0.3, 6), length=8)
    lacks = (table["participant"] == table["participant"].iloc[0]) & ((table["trial"] - 1) // 28 % 2 == 1)
    row = measured(fitted(table.assign(response=table["response"].mask(lacks)))).loc["own", "b"]
    assert row["n"] == 5 and "28 trials" in row["note"] and table["participant"].iloc[0] in row["note"]
    few = measured(fitted(trials([0.1, 0.2])), pooled=True)
    assert len(few) == 4 and few["r"].isna().all() and (few["note"] != "").all()


def test_rates_of_people_who_did_not_learn_have_none():
    assert measured(fitted(trials(np.zeros(8)), as_is=True))["reliability"].isna().all()


def test_mean_curves_have_none():
    fit = ma.fit(trials(np.full(4, 0.2)), "single-state", group_mean=True).fitted.separate[0]
    assert not too_noisy_to_rank(fit)
    with pytest.raises(ma.InputError, match="own fit"):
        measured(fit)


def test_blocks_are_shortened_where_one_half_would_hold_every_change():
    values = {"a": 0.97, "b": np.linspace(0.05, 0.6, 16), "sd_state": 0.5, "sd_output": 2}
    first, second = (fitted(ma.simulate("single-state", "washout", values, 16, seed)) for seed in (0, 1))
    row = measured(first).loc["own", "b"]
    assert row["reliability"] == pytest.approx(stats.spearmanr(first.table["b"], second.table["b"])[0], abs=0.03)
    assert "blocks of" in row["note"]
