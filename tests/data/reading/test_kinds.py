"""Which trials were normal, clamped or dark: each answer is followed, and must give the right table."""

import numpy as np
import pandas as pd
import pytest
from data.reading.experimenter import answer_until_right, is_right
from data.reading.studies import same, saved, study, wide

import motoradapt as ma
from motoradapt.base.errors import InputError
from motoradapt.data.reading.pipeline import read

NAMES = [f"p{i}" for i in range(1, 7)]
SIZES = np.repeat([0.0, 30, 0], [20, 60, 40])


def people(kinds, lengths=(80, 40), **choices):
    return study(NAMES, **{"perturbation": SIZES, "feedback": np.repeat(kinds, lengths)} | choices)


def bare(table):
    return table.drop(columns=["feedback", "clamp_error"])


def asked(source, **options):
    with pytest.raises(InputError) as caught:
        read(source, **options)
    assert caught.value.questions, caught.value
    return caught.value.questions[0]


def changes(question):
    return [answer.change for answer in question.answers]


def answered(source, *picks, **options):
    """The data, after giving each of these answers in turn. Each must be on offer."""
    for pick in picks:
        question = asked(source, **options)
        options |= question.answers[changes(question).index(pick)].options
    return read(source, **options)


DARK, CLAMPED, MIXED = (
    people(["normal", "none"]),
    people(["normal", "clamp"]),
    people(["normal", "none", "clamp"], (80, 25, 15)),
)


def coded(table, **words):
    return bare(table).assign(shown=table["feedback"].map(words))


def clamp_study():
    """Everyone is clamped at 15 from trial 21 on, half of them leftward."""
    trial, random = np.arange(120), np.random.default_rng(0)
    curve = 40 * (1 - 0.95 ** np.maximum(trial - 20, 0))
    table, turn = people(["normal", "clamp"], (20, 100)), np.repeat([1, -1] * 3, 120)
    sizes = 15.0 * (table["trial"] > 20) * turn + 0.0
    responses = np.tile(curve, 6) * turn + random.normal(0, 2, 720)
    return table.assign(perturbation=sizes, clamp_error=sizes, response=responses), (turn < 0) * 1


def test_a_study_of_clamps_is_marked_for_everyone():
    right, leftward = clamp_study()
    pick = {"clamp_when": ["perturbation!=0"], "column": {"clamp_error": "perturbation"}}
    same(answered(bare(right).assign(leftward=leftward), pick), right)


def test_a_mark_on_half_the_people_is_asked_about_for_the_rest():
    right, leftward = clamp_study()
    question = asked(bare(right).assign(leftward=leftward), clamp_when="leftward=0", column="clamp_error=perturbation")
    assert {"clamp_when": ["leftward=1"]} in changes(question)


def test_words_within_longer_ones():
    cells = coded(MIXED, normal="live_cursor", none="no_cursor", clamp="clamped_cursor")
    same(answered(cells, {"no_feedback_when": ["shown=no_cursor"]}, {"clamp_when": ["shown=clamped_cursor"]}), MIXED)


@pytest.mark.parametrize("codes", ["abc", (1, 2, 3)])
def test_each_value_of_a_marking_column_is_accounted_for(codes):
    normal, none, clamp = codes
    cells, given = coded(MIXED, normal=normal, none=none, clamp=clamp), {"no_feedback_when": f"shown={none}"}
    same(answered(cells, {"clamp_when": [f"shown={clamp}"]}, **given), MIXED)
    same(answered(cells, {"accept": ["rest of shown normal"]}, **given), MIXED.replace("clamp", "normal"))


def test_a_value_that_is_called_normal_leaves_the_other_to_be_explained():
    cells = coded(DARK, normal="a", none="b")
    assert {"no_feedback_when": ["shown=b"]} in changes(asked(cells, accept="normal where shown=a"))


