"""The parts of a manuscript that an analysis can supply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from motoradapt.reporting.page import Table
from motoradapt.reporting.paper.references import Reference, cited_in
from motoradapt.reporting.typesetting.grid import Grid, typeset
from motoradapt.reporting.typesetting.rich import Rich, joined
from motoradapt.version import __version__

CAUTIONS = "To check before you publish"


@dataclass(frozen=True, eq=False)
class Draft:
    """`paragraphs` are by their headings. `simulated` data are named in each caption, as tables travel alone."""

    title: str
    paragraphs: Mapping[str, Sequence[Rich | str]]
    tables: Sequence[Table]
    simulated: bool

    @cached_property
    def grids(self) -> list[Grid]:
        label = "Simulated data." if self.simulated else ""
        return [typeset(each.table, joined([label, each.caption])) for each in self.tables if len(each.table)]

    @cached_property
    def references(self) -> list[Reference]:
        said = [str(text) for texts in self.paragraphs.values() for text in texts]
        return cited_in(" ".join([f"motoradapt {__version__}", *said]))
