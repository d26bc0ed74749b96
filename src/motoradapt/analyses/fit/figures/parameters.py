"""Estimates across participants: their spread, their intervals, and which model each prefers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from motoradapt.analyses.fit.figures.view import View
from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.inference.fitting.averaging import EVERYONE
from motoradapt.inference.fitting.flags import Flag
from motoradapt.models.keys import Key
from motoradapt.reporting.layout import add_legend, add_title, new_figure, panel_rows, shortened
from motoradapt.reporting.style import SCHEDULE, ink, scale, small, styled

MOST_POINTS = 300
_MOST_NAMED = 24


def group_entries(view: View) -> dict[str, Any]:
    names = view.groups if len(view.groups) > 1 else ()
    marks = {name: Line2D([], [], linestyle="", markersize=4.5 * scale(), **view.group_style(name)) for name in names}
    return {view.group_label(name): mark for name, mark in marks.items()}


def _points(axes: Axes, place: float, values: Floats, style: Mapping[str, Any], hollow: Bools, across: bool) -> None:
    """Jittered the same way every time."""
    finite = np.flatnonzero(np.isfinite(values))
    shown = finite[:: -(-len(finite) // MOST_POINTS) or 1]
    jitter = place + 0.5 * ((np.arange(len(shown)) * 0.618 + 0.5) % 1 - 0.5)
    look: dict[str, Any] = {
        "linestyle": "",
        "markersize": 3.2 * scale(),
        "markeredgewidth": 0.6 * scale(),
        "alpha": 0.6,
    }
    for chosen, face in ((~hollow[shown], style["color"]), (hollow[shown], "none")):
        if chosen.any():
            points = (jitter[chosen], values[shown][chosen])[:: -1 if across else 1]
            axes.plot(*points, markerfacecolor=face, **look, **style)


def _estimate(view: View, label: str, name: str, group: str, people: Ints) -> Floats:
    """The group's estimate and 95% interval, as in the tables. Of other people, only their plain mean is known."""
    rows = view.record.rows("estimates", label).query("parameter == @name").set_index("group")
    own = [each for each in (group, "") if each in rows.index and view.is_whole(group)]
    if own:
        found = rows[["estimate", "lower", "upper"]].loc[own[0]].to_numpy(dtype=float)
    else:
        found = np.array([view.record.rows("fits", label)[name].iloc[people].mean(), np.nan, np.nan])
    # A mean cannot lie beyond the bounds, though a few people's t interval may reach far past them.
    return np.asarray(np.clip(found, *view.record.models[label].quantity(name).bounds))


def _is_shared(view: View, label: str, name: str) -> bool:
    """Whether it has one value for all the groups, and so is drawn once."""
    groups = view.record.rows("estimates", label).query("parameter == @name")["group"]
    return len(view.groups) > 1 and list(groups) == [""] and view.record.rows("fits", label)[name].nunique() == 1


def parameter_names(view: View, label: str) -> dict[str, list[Key]]:
    """Each parameter of learning, with its levels."""
    keys = [view.record.models[label].quantity(name).key for name in view.record.learning(label)]
    return {key.name: [other for other in keys if other.name == key.name] for key in keys}


def draw_parameter(axes: Axes, view: View, label: str, keys: Sequence[Key]) -> None:
    """At each level, each group's people beside its estimate and interval."""
    fits, middles, place = view.record.rows("fits", label), [], 0.0
    for key in keys:
        name = str(key)
        values = fits[name].to_numpy(dtype=float)
        hollow = fits["participant"].isin(view.record.flagged(label, Flag.UNDETERMINED, name))
        hollow |= fits.get("in_population", 1) < 0.5
        groups = {group: people for group, people in view.groups.items() if np.isfinite(values[people]).any()}
        if is_shared := _is_shared(view, label, name):
            groups = dict([next(iter(groups.items()))])
        middles.append(place + max(len(groups) - 1, 0) / 2)
        for group, people in groups.items():
            style = view.group_style(group) | ({"color": ink(), "marker": "o"} if is_shared else {})
            if has_points := len(np.unique(values[people])) > 1:
                _points(axes, place, values[people], style, hollow.to_numpy()[people], across=False)
            estimate, lower, upper = _estimate(view, label, name, group, people)
            shade = ink() if has_points else style["color"]
            axes.plot(
                [place, place], [lower, upper], color=shade, linewidth=1.3 * scale(), solid_capstyle="butt", zorder=3
            )
            face = "none" if hollow.iloc[people].all() else shade
            mark = {"marker": "_", "markersize": 9 * scale()} if has_points else {"markersize": 4.5 * scale()}
            axes.plot(
                place,
                estimate,
                markerfacecolor=face,
                markeredgewidth=1.2 * scale(),
                zorder=3,
                **style | mark | {"color": shade},
            )
            place += 1
        place += 0.6 * (len(groups) != 1)
    levels = [view.level_label(label, str(key)) for key in keys if key.level is not None]
    axes.set_xticks(middles[: len(levels)], levels)
    axes.set(
        ylabel=view.parameter_label(label, keys[0].name), xlim=(-0.7, max(place - 0.6 * (len(groups) != 1), 1) - 0.3)
    )
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    axes.ticklabel_format(axis="y", useOffset=False)


