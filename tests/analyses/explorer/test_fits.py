"""Over data, the page in a real browser gives the fit's own curves and scores."""

import numpy as np
import pandas as pd
import pytest
from browser import Controls, opened

import motoradapt as ma
from motoradapt.analyses.explorer import fits

NOISE = {"b": 0.2, "sd_state": 0.4, "sd_output": 2}
PHASES = ["early 50%", "gain=2 & more"]


@pytest.fixture(scope="module")
def untidy():
    """Two groups, with targets, probes, clamps, a break, blanks, a wild reach and both directions."""
    targets = {"target": [0, 90], "shuffle": True}
    blocks = [
        ma.Block(20, phase=PHASES[0], **targets),
        ma.Block(50, 30, phase=PHASES[0], probes=0.1, probe_feedback="none", **targets),
        ma.Block(40, 30, phase=PHASES[1], break_before=True, **targets),
        ma.Block(20, phase=PHASES[1], feedback="clamp", clamp_error=-4, **targets),
    ]
    values = NOISE | {"break_length": 20}
    table = ma.simulate("single-state", ma.Paradigm("", blocks), values, 6, counterbalance=True).table
    table["response"] = table["response"].mask(table.index % 17 == 3).mask(table.index == 60, 170)
    table["response"] += table["target"] / 45
    # p3 has a rare target and a blank one, p5 has one target, and p6 has no break.
    table.loc[(table["participant"] == "p3") & table["trial"].isin([30, 31]), "target"] = [45, np.nan]
    table.loc[table["participant"] == "p5", "target"] = 0
    table.loc[table["participant"] == "p6", "break_before"] = False
    groups = {"p1": "</script>", "p2": "</script>", "p3": "B", "p4": "B", "p5": "C", "p6": "C"}
    return table.assign(group=table["participant"].map(groups))


def assert_as_fitted(controls, result, menu_names):
    for name, fit in zip(menu_names, result.fits.to_dict("records"), strict=True):
        controls.choose(0, name)
        trials, lines = result.trials.query("participant == @fit['participant']"), controls.lines()
        np.testing.assert_allclose(lines["response"], trials["expected"], rtol=1e-9, atol=1e-9)
        is_ml = result.record.variant(fit["model"]).method == "ml"
        score = fit["log_likelihood"] if is_ml else fit["mse"] * fit["n_observed"]
        assert controls.scores() == pytest.approx([score, fit["r2"]], rel=1e-9)


@pytest.fixture
def assert_pasted(command, tmp_path):
    """That --fix gives the page's score and curve, and --set its curve, for the people who have these `signs`."""

    def check(controls, result, signs, *reading):
        folder, data = tmp_path / "results", tmp_path / "trials.csv"
        if not folder.exists():
            result.save(folder, report=False)
        controls.paste("fix", command, "--no-report", *reading, FILE=data, DIR=tmp_path / "fixed")
        controls.paste("set", command, RESULTS=folder, **{"FILE.csv": tmp_path / "set.csv"})
        fixed = ma.load(tmp_path / "fixed")
        rows = fixed.fits[fixed.fits["participant"].isin(signs)]
        is_ml = result.record.options.method == "ml"
        score = rows["log_likelihood"] if is_ml else rows["mse"] * rows["n_observed"]
        assert len(rows) == len(signs) and controls.scores()[0] == pytest.approx(score.sum(), rel=1e-9)
        is_scored = ~np.isnan(result.record.study.responses)
        for table in (fixed.trials, pd.read_csv(tmp_path / "set.csv")):
            own = table.assign(curve=table["expected"] * table["participant"].map(signs))
            mean = own[is_scored].groupby("trial")["curve"].mean().combine_first(own.groupby("trial")["curve"].mean())
            np.testing.assert_allclose(controls.lines()["response"], mean, atol=1e-7)

    return check


MENU = ["p1 (</script>)", "p2 (</script>)", "p3 (B)", "p4 (B)", "p5 (C)", "p6 (C)"]


def test_people_and_groups_with_several_targets_are_as_pasted(chromium, untidy, tmp_path, assert_pasted):
    untidy.to_csv(tmp_path / "trials.csv", index=False)
    result = ma.fit(
        tmp_path / "trials.csv", "single-state", noise="student", vary={"b": "phase"}, bounds={"a": (0, 1.1)}
    )
    assert {"bias[90]", "bias[other]", "break_length", "tail_weight"} <= set(result.fits)
    with opened(chromium, ma.explore(result).save(tmp_path / "page.html")) as page:
        assert_as_fitted(controls := Controls(page), result, MENU)
        for name, offset, signs in [
            ("p2 (</script>)", "bias[90]", {"p2": 1}),
            ("p3 (B)", "bias[other]", {"p3": 1}),
            ("B (2 participants)", "bias[0]", {"p3": 1, "p4": -1}),
            ("C (2 participants)", "bias", {"p5": 1, "p6": -1}),
        ]:
            controls.choose(0, name)
            moved = {"a": 1.001, f"b[{PHASES[1]}]": 0.3, offset: -3}
            controls.type({f"{key}, as a number": value for key, value in moved.items()})
            assert_pasted(controls, result, signs)


