"""A joint fit in which some parameters have one value for everyone, or for each group."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Floats
from motoradapt.base.errors import InputError, listed, unknown
from motoradapt.base.tables import Row
from motoradapt.base.workers import Workers
from motoradapt.engine.packing import MAX_PARAMETERS
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.health import at_bounds
from motoradapt.inference.fitting.twins import by_likelihood
from motoradapt.inference.pooling.hierarchical import pool
from motoradapt.inference.pooling.joint import Tied
from motoradapt.inference.pooling.predictors import per_person
from motoradapt.inference.pooling.result import Joint
from motoradapt.inference.pooling.tables import POPULATION_COLUMNS
from motoradapt.inference.pooling.terms import Kind, term_labels
from motoradapt.inference.statistics.persons import persons_of
from motoradapt.inference.statistics.summary import NOT_LEARNED, objection_to, summary_table
from motoradapt.models.keys import Key, level_name

ON_BOUND = "on a bound"
_ALL = Key("all")
_THOROUGHNESS = 0.3
"""The share of the usual starts for shared values. Many people's estimates already show where those lie."""


def share(fit: Fit, shared: tuple[str, ...], seed: int, workers: Workers) -> Joint:
    fixed = {name for cohort in fit.cohorts for name in cohort.problem.space.fixed}
    notes = [f"{fit.label}: {name} is fixed, so it is not shared." for name, _ in map(_split, shared) if name in fixed]
    columns, size = requested(fit, shared), sum(part.theta.size for part in fit.parts)
    if not columns:
        return Joint(fit, fit, summary_table([fit]), fit.table["log_likelihood"].sum(), size, notes=tuple(notes))
    levels = {
        column: [level_name(level) for level in per_person(fit.study, column, "--share")]
        if column
        else [""] * len(fit.study.people)
        for column in columns.values()
    }
    tied, slots = tie(fit, columns, levels)
    together, converged = fitted_together(fit, replace(tied, workers=workers), seed, _THOROUGHNESS)
    if not converged:
        warning = (
            "The joint fit did not converge, so nothing is shared and no paper is drafted. Everyone keeps their own "
            "fit. Share fewer parameters."
        )
        return replace(Joint.failed(fit, warning), n_parameters=size, notes=tuple(notes))
    what = described(columns, "everyone")
    notes.append(
        f"{fit.label}: Shared were {what}. If people do differ, their other estimates make up for it: see --pool."
    )
    method = (
        f"In {fit.label}, parameters were shared ({what}) in one joint fit that maximised the summed log-likelihood. "
        "The 95% interval of a shared value is that of its mean in a population pooled by empirical Bayes, from fits "
        "by maximum likelihood, widened where needed to hold the joint estimate."
    )
    means, rows, unpooled = _population_means(fit, columns, levels, seed, workers), [], []
    is_on_bound = [1.0 * np.logical_or(*at_bounds(part.problem, part.theta)) for part in together.parts]
    for (key, level), on_bound in zip(slots, tied.over_sharers(is_on_bound, np.max), strict=True):
        people = (np.array(levels[columns[key]]) == level) & ~np.isnan(fit.values[key])
        value, mean = together.values[key][people][0], means.get((str(key), level), {})
        count = len(set(persons_of(fit.study)[people]))
        row = {"model": fit.label, "parameter": str(key), "n": count} | term_labels(Kind.SHARED, level or None)
        if (objection := objection_to(fit, key, people)) == NOT_LEARNED or key in fit.unidentified:
            rows.append(row | {"flags": objection})
            continue
        lower, upper, error = np.array([mean.get(name, np.nan) for name in ("lower", "upper", "se")])
        row |= {"estimate": value, "se": error, "lower": np.minimum(lower, value), "upper": np.maximum(upper, value)}
        rows.append(row | {"flags": mean.get("flags") or (ON_BOUND if on_bound else "")})
        unpooled += [] if mean else [f"{key} of {level}" if level else str(key)]
    if unpooled:
        notes.append(f"{fit.label}: No interval is given for {listed(unpooled)}, which could not be pooled.")
    table = pd.DataFrame(rows, columns=POPULATION_COLUMNS)
    summary = summary_table([together]).assign(sem=np.nan)  # people's estimates are no longer independent
    total = together.table["log_likelihood"].sum()
    return Joint(together, fit, summary, total, tied.size, table, tuple(notes), (method,))


