"""A model together with the user's choices about its parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from motoradapt.models.declaration import Constraint, Model, Nested
from motoradapt.models.keys import Key

Method = Literal["ml", "ls"]
Link = tuple[float, str | None]
"""A parameter as a factor times a parameter of a simpler variant, or as a number alone."""


@dataclass(frozen=True, eq=False)
class Variant:
    """`label` is its name in results.

    Unless it is `classic`, it also gets the nuisance parameters that each person's design can determine. Packing makes
    a variant for each cohort in which those are `implied`, and in which parameters that change nothing are `idle`.
    """

    label: str
    model: Model
    method: Method = "ml"
    fix: Mapping[Key, float] = field(default_factory=dict)
    free: tuple[str, ...] = ()
    bounds: Mapping[Key, tuple[float, float]] = field(default_factory=dict)
    vary: Mapping[str, str] = field(default_factory=dict)
    classic: bool = True
    unordered: bool = False
    plain_search: bool = False
    implied: tuple[str, ...] = ()
    idle: frozenset[Key] = frozenset()

    @property
    def varying(self) -> dict[str, str]:
        """The column of each parameter that varies."""
        return {name: column for name, column in {**self.model.vary, **self.vary}.items() if Key(name) not in self.fix}

    @property
    def constraints(self) -> list[Constraint]:
        needed = (each for each in self.model.constraints if each.unless not in self.model.outputs)
        return [each for each in needed if not (self.unordered and each.ordered_pair)]

    @property
    def level_columns(self) -> list[str]:
        return list(dict.fromkeys([*self.model.sizing_columns, *self.varying.values()]))

    def special_cases(self, names: list[str]) -> list[tuple["Variant", list[dict[str, Link]]]]:
        """Simpler variants inside this one, each with the ways in which it sets this one's parameters, `names`."""
        same: dict[str, Link] = {name: (1.0, name) for name in names}
        observation = self.model.observation
        if freed := [name for name in self.free if name not in (observation.gain.name, *self.implied)]:
            return [(replace(self, free=tuple(name for name in self.free if name not in freed)), [same])]
        cases: dict[Model, tuple[Variant, list[dict[str, Link]]]] = {}
        if observation.shape:
            model = replace(self.model, observation=observation.gaussian)
            cases[model] = replace(self, model=model), [same | {p.name: (0.0, None) for p in observation.shape}]
        if self.varying.keys() - set(self.implied):
            vary = {name: column for name, column in self.vary.items() if name in self.implied}
            cases[self.model] = replace(self, model=replace(self.model, vary={}), vary=vary, idle=frozenset()), [same]
        for nested in self.model.contains:
            simpler, links = self.as_nested(nested, names)
            if list(simpler.model.outputs) == list(self.model.outputs):
                cases.setdefault(nested.model, (simpler, []))[1].append(links)
        return list(cases.values())

    def as_nested(self, nested: Nested, names: list[str]) -> tuple["Variant", dict[str, Link]]:
        """The nested model, with those of the user's choices that carry over to it."""
        links: dict[str, Link] = {name: (1.0, name) for name in names}
        links |= {
            name: (1.0, value) if isinstance(value, str) else value if isinstance(value, tuple) else (value, None)
            for name, value in nested.values.items()
        }
        users: dict[str, list[str]] = {}
        for name, (_, simpler) in links.items():
            if simpler:
                users.setdefault(simpler, []).append(name)
        fix, vary = {}, {}
        for simpler, names in users.items():
            if len(names) == 1 and Key(names[0]) in self.fix:
                fix[Key(simpler)] = self.fix[Key(names[0])] / links[names[0]][0]
            if len({self.varying.get(name) for name in names}) == 1 and names[0] in self.varying:
                vary[simpler] = self.varying[names[0]]
        bounds = {key: limits for key, limits in self.bounds.items() if links.get(str(key)) == (1.0, key.name)}
        model = replace(
            nested.model.with_outputs(list(self.model.outputs)), vary={}, observation=self.model.observation
        )
        return replace(self, label=model.name, model=model, fix=fix, bounds=bounds, vary=vary, idle=frozenset()), links
