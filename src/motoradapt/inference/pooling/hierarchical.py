"""Empirical Bayes: estimate a population, and each person as one of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Floats
from motoradapt.base.errors import InputError, listed
from motoradapt.base.numbers import counted
from motoradapt.base.workers import Workers
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.parts import Part
from motoradapt.inference.fitting.twins import by_likelihood
from motoradapt.inference.formula import Formula
from motoradapt.inference.pooling import tables, wording
from motoradapt.inference.pooling.ascent import FEWEST_EFFECTIVE, Solution, solve
from motoradapt.inference.pooling.borrowing import with_evidence_of
from motoradapt.inference.pooling.correlations import CORRELATION_COLUMNS, correlation_table
from motoradapt.inference.pooling.design import design_of
from motoradapt.inference.pooling.effects import EFFECT_COLUMNS, Effects
from motoradapt.inference.pooling.members import Members, members_of
from motoradapt.inference.pooling.outsiders import broad_evidence
from motoradapt.inference.statistics.summary import summary_table

_EXACT = 1 - 1e-8


@dataclass(frozen=True, eq=False)
class Pooled:
    """`fit` is at each person's posterior mean. `n_parameters` counts the population's means and spreads.

    People outside the population keep their own fit. `membership` is everyone's probability of being inside.

    `marginal_log_likelihood` is that of everyone's data with their own parameters integrated out, and
    `marginal_error` its standard error from sampling.
    """

    fit: Fit
    unpooled: Fit
    population: pd.DataFrame
    contrasts: pd.DataFrame
    effects: pd.DataFrame
    correlations: pd.DataFrame
    summary: pd.DataFrame
    membership: Floats
    marginal_log_likelihood: float
    marginal_error: float
    n_parameters: int
    converged: bool
    warnings: tuple[str, ...]
    notes: tuple[str, ...]
    method: tuple[str, ...]
    solution: Solution | None = None
    non_learners: Sequence[Members] = ()


def pool(
    fit: Fit,
    seed: int,
    workers: Workers,
    covariates: Sequence[str] = (),
    contrasts: Sequence[str] = (),
    formula: str | None = None,
) -> Pooled:
    if fit.study.individuals is not None:
        raise InputError("--pool needs each participant's own trials. Leave out --group-mean, or --pool.")
    if not fit.parts or not fit.free:
        return _without_population(fit)
    if exact := [
        fit.study.participants[person] for part in fit.parts for person in part.people[part.r2[:, 0] > _EXACT]
    ]:
        raise InputError(
            f"{fit.label} fits {counted(len(exact), 'participant')} ({listed(exact, 6)}) without error, so there is "
            "no uncertainty to pool. Leave out --pool, or simulate with noise (--set sd_output=VALUE)."
        )
    asked = seed, workers, covariates, contrasts, Formula.parse(formula) if formula else None
    pooled = _pool(fit, *asked)
    if fit.variant.method == "ml" or not pooled.converged:
        return pooled
    twin = _pool(by_likelihood(fit, seed, workers), *asked)
    return _judged_by(pooled, twin) if twin.converged else _not_converged(fit)


def _judged_by(pooled: Pooled, twin: Pooled) -> Pooled:
    """Least squares' estimates, with the evidence of maximum likelihood. The two mean different things by noise."""
    noise = [str(key) for key, parameter in twin.fit.declared.items() if parameter.unit == "noise"]

    def judged(own: pd.DataFrame, other: pd.DataFrame, labels: list[str], estimate: str) -> pd.DataFrame:
        labels = [name for name in labels if name in own]
        return with_evidence_of(own, other[~other["parameter"].isin(noise)], labels, estimate)

    said = (
        "Least squares overstates evidence, so the population's intervals and tests came from "
        "pooling fits by maximum likelihood. Intervals were widened where needed to hold the least-squares estimate."
    )
    return replace(
        pooled,
        population=judged(pooled.population, twin.population, ["parameter", "term"], "estimate").assign(se=np.nan),
        contrasts=judged(pooled.contrasts, twin.contrasts, ["column", "parameter", "first", "second"], "difference"),
        effects=judged(pooled.effects, twin.effects, ["parameter", "term", "contrast"], "estimate"),
        correlations=judged(pooled.correlations, twin.correlations, ["parameter", "covariate"], "r"),
        summary=judged(pooled.summary, twin.summary, ["group", "parameter"], "mean").assign(sem=np.nan),
        warnings=(
            *pooled.warnings,
            *(f"By maximum likelihood, {w}" for w in twin.warnings if w not in pooled.warnings),
        ),
        notes=(*pooled.notes, said),
        method=(*pooled.method, said),
    )


