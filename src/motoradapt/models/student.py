"""Heavy-tailed noise: on each trial one random factor scales both the motor noise and the record noise."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import log, pi

import numpy as np
import scipy

from motoradapt.base.arrays import Floats
from motoradapt.models.expression import Expr, apply, as_expr, where
from motoradapt.models.observation import Observation
from motoradapt.models.parameters import Parameter, Role

TAIL_WEIGHT = Parameter(
    "tail_weight", "1 / the noise's degrees of freedom; 0 is Gaussian", (0, 0.5), (0.05, 0.35), 0.25, role=Role.TAILS
)
_LIGHTEST = 1e-9
"""A tail weight below this is Gaussian to working precision."""
_SHIFT = 8
"""Steps of the gamma function's recurrence, after which its asymptotic series is good to 1e-11."""


@dataclass(frozen=True)
class Student(Observation):
    """The SDs are then scales of a t distribution. It is exact without state noise, if one of the two noises is 0."""

    @property
    def shape(self) -> tuple[Parameter, ...]:
        return (TAIL_WEIGHT,)

    def variance_factor(self, squared: Expr, observed: Expr, p: Mapping[str, Expr]) -> Expr:
        weight = p[TAIL_WEIGHT.name]
        # An unrecorded trial gets the t's variance to first order, which stays finite at two degrees of freedom.
        return where(observed, (1 + weight * squared) / (1 + weight), 1 + 2 * weight)

    def log_density(self, squared: Expr, precision: Expr, p: Mapping[str, Expr]) -> Expr:
        weight = p[TAIL_WEIGHT.name]
        kernel = (1 + weight) * squared * _log1p_over(weight * squared)
        return as_expr(_log_gamma_ratio(weight) + (apply("log", precision) - log(2 * pi) - kernel) / 2)

    def draw_sd_factors(self, random: np.random.Generator, *shape: Floats) -> Floats:
        weight = np.maximum(shape[0], _LIGHTEST)
        return np.asarray(random.gamma(0.5 / weight, 2 * weight) ** -0.5)

    def normal_scores(self, innovations: Floats, *shape: Floats) -> Floats:
        tail = scipy.special.stdtr(1 / np.maximum(shape[0], _LIGHTEST), -np.abs(innovations))
        return np.asarray(-np.sign(innovations) * scipy.special.ndtri(tail))


def _log1p_over(x: Expr) -> Expr:
    """log(1 + x) / x. Near 0 the series keeps the digits that a derivative by differences needs."""
    series = as_expr(0)
    for power in range(8, 0, -1):
        series = 1 / power - x * series
    return where(x < 0.01, series, apply("log", 1 + x) / x)


def _log_gamma_ratio(weight: Expr) -> Expr:
    """log Γ(x + ½) − log Γ(x) − log √x at x = ν / 2, in terms of 1 / ν so that it is finite at 0."""
    product = as_expr(1)
    for k in range(_SHIFT):
        product *= 1 - (weight / (1 + (2 * k + 1) * weight)) ** 2
    inverse = 2 * weight / (1 + 2 * _SHIFT * weight)
    series = -inverse / 8 + inverse**3 / 192 - inverse**5 / 640 + 17 * inverse**7 / 14336
    return as_expr(series + apply("log", product) / 2)
