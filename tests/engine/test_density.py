"""The reverse kernel, against the ordinary filter and its central differences."""

import pickle

import numpy as np
import pytest
from people import simulate_people

import motoradapt as ma
from motoradapt.engine.density import LOG_LIKELIHOOD, Evaluator, Leaves, plain_sum, sum_over
from motoradapt.engine.packing import pack
from motoradapt.engine.variant import Variant
from motoradapt.models.calculus import evaluate, jacobian, pullback
from motoradapt.models.expression import apply, as_expr, symbol, where
from motoradapt.models.noises import with_noise


def untidy_table():
    """Eleven people, with shuffled targets, breaks, blanks and unequal lengths."""
    schedule = np.repeat([0.0, 30, -30, np.nan], [40, 20, 6, 9])
    table = simulate_people(11, 0, schedule, unseen=2, offsets=3, shuffled=True, break_length=5)[0]
    random = np.random.default_rng(1)
    table = table[table["trial"] <= 75 - table["participant"].str[1:].astype(int) % 3 * 6]
    table = table.assign(
        response=table["response"].mask(random.random(len(table)) < 0.1),
        aim=np.where(random.random(len(table)) < 0.5, np.nan, table["response"] / 2 + random.normal(0, 2, len(table))),
    )
    return ma.read(table, as_is=True, sign="same").table


@pytest.mark.parametrize(
    ("name", "noise"), [("two-rate", None), ("single-state", "student"), ("gain-specific", None), ("competition", None)]
)
def test_the_sum_and_its_gradient_are_the_filters(name, noise):
    table, model = untidy_table(), with_noise(ma.get_model(name), noise)
    records = table[["response", *model.outputs]].to_numpy()
    cohort = max(
        pack(Variant(name, model, classic=False), table, records, with_special_cases=False), key=lambda c: len(c.people)
    )
    problem = cohort.problem
    theta = problem.drawn_starts(0, 1)[0][:, 0]
    count, size = theta.shape
    assert count > 8
    leaves = Leaves(count)
    variables = [leaves.variable(np.arange(count) * size + k) for k in range(size)]
    weights = np.arange(1.0, count + 1)
    whole = sum_over(cohort, leaves, variables, leaves.given(weights) * LOG_LIKELIHOOD, [LOG_LIKELIHOOD])
    evaluator = Evaluator([pickle.loads(pickle.dumps(whole))], theta.size)
    evaluator(theta.ravel() / 2)  # nothing of an earlier call may linger
    value, gradient = evaluator(theta.ravel())

    each = problem.log_likelihood(theta[:, None])[:, 0]
    np.testing.assert_allclose(evaluator.reported(0)[:, 0], each, rtol=1e-11)
    assert value == pytest.approx(weights @ each, rel=1e-11)
    steps = 1e-6 * problem.typical
    up, down = (problem.log_likelihood(theta[:, None] + way * steps[:, None] * np.eye(size)) for way in (1, -1))
    expected = weights[:, None] * (up - down) / 2
    np.testing.assert_allclose(gradient.reshape(theta.shape) * steps, expected, rtol=1e-4, atol=1e-8)


def test_people_who_read_one_variable_add_to_its_gradient():
    leaves = Leaves(3)
    shared, own = leaves.variable(0), leaves.variable([1, 2, 3])
    value, gradient = Evaluator([plain_sum(leaves, shared * own**2)], 4)(np.array([2.0, 1, 3, 5]))
    assert (value, gradient.tolist()) == (70, [35, 4, 12, 20])


def test_reverse_mode_agrees_with_forward_mode_where_an_untaken_branch_is_undefined():
    x, y = symbol("free", "x"), symbol("free", "y")
    root = where(x > 0, apply("log", x) * y / x, y**3) * apply("tanh", x + y)
    at = {x.value: np.array([-1.0, 0.0, 2.0]), y.value: np.array([0.5, 1.5, -0.3])}
    forward = evaluate(jacobian([root], [x.value, y.value])[0], at)
    assert np.isfinite(forward).all()
    np.testing.assert_allclose(evaluate(pullback([(root, as_expr(1))], [x, y]), at), forward)
