"""Reported aims, felt hands and withheld aims, on simulated people and on two published studies."""

import shlex

import numpy as np
import pandas as pd
import pytest
from data.reading.experimenter import answer_until_right
from data.reading.reporters import TRIALS, reporters
from data.reading.studies import refusal, saved, wide
from data.reading.test_openmotor import openmotor

from motoradapt.base.angles import wrapped
from motoradapt.base.errors import InputError
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.pipeline import read, read_data
from motoradapt.inference.fitting.run import read_for_fitting
from motoradapt.inference.options import EstimationOptions

pytestmark = pytest.mark.usefixtures("in_shell")
PLAIN, BALANCED = reporters(), reporters(balanced=True)
PROBES = TRIALS[(TRIALS > 24) & (TRIALS % 8 == 0)]
PROBED = reporters(withheld=PROBES, dark=PROBES)
TRIAL, TARGET = PLAIN["trial"], PLAIN["trial"] * 3 % 8 * 45
TURN = np.sign(BALANCED.groupby("participant")["perturbation"].transform("sum"))
ASKED = TRIAL % 4 == 0
SOME = PLAIN.assign(aim=PLAIN["aim"].where(ASKED))
BOTH = {"aim": "aim", "felt": "felt"}


def agree(found, right, columns=("response", "aim", "felt", "aiming")):
    for name in columns:
        np.testing.assert_allclose(found[name].astype(float), right[name], atol=1e-9, err_msg=name)


def test_roles_by_name_and_by_option():
    data = read(PROBED.rename(columns={"aim": "Reported Aim (deg)", "felt": "Felt"}))
    agree(data.table, PROBED)
    assert "aim from 'Reported Aim (deg)', felt from 'Felt', aiming from 'aiming'" in data.notes[0]
    assert "Aims:         648 reported" in repr(data)
    assert "Aim withheld: 72 trials" in repr(data)
    other = PROBED.rename(columns={"aim": "ziel", "aiming": "frei"}).assign(
        aim="x", frei=lambda t: np.where(t["frei"], "yes", "no")
    )
    table = read(other, column={"aim": "ziel", "aiming": "frei"}).table
    agree(table, PROBED)
    assert set(table["aim_in_file"]) == {"x"}
    assert read(PLAIN, column={"aim": ""}).reports == ["felt", "aiming"]
    assert "aim" not in read(PLAIN.rename(columns={"aim": "aim_report"}).assign(reported_aim=PLAIN["aim"])).table


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "design",
    [
        {"landmarks": True, "sizes": np.repeat([0.0, 45, 0], [20, 60, 60]), "balanced": True},
        {"landmarks": True, "rate": 0.1},
        {"withheld": PROBES},
        {"withheld": range(101, 121)},
        {"withheld": range(101, 121), "dark": range(101, 121), "count": 1},
        {"withheld": (*range(51, 61), *range(91, 101)), "count": 12},
    ],
)
def test_right_readings_pass(design, seed):
    right = reporters(seed=seed, **design)
    lab = right.drop(columns=["aiming", "clamp_error"]).assign(told=np.where(right["aiming"], "free", "straight"))
    data = read(lab, column=BOTH, derive={"aiming": "told=='free'"})
    agree(data.table, right)
    assert (data.table["feedback"] == right["feedback"]).all()


