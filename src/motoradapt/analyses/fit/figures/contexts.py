"""How probable a learner finds each kind of context, and what it remembers of each, against trial number."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from motoradapt.analyses.fit.figures.curves import trial_label
from motoradapt.analyses.fit.figures.panels import Panel, draw_schedule, panels_of
from motoradapt.analyses.fit.figures.view import View
from motoradapt.base.arrays import Floats
from motoradapt.inference.fitting.curves import sd_column
from motoradapt.reporting.layout import add_legend, add_title, entries_of, new_figure, share
from motoradapt.reporting.style import DATA, line, room, styled

_NAMES = {
    "baseline": "baseline context",
    "first": "first perturbation",
    "opposite": "opposite perturbation",
    "novel": "novel context",
}
_EVER_LIKELY = 0.05
"""The state of a context that is never this probable comes from a few stray runs."""


@styled
def contexts_figure(view: View, label: str) -> Figure:
    panels, states = panels_of(view), view.of_contexts(label)
    figure, grid = new_figure(0.5 + 2 * len(panels) * min(0.3 * room(), 2.0), rows=2 * len(panels))
    for panel, above, below in zip(panels, grid[::2, 0], grid[1::2, 0], strict=True):
        found = view.record.curves(label, panel.people)
        draw_schedule(below, [panel], [DATA])
        for i, (kind, words) in enumerate(_NAMES.items()):
            probability, state = f"probability[{kind}]", f"state[{kind}]"
            if not (chance := found[probability].to_numpy()).any():
                continue
            _draw(above, panel, chance, np.ones(len(chance)), found[sd_column(probability, states)], i, words)
            if state in states and np.nanmax(panel.mean(chance)) > _EVER_LIKELY:
                _draw(
                    below,
                    panel,
                    found[state].to_numpy() * panel.sign,
                    chance,
                    found[sd_column(state, states)],
                    i,
                    words,
                )
        above.set(ylim=(-0.02, 1.02), ylabel="Probability", title=panel.name())
        above.tick_params(labelbottom=False)
        below.set_ylabel(view.state_label)
        share([below, above], "x")
    grid[-1, 0].set_xlabel(trial_label(view, panels))
    add_legend(figure, entries_of(grid[:, 0]))
    add_title(figure, label)
    return figure


def _draw(axes: Axes, panel: Panel, values: Floats, weights: Floats, sd: ArrayLike, index: int, label: str) -> None:
    """A state counts by its context's probability, so that people who hardly have that context do not blur it."""
    mean = panel.mean(weights * values) / panel.mean(np.where(np.isnan(values), np.nan, weights))
    spread, style = panel.sem(values) if len(panel.people) > 1 else panel.mean(np.asarray(sd)), line(index + 2)
    axes.fill_between(panel.trials, mean - spread, mean + spread, color=style["color"], alpha=0.2, linewidth=0)
    axes.plot(panel.trials, mean, label=label, **style)
