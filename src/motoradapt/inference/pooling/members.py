"""The people of a fit, as the population sees them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Floats, Ints
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.parts import Part
from motoradapt.inference.pooling.reduced import Reduced
from motoradapt.inference.pooling.scale import Scale, links_for
from motoradapt.models.keys import Key

_POINTS_PER_PIECE = 2**15
_START_REACH = 3.0


@dataclass(frozen=True, eq=False)
class Members:
    """The `chosen` people of a part, who have one group. Those who do not learn stay outside the population."""

    part: Part
    chosen: Ints
    group: str
    learn: bool
    reduced: Reduced
    scale: Scale

    @property
    def people(self) -> Ints:
        return self.part.people[self.chosen]

    @property
    def keys(self) -> tuple[Key, ...]:
        return self.reduced.space.keys

    @cached_property
    def own_estimates(self) -> Floats:
        """The unpooled estimates on the unbounded scale, with those on a limit brought in."""
        u = self.scale.unbounded(self.reduced.values_at(self.part.theta[self.chosen]).T).T
        return np.nan_to_num(u, posinf=_START_REACH, neginf=-_START_REACH)

    def pieces(self, draws: int) -> Iterator[tuple[Ints, tuple[Reduced, Scale]]]:
        """Runs of people, few enough for their draws to take little memory."""
        count = len(self.chosen)
        for people in np.array_split(np.arange(count), -(-count * draws // _POINTS_PER_PIECE)):
            yield people, (self.reduced.take(people), self.scale)


def members_of(fit: Fit, by_group: bool = True) -> list[Members]:
    """Everyone who has a free parameter. Without groups, theirs has an empty name."""
    parts = [part for part in fit.parts if part.problem.space.size]
    reductions = [Reduced.of(part) for part in parts]
    links, people = links_for(reductions), fit.study.people
    labels = people["group"].astype(str).to_numpy() if by_group and "group" in people else np.full(len(people), "")
    yielding = {key for key in links if fit.undetermined[key].sum() > np.isfinite(fit.values[key]).sum() / 2}
    found = []
    for part, reduced in zip(parts, reductions, strict=True):
        scale = Scale.of(reduced.space, links, yielding)
        # A population in which no rate is estimated holds everyone.
        kinds = pd.DataFrame({"group": labels[part.people], "learns": part.learns | (not fit.learning)})
        for _, own in kinds.groupby(["group", "learns"], sort=False):
            chosen, first = own.index.to_numpy(), own.iloc[0]
            found.append(Members(part, chosen, first["group"], bool(first["learns"]), reduced.take(chosen), scale))
    return found
