"""The results paragraph. Every number in it is one of the tables', and it describes the best model alone."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from motoradapt.analyses.fit.findings import Findings
from motoradapt.analyses.fit.paper.sentences import MOST_TOLD, of_best
from motoradapt.analyses.fit.paper.tables import estimates, symbol_in
from motoradapt.analyses.fit.wording import TIE, flag_counts, inseparable_leaders
from motoradapt.base.numbers import counted
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.health import NO_LEARNING
from motoradapt.inference.statistics.comparison import doubt
from motoradapt.inference.statistics.summary import quartiles
from motoradapt.reporting.typesetting.digits import fixed, probability, with_limits
from motoradapt.reporting.typesetting.labels import level_of
from motoradapt.reporting.typesetting.rich import Rich, in_a_list, joined, marked

if TYPE_CHECKING:
    from motoradapt.analyses.fit.result import Result

_Sentences = Iterator[Rich | str]


def results_paragraph(result: "Result") -> Rich:
    findings = result.findings
    fit = next(fit for fit in findings.fits if fit.label == findings.best.label)
    ordered = sorted(result.statistics, key=lambda each: each.section == "Fit checks")
    of_models = [text for each in ordered if each.section == "Comparison" for text in each.results()]
    others = [text for each in ordered if each.section != "Comparison" for text in each.results()]
    label = "These data are simulated." if findings.study.data.simulated else ""
    return joined(
        [label, *_choice(findings), *of_models, *_quality(fit), *_estimates(result, fit), *others, *_flags(findings)]
    )


def _choice(findings: Findings) -> _Sentences:
    table = findings.comparison
    if len(table) < 2:
        return
    if pair := inseparable_leaders(findings):
        yield marked("The models {} and {} fitted best, and these data cannot tell them apart.", *pair)
        return
    if "left_out_mse" in table:
        yield _by_prediction(table)
    elif findings.twins and f"{(prefix := 'ml_' if findings.method == 'ls' else '')}delta_aic" in table:
        yield from _by_criteria(table, prefix)
    else:
        yield "These data allowed no choice between the models."
    for column, how in (("marginal_delta_aic", "Pooled"), ("joint_delta_aic", "With parameters shared")):
        if column in table and table[column].notna().all() and findings.method == "ml":
            first, second = (row for _, row in table.nsmallest(2, column).iterrows())
            yield marked(
                "{}, {} had the lowest AIC, {} below {}.", how, first.model, fixed(second[column], 1), second.model
            )


def _by_prediction(table: pd.DataFrame) -> Rich:
    first, second = (row for _, row in table.nsmallest(2, "left_out_mse").iterrows())
    limits = with_limits(*(second[f"delta_left_out{end}"] for end in ("", "_lower", "_upper")))
    size = marked("mean squared error was lower by {}, 95% CI {} to {}", *limits)
    if not second["delta_left_out_lower"] > 0:
        tie = "People left out of the fit did not separate {} from {} (the former's {})."
        worse = table["model"][table["delta_left_out_lower"] > 0]
        beaten = marked("The {} model did predict them better than {}.", first.model, in_a_list(worse))
        return joined([marked(tie, first.model, second.model, size), beaten if len(worse) else ""])
    rival = f"{'the next best, ' if len(table) > 2 else ''}{second.model}"
    return marked(
        "The {} model predicted people left out of the fit better than {} (its {}).", first.model, rival, size
    )


def _by_criteria(table: pd.DataFrame, prefix: str) -> _Sentences:
    first, second = (row for _, row in table.nsmallest(2, f"{prefix}delta_aic").iterrows())
    lead, people = second[f"{prefix}delta_aic"], first["n_participants"]
    how = "Fitted by maximum likelihood, the" if prefix else "The"
    if lead < max(TIE, unsure := doubt(first, second, f"{prefix}aic")):
        yield marked(
            "{} models {} and {} were tied in AIC (ΔAIC = {}).", how, first.model, second.model, fixed(lead, 1)
        )
    else:
        wins = f", and the lowest in {first[f'{prefix}won_aic']:,} of {counted(people, 'participant')}"
        lowest = f"{first.model} model had the lowest {'summed ' if people > 1 else ''}AIC"
        yield marked("{} {}, {} below {}{}.", how, lowest, fixed(lead, 1), second.model, wins if people > 1 else "")
    if unsure:
        yield marked("Monte Carlo error could explain a difference of up to {}.", fixed(unsure, 1))
    by_bic, next_by_bic = (row for _, row in table.nsmallest(2, f"{prefix}delta_bic").iterrows())
    if (lead := next_by_bic[f"{prefix}delta_bic"]) < doubt(by_bic, next_by_bic, f"{prefix}bic"):
        yield marked("BIC did not separate {} from {} beyond that error.", by_bic.model, next_by_bic.model)
    else:
        yield marked("BIC was lowest for {}, by {}.", by_bic.model, fixed(lead, 1))
    if people > 1 and "protected_exceedance" in table:
        chance = probability(first["protected_exceedance"])
        yield marked("The protected exceedance probability of {} was {}.", first.model, chance)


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
