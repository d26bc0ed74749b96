"""A fit's tables as they are shown: each estimate once, with its interval, under a caption that stands alone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from motoradapt.analyses.fit.estimates import SHARED
from motoradapt.analyses.fit.findings import retention_caveat
from motoradapt.analyses.fit.record import Record
from motoradapt.analyses.fit.significance import clearest, difference_of, term_of
from motoradapt.base.numbers import short
from motoradapt.base.tables import with_columns
from motoradapt.inference.statistics.likelihood_ratios import EVERYONE
from motoradapt.inference.statistics.summary import NOT_LEARNED
from motoradapt.reporting.page import Table
from motoradapt.reporting.typesetting.labels import label as heading
from motoradapt.reporting.typesetting.rich import Rich, joined, marked, rich

_MOST_ON_SCREEN, _MOST_COLUMNS = 5, 4
"""Of tests, and of groups side by side. More do not fit a terminal."""
_LIMITS, _MEDIAN = ("lower", "upper"), ("posterior_median", "lower", "upper")


@dataclass(frozen=True)
class Exhibit:
    """How the table of this `name` is shown. `caption` is a template for `marked`, in which `{mode.x}` is filled in.

    It shows its `columns`, or all. One with columns `on_screen` also shows its clearest rows there.
    """

    name: str
    section: str
    caption: str
    columns: tuple[str, ...] = ()
    on_screen: tuple[str, ...] = ()
    for_paper: bool = True
    folded: bool = False


EXHIBITS = (
    Exhibit("generalization", "More curves", "Probe means and residuals by angle", for_paper=False, folded=True),
    Exhibit(
        "reliability",
        "Parameters",
        "How well people's estimates repeat between the halves of their records, with 95% intervals.",
        on_screen=("parameter", "estimates", "n", "reliability", *_LIMITS),
    ),
    Exhibit(
        "population",
        "Population",
        "{mode.population_caption}",
        ("model", "parameter", "term", "n", "estimate", *_LIMITS, "p", "flags"),
    ),
    Exhibit(
        "effects",
        "Effects",
        "The terms of the population's formula, each at the average of the others, with unadjusted 95% intervals and "
        "Wald tests. *p* is adjusted over each term's tests in a model.",
        on_screen=("parameter", "term", "contrast", "estimate", *_LIMITS, "p_adjusted"),
    ),
    Exhibit(
        "correlations",
        "Effects",
        "Correlations of people's true values with each covariate, given the other terms, with 95% intervals.",
        on_screen=("parameter", "covariate", "r", *_LIMITS, "p_adjusted"),
    ),
    Exhibit("intervals", "Intervals", "Every interval", for_paper=False, folded=True),
    Exhibit(
        "contrasts",
        "Contrasts",
        "Differences between {mode.compared}, with unadjusted 95% intervals. *p* is adjusted within each model and "
        "factor.",
        ("model", "parameter", "group", "contrast", "difference", *_LIMITS, "p", "p_adjusted", "effect_size", "note"),
        ("group", "parameter", "first", "second", "difference", *_LIMITS, "p_adjusted"),
    ),
    Exhibit(
        "posterior_population",
        "Posterior",
        "The posterior of the population's means and SDs between people, with 95% credible intervals.",
        ("model", "parameter", "term", *_MEDIAN, "note"),
    ),
    Exhibit(
        "posterior_contrasts",
        "Posterior",
        "The posterior of differences and slopes in the population's means, each at the average of the other terms, "
        "with 95% credible intervals. They are not adjusted for their number.",
        ("model", "parameter", "term", "contrast", *_MEDIAN, "probability_positive"),
        ("parameter", "contrast", *_MEDIAN, "probability_positive"),
    ),
    Exhibit(
        "posterior_correlations",
        "Posterior",
        "The posterior of correlations between people's true values, within groups and on the unbounded scale, with "
        "95% credible intervals.",
        ("model", "parameter", "with", *_MEDIAN, "probability_positive"),
        ("parameter", "with", *_MEDIAN),
    ),
    Exhibit(
        "sampling",
        "Posterior",
        "Diagnostics of each run of the chains, at their worst over the population's parameters.",
        for_paper=False,
    ),
    Exhibit(
        "pairwise",
        "Comparison",
        "Paired t tests of the maximum-likelihood AIC, first minus second, and their normality.",
        for_paper=False,
    ),
)
_PRIORS = marked(
    "The priors. The typical person's value, in each group, is normal on the scale named, with this centre and SD. On "
    "that scale the SD between people is half-normal, and any effect (of a category, or of one SD of a covariate) is "
    "normal about 0. σ_{total} is the motor and the record noise together, and the unseen share is the latter's part "
    "of that variance."
)


def shown_tables(record: Record) -> Iterator[tuple[str, Table]]:
    """Each with its section of the report."""
    yield from (("Parameters", table) for table in _estimates(record))
    yield from (("Comparison", table) for table in _comparison(record))
    for exhibit in EXHIBITS:
        if len(rows := record.table(exhibit.name)):
            yield from ((exhibit.section, table) for table in _shown(record, exhibit, rows))
    if len(priors := record.table("priors")):
        yield (
            "Posterior",
            Table(priors if priors["replaced"].any() else priors.drop(columns="replaced"), _PRIORS, name="priors"),
        )
    if len(ratios := record.table("likelihood_ratios")):
        totals, each = (ratios[(ratios["participant"] == EVERYONE) == is_total] for is_total in (True, False))
        rejected = (each["p"] <= 0.05).groupby([each["simpler"], each["larger"]], sort=False).sum().to_numpy()
        totals = totals.drop(columns="participant").assign(**{"participants with p ≤ 0.05": rejected})
        yield "Comparison", Table(totals, "Bootstrap likelihood-ratio tests, over all participants.")


def _shown(record: Record, exhibit: Exhibit, rows: pd.DataFrame) -> Iterator[Table]:
    caption = [marked(exhibit.caption.format(mode=record.mode))]
    if not exhibit.for_paper:
        yield Table(rows, caption[0] + f" ({exhibit.name}.csv)" * exhibit.folded, exhibit.folded)
        return
    if "kind" in rows:  # differences are left to the table of contrasts
        rows = rows[rows["kind"] != "difference"]
        rows = rows.assign(term=np.array([*map(heading, rows["term"])]))
    elif "term" in rows:
        rows = rows.assign(term=rows["term"].map(term_of))
    if "first" in rows:
        compared = [difference_of(*row) for row in rows[["column", "first", "second"]].itertuples(index=False)]
        rows = rows.assign(contrast=compared) if len(set(compared)) > 1 else rows
        caption += [rich(f"Each is {compared[0]}.")] if len(set(compared)) == 1 else []
    rows = with_columns(rows, exhibit.columns or rows.columns)
    yield from _by_parameter(
        record, rows, caption, exhibit.name, f"The same for nuisance parameters ({exhibit.name}.csv)"
    )


def _by_parameter(
    record: Record, table: pd.DataFrame, caption: Iterable[Rich | str], name: str, of_nuisance: str
) -> Iterator[Table]:
    """The rows about learning and then, folded, the others. Parameters get symbols, which the caption explains."""
    rates = record.without_nuisance(table)
    for rows, words in ((rates, [*caption]), (table.drop(index=rates.index), [of_nuisance])):
        if rows.empty:
            continue
        meanings: dict[str, dict[Rich, None]] = {}
        for column in (column for column in ("parameter", "with") if column in rows):
            each = [(record.models[label], own) for label, own in zip(rows["model"], rows[column], strict=True)]
            rows = rows.assign(**{column: np.array([facts.quantity(own).symbol for facts, own in each])})
            for base in (facts.quantity(facts.quantity(own).key.name) for facts, own in each):
                meanings.setdefault(base.meaning, {})[base.symbol] = None
        legend = joined((joined([*symbols, meaning], ", ") for meaning, symbols in meanings.items() if meaning), "; ")
        is_nuisance = words == [of_nuisance]
        text = joined([*words, legend and marked("Parameters: {}.", legend)])
        yield Table(rows, words[0] if is_nuisance else text, is_nuisance, "" if is_nuisance else name)


def _estimates(record: Record) -> Iterator[Table]:
    if (table := record.table("estimates")).empty:
        return
    if table["group"].any():
        table = table.assign(group=table["group"].replace("", "all"))
    if table["n"].max() == 1:
        table = table[["model", "parameter", "group", "estimate", *_LIMITS, "note"]]
        caption = record.mode.single_caption
    else:
        table, caption = table.rename(columns={"estimate": "mean"}), record.mode.estimates_caption
        table = table if table["n_undetermined"].any() else table.drop(columns="n_undetermined")
    caveats = [finding.text for label in record.favoured for finding in retention_caveat(record, label)]
    yield from _by_parameter(
        record, table, [marked(caption), *caveats], "summary", "Bias, noise and other nuisance parameters"
    )


def short_comparison(record: Record) -> pd.DataFrame:
    return with_columns(record.table("comparison"), ["model", "n_parameters", *record.mode.criteria])


def _comparison(record: Record) -> Iterator[Table]:
    whole, caption = record.table("comparison"), [record.mode.criteria_caption]
    if len(whole) > 1:
        table = short_comparison(record)
        caption.append("Δ is the excess over the best model.")
    else:
        scores = [name + ending for name in ("log_likelihood", "aic", "bic") for ending in ("", "_error")]
        table = with_columns(
            whole, ["model", "n_parameters", "sse", *scores, "holdout_log_likelihood", "cv_log_likelihood"]
        )
    if "log_likelihood_error" in whole and {"holdout_log_likelihood", "cv_log_likelihood"} & set(whole):
        caption.append("The out-of-sample log-likelihoods have a Monte Carlo error that was not measured.")
    yield Table(table, " ".join(caption), name="comparison")
    yield Table(whole, "Every measure (comparison.csv)", folded=True)


def on_screen(record: Record, evidence: Rich) -> Iterator[Table]:
    for label in record.favoured:
        yield from _estimates_on_screen(record, label)
        for exhibit in (exhibit for exhibit in EXHIBITS if exhibit.on_screen):
            if len(rows := record.without_nuisance(record.rows(exhibit.name, label))):
                shown, which = (rows, "") if "reliability" in rows else clearest(rows, _MOST_ON_SCREEN)
                table = with_columns(shown, exhibit.on_screen)
                table = table.assign(note=shown["note"].where(shown["p"].isna(), "")) if "p" in shown else table
                order = "second minus first" if "first" in table else ""
                remark = ", ".join(filter(None, [order, which]))
                title = f"{exhibit.name.replace('_', ' ').capitalize()} in {label}{remark and f' ({remark})'}"
                yield Table(_without_blanks(table), title)
    table = short_comparison(record).drop(columns=["delta_left_out_lower", "delta_left_out_upper"], errors="ignore")
    if len(table) > 1 or {"holdout_log_likelihood", "cv_log_likelihood"} & set(table):
        yield Table(table, joined(["Comparison", evidence], ". "))


def _without_blanks(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[:, (table.notna() & (table != "")).any()]


def _estimates_on_screen(record: Record, label: str) -> Iterator[Table]:
    """A row for each parameter and a column for each group, or the other way round for many groups."""
    if (rows := record.without_nuisance(record.rows("estimates", label))).empty:
        return
    has_spread = record.mode.shows_quartiles and rows["n"].max() > 1
    is_wide, cells = rows["group"].nunique() <= _MOST_COLUMNS, []
    for row in rows.itertuples():
        is_median = has_spread and row.note != SHARED
        middle, low, high = (
            (row.median, row.quartile_1, row.quartile_3) if is_median else (row.estimate, row.lower, row.upper)
        )
        # Among medians and quartiles, a shared value must say that it has neither.
        kind = "shared; 95% CI " if has_spread and not is_median else ""
        limits = f" ({kind}{short(low)} to {short(high)})" if is_wide and pd.notna(low) else ""
        reason = "no clear learning" if row.note == NOT_LEARNED else "not determined" if row.note else ""
        cells.append(short(middle) + limits if pd.notna(middle) else reason)
    whose = "everyone" if rows["n"].max() > 1 or rows["group"].any() else "estimate"
    rows = rows.assign(cell=cells, group=rows["group"].replace("", whose))
    index, columns = ("parameter", "group") if is_wide else ("group", "parameter")
    rows = rows if is_wide else rows[rows["parameter"].isin(record.learning(label))]
    table = rows.pivot(index=index, columns=columns, values="cell").reindex(
        index=rows[index].unique(), columns=rows[columns].unique()
    )
    if is_wide and rows["n"].max() > 1 and (counts := rows.groupby(index)["n_undetermined"].sum()).any():
        table.insert(table.shape[1], "not determined", counts, allow_duplicates=True)
    what = ": median (quartiles)" if has_spread else f": {record.mode.centre}" if rows["n"].max() > 1 else ""
    what += ", with 95% intervals" if is_wide and not has_spread and rows["lower"].notna().any() else ""
    yield Table(table.rename_axis(columns=None).reset_index(allow_duplicates=True), f"Parameters of {label}{what}")
