"""The scales on which COIN's parameters are searched: logarithms, or log odds for those between 0 and 1."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from motoradapt.base.arrays import Floats
from motoradapt.models.parameters import Parameter

_NEAREST = 1e-9
"""How close a coordinate comes to a bound of 0 or 1."""


@dataclass(frozen=True)
class Coordinates:
    """0 and 1 are the ends of each parameter's plausible range, or of as much of it as its bounds leave."""

    parameters: tuple[Parameter, ...]

    def _stretched(self, values: Floats | Sequence[float]) -> Floats:
        is_log = [parameter.spacing == "log" for parameter in self.parameters]
        odds = scipy.special.logit(np.clip(values, _NEAREST, 1 - _NEAREST))
        return np.where(is_log, np.log(np.clip(values, _NEAREST, 1 / _NEAREST)), odds)

    def _ends(self, name: str) -> Floats:
        return self._stretched(np.reshape([getattr(p, name) for p in self.parameters], (-1, 2)).T)

    @property
    def _range(self) -> tuple[Floats, Floats]:
        (low, high), (least, most) = self._ends("start"), self._ends("bounds")
        is_outside = np.maximum(low, least) >= np.minimum(high, most)
        low, high = np.where(is_outside, [least, most], [np.maximum(low, least), np.minimum(high, most)])
        return low, high - low

    @property
    def bounds(self) -> Floats:
        low, width = self._range
        return np.asarray((self._ends("bounds") - low) / width)

    def of(self, values: Floats) -> Floats:
        low, width = self._range
        return np.asarray((self._stretched(values) - low) / width)

    def values(self, coordinates: Floats) -> Floats:
        """Within the bounds."""
        low, width = self._range
        stretched, is_log = low + width * coordinates, [parameter.spacing == "log" for parameter in self.parameters]
        found = np.where(is_log, np.exp(np.minimum(stretched, 50)), scipy.special.expit(stretched))
        return np.asarray(np.clip(found, *np.reshape([p.bounds for p in self.parameters], (-1, 2)).T))
