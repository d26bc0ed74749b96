"""What an analysis concludes, as data. Each finding is decided and worded once, and then only placed."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any

import pandas as pd

from motoradapt.base.numbers import counted
from motoradapt.reporting.typesetting.digits import ALPHA, stated, with_limits
from motoradapt.reporting.typesetting.rich import Rich, in_a_list, joined, marked

MOST_TOLD = 8
"""More numbers than this are for a table."""
_MOST_IN_AN_ANSWER = 2
CARE = "What needs care?"
"""The last question, which the warnings answer too."""
_EVIDENCE = ("estimate", "difference", "mean", "r", "lower", "upper", "f", "t", "df", "df_error", "p", "p_adjusted")
_SUBJECT = ("model", "parameter", "measure", "group", "column", "first", "second", "term", "contrast", "covariate")


class Claim(StrEnum):
    """The kinds of statement. `benchmarks/claims.py` counts how often each is made where it is false."""

    BEST_BY_AIC = auto()
    BEST_BY_BIC = auto()
    COMMONEST_MODEL = auto()
    BEST_JOINT_MODEL = auto()
    PREDICTS_PEOPLE = auto()
    LARGER_MODEL_NEEDED = auto()
    ESTIMATE = auto()
    DIFFERENCE = auto()
    EFFECT = auto()
    CORRELATION = auto()
    CURVES_DIFFER = auto()
    MISFIT = auto()
    NO_MISFIT = auto()
    NO_LEARNING = auto()
    TOO_NOISY_TO_RANK = auto()
    NOT_ZERO = auto()
    NOT_WASHED_OUT = auto()
    SHARE_EXPLAINED = auto()
    UNEXPLAINED = auto()
    PARTICIPANTS_NEEDED = auto()
    DESCRIPTION = auto()
    """A count, a score or a remark on the method, which cannot be wrong by chance."""


class Standing(StrEnum):
    ESTABLISHED = auto()
    NOT_ESTABLISHED = auto()
    UNTESTED = auto()
    ADVICE = auto()
    """It is for the analyst, and stays out of a paper's results."""


@dataclass(frozen=True)
class Finding:
    """`about` names its subject, as by model and parameter, and `evidence` holds the numbers that it rests on.

    One that `leads` opens the printout and the report, under any `question` that it answers. One that `warns` must be
    read before any result is believed, and is then followed by its `remedy`.
    """

    claim: Claim
    text: Rich
    standing: Standing = Standing.ESTABLISHED
    about: dict[str, str] = field(default_factory=dict)
    evidence: dict[str, float] = field(default_factory=dict)
    leads: bool = False
    warns: bool = False
    remedy: str = ""
    question: str = ""

    def __str__(self) -> str:
        return str(self.text)


def description(text: Rich | str, standing: Standing = Standing.ESTABLISHED) -> Finding:
    return Finding(Claim.DESCRIPTION, joined([text]), standing)


def advice(text: str, claim: Claim = Claim.DESCRIPTION, about: Mapping[str, str] | None = None) -> Finding:
    return Finding(claim, joined([text]), Standing.ADVICE, dict(about or {}), warns=True)


def question_of(factor: str) -> str:
    return "Do the groups differ?" if factor == "group" else f"Does {factor} matter?"


def answer(question: str, *sentences: Rich | str) -> Finding:
    """Other findings in plain words. It claims nothing that they do not, and leaves the paper to them."""
    return Finding(Claim.DESCRIPTION, joined(sentences), Standing.ADVICE, leads=True, question=question)


@dataclass(frozen=True)
class Account:
    """All that an analysis says. `notes` tell what was read and decided, and `methods` are sentences for a paper.

    It `is_sound` unless a part failed on which a paper would rest. It `has_failures` if any part failed.
    """

    title: str
    subtitle: str
    is_simulated: bool
    findings: list[Finding]
    notes: list[str]
    methods: list[str]
    has_failures: bool = False
    is_sound: bool = True

    @property
    def answers(self) -> dict[str, Rich]:
        """What leads, by its question, which may be blank."""
        leading = [finding for finding in self.findings if finding.leads]
        questions = dict.fromkeys(finding.question for finding in leading)
        return {asked: joined(each.text for each in leading if each.question == asked) for asked in questions}

    @property
    def warnings(self) -> list[Rich]:
        return [joined([finding.text, finding.remedy]) for finding in self.findings if finding.warns]

    @property
    def results(self) -> Rich:
        told = [finding.text for finding in self.findings if finding.standing != Standing.ADVICE]
        return joined(["These data are simulated." if self.is_simulated and told else "", *told])


