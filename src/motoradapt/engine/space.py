"""The searched vector: which numbers are free, their limits, and how they reach the model.

Noise parameters are searched as variances, because the likelihood is flat in a standard deviation at 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from motoradapt.base.arrays import Bools, Floats
from motoradapt.base.errors import InputError
from motoradapt.engine.variant import Variant
from motoradapt.models.declaration import Constraint
from motoradapt.models.keys import Key, Levels, level_name
from motoradapt.models.parameters import Parameter, Role


@dataclass(frozen=True, eq=False)
class Space:
    """`declared` has every parameter at every level, as the options left it. Those not fixed are searched.

    `rows @ theta >= least` are the constraints, and `row_names` say in words what it is to sit on one.
    """

    declared: dict[Key, Parameter]
    rows: Floats
    least: Floats
    row_names: tuple[str, ...]

    @cached_property
    def keys(self) -> tuple[Key, ...]:
        """The free parameters."""
        return tuple(key for key, p in self.declared.items() if not p.fixed)

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return tuple(self.declared[key] for key in self.keys)

    @cached_property
    def fixed(self) -> dict[Key, float]:
        return {key: float(p.default or 0) for key, p in self.declared.items() if p.fixed}

    def __reduce__(self) -> tuple[object, ...]:
        return Space, (self.declared, self.rows, self.least, self.row_names)  # the same bytes, whatever is cached

    @property
    def size(self) -> int:
        return len(self.keys)

    @cached_property
    def is_variance(self) -> Bools:
        return np.array([p.unit == "noise" for p in self.parameters], dtype=bool)

    @property
    def has_only_free_noise(self) -> bool:
        """Whether there is noise, and none that is fixed above 0."""
        is_fixed = any(value for key, value in self.fixed.items() if self.declared[key].unit == "noise")
        return bool(self.is_variance.any()) and not is_fixed

    @cached_property
    def shapes_curve(self) -> Bools:
        return np.array([p.shapes_curve for p in self.parameters], dtype=bool)

    def having(self, role: Role) -> list[int]:
        """The positions of the free parameters with this role, those of further outputs aside."""
        return [k for k, p in enumerate(self.parameters) if p.role == role and not p.output]

    def fixed_value(self, role: Role) -> float | None:
        """The value of the parameter with this role, if it is fixed and does not vary."""
        keys = (key for key in self.fixed if self.declared[key].role == role and not self.declared[key].output)
        return next((self.fixed[key] for key in keys if key.level is None), None)

    def is_main_noise(self, parameter: Parameter) -> bool:
        """Each output has one, without which an exact fit would have no finite likelihood."""
        has_motor_noise = not parameter.output and self.having(Role.MOTOR_NOISE)
        return parameter.role == (Role.MOTOR_NOISE if has_motor_noise else Role.RECORD_NOISE)

    def holds_rounding(self, parameter: Parameter) -> bool:
        """Rounding is noise of the record, and counts as motor noise only where the model has no other."""
        if parameter.output or self.having(Role.RECORD_NOISE) or self.fixed_value(Role.RECORD_NOISE):
            return parameter.role == Role.RECORD_NOISE
        return parameter.role == Role.MOTOR_NOISE

    @cached_property
    def lower(self) -> Floats:
        return self.searched(np.array([p.bounds[0] for p in self.parameters], dtype=float))

    @cached_property
    def upper(self) -> Floats:
        return self.searched(np.array([p.bounds[1] for p in self.parameters], dtype=float))

    def searched(self, values: Floats) -> Floats:
        """Values of the free parameters, as the search holds them."""
        return np.where(self.is_variance, values**2, values)

    def natural(self, theta: Floats) -> Floats:
        """The inverse of `searched`."""
        return np.where(self.is_variance, np.sqrt(np.abs(theta)), theta)

    def setting(self, key: Key) -> tuple[int, float]:
        """Where a kernel finds a parameter: its index in the vector, or -1 and its constant."""
        if key in self.fixed:
            return -1, self.fixed[key] ** 2 if self.declared[key].unit == "noise" else self.fixed[key]
        return self.keys.index(key), 0.0


class _Inequality(NamedTuple):
    """A constraint at one combination of levels."""

    weights: dict[Key, float]
    least: float


def at_level(name: str, varying: dict[str, str], levels: dict[str, str]) -> Key:
    """A parameter where its column has the given level."""
    return Key(name, levels[varying[name]] if name in varying else None)


def level_combinations(names: list[str], varying: dict[str, str], levels: Levels) -> list[dict[str, str]]:
    """Every combination of levels of the columns by which these parameters vary."""
    columns = list(dict.fromkeys(varying[name] for name in names if name in varying))
    choices = product(*(map(level_name, levels[column]) for column in columns))
    return [dict(zip(columns, choice, strict=True)) for choice in choices]


def build_space(
    variant: Variant, declared: dict[str, Parameter], levels: Levels, labelling: Sequence[Constraint] = ()
) -> Space:
    """The `labelling` orderings of an unordered variant hold in the sum over levels. See `engine.probing`."""
    varying = {name: column for name, column in variant.varying.items() if name in declared}
    everything = {
        full: _with_options(variant, parameter, full)
        for name, parameter in declared.items()
        for full in (at_level(name, varying, c) for c in level_combinations([name], varying, levels))
    }
    fixed = {key: float(p.default or 0) for key, p in everything.items() if p.fixed}

    def at_each_level(constraint: Constraint) -> list[_Inequality]:
        found = (
            _Inequality({at_level(name, varying, c): w for name, w in constraint.weights.items()}, constraint.least)
            for c in level_combinations(list(constraint.weights), varying, levels)
        )
        return [each for each in found if variant.idle.isdisjoint(each.weights)]

    constraints = [each for constraint in variant.constraints for each in at_each_level(constraint)]
    constraints += [
        _Inequality({key: w for each in own for key, w in each.weights.items()}, 0.0)
        for constraint in labelling
        if (own := at_each_level(constraint))
    ]
    ranges = _narrowed_ranges(variant, everything, constraints)
    free = {
        name: replace(p, bounds=(ranges[name][0], ranges[name][1])) for name, p in everything.items() if not p.fixed
    }
    binding = [c for c in constraints if any(name in free for name in c.weights) and _can_break(c, everything)]
    rows = np.array([[c.weights.get(name, 0.0) for name in free] for c in binding], dtype=float)
    return Space(
        everything | free,
        rows.reshape(len(binding), len(free)),
        np.array([c.least - sum(w * fixed.get(n, 0) for n, w in c.weights.items()) for c in binding], dtype=float),
        tuple(describe_constraint(c, "=") for c in binding),
    )


def _with_options(variant: Variant, parameter: Parameter, key: Key) -> Parameter:
    name = parameter.name
    low, high = key.look_up(variant.bounds) or parameter.bounds
    value = key.look_up(variant.fix)
    if parameter.unit == "noise" and low < 0:
        raise InputError(f"{name} is a standard deviation, so its bounds cannot go below 0.")
    chosen = replace(parameter, bounds=(low, high), start=parameter.start or parameter.bounds)
    is_noise = parameter.unit == "noise" or parameter.role == Role.PERSISTENCE
    if variant.method == "ls" and is_noise and parameter.role != Role.RECORD_NOISE:
        if value or name in variant.free or name in variant.vary:
            raise InputError(f"{name} is 0 under least squares. Use --method ml to fit or set it.")
        return replace(chosen, fixed=True, default=0.0 if parameter.unit == "noise" else parameter.default)
    if value is not None:
        if not low <= value <= high:
            raise InputError(
                f"{key} cannot be fixed at {value:g}: its bounds in {variant.label} are {low:g} to {high:g}. "
                f"Fix it inside them, or widen them with --bounds {name}=LOW:HIGH."
            )
        return replace(chosen, fixed=True, default=value)
    if key in variant.idle:
        usual = np.mean(chosen.start or 0) if parameter.default is None else parameter.default
        return replace(chosen, fixed=True, default=float(np.clip(usual, low, high)))
    if low == high:
        return replace(chosen, fixed=True, default=low)
    is_residual = variant.method == "ls" and parameter.role == Role.RECORD_NOISE
    asked_for = name in variant.free or name in variant.vary or any(bounded.name == name for bounded in variant.bounds)
    return replace(chosen, fixed=parameter.fixed and not (asked_for or is_residual))


def describe_constraint(constraint: Constraint | _Inequality, relation: str = "≥") -> str:
    def side(sign: int) -> list[str]:
        terms = ((name, weight * sign) for name, weight in constraint.weights.items() if weight * sign > 0)
        return [str(name) if weight == 1 else f"{weight:g} {name}" for name, weight in terms]

    left, right = side(1), side(-1)
    if constraint.least:
        (left if constraint.least < 0 else right).append(f"{abs(constraint.least):g}")
    return f"{' + '.join(left) or 0} {relation} {' + '.join(right) or 0}"


def _range(parameter: Parameter) -> list[float]:
    return [parameter.default or 0] * 2 if parameter.fixed else list(parameter.bounds)


def _can_break(constraint: _Inequality, everything: dict[Key, Parameter]) -> bool:
    smallest = sum(min(w * end for end in _range(everything[key])) for key, w in constraint.weights.items())
    return smallest < constraint.least


def _narrowed_ranges(
    variant: Variant, everything: dict[Key, Parameter], constraints: list[_Inequality]
) -> dict[Key, list[float]]:
    """Each parameter's bounds, narrowed to what the constraints allow. No room at all is refused."""
    ranges = {name: _range(p) for name, p in everything.items()}
    for constraint in constraints * len(constraints):
        if any(everything[name].unit == "noise" for name in constraint.weights):
            raise InputError(f"Model '{variant.model.name}' constrains a noise parameter. Use its bounds instead.")
        most = {name: weight * ranges[name][weight > 0] for name, weight in constraint.weights.items()}
        if sum(most.values()) < constraint.least - 1e-12:
            raise InputError(
                f"{variant.label} needs {describe_constraint(constraint)}, which the values given for "
                f"{' and '.join(map(str, constraint.weights))} rule out. Change them."
            )
        for name, weight in constraint.weights.items():
            limit = (constraint.least - sum(value for other, value in most.items() if other != name)) / weight
            ranges[name][weight < 0] = (max if weight > 0 else min)(ranges[name][weight < 0], limit + 0.0)
    return ranges
