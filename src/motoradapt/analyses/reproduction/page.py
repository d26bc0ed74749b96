"""Work through every topic, and set the result out on one page."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from motoradapt.analyses.reproduction import one_state, reversals, two_rates, zarahn
from motoradapt.analyses.reproduction.figures import panel_grid
from motoradapt.base.numbers import counted
from motoradapt.base.progress import progress_bar
from motoradapt.base.tables import stacked
from motoradapt.inference.simulation.catalogue import CAVEAT, catalogue
from motoradapt.inference.simulation.effects import EFFECTS, THRESHOLD
from motoradapt.reporting.analysis import Analysed
from motoradapt.reporting.findings import Account, advice, description
from motoradapt.reporting.page import Items, Picture, Section, Table, Text

_TOPICS = (
    *(one_state.mean_trackers, one_state.single_state, one_state.generalization),
    *(reversals.savings, reversals.darkness, reversals.interference_and_unlearning),
    *(two_rates.error_clamp, two_rates.sequential, two_rates.transfer),
    *(zarahn.superposition, zarahn.protocol),
)
_PAPERS = (
    "Ghazizadeh 2005, State-Space Models of Online Acquisition in Motor Memory (thesis, Johns Hopkins University), and "
    "Zarahn, Weston, Liang, Mazzoni and Krakauer 2008, Journal of Neurophysiology"
)
_HOW_TO_READ = (
    "Every curve and computed value comes from running the models; no participant's data is used. Figures are redrawn "
    "from the papers' descriptions. A claim begins with its place in the thesis. It holds if the computed value rounds "
    "to the printed one. Where a paper prints no number, too few digits or a wrong one, the check is against the "
    "expected value, which was worked out apart from this code."
)


@dataclass(frozen=True)
class Outline:
    """Each topic's introduction by its title, and each figure's topic, caption and number of columns by its kind."""

    introductions: dict[str, str]
    figures: dict[str, tuple[str, str, int]]


class Reproduction(Analysed[Outline]):
    """`claims` has a row per claim, `effects` a row per model, and `curves` a row per point of the figures."""

    command, details_type = "reproduce", Outline
    table_names = ("claims", "effects", "curves")
    files = tuple(f"{name}.csv" for name in table_names)

    def main_tables(self) -> list[Table]:
        return []

    def _sections(self) -> list[Section]:
        sections = []
        for title, introduction in self.details.introductions.items():
            pictures = [
                Picture(kind, partial(panel_grid, self.curves[self.curves["figure"] == kind], columns), caption)
                for kind, (topic, caption, columns) in self.details.figures.items()
                if topic == title
            ]
            own = self.claims[self.claims["topic"] == title]
            table = Table(own[["claim", "printed", "expected", "computed", "verdict"]])
            corrections = [Text(text, "warning") for text in own["correction"] if text]
            sections.append(Section(title, [Text(introduction), *pictures, table, *corrections]))
        return [*sections, self._effects_section()]

    def _effects_section(self) -> Section:
        sizes = self.effects.set_index("model")[[effect.name for effect in EFFECTS]]
        cells = sizes.map(lambda size: "?" if pd.isna(size) else f"{size:.0%}" if size > THRESHOLD else "–")
        caption = f"The size of each effect that is above {THRESHOLD:.0%}. {CAVEAT}"
        halves = [cells.iloc[:, : len(EFFECTS) // 2], cells.iloc[:, len(EFFECTS) // 2 :]]
        return Section(
            "Which model shows which effect",
            [
                Table(halves[0].reset_index(), caption),
                Table(halves[1].reset_index()),
                Items([f"{effect.name.capitalize()}. {effect.meaning}" for effect in EFFECTS]),
            ],
        )


def _typeset(text: str) -> str:
    return re.sub(r"(?<!\w)-(?=\d)", "−", text)


def reproduce() -> Reproduction:
    """Check the two papers' claims, and run every model for the classic effects.

    Returns
    -------
    Reproduction
        With the tables `.claims` and `.effects`. `.save(folder)` writes the page.

    Examples
    --------
    >>> ma.reproduce().save("papers")  # doctest: +SKIP
    """
    topics = []
    with progress_bar("Reproducing", len(_TOPICS) + 1) as advance:
        for topic in _TOPICS:
            topics.append(topic())
            advance()
        effects = catalogue()
    fields = ("printed", "expected", "computed", "verdict", "correction")
    claims = pd.DataFrame(
        {"topic": topic.title, "claim": claim.text} | {name: _typeset(getattr(claim, name)) for name in fields}
        for topic in topics
        for claim in topic.claims
    )
    curves = stacked(points for topic in topics for drawing in topic.drawings for points in drawing.points())
    figures = {each.kind: (topic.title, each.caption, each.columns) for topic in topics for each in topic.drawings}
    outline = Outline({topic.title: topic.introduction for topic in topics}, figures)
    return Reproduction({"claims": claims, "effects": effects, "curves": curves}, _account(claims), outline)


def _account(claims: pd.DataFrame) -> Account:
    count = Counter(claims["verdict"])
    tally = description(
        f"Of {counted(len(claims), 'claim')}, {count['holds']} hold and {count['FAILS']} fail. In "
        f"{count['paper is wrong']} the paper is wrong and in {count['differs slightly']} it is slightly off; there "
        "the corrected value comes out."
    )
    failures = [
        advice(f"FAILS: {row['claim']}. Computed {row['computed']}; expected {row['expected'] or row['printed']}.")
        for row in claims[claims["verdict"] == "FAILS"].to_dict("records")
    ]
    findings = [replace(tally, leads=True), *failures]
    return Account("The two papers, reproduced", _PAPERS, False, findings, [_HOW_TO_READ], [], bool(failures))
