import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from browser import Controls, opened

import motoradapt as ma

TRUTH = {"a_fast": 0.7, "b_fast": 0.25, "a_slow": 0.99, "b_slow": 0.04, "sd_state": 0.5, "sd_output": 3}
AWKWARD = ["=1+1", "<script>document.title='hit'</script>", "$x^$", "../a", "007", "Müller & Co_%"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    table = ma.simulate("two-rate", "rebound", set=TRUTH, participants=6).table
    table.loc[100, "response"] = 170
    table = table.assign(participant=np.repeat(AWKWARD, 288), group=np.repeat(["<b>$y$", "@two_%"], 3 * 288))
    result = ma.fit(table, intervals="profile", replicates=19, holdout=0.2, likelihood_ratio=True)
    assert "<script>" not in result._repr_html_() and "<b>" not in result._repr_html_()
    return result.save(tmp_path_factory.mktemp("report"))


def texts_in(path):
    return {element.text for element in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")}


def test_users_text_stays_text_in_files_and_figures(folder):
    assert texts_in(folder / "figures/participants.svg") >= {"=1+1", "$x^$", "../a", "007", "wild reach"}
    fits = pd.read_csv(folder / "fits.csv", dtype=str)
    assert fits["participant"].unique().tolist() == ["'=1+1", *AWKWARD[1:]]
    assert r"@two\_\%" in (folder / "tables/summary.tex").read_text("utf-8")
    assert ma.read(folder / "data.csv").table["participant"].unique().tolist() == AWKWARD


def test_the_report_works_offline_in_a_browser(folder, tmp_path, chromium):
    with opened(chromium, shutil.copy(folder / "report.html", tmp_path / "sent.html"), width=800) as page:
        Controls(page).choose(0, f"{AWKWARD[1]} (<b>$y$)")
        assert page.title() == "Motor adaptation in 6 simulated participants"
        widths = page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")
        assert len(widths) == len(list((folder / "figures").iterdir())) and min(widths) > 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        page.get_by_text("Every fit of two-rate").click()
        assert page.get_by_role("cell", name=AWKWARD[1]).first.is_visible()
        methods = page.locator("section", has=page.get_by_role("heading", name="Methods")).inner_text()
        for words in (
            "1 wild response",
            "19 simulations",
            "last 20%",
            "permutations",
            "fast′ = a_fast · fast + b_fast · error",
        ):
            assert words in methods
        assert "These data are simulated" in page.locator("section").first.inner_text()
    with opened(chromium, folder / "report.html", width=360, java_script_enabled=False) as page:
        assert page.locator("#explorer").inner_text().startswith("The explorer's sliders need JavaScript")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize(
    ("model", "paradigm", "people", "options"),
    [
        ("two-rate", "force-field-rebound", 1, {}),
        ("two-rate", "rebound", 4, {"group_mean": True, "intervals": "bootstrap", "replicates": 19}),
        ("two-rate", "rebound", 2, {"fix": TRUTH | {"bias": 0}}),
        ("generalization", "generalization", 3, {"trials": "20-400"}),
    ],
)
def test_unusual_studies_get_a_report(tmp_path, model, paradigm, people, options):
    size = 1 / 30 if paradigm.startswith("force") else 1
    data = ma.simulate(model, paradigm, set={"sd_output": 3 * size}, participants=people)
    page = (ma.fit(data, model, **options).save(tmp_path) / "report.html").read_text("utf-8")
    assert ">nan<" not in page and " nan" not in page.split("base64")[0]
    assert (tmp_path / "figures/generalization.svg").exists() == (model == "generalization")


def test_the_demo_is_labelled_simulated(tmp_path, command):
    status, printed = command("demo", "--out", tmp_path)
    assert status == 0 and "16 simulated participants" in printed
    assert "These data are simulated" in (tmp_path / "report.html").read_text("utf-8")


def test_the_group_curve_turns_counterbalanced_people():
    data = ma.simulate("two-rate", "rebound", set=TRUTH, participants=6, counterbalance=True)
    lines = {line.get_label(): line.get_ydata() for line in ma.fit(data).plot().axes[0].lines}
    assert lines["mean ± SEM"][200:220].mean() == pytest.approx(lines["two-rate"][210], abs=1.5)
    assert lines["two-rate"][210] > 20
