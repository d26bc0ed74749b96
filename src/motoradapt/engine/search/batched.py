"""Ascents for any objective that scores a batch of points, all in step."""

from collections.abc import Callable

import numpy as np

from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.engine.kernels.jit import compiled, entry_point
from motoradapt.engine.likelihood import Limits, Optima, Score, Tolerances
from motoradapt.engine.search import ascent
from motoradapt.engine.search.ascent import VALUE, Ascent, Workspace
from motoradapt.engine.search.step import make_feasible

_GOING, _CONVERGED, _GIVEN_UP = range(3)


def ascend(
    score: Callable[[Ints, Floats], Score],
    starts: Floats,
    limits: Limits,
    typical: Floats,
    is_variance: Bools,
    tolerances: Tolerances,
) -> Optima:
    """Each case's best optimum from `starts[case, i]`.

    `score(ascents, points)` is asked for the ascents that are still going, numbered as in `starts.reshape(-1, size)`.
    """
    count, tries, size = starts.shape
    every, work = ascent.new_ascent(size, count * tries), ascent.new_workspace(limits, is_variance)
    every.trial[:] = starts.reshape(-1, size)
    status, evaluations = np.zeros((2, count * tries), dtype=np.int64)
    _begin_each(every, work, limits, tolerances, status)
    for _ in range(tolerances.most_steps + 1):
        if not len(going := np.flatnonzero(status == _GOING)):
            break
        evaluations[going] += 1
        reached = score(going, every.trial[going])
        best = every.state[:, VALUE].reshape(count, tries).max(axis=1)
        _step_each(every, going, reached, best, work, limits, typical, tolerances, status)
    winner = np.arange(count) * tries + every.state[:, VALUE].reshape(count, tries).argmax(axis=1)
    converged, spent = status[winner] == _CONVERGED, evaluations.reshape(count, tries).sum(axis=1)
    return Optima(every.point[winner], every.state[winner, VALUE], converged.astype(np.int64), spent)


@compiled
def _one(every: Ascent, i: int) -> Ascent:
    return Ascent(every.point[i], every.trial[i], every.gradient[i], every.information[i], every.state[i])


@entry_point
def _begin_each(every: Ascent, work: Workspace, limits: Limits, tolerances: Tolerances, status: Ints) -> None:
    for i in range(len(status)):
        ascent.begin(_one(every, i), tolerances, -1)
        case = i // (len(status) // len(limits.lower))
        if not make_feasible(work.step, limits.lower[case], limits.upper[case], every.trial[i]):
            status[i] = _GIVEN_UP
        ascent.copy(every.trial[i], every.point[i])


@entry_point
def _step_each(
    every: Ascent,
    going: Ints,
    reached: Score,
    best: Floats,
    work: Workspace,
    limits: Limits,
    typical: Floats,
    tolerances: Tolerances,
    status: Ints,
) -> None:
    for j in range(len(going)):
        i = going[j]
        a, case = _one(every, i), i // (len(status) // len(best))
        if reached.value[j] > a.state[VALUE]:
            ascent.accept(a, work, reached.value[j], reached.gradient[j], reached.information[j])
        else:
            ascent.reject(a, typical[case])
        if a.state[VALUE] == -np.inf:
            status[i] = _GIVEN_UP
        elif not ascent.propose(a, work, limits.lower[case], limits.upper[case], typical[case], tolerances, -np.inf):
            status[i] = _GIVEN_UP if np.isnan(a.state[ascent.PROMISE]) else _CONVERGED
        elif ascent.falls_short(a, tolerances, best[case] - tolerances.margin):
            status[i] = _GIVEN_UP
