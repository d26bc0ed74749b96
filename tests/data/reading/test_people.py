"""Who is who, which column is what and the order of trials: from clear evidence, or from an answer."""

import numpy as np
import pandas as pd
import pytest
from data.reading.studies import matrix, person, read, same, saved, study

from motoradapt.base.errors import InputError

TABLE = study()
ONE = TABLE.iloc[:60]
PLAN = ONE[["trial", "perturbation", "feedback"]]
HALF = np.where(TABLE["trial"] <= 30, "pre", "post")
RESTARTED = TABLE.assign(trial=(TABLE["trial"] - 1) % 30 + 1)


def offered(source, **options):
    """The options of each answer to the first question."""
    with pytest.raises(InputError) as caught:
        read(source, **options)
    return [answer.change for answer in caught.value.questions[0].answers]


def answered(source, *picks, **options):
    """The data after these answers, each of which must be offered in its turn."""
    for pick in picks:
        with pytest.raises(InputError) as caught:
            read(source, **options)
        options |= next(each.options for each in caught.value.questions[0].answers if each.change == pick)
    return read(source, **options)


def column(**roles):
    return {"column": roles}


def test_a_table_with_no_usual_name_is_reached_by_first_answers():
    random = np.random.default_rng(0)
    cells = TABLE.drop(columns="clamp_error").rename(
        columns={"participant": "wer", "perturbation": "x", "response": "y"}
    )
    cells.insert(0, "latency", random.lognormal(size=180))
    cells.insert(0, "goal", random.choice([0, 45, 90], 180))
    options = {}
    for _ in range(3):
        options["column"] = options.get("column", {}) | offered(cells, **options)[0]["column"]
    same(read(cells, **options), TABLE)


@pytest.mark.parametrize("names", [("first_formant", "second_formant"), ("F1", "F2"), ("anna", "bob")])
def test_columns_are_not_people_without_evidence(names):
    two = study(names)
    cells = PLAN.assign(**dict(zip(names, matrix(two, "response").T, strict=True)))
    same(answered(cells, column(response=names[0])), ONE.assign(participant="DataFrame"))
    same(answered(cells, next(each for each in offered(cells) if "wide" in each)), two)


def test_responses_may_be_errors_or_end_points():
    turned = np.radians(ONE["response"])
    for cells, pick in (
        (PLAN.assign(miss=ONE["perturbation"] - ONE["response"]), column(error="miss")),
        (
            PLAN.assign(end_x=-np.sin(turned), end_y=np.cos(turned)),
            {"derive": ["response=degrees(atan2(-end_x,end_y))"]},
        ),
    ):
        np.testing.assert_allclose(answered(cells, pick).table["response"], ONE["response"], atol=1e-9)


def test_rows_that_are_people_under_an_unknown_heading(tmp_path):
    cells = pd.DataFrame(matrix(TABLE, "response").T, columns=[f"T{i + 1}" for i in range(60)])
    cells.insert(0, "Name", ["p1", "p2", "p3"])
    plan = saved(PLAN, tmp_path / "plan.csv")
    same(answered(cells, column(participant="Name") | {"wide": ("T*",)}, schedule=plan), TABLE)


def test_a_lacking_perturbation_can_be_typed():
    assert {"blocks": ["<blocks>"]} in offered(TABLE[["participant", "response"]])


@pytest.mark.parametrize("options", [{}, {"derive": "twice=2*trial"}])
def test_a_misspelt_column(options):
    cells = TABLE.rename(columns={"response": "theta"})
    same(answered(cells, column(response="theta"), column={"response": "thetta"}, **options), TABLE)


def test_ids_and_blocks_that_are_both_unknown():
    cells = RESTARTED.assign(Teil=HALF).rename(columns={"participant": "Wer"})
    same(answered(cells, column(participant="Wer"), column(block="Teil")), TABLE)


@pytest.mark.parametrize("names", ["messung1 messung2", "pre post", "anna_s1 anna_s2", "a_1 a_2 b_1"])
def test_files_are_not_people_without_evidence(names, tmp_path):
    right = study(names.split())
    files = [saved(own.iloc[:, 1:], tmp_path / f"{name}.csv") for name, own in right.groupby("participant")]
    assert {"each_file": "session"} in offered(files)
    same(answered(files, {"each_file": "participant"}), right)