ROLES = ["aim", "felt", "aiming"]
# The table, the options at first, and the right table.
CASES = {
    "the other sign": (PLAIN.assign(aim=-PLAIN["aim"]), {}, PLAIN),
    "felt with the other sign": (PLAIN.assign(felt=-PLAIN["felt"]), {}, PLAIN),
    "a shift": (PLAIN.assign(felt=PLAIN["felt"] - PLAIN["response"]), {}, PLAIN),
    "only aims flipped": (BALANCED.assign(aim=BALANCED["aim"] * TURN), {}, BALANCED),
    "only hands flipped": (
        BALANCED.assign(response=BALANCED["response"] * TURN, felt=BALANCED["felt"] * TURN),
        {"sign": "aligned"},
        BALANCED.assign(**{n: BALANCED[n] * TURN for n in ("response", "aim", "felt")}),
    ),
    "errors of the cursor": (
        PLAIN.assign(error=PLAIN["perturbation"] - PLAIN["response"], aim=-PLAIN["aim"]).drop(columns="response"),
        {},
        PLAIN,
    ),
    "in the room": (PLAIN.assign(aim=(PLAIN["aim"] + TARGET) % 360, target=TARGET), {}, PLAIN),
    "from the top": (PLAIN.assign(aim=PLAIN["aim"] + TARGET - 90, ort=TARGET), {}, PLAIN),
    "one target": (PLAIN.assign(felt=PLAIN["felt"] + 90), {}, PLAIN),
    "close targets": (
        PLAIN.assign(aim=PLAIN["aim"] + TRIAL % 3 * 15 - 15, target=TRIAL % 3 * 15 - 15),
        {},
        PLAIN,
    ),
    "only the hand in the room": (
        PLAIN.assign(response=PLAIN["response"] + TARGET, felt=PLAIN["felt"] + TARGET, target=TARGET),
        {"relative_to": "target", "wrap": True},
        PLAIN,
    ),
    "to 360": (PLAIN.assign(aim=PLAIN["aim"] % 360), {}, PLAIN),
    "radians": (PLAIN.assign(aim=np.radians(PLAIN["aim"])), {}, PLAIN),
    "only the hand in radians": (
        PLAIN.assign(response=np.radians(PLAIN["response"]), felt=np.radians(PLAIN["felt"])),
        {"radians": "response"},
        PLAIN,
    ),
    "numbered landmarks": (
        PLAIN.assign(aim=(PLAIN["aim"] / 5.625).round()),
        {},
        PLAIN.assign(aim=(PLAIN["aim"] / 5.625).round() * 5.625),
    ),
    "999": (SOME.fillna(999), {}, SOME),
    "-99": (SOME.fillna(-99), {}, SOME),
    "0": (SOME.fillna(0), {}, SOME),
    "0 at the end": (
        PLAIN.assign(aim=PLAIN["aim"] * (TRIAL < 100)),
        {},
        PLAIN.assign(aim=PLAIN["aim"].where(TRIAL < 100)),
    ),
    "0 for felt": (
        PLAIN.assign(felt=PLAIN["felt"] * ASKED),
        {},
        PLAIN.assign(felt=PLAIN["felt"].where(ASKED)),
    ),
    "a word": (SOME.astype({"aim": object}).fillna("skipped"), {}, SOME),
    "a filler in a formula": (
        PLAIN.assign(aim=PLAIN["aim"].where(TRIAL > 24, wrapped(270 - TARGET)), asked=TRIAL > 24),
        {},
        PLAIN.assign(aim=PLAIN["aim"].where(TRIAL > 24)),
    ),
    "1 for withheld": (PROBED.assign(aiming=1 - PROBED["aiming"]), {}, PROBED),
    "blank for withheld": (
        PROBED.assign(aiming=PROBED["aiming"].replace(0, np.nan)),
        {},
        PROBED,
    ),
    "blank for aiming": (PROBED.assign(aiming=PROBED["aiming"].replace(1, np.nan)), {}, PROBED),
    "aiming for reporting": (SOME.assign(aiming=ASKED * 1), {}, SOME),
}


@pytest.mark.parametrize("case", CASES)
def test_one_answer_gives_the_right_reports(case, tmp_path):
    table, options, right = CASES[case]
    options = options | {"column": {name: name for name in ROLES}}

    def judge(found, right):
        return np.allclose(found[["response", *ROLES]], right[["response", *ROLES]], atol=0.02, equal_nan=True)

    reached = answer_until_right(saved(table, tmp_path / "in.csv"), right, options, judge=judge)
    assert reached and reached.rounds == 1
    assert read(read(tmp_path / "in.csv", **reached.options).table).reports == ROLES


@pytest.mark.parametrize(
    "column",
    [
        np.where(TRIAL > 60, "left", "right"),
        (TRIAL > 60) * 2,
        TARGET + PLAIN["aim"],
        -PLAIN["aim"],
        PLAIN["response"],
        (TRIAL - 24).clip(0, 20),
    ],
)
@pytest.mark.parametrize("name", ["aim", "felt", "aiming"])
def test_a_namesake_is_left_as_it_stands(name, column):
    table = PLAIN.drop(columns=["aim", "felt", "aiming"])
    options = {"baseline": (1, 24), "exclude_when": "trial=30"}
    data = read(table.assign(**{name: column}), **options)
    assert data.table[name].tolist() == list(column)
    assert (data.reports, list(data.set_aside)) == ([], [name])
    agree(data.table, read(table, **options).table, ["response"])


def test_a_column_that_a_model_reads_is_left_as_it_stands():
    options = ReadOptions(baseline=(1, 24), exclude_when="trial=30")
    agree(read_data(PLAIN, options, lambda person: ["aim"]).table, PLAIN, ["aim"])


def test_only_a_model_that_would_use_a_namesake_is_refused():
    def for_fitting(table, model, **options):
        return read_for_fitting(table, model, EstimationOptions(**options), ReadOptions())

    assert for_fitting(PROBED, "competition").reports == ["aim", "felt", "aiming"]
    turned, angles = PLAIN.assign(aim=-PLAIN["aim"]), PLAIN.assign(aiming=PLAIN["aim"])
    assert "aim" not in for_fitting(turned, "two-rate").reports
    assert "aim" not in for_fitting(turned, "competition", response_only=True).reports
    with pytest.raises(InputError, match="--derive aim=-aim"):
        for_fitting(read(turned), "competition")
    with pytest.raises(InputError, match="not 1 or 0"):
        for_fitting(angles, "competition", response_only=True)


