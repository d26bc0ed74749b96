"""rdata's parser, taught what R workspaces hold besides data. It stops at the first thing that it does not know."""

import io
from pathlib import Path
from typing import Any

from rdata.parser import DEFAULT_ALTREP_MAP, RData, RObject, RObjectInfo, RObjectType, parse_data
from rdata.parser._parser import BYTECODE_SPECIAL_SET, parse_r_object_info
from rdata.parser._xdr import ParserXDR

from motoradapt.base.remembering import remembered
from motoradapt.data.reading.formats import limits

# From "Serialization Formats" in the manual R Internals.
_PAIRLIST, _WEAK_REFERENCE, _RAW, _PERSISTENT, _PACKAGE, _BASE_NAMESPACE, _UNBOUND = 2, 23, 24, 247, 248, 250, 252
_UNKNOWN_TO_RDATA = (_WEAK_REFERENCE, _RAW, _PERSISTENT, _PACKAGE, _BASE_NAMESPACE, _UNBOUND)
_HAS_ATTRIBUTES = 1 << 9
_IN_BYTECODE = {kind.value for kind in BYTECODE_SPECIAL_SET}
_WORKSPACES = (b"RDX2\n", b"RDX3\n")
_XDR = b"X\n"


@remembered
def parse_r(path: Path) -> RData:
    """Compact vectors, such as 1:1e9, are left unexpanded."""
    content = limits.unpacked_r(path)
    body = content[len(_WORKSPACES[0]) :] if content.startswith(_WORKSPACES) else content
    if not body.startswith(_XDR):
        return parse_data(content, expand_altrep=False)
    parser = _Parser(memoryview(body)[len(_XDR) :], expand_altrep=False, altrep_constructor_dict=DEFAULT_ALTREP_MAP)
    return parser.parse_all()


class _Parser(ParserXDR):  # type: ignore[misc]
    def parse_int(self) -> int:
        """Several times faster than rdata's, and it is called for every cell of text."""
        if len(word := self.file.read(4)) < 4:
            raise EOFError("it ends too soon")
        return int.from_bytes(word, signed=True)

    def _next_flags(self) -> int:
        flags = self.parse_int()
        self.file.seek(-4, io.SEEK_CUR)
        return flags

    def parse_R_object(self, references: Any = None, repeated: Any = None, info_int: int | None = None) -> RObject:
        references = [] if references is None else references
        if info_int in _IN_BYTECODE:
            return super().parse_R_object(references, repeated, info_int)
        kind = self._next_flags() & 0xFF
        if kind == _PAIRLIST:
            return self._pairlist(references)
        if kind in _UNKNOWN_TO_RDATA:
            return self._skip(references)
        return super().parse_R_object(references)

    def _pairlist(self, references: list[RObject]) -> RObject:
        """In a loop, since a workspace is such a list, and may have more variables than Python has stack."""
        cells = []
        while self._next_flags() & 0xFF == _PAIRLIST:
            info = parse_r_object_info(self.parse_int())
            attributes = self.parse_R_object(references) if info.attributes else None
            tag = self.parse_R_object(references) if info.tag else None
            cells.append((info, attributes, tag, self.parse_R_object(references)))
        rest = self.parse_R_object(references)
        for info, attributes, tag, first in reversed(cells):
            rest = RObject(info, (first, rest), attributes, tag)
        return rest

    def _skip(self, references: list[RObject]) -> RObject:
        flags = self.parse_int()
        kind, nothing = flags & 0xFF, RObject(RObjectInfo(RObjectType.NILVALUE, False, False, False, 0, 0), None, None)
        if kind == _RAW:
            self.parse_string(self.parse_int())
        if kind in (_PERSISTENT, _PACKAGE):
            self.parse_int()
            for _ in range(self.parse_int()):
                self.parse_R_object(references)
        if kind in (_PERSISTENT, _PACKAGE, _WEAK_REFERENCE):
            references.append(nothing)
        if flags & _HAS_ATTRIBUTES:
            self.parse_R_object(references)
        return nothing
