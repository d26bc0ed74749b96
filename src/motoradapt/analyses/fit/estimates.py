"""`estimates.csv`: what stands for each group, with its interval. Every mode gives this one table."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import scipy

from motoradapt.base.tables import stacked, with_columns
from motoradapt.inference.statistics.summary import NOT_LEARNED

COLUMNS = (
    *("model", "parameter", "group", "n", "estimate", "lower", "upper", "sd"),
    *("median", "quartile_1", "quartile_3", "n_undetermined", "note"),
)
_KEYS, _LIMITS = ["model", "parameter", "group"], ["lower", "upper"]
SHARED = "one shared value"
_ROUNDING = 1e-12


def estimates_table(tables: Mapping[str, pd.DataFrame], people: pd.DataFrame, has_shares: bool) -> pd.DataFrame:
    """From `summary` and any `population` and `intervals`. `group` is blank for everyone.

    A mean across people has a t interval, unless the population gives its own. One person or curve has their own.
    """
    if (summary := tables["summary"]).empty:
        return summary
    table = summary.rename(columns={"mean": "estimate"}).reindex(columns=[*COLUMNS, "sem"])
    table = table.assign(group=_labels(table["group"]), note=_labels(table["note"]))
    reach = scipy.special.stdtrit(table["n"] - 1, 0.975) * table["sem"]
    table = table.assign(lower=table["estimate"] - reach, upper=table["estimate"] + reach)
    table["sd"] = table["sd"].mask(table["sd"] < _ROUNDING * table["estimate"].abs(), 0)
    if table["n"].max() == 1 and len(intervals := tables.get("intervals", ())):
        own = pd.DataFrame(intervals).merge(people.reindex(columns=["participant", "group"]), on="participant")
        table = _with_rows(table, own.drop_duplicates(_KEYS), _LIMITS)
    if table["n"].max() == 1 and has_shares and table["group"].nunique() > 1:
        # What all the curves share is one estimate.
        is_common = table.groupby([*_KEYS[:2], "estimate"])["group"].transform("size") == table["group"].nunique()
        table.loc[is_common, ["group", "note"]] = "", SHARED
        table = table.drop_duplicates(_KEYS)
    if len(population := tables.get("population", pd.DataFrame())):
        table = _with_rows(table, population[population["kind"] == "mean"], ["estimate", *_LIMITS])
        table = _with_shared(table, population[population["kind"] == "shared"])
    table.loc[table["estimate"].isna(), _LIMITS] = np.nan
    order = {pair: i for i, pair in enumerate(dict.fromkeys(zip(summary["model"], summary["parameter"], strict=True)))}
    places = [order[pair] for pair in zip(table["model"], table["parameter"], strict=True)]
    return table.iloc[np.argsort(places, kind="stable")].reset_index(drop=True)[list(COLUMNS)]


def _labels(column: pd.Series) -> pd.Series:
    return column.astype(object).fillna("").astype(str)


def _with_rows(table: pd.DataFrame, source: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Those columns from the source's row for the same group or, where there is only one, for everyone."""
    if source.empty:
        return table
    groups = _labels(source["group"])
    wanted = table[_KEYS].assign(group=table["group"] if table["group"].nunique() > 1 or groups.any() else "")
    found = wanted.merge(source.assign(group=groups), how="left", on=_KEYS, indicator=True).set_axis(table.index)
    table = table.copy()
    table.loc[found["_merge"] == "both", columns] = found[columns].astype(float)
    is_open = table["estimate"].isna() & (table["note"] == "")
    return table.assign(note=table["note"].mask(is_open, _labels(found["flags"])))


def _with_shared(table: pd.DataFrame, shared: pd.DataFrame) -> pd.DataFrame:
    """A shared value has one row for all who share it, unless none of their groups learned."""
    pairs = pd.MultiIndex.from_frame(table[_KEYS[:2]])
    is_learned = (table["note"] != NOT_LEARNED).groupby(pairs).transform("any").to_numpy()
    is_shared = pairs.isin(pd.MultiIndex.from_frame(shared[_KEYS[:2]])) & is_learned
    shared = shared.assign(note=_labels(shared["flags"]).where(shared["estimate"].isna(), SHARED))
    once = with_columns(shared, COLUMNS).merge(table.loc[is_shared, _KEYS[:2]].drop_duplicates())
    return stacked([table[~is_shared], once.assign(group=_labels(once["group"]), n_undetermined=0)])
