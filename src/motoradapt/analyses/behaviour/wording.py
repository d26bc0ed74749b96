"""The sentences that rows of tests are told in, for `describe` and `savings` alike."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from motoradapt.analyses.behaviour.design import EVERYONE, level_in_words
from motoradapt.analyses.behaviour.facts import Details
from motoradapt.reporting.findings import Claim, Finding, answer, findings_of_tests, outcome
from motoradapt.reporting.typesetting import apa
from motoradapt.reporting.typesetting.digits import number
from motoradapt.reporting.typesetting.rich import Rich, marked

MEAN = marked("*M*")


def place(condition: str) -> str:
    """Only a group's label can be a bare number."""
    return "" if condition in (EVERYONE, "") else f" in {level_in_words('group', condition)}"


@dataclass(frozen=True)
class Wording:
    details: Details

    def noun(self, name: str) -> str:
        return self.details.measure(name).noun

    def unit(self, name: str) -> str:
        return "°" if self.details.unit == "°" and self.details.measure(name).has_unit else ""

    def subject(self, row: Any) -> str:
        return self.noun(row.measure) + place(row.group)

    def mention(self, row: Any) -> Rich:
        return marked("{} ({})", self.subject(row), apa.t_test(MEAN, row.mean, row, self.unit(row.measure)))

    def from_zero(self, row: Any) -> Rich:
        numbers = apa.t_test(MEAN, row.mean, row, self.unit(row.measure))
        return marked("The mean {} was {} zero ({}).", self.subject(row), "above" if row.mean > 0 else "below", numbers)

    def against_zero(self, tests: pd.DataFrame) -> Iterator[Finding]:
        return findings_of_tests(tests, Claim.NOT_ZERO, "difference from zero", self.from_zero, self.mention)

    def between_cells(self, tests: pd.DataFrame, factor: str) -> Iterator[Finding]:
        def told(template: str, row: Any, *way: str) -> Rich:
            second, first = (level_in_words(factor, each) for each in (row.second, row.first))
            numbers = apa.t_test("difference", row.mean, row, self.unit(row.measure))
            return marked(template, self.noun(row.measure) + place(row.at), *way, second, first, numbers)

        return findings_of_tests(
            tests,
            Claim.DIFFERENCE,
            "difference between groups" if factor == "group" else f"difference by {factor}",
            lambda row: told("The mean {} was {} for {} than for {} ({}).", row, "higher" if row.mean > 0 else "lower"),
            lambda row: told("{}, {} against {} ({})", row),
        )

    def whether_cells_differ(self, tests: pd.DataFrame, factor: str) -> str:
        def sentence(row: Any) -> str:
            second, first = (level_in_words(factor, each) for each in (row.second, row.first))
            way = "higher" if row.mean > 0 else "lower"
            return f"The mean {self.noun(row.measure)}{place(row.at)} is {way} for {second} than for {first}."

        return outcome(tests[tests["factor"] == factor], "single measures", sentence)

    def whether_models_fit(self, explained: pd.DataFrame) -> Finding:
        def sentence(row: Any) -> str:
            return f"The {self.subject(row)} is too {'low' if row.unexplained > 0 else 'high'} under {row.model}."

        return answer("Do the models fit?", outcome(explained, "a model against the data", sentence))

    def between_measures(self, tests: pd.DataFrame) -> Iterator[Finding]:
        def told(template: str, row: Any, *way: str) -> Rich:
            numbers = apa.t_test("difference", row.mean, row, self.unit(row.second))
            return marked(template, self.noun(row.second) + place(row.at), *way, self.noun(row.first), numbers)

        return findings_of_tests(
            tests,
            Claim.DIFFERENCE,
            "difference",
            lambda row: told("The mean {} was {} the {} ({}).", row, "above" if row.mean > 0 else "below"),
            lambda row: told("{} against {} ({})", row),
        )

    def departures(self, explained: pd.DataFrame) -> Iterator[Finding]:
        """Where each model's value differs from the observed one."""

        def numbers(row: Any) -> Rich:
            unit = self.unit(row.measure)
            means = marked("fitted {}{}, observed {}{}", number(row.fitted), unit, number(row.observed), unit)
            return means + "; " + apa.t_test("observed minus fitted", row.unexplained, row, unit)

        def sentence(row: Any) -> Rich:
            way = "low" if row.unexplained > 0 else "high"
            return marked(
                "The {} model missed the {}: its value was too {} ({}).",
                row.model,
                self.subject(row),
                way,
                numbers(row),
            )

        return findings_of_tests(
            explained,
            Claim.UNEXPLAINED,
            "departure of a model from the data",
            sentence,
            lambda row: marked("{} under {} ({})", self.subject(row), row.model, numbers(row)),
        )
