"""The measures of `describe`, taken alike from responses, from half of them, and from a model's."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from motoradapt.analyses.behaviour.design import Design, variable_names
from motoradapt.analyses.behaviour.facts import Kind, Measure
from motoradapt.analyses.behaviour.options import DescribeOptions, Span
from motoradapt.analyses.behaviour.windows import Timeline
from motoradapt.base.arrays import Bools, Floats
from motoradapt.base.errors import InputError, ask, unknown
from motoradapt.base.numbers import short
from motoradapt.base.questions import Answer
from motoradapt.data.reading.cells import parse
from motoradapt.data.reading.expressions import Expression
from motoradapt.data.trial_table import REPORTS
from motoradapt.inference.behaviour.single_trial import SingleTrials, is_random
from motoradapt.inference.statistics.reliability import BLOCKS, FEWEST_BLOCKS
from motoradapt.models.keys import level_name

MOST_MEASURES = 40


def numbers_in(table: pd.DataFrame, name: str, purpose: str) -> Floats:
    if name not in table:
        raise unknown("column", name, table.columns, purpose)
    values, is_wrong = parse(table[name])
    if is_wrong.any():
        who, trial, cell = (table[each].iloc[is_wrong.argmax()] for each in ("participant", "trial", name))
        raise InputError(f"'{name}' must hold numbers, but participant {who} has '{cell}' on trial {trial}.")
    return np.where(np.isfinite(values), values, np.nan)


@dataclass(frozen=True, eq=False)
class Measuring:
    design: Design
    options: DescribeOptions

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.design)

    @property
    def column(self) -> str:
        return self.options.of or "response"

    @property
    def is_movement(self) -> bool:
        """Whether the column is counted in the perturbation's direction and unit."""
        return self.column in ("response", *(set(REPORTS) & set(self.design.study.data.reports))) or self.is_implicit

    @property
    def is_implicit(self) -> bool:
        data = self.design.study.data
        return self.column == "implicit" and "implicit" not in data.table and "aim" in data.reports

    @property
    def has_level(self) -> bool:
        """A saccade's gain counts from 1. To turn it would make that 1 the largest effect in the study."""
        return self.column == "response" and bool(self.design.study.level)

    @property
    def is_turned(self) -> bool:
        return self.is_movement and not self.has_level

    @property
    def has_zero(self) -> bool:
        """Whether a window's 0 means no adaptation."""
        return self.is_turned and self.options.statistic != "sd"

    @cached_property
    def observed(self) -> Floats:
        study = self.design.study
        if self.column == "response":
            return study.responses
        if self.is_implicit:
            return np.asarray(study.responses - study.table["aim"].to_numpy(dtype=float))
        return np.where(study.in_range, numbers_in(study.table, self.column, "to measure"), np.nan)

    @cached_property
    def chosen(self) -> Bools:
        """The trials that count."""
        table, has_unit = self.design.study.table, self.design.unit >= 0
        if not self.options.where:
            return has_unit
        condition = Expression(self.options.where, f'The condition "{self.options.where}"')
        if strange := [name for name in condition.names if name not in table]:
            raise unknown("column", strange[0], table.columns, f'for "{self.options.where}"')
        if not (holds := has_unit & condition.holds(table.__getitem__, len(table))).any():
            raise InputError(f'No trial meets the condition "{self.options.where}".')
        return holds

    def turned(self, series: Floats) -> Floats:
        """Values by row, with the trained direction positive, and blank on trials that do not count."""
        return np.where(self.chosen, series * self.timeline.sign if self.is_turned else series, np.nan)

    def check_origin(self) -> None:
        study, timeline = self.design.study, self.timeline
        reading, trials = study.data.options, timeline.number[timeline.trials["in_baseline"]]
        if self.has_level and np.ptp(timeline.sign) and "level" not in reading.accept:
            raise ask(
                "level",
                f"Before any perturbation the response is about {short(study.level)}, and people were then trained in "
                "opposite directions. Unless that level is subtracted, their learning cancels in a mean. Should it be?",
                [
                    Answer("Yes, measure the change from it", {"baseline": f"{trials.min()}-{trials.max()}"}),
                    Answer("No, I keep the directions apart", {"accept": [*reading.accept, "level"]}),
                ],
            )

    @cached_property
    def single(self) -> SingleTrials | None:
        study, form = self.design.study, self.options.single_trial
        if form and not self.is_movement:
            raise InputError(
                f"Learning from a single trial is a change in the response, so it cannot be of '{self.column}'."
            )
        if form or (self.is_movement and is_random(study)):
            return SingleTrials.of(study, form or "triplet", self.chosen)
        return None

    @cached_property
    def spans(self) -> dict[str, Span]:
        given = {name: Span.parse(written) for name, written in self.options.window.items()}
        found = given or {
            name: span
            for name, span in self.timeline.suggested()
            if np.isfinite(self.turned(self.observed)[self.timeline.rows_of(span, name)]).any()
        }
        return found or ({} if self.single else {"overall": Span("all")})

    @cached_property
    def windows(self) -> dict[str, Bools]:
        return {name: self.timeline.rows_of(span, f"the window '{name}'") for name, span in self.spans.items()}

    @cached_property
    def _derived(self) -> dict[str, Expression]:
        return {name: Expression(written, f"The measure '{name}'") for name, written in self.options.measure.items()}

    @cached_property
    def measures(self) -> list[Measure]:
        """All that are asked for, though some may have no values."""
        step, statistic = self.design.study.data.step, self.options.statistic
        if self.column == "response":
            of = "SD" * (statistic == "sd")
        else:
            of = {"mean": "", "median": "median ", "sd": "SD of "}[statistic] + self.column
        found = [
            Measure(name, Kind.WINDOW, own.in_words(step), self.has_zero, of=of) for name, own in self.spans.items()
        ]
        if self.single:
            found += [Measure("sensitivity", Kind.SLOPE), Measure("own_sensitivity", Kind.SLOPE, has_zero=False)]
            found += [
                Measure(f"change[{level_name(size)}]", Kind.CHANGE, error=size) for size in self.single.sizes.tolist()
            ]
        found += [Measure(name, Kind.DERIVED, formula.text) for name, formula in self._derived.items()]
        if len(found) > MOST_MEASURES:
            raise InputError(f"There are {len(found)} measures, and the limit is {MOST_MEASURES}.")
        names = pd.Index(["participant", "group", "simulated", *self.options.by, *self.options.covariate]).unique()
        if (names := names.append(pd.Index([each.name for each in found]))).has_duplicates:
            raise InputError(
                f"'{names[names.duplicated()][0]}' already names a measure or a column. Choose another name."
            )
        return found

    def trials_of(self, name: str) -> Bools:
        """The rows that a measure rests on."""
        if name in self._derived:
            parts = [self.trials_of(self._named(each, name)) for each in self._derived[name].names]
            return np.asarray(np.any([np.zeros(len(self.chosen), dtype=bool), *parts], axis=0))
        return self.windows.get(name, self.chosen)

    def _named(self, written: str, user: str) -> str:
        """The earlier measure that the expression of a `user` calls so."""
        names = [each.name for each in self.measures]
        earlier = names[: names.index(user)]
        known = dict(zip(variable_names(earlier, []), earlier, strict=True)) | dict(zip(earlier, earlier, strict=True))
        if written not in known:
            raise unknown("measure", written, variable_names(earlier, []), f"for '{user}'")
        return known[written]

    def values(self, series: Floats, half: int | None = None) -> pd.DataFrame:
        """A row for each unit and a column for each measure, from `series[row]` or from one `half` of its trials."""
        found = dict(zip((each.name for each in self.measures), self._direct(series, half), strict=False))
        for name, formula in self._derived.items():
            parts = {each: pd.Series(found[self._named(each, name)]) for each in formula.names}
            values, is_text = parse(formula.evaluate(parts.__getitem__, len(self.design.units)))
            if is_text.any():
                raise InputError(f"The measure '{name}' must be a number.")
            found[name] = np.where(np.any([part.isna() for part in parts.values()], axis=0), np.nan, values)
        return pd.DataFrame(found)

    def _direct(self, series: Floats, half: int | None) -> Iterator[Floats]:
        unit, count, turned = self.design.unit, len(self.design.units), self.turned(series)
        for rows in self.windows.values():
            rows = self._half(rows & self.chosen & np.isfinite(self.observed), half)
            own = (
                pd.Series(turned[rows])
                .groupby(unit[rows])
                .agg({"sd": "std"}.get(self.options.statistic, self.options.statistic))
            )
            yield own.reindex(range(count)).to_numpy()
        if self.single:
            counted = np.where(self._half(self.single.counts, half), unit, -1)
            yield from self.single.slopes(series, counted, count)
            yield from self.single.by_size(series, counted, count)[0].T

    def _half(self, rows: Bools, half: int | None) -> Bools:
        """Each unit's rows are dealt in alternate blocks."""
        if half is None:
            return rows
        own, kept = pd.Series(self.design.unit[rows]).groupby(self.design.unit[rows]), rows.copy()
        block = np.minimum(-(-own.transform("size") // FEWEST_BLOCKS), BLOCKS[0])
        kept[rows] = own.cumcount() // block % 2 == half
        return kept
