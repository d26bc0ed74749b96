"""The figures of `describe`, with their captions. Nothing is drawn until it is asked for."""

from collections.abc import Callable, Iterator
from functools import partial
from string import ascii_uppercase

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from motoradapt.analyses.behaviour.drawing import (
    MOST_DOTS,
    Entries,
    View,
    dashes,
    draw_band,
    draw_changes,
    draw_curves,
    draw_measure,
    measure_width,
)
from motoradapt.analyses.behaviour.facts import Details, Kind, Measure
from motoradapt.analyses.quantities import with_unit
from motoradapt.data.reading.figure import CAPTION, draw_overview
from motoradapt.inference.behaviour.exponentials import exponential
from motoradapt.reporting.layout import (
    add_legend,
    add_letter,
    add_title,
    blank_figure,
    columns_for,
    divided,
    panel_rows,
    panels_in,
    share,
    shortened,
    whole,
)
from motoradapt.reporting.page import Picture
from motoradapt.reporting.style import colour, ink, room, scale, sheet, styled
from motoradapt.reporting.typesetting.digits import ALPHA, fixed

CHOICES = {
    "curves": ("model", "group", "rename", "overlay", "bin", "quantity", "unit"),
    "summary": ("model", "group", "rename", "bin", "quantity", "unit"),
    "measures": ("model", "group", "rename", "quantity", "unit"),
    "single-trial": ("model", "group", "rename", "unit"),
    "exponentials": ("group", "rename", "quantity", "unit"),
    "learning": ("model", "group", "rename", "quantity", "unit"),
    "rate-constants": ("model", "group", "participant"),
    "untrained-targets": ("group", "rename", "unit"),
    "correlations": (),
    "reading": (),
}
"""The options that each kind of figure takes. Means and tests were made for whole groups."""
_MOST_SCATTERS = 12
_MEASURES_HEIGHT = 2.0
"""Inches of a page."""


def picture(kind: str, draw: Callable[[View], Figure], view: View, caption: str) -> Picture:
    """A figure travels without its report, so it says itself if its data are simulated."""

    @styled
    def finished() -> Figure:
        figure = draw(view)
        if view.found.account.is_simulated:
            add_title(figure, "Simulated data")
        return figure

    return Picture(kind, finished, caption)


def _curves_height() -> float:
    return float(np.clip(0.6 * room(), 2.3, 3.4))


def _curves(view: View) -> Figure:
    """The conditions together, and below that each beside its models."""
    is_apart = view.models and len(view.colours) > 1 and not view.options.overlay and len(sheet().given) != 1
    parts = [view.colours, *({name: shade} for name, shade in view.colours.items() if is_apart)]
    figure, panels = panel_rows(len(parts), _curves_height() if len(parts) == 1 else 2.3, 1)
    entries = draw_curves(panels[0], view, parts[0], with_models=not is_apart)
    share(panels[1:] or panels, "y")
    for axes, conditions in zip(panels[1:], parts[1:], strict=True):
        draw_curves(axes, view, conditions)
    add_legend(figure, entries, has_gaps=False)
    return figure


def _plotted(view: View) -> list[Measure]:
    return [each for each in view.details.measures if each.kind != Kind.CHANGE]


def _draw_measures(panels: list[Axes], view: View) -> Entries:
    """Windows share their axis, and so do slopes."""
    entries: Entries = {}
    for kind in (Kind.WINDOW, Kind.SLOPE):
        if alike := [axes for axes, each in zip(panels, _plotted(view), strict=True) if each.kind == kind]:
            share(alike, "y")
    for axes, measure in zip(panels, _plotted(view), strict=True):
        entries |= draw_measure(axes, view, measure)
    return entries


def _measures(view: View) -> Figure:
    figure, panels = panel_rows(len(_plotted(view)), _MEASURES_HEIGHT + 0.3, 6, narrowest=measure_width(view))
    add_legend(figure, _draw_measures(panels, view))
    return figure


def _draw_single_trials(panels: list[Axes], view: View) -> Entries:
    changes, models = (
        view.found.changes,
        {name: {"color": ink(), "linestyle": dashes(k)} for name, k in view.models.items()},
    )
    for axis in "xy":
        share(panels, axis)
    for axes, (kind, own) in zip(panels, changes.groupby("kind"), strict=True):
        draw_changes(axes, own, view.colours, models)
        axes.set(
            xlabel=with_unit(f"{str(kind).capitalize()} error", view.unit),
            ylabel=with_unit("Change in response", view.unit),
        )
    return view.entries(view.colours, view.model_lines())


def _single_trials(view: View) -> Figure:
    figure, panels = panel_rows(view.found.changes["kind"].nunique(), _curves_height(), narrowest=1.7)
    add_legend(figure, _draw_single_trials(panels, view))
    return figure


