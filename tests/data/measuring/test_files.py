import numpy as np
import pandas as pd
import pytest
from data.measuring.reaches import reach, session
from scipy.io import savemat

from motoradapt.base.errors import InputError
from motoradapt.data.measuring.pipeline import measure

pytestmark = pytest.mark.usefixtures("in_shell")

TURNS = [3, -8, 14]


@pytest.fixture
def samples():
    return session(*(reach(45 * (k + 1), turn, perturbation=10 * k, note=f"n{k}") for k, turn in enumerate(TURNS)))


def responses(source, **options):
    return list(measure(source, **options).table["response"].round(4))


SAVED = {
    "european.csv": lambda table, path: table.to_csv(path, sep=";", decimal=",", index=False, encoding="utf-8-sig"),
    "windows.txt": lambda table, path: table.to_csv(path, sep="\t", encoding="utf-16", lineterminator="\r\n"),
    "titled.csv": lambda table, path: path.write_text("My study\n\n" + table.to_csv(index=False) + "\n\n"),
    "shuffled.csv": lambda table, path: table.sample(frac=1, random_state=1).to_csv(path, index=False),
    "reversed.csv": lambda table, path: table[::-1].to_csv(path, index=False),
    "sheet.xlsx": lambda table, path: table.to_excel(path, index=False),
    "columns.parquet": lambda table, path: table.to_parquet(path),
    "vectors.mat": lambda table, path: savemat(path, {"S": dict(table.drop(columns=["participant", "note"]).items())}),
}


@pytest.mark.parametrize("name", SAVED)
def test_files_as_they_are_saved(samples, tmp_path, name):
    SAVED[name](samples, tmp_path / name)
    assert responses(tmp_path / name) == TURNS


def test_whole_trial_columns_are_carried_and_others_named(samples):
    samples["note"] = samples["note"].where(samples["time"] == 0)
    samples["perturbation"] *= samples["time"] > 0.1
    measured = measure(samples.assign(pressure=np.arange(len(samples)), response="yes", hand_angle=1.5))
    assert list(measured.table["note"]) == ["n0", "n1", "n2"]
    assert list(measured.table["perturbation"]) == [0, 10, 20]
    assert {"response_in_file", "hand_angle_in_file"} <= set(measured.table)
    assert "Not carried over, as they change within a trial: pressure." in measured.notes


def test_spelling_does_not_make_a_column_change(samples):
    samples = samples.assign(phase="washout", perturbation="30")
    samples.loc[5, ["phase", "perturbation"]] = "Washout ", "30.0"
    table = measure(samples).table
    assert (set(table["phase"]), set(table["perturbation"])) == ({"washout"}, {30})


def test_units_in_the_names_of_columns():
    samples = reach(force=0.5)
    named = {"Time (ms)": 1000 * samples["time"], "Hand X [mm]": 10 * samples["x"], "hand_y_mm": 10 * samples["y"]}
    named |= {"vx (m/s)": samples["vx"] / 100, "vy_m_s": samples["vy"] / 100, "Fx (N)": samples["fx"], "Trial": 1}
    table = measure(pd.DataFrame(named), field="15Ns/m").table
    assert (table["response"][0], table["peak_speed"][0]) == pytest.approx((0.5, 312.5))


def test_clocks(samples):
    expected = list(measure(samples).table["movement_time_ms"])
    stamps = pd.Timestamp("2020-01-01") + pd.to_timedelta(samples["time"], "s")
    for time, options in [
        (samples["time"] * 1000 + 1.7e12, {}),
        ((samples["time"] * 200).round(), {"rate": 200}),
        (stamps, {}),
        (samples["time"], {"column": "time=", "rate": 200}),
    ]:
        assert list(measure(samples.assign(time=time), **options).table["movement_time_ms"]) == pytest.approx(expected)


def test_infinite_velocity_is_a_lost_sample(samples):
    samples.loc[70, "vx"] = np.inf
    assert responses(samples) == TURNS


def numbered_targets(samples):
    return samples.assign(target=samples["trial"])


