"""Reliability: whether another record of the same people would rank them in the same order.

People are ranked within their groups, since a difference between groups says nothing of the order inside them.
"""

from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pandas as pd
import scipy

from motoradapt.base.arrays import Bools, Floats, Ints, ranges
from motoradapt.base.errors import InputError, listed
from motoradapt.base.tables import Row
from motoradapt.base.workers import Workers
from motoradapt.engine.probing import idle_parameters
from motoradapt.inference.fitting.averaging import groups_of
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.parts import Part
from motoradapt.inference.fitting.search import estimate
from motoradapt.inference.fitting.study import Study
from motoradapt.inference.pooling import pool
from motoradapt.inference.statistics.persons import persons_of
from motoradapt.inference.statistics.summary import NOT_LEARNED, objection_to
from motoradapt.models.keys import Key

COLUMNS = ("model", "parameter", "estimates", "n", "r", "reliability", "lower", "upper", "note")
BLOCKS = (60, 45, 35, 25, 18, 13, 9, 6, 4, 3, 2, 1)
"""Trials, in order of preference. Neighbouring trials share their state noise, so short blocks agree too well."""
FEWEST_BLOCKS = 4
"""So that each half has early and late trials."""
FEWEST_PEOPLE = 5
RANKS_WELL = 0.8
"""The reliability from which estimates are taken to rank people well."""
METHOD = (
    f"For split-half reliability, each record was dealt into two halves in alternate blocks of {BLOCKS[0]} trials, or "
    "in shorter ones where that was needed for both halves to inform a parameter about equally. The model was fitted "
    "to each half, with the other half's responses unscored. The rank correlation r of the two estimates across "
    "participants, within any groups, gave the Spearman–Brown reliability 2r / (1 + r), with a 95% interval from "
    "Fisher's z."
)
_MOST_UNEVEN = 1.5
"""The largest ratio of the halves' standard errors that counts as about equal."""
_FALSE_ALARMS = 0.05
_NORMAL_NODES = np.array([NormalDist().inv_cdf((i + 0.5) / 16) for i in range(16)])


def reliability_table(fit: Fit, pooled: bool, seed: int, workers: Workers) -> pd.DataFrame:
    """The split-half reliability of each parameter of learning in a separate fit, and if `pooled`, after pooling."""
    if fit.study.individuals is not None:
        raise InputError("--reliability needs each participant's own fit. Leave out --group-mean, or --reliability.")
    if not fit.learning:
        return pd.DataFrame(columns=COLUMNS)
    rows: dict[tuple[str, Key], Row] = {}
    for block, keys in _blocks_for(fit).items():
        half, shortest = _half_of_each_row(fit.study, block)
        # No half starts from the whole record's estimates, which would make the two agree wherever the data say little.
        studies = [replace(fit.study, in_range=fit.study.in_range & (half == i)) for i in (0, 1)]
        halves = [estimate(fit.variant, study, seed, workers) for study in studies]
        remark = f"blocks of {shortest} trials" if shortest < BLOCKS[0] else ""
        rows |= {("own", key): _row(fit, key, halves, remark) for key in keys}
        shrunken = [found for each in halves if pooled and (found := _pooled(each, seed, workers))]
        failure: Row = {"n": 0, "note": "not measured: half of the trials could not be pooled"}
        rows |= {("pooled", key): _row(fit, key, shrunken, remark) if len(shrunken) == 2 else failure for key in keys}
    kinds = ("own", "pooled") if pooled else ("own",)
    labelled = ({"parameter": str(key), "estimates": kind} | rows[kind, key] for kind in kinds for key in fit.learning)
    return pd.DataFrame(labelled, columns=COLUMNS).assign(model=fit.label)


def _half_of_each_row(study: Study, block: int) -> tuple[Ints, int]:
    """0 or 1 for each row, counted over the trials that `--trials` scores, and the length of the shortest block."""
    in_range = pd.Series(study.in_range).groupby(study.person)
    position, length = in_range.cumsum().to_numpy() - 1, in_range.transform("sum").to_numpy()
    own = np.clip(-(-length // FEWEST_BLOCKS), 1, block)
    return position // own % 2, int(own[study.in_range].min())


def _blocks_for(fit: Fit) -> dict[int, list[Key]]:
    """The parameters for each length of block: the longest that gives both halves about equal standard errors.

    Spearman and Brown take the halves as equal. Where one holds every change of the perturbation, the other says
    nothing of a learning rate, and even an exact estimate would seem not to repeat.
    """
    chosen: dict[Key, int] = {}
    for block in BLOCKS:
        half = _half_of_each_row(fit.study, block)[0]
        halves = [replace(fit, parts=[_scoring(part, fit.study, half == i) for part in fit.parts]) for i in (0, 1)]
        for key in (key for key in fit.learning if key not in chosen):
            errors = [np.nanmedian(_standard_errors(each, key)) for each in halves]
            if not max(errors) > _MOST_UNEVEN * min(errors) or block == BLOCKS[-1]:
                chosen[key] = block
        if len(chosen) == len(fit.learning):
            break
    return {block: [key for key in chosen if chosen[key] == block] for block in chosen.values()}


def _scoring(part: Part, study: Study, is_scored: Bools) -> Part:
    """A part with the information that these rows of the study alone would give."""
    is_own = is_scored[ranges(study.first_row, part.people)[0], None]
    problem = part.problem.with_records(np.where(is_own, part.problem.records, np.nan))
    return replace(part, information=problem.score(part.theta).information)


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
    row, objection = split_half(groups)
    remarks = [remark, "within groups" if len(groups) > 1 else ""]
    if left_out := [study.participants[i] for i in np.flatnonzero(has & ~is_used)]:
        remarks.append(f"leaves out {len(left_out)} with no estimate in one half ({listed(left_out, 6)})")
    if alone := [study.participants[own.index[0]] for own in groups if len(own) == 1]:
        remarks.append(f"leaves out {len(alone)} with no one else in their group ({listed(alone, 6)})")
    if undetermined := int((fit.undetermined[key] & is_used).sum()):
        remarks.append(f"{undetermined} of {is_used.sum()} separate estimates are not determined")

    if objection_to(fit, key, has) == NOT_LEARNED:
        row, objection = {"n": row["n"]}, f"not measured: {NOT_LEARNED}"
    return row | {"note": "; ".join(filter(None, [objection, *remarks]))}


def split_half(groups: Sequence[pd.DataFrame]) -> tuple[Row, str]:
    """The reliability, or why there is none. Each group has a row per person, with their value in each half."""
    ranks = [(own.rank() - (len(own) + 1) / 2) / len(own) for own in groups if len(own) > 1]
    scores = pd.concat(ranks).groupby(level=0).mean().to_numpy() if ranks else np.empty((0, 2))
    row: Row = {"n": len(scores)}
    # Centring each further group costs one degree of freedom.
    effective = len(scores) - max(len(ranks) - 1, 0)
    if effective < FEWEST_PEOPLE:
        return row, f"not measured: needs {FEWEST_PEOPLE} participants"
    if not np.ptp(scores, axis=0).all():
        return row, "not measured: everyone has the same estimate in one half"
    return row | spearman_brown(float(np.asarray(np.corrcoef(scores.T))[0, 1]), effective), ""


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
    margin = scipy.special.ndtri(0.975) * np.sqrt((1 + r**2 / 2) / (n - 3))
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
            and share * scipy.special.chdtri(df, 1 - _FALSE_ALARMS / len(fit.learning)) / df > 1 - RANKS_WELL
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
