"""Who is who, which trial is which, and where the schedule comes from."""

import numpy as np
import pandas as pd
import pytest
from data.reading.studies import matrix, refusal, same, saved, study, wide

from motoradapt.data.reading.pipeline import read

pytestmark = pytest.mark.usefixtures("in_shell")

TABLE = study()
PLAN = TABLE.iloc[:60][["trial", "perturbation", "feedback"]]
BLOCKS = TABLE.assign(block=(TABLE["trial"] - 1) // 20 + 1, trial=(TABLE["trial"] - 1) % 20 + 1)


def test_a_dataframe_is_left_alone():
    frame = wide(TABLE).set_axis(range(100, 160))
    before = frame.copy(deep=True)
    same(read(frame, clamp_when={"rotation": ""}), TABLE)
    pd.testing.assert_frame_equal(frame, before)


def test_the_output_says_which_columns_were_taken():
    data = read(TABLE.rename(columns={"participant": "Subj", "response": "Hand Angle (deg)"}))
    assert "participant from 'Subj', trial from 'trial', perturbation from 'perturbation'" in str(data)
    assert "response from 'Hand Angle (deg)'" in str(data)
    assert "Columns not used: rt, note." in str(read(TABLE.assign(rt=1.5, note="a", ok=1), exclude_when="ok=0"))


def test_unclear_columns_are_refused():
    assert "--column response=response" in refusal(TABLE, column={"response": "respnse"})
    assert "Did you mean 'perturbation'?" in refusal(TABLE, column=["pertubation=x"])
    assert "--column response=theta" in refusal(TABLE.rename(columns={"response": "theta"}))
    assert "--column perturbation=ri" in refusal(TABLE.rename(columns={"perturbation": "ri"}))
    twice = TABLE.rename(columns={"response": "hand_angle"}).assign(reach_angle=1.0)
    assert "2. It is 'reach_angle': --column response=reach_angle" in refusal(twice)


@pytest.mark.parametrize("names", [("theta", "rt"), ("theta_max", "theta_end"), ("dev", "latency"), ("x", "y")])
def test_one_persons_measures_are_not_taken_for_people(names):
    one = TABLE.iloc[:60]
    frame = PLAN.assign(**{names[0]: one["response"], names[1]: one["response"] * (1.1 if "_" in names[1] else 40)})
    assert "--column response=" in refusal(frame)


def test_other_columns_of_a_wide_table_are_not_people():
    frame = wide(TABLE).assign(mean=1.5, targ=np.tile([45, 135], 30), note="ok")
    data = read(frame, clamp_when="rotation=")
    same(data, TABLE)
    assert "Not taken as people: mean, targ, note" in str(data)
    same(read(frame, clamp_when="rotation=", wide="p1,p2"), TABLE.iloc[:120])


def test_a_column_that_only_bears_a_roles_name():
    frame = TABLE.rename(columns={"response": "hand"}).assign(response="left key")
    data = read(frame, column={"response": "hand"})
    same(data, TABLE)
    assert list(data.table.columns[6:]) == ["response_in_file"]


def test_people_in_rows(tmp_path):
    rows = pd.DataFrame(matrix(TABLE, "response").T, columns=[f"T{i + 1}" for i in range(60)])
    rows.insert(0, "subject", ["p1", "p2", "p3"])
    data = read(rows.assign(group=["a", "a", "b"]), schedule=saved(PLAN, tmp_path / "plan.csv"))
    same(data, TABLE)
    assert list(data.table["group"][::60]) == ["a", "a", "b"]
    wide(TABLE).T.to_csv(tmp_path / "turned.csv")
    same(read(tmp_path / "turned.csv", clamp_when="rotation="), TABLE)


@pytest.mark.parametrize("turned", [False, True])
def test_a_bare_matrix(turned, tmp_path):
    numbers = matrix(TABLE, "response")
    np.savetxt(tmp_path / "a.csv", numbers.T if turned else numbers, delimiter=",")
    same(read(tmp_path / "a.csv", schedule=saved(PLAN, tmp_path / "plan.csv")), study(["1", "2", "3"]))


def test_a_file_for_each_participant(tmp_path):
    table = study(["007", "NA", "p.3"])
    for name, rows in table.groupby("participant"):
        saved(rows.drop(columns=["participant", "trial"]), tmp_path / f"{name}.csv")
    data = read(tmp_path / "*.csv", each_file="participant")
    same(data, table)
    assert len({source.sha256 for source in data.sources}) == 3


def test_ids_that_restart_are_never_merged(tmp_path):
    expected = pd.concat([TABLE.assign(participant=f"{group}/" + TABLE["participant"]) for group in ("old", "young")])
    for group in ("old", "young"):
        (tmp_path / group).mkdir()
    files = [saved(TABLE, tmp_path / "old.csv"), saved(TABLE.rename(columns=str.upper), tmp_path / "young.csv")]
    assert "--each-file group" in refusal(files)
    data = read(files, each_file="group")
    same(data, expected)
    assert list(data.table["group"].unique()) == ["old", "young"]
    groups = pd.concat([TABLE.assign(group="old"), TABLE.assign(group="young")])
    same(read(groups), expected)
    same(read(groups.drop(columns="trial")), expected)
    other = groups.rename(columns={"group": "cohort"})
    assert "--ids-within cohort" in refusal(other)
    same(read(other, ids_within="cohort"), expected)
    alike = [saved(TABLE.iloc[:60, 1:], tmp_path / group / "data.csv") for group in ("old", "young")]
    assert list(read(alike, each_file="participant").table["participant"].unique()) == ["old/data", "young/data"]


def test_sessions_in_separate_files(tmp_path):
    first, second = TABLE[TABLE["trial"] <= 25], TABLE[TABLE["trial"] > 25]
    files = [saved(first, tmp_path / "day1.csv"), saved(second, tmp_path / "day2.csv")]
    assert "--each-file session" in refusal(files)
    same(read(files, each_file="session"), TABLE)
    saved(second.assign(trial=second["trial"] - 25), files[1])
    same(read(files, each_file="session"), TABLE)


@pytest.mark.parametrize("origin", [0, 1])
def test_trial_numbers_that_restart_in_each_block(origin):
    blocks, expected = (table.assign(trial=table["trial"] - 1 + origin) for table in (BLOCKS, TABLE))
    same(read(blocks.sample(frac=1, random_state=0)), expected)
    named = blocks.assign(block=blocks["block"].map({1: "warm-up", 2: "learn", 3: "end"}))
    same(read(named), expected)
    assert "order of the blocks" in refusal(named.sample(frac=1, random_state=0))
    assert "--column block=part" in refusal(blocks.rename(columns={"block": "part"}))
    same(read(blocks.drop(columns="block"), column={"trial": ""}), TABLE)


def test_rows_lost_at_a_blocks_start_do_not_shorten_it():
    lost = [20, 21, 90]
    same(read(BLOCKS.drop(index=lost)), TABLE.assign(response=TABLE["response"].drop(index=lost)))
    assert "lacks the block before" in refusal(BLOCKS.drop(index=range(20, 40)))


def test_blocks_whose_numbers_are_not_their_order():
    assert "order of the blocks" in refusal(BLOCKS.assign(block=BLOCKS["block"].map({1: 2, 2: 1, 3: 3})))


def test_gaps_are_trials_without_a_response():
    table = TABLE.assign(target=np.tile([0, 90, 180], 60), phase="all", break_before=TABLE["trial"] == 20)
    data = read(table.drop(index=[20, 21, 25]))
    same(data, TABLE.assign(response=TABLE["response"].drop(index=[20, 21, 25])))
    filled = data.table.loc[[20, 21, 25]]
    assert filled["target"].fillna(-1).tolist() == [90, 90, -1]
    assert filled["phase"].tolist() == ["all"] * 3
    assert data.table["break_before"].equals(table["break_before"])
    assert "Filled 2 gaps in the trial numbers with 3 trials" in str(data)


@pytest.mark.parametrize("lost", [10, 55])
def test_a_gap_of_unknown_trials_needs_the_schedule(lost, tmp_path):
    assert "--schedule" in refusal(TABLE.drop(index=lost))
    data = read(TABLE.drop(index=lost), schedule=saved(PLAN, tmp_path / "plan.csv"))
    same(data, TABLE.assign(response=TABLE["response"].drop(index=lost)))
    assert data.sources[0].name.endswith("plan.csv")


def test_responses_on_a_few_trials_with_a_schedule(tmp_path):
    probes = TABLE[TABLE["trial"] % 3 == 0][["participant", "trial", "response"]].assign(group="a")
    plan = saved(
        wide(TABLE)[["rotation"]].rename(columns={"rotation": "r"}).astype(object).fillna("ch"), tmp_path / "plan.csv"
    )
    data = read(probes, schedule=plan, column={"perturbation": "r"}, clamp_when="r=ch")
    same(data, TABLE.assign(response=probes["response"]))
    assert data.table["group"].notna().all()


def test_a_schedule_for_each_group(tmp_path):
    table = study(directions=[1, -1, 1]).assign(group=np.repeat(["cw", "ccw", "cw"], 60))
    plan = saved(table.iloc[:120][["group", "trial", "perturbation", "feedback"]], tmp_path / "plan.csv")
    responses = table[["participant", "group", "response"]]
    same(read(responses, schedule=plan), table)
    assert "no schedule for the group 'x'" in refusal(responses.replace("ccw", "x"), schedule=plan)
    assert "has 60 trials" in refusal(responses.iloc[1:], schedule=plan)
    assert "differs from the schedule" in refusal(table, schedule=saved(PLAN, tmp_path / "one.csv"))


def test_a_paradigm_as_the_schedule(tmp_path):
    blocks = ["trials = 10", "trials = 40\nperturbation = 30", 'trials = 10\nfeedback = "clamp"']
    (tmp_path / "plan.toml").write_text("".join(f"[[block]]\n{block}\n" for block in blocks))
    from_zero = TABLE.assign(trial=TABLE["trial"] - 1)
    same(read(from_zero[["participant", "trial", "response"]], schedule=tmp_path / "plan.toml"), from_zero)
    assert "Did you mean 'rebound'?" in refusal(TABLE, schedule="rebund")


def test_an_empty_row_that_could_be_a_trial(tmp_path):
    one = TABLE.iloc[:60].assign(participant="a", response=TABLE["response"][:60].drop(index=20))
    path, plan = saved(one[["response"]], tmp_path / "a.csv"), saved(PLAN, tmp_path / "plan.csv")
    assert "row 22 is empty" in refusal(path, schedule=plan)
    same(read(path, schedule=plan, empty_rows="trials"), one)


def test_no_person_of_a_wide_table_is_lost_to_their_name():
    odd = study(["p1", "p2", "=1+1", "<script>", "$x$", "../a", "NA"])
    assert '--wide "*"' in refusal(wide(odd), clamp_when="rotation=")
    same(read(wide(odd), clamp_when="rotation=", wide="*"), odd)
    for initials in ("MT", "HA"):
        table = study(["AB", initials, "KL", "JR"])
        assert '--wide "*"' in refusal(wide(table), clamp_when="rotation=")
        same(read(wide(table), clamp_when="rotation=", wide="*"), table)


def test_a_blank_line_among_blank_perturbations_is_no_trial(tmp_path):
    lines = wide(TABLE).to_csv(index=False).splitlines()
    (tmp_path / "a.csv").write_text("\n".join([*lines[:55], "", *lines[55:]]))
    same(read(tmp_path / "a.csv", clamp_when="rotation="), TABLE)


def test_trials_and_cycles_are_not_mixed(tmp_path):
    files = [saved(TABLE, tmp_path / "a.csv"), saved(read(study("xy"), cycle=5).table, tmp_path / "b.csv")]
    assert "cannot be analysed as one" in refusal(files)


@pytest.mark.filterwarnings("error")
def test_many_columns_raise_no_warning(tmp_path):
    table = study()
    sensors = pd.DataFrame(np.random.default_rng(0).normal(size=(len(table), 120))).add_prefix("emg")
    for source in (table.join(sensors), saved(table.join(sensors), tmp_path / "a.csv")):
        assert "more" in read(source, baseline="1-10").table.assign(more=1)


def test_a_matrix_is_turned_before_columns_are_derived():
    table = study(["1", "2", "3"])
    cells = pd.DataFrame(matrix(table, "response").T)
    same(read(cells, trials_in="columns", derive="perturbation=30*(10<trial<=50)", clamp_when="trial=51:"), table)
