import numpy as np
import pandas as pd
import pytest

import motoradapt as ma
from motoradapt.analyses.fit.options import FitOptions
from motoradapt.inference.fitting.preparation import prepare

TRUTH = {"a_fast": 0.7, "b_fast": 0.25, "a_slow": 0.995, "b_slow": 0.04, "sd_state": 1, "sd_output": 5.5}


def screened(data):
    return prepare(ma.read(data), FitOptions()).excluded


@pytest.mark.parametrize("trials", [(10, 150), (65, 66), (1, 288), (225, 241)])
def test_planted_find_outliers_give_the_fit_of_blank_cells(trials):
    table = ma.simulate("two-rate", "rebound", set=TRUTH, participants=2).table
    rows = np.array(trials) - 1
    planted, blank = table.copy(), table.copy()
    planted.loc[rows, "response"], blank.loc[rows, "response"] = [170, -170], np.nan
    result = ma.fit(planted)
    pd.testing.assert_frame_equal(result.fits, ma.fit(blank).fits, check_exact=True)
    assert result.trials.query("excluded")["trial"].tolist() == [*trials, *trials]
    assert "wild reaches: 2 of 576" in str(result)
    assert ma.fit(planted, outliers="keep").fits["n_observed"].eq(288).all()


@pytest.mark.parametrize("paradigm", ["rebound", "washout", "force-field", "clamp-sizes"])
def test_clean_data_are_left_alone(paradigm):
    size = 1 if paradigm != "force-field" else 1 / 30
    noise = {"sd_state": size, "sd_output": 5.5 * size}
    data = ma.simulate("two-rate", paradigm, set=TRUTH | noise, participants=200)
    assert screened(data).sum() < data.table["response"].count() / 2000


@pytest.mark.parametrize(
    ("model", "paradigm", "values"),
    [
        ("single-state", "counterperturbation", {"a": 1, "b": 0.95}),
        ("two-rate", "breaks", {"a_fast": 0.9, "b_fast": 0.6, "break_length": 500}),
        ("generalization", "generalization", {"a": 1, "b": 0.3, "width": 10}),
    ],
)
@pytest.mark.parametrize("noise", [0, 0.3])
def test_real_jumps_stay_in(model, paradigm, values, noise):
    assert not screened(ma.simulate(model, paradigm, set=values | {"sd_output": noise}, participants=5)).any()


@pytest.mark.parametrize("preparation", [{"cycle": 8}, {"baseline": (1, 64)}])
def test_find_outliers_are_screened_before_they_are_averaged(preparation):
    table = ma.simulate("two-rate", "rebound", set=TRUTH, participants=2).table
    planted, blank = table.copy(), table.copy()
    planted.loc[[9, 150], "response"], blank.loc[[9, 150], "response"] = [170, -170], np.nan
    result = ma.fit(planted, **preparation)
    pd.testing.assert_frame_equal(result.fits, ma.fit(blank, **preparation).fits)
    assert "wild response" in str(result)
    kept = ma.fit(planted, outliers="keep", **preparation).trials["response"]
    assert abs(kept[1] - result.trials["response"][1]) > 2


@pytest.mark.parametrize("value", [-170, -99, 120])
@pytest.mark.parametrize("length", [4, 12])
def test_a_dropout_of_several_trials_is_screened(value, length):
    table = ma.simulate("two-rate", "rebound", set=TRUTH).table
    table.loc[99 : 98 + length, "response"] = value
    assert np.flatnonzero(screened(table)).tolist() == list(range(99, 99 + length))
