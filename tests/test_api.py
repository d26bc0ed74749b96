"""The Python API explains itself: to editors, to type checkers, to `help`, and in its refusals."""

import doctest
import inspect
import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import motoradapt as ma
from motoradapt import theory
from motoradapt.cli.commands import COMMANDS
from motoradapt.models.builtin import MODELS

PUBLIC = {name: getattr(module, name) for module in (ma, theory) for name in module.__all__}
FUNCTIONS = {name: value for name, value in PUBLIC.items() if inspect.isfunction(value)}


@pytest.fixture(scope="module")
def data():
    return ma.simulate("single-state", "washout", {"b": 0.2, "sd_output": 2}, participants=2)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_public_function_types_and_documents_each_parameter_and_its_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    function = FUNCTIONS[name]
    text, parameters = inspect.getdoc(function), inspect.signature(function).parameters.values()
    assert "\nReturns\n-" in text
    assert "\nExamples\n-" in text
    for parameter in parameters:
        assert parameter.kind != parameter.VAR_KEYWORD
        assert not re.search(r"\bAny\b|_empty", str(parameter.annotation))
        assert re.search(rf"(?m)^[\w, *]*\b{parameter.name}\b[\w, ]* : ", text), parameter.name
    example = doctest.DocTestParser().get_doctest(text, {"ma": ma}, name, None, 0)
    assert example.examples
    assert doctest.DocTestRunner().run(example).failed == 0


@pytest.mark.parametrize("name", ["fit", "measure", "savings", "simulate", "recover", "power", "run"])
def test_every_option_of_a_command_is_a_keyword(name):
    options = {option for options in COMMANDS[name].options.values() for option in options.declarations()}
    assert options <= set(inspect.signature(getattr(ma, name)).parameters)


def test_mypy_checks_a_users_keywords(tmp_path):
    api = pytest.importorskip("mypy.api")
    lines = [
        "import motoradapt as ma",
        'data = ma.simulate("two-rate", "rebound", {"b_fast": [0.1, 0.2]}, 2, seed=1)',
        'ma.fit(data, ["two-rate"], method="ls", fix={"bias": 0}, trials=(1, 200), free="scale").intervals.head()',
        'ma.read({"hand": [1.0]}, clamp_when={"trial": [1, 2]}, column={"response": "hand"})',
        'ma.fit(data, methd="ls")',
        "ma.fit(data, holdout=[1])",
        'ma.fit(data, method="lsq")',
    ]
    (tmp_path / "script.py").write_text("\n".join(lines))
    printed = api.run([str(tmp_path / "script.py")])[0]  # any other setting would forfeit the project's mypy cache
    assert re.findall(r"script.py:(\d+): error", printed) == ["5", "6", "7"], printed


def test_a_refusal_names_the_option(data, command, tmp_path):
    with pytest.raises(ma.InputError, match=r"^--holdout takes a share"):
        ma.fit(data, holdout=2)
    data.table.to_csv(tmp_path / "a.csv", index=False)
    assert "--holdout takes a share" in command("fit", tmp_path / "a.csv", "--holdout", 2, "--out", tmp_path / "r")[1]


def test_a_refusal_leaves_the_users_text_alone_and_says_how_python_spells_options():
    with pytest.raises(ma.InputError, match="no model '--seed 3'") as refusal:
        ma.get_model("--seed 3")
    assert "keyword" in refusal.value.__notes__[0]


@pytest.mark.parametrize("convert", [pl.DataFrame, pa.table, dict], ids=["polars", "arrow", "dict"])
def test_any_data_frame_reads_as_a_pandas_one(data, convert):
    table = data.table.assign(response=data.table["response"].mask(data.table["trial"] == 7))
    columns = {name: [None if pd.isna(cell) else cell for cell in table[name]] for name in table}
    pd.testing.assert_frame_equal(ma.read(convert(columns)).table, ma.read(table).table)


def test_columns_of_unequal_length_are_refused():
    with pytest.raises(ma.InputError, match="equally long"):
        ma.read({"response": [1, 2], "perturbation": [1]})


def test_a_pair_of_numbers_is_never_taken_as_two_values(data):
    table = data.table.drop(columns=["feedback", "clamp_error"])
    with pytest.raises(ma.InputError, match=r'"1:20" for the range, or \[1, 20\]'):
        ma.read(table, clamp_when={"trial": (1, 20)})
    counts = [(ma.read(table, clamp_when={"trial": c}).table["feedback"] == "clamp").sum() for c in ("1:20", [1, 20])]
    assert counts == [40, 4]


@pytest.mark.parametrize("function", [ma.fit, ma.savings, ma.recover])
def test_model_never_overrides_models(data, function):
    with pytest.raises(ma.InputError, match="Give one of the two"):
        function(data, ["two-rate"], model="single-state")


def test_compare_tells_two_results_of_one_model_apart(data):
    results = ma.fit(data), ma.fit(data, "single-state", fix={"a": 0.5})
    assert ma.compare(*results)["model"].tolist() == ["single-state (1)", "two-rate", "single-state (2)"]


def test_every_model_pickles():
    for model in MODELS.values():
        assert pickle.loads(pickle.dumps(model)).parameters_for({"target": (0.0, 9.0)}) == model.parameters_for(
            {"target": (0.0, 9.0)}
        )


@pytest.mark.parametrize(("model", "paradigm"), [("generalization", "generalization"), ("bayesian-learner", "washout")])
def test_a_result_pickles(model, paradigm):
    result = ma.fit(ma.simulate(model, paradigm, {"sd_output": 2}), model, method="ls")
    copy = pickle.loads(pickle.dumps(result))
    pd.testing.assert_frame_equal(copy.fits, result.fits)
    assert np.array_equal(copy.trials["expected"], result.trials["expected"])
