"""People who run a Kalman filter of their own, over disturbances of many timescales.

`belief` is what the person thinks each disturbance is, and `doubt` is their covariance of it (a released name).
"""

from typing import Any

import numpy as np

from motoradapt.models.arguments import Named, Trial
from motoradapt.models.declaration import Model, Nested, State
from motoradapt.models.expression import Expr, where
from motoradapt.models.parameters import Parameter

TIMESCALES = 2.0 * 5.0 ** np.arange(6)
"""In trials. The paper has 30, up to 333,333; these cover an experiment, and keep the filter small."""
_KEPT = 1 - 1 / TIMESCALES
_BOTH_KEPT = np.outer(_KEPT, _KEPT)
_DRIFT = np.diag(1 / TIMESCALES)
_STATES = [State("belief", shape=len(TIMESCALES)), State("doubt", shape=_DRIFT.shape, auxiliary=True)]
_VOLATILITY = Parameter(
    "volatility",
    "variance of the disturbances, against that of sensory noise",
    (1e-5, 100),
    (0.001, 1),
    0.01,
    "log",
)


def _settled_poles(volatility: Any) -> list[Any]:
    """The poles of the settled filter: the zeros of the spectrum of what the person sees.

    In u = z + 1/z - 2 that spectrum is 1 + Σ weight / (corner - u), with one zero above each corner.
    Bisection brings each close, and Newton's method makes it exact.
    """
    corners, weights = (1 - _KEPT) ** 2 / _KEPT, volatility / (TIMESCALES * _KEPT)
    poles = []
    for i, corner in enumerate(corners):
        gaps = corners - corner
        low, high = 1e-12 * corner, gaps[i - 1] if i else 2 * np.sum(weights)
        for _ in range(11):
            above = np.sqrt(low * high)
            is_past = np.sum(weights / (gaps - above)) > -1
            low, high = np.where(is_past, low, above), np.where(is_past, above, high)
        for _ in range(5):
            terms = weights / (gaps - above)
            above = above - (1 + np.sum(terms)) / np.sum(terms / (gaps - above))
        u = corner + above
        poles.append(1 / (1 + u / 2 + np.sqrt(u + u * u / 4)))
    return poles


def settled_covariance(volatility: Any) -> Any:
    """The covariance after a lifetime of feedback, in units of the sensory variance."""
    poles = _settled_poles(volatility)
    gain, surprise = 1 / np.prod(_KEPT[:, None] - _KEPT + np.eye(len(_KEPT)), axis=1), np.prod(_KEPT)
    for pole in poles:
        gain, surprise = gain * (_KEPT - pole), surprise / pole
    return (volatility * _DRIFT - np.outer(gain, gain) * surprise) / (1 - _BOTH_KEPT)


def _total_belief(x: Named, p: Named, trial: Trial) -> object:
    return np.sum(x.belief)


def _kalman_step(x: Named, e: Expr, seen: Any, disturbance: Any, sensory: Any) -> dict[str, object]:
    shared = np.sum(x.doubt, axis=1)
    gain = shared * (seen / (np.sum(shared) + sensory))
    covariance = _BOTH_KEPT * (x.doubt - np.outer(gain, shared)) + disturbance * _DRIFT
    return {"belief": _KEPT * (x.belief + gain * e), "doubt": covariance}


def _wait(x: Named, length: Expr, disturbance: Any) -> dict[str, object]:
    kept = _KEPT**length
    fading = np.outer(kept, kept)
    return {
        "belief": kept * x.belief,
        "doubt": fading * x.doubt + (1 - fading) * disturbance * _DRIFT / (1 - _BOTH_KEPT),
    }


def _fixed_update(x: Named, e: Expr, p: Named, trial: Trial) -> dict[str, object]:
    return _kalman_step(x, e, trial.feedback != "none", p.volatility, 1)


bayesian_learner = Model(
    "bayesian-learner",
    states=_STATES,
    parameters=[_VOLATILITY],
    output=_total_belief,
    update=_fixed_update,
    initial=lambda p, trial: {"doubt": settled_covariance(p.volatility)},
    rest=lambda x, length, p, trial: _wait(x, length, p.volatility),
    description="The person estimates disturbances of six timescales with a Kalman filter.",
    source="Körding, Tenenbaum and Shadmehr 2007",
)


def _adaptive_initial(p: Named, trial: Trial) -> dict[str, object]:
    sensory = p.sensory_noise**2
    return {
        "doubt": sensory * settled_covariance(p.volatility),
        "disturbance": sensory * p.volatility,
        "sensory": sensory,
    }


def _adaptive_update(x: Named, e: Expr, p: Named, trial: Trial) -> dict[str, object]:
    # A well-tuned filter's errors are uncorrelated. Errors that agree mean that the world moves more than
    # was thought, and the part of an error that does not repeat measures sensory noise.
    seen, square = trial.feedback != "none", e**2
    product, mean_square = e * x.last_error, (square + x.last_square) / 2
    agreement = product / (x.sensory + mean_square)
    return _kalman_step(x, e, seen, x.disturbance, x.sensory) | {
        "disturbance": x.disturbance * np.exp(p.volatility_rate * agreement),
        "sensory": x.sensory + seen * p.sensory_rate * (mean_square - product - x.sensory),
        "last_error": where(seen, e, x.last_error),
        "last_square": where(seen, square, x.last_square),
    }


def _adaptive_rest(x: Named, length: Expr, p: Named, trial: Trial) -> dict[str, object]:
    return _wait(x, length, x.disturbance) | {name: x[name] for name in _ESTIMATES}


_ESTIMATES = ("disturbance", "sensory", "last_error", "last_square")
adaptive_bayesian_learner = Model(
    "adaptive-bayesian-learner",
    states=[*_STATES, *(State(name, auxiliary=True) for name in _ESTIMATES)],
    parameters=[
        _VOLATILITY,
        Parameter("volatility_rate", "how fast the disturbance variance is revised", (0, 2), (0.01, 0.6), 0.1, "log"),
        Parameter(
            "sensory_noise", "SD of sensory noise, as first assumed", (0, np.inf), (0.05, 1), 5, "log", "movement"
        ),
        Parameter("sensory_rate", "how fast the sensory variance is revised", (0, 0.5), (0.0005, 0.05), 0.001, "log"),
    ],
    output=_total_belief,
    update=_adaptive_update,
    initial=_adaptive_initial,
    rest=_adaptive_rest,
    contains=[Nested(bayesian_learner, {"volatility_rate": 0.0, "sensory_rate": 0.0, "sensory_noise": 1.0})],
    description="bayesian-learner, revising both of its noise variances from its own errors.",
    source="Our formulation of the question that ends Zarahn and colleagues 2008",
    in_degrees=["sensory_noise"],
)
