"""How pooling or sharing moved each person's estimates."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from motoradapt.analyses.fit.figures.parameters import group_entries
from motoradapt.analyses.fit.figures.view import View
from motoradapt.reporting.layout import add_legend, add_title, panel_rows
from motoradapt.reporting.style import ink, scale, setting, styled


@styled
def shrinkage_figure(view: View, label: str, names: list[str]) -> Figure:
    """A line for each person, from their own estimate to the joint one, beside the population's with its interval."""
    before, after, population = (view.record.rows(name, label) for name in ("fits_alone", "fits", "population"))
    styles = {group: view.group_style(group) for group in view.groups}
    figure, grid = panel_rows(len(names), 2.1)
    for name, axes in zip(names, grid, strict=True):
        for group, people in view.groups.items():
            ends = np.column_stack([before[name].iloc[people], after[name].iloc[people], np.full(len(people), np.nan)])
            thin: dict[str, Any] = {"linewidth": 0.6 * scale(), "markersize": 2 * scale(), "alpha": 0.55}
            axes.plot(np.tile([0, 1, 1], len(people)), ends.ravel(), **thin, **styles[group])
        _draw_population(axes, population[population["parameter"] == name], styles)
        axes.set_xticks([0, 1], ["alone", view.record.mode.joint])
        axes.set(ylabel=view.parameter_label(label, name), xlim=(-0.15, 1.75))
        axes.ticklabel_format(axis="y", useOffset=False)
    add_legend(figure, group_entries(view))
    add_title(figure, label)
    return figure


def _draw_population(panel: Axes, rows: pd.DataFrame, styles: dict[str, dict[str, Any]]) -> None:
    rows = rows[rows["kind"].isin(["mean", "shared"])].astype({"group": object}).fillna({"group": ""})
    rows = rows.set_index("group")
    everyone = {"": {"color": ink(), "marker": "o"}} if "" in rows.index else {}
    drawn = {group: style for group, style in styles.items() if group in rows.index} or everyone
    for x, (group, style) in zip(np.linspace(1.1, 1.8, len(drawn) + 2)[1:-1], drawn.items(), strict=True):
        estimate, lower, upper = rows[["estimate", "lower", "upper"]].loc[group].to_numpy(dtype=float)
        limits = panel.get_ylim()
        # An interval far wider than everyone's estimates runs off the panel rather than flatten them.
        reach = np.clip([lower, upper], limits[0] - np.ptp(limits), limits[1] + np.ptp(limits))
        panel.plot([x, x], reach, color=style["color"], linewidth=1.6 * scale())
        panel.plot(x, estimate, markersize=4.5 * scale(), markerfacecolor=setting("axes.facecolor"), **style)
        if (reach != [lower, upper]).any():
            panel.set_ylim(limits)
