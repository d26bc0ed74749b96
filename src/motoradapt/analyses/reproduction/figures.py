"""Grids of model curves, in which the papers' figures are redrawn."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

import pandas as pd
from matplotlib.figure import Figure

from motoradapt.reporting.layout import columns_for, entries_of, panel_rows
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

    def parts(self) -> Iterator[tuple[str, str, "pd.Series[float]"]]:
        """The style, label and values of all that is drawn. A shade is 1 where it applies."""
        if self.schedule is not None:
            feedback = self.schedule["feedback"]
            yield "schedule", "perturbation", self.schedule["perturbation"].where(feedback == "normal")
            yield from (("shade", kind, (feedback == kind) * 1.0) for kind in SHADES if (feedback == kind).any())
        yield from (("dots", label, values) for label, values in self.dots.items())
        yield from (("line", label, values) for label, values in self.curves.items())


@dataclass(frozen=True, eq=False)
class Drawing:
    """`kind` names its file."""

    kind: str
    caption: str
    panels: Sequence[Panel]
    columns: int = 2

    def points(self) -> Iterator[pd.DataFrame]:
        """Its rows of curves.csv."""
        for number, panel in enumerate(self.panels, 1):
            place = {"figure": self.kind, "panel": number, "title": panel.title, "x_label": panel.x, "y_label": panel.y}
            for style, label, y in panel.parts():
                yield pd.DataFrame(place | {"style": style, "curve": label, "x": y.index * 1.0, "y": y.to_numpy(float)})


@styled
def panel_grid(points: pd.DataFrame, columns: int) -> Figure:
    figure, axes = panel_rows(points["panel"].nunique(), 2.7, columns, 0, narrowest=2.9)
    across_legend = 2 if room() / columns_for(len(axes), columns, 2.9) < 4.4 else 3
    for (_, panel), axis in zip(points.groupby("panel"), axes, strict=True):
        axis.axhline(0, color=SHADES["clamp"], lw=0.8, zorder=0)
        lines = map(line, count())
        for (style, label), own in panel.groupby(["style", "curve"], sort=False):
            x, y = own["x"], own["y"]
            match style:
                case "schedule":
                    axis.plot(x, y, color=SCHEDULE, lw=0.8, drawstyle="steps-mid")
                case "shade":
                    across = axis.get_xaxis_transform()
                    axis.fill_between(x, 0, 1, where=y > 0, color=SHADES[str(label)], lw=0, zorder=0, transform=across)
                case "dots":
                    axis.plot(x, y, ".", color=SCHEDULE, markersize=3, label=label)
                case "line":
                    axis.plot(x, y, label=label, **next(lines))
        axis.set(title=panel["title"].iloc[0], xlabel=panel["x_label"].iloc[0], ylabel=panel["y_label"].iloc[0])
        # Room above the curves keeps the legend off them.
        entries, (low, high) = len(entries_of([axis])), axis.get_ylim()
        axis.set_ylim(low, high + 0.13 * (high - low) * -(-entries // across_legend))
        axis.legend(loc="upper left", ncols=across_legend, fontsize=small(), columnspacing=1, borderaxespad=0.1)
    return figure
