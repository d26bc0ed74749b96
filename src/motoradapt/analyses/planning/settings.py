"""Where simulated studies come from: people drawn at random, in a paradigm."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from motoradapt.analyses.planning.options import PlanningOptions
from motoradapt.analyses.planning.people import People, people_for
from motoradapt.base.converters import several
from motoradapt.base.errors import InputError, listed, unknown
from motoradapt.base.seeds import random_for
from motoradapt.base.workers import Workers
from motoradapt.data.paradigms import Paradigm, ParadigmChoice, load_paradigm
from motoradapt.data.paradigms.paradigm import is_reported
from motoradapt.data.reading.data import Data
from motoradapt.engine.columns import levels_in
from motoradapt.engine.variant import Variant
from motoradapt.inference.fitting.degrees import lacking_degrees, largest_drive
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.run import fit_variants
from motoradapt.inference.fitting.variants import narrowed
from motoradapt.inference.options import EstimationOptions
from motoradapt.inference.simulation.people import simulate
from motoradapt.models.keys import keyed

ParadigmChoices = ParadigmChoice | Sequence[ParadigmChoice] | None
_RUNAWAY = 1e6


class Simulated(NamedTuple):
    """`truth` has a row for each participant of `data`, and a column for each parameter."""

    data: Data
    truth: pd.DataFrame


class Setting(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def variants(self) -> list[Variant]: ...

    @property
    def participants(self) -> int: ...

    def simulate(self, label: str, seed: int) -> Simulated:
        """One study in which the variant with this label is true."""


def study_seed(seed: int, label: str, number: int) -> int:
    """It does not depend on the paradigm, so that paradigms are compared on the same people."""
    return int(random_for(seed, "study", label, number).integers(2**48))


def refit(data: Data, variants: Sequence[Variant], seed: int, workers: Workers) -> list[Fit]:
    return fit_variants(data, list(variants), EstimationOptions(outliers="keep", seed=seed), workers)


@dataclass(frozen=True, eq=False)
class Experiment:
    paradigm: Paradigm
    variants: list[Variant]
    people: dict[str, People]
    participants: int

    @property
    def name(self) -> str:
        return self.paradigm.name

    def simulate(self, label: str, seed: int) -> Simulated:
        return self._run(label, self.people[label].draw(self.participants, seed, {}), seed)

    def simulate_groups(self, label: str, seed: int, effect: Mapping[str, float]) -> Simulated:
        """Two groups of twins, who have the same noise and differ only by the effect. Without one, one group.

        Chance then adds almost nothing to the difference between the groups' means.
        """
        if not effect:
            return self.simulate(label, seed)
        people = self.people[label]
        values = people.draw(self.participants, seed, effect)
        twins = {
            "first": self._run(label, values, seed),
            "second": self._run(label, people.shifted(values, effect), seed),
        }
        tables = [
            each.data.table.assign(participant=f"{group} " + each.data.table["participant"], group=group)
            for group, each in twins.items()
        ]
        data = replace(twins["first"].data, table=pd.concat(tables, ignore_index=True))
        return Simulated(data, pd.concat([each.truth for each in twins.values()], ignore_index=True))

    def _run(self, label: str, values: pd.DataFrame, seed: int) -> Simulated:
        variant = self.people[label].variant
        given: dict[str, float | Iterable[float]] = {str(key): value for key, value in variant.fix.items()}
        given |= {name: values[name] for name in values.columns}
        data = simulate(variant.model, self.paradigm, given, len(values), seed, vary=variant.vary)
        if data.table["response"].abs().max() > _RUNAWAY * largest_drive(data.table):
            raise InputError(
                f"{label} is unstable in paradigm '{self.name}': some simulated responses grow without limit. "
                "Lower the learning rates with --set."
            )
        return Simulated(data, values)


def experiments(
    paradigms: ParadigmChoices, variants: list[Variant], options: PlanningOptions, participants: int
) -> list[Experiment]:
    """Each paradigm with its people. Default noise is the same in all, so that they can be compared."""
    loaded = [load_paradigm(paradigm) for paradigm in several(paradigms or [])]
    if not loaded:
        raise InputError("Name the experiment with --paradigm NAME or FILE. 'motoradapt paradigms' lists the names.")
    names = [paradigm.name for paradigm in loaded]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two paradigms are both called '{repeated[0]}'. Give each its own name.")
    schedules = [paradigm.longest_schedule(options.seed).assign(participant="") for paradigm in loaded]
    sizes = [*map(largest_drive, schedules)]
    if not min(sizes):
        raise InputError(f"Nothing drives learning in paradigm '{names[sizes.index(0)]}'. Give it a perturbation.")
    found = []
    for paradigm, schedule in zip(loaded, schedules, strict=True):
        for variant in variants:
            if missing := [column for column in variant.level_columns if column not in schedule]:
                raise InputError(
                    f"{variant.label} needs '{missing[0]}', which paradigm '{paradigm.name}' does not set. "
                    "Add it to every block, or choose another paradigm."
                )
        # Models are compared on the same observations: those that all of them predict.
        common = set.intersection(*(set(variant.model.outputs) for variant in variants))
        recorded = dict.fromkeys(common, np.where(is_reported(schedule), 0.0, np.nan))
        own = narrowed(variants, options.for_fitting(), schedule.assign(**recorded))
        people = {}
        for v in own:
            levels, unsuited = (
                {c: levels_in(schedule, c) for c in v.level_columns},
                lacking_degrees(v.model, schedule, ()),
            )
            people[v.label] = people_for(v, levels, keyed(options.set), max(sizes), unsuited)
        known = dict.fromkeys(
            n for each in people.values() for full in each.space.declared for n in (full.name, str(full))
        )
        for name in options.set:
            if name not in known:
                raise unknown("parameter", name, known, f"in {listed(people)} on paradigm '{paradigm.name}'")
        found.append(Experiment(paradigm, own, people, participants))
    return found


def people_notes(settings: Sequence[Experiment], effect: Mapping[str, float]) -> list[str]:
    notes = [note for setting in settings for people in setting.people.values() for note in people.notes(effect)]
    sizes = [largest_drive(setting.paradigm.longest_schedule(0)) for setting in settings]
    if max(sizes) > 5 * min(sizes):
        notes.append(
            f"The paradigms' largest perturbations range from {min(sizes):g} to {max(sizes):g}, but noise is the same "
            "in all. If they are in different units, write them in one."
        )
    return list(dict.fromkeys(notes))
