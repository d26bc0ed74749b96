"""From a trial table and a variant to problems."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats, Ints, ranges
from motoradapt.base.errors import InputError
from motoradapt.data.trial_table import drive_of, first_rows, has_feedback
from motoradapt.engine.blanks import check_blanks
from motoradapt.engine.columns import Columns, sizing_levels
from motoradapt.engine.kalman import KalmanLikelihood
from motoradapt.engine.kernels.emit import Kernel, emit
from motoradapt.engine.kernels.programs import LANES, Kernels, build_kernels, scales_with_noise
from motoradapt.engine.kernels.sequences import Sequences
from motoradapt.engine.likelihood import DRIVE, N_INPUTS, PIVOT, RESPONSE
from motoradapt.engine.nuisance import OWN_BIAS, freed_by_design, own_bias_levels, with_nuisance
from motoradapt.engine.probing import idle_parameters, labelling_orderings
from motoradapt.engine.problem import Problem, SpecialCase
from motoradapt.engine.resolution import resolutions
from motoradapt.engine.space import Space, at_level, build_space, level_combinations
from motoradapt.engine.variant import Link, Variant
from motoradapt.models.calculus import substitute, symbols_in
from motoradapt.models.declaration import BREAK_LENGTH, Constraint
from motoradapt.models.expression import Expr, Symbol, symbol
from motoradapt.models.keys import Key, Levels, level_name
from motoradapt.models.linear import Derived, derived_quantities, linear_form
from motoradapt.models.parameters import Parameter, Role
from motoradapt.models.tracing import Trace, trace, without_wander

MAX_PARAMETERS = 120
_SWITCHED_OFF = {Role.GAIN: 1.0, Role.BREAK: 0.0, Role.RECORD_NOISE: 0.0}
"""Values at which a common parameter is left out of the kernels, and so costs nothing."""


@dataclass(frozen=True, eq=False)
class Cohort:
    """The people (by position in the table) who have the same levels, and so the same states and parameters."""

    people: Ints
    variant: Variant
    trace: Trace
    problem: Problem

    def take(self, chosen: Ints) -> "Cohort":
        return replace(self, people=self.people[chosen], problem=self.problem.take(chosen))

    def reported_at(self, theta: Floats) -> dict[Key, Floats]:
        """Every parameter in use, then the asymptote and time constants, at `theta[person]`.

        Where each target has its own offset, their mean comes first, under the plain name.
        """
        space = self.problem.space
        values = dict(zip(space.keys, space.natural(theta).T, strict=True))
        values |= {key: np.full(len(theta), value) for key, value in space.fixed.items()}
        unused = {
            Key(p.name)
            for p in self.trace.parameters.values()
            if p.fixed
            and space.fixed.get(Key(p.name)) == p.default
            and (p.output or p.role not in (Role.OFFSET, Role.RECORD_NOISE))
        }
        derived = zip(self.problem.derived, self.problem.derived_at(theta).T, strict=True)
        reported = {}
        for key, parameter in space.declared.items():
            if self.variant.varying.get(key.name) == OWN_BIAS and key.base not in reported:
                reported[key.base] = np.mean([own for other, own in values.items() if other.name == key.name], axis=0)
            if key not in unused and (
                key not in self.variant.idle or (parameter.role == Role.RECORD_NOISE and not parameter.output)
            ):
                reported[key] = values[key]
        return reported | {quantity.key: quantity.reported(value) for quantity, value in derived}


def pack(
    variant: Variant,
    table: pd.DataFrame,
    records: Floats,
    recorded_errors: bool = False,
    with_special_cases: bool = True,
) -> list[Cohort]:
    """The problems of fitting `records[row, output]`, which are NaN where they are not to be scored.

    Further outputs that it has no column for are not scored at all.
    """
    first_row = first_rows(table)
    columns = Columns(table)
    pivot = table["perturbation"].to_numpy(dtype=float) if recorded_errors else np.zeros(len(table))
    records = records.reshape(len(table), -1)
    inputs = np.full((len(table), N_INPUTS * (1 + len(variant.model.outputs))), np.nan)
    inputs[:, PIVOT::N_INPUTS] = 0
    inputs[:, DRIVE], inputs[:, PIVOT] = drive_of(table), pivot
    inputs[:, RESPONSE : N_INPUTS * records.shape[1] : N_INPUTS] = records

    person = np.repeat(np.arange(len(first_row) - 1), np.diff(first_row))
    is_driven, is_normal = inputs[:, DRIVE] != 0, has_feedback(table)
    perturbed, driven = (np.logical_or.reduceat(rows, first_row[:-1]) for rows in (is_driven & is_normal, is_driven))
    clamped = driven & ~perturbed
    for column in variant.level_columns:
        _check_count(variant, column, len(columns.levels(column)[1]))
    freed, level_columns = {}, variant.level_columns
    if not variant.classic:
        sizing = sizing_levels(variant.model, table.iloc[: first_row[1]])
        design = variant, trace(variant.model, sizing, columns.names), table, ~np.isnan(records[:, 0]), person
        freed = freed_by_design(*design)
        if bias_levels := own_bias_levels(*design):
            columns.known[OWN_BIAS], level_columns = bias_levels, [*level_columns, OWN_BIAS]
    present = {}
    for column in level_columns:
        codes, values = columns.levels(column)
        present[column] = np.zeros((len(first_row) - 1, len(values)), dtype=bool)
        present[column][person, codes] = True
    cohorts: list[Cohort] = []
    resolution = resolutions(inputs[:, RESPONSE::N_INPUTS], first_row)
    for people in _alike(np.column_stack([clamped, *present.values(), *freed.values()])):
        one = people[0]
        levels = {column: tuple(compress(columns.levels(column)[1], has[one])) for column, has in present.items()}
        own = with_nuisance(variant, [name for name, has in freed.items() if has[one]], levels.get(OWN_BIAS, ()))
        rows, firsts = ranges(first_row, people)
        own_inputs = inputs[rows] if len(rows) < len(inputs) else inputs
        packer = _Packer(columns, levels, bool(clamped[one]), rows, firsts, own_inputs, resolution[people])
        cohorts += (
            packer.simulated(own, people) if own.model.simulation else packer.cohorts(own, people, with_special_cases)
        )
    return cohorts


def _switched_off(parameter: Parameter) -> float | None:
    """A term of learning that is 0 unless it is asked for is left out too."""
    is_optional = parameter.role == Role.LEARNING and parameter.fixed and parameter.default == 0
    return 0.0 if is_optional else _SWITCHED_OFF.get(parameter.role)


def _alike(marks: Bools) -> list[Ints]:
    """The positions of equal rows."""
    kinds = np.unique(marks.view(f"V{marks.shape[1]}")[:, 0], return_inverse=True)[1]
    return [np.flatnonzero(kinds == kind) for kind in range(kinds.max() + 1)]


def _check_count(variant: Variant, column: str, count: int) -> None:
    if count > 3 * MAX_PARAMETERS:
        raise InputError(
            f"{variant.label} needs a state or parameter for each value of '{column}', which has {count} values. "
            "Round or bin that column."
        )


@dataclass(frozen=True)
class _Packer:
    columns: Columns
    levels: Levels
    clamped: bool
    rows: Ints
    first_row: Ints
    inputs: Floats
    resolution: Floats

    def cohorts(self, variant: Variant, people: Ints, with_special_cases: bool) -> Iterator[Cohort]:
        """These people, divided by which of their parameters are idle."""
        traced, whole = self.problem(variant, with_special_cases)
        if np.isnan(whole.records).all() or not whole.space.size:
            yield Cohort(people, variant, traced, whole)
            return
        is_idle = idle_parameters(whole)
        labelling = labelling_orderings(variant.model, whole) if variant.unordered else []
        for chosen in _alike(is_idle):
            own = replace(variant, idle=frozenset(compress(whole.space.keys, is_idle[chosen[0]])))
            problem = self.problem(own, with_special_cases, labelling)[1] if own.idle or labelling else whole
            yield Cohort(people[chosen], own, traced, problem.take(chosen))

    def simulated(self, variant: Variant, people: Ints) -> Iterator[Cohort]:
        """These people, divided by whether they have cues."""
        from motoradapt.engine.coin import likelihood as coin  # it loads Numba, which nothing else needs

        schedules, units = coin.schedules_in(self.columns.table.iloc[self.rows], self.first_row, variant.label)
        noise = self.problem(coin.noise_variant(variant), with_special_cases=False)[1]
        traced = trace(variant.model, {})
        for chosen in _alike(np.array([[schedule.has_cues] for schedule in schedules])):
            own = variant if schedules[chosen[0]].has_cues else coin.without_cues(variant)
            space = build_space(own, traced.parameters, self.levels)
            assert variant.model.simulation
            likelihood = coin.CoinLikelihood(variant.model.simulation, space, schedules, units, noise)
            problem = Problem(space, likelihood, (), _derived_kernel(space, {}), (), self.resolution)
            yield Cohort(people[chosen], own, traced, problem.take(chosen))

    def problem(
        self, variant: Variant, with_special_cases: bool, labelling: Sequence[Constraint] = (), only_seeds: bool = False
    ) -> tuple[Trace, Problem]:
        sizing = {column: self.levels[column] for column in variant.model.sizing_columns}
        traced = trace(variant.model, sizing, self.columns.names)
        space = build_space(variant, traced.parameters, self.levels, labelling)
        if space.size > MAX_PARAMETERS:
            raise InputError(
                f"{variant.label} would have {space.size} free parameters, and the limit is {MAX_PARAMETERS}. "
                "Vary fewer parameters, or by a column with fewer values."
            )
        constants = {
            p.name: value
            for p in traced.parameters.values()
            if (value := space.fixed.get(Key(p.name))) is not None
            and (value == _switched_off(p) or (variant.method == "ls" and p.unit == "noise" and value == 0))
        }
        built_in = frozenset(constants.items())
        is_scalable = space.has_only_free_noise and scales_with_noise(traced, built_in)
        kernels = build_kernels(traced, built_in, [key.name for key in space.keys], is_scalable)
        if not only_seeds:
            has_breaks = constants.get(BREAK_LENGTH.name) != 0
            check_blanks(traced, variant.varying, has_breaks, self.columns, self.rows, self.first_row)
        derived = (
            {}
            if only_seeds
            else _derived(derived_quantities(without_wander(traced), self.clamped), variant, space, self.levels)
        )
        is_rough = traced.has_kinks(besides_rectifiers=variant.method == "ml")
        # The search's shortcuts lose optima of models that are not linear.
        variant = replace(variant, plain_search=variant.plain_search or linear_form(traced) is None)
        cases = tuple(
            _special_case(space, self.problem(simpler, True, only_seeds=True)[1], ways)
            for simpler, ways in variant.special_cases(list(traced.parameters))
            if with_special_cases and space.size and set(simpler.level_columns) <= set(self.levels)
        )
        sequences, derived_kernel = self._sequences(variant, space, kernels), _derived_kernel(space, derived)
        of_mean_alone = np.array([key.name in kernels.of_mean_alone for key in space.keys], dtype=bool)
        likelihood = KalmanLikelihood(
            kernels, sequences, derived_kernel, space.is_variance, of_mean_alone, is_scalable, is_rough
        )
        return traced, Problem(
            space, likelihood, tuple(derived), derived_kernel, cases, self.resolution, variant.plain_search
        )

    def _sequences(self, variant: Variant, space: Space, kernels: Kernels) -> Sequences:
        varying, rows = variant.varying, self.rows
        key = np.repeat(np.arange(len(self.first_row) - 1), np.diff(self.first_row))
        read = [s for s in kernels.settings if s.kind != "parameter"]
        for column in dict.fromkeys([*varying.values(), *(s.name for s in read if s.kind != "next")]):
            codes, levels = self.columns.levels(column)
            key = pd.factorize(key * len(levels) + codes[rows])[0]
        for setting in (s for s in read if s.kind in ("next", "blank")):
            key = pd.factorize(key * 2 + (self.columns.values(setting, rows) != 0))[0]
        # Regimes are numbered as they first appear, so each person's form one range.
        examples = rows[np.flatnonzero(np.diff(np.maximum.accumulate(key), prepend=-1))]
        first_regime = np.append(key[self.first_row[:-1]], len(examples)).astype(np.int64)
        regime = key - np.repeat(first_regime[:-1], np.diff(self.first_row))

        source = np.full((len(examples), len(kernels.settings)), -1, dtype=np.int64)
        constant = np.zeros(source.shape)
        for i, setting in enumerate(kernels.settings):
            if setting.kind != "parameter":
                constant[:, i] = self.columns.values(setting, examples)
            elif setting.name not in varying:
                source[:, i], constant[:, i] = space.setting(Key(setting.name))
            else:
                codes, levels = self.columns.levels(varying[setting.name])
                for level in self.levels[varying[setting.name]]:
                    here = codes[examples] == levels.index(level)
                    source[here, i], constant[here, i] = space.setting(Key(setting.name, level_name(level)))
        return Sequences(self.inputs, regime.astype(np.int64), self.first_row, first_regime, source, constant)


def _derived(quantities: Mapping[Derived, Expr], variant: Variant, space: Space, levels: Levels) -> dict[Derived, Expr]:
    """The model's derived quantities in terms of the searched vector, at each level where they vary."""

    def value_of(key: Key) -> Expr | float:
        if key in space.fixed:
            return symbol("idle", str(key)) if key in variant.idle else space.fixed[key]
        searched = symbol("free", str(key))
        return searched**0.5 if space.declared[key].unit == "noise" else searched

    used = [s.name for s in symbols_in(quantities.values())]
    found: dict[Derived, Expr] = {}
    for combination in level_combinations(used, variant.varying, levels):
        values = {Symbol("parameter", name): value_of(at_level(name, variant.varying, combination)) for name in used}
        level = ",".join(combination.values()) if combination else None
        for quantity, expression in zip(quantities, substitute([*quantities.values()], values), strict=True):
            if all(s.kind != "idle" for s in symbols_in([expression])):
                found[replace(quantity, key=Key(quantity.key.name, level))] = expression
    return found


