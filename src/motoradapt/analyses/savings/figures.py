"""The figures that only `savings` has."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from motoradapt.analyses.behaviour.design import EVERYONE
from motoradapt.analyses.behaviour.drawing import MOST_DOTS, View
from motoradapt.analyses.behaviour.facts import OBSERVED
from motoradapt.analyses.behaviour.figures import measures_picture, picture
from motoradapt.analyses.quantities import with_unit
from motoradapt.analyses.savings.analysis import AT_TARGETS, at_target
from motoradapt.models.keys import level_name
from motoradapt.reporting.layout import add_legend, entries_of, panel_rows, share
from motoradapt.reporting.page import Picture
from motoradapt.reporting.plotting import among
from motoradapt.reporting.style import DATA, SCHEDULE, colour, ink, line, room, scale


def learning_curves(view: View) -> Figure:
    """For each group: the exposures over one another, then each beside the models' expected curves."""
    found, curves, models, groups = view.found, view.found.curves, view.models, view.colours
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
                for model, k in models.items():
                    fitted = own[(own["source"] == model) & (own["exposure"] == number)].dropna(subset="mean")
                    axis.plot(fitted["trial"], fitted["mean"], label=model, **line(k))
                axis.set_title(f"Exposure {number}, with the models")
        together.set_title("Participants" if group == EVERYONE else view.name(group))
    for axis in panels[::columns]:
        axis.set_ylabel(view.quantity)
    for axis in panels[-columns:]:
        axis.set_xlabel(f"{found.details.step.capitalize()} of the exposure")
    for axis in panels:
        axis.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    add_legend(figure, entries_of(panels))
    return figure


def _band(axis: Axes, curve: pd.DataFrame, label: str | None, shade: str, marker: str, joined: bool = True) -> None:
    curve = curve.dropna(subset="mean")
    low, high = curve["mean"] - curve["sem"], curve["mean"] + curve["sem"]
    axis.fill_between(curve["trial"], low, high, color=shade, alpha=0.25, linewidth=0)
    axis.plot(curve["trial"], curve["mean"], marker=marker, ms=3 * scale(), lw=0.8 * joined, color=shade, label=label)


def rate_constants(view: View) -> Figure:
    """Each person's rate constant in both exposures: observed, and from each model's curve."""
    found, values = view.found, view.found.values
    members = values["participant"][values["condition"].isin(list(view.colours))].unique()
    chosen = among("participant", view.options.participant, members)
    table, numbers = found.matched[found.matched["participant"].isin(chosen)], found.matched["exposure"].unique()
    shades = {OBSERVED: DATA} | {name: colour(k) for name, k in view.models.items()}
    figure, axes = panel_rows(len(shades), 2.8, 6, narrowest=1.3)
    share(axes, "y")
    for (source, shade), axis in zip(shades.items(), axes, strict=True):
        own = table[table["source"] == source]
        rates = own.pivot(index="participant", columns="exposure", values="rate").reindex(columns=numbers).dropna()
        pairs = [[(0, first), (1, second)] for first, second in -rates.to_numpy()[:MOST_DOTS]]
        axis.add_collection(LineCollection(pairs, colors=shade, alpha=0.35, linewidths=0.8), False)
        axis.plot([0, 1] * len(pairs), [y for pair in pairs for _, y in pair], ".", color=shade, alpha=0.35)
        axis.plot([0, 1], -rates.median(), color=shade, lw=3, marker="o")
        bound = own[own["on_bound"]].head(MOST_DOTS)
        axis.plot(bound["exposure"] == numbers[1], -bound["rate"], "x", color=ink())
        axis.set(title=source, xlim=(-0.3, 1.3), xticks=[0, 1], xticklabels=numbers, xlabel="Exposure")
    axes[0].set(yscale="log", ylabel=f"−Rate constant, per {found.details.step} (higher is faster)")
    low, high = axes[0].get_ylim()
    axes[0].set_ylim(min(low, high / 3), max(high, low * 3))  # wide enough to hold two ticks
    axes[0].yaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:g}", minor_formatter="")
    return figure


def untrained_targets(view: View) -> Figure:
    figure, axes = panel_rows(2, 2.6, narrowest=3)
    found, groups = view.found, view.colours
    place = found.targets.columns[1]
    places, tests = found.targets[place].drop_duplicates().sort_values(), found.tests.set_index("measure")
    titles = with_unit("Change in the mean", view.unit), "Change in the variance (log ratio)"
    for name, title, axis in zip(AT_TARGETS, titles, axes, strict=True):
        axis.axhline(0, color=SCHEDULE, lw=0.8)
        for group, shade in groups.items():
            own = tests[tests["group"] == group].reindex([at_target(name, each) for each in places])
            margins = [own["mean"] - own["lower"], own["upper"] - own["mean"]]
            across = places if place == "angle" else [*map(level_name, places)]
            axis.errorbar(
                across, own["mean"], margins, fmt="o", ms=4, elinewidth=1, color=shade, label=view.name(group)
            )
        axis.set(ylabel=title, xlabel="Angle from the trained target (°)" if place == "angle" else "Target")
    add_legend(figure, entries_of(axes) if len(groups) > 1 else {})
    return figure


def pictures_of(view: View) -> Iterator[Picture]:
    found, caption = view.found, "Means over participants, with their standard errors."
    caption += " Models are run without noise, on the same trials." if len(found.fits) else ""
    yield picture("learning", learning_curves, view, caption)
    if len(found.matched) and found.matched["rate"].notna().any():
        caption = "Thick lines are medians, and a cross marks a rate on its bound. Thin lines are participants, "
        yield picture(
            "rate-constants", rate_constants, view, f"{caption}or the first {MOST_DOTS} where there are more."
        )
    if len(found.tests):
        yield measures_picture(view)
    if len(found.targets):
        caption = "From baseline to training, in the trained direction. Means with 95% intervals."
        yield picture("untrained-targets", untrained_targets, view, caption)
