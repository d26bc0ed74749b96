"""A claim of a paper, and how it is checked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from motoradapt.analyses.reproduction.figures import Drawing


@dataclass(frozen=True)
class Claim:
    """`printed` is what the paper says, if anything, and `expected` what must come out, where that is not the same.

    A `correction` says where the paper is wrong, or only `slightly` off. The corrected value must then come out.
    """

    text: str
    computed: str
    holds: bool
    printed: str = ""
    expected: str = ""
    correction: str = ""
    slightly: bool = False

    @property
    def verdict(self) -> str:
        if not self.holds:
            return "FAILS"
        return "differs slightly" if self.slightly else "paper is wrong" if self.correction else "holds"


@dataclass(frozen=True)
class Topic:
    title: str
    introduction: str
    drawings: Sequence[Drawing]
    claims: Sequence[Claim]


def numbers(text: str, computed: ArrayLike, printed: str = "", expected: str = "", correction: str = "") -> Claim:
    """Holds if each number rounds to the one written, in `expected` and, unless it is corrected, in `printed`."""
    values = np.atleast_1d(np.asarray(computed, dtype=float)).tolist()
    targets = [written.split(", ") for written in (expected, "" if correction else printed) if written]
    holds = all(_rounds_to(value, one) for target in targets for value, one in zip(values, target, strict=True))
    shown = (f"{value:.{_decimals(one) + 1}f}" for value, one in zip(values, targets[0], strict=True))
    return Claim(text, ", ".join(shown), holds, printed, expected, correction)


def near_miss(text: str, computed: float, printed: str, expected: str, correction: str) -> Claim:
    return replace(numbers(text, computed, printed, expected, correction), slightly=True)


def statement(text: str, printed: str, holds: object, computed: str) -> Claim:
    """A claim in words. `computed` gives the numbers from which `holds` was decided."""
    return Claim(text, computed, bool(holds), printed)


def _decimals(written: str) -> int:
    return len(written.partition(".")[2])


def _rounds_to(value: float, written: str) -> bool:
    return abs(value - float(written)) <= 0.5 * 10.0 ** -_decimals(written) * (1 + 1e-9)
