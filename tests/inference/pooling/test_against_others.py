"""The sampled marginal likelihood against closed forms, quadrature and differences."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, special, stats
from statsmodels.tools.numdiff import approx_hess

import motoradapt as ma
from motoradapt.base.workers import Workers
from motoradapt.inference.pooling.ascent import solve
from motoradapt.inference.pooling.design import design_of
from motoradapt.inference.pooling.members import members_of
from motoradapt.inference.pooling.outsiders import BROAD_SD, BROAD_SHARE, broad_evidence, mixed
from motoradapt.inference.pooling.population import SPREAD_TIE, Derivatives
from motoradapt.inference.pooling.posterior import Normal, weigh_draws

TRIALS, NOISE = 20, 6.0
ONLY_BIAS = {"a": 0, "b": 0, "sd_state": 0, "sd_output": NOISE}


def solved(data, model, covariates=(), **options):
    fit = ma.fit(data, model, jobs=1, **options).fitted.separate[0]
    cohorts = members_of(fit)
    return fit, solve(cohorts, design_of(fit, cohorts, covariates), fit.study.participants, 0, Workers(1))


def test_a_bias_alone_is_the_classical_random_effects_model(joint, monkeypatch):
    monkeypatch.setattr("motoradapt.inference.pooling.outsiders.BROAD_SHARE", 1e-12)  # that model has no odd people
    people, random = 60, np.random.default_rng(0)
    paradigm = ma.Paradigm("brief", [ma.Block(trials=TRIALS, perturbation=30)])
    group, age = np.repeat([0, 1], people // 2), random.uniform(20, 80, people)
    bias = 2 * group + 0.05 * age + random.normal(0, 2, people)
    data = ma.simulate("single-state", paradigm, ONLY_BIAS | {"bias": bias}, people)
    table = data.table.assign(group=np.repeat(np.array(["A", "B"])[group], TRIALS), age=np.repeat(age, TRIALS))
    pooled = joint(replace(data, table=table), "single-state", fix=ONLY_BIAS, pool=True, covariate="age")
    rows = pooled.population.set_index("term")

    responses = table["response"].to_numpy().reshape(people, TRIALS)
    own, x = responses.mean(axis=1), np.column_stack([np.ones(people), group, age])
    spread, noise = rows.loc[["sd[A]", "sd[B]"], "estimate"].to_numpy()[group] ** 2, NOISE**2 / TRIALS
    beta = np.linalg.solve(x.T / (spread + noise) @ x, x.T @ (own / (spread + noise)))

    def misfit(v):
        """By the coefficients and the groups' log spreads, which a prior ties together."""
        marginal = stats.norm.logpdf(own, x @ v[:3], np.sqrt(np.exp(2 * v[3:])[group] + noise)).sum()
        return (v[3] - v[4]) ** 2 / (4 * SPREAD_TIE**2) - marginal

    information = approx_hess(np.append(beta, np.log(spread[[0, -1]]) / 2), misfit)
    errors = np.sqrt(np.diag(np.linalg.inv(information))[:3] * (people - 2) / (people - 3))
    effects = rows.loc[["difference[B - A]", "slope[age]"]]
    assert (np.abs(effects["estimate"] - beta[1:]) < 0.03 * errors[1:]).all()
    assert effects["se"].to_numpy() == pytest.approx(errors[1:], rel=0.02)
    assert spread.mean() + noise == pytest.approx(np.var(own - x @ beta), rel=0.05)
    shrunken = x @ beta + spread / (spread + noise) * (own - x @ beta)
    assert pooled.fit.table["bias"].to_numpy() == pytest.approx(shrunken, abs=0.03)
    each = zip(responses - (x @ beta)[:, None], spread, strict=True)
    marginal = np.array([stats.multivariate_normal(cov=s + NOISE**2 * np.eye(TRIALS)).logpdf(r) for r, s in each])
    assert pooled.log_likelihood == pytest.approx(marginal.sum(), abs=0.1)
    assert pooled.n_parameters == 5


def test_skewed_posteriors_agree_with_quadrature(learners):
    fix = {"a_fast": 0.7, "b_fast": 0.1, "bias": 0, "sd_state": 1, "sd_output": 5.5}
    data, _ = learners(8, values={"a_fast": 0.7, "b_fast": 0.1})
    fit, solution = solved(data, "two-rate", fix=fix)
    cohort, found = solution.cohorts[0], solution.found[0]
    prior, z = solution.population.prior(cohort), np.linspace(-7, 7, 101)
    grid = np.array(np.meshgrid(z, z)).reshape(2, -1)
    values = cohort.scale.natural(prior.mean[0, :, None] + np.sqrt(np.diag(prior.covariance))[:, None] * grid).T
    log_weight = fit.parts[0].problem.log_likelihood(np.tile(values, (8, 1, 1)))
    log_weight += stats.norm.logpdf(grid).sum(axis=0) + 2 * np.log(z[1] - z[0])
    inside = found["marginal"] + np.log(found["membership"] / (1 - BROAD_SHARE))
    assert inside == pytest.approx(special.logsumexp(log_weight, axis=1), abs=0.02)
    weight = special.softmax(log_weight, axis=1)
    mean = weight @ values
    assert (np.abs(found["values"] - mean) < 0.05 * np.sqrt(weight @ values**2 - mean**2)).all()


