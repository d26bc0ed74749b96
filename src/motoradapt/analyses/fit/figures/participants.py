"""Every participant, as small multiples on common scales.

The cells are drawn into one Axes: an Axes for each would take most of a run's time.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from motoradapt.analyses.fit.figures.curves import trial_label
from motoradapt.analyses.fit.figures.panels import Panel, as_shown, spans_of
from motoradapt.analyses.fit.figures.view import View
from motoradapt.base.arrays import Floats, Ints, ranges
from motoradapt.data.trial_table import follows_break, has_feedback
from motoradapt.reporting.layout import add_legend, columns_for, entries_of, new_figure, shortened, text_width
from motoradapt.reporting.style import DATA, SCHEDULE, SHADE_NAMES, SHADES, ink, room, scale, sheet, small, styled

_CELL_WIDTH, _CELL_HEIGHT = 0.92, 0.74
_FLAG = "#B2182B"
_FOOT = 0.24
"""Inches of a page below the cells, for the numbers of trials."""


@dataclass(frozen=True)
class _Grid:
    """Maps trials and responses into cells, each of which lies in a unit square."""

    columns: int
    trials: tuple[float, float]
    responses: tuple[float, float]

    def x(self, cell: Any, trial: Any) -> Any:
        return cell % self.columns + _CELL_WIDTH * (trial - self.trials[0]) / (self.trials[1] - self.trials[0])

    def y(self, cell: Any, response: Any) -> Any:
        share = (response - self.responses[0]) / (self.responses[1] - self.responses[0])
        return _CELL_HEIGHT * share - cell // self.columns

    def inside(self, cell: Any, values: Floats) -> Floats:
        return np.where((values < self.responses[0]) | (values > self.responses[1]), np.nan, self.y(cell, values))


@styled
def participants_figure(view: View, people: Ints) -> Figure:
    study, size = view.study, scale()
    rows, firsts = ranges(study.first_row, people)
    table, cell = study.table.iloc[rows], np.repeat(np.arange(len(people)), np.diff(firsts))
    trial, outliers, sign = table["trial"].to_numpy(dtype=float), study.excluded[rows], study.upward[people][cell]
    response = as_shown(study, rows, table["response"].to_numpy(dtype=float)) * sign
    is_drawn = (table["feedback"] == "normal") & ~np.array(study.data.options.other_units)
    perturbation = np.where(is_drawn, table["perturbation"] * sign, np.nan)
    seen = np.concatenate([response[~outliers], perturbation, [0]])
    low, high = np.nanmin(seen), np.nanmax(seen)
    margin = 0.04 * (high - low) or 1
    columns = columns_for(len(people), 4 if len(people) > 6 else 2, 1.35)
    grid = _Grid(columns, (trial.min() - 0.5, trial.max() + 0.5), (low - margin, high + margin))
    n_rows, row_height = -(-len(people) // columns), float(np.clip(0.6 * room() / columns, 0.85, 2.6))
    figure, ((axes,),) = new_figure(0.35 + _FOOT + n_rows * row_height)
    _draw_frames(axes, grid, study.participants, people, 1 - n_rows - _FOOT / row_height)
    axes.set(xlabel=trial_label(view, []), ylabel=view.response_label)
    x = grid.x(cell, trial)

    def apart(values: Floats) -> Floats:
        return np.insert(values, firsts[1:-1], np.nan)

    for kind, colour in SHADES.items():
        marked = np.split(has_feedback(table, kind), firsts[1:-1])
        boxes = [
            [
                (grid.x(i, edge), grid.y(i, side))
                for edge, side in zip((a, a, b, b), np.take(grid.responses, [0, 1, 1, 0]), strict=True)
            ]
            for i, marks in enumerate(marked)
            for a, b in spans_of(marks) + trial[firsts[i]]
            if b - a >= 4
        ]
        if boxes:
            shade = PolyCollection(boxes, facecolors=colour, linewidths=0, label=SHADE_NAMES[kind], zorder=0)
            axes.add_collection(shade, autolim=False)
    if np.nan_to_num(perturbation).any():
        axes.plot(apart(x), apart(grid.inside(cell, perturbation)), color=SCHEDULE, lw=0.7 * size, label="perturbation")
    if (breaks := follows_break(table)).any():
        top = grid.y(cell[breaks], grid.responses[1])
        axes.plot(x[breaks], top, marker=3, linestyle="", color=ink(), ms=2.5 * size, mew=0.6 * size, label="break")
    if view.options.bin > 1:
        _draw_dots(axes, *_binned(view, people, grid), size=2)
    else:
        _draw_dots(axes, x, grid.inside(cell, np.where(outliers, np.nan, response)), size=1.4)
    for label in view.labels:
        style, curve = view.model_style(label), as_shown(study, rows, view.expected(label)[rows]) * sign
        axes.plot(apart(x), apart(grid.inside(cell, curve)), label=label, linewidth=1.1 * size, **style)
        if label in view.bands:
            sides = (as_shown(study, rows, side) * sign for side in view.bands[label][rows].T)
            lower, upper = (apart(grid.y(cell, np.clip(side, *grid.responses))) for side in sides)
            axes.fill_between(apart(x), lower, upper, color=style["color"], alpha=0.25, linewidth=0)
    if outliers.any():
        edge = grid.y(cell[outliers], np.clip(response[outliers], *grid.responses))
        axes.plot(x[outliers], edge, "x", color=ink(), markersize=4 * size, markeredgewidth=size, label="wild reach")
    _mark_flags(axes, grid, view, people)
    add_legend(figure, entries_of([axes]), has_gaps=False)
    return figure


def _mark_flags(axes: Axes, grid: _Grid, view: View, people: Ints) -> None:
    """Each flag has its own mark, down the right edge of the cell."""
    marks = np.zeros(len(people))
    for (flag, flagged), marker in zip(view.flags.items(), "XP*v^sD", strict=True):
        if len(cells := np.flatnonzero(np.isin(people, flagged))):
            x, y = grid.x(cells, grid.trials[1]) - 0.03, grid.y(cells, grid.responses[1]) - 0.13 * marks[cells]
            axes.plot(x, y, marker, color=_FLAG, markersize=5 * scale(), markeredgewidth=0, label=flag.value)
            marks[cells] += 1


def _binned(view: View, people: Ints, grid: _Grid) -> tuple[Floats, Floats]:
    study, across, up = view.study, [], []
    for i in range(len(people)):
        panel = Panel(study, people[[i]], size=view.options.bin)
        responses = np.where(study.excluded[panel.rows], np.nan, study.table["response"].to_numpy()[panel.rows])
        across.append(grid.x(i, panel.trials))
        up.append(grid.inside(i, panel.mean(panel.shown(responses))))
    return np.concatenate(across), np.concatenate(up)


def _draw_dots(axes: Axes, x: Floats, y: Floats, size: float) -> None:
    """A dot is a stroke of no length with round ends, so that thousands make one small path."""
    strokes = [
        np.column_stack([values, values + shift, values * np.nan]).ravel() for values, shift in ((x, 1e-4), (y, 0))
    ]
    (dots,) = axes.plot(*strokes, color=DATA, alpha=0.55, linewidth=size * scale(), solid_capstyle="round")
    dots.get_path().should_simplify = False


def _draw_frames(axes: Axes, grid: _Grid, ids: list[str], people: Ints, bottom: float) -> None:
    (first, last), (low, high) = grid.trials, grid.responses
    width = (sheet().width - 0.7 * scale()) / grid.columns
    count = int(np.clip(width / text_width(f"{last:.0f}000", small()), 1, 5))
    trials = [t for t in MaxNLocator(count, integer=True).tick_values(first, last) if first <= t <= last]
    levels = [v for v in MaxNLocator(4, steps=[1, 2, 3, 5, 10]).tick_values(low, high) if low <= v <= high]
    numbers = [f"{round(v, 10) + 0:g}".replace("-", "−") for v in levels]
    dx, dy = 0.015 * (last - first), 0.035 * (high - low)
    strokes = [(first, high), (first, low), (last, low), (np.nan, np.nan)]
    strokes += [point for t in trials for point in ((t, low), (t, low - dy), (np.nan, np.nan))]
    strokes += [point for v in levels for point in ((first, v), (first - dx, v), (np.nan, np.nan))]
    cells, (along, up) = np.arange(len(people))[:, None], np.transpose(strokes)
    axes.plot(grid.x(cells, along).ravel(), grid.y(cells, up).ravel(), color=ink(), linewidth=0.6 * scale())
    left = 0.05 + max(text_width(number, small()) for number in numbers) / width
    axes.set(xlim=(-left, grid.columns), ylim=(bottom, 1), xticks=[], yticks=[], frame_on=False)
    letters = int(width / text_width("n", small())) - 3
    for i, person in enumerate(people):
        texts = [(first + dx, high + 1.5 * dy, shortened(ids[person], max(letters, 6), ids), "left", "bottom")]
        if i % grid.columns == 0:
            texts += [(first - 2 * dx, v, number, "right", "center") for v, number in zip(levels, numbers, strict=True)]
        if i // grid.columns == (len(people) - 1) // grid.columns:
            texts += [(t, low - 2 * dy, f"{t:g}", "center", "top") for t in trials]
        for t, v, words, across, upright in texts:
            axes.text(grid.x(i, t), grid.y(i, v), words, ha=across, va=upright, size=small(), in_layout=False)
