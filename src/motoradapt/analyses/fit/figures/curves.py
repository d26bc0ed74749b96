"""Responses, expected curves and states against trial number."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from motoradapt.analyses.fit.figures.panels import Panel, aligned, draw_schedule, panels_of
from motoradapt.analyses.fit.figures.view import View
from motoradapt.base.arrays import Floats
from motoradapt.inference.fitting.curves import sd_column
from motoradapt.reporting.layout import (
    add_legend,
    add_title,
    blank_figure,
    columns_for,
    entries_of,
    panels_in,
    share,
    whole,
)
from motoradapt.reporting.style import DASHES, colour, ink, line, room, scale, setting, sheet, styled

Entries = dict[str, Any]
Drawing = Callable[[Axes, Sequence[Panel]], Entries]
"""Draws one panel's people, or several groups over one another, and returns the entries for the legend."""


def by_trial(view: View, draw: Drawing, ylabel: str, can_overlay: bool = True) -> Figure:
    """A panel for each group, or one for all."""
    panels = panels_of(view)
    is_overlaid = can_overlay and (view.options.overlay or len(sheet().given) == 1)
    cells = [aligned(panels)] if is_overlaid else [[panel] for panel in panels]
    columns = 1 if len(cells) <= 2 else columns_for(len(cells), 2 if len(cells) <= 4 else 3, 2.1)
    rows = -(-len(cells) // columns)
    figure = blank_figure(0.35 + rows * np.clip(0.62 * room() / columns, 1.7, 3.2 if rows == 1 else 2.4))
    grid = panels_in(figure, whole(figure), len(cells), columns)
    share(grid, "y")
    entries: Entries = {}
    for i, (axes, cell) in enumerate(zip(grid, cells, strict=True)):
        entries |= draw(axes, cell)
        axes.set_title(cell[0].name() if len(cell) == 1 else "")
        if i % columns == 0 or len(sheet().given) > 1:
            axes.set_ylabel(ylabel)
        else:
            axes.tick_params(labelleft=False)
        if i + columns >= len(cells) or len(sheet().given) > 1:
            axes.set_xlabel(trial_label(view, cell))
    add_legend(figure, entries | entries_of(grid))
    return figure


def trial_label(view: View, panels: Sequence[Panel]) -> str:
    origin = " from the onset" if any(panel.origin for panel in panels) else ""
    return view.step_label + origin + (f" (bins of {view.options.bin})" if view.options.bin > 1 else "")


def _colours(view: View, panels: Sequence[Panel]) -> list[Any]:
    if len({panel.group for panel in panels}) < len(panels):
        return [*map(colour, range(len(panels)))]
    return [view.group_style(panel.group)["color"] for panel in panels]


def _group_entries(panels: Sequence[Panel], colours: Sequence[Any]) -> Entries:
    return {p.name(): Patch(color=own) for p, own in zip(panels, colours, strict=True) if len(panels) > 1}


def draw_responses(axes: Axes, panel: Panel, shade: Any, is_alone: bool) -> None:
    """The mean with its standard error: a line and band, or points and bars where responses are sparse or binned."""
    study, trials, size = panel.study, panel.trials, scale()
    scored = panel.shown(study.responses[panel.rows])
    mean, sem = panel.mean(scored), panel.sem(scored)
    label = ("mean ± SEM" if len(panel.people) > 1 else "responses") if is_alone else None
    if np.isnan(mean).mean() > 0.3 or len(panel.people) == 1 or (panel.size > 1 and len(trials) <= 15 * room()):
        axes.vlines(trials, mean - sem, mean + sem, color=shade, alpha=0.45, linewidth=0.8 * size)
        axes.plot(trials, mean, "o", color=shade, markersize=2.6 * size, markeredgewidth=0, alpha=0.8, label=label)
    else:
        axes.fill_between(trials, mean - sem, mean + sem, color=shade, alpha=0.15 if is_alone else 0.22, linewidth=0)
        axes.plot(
            trials,
            mean,
            color=shade,
            linewidth=(0.8 if is_alone else 0.55) * size,
            alpha=1 if is_alone else 0.65,
            label=label,
        )
    unscored = np.where(study.in_range[panel.rows], np.nan, study.table["response"].to_numpy()[panel.rows])
    if np.isfinite(unscored).any():
        faint = panel.mean(panel.shown(unscored))
        axes.plot(trials, faint, ".", color="#BBBBBB", markersize=2 * size, label="not scored")


def draw_curves(view: View, labels: Sequence[str], axes: Axes, panels: Sequence[Panel]) -> Entries:
    """Alone, a group is black and models have colours. Together, groups have the colours and models their dashes."""
    is_alone, colours = len(panels) == 1, _colours(view, panels)
    draw_schedule(axes, panels, colours)
    styles = {label: view.model_style(label) for label in labels}
    if len(labels) == 1:
        styles[labels[0]]["linestyle"] = "-"
    for panel, own in zip(panels, colours, strict=True):
        draw_responses(axes, panel.observed, ink() if is_alone else own, is_alone)
        for label in labels:
            style: dict[str, Any] = {**styles[label], **({"label": label} if is_alone else {"color": own})}
            axes.plot(panel.trials, panel.modelled(view.expected(label)[panel.rows]), zorder=3, **style)
            if label in view.bands and len(panel.people) == 1 and is_alone:
                low, high = (panel.modelled(side) for side in view.bands[label][panel.rows].T)
                axes.fill_between(panel.trials, low, high, color=style["color"], alpha=0.2, linewidth=0)
    models = {label: Line2D([], [], color=ink(), linestyle=styles[label]["linestyle"]) for label in labels}
    return {} if is_alone else _group_entries(panels, colours) | models


def draw_states(view: View, label: str, axes: Axes, panels: Sequence[Panel]) -> Entries:
    """Each smoothed state: the mean and its standard error or, for one curve, the state and its SD."""
    names, colours, is_alone = view.states(label), _colours(view, panels), len(panels) == 1
    dashes = {name: DASHES[(i + 1) % len(DASHES)] for i, name in enumerate(reversed(names))}
    draw_schedule(axes, panels, colours)
    for panel, own in zip(panels, colours, strict=True):
        found = view.record.curves(label, panel.people)
        for i, name in enumerate(names):
            values: Floats = found[name].to_numpy() * panel.sign
            mean, shade = panel.mean(values), line(i + 2)["color"] if is_alone else own
            sd = found[sd_column(name, names)].to_numpy()
            spread = panel.sem(values) if len(panel.people) > 1 else panel.mean(sd)
            axes.fill_between(panel.trials, mean - spread, mean + spread, color=shade, alpha=0.2, linewidth=0)
            style: dict[str, Any] = {"linestyle": dashes[name], "linewidth": 0.8 * setting("lines.linewidth")}
            axes.plot(panel.trials, mean, color=shade, label=name if is_alone else None, **style)
    states = {name: Line2D([], [], color=ink(), linestyle=dashes[name], linewidth=scale()) for name in names}
    return {} if is_alone else _group_entries(panels, colours) | states


@styled
def curves_figure(view: View) -> Figure:
    return by_trial(view, lambda axes, panels: draw_curves(view, view.labels, axes, panels), view.response_label)


@styled
def states_figure(view: View, label: str) -> Figure:
    figure = by_trial(view, lambda axes, panels: draw_states(view, label, axes, panels), view.state_label)
    add_title(figure, label)
    return figure
