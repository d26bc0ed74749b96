"""Figures as PDF, SVG and PNG, at their exact size and with their fonts."""

import base64
import io
import math
import warnings
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.font_manager import FontPath, findfont, get_font, ttfFontProperty
from matplotlib.text import Text

from motoradapt.base.text import printable

_KEPT = ("font.", "pdf.fonttype", "ps.fonttype", "svg.", "text.", "xtick.", "ytick.")
_SCREEN_DPI, _PRINT_DPI = 150, 600
_EXACT: dict[Any, Any] = {"savefig.bbox": "standard"}


class StyledFigure(Figure):
    """Fonts and ticks are settled only when a figure is saved, so it keeps the style in which it was made."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.style: dict[Any, Any] = {name: mpl.rcParams[name] for name in mpl.rcParams if name.startswith(_KEPT)}

    def savefig(self, *args: Any, **options: Any) -> None:
        with mpl.rc_context(self.style | _EXACT):
            super().savefig(*args, **options)

    def _repr_svg_(self) -> str:
        return svg_of(self)


def style_of(figure: Figure) -> AbstractContextManager[None]:
    return mpl.rc_context(getattr(figure, "style", {}))


def svg_of(figure: Figure) -> str:
    text = io.StringIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s)Glyph .* missing from")  # the viewer's fonts draw the text
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return printable(text.getvalue())


def save_picture(figure: Figure, path: Path, is_for_print: bool = False) -> None:
    path.write_bytes(picture_bytes(figure, path.suffix.lower(), is_for_print))


def picture_bytes(figure: Figure, suffix: str, is_for_print: bool) -> bytes:
    if is_for_print:  # its text has been fitted, and with a layout engine saving would draw it twice
        with style_of(figure):
            figure.set_layout_engine(None)
    if suffix == ".svg":
        return svg_of(figure).replace("</style>", f"{_font_faces(figure)}</style>", 1).encode()
    content, dpi, width = io.BytesIO(), _PRINT_DPI if is_for_print else _SCREEN_DPI, figure.get_figwidth()
    if suffix == ".pdf":
        figure.savefig(content, format="pdf", dpi=dpi, metadata={"CreationDate": None})
    else:
        # The resolution gives way, so that the width is a whole number of pixels.
        figure.savefig(content, format="png", dpi=(math.ceil(width * dpi) + 1e-6) / width)
    return content.getvalue()


def _font_faces(figure: Figure) -> str:
    """CSS that holds the letters in use, so that a browser shows them without the font."""
    from fontTools import subset, ttLib

    letters: dict[FontPath, str] = {}
    with style_of(figure):
        for text in figure.findobj(Text):
            file = findfont(text.get_fontproperties())
            letters[file] = letters.get(file, "") + text.get_text()
    faces = []
    for file, used in letters.items():
        font = ttLib.TTFont(file.path, fontNumber=file.face_index, recalcTimestamp=False)
        face = ttfFontProperty(get_font(file))
        cutter = subset.Subsetter(subset.Options(drop_tables=[*subset.Options().drop_tables, "FFTM"]))
        cutter.populate(text=used)
        cutter.subset(font)
        font.flavor, packed = "woff", io.BytesIO()
        font.save(packed)
        source = f"url(data:font/woff;base64,{base64.b64encode(packed.getvalue()).decode()})"
        described = f"font-family:'{face.name}';font-weight:{face.weight};font-style:{face.style}"
        faces.append(f"@font-face{{{described};src:{source}}}")
    return "".join(faces)
