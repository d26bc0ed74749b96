"""Grids of model curves, in which the papers' figures are redrawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from motoradapt.reporting.layout import columns_for, panel_rows
from motoradapt.reporting.style import SCHEDULE, SHADES, line, room, small, styled


@dataclass(frozen=True, eq=False)
class Panel:
    """Each curve is drawn against its index. A `schedule` adds its perturbation, and shades clamps and darkness."""

    title: str
    curves: Mapping[str, "pd.Series[float]"]
    schedule: pd.DataFrame | None = None
    x: str = "trial"
    y: str = "output"
    dots: Mapping[str, "pd.Series[float]"] = field(default_factory=dict)


@styled
def panel_grid(panels: Sequence[Panel], columns: int) -> Figure:
    figure, axes = panel_rows(len(panels), 2.7, columns, 0, narrowest=2.9)
    for panel, axis in zip(panels, axes, strict=True):
        axis.axhline(0, color=SHADES["clamp"], lw=0.8, zorder=0)
        if panel.schedule is not None:
            trial, feedback = panel.schedule.index, panel.schedule["feedback"]
            perturbation = np.where(feedback == "normal", panel.schedule["perturbation"], np.nan)
            axis.plot(trial, perturbation, color=SCHEDULE, lw=0.8, drawstyle="steps-mid")
            for kind, shade in SHADES.items():
                across = axis.get_xaxis_transform()
                axis.fill_between(trial, 0, 1, where=feedback == kind, color=shade, lw=0, zorder=0, transform=across)
        for label, dots in panel.dots.items():
            axis.plot(dots.index, dots, ".", color=SCHEDULE, markersize=3, label=label)
        for i, (label, curve) in enumerate(panel.curves.items()):
            axis.plot(curve.index, curve, label=label, **line(i))
        axis.set(title=panel.title, xlabel=panel.x, ylabel=panel.y)
        # Room above the curves keeps the legend off them.
        count, (low, high) = len(panel.curves) + len(panel.dots), axis.get_ylim()
        across_legend = 2 if room() / columns_for(len(panels), columns, 2.9) < 4.4 else 3
        axis.set_ylim(low, high + 0.13 * (high - low) * -(-count // across_legend))
        axis.legend(loc="upper left", ncols=across_legend, fontsize=small(), columnspacing=1, borderaxespad=0.1)
    return figure
