"""Records that repeat exactly, and joint fits that fail, give no false estimates."""

import re

import numpy as np
import pandas as pd
import pytest

import motoradapt as ma
from motoradapt.engine.resolution import resolutions

STEP = 5.625
TRUTH = {"a_explicit": 0.7, "b_explicit": 0.25, "a_implicit": 0.99, "b_implicit": 0.045, "sd_output": 2.5, "sd_aim": 1}


def aimers(count=8, step=STEP, non_aimers=0):
    rates = np.where(np.arange(count) < non_aimers, 0, TRUTH["b_explicit"])
    table = ma.simulate("competition", "washout", TRUTH | {"b_explicit": rates}, count, seed=1).table
    aims = (table["aim"] / step).round() * step if step else table["aim"]
    return table.assign(aim=aims.mask(pd.factorize(table["participant"])[0] < non_aimers, 0.0))


@pytest.mark.parametrize("step", [0.5, 1, STEP, 0.0982])
@pytest.mark.parametrize("noise", [0.3, 1, 3])
def test_the_resolution_is_the_step_of_the_grid_whatever_each_persons_offset(step, noise):
    random = np.random.default_rng(0)
    records = (random.normal(0, noise, (4, 300)).round() + random.normal(size=(4, 1))) * step
    assert resolutions(records.reshape(-1, 1), np.arange(5) * 300) == pytest.approx(step)
    assert not resolutions(random.normal(size=(1200, 1)).round(2), np.arange(5) * 300).any()


@pytest.mark.parametrize("options", [{}, {"noise": "student"}, {"noise": "correlated"}, {"method": "ls"}], ids=str)
def test_reports_at_landmarks_keep_their_noise(options):
    fits = ma.fit(aimers(), "competition", **options).fits
    assert fits["sd_aim"].between(STEP / 12**0.5 - 1e-9, 2.5).all()
    assert fits["b_explicit"].median() == pytest.approx(0.25, rel=0.15)


@pytest.mark.parametrize("preset", [None, "classic"])
def test_rounded_responses_keep_their_noise(preset):
    table = ma.simulate("single-state", "rebound", {"a": 0.98, "b": 0.1, "sd_output": 1}, 5).table
    table["response"] = (table["response"] / STEP).round() * STEP
    fits = ma.fit(table, "single-state", noise="student", preset=preset).fits
    assert (np.hypot(fits["sd_output"], fits["sd_measure"]) > STEP / 12**0.5 - 1e-9).all()
    assert fits["b"].median() == pytest.approx(0.1, rel=0.3)


@pytest.mark.parametrize("step", [STEP, 0])
@pytest.mark.parametrize("options", [{"pool": True}, {"share": "a_implicit"}], ids=str)
def test_people_who_never_aim_are_named_and_leave_a_joint_fit_sound(step, options):
    result = ma.fit(aimers(10, step, non_aimers=3), "competition", **options)
    assert not result.has_failures and any("(p1, p2, p3)" in note for note in result.notes)
    assert (result.fits["b_explicit"][:3] < 0.02).all() and result.fits["b_explicit"][3:].between(0.18, 0.32).all()
    assert result.fits["b_implicit"].between(0.02, 0.08).all() and result.fits["sd_aim"].between(0.2, 3).all()
    if "pool" in options:
        mean = result.population.set_index(["parameter", "term"]).loc["b_explicit", "mean"]
        assert mean["lower"] < 0.7 * 0.25 < mean["upper"] and 0.1 < mean["estimate"] < 0.28


def test_an_output_that_never_changes_in_anyone_is_not_fitted():
    with pytest.raises(ma.InputError, match="every aim is the same"):
        ma.fit(aimers(3).assign(aim=0.0), "competition", column="aim=aim")


@pytest.mark.parametrize("more", [(), ("--method", "ls"), ("--sample",), ("--formula", "group", "--contrast", "group")])
def test_a_population_that_has_not_converged_is_not_reported(more, tmp_path, command, monkeypatch):
    monkeypatch.setattr("motoradapt.inference.pooling.ascent._MOST_ROUNDS", (1, 1, 1))
    monkeypatch.setattr("motoradapt.inference.pooling.ascent._LONGEST_STEP", 1e-9)
    table = ma.simulate("single-state", "washout", {"b": 0.2, "sd_output": 3}, 6).table
    table.assign(group=np.repeat(["a", "b"], len(table) // 2)).to_csv(tmp_path / "trials.csv", index=False)
    status, printed = command("fit", tmp_path / "trials.csv", "--pool", *more, "--out", out := tmp_path / "results")
    assert status == 1 and "did not converge" in printed and not re.search("95% (CI|interval)", printed)
    assert not [*out.glob("tables/paper*"), *out.glob("tables/*.tex"), *out.glob("**/population.csv")]
    assert pd.read_csv(out / "fits.csv")["b"].equals(pd.read_csv(out / "fits_alone.csv")["b"])
    assert pd.read_csv(out / "tables/summary.csv")["sem"].isna().all()


def test_a_shared_fit_that_has_not_converged_is_not_reported(tmp_path, monkeypatch):
    from motoradapt.inference.pooling.joint import Tied

    optimum = Tied.optimum
    monkeypatch.setattr(Tied, "optimum", lambda *given: optimum(*given)._replace(converged=[0]))
    result = ma.fit(ma.simulate("single-state", "washout", {"b": 0.2, "sd_output": 3}, 4), share="all")
    assert result.has_failures and result.population.empty and "did not converge" in repr(result)
    assert not [*result.save(tmp_path / "results").glob("tables/paper*")]
