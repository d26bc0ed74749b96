"""How the posterior came about: its priors, its diagnostics, and the models' predictions of people left out."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from importlib.metadata import version

import numpy as np
import pandas as pd

from motoradapt.analyses.fit.fitted import Fitted
from motoradapt.analyses.fit.statistic import Added
from motoradapt.base.errors import listed
from motoradapt.base.numbers import counted
from motoradapt.base.tables import stacked
from motoradapt.base.text import and_list
from motoradapt.base.workers import Workers
from motoradapt.inference.pooling.population import MEAN_PRIOR_SD
from motoradapt.inference.sampling import diagnostics, left_out
from motoradapt.inference.sampling.chains import CHAINS, WARM_UP
from motoradapt.inference.sampling.priors import EFFECT_SD, NOISE_SD, SPREAD_SCALE
from motoradapt.inference.sampling.run import Sampled
from motoradapt.reporting.findings import advice


def add_posterior(fitted: Fitted, workers: Workers, added: Added) -> None:
    if not fitted.sampled:
        return
    passed, failed = ([each for each in fitted.sampled if each.passed == kind] for kind in (True, False))
    for name in ("posterior_population", "posterior_contrasts", "posterior_correlations", "priors"):
        added.tables[name] = stacked(each.tables[name] for each in passed if name in each.tables)
    rows = [
        {"model": each.label, "n_draws": CHAINS * own.settings.draws, "target_acceptance": own.settings.acceptance}
        | asdict(own)
        | {"passed": not own.faults}
        for each in fitted.sampled
        for own in each.attempts
    ]
    added.tables["sampling"] = pd.DataFrame(rows).drop(columns="settings")
    if passed:
        added.methods.extend([*_of_priors(passed, added.tables["priors"]), *_of_chains(passed)])
    for each in (each for each in passed if each.label == fitted.verdict.favoured[0]):
        added.notes.append(f"The draws of {each.label} (posterior.nc) passed their diagnostics: {_measures(each)}.")
    if failed:
        names = and_list([each.label for each in failed])
        added.methods.append(
            f"Sampling the posterior of {names} failed its diagnostics, and those draws were not used."
        )
        added.findings.extend(advice(_failure(each)) for each in failed)


def _of_priors(passed: Sequence[Sampled], priors: pd.DataFrame) -> Iterator[str]:
    replaced = list(priors.loc[priors["replaced"], "parameter"].unique())
    has_effects = any(each.hierarchy.design.n_effects for each in passed)
    yield (
        f"We also sampled the joint posterior of the population and its participants under "
        f"{and_list([each.label for each in passed])}, with the states integrated out by the Kalman filter. "
        f"On the unbounded scale, means had normal priors around the middle of each parameter's plausible range "
        f"(SD {MEAN_PRIOR_SD:g}, or {NOISE_SD:g} for a noise), "
        f"{f'effects normal ones around 0 (SD {EFFECT_SD:g}), ' if has_effects else ''}"
        f"and SDs half-normal ones (scale {SPREAD_SCALE:g})"
        f"{f', except as set for {and_list(replaced)}' if replaced else ''}; the table of priors gives them in "
        "the parameters' own units."
    )
    if any(len(each.hierarchy.solution.odd_people) or each.pooled.non_learners for each in passed):
        yield "Participants whom empirical Bayes left out of the population were left out of the posterior too."
    if any(len(each.hierarchy.design.groups) > 1 for each in passed):
        yield "The prior on an SD was on the geometric mean of the groups' SDs, which stayed tied."
    for each in passed:
        if (own := each.hierarchy.priors).correlated:
            yield (
                f"In {each.label}, {and_list([*own.correlated.values()])} could correlate, with an LKJ prior of shape "
                f"{own.shape:g} (Lewandowski et al. 2009)."
            )


def _of_chains(passed: Sequence[Sampled]) -> Iterator[str]:
    yield (
        f"Sampling was by NUTS (Hoffman and Gelman 2014) in nutpie {version('nutpie')}, with {CHAINS} chains "
        f"and {WARM_UP} draws of warm-up in each. Convergence was judged by rank-normalised R-hat and by bulk "
        "and tail effective sample sizes (Vehtari et al. 2021), computed with ArviZ (Kumar et al. 2019). "
        f"Draws were used only with R-hat at most {diagnostics.MOST_R_HAT}, at least "
        f"{diagnostics.FEWEST_EFFECTIVE} effective draws, and under {diagnostics.MOST_DIVERGENT:.0%} "
        "divergent. Estimates are posterior medians with equal-tailed intervals."
    )
    for each in passed:
        again = ", run after shorter ones had failed" if each.attempts[1:] else ""
        draws = each.attempts[-1].settings.draws
        yield f"For {each.label}, the chains had {draws:,} draws each{again}: {_measures(each)}."


def _failure(sampled: Sampled) -> str:
    last = sampled.attempts[-1]
    is_near = last.divergent < diagnostics.MOST_DIVERGENT and last.r_hat < 1.1
    return (
        f"No posterior is reported for {sampled.label}, because its draws failed their diagnostics: "
        f"{and_list(last.faults)}. The slowest to mix was {last.slowest}. "
        f"{'Raise --draws, narrow' if is_near else 'Narrow'} its prior (--prior, --prior-spread), fix it, "
        "or use a simpler model. The other results do not use the draws."
    )


def _measures(sampled: Sampled) -> str:
    """Rounded so that each stays true."""
    last = sampled.attempts[-1]
    divergent = round(last.divergent * CHAINS * last.settings.draws) or "none"
    return (
        f"R-hat was at most {np.ceil(last.r_hat * 1000) / 1000:.3f}, every population parameter had at least "
        f"{int(min(last.ess_bulk, last.ess_tail)):,} effective draws, and {divergent} diverged"
    )


def add_unseen_people(fitted: Fitted, workers: Workers, added: Added) -> None:
    if len(passed := [each for each in fitted.sampled if each.passed]) < 2:
        return
    people = stacked(left_out.score_people(each, fitted.options, fitted.options.seed, workers) for each in passed)
    added.tables["unseen_people"] = people
    unsound = people[people["elpd"].isna()]
    for model, own in unsound.groupby("model"):
        warning = (
            f"{model} is not compared by leaving out people: its posterior depends too much on "
            f"{listed(own['participant'], 6)} for their scores to be sound."
        )
        added.findings.append(advice(warning))
    if (sound := people[~people["model"].isin(unsound["model"])])["model"].nunique() < 2:
        return
    compared = left_out.compared(sound).reindex([fit.label for fit in fitted.fits])
    added.comparison_columns.update({str(name): own.to_numpy() for name, own in compared.items()})
    added.methods.append(
        "The posteriors were compared by leaving out one participant at a time. Each one's likelihood was "
        "integrated over their own parameters (Merkle et al. 2019) in draws of the population, which were "
        "weighted by Pareto-smoothed importance sampling (Vehtari et al. 2017)."
    )
    refits = int(sound["refitted"].sum())
    remedy = f"In {counted(refits, 'case')}, the posterior was sampled again without the participant, because"
    added.methods.append(f"{f'{remedy} their' if refits else 'No'} Pareto k was above {left_out.MOST_PARETO_K}.")
