"""The panels that figures of behaviour are made of."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from motoradapt.analyses.behaviour.design import EVERYONE
from motoradapt.analyses.behaviour.facts import OBSERVED, Details, Kind, Measure
from motoradapt.analyses.quantities import with_unit
from motoradapt.base.arrays import evenly
from motoradapt.reporting.analysis import Analysed
from motoradapt.reporting.layout import draw_breaks, shortened, text_width
from motoradapt.reporting.options import ViewOptions
from motoradapt.reporting.plotting import among
from motoradapt.reporting.style import COLOURS, DASHES, MARKERS, SCHEDULE, colour, ink, scale, sheet, small
from motoradapt.reporting.typesetting.digits import ALPHA

MOST_DOTS = 300
_WINDOW = "#80808026"
_KINDS = {"clamped": ("clamp", "#B0B0B0"), "dark": ("no feedback", "#303030")}
Entries = dict[str, Any]


@dataclass(frozen=True, eq=False)
class View:
    """What a figure shows. A condition or a model keeps its look whatever else is chosen."""

    found: Analysed[Details]
    options: ViewOptions

    @property
    def details(self) -> Details:
        return self.found.details

    @cached_property
    def colours(self) -> dict[str, Any]:
        """Of the conditions that are shown. A group's name chooses all of its own."""
        conditions = self.details.conditions
        groups = {name: levels.get("group", name) for name, levels in conditions.items()}
        chosen = among("group", self.options.group, dict.fromkeys([*groups.values(), *conditions]))
        known = list(conditions)
        return {
            name: colour(known.index(name))
            for wanted in chosen
            for name in conditions
            if wanted in (name, groups[name])
        }

    def name(self, condition: str) -> str:
        renamed, conditions = self.options.rename, self.details.conditions
        among("group", list(renamed), conditions)
        return shortened(renamed.get(condition, condition), among=[renamed.get(each, each) for each in conditions])

    @cached_property
    def models(self) -> dict[str, int]:
        """Those that are shown, each with its number."""
        known = list(self.found.fits["model"].unique()) if len(self.found.fits) else []
        return {name: known.index(name) for name in among("model", self.options.model, known)}

    @property
    def unit(self) -> str:
        return self.details.unit if self.options.unit is None else self.options.unit

    @property
    def quantity(self) -> str:
        return with_unit(self.options.quantity or self.details.quantity, self.unit)

    def entries(self, conditions: Mapping[str, Any], of_models: Entries) -> Entries:
        return {self.name(name): Patch(color=own) for name, own in conditions.items() if name != EVERYONE} | of_models

    def model_lines(self) -> Entries:
        return {name: Line2D([], [], color=ink(), linestyle=dashes(k)) for name, k in self.models.items()}


def dashes(model: int) -> Any:
    return DASHES[1 + model % (len(DASHES) - 1)]


