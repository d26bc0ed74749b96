"""What is reported of each draw: the estimands of pooling, and the correlations between parameters."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from motoradapt.base.arrays import Floats
from motoradapt.base.tables import Row
from motoradapt.inference.pooling.estimands import Estimands
from motoradapt.inference.pooling.moments import typical_people
from motoradapt.inference.pooling.terms import Kind
from motoradapt.inference.sampling.hierarchy import Hierarchy

_NODES, _NODES_OF_SLOPES = 256, 64
"""People who stand for a population. In a slope or an effect, most of their error cancels."""
_AT_ONCE = 2**13


class Quantity(NamedTuple):
    labels: Row
    draws: Floats


def reported(
    hierarchy: Hierarchy, estimands: Estimands, shared: Floats, columns: Sequence[str] | None
) -> dict[str, list[Quantity]]:
    """The `population`, `correlations` and, unless `columns` is None, `contrasts` at each of `shared[draw]`.

    Whatever pooling objects to is left out, and its tables say why. Correlations are those within groups, on the
    unbounded scale.
    """
    design, names = estimands.design, hierarchy.priors.correlated
    keys = np.flatnonzero(design.n_people).tolist()
    levels, contrasts = [level for k in keys for level in estimands.levels(k)], []
    if columns is not None:
        contrasts = [
            *map(estimands.difference, estimands.pairs([c for c in columns if c not in design.formula.columns]))
        ]
        if estimands.has_formula:  # the groups' own differences are there already
            contrasts += [each for _, factor, own in estimands.effects() for each in own if factor != "group"]
        else:
            contrasts += [slope for k in keys for slope in estimands.slopes(k)]
    moments = _moments(hierarchy, estimands.rows[: None if contrasts else len(design.groups)], shared)
    return {
        "population": [
            Quantity(each.labels, each.summed(moments) ** (0.5 if each.kind == Kind.SD else 1))
            for each in levels
            if not each.objection
        ],
        "contrasts": [
            Quantity(
                {"parameter": each.parameter, "term": each.factor, "contrast": each.contrast}, each.summed(moments)
            )
            for each in contrasts
            if not each.objection
        ],
        "correlations": [
            Quantity({"parameter": names[j], "with": names[k]}, draws)
            for (j, k), draws in hierarchy.correlations_at(shared).items()
        ],
    }


def _moments(hierarchy: Hierarchy, rows: Floats, shared: Floats) -> Floats:
    """`[mean or variance, parameter, row, draw]`. The first rows are the groups' own."""
    groups = len(hierarchy.design.groups)
    found = np.empty((2, len(hierarchy.design.keys), len(rows), len(shared)))
    for r, row in enumerate(rows):
        centres, roots = shared[:, hierarchy.coefficients] @ row, hierarchy.root_at(shared, int(row[:groups].argmax()))
        count = _NODES if r < groups else _NODES_OF_SLOPES
        for first in range(0, len(shared), step := _AT_ONCE // count):
            some = slice(first, first + step)
            values = np.stack([*typical_people(hierarchy.solution, centres[some], roots[some], count, False).values()])
            found[:, :, r, some] = values.mean(axis=-1), values.var(axis=-1)
    return found
