"""From a lab's files to a paper, by clicks alone."""

import runpy
import zipfile
from contextlib import chdir
from pathlib import Path

import pandas as pd
import psutil
import pytest
from cli.running_app import User, started, visiting
from playwright.sync_api import expect

import motoradapt as ma
from motoradapt.cli import main


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with started(tmp_path_factory.mktemp("study")) as running:
        yield running


@pytest.fixture
def user(chromium, app):
    with visiting(chromium, app) as visitor:
        if visitor.page.get_by_role("button", name="Start again").count():
            visitor.click("Start again")
        yield visitor


@pytest.fixture
def example(user):
    return user.click("Open a simulated example").confirm()


def test_the_tutorials_files_to_a_word_file_and_a_figure(user, tmp_path):
    with chdir(tmp_path):
        runpy.run_path(str(Path(__file__).parents[2] / "docs/tutorial_data.py"))
    user.add(tmp_path / "reaches.csv").page.get_by_label("Role of HandDir").select_option("response")
    user.settled().click("The error was clamped at 0").click("From the room's zero")
    assert "young (12), older (12)" in user.add(tmp_path / "people.csv", by="Join a table").text
    user.go("check").page.get_by_label("Show").select_option("007")
    user.settled().page.get_by_label("give the reason").fill("=fell <b>asleep</b>")
    user.click("Leave out").click("Yes, this is my experiment").click("Next: models", "link").click(
        "Next: results", "link"
    )
    with zipfile.ZipFile(user.download("Download the Word file")) as word:
        assert "007 (=fell &lt;b&gt;asleep&lt;/b&gt;)" in word.read("word/document.xml").decode()
    user.page.get_by_label("Width").select_option("85mm")
    user.settled().type("Name on the axis", "Hand angle")
    figure, plot = user.download("Download PDF"), user.commands[1]
    assert len(pd.read_csv(user.check_command() / "fits.csv")) == 2 * 23
    with chdir(user.app.folder):
        assert "85mm" in plot and main(plot) == 0
        assert Path("figure.pdf").read_bytes() == figure.read_bytes()


def test_two_files_as_groups(user, real_data):
    user.add(*(real_data / f"rebound/{name}_reaches.csv" for name in ("active", "pause")))
    user.click("another group").click("The error was clamped at 0")
    assert "active_reaches (32), pause_reaches (32)" in user.text or "active (32), pause (32)" in user.text
    user.confirm().click("Report and downloads", "link")
    assert len(pd.read_csv(user.check_command() / "measures.csv")) == 64


def test_a_file_without_a_schedule_and_its_blocks(user, real_data):
    user.add(real_data / "clamp/data_reaching.xlsx").page.get_by_text("State the blocks of").click()
    rows = user.page.locator("#block-editor tbody tr")
    blocks = [(10, "at", 0), *[("", "break", ""), (20, "clamped at", 45)] * 2, ("", "break", ""), (1, "dark", "")]
    for k, (trials, kind, size) in enumerate(blocks):
        if k >= rows.count():
            user.click("Add a block")
        rows.nth(k).get_by_label("Trials").fill(str(trials))
        rows.nth(k).get_by_label("Kind").select_option(kind)
        rows.nth(k).get_by_label("Size").fill(str(size))
    user.click("Use these blocks").confirm().click("Remove baseline").type("Trials of early", "13-17")
    assert "2.64" in user.text  # the F of the groups
    user.click("Report and downloads", "link").check_command()


def test_a_matlab_table(user, real_data):
    user.add(real_data / "relearning/Exp1.mat").click("'ri'").click("each gets its own offset")
    assert "4,800 without feedback" in user.text
    user.confirm().click("Report and downloads", "link").check_command()


