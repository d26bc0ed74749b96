"""The figures of the posterior in docs/performance.md: `PYTHONPATH=tests python -m benchmarks.posterior NAME`."""

import argparse
import time

import numpy as np
import pandas as pd
from people import KINDS, simulate_people
from scipy import special, stats

import motoradapt as ma
from benchmarks.common import rebound, seconds
from motoradapt.base.workers import Workers
from motoradapt.engine.density import Evaluator
from motoradapt.inference.sampling.chains import CHAINS, WARM_UP, Settings, run_chains
from motoradapt.inference.sampling.diagnostics import convergence
from motoradapt.inference.sampling.extra import array_statistics, check_installed
from motoradapt.inference.sampling.hierarchy import Hierarchy
from motoradapt.inference.sampling.options import SamplingOptions
from motoradapt.inference.sampling.priors import Priors


def hierarchy_of(data, model, sampling=None, **options):
    pooled = ma.fit(data, model, pool=True, jobs=1, **options).fitted.joint[0]
    priors = Priors.of(pooled.solution, pooled.unpooled, SamplingOptions(sample=True, **sampling or {}))
    return Hierarchy(pooled.solution, priors)


def defaults(given):
    """The diagnostics at default settings, and how far the posterior is from --pool."""
    studies = {
        "active": lambda: rebound("active_reaches.csv"),
        "pause": lambda: rebound("pause_reaches.csv"),
        "simulated": lambda: simulate_people(100, 0, unseen=3)[0],
    }
    for name in given.study or studies:
        data = studies[name]()
        spent, result = seconds(
            lambda data=data: ma.fit(data, given.model, pool=True, sample=True, seed=given.seed, jobs=1)
        )
        print(f"\n{name}: {spent:.0f} s\n{result.sampling.to_string(index=False)}")
        if result.posterior is not None:
            keys = ["model", "parameter", "term"]
            both = result.posterior_population.merge(result.population, on=keys, suffixes=("", "_pool"))
            both["shift_in_sds"] = (both["posterior_median"] - both["estimate"]) / both["posterior_sd"]
            both["width_ratio"] = (both["upper"] - both["lower"]) / (both["upper_pool"] - both["lower_pool"])
            print(both[[*keys, "estimate", "posterior_median", "shift_in_sds", "width_ratio", "flags"]].to_string())
        if len(result.unseen_people):
            print(result.comparison[["model", "marginal_log_likelihood", "elpd", "delta_elpd", "delta_elpd_se"]])
            print(result.unseen_people.groupby("model")[["pareto_k", "refitted"]].max(), flush=True)


def untidy(given):
    """Two groups of 12 of each kind of person. Every other study also has a covariate and correlations."""
    kinds = KINDS | {"no state noise": {"sd_state": 0}}
    for i, (name, extras) in enumerate(kinds.items()):
        table = pd.concat(simulate_people(12, [given.seed, i, g], group=f"g{g}-", **extras)[0] for g in (0, 1))
        table["age"] = np.random.default_rng(i).uniform(20, 70, 24)[pd.factorize(table["participant"])[0]]
        richer = {"formula": "group * age", "correlate": "all"} if (i + given.seed) % 2 else {}
        runs = ma.fit(table, "two-rate", pool=True, sample=True, seed=given.seed, jobs=1, **richer).sampling
        print(name, richer, "\n", runs.to_string(index=False, header=False), flush=True)


