import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.tsa.statespace.kalman_smoother import KalmanSmoother
from twins import as_data, dense_gaussian, parallel

import motoradapt as ma
from motoradapt.engine.packing import pack
from motoradapt.engine.variant import Variant

NOISE = {"bias": 1, "sd_state": 0.5, "sd_output": 2}
TWO_RATE = {"a_fast": 0.6, "b_fast": 0.25, "a_slow": 0.99, "b_slow": 0.05}
WORKED = as_data(
    [0, 0, 30, 30, 30, 30, 30, -30, 0, 0],
    [2, -1, 1.5, 9, np.nan, 15, 12, 16, 3, 5],
    ["normal"] * 5 + ["none"] + ["normal"] * 2 + ["clamp"] * 2,
    [0] * 8 + [5, 0],
)
seeds = st.integers(0, 2**32)


def evaluate(data, model, values, **options):
    return ma.fit(data, model, fix=values, outliers="keep", **options)


def random_case(seed, missing=0.3, **columns):
    """A random schedule with arbitrary responses, and random two-rate parameters."""
    random = np.random.default_rng(seed)
    count = random.integers(12, 40)
    response = np.where(random.random(count) < missing, np.nan, random.normal(3, 6, count))
    response[-1] = 1.0
    feedback = ["normal", *random.choice(["normal", "normal", "clamp", "none"], count - 1)]
    levels = {name: random.permutation(np.resize(values, count)) for name, values in columns.items()}
    data = as_data(random.normal(0, 20, count), response, feedback, random.normal(0, 5, count), **levels)
    (a_fast, a_slow), (b_slow, b_fast) = np.sort(random.random(2)), np.sort(random.uniform(0, 0.5, 2))
    rates = {"a_fast": a_fast, "b_fast": b_fast, "a_slow": a_slow, "b_slow": b_slow}
    noise = dict(zip(("sd_state", "sd_output", "sd_measure"), random.uniform(0.2, 3, 3), strict=True))
    return data, rates | noise | {"bias": random.normal()}, random


def assert_same(result, twin, states):
    assert result.fits["log_likelihood"][0] == pytest.approx(twin.log_likelihood, abs=1e-9, rel=1e-11)
    np.testing.assert_allclose(result.trials["expected"], twin.expected, atol=1e-9)
    np.testing.assert_allclose(result.trials[states], twin.state_mean, atol=1e-8)
    np.testing.assert_allclose(result.trials[[f"{name}_sd" for name in states]], twin.state_sd, atol=1e-6)


@pytest.mark.parametrize(
    ("model", "values", "log_likelihood"),
    [
        ("single-state", {"a": 0.95, "b": 0.2}, -18.746729853039),
        ("two-rate", TWO_RATE, -20.047515987616),
        ("two-rate", TWO_RATE | {"sd_measure": 1.5}, -20.456963724799),
    ],
)
def test_worked_example(model, values, log_likelihood):
    fit = evaluate(WORKED, model, values | NOISE).fits.iloc[0]
    assert fit["log_likelihood"] == pytest.approx(log_likelihood, abs=1e-9)
    assert (fit["n_observed"], fit["n_parameters"], fit["converged"]) == (9, 0, True)


def test_worked_example_expected_curve_and_its_error():
    result = evaluate(WORKED, "two-rate", TWO_RATE | NOISE)
    curve = np.array([1, 1, 1, 10, 13.285, 14.67415, 10.528696, 14.169573, -2.352083, 1.327018])
    np.testing.assert_allclose(result.trials["expected"], curve, atol=1e-6)
    response = WORKED.table["response"]
    assert result.fits["mse"][0] == pytest.approx(((response - curve) ** 2).mean())
    assert result.fits["r2"][0] == pytest.approx(1 - ((response - curve) ** 2).mean() / response.var(ddof=0))


@given(seeds, st.sampled_from([{}, {"sd_measure": 0}, {"sd_state": 0}, {"sd_output": 0}, {"scale": 0.4}]))
def test_two_rate_matches_a_dense_gaussian(seed, special):
    data, p, _ = random_case(seed)
    p |= special
    assert_same(evaluate(data, "two-rate", p), dense_gaussian(data.table, *parallel(p), p), ["fast", "slow"])


