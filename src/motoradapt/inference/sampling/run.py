"""Sample a pooled fit, and keep the draws only if they pass their diagnostics."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Floats
from motoradapt.base.errors import InputError
from motoradapt.base.tables import Row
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
_BY_PRIOR = "the data leave this open on one side or both, so it depends on the prior"


@dataclass(frozen=True, eq=False)
class Sampled:
    """One model. `shared[draw]` are the population's entries in the last of its `attempts`.

    It has a `tree` of the draws, and `tables` by their files' names, only if that attempt found no fault.
    """

    pooled: Pooled
    hierarchy: Hierarchy
    attempts: list[Diagnosis]
    shared: Floats
    tree: Tree = None
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return self.pooled.fit.label

    @property
    def passed(self) -> bool:
        return not self.attempts[-1].faults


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
    hierarchies = {
        each: Hierarchy(each.solution, Priors.of(each.solution, each.unpooled, options))
        for each in pooled
        if each.solution
    }
    if not hierarchies:
        raise InputError("--sample needs a model with a free parameter, fitted to some participants.")
    check_names([each.priors for each in hierarchies.values()], options)
    return [_sample(*each, options, contrasts, has_formula, seed, workers) for each in hierarchies.items()]


def _sample(
    pooled: Pooled,
    hierarchy: Hierarchy,
    options: SamplingOptions,
    contrasts: Sequence[str],
    has_formula: bool,
    seed: int,
    workers: Workers,
) -> Sampled:
    fit, attempts = pooled.unpooled, list[Diagnosis]()
    estimands = Estimands(hierarchy.solution.design, fit, has_formula)
    for settings in attempts_for(options, attempts):
        chains = run_chains(hierarchy, settings, seed, workers, f"Sampling {fit.label}")
        each = reported(hierarchy, estimands, chains.flat, contrasts)
        tables = {f"posterior_{kind}": _summary(own, fit.label) for kind, own in each.items() if own}
        attempts.append(Diagnosis.of(chains, hierarchy.owners, *tables.values()))
        if not attempts[-1].faults:
            if (levels := tables.get("posterior_population")) is not None:
                levels["note"] = [_note(pooled, hierarchy, level.labels) for level in each["population"]]
                del levels["probability_positive"]
            tables["priors"] = hierarchy.priors.table(fit.label)
            tree = tree_of(hierarchy, estimands, chains, each, seed)
            return Sampled(pooled, hierarchy, attempts, chains.flat, tree, tables)
    return Sampled(pooled, hierarchy, attempts, chains.flat)


def _note(pooled: Pooled, hierarchy: Hierarchy, level: Row) -> str:
    """A mean or an SD rests on its prior if pooling flags it or its mean. Of two noises, either's mean counts."""
    pairs = [{str(c.keys[k]) for k in c.scale.noises or ()} for c in hierarchy.cohorts]
    related = [level["parameter"], *(name for pair in pairs if level["parameter"] in pair for name in pair)]
    rows = pooled.population[pooled.population["group"].fillna("") == (level["group"] or "")]
    is_own = (rows["parameter"] == level["parameter"]) & (rows["kind"] == level["kind"])
    is_its_mean = rows["parameter"].isin(related) & (rows["kind"] == Kind.MEAN)
    return _BY_PRIOR if (rows["flags"][is_own | is_its_mean] != "").any() else ""


def _summary(quantities: Sequence[Quantity], label: str) -> pd.DataFrame:
    draws = np.column_stack([each.draws for each in quantities])
    table = pd.DataFrame({"model": label} | each.labels for each in quantities)
    table[["posterior_median", "lower", "upper"]] = np.quantile(draws, [0.5, 0.025, 0.975], axis=0).T
    table = table.assign(
        posterior_mean=draws.mean(axis=0), posterior_sd=draws.std(axis=0), probability_positive=(draws > 0).mean(axis=0)
    )
    return table.join(convergence(draws.reshape(CHAINS, -1, len(quantities))))
