"""A model gets degrees if it says that it needs them, and any other is indifferent to unit and sign."""

from dataclasses import replace

import numpy as np
import pytest

import motoradapt as ma
from motoradapt.models.builtin import MODELS

MOVEMENTS = ("perturbation", "clamp_error", "response")
NOISE = {"sd_output": 3, "sd_state": 0.5, "sd_measure": 2}


def scaled(table, factor):
    return table.assign(**{name: table[name] * factor for name in MOVEMENTS})


@pytest.mark.parametrize("size", [2, 30, 90, 135])
def test_pea_is_refused_in_radians_and_the_remedy_gives_the_fit_in_degrees(size):
    clamp = ma.Paradigm("clamp", [ma.Block(20), ma.Block(60, feedback="clamp", clamp_error=size)])
    table = ma.simulate("single-state", clamp, {"a": 0.9, "b": 0.1, "sd_output": 1}).table
    with pytest.raises(ma.InputError, match=r"pea needs movements in degrees.*--radians"):
        ma.fit(scaled(table, np.pi / 180), "pea")
    converted, plain = ma.fit(scaled(table, np.pi / 180), "pea", radians="both"), ma.fit(table, "pea")
    assert converted.fits["log_likelihood"][0] == pytest.approx(plain.fits["log_likelihood"][0], abs=1e-4)


def test_pea_is_refused_where_a_columns_name_says_millimetres():
    table = ma.simulate("single-state", "washout", {"b": 0.2, "sd_output": 1}).table
    with pytest.raises(ma.InputError, match="the file has mm"):
        ma.fit(table.rename(columns={"response": "hand_mm"}), "pea", column={"response": "hand_mm"})


def test_a_clamp_of_one_degree_is_told_from_a_force_field_by_its_responses():
    clamp = {"feedback": ["clamp"] * 80, "clamp_error": [0] * 20 + [1] * 60}
    data = ma.simulate("single-state", clamp, {"a": 0.95, "b": 0.6, "sd_output": 1})
    assert ma.fit(data, "pea").fits["converged"][0]


@pytest.mark.parametrize(("unit", "remedy"), [(180 / np.pi, "target=degrees(target)"), (45, "target=45*target")])
def test_targets_in_radians_or_by_number_are_refused_and_the_remedy_works(unit, remedy):
    table = ma.simulate("generalization", "generalization", {"b": 0.2, "width": 40, "sd_output": 1}).table
    other = table.assign(target=table["target"] / unit)
    with pytest.raises(ma.InputError) as refusal:
        ma.fit(other, "generalization")
    assert remedy in str(refusal.value)
    result = ma.fit(other, "generalization", derive=remedy)
    assert result.fits["width"][0] == pytest.approx(40, abs=3)
    with pytest.raises(ma.InputError, match="needs 'target' in degrees"):
        result.predict(other.drop(columns="response"))


def test_a_users_model_can_ask_for_degrees_and_be_overruled():
    own = replace(MODELS["single-state"], name="own", in_degrees=["perturbation"])
    table = scaled(ma.simulate("single-state", "washout", {"b": 0.2, "sd_output": 1}).table, 1 / 45)
    with pytest.raises(ma.InputError, match="own needs movements in degrees"):
        ma.fit(table, own)
    result = ma.fit(table, own, as_is=True)
    assert any(note.startswith("Doubt: own needs") for note in result.notes)
    assert len(result.predict("de-adaptation")) == 280
    with pytest.raises(ma.InputError, match="Write paradigm 'de-adaptation' in degrees"):
        ma.simulate(own, "de-adaptation")


def test_a_default_in_degrees_is_not_used_in_a_force_field():
    with pytest.raises(ma.InputError, match="cap=VALUE"):
        ma.simulate("saturating", "de-adaptation")
    assert ma.simulate("saturating", "de-adaptation", {"cap": 0.02}).table["response"].diff().max() == pytest.approx(
        0.02
    )
    planned = ma.recover(paradigm="de-adaptation", models="relevance", participants=5, studies=1, jobs=1)
    assert planned.estimates.query("parameter == 'error_width'")["true"].max() < 3


@pytest.mark.parametrize("name", ["premo", "saturating", "relevance", "gain-specific"])
@pytest.mark.parametrize("factor", [-1, np.pi / 180])
def test_the_likelihood_is_indifferent_to_sign_and_unit(name, factor):
    declared = MODELS[name].parameters_for({})
    values = {n: p.default for n, p in declared.items() if not (p.is_nuisance or p.fixed)} | NOISE | {"bias": 0}
    table = ma.simulate(name, "rebound", values).table.drop(columns="felt", errors="ignore")
    table["response"] = table["response"].mask(table["trial"] % 3 == 0)
    others = {n: value * (1 if declared[n].unit == "none" else abs(factor)) for n, value in values.items()}
    first, second = ma.fit(table, name, fix=values).fits, ma.fit(scaled(table, factor), name, fix=others).fits
    jacobian = second["n_observed"][0] * np.log(abs(factor))
    assert second["log_likelihood"][0] + jacobian == pytest.approx(first["log_likelihood"][0], abs=1e-6)