def test_frame_and_units_follow_the_responses():
    moved = {name: np.radians((PLAIN[name] + TARGET) % 360) for name in ("response", "aim", "felt")}
    lab = PLAIN.assign(**moved, ziel=np.radians(TARGET), perturbation=-PLAIN["perturbation"] / 2)
    data = read(lab, column=BOTH, relative_to="ziel", radians="response", wrap=True, perturbation_scale=2)
    agree(data.table, PLAIN, ["response", "aim", "felt", "perturbation"])
    errors = PLAIN.assign(error=PLAIN["perturbation"] - PLAIN["response"]).drop(columns="response")
    agree(read(errors, column=BOTH).table, PLAIN)


def test_trials_that_are_left_out():
    lab = PLAIN.assign(response=PLAIN["response"].mask(TRIAL == 40, 999), slow=TRIAL == 50, aim=PLAIN["aim"].round(-1))
    table = read(lab[TRIAL != 70], column=BOTH, exclude_when=["response=999", "slow=1"], select="trial!=60").table
    assert set(table["trial"][table["felt"].isna()]) == {40, 50, 60, 70}
    assert set(table["trial"][table["aim"].isna()]) == {50, 60, 70}
    assert (table["aiming"] == 1).all()
    back = pd.concat([PLAIN.assign(way="out"), PLAIN.assign(way="back", aim=180.0)]).sort_index(kind="stable")
    agree(read(back.drop(columns="trial"), column=BOTH, drop_when="way=='back'").table, PLAIN)


def test_a_zero_on_a_withheld_trial_is_no_report():
    agree(read(PROBED.fillna(0)).table, PROBED)


def test_aiming_from_a_schedule(tmp_path):
    plan = PROBED[PROBED["participant"] == "p1"][["trial", "perturbation", "feedback", "aiming"]]
    lab = PROBED[["participant", "trial", "response", "aim", "felt"]]
    path = saved(plan.rename(columns={"aiming": "frei"}), tmp_path / "plan.csv")
    agree(read(lab, schedule=path, column=BOTH | {"aiming": "frei"}).table, PROBED)


def test_each_report_has_its_own_baseline():
    lab = PLAIN.assign(response=PLAIN["response"] + 4, felt=PLAIN["felt"] - 3, aim=PLAIN["aim"].where(TRIAL > 24))
    lab.loc[5, "felt"] = 170
    data = read(lab, baseline=(1, 24))
    own = lab["felt"].where((TRIAL <= 24) & (lab.index != 5)).groupby(lab["participant"]).transform("mean")
    agree(data.table, lab.assign(felt=lab["felt"] - own), ["aim", "felt"])
    assert "'aim' has no values in trials 1-24, so nothing is subtracted from it." in data.notes


