"""Panels, legends and titles, on a figure of our own or in the axes that a user gave."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from motoradapt.base.arrays import Floats
from motoradapt.base.errors import InputError
from motoradapt.base.text import printable
from motoradapt.reporting.options import inches
from motoradapt.reporting.style import ink, room, scale, setting, sheet, small

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.gridspec import GridSpecBase, SubplotSpec

_NARROWEST_PANEL = 1.9
"""Inches of a page, with its labels."""
_LONGEST_NAME = 36


def shortened(name: str, most: int = _LONGEST_NAME, among: Iterable[str] = ()) -> str:
    """A label of at most `most` characters that tells `name` from the others in `among`, or else the whole name."""
    return _labels(frozenset([name, *among]), most)[name]


@lru_cache(maxsize=8)
def _labels(names: frozenset[str], most: int) -> dict[str, str]:
    """Long names keep both their ends or, if that would make two of them equal, the words in which they differ."""
    full = {name: " ".join(printable(name).split()) for name in names}
    long = {name: text for name, text in full.items() if len(text) > most}
    labels = {name: f"{text[: most // 2]}…{text[most // 2 + 1 - most :]}" for name, text in long.items()}
    if len(set(labels.values())) < len(labels):
        word = rf"[^\W\d_]{{1,{most // 2}}}|\d{{1,{most // 2}}}|."
        words = {name: re.findall(word, text) for name, text in long.items()}
        # Places are counted from both ends, since a part of varying length shifts all that follows it.
        uses = Counter((place, w) for own in words.values() for i, w in enumerate(own) for place in (i, i - len(own)))
        for name, own in words.items():
            labels[name] = _rarest_words(own, [max(uses[i, w], uses[i - len(own), w]) for i, w in enumerate(own)], most)
    counts = Counter(labels.values())
    return full | {name: label for name, label in labels.items() if counts[label] == 1}


def _rarest_words(words: list[str], uses: list[int], most: int) -> str:
    """As many words as fit: those that the fewest names use, and then the neighbours of the rarest."""
    rarest, kept, label = uses.index(min(uses)), ["…"] * len(words), "…"
    for i in sorted(range(len(words)), key=lambda i: (uses[i], abs(i - rarest))):
        kept[i] = words[i]
        if len(longer := re.sub("…+", "…", "".join(kept))) > most:
            break
        label = longer
    return label


def text_width(words: str, size: Any = None) -> float:
    """In inches."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    return float(text_to_path.get_text_width_height_descent(words, FontProperties(size=size), False)[0]) / 72


def blank_figure(height: float) -> "Figure":
    """`height` is in inches of a page. A notebook shows the figure without pyplot."""
    from motoradapt.reporting.files import StyledFigure

    chosen = sheet()
    if chosen.given:
        return chosen.given[0].figure.figure
    height = inches(chosen.options.height) if chosen.options.height else height * scale()
    return StyledFigure(figsize=(chosen.width, height), layout="constrained")


def whole(figure: "Figure") -> "SubplotSpec":
    """The space that there is to divide."""
    from matplotlib.gridspec import GridSpec

    if not (given := sheet().given):
        return figure.add_gridspec()[0]
    box = given[0].get_position()
    edges: dict[str, Any] = {"left": box.x0, "right": box.x1, "bottom": box.y0, "top": box.y1}
    return given[0].get_subplotspec() or GridSpec(1, 1, figure, **edges)[0]


def divided(space: "SubplotSpec", rows: int, columns: int, **ratios: Any) -> "GridSpecBase":
    given = sheet().given
    # Without a layout engine, nothing else makes room for the labels.
    gaps = {"wspace": 0.55, "hspace": 0.6} if given and not given[0].figure.figure.get_layout_engine() else {}
    return space.subgridspec(rows, columns, **gaps, **ratios)


def add_panel(figure: "Figure", cell: "SubplotSpec") -> "Axes":
    """Several given axes are used in turn. A single one becomes the first panel, and shares its space with the rest."""
    chosen = sheet()
    given, count = chosen.given, len(chosen.used)
    if not given:
        return figure.add_subplot(cell)
    if count >= len(given) > 1:
        raise InputError(f"This figure has more panels than the {len(given)} axes in ax=. Give more, or one to divide.")
    axes = given[count] if count < len(given) else given[0].figure.add_subplot(cell)
    if len(given) == 1 and cell.get_geometry()[:2] != (1, 1):
        axes.set_subplotspec(cell)
    chosen.used.append(axes)
    return axes


