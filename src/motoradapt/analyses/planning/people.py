"""The true parameters of simulated people."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy

from motoradapt.analyses.planning.options import Spread
from motoradapt.base.arrays import Bools, Floats
from motoradapt.base.errors import InputError, listed, unknown
from motoradapt.base.seeds import random_for
from motoradapt.engine.columns import levels_in
from motoradapt.engine.space import Space, build_space, describe_constraint
from motoradapt.engine.variant import Variant
from motoradapt.inference.fitting.degrees import lacking_degrees
from motoradapt.models.builtin.rates import ONE_RATE, TWO_RATES, TYPICAL_RATES
from motoradapt.models.keys import Key, keyed
from motoradapt.models.parameters import Parameter, Role

_TYPICAL_SHARES = {Role.OFFSET: 0.0, Role.STATE_NOISE: 1 / 30, Role.MOTOR_NOISE: 5.5 / 30, Role.RECORD_NOISE: 3 / 30}
"""Of the largest perturbation."""
_AROUND_DEFAULT = 0.25
_CANDIDATES = 4


@dataclass(frozen=True, eq=False)
class People:
    """`spreads` has every parameter of `space` that is free. `assumed` names those that the user did not set.

    `effect` is what a second group has in addition, if there is one.
    """

    variant: Variant
    space: Space
    spreads: dict[Key, Spread]
    assumed: tuple[Key, ...]
    effect: Mapping[str, float]

    def draw(self, count: int, seed: int) -> pd.DataFrame:
        """A row per person. Those who would break a bound or an ordering, with or without `effect`, are passed over."""
        candidates = self._candidates(max(_CANDIDATES * count, 1000), seed)
        return candidates[self._allowed(candidates)].head(count).reset_index(drop=True)

    def shifted(self, values: pd.DataFrame) -> pd.DataFrame:
        return values + [key.look_up(keyed(self.effect)) or 0.0 for key in self.spreads]

    def notes(self) -> Iterator[str]:
        """Who is simulated. This refuses spreads that leave too few possible people."""
        label = self.variant.label
        lost = 1 - self._allowed(self._candidates(4000, 0)).mean()
        rules = listed(["the bounds", *map(describe_constraint, self.variant.constraints)])
        if lost > 0.5:
            spreads = listed((f"{name} {spread}" for name, spread in self.spreads.items()), 30)
            when, options = (", with the effect,", "--set or --effect") if self.effect else ("", "--set")
            raise InputError(
                f"{lost:.0%} of the people of {label} ({spreads}){when} would break one of: {rules}. Change {options}."
            )
        for kind, is_assumed in (("as set", False), ("assumed, until changed with --set", True)):
            if names := [name for name in self.spreads if (name in self.assumed) == is_assumed]:
                yield f"True values of {label}, {kind}: {', '.join(f'{n} {self.spreads[n]}' for n in names)}."
        if lost:
            yield f"{lost:.1%} of the draws for {label} break one of: {rules}. Those are drawn again."

    def _candidates(self, count: int, seed: int) -> pd.DataFrame:
        def values(name: str, spread: Spread) -> Floats:
            share = random_for(seed, "people", name).random(count)
            return np.asarray(
                spread.centre + spread.width * (scipy.special.ndtri(share) if spread.is_normal else 2 * share - 1)
            )

        return pd.DataFrame(
            {str(key): values(str(key), spread) for key, spread in self.spreads.items()}, index=range(count)
        )

    def _allowed(self, candidates: pd.DataFrame) -> Bools:
        space = self.space
        low, high = np.reshape([p.bounds for p in space.parameters], (-1, 2)).T
        both = np.stack([candidates.to_numpy(dtype=float), self.shifted(candidates).to_numpy(dtype=float)])
        is_inside = ((low <= both) & (both <= high)).all(axis=(0, 2))
        return np.asarray(is_inside & (both @ space.rows.T >= space.least).all(axis=(0, 2)))


def people_for(
    variant: Variant, schedule: pd.DataFrame, given: Mapping[Key, Spread], effect: Mapping[str, float], size: float
) -> People:
    """The people of whom this variant is true. A value that is set overrides one that the fit holds fixed.

    `size` is that of the largest perturbation. A default in degrees is not used in a schedule of another unit.
    """
    levels = {column: levels_in(schedule, column) for column in variant.level_columns}
    unsuited = lacking_degrees(variant.model, schedule, ())
    declared = variant.model.parameters_for(levels)
    declared |= {name: replace(p, default=None) for name, p in declared.items() if name in unsuited and not p.fixed}
    given = {key: spread for key, spread in given.items() if key.name in declared}
    fix = {key: value for key, value in variant.fix.items() if key.look_up(given) is None}
    free = (*variant.free, *(key.name for key in (*given, *variant.bounds)))
    truth = replace(variant, method="ml", fix=fix, free=free, bounds={})
    space = build_space(truth, declared, levels)
    spreads, assumed = {}, []
    for name, parameter in zip(space.keys, space.parameters, strict=True):
        spread = name.look_up(given)
        if spread is None:
            assumed.append(name)
        spreads[name] = spread = spread or _typical(declared[parameter.name], size)
        reach = 0 if spread.is_normal else spread.width * (1 - 1e-12)
        low, high = parameter.bounds
        if spread.centre - reach < low or spread.centre + reach > high:
            raise InputError(f"{name} must lie between {low:g} and {high:g}, so it cannot be {spread}. Change --set.")
    fitted = build_space(variant, variant.model.parameters_for(levels), levels).keys if effect else ()
    names = [name for name in spreads if name in fitted]
    for name in (name for name in keyed(effect) if name not in names):
        if by_level := [full for full in names if full.base == name]:
            raise InputError(f"{name} varies, so --effect needs one of its levels: {listed(by_level)}.")
        raise unknown("free parameter", name, names, f"in {variant.label}")
    return People(truth, space, spreads, tuple(assumed), effect)


def _typical(parameter: Parameter, size: float) -> Spread:
    low, high = parameter.bounds
    if parameter in (*ONE_RATE, *TWO_RATES):
        return Spread.between(*TYPICAL_RATES[parameter.name])
    if parameter.role in _TYPICAL_SHARES:
        return Spread(float(np.clip(_TYPICAL_SHARES[parameter.role] * size, low, high)))
    default = parameter.default
    if default and low < default < high:
        return Spread(default, _AROUND_DEFAULT * min(default - low, high - default, abs(default)))
    unit = {"none": 1, "movement": size, "noise": _TYPICAL_SHARES[Role.MOTOR_NOISE] * size}[parameter.unit]
    first, last = np.clip(np.multiply(parameter.start or parameter.bounds, unit), low, high)
    return Spread(float(first + last) / 2, _AROUND_DEFAULT * float(last - first))
