"""What a fit's tests and posterior show. A difference is claimed only where its p value and its interval agree."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from motoradapt.analyses.fit.record import Record
from motoradapt.inference.fitting.averaging import groups_of
from motoradapt.inference.statistics.likelihood_ratios import EVERYONE
from motoradapt.reporting.findings import (
    MOST_TOLD,
    Claim,
    Finding,
    Standing,
    description,
    findings_of_tests,
    numbers_of,
)
from motoradapt.reporting.typesetting.digits import ALPHA, fixed, stated, with_limits
from motoradapt.reporting.typesetting.labels import level_of
from motoradapt.reporting.typesetting.rich import Rich, in_a_list, joined, marked

_Symbol = Callable[[str], Rich]
_CLEAR = 2.0
"""In standard errors."""


def clearest(tests: pd.DataFrame, most: int) -> tuple[pd.DataFrame, str]:
    """The rows with the strongest evidence, in their own order, and words for that choice if it is one."""
    weakness = tests["p"] if "p" in tests else -(tests["probability_positive"] - 0.5).abs()
    shown = tests.loc[weakness.sort_values(kind="stable").index[:most]].sort_index()
    return shown, f"the {len(shown)} clearest of {len(tests)}" if len(shown) < len(tests) else ""


def difference_of(column: str, first: object, second: object) -> str:
    return f"{level_of(column, second)} minus {level_of(column, first)}"


def term_of(term: str) -> str:
    return term.replace(":", " × ")


def over_groups(record: Record, contrasts: pd.DataFrame, column: str) -> str:
    """A difference within people may be that of one group alone, as where only controls show savings."""
    is_averaged = not record.study.is_per_person(column) and len(groups_of(record.study)) > 1
    is_averaged &= "group" not in contrasts or bool(contrasts["group"].isna().all())
    return f"The differences by {column} are averaged over the groups." * is_averaged


def tests_of(record: Record, label: str) -> Iterator[Finding]:
    def rows(name: str) -> pd.DataFrame:
        return record.without_nuisance(record.rows(name, label))

    def symbol(name: str) -> Rich:
        return record.models[label].quantity(name).symbol

    yield from _contrasts(rows("contrasts"), symbol, record.mode.contrasts_remark)
    for column, own in rows("contrasts").groupby("column", sort=False) if len(rows("contrasts")) else ():
        yield from [description(over)] if (over := over_groups(record, own, str(column))) else []
    if len(effects := rows("effects")):
        yield from _effects(effects, symbol)
    elif len(correlations := rows("correlations")):  # with a formula, the same tests are told as its effects

        def pair(row: Any) -> Rich:
            return marked(
                "{} with {} ({})", symbol(row.parameter), row.covariate, numbers_of(row.r, row, marked("*r* ="))
            )

        yield from findings_of_tests(
            correlations,
            Claim.CORRELATION,
            "correlation",
            lambda row: "There was a correlation of " + pair(row) + ".",
            pair,
        )
    yield from _posterior_means(rows("posterior_population"), symbol)
    for name, kind in (("contrasts", "contrasts"), ("correlations", "correlations between people's parameters")):
        if len(draws := rows(f"posterior_{name}").rename(columns={"with": "other"})):
            shown, which = clearest(draws, MOST_TOLD)
            told = joined((_posterior_test(row, symbol) for row in shown.itertuples()), "; ")
            which = f"{which}; " if which else ""
            yield description(
                marked("The posterior {} ({}medians and 95% credible intervals) were {}.", kind, which, told)
            )


def _contrasts(rows: pd.DataFrame, symbol: _Symbol, remark: str) -> Iterator[Finding]:
    if rows.empty:
        return
    pairs = set(rows[["column", "first", "second"]].itertuples(index=False))

    def subject(row: Any) -> Rich:
        group = getattr(row, "group", None)
        return joined([symbol(row.parameter), f"in {group}" if isinstance(group, str) and group else ""])

    def sentence(row: Any) -> Rich:
        first, second = (level_of(row.column, level) for level in (row.first, row.second))
        direction = f"{'higher' if row.difference > 0 else 'lower'} for {second} than for {first}"
        numbers = numbers_of(row.difference, row, "difference")
        return marked("The estimate of {} was {} ({}).", subject(row), direction, numbers)

    def mention(row: Any) -> Rich:
        which = f"{difference_of(row.column, row.first, row.second)}:" if len(pairs) > 1 else ""
        return marked("{} ({})", subject(row), numbers_of(row.difference, row, which))

    noun = "difference" if len(pairs) > 1 else f"difference ({difference_of(*next(iter(pairs)))})"
    yield from [description(remark)] if remark else []
    yield from findings_of_tests(rows, Claim.DIFFERENCE, noun, sentence, mention)


def _effects(rows: pd.DataFrame, symbol: _Symbol) -> Iterator[Finding]:
    def mention(row: Any) -> Rich:
        test = marked("*F*({}, {}) = {}", fixed(row.df, 0), f"{round(row.df_error, 1):g}", fixed(row.f, 2))
        numbers = numbers_of(row.estimate, row, f"{row.contrast}:")
        return marked("{} on {} ({}; {})", term_of(row.term), symbol(row.parameter), test, numbers)

    # A term with several contrasts has its test in the first of their rows.
    tests = rows.drop_duplicates(["parameter", "term"])
    return findings_of_tests(
        tests, Claim.EFFECT, "effect", lambda row: "There was an effect of " + mention(row) + ".", mention
    )


def _median(row: Any) -> Rich:
    return marked("{} ({} to {})", *with_limits(row.posterior_median, row.lower, row.upper))


def _posterior_test(row: Any, symbol: _Symbol) -> Rich:
    what = "with " + symbol(row.other) if hasattr(row, "other") else row.contrast.replace(" - ", " minus ")
    chance = stated(marked("*P*(> 0)"), row.probability_positive)
    return marked("{}, {}: {}, {}", symbol(row.parameter), what, _median(row), chance)


def _posterior_means(rows: pd.DataFrame, symbol: _Symbol) -> Iterator[Finding]:
    if rows.empty:
        return
    means = rows[rows["kind"] == "mean"].fillna({"group": ""})
    of_groups = means[means["group"] != ""]
    means = of_groups if 0 < len(of_groups) <= MOST_TOLD else means[means["group"] == ""]
    if len(means) > MOST_TOLD:
        return
    told = (
        in_a_list(marked("{} = {}", symbol(str(r.parameter)), _median(r)) for r in own.itertuples())
        + (f" for {level_of('group', group)}" if group else "")
        for group, own in means.groupby("group", sort=False)
    )
    start = "In the Bayesian analysis, the posterior medians of the population's means (95% credible intervals)"
    yield Finding(Claim.ESTIMATE, marked("{} were {}.", start, joined(told, "; ", "; and ")))
    if len(open_ended := means.loc[means["note"].fillna("") != "", "parameter"].unique()):
        names = in_a_list(map(symbol, open_ended))
        yield description(marked("For {}, the data leave a side open, so the interval depends on the prior.", names))


def tests_between_models(record: Record) -> Iterator[Finding]:
    ratios = record.table("likelihood_ratios")
    for _, row in ratios[ratios["participant"] == EVERYONE].iterrows() if len(ratios) else ():
        standing = Standing.ESTABLISHED if row["p"] <= ALPHA else Standing.NOT_ESTABLISHED
        verdict = f"{'rejected' if row['p'] <= ALPHA else 'did not reject'} {row['simpler']} for {row['larger']}"
        ratio, p = fixed(row["likelihood_ratio"], 1), stated(marked("*p*"), row["p"])
        text = marked("The likelihood-ratio test {} (2 Δlog *L* = {}, {}).", verdict, ratio, p)
        about = {"model": row["larger"], "rival": row["simpler"]}
        yield Finding(Claim.LARGER_MODEL_NEEDED, text, standing, about, {"p": float(row["p"])})
    if "elpd" in (table := record.table("comparison")) and table["elpd"].count() > 1:
        first, second = (row for _, row in table.nlargest(2, "elpd").iterrows())
        lead, error = -float(second["delta_elpd"]), float(second["delta_elpd_se"])
        template = (
            "The posterior of {} predicted participants left out better than that of {} (ΔELPD = {}, SE {})."
            if (is_clear := lead > _CLEAR * error)
            else "Participants left out did not separate the posterior of {} from that of {} (ΔELPD = {}, SE {})."
        )
        text = marked(template, first["model"], second["model"], fixed(lead, 1), fixed(error, 1))
        standing = Standing.ESTABLISHED if is_clear else Standing.NOT_ESTABLISHED
        about = {"model": first["model"], "rival": second["model"]}
        yield Finding(Claim.PREDICTS_PEOPLE, text, standing, about, {"lead": lead, "se": error})
