"""Late adaptation against the size of a visual clamp, where that differs between people."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from motoradapt.analyses.fit.figures.panels import Panel
from motoradapt.analyses.fit.figures.view import View
from motoradapt.analyses.quantities import with_unit
from motoradapt.base.arrays import Floats, Ints
from motoradapt.data.trial_table import drive_of, has_feedback
from motoradapt.inference.fitting.averaging import count_range
from motoradapt.reporting.layout import add_legend, entries_of, new_figure
from motoradapt.reporting.style import SCHEDULE, ink, scale, styled

FEWEST_SIZES = 3
_MOST_SIZES = 30


def people_by_clamp_size(view: View) -> dict[float, Ints]:
    """Empty unless each person learned from clamps of one size, and from nothing else."""
    table, person = view.study.table, view.study.person
    is_clamp, size = has_feedback(table, "clamp"), pd.Series(np.abs(drive_of(table)))
    sizes = size[is_clamp].groupby(person[is_clamp]).agg(["min", "max"]).reindex(view.people).dropna()
    if size[~is_clamp].any() or (sizes["min"] != sizes["max"]).any() or sizes["max"].nunique() > _MOST_SIZES:
        return {}
    return {own["max"].iloc[0]: own.index.to_numpy() for _, own in sizes.groupby("max")}


def _late_means(panel: Panel, values: Floats) -> "pd.Series[float]":
    """Each person's mean over the scored trials in the last third of the clamp, which one who left early lacks."""
    study, rows = panel.study, panel.rows
    is_clamp = pd.Series(study.table["feedback"].to_numpy()[rows] == "clamp")
    by_person = is_clamp.groupby(study.person[rows])
    is_late = is_clamp & (3 * by_person.cumsum() > 2 * by_person.sum().median()) & ~np.isnan(study.responses[rows])
    return pd.Series(panel.shown(values[rows])).where(is_late).groupby(study.person[rows]).mean()


@styled
def clamp_sizes_figure(view: View) -> Figure:
    figure, ((axes,),) = new_figure(3 + 0.15 * len(view.labels))
    panels = {size: Panel(view.study, people) for size, people in people_by_clamp_size(view).items()}
    observed = [_late_means(panel.observed, panel.observed.study.responses) for panel in panels.values()]
    axes.axhline(0, color=SCHEDULE, linewidth=0.6 * scale())
    means, errors = [each.mean() for each in observed], [each.sem() for each in observed]
    axes.errorbar(list(panels), means, errors, fmt="o", color=ink(), markersize=3.5 * scale(), label="mean ± SEM")
    for label in view.labels:
        expected = [_late_means(panel, view.expected(label)).mean() for panel in panels.values()]
        axes.plot(list(panels), expected, label=label, **view.model_style(label))
    axes.set(xlabel=with_unit("Size of the clamp", view.unit), ylabel=view.response_label)
    axes.set_title(f"n = {count_range(np.array([each.count() for each in observed]))} for each size")
    add_legend(figure, entries_of([axes]))
    return figure
