"""Answers are tried, add to what was given, and can be picked at a terminal."""

import sys

import pytest

import motoradapt as ma
from motoradapt.base.asking import asking
from motoradapt.base.errors import ask
from motoradapt.base.questions import Answer
from motoradapt.data.reading.options import ReadOptions

TABLE = ma.simulate("single-state", "washout", {"b": 0.2, "sd_output": 2}, 3).table[
    ["participant", "trial", "perturbation", "response"]
]


def refusal_of(attempt, **options):
    with pytest.raises(ma.InputError) as caught:
        asking(attempt, ReadOptions(**options))
    return caught.value


def wants_darkness_then_a_sign(options):
    if "cursor=0" not in options.no_feedback_when and "cursor=0" not in options.clamp_when:
        answers = {"Dark": {"no_feedback_when": ["cursor=0"]}, "Clamps": {"clamp_when": ["cursor=0"]}}
        answers |= {"No help": {"wrap": True}, "Again": {"no_feedback_when": ["cursor=0"]}}
        raise ask("cursor", "What is 0?", [Answer(*each) for each in answers.items()])
    if not options.sign:
        raise ask("sign", "Which sign?", [Answer("Same", {"sign": "same"})])


def test_only_answers_that_settle_a_question_are_offered_and_each_once():
    first, second = refusal_of(wants_darkness_then_a_sign).questions
    assert [answer.text for answer in first.answers] == ["Dark", "Clamps"]
    assert second.answers[0].options == {"sign": "same"}


def test_an_answer_keeps_what_was_given_for_its_keyword():
    refusal = refusal_of(wants_darkness_then_a_sign, no_feedback_when="trial=1:5")
    assert refusal.questions[0].answers[0].options == {"no_feedback_when": ["trial=1:5", "cursor=0"]}
    assert "1. Dark: no_feedback_when=['trial=1:5', 'cursor=0']" in str(refusal)


def test_a_question_that_depends_on_the_answer_waits():
    def attempt(options):
        wants_darkness_then_a_sign(
            options if options.no_feedback_when else ReadOptions(**vars(options) | {"sign": "same"})
        )

    assert [question.topic for question in refusal_of(attempt).questions] == ["cursor"]


@pytest.fixture
def two_responses(tmp_path):
    TABLE.assign(hand_angle=TABLE["response"] + 1, reach=TABLE["response"] + 2).to_csv(tmp_path / "in.csv", index=False)
    return ["convert", tmp_path / "in.csv", "--column=trial=trial", "--out", tmp_path / "out.csv"]


def test_a_script_gets_the_numbered_answers_and_status_2(two_responses, command):
    status, said = command(*two_responses)
    assert status == 2 and "2. It is 'hand_angle': --column response=hand_angle" in said


@pytest.mark.parametrize(("typed", "shift"), [(["9", "2"], 1), (["3", "reach"], 2), ([""], None)])
def test_a_terminal_picks_by_number_and_prints_the_whole_command(two_responses, command, monkeypatch, typed, shift):
    for stream in (sys.stdin, sys.stdout):
        monkeypatch.setattr(type(stream), "isatty", lambda _: True, raising=False)
    monkeypatch.setattr("builtins.input", lambda _: typed.pop(0))
    status, printed = command(*two_responses)
    assert status == (0 if shift else 2)
    if shift:
        assert " --column trial=trial --column response=" in printed
        assert ma.read(two_responses[-1]).table["response"].tolist() == pytest.approx(TABLE["response"] + shift)