def test_the_gradient_and_curvature_are_those_of_the_marginal_likelihood(learners):
    """With fixed draws, the sampled likelihood is a smooth function, which differences can check."""
    data, _ = learners(6, group=list("AAABBB"), age=[1, 5, 3, 2, 9, 4])
    data = replace(data, table=data.table.assign(half=np.where(data.table["trial"] < 150, "early", "late")))
    fix = {"a": 0.97, "bias": 0, "sd_state": 1, "sd_measure": 0}
    _, solution = solved(data, "single-state", ["age"], fix=fix, vary={"b": "half"})
    loadings = solution.population.design.loadings
    assert loadings.shape == (3, 4) and solution.population.spreads.shape == (2, 4)

    def at(vector):
        """The broad component is made as likely as the population, so that membership is in doubt."""
        population, size, value = replace(solution.population, vector=vector), len(vector), 0
        total = Derivatives(np.zeros(size), *np.zeros((3, size, size)))
        for cohort, found in zip(solution.cohorts, solution.found, strict=True):
            aim, turns = Normal(found["mean"], found["covariance"]), np.tile(np.eye(3), (3, 1, 1))
            weighed = weigh_draws(cohort.reduced, cohort.scale, population.prior(cohort), loadings, aim, turns, 64)
            marginal, weighed["membership"] = mixed(weighed["marginal"], found["marginal"] - [2, 0, 1])
            population.add_derivatives(total, cohort, weighed, aim)
            value += marginal.sum()
        return value, total

    point = solution.population.vector + 0.05
    slopes = at(point)[1]
    assert slopes.gradient == pytest.approx(optimize.approx_fprime(point, lambda v: at(v)[0], 1e-6), abs=0.01)
    curvature = -optimize.approx_fprime(point, lambda v: at(v)[1].gradient, 1e-7)
    assert slopes.observed == pytest.approx(curvature, abs=0.01)


def test_the_penalty_is_that_of_the_stated_priors(learners):
    population = solved(learners(6, group=list("AAABBB"))[0], "single-state")[1].population

    def log_prior(vector):
        moved = replace(population, vector=vector)
        logs = np.log(moved.spreads)
        gamma = stats.gamma.logpdf(moved.spreads, 2, scale=2).sum() / 2
        return (
            gamma + stats.norm.logpdf(moved.coefficients, 0, 3).sum() + stats.norm.logpdf(logs, logs.mean(0), 0.5).sum()
        )

    penalty, point = population.penalty(), population.vector
    assert penalty.gradient == pytest.approx(optimize.approx_fprime(point, log_prior, 1e-6), abs=1e-4)
    curvature = -optimize.approx_fprime(point, lambda v: replace(population, vector=v).penalty().gradient, 1e-6)
    assert penalty.observed == pytest.approx(curvature, abs=1e-4)


def test_the_broad_evidence_agrees_with_quadrature():
    fix = {"bias": 0, "sd_state": 0.3, "sd_output": 3}
    data = ma.simulate("single-state", "rebound", fix | {"a": 0.95, "b": [0.3, 0.05, 0]}, 3)
    cohorts = members_of(ma.fit(data, "single-state", fix=fix, sign="same").fitted.separate[0])
    z = np.linspace(-14, 14, 401)
    grid = np.array(np.meshgrid(z, z)).reshape(2, -1)
    log_prior = stats.norm.logpdf(grid, 0, BROAD_SD).sum(axis=0) + np.log(BROAD_SHARE * (z[1] - z[0]) ** 2)
    for cohort, found in zip(cohorts, broad_evidence(cohorts, Workers(1)), strict=True):
        values = cohort.reduced.problem.log_likelihood(cohort.reduced.points(cohort.scale.natural(grid)[None]))
        assert found == pytest.approx(special.logsumexp(values + log_prior, axis=1), abs=0.2 if cohort.learn else 1)


def test_population_means_are_those_of_people_drawn_from_it(learners, joint):
    data, _ = learners(12)
    _, solution = solved(data, "two-rate")
    cohort = solution.cohorts[0]
    prior = solution.population.prior(cohort)
    people = cohort.scale.natural(
        np.random.default_rng(0).multivariate_normal(prior.mean[0], prior.covariance, 200_000).T
    )
    table = joint(data, pool=True).population
    means, spreads = (table.loc[table["term"] == term, "estimate"].to_numpy() for term in ("mean", "sd"))
    assert (np.abs(means - people.mean(axis=1)) < 0.02 * spreads).all()
    assert spreads == pytest.approx(people.std(axis=1), rel=0.05)
