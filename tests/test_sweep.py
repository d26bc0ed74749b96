"""Each option and each study of the sweep once. `python -m benchmarks.sweep` runs all the pairs, with every model."""

import pytest
from sweep import OPTIONS, STUDIES, Case, run

QUICK = [
    Case(("ls", "holdout"), "plain", "single-state", -1, False, 0),
    Case(("pool", "vary"), "cycles", "single-state", 10, False, 1),
    Case(("share", "baseline"), "radians", "single-state", -1, False, 2),
    Case(("group-mean", "contrast"), "different designs", "two-rate", 0.01, True, 3),
    Case(("group-mean", "scale"), "counterbalanced", "single-state", -1, False, 4),
    Case(("cycle", "cross-validate"), "sessions", "two-rate", 10, False, 5),
    Case(("profile", "classic"), "one person", "single-state", 0.01, False, 6),
    Case(("bootstrap", "fix"), "one person", "single-state", -1, True, 7),
    Case(("student", "trials"), "opposite sign", "single-state", -1, False, 8),
    Case(("correlated", "unordered"), "missing responses", "two-rate", -1, False, 9),
    Case(("likelihood-ratio", "keep"), "unequal lengths", "single-state", 10, False, 10),
    Case(("scale", "cycle"), "errors", "single-state", 0.01, False, 11),
    Case(("contrast", "baseline"), "non-aimers", "competition", 0.01, False, 12),
]


def test_the_quick_cases_hold_every_option_and_study():
    assert {name for case in QUICK for name in case.options} == set(OPTIONS)
    assert {case.study for case in QUICK} == set(STUDIES)


@pytest.mark.parametrize("case", QUICK, ids=lambda case: "-".join([*case.options, case.study]))
def test_an_odd_study_is_fitted_saved_and_predicted_in_any_unit(case, tmp_path):
    refusal, fault = run(case, tmp_path)
    assert not refusal, refusal
    assert not fault, fault
