"""What is asked about sheets, matrices, encodings, error cells and joined tables, and where each answer leads."""

import numpy as np
import pandas as pd
import pytest
import scipy.io
from data.reading.studies import CORE, matrix, same, saved, study, wide

from motoradapt.base.errors import InputError
from motoradapt.data.reading.pipeline import read

TABLE = study(["S1", "S2.5", "S10"])
NUMBERED = study(["1", "2", "3"])
DESIGN = {"derive": "perturbation=30*(10<trial<=50)", "clamp_when": "trial=51:"}


def answers(source, **options):
    with pytest.raises(InputError) as caught:
        read(source, **options)
    return [dict(answer.options) for answer in caught.value.questions[0].answers]


def workbook(path, sheets):
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        for name, table in sheets.items():
            table.to_excel(book, sheet_name=name, index=False)
    return path


def sheets_of(table):
    return {name: own.drop(columns="participant") for name, own in table.groupby("participant", sort=False)}


def days_of(table):
    return {"Day 1": table[table["trial"] <= 30], "Day 2": table[table["trial"] > 30]}


def test_a_sheet_for_each_person(tmp_path):
    path = workbook(tmp_path / "a.xlsx", sheets_of(TABLE) | {"Notes": pd.DataFrame({"note": ["late"]})})
    assert {"each_sheet": "participant"} in answers(path) and {"variable": ("S10",)} in answers(path)
    same(data := read(path, each_sheet="participant"), TABLE)
    assert any("not read: Notes" in note for note in data.notes)
    same(read(path, each_sheet="participant", variable="S1*"), TABLE[TABLE["participant"] != "S2.5"])


def test_a_sheet_of_ages_can_be_left_out(tmp_path):
    path = workbook(tmp_path / "a.xlsx", {"Ages": pd.DataFrame({"id": ["S1"], "age": [70]})} | sheets_of(TABLE))
    same(read(path, **answers(path)[0]), TABLE)


def test_a_sheet_for_each_group(tmp_path):
    path = workbook(tmp_path / "a.xlsx", {"old": wide(TABLE), "young": wide(TABLE)})
    table = read(path, each_sheet="group", clamp_when="rotation=").table
    assert table.groupby("group")["participant"].nunique().to_dict() == {"old": 3, "young": 3}


def test_a_sheet_for_each_session(tmp_path):
    data = read(workbook(tmp_path / "a.xlsx", days_of(TABLE)), each_sheet="session")
    same(data, TABLE)
    assert data.table["break_before"].tolist() == (TABLE["trial"] == 31).tolist()


@pytest.mark.parametrize("outer", ["participant", "session"])
def test_workbooks_and_their_sheets_are_different_things(outer, tmp_path):
    first, second, inner = (
        (sheets_of, days_of, "session") if outer == "participant" else (days_of, sheets_of, "participant")
    )
    paths = [workbook(tmp_path / f"{name}.xlsx", second(own)) for name, own in first(TABLE).items()]
    if inner == "session":
        assert {"each_file": outer} in answers(paths, each_sheet=inner)
    data = read(paths, each_sheet=inner, each_file=outer)
    same(data, TABLE)
    pd.testing.assert_frame_equal(read(paths, **data.options.record()).table, data.table)


def test_a_file_is_parsed_once_in_a_call_and_anew_in_the_next(tmp_path, monkeypatch):
    loads, load = [], scipy.io.loadmat
    monkeypatch.setattr(scipy.io, "loadmat", lambda path: loads.append(path) or load(path))
    fields = {"hand_angle": matrix(TABLE, "response"), "rotation": matrix(TABLE, "perturbation")}
    scipy.io.savemat(tmp_path / "a.mat", {"old": fields, "young": fields})
    assert {"variable": ("old",)} in answers(tmp_path / "a.mat")
    assert len(loads) == 1
    table = read(tmp_path / "a.mat", each_sheet="group", clamp_when="trial=51:").table
    assert (len(loads), table["participant"].nunique(), set(table["group"])) == (2, 6, {"old", "young"})