@given(seeds)
def test_least_squares_is_the_filter_without_noise(seed):
    data, p, _ = random_case(seed)
    p = {"a": p["a_slow"], "b": p["b_fast"], "bias": p["bias"], "sd_measure": p["sd_measure"]}
    twin = dense_gaussian(data.table, *parallel(p), p | {"sd_state": 0, "sd_output": 0})
    assert_same(evaluate(data, "single-state", p, method="ls"), twin, ["state"])


@given(seeds, st.integers(1, 9))
def test_a_break_is_extra_error_free_trials(seed, length):
    data, p, _ = random_case(seed, break_before=[True, False, False, False])
    p |= {"break_length": length}
    assert_same(evaluate(data, "two-rate", p), dense_gaussian(data.table, *parallel(p), p), ["fast", "slow"])

    p = {name: p[name] for name in p if name[:2] not in ("a_", "b_")}
    p |= {"k_fast": 0.3, "d": 0.2, "c": 0.97, "k_slow": 0.05}
    matrices = (lambda row: np.array([[0.7, 0.3], [0.05, 0.92]])), (lambda row: [0.2, 0]), (lambda row: np.ones(2))
    assert_same(evaluate(data, "two-rate-sequential", p), dense_gaussian(data.table, *matrices, p), ["fast", "slow"])


@given(seeds)
def test_a_varied_parameter_takes_its_value_from_the_row_that_teaches(seed):
    data, p, _ = random_case(seed, phase=["one", "two"])
    rates = {"one": p.pop("b_fast"), "two": 0.7}
    fixed = p | {f"b_fast[{phase}]": value for phase, value in rates.items()}
    retention, _, readout = parallel(p | {"b_fast": 0})
    twin = dense_gaussian(data.table, retention, lambda row: [rates[row.phase], p["b_slow"]], readout, p)
    assert_same(evaluate(data, "two-rate", fixed, vary={"b_fast": "phase"}), twin, ["fast", "slow"])


@pytest.mark.parametrize("more", [[], [100, 120, 140, 160]], ids=["few", "many"])
@given(seeds)
def test_states_per_target_match_a_dense_gaussian(more, seed):
    targets = np.array([-170.0, 0, 30, 90, *more, 180])
    data, p, _ = random_case(seed, target=targets)
    p |= {"width_fast": 40, "width_slow": 20, "floor_fast": 0.2, "floor_slow": -0.1, "visit_loss_slow": p["a_slow"] / 9}

    def learning(row):
        angle = np.degrees(np.angle(np.exp(1j * np.radians(targets - row.target))))
        shapes = [np.exp(-(angle**2) / (2 * p[f"width_{k}"] ** 2)) for k in ("fast", "slow")]
        return np.concatenate([p["b_fast"] * (0.2 + 0.8 * shapes[0]), p["b_slow"] * (-0.1 + 1.1 * shapes[1])])

    def retention(row):
        return np.diag([*[p["a_fast"]] * len(targets), *(p["a_slow"] - p["visit_loss_slow"] * (targets == row.target))])

    twin = dense_gaussian(data.table, retention, learning, lambda row: np.tile(targets == row.target, 2) * 1.0, p)
    states = [f"{name}[{target:g}]" for name in ("fast", "slow") for target in targets]
    assert_same(evaluate(data, "two-rate-generalization", p), twin, states)


@given(seeds)
def test_hands_and_contexts_match_a_dense_gaussian(seed):
    data, p, _ = random_case(seed, hand=["left", "right"], context=["x", "y"])
    hands = np.array(["left", "right"])
    twin = dense_gaussian(
        data.table,
        lambda row: np.diag(np.repeat([p["a_fast"], p["a_slow"]], 2)),
        lambda row: [
            *p["b_fast"] * np.where(hands == row.hand, 1, 0.6),
            *p["b_slow"] * np.where(hands == row.hand, 1, 0.1),
        ],
        lambda row: np.tile(hands == row.hand, 2) * 1.0,
        p,
    )
    result = evaluate(data, "two-rate-interlimb", p | {"transfer_fast": 0.6, "transfer_slow": 0.1})
    assert_same(result, twin, ["fast[left]", "fast[right]", "slow[left]", "slow[right]"])

    def cued(row):
        return np.array([1.0, row.context == "x", row.context == "y"])

    a, b = (np.array([p[f"{rate}_fast"], p[f"{rate}_slow"], p[f"{rate}_slow"]]) for rate in "ab")
    twin = dense_gaussian(data.table, lambda row: np.diag(a), lambda row: b * cued(row), cued, p)
    assert_same(evaluate(data, "contexts", p), twin, ["fast", "slow[x]", "slow[y]"])


