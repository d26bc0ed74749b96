"""What a figure of a fit shows: which models and people, in which order and colours, and under which names."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from motoradapt.analyses.fit.facts import Kind
from motoradapt.analyses.fit.record import MOST_CHECKED, Record
from motoradapt.analyses.quantities import OUTPUT_NAMES, response_unit, with_unit
from motoradapt.base.arrays import Floats, Ints, evenly
from motoradapt.base.errors import InputError, listed
from motoradapt.inference.behaviour.single_trial import is_random
from motoradapt.inference.fitting.averaging import EVERYONE, groups_of
from motoradapt.inference.fitting.flags import Flag
from motoradapt.inference.fitting.study import Study
from motoradapt.inference.statistics.checks import Checks, check_fit
from motoradapt.reporting.layout import shortened
from motoradapt.reporting.options import ViewOptions
from motoradapt.reporting.plotting import among
from motoradapt.reporting.style import COLOURS, MARKERS, Line, colour, line

MOST_GROUPS = len(COLOURS)
"""More are drawn as one, unless some are chosen."""
_LONGEST_MEANING, _LONGEST_GROUP = 32, 80
_MOST_FLAGGED = 400
"""Ten more pages of participants."""


@dataclass(frozen=True, eq=False)
class View:
    """A model or group keeps its colour whatever else is chosen. `most` thins the people to an even sample.

    One that `keeps_flagged` adds those whose fits are flagged to that sample.
    """

    record: Record
    options: ViewOptions = field(default_factory=ViewOptions)
    most: int | None = None
    keeps_flagged: bool = False

    @cached_property
    def study(self) -> Study:
        if (output := self.options.output) and output not in self.record.study.outputs:
            raise InputError(
                f"No '{output}' was fitted. Further outputs: {listed(self.record.study.outputs) or 'none'}."
            )
        return self.record.study.of_output(output)

    @cached_property
    def is_random(self) -> bool:
        """Whether errors were imposed at random, so that curves by trial show only spikes."""
        return not self.options.output and is_random(self.study)

    def of_output(self, name: str) -> "View":
        return replace(self, options=replace(self.options, output=name))

    def expected(self, label: str) -> Floats:
        return self.record.expected(label, self.options.output)

    @property
    def bands(self) -> Mapping[str, Floats]:
        return {} if self.options.output else self.record.bands

    @cached_property
    def labels(self) -> list[str]:
        return self.record.labelled(self.options.model) or self.record.labels

    @cached_property
    def _all_groups(self) -> dict[str, Ints]:
        return groups_of(self.study)

    @cached_property
    def _chosen(self) -> Ints:
        options, everyone = self.options, self.study.participants
        if options.group and "group" not in self.study.people:
            raise InputError("These results have no groups. Leave out --group.")
        among("group", options.group, self._all_groups)
        people = np.flatnonzero(pd.Index(everyone).isin(among(self.record.mode.unit, options.participant, everyone)))
        if options.group:
            people = np.intersect1d(people, np.concatenate([self._all_groups[name] for name in options.group]))
        if not len(people):
            raise InputError("None of those participants is in those groups. Leave out one of the two choices.")
        return people

    @cached_property
    def people(self) -> Ints:
        count = len(self._chosen)
        sample = self._chosen[evenly(count, self.most or count)]
        return np.union1d(sample, self._flagged[:_MOST_FLAGGED]) if self.keeps_flagged else sample

    @cached_property
    def flags(self) -> dict[Flag, Ints]:
        """The chosen people who have each flag under any model that is shown, with the gravest flag first."""
        ids = pd.Index(self.study.participants)[self._chosen]
        named = {flag: [who for label in self.labels for who in self.record.flagged(label, flag)] for flag in Flag}
        return {flag: self._chosen[ids.isin(own)] for flag, own in named.items()}

    @cached_property
    def _flagged(self) -> Ints:
        return np.asarray(pd.unique(np.concatenate([*self.flags.values()])))

    def sample(self, most: int = MOST_CHECKED) -> "View":
        return replace(self, most=most)

    @property
    def sampled(self) -> str:
        """What a caption must add about the sample."""
        count = len(self._chosen)
        if len(self.people) == count:
            return ""
        added = ""
        if self.keeps_flagged and (flagged := len(self._flagged)):
            who = "everyone" if flagged <= _MOST_FLAGGED else f"the {_MOST_FLAGGED} gravest cases of the {flagged:,}"
            added = f", and {who} with a flag"
        return f" This is an even sample of {self.most} of the {count:,} participants{added}."

    @cached_property
    def groups(self) -> dict[str, Ints]:
        names = among("group", self.options.group, self._all_groups)
        found = {name: own for name in names if len(own := np.intersect1d(self._all_groups[name], self.people))}
        return found if len(found) <= MOST_GROUPS or self.options.group else {EVERYONE: self.people}

    @property
    def has_groups(self) -> bool:
        return EVERYONE not in self.groups

    def is_whole(self, group: str) -> bool:
        return len(self.groups[group]) == len(self._all_groups.get(group, self.study.participants))

    def group_label(self, group: str) -> str:
        renamed = self.options.rename
        among("group", list(renamed), self._all_groups)
        others = (renamed.get(each, each) for each in self._all_groups)
        return shortened(renamed.get(group, "" if group == EVERYONE else group), _LONGEST_GROUP, others)

    def group_style(self, group: str) -> dict[str, Any]:
        known = list(self._all_groups if len(self._all_groups) <= MOST_GROUPS else self.groups)
        index = known.index(group) if group in known else 0
        return {"color": colour(index), "marker": MARKERS[index % len(MARKERS)]}

    def states(self, label: str) -> list[str]:
        """Those that are drawn together, in the unit of the movement."""
        names = self.record.states(label)
        return [name for name in names if name not in self.of_contexts(label)]

    def of_contexts(self, label: str) -> list[str]:
        """The states that describe a model's contexts, if it infers any."""
        names = self.record.states(label)
        own = [name for name in names if name.startswith(("contexts", "probability[", "state["))]
        return own if "probability[novel]" in names else []

    def model_style(self, label: str) -> Line:
        return line(self.record.labels.index(label))

    def checks(self, label: str) -> Checks:
        if len(self._chosen) == len(self.study.participants):
            return self.record.checks(label, self.options.output)
        return check_fit(self.record.fit(label), self.sample().people, self.record.options.seed, self.options.output)

    @property
    def shows_errors(self) -> bool:
        """Errors in other units than the perturbation make no readable response."""
        return self.study.data.recorded_errors and self.study.data.options.other_units

    @cached_property
    def unit(self) -> str:
        return (
            response_unit(self.record.study.table, self.study.data) if self.options.unit is None else self.options.unit
        )

    @property
    def response_label(self) -> str:
        usual = OUTPUT_NAMES.get(self.options.output, self.options.output or "")
        return with_unit(self.options.quantity or ("Error" if self.shows_errors else usual), self.unit)

    @property
    def state_label(self) -> str:
        return with_unit("State", "perturbation's unit" if self.study.data.options.other_units else self.unit)

    @property
    def step_label(self) -> str:
        return self.study.data.step.capitalize()

    def parameter_label(self, label: str, name: str) -> str:
        """Its meaning, where the model gives one that is short and its own."""
        facts = self.record.models[label]
        quantity, meaning = facts.quantity(name), facts.quantity(name).meaning
        is_own = all(q.key.name == quantity.key.name for q in facts.quantities.values() if q.meaning == meaning)
        if meaning.endswith(" process"):
            meaning = meaning.removesuffix(" process").replace(" of the ", ", ")
        is_apt = is_own and quantity.kind == Kind.LEARNING and 0 < len(meaning) <= _LONGEST_MEANING
        others = (each.key.name for each in facts.quantities.values())
        words = meaning[0].upper() + meaning[1:] if is_apt else shortened(quantity.key.name, among=others)
        unit = "°" if "in degrees" in meaning else self.unit if quantity.has_unit else ""
        return with_unit(words if quantity.key.level is None else f"{words}, {self.level_label(label, name)}", unit)

    def level_label(self, label: str, name: str) -> str:
        """A bare number says little, so it follows its column's name."""
        facts = self.record.models[label]
        quantity = facts.quantity(name)

        def words(level: str) -> str:
            return level if any(map(str.isalpha, level)) or not quantity.column else f"{quantity.column} {level}"

        levels = (str(each.key.level) for each in facts.quantities.values() if each.key.name == quantity.key.name)
        return shortened(words(str(quantity.key.level)), 20, map(words, levels))
