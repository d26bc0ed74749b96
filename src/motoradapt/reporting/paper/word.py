"""A draft as a Word document, whose tables are Word's own and so can be pasted and restyled."""

import io
import zipfile
from pathlib import Path
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Mm, Pt, RGBColor

from motoradapt.base.text import printable
from motoradapt.reporting.paper.draft import Draft
from motoradapt.reporting.typesetting.grid import Grid
from motoradapt.reporting.typesetting.rich import Rich, rich

_WIDTH_MM, _MARGIN_MM = 165, 25
_TABLE_STYLE = "Table Text"
_CHARACTER_MM, _PADDING_MM = 1.6, 4.4


def _fill(paragraph: Any, text: Rich | str, bold: bool = False) -> Any:
    for piece, style in rich(text).spans:
        font = paragraph.add_run(printable(piece)).font
        if style != "plain":
            setattr(font, {"italic": "italic", "sub": "subscript", "sup": "superscript"}[style], True)
        if bold:
            font.bold = True
    return paragraph


def _rule(cells: Any, *sides: str) -> None:
    lines = "".join(f'<w:{side} w:val="single" w:sz="6" w:color="000000"/>' for side in sides)
    for cell in cells:
        cell._tc.get_or_add_tcPr().append(parse_xml(f"<w:tcBorders {nsdecls('w')}>{lines}</w:tcBorders>"))


def _widths(grid: Grid) -> list[float]:
    """Room for each column's longest cell or word of its heading. On too narrow a page, the widest ones wrap."""
    wanted = [column.longest * _CHARACTER_MM + _PADDING_MM for column in grid.columns]
    most = next((cap for cap in range(_WIDTH_MM, 0, -1) if sum(min(w, cap) for w in wanted) <= _WIDTH_MM), 1)
    widths = [min(width, most) for width in wanted]
    return [width * min(_WIDTH_MM / sum(widths), 1.3) for width in widths]


def _add_table(document: Any, grid: Grid, number: int) -> None:
    caption = _fill(_fill(document.add_paragraph(), f"Table {number}. ", bold=True), grid.caption).paragraph_format
    caption.keep_with_next, caption.space_before = True, Pt(18)
    table = document.add_table(0, len(grid.columns))
    table.autofit, style = False, document.styles[_TABLE_STYLE]
    for column, width in zip(table.columns, _widths(grid), strict=True):
        column.width = Mm(width)

    def add_row(texts: Any, bold: bool = False) -> Any:
        cells = table.add_row().cells
        cells = cells if len(texts) == len(cells) else [cells[0].merge(cells[-1])]
        for cell, text, column in zip(cells, texts, grid.columns, strict=False):
            paragraph = _fill(cell.paragraphs[0], text, bold)
            paragraph._p.style = style.style_id  # setting it by name searches every style, for each cell
            paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if column.is_number else WD_ALIGN_PARAGRAPH.LEFT
        return cells

    _rule(add_row([column.heading for column in grid.columns]), "top", "bottom")
    table.rows[0]._tr.get_or_add_trPr().append(parse_xml(f"<w:tblHeader {nsdecls('w')}/>"))
    for i, row in enumerate(grid.rows):
        if i in grid.titles:
            add_row([grid.titles[i]], bold=True)
        last = add_row(row)
    _rule(last, "bottom")
    _fill(document.add_paragraph(style=style), grid.notes).paragraph_format.keep_with_next = False


def write_word(path: Path, draft: Draft) -> None:
    document = docx.Document()
    document.sections[0].left_margin = document.sections[0].right_margin = Mm(_MARGIN_MM)
    document.styles["Normal"].font.name = "Times New Roman"
    small = document.styles.add_style(_TABLE_STYLE, WD_STYLE_TYPE.PARAGRAPH)
    small.base_style, small.font.size, layout = document.styles["Normal"], Pt(9), small.paragraph_format
    layout.space_before, layout.space_after, layout.line_spacing, layout.keep_with_next = Pt(1.5), Pt(1.5), 1, True
    for level in (1, 2):
        document.styles[f"Heading {level}"].font.color.rgb = RGBColor(0, 0, 0)
    about = document.core_properties
    about.title, about.author, about.comments = draft.title, "", ""
    document.add_heading(draft.title, 1)
    for heading, texts in draft.paragraphs.items():
        document.add_heading(heading, 2)
        for text in texts:
            _fill(document.add_paragraph(), text)
    for number, grid in enumerate(draft.grids, 1):
        _add_table(document, grid, number)
    document.add_heading("References", 2)
    for reference in draft.references:
        _fill(document.add_paragraph(), reference.written)
    document.save(stamped := io.BytesIO())
    # Without the time of writing, the same analysis gives the same bytes.
    with zipfile.ZipFile(stamped) as parts, zipfile.ZipFile(path, "w") as file:
        for name in parts.namelist():
            file.writestr(zipfile.ZipInfo(name), parts.read(name), zipfile.ZIP_DEFLATED)