def _binned(curve: pd.DataFrame, size: int) -> pd.DataFrame:
    curve = curve.dropna(subset="mean")[["trial", "mean"]]
    return curve.groupby((curve["trial"] - 1) // size).mean()


def _people_in_bins(view: View, condition: str, curve: pd.DataFrame) -> pd.DataFrame:
    """The mean and standard error are across people, each of whom is first averaged within the bin."""
    trials, size = view.found.trials[view.found.trials["group"] == condition], view.options.bin
    people = trials.groupby([(trials["trial"] - 1) // size, "person"])["value"].mean().groupby(level=0)
    return _binned(curve, size).assign(mean=people.mean(), sem=people.sem())


def draw_band(axes: Axes, curve: pd.DataFrame, shade: Any) -> None:
    curve = curve.dropna(subset="mean").reset_index(drop=True)
    # The line joins sparse probes, but does not cross a block without any.
    steps = curve["trial"].diff()
    curve = curve.reindex([*curve.index, *(curve.index[steps > 10 * steps.median()] - 0.5)]).sort_index()
    axes.fill_between(
        curve["trial"], curve["mean"] - curve["sem"], curve["mean"] + curve["sem"], color=shade, alpha=0.22, linewidth=0
    )
    axes.plot(curve["trial"], curve["mean"], color=shade, linewidth=0.9 * scale())


def draw_curves(axes: Axes, view: View, conditions: Mapping[str, Any], with_models: bool = True) -> Entries:
    """Mean curves, with the windows shaded. Clusters are bars below, and clamped or dark trials a strip above."""
    table, details = view.found.curves, view.details
    table, across = table[table["group"].isin(list(conditions))], axes.get_xaxis_transform()
    if details.measures[0].has_zero:
        axes.axhline(0, color=SCHEDULE, linewidth=0.6 * scale())
    for (source, name), curve in table.groupby(["source", "group"], sort=False):
        if source == OBSERVED:
            draw_band(
                axes, _people_in_bins(view, str(name), curve) if view.options.bin > 1 else curve, conditions[str(name)]
            )
        elif source in view.models and with_models:
            shade = conditions[str(name)] if len(conditions) > 1 else ink()
            curve = _binned(curve, view.options.bin)
            axes.plot(
                curve["trial"],
                curve["mean"],
                color=shade,
                linestyle=dashes(view.models[str(source)]),
                linewidth=1.1 * scale(),
                zorder=3,
            )
    schedule, entries = (
        table[table["source"] == OBSERVED].groupby("trial"),
        view.entries(conditions, view.model_lines()),
    )
    sizes, shares = schedule["perturbation"].agg(["min", "max"]), schedule[list(_KINDS)].min()
    if (
        sizes["max"].abs().max() > 0
        and np.allclose(sizes["min"], sizes["max"], equal_nan=True)
        and details.unit != "as recorded"
    ):
        (entries["perturbation"],) = axes.plot(
            sizes["max"], drawstyle="steps-mid", color=SCHEDULE, linewidth=0.7 * scale(), zorder=1
        )
    for kind, (words, shade) in _KINDS.items():
        if len(trials := shares.index[shares[kind] > 0.5]):
            axes.broken_barh(_stretches(trials.to_numpy()), (0.98, 0.02), transform=across, color=shade, linewidth=0)
            entries[words] = Line2D([], [], color=shade, linewidth=3 * scale())
    if "break" in table and len(places := shares.index[schedule["break"].min() > 0.5]):
        entries["break"] = draw_breaks(axes, places.to_numpy())
    axes.set(xlim=(shares.index[0] - 0.5, shares.index[-1] + 0.5), ylabel=view.quantity)
    origin = " from the onset" if details.is_from_onset else " of the session" * ("session" in details.within)
    axes.set_xlabel(details.step.capitalize() + origin + f" (bins of {view.options.bin})" * (view.options.bin > 1))
    axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    _draw_windows(axes, view.found.windows)
    _draw_clusters(axes, view, conditions)
    return entries


def _stretches(trials: Any) -> list[tuple[float, float]]:
    return [(own[0] - 0.5, len(own)) for own in np.split(trials, np.flatnonzero(np.diff(trials) > 1) + 1)]


def _draw_windows(axes: Axes, windows: pd.DataFrame) -> None:
    """A name that would run into another goes on a higher line."""
    (left, right), ends = axes.get_xlim(), list[float]()
    per_inch = (right - left) / (0.8 * sheet().width)
    for name, start, stop in windows.sort_values("start")[["measure", "start", "stop"]].to_numpy():
        axes.axvspan(start - 0.42, stop + 0.42, color=_WINDOW, linewidth=0, zorder=0)
        words = shortened(name, 20, windows["measure"]).replace("_", " ")
        half = 0.55 * text_width(words, small()) * per_inch
        middle = float(np.clip((start + stop) / 2, left + half, right - half))
        line = next((k for k, end in enumerate(ends) if end < middle - half), len(ends))
        ends[line : line + 1] = [middle + half]
        axes.annotate(
            words,
            (middle, 1),
            (0, 2 + 1.15 * line * small()),
            ("data", "axes fraction"),
            "offset points",
            ha="center",
            va="bottom",
            fontsize=small(),
        )


def _draw_clusters(axes: Axes, view: View, conditions: Mapping[str, Any]) -> None:
    """Each bar has the colours of its two curves."""
    table = view.found.clusters
    if table.empty:
        return
    sides = ["first_condition", "second_condition"]
    table = table[(table["p_adjusted"] < ALPHA) & table[sides].isin(list(conditions)).all(axis=1)]
    if table.empty:
        return
    pairs, (low, high) = table.groupby(sides, sort=False), axes.get_ylim()
    height = 0.018 * (high - low)
    for k, (names, own) in enumerate(pairs):
        spans = list(zip(own["start"] - 0.5, own["stop"] - own["start"] + 1, strict=True))
        for i, name in enumerate(names):
            axes.broken_barh(spans, (low - (3 * k + i + 1) * height, height), color=conditions[str(name)], linewidth=0)
    axes.set_ylim(low - 3 * len(pairs) * height, high)


def draw_measure(axes: Axes, view: View, measure: Measure) -> Entries:
    """Each person's value, and each condition's mean with its 95% interval. A line joins one person's values."""
    values, tests, conditions = view.found.values, view.found.tests, view.colours
    values = values[(values["measure"] == measure.name) & values["condition"].isin(list(conditions))]
    tests = (
        tests[(tests["measure"] == measure.name) & (tests["factor"] == "")].set_index("group").reindex(list(conditions))
    )
    people = (
        values[values["source"] == OBSERVED]
        .groupby(["person", "condition"], sort=False)["value"]
        .mean()
        .unstack(sort=False)
    )
    people = people.iloc[evenly(len(people), MOST_DOTS)].reindex(columns=list(conditions))
    places = np.arange(len(conditions))
    # The golden ratio spreads any run of people evenly, and owes nothing to their values.
    across = places - 0.32 + 0.3 * (np.arange(len(people))[:, None] * 0.618 % 1)
    joins = np.dstack([across, people.to_numpy()])
    axes.add_collection(LineCollection(list(joins), colors=SCHEDULE, linewidths=0.4 * scale(), alpha=0.5), False)
    hollow = people.index.isin(values["person"][values["on_bound"]] if "on_bound" in values else [])
    for k, (name, shade) in enumerate(conditions.items()):
        look: dict[str, Any] = {"color": shade, "alpha": 0.65, "markersize": 3 * scale()}
        axes.plot(across[~hollow, k], people[name][~hollow], "o", markeredgewidth=0, **look)
        if hollow.any():
            axes.plot(across[hollow, k], people[name][hollow], "o", markerfacecolor="none", **look)
    margins = [tests["mean"] - tests["lower"], tests["upper"] - tests["mean"]]
    axes.errorbar(
        places + 0.13, tests["mean"], margins, fmt="o", color=ink(), markersize=3.5 * scale(), elinewidth=scale()
    )
    entries: Entries = {}
    fitted = values.groupby(["source", "condition", "person"])["value"].mean().groupby(["source", "condition"]).mean()
    for i, (model, k) in enumerate(view.models.items()):
        if model in fitted:
            style: dict[str, Any] = {
                "color": ink(),
                "markerfacecolor": "none",
                "markersize": 3.5 * scale(),
                "markeredgewidth": 0.7 * scale(),
            }
            beside = places + 0.27 + 0.25 * i / len(view.models)
            (entries[model],) = axes.plot(beside, fitted[model].reindex(list(conditions)), MARKERS[1 + k % 9], **style)
    if measure.has_zero:
        axes.axhline(0, color=SCHEDULE, linewidth=0.6 * scale(), zorder=0)
    names = ["" if name == EVERYONE else view.name(name) for name in conditions]
    is_crowded = max(text_width(name) for name in names) * len(names) > 0.72 * measure_width(view) * scale()
    # Crowded names go to the legend, as long as colours can tell them apart.
    if is_crowded and len(names) <= len(COLOURS):
        entries, names = view.entries(conditions, entries), [""] * len(names)
    axes.set_xticks(places, names, rotation=90 * is_crowded)
    axes.set(title=shortened(measure.title), xlim=(-0.6, len(conditions) - 0.4), ylabel=_measure_label(view, measure))
    axes.tick_params(bottom=any(names))
    return entries


def measure_width(view: View) -> float:
    """Inches of a page."""
    return max(1.45, 0.5 + 0.32 * len(view.colours))


def _measure_label(view: View, measure: Measure) -> str:
    if measure.has_unit:
        return {"mean": "", "median": "Median: ", "sd": "SD: "}[view.details.statistic] + view.quantity
    per_step = f"Per {view.details.step}" * (measure.name in ("savings_rate", "savings_slope"))
    return "Change per unit of error" if measure.kind == Kind.SLOPE else per_step


def draw_changes(axes: Axes, changes: pd.DataFrame, colours: Mapping[str, Any], models: Mapping[str, Any]) -> None:
    """The mean change against the error, from one kind of rows of `changes`. `models` holds each one's line style."""
    for line in (axes.axhline, axes.axvline):
        line(0, color=SCHEDULE, linewidth=0.6 * scale(), zorder=0)
    for (source, name), own in changes[changes["group"].isin(list(colours))].groupby(["source", "group"], sort=False):
        shade = colours[str(name)]
        if source == OBSERVED:
            axes.errorbar(
                own["error"],
                own["mean"],
                own["sem"],
                fmt="o" if models else "o-",
                color=shade,
                markersize=3.5 * scale(),
                linewidth=0.9 * scale(),
            )
        elif source in models:
            style = models[str(source)] | ({"color": shade} if len(colours) > 1 else {})
            axes.plot(own["error"], own["mean"], linewidth=1.1 * scale(), marker="_" if len(own) == 1 else "", **style)
