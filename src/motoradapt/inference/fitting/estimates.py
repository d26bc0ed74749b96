"""One variant's estimates for everyone, and their table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, groupby

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats
from motoradapt.base.workers import Arrays
from motoradapt.engine.packing import Cohort
from motoradapt.engine.variant import Variant
from motoradapt.inference.fitting import health
from motoradapt.inference.fitting.flags import Flag, Flagged, in_words
from motoradapt.inference.fitting.learning import Learning
from motoradapt.inference.fitting.parts import ERRORS, Part, statistics_named
from motoradapt.inference.fitting.study import Study
from motoradapt.models.keys import Key
from motoradapt.models.parameters import Parameter, Role


@dataclass(frozen=True, eq=False)
class Fit:
    """One variant's estimates. `failures` say, by position in the study, why a person has none."""

    variant: Variant
    study: Study
    cohorts: list[Cohort]
    parts: list[Part]
    failures: dict[int, str]

    @property
    def label(self) -> str:
        return self.variant.label

    @cached_property
    def values(self) -> dict[Key, Floats]:
        """Each parameter in use and each derived quantity, for every participant. NaN for one who lacks it."""
        values: dict[Key, Floats] = {}
        for part in self.parts:
            for key, own in part.cohort.reported_at(part.theta).items():
                values.setdefault(key, np.full(len(self.study.participants), np.nan))[part.people] = own
        return {key: values[key] for key in self._in_order(list(values))}

    @cached_property
    def declared(self) -> dict[Key, Parameter]:
        return {key: p for cohort in self.cohorts for key, p in cohort.problem.space.declared.items()}

    @cached_property
    def free(self) -> list[Key]:
        """The parameters that are free for anyone."""
        free = {key for cohort in self.cohorts for key in cohort.problem.space.keys}
        return [key for key in self.values if key in free]

    @property
    def learning(self) -> list[Key]:
        """The free parameters that are no nuisance."""
        return [key for key in self.free if not self.declared[key].is_nuisance]

    @property
    def derived(self) -> list[Key]:
        derived = {quantity.key for cohort in self.cohorts for quantity in cohort.problem.derived}
        return [key for key in self.values if key in derived]

    @cached_property
    def nuisance(self) -> list[Key]:
        """The free nuisance parameters, with the targets' own biases as their mean."""
        keys = (key for key in self.free if self.declared[key].is_nuisance)
        return list(dict.fromkeys(key if key.name in self.variant.varying else key.base for key in keys))

    @cached_property
    def estimated(self) -> list[Key]:
        """What is summarised and tested across people."""
        return [key for key in self.values if key in (*self.learning, *self.nuisance, *self.derived)]

    @cached_property
    def undetermined(self) -> dict[Key, Bools]:
        """For each free or derived quantity and each participant, whether the data leave it open."""
        is_open = {key: np.zeros(len(self.study.participants), dtype=bool) for key in (*self.free, *self.estimated)}
        for part in self.parts:
            marks = np.hstack([part.undetermined, part.derived_undetermined])
            for key, own in zip(part.problem.quantities, marks.T, strict=True):
                is_open[key][part.people] = own | (key in self.confounded)
        return is_open

    @cached_property
    def confounded(self) -> set[Key]:
        """A washout's curve shows only retention less learning rate. The noise alone then pushes retention to 1."""
        found, varying = set[Key](), self.variant.varying
        for column in set(varying.values()) & set(self.study.table):
            rates = [key for key in self.learning if varying.get(key.name) == column]
            if len({self.declared[key].spacing == "near-one" for key in rates}) == 2:
                levels, plateaus = self.study.washout_levels(column), (k for k in self.derived if k.name == "asymptote")
                found |= {key for key in (*rates, *plateaus) if key.level in levels}
        return found

    @property
    def unidentified(self) -> set[Key]:
        """What no number of people would determine."""
        own = {key for part in self.parts for key in compress(part.problem.space.keys, part.unidentified)}
        return own | self.confounded

    @cached_property
    def learns(self) -> Bools:
        """For each participant, whether they clearly learn, or share their rates with someone who does."""
        found = np.zeros(len(self.study.participants), dtype=bool)
        for part in self.parts:
            found[part.people] = (part.learning == Learning.CLEAR) | part.joins_learners
        return found

    @cached_property
    def pinned(self) -> dict[Key, Bools]:
        """For each free parameter and participant, whether a constraint holds it against another."""
        is_held = {key: np.zeros(len(self.study.participants), dtype=bool) for key in self.free}
        for part in self.parts:
            space = part.problem.space
            for key, own in zip(
                space.keys, (health.on_constraints(space, part.theta) @ (space.rows != 0)).T, strict=True
            ):
                is_held[key][part.people] = own
        return is_held

    @cached_property
    def flags(self) -> list[Flagged]:
        """In the order of the participants."""
        failed = (Flagged(person, Flag.NOT_FITTED, detail=why) for person, why in self.failures.items())
        raised = [each for part in self.parts for each in part.flags()]
        for key in (key for key in self.values if key in self.confounded):
            raised += [Flagged(i, Flag.UNDETERMINED, str(key)) for i in np.flatnonzero(self.undetermined[key]).tolist()]
        return sorted(dict.fromkeys([*failed, *raised]), key=lambda each: each.person)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for every participant, as in `fits.csv`."""
        count, found = len(self.study.participants), [part.statistics() for part in self.parts]
        names = [
            name
            for name in statistics_named(self.study.outputs)
            if name not in ERRORS or any(name in own for own in found)
        ]
        statistics: Arrays = {name: np.full(count, np.nan) for name in names}
        counts, sizes = np.zeros((2, count), dtype=np.int64)
        for cohort in self.cohorts:
            sizes[cohort.people], counts[cohort.people] = cohort.problem.space.size, cohort.problem.n_observed
        statistics |= {"n_observed": counts, "n_parameters": sizes, "converged": np.zeros(count, dtype=bool)}
        for part, own in zip(self.parts, found, strict=True):
            for name, values in own.items():
                statistics[name][part.people] = values
        told = {person: in_words(own) for person, own in groupby(self.flags, lambda each: each.person)}
        statistics["flags"] = [told.get(person, "") for person in range(count)]
        values = {"model": [self.label] * count} | {str(key): own for key, own in self.values.items()}
        return pd.concat([self.study.people, pd.DataFrame(values | statistics)], axis=1)

    def _in_order(self, keys: list[Key]) -> list[Key]:
        """Each parameter's levels together, in the order in which the experiment meets them."""
        names = list(dict.fromkeys(key.name for key in keys))
        columns = (self.study.table[column] for column in dict.fromkeys(self.variant.varying.values()))
        met = [str(level) for column in columns if column.dtype.kind not in "iuf" for level in column.unique()]
        return sorted(keys, key=lambda key: (names.index(key.name), met.index(key.level) if key.level in met else 0))