def test_a_workbook_with_a_sheet_for_each_person(user, tmp_path):
    table = ma.simulate("single-state", "20 at 0, 50 at 30, 20 dark", {"b": 0.2, "sd_output": 2}, 4).table
    with pd.ExcelWriter(tmp_path / "-lab book.xlsx") as book:
        for name, own in zip(["Ana", "<i>Bo", "Cy", "Di"], table.groupby("participant"), strict=True):
            own[1][["trial", "perturbation", "feedback", "response"]].assign(simulated=1).to_excel(
                book, sheet_name=name, index=False
            )
    assert "4 (Ana, <i>Bo, Cy, Di)" in user.add(tmp_path / "-lab book.xlsx").click("Each is a participant").text
    user.confirm().go("results")
    folder, names = user.check_command(), {}
    with chdir(user.app.folder):
        exec(user.page.locator("#python").inner_text().rpartition("\n")[0], names)
    pd.testing.assert_frame_equal(names["result"].fits, ma.load(folder).fits, check_dtype=False)


def test_files_that_are_no_data(user, tmp_path):
    (tmp_path / "model.py").write_text("raise SystemExit")
    (tmp_path / "photo.csv").write_bytes(bytes(range(256)) * 20)
    expect(user.add(tmp_path / "model.py").page.locator("#message")).to_contain_text("model.py is not a data file")
    assert not (user.app.folder / "model.py").exists()
    expect(user.add(tmp_path / "photo.csv").page.locator(".refused")).to_contain_text("photo.csv")
    assert "First check" in user.go("models").text


def drag(user, start, stop):
    box = user.page.locator("#draggable .ground").bounding_box()
    for trial, act in ((start, user.page.mouse.down), (stop, user.page.mouse.up)):
        user.page.mouse.move(box["x"] + box["width"] * (trial - 0.5) / last_trial(user), box["y"] + 20, steps=3)
        act()
    return user.settled()


def last_trial(user):
    return int(user.page.locator("#draggable").get_attribute("data-last"))


def test_windows_follow_the_pointer_and_a_mistake_is_undone(example):
    before = example.text
    assert "window_5=120-150" in drag(example, 120, 150).commands[0] and "Window 5" in example.text
    assert "window_5=130-160" in drag(example, 135, 145).commands[0]
    assert example.click("Undo").click("Undo").text == before
    assert "window_5=120-150" in example.click("Redo").commands[0]


def test_no_result_stands_beside_changed_options(example):
    example.page.get_by_label("Trials of late").fill("900-999")
    expect(example.page.locator(".wide .result")).to_have_css("opacity", "0.25")
    example.page.keyboard.press("Enter")
    expect(example.page.locator(".refused")).to_contain_text("900-999 does not fit")
    assert not example.page.locator(".result").count()
    expect(example.page.get_by_label("Trials of late")).to_be_focused()
    # Nor beside a file that has changed.
    example.click("Undo")
    path = example.app.folder / example.commands[0][1]
    path.write_bytes(path.read_bytes())
    expect(example.page.locator("main")).to_contain_text("First check")


def test_a_reload_back_and_a_second_tab_lose_nothing(example):
    command = example.type("Trials of late", "200-210").commands
    example.page.reload()
    assert example.settled().commands == command
    example.go("models").page.go_back()
    assert example.settled().commands == command
    other = User(example.page.context.new_page(), example.app)
    other.page.goto(example.page.url)
    assert other.settled().commands == command
    other.type("Trials of early", "70-75")
    expect(example.page.get_by_label("Trials of early")).to_have_value("70-75")


def test_saved_results_open_again(example):
    example.go("models").page.get_by_label("Fit the mean curves").check()
    example.settled().page.get_by_text("All options of fitting").click()
    example.type("Bounds", "a_slow=0.9:1").type("Variant", "plain=two-rate fix bias=0 unordered").type(
        "Trials --trials", "5-280"
    )
    headline, name = example.go("results").page.locator(".headline").inner_text(), example.commands[0][-1]
    example.click("Save as the folder").go("data").click("Start again")
    example.page.get_by_role("button", name=f"Open {name}", exact=True).click()
    expect(example.page.locator(".headline")).to_have_text(headline)
    assert "--method" not in example.commands[0]
    again = example.settled().check_command()
    assert (again / "fits.csv").read_bytes() == (example.app.folder / name / "fits.csv").read_bytes()


