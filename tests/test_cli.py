"""What the command says of words that it cannot place, and how it lays out what it prints."""

import pytest

from motoradapt.data.paradigms import PARADIGMS


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("fit a.csv --out x --modle two-rate", "'fit' has no option --modle. Did you mean --model? See"),
        ("fit a.csv --out x --clamp_when=type=clamp", "no option --clamp_when. Did you mean --clamp-when? See"),
        ("fit a.csv --out x -pool", "no option -pool. Did you mean --pool? See"),
        ("fit a.csv --out x --verbose", "'fit' has no option --verbose. See"),
        ("--pool fit a.csv --out x", "--pool must come after 'fit'."),
        ("fit a.csv --out x --model two-rate single-state", "'single-state' belongs to no option."),
        ("fit a.csv --out x --fix bias= -1", "'-1' belongs to no option."),
    ],
)
def test_a_word_that_is_left_over_is_explained(command, words, said):
    status, printed = command(*words.split())
    assert status == 2
    assert said in printed
    assert printed.endswith("See 'motoradapt fit --help'.\n")


def test_the_list_of_paradigms_keeps_its_columns_in_a_narrow_terminal(command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    lines = command("paradigms")[1].split("\n\n")[0].splitlines()
    assert max(map(len, lines)) <= 80
    assert [line.split()[0] for line in lines if not line.startswith(" ")] == list(PARADIGMS)
