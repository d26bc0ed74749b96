"""The explorer without data: models at their defaults, in paradigms whose blocks can be changed."""

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from motoradapt.analyses.explorer.content import (
    Content,
    Entry,
    can_be_shown,
    not_traced,
    reference_to,
    rules_of,
    starting_at,
)
from motoradapt.base.errors import InputError, listed, unknown
from motoradapt.base.questions import quoted
from motoradapt.data.paradigms import PARADIGMS, Block, Paradigm
from motoradapt.data.paradigms.block import MOST_TRIALS
from motoradapt.data.paradigms.files import to_toml
from motoradapt.data.paradigms.paradigm import block_random
from motoradapt.data.trial_table import OPTIONAL_COLUMNS
from motoradapt.engine.columns import Columns
from motoradapt.engine.space import Space, build_space
from motoradapt.engine.variant import Variant
from motoradapt.inference.fitting.degrees import largest_drive
from motoradapt.inference.simulation.runs import Run
from motoradapt.inference.simulation.schedules import Schedule, load_schedule
from motoradapt.models.builtin import MODELS
from motoradapt.models.declaration import BREAK_LENGTH, Model
from motoradapt.models.keys import Key, Levels, keyed, level_name
from motoradapt.models.parameters import Parameter, Role
from motoradapt.models.tracing import Trace, trace_twice
from motoradapt.reporting.page import Widget

_FIRST_MODEL, _FIRST_PARADIGM = "two-rate", "rebound"
_BETWEEN_BLOCKS = "\n[[block]]\n"


def widget_of_paradigms(
    models: Sequence[Model], paradigms: Sequence[Paradigm], values: Mapping[str, float], seed: int
) -> Widget:
    """It starts with those that are named, to whose parameters the `values` apply, and offers all the built-in ones."""
    named = list(models) or [MODELS[_FIRST_MODEL]]
    if not any(map(can_be_shown, named)):
        raise InputError(not_traced(named[0].name))
    content, named = Content(), [*filter(can_be_shown, named)]
    offered = [_Offered(model, content, keyed(values)) for model in named]
    designs = [_Design(each, seed) for each in (*paradigms, *(p for p in PARADIGMS.values() if p not in paradigms))]
    usual = sorted(designs, key=lambda design: design.paradigm.name != _FIRST_PARADIGM)
    first = _first_to_suit(offered, designs[:1] if paradigms else usual)
    known = [key for each in offered for key in each.laid_out(first)[1].declared]
    for key in keyed(values):
        if key not in known and key not in [other.base for other in known]:
            raise unknown("parameter", key, dict.fromkeys(known))
    offered += [_Offered(model, content, {}) for model in MODELS.values() if model not in named]
    return content.widget(
        models=[each.entry(seed) for each in offered],
        paradigms=[design.entry | {"cases": [each.case(design) for each in offered]} for design in designs],
        first=designs.index(first),
        overlaid=len(named) > 1,
        mostTrials=MOST_TRIALS,
        optional=list(OPTIONAL_COLUMNS.items()),
    )


def _first_to_suit(offered: Sequence["_Offered"], designs: Sequence["_Design"]) -> "_Design":
    refusals = []
    for design in designs:
        try:
            for each in offered:
                each.check(design)
        except InputError as refusal:
            refusals.append(refusal)
        else:
            return design
    raise refusals[0]


@dataclass(frozen=True, eq=False)
class _Design:
    paradigm: Paradigm
    seed: int

    @cached_property
    def schedule(self) -> Schedule:
        return load_schedule(self.paradigm, self.seed)

    @cached_property
    def columns(self) -> Columns:
        return Columns(self.schedule.rows)

    @property
    def entry(self) -> Entry:
        paradigm = self.paradigm
        texts = to_toml(paradigm).split(_BETWEEN_BLOCKS)[1:]
        name = f"{paradigm.name}-edited"
        edited = replace(paradigm, name=name, description=f"{paradigm.name} with other lengths or sizes.", source="")
        return {
            "versions": [_version(paradigm), _version(edited)],
            "blocks": [self._block(i, block) | {"toml": texts[i]} for i, block in enumerate(paradigm.blocks)],
        }

    def _block(self, index: int, block: Block) -> Entry:
        """With the state of the generator that places its probes, so that the page draws the same numbers."""
        generator = block_random(self.seed, index).bit_generator.state["state"]
        fields = {name: value for name, value in vars(block).items() if name not in (*block.settings, "columns")}
        return fields | {
            "phase": self.paradigm.phase(index),
            "settings": list(block.settings.items()),
            "fewest": 1 + bisect_left(range(1, block.trials), True, key=lambda trials: _allows(block, trials)),
            "generator": [str(generator["state"]), str(generator["inc"])],
        }


def _version(paradigm: Paradigm) -> Entry:
    """A paradigm as it was given, or once it is edited. A command finds any but a built-in one by its `file`."""
    return {
        "name": paradigm.name,
        "description": " ".join(filter(None, [paradigm.description, paradigm.source and f"{paradigm.source}."])),
        "toml": to_toml(paradigm).partition(_BETWEEN_BLOCKS)[0],
        "file": "-".join(re.findall(r"\w+", paradigm.name) or ["paradigm"])[-80:].lstrip("-") + ".toml",
        "isBuiltIn": paradigm in PARADIGMS.values(),
    }


