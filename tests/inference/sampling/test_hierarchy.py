"""The compiled log posterior, against SciPy's densities and the priors' own draws. Nothing is sampled here."""

import numpy as np
import pandas as pd
import pytest
from people import simulate_people
from scipy import stats

import motoradapt as ma
from motoradapt.engine.density import Evaluator
from motoradapt.inference.sampling.hierarchy import Hierarchy
from motoradapt.inference.sampling.options import SamplingOptions
from motoradapt.inference.sampling.priors import Priors

SCHEDULE = np.repeat([0.0, 30, -30, np.nan], [16, 40, 8, 16])


def hierarchy_of(table, model, sampling, **options):
    pooled = ma.fit(table, model, pool=True, jobs=1, **options).fitted.joint[0]
    priors = Priors.of(pooled.solution, pooled.unpooled, SamplingOptions(sample=True, **sampling))
    return Hierarchy(pooled.solution, priors)


@pytest.fixture(scope="module")
def hierarchy():
    """Two groups, a covariate, orderings, two noises, targets' offsets and three correlations."""
    groups = [simulate_people(4, i, SCHEDULE, unseen=2, offsets=2, group=name)[0] for i, name in enumerate("ab")]
    table = pd.concat(groups, ignore_index=True)
    table["age"] = 20 + 7 * table["participant"].str[1:].astype(int)
    sampling = {"correlate": "a_fast,b_fast,b_slow", "prior": "b_fast=0.1:0.5", "prior_spread": "bias=2"}
    return hierarchy_of(table, "two-rate", sampling, covariate="age")


def test_peoples_terms_are_their_likelihood_times_the_population_and_the_jacobian(hierarchy):
    sums, size = hierarchy.sums()
    position, evaluator = hierarchy.start(size, np.random.default_rng(0)), Evaluator(sums[:-1], size)
    value, gradient = evaluator(position)
    expected, z = 0.0, position[hierarchy.n_shared :].reshape(8, -1)
    for i, (cohort, broad) in enumerate(zip(hierarchy.cohorts, hierarchy.solution.broad, strict=True)):
        membership, u = evaluator.reported(i)[:, 0], evaluator.reported(i)[:, 1:]
        (mean,), (covariance,) = hierarchy.people_at(position[None], cohort)
        inside = cohort.reduced.problem.log_likelihood(cohort.reduced.points(cohort.scale.natural(u[..., None])))[:, 0]
        inside += np.log(0.95) + stats.multivariate_normal(cov=covariance).logpdf(u - mean)
        inside -= np.linalg.slogdet(hierarchy.stand_ins[i].precision + np.linalg.inv(covariance))[1] / 2
        whole = np.logaddexp(inside, broad + stats.norm.logpdf(z[: len(u)]).sum(axis=1))
        np.testing.assert_allclose(membership, np.exp(inside - whole), rtol=1e-7)
        expected, z = expected + whole.sum() + u.size * np.log(2 * np.pi) / 2, z[len(u) :]
    assert value == pytest.approx(expected, rel=1e-11)
    steps = 1e-5 * np.eye(size)
    differences = [(evaluator(position + step)[0] - evaluator(position - step)[0]) / 2e-5 for step in steps]
    np.testing.assert_allclose(gradient, differences, rtol=1e-5, atol=1e-6)


def test_the_priors_density_is_that_of_their_draws(hierarchy):
    """Stein's identities: the gradient has a mean of 0, and a covariance of -1 with its own variable."""
    draws = hierarchy.from_prior(6000, np.random.default_rng(0))
    evaluator = Evaluator(hierarchy.sums()[0][-1:], hierarchy.n_shared)
    gradients = np.array([evaluator(draw)[1] for draw in draws])
    assert np.abs(gradients.mean(axis=0) / gradients.std(axis=0)).max() < 0.055
    np.testing.assert_allclose(((draws - draws.mean(axis=0)) * gradients).mean(axis=0), -1, atol=0.08)


def test_the_priors_are_the_ones_that_were_asked_for(hierarchy):
    draws, names = hierarchy.from_prior(20_000, np.random.default_rng(1)), [*map(str, hierarchy.design.keys)]
    links, b_fast, bias = [*hierarchy.priors.coordinates.values()], names.index("b_fast"), names.index("bias")
    typical = links[b_fast].natural(draws[:, hierarchy.coefficients[b_fast, 1]])
    np.testing.assert_allclose(np.quantile(typical, [0.025, 0.975]), [0.1, 0.5], rtol=0.03)
    first, second = (own @ own.mT for own in (hierarchy.root_at(draws, group) for group in (0, 1)))
    spreads = np.sqrt([first[:, bias, bias], second[:, bias, bias]]) * links[bias].unit
    assert stats.kstest(stats.gmean(spreads), stats.halfnorm(scale=2).cdf).pvalue > 0.001
    assert np.log(spreads[0] / spreads[1]).std() == pytest.approx(0.5 * 2**0.5, rel=0.03)
    for (j, k), reported in hierarchy.correlations_at(draws).items():  # LKJ's margins, for shape 2 and three parameters
        r = first[:, j, k] / np.sqrt(first[:, j, j] * first[:, k, k])
        np.testing.assert_allclose(reported, r, atol=1e-12)
        assert stats.kstest((r + 1) / 2, stats.beta(2.5, 2.5).cdf).pvalue > 0.001


def test_the_priors_follow_the_unit_of_the_data():
    table = simulate_people(4, 0, SCHEDULE)[0]
    metres = table.assign(perturbation=table["perturbation"] / 500, response=table["response"] / 500)
    first, second = (
        hierarchy_of(own, "single-state", {}).priors.table("").set_index("parameter") for own in (table, metres)
    )
    factor = pd.Series({"a": 1, "b": 1, "bias": 500, "sd_state": 500, "sd_total": 500, "unseen_share": 1})
    ends = ["prior_median", "lower", "upper"]
    np.testing.assert_allclose(second[ends].mul(factor, axis=0).loc[first.index], first[ends], rtol=1e-6)
    assert first.loc["bias", "spread_scale"] == pytest.approx(500 * second.loc["bias", "spread_scale"])


def test_a_varied_parameter_correlates_through_what_its_levels_share():
    table = simulate_people(4, 0, SCHEDULE)[0]
    table["half"] = np.where(table["trial"] > 40, "late", "early")
    hierarchy = hierarchy_of(table, "single-state", {"correlate": "all"}, vary="b=half")
    assert list(hierarchy.priors.correlated.values()) == ["a", "b"]
    draws = hierarchy.from_prior(5, np.random.default_rng(0))
    (r,), root = hierarchy.correlations_at(draws).values(), hierarchy.root_at(draws, 0)
    covariance = root @ root.mT  # of a, b[early], b[late] and the rest
    for level in (1, 2):
        np.testing.assert_allclose(covariance[:, 0, level], r * np.sqrt(covariance[:, 0, 0] * covariance[:, 1, 2]))
