"""A fit's tables as a paper prints them: each estimate once, with its interval, under a caption that stands alone."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from motoradapt.analyses.fit.findings import Findings
from motoradapt.analyses.fit.wording import retention_caveat, short_comparison, single_estimates, unmeasured_error
from motoradapt.base.numbers import counted
from motoradapt.base.tables import stacked, with_columns
from motoradapt.inference.fitting.health import UNDETERMINED
from motoradapt.models.keys import Key
from motoradapt.models.linear import IN_CLAMP
from motoradapt.reporting.page import Table
from motoradapt.reporting.typesetting.labels import label, level_of, symbol
from motoradapt.reporting.typesetting.rich import Rich, joined, marked

if TYPE_CHECKING:
    from motoradapt.analyses.fit.result import Result

_ROUNDING = 1e-12
_SUMMARY = ("n", "mean", "lower", "upper", "sd", "median", "quartile_1", "quartile_3", "n_undetermined", "note")


def printed_tables(result: "Result") -> dict[str, Table]:
    """By the names of their files in `tables/`."""
    tables = {"summary": estimates_table(result), "comparison": comparison_table(result)}
    tables |= {each.name: each.printed() for each in result.statistics if each.for_papers and len(each.table)}
    return {name: table for name, table in tables.items() if len(table.table)}


def symbol_in(findings: Findings, model: str, name: str) -> Rich:
    """A level that is a bare number is given its column, as in b (hit = 1)."""
    varying = findings.fit(model).variant.varying
    columns = {varying[base]} if (base := Key.parse(name).name) in varying else set(varying.values())
    return symbol(name, columns.pop() if len(columns) == 1 else "")


def _meaning(findings: Findings, model: str, name: str) -> str:
    if name.startswith("asymptote"):
        is_clamp = name.endswith(IN_CLAMP)
        return "plateau, as a multiple of the clamp" if is_clamp else "share of the perturbation learned in the end"
    if name.startswith("time_constant"):
        return f"time constant{' in the clamp' if name.endswith(IN_CLAMP) else ''}, in {findings.study.data.step}s"
    return next((p.meaning for key, p in findings.fit(model).declared.items() if key.name == name), "")


def by_parameter(findings: Findings, table: pd.DataFrame, caption: Iterable[Rich | str], folded: bool = False) -> Table:
    """With symbols for its parameters, and their meanings after the caption."""
    if table.empty:
        return Table(table)
    rows = list(zip(table["model"], table["parameter"], strict=True))
    meanings: dict[str, dict[Rich, None]] = {}
    for model, name in dict.fromkeys((model, Key.parse(name).name) for model, name in rows):
        meanings.setdefault(_meaning(findings, model, name), {})[symbol(name)] = None
    legend = joined((joined([*symbols, meaning], ", ") for meaning, symbols in meanings.items() if meaning), "; ")
    shown = table.assign(parameter=np.array([symbol_in(findings, *row) for row in rows]))
    return Table(shown, joined([*caption, legend and marked("Parameters: {}.", legend)]), folded)


def estimates(result: "Result", summary: pd.DataFrame) -> pd.DataFrame:
    """For these rows of the summary: the `estimate` of each curve or else the `mean` of people, with its limits."""
    if summary.empty:
        return summary
    findings, keys = result.findings, [name for name in ("model", "parameter", "group") if name in summary]
    if len(single := single_estimates(result, summary)):
        table = single.assign(note=np.where(single["determined"], "", UNDETERMINED))
        table = with_columns(table, [*keys, "estimate", "lower", "upper", "note"])
        if "group" in table and findings.options.share and set(table["group"]) == {"all"}:
            table = table.drop(columns="group")
    else:
        table = with_columns(_with_limits(findings, summary, result.population), [*keys, *_SUMMARY])
        if not table["n_undetermined"].any():
            table = table.drop(columns="n_undetermined")
    order = {pair: i for i, pair in enumerate(dict.fromkeys(zip(summary["model"], summary["parameter"], strict=True)))}
    places = [order[pair] for pair in zip(table["model"], table["parameter"], strict=True)]
    return table.iloc[np.argsort(places, kind="stable")]


def _with_limits(findings: Findings, summary: pd.DataFrame, population: pd.DataFrame) -> pd.DataFrame:
    keys = ["model", "parameter"]
    summary = summary.assign(sd=summary["sd"].mask(summary["sd"] < _ROUNDING * summary["mean"].abs(), 0))
    if population.empty:
        reach = special.stdtrit(summary["n"] - 1, 0.975) * summary["sem"]
        return summary.assign(lower=summary["mean"] - reach, upper=summary["mean"] + reach)
    if findings.options.pool:
        is_grouped = "group" in summary and population["term"].str.startswith("mean[").any()
        terms = summary.assign(term="mean[" + summary["group"].astype(str) + "]" if is_grouped else "mean")
        return terms.merge(population[[*keys, "term", "lower", "upper"]], how="left", on=[*keys, "term"])
    shared = population.merge(summary[keys].drop_duplicates(), on=keys)
    is_own = summary.merge(shared[keys].drop_duplicates(), how="left", on=keys, indicator=True)["_merge"] != "both"
    notes = [f"one value for {Key.parse(term).level or 'everyone'}" for term in shared["term"]]
    once = shared[[*keys, "n", "lower", "upper"]].assign(mean=shared["estimate"], n_undetermined=0, note=notes)
    return stacked([summary[is_own.to_numpy()], once])


def estimates_table(result: "Result", of_nuisance: bool = False) -> Table:
    findings, summary = result.findings, result.summary
    learning = findings.without_nuisance(summary)
    table = estimates(result, summary.drop(index=learning.index) if of_nuisance else learning)
    what = "Bias, noise and other nuisance parameters." if of_nuisance else _what_is_estimated(findings, table)
    return by_parameter(findings, table, [what, *([] if of_nuisance else retention_caveat(findings))], of_nuisance)


def _what_is_estimated(findings: Findings, table: pd.DataFrame) -> Rich | str:
    study, options, has_limits = findings.study, findings.options, "lower" in table
    if study.individuals:
        sizes = counted(len(study.individuals.participants), "participant")
        curves = f"curves of {len(study.participants)} groups" if len(study.participants) > 1 else "curve"
        limits = ", with 95% intervals from resampling people" if has_limits else ""
        together = ", fitted together" if any(each.shared for each in findings.curves) else ""
        return f"Estimates for the mean {curves} ({sizes}){together}{limits}."
    if "estimate" in table:
        return f"Estimates{', with 95% profile-likelihood intervals' if has_limits else ''}."
    if options.pool:
        return "The fitted population: its means with 95% intervals, and its spread between people."
    if any(len(each.population) for each in findings.joint):
        return "Estimates across participants. Shared values have 95% intervals."
    return marked("Estimates across participants, with 95% *t* intervals of their means.")


def comparison_table(result: "Result") -> Table:
    findings = result.findings
    table = short_comparison(result.comparison, findings.options)
    if findings.curves:
        table = table.join(with_columns(result.comparison, ["delta_left_out_lower", "delta_left_out_upper"]))
        return Table(table, " ".join(["The models' fit to the mean curves.", *unmeasured_error(findings)]))
    if len(table) == 1:
        scores = [name + ending for name in ("log_likelihood", "aic", "bic") for ending in ("", "_error")]
        kept = ["model", "n_parameters", *scores, "holdout_log_likelihood", "cv_log_likelihood"]
        table = with_columns(result.comparison, kept)
    caption = ["The models, each fitted to every participant alone. Scores are summed over participants."]
    if len(table) > 1:
        caption.append("Δ is the excess over the best model.")
    if any(name.startswith("ml_") for name in table.columns):
        caption.append("Least squares overstates evidence, so the models were judged by maximum likelihood (ML).")
    if any(name.startswith(("marginal_", "joint_")) for name in table.columns):
        caption.append("The last column is of the fit to everyone together.")
    return Table(table, " ".join([*caption, *unmeasured_error(findings)]))


def contrasts_table(findings: Findings, contrasts: pd.DataFrame) -> Table:
    """Where all the rows make the same comparison, it is named in the caption and not in a column."""
    rows = findings.without_nuisance(contrasts)
    compared = [difference_of(*row) for row in rows[["column", "first", "second"]].itertuples(index=False)]
    shown = ("model", "parameter", "group", "contrast", "difference", "lower", "upper", "p", "p_adjusted")
    table = with_columns(rows.assign(contrast=compared), [*shown, "effect_size", "note"])
    which = ""
    if len(set(compared)) == 1:
        table, which = table.drop(columns="contrast"), f" ({compared[0]})"
    kind = (
        "the curves' estimates" if findings.curves else "the population's means" if findings.options.pool else "means"
    )
    caption = marked(
        "Differences between {}{}, with unadjusted 95% intervals. *p* is adjusted within each model and factor.",
        kind,
        which,
    )
    return by_parameter(findings, table, [caption])


def difference_of(column: str, first: object, second: object) -> str:
    return f"{level_of(column, second)} minus {level_of(column, first)}"


def effects_table(findings: Findings, effects: pd.DataFrame) -> Table:
    caption = marked(
        "The terms of the population's formula, each at the average of the others, with unadjusted 95% intervals and "
        "Wald tests. *p* is adjusted over each term's tests in a model."
    )
    rows = findings.without_nuisance(effects)
    return by_parameter(findings, rows.assign(term=[*map(term_of, rows["term"])]), [caption])


def term_of(term: str) -> str:
    return term.replace(":", " × ")


def correlations_table(findings: Findings, correlations: pd.DataFrame) -> Table:
    caption = "Correlations of people's true values with each covariate, given the other terms, with 95% intervals."
    return by_parameter(findings, correlations, [caption])


def population_table(findings: Findings, population: pd.DataFrame) -> Table:
    """Differences are left to the table of contrasts."""
    rows = findings.without_nuisance(population)
    rows = rows[~rows["term"].str.startswith("difference[")]
    terms = [*map(label, rows["term"])]
    table = with_columns(
        rows.assign(term=np.array(terms)), ["model", "parameter", "term", "n", "estimate", "lower", "upper"]
    )
    caption = "The population's means and SDs" if findings.options.pool else "Shared values"
    if rows["term"].str.startswith("slope[").any():
        caption += ", and the slope of the mean for one unit of each covariate"
    return by_parameter(findings, table.assign(p=rows["p"], flags=rows["flags"]), [f"{caption}, with 95% intervals."])
