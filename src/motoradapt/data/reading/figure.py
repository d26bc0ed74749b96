"""What was understood of a lab's files, drawn so that a wrong sign or a missed clamp shows at a glance."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from motoradapt.base.numbers import counted
from motoradapt.data.reading.data import Data
from motoradapt.data.reading.summary import schedule_keys
from motoradapt.data.trial_table import drive_of
from motoradapt.reporting.layout import entries_of, new_figure, shortened
from motoradapt.reporting.style import COLOURS, DATA, SHADE_NAMES, SHADES, styled

_MOST_SCHEDULES, _MOST_POINTS, _MOST_PEOPLE = 3, 20_000, 200
_REPORTS = {"aim": COLOURS[2], "felt": COLOURS[3]}
_KINDS = {
    "no perturbation": "#DCE6EE",
    "positive": COLOURS[5],
    "negative": COLOURS[4],
    "clamp": "#9A9A9A",
    "no feedback": "#F0E442",
    "missing response": "#000000",
}


@styled
def draw_understood(data: Data) -> Figure:
    """The commonest schedules with their people's responses, and below them every participant's trials."""
    table = data.table
    person = pd.factorize(table["participant"])[0]
    keys = schedule_keys(table)
    common = pd.Series(keys).value_counts()
    shown = common.index[:_MOST_SCHEDULES]
    figure, axes = new_figure(2.2 * len(shown) + 2.8, len(shown) + 1, sharex=True)
    for i, schedule in enumerate(shown):
        _draw_schedule(axes[i, 0], table[(keys == schedule)[person]], data.reports)
        which = f"Schedule {i + 1} of {len(common):,}" if len(common) > 1 else "One schedule"
        axes[i, 0].set_title(f"{which}: {counted(int(common[schedule]), 'participant')}")
    entries = entries_of(axes[:-1, 0])
    figure.legend(
        entries.values(),
        entries,
        loc="outside upper left",
        ncols=7 if len(entries) < 7 else 4,
        columnspacing=1.2,
        handlelength=1.4,
    )
    _draw_people(axes[-1, 0], table[person < _MOST_PEOPLE], len(keys))
    axes[-1, 0].set_xlabel(data.step.capitalize() + (" (simulated data)" if data.simulated else ""))
    return figure


def _draw_schedule(ax: Axes, rows: pd.DataFrame, reports: list[str]) -> None:
    one = rows[rows["participant"] == rows["participant"].iloc[0]]
    edges = np.append(one["trial"], one["trial"].iloc[-1] + 1) - 0.5
    shown = np.where(one["feedback"] == "none", np.nan, drive_of(one))
    for kind, name in SHADE_NAMES.items():
        if (one["feedback"] == kind).any():
            marked, height = (one["feedback"] == kind).astype(float), ax.get_xaxis_transform()
            ax.stairs(marked, edges, fill=True, color=SHADES[kind], label=name, transform=height, lw=0, zorder=0)
    points = rows.sample(min(len(rows), _MOST_POINTS), random_state=0)
    ax.plot(points["trial"], points["response"], ".", color=DATA, ms=2, mew=0, alpha=0.4, rasterized=True)
    median = rows.groupby("trial")["response"].median().dropna()
    ax.plot(median.index, median, color=COLOURS[0], linewidth=1, label="median response")
    usual = np.append(rows["response"].quantile([0.01, 0.99]), shown)
    for role, colour in [(role, colour) for role, colour in _REPORTS.items() if role in reports]:
        median = rows.groupby("trial")[role].median().dropna()
        ax.plot(median.index, median, ".", color=colour, ms=3.5, mew=0, label=f"median {role}")
        usual = np.append(usual, median)
    if "aiming" in reports and (one["aiming"] == 0).any():
        held, height = 0.04 * (one["aiming"] == 0), ax.get_xaxis_transform()
        ax.stairs(held, edges, fill=True, color=_REPORTS["aim"], label="aim withheld", transform=height, lw=0)
    ax.stairs(shown, edges, baseline=None, color=COLOURS[1], linewidth=1.5, zorder=3, label="perturbation or clamp")
    if "break_before" in one and one["break_before"].any():
        breaks = one["trial"][one["break_before"]] - 0.5
        ax.plot(breaks, [1] * len(breaks), "kv", ms=4, transform=ax.get_xaxis_transform(), clip_on=False, label="break")
    low, high = np.nanmin(np.append(usual, 0)), np.nanmax(np.append(usual, 0))
    margin = 0.15 * (high - low) or 1
    ax.set(ylim=(low - margin, high + margin), xlim=(edges[0], edges[-1]), ylabel="Response")
    beyond = int(((rows["response"] < low - margin) | (rows["response"] > high + margin)).sum())
    if beyond:
        ax.set_title(f"{counted(beyond, 'response')} beyond the axis", loc="right", color=DATA, fontsize=8)


def _draw_people(ax: Axes, table: pd.DataFrame, total: int) -> None:
    person, names = pd.factorize(table["participant"])
    marks = [table["feedback"] == "none", table["feedback"] == "clamp"]
    kind = np.select([*marks, table["perturbation"] < 0, table["perturbation"] > 0], [4, 3, 2, 1], 0)
    # Missing responses take half of a person's strip, so that the schedule still shows where most are missing.
    strips = np.stack([kind, np.where(table["response"].isna(), 5, kind)])
    trial = table["trial"].to_numpy()
    colours = ListedColormap(list(_KINDS.values()))
    for i in range(len(names)):
        own = person == i
        strip, extent = strips[:, own], (trial[own][0] - 0.5, trial[own][-1] + 0.5, i + 0.5, i - 0.5)
        ax.imshow(strip, colours, vmin=-0.5, vmax=5.5, extent=extent, aspect="auto", interpolation="nearest")
    ax.set(xlim=(table["trial"].min() - 0.5, table["trial"].max() + 0.5), ylim=(len(names) - 0.5, -0.5))
    ticks = range(0, len(names), -(-len(names) // 12))
    ax.set_yticks(ticks, [shortened(names[i], 20, names) for i in ticks])
    ax.set_title("Every participant" if total == len(names) else f"The first {len(names)} of {total:,} participants")
    present = [Patch(color=colour, label=name) for k, (name, colour) in enumerate(_KINDS.items()) if k in strips]
    ax.legend(handles=present, loc="lower right", bbox_to_anchor=(1, 0.98), ncols=6, fontsize=8, columnspacing=1)
