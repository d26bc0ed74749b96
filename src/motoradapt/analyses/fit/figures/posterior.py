"""The posterior of a population, and the curves that it and its priors imply."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from motoradapt.analyses.fit.figures.curves import Entries, by_trial, draw_responses
from motoradapt.analyses.fit.figures.panels import Panel, draw_schedule
from motoradapt.analyses.fit.figures.view import View
from motoradapt.base.arrays import Floats, ranges
from motoradapt.inference.pooling.reduced import Reduced
from motoradapt.inference.sampling.tree import Tree
from motoradapt.reporting.layout import add_legend, add_title, entries_of, panel_rows
from motoradapt.reporting.style import DATA, SCHEDULE, ink, scale, styled

PRIOR_PEOPLE = 40
_CURVES = 200
_BINS = 120


@styled
def means_figure(view: View, label: str, names: list[str]) -> Figure:
    tree = view.record.posteriors[label]
    names = [name for name in names if name in tree["posterior"]["parameter"]]
    sampled = tree["posterior"].coords.get("group", [])
    groups = [group for group in view.groups if group in sampled] or [""]
    figure, grid = panel_rows(len(names), 1.9)
    for name, axes in zip(names, grid, strict=True):
        each = {group: own for group in groups if np.isfinite(own := _means(tree["posterior"], name, group)).all()}
        if each:
            _draw_means(view, axes, each, _means(tree["prior"], name, next(iter(each))))
        axes.set(xlabel=view.parameter_label(label, name), yticks=[])
        axes.spines["left"].set_visible(False)
        axes.locator_params(axis="x", nbins=4)
        axes.ticklabel_format(axis="x", useOffset=False)
    add_legend(figure, entries_of(grid))
    add_title(figure, label)
    return figure


def _means(draws: Tree, name: str, group: str) -> Floats:
    own = draws["group_mean"].sel(group=group) if group else draws["population_mean"]
    return np.asarray(own.sel(parameter=name)).ravel()


def _draw_means(view: View, axes: Axes, each: Mapping[str, Floats], prior: Floats) -> None:
    low, high = np.quantile([*each.values()], [0.001, 0.999])
    edges = np.linspace(low, high, _BINS + 1)
    middles, densities = (edges[1:] + edges[:-1]) / 2, [_density(own, edges, 3) for own in each.values()]
    for i, ((group, own), density) in enumerate(zip(each.items(), densities, strict=True), 1):
        colour, y = view.group_style(group)["color"] if group else ink(), -0.08 * i * np.max(densities)
        axes.fill_between(middles, density, color=colour, alpha=0.15, linewidth=0)
        axes.plot(middles, density, color=colour, linewidth=scale(), label=view.group_label(group) or "posterior")
        for reach, width in ((0.475, 1.0), (0.25, 2.6)):
            axes.plot(np.quantile(own, [0.5 - reach, 0.5 + reach]), [y, y], color=colour, linewidth=width * scale())
        axes.plot(np.median(own), y, "o", color=colour, markersize=4.5 * scale())
    axes.plot(middles, _density(prior, edges, 15), color=SCHEDULE, linestyle="--", linewidth=scale(), label="prior")


def _density(draws: Floats, edges: Floats, bins: float) -> Floats:
    """Smoothed over this many bins, and reflected at the ends, where a bound may be."""
    from scipy import ndimage  # every other figure would wait for it

    return np.asarray(ndimage.gaussian_filter1d(np.histogram(draws, edges)[0] / len(draws), bins))


def _expected(view: View, label: str, kind: str, count: int) -> Floats:
    """`[draw, row of the study]`. Those who have no draws keep their fitted curve."""
    fit, draws = view.record.fit(label), view.record.posteriors[label][kind]["individual"]
    place = {str(name): i for i, name in enumerate(draws["participant"].to_numpy())}
    parameters, values = list(draws["parameter"].to_numpy()), draws.to_numpy().reshape(-1, *draws.shape[2:])
    values = values[np.linspace(0, len(values) - 1, count).round().astype(int)].astype(float)
    curves = np.tile(view.expected(label), (count, 1))
    for part in fit.parts:
        names = [fit.study.participants[person] for person in part.people]
        if len(chosen := np.flatnonzero([name in place for name in names])):
            reduced, rows = Reduced.of(part).take(chosen), ranges(fit.study.first_row, part.people[chosen])[0]
            own = values[:, [place[names[i]] for i in chosen]][
                ..., [parameters.index(str(k)) for k in reduced.space.keys]
            ]
            for curve, theta in zip(curves, reduced.points(np.moveaxis(own, 0, -1)).swapaxes(0, 1), strict=True):
                curve[rows] = reduced.problem.expected(theta)
    return curves


def _beside_responses(view: View, label: str, draw: Callable[[Axes, Panel, Any], None]) -> Figure:
    def in_panel(axes: Axes, panels: Sequence[Panel]) -> Entries:
        draw_schedule(axes, panels)
        draw_responses(axes, panels[0], DATA, True)
        draw(axes, panels[0], view.model_style(label)["color"])
        return {}

    figure = by_trial(view, in_panel, view.response_label, can_overlay=False)
    add_title(figure, label)
    return figure


@styled
def posterior_curves_figure(view: View, label: str) -> Figure:
    curves = _expected(view, label, "posterior", _CURVES)

    def draw(axes: Axes, panel: Panel, colour: Any) -> None:
        low, middle, high = np.quantile(
            [panel.modelled(own[panel.rows]) for own in curves], [0.025, 0.5, 0.975], axis=0
        )
        band: dict[str, Any] = {"alpha": 0.35, "linewidth": 0, "zorder": 3, "label": "95% credible band"}
        axes.fill_between(panel.trials, low, high, color=colour, **band)
        axes.plot(panel.trials, middle, color=colour, linewidth=0.8 * scale(), zorder=3, label="posterior median")

    return _beside_responses(view, label, draw)


@styled
def prior_curves_figure(view: View, label: str) -> Figure:
    curves = _expected(view, label, "prior", PRIOR_PEOPLE)
    drawn = view.record.posteriors[label]["prior"]["participant"].to_numpy()

    def draw(axes: Axes, panel: Panel, colour: Any) -> None:
        members = panel.people[np.isin(np.array(view.study.participants)[panel.people], drawn)]
        low, high = axes.dataLim.intervaly
        for curve, person in zip(curves, np.resize(members, len(curves) * bool(len(members))), strict=False):
            one = Panel(panel.study, np.array([person]), size=panel.size)
            style: dict[str, Any] = {"linewidth": 0.6 * scale(), "alpha": 0.5, "zorder": 1.5, "scaley": False}
            axes.plot(
                one.trials, one.modelled(curve[one.rows]), color=colour, label="a person from the priors", **style
            )
        axes.set_ylim(low - (high - low) / 2, high + (high - low) / 2)  # an unstable learner would flatten the rest

    return _beside_responses(view, label, draw)
