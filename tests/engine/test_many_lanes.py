"""The shortcuts that save lanes or their arithmetic, against the likelihood's own values."""

from dataclasses import replace

import numpy as np
import pytest
from twins import as_data

from motoradapt.engine.packing import pack
from motoradapt.engine.variant import Variant
from motoradapt.models.builtin import MODELS
from motoradapt.models.keys import Key


def problem_with(model, targets, declared=None, **options):
    """A baseline at each target, then a rotation, with blanks, darkness and clamps."""
    random = np.random.default_rng(targets)
    target = np.concatenate([random.permutation(targets) for _ in range(10 if targets > 1 else 100)]) * 12.0
    later = np.arange(len(target)) >= len(target) / 2
    response = np.where(later & (random.random(len(target)) < 0.2), np.nan, random.normal(10 * later, 3))
    feedback = random.choice(["normal", "normal", "clamp", "none"], len(target))
    table = as_data(30.0 * later, response, feedback, 5.0 * later, target=target).table
    variant = Variant(model, declared or MODELS[model], classic=False, **options)
    return pack(variant, table, table["response"].to_numpy())[0].problem


@pytest.mark.parametrize(
    ("model", "targets"), [("two-rate", 26), ("generalization", 9), ("two-rate-generalization", 9)]
)
def test_borrowed_covariances_give_the_same_derivatives(model, targets):
    problem = problem_with(model, targets)
    likelihood, theta = problem.likelihood, problem.drawn_starts(0, 1)[0][:, 0]
    assert likelihood.of_mean_alone.tolist() == [key.name == "bias" for key in problem.space.keys]
    assert likelihood.kernels.mean_filter != likelihood.kernels.filter
    found = problem.score(theta)

    each_its_own = replace(likelihood, of_mean_alone=np.zeros(problem.space.size, dtype=bool))
    plain = replace(problem, likelihood=each_its_own).score(theta)
    scale = np.sqrt(np.diag(plain.information[0]))
    np.testing.assert_allclose(found.gradient / scale, plain.gradient / scale, atol=1e-5)
    np.testing.assert_allclose(*(own.information / np.outer(scale, scale) for own in (found, plain)), atol=1e-5)
    assert_slopes_match_values(problem, theta, found)


def test_spare_lanes_do_not_add_to_a_penalty():
    problem = problem_with("two-rate", 19)
    each_its_own = replace(problem.likelihood, of_mean_alone=np.zeros(problem.space.size, dtype=bool))
    start, penalty = problem.drawn_starts(0, 1)[0][:, :1], np.array([[0, 0.4, 50]])
    found, plain = (
        own.maximise_from(start, None, penalty) for own in (problem, replace(problem, likelihood=each_its_own))
    )
    assert found.converged.all() and found.value == pytest.approx(plain.value, abs=1e-6)


def assert_slopes_match_values(problem, theta, found):
    scale = np.sqrt(np.diag(found.information[0]))
    steps = np.diag(1e-4 / scale)
    slopes = (problem.log_likelihood(theta + steps[None]) - problem.log_likelihood(theta - steps[None])) / 2e-4
    np.testing.assert_allclose(found.gradient / scale, slopes, atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize(
    ("model", "targets", "options", "is_scalable"),
    [
        ("two-rate", 1, {}, True),
        ("two-rate", 8, {}, True),
        ("two-rate", 1, {"method": "ls"}, True),
        ("two-rate", 1, {"vary": {"sd_output": "feedback"}}, True),
        ("bayesian-learner", 1, {}, True),
        ("relevance", 1, {}, False),
        ("two-rate", 1, {"fix": {Key("sd_state"): 0.5}}, False),
        ("gain-specific-asymmetric", 1, {}, False),
    ],
)
def test_the_largest_variance_needs_no_lane_where_noise_only_scales(model, targets, options, is_scalable):
    problem = problem_with(model, targets, **options)
    assert problem.likelihood.is_scalable == is_scalable
    each_its_own = replace(problem.likelihood, is_scalable=False)
    for largest in np.flatnonzero(problem.space.is_variance):
        theta = problem.drawn_starts(0, 1)[0][:, 0]
        theta[0, largest] = 2 * problem.typical[0, largest]
        found, plain = problem.score(theta), replace(problem, likelihood=each_its_own).score(theta)
        scale = np.sqrt(np.diag(plain.information[0]))
        np.testing.assert_allclose(*(own.information / np.outer(scale, scale) for own in (found, plain)), atol=1e-3)
        assert_slopes_match_values(problem, theta, found)


def test_a_model_that_reads_its_own_noise_keeps_every_lane():
    def update(x, error, p, trial):
        return {"state": p.a * x.state + p.b * error / (1 + p.sd_output)}

    model = replace(MODELS["single-state"], name="wary", update=update)
    problem = problem_with("wary", 1, declared=model)
    theta = problem.drawn_starts(0, 1)[0][:, 0]
    assert not problem.likelihood.is_scalable
    assert_slopes_match_values(problem, theta, problem.score(theta))
