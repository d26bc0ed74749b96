"""Who is compared with whom: the factors, between and within people, and the cells that they make."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats, Ints, run_starts
from motoradapt.base.errors import InputError, unknown
from motoradapt.base.text import and_list
from motoradapt.inference.fitting.study import Study
from motoradapt.inference.statistics.contrasts import MOST_LEVELS
from motoradapt.inference.statistics.persons import persons_of
from motoradapt.models.keys import level_name

EVERYONE = "everyone"
MOST_CELLS = 100
_TAKEN = (
    "participant",
    "trial",
    "response",
    "window",
    "measure",
    "value",
    "source",
    "condition",
    "error",
    "change",
    "person",
    "n",
)


def level_in_words(factor: str, level: str) -> str:
    """A group goes by its name. Another level, such as 2 or none, says little without its factor."""
    is_plain = factor.casefold() in level.casefold() or (factor == "group" and any(map(str.isalpha, level)))
    return level if is_plain else f"{factor} {level}"


@dataclass(frozen=True, eq=False)
class Cell:
    """One level of each factor. `units` are those in it."""

    levels: dict[str, str]
    units: Ints

    def label(self, without: str = "") -> str:
        words = (
            level if name == "group" else level_in_words(name, level)
            for name, level in self.levels.items()
            if name != without
        )
        return ", ".join(words) or ("" if without else EVERYONE)


@dataclass(frozen=True, eq=False)
class Design:
    """A unit is a participant at one level of each factor, and has one value of each measure.

    `unit` is each row's, or −1 where a factor is blank. `units` has their participant and their levels. `person` tells
    which units are one person's, by the position of that person's first participant.
    """

    study: Study
    factors: dict[str, list[str]]
    unit: Ints
    units: pd.DataFrame
    person: Ints
    has_sessions: bool = False
    """Whether each session is measured on its own, with its trials counted afresh."""

    @classmethod
    def of(cls, study: Study, by: Sequence[str] = ()) -> "Design":
        """The groups are a factor unless there are too many."""
        table, factors, codes = study.table, {}, []
        groups = ["group"] if "group" in study.people and 1 < study.people["group"].nunique() <= MOST_CELLS else []
        for name in dict.fromkeys([*groups, *by]):
            if name not in table:
                raise unknown("column", name, table.columns, "to take as a factor")
            if name in _TAKEN:
                raise InputError(f"A factor cannot be called '{name}'. Copy the column to another name with --derive.")
            own, levels = pd.factorize(table[name], sort=table[name].dtype.kind in "biuf")
            if not 1 < len(levels) <= MOST_CELLS:
                raise InputError(f"A factor needs 2 to {MOST_CELLS} levels, but '{name}' has {len(levels):,}.")
            factors[name] = [*map(level_name, levels)]
            codes.append(own)
        keys, shape = np.array([study.person, *codes]), [len(study.people), *map(len, factors.values())]
        is_known, unit = (keys >= 0).all(axis=0), np.full(len(table), -1)
        unit[is_known], places = pd.factorize(np.asarray(np.ravel_multi_index(keys[:, is_known], shape)), sort=True)
        participant, *of_units = np.unravel_index(places, shape)
        named = {name: np.array(factors[name])[own] for name, own in zip(factors, of_units, strict=True)}
        units = pd.DataFrame({"participant": np.array(study.participants)[participant]} | named)
        design = cls(study, factors, unit, units, persons_of(study)[participant])
        if len(design.cells) > MOST_CELLS:
            raise InputError(
                f"These factors make {len(design.cells):,} conditions, and the limit is {MOST_CELLS}. Leave one out."
            )
        return design

    @cached_property
    def within(self) -> list[str]:
        return [name for name in self.factors if self.units[name].groupby(self.person).nunique().max() > 1]

    @property
    def between(self) -> list[str]:
        return [name for name in self.factors if name not in self.within]

    @cached_property
    def participants(self) -> np.ndarray:
        """Each unit's."""
        return np.asarray(self.units["participant"], dtype=object)

    @cached_property
    def codes(self) -> dict[str, Ints]:
        """For each factor, the position of each unit's level."""
        return {name: pd.Index(levels).get_indexer(pd.Index(self.units[name])) for name, levels in self.factors.items()}

    def crossed(self, factors: Sequence[str]) -> Ints:
        """A number for each unit's levels of these factors, with the last changing fastest."""
        number = np.zeros(len(self.units), dtype=np.int64)
        for name in factors:
            number = number * len(self.factors[name]) + self.codes[name]
        return number

    def cells_of(self, factors: Sequence[str]) -> list[Cell]:
        number = self.crossed(factors)
        members = (np.flatnonzero(number == each) for each in np.unique(number))
        return [Cell({name: self.factors[name][self.codes[name][own[0]]] for name in factors}, own) for own in members]

    @cached_property
    def cells(self) -> list[Cell]:
        return self.cells_of(list(self.factors))

    def pairs(self) -> Iterator[tuple[str, Cell, Cell]]:
        """Every two cells that differ in one factor alone, unless that has too many levels."""
        for name in (name for name, levels in self.factors.items() if len(levels) <= MOST_LEVELS):
            for first, second in combinations(self.cells, 2):
                if all(first.levels[other] == second.levels[other] for other in self.factors if other != name):
                    yield name, first, second

    def by_person(self, values: Floats, units: Ints) -> tuple[Ints, Floats]:
        """The persons among these units, and the mean of the `values[unit, ...]` that each has."""
        persons, own = self.person[units], values[units]
        if (np.diff(persons) > 0).all():
            return persons, own
        means = pd.DataFrame(own).groupby(persons).mean()
        return means.index.to_numpy(), means.to_numpy().reshape(-1, *own.shape[1:])

    def notes(self) -> Iterator[str]:
        if "group" in self.study.people and (count := self.study.people["group"].nunique()) > MOST_CELLS:
            yield f"There are {count} groups, and the limit is {MOST_CELLS}, so everyone is tested together."
        if self.has_sessions and "session" not in self.factors:
            yield f"Each session has its own {and_list(self.within)}, so the order of the sessions is not a factor."
        for name, levels in self.factors.items():
            if len(levels) > MOST_LEVELS:
                yield f"'{name}' has {len(levels)} levels, and at most {MOST_LEVELS} are compared in pairs."
        if blank := int((self.unit < 0).sum()):
            yield f"A factor is blank on {blank:,} trials, which count in no measure."


