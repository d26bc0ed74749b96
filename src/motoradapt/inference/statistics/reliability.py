"""Reliability: whether another record of the same people would rank them in the same order.

People are ranked within their groups, since a difference between groups says nothing of the order inside them.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special, stats

from motoradapt.base.arrays import Floats, Ints
from motoradapt.base.errors import InputError, listed
from motoradapt.base.tables import Row
from motoradapt.base.workers import Workers
from motoradapt.engine.probing import idle_parameters
from motoradapt.inference.fitting.averaging import groups_of
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.search import estimate
from motoradapt.inference.fitting.study import Study
from motoradapt.inference.pooling import pool
from motoradapt.inference.statistics.persons import persons_of
from motoradapt.inference.statistics.summary import NOT_LEARNED, objection_to
from motoradapt.models.keys import Key

COLUMNS = ("model", "parameter", "estimates", "n", "r", "reliability", "lower", "upper", "note")
BLOCK = 60
"""Trials. Neighbouring trials share their state noise, so shorter blocks make the halves agree too well."""
FEWEST_BLOCKS = 4
"""So that each half has early and late trials."""
FEWEST_PEOPLE = 5
RANKS_WELL = 0.8
"""The reliability from which estimates are taken to rank people well."""
METHOD = (
    f"For split-half reliability, each record was dealt into two halves in alternate blocks of {BLOCK} trials (or in "
    "quarters, if it was shorter than four blocks). The model was fitted to each half, with the other half's responses "
    "unscored. The rank correlation r of the two estimates across participants, within any groups, gave the "
    "Spearman–Brown reliability 2r / (1 + r), with a 95% interval from Fisher's z."
)
_MOST_UNEVEN = 1.5
"""A ratio of standard errors. The formula takes the halves as equal, but only one may hold the start of learning."""
_FALSE_ALARMS = 0.05
_NORMAL_NODES = special.ndtri((np.arange(16) + 0.5) / 16)


def reliability_table(fit: Fit, pooled: bool, seed: int, workers: Workers) -> pd.DataFrame:
    """The split-half reliability of each parameter of learning in a separate fit, and if `pooled`, after pooling."""
    if fit.study.individuals is not None:
        raise InputError("--reliability needs each participant's own fit. Leave out --group-mean, or --reliability.")
    if not fit.learning:
        return pd.DataFrame(columns=COLUMNS)
    half, block = _half_of_each_row(fit.study)
    # No half starts from the whole record's estimates, which would make the two agree wherever the data say little.
    studies = [replace(fit.study, in_range=fit.study.in_range & (half == i)) for i in (0, 1)]
    halves = [estimate(fit.variant, study, seed, workers) for study in studies]
    remark = f"short records: blocks of as few as {block} trials" if block < BLOCK else ""
    rows = [{"estimates": "own"} | _row(fit, key, halves, remark) for key in fit.learning]
    if pooled:
        shrunken = [_pooled(each, seed, workers) for each in halves]
        failure = {"n": 0, "note": "not measured: half of the trials could not be pooled"}
        for key in fit.learning:
            row = _row(fit, key, list(filter(None, shrunken)), remark) if all(shrunken) else failure
            rows.append({"estimates": "pooled", "parameter": str(key)} | row)
    return pd.DataFrame(rows, columns=COLUMNS).assign(model=fit.label)


def _half_of_each_row(study: Study) -> tuple[Ints, int]:
    """0 or 1 for each row, counted over the trials that `--trials` scores, and the length of the shortest block."""
    in_range = pd.Series(study.in_range).groupby(study.person)
    position, length = in_range.cumsum().to_numpy() - 1, in_range.transform("sum").to_numpy()
    block = np.clip(-(-length // FEWEST_BLOCKS), 1, BLOCK)
    return position // block % 2, int(block[study.in_range].min())


def _pooled(half: Fit, seed: int, workers: Workers) -> Fit | None:
    """Without covariates: both halves would shrink toward the same line, and so agree whatever the responses were."""
    try:
        found = pool(half, seed, workers)
    except InputError:  # too few show learning in half of their trials
        return None
    return found.fit if found.converged else None


def _row(fit: Fit, key: Key, halves: list[Fit], remark: str) -> Row:
    """Estimates that the data do not determine stay in, since their noise is what is being measured."""
    study, has = fit.study, ~np.isnan(fit.values[key])
    values = np.column_stack([_informed_values(half, key) for half in halves])
    is_used = has & ~np.isnan(values).any(axis=1)
    groups = _by_group(study, np.where(is_used[:, None], values, np.nan))
    ranks = [(own.rank() - (len(own) + 1) / 2) / len(own) for own in groups if len(own) > 1]
    scores = pd.concat(ranks).groupby(level=0).mean().to_numpy() if ranks else np.empty((0, 2))
    row: Row = {"parameter": str(key), "n": len(scores)}
    # Centring each further group costs one degree of freedom.
    effective = len(scores) - max(len(ranks) - 1, 0)

    remarks = [remark, "within groups" if len(groups) > 1 else ""]
    if left_out := [study.participants[i] for i in np.flatnonzero(has & ~is_used)]:
        remarks.append(f"leaves out {len(left_out)} with no estimate in one half ({listed(left_out, 6)})")
    if alone := [study.participants[own.index[0]] for own in groups if len(own) == 1]:
        remarks.append(f"leaves out {len(alone)} with no one else in their group ({listed(alone, 6)})")
    if undetermined := int((fit.undetermined[key] & is_used).sum()):
        remarks.append(f"{undetermined} of {is_used.sum()} separate estimates are not determined")

    if is_used.any():
        errors = [np.median(_standard_errors(half, key)[is_used]) for half in halves]
        if max(errors) > _MOST_UNEVEN * min(errors):
            remarks.append("one half says far more than the other, so this understates it")

    if objection_to(fit, key, has) == NOT_LEARNED:
        remarks.insert(0, f"not measured: {NOT_LEARNED}")
    elif effective < FEWEST_PEOPLE:
        remarks.insert(0, f"not measured: needs {FEWEST_PEOPLE} participants")
    elif not np.ptp(scores, axis=0).all():
        remarks.insert(0, "not measured: everyone has the same estimate in one half")
    else:
        row |= spearman_brown(float(np.asarray(np.corrcoef(scores.T))[0, 1]), effective)
    return row | {"note": "; ".join(filter(None, remarks))}


def _informed_values(half: Fit, key: Key) -> Floats:
    """Everyone's estimates, with NaN where the parameter does nothing in the trials that this half scores."""
    values = half.values.get(key, np.full(len(half.study.participants), np.nan)).copy()
    for part in half.parts:
        if key in (keys := part.problem.space.keys):
            values[part.people[idle_parameters(part.problem)[:, keys.index(key)]]] = np.nan
    return values


