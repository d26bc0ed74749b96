"""What a fit gives a manuscript: true to its CSV files, and with users' text as text."""

import re
import shutil
import subprocess
from dataclasses import replace

import docx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import motoradapt as ma
from motoradapt.analyses.fit.significance import tests_of as findings_of_tests
from motoradapt.reporting.findings import Claim, Standing

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")
AWKWARD = r"50% <b>&_{x}^ \input{a} $#~ *p* --ö 中"
TRUTH = {"a": np.linspace(0.95, 0.99, 6), "sd_state": 0.3, "sd_output": 2}


@pytest.fixture(scope="module")
def table():
    groups = {"slow": (0.08, 0.12), AWKWARD: (0.25, 0.35)}
    each = [
        ma.simulate(
            "single-state", "washout", TRUTH | {"b": np.linspace(*b, 6)}, participants=6, seed=seed
        ).table.assign(group=name)
        for seed, (name, b) in enumerate(groups.items())
    ]
    return pd.concat(own.assign(participant=own["participant"].astype(str) + f"-{i}") for i, own in enumerate(each))


@pytest.fixture(scope="module")
def result(table):
    return ma.fit(table, ["single-state", "two-rate"])


@pytest.fixture(scope="module")
def folder(result, tmp_path_factory):
    return result.save(tmp_path_factory.mktemp("paper"))


def paragraph(folder, heading):
    texts = [each.text for each in docx.Document(folder / "tables/paper.docx").paragraphs]
    return texts[texts.index(heading) + 1]


def rows_in_word(folder, number):
    return [[c.text for c in row.cells] for row in docx.Document(folder / "tables/paper.docx").tables[number].rows]


def numbers_in(text):
    return [float(number.replace("−", "-")) for number in re.findall(r"−?\d+\.?\d*", text)]


def test_the_summary_has_each_mean_with_its_t_interval(result, folder):
    header, title, first, second, *_ = rows_in_word(folder, 0)
    assert header[:6] == ["Parameter", "Group", "n", "Mean [95% CI]", "SD", "Median [quartiles]"]
    assert (title[0], first[:3], second[:3]) == ("single-state", ["a", "slow", "6"], ["", AWKWARD, "6"])
    values = result.fits.query("model == 'single-state' and group == 'slow'")["a"]
    expected = [values.mean(), *stats.ttest_1samp(values, 0).confidence_interval()]
    np.testing.assert_allclose(numbers_in(first[3]), expected, atol=6e-4)
    assert "n_undetermined" in (folder / "tables/summary.csv").read_text(encoding="utf-8")


def test_the_results_give_the_difference_that_is_there_and_claim_no_other(result, folder):
    text = paragraph(folder, "Results")
    assert text.startswith("These data are simulated. The summed AIC was lowest for single-state")
    told = re.search(rf"estimate of b was higher for {re.escape(AWKWARD)} than for slow \((.*?)\)", text)[1]
    row = result.contrasts.query("model == 'single-state' and parameter == 'b'").iloc[0]
    expected = [row["difference"], 95, row["lower"], row["upper"], max(row["p_adjusted"], 0.001)]
    np.testing.assert_allclose(numbers_in(told), expected, atol=6e-4)
    assert "estimate of a was" not in text and "was established for a (" in text
    assert "missed the mean response by no more than" in text


@pytest.mark.parametrize(
    ("change", "standing"),
    [
        ({"p": 0.02, "p_adjusted": 0.06}, Standing.NOT_ESTABLISHED),
        ({"lower": -0.01}, Standing.NOT_ESTABLISHED),
        ({"p": np.nan, "p_adjusted": np.nan}, Standing.UNTESTED),
        ({"difference": -0.2, "lower": -0.3, "upper": -0.1}, Standing.ESTABLISHED),
    ],
)
def test_a_claim_needs_both_the_adjusted_test_and_the_interval(result, change, standing):
    row = result.contrasts.query("model == 'single-state' and parameter == 'b'").assign(**change)
    found = findings_of_tests(replace(result.record, tables={"contrasts": row}), "single-state")
    (finding,) = (each for each in found if each.claim == Claim.DIFFERENCE)
    assert finding.standing == standing and "higher" not in str(finding)
    assert ("was lower for" in str(finding)) == (standing == Standing.ESTABLISHED)