@pytest.mark.parametrize("turned", [False, True])
def test_trial_counts_along_a_matrix(turned, tmp_path):
    responses = matrix(NUMBERED, "response")
    scipy.io.savemat(tmp_path / "a.mat", {"m": responses.T if turned else responses})
    same(read(tmp_path / "a.mat", **DESIGN), NUMBERED)


def test_trial_counts_along_a_wide_table():
    columns = wide(TABLE).drop(columns="rotation")
    same(read(columns, wide="*", **DESIGN), TABLE)
    same(read(columns.T.rename(columns=lambda i: f"t{i + 1}").rename_axis("participant"), **DESIGN), TABLE)


def test_the_way_of_a_square_matrix(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"m": matrix(study([str(i) for i in range(50)]), "response")})
    assert answers(tmp_path / "a.mat", **DESIGN) == [{"trials_in": "rows"}, {"trials_in": "columns"}]


@pytest.mark.parametrize("form", ["wide", "matrix", "schedule"])
def test_a_series_that_ends_in_padding_has_ended(form, tmp_path):
    """Two lost responses at the end are no padding where two are also lost on the way."""
    padded = NUMBERED.index.isin(range(45, 60))
    table = NUMBERED.assign(response=NUMBERED["response"].mask(padded | NUMBERED.index.isin([70, 71, 118, 119])))
    scipy.io.savemat(tmp_path / "a.mat", {"response": matrix(table, "response")})
    if form == "wide":
        data = read(wide(table), clamp_when="rotation=")
    elif form == "matrix":
        data = read(tmp_path / "a.mat", **DESIGN)
    else:
        data = read(
            tmp_path / "a.mat", schedule=saved(table[CORE[1:]][:60].drop(columns="response"), tmp_path / "s.csv")
        )
    same(data, table[~padded])


def test_padding_leaves_no_gap_before_the_next_session(tmp_path):
    first, second = days_of(wide(TABLE).assign(trial=np.arange(60) + 1)).values()
    first = first.assign(S1=first["S1"].mask(first["trial"] > 25))
    path = workbook(tmp_path / "a.xlsx", {"Day 1": first, "Day 2": second})
    table = read(path, each_sheet="session", clamp_when="rotation=").table.query("participant == 'S1'")
    assert table["trial"].tolist() == list(range(1, 56)) and table["response"].notna().all()
    assert table["trial"][table["break_before"]].tolist() == [26]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_an_encoding_without_its_mark(encoding, tmp_path):
    path = saved(TABLE, tmp_path / "a.csv", encoding=encoding)
    assert {"encoding": encoding} in answers(path)
    same(read(path, encoding=encoding), TABLE)


def test_an_error_cell_is_given_its_meaning():
    broken = TABLE.assign(participant=TABLE["participant"].mask(TABLE.index == 20, "#REF!"))
    with pytest.raises(InputError) as caught:
        read(broken)
    mend, drop, _ = caught.value.questions[0].answers
    same(read(broken, **mend.filled("S1").options), TABLE)
    assert read(broken, **drop.options).table["participant"].nunique() == 3
    marked = TABLE.assign(feedback=TABLE["feedback"].replace("clamp", "#REF!"))
    same(read(marked, **answers(marked)[1]), TABLE)


def test_people_whom_a_joined_table_lacks(tmp_path):
    ages = saved(pd.DataFrame({"id": ["S1", "S10"], "age": [70, 20]}), tmp_path / "ages.csv")
    leave, keep = answers(TABLE, join=ages)
    same(read(TABLE, join=ages, **leave), TABLE[TABLE["participant"] != "S2.5"])
    assert read(TABLE, join=ages, **keep).table["age"].isna().tolist() == (TABLE["participant"] == "S2.5").tolist()


def test_a_joined_table_that_disagrees(tmp_path):
    ages = saved(pd.DataFrame({"id": ["1", "2", "3"], "clamp_error": 5, "age": 70}), tmp_path / "ages.csv")
    same(read(NUMBERED, join=ages, **answers(NUMBERED, join=ages)[0]), NUMBERED)
