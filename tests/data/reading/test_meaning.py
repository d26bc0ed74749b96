"""Kinds of trial, sign and scale."""

import numpy as np
import pandas as pd
import pytest
from data.reading.studies import person, refusal, same, study, wide
from hypothesis import given
from hypothesis import strategies as st

from motoradapt.data.reading.pipeline import read

pytestmark = pytest.mark.usefixtures("in_shell")

TABLE = study()
BALANCED = study("abcdef", [1, -1] * 3)


def lab(table, factor=1):
    """Without the columns that make it a finished trial table, whose sign is presumed."""
    return table.drop(columns="clamp_error").assign(perturbation=table["perturbation"] * factor)


def test_a_blank_perturbation_is_ambiguous():
    message = refusal(wide(TABLE))
    assert "row 51, column 'rotation' is blank" in message
    assert "--clamp-when rotation=" in message
    same(read(wide(TABLE), zero_when="rotation="), TABLE.assign(feedback="normal"))
    same(read(wide(TABLE), no_feedback_when="rotation="), TABLE.replace("clamp", "none"))


@pytest.mark.parametrize("code", [360, 999, -9999])
def test_a_code_is_not_an_angle(code):
    coded = wide(TABLE).fillna(code)
    assert f"--clamp-when rotation={code}" in refusal(coded)
    assert "looks like a code" in refusal(coded, wrap=True, sign="opposite")
    same(read(coded, clamp_when={"rotation": code}), TABLE)


def test_a_code_for_a_missing_response():
    coded = TABLE.assign(response=TABLE["response"].mask(TABLE.index == 7, -999))
    assert "--exclude-when response=-999" in refusal(coded)
    same(read(coded, exclude_when="response=-999"), coded.replace(-999, np.nan))


def test_conditions():
    coded = lab(TABLE).drop(columns="feedback").assign(kind=np.where(TABLE["feedback"] == "clamp", " EC", "field"))
    for condition in ("kind=ec", "KIND!=field", "trial=51:60", {"trial": range(51, 61)}):
        same(read(coded, clamp_when=condition), TABLE)
    assert "Did you mean 'EC'?" in refusal(coded, clamp_when="kind=ECC")
    assert "No row matches --clamp-when trial=99" in str(read(coded, clamp_when="trial=99", ignore="kind"))
    assert "--clamp-when takes COLUMN=VALUE" in refusal(coded, clamp_when="kind")


def test_columns_of_flags_are_not_ignored():
    flags = lab(TABLE).drop(columns="feedback")
    same(read(flags.assign(Clamp=TABLE["feedback"] == "clamp")), TABLE)
    for name in ("show_cursor", "feedback"):
        same(read(flags.assign(**{name: (TABLE["feedback"] != "clamp") * 1})), TABLE.replace("clamp", "none"))
    assert "--clamp-when clamp=2" in refusal(flags.assign(clamp=(TABLE["feedback"] == "clamp") * 2))


def test_a_visual_clamp():
    shown = np.tile(np.repeat([0.0, 15.0], [10, 50]), 3)
    table = TABLE.assign(perturbation=shown, clamp_error=shown, feedback=np.where(shown, "clamp", "normal"))
    frame = table[["participant", "response"]].assign(ri=-shown, c=(shown > 0) * 1)
    assert "--column clamp_error=ri" in refusal(frame, column="perturbation=ri", clamp_when="c=1")
    same(read(frame, column="perturbation,clamp_error=ri", clamp_when="c=1"), table)
    same(read(frame, clamp_size=15, clamp_when="c=1"), table.assign(perturbation=0.0))
    assert "ri!=0" in refusal(frame, column="clamp_error=ri")


def test_breaks():
    marked = TABLE.assign(wait=TABLE["trial"].map({20: 1, 60: 2}).fillna(0))

    def trials(**options):
        table = read(marked, **options).table
        return table["trial"][table["break_before"]].tolist()

    assert trials(column="break_before=wait") == [20, 60] * 3
    assert trials(column="break_after=wait") == [21] * 3
    assert trials(break_when="wait=2") == [60] * 3


@given(st.integers(0, 10**6), st.sampled_from([1, -1]), st.sampled_from([0.001, 1, 1000]))
def test_the_data_decide_the_sign_despite_find_outliers(seed, factor, unit):
    table, random = BALANCED.copy(), np.random.default_rng(seed)
    wild = np.arange(0, 360, 60).repeat(2) + random.integers(0, 60, 12)
    table.loc[wild, "response"] = random.choice([-170, 170], 12)
    table[["response", "perturbation"]] *= unit
    data = read(lab(table, factor))
    assert data.options.sign == ("same" if factor == 1 else "opposite")
    same(data, table)


@pytest.mark.parametrize("directions", [[1, -1] * 3, [1] * 11 + [-1] * 3, [-1] * 13 + [1]])
def test_responses_that_were_flipped_already(directions):
    table = study([f"p{i}" for i in range(len(directions))])
    flipped = lab(table, np.repeat(directions, 60))
    assert "--sign aligned" in refusal(flipped)
    same(read(flipped, sign="aligned"), table)


def test_a_direction_that_the_file_does_not_show():
    assert "counterbalanced" in refusal(lab(BALANCED).assign(perturbation=BALANCED["perturbation"].abs()))


