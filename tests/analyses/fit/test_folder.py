import tomllib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import motoradapt as ma
from motoradapt.inference.fitting import search
from motoradapt.reporting import analysis as presenting

TRUTH = {"a_fast": 0.7, "b_fast": 0.25, "a_slow": 0.99, "b_slow": 0.04, "sd_state": 0.5, "sd_output": 3}
QUICK = ("--no-report", "--jobs", 1)


@pytest.fixture
def trials(tmp_path):
    table = ma.simulate("two-rate", "rebound", set=TRUTH, participants=4).table
    table.to_csv(tmp_path / "study.csv", index=False)
    return tmp_path / "study.csv"


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".motoradapt-progress" not in path.parts)
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_the_files_hold_what_python_returns(trials, tmp_path, command):
    status, printed = command("fit", trials, "--out", tmp_path / "out", *QUICK)
    assert status == 0 and "AIC was lowest for two-rate" in printed
    result = ma.fit(trials)
    for name in ("fits", "trials", "comparison"):
        written = pd.read_csv(tmp_path / f"out/{name}.csv")
        expected = getattr(result, name).replace("", np.nan)
        pd.testing.assert_frame_equal(written, expected, check_dtype=False, rtol=1e-13)
    assert {"expected", "predicted", "fast", "fast_sd", "slow", "slow_sd", "excluded"} <= set(result.trials)
    assert r"\textit{a}\textsubscript{fast}" in (tmp_path / "out/tables/summary.tex").read_text("utf-8")


def test_run_repeats_an_analysis_exactly_from_anywhere(trials, tmp_path, command, monkeypatch):
    options = ["--fix", "bias=0", "--bounds", "a_slow=0.9:", "--vary", "b=phase", "--trials", "10-280", "--seed", 4]
    options += ["--variant", "noisy=two-rate free sd_measure", "--model", "single-state", "--intervals", "bootstrap"]
    monkeypatch.chdir(tmp_path)
    assert command("fit", "study.csv", "--out", "first", *options, "--replicates", 19, *QUICK)[0] == 0
    record = tomllib.loads((tmp_path / "first/analysis.toml").read_text())
    assert (record["format"], record["fit"]["method"], record["read"]["sign"]) == (2, "ml", "same")
    monkeypatch.chdir(tmp_path / "first")
    assert command("run", "analysis.toml", "--out", "../second", "--no-report")[0] == 0
    assert contents(tmp_path / "second") == contents(tmp_path / "first")

    trials.write_text(trials.read_text().replace("p4", "p5"))
    status, printed = command("run", "analysis.toml")
    assert status == 2 and "has changed" in printed


def test_data_from_memory_are_saved_so_that_the_folder_can_be_run_in_place(trials, tmp_path, command):
    ma.fit(pd.read_csv(trials)).save(tmp_path / "out", report=False)
    before = contents(tmp_path / "out")
    for _ in range(2):
        assert command("run", tmp_path / "out/analysis.toml", *QUICK)[0] == 0
    after = contents(tmp_path / "out")
    assert after.keys() == before.keys()
    assert all(after[name] == before[name] for name in before if name.suffix == ".csv")


def test_a_file_written_by_hand_runs_and_is_kept(trials, tmp_path, command):
    text = (
        'inputs = ["study.csv"]\n[fit]\nmethod = "ls"\n[fit.variant.unbiased]\nmodel = "two-rate"\nfix = {bias = 0}\n'
    )
    (tmp_path / "analysis.toml").write_text(text)
    assert command("run", tmp_path / "analysis.toml", *QUICK)[0] == 0
    assert set(pd.read_csv(tmp_path / "results/fits.csv")["model"]) == {"unbiased"}
    assert (tmp_path / "analysis.toml").read_text() == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format = 3", "Upgrade"),
        ('format = "1"', "without quotes"),
        ("inputs = [", "not valid TOML"),
        ("[fit]\nmetod = 'ls'", "Did you mean 'method'"),
    ],
)
def test_a_broken_analysis_file_is_refused(tmp_path, command, text, message):
    (tmp_path / "analysis.toml").write_text(text)
    status, printed = command("run", tmp_path / "analysis.toml")
    assert status == 2 and message in printed


