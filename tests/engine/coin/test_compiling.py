"""COIN's code is cached safely, and gives the same numbers however it was loaded."""

import subprocess
import sys

import numba
import numpy as np

from motoradapt.engine.coin import compiling
from motoradapt.engine.kernels.jit import call

SIMULATE = [sys.executable, "-m", "motoradapt", "simulate", "--model", "coin", "--paradigm", "washout", "--out"]


@compiling.compiled
def halved(values):
    return values[0] / 2


def halve(pointer):
    pointer[0] = halved(numba.carray(pointer, 1))


def halve_in_new_memory(pointer):
    pointer[0] = halved(np.full(int(pointer[0]), pointer[0]))


def was_compiled(function, monkeypatch):
    """As in a new process."""
    compiled, cfunc, values = [], numba.cfunc, np.array([3.0])
    compiling._compiled.cache_clear()
    with monkeypatch.context() as patch:
        patch.setattr(numba, "cfunc", lambda *given, **options: compiled.append(1) or cfunc(*given, **options))
        call(compiling.machine_code(function, "void(CPointer(float64))"), (values,))
    assert values[0] == 1.5
    return bool(compiled)


def test_code_is_compiled_again_only_after_damage_or_an_edit(tmp_path, monkeypatch):
    monkeypatch.setenv("MOTORADAPT_CACHE", str(tmp_path))
    assert [was_compiled(halve, monkeypatch) for _ in range(2)] == [True, False]
    for entry in tmp_path.iterdir():
        entry.write_bytes(entry.read_bytes()[:-40])
    assert [was_compiled(halve, monkeypatch) for _ in range(2)] == [True, False]
    assert "def add_tables" in compiling._sources()
    monkeypatch.setattr(compiling, "_sources", lambda: "edited")
    assert was_compiled(halve, monkeypatch)


def test_code_runs_without_a_cache_folder(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("MOTORADAPT_CACHE", str(tmp_path / "file" / "cache"))
    assert [was_compiled(halve, monkeypatch) for _ in range(2)] == [True, True]


def test_code_that_needs_numbas_runtime_runs_but_is_not_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("MOTORADAPT_CACHE", str(tmp_path))
    assert [was_compiled(halve_in_new_memory, monkeypatch) for _ in range(2)] == [True, True]


def test_a_later_process_loads_coin_and_gets_the_numbers_of_the_first(tmp_path):
    subprocess.run([*SIMULATE, "first.csv"], cwd=tmp_path, check=True, capture_output=True)
    script = "import numba, runpy; del numba.cfunc; runpy.run_module('motoradapt', run_name='__main__')"
    line = [sys.executable, "-c", script, *SIMULATE[3:], "later.csv"]
    subprocess.run(line, cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "first.csv").read_bytes() == (tmp_path / "later.csv").read_bytes()


def test_without_microsofts_runtime_coin_says_what_to_install(tmp_path):
    """The folder in which Python starts comes first, so this stands in for Numba."""
    (tmp_path / "numba.py").write_text("raise ImportError('DLL load failed while importing _typeconv')")
    ran = subprocess.run([*SIMULATE, "a.csv"], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 2 and "Visual C++ Redistributable" in ran.stderr and "Traceback" not in ran.stderr