def _pool(
    fit: Fit, seed: int, workers: Workers, covariates: Sequence[str], contrasts: Sequence[str], formula: Formula | None
) -> Pooled:
    everyone = members_of(fit, by_group=formula is None or "group" in formula.columns)
    learners, others = ([cohort for cohort in everyone if cohort.learn == learn] for learn in (True, False))
    design = design_of(fit, learners, covariates, formula)
    solution = solve(learners, design, fit.study.participants, seed, workers)
    if not solution.converged:
        return _not_converged(fit)
    shrunken = replace(fit, parts=[_shrunken(part, solution) for part in fit.parts])
    summary = tables.Summary(solution, shrunken, formula is not None)
    population, effects = summary.population(), Effects(summary)
    effective, inside = (np.concatenate([own[name] for own in solution.found]) for name in ("effective", "membership"))
    marginals = [found["marginal"] for found in solution.found] + broad_evidence(others, workers)
    marginals += [part.log_likelihood for part in fit.parts if not part.problem.space.size]
    membership = np.full(len(fit.study.participants), np.nan)
    membership[np.concatenate([cohort.people for cohort in everyone])] = 0
    membership[np.concatenate([cohort.people for cohort in learners])] = inside
    return Pooled(
        shrunken,
        fit,
        population,
        summary.contrasts(contrasts),
        effects.table() if formula else pd.DataFrame(columns=EFFECT_COLUMNS),
        correlation_table(summary, effects.slope if formula else summary.slope),
        summary.across_people(),
        membership,
        float(np.concatenate(marginals).sum()),
        float(np.sqrt(inside**2 @ (1 / np.maximum(effective, 1) - 1 / solution.draws).clip(0))),
        design.n_parameters + sum(cohort.reduced.n_held for cohort in everyone),
        True,
        tuple(f"{fit.label}: {warning}" for warning in wording.warnings(fit, solution, others)),
        tuple(f"{fit.label}: {note}" for note in wording.notes(fit, solution, population)),
        tuple(wording.method(fit, solution)),
        solution,
        others,
    )


def _without_population(fit: Fit) -> Pooled:
    """A model with nothing free can still be compared with the others."""
    total = float(np.sum([part.log_likelihood.sum() for part in fit.parts])) if fit.parts else np.nan
    columns = tables.POPULATION_COLUMNS, tables.CONTRAST_COLUMNS, EFFECT_COLUMNS, CORRELATION_COLUMNS
    population, contrasts, effects, correlations = (pd.DataFrame(columns=own) for own in columns)
    note = f"{fit.label}: {'No parameter is free' if fit.parts else 'No one was fitted'}, so there is nothing to pool."
    nobody = np.full(len(fit.study.participants), np.nan)
    return Pooled(
        fit,
        fit,
        population,
        contrasts,
        effects,
        correlations,
        summary_table([fit]),
        nobody,
        total,
        0.0,
        0,
        True,
        (),
        (note,),
        (),
    )


def _not_converged(fit: Fit) -> Pooled:
    """Everyone keeps their own fit, and nothing is said of the population."""
    warning = (
        f"{fit.label}: The population did not converge, so it has no estimates and no paper is drafted. Everyone keeps "
        "their own fit. Fix parameters that the schedule does not determine, or leave out this model or --pool."
    )
    empty = _without_population(fit)
    summary = empty.summary.assign(sem=np.nan)
    return replace(
        empty, summary=summary, marginal_log_likelihood=np.nan, converged=False, warnings=(warning,), notes=()
    )


def _shrunken(part: Part, solution: Solution) -> Part:
    """The constraints are linear, so a mean of points that meet them meets them too."""
    theta, converged, space = part.theta.copy(), part.converged.copy(), part.problem.space
    for cohort, found in zip(solution.cohorts, solution.found, strict=True):
        if cohort.part is part:
            inside = ~np.isin(cohort.people, solution.odd_people)
            points = cohort.reduced.points(found["values"][..., None])[:, 0]
            theta[cohort.chosen[inside]] = np.clip(points[inside], space.lower, space.upper)
            converged[cohort.chosen[inside]] = found["effective"][inside] >= FEWEST_EFFECTIVE
    return part.moved_to(theta, converged) if space.size else part
