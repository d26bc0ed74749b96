"""Ids and labels are told apart by their text, and measured numbers by their value."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from data.reading.studies import read, refusal, saved, study
from scipy.io import savemat

LONG = [2**53 + 1, 2**53, 2**53 + 2]
TWINS = [
    ["2024031502", "2024031501", "2024031503"],
    ["1.10", "1.1", "2"],
    ["1.1", "1.10", "2"],
    ["7", "007", "8"],
    ["1e3", "1000", "8"],
    [str(number) for number in LONG],
]
TABLE = study()


def people(data):
    return data.table["participant"].unique().tolist()


@pytest.mark.parametrize("ids", [*TWINS, ["007", "7", "8"], ["T", "Y", "1"]], ids=str)
@pytest.mark.parametrize("column", ["participant", "group", "code"])
def test_a_label_means_itself_alone(ids, column):
    table = TABLE.assign(**{column: np.repeat(ids, 60)})
    first, *rest = table["participant"].unique()
    for typed in [f"'{ids[0]}'", *([ids[0]] if ids in TWINS else [])]:
        assert people(read(table, drop_when=f"{column}=={typed}")) == rest
        assert people(read(table, drop_when=f"{column} not in ({typed},)")) == [first]
    assert people(read(table, select={column: ids[0]})) == [first]
    data = read(table, exclude_when={column: ids[0]}, derive=f"other={column}!='{ids[0]}'").table
    assert data["response"].notna().tolist() == data["other"].tolist() == [False] * 60 + [True] * 120
    assert data[column].astype(str).unique().tolist() == ids


@pytest.mark.parametrize("ids", TWINS, ids=str)
def test_second_tables_tell_them_apart(ids, tmp_path):
    table = study(ids, directions=[1, -1, 1])
    ages = saved(pd.DataFrame({"id": ids[::-1], "age": [3, 2, 1]}), tmp_path / "ages.csv")
    plan = saved(table[["participant", "trial", "perturbation"]].iloc[::-1], tmp_path / "plan.csv")
    found = read(table.drop(columns="perturbation"), join=ages, schedule=plan).table
    assert found["age"].tolist() == np.repeat([1, 2, 3], 60).tolist()
    assert found["perturbation"].tolist() == table["perturbation"].tolist()


@pytest.mark.parametrize(("ours", "theirs"), [("1.10", "1.1"), ("1e3", "1000"), TWINS[-1][:2]])
def test_an_absent_id_is_not_taken_for_its_twin(ours, theirs, tmp_path):
    table = study([ours, "2", "3"])
    ages = saved(pd.DataFrame({"id": [theirs, "2", "3"], "age": 1}), tmp_path / "ages.csv")
    assert f"no row for participant '{ours}'" in refusal(table, join=ages)
    assert f"no value '{theirs}'" in refusal(table, drop_when=f"participant=={theirs}")
    assert f"no value '{theirs}'" in refusal(table, select=f"participant!={theirs}")


def test_an_id_with_leading_zeros_needs_quotes():
    assert "as in '007'" in refusal(study(["007", "8", "9"]), drop_when="participant==007")


def test_long_ids_keep_their_digits_in_every_format(tmp_path):
    table = TABLE.assign(participant=np.repeat(LONG, 60), badge=pd.array(np.repeat([*LONG[:2], None], 60), "Int64"))
    arrow = pa.Table.from_pandas(table).replace_schema_metadata()
    pyarrow.parquet.write_table(arrow, tmp_path / "a.parquet")
    table.astype({"participant": str, "badge": str}).to_excel(tmp_path / "a.xlsx", index=False)
    numeric = table[["participant", "trial", "perturbation", "response"]].assign(badge=np.repeat(LONG, 60))
    savemat(tmp_path / "a.mat", {name: cells.to_numpy() for name, cells in numeric.items()})
    for source in (table, arrow, saved(table, tmp_path / "a.csv"), *tmp_path.glob("a.[pxm]*")):
        data = read(source, drop_when=f"participant=={LONG[2]}", clamp_when="trial=51:", select=f"badge={LONG[0]}")
        assert people(data) == data.table["badge"].unique().tolist() == [str(LONG[0])]


def test_labels_from_names_and_scopes(tmp_path):
    for version in ("1.1", "1.10"):
        saved(TABLE, tmp_path / f"v{version}.csv")
    options = {"name_pattern": "v{version}", "ids_within": "version", "each_file": "group"}
    assert people(read(tmp_path / "*.csv", select="version=1.10", **options)) == ["1.10/p1", "1.10/p2", "1.10/p3"]


def test_measured_numbers_match_however_they_are_written():
    sizes = np.tile(["30", "30.0", "3e1", "7.5", "7.50", "0"], 30)
    for cells in (sizes, sizes.astype(float)):
        derive = {"large": "size==30", "small": "size=='7.5'", "rounded": "size*0.1*3==9"}
        found = read(TABLE.assign(size=cells), derive=derive, exclude_when="size=30.00", as_is=True).table
        assert (found["large"].sum(), found["small"].sum(), found["rounded"].sum()) == (90, 60, 90)
        assert (found["response"].isna().sum(), found["size"].dtype) == (90, float)


def test_a_range_of_long_ids_ends_where_it_says():
    assert people(read(study(TWINS[0]), select="participant=2024031502:")) == ["2024031502", "2024031503"]


def test_a_computed_number_is_compared_by_value():
    table = study(["01", "02", "03"]).assign(context=np.repeat([True, False, False], 60))
    assert people(read(table, drop_when=["participant==1+1", "context==True"])) == ["03"]
