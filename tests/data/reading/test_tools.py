"""--derive, --drop-when, --join and --name-pattern."""

import numpy as np
import pandas as pd
import pytest
from data.reading.studies import read, refusal, same, saved, study

import motoradapt as ma
from motoradapt.data.reading.expressions import Expression

pytestmark = pytest.mark.usefixtures("in_shell")

TABLE = study()
CELLS = pd.DataFrame(
    {"a": [1.0, -4, np.nan], "b": [2, 0, 3], "word": ["Wind", "calm", None], "yes": ["true", "0", "1"]}
)
VALUES = {
    "12/b-a": [5, np.nan, np.nan],
    "-a**2+7//2": [2, -13, np.nan],
    "30*(word=='wind')": [30, 0, 0],
    "word!='CALM' and not b>2": [1, 0, 0],
    "0<b<=2 or blank(a)": [1, 0, 1],
    "b in (0, 3)": [0, 1, 1],
    "word not in ('calm',)": [1, 0, 1],
    "a if b else 9": [1, 9, np.nan],
    "2*yes": [2, 0, 2],
    "wrap(b*100)": [-160, 0, -60],
    "degrees(atan2(b, 0))+max(a, 0)+mod(b, 2)": [91, 0, np.nan],
    "column('b')": [2, 0, 3],
    "'IN' in word": [1, 0, 0],
    "'in' not in word": [0, 1, 1],
    "startswith(word, 'w') or endswith(word, 'lm')": [1, 1, 0],
    "startswith(lower(word), 'ca')": [0, 1, 0],
    "contains(b, 3)": [0, 0, 1],
    "9**9**9**9": [np.nan] * 3,
}


@pytest.mark.parametrize("text", VALUES)
def test_expressions(text):
    found = Expression(text, text).evaluate(CELLS.__getitem__, 3)
    np.testing.assert_allclose(found.to_numpy(float), VALUES[text])


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').mkdir('made')",
        "open('made', 'w')",
        "response.to_csv('made')",
        "response.__class__",
        "(lambda: 1)()",
        "[1 for x in response]",
        "f'{response:>999999999}'",
        "response[0]",
        "(x := 1)",
        "abs(x=1)",
        "abs(*response)",
        "column(response)",
        "1 << 9999999999",
        "'a' * 9999999999",
        "'%9999999999d' % 1",
        "(1, 2) * 9999999999",
        "abs",
        "9" * 400,
        "-" * 900 + "1",
        "(" * 400 + "1" + ")" * 400,
        "1+" * 600 + "1",
        "1\0",
    ],
    ids=lambda text: ascii(text[:25]),
)
def test_an_expression_does_nothing_but_compute(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert refusal(TABLE, derive={"new": text})
    assert refusal(TABLE, drop_when=text)
    assert list(tmp_path.iterdir()) == []


def test_too_much_work_is_refused():
    assert "limit of 50 expressions" in refusal(TABLE, derive={f"c{i}": "1" for i in range(51)})
    long = "+".join([f"({'+'.join('1' * 20)})"] * 20)
    assert "operations" in refusal(pd.concat([TABLE] * 50), derive={f"c{i}": long for i in range(50)})


def test_slips_in_expressions_are_explained():
    assert "write ==" in refusal(TABLE, drop_when="trial=3")
    assert "Did you mean 'clamp'?" in refusal(TABLE, drop_when="feedback=='clamb'")
    assert "Did you mean 'response'?" in refusal(TABLE, derive="x=respons")
    assert "finds 'normal' in 'feedback'" in refusal(TABLE, derive="x=feedback*2")
    assert "p1, p2, p3" in refusal(TABLE, derive="group='old' if 'Old' in participant else 'young'")
    assert "No row" in refusal(TABLE, drop_when="trial>0")


def test_a_perturbation_in_words():
    worded = TABLE.assign(perturbation=np.where(TABLE["perturbation"], "Wind", "calm"))
    assert "--derive \"perturbation=<size>*(perturbation=='Wind')\"" in refusal(worded)
    same(read(worded, derive="perturbation=30*(perturbation=='wind')"), TABLE)
    other = worded.rename(columns={"perturbation": "das Wetter"})
    same(read(other, derive={"on": "das_wetter=='wind'", "perturbation": "30*on"}), TABLE)


def test_a_derived_response_reads_back(tmp_path):
    angle = np.radians(TABLE["response"] + 90)
    points = TABLE.drop(columns="response").assign(x=np.cos(angle), y=np.sin(angle))
    data = read(points, derive="response=round(100*degrees(atan2(y,x))-9000)/100")
    same(data, TABLE)
    same(read(saved(data.table, tmp_path / "tidy.csv")), TABLE)


def test_dropped_rows_leave_no_gap():
    both = pd.concat([TABLE.assign(move="out"), TABLE.assign(move="back", response=170)]).sort_index(kind="stable")
    for trial in (both["trial"], both["trial"] * 2 - (both["move"] == "out")):
        same(read(both.assign(trial=trial), drop_when="move=='back'"), TABLE)


def test_joining_people(tmp_path):
    numbered = study(["007", "8", "9"])
    people = pd.DataFrame({"Subject": [9, 7, 8, 1], "age": [40, 71, None, 3], "Group": ["a", "b", "a", "b"]})
    assert "'007' is '7'" in refusal(numbered, join=saved(people, tmp_path / "people.csv"))
    assert "'009' is '9'" in refusal(study(["007", "008", "009"]), join=tmp_path / "people.csv")
    data = read(numbered, join=tmp_path / "people.csv", accept="zeros in people.csv")
    same(data, numbered)
    found = data.table.groupby("participant").first()
    assert found["age"].fillna(0).to_dict() == {"007": 71, "8": 0, "9": 40}
    assert found["group"].to_dict() == {"007": "b", "8": "a", "9": "a"}


def test_ids_are_found_by_their_values(tmp_path):
    for ids in (["p1", "p2", "p3"], ["1", "2", "3"]):
        people = saved(pd.DataFrame({"Alter": [40, 20, 30], "Proband": ids[::-1]}), tmp_path / "people.csv")
        assert read(study(ids), join=people).table.groupby("participant")["Alter"].first().tolist() == [30, 20, 40]


def test_joining_trials_in_any_order(tmp_path):
    plan = saved(TABLE[["participant", "trial", "perturbation"]].sample(frac=1, random_state=0), tmp_path / "plan.csv")
    kinds = saved(TABLE[["trial", "feedback"]].iloc[:60], tmp_path / "kinds.csv")
    same(read(TABLE.drop(columns=["perturbation", "feedback"]), join=[plan, kinds]), TABLE)


def test_a_bad_cell_is_traced_to_the_second_table(tmp_path):
    plan = saved(pd.DataFrame({"trial": range(1, 61), "rotation": [0] * 59 + ["about 30"]}), tmp_path / "plan.csv")
    assert f"column 'rotation' (from {plan})" in refusal(TABLE.drop(columns="perturbation"), join=plan)


def test_ids_from_a_list_without_a_header(tmp_path):
    saved(TABLE["participant"], tmp_path / "who.txt", header=False)
    same(read(TABLE.drop(columns="participant"), join=tmp_path / "who.txt", column="participant=who"), TABLE)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"id": ["p1", "p2"], "age": [1, 2]}, "no row for participant 'p3'"),
        ({"id": ["p1", "p2", "p3", "p3"], "age": [1, 2, 3, 4]}, "different rows for id p3"),
        ({"id": ["p1", "p2", "p3"], "clamp_error": [0, 0, 5], "age": 1}, "says '5'"),
        ({"age": [1, 2, 3], "sex": "f"}, "shares no column"),
        ({"id": ["p1", "p2", "p3"]}, "nothing to join"),
    ],
)
def test_a_join_is_never_guessed(columns, cause, tmp_path):
    assert cause in refusal(TABLE, join=saved(pd.DataFrame(columns), tmp_path / "people.csv"))


