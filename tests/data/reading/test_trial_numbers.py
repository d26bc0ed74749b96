"""`trial` is the number in the user's file, whatever is dropped or joined."""

import numpy as np
import pandas as pd
import pytest
from data.reading.studies import person, read, refusal, same, saved, study

from motoradapt.base.errors import InputError
from motoradapt.inference.fitting.preparation import prepare
from motoradapt.inference.options import EstimationOptions

TABLE = study()
PLAIN = TABLE.drop(columns=["feedback", "clamp_error"])
SHORTENED = TABLE[TABLE["trial"] > 4].assign(trial=lambda table: table["trial"] - 4)
DAY = np.repeat([0.0, 30.0], [10, 20])
DAYS = pd.concat(
    person(name, seed, perturbation=np.tile(DAY, 3), feedback=["normal"] * 90) for seed, name in enumerate("ab")
).reset_index(drop=True)
DAYS = DAYS.assign(session=(DAYS["trial"] - 1) // 30 + 1, trial=(DAYS["trial"] - 1) % 30 + 1)
SURE = {"sign": "same", "as_is": True}


def where(data, marked):
    """The first person's trials in the trial table."""
    table = data.table[data.table["participant"] == data.table["participant"][0]]
    return table.query(marked)["trial"].tolist()


def each_day(*trials):
    return [30 * day + trial for day in range(3) for trial in trials]


def day_files(folder, table=DAYS):
    return [saved(own.drop(columns="session"), folder / f"day{day}.csv") for day, own in table.groupby("session")]


@pytest.mark.parametrize("origin", [0, 1, None])
def test_conditions_after_a_drop(origin):
    table = PLAIN.drop(columns="trial") if origin is None else PLAIN.assign(trial=PLAIN["trial"] - 1 + origin)
    first = 1 if origin is None else origin
    data = read(table, drop_when=f"trial<{first + 4}", clamp_when=f"trial={first + 50}:{first + 59}")
    same(data, SHORTENED.assign(trial=SHORTENED["trial"] - 1 + first))


@pytest.mark.parametrize(
    ("option", "marked"),
    [
        ("clamp_when", "feedback == 'clamp'"),
        ("no_feedback_when", "feedback == 'none'"),
        ("zero_when", "perturbation == 0 and (trial - 1) % 30 > 9"),
        ("exclude_when", "response.isna()"),
        ("select", "response.notna()"),
        ("break_when", "break_before and trial % 30 != 1"),
    ],
)
def test_conditions_in_each_session(option, marked, tmp_path):
    for source, layout in (
        (DAYS, {}),
        (DAYS.rename(columns={"session": "block"}), {}),
        (day_files(tmp_path), {"each_file": "session"}),
        (tmp_path / "day*.csv", {"name_pattern": "day{session}"}),
    ):
        assert where(read(source, **{option: "trial=29:"}, **layout, **SURE), marked) == each_day(29, 30)


def test_sessions_and_a_drop():
    data = read(DAYS, drop_when="trial<=4", no_feedback_when="trial=30", **SURE)
    assert where(data, "feedback == 'none'") == [26, 52, 78]


def test_a_number_that_only_the_table_has_is_refused(tmp_path):
    files, options = day_files(tmp_path), {"each_file": "session", **SURE}
    for value in ("61", "81:", "21:60"):
        assert "end at 30" in refusal(files, clamp_when=f"trial={value}", **options)
    data = read(files, derive="marked=session=='day3' and trial>28", clamp_when="marked=1", **options)
    assert where(data, "feedback == 'clamp'") == [89, 90]
    assert where(read(read(files, **options).table, clamp_when="trial=89:", **SURE), "feedback == 'clamp'") == [89, 90]


def test_rows_without_numbers_are_not_counted_by_guess(tmp_path):
    files, options = day_files(tmp_path, DAYS.drop(columns="trial")), {"each_file": "session", **SURE}
    assert "trial=trial" in refusal(files, clamp_when="trial=29:30", **options)
    data = read(files, clamp_when="trial=29:30", derive="trial=trial", **options)
    assert where(data, "feedback == 'clamp'") == each_day(29, 30)
    practised = PLAIN.assign(kind=np.where(PLAIN["trial"] <= 4, "practice", "test")).drop(columns="trial")
    options = {"drop_when": "kind=='practice'", "clamp_when": "trial=51:"}
    assert "trial=trial" in refusal(practised, **options)
    same(read(practised, derive="trial=trial", **options), SHORTENED)


def test_an_expression_counts_rows_without_numbers():
    bare = TABLE.drop(columns=["trial", "perturbation"])
    same(read(bare, derive="perturbation=30*(10<trial<=50)"), TABLE)


def test_a_condition_reaches_a_trial_without_a_row():
    table = DAYS[~DAYS["trial"].isin([15, 20])]
    data = read(table, break_when="trial=15", no_feedback_when="trial=20", **SURE)
    assert where(data, "break_before and trial % 30 != 1") == each_day(15)
    assert where(data, "feedback == 'none'") == each_day(20)


@pytest.mark.parametrize("absent", [[], [20, 51]])
@pytest.mark.parametrize("listed", [TABLE, SHORTENED], ids=["all", "those left"])
def test_a_schedule_after_a_drop(listed, absent, tmp_path):
    plan = saved(listed.query("participant == 'p1'")[["trial", "perturbation", "feedback"]], tmp_path / "plan.csv")
    table = TABLE[~TABLE["trial"].isin(absent)][["participant", "trial", "response"]]
    expected = SHORTENED.assign(response=SHORTENED["response"].mask((SHORTENED["trial"] + 4).isin(absent)))
    same(read(table, schedule=plan, drop_when="trial<=4"), expected)


@pytest.mark.parametrize("restarts", [True, False])
def test_a_schedule_keeps_in_step_with_sessions(restarts, tmp_path):
    plan = DAYS.iloc[:90][["session", "trial", "perturbation"]]
    path = saved(plan if restarts else plan[["perturbation"]], tmp_path / "plan.csv")
    bare = DAYS.drop(columns="perturbation")
    assert read(bare, schedule=path, **SURE).table["perturbation"].equals(DAYS["perturbation"])
    assert "do not add up" in refusal(bare, schedule=path, drop_when="trial<=4", **SURE)
    assert "do not add up" in refusal(bare.drop(index=[28, 29]), schedule=path, **SURE)
    expected = DAYS.query("trial > 4")["perturbation"].tolist()
    for option in ({"join": saved(plan, path)}, {"schedule": [saved(plan[:30], tmp_path / "day.csv")] * 3}):
        source = bare if "join" in option else day_files(tmp_path, bare)
        data = read(source, drop_when="trial<=4", each_file=None if "join" in option else "session", **option, **SURE)
        assert data.table["perturbation"].tolist() == expected


def test_a_joined_table_does_not_count_on_through_sessions(tmp_path):
    blur = saved(pd.DataFrame({"trial": range(1, 91), "blur": range(90)}), tmp_path / "blur.csv")
    assert "in one run" in refusal(DAYS, join=blur, **SURE)
    assert read(read(DAYS, **SURE).table, join=blur, **SURE).table["blur"].tolist() == [*range(90)] * 2


def subtracted(table, **options):
    data = read(table, keep_wild=True, **SURE, **options)
    return table["response"].iloc[-1] - data.table["response"].iloc[-1]


def test_baselines_go_by_the_files_numbers():
    last = DAYS.iloc[90:]["response"].to_numpy()
    assert subtracted(DAYS, baseline="5-10") == pytest.approx(last[4:10].mean())
    assert subtracted(DAYS, baseline="5-8", drop_when="trial<=2") == pytest.approx(last[4:8].mean())
    assert subtracted(DAYS, baseline="5-10", baseline_per="session") == pytest.approx(last[64:70].mean())
    last = TABLE.iloc[120:]["response"].to_numpy()
    assert subtracted(TABLE, baseline="5-10", drop_when="trial<=4") == pytest.approx(last[4:10].mean())
    assert "trial 7 (11 in its file), which is perturbed" in refusal(TABLE, baseline="5-12", drop_when="trial<=4")


def test_a_baseline_of_several_blocks():
    blocks = TABLE.assign(block=(TABLE["trial"] - 1) // 5, trial=(TABLE["trial"] - 1) % 5 + 1)
    assert subtracted(blocks, baseline="3-10") == pytest.approx(TABLE["response"].iloc[122:130].mean())
    assert "no one stretch" in refusal(blocks, baseline="3-5")
    assert "no one stretch" in refusal(blocks, baseline="3-8", drop_when="trial==1")


def test_a_cycle_stays_within_its_session():
    table = DAYS.assign(perturbation=30)
    assert "change of session" in refusal(table, cycle=4, **SURE)
    assert len(read(table, derive="round=ceil(trial/4)", cycle="round", **SURE).table) == 2 * 3 * 8


def test_scored_trials_are_never_in_doubt():
    def scored(table, trials, **options):
        return prepare(read(table, **SURE, **options), EstimationOptions(trials=trials)).in_range.sum()

    assert scored(DAYS, "11-80") == 2 * 70
    assert scored(TABLE, "11-50", drop_when="trial==55") == 3 * 40
    assert scored(TABLE, "11-30", cycle=2) == 3 * 20
    for table, options in ((DAYS, {}), (TABLE, {"drop_when": "trial<=4"})):
        with pytest.raises(InputError, match=r"select.*trial=11:30"):
            scored(table, "11-30", **options)
