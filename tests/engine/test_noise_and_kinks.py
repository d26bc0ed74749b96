"""Student's t noise, and moments through max, min and curves, against closed forms and plain loops."""

from dataclasses import replace

import numpy as np
import pytest
from nonlinear_twins import TWINS
from people import simulate_people
from scipy import integrate, stats
from twins import particle_log_likelihood

import motoradapt as ma
from motoradapt.engine.packing import pack
from motoradapt.engine.variant import Variant
from motoradapt.models.noises import with_noise

ONE = {"a": 0.95, "b": 0.2, "bias": 1.0}


@pytest.mark.parametrize("weight", [0, 1e-6, 0.004, 0.2, 0.5])
@pytest.mark.parametrize("noise", ["sd_output", "sd_measure"])
def test_without_state_noise_the_density_is_students(weight, noise):
    p = ONE | {"sd_state": 0, "sd_output": 0, "sd_measure": 0, noise: 3, "tail_weight": weight}
    data = ma.simulate("single-state", "washout", p, noise="student")
    state, residuals = 0.0, []
    for row in data.table.itertuples():
        residuals.append(row.response - 1 - state)
        state = 0.95 * state + 0.2 * (row.perturbation - (row.response - 1 if noise == "sd_output" else state))
    density = stats.t(1 / weight, scale=3) if weight else stats.norm(scale=3)
    result = ma.fit(data, "single-state", noise="student", fix=p, outliers="keep")
    assert result.fits["log_likelihood"][0] == pytest.approx(density.logpdf(residuals).sum(), abs=1e-6)
    np.testing.assert_allclose(result.trials["innovation"], stats.norm.ppf(density.cdf(residuals)), atol=1e-5)
    assert stats.kstest(residuals, density.cdf).pvalue > 0.01


def test_with_state_noise_it_is_close_to_a_filter_on_a_fine_grid():
    p = ONE | {"sd_state": 1, "sd_output": 0, "sd_measure": 3, "tail_weight": 0.3}
    data = ma.simulate("single-state", "washout", p, noise="student")
    grid = np.linspace(-20, 45, 651)
    belief, total = stats.norm.pdf(grid) * 0.1, 0.0
    steps = {r: stats.norm.pdf(grid[:, None] - (0.75 * grid + 0.2 * r)) * 0.1 for r in set(data.table["perturbation"])}
    for row in data.table.itertuples():
        belief = belief * stats.t.pdf(row.response - 1 - grid, 1 / 0.3, scale=3)
        total += np.log(belief.sum())
        belief = steps[row.perturbation] @ belief / belief.sum()
    ours = ma.fit(data, "single-state", noise="student", fix=p, outliers="keep").fits["log_likelihood"][0]
    assert ours == pytest.approx(total, abs=1.5)


def test_students_gradient_is_right_and_its_information_is_the_gradients_variance():
    table = ma.simulate("two-rate", "washout", {"b_fast": 0.2, "sd_output": 3}).table
    variant = Variant("", with_noise(ma.get_model("two-rate"), "student"))
    problem = pack(variant, table, table["response"].to_numpy())[0].problem
    theta = np.array([[0.7, 0.2, 0.99, 0.04, 0.5, 1e-5, 9, 0.2]])
    up, down = (problem.log_likelihood(theta[:, None] + sign * 1e-6 * np.eye(8))[0] for sign in (1, -1))
    np.testing.assert_allclose(problem.score(theta).gradient[0], (up - down) / 2e-6, rtol=1e-3, atol=1e-2)
    scores = problem.replicated(theta, [np.random.default_rng(0)], 4000).score(np.tile(theta, (4000, 1)))
    np.testing.assert_allclose(scores.gradient.var(axis=0), scores.information.mean(axis=0).diagonal(), rtol=0.15)


def test_student_noise_withstands_lapses_and_never_fits_worse():
    table, truth = simulate_people(30, 0, lapses=0.05)
    result = ma.fit(table, "two-rate", variant="heavy=two-rate noise student", outliers="keep")
    plain, heavy = (result.fits.query("model == @name").reset_index() for name in ("two-rate", "heavy"))
    assert (heavy["log_likelihood"] > plain["log_likelihood"]).all()
    assert (heavy["b_slow"] - truth["b_slow"]).std() < (plain["b_slow"] - truth["b_slow"]).std()
    assert heavy["converged"].all() and heavy["tail_weight"].median() > 0.2


def test_student_noise_has_intervals_and_a_report(tmp_path):
    p = ONE | {"sd_state": 0.3, "sd_output": 2, "tail_weight": 0.3}
    data = ma.simulate("single-state", "washout", p, 2, noise="student")
    result = ma.fit(data, "single-state", noise="student", intervals="profile", replicates=39)
    tails = result.intervals.query("parameter == 'tail_weight'")
    assert tails["lower"].between(0.02, 0.3).all() and (tails["upper"] > 0.3).all()
    assert "t distribution" in (result.save(tmp_path) / "report.html").read_text(encoding="utf-8")
    with pytest.raises(ma.InputError, match="Least squares assumes"):
        ma.fit(data, noise="student", method="ls")


