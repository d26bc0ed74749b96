"""Findings in a few words, for the terminal, notebooks and the top of the report."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from motoradapt.analyses.fit.findings import Findings
from motoradapt.analyses.fit.options import FitOptions
from motoradapt.analyses.fit.verdict import ByCriteria, ByPrediction, Inseparable, joint_lead, verdict_of
from motoradapt.base.arrays import Floats
from motoradapt.base.errors import listed
from motoradapt.base.numbers import counted, short
from motoradapt.base.tables import with_columns
from motoradapt.inference.fitting.averaging import groups_of
from motoradapt.inference.fitting.health import MAY_BE_DRIFT, NO_LEARNING, UNDETERMINED
from motoradapt.inference.fitting.variants import method_of
from motoradapt.inference.statistics.summary import quartiles
from motoradapt.models.declaration import BREAK_LENGTH
from motoradapt.models.keys import Key
from motoradapt.reporting.page import Table, Text
from motoradapt.reporting.result import Brief

if TYPE_CHECKING:
    from motoradapt.analyses.fit.result import Result

_CRITERIA = (
    *("log_likelihood", "log_likelihood_error"),
    *("delta_aic", "aic_error", "weight_aic", "won_aic"),
    *("delta_bic", "bic_error", "won_bic"),
)
_SCORES = ("protected_exceedance", "holdout_log_likelihood", "cv_log_likelihood")
_OF_PEOPLE_LEFT_OUT = ("left_out_mse", "left_out_mse_error", "delta_left_out", "won_left_out", "won_resamples")
_FLAGS = ("not fitted", "not converged", "unstable", NO_LEARNING, MAY_BE_DRIFT, "on a bound", UNDETERMINED)
_MOST_FAILURES = 5
MOST_COLUMNS = 4
"""Of groups side by side. More do not fit a terminal."""
_DECISIVE = 0.9
_SLOW, _OFTEN = 0.98, 0.2


def people_of(findings: Findings) -> str:
    study = findings.study.unaveraged
    return counted(len(study.participants), "simulated participant" if study.data.simulated else "participant")


def title_of(findings: Findings) -> str:
    return f"Motor adaptation in {people_of(findings)}"


def without_folders(note: str, result: "Result") -> str:
    """Results are sent to others, who need not learn the layout of this computer."""
    for source in result.findings.study.data.sources:
        note = note.replace(source.name, source.path.name)
    return note


def short_comparison(table: pd.DataFrame, options: FitOptions) -> pd.DataFrame:
    """The columns that a choice between models may rest on."""
    if method_of(options) == "ml":
        shown = [*_CRITERIA, *_SCORES, "marginal_delta_aic", "joint_delta_aic"]
    elif options.group_mean:
        shown = ["sse", *_OF_PEOPLE_LEFT_OUT, *_SCORES]
    else:
        shown = ["log_likelihood", *(f"ml_{name}" for name in _CRITERIA), *_SCORES]
    return with_columns(table, ["model", "n_parameters", *shown])


def unmeasured_error(findings: Findings) -> list[str]:
    """What must be said wherever a simulated model's out-of-sample scores are shown."""
    simulated, options = findings.simulated, findings.options
    if not (simulated and (options.holdout or options.cross_validate)):
        return []
    return [f"The out-of-sample log-likelihoods of {listed(simulated)} have a Monte Carlo error that was not measured."]


def retention_caveat(findings: Findings) -> list[str]:
    """What must stand beside slow retentions that were fitted to each person along with the length of a break."""
    fit, length = findings.fit(findings.best.label), Key(BREAK_LENGTH.name)
    is_shared = any(str(length) in set(each.population["parameter"]) for each in findings.joint)
    if length not in fit.free or is_shared or findings.options.group_mean:
        return []
    slow = [k for k in fit.learning if fit.declared[k].spacing == "near-one" and np.nanmedian(fit.values[k]) > _SLOW]
    if not slow or (is_open := fit.undetermined[length]).mean() < _OFTEN:
        return []
    return [
        f"The median of {listed(slow)} may be too near 1: in {is_open.sum():,} of {len(is_open):,} participants, slow "
        "forgetting cannot be told from forgetting in breaks. Only pooling people, or sharing break_length between "
        "them, corrects that."
    ]


