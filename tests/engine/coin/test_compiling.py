"""COIN's cache uses Numba's private interface. This must pass before the cap on Numba's version is raised."""

import numpy as np

from motoradapt.engine.coin import compiling


@compiling.inlined
def halved(value):
    return value / 2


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
