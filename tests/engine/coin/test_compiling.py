"""COIN's compiling uses Numba's private interface. This must pass before the cap on Numba's version is raised."""

import subprocess
import sys

import numpy as np

from motoradapt.engine.coin import compiling


@compiling.compiled
def halved(value):
    """It calls itself, so that it is not inlined."""
    return value if value < 2 else np.sqrt(halved(value / 2) ** 2)


def halve(values):
    values[0] = halved(values[0])


def was_compiled():
    """With a new dispatcher, as a new process would have."""
    function, values = compiling.entry_point(halve), np.array([3.0])
    function(values)
    assert values[0] == 1.5
    return not function.stats.cache_hits


def test_code_is_compiled_again_only_after_damage_or_an_edit(tmp_path, monkeypatch):
    monkeypatch.setenv("MOTORADAPT_CACHE", str(tmp_path))
    assert [was_compiled(), was_compiled()] == [True, False]
    (entry,) = tmp_path.iterdir()
    entry.write_bytes(entry.read_bytes()[:-40])
    assert [was_compiled(), was_compiled()] == [True, False]
    assert "def add_tables" in compiling._sources()
    monkeypatch.setattr(compiling, "_sources", lambda: "edited")
    assert was_compiled()


def test_new_code_calls_its_own_copies_as_cached_code_does(tmp_path, monkeypatch):
    monkeypatch.setenv("MOTORADAPT_CACHE", str(tmp_path))
    (function := compiling.entry_point(halve))(np.ones(1))
    (assembly,) = function.inspect_llvm().values()
    (callee,) = (line for line in assembly.splitlines() if line.startswith("define") and "halved" in line)
    assert callee.startswith("define internal")


def test_without_microsofts_runtime_coin_says_what_to_install(tmp_path):
    """The folder in which Python starts comes first, so this stands in for Numba."""
    (tmp_path / "numba.py").write_text("raise ImportError('DLL load failed while importing _typeconv')")
    line = [
        sys.executable,
        "-m",
        "motoradapt",
        "simulate",
        "--model",
        "coin",
        "--paradigm",
        "washout",
        "--out",
        "a.csv",
    ]
    ran = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 2 and "Visual C++ Redistributable" in ran.stderr and "Traceback" not in ran.stderr
