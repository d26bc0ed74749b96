"""Which model the data favour, and how clearly. Where criteria disagree, each keeps its own answer."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from motoradapt.analyses.fit.modes import Mode
from motoradapt.base.numbers import counted
from motoradapt.base.text import and_list
from motoradapt.inference.statistics.comparison import best_row, within_error
from motoradapt.reporting.findings import Claim, Finding, Standing
from motoradapt.reporting.typesetting.digits import fixed, probability, with_limits
from motoradapt.reporting.typesetting.rich import Rich, joined, marked, rich

_TIE = 2.0
"""A smaller difference in a criterion is less than one parameter's worth."""
_DECISIVE = 0.95
_FEWEST = 3
"""People, for one model to be the commonest."""
_ORDER = (Claim.COMMONEST_MODEL, Claim.BEST_JOINT_MODEL, Claim.PREDICTS_PEOPLE, Claim.BEST_BY_AIC, Claim.BEST_BY_BIC)
"""A sum comes last, since a few people can sway it."""


class Verdict(NamedTuple):
    """`favoured` are the models that some criterion prefers, or else those that are tied. All of them are described."""

    favoured: list[str]
    findings: list[Finding]


def verdict_of(table: pd.DataFrame, mode: Mode, inseparable: Sequence[frozenset[str]] = ()) -> Verdict:
    """From `comparison.csv`. No fit to these data could choose within an `inseparable` pair of models."""
    best = table["model"][best_row(table)]
    if len(table) == 1:
        return Verdict([best], [])
    others = table[table["model"] != best].reset_index()
    if frozenset(pair := [best, others["model"][best_row(others)]]) in inseparable:
        text = marked("The models {} and {} fitted best, and these data cannot tell them apart.", *pair)
        return Verdict(pair, [Finding(Claim.BEST_BY_AIC, text, Standing.UNTESTED)])
    if not (findings := [*_by_prediction(table), *_by_criteria(table, mode)]):
        text = rich("These data allowed no choice between the models.")
        return Verdict([best], [Finding(Claim.BEST_BY_AIC, text, Standing.UNTESTED)])
    ranked = sorted(findings, key=lambda finding: _ORDER.index(finding.claim))
    preferred = list(dict.fromkeys(each.about["model"] for each in ranked if each.standing == Standing.ESTABLISHED))
    if len(preferred) > 1:
        text = rich(f"The criteria disagree, so {and_list(preferred)} are each described.")
        findings.append(Finding(Claim.DESCRIPTION, text))
    return Verdict(preferred or [findings[0].about["model"], findings[0].about["rival"]], findings)


def _finding(claim: Claim, text: Rich, is_clear: bool, rows: Sequence[Any], **evidence: float) -> Finding:
    about = {"model": rows[0].model, "rival": rows[1].model}
    standing = Standing.ESTABLISHED if is_clear else Standing.NOT_ESTABLISHED
    return Finding(claim, text, standing, about, {name: float(value) for name, value in evidence.items()})


def _ranked(table: pd.DataFrame, column: str, ascending: bool = True) -> list["pd.Series[Any]"]:
    return [row for _, row in table.sort_values(column, kind="stable", ascending=ascending).iterrows()]


def _by_criteria(table: pd.DataFrame, mode: Mode) -> Iterator[Finding]:
    prefix = mode.evidence_prefix
    if f"{prefix}delta_aic" not in table or "protected_exceedance" not in table:
        return
    people = int(table["n_participants"][0])
    how = f"{'summed ' if people > 1 else ''}{{}}{' by maximum likelihood' if prefix else ''}"
    yield _lowest(table, Claim.BEST_BY_AIC, prefix, "aic", how.format("AIC"))
    yield _lowest(table, Claim.BEST_BY_BIC, prefix, "bic", how.format("BIC"))
    if people >= _FEWEST:
        rows = _ranked(table, "protected_exceedance", ascending=False)
        chance, won = rows[0]["protected_exceedance"], rows[0][f"{prefix}won_bic"]
        text = marked(
            "Across people, {} was the commonest model (best by BIC in {}; protected exceedance probability {})."
            if chance >= _DECISIVE
            else "No model was clearly the commonest: {} was best by BIC in {} (protected exceedance probability {}).",
            *(rows[0].model, f"{won:,} of {people:,}", probability(chance)),
        )
        yield _finding(Claim.COMMONEST_MODEL, text, chance >= _DECISIVE, rows, won=won, probability=chance)
    if (column := f"{mode.joint_prefix}delta_aic") in mode.criteria and mode.joint and table[column].notna().all():
        yield _lowest(table, Claim.BEST_JOINT_MODEL, mode.joint_prefix, "aic", f"AIC of the {mode.joint} fits")


def _lowest(table: pd.DataFrame, claim: Claim, prefix: str, criterion: str, name: str) -> Finding:
    """The rival is the next best, unless that is beaten and one further behind is within its Monte Carlo error."""
    first, *others = _ranked(table, column := f"{prefix}delta_{criterion}")
    errors = [within_error(first, row, prefix + criterion) for row in others]
    tied = [i for i, row in enumerate(others) if row[column] < max(_TIE, errors[i])]
    second, error = others[min(tied, default=0)], errors[min(tied, default=0)]
    lead = fixed(second[column], 1)
    if tied:
        text = marked(
            "The models {} and {} were tied in the {} (a difference of {})", first.model, second.model, name, lead
        )
    else:
        text = marked("The {} was lowest for {}, {} below {}", name, first.model, lead, second.model)
    if claim == Claim.BEST_BY_AIC and not tied and first["n_participants"] > 1:
        won, people = first[f"{prefix}won_aic"], first["n_participants"]
        text += ", and lowest in" if 2 * won > people else ", but lowest in only"
        text += f" {won:,} of {counted(people, 'participant')}"
    text += marked(". Monte Carlo error could explain {}.", fixed(error, 1)) if error else "."
    return _finding(claim, text, not tied, [first, second], lead=second[column], monte_carlo=error)


def _by_prediction(table: pd.DataFrame) -> Iterator[Finding]:
    """Of mean curves, by the error in predicting people who were left out."""
    if "left_out_mse" not in table:
        return
    first, *others = _ranked(table, "left_out_mse")
    beaten = [row.model for row in others if row["delta_left_out_lower"] > 0]
    second = next((row for row in others if row.model not in beaten), others[0])
    lead, lower, upper = (second[f"delta_left_out{end}"] for end in ("", "_lower", "_upper"))
    size = marked("mean squared error was lower by {}, 95% CI {} to {}", *with_limits(lead, lower, upper))
    if is_clear := second.model in beaten:
        rival = f"{'the next best, ' if others[1:] else ''}{second.model}"
        text = marked(
            "The {} model predicted people left out of the fit better than {} (its {}).", first.model, rival, size
        )
    else:
        pair = first.model, second.model
        text = marked(
            "The models {} and {} were not separated by predicting people left out (the former's {}).", *pair, size
        )
        text = joined([text, f"The former predicted them better than {and_list(beaten)}." if beaten else ""])
    yield _finding(Claim.PREDICTS_PEOPLE, text, is_clear, [first, second], lead=lead, lower=lower, upper=upper)
