import numpy as np
import pandas as pd
import pytest

import motoradapt as ma
from motoradapt.analyses.planning.fitted import FittedStudy
from motoradapt.reporting.options import ViewOptions

RATES = ["a_fast", "b_fast", "a_slow", "b_slow"]
OWN_MODEL = """
from pathlib import Path
import motoradapt as ma

Path(__file__).with_name("ran").touch()
leaky = ma.Model(
    "leaky", ["x"], [ma.retention("keep"), ma.learning_rate("learn")],
    lambda x, p, trial: x.x, lambda x, e, p, trial: {"x": p.keep * x.x + p.learn * e},
)
"""


@pytest.fixture(scope="module")
def two_paradigms():
    return ma.recover(paradigm=["rebound", "learning-curve"], participants=80, studies=1, jobs=1)


@pytest.fixture(scope="module")
def data():
    values = {"a": 0.95, "b": np.linspace(0.1, 0.4, 6), "sd_state": 0.5, "sd_output": 2}
    table = ma.simulate("single-state", "washout", values, 6).table
    table["participant"] = table["participant"].replace({"p1": "=1+1", "p2": "NA", "p3": "007"})
    table["phase"] = table["phase"].replace({"adaptation": "+30 deg"})
    return table.assign(response=table["response"].mask(table["trial"] % 7 == 0))


def test_a_plain_learning_curve_separates_one_rate_from_two_worse_than_rebound(two_paradigms):
    right = two_paradigms.confusion.query("true_model == chosen_model").set_index(["true_model", "paradigm"])["share"]
    assert right["two-rate", "rebound"] > right["two-rate", "learning-curve"]
    assert right["two-rate", "rebound"] > 0.95
    assert two_paradigms.confusion.groupby(["paradigm", "true_model"])["share"].sum().to_numpy() == pytest.approx(1)


def test_the_measures_are_those_of_the_estimates(two_paradigms):
    own = two_paradigms.estimates.query("paradigm == 'rebound' and parameter == 'b_fast'")
    row = two_paradigms.parameters.query("paradigm == 'rebound' and parameter == 'b_fast'").iloc[0]
    error = own["estimate"] - own["true"]
    expected = [80, error.mean(), np.sqrt((error**2).mean()), own["true"].corr(own["estimate"])]
    assert row[["n", "bias", "rmse", "correlation"]].tolist() == pytest.approx(expected)
    assert row["correlation"] > 0.8


def test_paradigms_are_compared_on_the_same_people(two_paradigms):
    first, second = (rows["true"].to_numpy() for _, rows in two_paradigms.estimates.groupby("paradigm"))
    assert (first == second).all()


def test_values_are_drawn_as_set_and_come_back_when_noise_is_low():
    given = {"a_fast": "0.6+-0.05", "b_fast": (0.05, 0.4), "b_slow": "0.02:0.1", "sd_state": 0, "sd_output": 0.01}
    found = ma.recover(paradigm="rebound", model="two-rate", set=given, fix={"a_slow": 0.99}, method="ls", jobs=1)
    true = found.estimates.pivot(index="participant", columns="parameter", values="true")
    assert [true["a_fast"].mean(), true["a_fast"].std()] == pytest.approx([0.6, 0.05], abs=0.012)
    assert true.eval("0.02 <= b_slow <= b_fast <= 0.4").all()
    assert any("drawn again" in note for note in found.notes)
    assert found.parameters.set_index("parameter")["rmse"].max() < 0.005
    assert found.confusion.empty


def test_pooling_is_reported_beside_the_separate_fits():
    found = ma.recover(paradigm="rebound", model="two-rate", participants=30, studies=1, pool=True, jobs=1)
    error = found.parameters.pivot(index="parameter", columns="fit", values="rmse").loc[RATES]
    assert (error["pooled"] < error["separate"]).all()


def test_a_folder_gives_its_fitted_values_and_missing_responses(data, tmp_path):
    result = ma.fit(data, "single-state", vary={"b": "phase"}, trials="5-500", jobs=1)
    result.save(tmp_path, report=False)
    simulated = FittedStudy(ma.load(tmp_path).record, []).simulate("single-state", 0)[0].table
    assert (simulated["response"].notna() == result.trials["scored"]).all()
    found = ma.recover(tmp_path, studies=2, jobs=1)
    true = found.estimates.query("study == 2 and parameter == 'b[+30 deg]'")
    assert true["participant"].tolist() == result.fits["participant"].tolist()
    assert true["true"].to_numpy() == pytest.approx(result.fits["b[+30 deg]"])
    assert true["true"].corr(true["estimate"]) > 0.9
    pd.testing.assert_frame_equal(ma.recover(result, studies=2, jobs=2).parameters, found.parameters, atol=1e-5)


