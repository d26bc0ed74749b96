"""Every fit and refit that the options ask for. A result's tables are computed from these."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from motoradapt.analyses.fit.modes import mode_of
from motoradapt.analyses.fit.options import FitOptions
from motoradapt.analyses.fit.verdict import Verdict, verdict_of
from motoradapt.base.errors import InputError, listed
from motoradapt.base.tables import stacked
from motoradapt.base.workers import Workers
from motoradapt.data.reading.data import Data
from motoradapt.data.reading.summary import counts_of
from motoradapt.engine.variant import Variant
from motoradapt.inference.curves.comparison import curve_comparison, leave_out
from motoradapt.inference.curves.contrasts import check_contrasts
from motoradapt.inference.curves.joint import GroupCurves, fit_together
from motoradapt.inference.curves.resampling import RESAMPLES, Refits, resample
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.run import fit_variants
from motoradapt.inference.fitting.study import Study
from motoradapt.inference.fitting.twins import by_likelihood
from motoradapt.inference.pooling import Joint, Pooled, joint_comparison, pool, share
from motoradapt.inference.pooling.predictors import check_formula
from motoradapt.inference.pooling.sharing import check_shared_names
from motoradapt.inference.sampling.extra import check_installed
from motoradapt.inference.sampling.run import Sampled, check_can_sample, sample
from motoradapt.inference.statistics.comparison import comparison_notes, comparison_table, indistinguishable
from motoradapt.inference.statistics.contrasts import contrast_columns
from motoradapt.inference.statistics.intervals import FEWEST_REPLICATES
from motoradapt.inference.statistics.persons import person_notes
from motoradapt.inference.statistics.summary import summary_table
from motoradapt.models.linear import IN_CLAMP


@dataclass(frozen=True, eq=False)
class Fitted:
    """`separate` are the fits of each person alone. `joint` holds their pooled or shared versions, if asked for.

    `by_likelihood` are the separate fits by maximum likelihood, from which all evidence is judged. Mean curves have
    none, nor has a lone least-squares fit that nothing is asked of.

    With `--group-mean`, `curves` are the fits with whatever is shared, and `left_out` and `resampled` their refits.
    With `--sample`, `sampled` holds the posteriors of the pooled fits.
    """

    options: FitOptions
    separate: list[Fit]
    by_likelihood: Sequence[Fit] = ()
    joint: Sequence[Joint] = ()
    curves: Sequence[GroupCurves] = ()
    left_out: Sequence[Refits] = ()
    resampled: Sequence[Refits] = ()
    sampled: Sequence[Sampled] = ()

    @property
    def fits(self) -> list[Fit]:
        """The fits that are reported."""
        return [each.fit for each in self.joint or self.curves] or self.separate

    @property
    def pooled(self) -> list[Pooled]:
        return [each for each in self.joint if isinstance(each, Pooled)]

    @property
    def study(self) -> Study:
        return self.separate[0].study

    @cached_property
    def comparison(self) -> pd.DataFrame:
        if self.curves:
            return curve_comparison(self.curves, self.left_out, self.resampled)
        table, prefix = comparison_table(self.separate, self.by_likelihood), mode_of(self.options).joint_prefix
        return table.join(joint_comparison(self.joint).add_prefix(prefix)) if self.joint else table

    @cached_property
    def verdict(self) -> Verdict:
        return verdict_of(self.comparison, mode_of(self.options), [*indistinguishable(self.separate)])

    def summary(self) -> pd.DataFrame:
        return stacked(joint.summary for joint in self.joint) if self.joint else summary_table(self.fits)

    def notes(self) -> list[str]:
        """What was read and decided."""
        data = self.study.data
        notes = [counts_of(data.table, data.step), *data.notes, *self.study.notes, *comparison_notes(self.separate)]
        sharing = {each.fit.label: each.description for each in self.curves if each.shared}
        for what in dict.fromkeys(sharing.values()):
            notes.append(f"In {listed(label for label in sharing if sharing[label] == what)}, the curves share {what}.")
        notes += person_notes(self.study)
        if any(q.in_clamp for fit in self.fits for cohort in fit.cohorts for q in cohort.problem.derived):
            notes.append(
                f"Clamped errors do not shrink as people learn, so for those who saw no other, columns ending in "
                f"{IN_CLAMP} give the plateau as a multiple of the clamp, and the time constants of forgetting."
            )
        return notes


def fit_all(data: Data, variants: list[Variant], options: FitOptions, workers: Workers) -> Fitted:
    _check_offered(variants, options)
    if options.sample:
        check_installed()
    fits, seed = fit_variants(data, variants, options, workers), options.seed
    check_shared_names(fits, options.share)
    if options.group_mean:
        return _of_curves(fits, options, workers)
    is_needed = fits[0].variant.method == "ml" or len(fits) > 1 or options.intervals or options.likelihood_ratio
    fitted = Fitted(options, fits, [by_likelihood(fit, seed, workers) for fit in fits] if is_needed else [])
    if not options.pool:
        return replace(fitted, joint=[share(fit, options.share, seed, workers) for fit in fits if options.share])
    check_formula(fits, options.formula)
    if options.sample:
        check_can_sample(fits, options)
    columns = contrast_columns(fits, options.contrast)
    pooled = [pool(fit, seed, workers, options.covariate, columns, options.formula) for fit in fits]
    can_sample = options.sample and all(each.converged for each in pooled)
    sampled = sample(pooled, options, columns, bool(options.formula), seed, workers) if can_sample else []
    return replace(fitted, joint=pooled, sampled=sampled)


def _check_offered(variants: list[Variant], options: FitOptions) -> None:
    """Refuse at once what a simulated likelihood would refuse, or take days over, only after its fit."""
    of_people = None if options.group_mean else options.intervals
    needs = {"--pool": options.pool, "--share": options.share, "--likelihood-ratio": options.likelihood_ratio}
    asked = [flag for flag, value in (needs | {"--intervals": of_people}).items() if value]
    if asked and (simulated := [variant.label for variant in variants if variant.model.simulation]):
        raise InputError(
            f"{asked[0]} needs a smooth likelihood that is quick to refit, and that of {simulated[0]} is simulated. "
            "Leave out one of the two. Means across people still have their intervals, and --contrast its tests."
        )


def _of_curves(fits: list[Fit], options: FitOptions, workers: Workers) -> Fitted:
    contrast_columns(fits, options.contrast)
    check_contrasts(fits, options.contrast)
    curves, seed = [fit_together(fit, options.share, options.seed) for fit in fits], options.seed
    count = max(options.replicates or RESAMPLES, FEWEST_REPLICATES)
    resampled = [resample(each, count, seed, workers) for each in curves if options.intervals or options.contrast]
    return Fitted(options, fits, curves=curves, left_out=leave_out(curves, seed, workers), resampled=resampled)