def jax_density(hierarchy, data):
    """The same posterior of two-rate in the same coordinates, written by hand for JAX. It has no groups."""
    import jax
    import jax.numpy as jnp
    from jax.scipy.linalg import solve_triangular

    (cohort,), (stand_in,), (broad,) = hierarchy.cohorts, hierarchy.stand_ins, hierarchy.solution.broad
    table, count = data.table, len(cohort.people)
    is_normal = (table["feedback"] == "normal").to_numpy()
    columns = np.where(is_normal, table["perturbation"], 0), is_normal * 1.0, cohort.reduced.problem.responses
    drive, normal, response = (own.reshape(count, -1).T for own in columns)
    trials = drive, normal, np.nan_to_num(response), np.isfinite(response) * 1.0
    centre, unit = (np.array([getattr(link, name) for link in cohort.scale.links]) for name in ("centre", "unit"))

    def log_likelihood(u):
        v = (centre + unit * u).T
        a1, b1 = jax.nn.sigmoid(v[:2])
        a2 = jax.nn.sigmoid(v[2] + unit[2] * jax.nn.softplus(4 * (v[0] - v[2]) / unit[2]) / 4)
        b2 = jax.nn.sigmoid(v[3] - unit[3] * jax.nn.softplus(4 * (v[3] - v[1]) / unit[3]) / 4)
        bias, q, total = v[4], jnp.exp(2 * v[5]), jnp.exp(2 * v[6])
        motor = total * jax.nn.sigmoid(-u[:, 7])

        def step(carried, trial):
            (x1, x2, p11, p12, p22), (drive, normal, response, seen) = carried, trial
            c1, c2 = p11 + p12, p12 + p22
            moved, precision = c1 + c2 + motor, 1 / (c1 + c2 + total)
            innovation, weight, k1, k2 = response - bias - x1 - x2, seen * precision, normal * b1, normal * b2
            g1, g2, error = a1 * c1 - k1 * moved, a2 * c2 - k2 * moved, drive - normal * (x1 + x2)
            following = (
                a1 * x1 + b1 * error + g1 * weight * innovation,
                a2 * x2 + b2 * error + g2 * weight * innovation,
                a1 * a1 * p11 - k1 * (a1 * c1 + g1) - g1 * g1 * weight + q,
                a1 * a2 * p12 - k2 * a1 * c1 - k1 * g2 - g1 * g2 * weight,
                a2 * a2 * p22 - k2 * (a2 * c2 + g2) - g2 * g2 * weight + q,
            )
            return following, (innovation, precision)

        innovation, precision = jax.lax.scan(
            jax.checkpoint(step, prevent_cse=False), (0 * q, 0 * q, q, 0 * q, q), trials
        )[1]
        return (trials[3] * (jnp.log(precision / (2 * np.pi)) - innovation**2 * precision)).sum(axis=0) / 2

    def log_density(position):
        mean, x, z = position[:8], position[8:16], position[16:].reshape(count, 8)
        inverse = (jnp.sqrt(x * x + 4) - x) / 2
        sd = jnp.exp(-(inverse**2) / 2) / inverse
        prior = (
            jnp.log(sd * (1 + inverse**2) / jnp.sqrt(x * x + 4))
            - sd**2 / 2
            - (mean / np.array([3, 3, 3, 3, 3, 1, 1, 3])) ** 2 / 2
        )
        root = jnp.linalg.cholesky(stand_in.precision + jnp.diag(sd**-2))
        half = solve_triangular(
            root, stand_in.slope[..., None] + stand_in.precision @ (stand_in.centre - mean)[..., None], lower=True
        )
        deviation = solve_triangular(root, half + z[..., None], lower=True, trans=1)[..., 0]
        inside = log_likelihood(mean + deviation) - ((deviation / sd) ** 2).sum(axis=1) / 2
        inside -= jnp.log(jnp.einsum("pkk->pk", root) * sd).sum(axis=1)
        return prior.sum() + jnp.logaddexp(np.log(0.95) + inside, broad - (z * z).sum(axis=1) / 2).sum()

    return log_density


def numpyro(given):
    """Effective draws for each second of CPU time. Warm-up counts, and JAX's compiling does not."""
    import jax
    from numpyro.infer import MCMC, NUTS

    jax.config.update("jax_enable_x64", True)
    check_installed()
    data, settings = rebound("pause_reaches.csv"), Settings(given.draws, 0.9)
    hierarchy = hierarchy_of(data, "two-rate")
    (sums, size), log_density = hierarchy.sums(), jax_density(hierarchy, data)
    starts = np.array([hierarchy.start(size, np.random.default_rng(i)) for i in range(CHAINS)])
    ours, theirs = Evaluator(sums, size), jax.jit(jax.value_and_grad(log_density))
    for own, other in zip(ours(starts[0]), theirs(starts[0]), strict=True):
        np.testing.assert_allclose(own, other, rtol=1e-7, atol=1e-8)
    for name, function in (("ours", ours), ("JAX", theirs)):
        spent = seconds(lambda function=function: [float(function(starts[0])[0]) for _ in range(200)], 3)[0]
        print(f"A gradient, {name}: {spent / 200 * 1e6:.0f} µs", flush=True)

    spent, chains = seconds(lambda: run_chains(hierarchy, settings, given.seed, Workers(1), "Sampling"))
    runs = {"ours": (spent, chains.shared, chains.statistics["n_steps"], chains.statistics["diverging"])}
    compiling = []
    jax.monitoring.register_event_duration_secs_listener(
        lambda event, duration, **_: compiling.append(duration) if "/compile/" in event else None
    )
    kernel = NUTS(potential_fn=lambda x: -log_density(x), target_accept_prob=settings.acceptance, max_tree_depth=8)
    sizes = {"num_warmup": WARM_UP, "num_samples": settings.draws, "num_chains": CHAINS}
    mcmc, began, on_the_wall = (
        MCMC(kernel, **sizes, chain_method="sequential", progress_bar=False),
        time.process_time(),
        time.time(),
    )
    mcmc.run(jax.random.key(given.seed), init_params=starts, extra_fields=("num_steps",))
    draws, extra = np.asarray(mcmc.get_samples(group_by_chain=True))[..., :16], mcmc.get_extra_fields()
    spent = (time.process_time() - began) * (1 - sum(compiling) / (time.time() - on_the_wall))
    runs["NumPyro"] = spent, draws, extra["num_steps"], extra["diverging"]
    rates = {}
    for name, (spent, draws, steps, diverging) in runs.items():
        table = convergence(draws)
        rates[name] = table["ess_bulk"].agg(["min", "median"]) / spent
        print(f"{name}: {spent:.0f} s, {np.mean(steps):.0f} steps a draw, {np.sum(diverging)} divergent,", end=" ")
        print(f"R-hat {table['r_hat'].max():.3f}, effective draws a second {rates[name].round(2).to_dict()}")
    print("Ours over NumPyro's:", (rates["ours"] / rates["NumPyro"]).round(1).to_dict())
    means = [run[1].mean(axis=(0, 1)) for run in runs.values()]
    errors = [array_statistics().mcse(np.moveaxis(run[1], -1, 0)) for run in runs.values()]
    print("Differences of the means, in Monte Carlo errors:", ((means[0] - means[1]) / np.hypot(*errors)).round(1))


