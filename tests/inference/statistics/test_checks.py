import re

import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.stattools import acf

import motoradapt as ma
from motoradapt.inference.statistics.checks import LAGS, check_fit

TWO = {"a_fast": 0.6, "b_fast": 0.3, "a_slow": 0.995, "b_slow": 0.04, "sd_state": 0.5, "sd_output": 3}


def checks_of(data, model, **options):
    fit = ma.fit(data, model, **options).fitted.fits[0]
    return check_fit(fit, np.arange(len(fit.table)), seed=0)


def test_a_right_model_passes_its_checks():
    checks = checks_of(ma.simulate("two-rate", "rebound", set=TWO, participants=30), "two-rate")
    assert checks.misses.total == 0
    assert (checks.summary["mean"], checks.summary["SD"]) == pytest.approx((0, 1), abs=0.02)
    assert checks.summary["autocorrelated"] <= 4 and checks.summary["not normal"] <= 4
    first = checks.curves["innovation"][:288]
    np.testing.assert_allclose(checks.autocorrelation[0], acf(first, adjusted=True, nlags=LAGS)[1:], atol=1e-12)
    assert checks.trade_offs.loc["a_fast", "b_fast"] < -0.3


def test_a_missed_rebound_is_put_into_words():
    data = ma.simulate("two-rate", "rebound", set=TWO, participants=12)
    assert any("(clamp)" in miss.place for miss in checks_of(data, "single-state").misses.largest)


def test_the_late_clamp_in_reach_is_pointed_out(real_data):
    data = ma.read(real_data / "reach/tworatedata.rda", column="perturbation=schedule", clamp_when="schedule=")
    misses = checks_of(data, "two-rate", preset="classic").misses.largest
    late = next(miss for miss in misses if "155 to 164 (clamp)" in miss.place)
    assert late.observed == pytest.approx(6.6, abs=0.3)
    assert late.expected == pytest.approx(1.0, abs=0.1)


def test_shrinkage_is_not_mistaken_for_misfit():
    result = ma.fit(ma.simulate("two-rate", "rebound", set=TWO, participants=20), "two-rate", pool=True)
    assert result.account.warnings == []


def test_the_terminal_leads_with_the_verdict_and_the_misfit_and_fits_a_screen():
    lines = repr(ma.fit(ma.simulate("two-rate", "rebound", TWO, 12), ["single-state", "local-mean"])).splitlines()
    assert lines[1].startswith("Which model?") and lines[2].startswith("Does it fit? Not everywhere")
    assert len(lines) <= 30


def test_the_early_clamp_of_rebound_is_still_pointed_out(real_data):
    printed = repr(ma.fit(real_data / "rebound/active_reaches.csv", clamp_when="distortion="))
    assert "trials 241 to 250 (clamp)" in printed.splitlines()[4]
    assert "sd_measure" not in printed.splitlines()[4]


@pytest.mark.parametrize("group_mean", [False, True])
def test_a_miss_is_told_in_its_own_groups_trials_and_numbers(group_mean):
    def people(name, lead, seed):
        paradigm = ma.Paradigm(name, [ma.Block(lead), ma.Block(80, 30), ma.Block(40, feedback="clamp")])
        table = ma.simulate("single-state", paradigm, {"b": 0.2, "sd_output": 2}, 10, seed, counterbalance=True).table
        return table.assign(group=name, participant=name + table["participant"])

    late = people("late", 60, 1)
    side = np.sign(late.groupby("participant")["perturbation"].transform("sum"))
    late["response"] -= 12 * side * late["trial"].between(141, 150)
    result = ma.fit(pd.concat([people("early", 20, 0), late]), "single-state", group_mean=group_mean, outliers="keep")
    told = re.search(r"on trials 141 to 150 \(clamp\) of late the mean response was (\S+)° and", str(result))
    assert float(told[1]) == pytest.approx((late["response"] * side)[late["trial"].between(141, 150)].mean(), abs=0.06)
    assert "of early" not in str(result)


def test_a_tie_is_a_win_for_neither_model():
    data = ma.simulate("single-state", "washout", {"b": 0.2, "sd_output": 2}, 3)
    assert ma.fit(data, "single-state", variant="again=single-state").comparison["won_aic"].tolist() == [0, 0]


def test_a_miss_soon_after_the_start_of_a_long_block_is_not_averaged_away():
    table = ma.simulate("single-state", "40 at 0, 160 at 30", {"b": 0.2, "sd_output": 2}, participants=12).table
    table["response"] += 4.5 * table["trial"].between(51, 64)
    assert "trials 51 to 60" in [miss.place for miss in checks_of(table, "single-state").misses.largest]


def test_the_miss_in_early_learning_of_the_pause_study_is_pointed_out(real_data):
    data = ma.read(real_data / "rebound/pause_reaches.csv", clamp_when="distortion=")
    early = next(miss for miss in checks_of(data, "two-rate").misses.largest if miss.place == "trials 107 to 116")
    assert early.observed - early.expected == pytest.approx(4.5, abs=0.2)
