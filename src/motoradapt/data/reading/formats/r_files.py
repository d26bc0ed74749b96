"""The data in an R file: vectors, matrices, lists and data frames. Functions and the like are passed over."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from motoradapt.base.remembering import remembered
from motoradapt.data.reading.cells import label
from motoradapt.data.reading.formats import limits
from motoradapt.data.reading.formats.libraries import WINDOWS_ENCODINGS, codec_named, reading, which_encoding
from motoradapt.data.reading.formats.matrices import Fields, Named, holders

Node = Any
"""An object of R, as rdata parses it."""

_LATIN1, _UTF8 = 1 << 2, 1 << 3
"""R marks a text with these when it knows its encoding."""
_PLAIN_LISTS = {"list", "AsIs", "data.frame"}


@remembered
def load_r(path: Path, encoding: str | None, wanted: str | None) -> Fields:
    """Lists with a class of their own, as fitted models are, count only if they are asked for or are all there is."""
    with reading(path, "an R file"):
        from motoradapt.data.reading.formats.r_parser import parse_r

        parsed = parse_r(path)
        if parsed.object.info.type.name == "LIST":
            nodes = {name: node for name, node in _pairs(parsed.object) if name == wanted or not name.startswith(".")}
        else:
            nodes = {path.stem: parsed.object}
        # Text is UTF-8 under R's plain C locale too, which calls itself ASCII.
        stated = parsed.extra.encoding if parsed.extra.encoding not in ("ANSI_X3.4-1968", "US-ASCII") else None
        codec = codec_named(encoding or stated or "utf-8")
        asked = (wanted or "").casefold()
        found = {
            name: _Converter(path, codec, asked.startswith(name.casefold())).value(node) for name, node in nodes.items()
        }
        if not holders(found, wanted):
            found = {name: _Converter(path, codec, True).value(node) for name, node in nodes.items()}
        return found


def _symbol(node: Node) -> str:
    return str((node.referenced_object or node).value.value.decode(errors="replace"))


def _pairs(node: Node) -> Iterator[tuple[str, Node]]:
    while node is not None and node.info.type.name == "LIST":
        yield _symbol(node.tag) if node.tag else "", node.value[0]
        node = node.value[1]


@dataclass
class _Converter:
    path: Path
    encoding: str
    with_objects: bool

    def value(self, node: Node) -> Any:
        """None for what is not data."""
        attributes = dict(_pairs(node.value[2] if node.info.type.name == "ALTREP" else node.attributes))
        classes = set(self._texts(attributes.get("class")) or ())
        if node.info.type.name == "VEC":
            if "POSIXlt" in classes or (classes and not classes & _PLAIN_LISTS and not self.with_objects):
                return None
            return self._list(node.value, attributes, "data.frame" in classes)
        vector = self._vector(node)
        if vector is None:
            return None
        if "factor" in classes:
            levels = np.array([None, *self._vector(attributes["levels"])], object)
            vector = levels[np.ma.filled(vector, 0)]
        elif "integer64" in classes:  # whole numbers in the bits of doubles, as data.table keeps long ids
            vector = np.array([None if n == -(2**63) else str(n) for n in vector.view(np.int64).tolist()], object)
        elif np.ma.isMaskedArray(vector):
            vector = np.ma.filled(vector.astype(float), np.nan)
        if "dim" in attributes:
            vector = vector.reshape(self._vector(attributes["dim"]), order="F")
        sides = attributes["dimnames"].value if "dimnames" in attributes else [attributes.get("names")]
        names = [self._texts(side) for side in sides]
        return Named(vector, names) if len(names) == vector.ndim and any(names) else vector

    def _vector(self, node: Node) -> Any:
        kind = node.info.type.name
        if kind == "STR":
            return np.array([self._text(cell) for cell in node.value], object)
        if kind == "ALTREP":
            return self._expanded(_symbol(node.value[0].value[0]), node.value[1])
        return node.value if kind in ("LGL", "INT", "REAL") else None

    def _expanded(self, form: str, state: Node) -> Any:
        """R stores ranges, and numbers that were made text, as their recipes."""
        if form in ("compact_intseq", "compact_realseq"):
            count, start, step = map(int, state.value)
            limits.check(count, limits.ROWS, "rows", self.path)
            return np.arange(start, start + count * step, step)
        if form == "deferred_string":
            numbers = np.ma.filled(self._vector(state.value[0]).astype(float), np.nan)
            return np.array([None if np.isnan(number) else f"{number:.15g}" for number in numbers], object)
        return self._vector(state.value[0]) if form.startswith("wrap_") else None

    def _text(self, cell: Node) -> str | None:
        marks = cell.info.gp
        encoding = "utf-8" if marks & _UTF8 else "cp1252" if marks & _LATIN1 else self.encoding
        try:
            return None if cell.value is None else str(cell.value.decode(encoding))
        except UnicodeDecodeError:
            raise which_encoding(self.path, cell.value[:40], WINDOWS_ENCODINGS) from None

    def _texts(self, node: Node | None) -> list[str] | None:
        vector = None if node is None else self._vector(node)
        return None if vector is None else [label(cell) for cell in vector]

    def _list(self, nodes: list[Node], attributes: dict[str, Node], is_frame: bool) -> Any:
        values, names = [self.value(node) for node in nodes], self._texts(attributes.get("names"))
        if names is None:
            return values
        if not is_frame:
            return dict(zip(names, values, strict=True))
        columns = [column for name, value in zip(names, values, strict=True) for column in _columns(name, value)]
        frame = pd.DataFrame({i: values for i, (_, values) in enumerate(columns)})
        return frame.set_axis([name for name, _ in columns], axis=1)


def _columns(name: str, value: Any) -> list[tuple[str, Any]]:
    """A column of R may itself be a matrix, as `scale()` makes, a data frame, or a list."""
    if isinstance(value, pd.DataFrame):
        return [(f"{name}.{inner}", column.to_numpy()) for inner, column in value.items()]
    if isinstance(value, list | dict):
        cells = map(np.ravel, (cell if isinstance(cell, np.ndarray | Named) else [] for cell in _elements(value)))
        return [(name, pd.Series([cell[0] if len(cell) == 1 else None for cell in cells], dtype=object))]
    if value is None:
        return []
    array = np.asarray(value)
    matrix = array.reshape(len(array), int(np.prod(array.shape[1:])))
    if matrix.shape[1] == 1:
        return [(name, matrix[:, 0])]
    given = value.names[1] if isinstance(value, Named) and array.ndim == 2 else None
    return [(f"{name}.{given[i] if given else i + 1}", column) for i, column in enumerate(matrix.T)]


def _elements(value: list[Any] | Fields) -> list[Any]:
    return list(value.values()) if isinstance(value, dict) else value
