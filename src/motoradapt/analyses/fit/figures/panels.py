"""Which people are averaged together, and the drawing that all panels against trial number share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from motoradapt.analyses.fit.figures.view import MOST_GROUPS, View
from motoradapt.base.arrays import Bools, Floats, Ints, ranges
from motoradapt.data.trial_table import drive_of, has_feedback
from motoradapt.inference.fitting.averaging import EVERYONE, count_range, groups_of, has_majority, taking_part
from motoradapt.inference.fitting.phases import block_numbers
from motoradapt.inference.fitting.study import Study
from motoradapt.reporting.layout import draw_breaks, shortened
from motoradapt.reporting.style import SCHEDULE, SHADE_NAMES, SHADES, scale

_MOST_SCHEDULES = 6


@dataclass(frozen=True, eq=False)
class Panel:
    """People who are averaged over bins of `size` trials, each turned so that their first learning points up."""

    study: Study
    people: Ints
    group: str = EVERYONE
    remark: str = ""
    size: int = 1
    origin: float = 0
    title: str = ""

    @cached_property
    def observed(self) -> "Panel":
        """For a mean curve, the people whom it averages."""
        if not (individuals := self.study.individuals):
            return self
        groups = groups_of(individuals)
        members = np.concatenate([groups[self.study.participants[i]] for i in self.people])
        return replace(self, study=individuals, people=members)

    @cached_property
    def rows(self) -> Ints:
        return ranges(self.study.first_row, self.people)[0]

    @cached_property
    def _person(self) -> Ints:
        return np.repeat(np.arange(len(self.people)), np.diff(self.study.first_row)[self.people])

    @cached_property
    def _position(self) -> Ints:
        return self.rows - self.study.first_row[self.people][self._person]

    @cached_property
    def _bin_at(self) -> Ints:
        """Bins start afresh with each block of the schedule, so that none blurs a change, unless blocks are short."""
        positions = np.arange(self._position.max() + 1)
        if self.size == 1:
            return positions
        longest = self.rows[self._person == self._person[self._position.argmax()]]
        starts = np.flatnonzero(np.diff(block_numbers(self.study.table.iloc[longest]), prepend=-1))
        starts = starts if len(starts) * self.size <= len(positions) / 2 else starts[:1]
        within = positions - starts[np.searchsorted(starts, positions, side="right") - 1]
        return np.asarray(np.cumsum(within % self.size == 0) - 1)

    @cached_property
    def sign(self) -> Floats:
        return self.study.upward[self.people][self._person]

    @cached_property
    def trials(self) -> Floats:
        """The middle of each bin."""
        first = self.study.table["trial"].iloc[self.rows[0]] - self.origin
        return np.asarray(first + np.bincount(self._bin_at, np.arange(len(self._bin_at))) / np.bincount(self._bin_at))

    @property
    def onset(self) -> float:
        return float(np.median(self.study.table["trial"].to_numpy()[self.study.onset[self.people]]))

    def _each(self, values: Floats) -> pd.DataFrame:
        """Of one value for each of `rows`: a row per person and a column per bin, skipping NaN."""
        present, shape = ~np.isnan(values), (len(self.people), len(self.trials))
        cell = self._person * shape[1] + self._bin_at[self._position]
        sums, counts = (np.bincount(cell, w, shape[0] * shape[1]) for w in (np.where(present, values, 0), present))
        return pd.DataFrame((sums / np.where(counts > 0, counts, np.nan)).reshape(shape))

    @cached_property
    def _taking_part(self) -> Ints:
        """How many people take part in each trial."""
        has_response = np.zeros((len(self.people), len(self._bin_at)), dtype=bool)
        has_response[self._person, self._position] = self.study.table["response"].notna().to_numpy()[self.rows]
        return taking_part(has_response)

    @cached_property
    def _is_covered(self) -> Bools:
        """The trials that means are drawn on. Where nobody responds, models go on as long as most schedules do."""
        counts = self._taking_part
        return np.where(counts > 0, has_majority(counts), has_majority(np.bincount(self._position)))

    def _averaged(self, values: Floats) -> pd.DataFrame:
        return self._each(np.where(self._is_covered[self._position], values, np.nan))

    def mean(self, values: Floats) -> Floats:
        return np.asarray(self._averaged(values).mean())

    def sem(self, values: Floats) -> Floats:
        """Across people, so that binning does not count trials as more of them."""
        return np.asarray(self._averaged(values).sem())

    def shown(self, responses: Floats) -> Floats:
        """Responses on `rows`, as the figures show them."""
        return as_shown(self.study, self.rows, responses) * self.study.upward_rows[self.rows]

    def modelled(self, curve: Floats) -> Floats:
        """The mean of a model's values on `rows`. A bin takes them from the trials that the data's mean is of."""
        everywhere = self.mean(self.shown(curve))
        if self.size == 1:
            return everywhere
        where_scored = self.mean(self.shown(np.where(np.isnan(self.study.responses[self.rows]), np.nan, curve)))
        return np.where(np.isnan(where_scored), everywhere, where_scored)

    def schedule(self) -> pd.DataFrame:
        """By trial: the mean perturbation, and the shares of people in a clamp, in darkness and after a break."""
        table, unbinned = self.study.table, replace(self, size=1)
        marks: dict[str, Any] = {kind: table["feedback"] == kind for kind in SHADES}
        marks["break"] = table["break_before"] if "break_before" in table else np.zeros(len(table), dtype=bool)
        marks["perturbation"] = np.where(has_feedback(table), drive_of(table) * self.study.upward_rows, np.nan)
        means = {name: unbinned._each(np.asarray(own)[self.rows].astype(float)).mean() for name, own in marks.items()}
        return pd.DataFrame(means).set_axis(unbinned.trials)

    def name(self) -> str:
        """The panel's title, with how many people its mean is of, or the id of the only one."""
        words, seen = ", ".join(filter(None, [self.title, self.remark])), self.observed
        ids = seen.study.participants
        if seen is self and ids[self.people[0]] == self.group:
            return words
        if len(seen.people) == 1:
            return ", ".join(filter(None, [words, shortened(ids[seen.people[0]], among=ids)]))
        counts = seen._taking_part[seen._is_covered & (seen._taking_part > 0)]
        count = count_range(counts) if len(counts) else "0"
        return f"{words} (n = {count})" if words else f"n = {count}"


