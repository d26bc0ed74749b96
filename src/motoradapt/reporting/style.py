"""One look for every figure, under the user's own Matplotlib style. Matplotlib is imported only to draw."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, ParamSpec, TypedDict, cast

from motoradapt.base.errors import InputError, unknown
from motoradapt.reporting.options import SMALLEST_TYPE, SheetOptions, inches

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#882255", "#999933", "#332288")
"""Okabe and Ito's palette, which colour-blind readers can tell apart, and three of Tol's."""
DASHES: Sequence[Any] = ("-", (0, (5, 1.5)), (0, (1.5, 1.2)), (0, (6, 1.5, 1.5, 1.5)))
MARKERS = "os^Dv<>PXh"
DATA, SCHEDULE = "#666666", "#999999"
SHADES = {"clamp": "#80808036", "none": "#D2AF4133"}
"""Translucent, so that they suit any background."""
SHADE_NAMES = {"clamp": "clamp", "none": "no feedback"}
PAGE_WIDTH, PAGE_TYPE, PRINT_TYPE = 9.0, 9.0, 7.0
"""Figures are laid out in inches for a page of 9-point text, and shrink with their type."""

_LOOK: dict[str, Any] = {
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": "medium",
    "figure.titlesize": "medium",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "legend.frameon": False,
}
_SIZES = (
    *("axes.linewidth", "axes.titlepad", "axes.labelpad", "lines.linewidth", "lines.markersize"),
    *(f"{axis}tick.major.{what}" for axis in "xy" for what in ("size", "width", "pad")),
)
_RULES: dict[str, Any] = {
    "pdf.fonttype": 42,  # a real font, whose text stays editable
    "ps.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "motoradapt",  # the same figure gives the same file
    "text.hinting": "no_hinting",  # so that text is as wide at every resolution
    "text.parse_math": False,  # an id such as $x$ is text
    "text.usetex": False,
}
Arguments = ParamSpec("Arguments")


@dataclass(eq=False)
class Sheet:
    """Where a figure is drawn: at a size of its own, or in the `given` axes. `used` are its panels so far."""

    options: SheetOptions = field(default_factory=SheetOptions)
    given: Sequence["Axes"] = ()
    used: list["Axes"] = field(default_factory=list)

    @cached_property
    def width(self) -> float:
        """In inches, before any given axes are divided."""
        if self.given:
            root = self.given[0].figure.figure
            return float(sum(axes.bbox.width for axes in self.given) / root.dpi)
        return inches(self.options.width) if self.options.width else PAGE_WIDTH


_SHEET: ContextVar[Sheet | None] = ContextVar("sheet", default=None)


def sheet() -> Sheet:
    return _SHEET.get() or Sheet()


def _settings(chosen: Sheet) -> dict[Any, Any]:
    """Our look is only for what the user's style leaves alone, and their own axes keep theirs."""
    import matplotlib as mpl

    options, now, defaults = chosen.options, cast(Any, mpl.rcParams), cast(Any, mpl.rcParamsDefault)
    usual = PRINT_TYPE if options.width else PAGE_TYPE
    size = options.font_size or (usual if now["font.size"] == defaults["font.size"] else now["font.size"])
    look = _LOOK | {"font.size": size} | {name: defaults[name] * min(size / PAGE_TYPE, 1) for name in _SIZES}
    if chosen.given:
        look = {name: look[name] for name in ("axes.prop_cycle", "legend.frameon")}
    asked = {"font.size": options.font_size, "font.family": options.font and _font_family(options.font)}
    untouched = {name: value for name, value in look.items() if now[name] == defaults[name]}
    return untouched | {name: value for name, value in asked.items() if value} | _RULES


def _font_family(name: str) -> list[str]:
    """DejaVu Sans supplies any signs that the font lacks."""
    from matplotlib.font_manager import get_font_names

    installed = {font.casefold(): font for font in sorted(get_font_names())}
    if name.casefold() not in installed:
        raise unknown("font", name, installed.values(), "on this computer")
    return [installed[name.casefold()], "DejaVu Sans"]


@contextmanager
def drawing_on(chosen: Sheet) -> Iterator[None]:
    from matplotlib import rc_context

    if chosen.given and (chosen.options.width or chosen.options.height):
        raise InputError("ax= already has a size. Leave out --width and --height.")
    outside = _SHEET.set(chosen)
    try:
        with rc_context(_settings(chosen)):
            yield
    finally:
        _SHEET.reset(outside)


def styled(draw: Callable[Arguments, "Figure"]) -> Callable[Arguments, "Figure"]:
    """For every function that makes a figure. Unless a sheet has been chosen, it gets a page."""

    @wraps(draw)
    def in_style(*args: Arguments.args, **options: Arguments.kwargs) -> "Figure":
        if _SHEET.get():
            return draw(*args, **options)
        with drawing_on(Sheet()):
            return draw(*args, **options)

    return in_style


def setting(name: Any) -> Any:
    from matplotlib import rcParams

    return rcParams[name]


def scale() -> float:
    """The size of the type, against a page's."""
    return float(setting("font.size")) / PAGE_TYPE


def room() -> float:
    """The width in inches that would hold as much text on a page."""
    return sheet().width / scale()


def small() -> float:
    return max(SMALLEST_TYPE, 0.85 * float(setting("font.size")))


def ink() -> Any:
    return setting("text.color")


def colour(index: int) -> Any:
    cycle = setting("axes.prop_cycle").by_key().get("color", COLOURS)
    return cycle[index % len(cycle)]


class Line(TypedDict):
    color: Any
    linestyle: Any


def line(index: int) -> Line:
    """The colour and dashes of the index-th of several curves, which then differ in grey print too."""
    return {"color": colour(index), "linestyle": DASHES[index % len(DASHES)]}
