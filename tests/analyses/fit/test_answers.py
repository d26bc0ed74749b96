"""An answer says what the findings behind it say, and no more."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from people import simulate_people

import motoradapt as ma
from motoradapt.analyses.fit.answers import what_differs, which_model
from motoradapt.analyses.fit.figures.view import View
from motoradapt.reporting.findings import Claim, Finding, Standing, outcome
from motoradapt.reporting.typesetting.rich import rich

GROUPS = "Do the groups differ?"


def two_groups(second_rate):
    return pd.concat(
        [
            simulate_people(8, 1, group="young", b_fast=0.35)[0],
            simulate_people(8, 2, group="old", b_fast=second_rate)[0],
        ]
    )


@pytest.fixture(scope="module")
def result():
    return ma.fit(two_groups(0.12))


def test_a_difference_is_told_in_its_direction_and_only_where_it_is_found(result):
    assert "b_fast (learning rate of the fast process) is lower for old than" in str(result.account.answers[GROUPS])
    assert str(ma.fit(two_groups(0.35), "two-rate").account.answers[GROUPS]).startswith("No difference was")
    assert str(ma.fit(two_groups(0.12), "two-rate", group_mean=True).account.answers[GROUPS]).startswith("No test")


def test_answers_stay_out_of_the_paper(result):
    assert not any(str(text) in str(result.account.results) for text in result.account.answers.values())


@pytest.mark.parametrize(
    ("winners", "words"),
    [
        (["two-rate", "two-rate"], "two-rate does best by AIC and BIC."),
        (["two-rate", "single-state"], "two-rate does best by AIC; single-state does best by BIC."),
        (["two-rate", None], "two-rate does best by AIC. There is no clear winner by BIC."),
        ([None, None], "none is clearly best"),
    ],
)
def test_each_criterion_is_credited_only_with_what_it_established(result, winners, words):
    votes = [
        Finding(
            claim, rich(""), Standing.ESTABLISHED if won else Standing.NOT_ESTABLISHED, {"model": won or "two-rate"}
        )
        for claim, won in zip((Claim.BEST_BY_AIC, Claim.BEST_BY_BIC), winners, strict=True)
    ]
    assert words in str(which_model(result.record, votes))


def test_an_outcome_needs_both_the_p_value_and_the_interval():
    rows = [("a", 0.01, 1, 2), ("b", 0.01, -1, 2), ("c", 0.2, 1, 2), ("d", np.nan, 1, 2)]
    tests = pd.DataFrame(rows, columns=["name", "p_adjusted", "lower", "upper"])
    told = str(outcome(tests, "rates", lambda row: f"<{row.name}>"))
    assert told.startswith("<a>") and told.count("<") == 1 and "1 of 3 tests" in told and "1 more" in told


def test_every_undetermined_estimate_has_a_flag(result):
    counted = result.summary.groupby(["model", "parameter"])["n_undetermined"].sum()
    flagged = result.flags.query("flag == 'not determined by these data'").groupby(["model", "quantity"]).size()
    assert counted["two-rate", "time_constant_fast"] > 0
    assert counted[counted > 0].to_dict() == flagged.to_dict()


def test_flagged_people_are_drawn_and_marked_however_small_the_sample(result):
    flagged, view = set(result.flags["participant"]), View(result.record, most=2, keeps_flagged=True)
    assert 2 < len(flagged) <= len(view.people) < 16
    assert flagged <= {view.study.participants[i] for i in view.people}
    marks = {line.get_label(): len(line.get_xdata()) for line in result.plot("participants").axes[0].lines}
    assert result.flags.groupby("flag")["participant"].nunique().to_dict().items() <= marks.items()


@pytest.fixture(scope="module")
def pooled_phases():
    given = {"b": np.linspace(0.1, 0.2, 6), "b[readaptation]": np.linspace(0.3, 0.5, 6), "sd_output": 3}
    data = ma.simulate("single-state", "washout", given, 6, vary={"b": "phase"})
    return ma.fit(data, "single-state", pool=True, vary={"b": "phase"}, formula="phase", jobs=1)


def test_pooled_levels_are_compared_unasked_as_separate_ones_are(pooled_phases):
    tests = pooled_phases.contrasts.set_index(["first", "second"])
    assert tests.loc[("adaptation", "readaptation"), "lower"] > 0


@pytest.mark.parametrize(("p", "told"), [(0.01, "depends on phase"), (0.5, "No difference was established")])
def test_a_factor_matters_if_its_own_test_says_so_though_no_pair_differs(pooled_phases, p, told):
    record = pooled_phases.record
    tables = {"contrasts": pooled_phases.contrasts.assign(p_adjusted=0.5)}
    tables["effects"] = pooled_phases.effects.assign(p_adjusted=p)
    [found] = what_differs(replace(record, tables=tables))
    assert found.question == "Does phase matter?" and told in str(found)