def ending_caption(view: View) -> str:
    """What a caption must add if a mean curve leaves out trials."""
    if all(panel.observed._is_covered.all() for panel in panels_of(view)):
        return ""
    return " A mean leaves out the first or last trials if no more than half of its participants took part in them."


def draw_schedule(axes: Axes, panels: Sequence[Panel], colours: Sequence[Any] = ()) -> None:
    """Shade the trials that are clamped or dark for most people of every panel, and draw perturbations and breaks."""
    schedules = [panel.schedule() for panel in panels]
    stacked = pd.concat(schedules).groupby(level=0)
    common, across = stacked.min(), axes.get_xaxis_transform()
    trials = common.index.to_numpy()
    for kind, colour in SHADES.items():
        if len(spans := spans_of((common[kind] > 0.5).to_numpy()) + trials[0]):
            boxes = [[(a, 0), (a, 1), (b, 1), (b, 0)] for a, b in spans]
            shade = PolyCollection(boxes, facecolors=colour, linewidths=0, label=SHADE_NAMES[kind], zorder=0)
            shade.set_transform(across)
            axes.add_collection(shade, autolim=False)
    steps: dict[str, Any] = {"drawstyle": "steps-mid", "zorder": 1}
    if not panels[0].study.data.options.other_units and common["perturbation"].abs().max() > 0:
        is_same = np.allclose(common["perturbation"], stacked.max()["perturbation"], atol=1e-9, equal_nan=True)
        axes.plot(
            trials,
            common["perturbation"] if is_same else trials * np.nan,
            color=SCHEDULE,
            label="perturbation",
            alpha=0.55,
            linewidth=2.4 * scale(),  # broad and pale, unlike the mean
            **steps,
        )
        for schedule, own in zip(schedules, () if is_same else colours, strict=False):
            axes.plot(schedule["perturbation"], color=own, alpha=0.6, linewidth=scale(), **steps)
    else:
        axes.axhline(0, color=SCHEDULE, linewidth=0.6 * scale(), zorder=1)
    if len(places := trials[common["break"] > 0.5]):
        draw_breaks(axes, places)
    axes.set_xlim(trials[0] - 0.5, trials[-1] + 0.5)


def as_shown(study: Study, rows: Ints, responses: Floats) -> Floats:
    shows_errors = study.data.recorded_errors and study.data.options.other_units
    return study.table["perturbation"].to_numpy()[rows] - responses if shows_errors else responses


def spans_of(marked: Bools) -> Floats:
    """The outer edges of each run of marked positions."""
    return np.asarray(np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2) - 0.5)


def panels_of(view: View) -> list[Panel]:
    """A panel for each group and, where those are few, each of its schedules."""
    study, schedule = view.study, view.study.schedule
    count = sum(len(np.unique(schedule[members])) for members in view.groups.values())
    is_split = count <= min(_MOST_SCHEDULES if len(view.groups) == 1 else MOST_GROUPS, len(view.people) / 2)
    panels = []
    for name, members in view.groups.items():
        kinds = pd.unique(schedule[members])
        parts = [members[schedule[members] == kind] for kind in kinds] if is_split else [members]
        for i, part in enumerate(parts):
            remark = "" if len(kinds) == 1 else f"schedule {i + 1}" if is_split else "schedules differ"
            panels.append(Panel(study, part, name, remark, view.options.bin, title=view.group_label(name)))
    return panels


def aligned(panels: Sequence[Panel]) -> list[Panel]:
    """Curves that share axes must start to learn together. If they do not, trials are counted from each onset."""
    if len({panel.onset for panel in panels if drive_of(panel.study.table)[panel.rows].any()}) <= 1:
        return list(panels)
    return [replace(panel, origin=np.floor(panel.onset) - 1) for panel in panels]
