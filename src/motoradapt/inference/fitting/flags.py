"""The marks on a fit, or on one of its estimates, that call for care."""

from collections.abc import Iterable
from enum import StrEnum
from itertools import groupby
from typing import NamedTuple


class Flag(StrEnum):
    NOT_FITTED = "not fitted"
    NOT_CONVERGED = "not converged"
    UNSTABLE = "unstable"
    NO_LEARNING = "no learning seen"
    MAY_BE_DRIFT = "no learning seen beyond what drift could give"
    ON_BOUND = "on a bound"
    UNDETERMINED = "not determined by these data"

    @property
    def meaning(self) -> str:
        return _MEANINGS[self]


_MEANINGS = {
    Flag.NOT_FITTED: "These data allow no fit",
    Flag.NOT_CONVERGED: "The search was still improving when it was stopped",
    Flag.UNSTABLE: "The expected curve runs away or does not settle",
    Flag.NO_LEARNING: "The responses follow a learning curve no better than drift would",
    Flag.MAY_BE_DRIFT: "There is some sign of learning but a wandering baseline could give as much",
    Flag.ON_BOUND: "The best value is at a limit or equals the one that it is ordered with",
    Flag.UNDETERMINED: "The data leave it open, as where its 95% interval would span its whole range",
}


class Flagged(NamedTuple):
    """`person` is a position in the study. `quantity` is empty where the flag is on the whole fit."""

    person: int
    flag: Flag
    quantity: str = ""
    detail: str = ""


def in_words(flags: Iterable[Flagged]) -> str:
    """One person's flags, as `fits.csv` shows them."""
    told = []
    for flag, own in groupby(flags, lambda each: each.flag):
        details = ", ".join(dict.fromkeys(each.detail or each.quantity for each in own))
        told.append(f"{flag}: {details}" if details else flag)
    return "; ".join(told)
