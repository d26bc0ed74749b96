"""Tables with a row per person, and the statistics that are made from those."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product

import numpy as np
import pandas as pd

from motoradapt.analyses.behaviour.design import Cell, Design, variable_names
from motoradapt.analyses.behaviour.measures import numbers_in
from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.base.errors import InputError, listed
from motoradapt.base.tables import Row
from motoradapt.inference.behaviour.anova import anova
from motoradapt.inference.behaviour.correlations import correlation, without_each
from motoradapt.inference.statistics.contrasts import FEWEST, holm_within
from motoradapt.inference.statistics.reliability import split_half
from motoradapt.reporting.typesetting.digits import ALPHA, fixed

_LEAST_KEPT = 0.6
"""A correlation rests on one person, or on the baseline, if less than this share of it is left without that."""
MOST_CORRELATED = 12
"""With more columns of measures than this, they are correlated with covariates alone."""


@dataclass(frozen=True, eq=False)
class People:
    design: Design
    covariates: Sequence[str] = ()

    @cached_property
    def _first_units(self) -> Ints:
        return np.unique(self.design.person, return_index=True)[1]

    @cached_property
    def table(self) -> pd.DataFrame:
        """Each one's id, levels of the factors between people, and covariates."""
        design, study = self.design, self.design.study
        table = design.units.iloc[self._first_units][["participant", *design.between]].reset_index(drop=True)
        persons = design.person[self._first_units]
        if "group" in study.people and "group" not in design.factors:
            table.insert(1, "group", study.people["group"].to_numpy()[persons])
        for name in self.covariates:
            own = pd.Series(numbers_in(study.table, name, "to take as a covariate")).groupby(study.person)
            if (counts := own.nunique()).max() > 1:
                raise InputError(
                    f"A covariate is one number per person, but '{name}' changes within participant "
                    f"{study.participants[counts.argmax()]}."
                )
            table[name] = own.first().to_numpy()[persons]
        return table

    @cached_property
    def groups(self) -> Ints:
        return self.design.crossed(self.design.between)[self._first_units]

    @cached_property
    def _conditions(self) -> list[Cell]:
        return self.design.cells_of(self.design.within)

    def spread(self, values: pd.DataFrame) -> dict[tuple[str, Cell], Floats]:
        """For each measure and each cell of the factors within people: everyone's value, unless nobody has one."""
        found, everyone = dict[tuple[Hashable, Cell], Floats](), self.design.person[self._first_units]
        for cell in self._conditions:
            persons, own = self.design.by_person(values.to_numpy(), cell.units)
            filled = np.full((len(everyone), values.shape[1]), np.nan)
            filled[np.searchsorted(everyone, persons)] = own
            found |= {(name, cell): column for name, column in zip(values, filled.T, strict=True)}
        return {key: found[key] for key in product(values, self._conditions) if not np.isnan(found[key]).all()}  # type: ignore[misc]

    def column_names(self, values: pd.DataFrame) -> dict[tuple[str, Cell], str]:
        keys = list(self.spread(values))
        wanted = [f"{name} {cell.label()}" if cell.levels else name for name, cell in keys]
        return dict(zip(keys, variable_names(wanted, [*self.table, "simulated"]), strict=True))

    def wide(self, values: pd.DataFrame) -> pd.DataFrame:
        return self.table.join(
            pd.DataFrame(dict(zip(self.column_names(values).values(), self.spread(values).values(), strict=True)))
        )

    def anova(self, values: pd.DataFrame, factor: str) -> tuple[list[Row], str]:
        """The effects, or else why there are none. Several measures are the levels of one more `factor`."""
        design, columns = self.design, self.spread(values)
        within = {factor: values.shape[1]} | {n: len({cell.levels[n] for _, cell in columns}) for n in design.within}
        if not columns or len(columns) < np.prod([*within.values()]):
            return [], "not every condition within people was measured"
        scores = np.column_stack([*columns.values()])
        is_whole = np.asarray(~np.isnan(scores).any(axis=1))
        levels = {
            name: np.unique(design.codes[name][self._first_units][is_whole], return_inverse=True)[1]
            for name in design.between
        }
        between = {name: int(codes.max(initial=0)) + 1 for name, codes in levels.items()}
        cells = np.ravel_multi_index([np.zeros(is_whole.sum(), int), *levels.values()], [1, *between.values()])
        if np.bincount(cells, minlength=int(np.prod([*between.values()]))).min() < FEWEST:
            return [], f"it needs {FEWEST} people with every measure" + " in each group" * bool(between)
        rows = anova(scores[is_whole], cells, *({n: k for n, k in own.items() if k > 1} for own in (between, within)))
        return [row | {"n": len(cells), "note": self._lacking(~is_whole, "with a missing value")} for row in rows], ""

    def _lacking(self, who: Bools, why: str) -> str:
        return f"leaves out {who.sum()} {why} ({listed(self.table['participant'][who], 6)})" if who.any() else ""

    def correlations(
        self,
        values: pd.DataFrame,
        changes: pd.DataFrame,
        names: Mapping[tuple[str, Cell], str],
        overlaps: set[tuple[str, str]],
    ) -> pd.DataFrame:
        """Among the measures and with covariates, which are two families of tests.

        Measures in `overlaps` share trials, and so their noise. They are not tested in one condition. `changes`
        are the values less the baseline.
        """
        columns, less_baseline = self.spread(values), self.spread(changes)

        def rows() -> Iterator[Row]:
            for first, second in combinations(columns, 2) if len(columns) <= MOST_CORRELATED else ():
                both = (less_baseline[first], less_baseline[second]) if {first, second} <= {*less_baseline} else None
                found = self._correlation(columns[first], columns[second], both)
                if first[1] is second[1] and (first[0], second[0]) in overlaps:
                    found |= dict.fromkeys(("lower", "upper", "df", "p"), np.nan) | {
                        "note": "no test: they share trials"
                    }
                yield {"first": names[first], "second": names[second], "is_covariate": False} | found
            for name, key in product(self.covariates, columns):
                found = self._correlation(self.table[name].to_numpy(), columns[key])
                yield {"first": name, "second": names[key], "is_covariate": True} | found

        if len(table := pd.DataFrame(rows())):
            table.insert(list(table).index("p") + 1, "p_adjusted", holm_within(table["p"], table["is_covariate"]))
        return table

    def _correlation(self, x: Floats, y: Floats, changes: tuple[Floats, Floats] | None = None) -> Row:
        found = correlation(x, y, self.groups)
        notes, rests_on = [str(found["note"]) or self._lacking(np.isnan(x + y), "with a missing value")], ""
        r, p = np.array([found["r"], found["p"]], dtype=float)
        if p < ALPHA:
            others = without_each(x, y, self.groups)
            if others[who := np.nanargmin(others / r)] / r < _LEAST_KEPT:
                rests_on = self.table["participant"].iloc[who]
                notes.append(f"r is {fixed(others[who], 2)} without {rests_on}")
            elif changes and (left := np.asarray(correlation(*changes, self.groups)["r"])) / r < _LEAST_KEPT:
                rests_on = "the baseline"
                notes.append(f"r is {fixed(float(left), 2)} once each one's baseline is subtracted")
        return found | {"rests_on": rests_on, "note": "; ".join(filter(None, notes))}

    def reliability(self, values: pd.DataFrame, halves: Sequence[pd.DataFrame]) -> pd.DataFrame:
        whole, (first, second), rows = self.spread(values), map(self.spread, halves), []
        for key, name in self.column_names(values).items():
            if key not in first or key not in second:
                rows.append({"parameter": name, "n": 0, "note": "not measured: too few trials to divide"})
                continue
            pairs = pd.DataFrame({0: first[key], 1: second[key]})
            found, objection = split_half([own for _, own in pairs.dropna().groupby(self.groups[pairs.dropna().index])])
            lacking = self._lacking(
                pairs.isna().any(axis=1).to_numpy() & ~np.isnan(whole[key]), "with no value in one half"
            )
            rows.append({"parameter": name} | found | {"note": "; ".join(filter(None, [objection, lacking]))})
        return pd.DataFrame(rows, columns=["parameter", "n", "r", "reliability", "lower", "upper", "note"])
