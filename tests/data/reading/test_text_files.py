"""Text files as people save them give the table that the clean file gives."""

import numpy as np
import pytest
from data.reading.studies import refusal, same, saved, study, wide
from hypothesis import given
from hypothesis import strategies as st

from motoradapt.data.reading.cells import empty_rows, natural
from motoradapt.data.reading.formats.loading import load_cells
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.pipeline import read

pytestmark = pytest.mark.usefixtures("in_shell")

TABLE = study(["007", "NA", "Müller"])
TABLE.loc[[3, 70], "response"] = np.nan
CLEAN = TABLE.to_csv(index=False)
HEADER, *LINES = CLEAN.splitlines()
EUROPEAN = TABLE.to_csv(index=False, sep=";", decimal=",")
TEXTS = {
    "clean": CLEAN,
    "semicolons and decimal commas": EUROPEAN,
    "tabs and decimal commas": TABLE.to_csv(index=False, sep="\t", decimal=","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "aligned by spaces": TABLE.to_string(index=False),
    "all quoted": TABLE.to_csv(index=False, quoting=1),
    "row numbers": TABLE.to_csv(),
    "R's write.table": TABLE.to_csv(sep=" ", quoting=2, na_rep="NA", index_label=False),
    "Windows lines": CLEAN.replace("\n", "\r\n"),
    "old Mac lines": CLEAN.replace("\n", "\r"),
    "title": "Study 2, final\n\n" + CLEAN,
    "title padded by a spreadsheet": "Study 2;;;;;\nExported;2024;;;;\n;;;;;\n" + EUROPEAN,
    "details above": "sep=,\n# rig 2\nSubject,all\nRate,200\n" + CLEAN,
    "empty rows": "\n".join([HEADER, "", *LINES[:5], ",,,,,", "  ", *LINES[5:], ",,,,,", ""]),
    "trailing separators": "\n".join([HEADER, *(line + "," for line in LINES)]),
    "spaces after separators": CLEAN.replace(",", ", "),
    "NaN": TABLE.to_csv(index=False, na_rep="NaN"),
    "NA": TABLE.to_csv(index=False, na_rep="NA"),
    "#N/A": TABLE.to_csv(index=False, na_rep="#N/A"),
    "Clamp ": "\n".join([HEADER, *LINES]).replace(",clamp,", ",Clamp ,"),
    "typographic minus": CLEAN.replace("-", "−"),
    "decomposed accent": CLEAN.replace("ü", "u\u0308", 5),
    "other names": "\n".join(["Subject ID,Trial_Number, ROTATION (deg),Hand Angle,Feedback,Clamp Error", *LINES]),
}


@pytest.mark.parametrize("form", TEXTS)
def test_ways_of_saving(form, tmp_path):
    (tmp_path / "a.csv").write_bytes(TEXTS[form].encode())
    same(read(tmp_path / "a.csv"), TABLE)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("name", ["Åsa", "Søren", "É1", "Hélène"])
def test_encodings(encoding, name, tmp_path):
    table = study([name, "b", "c"])
    same(read(saved(table, tmp_path / "a.txt", encoding=encoding, sep="\t")), table)


def test_an_encoding_can_be_named(tmp_path):
    table = study(["Иванов", "b"])
    same(read(saved(table, tmp_path / "a.csv", encoding="cp1251"), encoding="cp1251"), table)
    assert "--encoding utf-16-le" in refusal(saved(study(), tmp_path / "a.csv", encoding="utf-16-le"))
    assert "no encoding 'klingon'" in refusal(tmp_path / "a.csv", encoding="klingon")


@given(st.integers(0, 10**6), st.sampled_from([1, 10**6]))
def test_shuffled_rows(seed, spacing):
    table = TABLE.assign(trial=TABLE["trial"] + spacing * (TABLE["participant"] == "NA"))
    same(read(table.sample(frac=1, random_state=seed)), table)


@pytest.mark.parametrize("choices", [{}, {"sep": ";", "decimal": ",", "encoding": "cp1252", "na_rep": "NA"}])
def test_wide_files_keep_their_ids(choices, tmp_path):
    same(read(saved(wide(TABLE), tmp_path / "a.csv", **choices), wide="*", clamp_when={"rotation": None}), TABLE)


def test_a_refusal_names_the_line_in_the_file(tmp_path):
    lines = ["Title", "", HEADER, LINES[0], "", " ", LINES[1], "007,3,0,oops,normal,0", *LINES[3:]]
    (tmp_path / "a.csv").write_text("\n".join(lines), encoding="utf-8")
    assert "a.csv, row 8, column 'response': 'oops' is not a number" in refusal(tmp_path / "a.csv")
    assert read(tmp_path / "a.csv", exclude_when="response=oops").table["response"].isna().sum() == 3


def test_a_comma_that_may_group_thousands_is_not_guessed(tmp_path):
    table = study().assign(
        response=lambda t: (t["response"] * 100 + 5000).round(), perturbation=lambda t: t["perturbation"] * 100
    )
    path = saved(table.assign(response=table["response"].map("{:,.0f}".format)), tmp_path / "a.csv")
    assert "--decimal" in refusal(path)
    same(read(path, decimal="point"), table)
    spaced = table["response"].map("{:,.1f}".format).str.replace(",", "\u202f").str.replace(".", ",")
    same(read(saved(table.assign(response=spaced), tmp_path / "b.csv", sep=";")), table)
    same(read(path, decimal="comma", other_units=True), table.assign(response=table["response"] / 1000))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (HEADER, "no rows below its header"),
        (HEADER + "\n", "no rows below its header"),
        (CLEAN + "p9,1,0", "line 182 has 3 cells"),
        (TABLE.to_csv(index=False, sep=";", decimal=",").replace(";", ","), "decimal marks"),
        (CLEAN.replace("clamp_error", "response"), "2 columns named 'response'"),
        (CLEAN + ",1,0,0,normal,0", "row 182, column 'participant' is blank"),
        (CLEAN + "p9,1.5,0,0,normal,0", "'1.5' is not a trial number"),
        (CLEAN + "p9,1,0,inf,normal,0", "'inf' is not a number"),
        (CLEAN + "p9,1,0,1,clmap,0", "--clamp-when feedback=clmap"),
        (CLEAN + LINES[4], "participant '007', trial 5 is in both"),
    ],
)
def test_broken_files(content, cause, tmp_path):
    (tmp_path / "a.csv").write_text(content, encoding="utf-8", newline="")
    assert cause in refusal(tmp_path / "a.csv")


