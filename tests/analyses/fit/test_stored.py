"""What a release wrote must open in every later one. Never regenerate the files in tests/stored."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import motoradapt as ma

FORMATS = sorted((Path(__file__).parents[2] / "stored").iterdir())


@pytest.mark.parametrize("stored", FORMATS, ids=lambda path: path.name)
def test_a_stored_analysis_runs_again_in_place(stored, tmp_path, command):
    folder = shutil.copytree(stored, tmp_path / "copy") / "results"
    assert command("run", folder / "analysis.toml", "--no-report")[0] == 0
    before, after = (pd.read_csv(path / "fits.csv") for path in (stored / "results", folder))
    assert set(before) <= set(after)
    determined = ["participant", "model", "b", "log_likelihood", "n_observed", "n_parameters"]
    pd.testing.assert_frame_equal(after[determined], before[determined], atol=1e-3)


@pytest.mark.parametrize("stored", FORMATS, ids=lambda path: path.name)
def test_a_stored_paradigm_gives_the_same_schedule(stored):
    columns = ["trial", "perturbation", "feedback", "phase", "break_before"]
    simulated = pd.read_csv(stored / "simulated.csv").query("participant == 'p1'")
    schedule = ma.load_paradigm(stored / "paradigm.toml").schedule()
    pd.testing.assert_frame_equal(schedule[columns], simulated[columns], check_dtype=False)


def test_format_1_means_the_classic_model_even_when_run_twice(tmp_path, command):
    """These data have breaks, targets and unseen noise. The model with kinks gets today's filter."""
    stored = FORMATS[0] / "untidy"
    results, folder = stored / "results", shutil.copytree(stored, tmp_path / "copy") / "results"
    for _ in range(2):
        assert command("run", folder, "--no-report")[0] == 0
        for name in ("fits.csv", "trials.csv"):
            before, after = (pd.read_csv(path / name).query("model == 'two-rate'") for path in (results, folder))
            before = before.select_dtypes("number").drop(columns="flags", errors="ignore")
            pd.testing.assert_frame_equal(after[before.columns], before, rtol=1e-4, atol=1e-4)
        before, after = (pd.read_csv(path / "fits.csv") for path in (results, folder))
        assert after["n_parameters"].tolist() == before["n_parameters"].tolist()
        anew = ma.fit(stored / "simulated.csv", ["two-rate", "gain-specific"], preset="classic").fits
        assert after["log_likelihood"].tolist() == pytest.approx(anew["log_likelihood"].tolist(), abs=1e-4)
    assert 'preset = "classic"' in (folder / "analysis.toml").read_text()


@pytest.mark.parametrize(("kind", "name"), [("describe", "tests"), ("savings", "tests"), ("power", "power")])
def test_the_other_analyses_of_0_3_0_open_whole(kind, name, tmp_path):
    folder = FORMATS[2] / "0.3.0" / kind
    loaded, written = (
        ma.load(folder),
        pd.read_csv(folder / f"{name}.csv").select_dtypes("number").dropna(axis=1, how="all"),
    )
    pd.testing.assert_frame_equal(getattr(loaded, name)[written.columns], written, check_dtype=False)
    assert (loaded.save(tmp_path / "copy") / "report.html").is_file()


def test_a_stored_description_runs_again_to_the_same_measures():
    folder = FORMATS[2] / "0.3.0/describe"
    pd.testing.assert_frame_equal(ma.run(folder).measures, ma.load(folder).measures, check_dtype=False)
