"""What training leaves behind: the aftereffect, the rebound, and learning in another hand or at another target."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import digamma

from motoradapt.analyses.savings.options import SavingsOptions
from motoradapt.base.angles import wrapped
from motoradapt.inference.behaviour.trials import where_trained

_FEWEST_FOR_VARIANCE = 3


def aftermath_table(trials: pd.DataFrame, options: SavingsOptions) -> pd.DataFrame:
    """A row per participant. A measure is blank where their schedule does not allow it."""
    after = trials[trials["after_training"] & ~trials["is_padding"]]
    trained = after.assign(learned=after["learned"].where(where_trained(after)))[after["block"] >= 0]
    washout = _first_block(trained)
    clamps = trained[(trained["kind"] == "idle") & trained["follows_reversal"]]
    clamp = _first_block(
        clamps[clamps.groupby(["participant", "block"])["block"].transform("size") >= options.rebound[0]]
    )
    rebound = _mean(clamp, *options.rebound)
    columns = {
        "aftereffect": _mean(washout[washout["kind"].isin(["unperturbed", "idle"])], 1, options.aftereffect),
        "rebound": rebound,
        "rebound_rise": rebound - _mean(clamp, 1, options.aftereffect),
        "transfer": _transfer(trials, after, options.aftereffect),
    }
    return pd.DataFrame(columns)


def _first_block(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["block"] == rows.groupby("participant")["block"].transform("first")]


def _mean(rows: pd.DataFrame, first: int, last: int) -> "pd.Series[float]":
    """Each participant's learning on these of their `rows`, counted from 1."""
    return (
        rows[rows.groupby("participant").cumcount().between(first - 1, last - 1)]
        .groupby("participant")["learned"]
        .mean()
    )


def until_feedback(rows: pd.DataFrame) -> pd.DataFrame:
    """Each participant's rows, up to and with the first that teaches."""
    return rows[rows.groupby("participant")["teaches"].cumsum() == rows["teaches"]]


def _transfer(trials: pd.DataFrame, after: pd.DataFrame, count: int) -> "pd.Series[float]":
    """Learning in the untrained hand before it can learn for itself, at the trained target if it goes there."""
    test = until_feedback(after[~after["is_trained_hand"]])
    test = test[test["is_trained_target"] == test.groupby("participant")["is_trained_target"].transform("max")]
    # A control meets the perturbation first with the hand on which the others are tested.
    has_switched = trials.groupby("participant")["hand"].diff().abs() > 0
    onsets = trials[trials["exposure"] == 1].groupby("participant").head(1)
    controls = onsets[has_switched[onsets.index] & onsets["hand"].isin(test.groupby("participant")["hand"].first())]
    return _mean(pd.concat([test, controls[~controls["participant"].isin(test["participant"])]]), 1, count)


def target_table(trials: pd.DataFrame, targets: "pd.Series[Any]") -> pd.DataFrame:
    """A row per person and untrained target: the change in mean and in variance, from baseline to training.

    Training lasts until the first washout or reversal. Where everyone is trained at one numeric target, the `angle`
    from that one takes the place of `target`.
    """
    rows, who = trials.assign(target=targets), trials["participant"]
    is_undone = (rows["after_training"] & rows["kind"].isin(["unperturbed", "opposite"])).groupby(who).cummax()
    during = (rows["exposure"] > 0).groupby(who).cummax() & ~is_undone
    is_taught = (during & rows["teaches"]).groupby([who, trials["target"]]).transform("any")
    trained = rows[(rows["exposure"] == 1) & (rows["sign"] * rows["drive"] > 0)].groupby("participant")["target"]
    place = "angle" if targets.dtype.kind in "iuf" and trained.nunique(dropna=False).max() == 1 else "target"
    if place == "angle":
        rows["angle"] = np.round(wrapped((targets - who.map(trained.first())).to_numpy(dtype=float)), 6)
    before, after = (
        rows[when & rows["is_trained_hand"] & ~is_taught]
        .groupby(["participant", place], sort=False)["learned"]
        .agg(["count", "mean", "var"])
        for when in (rows["in_baseline"], during)
    )
    before = before.reindex(after.index)
    columns = {
        "n_baseline": before["count"].fillna(0).astype(int),
        "n_training": after["count"],
        "mean_change": after["mean"] - before["mean"],
        "log_variance_ratio": _log_variance(after) - _log_variance(before),
    }
    return pd.DataFrame(columns).reset_index()


def _log_variance(samples: pd.DataFrame) -> "pd.Series[float]":
    """Without the bias that a small normal sample gives it, which would pass for a change when counts differ."""
    half = (samples["count"].where((samples["count"] >= _FEWEST_FOR_VARIANCE) & (samples["var"] > 0)) - 1) / 2
    return pd.Series(np.log(samples["var"] * half) - digamma(half))
