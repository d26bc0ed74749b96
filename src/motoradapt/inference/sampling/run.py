"""Sample a pooled fit, and keep the draws only if they pass their diagnostics."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Floats
from motoradapt.base.errors import InputError
from motoradapt.base.workers import Workers
from motoradapt.engine.density import has_gradient
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.pooling import Pooled
from motoradapt.inference.pooling.estimands import Estimands
from motoradapt.inference.pooling.terms import Kind
from motoradapt.inference.sampling.chains import CHAINS, Settings, run_chains
from motoradapt.inference.sampling.diagnostics import Diagnosis, convergence
from motoradapt.inference.sampling.hierarchy import Hierarchy
from motoradapt.inference.sampling.options import DRAWS, SamplingOptions
from motoradapt.inference.sampling.priors import Priors, check_names
from motoradapt.inference.sampling.quantities import Quantity, reported
from motoradapt.inference.sampling.tree import Tree, tree_of
from motoradapt.inference.statistics.persons import persons_of

ACCEPTANCE = 0.9
MOST_PARAMETERS = 30
"""The limit for one person. The code for their covariance grows with the cube."""
MOST_VALUES = 40_000_000
"""People's parameters times draws, which are all kept in memory. A second attempt has up to four times as many."""


@dataclass(frozen=True, eq=False)
class Posterior:
    """Draws that passed. `shared[draw]` are the population's entries, and `tables` summarise what is reported."""

    shared: Floats
    tree: Tree
    tables: Mapping[str, pd.DataFrame]


@dataclass(frozen=True, eq=False)
class Sampled:
    """One model. It has a `posterior` only if the last of its `attempts` found no fault."""

    pooled: Pooled
    hierarchy: Hierarchy
    attempts: list[Diagnosis] = field(default_factory=list)
    posterior: Posterior | None = None

    @property
    def label(self) -> str:
        return self.pooled.fit.label

    def rests_on_prior(self, parameter: str, term: str) -> bool:
        """Whether pooling flags this term or its mean. Of two noises, a flag on either counts for both."""
        pairs = [{str(c.keys[k]) for k in c.scale.noises or ()} for c in self.hierarchy.cohorts]
        related, table = {parameter}.union(*(pair for pair in pairs if parameter in pair)), self.pooled.population
        is_own, groups = (table["parameter"] == parameter) & (table["term"] == term), table["group"].fillna("")
        is_its_mean = table["parameter"].isin(related) & (table["kind"] == Kind.MEAN) & groups.isin(groups[is_own])
        return bool((table["flags"][is_own | is_its_mean] != "").any())


def check_can_sample(fits: Sequence[Fit], options: SamplingOptions) -> None:
    """Refuse what cannot be sampled, before pooling takes its time."""
    for fit in fits:
        if not all(map(has_gradient, fit.cohorts)):
            raise InputError(
                f"--sample needs the gradient of the likelihood, and that of {fit.label} has none. "
                "Leave out that model, or --sample."
            )
        fitted = [person for part in fit.parts for person in part.people]
        if len(set(persons_of(fit.study)[fitted])) < len(fitted):
            raise InputError(
                "--sample would count each of a person's sequences as another person. Leave out --sample, since --pool "
                "allows for that, or make the sequences sessions of one participant and use --vary NAME=session."
            )
        size, draws = len(fit.learning) + len(fit.nuisance), options.draws or DRAWS
        if size > MOST_PARAMETERS:
            raise InputError(
                f"--sample takes up to {MOST_PARAMETERS} parameters, and {fit.label} has {size}. Fix some."
            )
        if (values := CHAINS * draws * size * len(fitted)) > MOST_VALUES:
            raise InputError(
                f"--sample would keep {values:,} values of people's parameters under {fit.label}, and the limit is "
                f"{MOST_VALUES:,}. Lower --draws from {draws:,}, or leave out --sample."
            )


def attempts_for(options: SamplingOptions, diagnoses: Sequence[Diagnosis]) -> Iterator[Settings]:
    """The caller adds each attempt's diagnosis before it asks for another."""
    yield Settings(options.draws or DRAWS, ACCEPTANCE)
    if remedy := diagnoses[-1].remedy:
        yield remedy


def sample(
    pooled: Sequence[Pooled],
    options: SamplingOptions,
    contrasts: Sequence[str],
    has_formula: bool,
    seed: int,
    workers: Workers,
) -> list[Sampled]:
    """Each model that has a population."""
    waiting = [
        Sampled(each, Hierarchy(each.solution, Priors.of(each.solution, each.unpooled, options)))
        for each in pooled
        if each.solution
    ]
    if not waiting:
        raise InputError("--sample needs a model with a free parameter, fitted to some participants.")
    check_names([each.hierarchy.priors for each in waiting], options)
    return [_sample(each, options, contrasts, has_formula, seed, workers) for each in waiting]


def _sample(
    waiting: Sampled, options: SamplingOptions, contrasts: Sequence[str], has_formula: bool, seed: int, workers: Workers
) -> Sampled:
    hierarchy, fit, attempts = waiting.hierarchy, waiting.pooled.unpooled, list[Diagnosis]()
    estimands = Estimands(hierarchy.solution.design, fit, has_formula)
    for settings in attempts_for(options, attempts):
        chains = run_chains(hierarchy, settings, seed, workers, f"Sampling {fit.label}")
        each = reported(hierarchy, estimands, chains.flat, contrasts)
        tables = {kind: _summary(own, fit.label) for kind, own in each.items() if own}
        attempts.append(Diagnosis.of(chains, hierarchy.owners, *tables.values()))
        if not attempts[-1].faults:
            posterior = Posterior(chains.flat, tree_of(hierarchy, estimands, chains, each, seed), tables)
            return Sampled(waiting.pooled, hierarchy, attempts, posterior)
    return Sampled(waiting.pooled, hierarchy, attempts)


def _summary(quantities: Sequence[Quantity], label: str) -> pd.DataFrame:
    draws = np.column_stack([each.draws for each in quantities])
    table = pd.DataFrame({"model": label} | each.labels for each in quantities)
    table[["posterior_median", "lower", "upper"]] = np.quantile(draws, [0.5, 0.025, 0.975], axis=0).T
    table = table.assign(
        posterior_mean=draws.mean(axis=0), posterior_sd=draws.std(axis=0), probability_positive=(draws > 0).mean(axis=0)
    )
    return table.join(convergence(draws.reshape(CHAINS, -1, len(quantities))))