def _summary(view: View) -> Figure:
    count, has_curves = len(_plotted(view)), bool(len(view.found.curves))
    across, above = (
        columns_for(count, 6, measure_width(view)),
        1 if has_curves else view.found.changes["kind"].nunique(),
    )
    heights = [0.8 * _curves_height() + 0.3, _MEASURES_HEIGHT * -(-count // across)]
    figure = blank_figure(sum(heights))
    parts = divided(whole(figure), 2, 1, height_ratios=heights)
    upper, lower = panels_in(figure, parts[0], above, above), panels_in(figure, parts[1], count, across)
    entries = draw_curves(upper[0], view, view.colours) if has_curves else _draw_single_trials(upper, view)
    marks = _draw_measures(lower, view)
    for letter, axes in zip(ascii_uppercase, (upper[0], lower[0]), strict=False):
        add_letter(axes, letter)
    add_legend(figure, entries | {name: (entries[name], marks[name]) for name in view.models if name in marks})
    return figure


def _exponentials(view: View) -> Figure:
    curves, fits = view.found.learning_curves, view.found.mean_exponentials.set_index(["trials", "group"])
    figure, panels = panel_rows(curves["trials"].nunique(), _curves_height(), narrowest=3)
    for axes, (span, own) in zip(panels, curves.groupby("trials", sort=False), strict=True):
        for name, shade in view.colours.items():
            if len(curve := own[own["group"] == name]):
                draw_band(axes, curve, shade)
                rate, asymptote = (fits[column][span, name] for column in ("rate", "asymptote"))
                axes.plot(curve["trial"], asymptote * exponential(rate, len(curve)), color=shade, linestyle=dashes(0))
        axes.set(title=shortened(str(span)), xlabel=view.details.step.capitalize(), ylabel=view.quantity)
    add_legend(figure, view.entries(view.colours, {"exponential": Line2D([], [], color=ink(), linestyle=dashes(0))}))
    return figure


def _correlations(view: View) -> Figure:
    people, table = view.found.measures, view.found.correlations
    table = table.dropna(subset="p").nsmallest(_MOST_SCATTERS, "p").sort_index()
    figure, panels = panel_rows(len(table), 2.2, narrowest=1.8)
    groups = [*map(str, people["group"].unique())] if "group" in people else []
    for axes, (first, second, r) in zip(panels, table[["first", "second", "r"]].to_numpy(), strict=True):
        for k, name in enumerate(groups or [""]):
            own = people[people["group"] == name] if groups else people
            axes.plot(
                own[first], own[second], "o", color=colour(k), alpha=0.7, markersize=3 * scale(), markeredgewidth=0
            )
        axes.set(xlabel=shortened(first), ylabel=shortened(second), title=f"r = {fixed(r, 2)}")
    add_legend(
        figure, {name: Line2D([], [], color=colour(k), marker="o", linestyle="") for k, name in enumerate(groups)}
    )
    return figure


def reading_picture(details: Details, is_simulated: bool) -> Picture:
    label = with_unit("Response", details.unit)
    return Picture("reading", partial(draw_overview, details.overview, is_simulated, label), CAPTION)


def _measures_caption(view: View) -> str:
    count = view.found.values["person"].nunique()
    dots = "participants" if count <= MOST_DOTS else f"an even sample of {MOST_DOTS} of the {count:,} participants"
    has_models = bool(view.found.values["source"].isin(list(view.models)).any())
    hollow = " Hollow dots are on a bound, and left out of the mean." * any(view.found.values.get("on_bound", ()))
    models = " Open marks are the models' means." * has_models
    dots = f"Dots are {dots}, beside their mean and its 95% interval." if count > 1 else "The participant's measures."
    return dots + hollow + models


def measures_picture(view: View) -> Picture:
    return picture("measures", _measures, view, _measures_caption(view))


def pictures_of(view: View) -> Iterator[Picture]:
    found, captions = view.found, []
    if len(found.curves):
        is_one = found.values["person"].nunique() == 1
        caption = "The participant's trials." if is_one else "Means over participants, with their standard errors."
        caption += " The windows are shaded."
        if len(found.clusters) and (found.clusters["p_adjusted"] < ALPHA).any():
            caption += " A bar in two curves' colours marks a cluster of their difference, with adjusted p < .05."
        captions.append(caption + " Broken lines are the models' expected curves." * bool(view.models))
        yield picture("curves", _curves, view, captions[-1])
    if len(found.changes):
        caption = "The mean change in the response around a trial, against its error, with standard errors."
        caption += (
            " Own errors are in fifths, about each person's mean." * (found.changes["kind"] == "own").any().item()
        )
        captions.append(caption + " Broken lines are the models, simulated with their noise." * bool(view.models))
        yield picture("single-trial", _single_trials, view, captions[-1])
    if _plotted(view):
        yield measures_picture(view)
        yield picture("summary", _summary, view, f"(A) {captions[0]} (B) {_measures_caption(view)}")
    if len(found.mean_exponentials):
        yield picture(
            "exponentials", _exponentials, view, "Means with their standard errors, and the exponential of each."
        )
    if len(found.correlations) and (count := found.correlations["p"].count()):
        caption = "Each dot is a participant. Where there are groups, r is taken within them."
        yield picture(
            "correlations",
            _correlations,
            view,
            caption + f" These are the {_MOST_SCATTERS} clearest of {count}." * bool(count > _MOST_SCATTERS),
        )
