"""What differs on Windows and Macs, brought about on any system."""

import _thread
import base64
import codecs
import csv
import io
import os
import re
import signal
import subprocess
import sys
import threading
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import motoradapt as ma
from motoradapt.base import workers
from motoradapt.base.tables import read_csv, write_csv
from motoradapt.data.reading.formats.paths import paths_of


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def table():
    return ma.simulate("single-state", "washout", {"b": 0.2, "sd_output": 1}, participants=2).table


def squared(number):
    return {"square": np.array(number**2)}


def test_checkpoints_are_kept_while_a_virus_scanner_holds_every_new_file(monkeypatch):
    def held(*_):
        raise PermissionError(13, "The file is being used by another process")

    for call in ("replace", "rename", "unlink"):
        monkeypatch.setattr(os, call, held)
    team = workers.Workers(checkpoints=Path("progress"))
    assert [each["square"] for each in team.map(squared, [(2,), (3,), (3,)], "")] == [4, 9, 9]
    monkeypatch.setattr(workers, "_numbered", None)
    assert [each["square"] for each in team.map(squared, [(3,), (2,)], "")] == [9, 4]


def test_working_files_add_few_characters_to_a_path(table, command, monkeypatch):
    table.to_csv("in.csv", index=False)
    real, longest = os.replace, []

    def watched(source, target):
        longest.append(max(len(str(path.relative_to("out"))) for path in Path("out").rglob("*")))
        real(source, target)

    monkeypatch.setattr(os, "replace", watched)
    assert command("fit", "in.csv", "--model", "single-state", "--no-report", "--out", "out")[0] == 0
    assert max(longest) <= 50


@pytest.fixture
def interruptible():
    """A shell tells what it runs in the background to ignore Ctrl+C."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_does_not_wait_for_a_piece(interruptible):
    """Like Ctrl+C on Windows, `interrupt_main` does not wake a thread that waits for a lock."""
    released, finished = threading.Event(), []

    def long_piece():
        threading.Timer(0.2, _thread.interrupt_main).start()
        finished.append(released.wait(30))
        return {}

    with pytest.raises(KeyboardInterrupt):
        workers.Workers(jobs=2).map(long_piece, [()], "")
    assert not finished
    released.set()


def test_nor_does_the_program_as_it_ends():
    script = (
        "import threading, motoradapt.cli as cli\n"
        "threading.Thread(target=threading.Event().wait).start()\n"
        "cli.main = lambda: cli.INTERRUPTED\n"
        "cli.start()"
    )
    assert subprocess.run([sys.executable, "-c", script], timeout=120).returncode == 130


def test_the_lock_files_of_open_workbooks_are_no_data():
    for name in ("p1.xlsx", "p2.xlsx", "~$p1.xlsx", "._p1.xlsx"):
        Path(name).touch()
    for given in ("*.xlsx", ["p1.xlsx", "p2.xlsx", "~$p1.xlsx"]):
        assert paths_of(given) == [Path("p1.xlsx"), Path("p2.xlsx")]
    assert paths_of("~$p1.xlsx") == [Path("~$p1.xlsx")]


def test_a_file_on_a_drive_that_is_not_connected_is_missing():
    with pytest.raises(ma.InputError, match="There is no file"):
        ma.read("Q:/lab/a.csv")


@pytest.mark.parametrize(("stored", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_accents_in_names_match_however_they_are_stored(stored, typed, table):
    folder = Path(unicodedata.normalize(stored, "Zürich"))
    folder.mkdir()
    for name, (_, own) in zip(("Müller", "Möller"), table.groupby("participant"), strict=True):
        own.drop(columns="participant").to_csv(folder / unicodedata.normalize(stored, f"{name}_früh.csv"), index=False)
    pattern = unicodedata.normalize(typed, "Zürich/M?ller_früh*.csv")
    assert len(paths_of(pattern)) == 2
    assert set(ma.read(pattern, each_file="participant").table["participant"]) == {"Möller_früh", "Müller_früh"}
    named = ma.read(pattern, name_pattern=unicodedata.normalize(typed, "{participant}_früh"))
    assert set(named.table["participant"]) == {"Möller", "Müller"}


@pytest.mark.parametrize("label", ["a;=1+1", "a\t=1+1", 'a,"b"'])
def test_csv_files_are_marked_for_excel_and_quoted_for_any_separator(label, table):
    write_csv(Path("a.csv"), [pd.DataFrame({label: [name], "n": [1]}) for name in ("Müller", label)])
    quoted = '"' + label.replace('"', '""') + '"'
    assert Path("a.csv").read_bytes() == codecs.BOM_UTF8 + f'{quoted},"n"\nMüller,1\n{quoted},1\n'.encode()
    assert read_csv(Path("a.csv"), {label: "label", "n": "count"}).to_dict("list") == {
        label: ["Müller", label],
        "n": [1, 1],
    }
    write_csv(Path("trials.csv"), table.assign(participant=label + table["participant"], **{label: 1}))
    back = ma.read("trials.csv").table
    assert list(back["participant"].unique()) == [f"{label}p1", f"{label}p2"] and label in back
    assert back["response"].tolist() == table["response"].tolist()


def test_every_table_of_a_result_has_the_mark(table):
    folder = ma.fit(table.assign(participant="Müller" + table["participant"]), "single-state").save("out", report=False)
    assert {path.read_bytes()[:3] for path in folder.rglob("*.csv")} == {codecs.BOM_UTF8}
    with (folder / "fits.csv").open(encoding="utf-8-sig") as file:
        assert [row["participant"] for row in csv.DictReader(file)] == ["Müllerp1", "Müllerp2"]
    assert ma.load(folder).fits["participant"].tolist() == ["Müllerp1", "Müllerp2"]


def test_svg_embeds_the_chosen_face_of_a_font_collection(monkeypatch):
    from fontTools import ttLib
    from matplotlib import font_manager
    from matplotlib.figure import Figure

    from motoradapt.reporting.files import save_picture

    collection = ttLib.TTCollection()
    for family, weight in (("DejaVu Serif", "normal"), ("DejaVu Sans Mono", "bold")):
        collection.fonts.append(
            ttLib.TTFont(font_manager.findfont(font_manager.FontProperties(family=family, weight=weight)))
        )
    collection.save("both.ttc")
    monkeypatch.setattr("motoradapt.reporting.files.findfont", lambda _: font_manager.FontPath("both.ttc", 1))
    (figure := Figure()).text(0.5, 0.5, "Müller")
    save_picture(figure, Path("a.svg"))
    ((described, packed),) = re.findall(r"@font-face\{(.*?)src.*?base64,(.*?)\)", Path("a.svg").read_text("utf-8"))
    assert described == "font-family:'DejaVu Sans Mono';font-weight:700;font-style:normal;"
    embedded = ttLib.TTFont(io.BytesIO(base64.b64decode(packed)))
    assert embedded["name"].getBestFamilyName() == "DejaVu Sans Mono" and ord("ü") in embedded.getBestCmap()


def test_the_installed_numpy_survives_a_matrix_product():
    """Some builds for Windows end the process here, as they did in the bootstrap of group curves."""
    assert (np.ones((39, 288)) @ np.ones((4, 288)).T == 288).all()


def test_the_manual_says_what_to_install_on_windows_on_arm():
    install = (Path(__file__).parents[2] / "docs/index.md").read_text(encoding="utf-8").split("\n## ")[1]
    assert all(words in install for words in ("ARM", "pyarrow", "Windows installer (64-bit)"))
