"""Excel's error cells, and formulas whose values are not in the file."""

import openpyxl
import pytest
import xlsxwriter
import xlwt
from data.reading.studies import refusal, same, study, wide

from motoradapt.data.reading.pipeline import read

TRIALS = study(["a", "b", "c"])
ROWS = [list(TRIALS.columns), *TRIALS.astype(object).to_numpy().tolist()]
pytestmark = pytest.mark.usefixtures("in_shell")


def workbook(path, **cells):
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    for place, value in cells.items():
        book.active[place] = value
    book.save(path)
    return path


@pytest.mark.parametrize("error", ["#REF!", "#VALUE!", "#NAME?", "#NUM!"])
@pytest.mark.parametrize("letter", "ABCDEF")
def test_an_error_is_refused_with_its_cell(letter, error, tmp_path):
    message = refusal(workbook(tmp_path / "a.xlsx", **{f"{letter}55": error}))
    assert f"row 55, column '{TRIALS.columns[ord(letter) - 65]}': '{error}'" in message


def test_errors_can_be_marked_as_missing_and_do_no_harm_in_other_columns(tmp_path):
    path = workbook(tmp_path / "a.xlsx", D55="#VALUE!", D56="#N/A", G1="notes", G2="#REF!", G3="=1+1")
    expected = TRIALS.assign(response=TRIALS["response"].mask(TRIALS.index.isin([53, 54])))
    same(read(path, exclude_when="response=#VALUE!"), expected)


def test_an_error_in_the_old_binary_format(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Trials", cell_overwrite_ok=True)
    for i, row in enumerate(ROWS):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell)
    sheet.row(54).set_cell_error(5, "#REF!")
    book.save(tmp_path / "a.xls")
    assert "row 55, column 'clamp_error': '#REF!'" in refusal(tmp_path / "a.xls")


def test_a_formula_without_a_value(tmp_path):
    message = refusal(workbook(tmp_path / "a.xlsx", D20="=D19+1"))
    assert "row 20, column 'response' is a formula" in message and "Open the workbook in Excel" in message


@pytest.mark.parametrize("calculated", [True, False])
def test_formulas_that_a_program_saved_as_zero(calculated, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for i, row in enumerate(ROWS):
            sheet.write_row(i, 0, row)
        for i, size in enumerate(TRIALS["perturbation"], 1):
            sheet.write_formula(i, 2, f"={size}", value=size if calculated else 0)
    if calculated:
        same(read(tmp_path / "a.xlsx"), TRIALS)
    else:
        assert "row 2, column 'perturbation'" in refusal(tmp_path / "a.xlsx")


@pytest.mark.parametrize("place", ["A55", "F55"])
def test_a_failed_lookup_is_no_id_and_no_clamp_of_zero(place, tmp_path):
    assert "'#N/A' is a spreadsheet's error" in refusal(workbook(tmp_path / "a.xlsx", **{place: "#N/A"}))
    same(read(workbook(tmp_path / "a.xlsx", F20="#N/A")), TRIALS)


def test_an_error_in_a_column_that_an_option_reads(tmp_path):
    path = workbook(tmp_path / "a.xlsx", G1="bad", G2=1, G3="#REF!")
    assert "row 3, column 'bad': '#REF!'" in refusal(path, exclude_when="bad=1")
    assert read(path, exclude_when=["bad=1", "bad=#REF!"]).table["response"].isna().sum() == 2


def test_an_error_is_no_blank_even_as_is(tmp_path):
    assert "row 55, column 'response': '#VALUE!'" in refusal(workbook(tmp_path / "a.xlsx", D55="#VALUE!"), as_is=True)


@pytest.mark.parametrize("position", [0, 1])
def test_a_sheet_of_notes_is_no_rival(position, tmp_path):
    book = openpyxl.load_workbook(workbook(tmp_path / "a.xlsx"))
    notes = book.create_sheet("Read me", position)
    notes.append(["Exported on 2020-02-18"])
    book.save(tmp_path / "a.xlsx")
    data = read(tmp_path / "a.xlsx")
    same(data, TRIALS)
    assert any("Read the sheet 'Sheet'" in note for note in data.notes)
    notes.append(["1,5"])
    book.save(tmp_path / "a.xlsx")
    assert "several sheets" in refusal(tmp_path / "a.xlsx")


def test_dashes_for_units_are_not_taken_for_a_trial(tmp_path):
    path = tmp_path / "a.xlsx"
    wide(TRIALS).to_excel(path, index=False, engine="openpyxl")
    book = openpyxl.load_workbook(path)
    book.active.insert_rows(2)
    for cell in book.active[2]:
        cell.value = "-"
    book.save(path)
    assert "row 2 holds only dashes" in refusal(path, clamp_when="rotation=")
    same(read(path, clamp_when="rotation=", wide="*", empty_rows="skip"), TRIALS)
    assert len(read(path, clamp_when="rotation=", wide="*", empty_rows="trials").table) == 183
