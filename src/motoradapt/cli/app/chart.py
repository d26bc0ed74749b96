"""Curves by trial as plain geometry, for the page to draw at once and to drag windows on."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from motoradapt.base.arrays import evenly
from motoradapt.reporting.style import COLOURS, SCHEDULE

WIDTH, HEIGHT = 1000, 300
_MOST_POINTS = 2000


@dataclass(frozen=True)
class Line:
    label: str
    colour: str
    path: str
    is_dotted: bool


@dataclass(frozen=True)
class Chart:
    """It spans trials `first` to `last`. Ticks are pairs of a place and its text."""

    first: int
    last: int
    lines: list[Line]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]

    def x(self, trial: float) -> float:
        return (trial - self.first + 0.5) / (self.last - self.first + 1) * WIDTH


def _ticks(low: float, high: float, least: float = 0) -> list[float]:
    power = 10 ** np.floor(np.log10((high - low) / 6))
    step = max(least, next(power * k for k in (1, 2, 5, 10) if (high - low) / (power * k) <= 8))
    return [float(k * step) for k in range(int(np.ceil(low / step)), int(np.floor(high / step)) + 1)]


def chart_of(curves: Mapping[str, "pd.Series[float]"], perturbation: "pd.Series[float]", dotted: bool = False) -> Chart:
    """Each series is by trial."""
    everything = pd.concat([*curves.values(), perturbation])
    low, high = min(everything.min(), 0), max(everything.max(), 0)
    margin = 0.06 * (high - low) if high > low else 1
    low, high = (low - margin, high + margin) if np.isfinite(margin + low + high) else (-1, 1)
    chart, order = Chart(int(everything.index.min()), int(everything.index.max()), [], [], []), list(curves)

    def y(value: float) -> float:
        return (high - value) / (high - low) * HEIGHT

    def path(series: "pd.Series[float]", mark: str) -> str:
        own = series.dropna()
        own = own.iloc[evenly(len(own), _MOST_POINTS)]
        points = (f"{chart.x(trial):.1f},{y(value):.1f}" for trial, value in zip(own.index, own, strict=True))
        return "".join(f"M{point}{mark}" for point in points) if mark else "M" * bool(len(own)) + "L".join(points)

    if perturbation.notna().any():
        chart.lines.append(Line("perturbation", SCHEDULE, path(perturbation, "h0"), True))
    for name, series in curves.items():
        chart.lines.append(Line(name, COLOURS[order.index(name) % len(COLOURS)], path(series, "h0" * dotted), dotted))
    chart.x_ticks.extend((chart.x(each), f"{each:g}") for each in _ticks(chart.first - 0.5, chart.last + 0.5, 1))
    chart.y_ticks.extend((y(each), f"{each:.4g}".replace("-", "−")) for each in _ticks(low, high))
    return chart