def headline(findings: Findings) -> str:
    table, is_ls = findings.comparison, findings.method == "ls"
    fitted = f"{counted(len(table), 'model')} fitted by {'least squares' if is_ls else 'maximum likelihood'}."
    if len(table) == 1 or "aic" not in table:
        return fitted
    verdict = verdict_of(findings)
    if isinstance(verdict, Inseparable):
        return f"{fitted} {' and '.join(verdict.models)} fit best, and these data cannot tell them apart."
    if isinstance(verdict, ByPrediction):
        return f"{fitted} {_by_prediction(verdict)}"
    if verdict is None:
        return f"{fitted} The residuals are correlated, so AIC cannot choose between them. Fit each participant by ml."
    if is_ls:
        fitted += " That overstates evidence, so they were compared by maximum likelihood:"
    if joint := joint_lead(findings):
        how = "Pooled" if findings.options.pool else "With shared parameters"
        standing = f"and {joint.second.model} are tied in AIC" if joint.is_tied else "has the lowest AIC"
        fitted += f" {how}, {joint.first.model} {standing}. Fitted apart,"
    return f"{fitted} {_by_criteria(verdict)}"


def _by_criteria(verdict: ByCriteria) -> str:
    aic, bic = verdict.aic, verdict.bic
    if aic.is_tied:
        words = f"{aic.first.model} and {aic.second.model} are tied in AIC, within {short(aic.size)}"
    else:
        words = f"{aic.first.model} has the lowest AIC, {short(aic.size)} below {aic.second.model}"
        if verdict.people > 1:
            words += f", and the lowest for {verdict.won:,} of {counted(verdict.people, 'participant')}"
    words += f" (Monte Carlo error could explain {short(aic.doubt)})" if aic.doubt else ""
    if bic.is_tied:
        words += ". Summed BIC is tied within Monte Carlo error."
    else:
        agrees = bic.first.model == aic.first.model and not aic.is_tied
        words += ". Summed BIC agrees." if agrees else f". Summed BIC prefers {bic.first.model}."
    if verdict.people > 2 and (chance := aic.first["protected_exceedance"]) < _DECISIVE and not aic.is_tied:
        words += f" Across people that is not decisive (protected exceedance probability {chance:.2f})."
    return words


def _by_prediction(verdict: ByPrediction) -> str:
    first, second = verdict.first, verdict.second
    size = "mean squared error is {} lower (95% interval {} to {})".format(*map(short, verdict.lead))
    if verdict.is_clear:
        return f"{first} best predicts people left out: its {size} than that of {second}."
    tie = f"People left out do not separate {first} from {second}: the former's {size}."
    return tie + (f" {first} does predict them better than {listed(verdict.beaten)}." if verdict.beaten else "")


def flag_counts(findings: Findings) -> pd.DataFrame:
    return pd.DataFrame(
        {"model": fit.label, "fits": len(fit.table)}
        | {flag: fit.table["flags"].str.contains(f"(?:^|; ){flag}(?:[:;]|$)").sum() for flag in _FLAGS}
        for fit in findings.fits
    )


def single_estimates(result: "Result", summary: pd.DataFrame | None = None) -> pd.DataFrame:
    """For mean curves or one person, where nothing is left to summarise: each estimate, with any interval."""
    summary = result.findings.without_nuisance(result.summary) if summary is None else summary
    intervals = result.intervals
    if summary.empty or summary["n"].max() > 1:
        return pd.DataFrame()
    keys = [name for name in ("model", "group", "parameter") if name in summary]
    table = summary[keys].assign(estimate=summary["median"], determined=summary["n_undetermined"] == 0)
    if not intervals.empty:
        limits = intervals.merge(result.findings.study.people, on="participant")[[*keys, "lower", "upper"]]
        table = table.merge(limits, how="left", on=keys)
    if "group" not in table or not result.findings.options.share:
        return table
    # What curves share is one estimate, known if any of them shows it.
    same = table.groupby([name for name in table if name not in ("group", "determined")], dropna=False, sort=False)
    merged = same.agg(group=("group", ", ".join), count=("group", "size"), determined=("determined", "any"))
    merged = merged.reset_index()
    is_everyones = (merged["count"] > 1) & ~merged.duplicated(["model", "parameter"], keep=False)
    return merged.assign(group=merged["group"].mask(is_everyones, "all"))[table.columns]


