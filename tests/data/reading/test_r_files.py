"""Files that R itself wrote, by `r/make.R`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from data.reading.studies import PERTURBATION, refusal, same, saved

from motoradapt.data.reading.pipeline import read

R = Path(__file__).parent / "r"
pytestmark = pytest.mark.usefixtures("in_shell")


def _learner(name, rate):
    state, responses = 0.0, []
    for n, rotation in enumerate(PERTURBATION, 1):
        responses.append(round(state + np.sin(70 * n * rate), 2) + 0.0)
        state = 0.98 * state + rate * (rotation - responses[-1])
    own = {"trial": np.arange(60) + 1, "perturbation": PERTURBATION, "response": responses}
    return pd.DataFrame({"participant": name, **own, "feedback": "normal", "clamp_error": 0.0})


TRIALS = pd.concat(map(_learner, ("anna", "bob", "cy"), (0.15, 0.2, 0.25)), ignore_index=True)


@pytest.mark.parametrize("name", ["trials.rds", "workspace.RData", "with_model.rds", "object.rds", "columns.rds"])
def test_the_trials_are_found_among_functions_models_and_odd_columns(name):
    same(read(R / name), TRIALS)


def test_columns_that_are_not_plain_vectors():
    table = read(R / "columns.rds", variable="columns").table
    np.testing.assert_allclose(table["z"], (TRIALS["response"] - TRIALS["response"].mean()) / TRIALS["response"].std())
    assert table["position.x"].tolist() == list(range(1, 181)) and set(table["notes"]) == {"a"}
    np.testing.assert_array_equal(table["code"], np.repeat([100_000, np.nan, 7], 60))
    np.testing.assert_array_equal(table["late"], [np.nan, *(TRIALS["trial"][1:] > 50)])


def test_text_of_no_stated_encoding():
    assert "--encoding cp1252" in refusal(R / "unmarked.rds")
    assert "no encoding 'western'" in refusal(R / "unmarked.rds", encoding="western")
    same(read(R / "unmarked.rds", encoding="cp1252"), TRIALS.replace("anna", "Müller"))


@pytest.mark.parametrize("form", ["down", "across", "wide", "turned", "alone", "alone_across"])
def test_a_matrix_names_its_people(form, tmp_path):
    plan = saved(TRIALS.iloc[:60][["perturbation"]], tmp_path / "plan.csv") if "alone" in form else None
    data = read(R / "matrices.RData", variable=form, schedule=plan, wide=() if form in ("down", "across") else "*")
    same(data, TRIALS)
    if form in ("down", "across"):
        assert data.table.groupby("participant")["age"].first().to_dict() == {"anna": 10, "bob": 20, "cy": 30}


def test_named_columns_can_still_be_called_by_number():
    table = read(R / "matrices.RData", variable="wide", column={"perturbation": 1, "response": 3}).table
    assert table["response"].tolist() == TRIALS["response"][60:120].tolist()


def test_two_columns_of_one_name_are_not_one_person():
    assert "2 columns named 'a'" in refusal(R / "matrices.RData", variable="twins")
