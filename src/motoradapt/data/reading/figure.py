"""What was understood of a lab's files, drawn so that a wrong sign or a missed clamp shows at a glance."""

from string import ascii_lowercase

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from motoradapt.base.arrays import Floats, evenly
from motoradapt.data.reading.data import Data
from motoradapt.data.reading.overview import Kind, Overview, overview_of
from motoradapt.reporting.layout import add_legend, add_title, entries_of, new_figure, shortened
from motoradapt.reporting.style import COLOURS, DATA, ink, small, styled

CAPTION = (
    "The trials as they were read, with a row for each participant, over the mean response. Warm colours are positive, "
    "cool ones negative, and the darker ones are clamps. Check that this is the experiment that you ran."
)
_COLOURS = {
    ("normal", 0): ("#E4E4E4", "#E4E4E4"),
    ("normal", 1): ("#FFE9A0", "#F0A000"),
    ("normal", -1): ("#BFE6FF", "#4FB0F0"),
    ("clamp", 0): ("#909090", "#909090"),
    ("clamp", 1): ("#D0602A", "#8A2400"),
    ("clamp", -1): ("#5577DD", "#1F2DA0"),
    ("none", 0): ("#000000", "#000000"),
}
"""From the smallest size to the largest. Only lightness and blue against orange count, which the colour-blind see."""
_REPORTS = {"aim": COLOURS[2], "felt": COLOURS[3]}
_MOST_NAMES, _BANDS = 24, 5


def draw_understood(data: Data) -> Figure:
    return draw_overview(overview_of(data.table, data.step, data.reports), data.simulated)


@styled
def draw_overview(overview: Overview, simulated: bool = False, response: str = "Response") -> Figure:
    height = min(0.3 + 0.14 * len(overview.people), 3.4)
    figure, axes = new_figure(height + 2.6, 2, sharex=True, height_ratios=[height, 1.9])
    above, below = axes[:, 0]
    entries = _draw_people(above, overview)
    _draw_means(below, overview)
    below.set(xlabel=overview.step.capitalize(), ylabel=response)
    add_legend(figure, entries | entries_of([below]), has_gaps=False)
    if simulated:
        add_title(figure, "Simulated data")
    return figure


def _colour(kind: Kind) -> Floats:
    least, most = (np.array(to_rgba(colour)) for colour in _COLOURS[kind.feedback, kind.sign])
    return np.asarray(least + kind.shade * (most - least))


def _draw_people(ax: Axes, overview: Overview) -> dict[str, Patch]:
    cells, people = np.array([list(strip) for strip in overview.strips]), overview.people
    image = np.zeros((len(people), _BANDS, cells.shape[1], 4))
    entries = {}
    for letter, kind in zip(ascii_lowercase, overview.kinds, strict=False):
        image += (np.char.lower(cells) == letter)[:, None, :, None] * _colour(kind)
        entries[kind.label] = Patch(color=tuple(_colour(kind)))
    # Only a notch, so that the schedule still shows where most responses are missing.
    if (missing := np.char.isupper(cells)).any():
        image[:, _BANDS // 2][missing] = 1
        entries["missing response"] = Patch(facecolor="white", edgecolor=DATA, linewidth=0.5)
    extent = (overview.trials[0] - 0.5, overview.trials[-1] + 0.5, len(people) - 0.5, -0.5)
    ax.imshow(image.reshape(-1, cells.shape[1], 4), extent=extent, aspect="auto", interpolation="none")
    if len(people) <= _MOST_NAMES:
        ax.hlines(np.arange(1, len(people)) - 0.5, *extent[:2], color="white", linewidth=0.6)
    ticks = evenly(len(people), len(people) if len(people) <= _MOST_NAMES else _MOST_NAMES // 2)
    ax.set_yticks(ticks, [shortened(people[i], 20, people) for i in ticks], fontsize=small())
    ax.set(title=overview.title, xlim=extent[:2], ylim=extent[2:])
    return entries


def _draw_means(ax: Axes, overview: Overview) -> None:
    trials, height = overview.trials, ax.get_xaxis_transform()
    for means, colour in zip(overview.means, (ink(), COLOURS[0]), strict=False):
        drive = np.array(means.drive, float)
        ax.step(
            trials, drive, where="mid", color=DATA, linewidth=0.9, linestyle="--", label="mean perturbation or clamp"
        )
        for name, curve in means.outputs.items():
            values = np.array(curve, float)
            known = np.array(trials)[~np.isnan(values)], values[~np.isnan(values)]
            if name == "response":
                ax.plot(*known, color=colour, linewidth=1.1, label=f"mean response{means.label}")
            else:
                ax.plot(*known, ".", color=_REPORTS[name], ms=3.5, mew=0, label=f"mean {name}")
    if breaks := overview.breaks:
        ax.plot(
            np.add(breaks, -0.5),
            np.ones(len(breaks)),
            "v",
            color=ink(),
            ms=4,
            transform=height,
            clip_on=False,
            label="break",
        )
    if held := overview.withheld:
        ax.plot(held, np.full(len(held), 0.02), "|", color=_REPORTS["aim"], transform=height, label="aim withheld")
