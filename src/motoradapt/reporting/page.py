"""A page as plain data, and its rendering. All text is escaped."""

import base64
import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from motoradapt.base.text import printable
from motoradapt.reporting.style import Sheet, drawing_on
from motoradapt.reporting.typesetting.grid import typeset
from motoradapt.reporting.typesetting.rich import Rich, rich
from motoradapt.version import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS = 300
"""Longer tables are cut, and the page says so."""


@dataclass(frozen=True)
class Text:
    text: Rich | str
    kind: Literal["plain", "warning", "code"] = "plain"


@dataclass(frozen=True)
class Items:
    items: Sequence[Rich | str]


@dataclass(frozen=True, eq=False)
class Table:
    """Its columns have the names that CSV files give them. Headings and digits are chosen when it is typeset.

    One with a `name` also goes into the paper, and into `tables/NAME.tex`.
    """

    table: pd.DataFrame
    caption: Rich | str = ""
    folded: bool = False
    name: str = ""


@dataclass(frozen=True, eq=False)
class Picture:
    """`kind` names its file in `figures/`. It is ours, never a user's text."""

    kind: str
    draw: Callable[[], "Figure"]
    caption: str


@dataclass(frozen=True)
class Widget:
    """Our own `script` fills the element whose id is `name`, from its `data`. Without JavaScript, `otherwise` shows."""

    name: str
    data: str
    script: str
    style: str
    otherwise: str

    @property
    def size(self) -> int:
        return sum(len(part.encode()) for part in (self.data, self.script, self.style))

    @property
    def digest(self) -> str:
        """By this the page's security policy allows the script, and no other."""
        return base64.b64encode(hashlib.sha256(self.script.encode()).digest()).decode()


Block = Text | Items | Table | Picture | Widget
FILTERS: dict[str, Any] = {
    "rich": rich,
    "typeset": lambda block: typeset(block.table.head(MOST_ROWS), block.caption, block.folded),
    "kind": lambda block: type(block).__name__,
}


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def write_page(path: Path, title: str, sections: Sequence[Section], subtitle: str = "") -> None:
    """Write one self-contained page, and each of its figures as SVG in `figures/` beside it."""
    from motoradapt.reporting.files import svg_of
    from motoradapt.reporting.lettering import fit_text

    drawn: Counter[str] = Counter()

    def embedded(picture: Picture) -> str:
        with drawing_on(Sheet()):
            fit_text(figure := picture.draw())
        figure.set_layout_engine("none")  # it has just been laid out, which is half the work of saving
        svg = svg_of(figure).encode()
        drawn[picture.kind] += 1
        name = picture.kind if drawn[picture.kind] == 1 else f"{picture.kind}-{drawn[picture.kind]}"
        (path.parent / "figures").mkdir(exist_ok=True)
        (path.parent / "figures" / f"{name}.svg").write_bytes(svg)
        return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()

    path.write_text(page_text(title, sections, subtitle, embedded), encoding="utf-8")


def page_text(
    title: str, sections: Sequence[Section], subtitle: str = "", embedded: Callable[[Picture], str] | None = None
) -> str:
    """`embedded` gives the address of each picture, if there are any."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("motoradapt.reporting"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= FILTERS | {"embedded": embedded}
    environment.globals["most"] = MOST_ROWS
    page = environment.get_template("page.html").render(
        title=title,
        subtitle=subtitle,
        sections=[s for s in sections if s.blocks],
        widgets=[block for section in sections for block in section.blocks if isinstance(block, Widget)],
        version=__version__,
    )
    return printable(page)
