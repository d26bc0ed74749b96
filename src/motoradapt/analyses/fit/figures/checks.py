"""Figures that show where a fit falls short."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from motoradapt.analyses.fit.figures.curves import Entries, by_trial, trial_label
from motoradapt.analyses.fit.figures.panels import Panel, draw_schedule, panels_of
from motoradapt.analyses.fit.figures.view import View
from motoradapt.analyses.fit.statistics.generalization import learning_by_angle, probe_means
from motoradapt.analyses.quantities import with_unit
from motoradapt.inference.statistics.checks import LAGS
from motoradapt.inference.statistics.likelihood_ratios import EVERYONE
from motoradapt.reporting.layout import (
    add_legend,
    add_panel,
    blank_figure,
    divided,
    entries_of,
    new_figure,
    panel_rows,
    panels_in,
    shortened,
    whole,
)
from motoradapt.reporting.style import DATA, SCHEDULE, ink, line, room, scale, small, styled

_MOST_CELLS_LABELLED = 8
_CELL_WIDTH, _NAMES_WIDTH = 0.34, 1.2
"""Inches of a page."""


@styled
def simulations_figure(view: View) -> Figure:
    """The observed mean curve, against the range of mean curves simulated from each model's fits."""

    def draw(axes: Axes, panels: Sequence[Panel]) -> Entries:
        (panel,) = panels
        draw_schedule(axes, panels)
        for label in view.labels:
            checks = view.checks(label)
            means = [*map(panel.mean, panel.shown(checks.simulated[:, np.searchsorted(checks.rows, panel.rows)]))]
            low, high, there = np.min(means, axis=0), np.max(means, axis=0), np.isfinite(means[0])
            style: dict[str, Any] = {"color": view.model_style(label)["color"], "alpha": 0.35, "linewidth": 0}
            axes.fill_between(panel.trials[there], low[there], high[there], label=f"simulated: {label}", **style)
        observed = panel.mean(panel.shown(view.study.responses[panel.rows]))
        axes.plot(
            panel.trials, observed, ".", color=ink(), markersize=2.5 * scale(), markeredgewidth=0, label="observed"
        )
        return {}

    return by_trial(view, draw, view.response_label, can_overlay=False)


def _one_wide_and_two_narrow() -> tuple[Figure, list[Axes]]:
    if room() > 7:
        figure, grid = new_figure(2.7, 1, 3, width_ratios=[1.7, 1, 1])
        return figure, list(grid[0])
    figure = blank_figure(4.2)
    parts = divided(whole(figure), 2, 1)
    return figure, [add_panel(figure, parts[0]), *panels_in(figure, parts[1], 2, 2)]


@styled
def innovations_figure(view: View) -> Figure:
    """Standardised innovations should be centred on 0, uncorrelated and normal."""
    figure, (over_trials, by_lag, by_quantile) = _one_wide_and_two_narrow()
    panel = max(panels_of(view), key=lambda panel: len(panel.people))
    shares = scipy.special.ndtr(np.linspace(-3, 3, 41))
    for axes in (over_trials, by_lag):
        axes.axhline(0, color=SCHEDULE, linewidth=scale())
    by_quantile.axline((0, 0), slope=1, color=SCHEDULE, linewidth=scale())
    for label in view.labels:
        checks, style = view.checks(label), view.model_style(label)
        innovation = checks.curves["innovation"]
        mean = panel.mean(innovation.reindex(panel.rows).to_numpy() * panel.sign)
        over_trials.plot(panel.trials, mean, ".", markersize=2.5 * scale(), color=style["color"])
        by_lag.plot(range(1, LAGS + 1), pd.DataFrame(checks.autocorrelation).mean(), label=label, **style)
        by_quantile.plot(scipy.special.ndtri(shares), innovation.quantile(shares), **style)
    over_trials.set(title=panel.name(), xlabel=trial_label(view, [panel]), ylabel="Mean innovation (SDs)")
    by_lag.set(xlabel=f"Lag ({view.study.data.step}s)", ylabel="Autocorrelation", xticks=[1, 5, LAGS])
    by_quantile.set(xlabel="Normal quantile", ylabel="Innovation (SDs)")
    add_legend(figure, entries_of([by_lag]))
    return figure


