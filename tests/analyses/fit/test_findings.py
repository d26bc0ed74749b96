"""What a fit claims, and what it keeps from claiming. `benchmarks/claims.py` has the rates of false claims."""

import docx
import numpy as np
import pandas as pd
import pytest

import motoradapt as ma
from motoradapt.reporting.findings import Claim, Standing

ONE = {"a": 0.97, "b": 0.2, "sd_output": 2}
TWO = {"a_fast": 0.5, "b_fast": 0.4, "a_slow": 0.998, "b_slow": 0.04, "sd_output": 1}


def claims(result, claim):
    return [finding for finding in result.findings if finding.claim == claim]


def group(name, model, values, count, paradigm="rebound"):
    table = ma.simulate(model, paradigm, values, count, seed=len(name)).table
    return table.assign(participant=name + table["participant"], group=name)


def test_criteria_that_disagree_each_keep_their_answer():
    table = pd.concat([group("a", "single-state", ONE, 14), group("bb", "two-rate", TWO, 2)]).drop(columns="group")
    result = ma.fit(table)
    (by_sum,), (commonest,) = (claims(result, claim) for claim in (Claim.BEST_BY_AIC, Claim.COMMONEST_MODEL))
    assert (by_sum.about["model"], commonest.about["model"]) == ("two-rate", "single-state")
    assert commonest.standing == Standing.ESTABLISHED and commonest.evidence["won"] == 14
    assert result.record.favoured == ["single-state", "two-rate"]
    assert claims(result, Claim.ESTIMATE)[0].evidence["b"] == pytest.approx(result.fits["b"].mean())


def test_equal_models_are_tied_by_every_criterion():
    result = ma.fit(ma.simulate("single-state", "washout", ONE, 4), "single-state", variant="again=single-state")
    assert [finding.standing for finding in result.findings if "rival" in finding.about] == ["not_established"] * 3


@pytest.mark.parametrize(
    "options", [{}, {"method": "ls"}, {"share": "a"}, {"share": "all"}, {"group_mean": True}], ids=str
)
def test_no_rate_is_given_where_nobody_learned(options, tmp_path):
    data = ma.simulate("single-state", "washout", ONE | {"b": 0}, 10)
    result = ma.fit(data, "single-state", **options)
    assert claims(result, Claim.NO_LEARNING) and not claims(result, Claim.ESTIMATE)
    assert result.estimates.query("parameter in ('a', 'b')")[["estimate", "lower", "median"]].isna().all().all()
    assert result.summary.query("parameter in ('a', 'b')")["mean"].isna().all()
    assert not any("b =" in each.text for each in docx.Document(result.save(tmp_path) / "tables/paper.docx").paragraphs)


def test_a_group_that_learned_keeps_its_rates_beside_one_that_did_not():
    table = pd.concat([group("a", "single-state", ONE, 6), group("bb", "single-state", ONE | {"b": 0}, 6)])
    result = ma.fit(table, "single-state", sign="same")
    assert [finding.about["group"] for finding in claims(result, Claim.ESTIMATE)] == ["a"]
    assert [finding.about["group"] for finding in claims(result, Claim.NO_LEARNING)] == ["bb"]


def test_what_the_data_leave_open_has_no_mean_and_its_flags_are_typed():
    result = ma.fit(ma.simulate("single-state", "washout", ONE, 8), "relevance")
    rows, flags = result.estimates.set_index("parameter"), result.flags.query("quantity == 'error_width'")
    assert np.isnan(rows.loc["error_width", "estimate"]) and rows.loc["a", "lower"] < 0.97 < rows.loc["a", "upper"]
    assert (flags["flag"] == "not determined by these data").sum() == rows.loc["error_width", "n_undetermined"] > 2


@pytest.mark.parametrize(("count", "noise", "standing"), [(20, 2, "established"), (1, 20, "not_established")])
def test_a_fit_is_said_not_to_miss_only_where_a_miss_would_have_shown(count, noise, standing):
    result = ma.fit(ma.simulate("single-state", "washout", ONE | {"sd_output": noise}, count), "single-state")
    assert [finding.standing for finding in claims(result, Claim.NO_MISFIT)] == [standing]


def test_a_sample_is_called_a_sample():
    result = ma.fit(ma.simulate("single-state", "learning-curve", ONE, 120), "single-state")
    assert "sample of 100 of the 120" in str(claims(result, Claim.NO_MISFIT)[0])


def test_people_who_differ_can_be_ranked_and_others_cannot(tmp_path):
    alike, unlike = (
        ma.simulate("single-state", "washout", ONE | {"b": b}, 24) for b in (0.2, np.linspace(0.05, 0.6, 24))
    )
    held = {"model": "single-state", "fix": {"a": 0.97}}
    assert claims(ma.fit(alike, **held), Claim.TOO_NOISY_TO_RANK)
    assert not claims(ma.fit(unlike, **held), Claim.TOO_NOISY_TO_RANK)
    result = ma.fit(unlike, reliability=True, pool=True, **held)
    assert result.reliability["estimates"].tolist() == ["own", "pooled"] and (result.reliability["lower"] > 0.7).all()
    assert ma.load(result.save(tmp_path)).reliability["r"].tolist() == result.reliability["r"].tolist()
    assert (tmp_path / "tables/reliability.tex").exists()


@pytest.mark.parametrize("mode", [{}, {"pool": True}, {"share": "b"}], ids=str)
def test_parameters_that_trade_off_exactly_have_no_mean(mode):
    noise = {"sd_state": 0.2, "sd_output": 1, "sd_felt": 1}
    data = ma.simulate("premo", "felt-hand", noise, 6, seed=1)

    def mean_of_b(**options):
        return ma.fit(data, "premo", **mode, **options).estimates.set_index("parameter").loc["b", "estimate"]

    assert np.isnan(mean_of_b(response_only=True))
    assert mean_of_b() == pytest.approx(0.3774, rel=0.15)