def warnings(result: "Result") -> list[str]:
    """What must be read before any estimate is believed."""
    findings = result.findings
    found = [sentence for each in result.statistics for sentence in each.warnings()] + retention_caveat(findings)
    flags = findings.best.table["flags"]
    for flag in (f"{NO_LEARNING}(?:;|$)", MAY_BE_DRIFT):
        if len(people := findings.best.table["participant"][flags.str.contains(flag)]):
            words = (
                "No learning was seen" if flag != MAY_BE_DRIFT else "No learning was seen beyond what drift could give"
            )
            found.append(f"{words} in {len(people):,} of {len(flags):,}: {listed(people, 6)}.")
    failures = list(dict.fromkeys(failure for fit in findings.fits for failure in fit.failures.items()))
    found += [f"Participant {findings.study.participants[i]} was {why}." for i, why in failures[:_MOST_FAILURES]]
    if len(failures) > _MOST_FAILURES:
        found.append(f"{counted(findings.failed, 'fit')} failed in all. The flags in fits.csv say why.")
    return found


def _medians(findings: Findings) -> Table:
    """Of the best model, with a column for each group."""
    fit = findings.fit(findings.best.label)
    groups = groups_of(fit.study)
    if not 1 < len(groups) <= MOST_COLUMNS:
        groups = {"median (quartiles)": np.arange(len(fit.table))}
    keys = [key for key in fit.estimated if key not in fit.nuisance]
    table = pd.DataFrame({"parameter": [*map(str, keys)]})
    for name, people in groups.items():
        table.insert(table.shape[1], name, [_spread(fit.values[key][people]) for key in keys], allow_duplicates=True)
    if any(counts := [int(fit.undetermined[key].sum()) for key in keys]):
        table["not determined"] = counts
    return Table(table, f"Parameters of {fit.label}" + (": median (quartiles)" if len(groups) > 1 else ""))


def _spread(values: Floats) -> str:
    if np.isnan(values).all():
        return ""
    low, median, high = map(short, quartiles(values[~np.isnan(values)]).tolist())
    return f"{median} ({low} to {high})"


def brief(result: "Result") -> Brief:
    """The verdict and any doubts about it, the best model's rates, and lastly what was read and decided."""
    findings = result.findings
    yield Text(f"{title_of(findings)}. {headline(findings)}")
    yield from (Text(f"! {sentence}") for sentence in warnings(result))
    if not (estimates := single_estimates(result)).empty:
        if len(own := estimates[estimates["model"] == findings.best.label]):
            yield Table(own.drop(columns="model"), f"Parameters of {findings.best.label}")
    elif findings.best.learning and not findings.options.pool:
        yield _medians(findings)
    estimates_first = sorted(result.statistics, key=lambda each: (each.name != "population", each.name != "effects"))
    yield from (table for each in estimates_first for table in each.brief())
    if len(findings.fits) > 1 or set(_SCORES[1:]) & set(result.comparison):
        yield Table(short_comparison(result.comparison, findings.options), "Comparison")
    counts = flag_counts(findings).set_index("model").loc[findings.best.label]
    if raised := [f"{flag}, {counts[flag]:,}" for flag in ("not converged", "unstable", "on a bound") if counts[flag]]:
        yield Text(f"\nFlags on {findings.best.label} (fits.csv has each participant's): {'; '.join(raised)}.")
    yield Text("\nData and decisions")
    yield from (Text(f"- {note}") for note in result.notes)
