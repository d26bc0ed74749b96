from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from people import simulate_people
from scipy import optimize
from twins import two_rate_log_likelihood

import motoradapt as ma
from motoradapt.engine.kernels import programs
from motoradapt.engine.kernels.jit import entry_point
from motoradapt.engine.likelihood import Limits
from motoradapt.engine.search import ascent, maximise
from motoradapt.engine.search.step import new_step, take_step

RATES = ["a_fast", "b_fast", "a_slow", "b_slow"]
TRUTH = {"a_fast": 0.7, "b_fast": 0.25, "a_slow": 0.995, "b_slow": 0.04, "sd_state": 0.8, "sd_output": 4}


@pytest.fixture(scope="module")
def study():
    return ma.simulate("two-rate", "rebound", set=TRUTH, participants=6, seed=1)


@entry_point
def step(room, gradient, curvature, point):
    take_step(room, gradient, curvature, point)


@entry_point
def pull(search, toward, lower, upper, typical):
    maximise._pull(search, toward, lower, upper, typical)


def test_a_pull_goes_to_the_mode_under_a_prior_elsewhere_and_so_moves_only_what_the_data_leave_open():
    information = np.array([[1e6, 300, 0], [300, 2, 0.5], [0, 0.5, 1]])
    best, toward, typical = np.array([0.5, 0.2, 0.1]), np.array([1.5, -0.9, 7]), np.array([1, 0.5, 2])
    lower, upper = np.full(3, -1.0), np.full(3, 2.0)
    work = ascent.new_workspace(Limits(lower, upper, np.zeros((0, 3)), np.zeros(0)), np.zeros(3, dtype=bool))
    unused = dict.fromkeys(maximise._Search._fields, np.zeros(3))
    search = maximise._Search(**unused)._replace(ascent=ascent.new_ascent(3), work=work, best_information=information)
    search.ascent.trial[:] = best
    pull(search, toward, lower, upper, typical)
    prior = np.diag(maximise._PULL / typical**2)
    mode = np.linalg.solve(information + prior, information @ best + prior @ np.clip(toward, lower, upper))
    assert search.ascent.trial == pytest.approx(mode, abs=1e-12)
    assert abs(mode[0] - best[0]) < 0.001 and (abs(mode - best)[1:] > 1).all()


@settings(max_examples=400)
@given(st.integers(0, 2**32))
def test_a_step_solves_its_quadratic_programme(seed):
    random = np.random.default_rng(seed)
    size = random.integers(2, 20)
    # Of low rank, so that only the damping keeps it definite, as on a ridge.
    root, damping = random.normal(size=(size, random.integers(1, size + 1))), 10 ** random.uniform(-7, -2)
    curvature, gradient = root @ root.T + damping * np.eye(size), random.normal(0, 3, size)
    start = random.choice([0, 0.3, 0.5, 1], size)  # often on bounds and on constraints, some of them repeated
    pairs = [sorted(random.choice(size, 2, replace=False), key=start.__getitem__) for _ in range(3)]
    rows = np.array([np.eye(size)[high] - np.eye(size)[low] for low, high in pairs])
    is_pinned = random.random(size) < 0.1
    lower, upper = np.where(is_pinned, start, 0), np.where(is_pinned, start, 1)

    # Ordered parameters share their unit. The others' differ by up to a million.
    unit = np.where(rows.any(axis=0), 1, 10 ** random.uniform(-3, 3, size))
    room = new_step(size, Limits(lower[None] / unit, upper[None] / unit, rows, np.zeros(3)))
    room.lower[:size], room.upper[:size], room.damping[:] = lower / unit, upper / unit, damping * unit**2
    found = start / unit
    step(room, gradient * unit, root @ root.T * np.outer(unit, unit), found)
    point = found * unit

    def loss(x):
        return (x - start) @ curvature @ (x - start) / 2 - gradient @ (x - start)

    best = optimize.minimize(
        loss, start, bounds=optimize.Bounds(lower, upper), constraints=optimize.LinearConstraint(rows, 0), tol=1e-12
    )
    assert (lower / unit <= found).all() and (found <= upper / unit).all() and (rows @ point >= -1e-12).all()
    assert loss(point) <= best.fun + 1e-6


def test_scipy_finds_nothing_better(study):
    table = study.table[study.table["participant"] == "p1"]
    fit = ma.fit(table, "two-rate", preset="classic").fits.iloc[0]
    names = [*RATES, "bias", "sd_state", "sd_output"]
    assert two_rate_log_likelihood(table, *fit[names]) == pytest.approx(fit["log_likelihood"], abs=1e-8)
    bounds = [(0, 1)] * 4 + [(None, None), (0, None), (0.1, None)]
    for start in (fit[names].to_numpy(dtype=float), [0.5, 0.2, 0.99, 0.02, 0, 1, 5]):
        found = optimize.minimize(lambda x: -two_rate_log_likelihood(table, *x), start, bounds=bounds)
        assert -found.fun <= fit["log_likelihood"] + 1e-6
        assert -found.fun == pytest.approx(fit["log_likelihood"], abs=0.01)


@pytest.mark.parametrize("method", ["ml", "ls"])
def test_two_rates_never_score_below_one(method):
    one_rate = {"a": 0.97, "b": 0.1, "sd_state": 1, "sd_output": 5}
    data = ma.simulate("single-state", "learning-curve", set=one_rate, participants=40)
    scores = ma.fit(data, method=method).fits.pivot(index="participant", columns="model", values="log_likelihood")
    assert (scores["two-rate"] >= scores["single-state"] - 1e-9).all()


