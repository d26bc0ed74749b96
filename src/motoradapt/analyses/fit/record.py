"""The data of a fit's result. It is the same for every mode, and whether it was just fitted or comes from a folder."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from motoradapt.analyses.fit.facts import Kind, ModelFacts
from motoradapt.analyses.fit.modes import Mode, mode_of
from motoradapt.analyses.fit.options import FitOptions
from motoradapt.analyses.fit.recipe import Recipe
from motoradapt.base.arrays import Floats, Ints, evenly, ranges
from motoradapt.base.errors import unknown
from motoradapt.engine.columns import sizing_levels
from motoradapt.engine.variant import Variant
from motoradapt.inference.fitting.curves import curves, expected_curve, trial_pieces
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.flags import Flag
from motoradapt.inference.fitting.study import Study
from motoradapt.inference.sampling.tree import Tree
from motoradapt.inference.statistics.checks import Checks, check_fit
from motoradapt.models.declaration import Model
from motoradapt.models.lookup import code_not_named
from motoradapt.models.parameters import Parameter

MOST_CHECKED = 100
"""Of more participants, an even sample is checked and has its states drawn, so that the report stays quick."""


@dataclass(frozen=True, eq=False)
class Record:
    """All but `tables` are by the models' labels, and may be made only when they are asked for.

    `variants`, `fits` and `own_fits` need a model's code, so they lack a user's model that was not given again. `fits`
    are those that are reported, and `own_fits` are before any pooling or sharing. `bands` are the limits of the
    expected curves on every row of the study.
    """

    study: Study
    recipe: Recipe
    tables: Mapping[str, pd.DataFrame]
    models: Mapping[str, ModelFacts]
    variants: Mapping[str, Variant]
    fits: Mapping[str, Fit]
    own_fits: Mapping[str, Fit]
    bands: Mapping[str, Floats]
    posteriors: Mapping[str, Tree]
    trials: pd.DataFrame | None = None
    """`trials.csv`, if it has been written. Until then it is computed in pieces, which a large study needs."""
    _expected: dict[tuple[str, str | None], Floats] = field(default_factory=dict)
    _checks: dict[tuple[str, str | None], Checks] = field(default_factory=dict)

    @property
    def options(self) -> FitOptions:
        return self.recipe.fit

    @cached_property
    def mode(self) -> Mode:
        return mode_of(self.options)

    @property
    def labels(self) -> list[str]:
        return list(self.models)

    @cached_property
    def favoured(self) -> list[str]:
        """The models that the verdict favours, in its order."""
        return sorted((label for label in self.labels if self.models[label].rank), key=lambda x: self.models[x].rank)

    @property
    def best(self) -> str:
        return self.favoured[0]

    def labelled(self, models: Sequence[str | Model]) -> list[str]:
        """The labels of the models that a user named, by label or as they were given to `fit`."""
        found = []
        for model in models:
            name = model if isinstance(model, str) else model.name
            if not (own := [name] if name in self.labels else self.recipe.labels_of(model, self.labels)):
                raise unknown("model", name, self.labels, "in these results")
            found += own
        return list(dict.fromkeys(found))

    def table(self, name: str) -> pd.DataFrame:
        return self.tables[name] if name in self.tables else pd.DataFrame()

    def rows(self, name: str, label: str) -> pd.DataFrame:
        """One model's rows of a table. Those of `fits` are in the order of the study's participants."""
        whole = self.table(name)
        return whole if whole.empty else whole[whole["model"] == label].reset_index(drop=True)

    def without_nuisance(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows of a table by parameter that are about learning."""
        if table.empty:
            return table
        rows = zip(table["model"], table["parameter"], strict=True)
        return table[[self.models[label].quantity(name).kind != Kind.NUISANCE for label, name in rows]]

    def flagged(self, label: str, flag: Flag, quantity: str | None = None) -> list[str]:
        """The participants whose fit has this flag, on that quantity or anywhere."""
        return list(dict.fromkeys(who for who, on in self._flags.get((label, flag), ()) if quantity in (None, on)))

    @cached_property
    def _flags(self) -> dict[tuple[str, str], list[tuple[str, str]]]:
        """Participants and quantities, by model and flag."""
        found: dict[tuple[str, str], list[tuple[str, str]]] = {}
        for row in self.table("flags").to_dict("records"):
            found.setdefault((row["model"], row["flag"]), []).append((row["participant"], row["quantity"]))
        return found

    def learning(self, label: str) -> list[str]:
        return self.models[label].learning

    def states(self, label: str) -> list[str]:
        return self.models[label].states

    def has_code(self, label: str) -> bool:
        return label in self.variants

    def variant(self, label: str) -> Variant:
        if not self.has_code(label):
            raise code_not_named(self.recipe.folder, self.recipe.references(self.labels)[label])
        return self.variants[label]

    def fit(self, label: str) -> Fit:
        self.variant(label)
        return self.fits[label]

    def own_fit(self, label: str) -> Fit:
        self.variant(label)
        return self.own_fits[label]

    def declared(self, label: str) -> Mapping[str, Parameter]:
        model = self.variant(label).model
        return model.parameters_for(sizing_levels(model, self.study.table))

    def curves(self, label: str, people: Ints) -> pd.DataFrame:
        """What `trials.csv` adds for these people, indexed by row of the study."""
        if self.trials is None:
            return curves(self.fits[label], people)
        rows = ranges(self.study.first_row, people)[0]
        return self.trials.iloc[self.labels.index(label) * len(self.study.table) + rows].set_axis(rows)

    def expected(self, label: str, output: str | None = None) -> Floats:
        """On every row of the study."""
        if self.trials is not None:
            column = self.trials[f"expected_{output}" if output else "expected"].to_numpy()
            return np.split(column, len(self.labels))[self.labels.index(label)]
        if (label, output) not in self._expected:
            self._expected[label, output] = expected_curve(self.fits[label], self.study.position_of(output))
        return self._expected[label, output]

    def trial_pieces(self) -> Iterator[pd.DataFrame]:
        return trial_pieces([*self.fits.values()], self.bands) if self.trials is None else iter([self.trials])

    def checks(self, label: str, output: str | None = None) -> Checks:
        if (label, output) not in self._checks:
            people = evenly(len(self.study.participants), MOST_CHECKED)
            self._checks[label, output] = check_fit(self.fit(label), people, self.options.seed, output)
        return self._checks[label, output]