def test_absent_files(tmp_path):
    assert "There is no file" in refusal(tmp_path / "a.csv")
    assert "is a folder" in refusal(tmp_path)
    assert "given twice" in refusal([saved(TABLE, tmp_path / "a.csv")] * 2)


def test_a_flat_table_has_numbers_where_it_can(tmp_path):
    (tmp_path / "a.csv").write_text("id;time;n;ok\n007;0,5;1;TRUE\n;;;\n010;NA;2;false\n")
    cells = load_cells(tmp_path / "a.csv", ReadOptions())
    table = cells[~empty_rows(cells)].apply(natural).reset_index(drop=True)
    assert table.fillna(-1).to_dict("list") == {
        "id": ["007", "010"],
        "time": [0.5, -1],
        "n": [1, 2],
        "ok": [True, False],
    }


@pytest.mark.parametrize("note", ["a;b", "a|b", '5" screen', "two\nlines", "a, b"])
def test_marks_in_text_are_not_separators(note, tmp_path):
    data = read(saved(TABLE.assign(note=note), tmp_path / "a.csv", lineterminator="\n"))
    same(data, TABLE)
    assert set(data.table["note"]) == {note}


def test_an_open_quote_does_not_swallow_trials(tmp_path):
    lines = [HEADER + ",note", *(line + (',"late' if i == 170 else ",") for i, line in enumerate(LINES))]
    (tmp_path / "a.csv").write_text("\n".join(lines), encoding="utf-8")
    assert "a quote on line 172, in column 'note', is not closed" in refusal(tmp_path / "a.csv")
