"""COIN as a `Likelihood`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from motoradapt.base.arrays import Floats, Ints
from motoradapt.base.errors import InputError
from motoradapt.engine.coin import runs
from motoradapt.engine.coin.person import Person, sets_curve
from motoradapt.engine.coin.schedules import Schedule, schedules_in
from motoradapt.engine.coin.search import search
from motoradapt.engine.likelihood import Limits, Optima, Score, Smoothed, Streams, Tolerances
from motoradapt.engine.problem import Problem
from motoradapt.engine.space import Space
from motoradapt.engine.variant import Variant
from motoradapt.models.declaration import Simulation
from motoradapt.models.keys import Key
from motoradapt.models.observation import Observation
from motoradapt.models.parameters import Role

__all__ = ["CoinLikelihood", "noise_variant", "schedules_in", "without_cues"]


def noise_variant(variant: Variant) -> Variant:
    """The model's noise and offsets alone, with the user's choices about those."""
    model = variant.model
    declared = model.parameters_for({})
    if varied := [name for name in variant.vary if sets_curve(declared[name])]:
        raise InputError(f"{variant.label} has one value of {varied[0]} for the whole session, so it cannot --vary.")
    observation = replace(model.observation, motor_noise=Observation().motor_noise)
    own = {name for name, parameter in declared.items() if parameter.role != Role.LEARNING}
    return replace(
        variant,
        model=replace(model, parameters=[], observation=observation, simulation=None),
        fix={key: value for key, value in variant.fix.items() if key.name in own},
        free=tuple(name for name in variant.free if name in own),
        bounds={key: limits for key, limits in variant.bounds.items() if key.name in own},
    )


def without_cues(variant: Variant) -> Variant:
    key = Key("alpha_cue")
    return variant if key in variant.fix else replace(variant, idle=frozenset([key]))


@dataclass(frozen=True, eq=False)
class CoinLikelihood:
    """A `Simulated` likelihood that also `Scores` and `Smooths`. See `Person` for its fields."""

    simulation: Simulation
    space: Space
    schedules: tuple[Schedule, ...]
    units: Floats
    noise: Problem

    cost = 10_000
    is_rough = True

    @property
    def inputs(self) -> Floats:
        return self.noise.likelihood.inputs

    @property
    def first_row(self) -> Ints:
        return self.noise.first_row

    @property
    def _states(self) -> slice:
        return slice(0 if Key("bias_sd") in self.space.declared else runs.STATES.index("contexts"), None)

    @property
    def state_names(self) -> tuple[str, ...]:
        return runs.STATES[self._states]

    @property
    def smoothed_states(self) -> tuple[str, ...]:
        return self.state_names

    def take(self, people: Ints) -> "CoinLikelihood":
        schedules = tuple(self.schedules[i] for i in people)
        return replace(self, schedules=schedules, units=self.units[people], noise=self.noise.take(people))

    def with_inputs(self, inputs: Floats) -> "CoinLikelihood":
        return replace(self, noise=self.noise.with_inputs(inputs))

    def _people(self) -> Iterator[Person]:
        for i, (schedule, unit) in enumerate(zip(self.schedules, self.units.tolist(), strict=True)):
            yield Person(self.simulation, self.space, schedule, unit, self.noise.take(np.array([i])))

    def _at(self, theta: Floats) -> Iterator[tuple[Person, Floats]]:
        return zip(self._people(), theta, strict=True)

    def log_likelihood(self, points: Floats) -> Floats:
        return np.array([[person.at(theta).scored(theta)[0] for theta in own] for person, own in self._at(points)])

    def score(self, theta: Floats, limits: Limits, typical: Floats) -> Score:
        each = (person.at(own).score(own) for person, own in self._at(theta))
        return Score(*map(np.concatenate, zip(*each, strict=True)))

    def search(self, seed: int) -> tuple[Optima, Floats]:
        optima, errors = zip(*(search(person, seed) for person in self._people()), strict=True)
        return Optima(*map(np.concatenate, zip(*optima, strict=True))), np.concatenate(errors)

    def maximise(
        self,
        starts: Floats,
        reach: Floats,
        limits: Limits,
        typical: Floats,
        tolerances: Tolerances,
        penalty: Floats | None,
    ) -> Optima:
        raise InputError("This needs a likelihood that can be climbed, and COIN's is simulated. Choose another model.")

    def _in_units(self, person: Person, states: Floats) -> Floats:
        return np.asarray(states * np.where(runs.IS_MOVEMENT, person.unit, 1))[:, self._states]

    def simulate(self, theta: Floats, streams: Streams | None = None) -> Floats:
        found = []
        for i, (person, own) in enumerate(self._at(theta)):
            if streams is None:
                expected, stream = person.expected(own), None
                curves, states = expected.outputs.mean(axis=0), expected.states
            else:
                stream = streams[i * len(streams) // len(theta)]
                key, noise = int(stream.integers(2**63)), stream.standard_normal((1, len(person.schedule)))
                run = runs.run_with(person.schedule, dict(person.beliefs(own)), noise, [key], detailed=True)[0]
                curves, states = runs.outputs_of(run, self.simulation.adds_parts, of_one_run=True), runs.states_of(run)
            rest = person.noise.likelihood.simulate(person.of_noise(own[None]), [stream] if stream else None)
            records = np.delete(rest, [1, 2], axis=1) + person.recorded(own, curves)  # less the error and the wander
            error = rest[:, 1] - person.unit * curves[:, 0] * ~np.isnan(person.schedule.perturbation)
            found.append(np.column_stack([records[:, 0], error, self._in_units(person, states), records[:, 1:]]))
        return np.concatenate(found)

    def smooth(self, theta: Floats) -> Smoothed:
        """The states are the mean and SD over runs, which no response enters."""
        found = []
        for person, own in self._at(theta):
            expected = person.expected(own)
            curves = expected.outputs.mean(axis=0)
            noise = person.at(own).smooth(own, curves[None])
            mean, sd = (self._in_units(person, each) for each in (expected.states, expected.sd))
            found.append((noise.predicted + person.recorded(own, curves), noise.innovation, mean, np.abs(sd)))
        return Smoothed(*map(np.concatenate, zip(*found, strict=True)))
