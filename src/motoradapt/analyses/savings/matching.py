"""Which trials of two exposures can be compared, and what a learner who cannot save would show on them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from motoradapt.analyses.savings.exposures import (
    SAVINGS,
    errors_in,
    measure_exposures,
    rate_constants,
    sizes_of,
    window,
)
from motoradapt.analyses.savings.options import SavingsOptions
from motoradapt.base.errors import listed
from motoradapt.base.numbers import counted, short
from motoradapt.base.seeds import random_for
from motoradapt.inference.behaviour.trials import SAME_SHAPE

_SAME_SIZE = 0.02
"""Sizes within this share of each other differ only by rounding."""
_NOISY_COPIES = 16
"""Their mean then errs by at most a quarter of the standard error of the real rate constants."""
_BEFORE = 5
"""The trials, up to an exposure's first, that show where it starts."""
Rows = TypeVar("Rows", pd.DataFrame, "pd.Series[Any]")


@dataclass(frozen=True, eq=False)
class Matching:
    """`exposures` has two rows a participant, of one length, shape and size. `unmatched` says why others have none."""

    exposures: pd.DataFrame
    unmatched: dict[str, list[str]]

    def rise(self, values: "pd.Series[float]", first: int, end: int) -> "pd.Series[float]":
        """The later exposure minus the earlier, over those of these places at which both have a value."""
        earlier, later = pair_of(window(self.exposures, values, np.arange(first, end)))
        return (later - earlier).mean(axis=1)

    def head_start(self, trials: pd.DataFrame, values: "pd.Series[float]") -> "pd.Series[float]":
        """How much higher the later exposure starts: on unperturbed trials just before it, and on its first.

        A first cycle does not count, since it already holds some relearning.
        """
        is_first_trial = (trials["exposure"] > 0) & ~trials["is_cycle"]
        return self.rise(values.where((trials["drive"] == 0) | is_first_trial), 1 - _BEFORE, 1)

    def notes(self, options: SavingsOptions, step: str) -> Iterator[str]:
        (first, second), later = options.exposures, pair_of(self.exposures)[1]
        for reason, names in self.unmatched.items():
            yield (
                f"Savings is not measured for {counted(len(names), 'participant')} ({listed(names, 6)}), "
                f"because exposures {first} and {second} {reason}."
            )
        if len(scales := later["scale"][later["scale"] != 1]):
            yield (
                f"Exposures {first} and {second} differ in size for {counted(len(scales), 'participant')}. For "
                f"savings, learning in exposure {second} was multiplied by {_range(scales)}, which takes learning "
                "to be in proportion to the perturbation."
            )
        if len(lengths := later["n_trials"][later["n_trials"] < options.horizon]):
            yield (
                f"An exposure is short for {counted(len(lengths), 'participant')}. Their savings compares only the "
                f"first {_range(lengths)} {step}s of both."
            )


def _range(values: "pd.Series[Any]") -> str:
    return " to ".join(dict.fromkeys([short(values.min()), short(values.max())]))


def pair_of(matched: Rows) -> tuple[Rows, Rows]:
    """The rows of the earlier and of the later exposure, by participant."""
    return matched.iloc[::2].droplevel("exposure"), matched.iloc[1::2].droplevel("exposure")


def savings_in(matched: pd.DataFrame) -> pd.DataFrame:
    """A row per participant, from the measures of their matched exposures."""
    earlier, later = pair_of(matched[list(SAVINGS)])
    return (later - earlier) * pd.Series(SAVINGS)


def match_exposures(whole: pd.DataFrame, trials: pd.DataFrame, options: SavingsOptions) -> Matching:
    both = (
        whole[whole.index.isin(options.exposures, "exposure")].groupby("participant").filter(lambda own: len(own) == 2)
    )
    both = both.assign(n_trials=both.groupby("participant")["n_trials"].transform("min").clip(upper=options.horizon))
    sizes, places = sizes_of(trials), np.arange(options.horizon)
    earlier, later = pair_of(window(both, sizes, places))
    clamps = pair_of(window(both, trials["is_clamped"] + 0 * sizes, places).mean(axis=1) > 0.5)
    scale = earlier.median(axis=1) / later.median(axis=1)
    scale = scale.where((scale - 1).abs() > _SAME_SIZE, 1.0)
    misfit = ((earlier - later.mul(scale, axis=0)) ** 2).mean(axis=1) / (earlier**2).mean(axis=1)
    differences = {
        "differ in kind: the error is clamped in only one": clamps[0] != clamps[1],
        "differ in shape, as a gradual and an abrupt perturbation do": misfit > SAME_SHAPE**2,
        "are clamps of different sizes, and learning is not in proportion to a clamp's size": clamps[0] & (scale != 1),
    }
    reason = pd.Series(np.select([*differences.values()], [*differences], ""), scale.index)
    scaled = both.assign(scale=np.column_stack([np.ones(len(scale)), scale]).ravel())
    unmatched = {str(why): list(own.index) for why, own in reason.groupby(reason) if why}
    return Matching(scaled[np.repeat(reason.to_numpy() == "", 2)], unmatched)


def control_savings(
    matching: Matching, trials: pd.DataFrame, expected: "pd.Series[float]", options: SavingsOptions, seed: int
) -> pd.DataFrame:
    """The savings of a single state that was fitted to each person, and whose learning is `expected`.

    Matching leaves what no scale can mend: learning that was not washed out, breaks and probes that fall on other
    trials, and a rate constant whose bias depends on the noise. Both exposures get the same noise, so that it cancels
    where they are alike.
    """
    exposures = matching.exposures
    table = savings_in(measure_exposures(exposures, trials, expected, options))
    sd = (trials["learned"] - expected).groupby(trials["participant"]).std()
    shape = (_NOISY_COPIES, options.window)
    people = exposures.index.get_level_values("participant")
    noise = np.array([sd[who] * random_for(seed, "savings", who).standard_normal(shape) for who in people])
    noise *= exposures["scale"].to_numpy()[:, None, None]
    errors = errors_in(exposures, trials, expected, options.window).to_numpy()[:, None] + noise
    fitted = rate_constants(errors.reshape(-1, options.window), options)
    earlier, later = pair_of(
        pd.DataFrame(np.where(fitted.on_bound, np.nan, fitted.rate).reshape(-1, _NOISY_COPIES), exposures.index)
    )
    return table.assign(rate=(earlier - later).mean(axis=1))