@given(seeds)
def test_zarahns_model_starts_in_its_steady_state(seed):
    data, _, random = random_case(seed, phase=["only"])
    p = {"a_fast": 0.7, "b_fast": 0.3, "a_slow": 1.01, "b_slow": 0.1, "sd_state": 1, "sd_output": 2, "bias": 0}
    drive, closed_loop = random.normal(), np.array([[0.4, -0.3], [-0.1, 0.91]])
    steady = np.linalg.solve(np.eye(2) - closed_loop, [drive, drive])
    result = evaluate(data, "two-rate", p | {"bias_state": drive, "sd_initial": 3}, preset="zarahn")
    assert_same(result, dense_gaussian(data.table, *parallel(p), p, drive, steady, 3), ["fast", "slow"])


@given(seeds)
def test_two_rate_matches_statsmodels(seed):
    """With the movement's noise as a third state, statsmodels can express missing responses and clamps."""
    data, p, _ = random_case(seed)
    table, b = data.table, np.array([p["b_fast"], p["b_slow"], 0])
    normal = (table["feedback"] == "normal").to_numpy()
    drive = np.where(normal, table["perturbation"], table["clamp_error"] * (table["feedback"] == "clamp"))
    noise = np.diag([p["sd_state"] ** 2, p["sd_state"] ** 2, p["sd_output"] ** 2])
    witness = KalmanSmoother(1, 3, tolerance=0)
    witness.bind(table["response"].to_numpy().copy())
    witness["design"], witness["obs_intercept"], witness["obs_cov"] = (
        np.ones((1, 3)),
        [p["bias"]],
        [[p["sd_measure"] ** 2]],
    )
    witness["transition"] = np.diag([p["a_fast"], p["a_slow"], 0])[..., None] - b[:, None, None] * normal
    witness["state_intercept"], witness["selection"], witness["state_cov"] = np.outer(b, drive), np.eye(3), noise
    witness.initialize_known(np.zeros(3), noise)
    smoothed, result = witness.smooth(), evaluate(data, "two-rate", p)
    assert result.fits["log_likelihood"][0] == pytest.approx(smoothed.llf, abs=1e-9)
    np.testing.assert_allclose(result.trials["predicted"], smoothed.forecasts[0], atol=1e-9)
    np.testing.assert_allclose(result.trials["slow"], smoothed.smoothed_state[1], atol=1e-8)


def test_a_gap_in_trial_numbers_is_a_run_of_missing_responses():
    table = ma.simulate("two-rate", "rebound", set=TWO_RATE | NOISE).table
    gap = table["trial"].between(70, 79)
    blank = ma.fit(table.assign(response=table["response"].mask(gap)), "two-rate").fits
    assert ma.fit(table[~gap], "two-rate").fits.equals(blank)


@pytest.mark.parametrize("vary", [{}, dict.fromkeys([*TWO_RATE, "sd_state"], "phase")])
def test_gradient_and_information_match_differences_of_the_twin(vary):
    """With more than seven parameters, the derivatives come from several blocks of lanes."""
    data, p, random = random_case(1, phase=["one", "two", "three"])
    variant = Variant("", ma.get_model("two-rate"), vary=vary)
    problem = pack(variant, data.table, data.table["response"].to_numpy())[0].problem
    theta = problem.space.searched(np.array([p[q.name] for q in problem.space.parameters]))
    theta *= random.uniform(0.9, 1, len(theta))
    steps = 1e-5 * np.eye(len(theta))
    up, down = (problem.log_likelihood((theta + sign * steps)[None])[0] for sign in (1, -1))
    score = problem.score(theta[None])
    np.testing.assert_allclose(score.gradient[0], (up - down) / 2e-5, rtol=1e-4, atol=1e-3)

    # The information is the variance of the gradient over data simulated from the same parameters.
    many = problem.replicated(theta[None], [random], 20_000)
    scores = many.score(np.tile(theta, (len(many), 1)))
    information = scores.information.mean(axis=0)
    sizes = np.sqrt(np.outer(np.diag(information), np.diag(information)))
    np.testing.assert_allclose(np.cov(scores.gradient.T) / sizes, information / sizes, atol=0.08)
