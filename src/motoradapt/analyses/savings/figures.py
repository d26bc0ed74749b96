"""Figures of savings and the model-free measures."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from motoradapt.analyses.quantities import in_order, with_unit
from motoradapt.analyses.savings.analysis import AT_TARGETS, at_target
from motoradapt.analyses.savings.exposures import OBSERVED
from motoradapt.analyses.savings.inference import EVERYONE, groups_in
from motoradapt.data.reading.overview import Overview
from motoradapt.models.keys import level_name
from motoradapt.reporting.analysis import Analysed
from motoradapt.reporting.layout import add_legend, add_title, entries_of, panel_rows, share, shortened
from motoradapt.reporting.options import ViewOptions
from motoradapt.reporting.page import Picture
from motoradapt.reporting.plotting import among
from motoradapt.reporting.style import DATA, SCHEDULE, Line, colour, ink, line, room, scale, styled

CHOICES = {
    "learning": ("model", "group", "quantity", "unit"),
    "rate-constants": ("model", "group", "participant"),
    "measures": ("group",),
    "untrained-targets": ("group", "unit"),
    "reading": (),
}
"""The options that each kind of figure takes. Means and tests were made for whole groups."""
_MOST_DOTS = 300


@dataclass(frozen=True)
class Axis:
    """What the figures' axes count in: the `step` of time, which is a trial or a cycle, and the responses' `unit`."""

    step: str
    unit: str
    overview: Overview | None = None


def _finished(figure: Figure, found: Analysed[Axis]) -> Figure:
    if found.account.is_simulated:
        add_title(figure, "Simulated data")
    return figure


def _groups(found: Analysed[Axis], view: ViewOptions) -> dict[str, tuple[list[str], Any]]:
    """The members and colour of each group that is shown."""
    members = groups_in(found.measures)
    known = in_order(list(members))
    return {name: (members[name], colour(known.index(name))) for name in among("group", view.group, known)}


def _models(table: pd.DataFrame, view: ViewOptions) -> dict[str, Line]:
    known = [name for name in table["source"].unique() if name != OBSERVED]
    return {name: line(known.index(name)) for name in among("model", view.model, known)}


def _unit(found: Analysed[Axis], view: ViewOptions) -> str:
    return found.details.unit if view.unit is None else view.unit


@styled
def learning_curves(found: Analysed[Axis], view: ViewOptions) -> Figure:
    """For each group: the exposures over one another, then each beside the models' expected curves."""
    curves, models, groups = found.curves, _models(found.curves, view), _groups(found, view)
    numbers = sorted(curves["exposure"].unique())
    each = 1 + len(numbers) * bool(models)
    columns = each if room() > 2.2 * each else 1
    figure, panels = panel_rows(len(groups) * each, 2.5 if columns > 1 else 2.1, columns, narrowest=1)
    share(panels, "y")
    is_scaled = len(found.matched) and (found.matched["scale"] != 1).any()
    for row, group in enumerate(groups):
        together, *apart = panels[row * each : (row + 1) * each]
        own = curves[curves["group"] == group]
        for i, number in enumerate(numbers):
            seen = own[(own["source"] == OBSERVED) & (own["exposure"] == number)]
            label = f"exposure {number}{', scaled' if i and is_scaled else ''}"
            _band(together, seen, label, (SCHEDULE, ink())[i], "os"[i])
            for axis in apart[i : i + 1]:
                _band(axis, seen, None, SCHEDULE, "os"[i], joined=False)
                for model, style in models.items():
                    fitted = own[(own["source"] == model) & (own["exposure"] == number)].dropna(subset="mean")
                    axis.plot(fitted["trial"], fitted["mean"], label=model, **style)
                axis.set_title(f"Exposure {number}, with the models")
        together.set_title("Participants" if group == EVERYONE else shortened(group, among=groups))
    for axis in panels[::columns]:
        axis.set_ylabel(with_unit(view.quantity or "Change from baseline", _unit(found, view)))
    for axis in panels[-columns:]:
        axis.set_xlabel(f"{found.details.step.capitalize()} of the exposure")
    for axis in panels:
        axis.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    add_legend(figure, entries_of(panels))
    return _finished(figure, found)


def _band(axis: Axes, curve: pd.DataFrame, label: str | None, shade: str, marker: str, joined: bool = True) -> None:
    curve = curve.dropna(subset="mean")
    low, high = curve["mean"] - curve["sem"], curve["mean"] + curve["sem"]
    axis.fill_between(curve["trial"], low, high, color=shade, alpha=0.25, linewidth=0)
    axis.plot(curve["trial"], curve["mean"], marker=marker, ms=3 * scale(), lw=0.8 * joined, color=shade, label=label)


