"""A test of each term of a formula, in the parameters' own units."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import stats

from motoradapt.base.arrays import Floats
from motoradapt.base.tables import Row
from motoradapt.inference.pooling.grid import Grid
from motoradapt.inference.pooling.moments import Quantity
from motoradapt.inference.pooling.tables import Summary
from motoradapt.inference.statistics.contrasts import holm_within

EFFECT_COLUMNS = (
    *("model", "parameter", "term", "contrast", "estimate", "lower", "upper"),
    *("f", "df", "df_error", "p", "p_adjusted", "note"),
)


@dataclass(frozen=True, eq=False)
class Effects:
    summary: Summary

    def table(self) -> pd.DataFrame:
        """A term with several contrasts has a row for its test, and then one for each of them."""
        fit = self.summary.fit
        rows = [{"parameter": name} | row for name, family in self._grid.families.items() for row in self._rows(family)]
        table = pd.DataFrame(rows).assign(model=fit.label).reindex(columns=EFFECT_COLUMNS)
        tests = table["p"].mask(table["parameter"].isin(self.summary.nuisance) | table["f"].isna())
        return table.assign(p_adjusted=holm_within(tests, table["term"]))

    def slope(self, k: int, column: str) -> Row:
        """Of one parameter, at one level."""
        return next((row for row in self._rows([k], by_level=False) if row["term"] == column), {})

    @cached_property
    def _grid(self) -> Grid:
        return Grid(self.summary.design, self.summary.fit.variant.varying)

    @cached_property
    def _means(self) -> tuple[Floats, Floats]:
        return self.summary.moments.means_at(self.summary.design.rows_of(self._grid.cells))

    def _rows(self, family: Sequence[int], by_level: bool = True) -> Iterator[Row]:
        design = self.summary.design
        degrees = min(self.summary.degrees(k, np.sign(design.counts[k]).astype(float)) for k in family)
        for term, keys, places, contrasts in self._grid.terms(family, by_level):
            if not contrasts:
                yield {"term": term, "note": "not tested: some groups or levels lack this parameter"}
                continue
            values, gradients = self._means[0][keys, places], self._means[1][:, keys, places]
            each = {label: Quantity(float(values @ own), gradients @ own) for label, own in contrasts.items()}
            yield from ({"term": term} | row for row in self._tests(each, family, degrees))

    def _tests(self, contrasts: Mapping[str, Quantity], family: Sequence[int], degrees: float) -> Iterator[Row]:
        rows: list[Row] = []
        for label, quantity in contrasts.items():
            tests = [self.summary.test(quantity, k, degrees) for k in family]
            rows.append({"contrast": label, "note": max(str(test["flags"]) for test in tests)} | tests[0])
        values, gradients = (np.array([getattr(q, name) for q in contrasts.values()]) for name in ("value", "gradient"))
        covariance, count = gradients @ self.summary.moments.covariance @ gradients.T, len(values)
        # A sandwich estimates each covariance from the people, which calls for Hotelling's degrees of freedom.
        left = degrees - (count - 1 if self.summary.design.has_repeats else 0)
        f = values @ np.linalg.pinv(covariance) @ values / count * left / degrees if left > 0 else np.nan
        whole: Row = {"f": f, "df": count, "df_error": left, "p": stats.f.sf(f, count, left)}
        if count == 1:
            yield rows[0] | whole
        else:
            yield whole | {"contrast": "", "note": max(str(row["note"]) for row in rows)}
            yield from rows
