"""Ascents from many starts, for each person in turn. An ascent is abandoned once it is clear where it leads.

A *hop* is a start that changes only part of the best point so far, and a *pull* is a hop of what the data leave open.
The *trail* holds points of earlier ascents, and an ascent that lands on it would reach a known optimum.
"""

from typing import NamedTuple

import numpy as np

from motoradapt.base.arrays import Floats, Ints
from motoradapt.engine.kernels.jit import compiled, entry_point
from motoradapt.engine.likelihood import Limits, Optima, Tolerances
from motoradapt.engine.search import ascent
from motoradapt.engine.search.ascent import PINNED, PROMISE, VALUE, Ascent, Workspace, copy
from motoradapt.engine.search.objective import Objective, add_derivatives, count_terms, value_at
from motoradapt.engine.search.step import make_feasible, take_step

_STALLED = 1e-3
"""A final ascent that gains less than this in all its steps counts as converged."""
_CLOSE_SECOND = 2.0
"""A second optimum within this of the best suggests that there are more, so no start is skipped."""
_FAR_BELOW = 10.0
"""Without one, a hop is abandoned if it stays this far below the best while its parameter is pinned.

A plain search skips its reserve if it has found no second optimum even this close.
"""
_SHORT_RECORD = 100
"""With fewer trials than this, optima lie so close together that no start is skipped and no ascent abandoned."""
_PULL = 30.0
"""The precision of a pull's prior, in typical sizes. A parameter that the data hold far more tightly hardly moves."""
_TRAIL_LENGTH, _TRAIL_DEPTH = 256, 20.0
"""The trail holds this many points of earlier ascents, no further than this below the best."""
_LEAST_KEPT = 0.75
"""A step lands on a point of the trail only if that point's value would keep this share of the step's promise."""
_MOST_OPTIMA = 24
"""The trail of a plain search (see `Tolerances`) holds only this many of its latest optima."""
_OPTIMUM, _JOINED, _BEHIND, _UNFINISHED = range(4)
"""How an ascent ended."""


class _Search(NamedTuple):
    """`counts` are of one person's evaluations, and of the points on their `trail`."""

    ascent: Ascent
    work: Workspace
    gradient: Floats
    information: Floats
    best_information: Floats
    trail: Floats
    trail_values: Floats
    counts: Ints


def maximise(objective: Objective, limits: Limits, starts: Floats, reach: Floats, tolerances: Tolerances) -> Optima:
    """See `Likelihood.maximise`."""
    people, _, size = starts.shape
    search = _Search(
        ascent.new_ascent(size),
        ascent.new_workspace(limits, objective.is_variance),
        gradient=np.zeros(size),
        information=np.zeros((size, size)),
        best_information=np.zeros((size, size)),
        trail=np.zeros((_TRAIL_LENGTH, size)),
        trail_values=np.zeros(_TRAIL_LENGTH),
        counts=np.zeros(2, dtype=np.int64),
    )
    found = Optima(np.full((people, size), np.nan), np.full(people, -np.inf), *np.zeros((2, people), dtype=np.int64))
    _maximise_each(objective, limits, starts, reach, tolerances, search, found)
    return found


@compiled
def _is_within(metric: Floats, a: Floats, b: Floats, squared_radius: float) -> bool:
    # The distance is at least that along any one row, which shows most points to be far at little cost.
    for i in range(len(a)):
        along = 0.0
        for j in range(len(a)):
            along += metric[i, j] * (a[j] - b[j])
        if along * along > squared_radius * metric[i, i]:
            return False
    return ascent.squared_distance(metric, a, b) < squared_radius


@compiled
def _joins_trail(s: _Search, n_earlier: int, tolerances: Tolerances) -> bool:
    """Whether the next step would land where an earlier ascent has been. A longer step may land less exactly."""
    a = s.ascent
    squared_radius = tolerances.same_optimum * (1 + min(a.state[PROMISE], 10.0) / 3)
    least = a.state[VALUE] + _LEAST_KEPT * a.state[PROMISE]
    for i in range(n_earlier):
        if s.trail_values[i] > least and _is_within(a.information, a.trial, s.trail[i], squared_radius):
            return True
    return False


@compiled
def _is_known_optimum(s: _Search, value: float, same_optimum: float) -> bool:
    a = s.ascent
    for i in range(min(s.counts[1], _MOST_OPTIMA)):
        if 0 <= s.trail_values[i] - value < same_optimum and _is_within(
            a.information, a.trial, s.trail[i], same_optimum
        ):
            return True
    return False


@compiled
def _mark_trail(s: _Search, place: int) -> None:
    copy(s.ascent.point, s.trail[place])
    s.trail_values[place] = s.ascent.state[VALUE]
    s.counts[1] += 1


@compiled
def _is_enough(limits: Limits, person: int, value: float) -> bool:
    return len(limits.enough) > 0 and bool(value >= limits.enough[person])