@styled
def rate_constants(found: Analysed[Axis], view: ViewOptions) -> Figure:
    """Each person's rate constant in both exposures: observed, and from each model's curve."""
    members = [who for own, _ in _groups(found, view).values() for who in own]
    chosen = among("participant", view.participant, members)
    table, numbers = found.matched[found.matched["participant"].isin(chosen)], found.matched["exposure"].unique()
    shades = {OBSERVED: DATA} | {name: style["color"] for name, style in _models(found.matched, view).items()}
    figure, axes = panel_rows(len(shades), 2.8, 6, narrowest=1.3)
    share(axes, "y")
    for (source, shade), axis in zip(shades.items(), axes, strict=True):
        own = table[table["source"] == source]
        rates = own.pivot(index="participant", columns="exposure", values="rate").reindex(columns=numbers).dropna()
        axis.plot([0, 1], -rates.to_numpy()[:_MOST_DOTS].T, color=shade, alpha=0.35, lw=0.8, marker=".")
        axis.plot([0, 1], -rates.median(), color=shade, lw=3, marker="o")
        bound = own[own["on_bound"]].head(_MOST_DOTS)
        axis.plot(bound["exposure"] == numbers[1], -bound["rate"], "x", color=ink())
        axis.set(title=source, xlim=(-0.3, 1.3), xticks=[0, 1], xticklabels=numbers, xlabel="Exposure")
    axes[0].set(yscale="log", ylabel=f"−Rate constant, per {found.details.step} (higher is faster)")
    low, high = axes[0].get_ylim()
    axes[0].set_ylim(min(low, high / 3), max(high, low * 3))  # wide enough to hold two ticks
    axes[0].yaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:g}", minor_formatter="")
    return _finished(figure, found)


@styled
def measure_dots(found: Analysed[Axis], view: ViewOptions) -> Figure:
    """A panel per measure: each person, and each group's mean with its 95% interval."""
    groups, values = _groups(found, view), found.measures.set_index("participant")
    names = [name for name in values if name not in ("group", "simulated")]
    figure, axes = panel_rows(len(names), 2.2, margin=0.3)
    tests = found.tests.set_index(["measure", "group"])
    for name, axis in zip(names, axes, strict=True):
        axis.axhline(0, color=SCHEDULE, lw=0.8)
        for k, (group, (members, shade)) in enumerate(groups.items()):
            dots = values[name].reindex(members).dropna().to_numpy()[:_MOST_DOTS]
            axis.plot(k + np.linspace(-0.25, 0.05, len(dots)), dots, ".", color=shade, alpha=0.6)
            if (name, group) in tests.index:
                _mean_and_interval(axis, [k + 0.2], tests.loc[[(name, group)]], color=ink())
        axis.set(title=name, xlim=(-0.6, len(groups) - 0.4))
        axis.set_xticks(
            range(len(groups)), [shortened(name, 16, groups) for name in groups], rotation=90 * (len(groups) > 2)
        )
    return _finished(figure, found)


def _mean_and_interval(axis: Axes, places: Any, tests: pd.DataFrame, **style: Any) -> None:
    margins = [tests["mean"] - tests["lower"], tests["upper"] - tests["mean"]]
    axis.errorbar(places, tests["mean"], margins, fmt="o", markersize=4, elinewidth=1, **style)


@styled
def untrained_targets(found: Analysed[Axis], view: ViewOptions) -> Figure:
    figure, axes = panel_rows(2, 2.6, narrowest=3)
    groups = _groups(found, view)
    place = found.targets.columns[1]
    places, tests = found.targets[place].drop_duplicates().sort_values(), found.tests.set_index("measure")
    titles = with_unit("Change in the mean", _unit(found, view)), "Change in the variance (log ratio)"
    for name, title, axis in zip(AT_TARGETS, titles, axes, strict=True):
        axis.axhline(0, color=SCHEDULE, lw=0.8)
        for group, (_, shade) in groups.items():
            own = tests[tests["group"] == group].reindex([at_target(name, each) for each in places])
            _mean_and_interval(
                axis, places if place == "angle" else [*map(level_name, places)], own, color=shade, label=group
            )
        axis.set(ylabel=title, xlabel="Angle from the trained target (°)" if place == "angle" else "Target")
    add_legend(figure, entries_of(axes) if len(groups) > 1 else {})
    return _finished(figure, found)


def pictures_of(found: Analysed[Axis], view: ViewOptions) -> Iterator[Picture]:
    sample = f"are participants, or a sample of the first {_MOST_DOTS} where there are more."
    caption = "Means over participants, with their standard errors."
    caption += " Models are run without noise, on the same trials." if len(found.fits) else ""
    yield Picture("learning", partial(learning_curves, found, view), caption)
    if len(found.matched) and found.matched["rate"].notna().any():
        caption = f"Thick lines are medians, and a cross marks a rate on its bound. Thin lines {sample}"
        yield Picture("rate-constants", partial(rate_constants, found, view), caption)
    if len(found.tests):
        yield Picture("measures", partial(measure_dots, found, view), f"Means with 95% intervals. Dots {sample}")
    if len(found.targets):
        caption = "From baseline to training, in the trained direction. Means with 95% intervals."
        yield Picture("untrained-targets", partial(untrained_targets, found, view), caption)