@styled
def trade_offs_figure(view: View, labels: Sequence[str]) -> Figure:
    """The correlations between a person's estimates: near ±1, two parameters can stand in for each other."""
    most = max(len(view.checks(label).trade_offs) for label in labels)
    figure, grid = panel_rows(len(labels), 0.9 + 0.22 * most, 2, narrowest=_NAMES_WIDTH + _CELL_WIDTH * most)
    for axes, label in zip(grid, labels, strict=True):
        correlations = view.checks(label).trade_offs
        names = [shortened(name, 18, correlations.columns) for name in correlations.columns]
        below = np.ma.masked_array(correlations.to_numpy(), ~np.tri(len(names), k=-1, dtype=bool))[1:, :-1]
        mesh = axes.pcolormesh(below, cmap="RdBu_r", vmin=-1, vmax=1)
        is_labelled = ~below.mask & ((np.abs(below.data) > 0.5) | (len(names) <= _MOST_CELLS_LABELLED))
        if _NAMES_WIDTH + _CELL_WIDTH * (len(names) - 1) > room():
            figure.colorbar(mesh, ax=axes, label="Correlation", ticks=[-1, 0, 1])
            is_labelled[:] = False
        for i, j in zip(*np.nonzero(is_labelled), strict=True):
            number, shade = f"{round(below[i, j], 1) + 0:.1f}", "white" if abs(below[i, j]) > 0.6 else "black"
            axes.text(j + 0.5, i + 0.5, number.replace("-", "−"), ha="center", va="center", size=small(), color=shade)
        places = np.arange(len(names) - 1) + 0.5
        axes.set_xticks(places, names[:-1])
        axes.set_yticks(places, names[1:])
        axes.set(title=label, ylim=(len(names) - 1, 0), frame_on=False)
        axes.tick_params(length=0, labelsize=small())
    return figure


@styled
def angles_figure(view: View, labels: Sequence[str]) -> Figure:
    """For each model: its expected responses over the probe means, its residuals, and what one error teaches."""
    figure, (responses, residuals, taught) = _one_wide_and_two_narrow()
    for label in labels:
        means, style = probe_means(view.study, view.record.expected(label), view.people), view.model_style(label)
        if label == labels[0]:
            look: dict[str, Any] = {"fmt": "o", "color": DATA, "markersize": 3.5 * scale(), "linewidth": scale()}
            responses.errorbar(
                means["angle"], means["observed"], means["observed_sem"], label="probe means ± SEM", **look
            )
        responses.plot(means["angle"], means["expected"], label=label, **style)
        residuals.plot(means["angle"], means["residual"], marker="o", ms=2.5 * scale(), linewidth=scale(), **style)
        taught.plot(learning_by_angle(view.record.fit(label), view.people), **style)
    names = (view.response_label, with_unit("Residual", view.unit), "Learning per unit of error")
    for axes, name in zip((responses, residuals, taught), names, strict=True):
        axes.axhline(0, color=SCHEDULE, linewidth=scale(), zorder=0)
        axes.set(xlabel="Angle from the trained target (°)", ylabel=name)
    add_legend(figure, entries_of([responses]))
    return figure


@styled
def likelihood_ratios_figure(view: View, tests: pd.DataFrame) -> Figure:
    chosen = tests["participant"].isin(np.array(view.study.participants)[view.people])
    figure, ((axes,),) = new_figure(2.6)
    axes.plot([0, 1], [0, 1], color=SCHEDULE, linewidth=scale())
    pairs = tests[chosen & (tests["participant"] != EVERYONE)].groupby(["simpler", "larger"], sort=False)
    for i, ((simpler, larger), own) in enumerate(pairs):
        axes.ecdf(own["p"], label=f"{larger} against {simpler}", **line(i))
    axes.set(xlabel="p", ylabel="Share of participants")
    add_legend(figure, entries_of([axes]))
    return figure
