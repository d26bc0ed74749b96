"""Sampling, where the posterior is known: with only `bias` free, each person's likelihood is a normal density."""

import sys

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import motoradapt as ma
from motoradapt.base.workers import Workers
from motoradapt.engine import density
from motoradapt.inference.sampling import diagnostics, left_out
from motoradapt.inference.sampling.chains import Settings, run_chains
from motoradapt.reporting.lettering import faults

SD, TRIALS = 2.0, 16
BIASES = [-1.5, -0.7, 0.1, 0.4, 0.9, 2.0, 0.3, 5.0, -14]
"""p7 is far enough out to be in doubt, and pooling leaves out p8."""
ONLY_BIAS = {"fix": {"a": 1, "b": 0, "sd_state": 0, "sd_output": SD}, "sign": "same", "outliers": "keep", "jobs": 1}
SAMPLED = ONLY_BIAS | {"pool": True, "sample": True, "draws": 1000}


def table_of(biases):
    random, count = np.random.default_rng(0), len(biases)
    noise = random.normal(0, SD, (count, TRIALS))
    responses = noise - noise.mean(axis=1, keepdims=True) + np.array(biases)[:, None]
    people = np.repeat([f"p{i}" for i in range(count)], TRIALS)
    return pd.DataFrame({"participant": people, "perturbation": 10.0, "response": responses.ravel(), "simulated": True})


@pytest.fixture(scope="module")
def result():
    variant = {"noisier": {"model": "single-state", "fix": {"sd_output": 3}}}
    return ma.fit(
        table_of(BIASES), "single-state", variant=variant, prior="bias=-4:4", prior_spread="bias=2", **SAMPLED
    )


@pytest.fixture(scope="module")
def exact(result):
    """On a grid of the mean and the SD: those two, the log posterior, and each person's marginal log-likelihood."""
    mean, sd = np.meshgrid(np.linspace(-6, 6, 301), np.arange(0.01, 9, 0.02))
    link, error = next(iter(result.fitted.sampled[0].hierarchy.priors.coordinates.values())), SD / TRIALS**0.5
    biases, responses = np.reshape(BIASES, (-1, 1, 1)), table_of(BIASES)["response"].to_numpy().reshape(-1, TRIALS)
    rest = stats.norm.logpdf(responses, biases[:, 0], SD).sum(axis=1)[:, None, None] - stats.norm.logpdf(0, 0, error)
    inside = np.log(0.95) + stats.norm.logpdf(biases, mean, np.hypot(sd, error))
    each = np.logaddexp(inside, np.log(0.05) + stats.norm.logpdf(biases, link.centre, np.hypot(3 * link.unit, error)))
    prior = stats.norm.logpdf(mean, 0, 4 / 1.96) + stats.halfnorm.logpdf(sd, scale=2)
    return mean, sd, special.log_softmax(prior + each[:-1].sum(axis=0)), each + rest, np.exp(inside - each)


def test_the_draws_follow_the_exact_posterior(result, exact):
    mean, sd, log_posterior, _, membership = exact
    weights, draws = np.exp(log_posterior), result.posterior.posterior
    assert draws.attrs["model"] == "single-state"
    for name, grid in (("population_mean", mean), ("population_sd", sd)):
        centre = (weights * grid).sum()
        spread = np.sqrt((weights * (grid - centre) ** 2).sum())
        assert float(draws[name].mean()) == pytest.approx(centre, abs=0.12 * spread)
        assert float(draws[name].std()) == pytest.approx(spread, rel=0.1)
    chances = (weights * membership[:-1]).sum(axis=(1, 2))
    assert 0.5 < chances[-1] < 0.9
    assert "p8" not in draws["participant"]
    np.testing.assert_allclose(draws["in_population"].mean(["chain", "draw"]), chances, atol=0.05)
    own = (BIASES[0] * sd**2 + mean * SD**2 / TRIALS) / (sd**2 + SD**2 / TRIALS)
    assert float(draws["individual"].sel(participant="p0").mean()) == pytest.approx((weights * own).sum(), abs=0.04)


def test_people_left_out_score_as_under_the_exact_posterior_of_the_others(result, exact):
    _, _, log_posterior, each, _ = exact
    expected = -special.logsumexp(log_posterior - each, axis=(1, 2))
    expected[-1] = special.logsumexp(log_posterior + each[-1])
    np.testing.assert_allclose(result.unseen_people.query("model == 'single-state'")["elpd"], expected, atol=0.2)
    sampled, options = result.fitted.sampled[0], result.fitted.options
    refitted = left_out._refitted_score(sampled, 7, options, 0, Workers(1))
    assert refitted == pytest.approx(expected[7], abs=0.15)
    totals = result.unseen_people.groupby("model", sort=False)["elpd"].sum()
    np.testing.assert_allclose(result.comparison["delta_elpd"], totals - totals.max())


def test_a_folder_holds_the_draws_and_draws_their_figures(result, tmp_path):
    loaded = ma.load(result.save(tmp_path, report=False))
    assert {path.name for path in tmp_path.glob("*.nc")} == {"posterior.nc", "posterior-2.nc"}
    for label, own in result.posteriors.items():
        assert loaded.posteriors[label].posterior["individual"].equals(own.posterior["individual"])
    band = next(each for each in loaded.plot("posterior-curves").axes[0].collections if "credible" in each.get_label())
    heights = band.get_paths()[0].vertices[:, 1]
    assert heights.min() < np.mean(BIASES) < heights.max() < heights.min() + 1
    assert len(loaded.plot("prior-curves").axes[0].lines) > 40
    assert not any(faults(loaded.plot(kind, width="85mm")) for kind in ("posterior-curves", "prior-curves"))


