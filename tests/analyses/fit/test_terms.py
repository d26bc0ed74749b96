"""A schedule is read on the terms of the fit: its sessions, cycles, units and sign."""

import numpy as np
import pandas as pd
import pytest

import motoradapt as ma

MOVEMENTS = ["perturbation", "response"]


def by_hand(fit, perturbations, breaks=()):
    state, curve = 0.0, []
    for trial, perturbation in enumerate(perturbations):
        state *= fit.a**fit.break_length if trial in breaks else 1
        curve.append(state + fit.bias)
        state = fit.a * state + fit.b * (perturbation - state)
    return curve


@pytest.fixture(scope="module")
def sessions():
    """Two people, with two sessions of 40 trials that each count from 1."""
    trials = {"perturbation": [0] * 12 + [30] * 52 + [0] * 16, "break_before": np.arange(80) == 40}
    truth = {"a": 0.95, "b": [0.15, 0.25], "bias": 1, "sd_output": 1, "break_length": 20}
    table = ma.simulate("single-state", trials, truth, 2).table[["participant", "trial", *MOVEMENTS]]
    return table.assign(session=(table["trial"] > 40) + 1, trial=(table["trial"] - 1) % 40 + 1)


@pytest.fixture(scope="module")
def result(sessions):
    return ma.fit(sessions, "single-state", jobs=1)


def in_radians(table):
    return table.assign(**{name: np.radians(table[name]) for name in MOVEMENTS})


@pytest.mark.parametrize(
    "columns",
    [
        {"session": [1] * 6 + [2] * 4},
        {"Day": ["Mon"] * 6 + ["Tue"] * 4, "trial": [*range(1, 7), *range(1, 5)]},
        {"session": [1] * 6 + [2] * 4, "trial": range(1, 11)},
        {"break_before": np.arange(10) == 6},
    ],
)
def test_a_break_comes_before_each_session(result, columns):
    found = result.predict({"perturbation": [20] * 10} | columns)
    expected = [value for fit in result.fits.itertuples() for value in by_hand(fit, [20] * 10, [6])]
    assert found["expected"].tolist() == pytest.approx(expected)
    assert found["trial"].tolist() == [*range(1, 11)] * 2


def test_a_session_goes_by_the_name_that_the_fit_knew_it_by(sessions):
    result = ma.fit(sessions.rename(columns={"session": "visit"}), "single-state", column="session=visit", jobs=1)
    found = result.predict({"perturbation": [20] * 10, "visit": [1] * 6 + [2] * 4})
    assert found["expected"][:10].tolist() == pytest.approx(by_hand(result.fits.iloc[0], [20] * 10, [6]))


def test_a_column_that_marked_the_fitted_trials_is_not_passed_over(sessions):
    marked = sessions.assign(kind=np.where(sessions["trial"] % 10 == 0, 2, 1))
    result = ma.fit(marked, "single-state", no_feedback_when="kind=2", jobs=1)
    with pytest.raises(ma.InputError, match="'kind' seems to stand for 'feedback'"):
        result.predict(marked.drop(columns="response"))


def test_a_fit_without_breaks_must_be_told_what_they_forget(sessions):
    result, trials = ma.fit(sessions.query("session == 1"), "single-state", jobs=1), {"perturbation": [20] * 10}
    with pytest.raises(ma.InputError, match="break_length=0"):
        result.predict(trials | {"session": [1] * 6 + [2] * 4})
    found = result.predict(trials | {"session": [1] * 6 + [2] * 4}, set="break_length=0")
    assert found["expected"].tolist() == pytest.approx(result.predict(trials)["expected"].tolist())


@pytest.mark.parametrize(
    ("disguise", "options"),
    [
        (lambda table: table, {}),
        (lambda table: table, {"cycle": 4}),
        (lambda table: table, {"drop_when": "trial<=4"}),
        (lambda table: table, {"share": "a"}),
        (lambda table: table.assign(perturbation=-table["perturbation"]), {}),
        (lambda table: table.assign(perturbation=table["perturbation"] / 2), {"perturbation_scale": 2}),
        (lambda table: table.rename(columns={"perturbation": "rot", "response": "y"}), {"column": "response=y"}),
        (lambda table: in_radians(table).assign(feedback="normal", clamp_error=0), {"radians": "both"}),
    ],
)
def test_the_data_file_and_its_trial_table_both_give_the_fit(sessions, tmp_path, command, disguise, options):
    disguise(sessions).to_csv(tmp_path / "lab.csv", index=False)
    result = ma.fit(tmp_path / "lab.csv", "single-state", jobs=1, **options)
    folder, fitted = result.save(tmp_path / "results", report=False), result.trials["expected"].tolist()
    result.record.study.data.table.to_csv(tmp_path / "tidy.csv", index=False)
    for name in ("lab", "tidy"):
        assert result.predict(tmp_path / f"{name}.csv")["expected"].tolist() == pytest.approx(fitted)
        out = tmp_path / f"from-{name}.csv"
        assert command("predict", folder, "--paradigm", tmp_path / f"{name}.csv", "--out", out)[0] == 0
        assert pd.read_csv(out)["expected"].tolist() == pytest.approx(fitted)


