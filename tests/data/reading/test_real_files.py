"""Published files, against the counts that their descriptions give."""

import shlex

import pandas as pd
import pytest
from data.reading.test_kinds import answered

from motoradapt.data.reading.pipeline import read

SAVINGS = "--column response=theta --column break_before=Wait --sign aligned"
RELEARNING = "--column perturbation=ri --column clamp_error=ri --column target=ti --column break_after=breaks"
CYCLES = "--clamp-when cycle=11:50 --clamp-size 45 --no-feedback-when cycle=51 "
CYCLES += "--break-when cycle=11 --break-when cycle=31 --break-when cycle=51"
AIMING = "--column response=diff_angle --column perturbation=manipulation_angle"
SIZES = "--column response=Handdeg --column clamp_error=ri --clamp-when CN=11:40 --column target=ti"
# People, trials each, missing, clamp, without feedback, and the sign. None is a count that no description gives.
FILES = {
    "rebound/active_reaches.csv --clamp-when distortion=": (32, 288, 92, 48 * 32, 0, "opposite"),
    "rebound/pause_reaches.csv --clamp-when distortion=": (32, 320, 240, 48 * 32, 0, "opposite"),
    "reach/tworatedata.rda --clamp-when schedule=": (17, 164, 110, None, 0, "opposite"),
    "switching/variation_reaches.csv --clamp-when distortion=360": (32, 480, 463, 72 * 32, 0, "opposite"),
    "savings/washout_tidy.csv": (20, 230, None, 0, 0, "same"),
    f"savings/Exp_1_2_data.mat --variable Exp_1_data {SAVINGS}": (20, 1300, 209, 0, None, "aligned"),
    f"savings/Exp_1_2_data.mat --variable Exp_2_data {SAVINGS}": (20, 1300, None, 0, None, "aligned"),
    f"savings/Exp_4_data.mat {SAVINGS}": (25, 868, None, 0, None, "aligned"),
    f"relearning/Exp1.mat {RELEARNING} --clamp-when clampi=1": (24, 720, None, 0, 4800, "opposite"),
    f"relearning/Exp2_test.mat {RELEARNING} --clamp-when clampi=1": (16, 1200, None, 14256, 1920, "opposite"),
    "staircase/dataForBayesianAnalysisEEG-VM.mat --column response=aimingError": (60, 900, 528, 0, 16500, "opposite"),
    f"aiming/confidence-EXP1_IMV.csv {AIMING} --no-feedback-when endpoint_feedback=0": (
        *(18, 360, None, 0, 48 * 18, "opposite"),
    ),
    f"clamp-sizes/morehead_clampsizes.csv {SIZES}": (90, None, None, None, None, "opposite"),
    "task-outcome/switch_tidy.csv": (24, 220, None, 200 * 24, None, "same"),
    "task-outcome/e1_cycles.csv": (48, 110, None, None, None, "same"),
    f"clamp/data_reaching.xlsx {CYCLES}": (72, 51, None, 40 * 72, 72, "same"),
}


@pytest.mark.parametrize("arguments", FILES, ids=[arguments.split()[0] for arguments in FILES])
def test_counts_and_sign(arguments, real_data, command, tmp_path):
    name, *options = shlex.split(arguments)
    status, printed = command("convert", real_data / name, *options, "--out", tmp_path / "a.csv")
    assert status == 0, printed
    table = pd.read_csv(tmp_path / "a.csv", dtype={"participant": str})
    people, kinds = table["participant"].nunique(), table["feedback"].value_counts()
    found = (people, len(table) / people, table["response"].isna().sum(), kinds.get("clamp", 0), kinds.get("none", 0))
    *counts, sign = FILES[arguments]
    assert [None if count is None else seen for count, seen in zip(counts, found, strict=True)] == counts
    assert f"Sign: {sign}" in printed
    assert (table["response"] * (table["perturbation"] + table["clamp_error"])).mean() > 0
    assert command("convert", tmp_path / "a.csv", "--out", tmp_path / "b.csv")[0] == 0
    assert (tmp_path / "b.csv").read_bytes() == (tmp_path / "a.csv").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ("rebound/active_reaches.csv", "--clamp-when distortion="),
        ("switching/variation_reaches.csv", "--clamp-when distortion=360"),
        ("savings/Exp_1_2_data.mat", "Exp_1_data, Exp_2_data"),
        ("savings/Exp_1_2_data.mat --variable Exp_1_data --column response=theta", "--column break_before=Wait"),
        ("savings/Exp_4_data.mat --column response=theta", "--sign aligned"),
        (f"aiming/confidence-EXP1_IMV.csv {AIMING}", "--no-feedback-when online_feedback=0"),
        ("force-channel/FC_BeFC_AllExpData_ND.mat --variable FC", "motoradapt measure"),
    ],
)
def test_refusals(arguments, remedy, real_data, command, tmp_path):
    name, *options = arguments.split()
    status, printed = command("convert", real_data / name, *options, "--out", tmp_path / "a.csv")
    assert (status, remedy in printed) == (2, True)


def test_a_selection_matches_the_table_derived_from_it(real_data):
    options = {"column": {"response": "theta", "break_before": "Wait"}, "sign": "aligned", "select": "TN=191:420"}
    ours = read(real_data / "savings/Exp_1_2_data.mat", variable="Exp_1_data", **options).table
    theirs = pd.read_csv(real_data / "savings/washout_tidy.csv").drop(columns=["participant", "phase"])
    pd.testing.assert_frame_equal(ours[theirs.columns], theirs, atol=1e-4)


def test_generalization_probes(real_data):
    table = read(real_data / "savings/Exp_4_data.mat", column={"response": "theta"}, sign="aligned").table
    probes = table[table["trial"].between(461, 754) & (table["feedback"] == "none")]
    means = probes.groupby(probes["target"].abs())["response"].mean()
    assert means[[0, 15, 45, 90, 135]].round(1).tolist() == [23.2, 15.7, 10.4, 5.2, 6.2]


RI, TI = {"column": {"perturbation": "ri"}}, {"column": {"target": "ti"}}
# What is given at first, the answers about kinds of trial, and the counts of clamps and of trials without feedback.
ANSWERED = {
    "rebound/active_reaches.csv": ({}, [{"clamp_when": ["distortion="]}], (48 * 32, 0)),
    "relearning/Exp1.mat": ({}, [RI, TI], (0, 4800)),
    "aiming/confidence-EXP1_IMV.csv": (
        {"column": {"response": "diff_angle"}},
        [{"column": {"perturbation": "manipulation_angle"}}, {"no_feedback_when": ["online_feedback=0"]}],
        (0, 48 * 18),
    ),
    "clamp-sizes/morehead_clampsizes.csv": (
        {"column": {"response": "Handdeg"}},
        [RI, {"clamp_when": ["ri!=0"], "column": {"clamp_error": "ri"}}, TI],
        (80 * 240, 4320),
    ),
}


@pytest.mark.parametrize("name", ANSWERED)
def test_answers_lead_to_the_kinds_of_trial(name, real_data):
    given, picks, counts = ANSWERED[name]
    kinds = answered(real_data / name, *picks, **given).table["feedback"]
    assert ((kinds == "clamp").sum(), (kinds == "none").sum()) == counts