def test_people_and_sessions_from_names(tmp_path):
    for (name, day), own in TABLE.groupby(["participant", (TABLE["trial"] - 1) // 5 + 1]):
        saved(own.drop(columns=["participant", "trial"]), tmp_path / f"{name}_Tag{day}.csv")
    data = read(tmp_path / "*.csv", name_pattern="{participant}_tag{session}")
    same(data, TABLE)
    assert data.table["session"].tolist() == ((TABLE["trial"] - 1) // 5 + 1).tolist()
    assert data.table["break_before"].tolist() == ((TABLE["trial"] % 5 == 1) & (TABLE["trial"] > 1)).tolist()
    assert "does not fit" in refusal(tmp_path / "*.csv", name_pattern="{participant}_day{session}")
    assert "text between" in refusal(tmp_path / "*.csv", name_pattern="{participant}{session}")


def test_a_name_that_fits_in_two_ways(tmp_path):
    path = saved(TABLE.iloc[:60, 1:], tmp_path / "a_b_c.csv")
    assert "could be 'a' or 'a_b'" in refusal(path, name_pattern="{group}_{participant}")


def test_groups_from_folders(tmp_path):
    for group in ("old", "young"):
        (tmp_path / group).mkdir()
        for name, own in TABLE.groupby("participant"):
            saved(own.drop(columns="participant"), tmp_path / group / f"{name}_2024.csv")
    table = read(tmp_path / "*" / "*.csv", name_pattern="{group}/{participant}_*").table
    assert table.groupby("group")["participant"].unique().map(list).to_dict() == {
        group: [f"{group}/p{i}" for i in (1, 2, 3)] for group in ("old", "young")
    }


@pytest.mark.parametrize("table", ["ages.csv", "who.csv"])
def test_a_table_of_groups_among_the_files_is_reached_by_answers(tmp_path, table):
    trials = pd.DataFrame({"trial": range(1, 41), "perturbation": [0] * 10 + [30] * 30, "simulated": 1})
    for name in ("P01_day1", "P01_day2", "P02_day1", "P02_day2"):
        trials.assign(response=trials["perturbation"].ewm(alpha=0.2).mean().shift().fillna(0)).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    pd.DataFrame({"participant": ["P01", "P02"], "group": ["old", "young"], "age": [70, 20]}).to_csv(
        tmp_path / table, index=False
    )
    options = {}
    for wanted in ("a table of groups", "'P01' is a person"):
        with pytest.raises(ma.InputError) as refusal:
            read(tmp_path / "*.csv", **options)
        options |= next(each for each in refusal.value.questions[0].answers if wanted in each.text).options
    found = read(tmp_path / "*.csv", **options, exclude_when="trial=11-12").table
    assert found.groupby("group")["age"].first().to_dict() == {"old": 70, "young": 20}
    assert found["response"].isna().sum() == 8
