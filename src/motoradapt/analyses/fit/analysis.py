"""Make every fit and refit that the options ask for."""

from motoradapt.analyses.fit.findings import Findings
from motoradapt.analyses.fit.options import FitOptions
from motoradapt.base.errors import InputError
from motoradapt.base.workers import Workers
from motoradapt.data.reading.data import Data
from motoradapt.engine.variant import Variant
from motoradapt.inference.curves.comparison import leave_out
from motoradapt.inference.curves.contrasts import check_contrasts
from motoradapt.inference.curves.joint import fit_together
from motoradapt.inference.curves.resampling import RESAMPLES, resample
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.run import fit_variants
from motoradapt.inference.fitting.twins import by_likelihood
from motoradapt.inference.pooling import pool, share
from motoradapt.inference.pooling.predictors import check_formula
from motoradapt.inference.pooling.sharing import check_shared_names
from motoradapt.inference.sampling.run import check_can_sample, sample
from motoradapt.inference.statistics.contrasts import contrast_columns
from motoradapt.inference.statistics.intervals import FEWEST_REPLICATES


def analyse(data: Data, variants: list[Variant], options: FitOptions, workers: Workers) -> Findings:
    _check_offered(variants, options)
    fits, seed = fit_variants(data, variants, options, workers), options.seed
    check_shared_names(fits, options.share)
    if options.group_mean:
        return _of_curves(fits, options, workers)
    is_needed = fits[0].variant.method == "ml" or len(fits) > 1 or options.intervals or options.likelihood_ratio
    twins = [by_likelihood(fit, seed, workers) for fit in fits] if is_needed else []
    if options.pool:
        check_formula(fits, options.formula)
        if options.sample:
            check_can_sample(fits, options)
        pooled = [pool(fit, seed, workers, options.covariate, options.contrast, options.formula) for fit in fits]
        can_sample = options.sample and all(each.converged for each in pooled)
        sampled = sample(pooled, options, options.contrast, bool(options.formula), seed, workers) if can_sample else []
        return Findings(options, fits, twins, [*pooled], sampled=sampled)
    if options.share:
        return Findings(options, fits, twins, [share(fit, options.share, seed, workers) for fit in fits])
    return Findings(options, fits, twins, [])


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


def _of_curves(fits: list[Fit], options: FitOptions, workers: Workers) -> Findings:
    contrast_columns(fits, options.contrast)
    check_contrasts(fits, options.contrast)
    curves, seed = [fit_together(fit, options.share, options.seed) for fit in fits], options.seed
    count = max(options.replicates or RESAMPLES, FEWEST_REPLICATES)
    resampled = [resample(each, count, seed, workers) for each in curves if options.intervals or options.contrast]
    return Findings(options, fits, [], [], curves, leave_out(curves, seed, workers), resampled)
