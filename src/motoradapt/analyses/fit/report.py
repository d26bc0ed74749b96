"""The report of a fit: its own sections, and those that its statistics add."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from motoradapt.analyses.explorer.fits import blocks_of_fit
from motoradapt.analyses.fit.figures.catalogue import KINDS
from motoradapt.analyses.fit.figures.view import View
from motoradapt.analyses.fit.methods import equation_blocks, methods_paragraph
from motoradapt.analyses.fit.paper.results import results_paragraph
from motoradapt.analyses.fit.paper.tables import comparison_table, estimates_table, printed_tables
from motoradapt.analyses.fit.statistics.checks import FitChecks
from motoradapt.analyses.fit.wording import (
    flag_counts,
    headline,
    title_of,
    warnings,
    without_folders,
)
from motoradapt.reporting.page import Block, Items, Picture, Section, Table, Text
from motoradapt.reporting.paper.draft import CAUTIONS, Draft
from motoradapt.reporting.typesetting.grid import cell
from motoradapt.reporting.typesetting.labels import symbol
from motoradapt.reporting.typesetting.rich import Rich, rich

if TYPE_CHECKING:
    from motoradapt.analyses.fit.result import Result

_MOST_DRAWN = 120
"""Participants, so that the report stays quick."""
_METHODS_ORDER = (
    "Curves",
    "Parameters",
    "Population",
    "Intervals",
    "Contrasts",
    "Effects",
    "Posterior",
    "Comparison",
    "Fit checks",
)
_FOR_A_PAPER = (
    "This paragraph, the methods, the tables and the references are in tables/paper.docx and tables/paper.tex."
)


def sections(result: "Result") -> list[Section]:
    """A statistic joins the section that it names. One with a title of its own comes after the comparison."""
    leading: dict[str, list[Block]] = {
        "Summary": [*_summary(result)],
        "Data": [Items([without_folders(note, result) for note in result.notes])],
        "Curves": [],
        "Explorer": blocks_of_fit(View(result.record)),
        "Parameters": [*_parameters(result)],
        **{title: [] for title in ("Population", "Effects", "Intervals", "Contrasts", "Posterior")},
        "Comparison": [*_comparison(result)],
    }
    closing: dict[str, list[Block]] = {"Participants": [*_participants(result)], "Fit checks": []}
    for each in result.statistics:
        (closing if each.section in closing else leading).setdefault(each.section, []).extend(each.blocks())
    ordered = leading | closing
    for title, pictures in _pictures(result).items():
        blocks = ordered[title]
        # Figures follow what is in plain sight, and come before the folded tables at the end.
        place = max((i + 1 for i, block in enumerate(blocks) if not getattr(block, "folded", False)), default=0)
        place = 0 if title == "Participants" else place
        blocks[place:place] = pictures
    if result.findings.has_converged:
        ordered["Results"] = [Text(results_paragraph(result)), Text(_FOR_A_PAPER)]
    ordered["Methods"] = [Text(_methods(result)), *equation_blocks(result.findings)]
    return [Section(title, blocks) for title, blocks in ordered.items()]


def draft(result: "Result") -> Draft:
    findings = result.findings
    paragraphs: dict[str, Sequence[Rich | str]] = {
        "Methods": [_methods(result)],
        "Results": [results_paragraph(result)],
    }
    if doubts := warnings(result):
        paragraphs[CAUTIONS] = doubts
    return Draft(title_of(findings), paragraphs, [*printed_tables(result).values()], findings.study.data.simulated)


def _methods(result: "Result") -> str:
    places = {title: i for i, title in enumerate(_METHODS_ORDER)}
    statistics = sorted(result.statistics, key=lambda each: places.get(each.section, places["Comparison"] + 0.5))
    return methods_paragraph(result.findings, [text for each in statistics for text in each.methods()])


def _summary(result: "Result") -> Iterator[Block]:
    findings = result.findings
    if findings.study.data.simulated:
        yield Text("These data are simulated. They come from a model, not from people.", "warning")
    yield Text(headline(findings))
    yield from (Text(sentence, "warning") for sentence in warnings(result))


def _pictures(result: "Result") -> dict[str, list[Picture]]:
    checked = [checks for each in result.statistics if isinstance(each, FitChecks) for checks in each.checked]
    view = View(result.record, checked={(checks.fit.label, checks.output): checks for checks in checked})
    views = {"states": view.sample(), "contexts": view.sample(), "participants": view.sample(_MOST_DRAWN)}
    has_people = len(view.people) > 1 and not result.findings.options.group_mean
    kinds = {
        "Curves": ["curves", "states", "contexts", "generalization", "clamp-sizes"],
        "Parameters": ["parameters"] if has_people else [],
        "Population": ["shrinkage"],
        "Posterior": ["posterior", "posterior-curves", "prior-curves"],
        "Intervals": ["intervals"],
        "Comparison": ["comparison", "likelihood-ratios"] if has_people else ["likelihood-ratios"],
        "Participants": ["participants"],
        "Fit checks": ["simulations", "innovations", "trade-offs"],
    }

    def of_every_output(kind: str) -> Iterator[Picture]:
        own, further = views.get(kind, view), view.study.outputs if "output" in KINDS[kind].takes else ()
        yield from KINDS[kind].pictures(own)
        for name in further:
            yield from (replace(each, kind=f"{kind}-{name}") for each in KINDS[kind].pictures(own.of_output(name)))

    return {title: [picture for kind in names for picture in of_every_output(kind)] for title, names in kinds.items()}


def _parameters(result: "Result") -> Iterator[Block]:
    tables = (estimates_table(result, of_nuisance) for of_nuisance in (False, True))
    yield from (each for each in tables if len(each.table))


def _comparison(result: "Result") -> Iterator[Block]:
    table = result.comparison
    yield comparison_table(result)
    everything = {
        rich(row["model"]): [cell(name, row[name]) for name in table.columns[1:]] for row in table.to_dict("records")
    }
    yield Table(
        pd.DataFrame(everything, pd.Index(table.columns[1:], name="measure")).reset_index(),
        "Every measure (comparison.csv)",
        folded=True,
    )


def _participants(result: "Result") -> Iterator[Block]:
    findings = result.findings
    yield Table(flag_counts(findings), "How many fits carry each flag.")
    for fit in findings.fits:
        symbols = {str(key): symbol(str(key)) for key in fit.values}
        caption = f"Every fit of {fit.label}, with its flags (fits.csv)"
        yield Table(fit.table.drop(columns="model").rename(columns=symbols), caption, folded=True)