def test_rates_per_cycle_run_on_cycles_alone(sessions, result, tmp_path):
    cycles = ma.load(ma.fit(sessions, "single-state", cycle=4, jobs=1).save(tmp_path, report=False))
    for use in (cycles.predict, cycles.simulate):
        with pytest.raises(ma.InputError, match="rates are per cycle"):
            use("washout")
    table = {"cycle": range(1, 6), "perturbation": [20] * 5}
    paradigm = ma.Paradigm("own", [ma.Block(5, 20, columns={"averaged_cycles": 1})])
    for schedule in (table, paradigm):
        assert cycles.predict(schedule)["expected"][:5].tolist() == pytest.approx(
            by_hand(cycles.fits.iloc[0], [20] * 5)
        )
        assert cycles.simulate(schedule).step == "cycle"
        with pytest.raises(ma.InputError, match="rates are per trial"):
            result.predict(schedule)


def test_data_in_memory_are_averaged_into_the_fits_own_cycles(sessions):
    data = ma.read(sessions)
    result = ma.fit(data, "single-state", cycle=4, jobs=1)
    assert result.predict(data)["expected"].tolist() == pytest.approx(result.trials["expected"].tolist())
    with pytest.raises(ma.InputError, match="--cycle 4"):
        result.predict(ma.read(sessions, cycle=2))


def test_a_schedule_in_another_unit_is_refused(sessions, result):
    radians = ma.fit(in_radians(sessions), "single-state", jobs=1)
    for fit, schedule in [
        (radians, "washout"),
        (radians, {"perturbation": [30] * 5}),
        (result, "force-field"),
        (result, {"perturbation": [0.5] * 5}),
    ]:
        with pytest.raises(ma.InputError, match="units seem to differ"):
            fit.simulate(schedule)
    in_degrees = result.predict({"perturbation": [45] * 5})["expected"]
    assert np.degrees(radians.predict({"perturbation": [np.pi / 4] * 5})["expected"]).tolist() == pytest.approx(
        in_degrees.tolist(), abs=1e-3
    )
    for trials in ({"perturbation": [2] * 5}, {"perturbation": [0.5] * 5, "read_as_is": [1] * 5}):
        expected = by_hand(result.fits.iloc[0], trials["perturbation"])
        assert result.predict(trials)["expected"][:5].tolist() == pytest.approx(expected)


def test_a_schedule_that_still_has_the_sign_of_the_labs_files_is_refused(sessions):
    lab = sessions.assign(perturbation=-sessions["perturbation"])
    result = ma.fit(lab, "single-state", jobs=1)
    with pytest.raises(ma.InputError, match="multiplied the perturbation in its files by -1"):
        result.predict(lab.drop(columns="response"))
    found = result.predict(sessions.drop(columns="response"))
    assert found["expected"].tolist() == pytest.approx(result.trials["expected"].tolist())


def test_a_schedule_is_refused_until_it_is_scaled_as_the_fits_files_were(sessions):
    result = ma.fit(sessions.assign(perturbation=sessions["perturbation"] / 3), "single-state", perturbation_scale=3)
    with pytest.raises(ma.InputError, match="in its files by 3"):
        result.predict({"perturbation": [10] * 5})
    ramp = [5, 10, 20, 30, 30]
    assert result.predict({"perturbation": ramp})["expected"][:5].tolist() == pytest.approx(
        by_hand(result.fits.iloc[0], ramp)
    )


def test_counterbalanced_people_are_predicted_their_mean_curve_in_their_own_direction(sessions):
    sign = np.where(sessions["participant"] == "p1", 1, -1)
    table = sessions.assign(**{name: sessions[name] * sign for name in MOVEMENTS})
    means = ma.fit(table, "single-state", group_mean=True, jobs=1)
    assert (means.predict(table)["expected"] * sign).tolist() == pytest.approx(means.trials["expected"].tolist() * 2)


def test_a_loaded_fit_of_a_frame_knows_its_labs_sign(sessions, tmp_path):
    own = sessions[sessions["session"] == 1].assign(perturbation=lambda table: -table["perturbation"])
    loaded = ma.load(ma.fit(own, "single-state", sign="opposite").save(tmp_path, report=False))
    assert loaded.predict(own)["expected"].tolist() == pytest.approx(loaded.trials["expected"].tolist())
    with pytest.raises(ma.InputError, match="multiplied the perturbation in its files by -1"):
        loaded.predict(own.drop(columns="response"))
