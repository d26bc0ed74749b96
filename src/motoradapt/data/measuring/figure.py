"""Paths and force profiles at each stage of an experiment, and the measure that was taken from them."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from motoradapt.base.arrays import Floats
from motoradapt.base.errors import unknown
from motoradapt.base.numbers import counted
from motoradapt.data.measuring.measured import Measured
from motoradapt.data.measuring.table import MEANINGS
from motoradapt.reporting.layout import blank_figure, entries_of, shortened
from motoradapt.reporting.style import COLOURS, DATA, line, styled

MOST_STAGES = 6
MOST_LINES = 40
"""Single trials drawn in a panel. Means are of all trials."""


@styled
def draw_movements(measured: Measured, participant: str | None = None) -> Figure:
    """Everyone's movements, or one participant's. Each is turned so that its target lies straight up.

    Parameters
    ----------
    measured : Measured
        What `measure` returned.
    participant : str
        One person to draw (default: everyone).

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> ma.draw_movements(ma.measure("samples.csv")).savefig("movements.pdf")  # doctest: +SKIP
    """
    table = measured.table
    if participant is not None:
        if str(participant) not in set(table["participant"]):
            raise unknown("participant", participant, table["participant"].unique())
        table = table[table["participant"] == str(participant)]
    sides = _sides(table, measured)
    stages = _stages(table[table.index.isin(list(measured.movements))])
    figure = blank_figure(7.5)
    above, below = figure.subfigures(2, 1, squeeze=False, height_ratios=(2.5, 1))[:, 0]
    axes = above.subplots(2, max(len(stages), 1), squeeze=False, sharex="row", sharey="row", height_ratios=(1.3, 1))
    unit = measured.length_unit or "file's unit"
    for (title, trials), (upper, lower) in zip(stages, axes.T, strict=False):
        upper.set_title(title)
        _draw_paths(upper, measured, trials, sides)
        (_draw_forces if measured.profiles else _draw_speeds)(lower, measured, trials, sides)
    axes[0, 0].set(xlabel=f"Rightward ({unit})", ylabel=f"Forward ({unit})")
    axes[1, 0].set(xlabel="From peak speed (ms)")
    axes[1, 0].set(ylabel="Lateral force (N)" if measured.profiles else f"Speed ({unit} per s)")
    legend = entries_of(axes[1])
    above.legend(legend.values(), legend.keys(), loc="outside upper right", ncols=3)
    _draw_measure(below.subplots(), table, measured, sides)
    people = table["participant"].unique()
    who = f"Participant {people[0]}" if len(people) == 1 else counted(len(people), "participant")
    mirrored = "; those with the opposite perturbation are mirrored" if (sides < 0).any() else ""
    figure.suptitle(who + mirrored, x=0.01, ha="left")
    return figure


def _sides(table: pd.DataFrame, measured: Measured) -> pd.Series:
    """-1 on the trials of people who are mirrored, as counterbalanced groups would otherwise average to nothing."""
    pushes = [name for name in ("perturbation", "clamp_error") if name in table]
    if pushes:
        push = table[pushes].sum(axis=1)
        side = push.mask(push == 0).groupby(table["participant"]).transform("first")
    elif measured.measure == "similarity":
        side = table["response"].groupby(table["participant"]).transform("mean")
        side = side.mask(side.abs() < 0.1)
    else:
        return pd.Series(1.0, table.index)
    mixed = bool((side > 0).any() and (side < 0).any()) and measured.measure != "movement-time"
    return pd.Series(np.where((side < 0) & mixed, -1.0, 1.0), table.index)


def _stages(table: pd.DataFrame) -> list[tuple[str, list[int]]]:
    """The phases, or else the stretches of one perturbation, or else equal parts of the trials."""
    if "phase" in table and 1 < table["phase"].nunique() <= MOST_STAGES:
        phases = table.sort_values("trial", kind="stable").groupby("phase", sort=False)
        return [(shortened(str(name), 18, map(str, phases.groups)), list(rows.index)) for name, rows in phases]
    numbers = np.unique(table["trial"])
    parts = np.array_split(numbers, MOST_STAGES)
    if "perturbation" in table:
        sizes = table["perturbation"].abs().groupby(table["trial"]).median()
        changes = np.flatnonzero(np.diff(sizes)) + 1
        if 0 < len(changes) < MOST_STAGES:
            parts = np.split(numbers, changes)
    return [
        (
            f"Trials {part[0]}–{part[-1]}" if len(part) > 1 else f"Trial {part[0]}",
            list(table.index[table["trial"].isin(part)]),
        )
        for part in parts
        if len(part)
    ]


def _draw_some(axes: Axes, curves: list[Floats]) -> None:
    some = curves[:: len(curves) // MOST_LINES + 1]
    axes.add_collection(LineCollection(some, colors=DATA, alpha=0.25, linewidths=0.5, label="Single trials"))
    axes.autoscale_view()


def _draw_paths(axes: Axes, measured: Measured, trials: list[int], sides: pd.Series) -> None:
    paths = []
    for trial in trials:
        movement, aim = measured.movements[trial], np.radians(measured.aims[trial])
        moments = np.linspace(*movement.span, 50)
        x, y = (np.interp(moments, movement.time, component) for component in movement.path.T)
        right, forward = x * np.sin(aim) - y * np.cos(aim), x * np.cos(aim) + y * np.sin(aim)
        paths.append(np.column_stack([sides[trial] * right, forward]))
    mean = np.mean(paths, axis=0)
    # Without room to the sides, a channel's millimetre of give would fill the panel.
    axes.update_datalim([(side * 0.15 * mean[-1, 1], 0) for side in (-1, 1)])
    _draw_some(axes, paths)
    axes.plot(*mean.T, color=COLOURS[0])


def _draw_mean(axes: Axes, curves: list[Floats], label: str, index: int) -> None:
    """Over the time that at least half of the curves cover."""
    first, last = np.median([curve[[0, -1], 0] for curve in curves], axis=0)
    grid = np.linspace(first, last, 150)
    values = pd.DataFrame([np.interp(grid, curve[:, 0], curve[:, 1], left=np.nan, right=np.nan) for curve in curves])
    axes.plot(grid, values.mean(), label=label, **line(index))


def _near_movement(measured: Measured, trial: int, time: Floats, values: Floats) -> Floats:
    """A curve against milliseconds from peak speed, without the long waits that a record may hold."""
    movement = measured.movements[trial]
    first, last = np.array(movement.span) - movement.peak
    near = (time >= first - 0.1) & (time <= last + 0.1)
    return np.column_stack([1000 * time[near], values[near]])


def _draw_forces(axes: Axes, measured: Measured, trials: list[int], sides: pd.Series) -> None:
    profiles = {trial: measured.profiles[trial] for trial in trials if trial in measured.profiles}
    if not profiles:
        axes.text(0.5, 0.5, "No channel trials", transform=axes.transAxes, ha="center", color=DATA)
        return
    forces = [_near_movement(measured, k, p.time, sides[k] * p.force) for k, p in profiles.items()]
    _draw_some(axes, forces)
    _draw_mean(axes, forces, "Mean", 0)
    _draw_mean(axes, [_near_movement(measured, k, p.time, p.ideal) for k, p in profiles.items()], "Ideal force", 1)


def _draw_speeds(axes: Axes, measured: Measured, trials: list[int], sides: pd.Series) -> None:
    movements = {trial: measured.movements[trial] for trial in trials}
    speeds = [_near_movement(measured, k, m.time - m.peak, np.hypot(*m.velocity.T)) for k, m in movements.items()]
    _draw_some(axes, speeds)
    _draw_mean(axes, speeds, "Mean", 0)


def _draw_measure(axes: Axes, table: pd.DataFrame, measured: Measured, sides: pd.Series) -> None:
    values = table[measured.fitted] * sides
    units = {
        "similarity": "",
        "displacement": f" ({measured.length_unit or 'as in the file'})",
        "movement-time": " (ms)",
    }
    axes.plot(table["trial"], values, ".", color=DATA, alpha=0.3, markersize=3, rasterized=len(table) > 5000)
    means = values.groupby(table["trial"]).mean().dropna()
    axes.plot(means.index, means, color=COLOURS[0])
    axes.set(xlabel="Trial", title=MEANINGS[measured.measure].capitalize() + units.get(measured.measure, " (degrees)"))
