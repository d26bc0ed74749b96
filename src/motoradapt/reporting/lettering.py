"""Make a figure's text fit the size that was asked for, and find any that still does not."""

import textwrap
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, pairwise

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator, MaxNLocator, ScalarFormatter

from motoradapt.reporting.files import style_of
from motoradapt.reporting.layout import grow
from motoradapt.reporting.options import SMALLEST_TYPE
from motoradapt.reporting.style import sheet

_PASSES = 6
"""Each change moves the panels, which may call for another."""
_UNBROKEN = "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}"
_GAP = 2.0
"""Points between neighbouring tick labels."""


def fit_text(figure: Figure) -> None:
    """Wrap titles and labels to their panels, and turn or thin out crowded ticks."""
    chosen = sheet()
    panels = chosen.used if chosen.given else figure.axes
    for axes in panels:
        for axis in (axes.xaxis, axes.yaxis):
            # Otherwise the number of ticks follows the style that holds when the figure is shown.
            axis.set_tick_params(labelsize=axis.majorTicks[0].label1.get_fontsize())
            if isinstance(axis.get_major_formatter(), ScalarFormatter):
                # Numbers are not a user's text, and a logarithmic scale set later needs its exponents.
                for tick in axis.majorTicks:
                    tick.label1.set_parse_math(True)
    wrap = partial(_wrap, unwrapped={})
    for _ in range(_PASSES):
        _lay_out(figure, panels_only=True)
        before = _lettered_height(figure, panels)
        changed = [wrap(title, 0.97 * figure.bbox.width) for title in figure.texts if not chosen.given]
        for axes in panels:
            box = axes.bbox
            changed += [wrap(title, box.width) for title in _titles(axes)]
            changed += [wrap(axes.xaxis.label, box.width), wrap(axes.yaxis.label, 1.1 * box.height)]
            changed += [_spread(axes.xaxis), _spread(axes.yaxis)]
        if not any(changed):
            return
        if not chosen.given:
            grow(figure, max(0.0, _lettered_height(figure, panels) - before) / figure.dpi)


def _lay_out(figure: Figure, panels_only: bool = False) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s)Glyph .* missing from|constrained_layout not applied")
        if not (panels_only and (engine := figure.get_layout_engine())):
            figure.draw_without_rendering()
            return
        engine.execute(figure)
        for axes in figure.axes:
            axes.apply_aspect()
            for axis in (axes.xaxis, axes.yaxis):
                axis.get_ticklabels()  # this chooses the ticks for the new size


def _titles(axes: Axes) -> list[Text]:
    """Matplotlib names only the central one of the three."""
    return [child for child in axes.get_children() if isinstance(child, Text) and child not in axes.texts]


def _lettered_height(figure: Figure, panels: Sequence[Axes]) -> float:
    """Of the text above and below each row of panels."""
    rows: dict[int, float] = {}
    for axes in panels:
        layers = (_titles(axes), _tick_labels(axes.xaxis), [axes.xaxis.label])
        height = sum(max((t.get_window_extent().height for t in layer if t.get_text()), default=0) for layer in layers)
        rows[round(axes.bbox.y0)] = max(height, rows.get(round(axes.bbox.y0), 0))
    return sum(rows.values()) + sum(title.get_window_extent().height for title in figure.texts)


def _wrap(text: Text, most: float, unwrapped: dict[Text, str]) -> bool:
    """Words are broken only across the page, where a long name would otherwise run into the next panel."""
    before, is_upright = text.get_text(), text.get_rotation() == 90
    words = unwrapped.setdefault(text, before).replace(" = ", _UNBROKEN)
    for letters in range(max(map(len, before.split("\n"))) - 1, 5, -1):
        box = text.get_window_extent()
        if (box.height if is_upright else box.width) <= most:
            break
        text.set_text(textwrap.fill(words, letters, break_long_words=not is_upright).replace(_UNBROKEN, " = "))
    return text.get_text() != before


def _tick_labels(axis: Axis) -> list[Text]:
    low, high = sorted(axis.get_view_interval())
    margin = 1e-9 * (high - low)
    ticks = [*axis.get_major_ticks(), *axis.get_minor_ticks()]
    shown = [
        tick.label1 for tick in ticks if tick.get_loc() is not None and low - margin <= tick.get_loc() <= high + margin
    ]
    return [label for label in shown if label.get_visible() and label.get_text()]


def _spread(axis: Axis) -> bool:
    labels, is_across = _tick_labels(axis), axis is axis.axes.xaxis
    gap = _GAP * axis.axes.figure.dpi / 72 / (1 if is_across and labels and not labels[0].get_rotation() else 4)
    if not any(a.get_window_extent().padded(gap).overlaps(b.get_window_extent()) for a, b in pairwise(labels)):
        return False
    locator = axis.get_major_locator()
    if isinstance(locator, MaxNLocator):
        locator.set_params(nbins=max(1, len(labels) - 2), min_n_ticks=min(2, len(labels) - 1))
    elif is_across and not labels[0].get_rotation() and not all(label.get_text().isdigit() for label in labels):
        axis.set_tick_params(labelrotation=90)
    elif isinstance(locator, FixedLocator):
        axis.set_ticks(axis.get_ticklocs()[::2], [label.get_text() for label in axis.get_ticklabels()][::2])
    return True


def shown_text(figure: Figure) -> Iterator[Text]:
    legends = [*figure.legends, *(legend for axes in figure.axes if (legend := axes.get_legend()))]
    found = [*figure.texts, *(text for legend in legends for text in legend.get_texts())]
    for axes in figure.axes:
        found += [*axes.texts, *_titles(axes)]
        for axis in (axes.xaxis, axes.yaxis):
            found += [axis.label, axis.get_offset_text(), *_tick_labels(axis)]
    return (text for text in found if text.get_visible() and text.get_text().strip())


def faults(figure: Figure) -> list[str]:
    """Text that is too small for print, cut off or on top of other text."""
    with style_of(figure):
        _lay_out(figure)
        boxes = [(" ".join(t.get_text().split()), t.get_fontsize(), t.get_window_extent()) for t in shown_text(figure)]
    page = figure.bbox.padded(0.5)
    found = [f"'{words}' is under {SMALLEST_TYPE:g} pt" for words, size, _ in boxes if float(size) < SMALLEST_TYPE]
    found += [f"'{words}' is cut off" for words, _, box in boxes if page.count_contains(box.corners()) < 4]
    return found + [
        f"'{a[0]}' overlaps '{b[0]}'" for a, b in combinations(boxes, 2) if a[2].padded(-0.5).overlaps(b[2])
    ]