def test_a_folder_runs_code_only_if_it_is_named(data, tmp_path, command):
    (tmp_path / "mine.py").write_text(OWN_MODEL)
    reference, results = f"{tmp_path / 'mine.py'}:leaky", tmp_path / "results"
    ma.fit(data, [reference, "single-state"], jobs=1).save(results, report=False)
    (tmp_path / "ran").unlink()
    arguments = ("recover", results, "--studies", 1, "--no-report", "--out", tmp_path / "out")
    status, printed = command(*arguments)
    assert status == 2
    assert "never runs code" in printed
    assert command(*arguments, "--model", "leaky")[0] == 2
    assert command(*arguments, "--model", "single-state")[0] == 0
    assert not (tmp_path / "ran").exists()
    assert command(*arguments, "--model", reference)[0] == 0
    assert set(pd.read_csv(tmp_path / "out/parameters.csv")["model"]) == {"leaky"}


def test_a_fit_is_never_overwritten(data, tmp_path, command):
    ma.fit(data, "single-state", jobs=1).save(tmp_path, report=False)
    status, printed = command("recover", tmp_path, "--out", tmp_path)
    assert (status, (tmp_path / "fits.csv").exists()) == (2, True)
    assert "holds the results of 'fit'" in printed


def test_the_folder_is_whole_and_labelled_simulated(tmp_path, command):
    status, printed = command(
        "recover", "--paradigm", "rebound", "--participants", 5, "--studies", 2, "--out", tmp_path
    )
    assert status == 0
    assert "2 simulated studies of 5 participants" in printed
    assert {path.name for path in (tmp_path / "figures").iterdir()} == {
        "recovery.svg",
        "recovery-2.svg",
        "confusion.svg",
    }
    written = tmp_path.glob("**/[!.]*.*")
    assert all(
        "simulated" in path.read_text("utf-8").lower() for path in written if path.suffix not in (".docx", ".bib")
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Name the experiment with --paradigm"),
        ("nowhere", "Name a folder of results"),
        ("nowhere --set a=0.9", "--set cannot be combined with results"),
        ("--paradigm rebound --paradigm rebound", "both called"),
        ("--paradigm rebound --set b_fsat=0.2", "Did you mean 'b_fast'"),
        ("--paradigm rebound --set b_fast=0.4:0.1", "--set takes"),
        ("--paradigm rebound --set b_fast=0.5:1.5", "must lie between 0 and 1"),
        ("--paradigm rebound --set b_slow=0.5", "b_fast ≥ b_slow"),
        ("--paradigm rebound --model two-rate --set a_fast,a_slow=0.1 --set b_fast,b_slow=0.9", "unstable"),
        ("--paradigm rebound --model generalization", "needs 'target'"),
        ("--paradigm rebound --participants 20000 --studies 1000", "the limit is"),
    ],
)
def test_bad_requests_are_refused(command, tmp_path, arguments, message):
    status, printed = command("recover", *arguments.split(), "--out", tmp_path / "out")
    assert status == 2
    assert message in printed
    assert not (tmp_path / "out").exists()


def test_a_caption_says_when_parameters_are_not_drawn(two_paradigms, monkeypatch):
    monkeypatch.setattr("motoradapt.analyses.planning.figures.MOST_PANELS", 6)
    captions = [picture.caption for picture in two_paradigms.pictures("recovery", ViewOptions())]
    assert ["The first 6 of the 7 parameters" in caption for caption in captions] == [False, True] * 2


def test_a_population_that_does_not_converge_is_left_out_and_counted(fail_to_converge):
    fail_to_converge(1)
    found = ma.recover(paradigm="learning-curve", participants=6, studies=2, pool=True, jobs=1)
    counts = found.parameters.groupby(["model", "fit"], sort=False)["n"].max()
    assert counts["single-state"].to_dict() == {"separate": 12, "pooled": 6}
    assert found.confusion["n_studies"].tolist() == [1, 1, 2, 2]
    assert found.confusion.groupby("true_model")["share_of_studies"].sum().tolist() == [1, 1]
    assert found.has_failures and "In 1 of 4 simulated studies" in repr(found)


def test_least_squares_chooses_models_as_fit_does_by_maximum_likelihood():
    options = {"paradigm": "rebound", "participants": 30, "studies": 1, "set": {"sd_state": 2}, "jobs": 1}
    by_ls, by_ml = (ma.recover(method=method, **options) for method in ("ls", "ml"))
    pd.testing.assert_frame_equal(by_ls.confusion, by_ml.confusion)
    assert "sd_state" not in set(by_ls.parameters["parameter"])


def test_recovering_mean_curves_warns_that_people_are_not_resampled(data):
    fitted = ma.fit(data, "single-state", group_mean=True, jobs=1)
    assert "mean curve" in str(ma.recover(fitted, studies=2, jobs=1).account.warnings[0])
