"""The largest input that is read, and checks that find its size without unpacking it into memory."""

import bz2
import gzip
import lzma
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from motoradapt.base.errors import InputError

FILE_BYTES = 1_000_000_000
UNPACKED_BYTES = 1_000_000_000
ROWS = 20_000_000
COLUMNS = 50_000
CELLS = 200_000_000
SHEET_CELLS = 20_000_000
GAP_TRIALS = 10_000
ADDED_TRIALS = 1_000_000
"""The trials that gaps or a schedule may add, or `ADDED_PER_ROW` for each row read if that is more."""
ADDED_PER_ROW = 20
MATLAB_HDF5 = b"\x00\x02IM"
"""How the header of MATLAB's format 7.3 ends."""
_PIECE = 1 << 22


def check(size: float, limit: int, unit: str, name: object) -> None:
    if size > limit:
        raise InputError(
            f"{name} is too large: it holds more than the limit of {limit:,} {unit}. "
            "Keep only the trials and columns that you need, or split it by participant."
        )


def check_shape(rows: int, columns: int, name: object, cells: int | None = None) -> None:
    check(rows, ROWS, "rows", name)
    check(columns, COLUMNS, "columns", name)
    check(rows * columns, cells or CELLS, "cells", name)


def check_added(added: int, read: int, name: object) -> None:
    check(added, max(ADDED_TRIALS, ADDED_PER_ROW * read), "trials that have no row", name)
    check(added + read, ROWS, "rows", name)


def pieces(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(_PIECE), b"")


def overlapping_pieces(file: IO[bytes]) -> Iterator[bytes]:
    """Each begins with the end of the one before, so that every tag is whole in one of them."""
    rest = b""
    for piece in pieces(file):
        yield rest + piece
        rest = piece[-200:]


def column_number(letters: str) -> int:
    """In a spreadsheet, from 1 for A."""
    return sum((ord(letter) - 64) * 26**k for k, letter in enumerate(reversed(letters)))


def check_workbook(path: Path) -> None:
    """A sheet is read as a full rectangle, so one far cell can be as large as a bomb."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        check(sum(part.file_size for part in archive.infolist()), UNPACKED_BYTES, "bytes when unpacked", path)
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                with archive.open(name) as sheet:
                    check_shape(*_extent(sheet), path, SHEET_CELLS)


def _extent(sheet: IO[bytes]) -> tuple[int, int]:
    rows, columns = 0, 0
    for piece in overlapping_pieces(sheet):
        # Cells that are only formatted close themselves, and are not read.
        cells = re.findall(rb'c [^<>]*?\br="([A-Z]{1,3})([0-9]+)"[^<>/]*>', piece)
        rows = max([rows, *map(int, {row for _, row in cells})])
        for letters in {letters for letters, _ in cells}:
            columns = max(columns, column_number(letters.decode()))
    return rows, columns


def unpacked_r(path: Path) -> bytes:
    packers: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZ": bz2, b"\xfd7": lzma}
    with path.open("rb") as file:
        packer = packers.get(file.read(2))
    if not packer:
        return path.read_bytes()
    size = 0
    with packer.open(path) as unpacked:
        for piece in pieces(unpacked):
            size += len(piece)
            check(size, UNPACKED_BYTES, "bytes when unpacked", path)
        unpacked.seek(0)
        return bytes(unpacked.read())


def check_matlab(path: Path) -> None:
    with path.open("rb") as file:
        version = file.read(128)[124:]
        if version in (b"\x00\x01IM", b"\x01\x00MI"):
            size = _declared_size(file, "<II" if version.endswith(b"IM") else ">II")
        else:
            size = _dataset_size(path) if version == MATLAB_HDF5 else 0
    check(size, UNPACKED_BYTES, "bytes when unpacked", path)


def _declared_size(file: IO[bytes], tag: str) -> int:
    """Each variable of a version 5 file begins with its size, inside the compression if there is any."""
    compressed, total = 15, 0
    while len(start := file.read(8)) == 8:
        kind, stored = struct.unpack(tag, start)
        following = file.tell() + stored
        inner = zlib.decompressobj().decompress(file.read(4096), 8) if kind == compressed else start
        total += struct.unpack(tag, inner)[1]
        file.seek(following)
    return total


def _dataset_size(path: Path) -> int:
    import h5py

    sizes: list[int] = []
    with h5py.File(path) as file:
        file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
    return sum(sizes)