def session_phases(study: Study) -> dict[str, Bools]:
    """The rows of each session, under the name by which a window chooses it."""
    if "session" not in study.table:
        return {}
    codes, levels = pd.factorize(study.table["session"])
    return {f"session {level_name(level)}": codes == code for code, level in enumerate(levels)}


def with_sessions(design: Design, phases: Sequence[str]) -> Design:
    """Sessions are a factor without being asked for, unless windows choose among them by these `phases`.

    In a crossover another factor tells a person's sessions apart, and with both nobody would have every condition.
    """
    study, sessions = design.study, session_phases(design.study)
    if "session" in design.factors:
        return replace(design, has_sessions=True)
    if not 1 < len(sessions) <= MOST_LEVELS or "session" in study.data.options.ignore:
        return design
    if {*map(str.casefold, sessions)} & {*map(str.casefold, phases)}:
        return design
    if study.table["session"].groupby(design.unit).nunique().drop(-1, errors="ignore").max() == 1 and design.within:
        return replace(design, has_sessions=True)
    return replace(Design.of(study, [*design.factors, "session"]), has_sessions=True)


def sequence_starts(design: Design) -> Ints:
    """The row on which each participant begins, or each of their sessions, and lastly the table's length."""
    study = design.study
    sessions = [pd.factorize(study.table["session"])[0]] if design.has_sessions else []
    return np.append(np.flatnonzero(run_starts(study.person, *sessions)), len(study.table))


def variable_names(wanted: Sequence[str], taken: Sequence[str]) -> list[str]:
    """Names that SPSS, JASP and R keep as they are: `change[-4.5]` becomes change_m4_5."""
    found = list(taken)
    for name in wanted:
        plain = re.sub(r"\W+", "_", re.sub(r"(?<!\w)[-−](?=\d)", "m", name)).strip("_")[:56]
        plain = plain if plain[:1].isalpha() else f"x{plain}"
        used = {each.casefold() for each in found}
        found.append(
            next(
                own
                for own in (plain, *(f"{plain}_{k}" for k in range(2, len(found) + 3)))
                if own.casefold() not in used
            )
        )
    return found[len(taken) :]
