"""OpenMotor's conventions, on simulated tables with its columns."""

import numpy as np
import pandas as pd
import pytest
from data.reading.studies import refusal, same, saved, study
from data.reading.test_kinds import asked, changes

from motoradapt.data.reading.pipeline import read

NAMED, NUMBERED = study(["007", "NA", "Müller"]), study(["1", "2", "3"])
pytestmark = pytest.mark.usefixtures("in_shell")


def openmotor(table, dataset="A"):
    mode = np.where(table["feedback"] == "clamp", "clamped", np.where(table["perturbation"], "rotated", "veridical"))
    return pd.DataFrame(
        {
            "dataset": dataset,
            "subject": table["participant"],
            "trial": table["trial"] - 1,
            "trial_kind": "reach",
            "hand_angle": table["response"],
            "target_angle": 90,
            "hand_used": "right",
            "fb_mode": mode,
            "rotation": (-table["perturbation"]).where(mode == "rotated"),
            "clamp": np.where(mode == "clamped", 5, np.nan),
            "break_before": np.where(table["trial"] == 11, "true", "false"),
            "excluded_by_authors": "false",
        }
    )


def test_openmotor(tmp_path):
    cells = openmotor(NAMED)
    cells.loc[20, "excluded_by_authors"] = "true"
    cells.loc[21, "trial_kind"] = "aim_report"
    cells.loc[22, ["trial_kind", "fb_mode", "rotation", "hand_angle"]] = ["missing", "unknown", np.nan, np.nan]
    expected = NAMED.assign(trial=NAMED["trial"] - 1, clamp_error=np.where(NAMED["feedback"] == "clamp", -5.0, 0.0))
    expected.loc[20:22, "response"] = np.nan
    data = read(saved(cells, tmp_path / "a.csv"))
    same(data, expected)
    assert data.table.loc[10, ["target", "hand", "break_before"]].tolist() == [90, "right", True]
    assert read(cells, keep_excluded=True).table["response"][20] == NAMED["response"][20]


def test_openmotor_subjects_are_unique_within_a_dataset():
    table = read(pd.concat([openmotor(NUMBERED, "A"), openmotor(NUMBERED, "B")])).table
    assert list(table["participant"].unique()) == ["A/1", "A/2", "A/3", "B/1", "B/2", "B/3"]


@pytest.mark.parametrize("mode", ["mirror", "gain", "other", "unknown"])
def test_trials_that_no_model_describes(mode):
    cells = openmotor(NUMBERED)
    cells.loc[55:59, "fb_mode"] = mode
    dark = {"no_feedback_when": [f"fb_mode={mode}"]}
    assert changes(asked(cells)) == [{"select": ["participant!=1"]}, {"select": ["trial=:54"]}, dark]
    assert len(read(cells, select="participant!=1").table) == 120
    assert len(read(cells, select=f"fb_mode!={mode}").table) == 175
    assert (read(cells, no_feedback_when={"fb_mode": mode}).table["feedback"] == "none").sum() == 5


def as_read(table):
    return table.assign(trial=table["trial"] - 1, clamp_error=np.where(table["feedback"] == "clamp", -5.0, 0.0))


def said(data, words):
    return any(words in note for note in data.notes)


def test_subjects_whom_the_authors_excluded():
    cells = openmotor(NUMBERED)
    cells["subject_excluded_by_authors"] = cells["subject"] == "2"
    cells["subject_exclusion_reason"] = np.where(cells["subject"] == "2", "asleep", "")
    data = read(cells)
    same(data, as_read(NUMBERED.query("participant != '2'")))
    assert said(data, "Left out 1 subject whom the authors excluded: 2 (asleep)")
    same(read(cells, keep_excluded=True), as_read(NUMBERED))
    assert "--keep-excluded" in refusal(cells.assign(subject_excluded_by_authors="TRUE"))
    assert "'maybe' is neither true nor false" in refusal(cells.assign(subject_excluded_by_authors="maybe"))
    assert read(pd.concat([cells, openmotor(NUMBERED, "B")])).table["participant"].nunique() == 5


