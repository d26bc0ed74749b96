"""Could drift alone make a person's responses follow a curve? It needs no model of learning.

The responses are regressed on the curve and a constant, with residuals that are white noise plus a state that wanders.
How fast it wanders and how soon it returns are unknown, so the answer is averaged over those by their likelihood.
"""

from functools import cache
from itertools import product

import numpy as np
import scipy

from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.engine.kernels.assembly import WIDEST
from motoradapt.engine.kernels.emit import Carried, IfBlank, Kernel, emit
from motoradapt.engine.kernels.jit import entry_point
from motoradapt.engine.kernels.points import run_on_points
from motoradapt.models.expression import as_expr, symbol, where

_DRIFTS = np.array(list(product((1.0, 0.97, 0.9, 0.7), np.geomspace(0.001, 30, 12))))
"""Each one's retention, and its variance per trial over that of the white noise."""
_STILL = _DRIFTS.sum(axis=1).argmin()
"""The one that is next to no drift."""
_LEARNERS = np.array([(0.99, 0.01), (0.98, 0.04), (0.95, 0.1), (0.9, 0.3), (0.6, 0.3)])
"""The retentions and learning rates of single-state learners, from the slowest that people are to the fastest."""
_EXACT = 1e-12
_HUGE = 1e100


def typical_curves(drive: Floats, is_normal: Bools, first_row: Ints, are_cycles: bool = False) -> Floats:
    """`[row, learner]`: what ordinary learners would do on these schedules.

    The mean of a cycle may hold much of what is learned in it, so for cycles each learner also comes half a step ahead.
    """
    curves = np.zeros((len(drive), len(_LEARNERS)))
    _learn(np.array(drive), is_normal.astype(np.float64), first_row, _LEARNERS, curves)
    if not are_cycles:
        return curves
    following = _LEARNERS[:, 0] * curves + _LEARNERS[:, 1] * (drive[:, None] - is_normal[:, None] * curves)
    return np.hstack([curves, (curves + following) / 2])


def evidence_for(curves: Floats, responses: Floats, first_row: Ints) -> tuple[Floats, Floats]:
    """`[person, curve]`: −2 log of the chance that the responses do not rise with a curve, and their SD about it."""
    series = np.column_stack([responses, curves])
    handed_on = run_on_points(_whitened_products(series.shape[1]), series, first_row, _DRIFTS)
    volume, overflows, count, ones = (handed_on[..., i : i + 1] for i in range(4))
    with_one, with_response, with_itself = np.split(handed_on[..., 4 : 4 + 3 * series.shape[1]], 3, axis=-1)
    log_variances, degrees = np.log(volume) + overflows * np.log(_HUGE), count - 2
    with np.errstate(all="ignore"):
        squares = with_itself - with_one**2 / ones
        total, spread = squares[..., :1], squares[..., 1:]
        shared = (with_response - with_one[..., :1] * with_one / ones)[..., 1:]
        residual = np.maximum(total - shared**2 / spread, _EXACT * total)
        log_weight = -0.5 * (degrees * np.log(residual) + log_variances + np.log(ones * spread))
        log_chance = scipy.special.log_ndtr(-shared / np.sqrt(spread * residual / degrees))
        evidence = 2 * (_log_of_sum(log_weight) - _log_of_sum(log_weight + log_chance))
        scatter = np.sqrt((np.fmin(residual, total) / degrees)[:, _STILL])
    is_flat = ~(spread > _EXACT * with_itself[..., 1:]).all(axis=1)
    return np.where(is_flat | np.isnan(evidence), 0.0, evidence), scatter


def _log_of_sum(logs: Floats) -> Floats:
    """Over the drifts. SciPy's `logsumexp` would take as long as the filter."""
    largest = logs.max(axis=1)
    return np.asarray(largest + np.log(np.exp(logs - largest[:, None]).sum(axis=1)))


@entry_point
def _learn(drive: Floats, is_normal: Floats, first_row: Ints, learners: Floats, curves: Floats) -> None:
    for person in range(len(first_row) - 1):
        for t in range(first_row[person], first_row[person + 1] - 1):
            for j in range(len(learners)):
                error = drive[t] - is_normal[t] * curves[t, j]
                curves[t + 1, j] = learners[j, 0] * curves[t, j] + learners[j, 1] * error


@cache
def _whitened_products(n_series: int) -> Kernel:
    """Run a constant and each series through a drift's Kalman filter, and sum the products of their innovations.

    It hands on the product of the variances, how often that was divided by `_HUGE`, the count of responses and the
    constant's own sum. Then come the series' sums with the constant, with the first series and with themselves.
    """
    settings, series = ([symbol(kind, str(j)) for j in range(n)] for kind, n in (("setting", 2), ("input", n_series)))
    (retention, drift), states = settings, [symbol("state", str(j)) for j in range(1 + n_series)]
    variance, volume, zero = symbol("state", "variance"), symbol("state", "volume"), as_expr(0)

    def step(scored: int) -> list[Carried]:
        precision, grown = scored / (1 + variance), volume * (1 + scored * variance)
        one, *others = innovations = [value - state for value, state in zip([1, *series], states, strict=True)]
        pairs = [(one, one), *product([one, others[0]], others), *zip(others, others, strict=True)]
        terms = [grown > _HUGE, scored, *(left * (right * precision) for left, right in pairs)]
        carried = [Carried(volume.value, as_expr(1), where(terms[0], grown * (1 / _HUGE), grown))]
        for i, term in enumerate(terms):
            carried.append(Carried((total := symbol("sum", str(i))).value, zero, total + term))
        for state, own in zip(states, innovations, strict=True):
            carried.append(Carried(state.value, zero, retention * (state + variance * (own * precision))))
        return [*carried, Carried(variance.value, drift, retention**2 * variance * (1 - variance * precision) + drift)]

    inputs = [own.value for own in series]
    return emit([own.value for own in settings], inputs, step(1), None, WIDEST, IfBlank(inputs[0], step(0), []))
