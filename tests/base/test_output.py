"""Nothing of the user's is lost. What Windows does with open files is mocked."""

import errno
import io
import os
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import motoradapt as ma
from motoradapt.base import moves
from motoradapt.base.folder import CHECKPOINTS, MANIFEST, staged_folder
from motoradapt.base.workspaces import locked
from motoradapt.cli import main
from motoradapt.cli.commands import COMMANDS
from motoradapt.inference.fitting import search

SIMULATE = ("simulate", "--model", "single-state", "--paradigm", "washout", "--set", "b=0.2", "--set", "sd_output=1")
QUICK = ("--model", "single-state", "--no-report", "--jobs", 1)
OLD, NEW = {"a.csv": "old a", "tables/b.csv": "old b", "c.csv": "old c"}, {"a.csv": "new a", "tables/b.csv": "new b"}


@pytest.fixture(autouse=True)
def raw_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(moves, "_WAITS", (0, 0))
    table = ma.simulate("single-state", "washout", {"b": 0.2, "sd_output": 1}, participants=3).table
    for name, own in table.groupby("participant"):
        own.to_csv(f"{name}.csv", index=False)


def contents(folder="."):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


def visible(folder):
    texts = {name: content for name, content in contents(folder).items() if not name.endswith(".docx")}
    return {name: content.decode("utf-8-sig") for name, content in texts.items() if not name.startswith(".")}


def fill(staging, files):
    for name, text in files.items():
        (staging / name).parent.mkdir(exist_ok=True)
        (staging / name).write_text(text)


def publish(files, command="fit", **options):
    with staged_folder(Path("out"), command, **options) as staging:
        fill(staging, files)


def hold_open(monkeypatch, path, calls=("rename", "replace")):
    """As Excel does on Windows: the file can be neither moved nor replaced."""

    def guarded(real):
        def move(source, target):
            if Path(path).exists() and Path(path).resolve() in (Path(source).resolve(), Path(target).resolve()):
                raise PermissionError(13, "The file is being used by another process")
            real(source, target)

        return move

    for name in calls:
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))


@pytest.mark.parametrize("line", [("convert", "--out", "p1.csv", "p2.csv", "p3.csv"), (*SIMULATE, "--out", "p1.csv")])
def test_a_raw_file_is_replaced_only_on_request(line, command):
    before = contents()
    status, printed = command(*line)
    assert status == 2 and "p1.csv exists" in printed and "--overwrite" in printed
    assert contents() == before
    assert command(*line, "--overwrite")[0] == 0
    assert contents()["p1.csv"] != before["p1.csv"]


def test_a_command_replaces_its_own_output_until_that_is_changed(command):
    for files in (["p1.csv"], ["p1.csv", "p2.csv"]):
        assert command("convert", *files, "--out", "sub/tidy.csv", "--plot", "seen.svg")[0] == 0
    assert ma.read("sub/tidy.csv").table["participant"].nunique() == 2
    assert command(*SIMULATE, "--out", "sub/tidy.csv")[0] == 2
    Path("seen.svg").write_text("retouched")
    before = contents()
    assert "seen.svg exists" in command("convert", "p3.csv", "--out", "sub/tidy.csv", "--plot", "seen.svg")[1]
    assert contents() == before


def test_an_unrecorded_output_may_be_written_again_with_the_same_content(command):
    command(*SIMULATE, "--out", "a.csv")
    Path(".motoradapt-written").unlink()
    assert [command(*SIMULATE, "--seed", seed, "--out", "a.csv")[0] for seed in (1, 0, 1)] == [2, 0, 0]


def test_an_input_is_never_replaced(command):
    Path("p1.csv").rename("trials.csv")
    before = contents()
    assert "is an input" in command("convert", "trials.csv", "--out", "trials.csv", "--overwrite")[1]
    assert "is an input" in command("fit", "trials.csv", "--out", ".", "--overwrite", *QUICK)[1]
    assert {name: own for name, own in contents().items() if CHECKPOINTS not in name} == before


def test_every_command_that_writes_takes_overwrite():
    assert all(("--out" in each.arguments) == ("--overwrite" in each.arguments) for each in COMMANDS.values())


def test_overwrite_in_python():
    result = ma.fit("p1.csv", "single-state")
    fill(Path(), {"out/fits.csv": "mine", "out/notes.txt": "mine"})
    with pytest.raises(ma.InputError, match="add --overwrite to"):
        result.save("out", report=False)
    result.save("out", report=False, overwrite=True)
    assert visible("out")["fits.csv"].startswith("participant") and visible("out")["notes.txt"] == "mine"
    assert visible("out")["earlier/fits.csv"] == "mine"


def test_another_commands_results_go_whole_with_overwrite():
    publish(OLD)
    publish(NEW, "savings", overwrite=True)
    assert visible("out") == NEW


def test_edited_results_are_kept_under_another_name(capsys):
    for edit in ("first", "second"):
        publish(OLD)
        fill(Path("out"), {"a.csv": edit})
    publish(NEW, overwrite=True)
    assert visible("out") == NEW | {"a.edited.csv": "first", "a.edited-2.csv": "second"}
    assert "kept as a.edited-2.csv" in capsys.readouterr().err


@pytest.mark.parametrize("calls", [("rename", "replace"), ("replace",)], ids=["open already", "opened meanwhile"])
@pytest.mark.parametrize("name", [*OLD, MANIFEST])
def test_an_open_file_leaves_the_folder_as_it_was(name, calls, monkeypatch):
    publish(OLD)
    fill(Path("out"), {"a.csv": "edited"})
    before = contents("out")
    hold_open(monkeypatch, Path("out", name), calls)
    with pytest.raises(ma.InputError, match=f"{Path(name).name} cannot be replaced, so nothing was changed. Close it"):
        publish(NEW)
    assert contents("out") == before


