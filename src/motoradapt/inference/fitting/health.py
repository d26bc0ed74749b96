"""What can be wrong with a fit: too few data, estimates on a bound, and estimates that the data leave open."""

from collections.abc import Iterable, Iterator

import numpy as np

from motoradapt.base.arrays import Bools, Floats
from motoradapt.engine.problem import Problem
from motoradapt.engine.space import Space
from motoradapt.models.declaration import Model
from motoradapt.models.parameters import Role

_WIDEST_ERROR = 0.25
"""A standard error above this share of a parameter's range gives a 95% interval as wide as the range."""
_WIDEST_RATIO = 0.5
"""A standard error above this share of the value gives a 95% interval wider than a factor of 2.7 each way."""
_ON_BOUND = 1e-9


def why_no_fit(problem: Problem, outputs: Iterable[str]) -> list[str]:
    """For each person, why no fit is possible, or an empty string."""
    first, size = problem.first_row[:-1], problem.space.size
    is_flat = np.fmin.reduceat(problem.records, first) == np.fmax.reduceat(problem.records, first)
    # A report that never changes is an answer, if other people's reports show how coarse it is.
    is_flat[:, 1:] &= problem.resolution[:, 1:] == 0
    counts = problem.n_observed * np.logical_or.reduceat(~np.isnan(problem.responses), first)
    return [
        "no responses"
        if count == 0
        else f"too few responses ({count}) for {size} parameters"
        if count <= size
        else f"every {('response', *outputs)[flat.index(True)]} is the same"
        if any(flat) and size
        else ""
        for count, flat in zip(counts.tolist(), is_flat.tolist(), strict=True)
    ]


def at_bounds(problem: Problem, theta: Floats) -> tuple[Bools, Bools]:
    limits, slack = problem.limits(), _ON_BOUND * np.minimum(problem.typical, np.maximum(np.abs(theta), 1e-3))
    return theta - limits.lower <= slack, limits.upper - theta <= slack


def on_constraints(space: Space, theta: Floats) -> Bools:
    return np.asarray(theta @ space.rows.T - space.least <= _ON_BOUND)


def covariances(problem: Problem, information: Floats) -> Floats:
    """The inverse of the Fisher information, and huge in the directions where there is none."""
    sizes = problem.typical[:, :, None] * problem.typical[:, None, :]
    scaled = np.nan_to_num(information * sizes, posinf=0, neginf=0)
    np.einsum("pkk->pk", scaled)[:] += 1e-10 * (1 + np.einsum("pkk->pk", scaled))
    return np.asarray(np.linalg.inv(scaled) * sizes)


def covariances_within_bounds(problem: Problem, theta: Floats, information: Floats) -> Floats:
    """With parameters on a bound held there. Those get their variance given the rest."""
    held = np.logical_or(*at_bounds(problem, theta))
    apart = (held[:, :, None] | held[:, None, :]) & ~np.eye(problem.space.size, dtype=bool)
    return covariances(problem, np.where(apart, 0.0, information))


def derived_undetermined(problem: Problem, theta: Floats, covariance: Floats, is_mode: Bools) -> Bools:
    """By the delta method. The asymptote and the eigenvalues have a range of about 1.

    A time constant that outlasts the record is open too, if its eigenvalue's interval reaches 1.
    """
    steps = 1e-7 * problem.typical
    moves = np.eye(problem.space.size) * steps[:, None, :]
    with np.errstate(invalid="ignore"):
        slopes = (problem.derived_at(theta[:, None] + moves) - problem.derived_at(theta[:, None] - moves)) / 2
        slopes /= steps[:, :, None]
        variances, gaps = np.einsum("pjd,pjk,pkd->pd", slopes, covariance, slopes), 1 - problem.derived_at(theta)
        is_endless = is_mode & (gaps * problem.lengths[:, None] < 1) & (gaps**2 <= 4 * variances)
        return np.asarray(~(variances <= _WIDEST_ERROR**2) | is_endless)


def undetermined(problem: Problem, theta: Floats, errors: Floats, learns: Bools) -> Bools:
    """Per person and parameter. One who does not learn shows how low their learning rates are, but no retention."""
    space = problem.space
    is_rate = np.array([p.unit == "none" and np.ptp(p.bounds) <= 3 for p in space.parameters], dtype=bool)
    span = np.where(is_rate, np.nan_to_num(space.upper - space.lower), 4 * problem.typical)
    declared = np.where(is_rate, np.maximum(span, problem.typical), span)
    is_retention = np.array([p.spacing == "near-one" or p.role == Role.BREAK for p in space.parameters], dtype=bool)
    is_unseen = ~learns[:, None] & (is_retention | ~_is_put_to_the_test(problem)[:, None])
    size = theta * np.where([p.spacing == "log" for p in space.parameters], 1, 1 - theta)
    widest = np.where([p.by_ratio for p in space.parameters], _WIDEST_RATIO * size, _WIDEST_ERROR * declared)
    return np.asarray(space.shapes_curve & ((errors > widest) | is_unseen))


def unidentified(model: Model, space: Space) -> Bools:
    """The parameters on a level ridge. Their standard errors do not show it where a bound or a kink ends the ridge."""
    free = [key.name for key in space.keys]
    ridges = [names for output, names in model.identified_by.items() if output not in model.outputs]
    return np.isin(free, [name for names in ridges if set(names) <= set(free) for name in names])


def _is_put_to_the_test(problem: Problem) -> Bools:
    """Whether any scored response follows a perturbed trial."""
    rows, first = np.arange(len(problem.drive)), problem.first_row[:-1]
    onset = np.minimum.reduceat(np.where(problem.drive != 0, rows, len(rows)), first)
    return np.asarray(np.maximum.reduceat(np.where(np.isnan(problem.responses), -1, rows), first) > onset)


def on_bounds(problem: Problem, theta: Floats) -> Iterator[tuple[int, int, str]]:
    """Each person and parameter that a bound or a constraint holds, with that equation."""
    space = problem.space
    for side, is_held in enumerate(at_bounds(problem, theta)):
        for person, k in np.argwhere(is_held).tolist():
            p = space.parameters[k]
            # A nuisance parameter at 0 is just not needed, and any persistence of the noise is sound.
            if p.role != Role.PERSISTENCE and not (side == 0 and p.is_nuisance and p.bounds[0] == 0):
                yield person, k, f"{space.keys[k]} = {p.bounds[side]:.4g}"
    for person, row, k in np.argwhere(on_constraints(space, theta)[:, :, None] & (space.rows != 0)).tolist():
        yield person, k, space.row_names[row]
