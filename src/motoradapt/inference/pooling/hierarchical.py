"""Empirical Bayes: estimate a population, and each person as one of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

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
from motoradapt.inference.pooling import wording
from motoradapt.inference.pooling.ascent import FEWEST_EFFECTIVE, Solution, solve
from motoradapt.inference.pooling.correlations import correlation_table
from motoradapt.inference.pooling.design import design_of
from motoradapt.inference.pooling.estimands import Estimands
from motoradapt.inference.pooling.members import Members, members_of
from motoradapt.inference.pooling.outsiders import broad_evidence
from motoradapt.inference.pooling.result import Joint
from motoradapt.inference.pooling.tables import Tables
from motoradapt.inference.statistics.summary import summary_table

_EXACT = 1 - 1e-8
_EVIDENCE = ("lower", "upper", "f", "df_error", "p", "p_adjusted")
_NOT_CONVERGED = (
    "The population did not converge, so it has no estimates and no paper is drafted. Everyone keeps their own fit. "
    "Fix parameters that the schedule does not determine, or leave out this model or --pool."
)


@dataclass(frozen=True, eq=False)
class Pooled(Joint):
    """`fit` is at each person's posterior mean. `n_parameters` counts the population's means and spreads.

    People outside the population keep their own fit. `membership` is everyone's probability of being inside.
    `log_likelihood` is that of everyone's data with their own parameters integrated out. Under least squares, the
    intervals and tests are those of the same people pooled `by_likelihood`.
    """

    membership: Floats | float = np.nan
    contrasts: pd.DataFrame = field(default_factory=pd.DataFrame)
    effects: pd.DataFrame = field(default_factory=pd.DataFrame)
    correlations: pd.DataFrame = field(default_factory=pd.DataFrame)
    solution: Solution | None = None
    non_learners: Sequence[Members] = ()
    by_likelihood: "Pooled | None" = None

    @property
    def sample_size(self) -> int:
        return int(self.fit.table["log_likelihood"].count())


def pool(
    fit: Fit,
    seed: int,
    workers: Workers,
    covariates: Sequence[str] = (),
    contrasts: Sequence[str] = (),
    formula: str | None = None,
) -> Pooled:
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
    by_ml = _pool(by_likelihood(fit, seed, workers), *asked)
    return _judged_by(pooled, by_ml) if by_ml.converged else Pooled.failed(fit, _NOT_CONVERGED)


def _judged_by(pooled: Pooled, by_ml: Pooled) -> Pooled:
    """Least squares' estimates, with the intervals and tests of maximum likelihood. What either flags has none.

    The two mean different things by noise, so that has none either.
    """
    noise = [str(key) for key, parameter in by_ml.fit.declared.items() if parameter.unit == "noise"]

    def judged(own: pd.DataFrame, other: pd.DataFrame, labels: list[str], estimate: str) -> pd.DataFrame:
        theirs = own[labels].merge(other[~other["parameter"].isin(noise)], how="left", on=labels)
        remark = "flags" if "flags" in own else "note"
        found = own.assign(**{name: theirs[name].where(own[name].notna()) for name in _EVIDENCE if name in own})
        found[remark] = own[remark].mask(theirs[remark].fillna("") != "", theirs[remark])
        is_withheld = theirs[remark].notna() & theirs[estimate].isna()
        found[estimate] = own[estimate].mask(is_withheld)
        return found.assign(lower=found["lower"].clip(upper=own[estimate]), upper=found["upper"].clip(own[estimate]))

    said = (
        "Least squares overstates evidence, so the population's intervals and tests came from "
        "pooling fits by maximum likelihood. Intervals were widened where needed to hold the least-squares estimate."
    )
    return replace(
        pooled,
        population=judged(pooled.population, by_ml.population, ["parameter", "term"], "estimate").assign(se=np.nan),
        contrasts=judged(pooled.contrasts, by_ml.contrasts, ["column", "parameter", "first", "second"], "difference"),
        effects=judged(pooled.effects, by_ml.effects, ["parameter", "term", "contrast"], "estimate"),
        correlations=judged(pooled.correlations, by_ml.correlations, ["parameter", "covariate"], "r"),
        summary=pooled.summary.assign(sem=np.nan),
        warnings=(
            *pooled.warnings,
            *(f"By maximum likelihood, {w}" for w in by_ml.warnings if w not in pooled.warnings),
        ),
        notes=(*pooled.notes, said),
        method=(*pooled.method, said),
        by_likelihood=by_ml,
    )


def _pool(
    fit: Fit, seed: int, workers: Workers, covariates: Sequence[str], contrasts: Sequence[str], formula: Formula | None
) -> Pooled:
    everyone = members_of(fit, by_group=formula is None or "group" in formula.columns)
    learners, others = ([cohort for cohort in everyone if cohort.learn == learn] for learn in (True, False))
    design = design_of(fit, learners, covariates, formula)
    solution = solve(learners, design, fit.study.participants, seed, workers)
    if not solution.converged:
        return Pooled.failed(fit, _NOT_CONVERGED)
    shrunken = replace(fit, parts=[_shrunken(part, solution) for part in fit.parts])
    tables = Tables(solution, Estimands(solution.design, fit, formula is not None))
    marginals = [found["marginal"] for found in solution.found] + broad_evidence(others, workers)
    marginals += [part.log_likelihood for part in fit.parts if not part.problem.space.size]
    membership = np.full(len(fit.study.participants), np.nan)
    membership[np.concatenate([cohort.people for cohort in everyone])] = 0
    for cohort, found in zip(learners, solution.found, strict=True):
        membership[cohort.people] = found["membership"]
    return Pooled(
        shrunken,
        fit,
        tables.summary(shrunken),
        float(np.concatenate(marginals).sum()),
        design.n_parameters + sum(cohort.reduced.n_held for cohort in everyone),
        population := tables.population(),
        tuple(f"{fit.label}: {note}" for note in wording.notes(fit, solution, population)),
        tuple(wording.method(fit, solution)),
        tuple(f"{fit.label}: {warning}" for warning in wording.warnings(fit, solution, others)),
        membership=membership,
        contrasts=tables.contrasts(contrasts),
        effects=tables.effects(),
        correlations=correlation_table(tables),
        solution=solution,
        non_learners=others,
    )


def _without_population(fit: Fit) -> Pooled:
    """A model with nothing free can still be compared with the others."""
    total = float(np.sum([part.log_likelihood.sum() for part in fit.parts])) if fit.parts else np.nan
    note = f"{fit.label}: {'No parameter is free' if fit.parts else 'No one was fitted'}, so there is nothing to pool."
    return Pooled(fit, fit, summary_table([fit]), total, notes=(note,))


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
