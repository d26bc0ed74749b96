"""Mean curves of groups whose experiments differed."""

import numpy as np
import pandas as pd
import pytest

import motoradapt as ma

TRIALS = pd.DataFrame({"perturbation": [0] * 16 + [30] * 48 + [0] * 16})
RESTING = TRIALS.assign(break_before=TRIALS.index == 40)
DESIGNS = {
    "breaks": RESTING,
    "length": TRIALS[:60],
    "targets": TRIALS.assign(target=[0, 90] * 40),
    "named targets": RESTING.assign(target=["left", "right"] * 40),
    "clamp": pd.DataFrame({"feedback": "clamp", "clamp_error": TRIALS["perturbation"] / 10}),
}


def group(name, trials, seed):
    truth = {"a": 0.95, "b": 0.2, "sd_output": 1} | ({"break_length": 20} if "break_before" in trials else {})
    table = ma.simulate("single-state", trials, truth, 3, seed).table
    return table.assign(participant=name + table["participant"], group=name)


@pytest.mark.parametrize("design", DESIGNS)
def test_each_group_gets_the_fit_that_it_would_get_alone(design):
    groups = [group("A", TRIALS, 0), group("B", DESIGNS[design], 1)]
    options = {"group_mean": True, "jobs": 1}
    result = ma.fit(pd.concat(groups), ["single-state", "local-mean"], contrast="group", replicates=40, **options)
    together = result.fits.query("model == 'single-state'")[["a", "b"]].to_numpy()
    for own, table in zip(together, groups, strict=True):
        alone = ma.fit(table, "single-state", **options).fits.iloc[0]
        assert own.tolist() == pytest.approx([alone.a, alone.b], abs=1e-4)
    assert np.isfinite(result.comparison["left_out_mse"]).all()
    assert np.isfinite(result.contrasts.query("parameter == 'b'")["p"]).all()


def test_a_group_keeps_its_breaks_although_the_people_of_another_rested_when_they_liked():
    ragged = group("B", RESTING, 1)
    ragged["break_before"] |= (ragged["participant"] == "Bp1") & (ragged["trial"] == 30)
    result = ma.fit(pd.concat([group("A", RESTING, 0), ragged]), "single-state", group_mean=True, jobs=1)
    assert result.fits["break_length"][0] == pytest.approx(20, rel=0.15)
    assert any("rested at different trials in B" in note for note in result.notes)
