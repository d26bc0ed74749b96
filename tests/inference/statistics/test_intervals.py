import numpy as np
import pandas as pd
import pytest
from people import simulate_people
from scipy import optimize, stats
from twins import two_rate_log_likelihood

import motoradapt as ma
from motoradapt.inference.statistics import profile
from motoradapt.inference.statistics.intervals import _percentiles

TRUTH = {"a_fast": 0.7, "b_fast": 0.25, "a_slow": 0.985, "b_slow": 0.05, "sd_state": 1, "sd_output": 3}
RATES = ["a_fast", "b_fast", "a_slow", "b_slow"]
NAMES = [*RATES, "bias", "sd_state", "sd_output"]
SHORT = ma.Paradigm("short", [ma.Block(10), ma.Block(60, 30), ma.Block(10, -30), ma.Block(20, feedback="clamp")])


def asymptote(x):
    gain = x[1] / (1 - x[0]) + x[3] / (1 - x[2])
    return gain / (1 + gain)


def slow_eigenvalue(x):
    return np.linalg.eigvals([[x[0] - x[1], -x[1]], [-x[3], x[2] - x[3]]]).real.max()


def test_profile_ends_are_where_scipy_refits_reach_the_cutoff():
    data = ma.simulate("two-rate", SHORT, set=TRUTH, seed=3)
    result = ma.fit(data, "two-rate", intervals="profile", replicates=99, preset="classic")
    fit, intervals = result.fits.iloc[0], result.intervals.set_index("parameter")
    quantities = {name: (lambda x, k=k: x[k]) for k, name in enumerate(RATES)}
    quantities |= {"asymptote": asymptote, "time_constant_slow": slow_eigenvalue}
    ordered = optimize.LinearConstraint([[-1, 0, 1, 0, 0, 0, 0], [0, 1, 0, -1, 0, 0, 0]], 0)
    closed = 0
    for name, quantity in quantities.items():
        for side in ("lower", "upper"):
            row = intervals.loc[name]
            if row[f"{side}_open"]:
                continue
            end = 1 - 1 / row[side] if name.startswith("time") else row[side]
            refits = [
                optimize.minimize(
                    lambda x: -two_rate_log_likelihood(data.table, *x) / 100,
                    start,
                    bounds=[(0, 0.999999)] * 4 + [(None, None), (0, None), (0.1, None)],
                    constraints=[ordered, optimize.NonlinearConstraint(quantity, end, end)],
                    options={"ftol": 1e-10, "maxiter": 300},
                )
                for start in (
                    fit[NAMES].to_numpy(dtype=float),
                    [0.4, 0.2, 0.9, 0.2, 0, 2, 3],
                    [0.9, 0.2, 0.999, 0.01, 0, 0.3, 3],
                )
            ]
            best = -100 * min(refit.fun for refit in refits if refit.success)
            assert 2 * (fit["log_likelihood"] - best) == pytest.approx(row["cutoff"], abs=0.02), (name, side)
            closed += 1
    assert closed >= 8
    assert (intervals["cutoff"] >= 3.84).all()


@pytest.mark.parametrize("seed", range(3))
def test_cutoffs_are_those_of_a_full_search_of_every_replicate(seed):
    data = ma.simulate("two-rate", "rebound", set=TRUTH, seed=seed)
    part = ma.fit(data, "two-rate").record.fit("two-rate").parts[0]
    theta, many = part.theta[0], part.problem.replicated(part.theta, [np.random.default_rng(seed)], 99)
    refits, size = many.search(), len(theta)
    spread = profile.spreads(part.problem, profile.quantities_at(many, refits.theta)[None])[0]
    found = profile.cutoffs(many, theta, refits, spread, np.full(len(spread), 1.0))
    for k in range(size):
        limits = many.limits()
        limits.lower[:, k] = limits.upper[:, k] = theta[k]
        ratios = 2 * (refits.value - many.search(limits=limits).value)
        assert found[k] == pytest.approx(max(np.sort(ratios)[94], 1), abs=0.05), many.space.keys[k]


