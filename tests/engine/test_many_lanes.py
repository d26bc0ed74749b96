"""The shortcuts for many states and many biases, against the likelihood's own values."""

from dataclasses import replace

import numpy as np
import pytest
from twins import as_data

from motoradapt.engine.packing import pack
from motoradapt.engine.variant import Variant
from motoradapt.models.builtin import MODELS


def problem_with(model, targets):
    """A baseline at each target, then a rotation, with blanks, darkness and clamps."""
    random = np.random.default_rng(targets)
    target = np.concatenate([random.permutation(targets) for _ in range(10)]) * 12.0
    later = np.arange(len(target)) >= 5 * targets
    response = np.where(later & (random.random(len(target)) < 0.2), np.nan, random.normal(10 * later, 3))
    feedback = random.choice(["normal", "normal", "clamp", "none"], len(target))
    table = as_data(30.0 * later, response, feedback, 5.0 * later, target=target).table
    return pack(Variant(model, MODELS[model], classic=False), table, table["response"].to_numpy())[0].problem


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

    steps = np.diag(1e-4 / scale)
    slopes = (problem.log_likelihood(theta + steps[None]) - problem.log_likelihood(theta - steps[None])) / 2e-4
    np.testing.assert_allclose(found.gradient / scale, slopes, atol=2e-3, rtol=1e-3)