def parameter_width(view: View, label: str) -> float:
    """The inches of a page that each parameter's panel needs."""
    levels = max(map(len, parameter_names(view, label).values()))
    return min(4.0, 1.05 + levels * max(0.16 * len(view.groups), 0.45 if levels > 1 else 0))


@styled
def parameters_figure(view: View, label: str) -> Figure:
    names = parameter_names(view, label)
    figure, grid = panel_rows(len(names), 1.9, 6, narrowest=parameter_width(view, label))
    for axes, keys in zip(grid, names.values(), strict=True):
        draw_parameter(axes, view, label, keys)
    add_title(figure, label)
    if not all(_is_shared(view, label, name) for name in view.record.learning(label)):
        add_legend(figure, group_entries(view))
    return figure


@styled
def comparison_figure(view: View, aic: pd.DataFrame) -> Figure:
    """Each participant's AIC under each model, less that under the best of them. `aic` has a column per model."""
    best = str(aic.iloc[view.people].dropna().sum().idxmin())
    rivals, count = [str(label) for label in aic if label != best], len(view.groups)
    figure, ((axes,),) = new_figure(1.0 + len(rivals) * (0.3 + 0.25 * count))
    axes.axvline(0, color=SCHEDULE, linewidth=scale())
    for row, label in enumerate(rivals):
        for i, (group, people) in enumerate(view.groups.items()):
            values, place = (aic[label] - aic[best]).to_numpy()[people], row * (count + 0.5) + i
            style = view.group_style(group) | ({} if view.has_groups else {"color": view.model_style(label)["color"]})
            _points(axes, place, values, style, np.zeros(len(values), dtype=bool), across=True)
            low, median, high = pd.Series(values).quantile([0.25, 0.5, 0.75])
            box = [low, high, np.nan, median, median], place + np.array([0, 0, np.nan, -0.32, 0.32])
            axes.plot(*box, color=ink(), linewidth=1.3 * scale())
    names = [shortened(name, 24, rivals) for name in rivals]
    axes.set_yticks(np.arange(len(rivals)) * (count + 0.5) + (count - 1) / 2, names)
    axes.set(ylim=(len(rivals) * (count + 0.5) - 0.9, -0.6), xlabel=f"AIC minus that of {best} (above 0 favours it)")
    add_legend(figure, group_entries(view))
    return figure


@styled
def intervals_figure(view: View, label: str, names: Sequence[str]) -> Figure:
    """A panel per parameter, with each group's people in order of their estimate. An arrowhead marks an open side."""
    ids = np.array(view.study.participants)
    group_of = {who: i for i, people in enumerate(view.groups.values()) for who in ids[people]}
    table = view.record.rows("intervals", label)
    table = table.assign(group=table["participant"].map(group_of)).dropna(subset="group")
    is_named = len(view.people) <= _MOST_NAMED and list(view.groups) != list(ids)
    figure, grid = panel_rows(len(names), 2.0, narrowest=np.clip(0.9 + 0.14 * len(view.people), 1.6, 4.2))
    for axes, name in zip(grid, names, strict=True):
        own = table[table["parameter"] == name].sort_values(["group", "estimate"])
        own = own.iloc[:: -(-len(own) // MOST_POINTS) or 1]
        values = own[["estimate", "lower", "upper"]].to_numpy(dtype=float)
        finite = np.append(values[np.isfinite(values)], [] if np.isfinite(values).any() else [0])
        estimate, lower, upper = np.clip(values, finite.min(), finite.max()).T
        place, size = np.arange(len(own)), scale()
        for i, group in enumerate(view.groups):
            here, style = (own["group"] == i).to_numpy(), view.group_style(group)
            style |= {"color": view.model_style(label)["color"]} if group == EVERYONE else {}
            axes.vlines(place[here], lower[here], upper[here], color=style["color"], alpha=0.55, linewidth=1.2 * size)
            axes.plot(place[here], estimate[here], linestyle="", markersize=3 * size, **style)
        for end, side, marker in ((lower, "lower_open", "v"), (upper, "upper_open", "^")):
            axes.plot(place[own[side]], end[own[side]], marker, color=ink(), markersize=2.5 * size)
        labels = [shortened(who, 12, own["participant"]) for who in own["participant"]] if is_named else []
        axes.set_xticks(place[: len(labels)], labels)
        axes.tick_params(axis="x", labelsize=small())
        axes.set(ylabel=view.parameter_label(label, name), xlim=(-0.6, max(len(own), 1) - 0.4))
        axes.set_xlabel(view.record.mode.unit.capitalize())
        axes.ticklabel_format(axis="y", useOffset=False)
    add_title(figure, label)
    add_legend(figure, group_entries(view))
    return figure