@pytest.mark.parametrize("method", ["ml", "ls"])
def test_intervals_cover_the_truth_and_stay_in_bounds(method):
    data = ma.simulate("two-rate", SHORT, set=TRUTH, participants=30)
    result = ma.fit(data, "two-rate", intervals="profile", replicates=59, method=method)
    rates = result.intervals[result.intervals["parameter"].isin(RATES)]
    truth = rates["parameter"].map(TRUTH)
    assert 0.88 <= ((rates["lower"] <= truth) & (truth <= rates["upper"])).mean() < 1
    assert rates["lower"].min() >= 0 and rates["upper"].max() <= 1
    assert rates["upper_open"].equals(rates["upper"] == 1)
    trials = result.trials
    assert trials["expected"].between(trials["expected_lower"], trials["expected_upper"]).mean() > 0.95


def test_state_noise_that_is_estimated_as_none_still_widens_the_slow_rates():
    table, truth = simulate_people(24, 0, sd_state=0.3)
    result = ma.fit(table, "two-rate", intervals="profile", replicates=39)
    slow = result.intervals.query("parameter == 'a_slow'").reset_index()
    assert (result.fits["sd_state"] < 0.01).mean() > 0.7
    # Calibrated at the fit alone, the cut-off is about 4.4 and 70% are covered.
    assert slow["cutoff"].median() > 8 and truth["a_slow"].between(slow["lower"], slow["upper"]).mean() > 0.85


def test_the_seed_alone_decides_a_persons_intervals():
    table = ma.simulate("two-rate", SHORT, set=TRUTH, participants=3).table

    def intervals(data, **options):
        return ma.fit(data, "two-rate", intervals="profile", replicates=39, **options).intervals

    together = intervals(table, jobs=1)
    pd.testing.assert_frame_equal(together, intervals(table, jobs=2), check_exact=True)
    alone = intervals(table[table["participant"] == "p3"])
    pd.testing.assert_frame_equal(alone, together.tail(len(alone)).reset_index(drop=True), check_exact=True)
    assert not together.equals(intervals(table, seed=1))


def test_no_rate_is_known_from_noise_or_baseline():
    table = ma.simulate("two-rate", "rebound", set=TRUTH, participants=3).table
    noise = table.assign(response=np.random.default_rng(1).normal(0, 4, len(table)))
    for data, options in ((noise, {"sign": "same"}), (table, {"trials": "1-64"})):
        found = ma.fit(data, "two-rate", intervals="profile", replicates=39, **options).intervals
        rates = found[found["parameter"].isin(RATES)]
        assert (rates["flags"] == "no learning seen").all()
        assert (rates["lower_open"] | rates["upper_open"]).mean() > 0.8


def test_a_mean_curve_resamples_its_participants():
    """With every rate fixed, the bias is the mean offset, whose standard error is known."""
    offsets = np.random.default_rng(0).normal(0, 3, 40)
    rates = {name: TRUTH[name] for name in RATES}
    data = ma.simulate("two-rate", SHORT, set=rates | {"bias": offsets, "sd_measure": 0.01}, participants=40)
    bias = ma.fit(data, "two-rate", fix=rates, group_mean=True, intervals="bootstrap").intervals.iloc[0]
    margin = stats.t.ppf(0.975, 39) * stats.sem(offsets)
    assert [bias["lower"], bias["upper"]] == pytest.approx([offsets.mean() - margin, offsets.mean() + margin], abs=0.1)


def test_failed_replicates_widen_an_interval():
    values = np.tile(np.arange(1.0, 200)[:, None], 3)
    values[100:102, 1] = values[100:110, 2] = np.nan
    assert _percentiles(values).tolist() == [[5, 195], [3, 197], [-np.inf, np.inf]]


def test_a_persons_bootstrap_is_a_calibrated_profile_with_enough_replicates():
    data = ma.simulate("single-state", SHORT, {"b": 0.2, "sd_output": 3})
    asked, given = (
        ma.fit(data, "single-state", intervals=k, replicates=n) for k, n in (("bootstrap", 19), ("profile", 39))
    )
    pd.testing.assert_frame_equal(asked.intervals, given.intervals)
    assert len([note for note in asked.notes if note not in given.notes]) == 2


def test_a_small_groups_interval_is_as_wide_as_a_t_interval():
    offsets, rates = stats.norm.ppf((np.arange(6) + 0.5) / 6), {name: TRUTH[name] for name in RATES}
    data = ma.simulate("two-rate", SHORT, set=rates | {"bias": offsets, "sd_measure": 0.01}, participants=6)
    bias = ma.fit(data, "two-rate", fix=rates, group_mean=True, intervals="bootstrap").intervals.iloc[0]
    assert bias["upper"] - bias["lower"] == pytest.approx(2 * stats.t.ppf(0.975, 5) * stats.sem(offsets), rel=0.07)
