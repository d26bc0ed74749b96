"""Explicit and implicit learning, without a model: from reported aims, and from trials with the aim withheld."""

import pandas as pd

from motoradapt.analyses.savings.aftermath import until_feedback
from motoradapt.analyses.savings.exposures import late_mean
from motoradapt.analyses.savings.matching import Matching
from motoradapt.analyses.savings.options import SavingsOptions
from motoradapt.inference.behaviour.trials import is_clear, learning, share_withheld, where_trained

COMPONENTS = ("explicit", "implicit_subtraction", "implicit_exclusion")


def component_curves(trials: pd.DataFrame, options: SavingsOptions) -> pd.DataFrame:
    """A column for each of `COMPONENTS`. The first two are blank on the same trials, and sum to the hand's learning."""
    hand = trials["learned"].where(where_trained(trials))
    explicit = learning(trials, trials["aim"].mask(trials["withheld"]), options.keep_baseline).where(hand.notna())
    # Someone who never aims has nothing to exclude.
    aims = share_withheld(trials).groupby(trials["participant"]).transform("min") < 1
    return pd.concat([explicit, hand - explicit, hand.where(trials["withheld"] & aims)], axis=1, keys=COMPONENTS)


def late_components(
    whole: pd.DataFrame, trials: pd.DataFrame, curves: pd.DataFrame, options: SavingsOptions
) -> pd.DataFrame:
    """A row per participant: each component late in the first exposure."""
    first = whole[whole.index.isin([1], "exposure")].droplevel("exposure")
    table = pd.DataFrame({name: late_mean(first, trials, curves[name], options.late) for name in COMPONENTS})
    # Many studies withhold the aim only once training is over. Feedback then starts to undo what was learned.
    after = (
        until_feedback(trials[trials["after_training"] & ~trials["is_padding"]])
        .groupby("participant")
        .head(options.aftereffect)
    )
    late = trials[trials["exposure"] == 1].groupby("participant").tail(options.late)
    rows = pd.concat([late, after[after.groupby("participant")["withheld"].cummin()]])
    return table.assign(implicit_exclusion=curves["implicit_exclusion"].groupby(rows["participant"]).mean())


def head_starts(matching: Matching, trials: pd.DataFrame, curves: pd.DataFrame) -> pd.DataFrame:
    """For each component that clearly starts the later exposure at another level, by how much in each person.

    The hand may be back at baseline only because an aim cancels implicit learning that was not washed out.
    """
    starts = pd.DataFrame({name: matching.head_start(trials, curves[name]) for name in COMPONENTS})
    if starts["implicit_exclusion"].isna().all() and curves["implicit_exclusion"].notna().any():
        starts["implicit_exclusion"] = starts["implicit_subtraction"]
    return starts[[name for name in COMPONENTS if is_clear(starts[name])]]