FIELD = {"field": "15Ns/m", "all_clamp": True}


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda s: s.assign(time=(s["time"] * 200).round()), {}, "--time-unit ms"),
        (lambda s: s, {"time_unit": "ms"}, "--time-unit s"),
        (lambda s: s.drop(columns="time"), {}, "--rate"),
        (lambda s: s.assign(vx=s["vx"] / 100, vy=s["vy"] / 100), {}, "0.01 times.*--velocity-unit"),
        (lambda s: s.assign(target=np.radians(s["target"])), {}, "--angle-unit"),
        (numbered_targets, {}, "targets' numbers"),
        (lambda s: s.assign(fx=s["vy"]), {}, "--measure displacement"),
        (lambda s: s.assign(fx=s["vy"]), FIELD, "--length-unit cm"),
        (lambda s: s.assign(fx=s["vy"]), FIELD | {"length_unit": "m"}, "--length-unit cm"),
        (lambda s: s, {"field": "15"}, "with its unit"),
        (lambda s: s, FIELD, "force=<name>"),
        (lambda s: s, {"movement_time": "0.45:0.55"}, "milliseconds"),
        (lambda s: s, {"movement_time": "100:200"}, "median movement time is 529 ms"),
        (lambda s: s.rename(columns={"x": "x_cm", "y": "y_mm"}), {}, "units disagree"),
        (lambda s: s.rename(columns={"x": "HandX"}).assign(PosX=0), {}, "--column x=HandX"),
        (lambda s: s.drop(columns="trial"), {}, "trial=<name>"),
        (lambda s: s.assign(x=s["x"].astype(str).mask(s.index == 4, "oops")), {}, "row 5, column 'x': 'oops'"),
        (lambda s: s.assign(feedback=s["time"] > 0.3), {}, "(?s)changes within.*--select"),
        (lambda s: s, {"column": "speed=vx"}, "no role 'speed'"),
        (lambda s: s, {"trial_numbers": "5,9"}, "lists 2 trials"),
        (lambda s: s.assign(participant=s["participant"].mask(s.index == 599, "Total")), {}, "row 600 is the only"),
        (lambda s: s[:0], {}, "no rows"),
    ],
)
def test_what_is_ambiguous_is_refused(samples, change, options, message):
    with pytest.raises(InputError, match=message):
        measure(change(samples), **options)


def test_stated_units_settle_it(samples):
    other = samples.assign(vx=samples["vx"] / 100, vy=samples["vy"] / 100, target=np.radians(samples["target"]))
    table = measure(other, length_unit="cm", velocity_unit="m/s", angle_unit="radians").table
    assert list(table["response"]) == pytest.approx(TURNS)
    assert list(table["target"]) == [45, 90, 135]


