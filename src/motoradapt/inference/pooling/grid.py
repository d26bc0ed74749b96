"""The terms of a formula as contrasts of the population's means.

Those are found on a grid of every combination of categories, close to either side of each number's average. The
contrasts are then of estimated marginal means, and their tests of type III.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Floats, Ints
from motoradapt.inference.formula import Term
from motoradapt.inference.pooling.design import Design
from motoradapt.inference.pooling.predictors import Category, Number, Predictor, term_columns

NEAR = 0.02
"""In SDs."""


class Weighted(NamedTuple):
    """Each of a term's `contrasts` weighs the means of parameter `keys[i]` in cell `places[i]`.

    It has none where some groups or levels lack the parameter.
    """

    term: str
    keys: Ints
    places: Ints
    contrasts: dict[str, Floats]


@dataclass(frozen=True, eq=False)
class Grid:
    """`varying` names the column of each parameter that varies."""

    design: Design
    varying: Mapping[str, str]

    @cached_property
    def families(self) -> dict[str, list[int]]:
        """The levels of a parameter that varies by a column of the formula are tested together."""
        design, families = self.design, dict[str, list[int]]()
        for k, key in enumerate(design.keys):
            if design.counts[k].any():
                is_level = self.varying.get(key.name) in design.formula.columns
                families.setdefault(key.name if is_level else str(key), []).append(k)
        return families

    @cached_property
    def cells(self) -> pd.DataFrame:
        predictors = self.design.predictors
        values = [
            each.levels if isinstance(each, Category) else (each.mean - NEAR * each.sd, each.mean + NEAR * each.sd)
            for each in predictors.values()
        ]
        cells = list(product(*values))
        return pd.DataFrame(cells, columns=list(predictors), index=range(len(cells)))

    def _cells_of(self, family: Sequence[int], by_level: bool) -> tuple[pd.DataFrame, dict[str, Predictor]]:
        """The grid for each of these parameters, indexed by parameter and cell, and what its columns are."""
        design = self.design
        cells, predictors = pd.concat(dict.fromkeys(family, self.cells)), dict(design.predictors)
        column = self.varying.get(design.keys[family[0]].name, "")
        if by_level and column in design.formula.columns:
            levels = [str(design.keys[k].level) for k in family]
            own = np.repeat(levels, len(self.cells))
            cells = cells[cells[column] == own] if column in cells else cells.assign(**{column: own})
            predictors[column] = Category(tuple(cells[column].unique()))
        elif "group" in cells and not by_level:
            cells = cells[cells["group"].isin(np.compress(design.counts[family[0]], design.groups))]
        return cells, predictors

    def terms(self, family: Sequence[int], by_level: bool = True) -> Iterator[Weighted]:
        design = self.design
        cells, predictors = self._cells_of(family, by_level)
        keys, places = (cells.index.get_level_values(i).to_numpy() for i in (0, 1))
        groups = design.rows_of(cells)[:, : len(design.groups)].argmax(axis=1)
        is_whole = design.counts[keys, groups].all()
        for term in (term for term in design.formula.terms if set(term) <= set(predictors)):
            yield Weighted(":".join(term), keys, places, _contrasts(term, predictors, cells) if is_whole else {})


def _contrasts(term: Term, predictors: Mapping[str, Predictor], cells: pd.DataFrame) -> dict[str, Floats]:
    """Weights for the cells. The grid is balanced, so a term's columns are orthogonal to all others."""
    if not (columns := term_columns(term, predictors, cells)):
        return {}
    unit = np.prod([each.sd for name in term if isinstance(each := predictors[name], Number)])
    return dict(zip(columns, np.linalg.pinv(np.column_stack(list(columns.values()))) / unit, strict=True))
