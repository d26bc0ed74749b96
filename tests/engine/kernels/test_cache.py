import os
import subprocess
import sys

from motoradapt.base import cache

SCRIPT = """
import numpy as np, pandas as pd
from motoradapt.inference.fitting.forward import run_forward
from motoradapt.models.keys import keyed
from motoradapt.models.lookup import get_model
table = pd.DataFrame({"participant": "p", "perturbation": [10.0] * 3, "feedback": "normal", "clamp_error": 0.0})
print(run_forward(get_model("single-state"), table, keyed({"a": 0.5, "b": 0.25}))["response"].tolist())
"""


def start(folder):
    environment = os.environ | {"MOTORADAPT_CACHE": str(folder)}
    return subprocess.Popen([sys.executable, "-c", SCRIPT], env=environment, stdout=subprocess.PIPE, text=True)


def finish(process):
    assert process.communicate()[0].strip() == "[0.0, 2.5, 3.125]"


def test_the_cache_survives_a_race_and_damage_and_then_nothing_is_compiled(tmp_path):
    for process in [start(tmp_path), start(tmp_path)]:
        finish(process)
    entries = sorted(tmp_path.iterdir())
    assert len(entries) == 3  # the kernel, and the assembly and code of the loop that drives it
    entries[0].write_bytes(entries[0].read_bytes()[:-40] + bytes(40))
    entries[1].write_bytes(b"")
    entries[2].write_bytes(entries[2].read_bytes()[:100])
    finish(start(tmp_path))
    written = {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    finish(start(tmp_path))
    assert {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()} == written


def test_it_runs_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    finish(start(tmp_path / "file" / "cache"))


def test_an_entry_under_another_keys_name_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("MOTORADAPT_CACHE", str(tmp_path))
    cache.store("one", b"first code")
    cache.store("two", b"other code")
    assert (cache.fetch("one"), cache.fetch("two")) == (b"first code", b"other code")
    contents = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for path, content in zip(contents, reversed(contents.values()), strict=True):
        path.write_bytes(content)
    assert (cache.fetch("one"), cache.fetch("two")) == (None, None)


def test_the_entries_that_were_used_longest_ago_go_and_other_files_stay(tmp_path, monkeypatch):
    monkeypatch.setenv("MOTORADAPT_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "_MOST_BYTES", 3500)
    of_last_release, foreign = tmp_path / ("ab" * 32), tmp_path / "thesis.bin"
    for path in (of_last_release, foreign):
        path.write_bytes(bytes(1000))
        os.utime(path, (1e9, 1e9))
    for key, days in {"a": 3, "b": 1, "c": 2, "d": 4}.items():
        before = set(tmp_path.iterdir())
        cache.store(key, bytes(1000))
        (new,) = set(tmp_path.iterdir()) - before
        os.utime(new, (1e9 + days * 86400, 1e9))
    assert [key for key in "abcd" if cache.fetch(key)] == ["a", "c", "d"]
    assert foreign.exists() and not of_last_release.exists()