def tie(
    fit: Fit, columns: Mapping[Key, str], levels: Mapping[str, Sequence[str]]
) -> tuple[Tied, list[tuple[Key, str]]]:
    """A fit's parts as one problem, and the parameter and level of each shared value.

    `columns` are as `requested`, and `levels[column]` has each participant's level.
    """
    used = [(key, part) for key in columns for part in fit.parts if key in part.problem.space.keys]
    slots = list(dict.fromkeys((key, levels[columns[key]][person]) for key, part in used for person in part.people))
    if len(slots) > MAX_PARAMETERS:
        raise InputError(
            f"--share asks for {len(slots)} shared values in {fit.label}, and the limit is {MAX_PARAMETERS}. "
            "Share fewer parameters, or among fewer groups."
        )
    ties: dict[object, Floats] = {part: np.zeros((*part.theta.shape, len(slots))) for part in fit.parts}
    for key, part in used:
        own = [slots.index((key, levels[columns[key]][person])) for person in part.people]
        ties[part][np.arange(len(own)), part.problem.space.keys.index(key), own] = 1
    return Tied(tuple(part.problem for part in fit.parts), tuple(ties.values())), slots


def fitted_together(fit: Fit, tied: Tied, seed: int, thoroughness: float) -> tuple[Fit, bool]:
    """The fit at the optimum of its `tied` parts, and whether that converged."""
    optimum = tied.optimum([part.theta for part in fit.parts], seed, thoroughness)
    if not np.isfinite(optimum.value[0]):
        raise InputError(f"No shared values let {fit.label} fit everyone. Share fewer parameters.")
    converged, pairs = bool(optimum.converged[0]), zip(fit.parts, optimum.theta, strict=True)
    parts = [part.moved_to(theta[0], np.full(len(part.people), converged)) for part, theta in pairs]
    return replace(fit, parts=parts), converged


def described(columns: Mapping[Key, str], everyone: str) -> str:
    """What is shared and by whom, in words."""
    keys = {by: [key for key in columns if columns[key] == by] for by in columns.values()}
    return "; ".join(f"{listed(own, len(own))} for {f'each {by}' if by else everyone}" for by, own in keys.items())


def _split(item: str) -> tuple[Key, str]:
    name, _, column = item.rpartition("=") if "=" in item.rpartition("]")[2] else (item, "", "")
    return Key.parse(name.strip()), column.strip()


def check_shared_names(fits: Sequence[Fit], items: Sequence[str]) -> None:
    for key, _ in map(_split, items):
        known = dict.fromkeys(own for fit in fits for full in fit.free for own in (full.base, full))
        if key not in (*known, _ALL):
            raise unknown("free parameter", key, known, "to share")


def requested(fit: Fit, items: tuple[str, ...]) -> dict[Key, str]:
    """For each free parameter to share, the column whose levels share it, or an empty name for everyone."""
    columns: dict[Key, str] = {}
    for name, column in map(_split, items):
        if name.level is not None and name not in fit.values and any(key.name == name.name for key in fit.free):
            raise InputError(f"{fit.label} has no {name} to share. Choose from: {listed(fit.free, 30)}.")
        for full in (full for full in fit.free if name in (full, full.base)):
            if columns.setdefault(full, column) != column:
                raise InputError(f"--share names {full} twice, in different ways. Keep one.")
    for name, column in map(_split, items):
        if name == _ALL and _ALL not in fit.values:
            columns = dict.fromkeys(fit.free, column) | columns
    return {name: columns[name] for name in fit.free if name in columns}


def _population_means(
    fit: Fit, columns: Mapping[Key, str], levels: Mapping[str, Sequence[str]], seed: int, workers: Workers
) -> dict[tuple[str, str], Row]:
    """For each shared value, the mean of a population whose groups are the people who share one.

    The joint likelihood cannot give the interval: everyone's own parameters bias it by more than that would allow.
    """
    found: dict[tuple[str, str], Row] = {}
    by_ml, is_ls = by_likelihood(fit, seed, workers), fit.variant.method == "ls"
    for column, own in levels.items():
        study = replace(fit.study, table=fit.study.table.assign(group=np.array(own)[fit.study.person]))
        try:
            pooled = pool(replace(by_ml, study=study), seed, workers)
        except InputError:  # too few people, or data without noise
            continue
        names = [
            str(k) for k, by in columns.items() if by == column and not (is_ls and fit.declared[k].unit == "noise")
        ]
        groups, rows = pooled.solution.design.groups if pooled.solution else (), pooled.population
        rows = rows.assign(group=groups[0]) if len(groups) == 1 else rows
        for _, row in rows[rows["parameter"].isin(names) & (rows["kind"] == Kind.MEAN)].iterrows():
            found[row["parameter"], row["group"]] = dict(row)
    return found
