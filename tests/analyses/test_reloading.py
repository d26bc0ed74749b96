"""A result that is read from its folder is the one that was saved."""

import numpy as np
import pandas as pd
import pytest

import motoradapt as ma
from motoradapt.analyses.reproduction import page, two_rates
from motoradapt.reporting.storage import Index

SHORT = ma.Paradigm("short", [ma.Block(10), ma.Block(40, 30)])


def savings():
    table = ma.simulate("single-state-vp", "washout", {"b": 0.1, "b[readaptation]": 0.3, "sd_output": 2}, 8).table
    table["participant"] = table["participant"].replace({"p1": "007", "p2": "NA"})
    return ma.savings(table.assign(group=np.repeat(["=a", "1"], len(table) // 2)), "single-state", jobs=1)


ANALYSES = {
    "savings": savings,
    "targets": lambda: ma.savings(ma.simulate("generalization", "generalization", {"sd_output": 2}, 3)),
    "recover": lambda: ma.recover(paradigm=SHORT, participants=4, studies=1, jobs=1),
    "power": lambda: ma.power(SHORT, "single-state", effect={"b": 0.1}, simulations=100, participants=16, jobs=1),
    "ranking": lambda: ma.power(SHORT, "single-state", simulations=100, jobs=1),
    "reproduce": ma.reproduce,
}


@pytest.mark.parametrize("name", ANALYSES)
def test_tables_printout_figures_and_report_are_the_same(name, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "_TOPICS", [two_rates.error_clamp])
    monkeypatch.setattr(page, "catalogue", lambda: ma.catalogue(["single-state", "two-rate"]))
    fresh = ANALYSES[name]()
    first = fresh.save(tmp_path / "first")
    loaded = type(fresh).read(first, Index.read(first))
    for table in fresh.table_names:
        pd.testing.assert_frame_equal(getattr(loaded, table), getattr(fresh, table), check_exact=True)
    assert (repr(loaded), loaded.findings, loaded.details) == (repr(fresh), fresh.findings, fresh.details)
    second = loaded.save(tmp_path / "second")
    written = [path for path in first.rglob("[!.]*.*") if path.suffix != ".docx"]
    assert {".svg", ".html", ".csv", ".tex"} <= {path.suffix for path in written}
    assert [path.name for path in written if path.read_bytes() != (second / path.relative_to(first)).read_bytes()] == []