def test_by_keyboard_and_in_a_narrow_window(user):
    def press(name, key="Enter"):
        for _ in range(80):
            user.page.keyboard.press("Tab")
            if name in user.page.evaluate("document.activeElement.innerText + document.activeElement.id"):
                user.page.keyboard.press(key)
                user.page.wait_for_timeout(100)
                user.page.wait_for_load_state()
                assert user.settled().page.evaluate("document.documentElement.scrollWidth") <= 800
                return
        raise AssertionError(f"{name} was not reached")

    user.page.set_viewport_size({"width": 800, "height": 600})
    for name in ("simulated example", "Next: check", "Yes, this", "Next: models"):
        press(name)
    press("model-single-state", "Space")
    assert "single-state" not in user.commands[0]
    expect(user.page.locator("#model-single-state")).to_be_focused()


def test_coin_is_cancelled_and_the_page_stays_alive(example):
    example.go("models").page.get_by_text("All other models").click()
    example.page.locator("#model-coin").check()
    expect(example.page.locator("[data-step]")).to_contain_text("coin")
    assert "participants" in example.go("check").text.lower()
    example.page.locator("#to-models").click()
    assert "was cancelled" in example.click("Cancel").text
    process = psutil.Process(example.app.process.pid)
    assert any(process.cpu_percent(0.5) < 10 for _ in range(240))
    assert "two-rate" in example.click("Undo").page.locator(".headline").inner_text()


def test_a_corrected_table_takes_the_place_of_the_old_one(user, tmp_path):
    user.click("Open a simulated example")
    for first in ("nobody", "p1"):
        ids = [first, *(f"p{k}" for k in range(2, 17))]
        pd.DataFrame({"participant": ids, "age": range(20, 36)}).to_csv(tmp_path / "ages.csv", index=False)
        assert ("The files were read" in user.add(tmp_path / "ages.csv", by="Join a table").text) == (first == "p1")


def test_a_file_for_each_person_with_two_visits_and_a_table_in_german(user, tmp_path):
    table = ma.simulate("single-state", "20 at 0, 40 at 30, 40 at 0, 40 at 30", {"b": 0.2, "sd_output": 2}, 6).table
    table = table.assign(session=1 + (table["trial"] > 90), treatment=lambda own: own["session"].map({1: "x", 2: "y"}))
    for k, (_, own) in enumerate(table.groupby("participant")):
        own.drop(columns="participant").to_csv(tmp_path / f"VP0{k}.csv", index=False)
    people = pd.DataFrame({"VP": [f"VP0{k}" for k in range(6)], "Gruppe": ["alt", "jung"] * 3})
    people.to_csv(tmp_path / "Leute.csv", index=False, sep=";")
    user.add(*sorted(tmp_path.glob("VP*"))).add(tmp_path / "Leute.csv", by="Join a table")
    user.page.get_by_label("Role of Gruppe").select_option("group")
    assert "alt (3), jung (3)" in user.settled().text
    assert "the same parameters in all sessions" in user.confirm().go("models").text
    user.page.get_by_label("b=treatment", exact=True).check()
    assert "Does treatment matter?" in user.settled().text


def test_practice_rows_are_dropped_by_clicks(user, tmp_path):
    table = ma.simulate("single-state", "practice: 5 at 0, 20 at 0, 40 at 30", {"b": 0.2, "sd_output": 2}, 3).table
    table.to_csv(tmp_path / "practised.csv", index=False)
    user.add(tmp_path / "practised.csv").page.get_by_text("Drop rows, such as").click()
    user.page.get_by_label("Drop the rows where").select_option("phase")
    user.page.locator("#drop-value").fill("practice")
    assert "with 60 trials each" in user.click("Drop them").text
