"""From the fits and their statistics to a result's record and account. Both are made only as they are needed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import pandas as pd

from motoradapt.analyses.fit import answers, findings, significance
from motoradapt.analyses.fit.estimates import estimates_table
from motoradapt.analyses.fit.facts import ModelFacts
from motoradapt.analyses.fit.fitted import Fitted
from motoradapt.analyses.fit.methods import methods_of, people_of
from motoradapt.analyses.fit.recipe import Recipe
from motoradapt.analyses.fit.record import Record
from motoradapt.analyses.fit.statistic import Added
from motoradapt.analyses.fit.statistics.reliability import too_noisy
from motoradapt.base.errors import listed
from motoradapt.base.lazy import Lazy
from motoradapt.inference.fitting.estimates import Fit, fits_table, flags_table
from motoradapt.inference.statistics.checks import LAGS, SIMULATIONS
from motoradapt.reporting.findings import Account, Finding, answer

_CHECKS = (
    f"Fits were checked by their standardised innovations (Box–Pierce test to lag {LAGS}, Shapiro–Wilk test) and "
    f"against {SIMULATIONS} simulations from each."
)


@dataclass(frozen=True, eq=False)
class Assembly:
    fitted: Fitted
    added: Added
    recipe: Recipe

    @cached_property
    def record(self) -> Record:
        fitted = self.fitted
        tables: dict[str, Callable[[], pd.DataFrame]] = {
            "fits": partial(fits_table, fitted.fits, self.added.fit_columns),
            "flags": partial(flags_table, fitted.fits),
            "comparison": self._comparison,
            "summary": fitted.summary,
            "estimates": self._estimates,
        }
        if fitted.options.pool or fitted.options.share:
            tables["fits_alone"] = partial(fits_table, fitted.separate, {})
        return Record(
            fitted.study,
            self.recipe,
            Lazy(tables, self.added.tables),
            Lazy({fit.label: partial(self._facts, fit) for fit in fitted.fits}),
            {fit.label: fit.variant for fit in fitted.fits},
            {fit.label: fit for fit in fitted.fits},
            {fit.label: fit for fit in fitted.separate},
            self.added.bands,
            {each.label: each.tree for each in fitted.sampled if each.passed},
        )

    def _comparison(self) -> pd.DataFrame:
        return self.fitted.comparison.assign(**self.added.comparison_columns)

    def _estimates(self) -> pd.DataFrame:
        return estimates_table(self.record.tables, self.fitted.study.people, bool(self.fitted.options.share))

    def _facts(self, fit: Fit) -> ModelFacts:
        """A label is a user's text, so other posteriors than the best model's are named by their row."""
        favoured, row = self.fitted.verdict.favoured, self.fitted.fits.index(fit) + 1
        facts = ModelFacts.of(fit, favoured.index(fit.label) + 1 if fit.label in favoured else 0)
        file = "posterior.nc" if facts.rank == 1 else f"posterior-{row}.nc"
        return replace(facts, posterior_file=file) if fit.label in self.record.posteriors else facts

    def account(self) -> Account:
        fitted, sources = self.fitted, self.fitted.study.data.sources
        notes = [*fitted.notes(), *self.added.notes]
        for source in sources:  # results are sent to others, who need not learn the layout of this computer
            notes = [note.replace(source.name, source.path.name) for note in notes]
        is_sound = all(each.converged for each in fitted.joint)
        has_all = not any(fit.failures for fit in fitted.fits) and all(each.passed for each in fitted.sampled)
        doubts = [] if is_sound else [answer("Can it be trusted?", "No: a fit of everyone together did not converge.")]
        return Account(
            title_of(self.record),
            listed([source.path.name for source in sources], 4),
            fitted.study.data.simulated,
            [*doubts, *findings_of(self.record, fitted.verdict.findings), *self.added.findings, *too_noisy(fitted)],
            notes,
            [*methods_of(fitted), *self.added.methods, _CHECKS],
            has_failures=not (is_sound and has_all),
            is_sound=is_sound,
        )


def title_of(record: Record) -> str:
    return f"Motor adaptation in {people_of(record.study)}"


def findings_of(record: Record, verdict: Sequence[Finding], with_checks: bool = True) -> Iterator[Finding]:
    """The answers, and then the rest in the order of a results paragraph."""
    between = [*significance.tests_between_models(record)]
    yield answers.which_model(record, [*verdict, *between])
    yield from answers.whether_it_fits(record) if with_checks else ()
    yield from answers.what_differs(record)
    yield answers.what_needs_care(record)
    yield from findings.merging_caveat(record)
    yield from (*verdict, *between)
    for label in record.favoured:
        yield from findings.quality_of(record, label)
        yield from findings.estimates_of(record, label)
        yield from findings.retention_caveat(record, label)
        yield from significance.tests_of(record, label)
        yield from findings.checks_of(record, label) if with_checks else ()
        yield from findings.flags_of(record, label)
    yield from findings.size_caveat(record)
    yield from findings.who_needs_care(record)
