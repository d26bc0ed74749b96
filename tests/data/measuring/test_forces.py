import numpy as np
import pandas as pd
import pytest
from data.measuring.reaches import reach, session
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import loadmat

from motoradapt.base.errors import InputError
from motoradapt.data.measuring.pipeline import measure

pytestmark = pytest.mark.usefixtures("in_shell")

FIELD = {"field": "15Ns/m", "length_unit": "cm", "angle_unit": "degrees"}


@given(st.floats(0, 360), st.floats(0.05, 1.2), st.booleans(), st.booleans())
def test_similarity_is_the_share_of_the_field_in_any_direction(target, share, differentiate, has_target):
    samples = reach(target, force=share).drop(columns=[] if has_target else "target")
    table = measure(samples, differentiate=differentiate, **FIELD).table
    assert table["response"][0] == pytest.approx(share, rel=1e-4 if differentiate else 1e-9)
    assert table["feedback"][0] == "clamp"


@pytest.mark.parametrize(
    ("field", "expected"),
    [("0.15 N·s/cm", 0.5), ("15 N/(m/s)", 0.5), ("0.015N.s/mm", 0.5), ("-15Ns/m", -0.5), ("30Ns/m", 0.25)],
)
def test_the_field_in_its_spellings(field, expected):
    assert measure(reach(force=0.5), field=field, length_unit="cm").table["response"][0] == pytest.approx(expected)


def test_one_force_column_on_the_way_out_and_back():
    samples = session(reach(90, force=0.5), reach(270, force=0.5)).drop(columns="fy").rename(columns={"fx": "Force"})
    with pytest.raises(InputError, match="--column force_x=Force"):
        measure(samples, **FIELD)
    assert list(measure(samples, column="force_x=Force", **FIELD).table["response"]) == pytest.approx([0.5, 0.5])
    assert list(measure(samples, column="force=Force", **FIELD).table["response"]) == pytest.approx([0.5, -0.5])


def test_baseline_force_is_removed_by_person_and_direction_at_peak_speed():
    def trial(person, target, share, habit, wait):
        samples = reach(target, force=share + habit, time=np.arange(-wait, 200) * 0.005, participant=person)
        return samples.assign(fx=samples["fx"] + 0.3)

    plan = [(90, 0, 0.1), (0, 0, -0.2), (90, 0.6, 0.1), (0, 0.7, -0.2), (180, 0.8, 0)]
    people = [
        session(*(trial(person, t, share, habit * size, 9 * k) for k, (t, share, habit) in enumerate(plan)))
        for person, size in (("a", 1), ("b", 2))
    ]
    table = measure(pd.concat(people), baseline_force="1-2", **FIELD).table
    assert list(table["response"]) == pytest.approx([0, 0, 0.6, 0.7, np.nan] * 2, abs=1e-6, nan_ok=True)
    assert table["missing_reason"][4] == "no baseline channel trial in this direction"


def test_trials_and_ids_are_those_of_the_file():
    own = session(*(reach(force=share) for share in (0.9, 0.1, 0.3, 0.7)))
    samples = pd.concat(own.assign(participant=name) for name in ("1.1", "1.10"))
    options = {"drop_when": ["trial==1", "participant==1.1"], "baseline_force": "2-2", "clamp_when": "trial=2:3"}
    table = measure(samples, **options, **FIELD).table
    assert list(table["participant"]) == ["1.10"] * 3
    assert list(table["response"]) == pytest.approx([0, 0.2, np.nan], abs=1e-6, nan_ok=True)
    days = pd.concat(own.assign(session=day) for day in (1, 2))
    assert list(measure(days, clamp_when="trial=4", **FIELD).table["feedback"] == "clamp") == [0, 0, 0, 1] * 2


def test_only_channel_trials_have_a_similarity():
    samples = session(reach(force=1, kind="field", perturbation=15), reach(force=0.4, kind="probe", perturbation=15))
    with pytest.raises(InputError, match="--clamp-when"):
        measure(samples, **FIELD)
    table = measure(samples, clamp_when="kind=probe", **FIELD).table
    assert list(table["response"]) == pytest.approx([np.nan, 0.4], nan_ok=True)
    assert table["missing_reason"][0] == "not a channel trial"
    assert list(table["perturbation"]) == [1, 1]
    errors = measure(samples, clamp_when="kind=probe", measure="displacement").table
    assert list(errors["error"].isna()) == [False, True]


def test_free_movements_are_not_taken_for_channel_trials():
    samples = session(reach(force=0.5), reach(force=1, bow=3), reach(turn=180, force=1))
    with pytest.raises(InputError, match="too crooked"):
        measure(samples, angles="right-ccw", **FIELD)
    table = measure(samples, angles="right-ccw", all_clamp=True, **FIELD).table
    assert list(table["missing_reason"][1:]) == ["the movement does not follow the channel"] * 2


def test_a_failed_force_sensor_is_no_zero():
    good = reach(force=0.5)
    lost = good["fx"].mask(good["time"] > 0.45)
    table = measure(
        session(good, good.assign(fx=0, fy=0), good.assign(fx=np.nan, fy=np.nan), good.assign(fx=lost)), **FIELD
    ).table
    assert list(table["missing_reason"][1:]) == [
        "the force never changes",
        "no force recorded",
        "gap in the force samples",
    ]


def test_the_movement_window_leaves_out_what_follows():
    out = reach(force=0.5)
    back = reach(270, force=0, start=(0, 10)).assign(target=90)
    samples = session(out, back.assign(time=back["time"] + 1)).assign(trial=1)
    assert measure(samples, **FIELD).table["response"][0] == pytest.approx(0.25)
    assert measure(samples, window="movement", **FIELD).table["response"][0] == pytest.approx(0.5)


def test_published_channel_trials(real_data):
    path = real_data / "force-channel" / "FC_BeFC_AllExpData_ND.mat"
    table = measure(path, variable="FC", field="0.06Ns/cm", length_unit="cm").table
    found = table["response"].to_numpy().reshape(10, 45)
    assert found[0, [0, 5, 29, 44]] == pytest.approx([0.010653, -0.064002, 0.645342, 0.100177], abs=1e-6)
    assert found.mean(axis=0)[[0, 5, 29, 44]] == pytest.approx([0.031, 0.180, 0.810, 0.008], abs=5e-4)
    direct = [np.linalg.lstsq(0.06 * t["VelY"].T, t["Force"].T)[0].item() for t in loadmat(path)["FC"].flat]
    assert found.ravel() == pytest.approx(direct, abs=1e-12)
    with pytest.raises(InputError, match="too crooked"):
        measure(path, variable="BeFC", field="0.06Ns/cm", length_unit="cm")
    with pytest.raises(InputError, match="--variable BeFC"):
        measure(path, field="0.06Ns/cm", length_unit="cm")