def test_files_that_share_ids_keep_their_own_groups(tmp_path):
    table = TABLE.assign(group=np.repeat(["x", "x", "y"], 60))
    files = [saved(table, tmp_path / f"{name}.csv") for name in ("north", "south")]
    found = answered(files, {"accept": ["what files are"]}).table
    assert (found["participant"].nunique(), set(found["group"])) == (6, {"x", "y"})


@pytest.mark.parametrize("dropped", [[], ["trial"]])
@pytest.mark.parametrize("has_ids", [True, False])
def test_words_do_not_order_files(dropped, has_ids, tmp_path):
    for (name, half), own in RESTARTED.groupby(["participant", HALF]):
        saved(own.drop(columns=dropped + ["participant"] * (not has_ids)), tmp_path / f"{name}_{half}.csv")
    layout = {"each_file": "session"} if has_ids else {"name_pattern": "{participant}_{session}"}
    data = answered(tmp_path / "*.csv", layout, {"session_order": "pre,post"})
    same(data, TABLE)
    assert data.table["break_before"].tolist() == (TABLE["trial"] == 31).tolist()
    same(read([tmp_path / "*_pre.csv", tmp_path / "*_post.csv"], **layout), TABLE)


def test_words_do_not_order_a_sorted_table():
    cells = RESTARTED.assign(session=HALF)
    same(read(cells), TABLE)
    for mixed in (cells.sort_values(["participant", "session", "trial"]), cells.sample(frac=1, random_state=0)):
        same(answered(mixed, {"session_order": "pre,post"}), TABLE)
    assert {"session_order": "pre,post"} in offered(cells, session_order="pre,psot")
    same(read(TABLE.assign(session=HALF).sort_values(["participant", "session"])), TABLE)


def test_a_short_block_is_not_padded():
    blocks = TABLE.assign(block=(TABLE["trial"] - 1) // 20, trial=(TABLE["trial"] - 1) % 20 + 1)
    table = read(blocks.drop(index=[25, *range(155, 160)])).table
    assert table.groupby("participant").size().tolist() == [60, 60, 55]
    assert table["response"].isna().sum() == 1


def test_a_block_that_one_person_lacks():
    blocks = TABLE.assign(block=(TABLE["trial"] - 1) // 20, trial=(TABLE["trial"] - 1) % 20 + 1)
    same(answered(blocks.drop(index=range(20, 40)), {"select": ["participant!=p1"]}), TABLE.iloc[60:])


def test_people_whose_kinds_of_trial_differ():
    others = [person(name, 5, feedback=["normal"] * 60) for name in "xy"]
    cells = pd.concat([TABLE, *others], ignore_index=True).assign(arm_of_study=np.repeat(["a", "b"], [180, 120]))
    assert answered(cells, column(group="arm_of_study")).table["group"].nunique() == 2
    same(answered(cells, {"select": ["participant!=x", "participant!=y"]}), TABLE)
    same(read(answered(cells, {"accept": ["unequal kinds"]}).table), cells)


def test_people_whose_numbers_of_trials_differ():
    same(read(TABLE.iloc[:165]), TABLE.iloc[:165])
    same(answered(TABLE.iloc[:145], {"select": ["participant!=p3"]}), TABLE.iloc[:120])


@pytest.mark.parametrize("as_is", [False, True])
def test_a_mean_is_no_person(as_is):
    table = study([f"s{i}" for i in range(1, 7)])
    cells = pd.concat([table, ONE.assign(participant="s7", response=matrix(table, "response").mean(axis=1))])
    same(read(cells, as_is=as_is), table)
    same(read(cells, accept="summaries"), cells)


def test_a_row_of_totals():
    total = ONE.iloc[-1:].assign(participant="Total")
    assert read(pd.concat([TABLE, total]), baseline="1-10").table["participant"].nunique() == 3
    for cell, test in ((np.nan, "blank(trial)"), ("Total", "trial=='Total'")):
        same(answered(pd.concat([TABLE, total.assign(trial=cell)]), {"drop_when": [test]}), TABLE)
