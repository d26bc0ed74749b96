"""Recovery, confusion between models, power, and the ranking of paradigms."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter

from motoradapt.analyses.planning.power import Question
from motoradapt.reporting.layout import add_legend, add_title, columns_for, entries_of, new_figure, panel_rows
from motoradapt.reporting.style import SCHEDULE, colour, ink, line, room, styled

MOST_POINTS, MOST_PANELS = 400, 24


def left_out(table: pd.DataFrame) -> str:
    """What a caption must add where not every parameter has a panel."""
    count = table["parameter"].nunique()
    return f" The first {MOST_PANELS} of the {count} parameters are drawn." if count > MOST_PANELS else ""


def _title(figure: Figure, text: str) -> None:
    add_title(figure, f"{text} (simulated)")


@styled
def recovery_figure(estimates: pd.DataFrame) -> Figure:
    """Estimates against true values, for one model and paradigm. A parameter with one true value gets a histogram."""
    names = list(estimates["parameter"].unique())[:MOST_PANELS]
    kinds = list(estimates["fit"].unique())
    figure, axes = panel_rows(len(names), 2.3)
    for name, panel in zip(names, axes, strict=True):
        own = estimates[estimates["parameter"] == name].dropna(subset="estimate")
        varies, bins = own["true"].nunique() > 1, np.histogram_bin_edges(own["estimate"], 24)
        for i, kind in enumerate(kinds):
            rows = own[own["fit"] == kind]
            if varies:
                rows = rows.iloc[:: -(-len(rows) // MOST_POINTS) or 1]
                panel.plot(rows["true"], rows["estimate"], "o^"[i], color=colour(i), markersize=2.5, alpha=0.55)
            else:
                panel.hist(rows["estimate"], list(bins), color=colour(i), alpha=0.6)
        if varies:
            ends = [own["true"].min(), own["true"].max()]
            panel.plot(ends, ends, color=ink(), linewidth=1)
            panel.set(xlabel="True", ylabel="Estimate")
        else:
            panel.axvline(own["true"].mean(), color=ink(), linewidth=1)
            panel.set(xlabel="Estimate", ylabel="People")
        panel.set_title(name)
        panel.xaxis.set_major_locator(MaxNLocator(3))
    if len(kinds) > 1:
        handles = [Line2D([], [], color=colour(i), marker="o^"[i], linestyle="") for i in range(len(kinds))]
        add_legend(figure, dict(zip(kinds, handles, strict=True)))
    _title(figure, f"{estimates['model'].iloc[0]}, {estimates['paradigm'].iloc[0]}")
    return figure


@styled
def confusion_figure(confusion: pd.DataFrame) -> Figure:
    paradigms, count = confusion["paradigm"].unique(), confusion["true_model"].nunique()
    figure, axes = panel_rows(len(paradigms), 1.7 + 0.5 * count, 2, narrowest=2 + 0.6 * count)
    for paradigm, panel in zip(paradigms, axes, strict=True):
        own = confusion[confusion["paradigm"] == paradigm]
        matrix = own.pivot_table("share", "true_model", "chosen_model", dropna=False, sort=False)
        panel.pcolormesh(*[np.arange(count + 1) - 0.5] * 2, matrix.to_numpy(), cmap="Blues", vmin=0, vmax=1)
        for (row, column), value in np.ndenumerate(matrix.to_numpy()):
            shade = "white" if value > 0.6 else "black"
            panel.text(column, row, "" if np.isnan(value) else f"{value:.1%}", ha="center", va="center", color=shade)
        panel.set_xticks(range(count), matrix.columns, rotation=90 if count > 3 else 0)
        panel.set_yticks(range(count), matrix.index)
        panel.set(title=paradigm, xlabel="Chosen model", ylabel="True model", ylim=(count - 0.5, -0.5))
        panel.set_box_aspect(0.6 if room() > 7 else None)
    _title(figure, f"Share of participants for whom each model had the lowest {confusion['criterion'].iloc[0].upper()}")
    return figure


@styled
def power_figure(curve: pd.DataFrame, needed: pd.DataFrame, question: Question) -> Figure:
    figure, [[panel]] = new_figure(min(4.2, 0.75 * room()))
    for i, (paradigm, size) in enumerate(zip(needed["paradigm"], needed["participants"], strict=True)):
        own, style = curve[curve["paradigm"] == paradigm], line(i)
        panel.plot(own["participants"], own["power"], label=f"{paradigm}: {question.size(size)} needed", **style)
        panel.fill_between(own["participants"], own["lower"], own["upper"], color=style["color"], alpha=0.15, lw=0)
        if pd.notna(size):
            panel.plot([size, size], [0, question.target], color=style["color"], linewidth=0.7)
    panel.axhline(question.target, color=SCHEDULE, linewidth=0.7)
    ticks = [n for n in (3, 5, 10, 20, 30, 50, 100, 200, 500, 1000, 2000) if n <= question.most]
    panel.set(xscale="log", ylim=(0, 1.02), ylabel="Power", xlabel=question.people.capitalize())
    panel.set_xticks(ticks, list(map(str, ticks)))
    panel.xaxis.set_minor_formatter(NullFormatter())
    panel.yaxis.set_major_formatter(PercentFormatter(1))
    add_legend(figure, entries_of([panel]))
    _title(figure, f"Power to {question.text}")
    return figure


@styled
def ranking_figure(ranking: pd.DataFrame) -> Figure:
    names, paradigms = ranking["parameter"].unique()[:MOST_PANELS], list(ranking["paradigm"].unique())
    figure, axes = panel_rows(len(names), 0.9 + 0.3 * len(paradigms), narrowest=2.2)
    for i, (name, panel) in enumerate(zip(names, axes, strict=True)):
        own = ranking[ranking["parameter"] == name]
        colours = [colour(0) if rank == 1 else SCHEDULE for rank in own["rank"]]
        panel.barh(own["paradigm"].map(paradigms.index), own["rmse"], 0.6, xerr=1.96 * own["rmse_se"], color=colours)
        panel.set_yticks(range(len(paradigms)), paradigms if i % columns_for(len(names), narrowest=2.2) == 0 else [])
        panel.set(title=name, xlabel="Error (RMS)", ylim=(len(paradigms) - 0.5, -0.5))
        panel.xaxis.set_major_locator(MaxNLocator(3))
    _title(figure, "How well each paradigm determines each parameter")
    return figure
