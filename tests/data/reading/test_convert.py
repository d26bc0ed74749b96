"""The command, and tables that read back as they were written."""

import csv
import tomllib

import numpy as np
import pandas as pd
import pytest
import tomli_w
from data.reading.studies import same, saved, study, wide

from motoradapt.base.tables import write_csv
from motoradapt.data.reading.figure import draw_understood
from motoradapt.data.reading.pipeline import read
from motoradapt.reporting.files import svg_of

TABLE = study()
AWKWARD = ["=1+1", "<script>", "$x$", "../a", "007", "NA", "Müller", "-x", "@a", "'=b", 'a,"b"', "1.0", "$\\bad{$"]
EXTRAS = {"group": "NA", "code": "01", "rt": np.arange(180) / 7, "ok": True, "target": 45.0, "=note": "+x"}
CASES = {
    "awkward ids": (study(AWKWARD), {}),
    "wide": (wide(TABLE), {"clamp_when": {"rotation": ""}, "baseline": "1-10"}),
    "other columns and a gap": (TABLE.assign(**EXTRAS).drop(index=20), {}),
    "errors": (TABLE.assign(response=TABLE["perturbation"] - TABLE["response"]), {"column": {"error": "response"}}),
    "cycles": (TABLE.assign(**EXTRAS), {"cycle": 5}),
    "simulated": (study(rate=0).assign(simulated=True).drop(columns="clamp_error"), {}),
    "a sign against the data": (TABLE, {"sign": "opposite", "as_is": True}),
    "flags": (
        TABLE.drop(columns=["feedback", "clamp_error"]).assign(vf=TABLE["trial"] > 2),
        {"clamp_when": "trial=51:"},
    ),
    "a column set aside": (TABLE.assign(subject=1, grp="a", cycle=1), {"column": "group=", "select": "trial=:40"}),
    "converted units": (TABLE.assign(perturbation=TABLE["perturbation"] * 7), {"perturbation_scale": "1/7"}),
}


@pytest.mark.parametrize("case", CASES)
def test_a_table_reads_back_and_its_options_repeat(case, tmp_path):
    frame, options = CASES[case]
    data = read(saved(frame, tmp_path / "in.csv") if case != "awkward ids" else frame, **options)
    write_csv(tmp_path / "out.csv", data.table)
    recorded = tomllib.loads(tomli_w.dumps(data.options.record()))
    repeated = read(data.sources[0].path if data.sources else frame, **recorded)
    assert (repeated.notes, repeated.options) == (data.notes, data.options)
    for again in (read(tmp_path / "out.csv"), read(data.table), repeated):
        pd.testing.assert_frame_equal(again.table, data.table, check_exact=True)
        assert (again.step, again.simulated, again.recorded_errors) == (data.step, data.simulated, data.recorded_errors)
    assert data.simulated == (case == "simulated")


def test_ten_trials_are_enough(tmp_path):
    (tmp_path / "a.csv").write_text(
        "trial,perturbation,feedback,clamp_error,response\n1,0,normal,,2\n2,0,normal,,-1\n3,30,normal,,1.5\n"
        "4,30,normal,,9\n5,30,normal,,\n6,30,none,,15\n7,30,normal,,12\n8,-30,normal,,16\n9,0,clamp,5,3\n10,0,clamp,0,5"
    )
    table = read(tmp_path / "a.csv").table
    assert table["perturbation"].tolist() == [0, 0, 30, 30, 30, 30, 30, -30, 0, 0]
    assert table["clamp_error"].tolist() == [0] * 8 + [5, 0]


def test_text_stays_text(command, tmp_path):
    table, out = study(AWKWARD), tmp_path / "out.csv"
    table.to_parquet(tmp_path / "in.parquet")
    status, _ = command("convert", tmp_path / "in.parquet", "--out", out, "--plot", tmp_path / "a.png")
    assert status == 0
    with out.open(encoding="utf-8-sig") as file:
        assert not any(row[0].startswith(("=", "-", "@", "+")) for row in csv.reader(file))
    same(read(out), table)
    data = read(study(AWKWARD[:3]))
    assert "<script>" not in data._repr_html_()
    assert "&lt;script&gt;" in data._repr_html_()
    assert ">$x$</text>" in svg_of(draw_understood(data))


@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_convert_says_and_draws_what_it_understood(suffix, start, command, tmp_path):
    frame = wide(TABLE)
    frame.loc[4, "p2"] = np.nan
    arguments = ["--clamp-when", "rotation=", "--out", tmp_path / "out.csv", "--plot", tmp_path / f"a.{suffix}"]
    status, printed = command("convert", saved(frame, tmp_path / "in.csv"), *arguments)
    assert status == 0
    for fact in (
        "3 (p1, p2, p3), with 60 trials each",
        "150 normal, 30 clamp, 0 without feedback",
        "179 recorded, 1 missing",
        "10 at 0, 40 at 30, 10 clamped at 0",
        "Sign: opposite",
    ):
        assert fact in printed
    assert (tmp_path / f"a.{suffix}").read_bytes().startswith(start)


def test_a_refusal_writes_nothing(command, tmp_path):
    source, out = saved(wide(TABLE), tmp_path / "in.csv"), tmp_path / "out.csv"
    out.write_text("earlier")
    before = source.read_bytes()
    assert command("convert", source, "--out", out)[0] == 2
    status, printed = command("convert", source, "--clamp-when", "rotation=", "--out", source)
    assert (status, "is an input" in printed) == (2, True)
    assert (out.read_text(), source.read_bytes(), len(list(tmp_path.iterdir()))) == ("earlier", before, 2)
