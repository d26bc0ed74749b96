"""The fits of one analysis, from which its statistics are computed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from motoradapt.analyses.fit.options import FitOptions
from motoradapt.base.errors import listed
from motoradapt.base.tables import stacked
from motoradapt.data.reading.summary import counts_of
from motoradapt.engine.variant import Method
from motoradapt.inference.curves.comparison import curve_comparison
from motoradapt.inference.curves.joint import GroupCurves
from motoradapt.inference.curves.resampling import Refits
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.study import Study
from motoradapt.inference.pooling import Pooled, Shared, joint_comparison
from motoradapt.inference.sampling.run import Sampled
from motoradapt.inference.statistics.comparison import best_row, comparison_notes, comparison_table
from motoradapt.inference.statistics.persons import person_notes
from motoradapt.inference.statistics.summary import summary_table
from motoradapt.models.linear import IN_CLAMP

MOST_CHECKED = 100
"""Of more participants, an even sample is checked and has its states drawn, so that the report stays quick."""


@dataclass(frozen=True, eq=False)
class Findings:
    """`separate` are the fits of each person alone. `joint` holds their pooled or shared versions, if asked for.

    `twins` are the separate fits by maximum likelihood, from which all evidence is judged. Mean curves have none,
    nor has a lone least-squares fit that nothing is asked of.

    With `--group-mean`, `curves` are the fits with whatever is shared, and `left_out` and `resampled` their refits.
    With `--sample`, `sampled` holds the posteriors of the pooled fits.
    """

    options: FitOptions
    separate: list[Fit]
    twins: list[Fit]
    joint: list[Pooled | Shared]
    curves: Sequence[GroupCurves] = ()
    left_out: Sequence[Refits] = ()
    resampled: Sequence[Refits] = ()
    sampled: Sequence[Sampled] = ()

    @property
    def fits(self) -> list[Fit]:
        """The fits that are reported."""
        return [each.fit for each in (*self.joint, *self.curves)] or self.separate

    def fit(self, label: str) -> Fit:
        """One model's reported fit."""
        return next(fit for fit in self.fits if fit.label == label)

    @property
    def study(self) -> Study:
        return self.separate[0].study

    @property
    def best(self) -> Fit:
        """The best model's separate fit."""
        return self.separate[best_row(self.comparison)]

    @property
    def method(self) -> Method:
        return self.separate[0].variant.method

    def without_nuisance(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows of a table by parameter that are about learning."""
        if "parameter" not in table:
            return table
        keys = [key for fit in self.fits for key, parameter in fit.declared.items() if parameter.is_nuisance]
        return table[~table["parameter"].isin([str(name) for key in keys for name in (key, key.base)])]

    @cached_property
    def comparison(self) -> pd.DataFrame:
        if self.curves:
            return curve_comparison(self.curves, self.left_out, self.resampled)
        table = comparison_table(self.separate, self.twins)
        if self.joint:
            kind = "marginal" if self.options.pool else "joint"
            joint = joint_comparison(self.joint).drop(columns=["model", "n_participants"])
            table = table.join(joint.rename(columns=lambda name: f"{kind}_{name.removeprefix('marginal_')}"))
        return table

    @cached_property
    def summary(self) -> pd.DataFrame:
        return stacked(joint.summary for joint in self.joint) if self.joint else summary_table(self.fits)

    @property
    def notes(self) -> list[str]:
        """What was read and decided."""
        data = self.study.data
        notes = [counts_of(data.table, data.step), *data.notes, *self.study.notes, *comparison_notes(self.separate)]
        sharing = {each.fit.label: each.description for each in self.curves if each.shared}
        for what in dict.fromkeys(sharing.values()):
            notes.append(f"In {listed(label for label in sharing if sharing[label] == what)}, the curves share {what}.")
        notes += person_notes(self.study)
        if any(key.name.endswith(IN_CLAMP) for fit in self.fits for key in fit.derived):
            notes.append(
                f"Clamped errors do not shrink as people learn, so for those who saw no other, columns ending in "
                f"{IN_CLAMP} give the plateau as a multiple of the clamp, and the time constants of forgetting."
            )
        return notes

    @property
    def failed(self) -> int:
        return sum(len(fit.failures) for fit in self.fits)

    @property
    def has_converged(self) -> bool:
        """Whether every population or joint fit has. Nothing is drafted for a paper otherwise."""
        return all(each.converged for each in self.joint)

    @property
    def simulated(self) -> list[str]:
        """The models whose likelihood is estimated from random runs."""
        return [fit.label for fit in self.separate if fit.variant.model.simulation]