def test_what_needs_no_question():
    same(read(coded(DARK, normal="a", none="b"), no_feedback_when="shown=b"), DARK)
    same(read(bare(DARK).assign(cycle=DARK["trial"] // 9), no_feedback_when="cycle=9:"), DARK)
    same(read(bare(DARK).assign(phase=(DARK["trial"] - 1) // 40), no_feedback_when="phase=2"), DARK)


@pytest.mark.parametrize(("column", "given"), [("shown", {"no_feedback_when": "shown=none"}), ("feedback", {})])
def test_a_column_that_some_files_lack(column, given, tmp_path):
    """Where it is absent, `task` is coded otherwise too."""
    for i, (name, own) in enumerate(DARK.groupby("participant")):
        is_dark = own["feedback"] == "none"
        marks = {column: own["feedback"], "task": 5 - is_dark} if i < 3 else {"task": 4 + is_dark}
        saved(bare(own).assign(**marks), tmp_path / f"{name}.csv")
    answer = asked(tmp_path / "*.csv", **given).answers[0].filled("task==5")
    same(read(tmp_path / "*.csv", **given | answer.options), DARK)


def test_a_cursor_that_teaches_less_may_be_innocent():
    random, blur = np.random.default_rng(0), np.random.default_rng(1).integers(1, 4, (8, 200))
    sizes, state, responses = 30.0 * (np.arange(200) // 20 % 2), np.zeros(8), []
    for size, level in zip(sizes, blur.T, strict=True):
        responses.append(state + random.normal(0, 1, 8))
        state = 0.98 * state + np.array([0, 0.4, 0.2, 0.03])[level] * (size - responses[-1])
    cells = pd.DataFrame({"participant": np.repeat(range(8), 200), "perturbation": np.tile(sizes, 8)})
    cells = cells.assign(response=np.transpose(responses).ravel(), blur=blur.ravel())
    assert "--vary b=blur" in asked(cells).answers[-1].text
    assert (answered(cells, {"ignore": ["blur"]}).table["feedback"] == "normal").all()


@pytest.mark.parametrize(
    ("option", "kind"), [("clamp_when", "clamp"), ("no_feedback_when", "none"), ("zero_when", "normal")]
)
def test_blank_perturbations(option, kind):
    right = people(["normal", kind])
    same(answered(wide(right.assign(feedback=CLAMPED["feedback"])), {option: ["rotation="]}), right)


def test_unknown_words_for_feedback():
    cells = bare(MIXED).assign(feedback=MIXED["feedback"].map({"normal": "an", "none": "aus", "clamp": "fest"}))
    same(answered(cells, {"clamp_when": ["feedback=fest"]}, {"no_feedback_when": ["feedback=aus"]}), MIXED)


def test_a_column_that_holds_the_errors_of_clamps():
    right, _ = clamp_study()
    cells = bare(right).assign(perturbation=np.where(right["trial"].between(5, 8), 1.0, 0), held=right["clamp_error"])
    pick = {"clamp_when": ["held=15", "held=-15"], "column": {"clamp_error": "held"}}
    same(
        answered(cells, pick, accept=["normal where held=0"], other_units=True, sign="same"),
        right.assign(perturbation=cells["perturbation"]),
    )


def test_interleaved_hands_under_another_name():
    hands = [people(["normal", "normal"], perturbation=SIZES * size) for size in (1, 0)]
    table = pd.concat([bare(own).assign(main=side) for own, side in zip(hands, "dg", strict=True)])
    cells = table.sort_values(["participant", "trial"], kind="stable").drop(columns="trial")
    found = answered(cells, {"column": {"hand": "main"}}).table
    assert found["hand"].tolist() == cells["main"].tolist() and (found["feedback"] == "normal").all()


def test_the_perturbation_is_offered_among_the_columns():
    cells = DARK.rename(columns={"perturbation": "ri"}).assign(rt=300 + DARK["trial"] * 37 % 101)
    assert changes(asked(cells))[0] == {"column": {"perturbation": "ri"}}


def test_a_table_that_was_read_by_answers_reads_again(tmp_path):
    cells = coded(DARK, normal="a", none="b")
    for pick in ({"no_feedback_when": ["shown=b"]}, {"ignore": ["shown"]}):
        table = answered(cells, pick).table
        pd.testing.assert_frame_equal(read(saved(table, tmp_path / "tidy.csv")).table, table)


def test_the_only_recorded_trials_are_asked_about_if_a_column_marks_them():
    is_channel = np.arange(120) % 4 == 3
    right = study(perturbation=np.repeat([0.0, 30], [20, 100]), feedback=np.where(is_channel, "clamp", "normal"))
    right["response"] = right["response"].where(right["feedback"] == "clamp")
    lab = right.assign(typ=(right["feedback"] == "clamp") + 1).drop(columns=["feedback", "clamp_error"])
    assert answer_until_right(lab, right) == ({"clamp_when": ["typ=2"]}, 1)


def test_forgetting_between_sessions_is_not_taken_for_clamps():
    random, state, rows = np.random.default_rng(0), np.zeros(3), []
    for trial, size in enumerate(np.repeat([0.0, 30], [20, 140])):
        state = state * (0.1 if trial == 80 else 1)
        rows.append({"perturbation": size, "session": 1 + trial // 80, "response": random.normal(state, 1)})
        state = 0.98 * state + 0.08 * (size - state)
    people = pd.DataFrame(rows).assign(participant=[["a", "b", "c"]] * len(rows)).explode(["participant", "response"])
    assert (read(people).table["feedback"] == "normal").all()


@pytest.mark.parametrize("seed", range(4))
def test_a_switch_that_the_responses_cannot_judge_is_asked_about_where_no_kind_is_marked(seed):
    """The reversal has undone the learning, so the last trials look the same with feedback and without."""
    right = people(["normal", "clamp"], (83, 10), perturbation=np.repeat([0.0, 30, -30, 0], [20, 60, 3, 10]), noise=1)
    right["response"] += np.random.default_rng(seed).normal(0, 10, len(right))
    cells = bare(right).assign(part=np.tile(np.repeat([1, 2, 3], [20, 63, 10]), 6))
    same(answered(cells, {"clamp_when": ["part=3"]}, {"accept": ["rest of part normal"]}), right)


def test_a_small_clamp_is_found_among_three_codes():
    trial, random = np.arange(200), np.random.default_rng(0)
    kinds = np.repeat(["normal", "clamp", "normal"], [20, 60, 120])
    right = study(NAMES, perturbation=45.0 * (trial >= 140), feedback=kinds)
    held = 22 * (1 - 0.9 ** np.clip(trial - 20, 0, 60)) * 0.78 ** np.maximum(trial - 80, 0)
    right["response"] += np.tile(held, 6) + random.normal(0, 1, len(right))
    right["clamp_error"] = 15.0 * (right["feedback"] == "clamp")
    right["perturbation"] += right["clamp_error"]
    cells = bare(right).assign(art=np.tile(np.repeat([1, 3, 1, 2], [20, 60, 60, 60]), 6))
    pick = {"clamp_when": ["art=3"], "column": {"clamp_error": "perturbation"}}
    same(answered(cells, pick, {"accept": ["rest of art normal"]}), right)


def test_clamps_are_not_laid_on_a_column_that_only_marks_the_dark():
    right, _ = clamp_study()
    is_dark = right["trial"] > 110
    right = right.assign(feedback=right["feedback"].mask(is_dark, "none"), clamp_error=right["clamp_error"] * ~is_dark)
    pick = {"clamp_when": ["perturbation!=0"], "column": {"clamp_error": "perturbation"}}
    question = asked(bare(right).assign(off=is_dark * 1), no_feedback_when="off=1")
    assert question.topic == "unmarked clamps"
    assert is_right(answered(bare(right).assign(off=is_dark * 1), pick, no_feedback_when="off=1").table, right)


def test_only_some_trials_with_a_value_may_be_dark():
    right = people(["none", "normal", "clamp"], (10, 70, 40))
    cells = bare(right).assign(part=np.tile(np.repeat([1, 2, 3], [20, 60, 40]), 6), lit=(right["trial"] > 10) * 1)
    answers = asked(cells, clamp_when="part=3").answers
    some = next(answer for answer in answers if answer.change == {"no_feedback_when": ["<column=value>"]})
    same(
        answered(cells, {"accept": ["rest of part normal"]}, clamp_when="part=3", **some.filled("lit=0").options), right
    )


def test_rows_of_instructions_can_be_dropped_by_an_answer():
    table = ma.simulate("single-state", "10 at 0, 40 at 30", {"b": 0.2, "sd_output": 1}, 3).table
    table = table[["participant", "perturbation", "response"]]
    screens = pd.DataFrame({"participant": ["p1", "p2", "p3"], "key": "space"}, index=[-0.5, 49.5, 99.5])
    cells = pd.concat([table, screens]).sort_index().reset_index(drop=True)
    with pytest.raises(InputError) as refusal:
        read(cells)
    found = read(cells, **refusal.value.questions[0].answers[0].options).table
    np.testing.assert_array_equal(found["response"], table["response"])
    with pytest.raises(InputError, match="single quotes"):
        read(cells, drop_when="key==space")


def test_a_block_called_noaim_is_asked_about_where_aims_were_reported():
    schedule = {"perturbation": [0] * 20 + [45] * 100, "aiming": [1] * 100 + [0] * 20}
    table = ma.simulate("competition", schedule, {"sd_output": 2, "sd_aim": 2}, 4).table
    cells = table.drop(columns=["aiming", "simulated"]).assign(part=np.where(table["aiming"], "report", "no_aim"))
    for options in ({}, {"column": {"aiming": "part"}}):
        with pytest.raises(InputError) as refusal:
            read(cells, **options)
        found = read(cells, **options | refusal.value.questions[0].answers[0].options).table
        assert found["aiming"].tolist() == table["aiming"].tolist()
    assert "aiming" not in read(cells.drop(columns="aim")).table


def test_a_workbook_may_hold_the_trials_and_the_table_of_people(tmp_path):
    table = ma.simulate("single-state", "10 at 0, 40 at 30", {"b": 0.2, "sd_output": 1}, 4).table
    people = pd.DataFrame({"participant": ["p4", "p3", "p2", "p1"], "age": [64, 63, 22, 21]})
    with pd.ExcelWriter(tmp_path / "study.xlsx") as book:
        people.to_excel(book, sheet_name="People", index=False)
        table.to_excel(book, sheet_name="Trials", index=False)
    with pytest.raises(InputError) as refusal:
        read(tmp_path / "study.xlsx")
    found = read(tmp_path / "study.xlsx", **refusal.value.questions[0].answers[0].options).table
    assert found.groupby("participant")["age"].first().tolist() == [21, 22, 63, 64]