def test_the_results_mention_misfit(tmp_path):
    data = ma.simulate(
        "two-rate", "rebound", {"a_fast": 0.7, "b_fast": 0.3, "b_slow": 0.04, "sd_output": 1}, participants=6
    )
    text = paragraph(ma.fit(data, "single-state", method="ls").save(tmp_path), "Results")
    assert re.search(r"missed systematically.*\(clamp\)", text) and "--" not in text


def test_what_curves_share_is_given_once_with_its_interval(table, tmp_path):
    fitted = ma.fit(table, "single-state", group_mean=True, share="a", intervals="bootstrap", replicates=50)
    header, _, *rows = rows_in_word(fitted.save(tmp_path), 0)
    assert header == ["Parameter", "Group", "Estimate [95% CI]", "Note"]
    assert [row[:2] for row in rows[:3]] == [["a", "all"], ["b", "slow"], ["", AWKWARD]]
    expected = fitted.intervals.query("parameter == 'a'").iloc[0][["estimate", "lower", "upper"]]
    np.testing.assert_allclose(numbers_in(rows[0][2]), expected.astype(float), atol=6e-4)
    assert "hesterberg2014" in (tmp_path / "tables/references.bib").read_text("utf-8")


def test_a_population_s_means_have_its_own_intervals_and_its_terms_are_told(table, tmp_path):
    aged = table.assign(age=20 + pd.factorize(table["participant"])[0] * 5 % 12)
    fitted = ma.fit(aged, "single-state", pool=True, formula="group + age")
    expected = fitted.population.query("parameter == 'b' and term == 'mean[slow]'").iloc[0]
    row = next(row for row in rows_in_word(fitted.save(tmp_path), 0) if row[0] == "b")
    np.testing.assert_allclose(numbers_in(row[3]), expected[["estimate", "lower", "upper"]].astype(float), atol=6e-4)

    text, test = paragraph(tmp_path, "Results"), fitted.effects.query("parameter == 'b' and term == 'group'").iloc[0]
    assert f"There was an effect of group on b (F(1, {round(test['df_error'], 1):g}) = {test['f']:.2f};" in text
    assert "age on b (F" in text and "effect of age on b" not in text


def test_a_shared_value_is_given_once_for_those_who_share_it(table, tmp_path):
    fitted = ma.fit(table, "single-state", share=["a", "b=group"])
    text = paragraph(fitted.save(tmp_path), "Results")
    assert [row[0] for row in rows_in_word(tmp_path, 0)[2:6]] == ["a", "b", "", "asymptote"]
    assert text.count("one shared value") == 3 and "for slow (95% CI) were b =" in text


def test_the_references_are_those_that_the_methods_cite(folder):
    keys = re.findall(r"@\w+\{(\w+)", (folder / "tables/references.bib").read_text("utf-8"))
    years = set(re.findall(r"\b(?:19|20)\d\d\b", paragraph(folder, "Methods")))
    assert {key[-4:] for key in keys if key not in ("motoradapt", "holm1979")} == years
    assert {"motoradapt", "holm1979", "smith2006"} <= set(keys)


def test_users_text_stays_text_and_the_report_has_the_same_headings(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "50% &lt;b&gt;&amp;_{x}^" in page and "50% <b>" not in page
    assert "Mean [95% CI]" in page and not re.search(r"<th[^>]*>[^<]*_", page)
    latex = (folder / "tables/summary.tex").read_text(encoding="utf-8")
    assert r"50\% $<$b$>$\&\_\{x\}\textasciicircum{} \textbackslash{}input\{a\} \$\#" in latex
    assert latex.startswith("% Simulated data.") and r"\begin{table}" not in latex


def test_saving_again_gives_the_same_document(result, folder, tmp_path):
    assert (result.save(tmp_path) / "tables/paper.docx").read_bytes() == (folder / "tables/paper.docx").read_bytes()


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("bibtex")), reason="no TeX on the PATH")
def test_the_latex_compiles(folder, tmp_path):
    shutil.copytree(folder / "tables", tmp_path, dirs_exist_ok=True)
    bare = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{comparison}\end{document}"
    (tmp_path / "bare.tex").write_text(bare)
    latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error"]
    for line in ([*latex, "bare"], [*latex, "paper"], ["bibtex", "paper"], [*latex, "paper"]):
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout
