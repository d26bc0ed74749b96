"""The statistics of behaviour, against afex, SciPy and slow twins."""

from itertools import combinations, groupby, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from inference.behaviour.designs import described, random_design
from scipy import optimize, stats

from motoradapt.inference.behaviour.anova import anova
from motoradapt.inference.behaviour.clusters import clusters
from motoradapt.inference.behaviour.correlations import correlation
from motoradapt.inference.behaviour.exponentials import NO_ASYMPTOTE, NO_RATE, NO_START, of_mean, of_people

AFEX = pd.read_csv(Path(__file__).with_name("afex.csv")).set_index(["seed", "effect"])
"""What afex 1.2 gave for the first of the random designs. benchmarks/afex.py makes it."""


@pytest.mark.parametrize("seed", AFEX.index.unique("seed"))
def test_the_analysis_of_variance_is_that_of_afex(seed):
    ours, theirs = described(*random_design(seed)), AFEX.loc[seed]
    assert sorted(ours.index) == sorted(theirs.index)
    np.testing.assert_allclose(ours.loc[theirs.index, theirs.columns], theirs, rtol=1e-6)


def test_boxs_test_is_welchs_for_two_groups_and_greenhouse_and_geissers_for_none():
    random = np.random.default_rng(0)
    values, cells = random.normal(size=(20, 3)) * np.repeat([[3], [1]], [6, 14], axis=0), np.repeat([0, 1], [6, 14])
    between = anova(values, cells, {"group": 2}, {"window": 3})[0]
    welch = stats.ttest_ind(values[:6].mean(axis=1), values[6:].mean(axis=1), equal_var=False)
    assert [between["f_box"], between["df_error_box"], between["p_box"]] == pytest.approx(
        [welch.statistic**2, welch.df, welch.pvalue]
    )
    (within,) = anova(values, 0 * cells, {}, {"window": 3})
    assert [within[f"{name}_box"] for name in ("f", "df", "df_error", "p")] == pytest.approx(
        [within[name] for name in ("f", "df", "df_error", "p")]
    )


def slow_clusters(first, second, paired):
    test = stats.ttest_rel if paired else lambda *samples, **more: stats.ttest_ind(*samples, equal_var=False, **more)
    t, p = test(second, first, nan_policy="omit" if np.isnan(first).any() else "propagate")
    runs = groupby(range(len(t)), lambda k: np.sign(t[k]) * (p[k] < 0.05))
    return [(run[0], run[-1], t[run].sum()) for sign, own in runs if sign and (run := list(own))]


@pytest.mark.parametrize("paired", [False, True])
def test_clusters_against_every_relabelling(paired):
    random = np.random.default_rng(2)
    first, second = random.normal(size=(2, 8 if paired else 5, 12)).cumsum(axis=2) * 0.4
    second += np.repeat([0, 2.5, 0, -2], 3)
    if paired:
        flips = (np.array(signs)[:, None] for signs in product([True, False], repeat=8))
        others = [(np.where(flip, first, second), np.where(flip, second, first)) for flip in flips]
    else:
        both = np.vstack([first, second])
        others = [(both[list(own)], np.delete(both, own, axis=0)) for own in combinations(range(10), 5)]
        deviations = np.vstack([first - first.mean(axis=0), second - second.mean(axis=0)])
        flipped = [np.split(deviations * np.array([1, *signs])[:, None], 2) for signs in product([1, -1], repeat=9)]
    largest = [
        np.array([max([0, *(abs(mass) for *_, mass in slow_clusters(*each, paired))]) for each in own])
        for own in ([others] if paired else [others, flipped])
    ]
    found, expected = clusters(first, second, paired, random), slow_clusters(first, second, paired)
    assert len(expected) >= 2
    np.testing.assert_allclose(np.column_stack(found[:3]), expected)
    np.testing.assert_allclose(
        found.p, [max(np.mean(own >= abs(mass) - 1e-9) for own in largest) for *_, mass in expected], atol=0.015
    )


@pytest.mark.parametrize("paired", [False, True])
def test_clusters_with_missing_responses_far_from_zero(paired):
    random = np.random.default_rng(3)
    first, second = np.where(random.random((2, 12, 60)) < 0.15, np.nan, random.normal(1e4, 1, (2, 12, 60)))
    found = clusters(first, second + 1, paired, random)
    np.testing.assert_allclose(np.column_stack(found[:3]), slow_clusters(first, second + 1, paired), rtol=1e-6)


def test_curves_that_are_the_same_have_no_cluster():
    curves = np.random.default_rng(0).normal(size=(6, 20))
    assert [len(clusters(curves, curves, paired, np.random.default_rng(0)).p) for paired in (True, False)] == [0, 0]


def test_a_correlation_is_pearsons_in_one_group_and_owes_nothing_to_a_difference_between_two():
    x, y = np.random.default_rng(0).normal(size=(2, 30))
    found, usual = correlation(x, y, np.zeros(30, int)), stats.pearsonr(x, y)
    assert [found[name] for name in ("r", "p", "lower", "upper")] == pytest.approx(
        [*usual, *usual.confidence_interval()]
    )
    groups = np.arange(30) % 2
    apart, together = correlation(x + 10 * groups, y + 10 * groups, groups), correlation(x, y, groups)
    assert [apart["r"], apart["p"]] == pytest.approx([together["r"], together["p"]]) and apart["r_overall"] > 0.9


def curve(t, rate, asymptote):
    return asymptote * (1 - (1 - rate) ** t)


def test_exponentials_against_scipy():
    random, t = np.random.default_rng(1), np.arange(80)
    curves = curve(t, random.uniform(0.03, 0.5, (10, 1)), 25) + random.normal(0, 2, (10, 80))
    curves[random.random(curves.shape) < 0.1] = np.nan
    fits = [
        optimize.curve_fit(curve, t, own, (0.1, 20), nan_policy="omit")[0]
        for own in [*curves, np.nanmean(curves, axis=0)]
    ]
    found = pd.concat([of_people(curves), pd.DataFrame([of_mean(curves)])])
    np.testing.assert_allclose(found[["rate", "asymptote"]], fits, rtol=2e-4)
    assert (found["rate_lower"] < found["rate"]).all() and (found["asymptote"] < found["asymptote_upper"]).all()


@pytest.mark.parametrize(
    ("shape", "notes"),
    [
        (np.zeros(60), [NO_RATE]),
        (np.full(60, 8), [NO_RATE, NO_START]),
        (-curve(np.arange(60), 0.2, 20), [NO_RATE]),
        (np.arange(60) ** 1.3 / 6, [NO_ASYMPTOTE]),
    ],
)
def test_there_is_no_rate_without_a_rise_that_levels_off(shape, notes):
    curves = shape + np.random.default_rng(0).normal(0, 1, (8, 60))
    people = of_people(curves)
    assert people["note"].isin(notes).all() and people["rate"].isna().all() and of_mean(curves)["note"] in notes
