"""The methods paragraph of `describe`, with a sentence for each thing that was done."""

from collections.abc import Iterator

from motoradapt.analyses.behaviour.analysis import Description
from motoradapt.analyses.behaviour.facts import Kind
from motoradapt.analyses.behaviour.models import COPIES
from motoradapt.analyses.fit.methods import people_of, preparation_of
from motoradapt.base.text import and_list
from motoradapt.inference.behaviour.clusters import PERMUTATIONS
from motoradapt.inference.fitting.study import Study
from motoradapt.inference.options import EstimationOptions
from motoradapt.version import __version__

_STATISTICS = {"mean": "mean", "median": "median", "sd": "standard deviation of the"}
_OUTCOMES = {"anova": "f", "anova_by_measure": "f", "tests": "lower", "mean_exponentials": "rate"}
_OUTCOMES |= {"correlations": "p", "reliability": "r", "explained": "t"}
"""The column that shows whether a table's analysis could be made."""


def _has(found: Description, table: str, column: str) -> bool:
    return bool(column in found.tables.get(table, ()) and found.tables[table][column].count())


def sample_of(study: Study, options: EstimationOptions) -> Iterator[str]:
    yield f"We analysed {people_of(study)} with motoradapt {__version__}."
    yield from preparation_of(study, options)


def methods_of(found: Description) -> Iterator[str]:
    study, tables = found.design.study, {name for name, column in _OUTCOMES.items() if _has(found, name, column)}
    yield from sample_of(study, found.measuring.options)
    yield from _of_measures(found)
    factors = [
        f"{and_list(names)} {where} participants"
        for where, names in (("between", found.design.between), ("within", found.design.within))
        if names
    ]
    if factors:
        yield f"The design had {and_list(factors)}."
    if tables & {"anova", "anova_by_measure"}:
        yield (
            "Analyses of variance weighted all cells equally, as type III sums of squares do. We report Box's F test, "
            "which assumes neither equal variances nor sphericity (Brunner, Dette and Munk 1997), and generalized η². "
            "Its table also has the usual F test, with the Greenhouse–Geisser correction."
        )
    if "tests" in tables:
        yield (
            "Means were compared by two-sided t tests, paired within participants and Welch's between them, with "
            "Hedges's g (of the differences, where paired). Their p values were adjusted within each family (Holm "
            "1979): the tests against zero were one, and the contrasts of each factor another."
        )
    if found.has_single_case:
        yield "One participant was compared with a group by the t test of Crawford and Howell (1998)."
    if count := len(found.compared_curves):
        flips = bool(found.design.between) * (
            "Between groups, we took the larger p of permuting labels and of flipping the signs of deviations from "
            "each group's mean, which allows for unequal variances. "
        )
        adjusted = f" Its p was multiplied by the {count} pairs of curves." * (count > 1)
        yield (
            f"Whole curves were compared by the summed t of runs of {study.data.step}s with p < .05 and one sign, "
            f"against the largest such mass in each of {PERMUTATIONS:,} permutations (Maris and Oostenveld 2007). "
            f"{flips}That tests whether curves differ, and not the edges of a cluster.{adjusted}"
        )
    if "mean_exponentials" in tables:
        yield (
            f"The curve A (1 − (1 − λ)ᵗ), with t counting {study.data.step}s from 0, was fitted by least squares. "
            "Intervals for a mean curve are from the jackknife over participants."
        )
    if "correlations" in tables:
        within = ", about each group's means, with degrees of freedom that allow for unequal variances" * bool(
            found.design.between
        )
        yield f"Correlations are Pearson's{within}."
        yield "Those among measures were one family of tests, and any with covariates another."
    if "reliability" in tables:
        yield (
            "For split-half reliability, each measure's trials were dealt into two halves in alternate blocks. The "
            "rank correlation r of the halves, within any groups, gave the Spearman–Brown reliability 2r / (1 + r)."
        )
    if found.fits:
        models = [fit.label + f" ({fit.variant.model.source})" * bool(fit.variant.model.source) for fit in found.fits]
        how = "least squares" if found.fits[0].variant.method == "ls" else "maximum likelihood"
        what = (
            f"{COPIES} simulations of each fit, with its noise, were"
            if found.needs_noise
            else "Each fit's expected curve was"
        )
        tested = ", and compared with them by paired t tests, which were adjusted together" * ("explained" in tables)
        yield f"We fitted {and_list(models)} to each participant by {how}."
        yield f"{what} measured as the responses were{tested}."


def _of_measures(found: Description) -> Iterator[str]:
    measuring, options, step = found.measuring, found.measuring.options, found.details.step
    if own := [each for each in found.measures if each.kind == Kind.WINDOW]:
        windows = [f"{each.name if each.of else each.noun} ({each.definition})" for each in own]
        signed = ", with the trained direction positive," * own[0].has_zero
        each_session = " in each session" * measuring.timeline.has_sessions
        quantity = f"{_STATISTICS[options.statistic]} {measuring.column}{signed}{each_session}"
        yield f"We took each participant's {quantity} for {and_list(windows)}."
        if measuring.is_implicit:
            yield "The implicit part was the response minus the reported aim."
        if own[0].has_zero and not found.design.study.data.options.baseline:
            yield "No baseline was subtracted."
    if own and (count := int(measuring.timeline.is_withheld.sum())):
        yield f"The schedule's phases left out {count:,} probes on which the hand fell back, as it does without an aim."
    if options.where:
        yield f"Only {step}s with {options.where} were measured."
    if measuring.single:
        before = f"the {step} before it" if measuring.single.form == "triplet" else "it"
        yield (
            f"The change around a {step} was the response after it minus the response on {before}, unless a break lay "
            "between. Each participant's sensitivity is the slope of that change on the imposed error."
        )
        if "own_sensitivity" in found.values:
            yield "Their own error, which is minus their response, was a second regressor."
    for each in (each for each in found.measures if each.kind == Kind.DERIVED):
        yield f"The measure {each.name} is {each.definition}."
