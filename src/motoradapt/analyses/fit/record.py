"""What figures and predictions need of a result, whether it was just fitted or comes from a folder."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import pandas as pd

from motoradapt.analyses.fit.findings import Findings
from motoradapt.analyses.fit.options import FitOptions
from motoradapt.base.arrays import Floats, Ints
from motoradapt.base.errors import unknown
from motoradapt.engine.columns import sizing_levels
from motoradapt.engine.variant import Variant
from motoradapt.inference.fitting.curves import curves, expected_curve, state_names
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.study import Study
from motoradapt.inference.sampling.tree import Tree
from motoradapt.inference.statistics.comparison import best_row
from motoradapt.models.declaration import Model
from motoradapt.models.parameters import Parameter


class Record(ABC):
    """Models are named by their labels. Only `variant`, `fit` and `separate` need a model's code."""

    study: Study
    options: FitOptions
    tables: Mapping[str, pd.DataFrame]
    bands: Mapping[str, Floats]
    """For each model that has them, the limits of its expected curve on every row of the study."""

    @property
    def labels(self) -> list[str]:
        return list(self.tables["comparison"]["model"])

    @property
    def best(self) -> str:
        return self.labels[best_row(self.tables["comparison"])]

    def labelled(self, models: Sequence[str | Model]) -> list[str]:
        """The labels of the models that a user named."""
        return list(dict.fromkeys(label for model in models for label in self._labels_of(model)))

    def _labels_of(self, model: str | Model) -> list[str]:
        name = model if isinstance(model, str) else model.name
        if name not in self.labels:
            raise unknown("model", name, self.labels, "in these results")
        return [name]

    def rows(self, table: str, label: str) -> pd.DataFrame:
        """One model's rows of a table. Those of `fits` are in the order of the study's participants."""
        whole = self.tables.get(table, pd.DataFrame())
        return whole if whole.empty else whole[whole["model"] == label].reset_index(drop=True)

    def declared(self, label: str) -> Mapping[str, Parameter]:
        """A model's parameters, or none if its code was not given."""
        if not self.has_code(label):
            return {}
        model = self.variant(label).model
        return model.parameters_for(sizing_levels(model, self.study.table))

    def varies_by(self, label: str, name: str) -> str | None:
        return (self.variant(label).varying if self.has_code(label) else self.options.vary).get(name)

    def has_code(self, label: str) -> bool:
        return True

    @abstractmethod
    def learning(self, label: str) -> list[str]:
        """The free parameters that are no nuisance."""

    @abstractmethod
    def states(self, label: str) -> list[str]: ...

    @abstractmethod
    def expected(self, label: str, output: str | None = None) -> Floats:
        """On every row of the study."""

    @abstractmethod
    def curves(self, label: str, people: Ints) -> pd.DataFrame:
        """What `trials.csv` adds for these people, indexed by row of the study."""

    @abstractmethod
    def variant(self, label: str) -> Variant: ...

    @abstractmethod
    def fit(self, label: str) -> Fit:
        """The fit that is reported."""

    @abstractmethod
    def separate(self, label: str) -> Fit:
        """The fit of each person alone, before any pooling or sharing."""

    @abstractmethod
    def posterior(self, label: str) -> Tree | None:
        """Its draws, if it was sampled and they passed their diagnostics."""

    def posterior_file(self, label: str) -> str:
        """Other models than the best are numbered by their row of the comparison, since a label is a user's text."""
        return "posterior.nc" if label == self.best else f"posterior-{self.labels.index(label) + 1}.nc"

    @property
    def twins(self) -> list[Fit]:
        return []


class FreshRecord(Record):
    """Curves are computed when they are asked for, so that a large study's are never all in memory."""

    def __init__(self, findings: Findings, tables: Mapping[str, pd.DataFrame], bands: Mapping[str, Floats]) -> None:
        self.study, self.options, self.tables, self.bands = findings.study, findings.options, tables, bands
        self._findings = findings
        self._expected: dict[tuple[str, str | None], Floats] = {}

    def learning(self, label: str) -> list[str]:
        return [*map(str, self.fit(label).learning)]

    def states(self, label: str) -> list[str]:
        return state_names(self.fit(label))

    def expected(self, label: str, output: str | None = None) -> Floats:
        if (label, output) not in self._expected:
            self._expected[label, output] = expected_curve(self.fit(label), self.study.position_of(output))
        return self._expected[label, output]

    def curves(self, label: str, people: Ints) -> pd.DataFrame:
        return curves(self.fit(label), people)

    def variant(self, label: str) -> Variant:
        return self.fit(label).variant

    def fit(self, label: str) -> Fit:
        return self._findings.fit(label)

    def separate(self, label: str) -> Fit:
        return next(fit for fit in self._findings.separate if fit.label == label)

    def posterior(self, label: str) -> Tree | None:
        return next((s.posterior.tree for s in self._findings.sampled if s.label == label and s.posterior), None)

    @property
    def twins(self) -> list[Fit]:
        return self._findings.twins
