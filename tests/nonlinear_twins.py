"""The nonlinear models written out again for the particle filter: parameters, first state, noisy count, step."""

import numpy as np
from scipy.linalg import solve_discrete_are
from scipy.special import expit, softmax
from scipy.stats import norm

TIMESCALES = np.array([2, 10, 50, 250, 1250, 6250.0])
KEPT = 1 - 1 / TIMESCALES
CENTRES = np.arange(-6, 7.0)[:, None]


def _gain_specific(x, e, row):
    return [np.maximum(0, row.p.a * x[0] + row.p.b * e), np.minimum(0, row.p.a * x[1] + row.p.b * e)]


def _saturating(x, e, row):
    return [row.p.a * x[0] + np.sign(e) * np.minimum(row.p.cap, row.p.b * np.abs(e))]


def _relevance(x, e, row):
    p = row.p
    own = np.exp(-(e**2) / (2 * p.error_width**2))
    return [p.a * x[0] + p.b * e * own / ((1 - p.doubt) * own + p.doubt)]


def _bases(e, width):
    return softmax(-((e - width * CENTRES) ** 2) / (2 * width**2), axis=0)


def _memory_of_errors(x, e, row):
    state, last, weights = x[0], x[1], x[2:]
    now, before = (_bases(own, row.p.error_width) for own in (e, last))
    revised = weights + row.p.beta * np.sign(last * e) * before / (before**2).sum(axis=0)
    return [row.p.a * state + ((row.p.b + weights) * now).sum(axis=0) * e, e, *revised]


def _piece(x, e, row):
    """The first state is the drift plus the correction, which is the second."""
    p, seen = row.p, (1.179 + 0.384 * np.abs(e)) ** 2
    k = p.sd_output**2 / (p.sd_output**2 + p.sigma_comb**2)
    variance = k * p.sigma_comb**2 + seen
    same, moved = (norm.logpdf(-e, k * row.movement, np.sqrt(variance + own)) for own in (0, p.sigma_pert**2))
    correction = expit(moved - same) * p.sigma_pert**2 / (p.sigma_pert**2 + seen) * (e + row.movement)
    correction = correction * (row.feedback != "none")
    return [0.97 * (x[0] - x[1]) + correction, correction]


def _adaptive(x, e, row):
    belief, (disturbance, sensory, last), doubt = x[:6], x[6:9], x[9:].reshape(6, 6, -1)
    if row.feedback != "none":
        gain = doubt.sum(axis=1) / (doubt.sum(axis=(0, 1)) + sensory)
        belief, doubt = belief + gain * e, doubt - gain[:, None] * doubt.sum(axis=0)
    doubt = np.outer(KEPT, KEPT)[..., None] * doubt + np.diag(1 / TIMESCALES)[..., None] * disturbance
    if row.feedback != "none":
        disturbance = disturbance * np.exp(row.p.volatility_rate * e * last / (sensory + (e**2 + last**2) / 2))
        sensory, last = sensory + row.p.sensory_rate * ((e - last) ** 2 / 2 - sensory), e
    return [*(KEPT[:, None] * belief), disturbance, sensory, last, *doubt.reshape(36, -1)]


def settled_learner(volatility, sensory_noise, **_):
    settled = solve_discrete_are(np.diag(KEPT), np.ones((6, 1)), np.diag(volatility / TIMESCALES), np.eye(1))
    return sensory_noise**2 * np.array([*np.zeros(6), volatility, 1, 0, *settled.ravel()])


TWINS = {
    "gain-specific": ({"a": 0.98, "b": 0.15}, [0, 0], 2, _gain_specific),
    "saturating": ({"a": 0.98, "b": 0.4, "cap": 2.0}, [0], 1, _saturating),
    "relevance": ({"a": 0.98, "b": 0.3, "error_width": 15.0, "doubt": 0.3}, [0], 1, _relevance),
    "memory-of-errors": (
        {"a": 0.98, "b": 0.1, "beta": 0.004, "error_width": 12.0},
        [0, 0, *np.zeros(13)],
        1,
        _memory_of_errors,
    ),
    "piece": ({"sigma_pert": 6.0, "sigma_comb": 2.0}, [0, 0], 1, _piece),
    "adaptive-bayesian-learner": (
        {"volatility": 0.05, "volatility_rate": 0.1, "sensory_noise": 5.0, "sensory_rate": 0.01},
        settled_learner(0.05, 5.0),
        6,
        _adaptive,
    ),
}