RANGES = {"a": (0.8, 0.97), "b": (0.08, 0.35), "bias": (-1, 1), "sd_state": (0.5, 1.5), "sd_output": (2, 4)}
SPREADS = {"a": 0.5, "b": 0.5, "bias": 0.5, "sd_state": 0.3, "sd_output": 0.3}
SCHEDULE = np.repeat([0.0, 30, np.nan], [8, 28, 12])


def from_the_priors(random, people):
    """A study of single-state learners, and its truth on the unbounded scale. It shares no code with the package."""
    links = [special.logit, special.logit, np.array, np.log, np.log]
    ends = np.array([link(own) for link, own in zip(links, RANGES.values(), strict=True)])
    mean = random.normal(ends.mean(axis=1), np.ptp(ends, axis=1) / (2 * special.ndtri(0.975)))
    sd, r, z = np.abs(random.normal(0, [*SPREADS.values()])), 2 * random.beta(2, 2) - 1, random.normal(size=(5, people))
    z[1] = r * z[0] + np.sqrt(1 - r * r) * z[1]
    v = mean[:, None] + sd[:, None] * z
    (a, b), bias, (sd_state, sd_output) = special.expit(v[:2]), v[2], np.exp(v[3:])
    state, responses = np.zeros(people), []
    for perturbation in SCHEDULE:
        state = state + random.normal(0, sd_state)
        movement = random.normal(state, sd_output)
        responses.append(movement + bias)
        state = a * state + b * np.nan_to_num(perturbation - movement)
    columns = {
        "participant": np.repeat(np.arange(people), len(SCHEDULE)),
        "perturbation": np.tile(np.nan_to_num(SCHEDULE), people),
        "feedback": np.tile(np.where(np.isnan(SCHEDULE), "clamp", "normal"), people),
        "response": np.transpose(responses).ravel(),
    }
    return pd.DataFrame(columns).assign(clamp_error=0.0, simulated=True), np.hstack([mean, sd, r, v[:, 0]])


def calibration(given):
    """Simulation-based calibration (Talts and others 2018). No study is dropped, whatever its diagnostics."""
    sampling, kept, ranks, divergent = {"prior": RANGES, "prior_spread": SPREADS, "correlate": "a,b"}, 99, [], []
    for study in range(given.studies):
        table, truth = from_the_priors(np.random.default_rng([given.seed, study]), 8)
        hierarchy = hierarchy_of(
            table, "single-state", sampling, preset="classic", outliers="keep", sign="same", as_is=True
        )
        chains = run_chains(hierarchy, Settings(150, 0.9), study, Workers(1), "Sampling")
        centre, unit = np.array([(link.centre, link.unit) for link in hierarchy.priors.coordinates.values()]).T
        root = hierarchy.root_at(chains.flat, 0)
        sd = np.linalg.norm(root, axis=-1)
        r = (root[:, 0] * root[:, 1]).sum(axis=1) / (sd[:, 0] * sd[:, 1])
        own = centre + unit * chains.people[0][:, :, 0, 1:].reshape(-1, 5)
        draws = np.column_stack([centre + unit * chains.flat[:, :5], unit * sd, r, own])
        ranks.append((draws[:: len(draws) // kept][:kept] < truth).sum(axis=0))
        divergent.append(chains.statistics["diverging"].mean())
    names = [
        *(f"{kind} {name}" for kind in ("mean", "sd") for name in RANGES),
        "r",
        *(f"own {name}" for name in RANGES),
    ]
    ranks = pd.DataFrame(ranks, columns=names)
    tests = {
        "p of even tenths": ranks.apply(lambda own: stats.chisquare(np.bincount(own // 10, minlength=10)).pvalue),
        "mean rank": ranks.mean(),
        "held by 50%": ranks.isin(range(25, 75)).mean(),
        "held by 90%": ranks.isin(range(5, 95)).mean(),
    }
    print(pd.DataFrame(tests).round(3), pd.DataFrame(tests).mean(), f"Divergent: {np.mean(divergent):.3%}", sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=["defaults", "untidy", "numpyro", "calibration"])
    parser.add_argument("--study", action="append")
    parser.add_argument("--model", action="append")
    for flag, default in {"--seed": 0, "--draws": 1000, "--studies": 200}.items():
        parser.add_argument(flag, type=int, default=default)
    arguments = parser.parse_args()
    globals()[arguments.name](arguments)
