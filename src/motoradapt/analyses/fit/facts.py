"""What each model of a result is, and each of its quantities, as plain data that needs none of the model's code."""

from dataclasses import dataclass
from enum import StrEnum, auto
from math import inf

from motoradapt.engine.space import describe_constraint
from motoradapt.inference.fitting.curves import state_names
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.models.equations import equations
from motoradapt.models.keys import Key
from motoradapt.models.parameters import Parameter
from motoradapt.models.tracing import without_wander
from motoradapt.reporting.typesetting.labels import symbol
from motoradapt.reporting.typesetting.rich import Rich


class Kind(StrEnum):
    LEARNING = auto()
    NUISANCE = auto()
    DERIVED = auto()
    FIXED = auto()


@dataclass(frozen=True)
class Quantity:
    """A parameter at one level of the `column` that it varies by, or a number that is derived from parameters."""

    key: Key
    kind: Kind
    meaning: str = ""
    column: str = ""
    bounds: tuple[float, float] = (-inf, inf)
    has_unit: bool = False
    """Whether it is in the unit of the movement."""

    @classmethod
    def of(cls, key: Key, parameter: Parameter, is_free: bool, column: str) -> "Quantity":
        kind = Kind.FIXED if not is_free else Kind.NUISANCE if parameter.is_nuisance else Kind.LEARNING
        low, high = map(float, parameter.bounds if is_free else [parameter.default or 0] * 2)
        return cls(key, kind, parameter.meaning, column, (low, high), parameter.unit != "none")

    @property
    def symbol(self) -> Rich:
        return symbol(self.key.name, self.key.level, self.column)


@dataclass(frozen=True)
class ModelFacts:
    """`quantities` are by their names in the tables. One that varies is also there under its bare name."""

    quantities: dict[str, Quantity]
    learning: list[str]
    """The free parameters that are no nuisance."""
    states: list[str]
    rank: int
    """Its place among the models that the verdict favours, or 0 if it is none of them."""
    description: str = ""
    equations: str = ""
    has_correlated_noise: bool = False
    is_simulated: bool = False
    """Whether its likelihood is estimated from random runs."""
    posterior_file: str = ""
    source: str = ""
    columns: tuple[str, ...] = ()
    """Those of the trial table that it reads."""

    @classmethod
    def of(cls, fit: Fit, rank: int) -> "ModelFacts":
        model, varying = fit.variant.model, fit.variant.varying
        declared = {key.base: parameter for key, parameter in fit.declared.items()} | fit.declared
        meanings = {q.key: q.meaning(fit.study.data.step) for cohort in fit.cohorts for q in cohort.problem.derived}
        free, quantities = {name for key in fit.free for name in (key, key.base)}, dict[str, Quantity]()
        only_column = next(iter(columns)) if len(columns := set(varying.values())) == 1 else ""
        for key in fit.values:
            for own in (key, key.base):
                if key in meanings:
                    quantity = Quantity(own, Kind.DERIVED, meanings[key], only_column)
                else:
                    quantity = Quantity.of(own, declared[own], own in free, varying.get(key.name, ""))
                quantities.setdefault(str(own), quantity)
        constraints = [describe_constraint(c) for c in fit.variant.constraints if set(c.weights) <= set(quantities)]
        return cls(
            quantities,
            [*map(str, fit.learning)],
            state_names(fit),
            rank,
            model.description + "".join(f" Here {name} varies by {by}." for name, by in fit.variant.vary.items()),
            "\n".join([*equations(without_wander(fit.cohorts[0].trace)), *constraints]),
            model.observation.is_correlated,
            bool(model.simulation),
            source=model.source,
            columns=(
                *fit.variant.level_columns,
                *fit.cohorts[0].trace.columns,
                *(model.simulation.columns if model.simulation else ()),
            ),
        )

    def quantity(self, name: str) -> Quantity:
        return self.quantities.get(name) or Quantity(Key(name), Kind.NUISANCE)
