"""Figures are the right size, legible, and show what they say."""

import re
import shutil
import subprocess
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import matplotlib as mpl
import matplotlib.style
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from PIL import Image
from scipy import stats

import motoradapt as ma
from motoradapt.analyses.fit.figures.catalogue import KINDS
from motoradapt.reporting.files import svg_of
from motoradapt.reporting.lettering import faults

GROUPS = ["135", "7.5", "15", "45", "older adults, tested in the morning", "$x^$"]
OF_SOME_FITS = ("intervals", "shrinkage", "generalization", "likelihood-ratios", "clamp-sizes", "contexts")
EVERY_FIT = [kind for kind in KINDS if kind not in OF_SOME_FITS and not kind.startswith(("post", "prior", "single"))]


@pytest.fixture(scope="module")
def table():
    """Everyone meets a negative rotation first."""
    table = ma.simulate("two-rate", "rebound", {"sd_output": 3, "b_fast": np.linspace(0.1, 0.4, 18)}, 18).table
    return table.assign(group=np.repeat(GROUPS, 3 * 288), **-table[["perturbation", "response"]])


@pytest.fixture(scope="module")
def result(table):
    return ma.fit(table, jobs=1, outliers="keep")


@pytest.fixture(scope="module")
def folder(result, tmp_path_factory):
    return result.save(tmp_path_factory.mktemp("figures") / "results", report=False)


def lines_of(axes):
    return {line.get_label(): line for line in axes.lines}


@pytest.mark.parametrize("kind", EVERY_FIT)
def test_six_groups_fit_a_column_and_a_loaded_result_draws_the_same(result, folder, kind):
    figure = result.plot(kind, width="85mm")
    assert figure.get_figwidth() * 25.4 == pytest.approx(85)
    assert faults(figure) == []
    for fresh, loaded in zip(figure.axes, ma.load(folder).plot(kind, width="85mm").axes, strict=True):
        assert fresh.get_ylabel() == loaded.get_ylabel()
        for first, second in zip(fresh.lines, loaded.lines, strict=True):
            np.testing.assert_allclose(first.get_xydata(), second.get_xydata(), atol=1e-6)


@pytest.mark.parametrize(("width", "count"), [("85mm", 1), ("85mm", 2), ("180mm", 1), ("180mm", 2), ("180mm", 6)])
def test_the_composed_figure_fits(result, width, count):
    assert faults(result.plot("summary", models="two-rate", groups=GROUPS[-count:], width=width)) == []


@pytest.mark.parametrize(
    ("kinds", "paradigm", "options"),
    [
        (["intervals", "likelihood-ratios"], "washout", {"intervals": "profile", "likelihood_ratio": True}),
        (["shrinkage", "parameters"], "washout", {"models": "single-state", "pool": True}),
        (["comparison"], "washout", {"method": "ls"}),
        (["generalization", "trade-offs"], "generalization", {"models": "generalization"}),
    ],
)
def test_the_figures_of_statistics_come_from_a_folder(tmp_path, kinds, paradigm, options):
    model = "generalization" if paradigm == "generalization" else "single-state"
    data = ma.simulate(model, paradigm, {"sd_output": 2}, 4)
    loaded = ma.load(ma.fit(data, jobs=1, replicates=19, **options).save(tmp_path, report=False))
    for kind in kinds:
        assert faults(loaded.plot(kind, width="85mm", participants=["p1", "p2", "p4"])) == []


def test_faults_are_found(result):
    figure = result.plot("comparison", width="85mm")
    figure.text(0.5, 0.5, "tiny", size=5)
    figure.text(0.5, 0.5, "above")
    figure.text(0.98, 0.7, "beyond")
    assert faults(figure) == ["'tiny' is under 6 pt", "'beyond' is cut off", "'tiny' overlaps 'above'"]


def test_learning_points_up_and_bins_average_people_within_blocks(result, table):
    axes = result.plot("curves", groups="15", bin=10, quantity="Hand angle").axes[0]
    assert axes.get_ylabel() == "Hand angle (°)"
    own = table[table["group"] == "15"]
    trials, means = lines_of(axes)["mean ± SEM"].get_data()
    # Baseline has 64 trials, so its last bin is short.
    assert trials[6:8].tolist() == [62.5, 69.5]
    people = -own[own["trial"].between(65, 74)].groupby("participant")["response"].mean()
    assert means[7] == pytest.approx(people.mean()) and means[20] > 15
    assert np.ptp(axes.collections[1].get_segments()[7][:, 1]) == pytest.approx(2 * people.sem())
    expected = result.trials.query("group == '15' and model == 'two-rate' and 65 <= trial <= 74")["expected"]
    assert lines_of(axes)["two-rate"].get_ydata()[7] == pytest.approx(-expected.mean())