def _by_group(study: Study, values: Floats) -> list[pd.DataFrame]:
    """For each group, a row per person: the mean of `values[participant]` over their sequences without a NaN."""
    table = pd.DataFrame(values, index=persons_of(study))
    groups = (table.iloc[members].dropna().groupby(level=0).mean() for members in groups_of(study).values())
    return [own for own in groups if len(own)]


def spearman_brown(r: float, n: int) -> Row:
    """The reliability 2r / (1 + r) of a whole record, from the rank correlation r of its halves in n people.

    The 95% interval is Fisher's: arctanh r has the variance (1 + r² / 2) / (n − 3) for ranks. The formula falls
    without limit as r nears −1, so it is cut off at −1.
    """
    margin = special.ndtri(0.975) * np.sqrt((1 + r**2 / 2) / (n - 3))
    # A perfect r is taken as one swap of neighbours short of it, or its interval would have no width.
    most = 1 - 12 / (n**3 - n)
    lower, upper = np.tanh(np.arctanh(np.clip(r, -most, most)) + np.array([-margin, margin]))
    halves = np.maximum([r, min(lower, r), max(upper, r)], -1 / 3)
    return {"r": r} | dict(zip(("reliability", "lower", "upper"), 2 * halves / (1 + halves), strict=True))


def too_noisy_to_rank(fit: Fit) -> list[Key]:
    """The parameters of learning whose reliability in a separate fit is clearly below `RANKS_WELL`, without refits.

    The share of noise, 1 − reliability, is error variance over observed variance, and the latter has a χ² distribution.
    A parameter is named if the lower limit of that share, adjusted for the number of parameters, is still too large.
    """
    if fit.study.individuals is not None:
        return []
    named = []
    for key in fit.learning:
        share, df = _share_of_noise(fit, key)
        if (
            df >= FEWEST_PEOPLE - 1
            and share * stats.chi2.ppf(_FALSE_ALARMS / len(fit.learning), df) / df > 1 - RANKS_WELL
        ):
            named.append(key)
    return named


def _share_of_noise(fit: Fit, key: Key) -> tuple[float, int]:
    """1 − reliability by the standard errors, and its degrees of freedom.

    Each estimate is moved by its standard error, over a normal distribution, and ranked among the others. The share
    is the variance of a person's rank over the variance of people's mean ranks. Ranks bound the effect of a huge error.
    """
    errors = _standard_errors(fit, key)
    persons, within, between, df = persons_of(fit.study), 0.0, 0.0, 0
    for members in groups_of(fit.study).values():
        members = members[np.isfinite(errors[members])]
        _, person, count = np.unique(persons[members], return_inverse=True, return_counts=True)
        if len(count) < 2:
            continue
        values = np.bincount(person, fit.values[key][members]) / count
        error = np.sqrt(np.bincount(person, errors[members] ** 2)) / count
        moved = values[:, None] + error[:, None] * _NORMAL_NODES / _NORMAL_NODES.std()
        ranks = np.searchsorted(np.sort(values), moved) - (moved > values[:, None])
        within += ranks.var(axis=1).sum() / len(count) ** 2
        between += ranks.mean(axis=1).var() / len(count)
        df += len(count) - 1
    return within / max(between, 1e-12), df


def _standard_errors(fit: Fit, key: Key) -> Floats:
    errors = np.full(len(fit.study.participants), np.nan)
    for part in fit.parts:
        if key in (keys := part.problem.space.keys):
            errors[part.people] = part.standard_errors[:, keys.index(key)]
    return errors
