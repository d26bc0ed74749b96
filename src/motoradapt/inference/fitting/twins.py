"""Refits with other noise: state noise for a least-squares fit, or Gaussian noise for a heavy-tailed one.

Least squares takes residuals as independent, and real ones are not. Its estimates stand, but its likelihood overstates
the evidence, so verdicts and intervals come from its refit by maximum likelihood.
"""

from dataclasses import replace

from motoradapt.base.workers import Workers
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.search import estimate


def by_likelihood(fit: Fit, seed: int, workers: Workers) -> Fit:
    """The fit by maximum likelihood, with the noise free that least squares had set to 0."""
    variant = fit.variant
    if variant.method == "ml":
        return fit
    noise = {key.name for key, parameter in fit.declared.items() if parameter.unit == "noise"}
    changed = replace(
        variant,
        method="ml",
        fix={key: value for key, value in variant.fix.items() if key.name not in noise},
        bounds={key: limits for key, limits in variant.bounds.items() if key.name not in noise},
    )
    return estimate(changed, fit.study, seed, workers)


def with_gaussian_noise(fit: Fit, seed: int, workers: Workers) -> Fit:
    """The fit with Gaussian noise in place of heavy tails."""
    variant, observation = fit.variant, fit.variant.model.observation
    shape = {parameter.name for parameter in observation.shape}
    changed = replace(
        variant,
        model=replace(variant.model, observation=observation.gaussian),
        fix={key: value for key, value in variant.fix.items() if key.name not in shape},
        vary={name: column for name, column in variant.vary.items() if name not in shape},
    )
    return estimate(changed, fit.study, seed, workers)