def test_the_same_seed_gives_the_same_draws_on_any_number_of_cores(result):
    hierarchy, settings = result.fitted.sampled[0].hierarchy, Settings(10, 0.6)
    alone, together = (run_chains(hierarchy, settings, 0, Workers(jobs), "").flat for jobs in (1, 2))
    np.testing.assert_array_equal(alone, together)
    assert len(np.unique(alone[::10], axis=0)) == 4


def test_groups_and_formulas_give_the_contrasts_that_pooling_estimates():
    ages, groups = np.tile([20.0, 30, 40, 50], 4), np.repeat(["young at heart", "=other"], 8)
    biases = 2 * (groups == "=other") + 0.05 * ages + np.random.default_rng(1).normal(0, 0.4, 16)
    table = table_of(biases).assign(group=np.repeat(groups, TRIALS), age=np.repeat(ages, TRIALS))
    result = ma.fit(table, "single-state", formula="group * age", **SAMPLED | {"draws": 500})
    both = result.posterior_contrasts.merge(result.effects, on=["parameter", "term", "contrast"], suffixes=("", "_p"))
    assert list(both["term"]) == ["group", "age", "group:age"]
    assert (abs(both["posterior_median"] - both["estimate"]) < 0.3 * both["posterior_sd"]).all()
    np.testing.assert_allclose(both["upper"] - both["lower"], both["upper_p"] - both["lower_p"], rtol=0.3)
    assert result.posterior.posterior["effect"].sizes["contrast"] == 3
    notes = result.posterior_population.set_index("term")["note"]
    assert (bool(notes["mean"]), bool(notes["sd"])) == (False, True)  # these people hardly differ beyond the terms


def test_draws_that_fail_their_diagnostics_are_shown_nowhere(command, tmp_path, monkeypatch):
    monkeypatch.setattr(diagnostics, "FEWEST_EFFECTIVE", 10_000)
    monkeypatch.setattr(diagnostics, "_SAFE_EFFECTIVE", 0)
    table_of(BIASES[:4]).to_csv(tmp_path / "trials.csv", index=False)
    options = [
        "--model",
        "single-state",
        "--fix",
        "a=1",
        "--fix",
        "b,sd_state=0",
        "--fix",
        "sd_output=2",
        "--sign",
        "same",
    ]
    out = tmp_path / "out"
    status, said = command("fit", tmp_path / "trials.csv", *options, "--pool", "--sample", "--draws", 100, "--out", out)
    assert status == 1
    assert "No posterior is reported for single-state" in said and "slowest to mix was bias" in said
    assert list(pd.read_csv(out / "sampling.csv")["passed"]) == [False, False]
    assert not [*out.rglob("posterior*")]
    texts = [said, *((out / name).read_text(encoding="utf-8") for name in ("report.html", "tables/paper.tex"))]
    assert not any("credible" in text or "CrI" in text for text in texts)
    assert ma.load(out).posterior is None


def test_each_fault_fails_the_diagnostics():
    sound = {"r_hat": 1.01, "ess_bulk": 400, "ess_tail": 400, "divergent": 0.009, "own_r_hat": 1.05, "slowest": ""}
    assert not diagnostics.Diagnosis(None, **sound).faults
    for name, value in {"r_hat": 1.011, "ess_bulk": 399, "ess_tail": 399, "divergent": 0.01, "own_r_hat": 1.06}.items():
        assert all(len(diagnostics.Diagnosis(None, **sound | {name: bad}).faults) == 1 for bad in (value, np.nan))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pool": False}, "Add --pool"),
        ({"sample": False}, "belongs to the posterior"),
        ({"method": "ls"}, "least squares has none"),
        ({"prior": "bais=0:1"}, "Did you mean 'bias'"),
        ({"prior": "bias=1:1"}, "two different ends"),
        ({"prior": "bias=0:"}, "strictly inside"),
        ({"prior_spread": "bias=0"}, "above 0"),
        ({"correlate": "bias"}, "two or more parameters"),
        ({"prior_correlation": 1}, "Add --correlate"),
    ],
)
def test_refusals_name_the_remedy(options, message):
    with pytest.raises(ma.InputError, match=message):
        ma.fit(table_of(BIASES[:3]), "single-state", **SAMPLED | options)


def test_what_cannot_be_sampled_is_refused(monkeypatch):
    table = table_of(BIASES)
    with pytest.raises(ma.InputError, match="each of a person's sequences"):
        paired = table.assign(person=table["participant"].str[1].astype(int) // 2)
        ma.fit(paired, "single-state", column="participant=participant", **SAMPLED)
    with pytest.raises(ma.InputError, match="the limit is 40,000,000"):
        ma.fit(table_of(np.zeros(101)), "single-state", **SAMPLED | {"draws": 100_000})
    with pytest.raises(ma.InputError, match="that of coin is simulated"):
        ma.fit(table, "coin", pool=True, sample=True, sign="same")
    monkeypatch.setattr(density, "KalmanLikelihood", int)
    with pytest.raises(ma.InputError, match="that of single-state has none"):
        ma.fit(table, "single-state", **SAMPLED)
    monkeypatch.setitem(sys.modules, "nutpie", None)
    with pytest.raises(ma.InputError, match=r'pip install "\.\[bayes\]"'):
        ma.fit(table, "single-state", **SAMPLED)