@pytest.mark.parametrize("rectify", [np.maximum, np.minimum])
def test_the_mean_and_variance_pass_through_a_rectifier_exactly(rectify):
    model = replace(ma.get_model("single-state"), update=lambda x, e, p, t: [rectify(0.5, p.a * x.state + p.b * e)])
    p = {"a": 0.9, "b": 0.3, "bias": 0, "sd_state": 1, "sd_output": 2, "sd_measure": 1.5}
    table = ma.simulate(model, ma.Paradigm("short", [ma.Block(4, 2), ma.Block(4, -1)]), p).table
    table.loc[2, "response"] = np.nan
    mean, variance, total = 0.0, 1.0, 0.0
    for row in table.itertuples():
        centre, joint = np.full(2, mean), variance + np.diag([0, 4.0])
        if not np.isnan(row.response):
            spread = joint[1, 1] + 1.5**2
            total += stats.norm.logpdf(row.response, mean, spread**0.5)
            centre, joint = (
                centre + joint[1] * (row.response - mean) / spread,
                joint - np.outer(joint[1], joint[1]) / spread,
            )
        slopes = np.array([0.9, -0.3])
        before = stats.norm(slopes @ centre + 0.3 * row.perturbation, np.sqrt(slopes @ joint @ slopes))
        mean, square = (
            integrate.quad(lambda u, k=k, pdf=before.pdf: rectify(0.5, u) ** k * pdf(u), -15, 15, points=[0.5])[0]
            for k in (1, 2)
        )
        variance = square - mean**2 + 1
    assert ma.fit(ma.Data(table), model, fix=p).fits["log_likelihood"][0] == pytest.approx(total, abs=1e-5)


def test_the_mean_and_variance_pass_through_a_cubic_of_the_error_exactly():
    def step(state, e):
        return 0.9 * state + 0.3 * e + 0.05 * e**2 - 0.004 * e**3

    model = replace(ma.get_model("single-state"), update=lambda x, e, p, t: [step(x.state, e)])
    p = {"a": 0.9, "b": 0.3, "bias": 0, "sd_state": 1, "sd_output": 2, "sd_measure": 1.5}
    table = ma.simulate(model, ma.Paradigm("short", [ma.Block(4, 5), ma.Block(4, -3)]), p).table
    table.loc[2, "response"] = np.nan
    mean, variance, total, units = 0.0, 1.0, 0.0, np.linspace(-9, 9, 301)
    for row in table.itertuples():
        state, noise = np.meshgrid(mean + variance**0.5 * units, 2 * units)
        weights = np.outer(*[stats.norm.pdf(units) * (units[1] - units[0])] * 2)
        if not np.isnan(row.response):
            weights = weights * stats.norm.pdf(row.response, state + noise, 1.5)
        total, following = total + np.log(weights.sum()), step(state, row.perturbation - state - noise)
        mean = np.average(following, weights=weights)
        variance = np.average((following - mean) ** 2, weights=weights) + 1
    assert ma.fit(ma.Data(table), model, fix=p).fits["log_likelihood"][0] == pytest.approx(total, abs=1e-6)


@pytest.mark.parametrize(
    "taught",
    [lambda e: np.sqrt(np.maximum(e, 0)), lambda e: np.log1p(np.maximum(e, 0)), lambda e: e / (1 + np.maximum(e, 0))],
)
def test_a_maximum_still_guards_the_function_around_it(taught):
    model = replace(ma.get_model("single-state"), update=lambda x, e, p, t: [p.a * x.state + p.b * taught(e)])
    p = {"a": 0.95, "b": 0.4, "bias": 0, "sd_state": 0.4, "sd_output": 1.5, "sd_measure": 1.5}
    table = ma.simulate(model, ma.Paradigm("short", [ma.Block(20, 0), ma.Block(40, 15), ma.Block(20, 0)]), p).table
    table.loc[::5, "response"] = np.nan
    exact = particle_log_likelihood(table, lambda x, e, row: [0.95 * x[0] + 0.4 * taught(e)], [0], 1, p, 4000)
    ours = ma.fit(ma.Data(table), model, fix=p, outliers="keep").fits["log_likelihood"][0]
    assert ours == pytest.approx(exact, abs=1.5)


@pytest.mark.parametrize(
    "taught", [np.sign, lambda e: np.sign(e) * np.minimum(2, abs(e)), lambda e: (e > 1) * 2.0 - ~(e > 1)]
)
def test_a_step_in_an_uncertain_error_is_filtered_well(taught):
    model = replace(ma.get_model("single-state"), update=lambda x, e, p, t: [p.a * x.state + p.b * taught(e)])
    p = {"a": 0.95, "b": 0.6, "bias": 0, "sd_state": 0.4, "sd_output": 1.5, "sd_measure": 1.5}
    table = ma.simulate(model, ma.Paradigm("short", [ma.Block(30, 0), ma.Block(50, 5)]), p).table
    exact = particle_log_likelihood(table, lambda x, e, row: [0.95 * x[0] + 0.6 * taught(e)], [0], 1, p, 4000)
    assert ma.fit(ma.Data(table), model, fix=p).fits["log_likelihood"][0] == pytest.approx(exact, abs=1)


