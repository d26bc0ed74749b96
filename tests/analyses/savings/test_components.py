"""Explicit and implicit measures, on simulated people whose two processes are known."""

import numpy as np
import pandas as pd
import pytest

import motoradapt as ma

NAMES = ["explicit", "implicit_subtraction", "implicit_exclusion"]
TWICE = np.repeat([0.0, 30, 0, 30], [20, 60, 120, 30])
FIRST, SECOND = 20, 200


def people(sizes=TWICE, withheld=(), reported=None, rates=(0.2, 0.2), noise=0.0, count=8, forgetting=0.05):
    """Counterbalanced, with a bias in the reach and another in the report. Rows are counted from 0."""
    rows = []
    for i in range(count):
        random, sign, explicit, implicit = np.random.default_rng(i), (-1) ** i, 0.0, 0.0
        for n, size in enumerate(sizes):
            aiming, rate = n not in withheld, rates[n >= SECOND] * (1 + i / 20)
            hand = aiming * explicit + implicit + random.normal(0, noise)
            aim = sign * (explicit + random.normal(0, noise)) - 1
            aim = aim if aiming and (reported is None or n in reported) else np.nan
            shown = (sign * size, "normal" if aiming else "none", 0.0)
            rows.append((f"p{i}", n + 1, *shown, sign * hand + 3, aim, int(aiming), explicit, implicit))
            error = (size - hand) * aiming
            explicit, implicit = 0.9 * explicit + rate * error, (1 - forgetting) * implicit + 0.05 * error
    columns = "participant trial perturbation feedback clamp_error response aim aiming true_explicit true_implicit"
    return pd.DataFrame(rows, columns=columns.split()).assign(simulated=True)


def truth(table, name, rows):
    return table[f"true_{name}"].to_numpy().reshape(table["participant"].nunique(), -1)[:, rows].mean(axis=1)


def test_each_measure_is_the_process_on_its_trials():
    probes = [23, 27, 72, 76, 203, 208]
    table = people(withheld=probes, reported=[*range(0, 200, 2), *range(200, 230, 4)], rates=(0.2, 0.5))
    found = ma.savings(table, no_models=True).measures
    expected = {
        "explicit": truth(table, "explicit", [70, 74, 78]),
        "implicit_subtraction": truth(table, "implicit", [70, 74, 78]),
        "implicit_exclusion": truth(table, "implicit", [72, 76]),
        "savings_explicit": truth(table, "explicit", [204]) - truth(table, "explicit", [24]),
        "savings_implicit_subtraction": truth(table, "implicit", [204]) - truth(table, "implicit", [24]),
        "savings_implicit_exclusion": truth(table, "implicit", [203]) - truth(table, "implicit", [23]),
        "late_learning": sum(truth(table, name, [70, 71, 73, 74, 75, 77, 78, 79]) for name in ("explicit", "implicit")),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, atol=1e-9, err_msg=name)


def test_exclusion_after_training_ends_with_the_first_feedback():
    table = people(TWICE[:100], withheld=range(80, 100)).drop(columns="aim")
    found = ma.savings(table).measures
    assert [name for name in NAMES if name in found] == ["implicit_exclusion"]
    np.testing.assert_allclose(found["implicit_exclusion"], truth(table, "implicit", [80, 81, 82]))
    found = ma.savings(table.assign(feedback="normal")).measures
    np.testing.assert_allclose(found["implicit_exclusion"], truth(table, "implicit", [80]))


def test_a_faster_aim_is_found_and_reported(tmp_path):
    table = people(rates=(0.1, 0.4), noise=1.5, count=12)
    table.loc[75, "aim"] = 170
    found = ma.savings(table, no_models=True)
    tests = found.tests.set_index("measure")
    assert tests.loc["savings_explicit", "lower"] > 0 > tests.loc["savings_implicit_subtraction", "upper"]
    np.testing.assert_allclose(found.measures["explicit"], truth(table, "explicit", slice(70, 80)), atol=2)
    found.save(tmp_path / "out")
    assert "savings_explicit" in pd.read_csv(tmp_path / "out/measures.csv")
    assert "Savings in explicit learning" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_a_smaller_second_exposure_is_scaled():
    table = people(np.repeat([0.0, 30, 0, 15], [20, 60, 120, 30]))
    found = ma.savings(table, no_models=True).measures
    np.testing.assert_allclose(found[["savings_explicit", "savings_implicit_subtraction"]], 0, atol=0.05)


def test_implicit_learning_that_an_aim_hides_is_no_savings():
    table = people(np.repeat([0.0, 30, 0, 30], [20, 60, 30, 30]), rates=(0.5, 0.5), noise=1, forgetting=0.002)
    found = ma.savings(table, no_models=True)
    tests = found.tests.set_index("measure").loc[["savings_explicit", "savings_implicit_subtraction"]]
    assert (tests["mean"].abs() > 3).all()
    assert tests["p_t"].isna().all()
    assert any("savings_implicit_subtraction is partly retention" in note for note in found.notes)


@pytest.mark.parametrize("aiming", ["words", "a flag", "never"])
def test_a_namesake_changes_no_measure(aiming):
    table = people(noise=1.5).drop(columns=["aim", "aiming"])
    column = {"words": "left", "a flag": np.sign(table["trial"] % 5), "never": 0}[aiming]
    plain, found = (ma.savings(t, no_models=True).measures for t in (table, table.assign(aim="x", aiming=column)))
    pd.testing.assert_frame_equal(found[plain.columns], plain)
    assert "explicit" not in found
    assert ("implicit_exclusion" in found) == (aiming == "a flag")
