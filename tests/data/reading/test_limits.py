"""Input past a limit is refused before it takes memory."""

import gzip
import struct
import subprocess
import sys
import zlib

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
from data.reading.studies import refusal, saved, study

from motoradapt.data.reading.formats import limits

TABLE = study()
CAPPED = """
import resource, sys
from motoradapt.base.errors import InputError
from motoradapt.data.reading.pipeline import read
resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
for path in sys.argv[1:]:
    try:
        read(path)
    except InputError as error:
        print(str(error).splitlines()[0])
"""


def _matlab_header(version):
    return b"MATLAB".ljust(124) + version + b"IM"


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_under_a_memory_cap(tmp_path):
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    (tmp_path / "rows.csv").write_bytes(b"response\n" + b"1\n" * (limits.ROWS + 1))
    (tmp_path / "columns.csv").write_text(("1," * limits.COLUMNS + "1\n") * 2)
    saved(TABLE.assign(trial=TABLE["trial"].replace(60, 10**9)), tmp_path / "gap.csv")
    steps = pd.DataFrame({"trial": np.arange(5000) * 9000, "perturbation": 30, "response": 1.5})
    saved(steps, tmp_path / "gaps.csv")
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "response", 1
    book.save(tmp_path / "far.xlsx")
    packed = zlib.compress(struct.pack("<II", 14, 3 * 10**9) + bytes(1000))
    (tmp_path / "five.mat").write_bytes(_matlab_header(b"\0\1") + struct.pack("<II", 15, len(packed)) + packed)
    with h5py.File(tmp_path / "seven.mat", "w", userblock_size=512) as file:
        file.create_dataset("response", (10**5, 10**5), float, chunks=(100, 100))
    with (tmp_path / "seven.mat").open("r+b") as file:
        file.write(_matlab_header(b"\0\2"))
    (tmp_path / "zeros.rds").write_bytes(gzip.compress(bytes(10**7)) * 101)

    paths = sorted(tmp_path.iterdir())
    run = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True, check=True)
    for path, message in zip(paths, run.stdout.splitlines(), strict=True):
        assert str(path) in message
        assert "the limit of" in message


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_unpacked_size(suffix, tmp_path, monkeypatch):
    path, table = tmp_path / f"a.{suffix}", TABLE.assign(note="x" * 1000)
    table.to_parquet(path) if suffix == "parquet" else table.to_excel(path, engine="openpyxl")
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 20_000)
    assert path.stat().st_size < 20_000
    assert "20,000 bytes when unpacked" in refusal(path)