@compiled
def _ascend(
    o: Objective, limits: Limits, person: int, s: _Search, tolerances: Tolerances, best: float, cutoff: float
) -> int:
    """Run one ascent, and return how it ended. It is abandoned if it cannot beat `best`.

    For `cutoff`, see `propose`.
    """
    a, typical = s.ascent, o.typical[person]
    n_earlier = 0 if tolerances.is_plain or best == -np.inf else s.counts[1]
    for step in range(tolerances.most_steps + 1):
        value = value_at(o, person, a.trial, limits)
        s.counts[0] += 1
        if _is_enough(limits, person, value):
            copy(a.trial, a.point)
            a.state[VALUE] = value
            return _OPTIMUM
        if value > a.state[VALUE]:
            if tolerances.is_plain and step > 0 and _is_known_optimum(s, value, tolerances.same_optimum):
                return _JOINED
            is_finite = add_derivatives(o, person, s.gradient, s.information)
            ascent.accept(a, s.work, value, s.gradient, s.information)
            if not is_finite:
                break
            if not tolerances.is_plain and s.counts[1] < _TRAIL_LENGTH and value > best - _TRAIL_DEPTH:
                _mark_trail(s, s.counts[1])
        elif step == 0:
            break
        else:
            ascent.reject(a, typical)
        if step == tolerances.most_steps:
            break
        if not ascent.propose(a, s.work, limits.lower[person], limits.upper[person], typical, tolerances, cutoff):
            return _UNFINISHED if np.isnan(a.state[PROMISE]) else _OPTIMUM
        if ascent.falls_short(a, tolerances, cutoff if a.state[PINNED] >= 0 else best - tolerances.margin):
            return _BEHIND
        if a.state[PINNED] < 0 and ascent.is_lightly_damped(a) and _joins_trail(s, n_earlier, tolerances):
            return _JOINED
    return _UNFINISHED


@compiled
def _write_start(start: Floats, reach: Floats, best: Floats, has_best: bool, point: Floats) -> tuple[bool, int]:
    """Write an ascent's first point. Returns whether it is a hop, and which parameter hops if only one does."""
    total, moved = 0.0, -1
    for k in range(len(point)):
        point[k] = start[k] + (1 - max(reach[k], 0.0)) * (best[k] - start[k]) if has_best else start[k]
        total += reach[k]
        moved = k if reach[k] == 1 else moved
    is_hop = has_best and total < len(point)
    return is_hop, moved if is_hop and total == 1 else -1


@compiled
def _pull(s: _Search, toward: Floats, lower: Floats, upper: Floats, typical: Floats) -> None:
    """Move the trial point, which is the best so far, as a prior that is centred elsewhere would."""
    step, point = s.work.step, s.ascent.trial
    for k in range(len(point)):
        step.lower[k], step.upper[k], step.damping[k] = lower[k], upper[k], _PULL / np.square(typical[k])
        s.gradient[k] = step.damping[k] * (min(max(toward[k], lower[k]), upper[k]) - point[k])
    take_step(step, s.gradient, s.best_information, point)


@entry_point
def _maximise_each(
    o: Objective, limits: Limits, starts: Floats, reach: Floats, tolerances: Tolerances, s: _Search, found: Optima
) -> None:
    a, is_plain = s.ascent, tolerances.is_plain
    final = Tolerances(tolerances.final_tolerance, 10 * tolerances.most_steps, 1e-6, 0.0, 0.0, np.inf, 0.0, is_plain)
    for person in range(len(starts)):
        best, second_best, has_hopped = found.theta[person], -np.inf, False
        s.counts[0] = s.counts[1] = 0
        # An extra round polishes the best point, and a second if that one runs out of steps.
        for i in range(len(reach) + 2):
            is_final, highest, spent, pinned = i >= len(reach), found.value[person], s.counts[0], -1
            if _is_enough(limits, person, highest):
                break
            to_beat = -np.inf if count_terms(o, person) < _SHORT_RECORD else highest
            is_clear = not is_plain and second_best < to_beat - _CLOSE_SECOND
            if is_final:
                needs_polish = i == len(reach) and tolerances.final_tolerance < tolerances.tolerance
                if highest == -np.inf or (found.converged[person] and not needs_polish):
                    break
                copy(best, a.trial)
            else:
                is_hop, pinned = _write_start(starts[person, i], reach[i], best, highest > -np.inf, a.trial)
                if is_hop and reach[i, 0] < 0:
                    _pull(s, starts[person, i], limits.lower[person], limits.upper[person], o.typical[person])
                has_hopped = has_hopped or is_hop
                if has_hopped and not is_hop and second_best < to_beat - (_FAR_BELOW if is_plain else _CLOSE_SECOND):
                    continue
            if not make_feasible(s.work.step, limits.lower[person], limits.upper[person], a.trial):
                continue
            own = final if is_final else tolerances
            ascent.begin(a, own, pinned)
            ending = _ascend(o, limits, person, s, own, to_beat, to_beat - _FAR_BELOW if is_clear else -np.inf)
            value = a.state[VALUE]
            if is_final and s.counts[0] - spent > final.most_steps and value - highest < _STALLED:
                ending = _OPTIMUM  # on a flat ridge, or at a kink
            if ending == _OPTIMUM and is_plain:
                _mark_trail(s, s.counts[1] % _MOST_OPTIMA)
            if ending == _OPTIMUM or value > highest:
                second_best = max(second_best, min(value, highest))
            elif ending == _BEHIND:
                second_best = max(second_best, value + a.state[PROMISE])
            if value > highest or is_final:
                copy(a.point, best)
                for k in range(len(best)):
                    copy(a.information[k], s.best_information[k])
                found.value[person], found.converged[person] = value, ending == _OPTIMUM
        found.evaluations[person] = s.counts[0]