def test_cycles():
    right = reporters(withheld=range(101, 121), dark=range(101, 121))
    right["aim"] = right["aim"].where(TRIAL % 2 == 0)
    lab = right.assign(aim=right["aim"].mask(right.index == 49, -170))
    means = right.assign(aim=right["aim"].mask(right.index == 49)).groupby(right.index // 4).mean(numeric_only=True)
    agree(read(lab, cycle=4).table, means)
    mixed = reporters(withheld=PROBES)
    assert "with and without an aim" in refusal(mixed, cycle=4, column={"aiming": "aiming"})
    assert "with and without an aim" in read(mixed, cycle=4).set_aside["aiming"].text


def test_withheld_aims_that_nothing_marks_are_asked_about():
    right = reporters(withheld=range(101, 121))
    lab = right[["participant", "trial", "perturbation", "response"]].assign(told=right["aiming"] + 1)
    assert '--derive "aiming=not told==1"' in refusal(lab)
    data = read(lab, derive="aiming=not told==1")
    agree(data.table, right, ["aiming"])
    assert "120 are read as having normal feedback" in repr(data)


def test_a_second_wide_file(tmp_path):
    first = saved(wide(PLAIN), tmp_path / "reaches.csv")
    shifts = wide(PLAIN.assign(response=PLAIN["felt"] - PLAIN["response"]))
    shift = saved(shifts[shifts.columns[::-1]], tmp_path / "shift.csv")
    aims = saved(wide(SOME.assign(response=SOME["aim"])), tmp_path / "my aims.csv")
    table = read(first, join=[shift, aims], derive="felt=response+shift", column={"aim": "my_aims"}).table
    agree(table, SOME.assign(shift=PLAIN["felt"] - PLAIN["response"]), ["response", "aim", "felt", "shift"])
    for wrong, message in [
        (shifts.drop(columns="p2"), "lacks the participant 'p2'"),
        (shifts.assign(p3="lost"), "column 'p3': 'lost' is not a number"),
        (shifts.drop(index=7), "119 rows for 120"),
        (shifts.assign(rotation=shifts["rotation"].shift(1, fill_value=0)), "is '-30.0', but"),
    ]:
        assert message in refusal(first, join=saved(wrong, shift))


def test_second_files_with_numbered_trials(tmp_path):
    first = saved(wide(PLAIN).assign(trial=TRIALS), tmp_path / "reaches.csv")
    aims = wide(SOME.assign(response=SOME["aim"])).assign(trial=TRIALS).dropna()
    agree(read(first, join=saved(aims, tmp_path / "aim.csv")).table, SOME, ["aim"])
    assert "numbered otherwise" in refusal(
        first, join=saved(aims.assign(trial=aims["trial"] + 1), tmp_path / "aim.csv")
    )
    plan = saved(wide(PLAIN)[["rotation"]], tmp_path / "plan.csv")
    for name in ("response", "aim"):
        PLAIN.pivot(index="participant", columns="trial", values=name).add_prefix("t").to_csv(tmp_path / f"{name}.csv")
    agree(read(tmp_path / "response.csv", schedule=plan, join=tmp_path / "aim.csv").table, PLAIN, ["aim"])


def test_openmotor(tmp_path):
    passive, excluded = TRIAL == 30, TRIAL == 31
    cells = openmotor(PROBED).assign(
        fb_mode=lambda t: t["fb_mode"].where(PROBED["feedback"] == "normal", "none"),
        trial_kind=np.select([passive, TRIAL == 33], ["proprio_probe", "aim_report_only"], "reach"),
        excluded_by_authors=excluded,
        instr_strategy=np.where(PROBED["aiming"], "allowed", "remove"),
        aim_report=PROBED["aim"],
        hand_report=PROBED["felt"],
    )
    right = PROBED.assign(aim=PROBED["aim"].mask(excluded), felt=PROBED["felt"].mask(excluded | passive))
    table = read(cells).table
    agree(table, right, ["aim", "felt", "aiming"])
    agree(read(saved(table, tmp_path / "tidy.csv")).table, table)


AIMING = """--column response=diff_angle --column perturbation=manipulation_angle --no-feedback-when endpoint_feedback=0
    --derive aiming=endpoint_feedback"""


def test_published_aims(real_data, command, tmp_path):
    arguments = ["convert", real_data / "aiming/confidence-EXP1_IMV.csv", *AIMING.split(), "--out", tmp_path / "a.csv"]
    for aim, remedy in [
        ("judgement_loc if is_judged else ''", "wrap(aim-target_angle-90)"),
        ("wrap(judgement_loc+270-target_angle)", "aim=aim if not is_judged==0 else ''"),
        ("-wrap(judgement_loc+270-target_angle) if is_judged else ''", "aim=-aim"),
    ]:
        status, printed = command(*arguments, "--derive", f"aim={aim}")
        assert (status, remedy in printed) == (2, True), printed
    status, printed = command(*arguments, "--derive", "aim=wrap(judgement_loc+270-target_angle) if is_judged else ''")
    assert status == 0, printed
    table = read(tmp_path / "a.csv").table
    assert (table["aim"].notna() == table["trial"].between(25, 312)).all()
    assert ((table["aiming"] == 0) == (table["trial"] > 312)).all()
    assert ((table["aiming"] == 0) == (table["feedback"] == "none")).all()
    turned = table[["response", "aim"]].mul(
        np.sign(table.groupby("participant")["perturbation"].transform("sum")), axis=0
    )
    assert turned[table["trial"].between(265, 312)].mean().tolist() == pytest.approx([30, 21], abs=1)
    assert turned["response"][table["trial"].between(313, 336)].mean() == pytest.approx(10.9, abs=0.05)


def test_published_localizations(real_data, command, tmp_path):
    files = [real_data / "rebound/active_reaches.csv", "--join", real_data / "rebound/active_localization.csv"]
    arguments = ["convert", *files, "--clamp-when", "distortion=", "--out", tmp_path / "a.csv"]
    status, printed = command(*arguments, "--column", "felt=active_localization")
    assert (status, "--derive felt=response+felt" in printed) == (2, True), printed
    status, printed = command(
        *arguments, *shlex.split("--derive shift=active_localization --derive felt=response+shift")
    )
    assert status == 0, printed
    table, shifts = (
        read(tmp_path / "a.csv").table,
        pd.read_csv(files[2]).drop(columns="distortion").to_numpy().T.ravel(),
    )
    agree(table, {"shift": shifts, "felt": table["response"] + shifts}, ["shift", "felt"])