def test_an_open_file_is_found_before_the_fit(command, monkeypatch):
    command("fit", "p1.csv", "--out", "out", *QUICK)
    hold_open(monkeypatch, "out/fits.csv")
    monkeypatch.setattr(search, "assess", None)
    status, printed = command("fit", "p2.csv", "--out", "out", *QUICK)
    assert status == 2 and "fits.csv cannot be replaced" in printed


def test_an_open_table_keeps_its_old_picture(command, monkeypatch):
    command("convert", "p1.csv", "--out", "tidy.csv", "--plot", "seen.svg")
    before = contents()
    hold_open(monkeypatch, "tidy.csv", ["replace"])
    assert "Close it" in command("convert", "p2.csv", "--out", "tidy.csv", "--plot", "seen.svg")[1]
    assert contents() == before


@pytest.mark.parametrize("step", range(7))
def test_at_no_step_are_two_analyses_mixed_and_an_interruption_undoes_all(step, monkeypatch):
    publish(OLD)
    before, real, seen = contents("out"), os.replace, []

    def interrupted(source, target):
        real(source, target)
        seen.append({text[:3] for text in visible("out").values()})
        if len(seen) == step + 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(os, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        publish(NEW)
    assert contents("out") == before and {"old", "new"} not in seen


def test_two_runs_to_one_folder_each_publish_whole():
    with staged_folder(Path("out"), "fit") as staging:
        fill(staging, NEW)
        publish(OLD)
        assert visible("out") == OLD
    assert visible("out") == NEW and set(contents("out")) == {*NEW, MANIFEST}


def test_a_run_that_ends_first_leaves_the_others_finished_work(command, monkeypatch):
    real, saved = ma.Result.save, []

    def after_another_run(*arguments, **options):
        monkeypatch.setattr(ma.Result, "save", real)
        assert command("fit", "p2.csv", "--out", "out", *QUICK)[0] == 0
        saved.extend(Path("out", CHECKPOINTS).iterdir())
        return real(*arguments, **options)

    monkeypatch.setattr(ma.Result, "save", after_another_run)
    assert command("fit", "p1.csv", "--out", "out", *QUICK)[0] == 0
    assert len(saved) == 2 and not Path("out", CHECKPOINTS).exists()


def test_staging_is_spared_while_its_process_lives_and_cleared_after():
    script = (
        "import pathlib, sys; from motoradapt.base.folder import staged_folder\n"
        "with staged_folder(pathlib.Path('out'), 'fit') as s: print(s, flush=True); sys.stdin.read()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        staging = Path(other.stdout.readline().decode().strip())
        publish(OLD)
        assert staging.is_dir()
        other.send_signal(signal.SIGTERM)
        other.wait()
    publish(NEW)
    assert not staging.parent.exists() and set(contents("out")) == {*NEW, MANIFEST}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has other locks")
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS])
def test_a_disk_without_locks_is_written_whatever_a_killed_run_left(code, monkeypatch):
    def refused(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr("fcntl.flock", refused)
    fill(Path(), {"out/.motoradapt-publishing": ""})
    with locked(Path("out/.motoradapt-publishing"), 0) as is_locked:
        assert not is_locked
    publish(OLD)
    assert set(contents("out")) == {*OLD, MANIFEST}


def test_staging_has_the_permissions_of_any_new_folder():
    """Python makes a private ACL on Windows for just the mode 0o700."""
    with staged_folder(Path("out"), "fit") as staging:
        assert staging.stat().st_mode == staging.parent.stat().st_mode == Path("out").stat().st_mode


def test_a_refused_run_leaves_no_folder(command):
    assert command("fit", "absent.csv", "--out", "new/out")[0] == 2
    assert not Path("new").exists()


def test_control_characters_in_ids_and_groups(command):
    table = ma.read(["p1.csv", "p2.csv", "p3.csv"]).table
    table.assign(participant="a\x01\x1b" + table["participant"], group="g\x0b\ufffe田").to_csv("ids.csv", index=False)
    printed = command("fit", "ids.csv", "--out", "out", "--model", "single-state")[1]
    printed += command("convert", "ids.csv", "--out", "tidy.csv", "--plot", "out/seen.svg")[1]
    drawn = "".join("".join(ElementTree.parse(path).getroot().itertext()) for path in Path("out").rglob("*.svg"))
    assert "a??p1" in drawn
    pages = visible("out")
    assert not set(printed + pages["report.html"] + pages["tables/summary.tex"]) & set("\x01\x1b\x0b")
    assert "a\x01\x1bp1" in pages["fits.csv"]


@pytest.mark.parametrize("encoding", ["cp932", "cp1252", "cp437", "ascii"])
def test_help_in_an_old_encoding(encoding, monkeypatch):
    screen = io.TextIOWrapper(io.BytesIO(), encoding)
    monkeypatch.setattr(sys, "stdout", screen)
    for asked in [*([name, "--help"] for name in COMMANDS), ["fit", "--help-all"]]:
        with pytest.raises(SystemExit, match="0"):
            main(asked)
    screen.seek(0)
    printed = screen.read()
    assert ("N*s/m" in printed or "N·s/m" in printed) and "\\x" not in printed and "\\u" not in printed


@pytest.mark.parametrize("path", [r"C:\lab\mine.py", "C:/lab/mine.py", "C:mine.py", r"\\server\share\Mine.PY"])
def test_a_drive_is_no_models_name(path, command):
    assert f"as {path}:NAME" in command("fit", "p1.csv", "--out", "out", "--model", path)[1]
    assert f"There is no file {Path(path)}." in command("fit", "p1.csv", "--out", "out", "--model", f"{path}:own")[1]
