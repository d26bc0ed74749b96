"""Each option and each study of the sweep once. `python -m benchmarks.sweep` runs all the pairs, with every model."""

import pytest
from sweep import OPTIONS, STUDIES, Case, run, study_of

import motoradapt as ma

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


@pytest.mark.parametrize("seed", range(4))
def test_a_short_record_reaches_the_higher_of_two_close_optima(seed):
    """In cycles, this person has an optimum with only measurement noise, 0.34 below that with only motor noise."""
    case = Case(("scale", "cycle"), "errors", "single-state", 1, False, 11)
    table = study_of(case).query("participant == 'youngp4'")
    fit = ma.fit(table, "two-rate", **case.keywords(False) | {"seed": seed}).fits.iloc[0]
    alone = ma.fit(table, "two-rate", **case.keywords(False) | {"fix": {"sd_state": 0, "sd_measure": 0}}).fits.iloc[0]
    assert fit["log_likelihood"] == pytest.approx(alone["log_likelihood"], abs=1e-3)
    assert fit["log_likelihood"] == pytest.approx(-24.974, abs=1e-3)


def test_a_noise_that_a_profile_holds_at_zero_fits_as_one_that_is_fixed_there():
    """A slope taken below 0 is undefined, and would end every ascent at its start."""
    case = Case(("scale", "cycle"), "errors", "single-state", 1, False, 11)
    table = study_of(case)
    problem = ma.fit(table, "two-rate", **case.keywords(False)).record.fit("two-rate").cohorts[0].problem
    limits = problem.limits()
    limits.upper[:, [*map(str, problem.space.keys)].index("sd_measure")] = 0
    fixed = ma.fit(table, "two-rate", **case.keywords(False) | {"fix": {"sd_measure": 0}}).fits["log_likelihood"]
    assert problem.search(limits=limits).value == pytest.approx(fixed.to_numpy(), abs=1e-3)


@pytest.mark.parametrize("seed", [0, 6])
def test_a_nonlinear_model_reaches_a_peak_that_few_starts_lead_to(seed):
    """With the usual starts alone, these seeds stop 1.09 lower."""
    table = study_of(Case(("ls", "keep"), "plain", "premo", 1, False, 2)).query("participant == 'youngp3'")
    fit = ma.fit(table, "premo", seed=seed).record.fit("premo")
    thorough = fit.cohorts[0].problem.search(1, thoroughness=6).value
    assert [fit.table["log_likelihood"][0], thorough[0]] == pytest.approx([-249.314] * 2, abs=0.01)