@pytest.mark.parametrize("layout", ["in order", "shuffled", "one clock"])
def test_restarting_trial_numbers_are_never_averaged(layout):
    both = pd.concat([session(reach(turn=k), reach(turn=k + 1)).assign(run=k) for k in (1, 5)], ignore_index=True)
    both = both.sample(frac=1, random_state=0) if layout == "shuffled" else both
    both["time"] += (layout == "one clock") * (both.index // 200) * 1.5
    with pytest.raises(InputError, match="block=run"):
        measure(both)
    assert responses(both, column="block=run") == [1, 2, 5, 6]
    assert responses(both, select="run=5") == [5, 6]


@pytest.mark.parametrize("select", [["run!=1", "run!=3"], ["run=1:5", "run!=1", "Run!=3"], ["run=5", "Run=9"]])
def test_conditions_on_one_column_combine_as_they_do_for_trials(select):
    runs = pd.concat([session(reach(turn=k), reach(turn=k + 1)).assign(run=k) for k in (1, 3, 5)], ignore_index=True)
    assert responses(runs, select=select) == [5, 6]


def test_ids_that_restart_in_each_group_stay_apart(samples):
    table = measure(pd.concat([samples.assign(group="young"), samples.assign(group="old")])).table
    assert list(table["participant"].unique()) == ["young/a", "old/a"]


def test_a_file_for_each_person_or_trial(samples, tmp_path):
    for person in ("007", "Müller"):
        samples.drop(columns="participant").to_csv(tmp_path / f"{person}.csv", index=False)
        (tmp_path / person).mkdir()
        for trial, rows in samples.groupby("trial"):
            rows.drop(columns=["participant", "trial"]).to_csv(tmp_path / person / f"day1_{trial + 8}.csv", index=False)
    by_person = measure(tmp_path / "*.csv", each_file="participant").table
    by_trial = measure(tmp_path / "*" / "*.csv", each_file="trial").table
    assert list(by_person["participant"]) == list(by_trial["participant"]) == ["007"] * 3 + ["Müller"] * 3
    assert list(by_trial["trial"]) == [9, 10, 11] * 2
    assert list(by_trial["response"]) == pytest.approx(TURNS * 2)


def test_files_of_one_trial_are_not_people(samples, tmp_path):
    (tmp_path / "P01").mkdir()
    for trial, rows in samples.drop(columns="participant").groupby("trial"):
        rows.to_csv(tmp_path / "P01" / f"trial{trial:03}.csv", index=False)
    with pytest.raises(InputError) as caught:
        measure(tmp_path / "P01" / "*.csv")
    table = measure(tmp_path / "P01" / "*.csv", **caught.value.questions[0].answers[0].options).table
    assert table[["participant", "trial"]].to_numpy().tolist() == [["P01", 1], ["P01", 2], ["P01", 3]]


def test_unknown_names_are_reached_by_answers(samples):
    both = pd.concat([samples, samples.assign(participant="b", x=samples["x"] + 1)]).drop(columns=["vx", "vy", "note"])
    cells, options = both.rename(columns={"participant": "wer", "trial": "nr", "x": "ort_x", "y": "ort_y"}), {}
    for _ in range(3):
        with pytest.raises(InputError) as caught:
            measure(cells, **options)
        options |= caught.value.questions[0].answers[0].options
    assert options == {"column": {"x": "ort_x", "y": "ort_y", "trial": "nr", "participant": "wer"}}
    assert responses(cells, **options) == pytest.approx(TURNS * 2, abs=0.01)


def structs(turns):
    array = np.empty(np.shape(turns), [(name, object) for name in ("t", "pos", "target", "kind")])
    for place, turn in np.ndenumerate(turns):
        samples = reach(turn=turn, duration=0.5 + turn / 100)
        array[place] = (samples["time"].to_numpy(), samples[["x", "y"]].to_numpy(), 90, "plain")
    return array


@pytest.mark.parametrize("layout", ["people by trials", "trials by people", "nested", "cells", "inside a struct"])
def test_matlab_struct_arrays(tmp_path, layout):
    array = structs(np.arange(8).reshape(2, 4))
    nested, cells = np.empty(2, [("age", object), ("trials", object)]), np.empty(2, object)
    for k in range(2):
        nested[k], cells[k] = (20 + k, array[k]), array[k]
    held = {"people by trials": array, "trials by people": array.T, "nested": nested, "cells": cells}
    savemat(tmp_path / "s.mat", {"data": held.get(layout, {"reaches": array})})
    table = measure(tmp_path / "s.mat").table
    assert list(table["response"]) == pytest.approx(range(8), abs=1e-6)
    assert list(table["participant"]) == list("11112222")
    assert list(table["trial"]) == [1, 2, 3, 4] * 2
    assert set(table["kind"]) == {"plain"}


def test_a_struct_for_each_person_with_all_their_samples(samples, tmp_path):
    names = ["trial", "time", "x", "y", "target"]
    people = np.empty(2, [(name, object) for name in names])
    people[0] = people[1] = tuple(samples[name].to_numpy() for name in names)
    savemat(tmp_path / "s.mat", {"data": people})
    assert responses(tmp_path / "s.mat") == TURNS * 2


def test_damaged_struct_elements_and_unclear_shapes(tmp_path):
    array = structs(np.arange(6).reshape(2, 3))
    array[0, 1]["t"] = array[0, 1]["t"][:-1]
    array[1, 2] = (np.empty(0),) * 4
    savemat(tmp_path / "s.mat", {"data": array})
    with pytest.raises(InputError, match="--trials-in"):
        measure(tmp_path / "s.mat")
    table = measure(tmp_path / "s.mat", trials_in="columns", trial_numbers="5,11-12").table
    assert table["missing_reason"].dropna().to_dict() == {1: "its fields differ in length", 5: "no samples"}
    assert list(table["trial"]) == [5, 11, 12] * 2


@pytest.mark.parametrize("by", ["trial", "goal"])
def test_targets_from_a_second_file(samples, tmp_path, by):
    angles = np.radians([135, 45, 90])
    targets = pd.DataFrame({by: [3, 1, 2], "target_x": 10 * np.cos(angles), "target_y": 10 * np.sin(angles)})
    targets.to_csv(tmp_path / "targets.csv", index=False)
    assert (
        responses(samples.drop(columns="target").assign(goal=samples["trial"]), join=tmp_path / "targets.csv") == TURNS
    )


def test_samples_that_would_take_a_script(samples, tmp_path):
    coded = samples.drop(columns=["participant", "target"]).assign(goal=samples["target"] / 45, move="out")
    for day in (2, 10):
        both = pd.concat([coded, coded.assign(move="back", time=coded["time"] + 1, x=-coded["x"])])
        both.assign(note=day).to_csv(tmp_path / f"anna_day{day}.csv", index=False)
    options = {"name_pattern": "{participant}_day{session}", "derive": "target=45*goal", "drop_when": "move=='back'"}
    table = measure(tmp_path / "*.csv", **options).table
    assert list(table["response"].round(4)) == TURNS * 2
    assert table[["participant", "session"]].to_numpy().tolist() == [["anna", 2]] * 3 + [["anna", 10]] * 3
