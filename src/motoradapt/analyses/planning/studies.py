"""Simulate a study and fit it, as both `recover` and `power` do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from motoradapt.analyses.fit.options import FitOptions
from motoradapt.analyses.planning.fitted import FittedStudy
from motoradapt.analyses.planning.settings import Experiment
from motoradapt.base.arrays import Floats
from motoradapt.base.numbers import counted
from motoradapt.base.seeds import random_for
from motoradapt.base.workers import Workers
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.run import fit_variants
from motoradapt.inference.fitting.twins import by_likelihood
from motoradapt.inference.options import EstimationOptions
from motoradapt.inference.pooling import Joint, pool, share
from motoradapt.reporting.findings import Account, Finding, advice

Setting = Experiment | FittedStudy


@dataclass(eq=False)
class Simulator:
    """`options` give the seed, and say whether each study is also pooled or shared. It counts what fails."""

    options: FitOptions
    workers: Workers
    n_failed: int = 0
    n_joint: int = 0
    n_unconverged: int = 0
    warnings: list[str] = field(default_factory=list)

    def run(self, setting: Setting, label: str, number: int) -> tuple[pd.DataFrame, list[Fit], list[Joint]]:
        """A study in which the model `label` is true: its estimates beside the truth, then every model's fits.

        The seed does not depend on the paradigm, so that paradigms are compared on the same people. Least squares
        overstates evidence, so several models are returned as `fit` judges them: each person's by maximum likelihood.
        """
        options, seed = self.options, int(random_for(self.options.seed, "study", label, number).integers(2**48))
        data, truth = setting.simulate(label, seed)
        fits = fit_variants(data, setting.variants, EstimationOptions(outliers="keep", seed=options.seed), self.workers)
        joint = [self._together(fit, seed) for fit in fits if options.pool or options.share]
        self.n_failed += sum(len(fit.failures) for fit in fits)
        self.n_joint += bool(joint)
        self.n_unconverged += not all(each.converged for each in joint)
        versions = [("separate", fit) for fit in fits]
        versions += [("pooled" if options.pool else "shared", each.fit) for each in joint if each.converged]
        place = {"paradigm": setting.name, "model": label, "study": number + 1}
        paired = [_paired(truth, fit, place | {"fit": kind}) for kind, fit in versions if fit.label == label]
        if len(fits) > 1 and fits[0].variant.method == "ls":
            return pd.concat(paired), [by_likelihood(fit, options.seed, self.workers) for fit in fits], []
        return pd.concat(paired), fits, joint

    def _together(self, fit: Fit, seed: int) -> Joint:
        if self.options.pool:
            return pool(fit, seed, self.workers, self.options.covariate, formula=self.options.formula)
        return share(fit, self.options.share, seed, self.workers)

    def account(self, title: str, findings: Sequence[Finding], notes: list[str]) -> Account:
        """The `notes` say what was simulated, so they are also the methods."""
        failures = [*self._failures()]
        findings = [*findings, *map(advice, [*self.warnings, *failures])]
        return Account(title, "All data here are simulated.", True, findings, notes, notes, bool(failures))

    def _failures(self) -> Iterator[str]:
        if self.n_failed:
            yield f"{counted(self.n_failed, 'fit')} of simulated people failed, and are in no figure here."
        if self.n_unconverged:
            yield (
                f"In {self.n_unconverged} of {self.n_joint} simulated studies a joint fit did not converge, and is "
                "left out. That flatters the joint results, since a real study could fail in the same way."
            )


def _paired(truth: pd.DataFrame, fit: Fit, labels: dict[str, object]) -> pd.DataFrame:
    """A row for each participant and free parameter that has a true value."""
    names = [name for name in map(str, fit.free) if name in truth]
    columns = {
        "participant": np.tile(fit.study.participants, len(names)),
        "parameter": np.repeat(names, len(truth)),
        "true": truth[names].to_numpy(dtype=float).T.ravel(),
        "estimate": fit.table[names].to_numpy(dtype=float).T.ravel(),
    }
    return pd.DataFrame(labels | columns).dropna(subset="true")


def criteria_of(fits: Sequence[Fit], criterion: str) -> tuple[Floats, Floats]:
    """`[person, model]`: the criterion and its Monte Carlo error, for the people whom every model fitted."""
    values = np.column_stack([fit.table[criterion].to_numpy(dtype=float) for fit in fits])
    errors = np.column_stack([fit.table.get(f"{criterion}_error", np.zeros(len(values))) for fit in fits])
    is_fitted = np.isfinite(values).all(axis=1)
    return values[is_fitted], errors[is_fitted]


def accuracy(estimates: pd.DataFrame) -> pd.DataFrame:
    """`relative_error` is the error over the SD between people: above 1, the mean is a better guess than the fit."""
    keys, rows = ["paradigm", "model", "fit", "parameter"], []
    for labels, own in estimates.dropna(subset="estimate").groupby(keys, sort=False):
        true, estimate = own["true"].to_numpy(), own["estimate"].to_numpy()
        error, varies = estimate - true, np.ptp(true) > 0
        rmse, can_correlate = np.sqrt(np.mean(error**2)), varies and len(true) > 2 and np.ptp(estimate) > 0
        measures = {
            "n": len(true),
            "true_mean": true.mean(),
            "true_sd": true.std() if varies else 0.0,
            "bias": error.mean(),
            "rmse": rmse,
            "rmse_se": np.std(error**2) / (2 * rmse * np.sqrt(len(true))) if rmse else 0.0,
            "relative_error": rmse / true.std() if varies else np.nan,
            "correlation": np.corrcoef(true, estimate)[0, 1] if can_correlate else np.nan,
        }
        rows.append(dict(zip(keys, labels, strict=True)) | measures)
    return pd.DataFrame(rows)
