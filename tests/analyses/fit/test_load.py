"""A saved result comes back whole, from its folder alone."""

import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import motoradapt as ma
from motoradapt.reporting.lettering import faults

STORED = Path(__file__).parents[2] / "stored"
OWN = """
from pathlib import Path
import motoradapt as ma
Path(__file__).with_suffix(".ran").touch()
mine = ma.Model("leaky", states=["x"], parameters=[ma.retention("keep"), ma.learning_rate("gain")],
                output=lambda x, p, trial: x.x, update=lambda x, error, p, trial: {"x": p.keep * x.x + p.gain * error})
"""


@pytest.fixture(scope="module")
def table():
    table = ma.simulate("two-rate", "rebound", {"sd_output": 2, "sd_state": 0.3}, participants=8).table
    ids = ["007", "=1+1", "7", "NA", "-x", "a,b", "1e3", "Müller"]
    table.loc[100, "response"] = 170
    return table.assign(participant=np.repeat(ids, 288), group=np.repeat(["10", "2"], 4 * 288), expected=1)


@pytest.mark.parametrize(
    "options",
    [
        {"holdout": 0.2, "trials": "5-280", "likelihood_ratio": True, "replicates": 19},
        {"models": "single-state", "pool": True, "formula": "group"},
        {"models": "single-state", "share": "a=group", "vary": "b=phase"},
        {"group_mean": True, "intervals": "bootstrap", "replicates": 39},
        {"method": "ls", "variant": "held=two-rate fix a_slow=1", "models": "single-state"},
    ],
    ids=["tests", "pooled", "shared", "means", "variants"],
)
def test_the_tables_come_back_as_they_were_when_the_input_has_gone(table, tmp_path, options):
    table.to_csv(tmp_path / "trials.csv", index=False)
    fresh = ma.fit(tmp_path / "trials.csv", jobs=1, **options)
    fresh.save(tmp_path / "first", report=False).rename(tmp_path / "moved")
    (tmp_path / "trials.csv").unlink()
    (tmp_path / "moved/.motoradapt-files.json").unlink()
    loaded = pickle.loads(pickle.dumps(ma.load(tmp_path / "moved")))
    assert isinstance(loaded, ma.Result)
    for name, saved in (fresh.tables | {"trials": fresh.trials, "summary": fresh.summary}).items():
        back = loaded.tables[name] if name == "fits_alone" else getattr(loaded, name)
        assert back.empty == saved.empty
        if "group" in saved:  # CSV has one way to write both an empty text and none
            saved = saved.assign(group=saved["group"].mask(saved["group"] == ""))
        if not saved.empty:
            pd.testing.assert_frame_equal(back, saved, check_exact=True, check_dtype=name in ("fits", "trials"))
    assert [note.replace(f"{tmp_path}{os.sep}", "") for note in fresh.notes] == loaded.notes
    assert np.array_equal(loaded.record.study.responses, fresh.record.study.responses, equal_nan=True)
    for label in fresh.record.labels:
        assert loaded.record.learning(label) == fresh.record.learning(label)
        assert loaded.record.states(label) == fresh.record.states(label)
    assert ma.compare(loaded)["aic"].tolist() == pytest.approx(ma.compare(fresh)["aic"].tolist())
    assert "simulated" in repr(loaded)
    assert (" delta_aic" in repr(loaded)) == (fresh.findings.method == "ml")


@pytest.mark.parametrize("folder", sorted(path.parent for path in STORED.rglob("fits.csv")), ids=str)
def test_stored_results_load_and_are_copied(folder, tmp_path):
    loaded = ma.load(folder)
    for name in ("fits", "trials", "comparison"):
        written = pd.read_csv(folder / f"{name}.csv")
        assert list(getattr(loaded, name)) == list(written)
        numbers = written.select_dtypes("number").dropna(axis=1, how="all")
        pd.testing.assert_frame_equal(getattr(loaded, name)[numbers.columns], numbers, check_dtype=False)
    again = ma.run(loaded.save(tmp_path / "deep/copy"))
    # Another processor rounds COIN's particles differently, which amounts to another seed.
    allowed = 1e-3 + 6 * loaded.fits.get("log_likelihood_error", 0)
    # Format 1 approximated a model with kinks in another way, and a rerun uses today's filter.
    is_same = (again.fits["log_likelihood"] - loaded.fits["log_likelihood"]).abs() <= allowed
    assert is_same[loaded.fits["model"] != "gain-specific"].all()
    if not loaded.record.options.group_mean:
        assert ma.compare(loaded)["aic"].tolist() == pytest.approx(loaded.comparison["aic"].tolist())


def test_stored_draws_open_and_give_the_stored_table():
    loaded = ma.load(STORED / "format-2/0.2.0/posterior")
    stated = loaded.posterior_population.set_index("term").loc["mean", "posterior_median"]
    assert float(loaded.posterior.posterior["population_mean"].median()) == pytest.approx(stated, rel=1e-5)
    assert faults(loaded.plot("posterior", width="85mm")) == []


def test_a_users_model_runs_only_if_it_is_given_again(table, tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    reference = f"{tmp_path / 'own.py'}:mine"
    folder = ma.fit(table, reference, jobs=1).save(tmp_path / "results", report=False)
    (tmp_path / "own.ran").unlink()
    loaded = ma.load(folder)
    assert loaded.record.learning("leaky") == ["keep", "gain"]
    with pytest.raises(ma.InputError, match="never runs code"):
        ma.compare(loaded)
    assert not (tmp_path / "own.ran").exists()
    for given in (reference, ma.get_model(reference)):
        assert ma.compare(ma.load(folder, given))["aic"][0] == pytest.approx(loaded.comparison["aic"][0])


def test_what_is_no_whole_result_is_refused(tmp_path):
    with pytest.raises(ma.InputError, match="Name a folder that 'motoradapt fit' wrote"):
        ma.load(tmp_path)
    folder = shutil.copytree(STORED / "format-1/results", tmp_path / "results")
    pd.read_csv(folder / "fits.csv").iloc[::-1].to_csv(folder / "fits.csv", index=False)
    assert ma.load(folder).record.rows("fits", "held")["participant"].tolist() == ["p1", "p2"]
    pd.read_csv(folder / "trials.csv").sort_values("response").to_csv(folder / "trials.csv", index=False)
    with pytest.raises(ma.InputError, match="no longer hold the rows"):
        ma.load(folder)