def numbers_of(estimate: float, test: Any, name: Rich | str = "") -> Rich:
    """An estimate, then the interval, the adjusted p value and any note of a row of tests."""
    middle, lower, upper = with_limits(estimate, test.lower, test.upper)
    limits, p = lower and marked("95% CI {} to {}", lower, upper), stated(marked("adjusted *p*"), test.p_adjusted)
    note = test.note if isinstance(test.note, str) else ""
    return joined([joined([middle and joined([name, middle]), limits, p], ", "), note], "; ")


def passed_in(tests: pd.DataFrame) -> pd.DataFrame:
    """A test is passed if its adjusted p value and its interval both say so."""
    return tests[(tests["p_adjusted"] < ALPHA) & ~((tests["lower"] <= 0) & (tests["upper"] >= 0))]


def outcome(tests: pd.DataFrame, subject: str, sentence: Callable[[Any], str]) -> str:
    """A family of tests of `subject` in plain words, with a `sentence` for the clearest that were passed."""
    made, passed = int(tests["p_adjusted"].count()), passed_in(tests).sort_values("p_adjusted", kind="stable")
    if not made:
        return f"No test could be made of {subject}."
    family = f"{counted(made, 'test')} of {subject}"
    rest = f" ({len(tests) - made} more could not be made)" if made < len(tests) else ""
    if passed.empty:
        return f"No difference was established in {family}{rest}. That does not rule one out."
    told = " ".join(map(sentence, passed.head(_MOST_IN_AN_ANSWER).itertuples()))
    return f"{told} In all, {len(passed)} of {family} showed a difference{rest}."


def findings_of_tests(
    tests: pd.DataFrame, claim: Claim, noun: str, sentence: Callable[[Any], Rich], mention: Callable[[Any], Rich]
) -> Iterator[Finding]:
    """A test that is passed gets a `sentence` of its own.

    The other tests that were made are each given a `mention` in one sentence, and those that were not are counted.
    """
    made = tests[tests["p_adjusted"].notna()].reset_index(drop=True)
    passed = passed_in(made)
    others = made.drop(passed.index)
    for row in passed.nsmallest(MOST_TOLD, "p_adjusted").sort_index().itertuples():
        given: dict[str, Any] = {
            name: value for name in (*_SUBJECT, *_EVIDENCE) if pd.notna(value := getattr(row, name, None))
        }
        about = {name: str(given[name]) for name in _SUBJECT if name in given}
        evidence = {name: float(given[name]) for name in _EVIDENCE if name in given}
        yield Finding(claim, sentence(row), about=about, evidence=evidence)
    if len(passed) > MOST_TOLD:
        yield description(marked("The table has {} more with adjusted *p* < {}.", str(len(passed) - MOST_TOLD), "0.05"))
    if 0 < len(others) <= MOST_TOLD:
        start = "After adjustment, no" if len(made) > 1 else "No"
        text = marked("{} {} was established for {}.", start, noun, in_a_list(map(mention, others.itertuples())))
        yield Finding(claim, text, Standing.NOT_ESTABLISHED)
    elif len(others):
        count = f"{'the other' if len(passed) else 'any of the'} {len(others)} tests"
        text = marked("No {} was established in {} (see the table).", noun, count)
        yield Finding(claim, text, Standing.NOT_ESTABLISHED)
    if untested := len(tests) - len(made):
        text = marked(
            "No {} could be tested in {} of {} cases (the table says why).", noun, *map(str, (untested, len(tests)))
        )
        yield Finding(claim, text, Standing.UNTESTED)