def panels_in(figure: "Figure", space: "SubplotSpec", count: int, columns: int, **ratios: Any) -> list["Axes"]:
    grid = divided(space, -(-count // columns), columns, **ratios)
    return [add_panel(figure, grid[divmod(i, columns)]) for i in range(count)]


def share(panels: Iterable["Axes"], axis: str) -> None:
    first, *others = panels
    for axes in others:
        if not getattr(axes, f"get_shared_{axis}_axes")().get_siblings(axes)[1:]:
            getattr(axes, f"share{axis}")(first)


def new_figure(
    height: float, rows: int = 1, columns: int = 1, sharex: bool = False, sharey: bool = False, **ratios: Any
) -> tuple["Figure", Any]:
    """A figure and its 2-D array of axes."""
    figure = blank_figure(height)
    panels = panels_in(figure, whole(figure), rows * columns, columns, **ratios)
    grid = np.array(panels, dtype=object).reshape(rows, columns)
    if sharex:
        share(panels, "x")
        for axes in grid[:-1].flat:
            axes.tick_params(labelbottom=False)
    if sharey:
        share(panels, "y")
    return figure, grid


def columns_for(count: int, most: int = 4, narrowest: float = _NARROWEST_PANEL) -> int:
    """As many as there is room for, but no more than keeps the rows even."""
    fitting = max(1, min(count, most, int(room() / narrowest)))
    return -(-count // -(-count // fitting))


def panel_rows(
    count: int, height: float = 2.5, columns: int = 4, margin: float = 0.1, narrowest: float = _NARROWEST_PANEL
) -> tuple["Figure", list["Axes"]]:
    """A figure with `count` axes in rows of this height."""
    columns = columns_for(count, columns, narrowest)
    figure = blank_figure(height * -(-count // columns) + margin)
    return figure, panels_in(figure, whole(figure), count, columns)


def entries_of(panels: Iterable["Axes"]) -> dict[str, Any]:
    return {label: handle for axes in panels for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)}


def add_legend(figure: "Figure", entries: Mapping[str, Any], has_gaps: bool = True) -> None:
    """Below the panels, in as few rows as fit. In a user's figure, it goes in a gap of our first axes, or above."""
    from matplotlib.font_manager import FontProperties

    chosen, handles = sheet(), list(entries.values())
    labels = [textwrap.fill(shortened(name, 120, entries), max(12, min(40, int(10 * room())))) for name in entries]
    if not labels:
        return
    spacing: dict[str, Any] = {"handlelength": 2.0, "handletextpad": 0.5, "columnspacing": 1.2}
    if chosen.given:
        inside: dict[str, Any] = {"loc": "best", "ncols": 1 + len(labels) // 8}
        above: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": max(1, int(room() / 1.5))}
        chosen.used[0].legend(handles, labels, fontsize=small(), **spacing, **(inside if has_gaps else above))
        return
    size = FontProperties(size=setting("legend.fontsize")).get_size_in_points()
    widths = np.array(
        [
            1.04 * max(text_width(line, size) for line in label.split("\n")) + sum(spacing.values()) * size / 72
            for label in labels
        ]
    )
    fitting = [n for n in range(1, len(labels) + 1) if sum(map(max, np.array_split(widths, n))) <= chosen.width - 0.1]
    columns = min(fitting or [1], key=lambda n: -(-len(labels) // n))
    rows = max(map(sum, np.array_split([1 + label.count("\n") for label in labels], columns)))
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, **spacing)
    grow(figure, (1.5 * rows + 1) * size / 72)


def add_title(figure: "Figure", words: str) -> None:
    """A user's figure keeps its own title."""
    if not sheet().given:
        grow(figure, 0 if figure.get_suptitle() else 0.2 * scale())
        figure.suptitle(words, x=0.01, ha="left")


def add_letter(axes: "Axes", letter: str) -> None:
    place = (axes.yaxis.label, "axes fraction")
    axes.annotate(letter, (0, 1), (0, 7), place, "offset points", fontsize="large", fontweight="bold", va="bottom")


def draw_breaks(axes: "Axes", trials: Floats) -> Any:
    """A line before each of these trials. Returns its entry for a legend."""
    look: dict[str, Any] = {"color": ink(), "linewidth": 0.9 * scale(), "linestyle": ":", "zorder": 1}
    return axes.vlines(trials - 0.5, 0, 1, transform=axes.get_xaxis_transform(), label="break", **look)


def grow(figure: "Figure", extra: float) -> None:
    if not sheet().options.height:
        figure.set_figheight(figure.get_figheight() + extra)