SEQUENCES = study(["s9", "s10", "s11", "s12", "s13"])
PERSONS = {"s9": "a", "s10": "a", "s11": "b", "s12": "b", "s13": ""}


def repeated():
    return openmotor(SEQUENCES).assign(person=SEQUENCES["participant"].map(PERSONS))


@pytest.mark.parametrize("step", [1, -1])
def test_the_sequences_of_a_person_are_joined(step, tmp_path):
    data = read(saved(repeated().iloc[::step], tmp_path / "a.csv"), accept="unequal lengths")
    expected = as_read(SEQUENCES).assign(participant=np.repeat(["a", "b", "s13"], [120, 120, 60]))
    same(data, expected.assign(trial=expected.groupby("participant").cumcount()))
    own = data.table.query("participant == 'a'")
    assert own["trial"][own["break_before"]].tolist() == [10, 60, 70]
    assert own["subject"].tolist() == ["s9"] * 60 + ["s10"] * 60 and said(data, "s9 then s10")
    pd.testing.assert_frame_equal(read(saved(data.table, tmp_path / "b.csv")).table, data.table)


def test_sequences_apart_are_said_not_to_be_independent():
    data = read(repeated(), column={"participant": "subject"})
    same(data, as_read(SEQUENCES))
    assert said(data, "not independent: 'a' is s9, s10")


@pytest.mark.parametrize("column", ["group", "experiment"])
def test_a_person_in_two_conditions_is_not_two_people(column):
    cells = repeated().assign(**{column: np.repeat(["x", "y", "x", "y", "y"], 60)})
    assert f"--select {column}=x" in refusal(cells).replace('"', "")
    assert list(read(cells, select=f"{column}=x").table["subject"].unique()) == ["s9", "s11"]
    assert read(cells, column={"participant": "subject"}).table["participant"].nunique() == 5


def test_a_person_in_two_files_is_not_two_people(tmp_path):
    cells = repeated()
    is_first = cells["subject"].isin(["s9", "s11"])
    files = [saved(cells[is_first], tmp_path / "left.csv"), saved(cells[~is_first], tmp_path / "right.csv")]
    assert "not independent" in refusal(files)


@pytest.mark.parametrize(
    ("column", "word", "angle"),
    [("instr_goal", "hand_to_angle", "goal_angle_deg"), ("instr_strategy", "given_with_angle", "strategy_angle_deg")],
)
def test_instructed_reaches_are_not_scored(column, word, angle):
    cells = openmotor(NUMBERED)
    cells.loc[30:35, [column, angle]] = [word, 45]
    cells.loc[35, angle] = 0
    expected = as_read(NUMBERED)
    same(read(cells, ignore=column), expected)
    expected.loc[30:34, "response"] = np.nan
    data = read(cells)
    same(data, expected)
    assert said(data, "Left out 5 responses of reaches to an instructed angle")


def test_target_jumps():
    cells = openmotor(NUMBERED).assign(target_jump=0.0)
    cells.loc[55:59, "target_jump"] = -3.5
    message = refusal(cells)
    assert "the target jumps (5 trials" in message and "participant!=1" in message and "--ignore target_jump" in message
    assert len(read(cells, select="participant!=1").table) == 120
    same(read(cells, ignore="target_jump"), as_read(NUMBERED))


def test_epoch_means():
    cells = openmotor(NUMBERED).assign(trial_kind="other")
    data = read(cells.drop(index=20))
    expected = as_read(NUMBERED)
    same(data, expected.assign(response=expected["response"].mask(expected.index == 20)))
    assert data.step == "cycle"
    cells.loc[cells["subject"] == "3", "trial_kind"] = "reach"
    assert "cannot be analysed as one" in refusal(cells)
    cells.loc[130, "trial_kind"] = "other"
    alone = read(cells, select="participant=3")
    assert (alone.step, alone.table["response"].isna().sum()) == ("trial", 1)


def test_setting_a_doubt_aside_keeps_the_conventions():
    cells = repeated()
    pd.testing.assert_frame_equal(read(cells, as_is=True).table, read(cells, accept="unequal lengths").table)
    assert "--keep-excluded" in refusal(cells.assign(subject_excluded_by_authors=True), as_is=True)
