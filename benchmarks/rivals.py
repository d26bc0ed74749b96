"""The quickest usual ways to fit two-rate by maximum likelihood, each with L-BFGS-B from the same starts.

All search (a_fast / a_slow, b_fast, a_slow, b_slow / b_fast, sd_state, sd_output, each bias, any sd_measure), so that
plain bounds keep the orderings.
"""

import warnings
from functools import cache
from typing import NamedTuple

import numba
import numpy as np
from scipy import optimize
from statsmodels.tsa.statespace.mlemodel import MLEModel


class Trials(NamedTuple):
    """`drive` is the perturbation or clamped error, and `normal` is 1 where the error is fed back."""

    response: np.ndarray
    drive: np.ndarray
    normal: np.ndarray
    target: np.ndarray


def starts(count, trials, is_classic):
    """Log-uniform in 1 - a and in b, which finds the optimum far more often than uniform starts."""
    random = np.random.default_rng(0)
    a_fast, a_slow = np.sort(1 - np.exp(random.uniform(np.log(5e-4), np.log(0.9), (2, count))), axis=0)
    b_slow, b_fast = np.sort(np.exp(random.uniform(np.log(0.005), np.log(0.8), (2, count))), axis=0)
    scatter = np.nanstd(np.diff(trials.response)) / np.sqrt(2)
    noise = [random.uniform(0.05, 0.5, count) * scatter, np.full(count, scatter)]
    biases, unseen = np.zeros((trials.target.max() + 1, count)), [] if is_classic else [noise[1] / 2]
    return np.column_stack([a_fast / a_slow, b_fast, a_slow, b_slow / b_fast, *noise, *biases, *unseen])


def _best(loss, points, **options):
    bounds = [(0, 1)] * 4 + [(0, None), (1e-3, None)] + [(None, None)] * (points.shape[1] - 6)
    return -min(optimize.minimize(loss, point, method="L-BFGS-B", bounds=bounds, **options).fun for point in points)


class _TwoRate(MLEModel):
    """The classic model in two states. A recorded response makes the error a known input."""

    def __init__(self, trials):
        super().__init__(trials.response, k_states=2)
        self.drive, self.recorded = trials.drive, np.nan_to_num(trials.response)
        self.hidden = trials.normal * np.isnan(trials.response)
        self.known = trials.normal - self.hidden
        self["design"], self["selection"] = np.ones((1, 2)), np.eye(2)
        self.ssm.filter_univariate = True  # the quickest of its filters here

    def loss(self, params):
        """It goes straight to the filter, past the checks and transformations of `loglike`."""
        share, b_fast, a_slow, ratio, sd_state, sd_output, bias = params
        b, transition, noise = (
            np.array([b_fast, ratio * b_fast]),
            np.diag([share * a_slow, a_slow]),
            sd_state**2 * np.eye(2),
        )
        self.ssm.initialize_known(np.zeros(2), noise)
        if self.hidden.any():
            transition = transition[..., None] - b[:, None, None] * self.hidden
            noise = noise[..., None] + np.outer(b, b)[..., None] * sd_output**2 * self.hidden
        self["transition"], self["state_cov"] = transition, noise
        self["state_intercept"] = np.outer(b, self.drive - self.known * (self.recorded - bias))
        self["obs_intercept"], self["obs_cov"] = [bias], [[sd_output**2]]
        return -self.ssm.loglike()


def with_statsmodels(trials, points):
    model = _TwoRate(trials)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return _best(model.loss, points)


def _step(x, unseen, state, response, scored, drive, normal):
    """The next state, and this trial's innovation and its variance. `scored` is 0 or 1."""
    a_fast, b_fast, a_slow, b_slow, q = x[0] * x[2], x[1], x[2], x[3] * x[1], x[4] ** 2
    fast, slow, ff, fs, ss = state
    fz, sz, z = ff + fs, fs + ss, fast + slow
    zz, v = fz + sz + x[5] ** 2, response - z
    weight, gf, gs = scored / (zz + unseen), normal * b_fast, normal * b_slow
    uf, us, error = a_fast * fz - gf * zz, a_slow * sz - gs * zz, drive - normal * z
    following = (
        a_fast * fast + b_fast * error + uf * weight * v,
        a_slow * slow + b_slow * error + us * weight * v,
        a_fast * (a_fast * ff - gf * fz) - uf * (gf + uf * weight) + q,
        a_slow * (a_fast * fs - gf * sz) - uf * (gs + us * weight),
        a_slow * (a_slow * ss - gs * sz) - us * (gs + us * weight) + q,
    )
    return following, v, zz + unseen


_compiled_step = numba.njit(error_model="numpy", inline="always")(_step)


@numba.njit(error_model="numpy")
def _scalar_loss(x, n_biases, response, drive, normal, target):
    state, loss, unseen = (0.0, 0.0, x[4] ** 2, 0.0, x[4] ** 2), 0.0, x[-1] ** 2 * (len(x) > 6 + n_biases)
    for t in range(len(response)):
        scored = not np.isnan(response[t])
        centred = response[t] - x[6 + target[t]] if scored else 0.0
        state, v, variance = _compiled_step(x, unseen, state, centred, scored, drive[t], normal[t])
        if scored:
            loss += 0.5 * (np.log(2 * np.pi * variance) + v * v / variance)
    return loss


def with_numba(trials, points):
    return _best(_scalar_loss, points, args=(trials.target.max() + 1, *trials))


@cache
def _jax_loss_and_gradient(n_biases):
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)

    def loss(x, response, drive, normal, target):
        scored, unseen = 1.0 - jnp.isnan(response), x[-1] ** 2 * (len(x) > 6 + n_biases)

        def step(state, trial):
            following, *innovation = _step(x, unseen, state, *trial)
            return jnp.stack(following), innovation

        first = x[4] ** 2 * jnp.array([0.0, 0.0, 1.0, 0.0, 1.0])
        v, variance = jax.lax.scan(step, first, (jnp.nan_to_num(response) - x[6 + target], scored, drive, normal))[1]
        return 0.5 * jnp.sum(scored * (jnp.log(2 * np.pi * variance) + v * v / variance))

    return jax.jit(jax.value_and_grad(loss))


def with_jax(trials, points):
    """With exact gradients."""
    import jax

    both, given = _jax_loss_and_gradient(int(trials.target.max()) + 1), jax.device_put(tuple(trials))
    return _best(lambda x: [np.asarray(each) for each in both(x, *given)], points, jac=True)
