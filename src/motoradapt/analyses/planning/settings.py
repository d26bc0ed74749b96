"""Where simulated studies come from: people drawn at random, in a paradigm."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from motoradapt.analyses.planning.options import PlanningOptions
from motoradapt.analyses.planning.people import People, people_for
from motoradapt.base.converters import several
from motoradapt.base.errors import InputError, listed, unknown
from motoradapt.base.tables import stacked
from motoradapt.data.paradigms import Paradigm, ParadigmChoice, load_paradigm
from motoradapt.data.paradigms.paradigm import is_reported
from motoradapt.data.reading.data import Data
from motoradapt.engine.variant import Variant
from motoradapt.inference.fitting.degrees import largest_drive
from motoradapt.inference.fitting.variants import narrowed
from motoradapt.inference.simulation.people import simulate
from motoradapt.inference.simulation.runs import Run
from motoradapt.inference.simulation.schedules import load_schedule
from motoradapt.models.keys import keyed

ParadigmChoices = ParadigmChoice | Sequence[ParadigmChoice] | None
_RUNAWAY = 1e6


@dataclass(frozen=True, eq=False)
class Experiment:
    """With an effect, each participant has a twin in a second group, who has the same noise and differs only by it.

    Chance then adds almost nothing to the difference between the groups' means.
    """

    paradigm: Paradigm
    variants: list[Variant]
    people: dict[str, People]
    participants: int

    @property
    def name(self) -> str:
        return self.paradigm.name

    def simulate(self, label: str, seed: int) -> tuple[Data, pd.DataFrame]:
        """One study in which the variant with this label is true, and each participant's true values."""
        people = self.people[label]
        values = people.draw(self.participants, seed)
        data = self._run(label, values, seed)
        if not people.effect:
            return data, values
        shifted = people.shifted(values)
        groups = {"first": data.table, "second": self._run(label, shifted, seed).table}
        tables = [
            own.assign(participant=f"{name} " + own["participant"], group=f"{name} group")
            for name, own in groups.items()
        ]
        return replace(data, table=stacked(tables)), stacked([values, shifted])

    def _run(self, label: str, values: pd.DataFrame, seed: int) -> Data:
        variant = self.people[label].variant
        given: dict[str, float | Iterable[float]] = {str(key): value for key, value in variant.fix.items()}
        given |= {name: values[name] for name in values.columns}
        data = simulate(variant.model, self.paradigm, given, len(values), seed, vary=variant.vary)
        if data.table["response"].abs().max() > _RUNAWAY * largest_drive(data.table):
            raise InputError(
                f"{label} is unstable in paradigm '{self.name}': some simulated responses grow without limit. "
                "Lower the learning rates with --set."
            )
        return data


def experiments(
    paradigms: ParadigmChoices,
    variants: list[Variant],
    options: PlanningOptions,
    participants: int,
    effect: Mapping[str, float],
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
            Run(variant.model, load_schedule(paradigm, options.seed), variant.vary).check_columns(schedule)
        # Models are compared on the same observations: those that all of them predict.
        common = set.intersection(*(set(variant.model.outputs) for variant in variants))
        recorded = dict.fromkeys(common, np.where(is_reported(schedule), 0.0, np.nan))
        own = narrowed(variants, options.for_fitting(), schedule.assign(**recorded))
        people = {v.label: people_for(v, schedule, keyed(options.set), effect, max(sizes)) for v in own}
        known = dict.fromkeys(
            n for each in people.values() for full in each.space.declared for n in (full.name, str(full))
        )
        for name in options.set:
            if name not in known:
                raise unknown("parameter", name, known, f"in {listed(people)} on paradigm '{paradigm.name}'")
        found.append(Experiment(paradigm, own, people, participants))
    return found


def people_notes(settings: Sequence[Experiment]) -> list[str]:
    notes = [note for setting in settings for people in setting.people.values() for note in people.notes()]
    sizes = [largest_drive(setting.paradigm.longest_schedule(0)) for setting in settings]
    if max(sizes) > 5 * min(sizes):
        notes.append(
            f"The paradigms' largest perturbations range from {min(sizes):g} to {max(sizes):g}, but noise is the same "
            "in all. If they are in different units, write them in one."
        )
    return list(dict.fromkeys(notes))
