"""Blocks in words, as a paradigm."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import motoradapt as ma
from motoradapt.base.errors import InputError
from motoradapt.cli import main
from motoradapt.data.paradigms.words import ROUNDING, is_line, read_lines, read_paradigm, write_line
from motoradapt.data.trial_table import drive_of, follows_break

LINE = "40 at 0, 30 ramping to 30, 100 at 30, break, 20 clamped at 0, 20 dark"


def test_the_words_mean_these_trials():
    trials = ma.load_paradigm(LINE).schedule()
    assert trials["perturbation"].tolist() == pytest.approx([0] * 40 + [*range(1, 31)] + [30] * 100 + [0] * 40)
    assert trials["feedback"].tolist() == ["normal"] * 170 + ["clamp"] * 20 + ["none"] * 20
    assert trials.loc[trials["break_before"], "trial"].tolist() == [171]
    assert write_line(trials) == LINE


def test_other_ways_to_type_them():
    typed = ma.load_paradigm("Day 1: 2 trials AT −7.5°;2 without  feedback\n2 clamped, 2 ramping to .5 deg,").schedule()
    assert write_line(typed) == "2 at -7.5, 2 dark, 2 clamped at 0, 1 at -3.5, 1 at 0.5"


@st.composite
def blocks(draw):
    size = st.integers(-90, 90).map(lambda n: n / 2)
    kind = draw(
        st.one_of(
            size.map(lambda x: {"perturbation": x}),
            size.map(lambda x: {"feedback": "clamp", "clamp_error": x / 7}),
            st.just({"feedback": "none"}),
            st.tuples(size, size).map(lambda x: {"ramp_from": x[0], "perturbation": x[1]}),
        )
    )
    name = draw(st.sampled_from([None, "baseline", "break", "day 2", "at 30", "Übung"]))
    return ma.Block(draw(st.integers(1, 40)), phase=name, break_before=draw(st.booleans()), **kind)


@settings(max_examples=150, deadline=None)
@given(st.lists(blocks(), min_size=1, max_size=6))
def test_what_is_written_reads_back(blocks):
    trials = ma.Paradigm("any", blocks).schedule()
    names = np.repeat([block.phase or "" for block in blocks], [block.trials for block in blocks])
    paradigm = ma.load_paradigm(write_line(trials, names))
    again = paradigm.schedule()
    assert again["feedback"].tolist() == trials["feedback"].tolist()
    assert follows_break(again).tolist() == follows_break(trials).tolist()
    assert [block.phase or "" for block in paradigm.blocks for _ in range(block.trials)] == names.tolist()
    assert drive_of(again) == pytest.approx(drive_of(trials), abs=1.01 * ROUNDING * np.abs(drive_of(trials)).max())


def test_a_ramp_that_was_saved_with_one_decimal():
    trials = ma.load_paradigm("10 at 0, 70 ramping to 30, 10 at 30").schedule().round(1)
    assert write_line(trials) == "10 at 0, 70 ramping to 30, 10 at 30"


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("40 at 0, 100 att 30", "Block 2, '100 att 30'"),
        ("40 at 0 100 at 30", "Block 1, '40 at 0 100 at 30'"),
        ("40 at 0, break, 100 at 7,5", "Block 3, '5'"),
        ("forty at 0", "Block 1, 'forty at 0'"),
        ("40 at 0, 0 dark", "Block 2, '0 dark'"),
        ("40 at 30, 20 ramping to 30", "Block 2, '20 ramping to 30'"),
        ("40 at 1e999", "Block 1"),
        ("40 at 0, break", "break"),
        ("group=old: 40 at 0", "same for everyone"),
    ],
)
def test_a_slip_is_named(line, named):
    with pytest.raises(InputError, match=named):
        ma.load_paradigm(line)


def test_prefixes():
    lines = read_lines(["1 at 0; 2 dark; group=a|b and session=2: test: 3 at 1"])
    assert [line.whose for line in lines] == [{}, {"group": ["a", "b"], "session": ["2"]}]
    assert [line.paradigm.most_trials for line in lines] == [3, 3]


def test_names_and_files_are_no_blocks():
    assert not any(map(is_line, ["washout", "2 days.toml", "exp 2/trials.csv", "rebond"]))


def test_commands_take_blocks(tmp_path, capsys):
    long = ", ".join(["training: 5 at 7.5, 5 at -7.5"] * 12)
    for flag in ("--blocks", "--paradigm"):
        assert main(["simulate", "--model", "single-state", flag, long, "--out", str(tmp_path / f"{flag}.csv")]) == 0
        assert pd.read_csv(tmp_path / f"{flag}.csv")["perturbation"].tolist() == ([7.5] * 5 + [-7.5] * 5) * 12
    assert main(["simulate", "--model", "single-state", "--out", str(tmp_path / "none.csv")]) == 2
    capsys.readouterr()
    assert main(["paradigms", "--blocks", LINE]) == 0
    (tmp_path / "mine.toml").write_text(capsys.readouterr().out, encoding="utf-8")
    assert ma.load_paradigm(tmp_path / "mine.toml") == ma.load_paradigm(LINE)


@pytest.mark.parametrize(
    ("short", "long"),
    [
        ("5 at 0, 2 times (4 at 30, 1 dark), 3 at 0", "5 at 0, 4 at 30, 1 dark, 4 at 30, 1 dark, 3 at 0"),
        ("late: 2 times (break, 4 at 30, probe: 1 dark)", ", ".join(["break, late: 4 at 30, probe: 1 dark"] * 2)),
        ("2 times (1 at 5, 2 times (1 dark, 1 at 0))", ", ".join(["1 at 5, 1 dark, 1 at 0, 1 dark, 1 at 0"] * 2)),
    ],
)
def test_a_run_of_blocks_is_repeated(short, long):
    assert read_paradigm(short).blocks == read_paradigm(long).blocks


@pytest.mark.parametrize("line", ["0 times (4 at 30)", "2 times (4 at 30", "99 times (99 times (99 times (1 dark)))"])
def test_a_wrong_repeat_is_refused(line):
    with pytest.raises(InputError):
        read_paradigm(line)


def test_repeats_are_written():
    line = "40 at 0, 30 times (7 at 30, 1 clamped at 0), 20 dark"
    assert write_line(read_paradigm(line).schedule()) == line
