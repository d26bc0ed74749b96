"""A search without derivatives, for a likelihood that kinks have made discontinuous.

The filter's covariance follows the slope of the equations, so it jumps wherever one trial crosses a kink. An ascent
then stops at a jump, though the likelihood may be higher beyond it.
"""

from collections.abc import Callable

import numpy as np

from motoradapt.base.arrays import Floats
from motoradapt.engine.likelihood import Limits

_KEPT, _OFFSPRING = 16, 24
_SPREADS = np.geomspace(3.0, 0.02, 30)
"""The SD of each round's random moves, in standard errors."""


def scatter(
    log_likelihoods: Callable[[Floats], Floats],
    theta: Floats,
    information: Floats,
    direction: Floats,
    limits: Limits,
    seed: int,
) -> Floats:
    """Each person's best points, best first, after rounds of drawing ever closer around the best so far."""
    random = np.random.default_rng(seed)
    sizes = np.sqrt(np.einsum("pkk->pk", information))
    root = np.linalg.inv(np.linalg.cholesky(information / sizes[:, :, None] / sizes[:, None, :])) / sizes[:, None, :]
    root *= direction[:, :, None]
    kept = np.repeat(theta[:, None], _KEPT, axis=1)
    for spread in _SPREADS:
        moves = np.einsum("ij,pjk->pik", spread * random.standard_normal((_KEPT * _OFFSPRING, theta.shape[1])), root)
        drawn = np.clip(np.repeat(kept, _OFFSPRING, axis=1) + moves, limits.lower[:, None], limits.upper[:, None])
        points = np.concatenate([kept, drawn], axis=1)
        is_allowed = (np.einsum("pik,rk->pir", points, limits.rows) >= limits.least - 1e-12).all(axis=-1)
        order = np.argsort(-np.where(is_allowed, log_likelihoods(points), -np.inf), axis=1, kind="stable")
        kept = np.take_along_axis(points, order[:, :_KEPT, None], axis=1)
    return kept
