"""A page as plain data, and its rendering. All text is escaped."""

import base64
import hashlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd
from markupsafe import Markup

from motoradapt.base.text import printable
from motoradapt.reporting.glossary import Glossary
from motoradapt.reporting.options import SheetOptions
from motoradapt.reporting.style import Sheet, drawing_on
from motoradapt.reporting.typesetting.grid import typeset
from motoradapt.reporting.typesetting.rich import Rich, rich
from motoradapt.version import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS = 300
"""Longer tables are cut, and the page says so."""
_BESIDE_TEXT = SheetOptions(width="5.4in", font_size=9)
"""The first figure has half of a screen, or all of a phone's."""
_TAGS = {"plain": "{}", "italic": "<i>{}</i>", "sub": "<sub>{}</sub>", "sup": "<sup>{}</sup>"}


@dataclass(frozen=True)
class Text:
    text: Rich | str
    kind: Literal["plain", "warning", "code", "question"] = "plain"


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


def as_html(text: Rich | str, glossary: Glossary | None = None) -> Markup:
    written = []
    for words, style in rich(text).spans:
        for piece, meaning in glossary.explained(words) if glossary else [(words, "")]:
            shown = _TAGS[style].format(escape(piece))
            written.append(f'<dfn tabindex="0" data-meaning="{escape(meaning)}">{shown}</dfn>' if meaning else shown)
    return Markup("".join(written))


Block = Text | Items | Table | Picture | Widget
FILTERS: dict[str, Any] = {
    "as_html": as_html,
    "typeset": lambda block: typeset(block.table.head(MOST_ROWS), block.caption, block.folded),
    "kind": lambda block: type(block).__name__,
}


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    is_beside_figure: bool = False
    """Whether its text runs beside its figure, where there is room."""


def write_page(path: Path, title: str, sections: Sequence[Section], subtitle: str, terms: Mapping[str, str]) -> None:
    """Write one self-contained page, and each of its figures as SVG in `figures/` beside it."""
    from motoradapt.reporting.files import svg_of
    from motoradapt.reporting.lettering import fit_text

    drawn: Counter[str] = Counter()

    def embedded(picture: Picture, section: Section) -> tuple[str, str]:
        with drawing_on(Sheet(_BESIDE_TEXT) if section.is_beside_figure else Sheet()):
            fit_text(figure := picture.draw())
            figure.set_layout_engine(None)  # with any engine, even "none", saving draws everything twice
        svg = svg_of(figure).encode()
        drawn[picture.kind] += 1
        name = f"{picture.kind}.svg" if drawn[picture.kind] == 1 else f"{picture.kind}-{drawn[picture.kind]}.svg"
        (path.parent / "figures").mkdir(exist_ok=True)
        (path.parent / "figures" / name).write_bytes(svg)
        return name, "data:image/svg+xml;base64," + base64.b64encode(svg).decode()

    path.write_text(page_text(title, sections, subtitle, embedded, terms), encoding="utf-8")


def page_text(
    title: str,
    sections: Sequence[Section],
    subtitle: str = "",
    embedded: Callable[[Picture, Section], tuple[str, str]] | None = None,
    terms: Mapping[str, str] | None = None,
) -> str:
    """`embedded` gives the file and the address of each picture. `terms` are explained besides the usual ones."""
    import jinja2

    folder, glossary = Path(__file__).with_name("templates"), Glossary(terms or {})
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= FILTERS | {"as_html": partial(as_html, glossary=glossary)}
    environment.globals["most"] = MOST_ROWS
    widgets = [block for section in sections for block in section.blocks if isinstance(block, Widget)]
    scripts = [(folder / "page.js").read_text("utf-8"), *(widget.script for widget in widgets)]
    page = environment.get_template("page.html").render(
        title=title,
        subtitle=subtitle,
        sections=[s for s in sections if s.blocks],
        widgets=widgets,
        script=scripts[0],
        # By these the page's security policy allows our scripts, and no other.
        digests=[base64.b64encode(hashlib.sha256(each.encode()).digest()).decode() for each in scripts],
        embedded=embedded,
        glossary=glossary,
        version=__version__,
    )
    return printable(page)