def test_a_groups_interval_is_that_of_its_mean(result):
    values = result.fits.query("group == '45' and model == 'single-state'")["b"]
    interval, mean = result.plot("parameters", groups="45").axes[1].lines[-2:]
    assert interval.get_ydata() == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    assert mean.get_ydata() == pytest.approx(values.mean())


def test_mean_curves_keep_their_peoples_error_and_their_intervals(table, tmp_path):
    two = table[table["group"].isin(["15", "45"])]
    fresh = ma.fit(two, "single-state", group_mean=True, share="a", intervals="bootstrap", replicates=39, jobs=1)
    loaded = ma.load(fresh.save(tmp_path, report=False))
    assert svg_of(loaded.plot("summary")) == svg_of(fresh.plot("summary"))
    retention, rate = loaded.plot("parameters").axes
    limits = fresh.intervals.query("parameter == 'b'").set_index("participant").loc[["15", "45"], ["lower", "upper"]]
    assert [line.get_ydata().tolist() for line in rate.lines[::2]] == limits.to_numpy().tolist()
    assert len(retention.lines) == 2


def test_groups_keep_their_order_and_colour(result, table):
    def colours(figure):
        legend = figure.legends[0]
        found = zip(legend.get_texts(), legend.legend_handles, strict=True)
        return {text.get_text(): to_hex(handle.get_color()) for text, handle in found}

    everyone, chosen = colours(result.plot("parameters")), colours(result.plot("parameters", groups=[135, 15]))
    assert list(chosen) == ["135", "15"] and chosen.items() <= everyone.items()
    numbered = table[table["group"].isin(GROUPS[:4])]
    assert list(colours(ma.fit(numbered, "single-state", jobs=1).plot("parameters"))) == GROUPS[:4]


def test_overlaid_groups_start_to_learn_together(table):
    later = table[(table["group"] == "15") | ((table["group"] == "45") & (table["trial"] > 20))]
    later = later.assign(trial=later.groupby("participant").cumcount() + 1)
    axes = ma.fit(later, "single-state", jobs=1).plot(overlay=True).axes[0]
    trials, perturbation = lines_of(axes)["perturbation"].get_data()
    assert trials[np.argmax(perturbation > 0)] == 1 and axes.get_xlabel() == "Trial from the onset"


def test_a_group_is_renamed_and_counts_only_people_with_responses(table):
    few = table[table["group"] == "15"]
    result = ma.fit(few.assign(response=few["response"].mask(few["participant"] == "p7")), "single-state", jobs=1)
    assert result.plot(rename={"15": "Small, 15°"}).axes[0].get_title("left") == "Small, 15° (n = 2)"
    assert result.plot("parameters").axes[0].lines[-2].get_ydata().max() <= 1


@pytest.mark.parametrize("group_mean", [False, True])
def test_reported_aims_are_drawn_and_predicted(tmp_path, group_mean):
    data = ma.simulate("competition", "aim-reports", {"sd_output": 2, "sd_aim": 2}, 3, counterbalance=True)
    fresh = ma.fit(data, "competition", group_mean=group_mean, outliers="keep", jobs=1)
    loaded = ma.load(fresh.save(tmp_path, report=False))
    turned = data.table["aim"] * np.where(data.table["participant"] == "p2", -1, 1)
    for result in (fresh, loaded):
        drawn = lines_of(result.plot(output="aim").axes[0])["mean ± SEM"].get_ydata()
        np.testing.assert_allclose(drawn, turned.groupby(data.table["trial"]).mean())
    np.testing.assert_allclose(loaded.predict()["expected_aim"], loaded.trials["expected_aim"], atol=1e-7)


