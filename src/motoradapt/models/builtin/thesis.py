"""The thesis's other models of one target: mean trackers, gain-specific, sequential and interlimb."""

import numpy as np

from motoradapt.models.arguments import Named, Trial
from motoradapt.models.builtin.rates import FAST_THEN_SLOW, ONE_RATE, THESIS, TWO_RATES, fast_plus_slow, only_state
from motoradapt.models.declaration import Model, Nested, State
from motoradapt.models.expression import Expr, as_expr
from motoradapt.models.parameters import Parameter, learning_rate, retention


def _global_mean_update(x: Named, e: Expr, p: Named, trial: Trial) -> dict[str, object]:
    return {"state": x.state + e / (x.count + 1), "count": x.count + (trial.feedback != "none")}


def _local_mean_update(x: Named, e: Expr, p: Named, trial: Trial) -> dict[str, object]:
    return {"state": x.state + (1 - p.alpha) * e}


global_mean = Model(
    "global-mean",
    states=["state", State("count", auxiliary=True)],
    parameters=[],
    output=only_state,
    update=_global_mean_update,
    description="The mean of every perturbation seen so far.",
    source=f"{THESIS}, equation 1.3",
)
local_mean = Model(
    "local-mean",
    states=["state"],
    parameters=[retention("alpha", "weight of the past against the newest trial", 0.8, (0.1, 0.995))],
    output=only_state,
    update=_local_mean_update,
    description="A mean that weighs recent perturbations more, and never forgets otherwise.",
    source=f"{THESIS}, equation 1.5",
)


def _up_plus_down(x: Named, p: Named, trial: Trial) -> object:
    return x.up + x.down


def _symmetric_update(x: Named, e: Expr, p: Named, trial: Trial) -> dict[str, object]:
    return {"up": np.maximum(0, p.a * x.up + p.b * e), "down": np.minimum(0, p.a * x.down + p.b * e)}


def _asymmetric_update(x: Named, e: Expr, p: Named, trial: Trial) -> dict[str, object]:
    return {
        "up": np.maximum(0, p.a_up * x.up + p.b_up * e),
        "down": np.minimum(0, p.a_down * x.down + p.b_down * e),
    }


gain_specific = Model(
    "gain-specific",
    states=["up", "down"],
    parameters=ONE_RATE,
    output=_up_plus_down,
    update=_symmetric_update,
    description="One process that can only push up and one that can only push down, with the same rates.",
    source=f"{THESIS}, equation 2.1, after Kojima, Iwamoto and Yoshida 2004",
)
gain_specific_asymmetric = Model(
    "gain-specific-asymmetric",
    states=["up", "down"],
    parameters=[
        retention("a_up", "retention of the upward process", 0.996),
        learning_rate("b_up", "learning rate of the upward process", 0.013),
        retention("a_down", "retention of the downward process", 0.98),
        learning_rate("b_down", "learning rate of the downward process", 0.013),
    ],
    output=_up_plus_down,
    update=_asymmetric_update,
    contains=[Nested(gain_specific, {"a_up": "a", "a_down": "a", "b_up": "b", "b_down": "b"})],
    description="gain-specific, with its own rates for each direction.",
    source=gain_specific.source,
)


def _sequential_update(x: Named, e: Expr, p: Named, trial: Trial) -> dict[str, object]:
    return {
        "fast": x.fast + p.k_fast * (x.slow - x.fast) + p.d * e,
        "slow": p.c * x.slow + p.k_slow * (x.fast - x.slow),
    }


def _sequential_rest(x: Named, length: Expr, p: Named, trial: Trial) -> dict[str, object]:
    """A power of the error-free step, by Sylvester's formula for a matrix with two eigenvalues."""
    keep_fast, keep_slow = 1 - p.k_fast, p.c - p.k_slow
    half_gap = np.sqrt((keep_fast - keep_slow) ** 2 / 4 + p.k_fast * p.k_slow + 1e-16)
    low, high = (keep_fast + keep_slow) / 2 - half_gap, (keep_fast + keep_slow) / 2 + half_gap
    slope = (high**length - low**length) / (high - low)
    stepped = _sequential_update(x, as_expr(0), p, trial)
    return {name: slope * stepped[name] + (high**length - slope * high) * x[name] for name in stepped}


two_rate_sequential = Model(
    "two-rate-sequential",
    states=["fast", "slow"],
    parameters=[
        # The defaults are two-rate's, converted by `theory.to_sequential`, so that equal models show equal effects.
        learning_rate("k_fast", "rate at which the fast process fades toward the slow one", 0.075408, (0.02, 0.9)),
        learning_rate("d", "learning rate of the fast process", 0.034, (0.03, 1)),
        retention("c", "retention of the slow process", 0.995756, (0.7, 0.9995)),
        learning_rate("k_slow", "rate at which the slow process learns from the fast one", 0.004349, (0.001, 0.3)),
    ],
    output=fast_plus_slow,
    update=_sequential_update,
    rest=_sequential_rest,
    description="The fast process learns from errors, and the slow one from the fast.",
    source=f"{THESIS}, equation 2.13",
)


def _moving_hand(x: Named, p: Named, trial: Trial) -> object:
    return np.sum(trial.at("hand") * (x.fast + x.slow))


def _interlimb_update(x: Named, e: Expr, p: Named, trial: Trial) -> dict[str, object]:
    moving = trial.at("hand")
    return {
        "fast": p.a_fast * x.fast + np.where(moving, 1, p.transfer_fast) * p.b_fast * e,
        "slow": p.a_slow * x.slow + np.where(moving, 1, p.transfer_slow) * p.b_slow * e,
    }


two_rate_interlimb = Model(
    "two-rate-interlimb",
    states=[State("fast", per="hand"), State("slow", per="hand")],
    parameters=[
        *TWO_RATES,
        Parameter("transfer_fast", "share of fast learning that reaches the resting hand", (-1, 1), (0, 1), 0.7),
        Parameter("transfer_slow", "share of slow learning that reaches the resting hand", (-1, 1), (0, 1), 0.0),
    ],
    output=_moving_hand,
    update=_interlimb_update,
    constraints=FAST_THEN_SLOW,
    description="two-rate for each hand, with some transfer between the hands.",
    source=f"{THESIS}, section 3.1",
)
