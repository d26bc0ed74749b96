"""What a likelihood's values at a few points show of its structure."""

from dataclasses import replace

import numpy as np

from motoradapt.base.arrays import Bools, Floats
from motoradapt.engine.likelihood import Simulated
from motoradapt.engine.problem import Problem
from motoradapt.engine.search.starts import draw
from motoradapt.models.declaration import Constraint, Model
from motoradapt.models.keys import Key

_PROBES = 8
"""A parameter such as a cap does nothing at some points, so those that seem idle are tried at this many."""
_ROUNDING = 1e-12


def _probes(problem: Problem) -> Floats:
    """`[probe, person, k]`, spread over the plausible ranges."""
    unscaled, limits = draw(problem.space, _PROBES, np.random.default_rng(0))[:, None], problem.limits()
    points = problem.space.searched(problem.sizes.origin + problem.sizes.unit * unscaled)
    return np.asarray(np.clip(points, limits.lower, limits.upper))


def _is_same(first: Floats, second: Floats) -> Bools:
    return np.isclose(first, second, rtol=_ROUNDING, atol=0)


def idle_parameters(problem: Problem) -> Bools:
    """`[person, k]`: the free parameters that cannot change the likelihood, as a rate for trials without feedback."""
    if isinstance(problem.likelihood, Simulated):
        return np.zeros((len(problem), problem.space.size), dtype=bool)
    points, limits = _probes(problem), problem.limits()
    is_idle = np.repeat(problem.n_observed[:, None] > 0, problem.space.size, axis=1)
    is_tried = np.zeros(len(problem), dtype=bool)
    for i, point in enumerate(points):
        if not len(suspects := np.flatnonzero(is_idle.any(axis=0))):
            break
        others = (points[i - 1], limits.lower, points[i - 1], limits.upper)[i % 4]
        moved = np.repeat(point[:, None], 1 + len(suspects), axis=1)
        moved[:, 1 + np.arange(len(suspects)), suspects] = np.where(np.isfinite(others), others, point)[:, suspects]
        values = problem.log_likelihood(moved)
        is_idle[:, suspects] &= _is_same(values[:, 1:], values[:, :1])
        is_tried |= np.isfinite(values[:, 0])
    return is_idle & is_tried[:, None]


def labelling_orderings(model: Model, problem: Problem) -> list[Constraint]:
    """For an unordered problem: one ordering for each pair of processes that could swap names and fit the same.

    It rules out no curve. Without it, `fast` would be one process in some people and the other in the rest.
    """
    space, point = problem.space, _probes(problem)[0]
    found: dict[frozenset[str], Constraint] = {}
    for constraint in model.constraints:
        if pair := constraint.ordered_pair:
            endings = [name.rpartition("_")[2] for name in pair]
            twins = [_swapped(key, *endings) for key in space.keys]
            if set(twins) != set(space.keys):
                continue
            order = [space.keys.index(twin) for twin in twins]
            values = problem.log_likelihood(np.stack([point, point[:, order]], axis=1))
            has_same_bounds = (space.lower[order] == space.lower).all() and (space.upper[order] == space.upper).all()
            if has_same_bounds and Key(pair[0]) in {key.base for key in twins} and _is_same(*values.T).all():
                found.setdefault(frozenset(endings), constraint)
    return list(found.values())


def _swapped(key: Key, first: str, second: str) -> Key:
    other = {first: second, second: first}
    return replace(key, name="_".join(other.get(word, word) for word in key.name.split("_")))
