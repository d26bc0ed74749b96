"""Out-of-sample scores."""

from collections.abc import Iterator
from itertools import compress

import numpy as np
import pandas as pd

from motoradapt.analyses.fit.options import FitOptions
from motoradapt.analyses.fit.statistic import Statistic
from motoradapt.base.arrays import Floats
from motoradapt.base.errors import InputError, listed
from motoradapt.base.numbers import named
from motoradapt.base.workers import Workers
from motoradapt.inference.statistics.prediction import BLOCK, FOLDS, out_of_sample


class Prediction(Statistic):
    name = "prediction"

    @classmethod
    def is_asked_for(cls, options: FitOptions) -> bool:
        if options.holdout is not None and not 0 < options.holdout < 1:
            raise InputError("--holdout takes a share between 0 and 1, such as 0.25.")
        if (options.holdout or options.cross_validate) and options.group_mean and options.share:
            raise InputError(
                "The trials of a mean curve are not independent, so curves fitted together are scored on people left "
                "out instead. That needs no option: leave out --holdout and --cross-validate."
            )
        return bool(options.holdout or options.cross_validate)

    def compute(self, workers: Workers) -> pd.DataFrame:
        options, fits = self.fitted.options, self.fitted.separate
        shares: dict[str, float | None] = {"holdout": options.holdout} if options.holdout else {}
        if options.cross_validate:
            shares["cv"] = None
        self.scores = {
            kind: pd.DataFrame({fit.label: out_of_sample(fit, share, options.seed, workers) for fit in fits})
            for kind, share in shares.items()
        }
        return pd.DataFrame()

    def fit_columns(self, label: str) -> dict[str, Floats]:
        return {f"{kind}_log_likelihood": scores[label].to_numpy() for kind, scores in self.scores.items()}

    def comparison_columns(self) -> dict[str, Floats]:
        columns = {}
        for kind, scores in self.scores.items():
            complete = scores.dropna()
            columns[f"{kind}_log_likelihood"] = complete.sum(min_count=1).to_numpy()
            columns[f"{kind}_participants"] = np.full(complete.shape[1], len(complete))
        return columns

    def notes(self) -> Iterator[str]:
        if self.fitted.joint:
            yield "Out-of-sample scores are of each participant's own fit, apart from the others."
        for caution in self._unmeasured_error():
            yield f"{caution} Before you rely on a difference, repeat the fit with another --seed."
        if (lacking := pd.concat(self.scores, axis=1).isna().any(axis=1)).any():
            yield (
                f"The out-of-sample scores leave out {named([*compress(self.fitted.study.participants, lacking)])}, "
                "because the fitted trials are too few or do not involve a parameter that the held-out ones need."
            )

    def methods(self) -> Iterator[str]:
        if share := self.fitted.options.holdout:
            yield (
                f"Out-of-sample log-likelihoods scored one-step predictions of the last {share:.0%} of each "
                "participant's responses, from fits to the earlier ones."
            )
        if "cv" in self.scores:
            yield (
                f"For cross-validation, blocks of {BLOCK} responses were dealt to {FOLDS} folds in turn, and each fold "
                "was scored by its likelihood given the others, under a fit to those."
            )
        yield from self._unmeasured_error()

    def _unmeasured_error(self) -> Iterator[str]:
        if simulated := [fit.label for fit in self.fitted.separate if fit.variant.model.simulation]:
            yield f"The out-of-sample scores of {listed(simulated)} have a Monte Carlo error that was not measured."
