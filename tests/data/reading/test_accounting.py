"""Files, people and sessions are settled or refused, and never guessed."""

import numpy as np
import pandas as pd
import pytest
from data.reading.studies import PERTURBATION, person, read, refusal, same, saved, study, wide
from scipy.io import savemat

pytestmark = pytest.mark.usefixtures("in_shell")

TABLE = study()
HALF = (TABLE["trial"] - 1) // 30 + 1
RESTARTED = TABLE.assign(trial=(TABLE["trial"] - 1) % 30 + 1)


def test_files_sort_as_people_number_them(tmp_path):
    folder = tmp_path / "Study [2024]"
    folder.mkdir()
    for block, own in TABLE.groupby((TABLE["trial"] - 1) // 5 + 1):
        saved(own.drop(columns="trial"), folder / f"block{block}.csv")
    for source in (folder / "*.csv", sorted(folder.iterdir())):
        data = read(source, each_file="session")
        same(data, TABLE)
        assert str(data).index("block9.csv") < str(data).index("block10.csv")


@pytest.mark.parametrize("names", ["subject1 subject2 subject3", "P1_may P2_may P3_june"])
def test_numbered_files_that_begin_alike_are_people(names, tmp_path):
    right = study(names.split())
    for name, own in right.groupby("participant"):
        saved(own.drop(columns="participant"), tmp_path / f"{name}.csv")
    same(read(tmp_path / "*.csv"), right)


@pytest.mark.parametrize("names", ["anna bob cy", "monday tuesday wednesday", "1 2 3"])
def test_other_names_do_not_say_what_a_file_is(names, tmp_path):
    right = study(names.split())
    for name, own in right.groupby("participant"):
        saved(own.drop(columns="participant"), tmp_path / f"{name}.csv")
    assert "--each-file session" in refusal(tmp_path / "*.csv")
    same(read(tmp_path / "*.csv", each_file="participant"), right)


def test_an_order_that_was_typed_is_kept(tmp_path):
    files = [saved(RESTARTED[half == HALF], tmp_path / f"{name}.csv") for half, name in ((1, "pre"), (2, "post"))]
    same(read(files, each_file="session"), TABLE)


def test_files_that_people_begin_otherwise_may_be_sessions(tmp_path):
    files = [saved(RESTARTED[half == HALF], tmp_path / f"{name}.csv") for half, name in ((1, "aamu"), (2, "ilta"))]
    assert "--each-file session" in refusal(files)


@pytest.mark.parametrize("table", [TABLE, RESTARTED], ids=["running on", "restarting"])
@pytest.mark.parametrize(("name", "options"), [("session", {}), ("Day", {}), ("päivä", {"column": "session=päivä"})])
def test_sessions_have_a_column_and_a_break(table, name, options, tmp_path):
    data = read(table.assign(**{name: HALF}), **options)
    for found in (data, read(saved(data.table, tmp_path / "tidy.csv"))):
        same(found, TABLE)
        assert found.table["session"].tolist() == HALF.tolist()
        assert found.table["break_before"].tolist() == (TABLE["trial"] == 31).tolist()


def test_a_schedule_for_each_file(tmp_path):
    right = [person(f"r{n}", n, perturbation=PERTURBATION / n) for n in (10, 2)]
    files = [saved(own[["trial", "response"]], tmp_path / f"{own['participant'][0]}.csv") for own in right]
    plans = [saved(own[["perturbation", "feedback"]], tmp_path / f"plan{i}.csv") for i, own in enumerate(right)]
    same(read(files, schedule=plans), pd.concat(right))
    assert "given 3 times for 2 files" in refusal(files, schedule=[*plans, "washout"])


def test_a_variable_for_each_file(tmp_path):
    responses = TABLE["response"].to_numpy().reshape(3, 60).T
    for name, columns in (("Left", [0, 1]), ("Right", [2, 0])):
        savemat(tmp_path / f"{name}.mat", {f"{name}_angle": responses[:, columns], f"{name}_rt": np.ones((60, 2))})
    plan = saved(TABLE[["perturbation", "feedback"]].iloc[:60], tmp_path / "plan.csv")
    table = read(tmp_path / "*.mat", variable=["Left_angle", "Right_angle"], schedule=plan).table
    assert table["participant"].unique().tolist() == ["Left/1", "Left/2", "Right/1", "Right/2"]
    assert table["response"].tolist() == responses.T[[0, 1, 2, 0]].ravel().tolist()


@pytest.mark.parametrize(
    "twice",
    [
        "--sign same --sign opposite",
        "--out other.csv",
        "--column response=response --column response=trial",
        "--baseline 1-5 --baseline 1-9",
        "--schedule washout --schedule rebound",
    ],
)
def test_an_option_given_twice_is_not_dropped(twice, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, printed = command("convert", saved(TABLE, "in.csv"), "--out", "tidy.csv", *twice.split())
    assert (status, "twice" in printed or "2 times" in printed) == (2, True), printed


@pytest.mark.parametrize("summary", ["mean", "median", "std", "sem"])
def test_a_summary_is_no_person(summary):
    table = study([f"s{i}" for i in range(1, 7)])
    columns = wide(table)
    columns["s7"] = columns.iloc[:, 1:].agg(summary, axis=1).round(2)
    data = read(columns, clamp_when="rotation=")
    same(data, table)
    assert "Left out 's7'" in str(data)


@pytest.mark.parametrize("twin", ["Control", "control.", "\uff43ontrol"])
def test_groups_that_are_spelled_almost_alike(twin):
    assert "Spell them alike" in refusal(TABLE.assign(group=np.repeat(["control", "patient", twin], 60)))


def test_a_late_start_is_a_gap():
    absent = (TABLE["participant"] == "p1") & (TABLE["trial"] <= 20)
    same(read(TABLE[~absent]), TABLE.assign(response=TABLE["response"].mask(absent)))


def test_rows_that_hold_nothing_are_a_gap():
    lost = (TABLE["participant"] == "p2") & TABLE["trial"].between(20, 22)
    right = TABLE.assign(response=TABLE["response"].mask(lost))
    same(read(right.assign(perturbation=TABLE["perturbation"].mask(lost))), right)


def test_ids_and_conditions_in_another_language_are_not_people():
    foreign = TABLE.assign(participant=TABLE["participant"].str[1:].astype(int)).iloc[:, [0, 2, 3]]
    foreign.columns = ["eläin", "perturbation", "kulma"]
    assert "--column response=kulma" in refusal(foreign)


def test_two_measures_of_one_reach_are_not_people():
    own = person("a")
    cells = own[["perturbation"]].assign(kulma=own["response"], virhe=own["perturbation"] - own["response"])
    assert "no column that is clearly the response" in refusal(cells)


def test_text_without_a_header(tmp_path):
    own = person("trials", feedback=["normal"] * 60)
    cells = pd.DataFrame([own["perturbation"] - own["response"], own["trial"], own["perturbation"]]).T
    path = saved(cells, tmp_path / "trials.txt", header=False, sep="\t")
    np.testing.assert_allclose(
        read(path, column=["error=1", "perturbation=3"]).table["response"], own["response"], 0, 1e-9
    )
