"""The priors of a population. They are set on its unbounded scale, and so follow the data's unit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from statistics import NormalDist
from typing import TypeVar

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Floats
from motoradapt.base.errors import InputError, unknown
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.pooling.ascent import Solution
from motoradapt.inference.pooling.population import MEAN_PRIOR_SD
from motoradapt.inference.pooling.scale import Link
from motoradapt.inference.sampling.options import SamplingOptions
from motoradapt.models.keys import Key

SPREAD_SCALE = 1.0
"""The scale of a spread's half-normal prior. At an SD of 1, 95% of people span a factor of 50 in a small rate."""
NOISE_SD = 1.0
"""The prior SD of a typical noise's logarithm, around the responses' own scatter. Data seldom rule out a state noise
of 0, so a wider prior leaves a long plateau below the peak, which chains are slow to cross."""
EFFECT_SD = 1.0
"""An effect seldom dwarfs the differences between people. A wider prior lets one push half of them to a bound."""
LKJ_SHAPE = 2.0
TOTAL_NOISE, UNSEEN_SHARE = Key("sd_total"), Key("unseen_share")
ALL = "all"
_REACH = NormalDist().inv_cdf(0.975)
Value = TypeVar("Value")


def coordinates_of(solution: Solution) -> dict[Key, Link]:
    """What each of the design's keys stands for on the unbounded scale. Two noises become their total and its split."""
    found = {key: (key, link) for key, link in solution.links.items()}
    for cohort in solution.cohorts:
        if cohort.scale.noises:
            motor, record = (cohort.keys[k] for k in cohort.scale.noises)
            found[motor], found[record] = (TOTAL_NOISE, found[motor][1]), (UNSEEN_SHARE, Link(0, 1))
    return dict(found[key] for key in solution.population.design.keys)


@dataclass(frozen=True, eq=False)
class Priors:
    """Each array has an entry for each of the `coordinates`. `correlated` names sources of the design's loadings."""

    coordinates: dict[Key, Link]
    centre: Floats
    centre_sd: Floats
    effect_sd: Floats
    spread_scale: Floats
    correlated: dict[int, str]
    shape: float
    is_replaced: list[bool]

    @classmethod
    def of(cls, solution: Solution, fit: Fit, options: SamplingOptions) -> "Priors":
        coordinates = coordinates_of(solution)
        noises = {key for c in solution.cohorts for key in compress(c.keys, c.reduced.space.is_variance)}
        rows, is_replaced = [], []
        for key, link in coordinates.items():
            ends = _look_up(key, options.prior)
            effect = _look_up(key, options.prior_effect)
            spread = _look_up(key, options.prior_spread)
            usual = NOISE_SD if key in {*noises, TOTAL_NOISE} else MEAN_PRIOR_SD
            centre = _normal_between(key, link, *ends) if ends else (0.0, usual)
            scales = effect / link.unit if effect else EFFECT_SD, spread / link.unit if spread else SPREAD_SCALE
            rows.append((*centre, *scales))
            is_replaced.append(bool(ends or effect or spread))
        chosen = {*options.correlate, *(map(str, fit.learning) if ALL in options.correlate else ())}
        correlated = _sources_of(chosen, [*coordinates], solution.population.design.loadings)
        centres, centre_sds, effects, spreads = np.transpose(rows)
        shape = options.prior_correlation or LKJ_SHAPE
        return cls(coordinates, centres, centre_sds, effects, spreads, correlated, shape, is_replaced)

    def table(self, label: str) -> pd.DataFrame:
        """On the logit, log or linear scale itself, but for the median and its limits."""
        rows = []
        for k, (key, link) in enumerate(self.coordinates.items()):
            ends = link.natural(self.centre[k] + _REACH * self.centre_sd[k] * np.array([0, -1, 1]))
            rows.append(
                {"model": label, "parameter": str(key), "scale": link.name}
                | {"centre": link.centre + link.unit * self.centre[k], "centre_sd": link.unit * self.centre_sd[k]}
                | dict(zip(("prior_median", "lower", "upper"), ends, strict=True))
                | {"spread_scale": self.spread_scale[k] * link.unit, "effect_sd": self.effect_sd[k] * link.unit}
                | {"replaced": self.is_replaced[k]}
            )
        return pd.DataFrame(rows)


def _sources_of(chosen: set[str], keys: Sequence[Key], loadings: Floats) -> dict[int, str]:
    """A parameter that varies within people correlates through what its levels have in common, which comes last."""
    found = {}
    for key, row in zip(keys, loadings, strict=True):
        if {str(key), key.name} & chosen:
            found[int(np.flatnonzero(row)[-1])] = key.name if row.sum() > 1 else str(key)
    return found if len(found) > 1 else {}


def _look_up(key: Key, given: Mapping[str, Value]) -> Value | None:
    return key.look_up({Key.parse(name): value for name, value in given.items()})


def _normal_between(key: Key, link: Link, low: float, high: float) -> tuple[float, float]:
    if not link.low < low < high < link.high:
        raise InputError(
            f"--prior {key}={low:g}:{high:g} needs two different ends strictly inside the bounds of {key}, which are "
            f"{link.low:g} and {link.high:g}. To rule values out altogether, use --bounds."
        )
    ends = link.unbounded(np.array([low, high]))
    return float(ends.mean()), float(np.ptp(ends) / (2 * _REACH))


def check_names(priors: Sequence[Priors], options: SamplingOptions) -> None:
    known = dict.fromkeys(name for each in priors for key in each.coordinates for name in (key.name, str(key)))
    named = {
        "--prior": [*options.prior],
        "--prior-spread": [*options.prior_spread],
        "--prior-effect": [*options.prior_effect],
        "--correlate": [name for name in options.correlate if name != ALL],
    }
    for flag, names in named.items():
        for name in names:
            if name not in known:
                raise unknown("pooled parameter", name, known, f"for {flag}")
    if options.correlate and not any(each.correlated for each in priors):
        raise InputError("--correlate needs two or more parameters of one model, as in --correlate a_fast,b_fast.")
