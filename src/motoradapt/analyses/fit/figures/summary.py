"""The usual figure of a paper: curves and fits, states, and parameters by group."""

from string import ascii_uppercase

from matplotlib.figure import Figure

from motoradapt.analyses.fit.figures.curves import draw_curves, draw_states, trial_label
from motoradapt.analyses.fit.figures.panels import aligned, panels_of
from motoradapt.analyses.fit.figures.parameters import draw_parameter, parameter_names, parameter_width
from motoradapt.analyses.fit.figures.single_trial import draw_single_trials
from motoradapt.analyses.fit.figures.view import View
from motoradapt.reporting.layout import (
    add_legend,
    add_letter,
    blank_figure,
    columns_for,
    divided,
    entries_of,
    panels_in,
    whole,
)
from motoradapt.reporting.style import styled

_CURVES_HEIGHT, _PARAMETERS_HEIGHT, _CURVES_WIDTH = 2.5, 1.8, 3.5
"""Inches of a page."""


@styled
def summary_figure(view: View, label: str, with_states: bool) -> Figure:
    panels, names = aligned(panels_of(view)), parameter_names(view, label)
    count = 1 + with_states
    columns = columns_for(count, narrowest=_CURVES_WIDTH)
    across = columns_for(len(names), 6, parameter_width(view, label)) if names else 1
    heights = [_CURVES_HEIGHT * (count // columns), _PARAMETERS_HEIGHT * -(-len(names) // across)][: 1 + bool(names)]
    figure = blank_figure(sum(heights))
    parts = divided(whole(figure), len(heights), 1, height_ratios=heights)
    upper = panels_in(figure, parts[0], count, columns)
    for axes in upper:
        axes.set_xlabel(trial_label(view, panels))
    upper[0].set(ylabel=view.response_label, title=panels[0].name() if len(panels) == 1 else "")
    entries = (
        draw_single_trials(view, [label], upper[0]) if view.is_random else draw_curves(view, [label], upper[0], panels)
    )
    if with_states:
        entries |= draw_states(view, label, upper[1], panels)
        upper[1].set_ylabel(view.state_label)
    lower = panels_in(figure, parts[1], len(names), across) if names else []
    for axes, keys in zip(lower, names.values(), strict=True):
        draw_parameter(axes, view, label, keys)
    for letter, axes in zip(ascii_uppercase, [*upper, *lower[:1]], strict=False):
        add_letter(axes, letter)
    add_legend(figure, entries | entries_of(upper))
    return figure
