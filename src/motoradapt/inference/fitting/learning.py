"""Whether a person learned at all, apart from how well any rate is known."""

from enum import IntEnum
from itertools import compress

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.data.trial_table import drive_of, has_feedback
from motoradapt.engine.drift import evidence_for, typical_curves
from motoradapt.engine.likelihood import PIVOT
from motoradapt.engine.problem import Problem
from motoradapt.inference.fitting.study import Study
from motoradapt.models.parameters import Role

_SOME_SIGN, _PROBABLE, _BEYOND_DRIFT = -2 * np.log([0.1, 0.04, 0.002])
"""Grades of evidence. Several curves are tried and drift is hard to pin down, so the last can pass 4% of drifters."""
_PLAIN_CHANGE = 2.5
"""In SDs of the person's baseline."""
_FEWEST_IN_BASELINE = 5
_SLOW_LEARNER, _NEAR_PEAK = 2, 0.9
"""Late learning is taken where that curve has this share of its peak."""
_FEWEST_CLEAR = 0.25
"""The share of clear learners which shows that the experiment makes people learn."""
_LUCKY_DRIFTERS = 0.5
"""For each drifter whose learning is improbable, fewer than this many have a probable one."""
_USUAL_SCATTER = 1.75
"""One who strays further from their curve than this, relative to the median clear learner, may well be drifting."""
_HEAD_START = 0.1
"""The share of all learning that a first cycle may hold."""
_PER_PARAMETER = 2.0
"""What the model's own curve must show in addition, since it was fitted to these very responses."""


class Learning(IntEnum):
    NONE, MAY_BE_DRIFT, CLEAR = range(3)


def judge_learning(signs: Floats) -> Ints:
    """Everyone's `Learning`, from the whole study's `signs_of_learning`.

    One slow record seldom rules out every conceivable drift. It need not where others clearly learn, and where too many
    probably do for that to be luck. It is then enough to have left one's own baseline far behind, while wandering no
    more than the clear learners do.
    """
    evidence, scatter, change = signs.T
    is_clear, is_improbable = evidence >= _BEYOND_DRIFT, evidence < _PROBABLE
    is_probable = ~is_clear & ~is_improbable
    if is_clear.mean() >= _FEWEST_CLEAR and is_probable.sum() > _LUCKY_DRIFTERS * is_improbable.sum():
        is_usual = scatter <= _USUAL_SCATTER * np.median(scatter[is_clear])
        is_clear |= is_probable & (change >= _PLAIN_CHANGE) & is_usual
    return np.select([is_clear, evidence >= _SOME_SIGN], [Learning.CLEAR, Learning.MAY_BE_DRIFT], Learning.NONE)


def signs_of_learning(problem: Problem, theta: Floats, is_normal: Bools, are_cycles: bool = False) -> Floats:
    """A row per person: the evidence for a learning curve against drift, the SD about it, and the change from baseline.

    The curves of ordinary learners give every model the same answer. The model's own serves one that learns from
    something else than errors.
    """
    space, centred = problem.space, theta.copy()
    centred[:, space.having(Role.OFFSET)] = 0
    curve = problem.expected(centred)
    offsets = np.nan_to_num(problem.expected(theta) - curve, posinf=0, neginf=0)
    # An error in other units jumps with the perturbation even if the hand never moves.
    gain = (
        theta[:, space.having(Role.GAIN)].mean(axis=1) if space.having(Role.GAIN) else space.fixed_value(Role.GAIN) or 1
    )
    still = np.repeat(1 - np.broadcast_to(gain, len(problem)), problem.lengths) * problem.likelihood.inputs[:, PIVOT]
    curves = np.column_stack([curve - still, typical_curves(problem.drive, is_normal, problem.first_row, are_cycles)])
    responses = problem.responses - offsets - still
    evidence, scatter = evidence_for(curves, responses, problem.first_row)
    evidence[:, 0] -= _PER_PARAMETER * space.shapes_curve.sum()
    best, change = evidence.max(axis=1), np.zeros(len(problem))
    for person in np.flatnonzero((best >= _PROBABLE) & (best < _BEYOND_DRIFT)):
        rows = slice(*problem.first_row[person : person + 2])
        change[person] = _change_from_baseline(responses[rows], curves[rows, _SLOW_LEARNER])
    return np.column_stack([best, scatter.min(axis=1), change])


def non_learners(study: Study) -> list[str]:
    """Those who give no sign of learning, where they have no fits of their own to show it."""
    is_normal, are_cycles = has_feedback(study.table), study.data.step != "trial"
    curves = typical_curves(drive_of(study.table), is_normal, study.first_row, are_cycles)
    evidence = evidence_for(curves, study.responses, study.first_row)[0].max(axis=1)
    return [*compress(study.participants, evidence < _SOME_SIGN)]


def learns_within_cycles(study: Study) -> bool:
    """Whether the first perturbed cycle is already well on the way. A model of cycles has it at the baseline."""
    if study.data.step == "trial":
        return False
    rows = np.arange(len(study.table))
    turned = pd.Series(study.responses * np.sign(drive_of(study.table))[study.onset][study.person])
    baseline = turned.where(rows < study.onset[study.person]).groupby(study.person)
    learned = turned - baseline.transform("mean")
    first, reach = learned[study.onset], learned.groupby(study.person).quantile(0.9).mean()
    error = np.sqrt(baseline.var().mean() / max(first.count(), 1))
    return bool(first.mean() > max(4 * error, _HEAD_START * reach))


def _change_from_baseline(responses: Floats, curve: Floats) -> float:
    """How far the responses have gone the curve's way where it is near its peak, in SDs of those before it starts."""
    is_scored, peak = ~np.isnan(responses), curve[np.abs(curve).argmax()]
    baseline = responses[is_scored & (np.cumsum(curve != 0) == 0)]
    late = responses[is_scored & (curve * peak > _NEAR_PEAK * peak**2)]
    if len(baseline) < _FEWEST_IN_BASELINE or not len(late) or not np.ptp(baseline):
        return 0.0
    return float(np.sign(peak) * (late.mean() - baseline.mean()) / baseline.std(ddof=1))
