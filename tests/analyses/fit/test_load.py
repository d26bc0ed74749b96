"""A saved result comes back whole, from its folder alone."""

import os
import pickle
import re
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
        {"group_mean": True, "share": "a_slow"},
        {"method": "ls", "variant": "held=two-rate fix a_slow=1", "models": "single-state"},
    ],
    ids=["tests", "pooled", "shared", "means", "shared means", "variants"],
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
            back, saved = (own.assign(group=own["group"].mask(own["group"] == "")) for own in (back, saved))
        if not saved.empty:
            pd.testing.assert_frame_equal(back, saved, check_exact=True, check_dtype=name in ("fits", "trials"))
    assert [note.replace(f"{tmp_path}{os.sep}", "") for note in fresh.notes] == loaded.notes
    assert np.array_equal(loaded.record.study.responses, fresh.record.study.responses, equal_nan=True)
    for label in fresh.record.labels:
        assert loaded.record.learning(label) == fresh.record.learning(label)
        assert loaded.record.states(label) == fresh.record.states(label)
    assert ma.compare(loaded)["aic"].tolist() == pytest.approx(ma.compare(fresh)["aic"].tolist())
    assert "simulated" in repr(loaded)
    assert repr(loaded) == repr(fresh)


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


def content(path):
    """An SVG's ids are hashes of every last digit, and the page holds the same figures once more."""
    return re.sub(rb"p[0-9a-f]{10}\b|base64,[^\"]*", b"", path.read_bytes())


MODES = {
    "separate": {},
    "pooled": {"pool": True, "formula": "group"},
    "shared": {"share": "a"},
    "mean curves": {"group_mean": True, "intervals": "bootstrap", "replicates": 39},
    "sampled": {"pool": True, "sample": True, "draws": 1000},
}


@pytest.mark.parametrize(
    ("mode", "method"),
    [
        (mode, method)
        for mode in MODES
        for method in ("ml", "ls")
        if (mode, method) not in [("mean curves", "ml"), ("sampled", "ls")]
    ],
)
def test_a_fresh_and_a_loaded_result_are_the_same(mode, method, tmp_path):
    paradigm = ma.Paradigm("brief", [ma.Block(10), ma.Block(50, 30), ma.Block(20)])
    truth = {"a": np.linspace(0.9, 0.97, 8), "b": np.linspace(0.3, 0.1, 8), "sd_output": 2}
    table = ma.simulate("single-state", paradigm, truth, 8).table
    # Some of the data's own columns are named like those of the results.
    table = table.assign(
        group=np.repeat(["10", "2"], 320), expected_lower=1, scored="a", code=np.tile(["1.1", "1.10"], 320)
    )
    variants = {} if mode == "sampled" else {"held": {"model": "single-state", "fix": {"b": 0.2}}}
    options = MODES[mode] | {"method": method, "variant": variants, "fix": {"sd_state": 0}, "preset": "classic"}
    fresh = ma.fit(table, "single-state", jobs=1, **options)
    report = method == "ml" or mode == "mean curves"  # once for each mode
    loaded = ma.load(fresh.save(tmp_path / "first", report=report))
    assert list(loaded.tables) == list(fresh.tables) and not fresh.has_failures
    for name, own in (fresh.tables | {"trials": fresh.trials}).items():
        pd.testing.assert_frame_equal(getattr(loaded, name), own, check_exact=True, check_dtype=False, obj=name)
    assert (repr(loaded), loaded.findings) == (repr(fresh), fresh.findings)
    pd.testing.assert_frame_equal(ma.compare(loaded), ma.compare(fresh), atol=1e-5)
    loaded.save(tmp_path / "second", report=report)
    first, second = (
        {p.relative_to(tmp_path / n): p for p in (tmp_path / n).rglob("[!.]*.*")} for n in ("first", "second")
    )
    assert set(first) == set(second)
    assert [str(name) for name in first if name.suffix != ".nc" and content(first[name]) != content(second[name])] == []


def test_under_least_squares_every_call_of_compare_finds_the_true_model(tmp_path):
    data = ma.simulate("single-state", "rebound", {"a": 0.98, "b": 0.15, "sd_state": 1.5, "sd_output": 4}, 16, 1)
    both, *each = (ma.fit(data, models, method="ls") for models in (None, "single-state", "two-rate"))
    assert both.comparison["delta_aic"][0] > 50  # which is why least squares cannot judge
    for results in ([both], [ma.load(both.save(tmp_path, report=False))], each):
        table = ma.compare(*results)
        pd.testing.assert_frame_equal(table, both.comparison, atol=1e-5)
        assert table["ml_delta_aic"][0] == 0 and table["protected_exceedance"][0] > 0.9


def test_a_rate_may_be_named_like_a_noise(table, tmp_path):
    (tmp_path / "own.py").write_text(OWN.replace("gain", "sd_ratio"))
    fresh = ma.fit(table, f"{tmp_path / 'own.py'}:mine", jobs=1)
    loaded = ma.load(fresh.save(tmp_path / "results", report=False))
    assert loaded.record.learning("leaky") == ["keep", "sd_ratio"] and repr(loaded) == repr(fresh)
    assert (loaded.save(tmp_path / "again") / "figures/parameters.svg").exists()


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
    with pytest.raises(ma.InputError, match="Name a folder of results"):
        ma.load(tmp_path)
    folder = shutil.copytree(STORED / "format-1/results", tmp_path / "results")
    pd.read_csv(folder / "fits.csv").iloc[::-1].to_csv(folder / "fits.csv", index=False)
    assert ma.load(folder).record.rows("fits", "held")["participant"].tolist() == ["p1", "p2"]
    pd.read_csv(folder / "trials.csv").sort_values("response").to_csv(folder / "trials.csv", index=False)
    with pytest.raises(ma.InputError, match="no longer hold the rows"):
        ma.load(folder)
