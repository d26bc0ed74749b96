"""The bootstrap likelihood-ratio test. χ² does not apply, since the simpler model lies on a bound."""

from collections.abc import Sequence
from itertools import permutations, product

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Floats
from motoradapt.base.seeds import random_for
from motoradapt.base.workers import Arrays, Workers
from motoradapt.engine.columns import levels_in
from motoradapt.engine.likelihood import ROUGH
from motoradapt.engine.nesting import is_nested
from motoradapt.engine.problem import Problem
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.pieces import map_pieces

EVERYONE = "(all)"
REPLICATES = 199
_SAME_RATIO = 0.02
"""Ratios closer than this are ties: replicates are not polished further."""


def nested_pairs(fits: Sequence[Fit]) -> list[tuple[Fit, Fit]]:
    levels = {column: levels_in(fit.study.table, column) for fit in fits for column in fit.variant.level_columns}
    return [
        (simpler, larger)
        for simpler, larger in permutations(fits, 2)
        if len(simpler.free) < len(larger.free)
        and _nuisance(simpler) <= _nuisance(larger)
        and is_nested(simpler.variant, larger.variant, levels)
    ]


def _nuisance(fit: Fit) -> set[str]:
    return {key.name for key in fit.nuisance}


def ratio_test(simpler: Fit, larger: Fit, count: int, seed: int, workers: Workers) -> pd.DataFrame:
    """A row for all participants together, then one for each."""
    names = np.array(simpler.study.participants, dtype=object)
    observed = 2 * (larger.table["log_likelihood"] - simpler.table["log_likelihood"]).to_numpy()
    simulated = np.full((len(names), count), np.nan)
    for null, full in product(simpler.parts, larger.parts):
        people, in_null, in_full = np.intersect1d(null.people, full.people, return_indices=True)
        if len(people):
            arguments = (full.problem.take(in_full), null.theta[in_null], list(names[people]), count, seed)
            label = f"Testing {simpler.label} against {larger.label}"
            found = map_pieces(_simulate_ratios, null.problem.take(in_null), arguments, workers, label, cost=4 * count)
            simulated[people] = found["ratios"]
    tested = np.isfinite(observed)
    observed = np.append(observed[tested].sum(), observed[tested])
    simulated = np.vstack([simulated[tested].sum(axis=0), simulated[tested]])
    # A failed replicate counts against the larger model.
    reached = ~(simulated < observed[:, None] - _SAME_RATIO) | ~np.isfinite(simulated)
    return pd.DataFrame(
        {
            "participant": [EVERYONE, *names[tested]],
            "simpler": simpler.label,
            "larger": larger.label,
            "likelihood_ratio": observed,
            "p": (1 + reached.sum(axis=1)) / (count + 1),
            "replicates": count,
            "failed": (~np.isfinite(simulated)).sum(axis=1),
        }
    )


def _simulate_ratios(null: Problem, full: Problem, theta: Floats, names: list[str], count: int, seed: int) -> Arrays:
    ratios = []
    for i, name in enumerate(names):
        many = null.take(np.array([i])).replicated(theta[[i]], [random_for(seed, "ratio", name)], count)
        rivals = full.take(np.full(count, i)).with_records(many.records)
        with np.errstate(invalid="ignore"):
            ratios.append(2 * (rivals.search(seed, tolerances=ROUGH).value - many.search(seed, tolerances=ROUGH).value))
    return {"ratios": np.array(ratios)}