def flags_table(fits: Sequence[Fit]) -> pd.DataFrame:
    """A row for each flag on a fit, or on one of its estimates."""
    rows = [
        (fit.study.participants[each.person], fit.label, each.flag.value, each.quantity, each.detail, each.flag.meaning)
        for fit in fits
        for each in fit.flags
    ]
    return pd.DataFrame(rows, columns=["participant", "model", "flag", "quantity", "detail", "meaning"])


def fits_table(fits: Sequence[Fit], added: Mapping[str, Mapping[str, Floats | float]]) -> pd.DataFrame:
    """A row per participant and model: rates, the common parameters, derived quantities, statistics, then `added`."""
    place = dict.fromkeys([*statistics_named(fits[0].study.outputs), *added], 3)
    for fit in fits:
        common = [key for key, p in fit.declared.items() if p.role != Role.LEARNING]
        place |= {str(name): 1 for key in common for name in (key, key.base)}
        place |= dict.fromkeys(map(str, fit.derived), 2)
    table = pd.concat(fit.table.assign(**{name: own[fit.label] for name, own in added.items()}) for fit in fits)
    order = sorted((name for name in table if name not in ERRORS), key=lambda name: place.get(str(name), 0))
    for name in filter(table.__contains__, ERRORS):
        table[name] = table[name].fillna(0.0).where(table["log_likelihood"].notna().to_numpy())
        order.insert(order.index(name.removesuffix("_error")) + 1, name)
    return table.sort_index(kind="stable").reset_index(drop=True)[order]
