"""The population of a pooled fit, with its effects and correlations, or the shared values of a joint one."""

from collections.abc import Iterator

import pandas as pd

from motoradapt.analyses.fit.options import FitOptions
from motoradapt.analyses.fit.statistic import Statistic
from motoradapt.base.arrays import Floats
from motoradapt.base.numbers import counted
from motoradapt.base.tables import stacked
from motoradapt.base.workers import Workers
from motoradapt.inference.pooling import Pooled, Shared
from motoradapt.reporting.findings import Finding, advice, description


class Population(Statistic):
    name = "population"

    def compute(self, workers: Workers) -> pd.DataFrame:
        return stacked(joint.population for joint in self.fitted.joint)

    @property
    def _described(self) -> list[Pooled | Shared]:
        """The favoured models and any that failed, or all if those have nothing in common between people."""
        found = [j for j in self.fitted.joint if j.fit.label in self.fitted.verdict.favoured or not j.converged]
        return found if any(len(each.population) for each in found) else list(self.fitted.joint)

    def notes(self) -> list[str]:
        return [note for joint in self._described for note in joint.notes]

    def methods(self) -> list[str]:
        return list(dict.fromkeys(sentence for joint in self.fitted.joint for sentence in joint.method))

    def findings(self) -> Iterator[Finding]:
        for each in self._described:
            yield from map(advice, each.warnings)
            if isinstance(each, Pooled) and (outside := int((each.membership < 0.5).sum())):
                everyone = counted(len(each.membership), "participant")
                yield description(f"The population of {each.fit.label} left out {outside:,} of {everyone}.")

    def fit_columns(self, label: str) -> dict[str, Floats]:
        return next(({"in_population": each.membership} for each in self.fitted.pooled if each.fit.label == label), {})


class Effects(Statistic):
    name = "effects"

    @classmethod
    def is_asked_for(cls, options: FitOptions) -> bool:
        return bool(options.formula)

    def compute(self, workers: Workers) -> pd.DataFrame:
        return stacked(each.effects for each in self.fitted.pooled)

    def methods(self) -> Iterator[str]:
        if len(self.table):
            yield (
                "Each term was tested by a Wald F test on estimated marginal means (type III), in the parameter's own "
                "units and at the covariates' means, with Holm's adjustment over the learning parameters."
            )


class Correlations(Statistic):
    name = "correlations"

    def compute(self, workers: Workers) -> pd.DataFrame:
        return stacked(each.correlations for each in self.fitted.pooled)

    def methods(self) -> Iterator[str]:
        if len(self.table):
            yield (
                "Partial correlations with covariates came from the population's slope and residual SD, and so allow "
                "for the error of estimation. Their intervals are Fieller's, and their p values those of the slopes."
            )
