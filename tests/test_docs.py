"""The manual's examples run as they stand, and it leaves nothing out."""

import os
import re
import shlex
import shutil
import subprocess
import sysconfig
from pathlib import Path

import examples
import pandas as pd
import pytest
import references
from examples import BLOCK

import motoradapt as ma
from motoradapt.base.folder import MANIFEST, read_manifest
from motoradapt.base.result_names import RESULT_NAME
from motoradapt.cli import main
from motoradapt.cli.commands import COMMANDS
from motoradapt.cli.parser import parse
from motoradapt.models.builtin import MODELS

ROOT = Path(__file__).parent.parent
PAGES = {path.name: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
FLAGS = {
    name: {*command.arguments, *(flag for flags in command.flags.values() for flag in flags)}
    for name, command in COMMANDS.items()
}


@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if re.search("```(python|console)", text)])
def test_examples_run_and_write_what_the_page_shows(page):
    folder = examples.run(page, PAGES[page]).folder
    shown = set(re.findall(r"^<!-- show ([^\s:#]+)", PAGES[page], re.MULTILINE)) - {"output"}
    assert [name for name in shown if not (folder / name).is_file()] == []
    # Results must be known by their names too, for when their manifest is lost.
    written = {name for manifest in folder.rglob(MANIFEST) for name in read_manifest(manifest.parent)[1]}
    assert {name for name in written if not RESULT_NAME.fullmatch(name)} <= {"notes.txt"}


@pytest.mark.parametrize(
    ("transcript", "fault"),
    [
        ("$ motoradapt paradigms nonesuch", "status 2"),
        ("$ motoradapt paradigms washout\nmotoradapt: …", "status 0"),
        ("$ motoradapt paradigms washout\nformat = 1 … no such words", "does not print"),
    ],
)
def test_an_untrue_example_fails(transcript, fault, tmp_path, monkeypatch):
    monkeypatch.setattr(examples, "KEPT", tmp_path)
    with pytest.raises(AssertionError, match=fault):
        examples.run("page.md", f"```console\n{transcript}\n```")


def test_a_run_is_reused_until_the_examples_or_the_product_change(tmp_path, monkeypatch):
    monkeypatch.setattr(examples, "KEPT", tmp_path)
    text = "```python\nimport uuid\nprint(uuid.uuid4())\n```"
    first = examples.run("page.md", text).printed
    assert examples.outcome("page.md", f"Other prose.\n{text}").printed == first
    monkeypatch.setattr(examples, "_product", lambda: "edited")
    second = examples.outcome("page.md", text).printed
    assert first != second != examples.outcome("page.md", text.replace("uuid\n", "uuid, os\n")).printed


def test_the_readme_lists_every_page_and_links_outside_the_site_lead_somewhere():
    """MkDocs checks the links within the site."""
    sources = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("src/**/*.py")]
    text = "".join(path.read_text(encoding="utf-8") for path in sources)
    for page, anchor in re.findall(r"\bdocs/([\w-]+\.md)#?([\w-]*)", text):
        headings = re.findall(r"^#+ (.*)", PAGES[page].lower(), re.MULTILINE)
        assert anchor in ["", *(re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings)], page
    assert [page for page in PAGES if f"(docs/{page})" not in PAGES["README.md"]] == ["README.md"]


@pytest.mark.parametrize(
    ("interpreter", "script", "results"),
    [("Rscript", "fit.R", "r-results"), ("octave-cli", "fit_study.m", "m-results")],
)
def test_other_languages_get_the_fit(interpreter, script, results, tmp_path, monkeypatch):
    if not shutil.which(interpreter):
        pytest.skip(f"no {interpreter} on the PATH")
    monkeypatch.setattr(examples, "KEPT", tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    folder = examples.run("page.md", PAGES["r-and-matlab.md"]).folder
    ran = subprocess.run([interpreter, script], cwd=folder, capture_output=True, encoding="utf-8", check=False)
    assert ran.returncode == 0, ran.stderr
    rates = ma.fit(folder / "study.csv", "single-state").fits["b"]
    assert pd.read_csv(folder / results / "fits.csv")["b"].tolist() == pytest.approx(rates.tolist(), rel=1e-4)
    assert float(ran.stdout.split()[-1]) == pytest.approx(rates.mean(), abs=1e-4)


def test_the_example_model_is_short():
    code = next(body for _, title, body in BLOCK.findall(PAGES["own-model.md"]) if title)
    assert len(code.splitlines()) <= 25


def test_every_model_and_parameter_is_documented():
    for name, model in MODELS.items():
        parameters = set(model.parameters_for({"target": (0.0, 45.0)})) - set(model.common_parameters)
        assert [
            word
            for word in (name, *parameters)
            if not re.search(f"`{word}`|### (.*, )?{word}[,\n]", PAGES["models.md"])
        ] == []


def test_the_references_have_every_option_and_public_name():
    terms = set(re.findall(r"^`(--[\w-]+)", references.commands(), re.MULTILINE))
    assert terms == {flag for flags in FLAGS.values() for flag in flags if flag.startswith("--")}
    assert set(re.findall(r"^::: .*\.(\w+)$", references.python(), re.MULTILINE)) >= set(ma.__all__)


def test_commands_that_are_shown_but_not_run_can_be_parsed():
    scripts = [body for text in PAGES.values() for language, _, body in BLOCK.findall(text) if language == "sh"]
    lines = re.findall(r"^motoradapt (.*)", "".join(scripts).replace("\\\n", ""), re.MULTILINE)
    lines += [f"{name} {line}" for name, command in COMMANDS.items() for line in command.examples.values()]
    assert {parse(shlex.split(line, comments=True))["command"] for line in lines} > {"fit", "convert"}


@pytest.mark.parametrize("name", ["fit", "describe", "convert", "savings"])
def test_help_leads_with_examples_and_common_options_and_names_the_rest(name, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    printed = {}
    for asked in ("--help", "--help-all"):
        with pytest.raises(SystemExit, match="0"):
            main([name, asked])
        printed[asked] = capsys.readouterr().out
        assert set(re.findall(r"--[\w-]+", printed[asked])) >= {flag for flag in FLAGS[name] if flag[0] == "-"}
    assert len(re.findall(f"^    motoradapt {name} ", printed["--help"], re.MULTILINE)) == 2
    assert 5 <= len(re.findall("^  --", printed["--help"], re.MULTILINE)) <= 10
    assert len(printed["--help"].splitlines()) <= 50