def test_other_peoples_files_are_never_touched_and_our_stale_ones_go(trials, tmp_path, command):
    out = tmp_path / "out"
    (out / "tables").mkdir(parents=True)
    (out / "tables/mine.csv").write_text("mine")
    assert command("fit", trials, "--out", out, "--intervals", "bootstrap", "--replicates", 19, *QUICK)[0] == 0
    assert command("fit", trials, "--out", out, *QUICK)[0] == 0
    assert (out / "tables/mine.csv").read_text() == "mine"
    assert not (out / "intervals.csv").exists()

    (tmp_path / "trials.csv").write_text("theirs")
    status, printed = command("fit", trials, "--out", tmp_path, *QUICK)
    assert status == 2 and "did not write it" in printed
    assert (tmp_path / "trials.csv").read_text() == "theirs"


def test_earlier_results_survive_a_failed_run(trials, tmp_path, command, monkeypatch):
    command("fit", trials, "--out", tmp_path / "out", *QUICK)
    before = contents(tmp_path / "out")
    assert command("fit", trials, "--out", tmp_path / "out", "--model", "tworate")[0] == 2

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(presenting, "write_page", full_disk)
    status, printed = command("fit", trials, "--out", tmp_path / "out", "--method", "ls")
    assert status == 2 and "No space left" in printed
    assert contents(tmp_path / "out") == before


def test_one_hopeless_participant_gives_status_1_and_the_rest(trials, tmp_path, command):
    table = pd.read_csv(trials)
    table.assign(response=table["response"].mask(table["participant"] == "p2")).to_csv(trials, index=False)
    status, printed = command("fit", trials, "--out", tmp_path / "out")
    assert status == 1 and "p2 was not fitted: no responses" in printed
    assert pd.read_csv(tmp_path / "out/fits.csv")["log_likelihood"].count() == 6


@pytest.mark.parametrize(("change", "searches"), [((), 3), (("--seed", 1), 4), (("--fix", "bias=0"), 4), ("data", 4)])
def test_an_interrupted_run_continues_unless_something_changed(
    trials, tmp_path, command, monkeypatch, change, searches
):
    real, calls = search.assess, []

    def interrupted(problem, theta):
        calls.append(len(problem))
        if len(calls) == 2:
            raise KeyboardInterrupt
        return real(problem, theta)

    monkeypatch.setattr(search, "assess", interrupted)
    assert command("fit", trials, "--out", tmp_path / "out", *QUICK)[0] == 130
    if change == "data":
        table, change = pd.read_csv(trials), ()
        table.assign(response=table["response"] + (table.index == 5)).to_csv(trials, index=False)
    assert command("fit", trials, "--out", tmp_path / "out", *change, *QUICK)[0] == 0
    assert len(calls) == 2 + searches
    assert not (tmp_path / "out/.motoradapt-progress").exists()
    command("fit", trials, "--out", tmp_path / "whole", *change, *QUICK)
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


def test_trials_are_written_in_pieces_that_make_one_table(trials, tmp_path, monkeypatch):
    ma.fit(trials).save(tmp_path / "whole", report=False)
    monkeypatch.setattr("motoradapt.inference.fitting.curves._VALUES_AT_ONCE", 5000)
    ma.fit(trials).save(tmp_path / "pieces", report=False)
    assert contents(tmp_path / "pieces") == contents(tmp_path / "whole")
    assert set(ma.Result.files) <= {path.as_posix() for path in contents(tmp_path / "whole")}


def test_edits_to_the_table_are_checked_and_recorded(trials, tmp_path):
    data = ma.read(trials)
    data.table.loc[data.table["trial"] > 250, "response"] = np.nan
    data = replace(data, table=data.table.drop(index=range(100, 105)))
    result = ma.fit(data)
    data.table.loc[:, "response"] = 0.0
    result.save(tmp_path / "out", report=False)
    assert result.fits["n_observed"].tolist()[::2] == [245, 250, 250, 250]
    assert "Filled 1 gap" in str(result)
    pd.testing.assert_frame_equal(ma.run(tmp_path / "out").fits, result.fits)


def test_one_commands_results_are_not_replaced_by_anothers(trials, tmp_path, command):
    command("fit", trials, "--out", tmp_path / "out", *QUICK)
    before = contents(tmp_path / "out")
    assert "holds the results of 'fit'" in command("savings", trials, "--out", tmp_path / "out")[1]
    assert contents(tmp_path / "out") == before