def test_two_published_groups_make_a_figure_with_no_script(real_data, tmp_path, command):
    files = [real_data / f"rebound/{name}_reaches.csv" for name in ("active", "pause")]
    reading = ["--each-file", "group", "--clamp-when", "distortion=", "--model", "two-rate"]
    assert command("fit", *files, *reading, "--no-report", "--out", tmp_path / "results")[0] == 0
    choices = ["--kind", "summary", "--rename", "active_reaches=Active", "--width", "85mm"]
    status, printed = command("plot", tmp_path / "results", *choices, "--out", tmp_path / "a.svg")
    assert status == 0 and "!" not in printed
    assert ">Active (n = 32)<" in (tmp_path / "a.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize("kind", EVERY_FIT)
def test_a_figure_stays_in_the_axes_that_it_is_given(result, kind):
    figure = Figure(figsize=(12, 6))
    mine, given = figure.subplots(1, 2)
    space, before = given.get_position().padded(1e-6), dict(mpl.rcParams.copy())
    assert result.plot(kind, ax=given, groups=["15", "45"]) is figure
    assert given.has_data() and not mine.has_data() and not figure.legends and not figure.get_suptitle()
    assert all(space.count_contains(axes.get_position().corners()) == 4 for axes in figure.axes[1:])
    assert len(figure.axes) == 2 or kind not in ("curves", "states")
    assert dict(mpl.rcParams.copy()) == before


def test_the_users_style_is_followed(result):
    with matplotlib.style.context({"font.size": 11, "font.family": "serif", "axes.prop_cycle": "cycler(color='rg')"}):
        axes = result.plot(groups="15", width="180mm").axes[0]
    assert (axes.xaxis.label.get_fontsize(), axes.xaxis.label.get_fontfamily()) == (11, ["serif"])
    assert [lines_of(axes)[model].get_color() for model in ("single-state", "two-rate")] == ["r", "g"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"groups": "16"}, "no group '16'"),
        ({"models": "two-rat"}, "Did you mean 'two-rate'"),
        ({"groups": "15", "participants": "p1"}, "None of those"),
        ({"kind": "intervals"}, "Its kinds are: curves, states"),
        ({"kind": "comparison", "bin": 4}, "cannot use --bin"),
        ({"width": 85}, "with its unit"),
        ({"font_size": 5}, "from 6"),
        ({"font": "No Such Sans"}, "no font"),
    ],
)
def test_a_choice_that_cannot_be_drawn_is_refused(result, options, words):
    with pytest.raises(ma.InputError, match=words):
        result.plot(**options)


def test_the_command_writes_each_format_at_its_width_and_spares_other_files(folder, tmp_path, command):
    def plot(name, *more):
        return command("plot", folder, "--group", "15", "--width", "85mm", "--out", tmp_path / name, *more)

    with mpl.rc_context({"savefig.bbox": "tight"}):
        assert [plot(name)[0] for name in ("a.pdf", "a.svg", "a.png", "a.jpg")] == [0, 0, 0, 2]
    pdf = (tmp_path / "a.pdf").read_bytes()
    assert float(re.search(rb"MediaBox \[ 0 0 ([\d.]+)", pdf)[1]) / 72 * 25.4 == pytest.approx(85)
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf
    assert float(ElementTree.parse(tmp_path / "a.svg").getroot().get("width")[:-2]) / 72 * 25.4 == pytest.approx(85)
    assert "@font-face{font-family:'DejaVu Sans'" in (tmp_path / "a.svg").read_text(encoding="utf-8")
    with Image.open(tmp_path / "a.png") as image:
        assert image.width / image.info["dpi"][0] * 25.4 == pytest.approx(85, abs=0.005)
    assert plot("a.pdf", "--bin", 4)[0] == 0
    (tmp_path / "a.pdf").write_text("mine")
    assert plot("a.pdf")[0] == 2 and (tmp_path / "a.pdf").read_text() == "mine"
    assert plot("a.pdf", "--overwrite")[0] == 0 and (tmp_path / "a.pdf").read_bytes() == pdf
    assert "Not all text fits" in plot("b.pdf", "--kind", "summary", "--height", "40mm", "--font-size", 14)[1]


def test_poppler_finds_every_word_on_the_page_and_apart(folder, tmp_path, command):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not on the PATH")
    assert command("plot", folder, "--kind", "summary", "--width", "85mm", "--out", tmp_path / "a.pdf")[0] == 0
    subprocess.run(["pdftotext", "-bbox", tmp_path / "a.pdf", tmp_path / "a.html"], check=True)
    page = next(ElementTree.parse(tmp_path / "a.html").iter("{http://www.w3.org/1999/xhtml}page"))
    boxes = pd.DataFrame([word.attrib for word in page]).astype(float)
    assert len(boxes) > 30 and boxes.min().min() >= 0
    assert boxes["xMax"].max() <= float(page.get("width")) and boxes["yMax"].max() <= float(page.get("height"))
    for a, b in combinations(boxes.itertuples(), 2):
        assert min(a.xMax - b.xMin, b.xMax - a.xMin, a.yMax - b.yMin, b.yMax - a.yMin) < 1.5


def test_results_of_format_1_are_drawn(tmp_path, command):
    for i, path in enumerate((Path(__file__).parents[2] / "stored/format-1").rglob("fits.csv")):
        status, printed = command("plot", path.parent, "--kind", "summary", "--out", tmp_path / f"{i}.pdf")
        assert status == 0 and "!" not in printed


def test_savings_takes_axes_and_groups():
    table = ma.simulate("two-rate", "washout", {"sd_output": 2}, 6).table
    found = ma.savings(table.assign(group=np.repeat(["b", "a"], len(table) // 2)), "two-rate", jobs=1)
    for kind in ("learning", "rate-constants", "measures"):
        assert faults(found.plot(kind, width="85mm")) == []
    axes = Figure().subplots(1, 3)
    found.plot("learning", ax=axes, groups="b")
    assert axes[0].get_title() == "b" and all(each.has_data() for each in axes)
