"""A reading is scored beside its rivals. `benchmarks.disguises` measures the same on many more tables."""

import numpy as np
import pandas as pd
import pytest
from data.reading.disguises import DISGUISES, case_from
from data.reading.experimenter import answer_truly
from data.reading.studies import read, refusal, saved, study
from scipy import fft

import motoradapt as ma
from motoradapt.data.reading.checks import reading as checks
from motoradapt.data.reading.checks.sign import _cosine_transform

pytestmark = pytest.mark.usefixtures("in_shell")

DARK = study(perturbation=np.repeat([0.0, 30, 0], [20, 40, 30]), feedback=np.repeat(["normal", "none"], [60, 30]))
DISGUISED = DARK.drop(columns=["feedback", "clamp_error"]).assign(valo=(DARK["trial"] <= 60) * 1)


@pytest.mark.parametrize("kind", DISGUISES)
def test_a_disguise_is_asked_about_and_answered(kind):
    _, case = case_from([(kind,)], np.random.default_rng(0), most=12)
    outcome, reached = answer_truly(case.cells, case)
    assert (outcome, reached.rounds > 0) == ("right", True)


def test_harmless_columns_change_nothing():
    for seed in range(10):
        _, case = case_from([()], np.random.default_rng([0, seed]))
        table = read(case.cells, **case.options).table
        pd.testing.assert_frame_equal(table[case.right.columns], case.right, check_dtype=False)


@pytest.mark.parametrize(
    ("model", "paradigm"),
    [
        ("two-rate-interlimb", "two-hands"),
        ("contexts", "two-contexts"),
        ("generalization", "generalization"),
        ("saturating", "clamp-sizes"),
    ],
)
def test_people_who_learn_unlike_the_bank_are_not_refused(model, paradigm):
    table = ma.simulate(model, paradigm, {"sd_output": 3}, participants=8).table.drop(columns="simulated")
    assert read(table).table["feedback"].equals(table["feedback"])


def test_errors_without_their_sign():
    sizes = (DARK["perturbation"] - DARK["response"]).abs()
    assert "lost its sign" in refusal(DARK.drop(columns="response").assign(error=sizes))


def test_the_check_does_not_grow_with_the_study(monkeypatch):
    sizes, weigh = [], checks.weigh
    monkeypatch.setattr(checks, "weigh", lambda sample: sizes.append(len(sample.rows.frame)) or weigh(sample))
    for copies in (20, 200):
        read(pd.concat(DARK.assign(participant=DARK["participant"] + f"_{i}") for i in range(copies)))
    assert sizes == [40 * 90] * 2


def test_every_way_in_refuses_alike(command, tmp_path):
    path = saved(DISGUISED, tmp_path / "in.csv")
    for name in ("convert", "fit", "savings"):
        assert command(name, path, "--out", tmp_path / "out.csv") == (2, f"motoradapt: {refusal(path)}\n")


def test_a_column_that_a_fit_varies_by_raises_no_doubt():
    assert "b[0]" in ma.fit(DISGUISED, "single-state", vary={"b": "valo"}, jobs=1).fits


@pytest.mark.parametrize(("version", "expected"), [(1, 0), (2, 2)])
def test_a_stored_analysis_is_checked_and_one_of_format_1_runs_with_the_doubt(version, expected, command, tmp_path):
    saved(DISGUISED, tmp_path / "in.csv")
    (tmp_path / "mine.toml").write_text(f'format = {version}\ninputs = ["in.csv"]\nmodels = ["single-state"]\n')
    status, printed = command("run", tmp_path / "mine.toml", "--no-report", "--jobs", 1)
    assert (status, "'valo'" in printed) == (expected, True)


def test_a_stored_analysis_repeats_the_tools_and_knows_their_files(command, tmp_path, monkeypatch):
    study_folder = tmp_path / "study"
    study_folder.mkdir()
    monkeypatch.chdir(study_folder)
    for name, own in DARK.groupby("participant"):
        saved(own[["trial"]].assign(half=own["response"] / 2), f"reach_{name}.csv")
        saved(own[["perturbation", "feedback"]], f"plan_{name}.csv")
    saved(pd.DataFrame({"id": ["p1", "p2", "p3"], "age": [20, 30, 70]}), "ages.csv")
    options = "--name-pattern reach_{participant} --schedule plan_*.csv --join ages.csv --derive response=2*half"
    options += " --drop-when age>60 --model single-state --no-report --jobs 1 --out results"
    status, printed = command("fit", "reach_*.csv", *options.split())
    assert status == 0, printed
    monkeypatch.chdir(tmp_path)
    moved = study_folder.rename(tmp_path / "moved")
    again = ["run", moved / "results", "--no-report", "--jobs", 1, "--out", "again"]
    assert command(*again)[0] == 0
    assert (tmp_path / "again/fits.csv").read_bytes() == (moved / "results/fits.csv").read_bytes()
    assert pd.read_csv("again/fits.csv")["participant"].tolist() == ["p1", "p2"]
    (moved / "ages.csv").write_text("id,age\np1,20\np2,70\np3,70\n")
    assert "ages.csv" in command(*again)[1].partition("changed")[0].splitlines()[-1]


def test_the_cosine_transform_is_scipys():
    values = np.random.default_rng(0).normal(size=(3, 37))
    np.testing.assert_allclose(_cosine_transform(values), fft.dct(values, norm="ortho")[:, 1:], atol=1e-12)


def answers_to(table, **options):
    with pytest.raises(ma.InputError) as caught:
        read(table, **options)
    return [answer.options for answer in caught.value.questions[0].answers]


def test_people_who_go_beyond_their_perturbation_were_clamped():
    table = study([f"p{i}" for i in range(6)], perturbation=np.repeat([0.0, 10], [20, 70]), feedback=["normal"] * 90)
    read(table)
    clamps = {"clamp_when": ["perturbation!=0"], "column": {"clamp_error": "perturbation"}}
    assert clamps in answers_to(table.assign(response=1.6 * table["response"]).drop(columns="clamp_error"))


def test_breaks_and_targets_are_offered():
    rests = study(perturbation=np.repeat([0.0, 30], [85, 35]), feedback=["normal"] * 120)
    rests["tauko"] = rests["trial"].isin(range(10, 81, 10)) * 1
    assert {"column": {"break_before": "tauko"}} in answers_to(rests)
    targets = DARK["trial"] % 4 * 90
    chosen = answers_to(DARK.assign(response=DARK["response"] + targets, kohde=targets))[0]
    assert read(DARK.assign(response=DARK["response"] + targets, kohde=targets), **chosen).table["target"].max() == 270


@pytest.mark.parametrize(("origin", "offset"), [("start", 12), ("target", 0)])
def test_a_gain_may_have_its_responses_counted_from_either_end(origin, offset):
    right = study(noise=9).drop(columns="clamp_error")
    right[["perturbation", "response"]] /= 3
    cells = right.assign(perturbation=12 / (12 + right["perturbation"]), response=right["response"] + offset)
    with pytest.raises(ma.InputError) as caught:
        read(cells)
    answer = next(each for each in caught.value.questions[0].answers if f"from the {origin}" in each.text)
    found = read(cells, **answer.filled("12").options).table
    np.testing.assert_allclose(found[["perturbation", "response"]], right[["perturbation", "response"]], atol=1e-9)
