"""Change against error, which is all that can be seen of learning where errors come at random."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from motoradapt.analyses.behaviour.drawing import Entries, draw_changes
from motoradapt.analyses.behaviour.facts import OBSERVED
from motoradapt.analyses.fit.figures.view import View
from motoradapt.analyses.quantities import with_unit
from motoradapt.base.tables import stacked
from motoradapt.inference.behaviour.single_trial import SingleTrials
from motoradapt.reporting.layout import add_legend, new_figure
from motoradapt.reporting.style import DATA, ink, styled

CAPTION = (
    "The change in the response from the trial before an imposed error to the one after it: the mean with its "
    "standard error, and the same of each model's expected (noise-free) curve."
)


def draw_single_trials(view: View, labels: list[str], axes: Axes) -> Entries:
    study, single = view.study, SingleTrials.of(view.study, "triplet")
    sources = {label: np.where(np.isnan(study.responses), np.nan, view.expected(label)) for label in labels}
    changes = stacked(
        single.mean_changes([values], np.where(np.isin(study.person, people), study.person, -1)).assign(
            source=source, group=group
        )
        for source, values in ({OBSERVED: study.responses} | sources).items()
        for group, people in view.groups.items()
    )
    is_alone, styles = len(view.groups) == 1, {label: view.model_style(label) for label in labels}
    colours = {group: DATA if is_alone else view.group_style(group)["color"] for group in view.groups}
    draw_changes(axes, changes[changes["kind"] == "imposed"], colours, styles)
    axes.set(xlabel=with_unit("Imposed error", view.unit), ylabel=with_unit("Change in response", view.unit))
    points = {
        view.group_label(group) or "mean ± SEM": Line2D([], [], color=own, marker="o", linestyle="")
        for group, own in colours.items()
    }
    return points | {
        label: Line2D([], [], color=own["color"] if is_alone else ink(), linestyle=own["linestyle"])
        for label, own in styles.items()
    }


@styled
def single_trial_figure(view: View) -> Figure:
    figure, ((axes,),) = new_figure(3.2)
    add_legend(figure, draw_single_trials(view, view.labels, axes))
    return figure
