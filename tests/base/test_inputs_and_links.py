"""No command replaces its input, writes through a link, or mixes two analyses."""

import os
import shutil
from pathlib import Path

import pytest

import motoradapt as ma
from motoradapt.base.folder import CHECKPOINTS, LEDGER, MANIFEST, read_manifest
from motoradapt.base.result_names import named_like_results

STORED = Path(__file__).parents[1] / "stored"
QUICK = "--model single-state --no-report"
PARADIGM = "[[block]]\ntrials = 10\n[[block]]\ntrials = 40\nperturbation = 30\n"
MODEL = "import motoradapt as ma\nmine = ma.get_model('single-state')\n"


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    table = ma.simulate("single-state", "washout", {"b": 0.2, "sd_output": 1}, participants=3).table
    table.to_csv(folder / "raw.csv", index=False)
    table.drop(columns="response").to_csv(folder / "schedule.csv", index=False)
    table[["participant", "trial", "response"]].to_csv(folder / "responses.csv", index=False)
    (folder / "ages.csv").write_text("participant,age\np1,20\np2,30\np3,40\n")
    ma.fit(folder / "raw.csv", "single-state").save(folder / "r", report=False)
    return folder


@pytest.fixture(autouse=True)
def study(template, tmp_path, monkeypatch):
    """With `copyfile`, since Wine lacks the call that `copytree` otherwise makes."""
    monkeypatch.chdir(shutil.copytree(template, tmp_path / "study", copy_function=shutil.copyfile))


def contents(folder="."):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and CHECKPOINTS not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def link(path, target, make=os.symlink):
    try:
        make(Path(target).resolve(), path)
    except OSError:
        pytest.skip("this account may not make links")
    if not os.path.lexists(path):
        pytest.skip("Wine only pretends to make links")


@pytest.mark.parametrize(
    "line",
    [
        "predict r --paradigm washout --out r/fits.csv",
        "predict r --paradigm washout --out r/tables/summary.csv",
        "predict r --paradigm washout --out raw.csv",
        "predict r --paradigm schedule.csv --out schedule.csv",
        "simulate r --paradigm washout --out r/trials.csv",
        "simulate --model single-state --paradigm schedule.csv --out schedule.csv",
        "convert responses.csv --schedule schedule.csv --out schedule.csv",
        "convert raw.csv --join ages.csv --out ages.csv",
        "plot r --out r/figures/curves.svg",
        "explore r --out r/report.html",
        "recover r --no-report --out r",
    ],
)
@pytest.mark.parametrize("has_manifest", [True, False])
def test_no_command_replaces_an_input(line, has_manifest, command):
    Path("r/figures").mkdir()
    for name in ("figures/curves.svg", "report.html"):
        Path("r", name).write_text("of the report")
    manifest = Path("r", MANIFEST)
    manifest.write_text(
        manifest.read_text().replace('"files": {', '"files": {"figures/curves.svg":"","report.html":"",')
    )
    if not has_manifest:
        manifest.unlink()
    before = contents()
    status, printed = command(*line.split(), "--overwrite")
    assert status == 2 and "is an input" in printed
    assert contents() == before


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("analysis.toml", 'inputs = ["raw.csv"]', "run analysis.toml --no-report --out ."),
        ("decisions.txt", MODEL, "fit raw.csv --model decisions.txt:mine --no-report --out ."),
        ("tests.csv", MODEL, "savings raw.csv --model tests.csv:mine --no-report --out ."),
        ("notes.txt", PARADIGM, f"recover --paradigm notes.txt --participants 3 --studies 1 {QUICK} --out ."),
        ("notes.txt", PARADIGM, f"power --paradigm notes.txt --simulations 100 {QUICK} --out ."),
        ("page.html", PARADIGM, "explore --paradigm page.html --out page.html"),
        ("own.csv", MODEL, "simulate --model own.csv:mine --paradigm washout --out own.csv"),
    ],
    ids=["run", "fit", "savings", "recover", "power", "explore", "simulate"],
)
def test_nor_a_paradigm_or_a_model_that_has_an_outputs_name(name, text, line, command):
    Path(name).write_text(text)
    status, printed = command(*line.split(), "--overwrite")
    assert status == 2 and "is an input" in printed
    assert Path(name).read_text() == text


def test_nor_does_any_save_in_python(monkeypatch):
    ma.fit(ma.read("raw.csv").table, "single-state").save("memory", report=False)
    edited = ma.read("memory/data.csv")
    edited.table.loc[5, "response"] = 0.0
    ma.fit(Path(shutil.copy("raw.csv", "trials.csv")), "single-state").save("beside", report=False)
    saves = {
        "memory": ma.fit(edited, "single-state"),
        "r": ma.recover(ma.load("r"), studies=1),
        "beside": ma.recover("beside", studies=1),
        ".": ma.load("beside"),
    }
    home, before = Path.cwd(), contents()
    monkeypatch.chdir("..")
    for folder, result in saves.items():
        with pytest.raises(ma.InputError, match="is an input"):
            result.save(home / folder, report=False, overwrite=True)
    assert contents(home) == before


def test_other_output_may_go_into_a_results_folder(command):
    assert command("predict", "r", "--paradigm", "washout", "--out", "r/tables/expected.csv")[0] == 0
    assert command("recover", "r", "--studies", 1, "--no-report", "--out", "r/recovery")[0] == 0
    assert command("run", "r", "--no-report")[0] == 0
    assert {"tables/expected.csv", "recovery/estimates.csv"} <= set(contents("r"))