def _derived_kernel(space: Space, derived: Mapping[Derived, Expr]) -> Kernel:
    return emit([Symbol("free", str(key)) for key in space.keys], [], [], list(derived.values()), LANES)


def _special_case(space: Space, simpler: Problem, ways: list[dict[str, Link]]) -> SpecialCase:
    matrices, offsets = zip(*(_embedding(space, simpler, links) for links in ways), strict=True)
    return SpecialCase(simpler, np.array(matrices), np.array(offsets))


def _embedding(space: Space, simpler: Problem, links: dict[str, Link]) -> tuple[Floats, Floats]:
    matrix, offset = np.zeros((space.size, simpler.space.size)), np.zeros(space.size)
    for k, (key, parameter) in enumerate(zip(space.keys, space.parameters, strict=True)):
        factor, name = links[key.name]
        factor = factor**2 if parameter.unit == "noise" else factor
        if name is None:
            offset[k] = factor
            continue
        other = Key(name, key.level) if Key(name, key.level) in simpler.space.declared else Key(name)
        if other not in simpler.space.declared:
            raise InputError(f"The nested model has no parameter '{name}'. Give {key} in Nested's values.")
        index, constant = simpler.space.setting(other)
        offset[k] = factor * constant
        if index >= 0:
            matrix[k, index] = factor
    return matrix, offset