def test_files_that_differ_in_sign(tmp_path):
    lab(study("abcdefghijklmn")).to_csv(tmp_path / "ours.csv")
    lab(study("xyz", [-1] * 3), -1).to_csv(tmp_path / "theirs.csv")
    assert "files differ in sign" in refusal(tmp_path / "*.csv")


def test_hopeless_participants_do_not_stop_the_rest():
    hopeless = [person("blank").assign(response=np.nan), person("stuck").assign(response=0.1), person("idle", rate=0)]
    table = pd.concat([TABLE, *hopeless, person("control", direction=0), person("brief").iloc[:1]])
    same(read(lab(table, -1), accept="unequal lengths"), table)


def test_no_learning_decides_nothing():
    idle = study(rate=0)
    assert "too little learning" in refusal(lab(idle))
    same(read(idle), idle)
    same(read(lab(idle, -1), sign="opposite"), idle)


def test_a_sign_against_the_data():
    assert ": --sign same" in refusal(TABLE, sign="opposite")
    data = read(TABLE, sign="opposite", as_is=True)
    assert data.table["perturbation"].min() == -30
    assert "Check --sign" in str(data)


@pytest.mark.parametrize("factor", [1, -1])
@pytest.mark.parametrize("shape", ["abrupt", "gradual"])
def test_errors(factor, shape):
    ramp = np.concatenate([np.zeros(10), np.linspace(0, 30, 50)])
    table = BALANCED if shape == "abrupt" else study(perturbation=ramp, feedback=["normal"] * 60)
    errors = lab(table, factor).assign(response=table["perturbation"] - table["response"])
    for data in (read(errors.rename(columns={"response": "error"})), read(errors, errors=True)):
        same(data, table)
        assert data.recorded_errors


def test_hand_directions_are_not_errors():
    assert "--column response=error" in refusal(TABLE.rename(columns={"response": "error"}))


def test_radians_against_degrees():
    for column in ("response", "perturbation"):
        mixed = TABLE.assign(**{column: np.radians(TABLE[column])})
        assert f"--radians {column}" in refusal(mixed)
        assert "another scale" in refusal(mixed, sign="same")
        same(read(mixed, radians=column), TABLE)
        same(read(mixed, other_units=True), mixed)


@pytest.mark.parametrize("factor", [0.01, 0.1, 10, 100])
def test_metric_units_that_differ(factor):
    assert "another scale" in refusal(TABLE.assign(response=TABLE["response"] * factor))


@pytest.mark.parametrize("rate", [0.01, 0.05, 0.9])
def test_slow_and_quick_learners_are_on_scale(rate):
    same(read(study(rate=rate)), study(rate=rate))


def test_a_field_against_an_adaptation_index():
    index = TABLE.assign(response=TABLE["response"] / 30, perturbation=TABLE["perturbation"] / 30)
    field = index.assign(perturbation=index["perturbation"] * 15)
    assert "--perturbation-scale 1/15" in refusal(field)
    same(read(field, perturbation_scale="1/15"), index)


def test_angles_from_0_to_360():
    for column in ("response", "perturbation"):
        turned = BALANCED.assign(**{column: BALANCED[column] % 360})
        assert "--wrap" in refusal(turned)
        same(read(turned, wrap=True), BALANCED)


def test_nothing_to_fit():
    assert "blank or excluded on every trial" in refusal(TABLE.assign(response=np.nan))
    assert "nothing drives learning" in refusal(TABLE.assign(perturbation=0))
    assert "nothing drives learning" in refusal(TABLE.assign(feedback="none"))


def test_a_rebound_seen_only_in_channel_trials():
    field = np.repeat([0.0, 1.0, -1.0, 0.0], [60, 130, 15, 100])
    channel = (np.arange(305) % 6 == 0) | (np.arange(305) >= 205)
    states, forces = np.zeros(2), []
    for size, clamped in zip(field, channel, strict=True):
        forces.append(states.sum())
        states = states * [0.92, 0.996] + np.array([0.03, 0.004]) * (size - states.sum()) * (not clamped)
    noise = np.random.default_rng(0).normal(0, 0.05, 305)
    frame = pd.DataFrame({"field": field, "response": np.where(channel, forces + noise, np.nan), "channel": channel})
    assert read(frame).options.sign == "same"
    assert read(frame.assign(field=-field)).options.sign == "opposite"
    assert "--perturbation-scale 1/6" in refusal(frame.assign(field=6 * field))


def test_a_quick_learner_of_random_perturbations_is_on_scale():
    table = study(rate=0.8, perturbation=np.random.default_rng(0).choice([-15.0, 0.0, 15.0], 60))
    same(read(lab(table)), table)


def test_radians_under_a_small_clamp():
    frame = TABLE.assign(
        feedback="clamp", clamp_error=TABLE["perturbation"] / 6, response=np.radians(TABLE["response"])
    )
    assert "--radians response" in refusal(frame)


@pytest.mark.parametrize("unit", [1, 1 / 30])
def test_slow_simulated_learners_read_back(unit):
    table = study(rate=0.01, noise=0).query("trial <= 15").assign(simulated=True)
    table[["response", "perturbation"]] *= unit
    same(read(table), table)


@pytest.mark.parametrize(
    ("name", "unit"), [("hand_mm", "mm"), ("Deviation (cm)", "cm"), ("x [m]", "m"), ("aim_m", ""), ("Hand (deg)", "")]
)
def test_a_length_in_a_columns_name_is_known_to_be_no_angle(name, unit):
    assert read(TABLE.rename(columns={"response": name}), column={"response": name}).named_unit == unit