@pytest.mark.parametrize("make", [os.symlink, os.link])
@pytest.mark.parametrize("name", [LEDGER, MANIFEST, ".motoradapt-publishing", "comparison.csv", "expected.csv"])
def test_a_linked_file_is_not_written_through(name, make, command):
    Path("../outside").write_bytes(content := Path("r/comparison.csv").read_bytes())
    Path("r", name).unlink(missing_ok=True)
    link(Path("r", name), "../outside", make)
    status, printed = command("predict", "r", "--paradigm", "washout", "--out", "r/expected.csv", "--overwrite")
    if (name, make) == ("comparison.csv", os.symlink):
        assert status == 2 and "lies outside" in printed
    else:
        assert status == 0
    assert command("run", "r", "--out", "r", "--no-report", "--overwrite")[0] == 0
    assert Path("../outside").read_bytes() == content


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("tables", "run r"),
        ("figures", "run r"),
        (CHECKPOINTS, "run r"),
        ("tables", "fit raw.csv --out r"),
        ("figures", "plot r --out r/figures/mine.svg"),
    ],
)
def test_a_linked_folder_is_refused(name, line, command):
    Path("../outside").mkdir()
    Path("../outside/summary.tex").write_text("theirs")
    shutil.rmtree(Path("r", name), ignore_errors=True)
    link(Path("r", name), "../outside")
    status, printed = command(*line.split(), "--overwrite")
    assert status == 2 and f"{Path('r', name)} is a link" in printed
    assert contents("../outside") == {"summary.tex": b"theirs"}


def test_run_does_not_choose_a_link_for_its_output(command):
    Path("../outside").mkdir()
    Path("r", MANIFEST).unlink()
    link("r/results", "../outside")
    assert command("run", "r")[0] == 2 and not contents("../outside")


def test_the_folder_that_the_user_names_may_be_a_link(command):
    link("shortcut", "r")
    assert command("fit", "raw.csv", *QUICK.split(), "--out", "shortcut")[0] == 0


@pytest.mark.parametrize("stored", ["format-2/0.2.0/posterior", "format-2/0.2.0/curves", "format-1/results"])
def test_without_a_manifest_earlier_results_are_set_aside_and_the_users_files_stay(stored, command):
    shutil.copytree(STORED / stored, "old", copy_function=shutil.copyfile)
    Path("old", MANIFEST).unlink()
    earlier, mine = contents("old"), dict.fromkeys(["notes.txt", "ages.csv", "tables/mine.csv"], b"mine")
    for name, content in mine.items():
        Path("old", name).write_bytes(content)
    assert command("fit", "raw.csv", *QUICK.split(), "--out", "old")[0] == 2
    status, printed = command("fit", "raw.csv", *QUICK.split(), "--out", "old", "--overwrite")
    assert status == 0 and all(name in printed for name in earlier)
    assert contents("old/earlier") == earlier
    rest = {name: content for name, content in contents("old").items() if not name.startswith("earlier/")}
    assert rest.keys() == contents("r").keys() | mine.keys() and rest.items() >= mine.items()


def test_files_with_results_names_stay_if_they_are_read_or_none_is_in_the_way(command):
    Path("r", MANIFEST).unlink()
    shutil.copy("raw.csv", "r/data.csv")
    Path("effects.csv").write_text("mine")
    assert command("fit", "r/data.csv", *QUICK.split(), "--out", "r", "--overwrite")[0] == 0
    assert command("fit", "raw.csv", *QUICK.split(), "--out", ".", "--overwrite")[0] == 0
    assert Path("r/data.csv").exists() and Path("effects.csv").exists()


def test_a_copy_of_results_takes_none_of_the_users_files_for_ours():
    Path("r", MANIFEST).unlink()
    Path("r/mine.csv").write_text("mine")
    assert sorted(read_manifest(ma.load("r").save("copy", report=False))[1]) == named_like_results(Path("r"))
    assert not Path("copy/mine.csv").exists()


def test_a_tilde_is_the_home_folder(command, monkeypatch):
    home = Path.cwd()
    Path("mine.toml").write_text(PARADIGM)
    Path("own.toml").write_text('inputs = ["~/raw.csv"]\nmodels = ["single-state"]')
    Path("../elsewhere").mkdir()
    monkeypatch.chdir("../elsewhere")
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(home))
    result = ma.fit("~/raw.csv", "single-state", checkpoints="~/progress")
    assert result.save("~/a", report=False) == home / "a"
    assert ma.load("~/a").save("~/b") == home / "b"
    assert ma.run("~/own.toml").fits["b"].tolist() == result.fits["b"].tolist()
    assert ma.explore("single-state", "~/mine.toml").save("~/page.html") == home / "page.html"
    (home / "mine.py").write_text(MODEL)
    joined = ma.fit("~/responses.csv", "~/mine.py:mine", schedule="~/schedule.csv", join="~/ages.csv")
    assert joined.fits["b"].tolist() == pytest.approx(result.fits["b"].tolist())
    assert ma.run(joined.save("~/c", report=False), "~/mine.py:mine").trials["age"].max() == 40
    assert len(result.predict("~/schedule.csv")) == len(result.trials)
    assert len(ma.recover("~/b", studies=1).estimates)
    assert command("predict", "~/b", "--paradigm", "~/mine.toml", "--out", "~/expected.csv")[0] == 0
    assert (home / "expected.csv").exists() and (home / "progress").exists() and not list(Path().iterdir())
    assert command("convert", "~/raw.csv", "--out", "~old.csv")[0] == 0 and Path("~old.csv").exists()
