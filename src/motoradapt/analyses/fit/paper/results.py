"""The results paragraph. Every number in it is one of the tables', and it describes the best model alone."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from motoradapt.analyses.fit.findings import Findings
from motoradapt.analyses.fit.paper.sentences import MOST_TOLD, of_best
from motoradapt.analyses.fit.paper.tables import estimates, symbol_in
from motoradapt.analyses.fit.verdict import ByCriteria, ByPrediction, Inseparable, joint_lead, verdict_of
from motoradapt.analyses.fit.wording import flag_counts
from motoradapt.base.numbers import counted
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.health import NO_LEARNING
from motoradapt.inference.statistics.summary import quartiles
from motoradapt.reporting.typesetting.digits import fixed, probability, with_limits
from motoradapt.reporting.typesetting.labels import level_of
from motoradapt.reporting.typesetting.rich import Rich, in_a_list, joined, marked

if TYPE_CHECKING:
    from motoradapt.analyses.fit.result import Result

_Sentences = Iterator[Rich | str]


def results_paragraph(result: "Result") -> Rich:
    findings = result.findings
    fit = findings.fit(findings.best.label)
    ordered = sorted(result.statistics, key=lambda each: each.section == "Fit checks")
    of_models = [text for each in ordered if each.section == "Comparison" for text in each.results()]
    others = [text for each in ordered if each.section != "Comparison" for text in each.results()]
    label = "These data are simulated." if findings.study.data.simulated else ""
    return joined(
        [label, *_choice(findings), *of_models, *_quality(fit), *_estimates(result, fit), *others, *_flags(findings)]
    )


def _choice(findings: Findings) -> _Sentences:
    if (count := len(findings.comparison)) < 2:
        return
    verdict = verdict_of(findings)
    if isinstance(verdict, Inseparable):
        yield marked("The models {} and {} fitted best, and these data cannot tell them apart.", *verdict.models)
        return
    if isinstance(verdict, ByPrediction):
        yield _by_prediction(verdict, count)
    elif verdict:
        yield from _by_criteria(verdict, "Fitted by maximum likelihood, the" if findings.method == "ls" else "The")
    else:
        yield "These data allowed no choice between the models."
    if joint := joint_lead(findings):
        how, lead = "Pooled" if findings.options.pool else "With parameters shared", fixed(joint.size, 1)
        yield marked("{}, {} had the lowest AIC, {} below {}.", how, joint.first.model, lead, joint.second.model)


def _by_prediction(verdict: ByPrediction, count: int) -> Rich:
    first, second, (lead, lower, upper) = verdict.first, verdict.second, verdict.lead
    size = marked("mean squared error was lower by {}, 95% CI {} to {}", *with_limits(lead, lower, upper))
    if not verdict.is_clear:
        tie = marked("People left out of the fit did not separate {} from {} (the former's {}).", first, second, size)
        beaten = marked("The {} model did predict them better than {}.", first, in_a_list(verdict.beaten))
        return joined([tie, beaten if verdict.beaten else ""])
    rival = f"{'the next best, ' if count > 2 else ''}{second}"
    return marked("The {} model predicted people left out of the fit better than {} (its {}).", first, rival, size)


def _by_criteria(verdict: ByCriteria, how: str) -> _Sentences:
    aic, bic, people = verdict.aic, verdict.bic, verdict.people
    first, second, lead = aic.first.model, aic.second.model, fixed(aic.size, 1)
    if aic.is_tied:
        yield marked("{} models {} and {} were tied in AIC (ΔAIC = {}).", how, first, second, lead)
    else:
        wins = f", and the lowest in {verdict.won:,} of {counted(people, 'participant')}"
        lowest = f"{first} model had the lowest {'summed ' if people > 1 else ''}AIC"
        yield marked("{} {}, {} below {}{}.", how, lowest, lead, second, wins if people > 1 else "")
    if aic.doubt:
        yield marked("Monte Carlo error could explain a difference of up to {}.", fixed(aic.doubt, 1))
    if bic.is_tied:
        yield marked("BIC did not separate {} from {} beyond that error.", bic.first.model, bic.second.model)
    else:
        yield marked("BIC was lowest for {}, by {}.", bic.first.model, fixed(bic.size, 1))
    if people > 1 and "protected_exceedance" in aic.first:
        chance = probability(aic.first["protected_exceedance"])
        yield marked("The protected exceedance probability of {} was {}.", first, chance)


def _r2(value: float) -> Rich:
    return fixed(value, 3 if value > 0.99 else 2)


def _quality(fit: Fit) -> _Sentences:
    table = fit.table.dropna(subset="r2")
    if len(table) == 1 or (fit.study.individuals and 0 < len(table) <= MOST_TOLD):
        each = [
            joined([_r2(r2), f"for {name}" if len(table) > 1 else ""])
            for name, r2 in zip(table["participant"], table["r2"], strict=True)
        ]
        yield marked("The expected curve of {} had an *R*^{2} of {}.", fit.label, in_a_list(each))
    elif len(table):
        low, median, high = map(_r2, quartiles(table["r2"].to_numpy()))
        yield marked(
            "The expected curves of {} had a median *R*^{2} of {} (quartiles {} and {}).", fit.label, median, low, high
        )
    for name in fit.study.outputs:
        if len(values := fit.table[f"r2_{name}"].dropna()):
            which = "median " if len(values) > 1 else ""
            yield marked("For the recorded {}, the {}*R*^{2} was {}.", name, which, fixed(values.median(), 2))


def _estimates(result: "Result", fit: Fit) -> _Sentences:
    findings, summary = result.findings, of_best(result.findings, result.summary)
    if not fit.learning or not len(
        table := estimates(result, summary[summary["parameter"].isin(map(str, fit.learning))])
    ):
        return
    is_mean = "mean" in table
    if len(table) > MOST_TOLD:
        yield "Its estimates are in the table."
    else:

        def value(row: Any) -> Rich:
            limits = getattr(row, "lower", np.nan), getattr(row, "upper", np.nan)
            middle, lower, upper = with_limits(row.mean if is_mean else row.estimate, *limits)
            note = row.note if isinstance(getattr(row, "note", None), str) else ""
            remark = joined([lower and marked("{} to {}", lower, upper), note], "; ")
            name = symbol_in(findings, fit.label, row.parameter)
            return marked("{} = {}", name, joined([middle, remark and marked("({})", remark)]))

        groups = table.groupby(table["group"].fillna(""), sort=False) if "group" in table else [("", table)]
        told = (
            joined([in_a_list(map(value, own.itertuples())), f"for {level_of('group', name)}" if name != "" else ""])
            for name, own in groups
        )
        what = "The population's means" if findings.options.pool else "Mean estimates" if is_mean else "The estimates"
        has_limits = "lower" in table and table["lower"].notna().any()
        yield marked("{}{} were {}.", what, " (95% CI)" if has_limits else "", joined(told, "; ", "; and "))
    counts = {key: int(fit.undetermined[key].sum()) for key in fit.learning if fit.undetermined[key].any()}
    if counts and (is_mean or len(table) > MOST_TOLD):
        each = in_a_list(symbol_in(findings, fit.label, str(key)) + f" in {count}" for key, count in counts.items())
        yield marked("Of {}, the data did not determine {}.", counted(len(fit.table), "fit"), each)


def _flags(findings: Findings) -> _Sentences:
    counts = flag_counts(findings).set_index("model").to_dict("index")[findings.best.label]
    wording = {
        "not fitted": "failed",
        "not converged": "did not converge",
        "unstable": "gave unstable learning",
        NO_LEARNING: "showed no learning",
        "on a bound": "had a parameter on a bound",
    }
    if raised := [f"{counts[flag]:,} {words}" for flag, words in wording.items() if counts[flag]]:
        yield marked("Of {}, {}.", counted(int(counts["fits"]), "fit"), in_a_list(raised))
