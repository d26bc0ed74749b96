"""Reports as their readers meet them: on a screen, on a phone, on paper and in a spreadsheet."""

import io
import shutil
import unicodedata
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from browser import opened
from people import simulate_people
from pypdf import PdfReader

import motoradapt as ma

SCHEDULE = np.repeat([0.0, 30, -30, np.nan], [20, 60, 10, 30])
GROUPS = {"young": 0.45, "aged": 0.1, "middle": 0.3}
"""With their fast rates. The order is neither alphabetical nor its reverse."""


@pytest.fixture(scope="module")
def trials():
    each = [simulate_people(5, k, SCHEDULE, group=name, b_fast=b)[0] for k, (name, b) in enumerate(GROUPS.items())]
    table = pd.concat(each, ignore_index=True)
    idle = table["participant"] == table["participant"].iloc[-1]
    table.loc[idle, "response"] = np.random.default_rng(0).normal(0, 3, idle.sum())
    return table.assign(break_before=table["trial"] == 61)


@pytest.fixture(scope="module", params=["fit", "describe"])
def folder(request, trials, tmp_path_factory):
    result = ma.fit(trials) if request.param == "fit" else ma.describe(trials, "two-rate")
    return result.save(tmp_path_factory.mktemp(request.param))


def squeezed(text):
    """A printer breaks lines and joins letters."""
    return "".join(unicodedata.normalize("NFKC", text).split())


def test_printing_to_a4_loses_no_cell_and_no_flagged_person(folder, chromium):
    with opened(chromium, folder / "report.html") as page:
        cells = page.locator(".scroll :is(td, th)").all_text_contents()
        pages = PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
        assert page.locator("details[open]").count() == 0
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 657, "height": 20})  # between the margins
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    text = squeezed("".join(each.extract_text() for each in pages))
    wanted = Counter(filter(None, map(squeezed, cells)))
    assert len(wanted) > 200
    assert [cell for cell, count in wanted.items() if text.count(cell) < count] == []
    if (folder / "flags.csv").exists():
        flags = pd.read_csv(folder / "flags.csv").query("model == 'two-rate'")
        listed = text[text.index("Inthefitsoftwo-rate") :].partition("Morecurves")[0]
        assert flags["flag"].nunique() >= 3
        assert all(squeezed(each) in listed for each in [*flags["participant"], *flags["meaning"]])


def test_the_first_screen_has_the_curves_and_every_answer(folder, chromium):
    with opened(chromium, folder / "report.html", 1280, 800) as page:
        first, account = page.locator("section").first, ma.load(folder).account
        assert first.locator("h3").all_inner_texts()[: len(account.answers)] == list(account.answers)
        assert first.locator("a").get_attribute("download") == "curves.svg"
        tops = [each.bounding_box()["y"] for each in first.locator("h3, img").all()]
        assert max(tops) < 750 and "Do the groups differ?" in account.answers
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        scales = page.eval_on_selector_all("img", "images => images.map(each => each.width / each.naturalWidth)")
        assert 12 * min(scales) > 8  # pixels of 9-point type


def test_tables_are_copied_as_numbers_that_the_files_hold(folder, tmp_path, chromium):
    files = pd.concat(pd.read_csv(path).select_dtypes("number").stack() for path in folder.glob("*.csv"))
    copy = """table => {
        getSelection().selectAllChildren(table);
        const clipboardData = new DataTransfer();
        table.dispatchEvent(new ClipboardEvent("copy", { clipboardData, bubbles: true }));
        return clipboardData.getData("text/plain");
    }"""
    with opened(chromium, shutil.copy(folder / "report.html", tmp_path / "alone.html")) as page:
        texts = page.eval_on_selector_all("section > .scroll", f"tables => tables.map({copy})")
        with page.expect_download() as saving:
            page.get_by_text("Save this figure").first.click()
        assert saving.value.path().read_bytes() == (folder / "figures/curves.svg").read_bytes()
    assert all(len({line.count("\t") for line in text.strip("\n").split("\n")}) == 1 for text in texts)
    tables = [pd.read_csv(io.StringIO(text), sep="\t") for text in texts]
    limits = pd.concat(table.filter(regex="lower$|upper$").stack().dropna() for table in tables)
    assert limits.dtype == float and (limits < 0).any()
    assert all(np.isclose(files, limit, rtol=1e-6).any() for limit in limits)


def test_groups_keep_the_order_of_the_data_and_breaks_are_marked(folder):
    for path in [*folder.glob("figures/curves.svg"), *folder.glob("figures/parameters.svg")]:
        texts = [each.text or "" for each in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]
        assert list(dict.fromkeys(name for text in texts for name in GROUPS if name in text)) == list(GROUPS)
        assert ("break" in texts) == (path.stem == "curves")
    for table in ma.load(folder).tables.values():
        if set(table.get("group", ())) >= set(GROUPS):
            assert [name for name in table["group"].unique() if name in GROUPS] == list(GROUPS)


def test_terms_and_models_are_explained_on_a_tap(folder, chromium):
    with opened(chromium, folder / "report.html") as page:
        term = page.locator("dfn", has_text="two-rate").first
        term.focus()
        assert "forgets quickly" in term.evaluate("term => getComputedStyle(term, '::after').content")
        assert {"two-rate", "AIC"} <= set(page.locator("#terms dt").all_inner_texts())