def test_an_offset_that_no_one_has_is_refused(untidy):
    with pytest.raises(ma.InputError, match=r"no parameter 'bias\[45\]'"):
        ma.fit(untidy, "single-state", fix={"bias[45]": 1})


def test_a_group_is_pasted_in_its_own_direction_with_what_its_fit_left_out(chromium, tmp_path, assert_pasted):
    """The last phase is not scored, and p1 has too little feedback for sd_measure."""
    values = NOISE | {"sd_measure": 2}
    table = ma.simulate("single-state", "early: 10 at 0, early: 50 at -30, late: 20 at 0", values, 3).table
    table.loc[(table["participant"] == "p1") & (table["trial"] % 8 > 0), "feedback"] = "clamp"
    table.to_csv(tmp_path / "trials.csv", index=False)
    result = ma.fit(
        tmp_path / "trials.csv", "single-state", vary={"b": "phase"}, trials="1-55", fix={"bias": 1}, as_is=True
    )
    with opened(chromium, ma.explore(result).save(tmp_path / "page.html")) as page:
        (controls := Controls(page)).choose(0, "Everyone, schedules differ (3 participants)")
        controls.type({"sd_measure, as a number": 1.5})
        assert_pasted(controls, result, {"p1": 1, "p2": 1, "p3": 1}, "--as-is")


def test_group_curves_are_scored_by_their_sum_of_squares(chromium, untidy, tmp_path, assert_pasted):
    untidy.query("group != 'C'").to_csv(tmp_path / "trials.csv", index=False)
    result = ma.fit(tmp_path / "trials.csv", "single-state", group_mean=True)
    with opened(chromium, ma.explore(result).save(tmp_path / "page.html")) as page:
        assert_as_fitted(controls := Controls(page), result, result.fits["participant"])
        assert page.get_by_role("columnheader", name="Sum of squares").is_visible()
        controls.type({"b, as a number": 0.3})
        assert_pasted(controls, result, {"B": 1})


def test_edits_survive_a_change_of_person_or_model(chromium, untidy, tmp_path, command):
    folder = ma.fit(untidy, method="ls").save(tmp_path / "results", report=False)
    assert command("explore", folder, "--out", tmp_path / "page.html")[0] == 0
    with opened(chromium, tmp_path / "page.html", width=390) as page:
        (controls := Controls(page)).choose(1, "single-state")
        controls.type({"b, as a number": 0.91, "a, as a number": 1, "bias[0], as a number": -1234.5678})
        moved = controls.values()
        assert controls.clipped() == []
        controls.choose(1, "two-rate")
        controls.choose(0, MENU[1])
        controls.choose(1, "single-state")
        assert controls.values()["b"] != 0.91
        controls.choose(0, MENU[0])
        assert controls.values() == moved


@pytest.fixture(scope="module")
def pooled():
    data = ma.simulate("single-state", "rebound", NOISE | {"b": np.linspace(0.1, 0.3, 6)}, 6, counterbalance=True)
    return ma.fit(data, "single-state", pool=True)


def test_pooled_estimates_and_a_group_at_its_medians(chromium, pooled, tmp_path, assert_pasted):
    pooled.record.study.table.to_csv(tmp_path / "trials.csv", index=False)
    with opened(chromium, ma.explore(pooled).save(tmp_path / "page.html")) as page:
        assert_as_fitted(controls := Controls(page), pooled, pooled.fits["participant"])
        controls.choose(0, "Everyone (6 participants)")
        values = controls.values()
        assert {"a", "b", "bias", "sd_output"} <= set(values)
        assert values == pytest.approx(pooled.fits[list(values)].median().to_dict())
        assert_pasted(controls, pooled, {f"p{i + 1}": (-1) ** i for i in range(6)})


def test_a_second_output_is_drawn_and_scored(chromium, tmp_path):
    data = ma.simulate("competition", "aim-reports", {"sd_output": 2, "sd_state": 0.3, "sd_aim": 3})
    result = ma.fit(data, "competition")
    with opened(chromium, ma.explore(result).save(tmp_path / "page.html")) as page:
        assert_as_fitted(controls := Controls(page), result, ["p1"])
        np.testing.assert_allclose(controls.lines()["aim"], result.trials["expected_aim"], atol=1e-9)
        assert page.get_by_role("img", name="Reported aim").is_visible()


def test_a_large_study_is_sampled_and_says_so(pooled, monkeypatch):
    size = ma.explore(pooled).blocks[-1].size
    monkeypatch.setattr(fits, "MOST_BYTES", size - 1)
    smaller = ma.explore(pooled)
    assert smaller.blocks[-1].size < size and "an even sample of 5 of the 6 participants" in smaller.html
    assert "sample" not in repr(ma.explore(pooled, participant="p3"))


def test_a_fit_of_a_model_that_cannot_be_shown_says_so(pooled, monkeypatch):
    monkeypatch.setattr(fits, "can_be_shown", lambda model: False)
    with pytest.raises(ma.InputError, match="single-state cannot be shown in the explorer"):
        ma.explore(pooled)
    (section,) = (each for each in pooled._sections() if each.title == "Explorer")
    assert ["cannot be shown" in block.text for block in section.blocks] == [True]
