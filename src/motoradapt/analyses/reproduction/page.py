"""Work through every topic, and set the result out on one page."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from motoradapt.analyses.reproduction import one_state, reversals, two_rates, zarahn
from motoradapt.analyses.reproduction.claims import UNCOUNTED, Claim, Heading, Verdict
from motoradapt.analyses.reproduction.figures import Drawing, panel_grid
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
    *(reversals.savings, reversals.darkness, reversals.interference, reversals.unlearning),
    *(two_rates.error_clamp, two_rates.sequential, two_rates.transfer),
    *(zarahn.superposition, zarahn.protocol),
)
_PAPERS = (
    "Ghazizadeh 2005, State-Space Models of Online Acquisition in Motor Memory (thesis, Johns Hopkins University), and "
    "Zarahn, Weston, Liang, Mazzoni and Krakauer 2008, Journal of Neurophysiology"
)
_HOW_TO_READ = (
    "Every curve and computed value comes from running the models, and no participant's data is used. Figures are "
    "redrawn from the papers' words, with the perturbation in grey. A claim of the thesis begins with its place there.",
    "A claim counts only if the paper prints a number or a prediction, and the check could have gone against it. A "
    "number holds if ours rounds to it, and words are paraphrased. 'Not reproduced' means that we find otherwise, "
    "from an input that we had to choose.",
    "claims.csv also has expected values, which were worked out apart from this code. A check fails if it misses one.",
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
            table, is_counted = own[["claim", "printed", "computed", "verdict"]], own["counted"]
            parts = {"Claims that count.": table[is_counted], "Not counted, and why.": table[~is_counted]}
            tables = [Table(part, caption) for caption, part in parts.items() if len(part)]
            remarks = [Text(text, "warning") for text in own["correction"] if text]
            remarks += [Text(text) for text in own["note"] if text]
            sections.append(Section(title, [Text(introduction), *pictures, *tables, *remarks]))
        return [*sections, self._effects_section()]

    def _effects_section(self) -> Section:
        sizes = self.effects.set_index("model")[[effect.name for effect in EFFECTS]]
        cells = sizes.map(lambda size: "?" if pd.isna(size) else f"{size:.0%}" if size > THRESHOLD else "–")
        caption = f"The size of each effect that is above {THRESHOLD:.0%}, or ? if it cannot be measured. {CAVEAT}"
        halves = [cells.iloc[:, : len(EFFECTS) // 2], cells.iloc[:, len(EFFECTS) // 2 :]]
        return Section(
            "Which model shows which effect",
            [
                Table(halves[0].reset_index(), caption),
                Table(halves[1].reset_index()),
                Items([f"{effect.name.capitalize()}. {effect.meaning}" for effect in EFFECTS]),
            ],
        )


def _row(claim: Claim) -> dict[str, object]:
    numbers = {"printed": claim.printed, "expected": claim.expected, "computed": claim.shown}
    is_slip = claim.standing in (Verdict.WRONG, Verdict.SLIGHT)
    return {
        "claim": claim.text,
        **{name: re.sub(r"(?<!\w)-(?=\d)", "−", text) for name, text in numbers.items()},
        "verdict": str(claim.verdict),
        "counted": bool(claim.printed) and claim.standing not in UNCOUNTED,
        "correction": claim.note if is_slip else "",
        "note": "" if is_slip else claim.note,
    }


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
    outline, rows, points = Outline({}, {}), [], list[pd.DataFrame]()
    with progress_bar("Reproducing", len(_TOPICS) + 1) as advance:
        for topic in _TOPICS:
            for part in topic():
                match part:
                    case Heading(title, introduction):
                        outline.introductions[title] = introduction
                    case Drawing():
                        outline.figures[part.kind] = (title, part.caption, part.columns)
                        points += part.points()
                    case Claim():
                        rows.append({"topic": title} | _row(part))
            advance()
        effects = catalogue()
    claims = pd.DataFrame(rows)
    return Reproduction({"claims": claims, "effects": effects, "curves": stacked(points)}, _account(claims), outline)


def _account(claims: pd.DataFrame) -> Account:
    count = Counter(claims["verdict"][claims["counted"]])
    tally = description(
        f"Of {counted(count.total(), 'printed claim')} that could be tested, {count[Verdict.HOLDS]} hold and "
        f"{count[Verdict.FAILS]} fail. In {count[Verdict.WRONG]} the paper is wrong, in {count[Verdict.SLIGHT]} our "
        f"number differs slightly, and {count[Verdict.UNCONFIRMED]} did not come out with our input. Another "
        f"{len(claims) - count.total()} checks are shown but not counted."
    )
    failures = [
        advice(f"FAILS: {row['claim']}. Computed {row['computed']}; expected {row['expected'] or row['printed']}.")
        for row in claims[claims["verdict"] == Verdict.FAILS].to_dict("records")
    ]
    findings = [replace(tally, leads=True), *failures]
    return Account("The two papers, reproduced", _PAPERS, False, findings, [*_HOW_TO_READ], [], bool(failures))
