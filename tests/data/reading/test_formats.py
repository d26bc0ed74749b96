"""Excel, MATLAB, R, Parquet and OpenMotor, written by other libraries than the ones that read them."""

import matio
import numpy as np
import pandas as pd
import pytest
import rdata
import xlwt
from data.reading.studies import PERTURBATION, matrix, refusal, same, saved, study, wide
from scipy.io import savemat

from motoradapt.data.reading.pipeline import read

NAMED, NUMBERED = study(["007", "NA", "Müller"]), study(["1", "2", "3"])
FIELDS = {
    "hand_angle": matrix(NUMBERED, "response"),
    "rotation": -matrix(NUMBERED, "perturbation"),
    "is_clamp": matrix(NUMBERED, "feedback") == "clamp",
}
pytestmark = [pytest.mark.usefixtures("in_shell"), pytest.mark.filterwarnings("ignore:The 'future.infer_string'")]


def test_excel_sheets(tmp_path):
    path = tmp_path / "a.xlsx"
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        NAMED.to_excel(book, sheet_name="Long", index=False, startrow=3, startcol=1)
        book.sheets["Long"]["B2"] = "Experiment 1"
        wide(NAMED).to_excel(book, sheet_name="Wide form", index=False)
        NAMED.astype(object).replace({NAMED["response"][2]: "x"}).to_excel(book, sheet_name="Bad", startrow=2)
        book.book.create_sheet("Empty")
    assert "several sheets: Long, Wide form, Bad." in refusal(path)
    assert "Did you mean 'Long'?" in refusal(path, variable="Lnog")
    assert "row 6, column 'response': 'x'" in refusal(path, variable="Bad")
    same(read(path, variable="Long"), NAMED)
    same(read(path, variable="wide form", wide="*", clamp_when="rotation="), NAMED)


def test_a_workbook_in_the_old_binary_format(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Trials")
    for i, row in enumerate([NAMED.columns, *NAMED.astype(object).to_numpy()]):
        for j, cell in enumerate(row):
            sheet.write(i, j, None if pd.isna(cell) else cell)
    book.save(tmp_path / "a.xls")
    same(read(tmp_path / "a.xls"), NAMED)


def test_numbers_as_ids_have_no_point(tmp_path):
    NUMBERED.astype({"participant": float}).to_excel(tmp_path / "a.xlsx", index=False, engine="openpyxl")
    same(read(tmp_path / "a.xlsx"), NUMBERED)


def test_parquet(tmp_path):
    NAMED.astype({"participant": "category"}).set_index(["participant", "trial"]).to_parquet(tmp_path / "a.parquet")
    same(read(tmp_path / "a.parquet"), NAMED)


def test_r_files(tmp_path):
    frame = NAMED.astype({"participant": object, "feedback": object}).astype({"feedback": "category"})
    rdata.write_rds(tmp_path / "a.rds", frame)
    rdata.write_rda(tmp_path / "a.RData", {"first": frame, "second": frame.iloc[:60]})
    same(read(tmp_path / "a.rds"), NAMED)
    assert "first, second" in refusal(tmp_path / "a.RData")
    same(read(tmp_path / "a.RData", variable="second"), NAMED.iloc[:60])


def _struct_array():
    people = np.empty((1, 3), [(name, object) for name in FIELDS])
    for i in range(3):
        people[0, i] = tuple(field[:, i : i + 1] for field in FIELDS.values())
    return people


def _cells(field):
    cells = np.empty((1, 3), object)
    cells[0, :] = [field[:, i : i + 1].astype(float) for i in range(3)]
    return cells


VARIABLES = {
    "loose matrices": FIELDS | {"rate": np.array([[200.0]])},
    "people in rows": {name: field.T for name, field in FIELDS.items()},
    "one schedule for all": {name: field if name == "hand_angle" else field[:, :1] for name, field in FIELDS.items()},
    "struct": {"data": FIELDS},
    "nested struct": {"study": {"data": FIELDS}},
    "struct of vectors": {"data": {n: f.T.ravel() for n, f in FIELDS.items()} | {"subject": np.repeat([1, 2, 3], 60)}},
    "struct array": {"data": _struct_array()},
    "cell arrays": {name: _cells(field) for name, field in FIELDS.items()},
}


@pytest.mark.parametrize("form", VARIABLES)
def test_matlab_variables(form, tmp_path):
    savemat(tmp_path / "a.mat", VARIABLES[form], do_compression=form != "struct")
    same(read(tmp_path / "a.mat"), NUMBERED)


@pytest.mark.parametrize("version", ["v7", "v7.3"])
@pytest.mark.parametrize("form", ["loose matrices", "struct", "struct array", "table"])
def test_matlab_versions(version, form, tmp_path):
    table = NAMED.astype({"participant": "string", "feedback": "category", "trial": float})
    matio.save_to_mat(str(tmp_path / "a.mat"), VARIABLES.get(form, {"T": table}), version=version)
    same(read(tmp_path / "a.mat"), NAMED if form == "table" else NUMBERED)


def test_matlab_names_and_padding(tmp_path):
    padded = {name: field.astype(float) for name, field in FIELDS.items()}
    for field in padded.values():
        field[55:, 2] = np.nan
    savemat(tmp_path / "a.mat", padded | {"subject": np.array(["007", "NA", "Müller"], object)})
    same(read(tmp_path / "a.mat"), NAMED.iloc[:-5])


def test_more_people_than_trials(tmp_path):
    table = study([str(i + 1) for i in range(70)])
    fields = {"response": matrix(table, "response"), "rotation": matrix(table, "perturbation")}
    savemat(tmp_path / "a.mat", fields)
    same(read(tmp_path / "a.mat", clamp_when="trial=51:"), table)
    savemat(tmp_path / "a.mat", {"y": fields["response"].T})
    schedule = saved(table.iloc[:60][["perturbation", "feedback"]], tmp_path / "plan.csv")
    assert "--trials-in" in refusal(tmp_path / "a.mat", schedule=schedule)
    same(read(tmp_path / "a.mat", schedule=schedule, trials_in="columns"), table)


def test_a_matrix_of_trials_by_measures(tmp_path):
    savemat(tmp_path / "a.mat", {"m": np.column_stack([PERTURBATION, FIELDS["hand_angle"][:, 0]])})
    data = read(tmp_path / "a.mat", column={"perturbation": 1, "response": 2}, clamp_when="trial=51:60")
    same(data, NUMBERED.iloc[:60].assign(participant="a"))


@pytest.mark.parametrize("suffix", [".mat", ".xlsx", ".xls", ".rds", ".rda", ".parquet"])
def test_a_damaged_file_gets_a_message(suffix, tmp_path):
    path = saved(NAMED, tmp_path / f"a{suffix}")
    assert f"{path} cannot be read as" in refusal(path)


def test_a_second_matrix_is_not_passed_over(tmp_path):
    savemat(tmp_path / "a.mat", {"old": FIELDS["hand_angle"], "young": FIELDS["hand_angle"][:, :2]})
    plan = saved(NUMBERED.iloc[:60][["perturbation", "feedback"]], tmp_path / "plan.csv")
    assert "several variables" in refusal(tmp_path / "a.mat", schedule=plan)
    same(read(tmp_path / "a.mat", schedule=plan, variable="young"), NUMBERED.iloc[:120])


@pytest.mark.parametrize("column", [{"gain": np.repeat([1, 1.5], 90)}, {"Mirror": np.arange(180) >= 90}])
def test_columns_that_mark_mirror_or_gain_trials(column):
    assert "mirror or gain trials, of which there are 70" in refusal(NUMBERED.assign(**column))
