"""Blocks that the user states, and trials that have no row."""

import re

import numpy as np
import pandas as pd
import pytest
from data.reading.studies import matrix, same, saved, study, wide
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

import motoradapt as ma
from motoradapt.base.errors import InputError
from motoradapt.data.reading.pipeline import read

LINE = "10 at 0, 40 at 30, 10 clamped at 0"
BARE = ["participant", "trial", "response"]


def printed(data):
    return re.search(r"^Blocks: +(.*)", repr(data), re.MULTILINE)[1]


def question(source, **options):
    with pytest.raises(InputError) as caught:
        read(source, **options)
    return caught.value.questions[0]


def offered(asked):
    return [answer.options for answer in asked.answers]


def simulated(line, **choices):
    values = {"b": 0.2, "a": 0.98, "sd_output": 1}
    table = ma.simulate("single-state", line, values, **({"participants": 4} | choices)).table
    return table.drop(columns=["simulated", "phase"])


@pytest.mark.parametrize("option", ["blocks", "schedule"])
def test_they_are_the_schedule(option):
    same(read(study()[BARE], **{option: LINE}), study())


def test_long_blocks_as_a_schedule(tmp_path):
    line = "10 at 0, " + "1 at 30.0, " * 40 + "10 clamped at 0.0"
    same(read(saved(study()[BARE], tmp_path / "in.csv"), schedule=line), study())


def test_layouts_without_a_schedule(tmp_path):
    same(read(wide(study()).drop(columns="rotation"), blocks=LINE), study())
    savemat(tmp_path / "in.mat", {"hand": matrix(study(), "response")})
    table = read(tmp_path / "in.mat", blocks=LINE, trials_in="rows").table
    assert table[["perturbation", "response", "feedback"]].equals(study()[["perturbation", "response", "feedback"]])


@pytest.mark.parametrize("shift", [-1, 0, 10])
def test_rows_that_are_absent(shift):
    table = study().assign(trial=lambda t: t["trial"] + shift)
    lost = table.index.isin([0, 1, 9, 10, 49, 50])
    same(read(table.loc[~lost, BARE], blocks=LINE), table.assign(response=table["response"].mask(lost)))


