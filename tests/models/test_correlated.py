"""Correlated noise: any model's noise-free curve, plus the same autoregressive and independent noise."""

import numpy as np
import pytest
from scipy import stats

import motoradapt as ma

NOISE = {"sd_wander": 1.2, "a_wander": 0.85, "sd_measure": 2.0, "bias": 0.7}


def dense_log_likelihood(residuals, sd_wander, a_wander, sd_white):
    n, is_scored = np.arange(len(residuals)), ~np.isnan(residuals)
    spread = np.tril(a_wander ** np.abs(n[:, None] - n)) * sd_wander
    covariance = spread @ spread.T + sd_white**2 * np.eye(len(n))
    return stats.multivariate_normal(cov=covariance[np.ix_(is_scored, is_scored)]).logpdf(residuals[is_scored])


@pytest.mark.parametrize("name", ["two-rate", "gain-specific", "adaptive-bayesian-learner", "competition"])
def test_the_likelihood_is_that_of_a_dense_gaussian_around_the_curve(name):
    table = ma.simulate("two-rate", "rebound", {"sd_output": 3}).table
    table.loc[[3, 100, 101], "response"] = np.nan
    rates = {p.name: p.default for p in ma.get_model(name).parameters}
    found = ma.fit(table, name, noise="correlated", fix=rates | NOISE, outliers="keep").fits
    residuals = table["response"] - ma.simulate(name, "rebound", {"bias": 0.7}).table["response"]
    assert found["log_likelihood"][0] == pytest.approx(
        dense_log_likelihood(residuals.to_numpy(), 1.2, 0.85, 2), abs=1e-8
    )


def test_it_is_recovered_and_adds_no_time_constant():
    data = ma.simulate("single-state", "timescales", {"a": 0.98, "b": 0.1} | NOISE, 12, noise="correlated")
    fits = ma.fit(data, "single-state", noise="correlated").fits
    assert fits[["a", "b", *NOISE][:-1]].median().tolist() == pytest.approx([0.98, 0.1, 1.2, 0.85, 2], rel=0.1)
    assert fits["time_constant"].tolist() == pytest.approx((1 / (1 - fits["a"] + fits["b"])).tolist())


def test_breaks_decay_the_learner_as_they_do_without_it():
    plain, correlated = (
        ma.simulate("two-rate", "breaks", {"break_length": 6}, noise=noise).table for noise in (None, "correlated")
    )
    assert correlated["response"].tolist() == pytest.approx(plain["response"].tolist())