@pytest.mark.parametrize("method", ["ml", "ls"])
@pytest.mark.parametrize("factor", [1e-3, 1e3])
def test_units_change_no_rate(study, factor, method):
    table = study.table.assign(**{name: study.table[name] * factor for name in ("response", "perturbation")})
    plain, scaled = (ma.fit(data, "two-rate", method=method).fits for data in (study, table))
    np.testing.assert_allclose(scaled[RATES], plain[RATES], atol=1e-5)
    np.testing.assert_allclose(scaled["log_likelihood"], plain["log_likelihood"] - 288 * np.log(factor), atol=1e-6)
    assert scaled["flags"].equals(plain["flags"])


def test_a_fit_is_the_same_alone_or_among_others_and_on_any_workers(study):
    other = ma.simulate("two-rate", "washout", set=TRUTH).table.assign(participant="other")
    mixed = pd.concat([other, study.table])
    one, two = (ma.fit(mixed, jobs=jobs).fits for jobs in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)
    alone = ma.fit(study.table[study.table["participant"] == "p4"]).fits
    pd.testing.assert_frame_equal(alone, one[one["participant"] == "p4"].reset_index(drop=True), check_exact=True)


def test_noise_free_data_give_back_their_rates():
    rates = {name: TRUTH[name] for name in RATES}
    for method in ("ls", "ml"):
        fit = ma.fit(ma.simulate("two-rate", "rebound", set=rates), "two-rate", method=method).fits
        np.testing.assert_allclose(fit[RATES].iloc[0], list(rates.values()), atol=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {"fix": {"a_fast": 0.999}},
        {"fix": {"b_slow": 0.4}},
        {"bounds": {"a_slow": (0.1, 0.5), "b_fast": (0, 0.01)}},
        {"vary": {"b_fast": "phase", "a_slow": "phase"}},
    ],
)
def test_orderings_hold_when_one_side_is_fixed_bounded_or_varied(study, options):
    fits = ma.fit(study, "two-rate", **options).fits
    for smaller, larger in (("a_fast", "a_slow"), ("b_slow", "b_fast")):
        assert (fits.filter(like=smaller).max(axis=1) <= fits.filter(like=larger).min(axis=1)).all()
    for name, (low, high) in options.get("bounds", {}).items():
        assert fits[name].between(low, high).all()
    assert fits["converged"].all()


@pytest.mark.parametrize("method", ["ml", "ls"])
def test_shortcuts_lose_no_peak_and_save_a_quarter_of_the_evaluations_of_two_rate_learners(method):
    people = pd.concat(
        [
            ma.simulate("two-rate", "rebound", set=TRUTH, participants=20).table,
            ma.simulate(
                "single-state", "washout", set={"a": 0.95, "b": 0.2, "sd_output": 4}, participants=20
            ).table.assign(participant=lambda t: t["participant"] + "b"),
        ]
    )
    problem = ma.fit(people, "two-rate", method=method).fitted.fits[0].parts[0].problem
    quick, plain = problem.search(), replace(problem, is_plain=True).search()
    assert len(problem) == 40 and (quick.value > plain.value - 0.01).all() and quick.converged.all()
    assert quick.evaluations[:20].sum() < 0.75 * plain.evaluations[:20].sum()


def test_shortcuts_lose_no_peak_where_a_second_rate_is_in_doubt():
    """With shortcuts alone, nine of these weak learners lose up to 1.2."""
    schedule = np.repeat([0.0, 30, -30, np.nan], [16, 44, 4, 16])
    table = simulate_people(300, 80, schedule, unseen=3, lapses=0.02, b_fast=0.03, b_slow=0.005)[0]
    quick, plain = (
        ma.fit(table, "two-rate", sign="same", as_is=True, plain_search=is_plain, jobs=1).fits["log_likelihood"]
        for is_plain in (False, True)
    )
    assert (quick > plain - 0.01).all()


def test_a_peak_is_found_along_a_parameter_that_the_data_hardly_show():
    """The lower peak, at a[block 1] = 1, is within a standard error of the higher one."""
    path = Path(__file__).parents[2] / "stored/format-1/simulated.csv"
    fits = ma.fit(path, "single-state", preset="classic", fix={"bias": 0}, vary={"a": "phase"}, trials=(2, 48)).fits
    assert fits["log_likelihood"].iloc[1] == pytest.approx(-91.0476, abs=1e-3)


def test_vectors_of_either_width_give_the_same_fits(study, monkeypatch):
    monkeypatch.setattr(programs, "_kernels", programs._kernels.__wrapped__)
    found = []
    for width in (4, 8):
        for module in ("emit", "programs"):
            monkeypatch.setattr(f"motoradapt.engine.kernels.{module}.WIDEST", width)
        result = ma.fit(study, "two-rate", preset="classic")
        assert f"<{width} x double>" in result.fitted.fits[0].parts[0].problem.likelihood.kernels.filter.assembly
        found.append(result.fits[[*RATES, "log_likelihood"]])
    np.testing.assert_allclose(*found, rtol=0, atol=1e-5)


@pytest.mark.parametrize("fix", [{}, {"a_slow": 0.99}])
def test_least_squares_never_stops_at_one_rate_where_two_fit_almost_exactly(fix):
    random = np.random.default_rng(0)
    b_slow = random.uniform(0.02, 0.1, 300)
    rates = {"a_fast": 0.6, "b_fast": random.uniform(b_slow, 0.4), "a_slow": 0.99, "b_slow": b_slow}
    data = ma.simulate("two-rate", "rebound", set=rates | {"sd_output": 0.01}, participants=300)
    assert ma.fit(data, "two-rate", method="ls", fix=fix).fits["mse"].max() < 0.015**2