def test_numbers_that_start_again():
    table = study()[BARE].assign(block=lambda t: (t["trial"] - 1) // 20, trial=lambda t: (t["trial"] - 1) % 20 + 1)
    same(read(table, blocks=LINE), study())


@pytest.mark.parametrize("restarts", [True, False])
def test_a_line_for_each_session(restarts):
    table = study()[BARE].assign(session=lambda t: 1 + (t["trial"] > 30))
    table["trial"] -= 30 * restarts * (table["session"] - 1)
    lines = ["session=1: baseline: 10 at 0, learning: 20 at 30", "session=2: learning: 20 at 30, 10 clamped at 0"]
    data = read(table.drop(index=30), blocks=lines)
    same(data, study().assign(response=lambda t: t["response"].mask(t.index == 30)))
    assert data.table["phase"][:60].tolist() == ["baseline"] * 10 + ["learning"] * 40 + ["block 2"] * 10
    assert data.table["break_before"].sum() == 3


def test_a_line_for_each_group_pastes_back():
    truth = study(("a", "b", "c", "d"), (1, 1, -1, -1))
    table = truth[BARE].assign(group=np.repeat(["cw", "ccw"], 120))
    data = read(table, blocks=[LINE, "group=ccw: " + LINE.replace("30", "-30")])
    same(data, truth)
    assert read(table, blocks=printed(data)).table.equals(data.table)
    assert question(table, blocks=f"group=cw: {LINE}").topic == "blocks too short"
    for lines in ([LINE, LINE.replace("30", "20")], [LINE, f"group=cww: {LINE}"]):
        with pytest.raises(InputError):
            read(table, blocks=lines)


def test_blank_cells_and_the_opposite_sign():
    same(read(wide(study()), blocks=LINE), study())
    same(read(wide(study()), blocks=LINE.replace("30", "-30")), study())


@pytest.mark.parametrize("holds_clamp", [True, False])
def test_a_clamps_error_turns_with_each_person(holds_clamp):
    line = "20 at 0, 40 at 30, 30 clamped at -5, 10 dark"
    truth = simulated(line, counterbalance=True)
    table = truth[BARE].assign(rotation=-truth["perturbation"] - holds_clamp * truth["clamp_error"])
    data = read(table.assign(cursor=(truth["feedback"] != "none") * 7), blocks=line)
    assert data.table[["feedback", "clamp_error"]].equals(truth[["feedback", "clamp_error"]])


def test_a_clamp_study_whose_rotation_is_the_error():
    truth = simulated("20 at 0, 60 clamped at 15, 10 dark", counterbalance=True)
    table = truth[BARE].assign(rotation=-truth["clamp_error"])
    assert read(table, blocks="20 at 0, 60 clamped at 15, 10 dark").table["clamp_error"].equals(truth["clamp_error"])
    assert "trial 21" in question(table, blocks="20 at 0, 60 clamped at 10, 10 dark").text


@pytest.mark.parametrize(
    ("line", "trial"),
    [
        ("11 at 0, 39 at 30, 10 clamped at 0", 11),
        ("10 at 0, 40 at 45, 10 clamped at 0", 11),
        ("10 at 0, 20 at 30, 20 at -30, 10 clamped at 0", 11),
        ("10 at 0, 40 at 30, 2 at 0, 8 clamped at 0", 51),
        ("10 at 0, 40 at 30, 5 clamped at 0", 56),
    ],
)
def test_a_mismatch_has_its_person_and_trial(line, trial):
    for table in (study(), wide(study())):
        asked = question(table, blocks=line)
        assert re.search(rf"'p1', trial ({trial}|31)\b", asked.text)
        assert {"blocks": ("<blocks>",)} in offered(asked)


def test_one_who_differs_can_be_left_out():
    table = study()
    table.loc[70, "perturbation"] = 0
    leave = {"select": ["participant!=p2"]}
    assert leave in offered(question(table, blocks=LINE))
    same(read(table, blocks=LINE, **leave), table[table["participant"] != "p2"])


def test_probes_within_a_block():
    truth = study(feedback=np.array(["normal"] * 24 + ["none"] + ["normal"] * 25 + ["clamp"] * 10))
    assert {"no_feedback_when": ["feedback=none"]} in offered(question(truth, blocks=LINE))
    same(read(truth, blocks=LINE, no_feedback_when="feedback=none"), truth)


def test_a_column_that_the_blocks_overrule():
    table = study().drop(columns=["feedback", "clamp_error"]).assign(clamp=lambda t: (t["trial"] > 45) * 1)
    assert {"ignore": ["clamp"]} in offered(question(table, blocks=LINE))
    same(read(table, blocks=LINE, ignore="clamp"), study())


def test_a_labs_own_words_and_codes_need_no_explaining():
    is_clamp = study()["feedback"] == "clamp"
    table = study()[BARE].assign(
        feedback=np.where(is_clamp, "EC", "V"), rotation=study()["perturbation"] + 999 * is_clamp
    )
    same(read(table, blocks=LINE), study())


def test_lengths_that_leave_a_doubt():
    assert question(study()[BARE], blocks="20 at 0, 40 at 30, 10 clamped at 0").topic == "blocks too long"
    unnumbered = study().drop(index=179)
    assert question(unnumbered[["participant", "response"]], blocks=LINE).topic == "fewer trials"
    same(read(unnumbered[BARE], blocks=LINE), unnumbered)


PIECES = ["at 0", "at -20", "at 12.5", "ramping to 41", "ramping from 5 to -9", "clamped at 0", "clamped at 4", "dark"]


@settings(max_examples=20, deadline=None)
@given(
    st.lists(
        st.tuples(st.sampled_from(["", "break, ", "late test: "]), st.integers(1, 20), st.sampled_from(PIECES)),
        max_size=4,
        unique_by=lambda piece: piece[2],
    ),
    st.booleans(),
)
def test_the_printed_line_gives_the_same_table(pieces, counterbalance):
    line = ", ".join(["10 at 0, 30 at 30", *(f"{before}{count} {words}" for before, count, words in pieces)])
    truth = simulated(line, counterbalance=counterbalance)
    theirs = truth.assign(rotation=(0 - truth["perturbation"]).where(truth["feedback"] == "normal"))
    data = read(theirs[[*BARE, "rotation"]], blocks=line)
    same(data, truth)
    pd.testing.assert_frame_equal(read(theirs[[*BARE, "rotation"]], blocks=printed(data)).table, data.table)
    pd.testing.assert_frame_equal(read(truth, blocks=printed(read(truth))).table, read(truth).table)


def test_either_unit():
    table = study().assign(perturbation=lambda t: t["perturbation"] / 2)
    for line in (LINE, LINE.replace("30", "15")):
        same(read(table, blocks=line, perturbation_scale=2), study())


def test_an_analysis_keeps_them(tmp_path):
    result = ma.fit(saved(study()[BARE], tmp_path / "in.csv"), "single-state", blocks=LINE)
    result.save(tmp_path / "results", report=False)
    assert LINE in (tmp_path / "results" / "analysis.toml").read_text(encoding="utf-8")
    assert ma.run(tmp_path / "results" / "analysis.toml").fits["b"].equals(result.fits["b"])


def test_a_missing_row_takes_its_perturbation_from_an_expression():
    truth = simulated("20 at 0, 30 ramping to 30, 20 at 30", counterbalance=True)
    table = truth[BARE].assign(side=np.tile(np.repeat([1, -1], 70), 2)).drop(index=[20, 95, 96])
    data = read(table, derive=["size=min(30,max(0,trial-20))", "perturbation=size*side"])
    same(data, truth.assign(response=table["response"]))


def test_an_expression_that_cannot_say_what_a_missing_row_had():
    table = study()[BARE].assign(part=np.where(study()["perturbation"] > 0, "on", "off")).drop(index=10)
    asked = question(table, derive="perturbation=30*(part=='on')")
    assert {"blocks": ("10 at 0, 40 at 30, 10 at 0",)} in offered(asked)


def test_those_who_count_from_1_have_lost_no_trial():
    table = study(perturbation=np.full(60, 30.0), feedback=np.full(60, "normal")).drop(index=[119, 179])
    table.loc[:59, "trial"] -= 1
    assert len(read(table, sign="same").table) == len(table)


@pytest.mark.parametrize(("first", "way"), [(30, "sooner"), (10, "later")])
def test_blocks_that_are_out_of_step_with_the_responses_are_asked_about(first, way):
    table = simulated("20 at 0, 40 at 30, 40 at 0")[BARE]
    miscounted = f"{first} at 0, 40 at 30, {60 - first} at 0"
    assert f"about 10 rows {way}" in question(table, blocks=miscounted).text
    assert len(read(table, blocks=miscounted, accept="timing", sign="same").table) == len(table)
    assert len(read(table, blocks="20 at 0, 40 at 30, 40 at 0").table) == len(table)


def test_a_group_that_forgets_more_overnight_is_not_taken_to_have_had_clamps():
    learner = {"a": 0.99, "b": 0.08, "sd_output": 3, "break_length": [20] * 8 + [90] * 8}
    line = "30 at 0, 80 at 30, break, 10 dark, 50 at 30, 20 at 0"
    table = ma.simulate("single-state", line, learner, 16).table.drop(columns=["simulated", "phase", "break_before"])
    table["group"], table["day"] = np.repeat(["sleep", "wake"], len(table) // 2), 1 + (table["trial"] > 110)
    assert (read(table).table["feedback"] == table["feedback"]).all()
