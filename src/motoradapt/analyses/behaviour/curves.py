"""Whole curves: their means, where they differ, and the exponentials that fit them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from motoradapt.analyses.behaviour.contrasts import labels_of_pair, name_of_pair
from motoradapt.analyses.behaviour.design import Cell, level_in_words
from motoradapt.analyses.behaviour.measures import Measuring
from motoradapt.analyses.behaviour.options import Span
from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.base.errors import InputError
from motoradapt.base.seeds import random_for
from motoradapt.base.tables import stacked
from motoradapt.data.trial_table import follows_break
from motoradapt.inference.behaviour import exponentials
from motoradapt.inference.behaviour.clusters import clusters
from motoradapt.inference.behaviour.trials import SAME_SHAPE
from motoradapt.inference.fitting.averaging import has_majority, taking_part
from motoradapt.inference.statistics.contrasts import FEWEST
from motoradapt.inference.statistics.persons import matched

MOST_PAIRS = 15
"""Of curves to compare."""


@dataclass(frozen=True, eq=False)
class Curves:
    measuring: Measuring

    @cached_property
    def steps(self) -> Ints:
        step = self.measuring.timeline.step
        return np.arange(step.min(), step.max() + 1)

    def _grid(self, values: Floats, rows: Bools, place: Ints) -> Floats:
        """`[unit, place]`, from the values on these rows."""
        design = self.measuring.design
        rows = rows & (design.unit >= 0)
        grid = np.full((len(design.units), place[rows].max(initial=0) + 1), np.nan)
        grid[design.unit[rows], place[rows]] = values[rows]
        return grid

    def _by_step(self, values: Floats) -> Floats:
        timeline = self.measuring.timeline
        return self._grid(
            np.where(timeline.is_probe & ~timeline.is_other_hand, np.nan, values),
            np.ones(len(values), bool),
            timeline.step - self.steps[0],
        )

    @cached_property
    def _observed(self) -> dict[Cell, tuple[Ints, Floats]]:
        """Each cell's persons and their curves, which end where half of them do."""
        design, grid, found = self.measuring.design, self._by_step(self.measuring.turned(self.measuring.observed)), {}
        for cell in design.cells:
            persons, own = design.by_person(grid, cell.units)
            if (has_values := np.isfinite(own)).any():
                found[cell] = persons, np.where(has_majority(taking_part(has_values)), own, np.nan)
        return found

    def means(self, fitted: Mapping[str, Floats], observed: str) -> pd.DataFrame:
        """By source, cell and step. The observed rows also hold the schedule: its mean size, and its shares by kind."""
        measuring, design, tables = self.measuring, self.measuring.design, []
        feedback, drive = design.study.table["feedback"], measuring.timeline.trials["drive"].to_numpy()
        shown = np.where((feedback == "normal") & measuring.is_turned, drive * measuring.timeline.sign, np.nan)
        schedule = {
            "perturbation": shown,
            "clamped": (feedback == "clamp").to_numpy(),
            "dark": (feedback == "none").to_numpy(),
            "break": follows_break(design.study.table),
        }
        grids = {name: self._by_step(values) for name, values in schedule.items()}
        models = {name: self._by_step(measuring.turned(values)) for name, values in fitted.items()}
        for cell, (_, own) in self._observed.items():
            labels = {"group": cell.label(), "trial": self.steps[: own.shape[1]]}
            kinds = {name: _summary(grid[cell.units])["mean"] for name, grid in grids.items()}
            tables.append(pd.DataFrame({"source": observed, **labels, **_summary(own), **kinds}))
            for name, grid in models.items():
                theirs = np.where(np.isnan(own), np.nan, design.by_person(grid, cell.units)[1])
                tables.append(pd.DataFrame({"source": name, **labels, **_summary(theirs)}))
        return stacked(tables)

    def of_people(self) -> pd.DataFrame:
        """The values that the observed means are of."""
        names, tables = pd.array(self.measuring.design.study.participants, dtype="str"), []
        for cell, (persons, own) in self._observed.items():
            row, step = np.nonzero(np.isfinite(own))
            columns = {"person": names[persons[row]], "group": cell.label(), "trial": self.steps[step]}
            tables.append(pd.DataFrame(columns | {"value": own[row, step]}))
        return stacked(tables)

    def clusters(self, seed: int) -> tuple[pd.DataFrame, dict[str, str], list[str]]:
        """The clusters, words for each pair of curves that was compared, and notes. `p_adjusted` allows for the pairs.

        A curve is of means, so none is compared where the measures are SDs.
        """
        pairs = [pair for pair in self.measuring.design.pairs() if set(pair[1:]) <= set(self._observed)]
        if self.measuring.options.statistic == "sd":
            return pd.DataFrame(), {}, []
        if len(pairs) > MOST_PAIRS:
            return (
                pd.DataFrame(),
                {},
                [f"No curves were compared: there are {len(pairs)} pairs, and the limit is {MOST_PAIRS}."],
            )
        tables, compared, notes = [], {}, []
        for factor, *cells in pairs:
            (first, one), (second, other) = (self._observed[cell] for cell in cells)
            (kept, paired, remark), name = matched(first, second), name_of_pair(factor, *cells)
            one, other = one[np.isin(first, kept)], other[np.isin(second, kept)]
            counts = [np.isfinite(own).sum(axis=0) for own in ([one + other] if paired else [one, other])]
            if not (used := np.flatnonzero(np.min(counts, axis=0) >= FEWEST)).size:
                notes.append(f"The curves of {name} were not compared, since too few responded on the same trials.")
                continue
            found = clusters(one[:, used], other[:, used], paired, random_for(seed, "clusters", name))
            ends = {"start": self.steps[used[found.start]], "stop": self.steps[used[found.stop]]}
            labels = {"group": name} | labels_of_pair(factor, *cells)
            labels |= {"first_condition": cells[0].label(), "second_condition": cells[1].label()}
            tables.append(pd.DataFrame(labels | ends | {"mass": found.mass, "p": found.p}))
            compared[name] = " and ".join(level_in_words("group", cell.label()) for cell in cells)
            notes += [f"The comparison of the curves of {name} {remark}."] if remark else []
        table = stacked(tables)
        return (
            table.assign(p_adjusted=np.minimum(table["p"] * len(compared), 1)) if len(table) else table,
            compared,
            notes,
        )

    @cached_property
    def exponential_spans(self) -> list[Span]:
        """Unasked, the first exposure, if its size holds for most people from its start."""
        measuring, timeline = self.measuring, self.measuring.timeline
        if given := [*map(Span.parse, measuring.options.exponential)]:
            if not measuring.is_turned:
                raise InputError(
                    f"An exponential curve rises from zero, so it cannot be fitted to '{measuring.column}'."
                    + " Subtract a --baseline first." * measuring.has_level
                )
            return given
        if not measuring.has_zero or timeline.usual_length("exposure 1") < exponentials.FEWEST_TRIALS:
            return []
        sizes = (timeline.sign * timeline.trials["drive"])[timeline.phases["exposure 1"]]
        own = sizes[sizes > 0].groupby(timeline.sequence[sizes.index[sizes > 0]])
        return [Span("exposure 1")] if (own.min() >= (1 - SAME_SHAPE) * own.max()).mean() > 0.5 else []

    def exponentials(self) -> Iterator[tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]]:
        """For each span: the fits to people, those to the cells' means, and those means."""
        measuring, design, timeline = self.measuring, self.measuring.design, self.measuring.timeline
        for span in self.exponential_spans:
            rows = timeline.rows_of(span, "the exponential")
            grid = self._grid(measuring.turned(measuring.observed), rows, timeline.places(rows)[0] - 1)
            people = design.units.assign(trials=str(span)).join(exponentials.of_people(grid))
            curves = {
                cell.label(): design.by_person(grid, cell.units)[1]
                for cell in design.cells
                if np.isfinite(grid[cell.units]).any()
            }
            labels = [{"trials": str(span), "group": name} for name in curves]
            fits = (label | exponentials.of_mean(own) for label, own in zip(labels, curves.values(), strict=True))
            means = (
                pd.DataFrame(label | {"trial": np.arange(grid.shape[1]) + 1} | _summary(own))
                for label, own in zip(labels, curves.values(), strict=True)
            )
            yield people, pd.DataFrame(fits), stacked(means)


def _summary(curves: Floats) -> dict[str, Floats]:
    """Over people."""
    count = np.isfinite(curves).sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.nansum(curves, axis=0) / count
        sem = np.sqrt(np.nansum((curves - mean) ** 2, axis=0) / (count * (count - 1)))
    return {"mean": mean, "sem": sem, "n": count}
