"""Over data, the page in a real browser gives the fit's own curves and scores."""

import shlex

import numpy as np
import pandas as pd
import pytest
from browser import Controls, opened

import motoradapt as ma
from motoradapt.analyses.explorer import fits

NOISE = {"b": 0.2, "sd_state": 0.4, "sd_output": 2}
PHASES = ["early 50%", "gain=2 & more"]


@pytest.fixture(scope="module")
def untidy():
    """Two groups, with targets, probes, clamps, a break, blanks, a wild reach and both directions."""
    targets = {"target": [0, 90], "shuffle": True}
    blocks = [
        ma.Block(20, phase=PHASES[0], **targets),
        ma.Block(50, 30, phase=PHASES[0], probes=0.1, probe_feedback="none", **targets),
        ma.Block(40, 30, phase=PHASES[1], break_before=True, **targets),
        ma.Block(20, phase=PHASES[1], feedback="clamp", clamp_error=-4, **targets),
    ]
    values = NOISE | {"break_length": 20}
    table = ma.simulate("single-state", ma.Paradigm("", blocks), values, 4, counterbalance=True).table
    table["response"] = table["response"].mask(table.index % 17 == 3).mask(table.index == 60, 170)
    return table.assign(group=np.where(table["participant"].isin(["p1", "p2"]), "</script>", "B"))


def assert_as_fitted(controls, result, menu_names):
    for name, fit in zip(menu_names, result.fits.to_dict("records"), strict=True):
        controls.choose(0, name)
        trials, lines = result.trials.query("participant == @fit['participant']"), controls.lines()
        np.testing.assert_allclose(lines["response"], trials["expected"], rtol=1e-9, atol=1e-9)
        is_ml = result.record.variant(fit["model"]).method == "ml"
        score = fit["log_likelihood"] if is_ml else fit["mse"] * fit["n_observed"]
        assert controls.scores() == pytest.approx([score, fit["r2"]], rel=1e-9)


def run_copied(controls, command, flag, **given):
    words, options = controls.copied(flag)
    assert "'" not in options  # cmd.exe knows no single quotes
    status, printed = command(*(given.get(word, word) for word in words), *shlex.split(options), *given.get("also", ()))
    assert status == 0, printed


MENU = ["p1 (</script>)", "p2 (</script>)", "p3 (B)", "p4 (B)"]


def test_students_noise_levels_breaks_and_the_targets_offsets(chromium, untidy, tmp_path, command):
    result = ma.fit(untidy, "single-state", noise="student", vary={"b": "phase"}, bounds={"a": (0, 1.1)})
    assert {"bias[90]", "break_length", "tail_weight"} <= set(result.fits)
    folder, page = result.save(tmp_path / "results", report=False), tmp_path / "page.html"
    assert command("explore", folder, "--out", page)[0] == 0
    with opened(chromium, page) as shown:
        assert_as_fitted(controls := Controls(shown), result, MENU)
        controls.type({"a, as a number": 1.001, f"b[{PHASES[1]}], as a number": 0.3})
        untidy.query("participant == 'p4'").to_csv(tmp_path / "p4.csv", index=False)
        paths = {"RESULTS": folder, "NAME": tmp_path / "p4.csv", "FILE.csv": tmp_path / "simulated.csv"}
        run_copied(controls, command, "set", **paths)
        run_copied(controls, command, "fix", FILE=tmp_path / "p4.csv", DIR=tmp_path / "fixed", also=["--no-report"])
        fixed = pd.read_csv(tmp_path / "fixed/fits.csv").iloc[0]
        controls.type({f"{key}, as a number": fixed[key] for key in ("bias[0]", "bias[90]")})
        assert controls.scores()[0] == pytest.approx(fixed["log_likelihood"], rel=1e-5)  # of six digits


def test_group_curves_are_scored_by_their_sum_of_squares(chromium, untidy, tmp_path):
    result = ma.fit(untidy, "single-state", group_mean=True)
    with opened(chromium, ma.explore(result).save(tmp_path / "page.html")) as page:
        assert_as_fitted(Controls(page), result, result.fits["participant"])
        assert page.get_by_role("columnheader", name="Sum of squares").is_visible()


@pytest.fixture(scope="module")
def pooled():
    data = ma.simulate("single-state", "rebound", NOISE | {"b": np.linspace(0.1, 0.3, 6)}, 6, counterbalance=True)
    return ma.fit(data, "single-state", pool=True)


def test_pooled_estimates_and_a_group_at_its_medians(chromium, pooled, tmp_path):
    with opened(chromium, ma.explore(pooled).save(tmp_path / "page.html")) as page:
        assert_as_fitted(controls := Controls(page), pooled, pooled.fits["participant"])
        controls.choose(0, "Everyone (6 participants)")
        medians = pooled.fits[["a", "b"]].median().to_dict()
        assert controls.values() == pytest.approx(medians)
        turned = pooled.predict(set=medians)["expected"].to_numpy().reshape(6, -1) * np.resize([1, -1], (6, 1))
        np.testing.assert_allclose(controls.lines()["response"], turned.mean(axis=0), atol=1e-9)


def test_a_second_output_is_drawn_and_scored(chromium, tmp_path):
    data = ma.simulate("competition", "aim-reports", {"sd_output": 2, "sd_state": 0.3, "sd_aim": 3})
    result = ma.fit(data, "competition")
    with opened(chromium, ma.explore(result).save(tmp_path / "page.html")) as page:
        assert_as_fitted(controls := Controls(page), result, ["p1"])
        np.testing.assert_allclose(controls.lines()["aim"], result.trials["expected_aim"], atol=1e-9)
        assert page.get_by_role("img", name="Reported aim").is_visible()


def test_a_large_study_is_sampled_and_says_so(pooled, monkeypatch):
    size = ma.explore(pooled).blocks[-1].size
    monkeypatch.setattr(fits, "MOST_BYTES", size - 1)
    smaller = ma.explore(pooled)
    assert smaller.blocks[-1].size < size and "an even sample of 5 of the 6 participants" in smaller.html
    assert "sample" not in repr(ma.explore(pooled, participant="p3"))


def test_a_fit_of_a_model_that_cannot_be_shown_says_so(pooled, monkeypatch):
    monkeypatch.setattr(fits, "can_be_shown", lambda model: False)
    with pytest.raises(ma.InputError, match="single-state cannot be shown in the explorer"):
        ma.explore(pooled)
    (section,) = (each for each in pooled._sections() if each.title == "Explorer")
    assert ["cannot be shown" in block.text for block in section.blocks] == [True]
