from functools import partial
from itertools import combinations

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import motoradapt as ma
from motoradapt.inference.statistics.contrasts import contrast, holm

pytestmark = pytest.mark.usefixtures("in_shell")

NOISE = {"sd_state": 0.5, "sd_output": 3}


def test_a_contrast_matches_welch_and_every_permutation():
    random = np.random.default_rng(0)
    first, second = random.normal(0, 1, 5), random.normal(1, 2, 6)
    found, welch = contrast(first, second, False, random), stats.ttest_ind(second, first, equal_var=False)
    assert [found["lower"], found["upper"]] == pytest.approx(list(welch.confidence_interval()))
    both = np.concatenate([first, second])
    splits = [list(chosen) for chosen in combinations(range(11), 5)]
    others = stats.ttest_ind(both[splits], [np.delete(both, split) for split in splits], equal_var=False, axis=1)
    assert found["p"] == pytest.approx(np.mean(np.abs(others.statistic) >= abs(welch.statistic) - 1e-12))
    student = stats.ttest_ind(second, first).statistic
    assert found["effect_size"] == pytest.approx(student * np.sqrt(1 / 5 + 1 / 6) * (1 - 3 / 35))


@pytest.mark.parametrize("paired", [False, True])
def test_random_relabellings_agree_with_scipy(paired):
    random = np.random.default_rng(2)
    first, second = 1e6 + random.normal(0, 1, 20), 1e6 + random.normal(0.5, 3, 20 if paired else 13)
    test, kind = (stats.ttest_rel, "samples") if paired else (partial(stats.ttest_ind, equal_var=False), "independent")
    theirs = stats.permutation_test(
        (first, second),
        lambda a, b, axis: test(a, b, axis=axis).statistic ** 2,
        permutation_type=kind,
        alternative="greater",
        rng=0,
    )
    assert contrast(first, second, paired, random)["p"] == pytest.approx(theirs.pvalue, abs=0.025)


def test_a_paired_contrast_keeps_the_pairs():
    random = np.random.default_rng(0)
    first = random.normal(0, 10, 8)
    second = first + random.uniform(0.1, 0.3, 8)
    found = contrast(first, second, True, random)
    assert [found["lower"], found["upper"]] == pytest.approx(list(stats.ttest_rel(second, first).confidence_interval()))
    assert found["p"] == pytest.approx(stats.ttest_rel(second, first).pvalue)  # no flip of signs is as extreme
    second[0] = first[0] - 0.01
    assert contrast(first, second, True, random)["p"] == 4 / 2**8


@pytest.mark.parametrize("paired", [False, True])
def test_no_difference_is_rejected_one_time_in_twenty(paired):
    random = np.random.default_rng(1)
    skewed = np.minimum(random.normal(0.998, 0.004, (400, 2, 10 if paired else 6)), 1)  # piled on a bound, like a_slow
    assert 0.02 <= np.mean([contrast(*pair, paired, random)["p"] <= 0.05 for pair in skewed]) <= 0.07


def test_holm_matches_statsmodels():
    p = np.array([0.01, np.nan, 0.04, 0.03, 0.6])
    np.testing.assert_allclose(holm(p)[~np.isnan(p)], multipletests(p[~np.isnan(p)], method="holm")[1])


def test_groups_and_phases_are_contrasted_without_being_asked():
    is_old = np.arange(16) >= 8
    rates = {"a": 0.97, "b": np.where(is_old, 0.1, 0.2), "b[readaptation]": 0.35}
    table = ma.simulate("single-state", "washout", set=rates | NOISE, participants=16, vary={"b": "phase"}).table
    table = table.assign(group=np.repeat(np.where(is_old, "old", "young"), len(table) // 16))
    found = ma.fit(table, "single-state", vary={"b": "phase"}).contrasts.set_index(["parameter", "first", "second"])
    between, within = found.loc["b[adaptation]", "young", "old"], found.loc["b", "adaptation", "readaptation"]
    assert between["lower"] < -0.1 < between["upper"] and between["p_adjusted"] < 0.01 and not between["paired"]
    assert within["lower"] < 0.2 < within["upper"] and within["p_adjusted"] < 0.01 and within["paired"]
    assert found.loc["a", "young", "old"]["p_adjusted"] > 0.05

    by_group = ma.fit(table, "single-state", vary={"b": "group"}).contrasts.set_index("parameter")
    assert by_group.loc["b", ["n_first", "n_second"]].tolist() == [8, 8]
    with pytest.raises(ma.InputError, match="--vary NAME=phase"):
        ma.fit(table, contrast="phase")


def test_what_the_data_cannot_show_is_not_tested():
    """`b` is the same throughout. It does nothing in the clamp, and baseline gives a biased estimate."""
    data = ma.simulate("single-state", "rebound", set={"a": 0.95, "b": 0.15} | NOISE, participants=12)
    result = ma.fit(data, "single-state", vary={"b": "phase"}, intervals="bootstrap", replicates=19)
    tested = result.contrasts.dropna(subset="p")
    assert set(tested["first"] + " " + tested["second"]) == {"adaptation reversal"}
    assert result.contrasts["note"][result.contrasts["p"].isna()].str.startswith("not tested").all()
    assert "In phase baseline nothing has been perturbed yet" in str(result)
    in_clamp = result.intervals[result.intervals["parameter"].str.endswith("[clamp]")]
    assert (in_clamp["flags"] != "").all() and in_clamp[["lower_open", "upper_open"]].all(axis=None)
    assert result.summary.set_index("parameter")["n_undetermined"].filter(like="[adaptation]").eq(0).all()
