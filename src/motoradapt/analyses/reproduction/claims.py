"""A claim of a paper, and how it is judged."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from motoradapt.analyses.reproduction.figures import Drawing


class Verdict(StrEnum):
    HOLDS = "holds"
    SLIGHT = "differs slightly"
    UNCONFIRMED = "not reproduced"
    WRONG = "paper is wrong"
    FAILS = "FAILS"
    UNPRINTED = "nothing printed"
    BUILT_IN = "by construction"
    OF_DATA = "about its data"


DISPUTED = (Verdict.SLIGHT, Verdict.UNCONFIRMED, Verdict.WRONG)
UNCOUNTED = (Verdict.UNPRINTED, Verdict.BUILT_IN, Verdict.OF_DATA)


@dataclass(frozen=True, eq=False)
class Claim:
    """`printed` is what the paper says. If that is words, `agrees` is whether the `computed` numbers bear them out.

    `expected` was worked out apart from this code, and must come out whatever the paper says.
    """

    text: str
    computed: ArrayLike
    printed: str = ""
    agrees: object = None
    expected: str = ""
    standing: Verdict = Verdict.HOLDS
    note: str = ""

    def but(self, standing: Verdict, note: str) -> "Claim":
        return replace(self, standing=standing, note=note)

    @property
    def verdict(self) -> Verdict:
        """Its `standing`, if the numbers support that. A dispute with a paper can fail just as an agreement can."""
        if not np.isfinite(self._values).all() or (self.expected and not self._rounds_to(self.expected)):
            return Verdict.FAILS
        if not self.printed:
            return Verdict.UNPRINTED
        if self.standing in UNCOUNTED:
            return self.standing
        agrees = self._rounds_to(self.printed) if self.agrees is None else bool(self.agrees)
        return Verdict.FAILS if agrees == (self.standing in DISPUTED) else self.standing

    @property
    def shown(self) -> str:
        """The computed numbers, with one decimal more than is expected, or else three digits."""
        if not self.expected:
            return ", ".join(f"{value:z.3g}" for value in self._values)
        return ", ".join(f"{value:z.{_decimals(one) + 1}f}" for value, one in self._beside(self.expected))

    @property
    def _values(self) -> list[float]:
        return list(np.asarray(self.computed, dtype=float).flat)

    def _beside(self, written: str) -> Iterator[tuple[float, str]]:
        return zip(self._values, written.split(", "), strict=True)

    def _rounds_to(self, written: str) -> bool:
        gaps = (abs(value - float(one)) * 10 ** _decimals(one) for value, one in self._beside(written))
        return all(gap <= 0.5 + 1e-9 for gap in gaps)


def _decimals(written: str) -> int:
    return len(written.partition(".")[2])


class Heading(NamedTuple):
    title: str
    introduction: str


Topic = Iterator[Heading | Drawing | Claim]
"""A heading, and then what stands under it."""