def test_the_sign_of_an_uncertain_error_leaves_no_jumps_in_the_likelihood():
    table = ma.simulate("memory-of-errors", "washout", {"b": 0.1, "beta": 0.004, "sd_output": 3}).table
    problem = pack(Variant("", ma.get_model("memory-of-errors"), classic=False), table, table["response"].to_numpy())[
        0
    ].problem
    points = np.tile([0.98, 0.1, 0.004, 12, 0, 1, 9, 9], (1, 2000, 1))
    points[0, :, 4] = np.linspace(-1, 1, 2000)
    assert np.abs(np.diff(problem.log_likelihood(points), 2)).max() < 1e-4


def test_a_narrow_relevance_is_not_credited_with_more_than_a_particle_filter_gives():
    """With slopes at the mean alone, these single-state learners had peaks that the true likelihood lacks."""
    p = {"a": 0.97, "b": 0.15, "bias": 0, "sd_state": 3, "sd_output": 0, "sd_measure": 6}
    data = ma.simulate("single-state", "rebound", p, 6)
    fits = ma.fit(data, "relevance", bounds={"error_width": (0.5, 3)}, outliers="keep").fits.to_dict("records")
    _, first, n_noisy, step = TWINS["relevance"]
    for own, (_, table) in zip(fits, data.table.groupby("participant", sort=False), strict=True):
        assert own["log_likelihood"] < particle_log_likelihood(table, step, first, n_noisy, own, 2000) + 3


def test_a_memory_of_errors_serves_errors_beyond_its_outermost_basis():
    def curve(name, **more):
        return ma.simulate(name, "rebound", {"a": 0.98, "b": 0.1} | more, no_noise=True).table["response"]

    np.testing.assert_allclose(curve("memory-of-errors", beta=0, error_width=0.5), curve("single-state"), atol=1e-9)
    assert curve("memory-of-errors", beta=0.002, error_width=2).abs().max() < 35


@pytest.fixture(scope="module")
def gain_specific():
    return ma.Data(simulate_people(6, 2, sd_state=1.5)[0])


def test_the_gain_specific_likelihood_has_no_terraces(gain_specific):
    def largest_jump(preset):
        part = ma.fit(gain_specific, "gain-specific", preset=preset, fix={"a": 0.97}).fitted.fits[0].parts[0]
        points = np.repeat(part.theta[:, None], 2000, axis=1)
        points[:, :, 0] *= np.linspace(0.8, 1.2, 2000)
        return np.abs(np.diff(part.problem.log_likelihood(points), 2)).max()

    assert max(largest_jump(None), largest_jump("classic")) < 1e-4


def test_a_tenfold_search_does_not_beat_the_gain_specific_fit(gain_specific):
    for fit in ma.fit(gain_specific, ["gain-specific", "gain-specific-asymmetric"]).fitted.fits:
        assert (fit.parts[0].problem.search(1, 10).value < fit.parts[0].log_likelihood + 0.01).all()


def test_where_terraces_remain_the_search_without_derivatives_gains(gain_specific, monkeypatch):
    def update(x, e, p, trial):
        return [p.a * x.state + np.where(abs(e) > 5, p.b, p.b / 2) * e]

    def total():
        return (
            ma.fit(gain_specific, replace(ma.get_model("single-state"), name="own", update=update))
            .fits["log_likelihood"]
            .sum()
        )

    with_it = total()
    monkeypatch.setattr("motoradapt.engine.problem.scatter", lambda _, theta, *rest: theta[:, None])
    assert with_it > total() + 0.1


@pytest.mark.parametrize("name", ["memory-of-errors", "adaptive-bayesian-learner"])
def test_a_learner_with_a_memory_is_filtered_well_where_its_errors_are_uncertain(name):
    values, first, n_noisy, step = TWINS[name]
    p = values | {"bias": 0, "sd_state": 1 / np.sqrt(n_noisy), "sd_output": 4, "sd_measure": 3}
    table = ma.simulate(name, "washout", set=p, participants=4).table
    ours = ma.fit(table, name, fix=p, outliers="keep").fits["log_likelihood"]
    people = (own for _, own in table.groupby("participant"))
    exact = [particle_log_likelihood(own, step, first, n_noisy, p, 2000) for own in people]
    assert np.sqrt(np.mean((ours - exact) ** 2)) < 1


def test_students_intervals_hold_the_gaussian_ones():
    data = ma.simulate("single-state", "washout", {"b": 0.2, "sd_state": 0.5, "sd_output": 3}, 2, noise="student")
    options = {"model": "single-state", "intervals": "profile", "replicates": 39}
    heavy, light = (
        ma.fit(data, noise=noise, **options).intervals.query("parameter in ('a', 'b')").reset_index()
        for noise in ("student", "gaussian")
    )
    assert (heavy["lower"] <= light["lower"]).all() and (heavy["upper"] >= light["upper"]).all()
    assert (
        heavy["estimate"].between(heavy["lower"], heavy["upper"]).all()
        and (heavy["estimate"] != light["estimate"]).all()
    )