def _allows(block: Block, trials: int) -> bool:
    try:
        replace(block, trials=trials)
    except InputError:
        return False
    return True


@dataclass(frozen=True, eq=False)
class _Offered:
    """A model, which is traced once for all the paradigms that give it the same levels."""

    model: Model
    content: Content
    values: Mapping[Key, float]
    traces: dict[str, tuple[Trace, list[str]]] = field(default_factory=dict)
    layouts: dict[str, tuple[Entry, Space]] = field(default_factory=dict)

    def entry(self, seed: int) -> Entry:
        model, name = self.model, quoted(reference_to(self.model))
        settings = ["--no-noise", *[f"--seed {seed}"] * (seed != 0)]
        return {
            "label": model.name,
            "description": model.description,
            "commands": {
                "set": [f"motoradapt simulate --model {name} --out FILE.csv", settings],
                "fix": [f"motoradapt fit FILE --model {name} --out DIR", []],
            },
        }

    def check(self, design: _Design) -> None:
        """That the page can start with it."""
        self._case(design)
        Run(self.model, design.schedule, {}).check_degrees([key.name for key in self.values])

    def case(self, design: _Design) -> Entry:
        try:
            return self._case(design)
        except InputError as error:
            return {"refusal": error.args[0]}

    def _case(self, design: _Design) -> Entry:
        model, schedule = self.model, design.schedule
        if not can_be_shown(model):
            raise InputError(not_traced(model.name))
        layout, space = self.laid_out(design)
        for read in (read for read in layout["reads"] if read.kind in ("column", "indicator")):
            design.columns.values(read, np.arange(1))  # which refuses sums on text, and values that never occur
        # Sizes can be edited, so it is the page that judges whether those are in degrees.
        sized = [name for name in model.in_degrees if name == "perturbation" or name not in schedule.rows]
        Run(model, schedule, {}).check_degrees(exempt=sized)
        size = largest_drive(schedule.rows) or 1.0
        units = [size if parameter.unit == "movement" else 1.0 for parameter in space.parameters]
        shown = {parameter["name"] for parameter in layout["parameters"]}
        unused = [key for key in self.values if key in space.keys and key.name not in shown]
        return {
            "note": f"The lines are without noise, so they do not use {listed(unused)}." if unused else "",
            "layout": self.content.add(layout),
            "sliders": starting_at(layout, space, self._first_values(space), units),
            "needsDegrees": not schedule.as_is and bool(set(sized) - {key.name for key in self.values}),
        }

    def laid_out(self, design: _Design) -> tuple[Entry, Space]:
        model, columns = self.model, design.columns

        def levels_of(names: Sequence[str]) -> Levels:
            if any(name not in (*columns.names, *OPTIONAL_COLUMNS) for name in names):
                Run(model, design.schedule, {}).check_columns(columns.table)
            return {name: tuple(columns.levels(name)[1]) for name in names}

        levels, sizing = levels_of(Variant(model.name, model).level_columns), levels_of(model.sizing_columns)
        if repr(sizing) not in self.traces:
            self.traces[repr(sizing)] = (traced := trace_twice(model, sizing)), traced.columns
        traced, read = self.traces[repr(sizing)]
        levels_of(read)
        rests = "break_before" in columns.names and set(traced.break_columns) <= set(columns.names) and traced.can_rest
        # Sliders follow the order in which the levels are met.
        levels = {name: tuple(own[i] for i in pd.unique(columns.levels(name)[0])) for name, own in levels.items()}
        if (key := repr((levels, rests))) not in self.layouts:
            given = {key.name for key in self.values}
            free = (*given - {BREAK_LENGTH.name}, *[BREAK_LENGTH.name] * rests)
            offsets = {Key(name): p.default or 0 for name, p in traced.parameters.items() if p.role == Role.OFFSET}
            fix = {key: value for key, value in offsets.items() if key.name not in given}
            variant = Variant(model.name, model, fix=fix, free=free)
            space = build_space(variant, traced.parameters, levels)
            names = [[column, [*map(level_name, own)]] for column, own in levels.items()]
            added = {"levels": names, "offsets": [str(space.keys[k]) for k in space.having(Role.OFFSET)]}
            self.layouts[key] = self.content.layout(variant, traced, space, space.keys, scores=False) | added, space
        return self.layouts[key]

    def _first_values(self, space: Space) -> list[float]:
        values = []
        for key, parameter in zip(space.keys, space.parameters, strict=True):
            values.append(value := _usual(parameter) if (given := key.look_up(self.values)) is None else given)
            if not parameter.bounds[0] <= value <= parameter.bounds[1]:
                raise InputError(f"{key} must lie between {parameter.bounds[0]:g} and {parameter.bounds[1]:g}.")
        for is_broken, kept in zip(space.rows @ values < space.least - 1e-12, rules_of(space), strict=True):
            if is_broken:
                raise InputError(f"{self.model.name} keeps {kept}. Give values that do, with --set NAME=VALUE.")
        return values


def _usual(parameter: Parameter) -> float:
    usual = np.mean(parameter.start or 0) if parameter.default is None else parameter.default
    return float(np.clip(usual, *parameter.bounds))
