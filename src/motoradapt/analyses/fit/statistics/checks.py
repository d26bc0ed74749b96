"""Whether the fits describe the data. Nothing is computed until it is shown."""

import re
from collections.abc import Iterator

import pandas as pd

from motoradapt.analyses.fit.findings import MOST_CHECKED
from motoradapt.analyses.fit.statistic import Statistic
from motoradapt.base.arrays import evenly
from motoradapt.base.workers import Workers
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.statistics.checks import LAGS, SIMULATIONS, Checks, check_fit
from motoradapt.reporting.page import Block, Items, Table
from motoradapt.reporting.typesetting.rich import Rich, marked


class FitChecks(Statistic):
    name, section = "checks", "Fit checks"

    def compute(self, workers: Workers) -> pd.DataFrame:
        self._done: dict[str, list[Checks]] = {}
        return pd.DataFrame()

    def _checks_of(self, fit: Fit) -> list[Checks]:
        """Of the response, and then of each further output."""
        if fit.label not in self._done:
            people, seed = evenly(len(fit.study.participants), MOST_CHECKED), self.findings.options.seed
            self._done[fit.label] = [check_fit(fit, people, seed, name) for name in (None, *fit.study.outputs)]
        return self._done[fit.label]

    @property
    def checked(self) -> list[Checks]:
        return [checks for fit in self.findings.fits for checks in self._checks_of(fit)]

    @property
    def _of_best(self) -> list[Checks]:
        return self._checks_of(self.findings.fit(self.findings.best.label))

    def warnings(self) -> list[str]:
        return [sentence for checks in self._of_best for sentence in checks.advice]

    def results(self) -> Iterator[Rich | str]:
        misses = [miss for checks in self._of_best for miss in checks.misses]
        yield from (re.sub(r" -(?=\d)", " −", miss) for miss in misses)
        if not misses:
            yield "The expected curve did not miss any block of trials significantly (at the 1% level over all blocks)."
        summary = self._of_best[0].summary
        if self.findings.method == "ml" and summary["participants"]:
            yield marked(
                "One-step prediction errors were autocorrelated in {} and not normal in {} of {} checked (*p* < 0.05).",
                *(str(summary[name]) for name in ("autocorrelated", "not normal", "participants")),
            )

    def blocks(self) -> Iterator[Block]:
        advice = [sentence for checks in self.checked for sentence in checks.advice]
        yield Items(
            advice or ["No block is missed significantly. In small groups that takes a large miss: see the figures."]
        )
        caption = "The last two columns count participants with p < 0.05, which 1 in 20 reach by chance."
        yield Table(pd.DataFrame([checks.summary for checks in self.checked]), f"Standardised innovations. {caption}")

    def methods(self) -> Iterator[str]:
        yield (
            f"Fits were checked by their standardised innovations (Box–Pierce test to lag {LAGS}, Shapiro–Wilk test) "
            f"and against {SIMULATIONS} simulations from each."
        )
