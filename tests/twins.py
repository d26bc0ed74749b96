"""Slow, obvious versions of the numerics, which share no code with the package."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy import special, stats

from motoradapt import Data


def as_data(perturbation, response, feedback="normal", clamp_error=0.0, participant="p1", **columns):
    """A trial table taken as it is, with no reading."""
    table = pd.DataFrame({"participant": participant, "trial": np.arange(len(response)) + 1})
    table = table.assign(perturbation=perturbation, response=response, feedback=feedback, clamp_error=clamp_error)
    return Data(table.astype(dict.fromkeys(["perturbation", "response", "clamp_error"], float)).assign(**columns))


def dense_gaussian(table, retention, learning, readout, p, drive=0.0, first_mean=None, first_sd=None):
    """The joint normal of all responses and states, each written as a sum of every noise before it.

    `retention`, `learning` and `readout` are functions of a row. Returns the responses' mean, the log-likelihood,
    and the states' means and SDs given the responses.
    """
    rows = list(table.itertuples())
    count, n = len(rows), len(readout(rows[0]))
    sources = iter(np.eye(1 + count * (n + 2))[1:])
    one = np.eye(1 + count * (n + 2))[0]
    state = np.outer(np.zeros(n) if first_mean is None else first_mean, one)
    responses, states = [], []
    for t, row in enumerate(rows):
        sd = p["sd_state"] if t or first_sd is None else first_sd
        state = state + sd * np.array([next(sources) for _ in range(n)])
        movement = readout(row) @ state + p["sd_output"] * next(sources)
        responses.append(p.get("scale", 1) * movement + p["bias"] * one + p.get("sd_measure", 0) * next(sources))
        states.append(state)
        error = {"normal": row.perturbation * one - movement, "clamp": row.clamp_error * one, "none": 0 * one}
        state = retention(row) @ state + np.outer(learning(row), error[row.feedback]) + drive * one
        if t + 1 < count and getattr(rows[t + 1], "break_before", False):
            for _ in range(p.get("break_length", 0)):
                state = retention(row) @ state + drive * one
    responses, states = np.array(responses), np.array(states).reshape(count * n, -1)
    seen = table["response"].notna().to_numpy()
    mean, loading, y = responses[seen, 0], responses[seen, 1:], table["response"].to_numpy()[seen]
    covariance, cross = loading @ loading.T, states[:, 1:] @ loading.T
    gain = np.linalg.solve(covariance, cross.T).T
    variance = (states[:, 1:] ** 2).sum(axis=1) - (gain * cross).sum(axis=1)
    return SimpleNamespace(
        expected=responses[:, 0],
        log_likelihood=stats.multivariate_normal(mean, covariance).logpdf(y),
        state_mean=(states[:, 0] + gain @ (y - mean)).reshape(count, n),
        state_sd=np.sqrt(np.maximum(variance, 0)).reshape(count, n),
    )


def parallel(p):
    """The three functions that `dense_gaussian` takes, for single-state or two-rate."""
    a, b = ([p["a"]], [p["b"]]) if "a" in p else ([p["a_fast"], p["a_slow"]], [p["b_fast"], p["b_slow"]])
    return (lambda row: np.diag(a)), (lambda row: np.array(b)), (lambda row: np.ones(len(a)))


def two_rate_log_likelihood(table, a_fast, b_fast, a_slow, b_slow, bias, sd_state, sd_output):
    """A scalar filter for a table with every response, where each error is known."""
    f = s = fs = total = 0.0
    ff = ss = q = sd_state**2
    for y, r, feedback in zip(*(table[c].tolist() for c in ("response", "perturbation", "feedback")), strict=True):
        cf, cs = ff + fs, fs + ss
        variance, v = cf + cs + sd_output**2, y - bias - f - s
        total -= 0.5 * (np.log(2 * np.pi * variance) + v * v / variance)
        e = r - (y - bias) if feedback == "normal" else 0.0
        f, s = a_fast * (f + cf * v / variance) + b_fast * e, a_slow * (s + cs * v / variance) + b_slow * e
        ff, ss = a_fast**2 * (ff - cf * cf / variance) + q, a_slow**2 * (ss - cs * cs / variance) + q
        fs = a_fast * a_slow * (fs - cf * cs / variance)
    return total


class _Names(dict):
    __getattr__ = dict.__getitem__


def particle_log_likelihood(table, step, first, n_noisy, p, particles=20_000, seed=0):
    """A particle filter for any model whose output is the sum of its `n_noisy` first states.

    `step(states, error, row)` takes arrays with particles along the last axis. The row also has the `movement`
    and the parameters `p`. The noise of the current trial is drawn given the response, which keeps the weights even.
    """
    random, p = np.random.default_rng(seed), _Names({"sd_measure": 0.0} | p)
    x = np.repeat(np.array(first, dtype=float)[:, None], particles, axis=1)
    sds = np.array([p.sd_state] * n_noisy + [p.sd_output, p.sd_measure])[:, None]
    variance, total = (sds**2).sum(), 0.0
    for row in table.itertuples():
        noise = sds * random.standard_normal((n_noisy + 2, particles))
        if not np.isnan(row.response):
            log_weights = stats.norm.logpdf(row.response - p.bias - x[:n_noisy].sum(axis=0), 0, np.sqrt(variance))
            total += special.logsumexp(log_weights) - np.log(particles)
            evenly = (np.arange(particles) + random.random()) / particles
            x = x[:, np.minimum(np.searchsorted(np.cumsum(special.softmax(log_weights)), evenly), particles - 1)]
            noise += sds**2 / variance * (row.response - p.bias - x[:n_noisy].sum(axis=0) - noise.sum(axis=0))
        x[:n_noisy] += noise[:n_noisy]
        movement = x[:n_noisy].sum(axis=0) + noise[n_noisy]
        error = {"normal": row.perturbation - movement, "clamp": row.clamp_error, "none": 0.0}[row.feedback]
        x = np.array(step(x, error + np.zeros(particles), _Names(row._asdict(), p=p, movement=movement)))
    return total
