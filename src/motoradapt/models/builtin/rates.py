"""The linear models of one or two states."""

from dataclasses import replace
from typing import Any

from motoradapt.models.arguments import Named, Trial
from motoradapt.models.declaration import Model, Nested, ordering
from motoradapt.models.expression import Expr
from motoradapt.models.parameters import learning_rate, retention

THESIS = "Ghazizadeh 2005"
ZARAHN = "Zarahn, Weston, Liang, Mazzoni and Krakauer 2008"
HALF_THE_VARIANCE = (0.5**0.5, "sd_state")
"""Two states that sum to one must each carry this much of its noise."""
TYPICAL_RATES = {
    "a": (0.9, 0.99),
    "b": (0.1, 0.3),
    "a_fast": (0.55, 0.85),
    "b_fast": (0.12, 0.4),
    "a_slow": (0.99, 0.999),
    "b_slow": (0.02, 0.08),
}
"""Of people adapting to a rotated cursor. The models' defaults are those of one force-field study, with no spread."""


def only_state(x: Named, p: Named, trial: Trial) -> object:
    return x.state


def fast_plus_slow(x: Named, p: Named, trial: Trial) -> object:
    return x.fast + x.slow


def _single_state_update(x: Named, e: Expr, p: Named, trial: Trial) -> dict[str, object]:
    return {"state": p.a * x.state + p.b * e}


def _two_rate_update(x: Named, e: Expr, p: Named, trial: Trial) -> dict[str, object]:
    return {"fast": p.a_fast * x.fast + p.b_fast * e, "slow": p.a_slow * x.slow + p.b_slow * e}


ONE_RATE = (retention("a", default=0.99), learning_rate("b", default=0.013))
TWO_RATES = (
    retention("a_fast", "retention of the fast process", 0.92, (0.05, 0.99)),
    learning_rate("b_fast", "learning rate of the fast process", 0.03, (0.03, 1.0)),
    retention("a_slow", "retention of the slow process", 0.996, (0.8, 0.9995)),
    learning_rate("b_slow", "learning rate of the slow process", 0.004, (0.002, 0.3)),
)
FAST_THEN_SLOW = (ordering("a_fast", "a_slow"), ordering("b_slow", "b_fast"))
AS_ONE_RATE: dict[str, Any] = {
    "a_fast": "a",
    "a_slow": "a",
    "b_fast": (0.5, "b"),
    "b_slow": (0.5, "b"),
    "sd_state": HALF_THE_VARIANCE,
}
_AS_FAST_ALONE: dict[str, Any] = {"a_fast": "a", "b_fast": "b", "a_slow": 1.0, "b_slow": 0.0}
"""From here a climb finds a faint slow process, which it cannot see from two equal ones."""

single_state = Model(
    "single-state",
    states=["state"],
    parameters=ONE_RATE,
    output=only_state,
    update=_single_state_update,
    description="One memory that keeps a share of itself and learns a share of each error.",
    source=f"{THESIS}, equation 1.8",
)
two_rate = Model(
    "two-rate",
    states=["fast", "slow"],
    parameters=TWO_RATES,
    output=fast_plus_slow,
    update=_two_rate_update,
    constraints=FAST_THEN_SLOW,
    contains=[Nested(single_state, AS_ONE_RATE), Nested(single_state, _AS_FAST_ALONE)],
    description="A process that learns and forgets quickly, beside one that does both slowly.",
    source=f"{THESIS}, equation 2.2; Smith, Ghazizadeh and Shadmehr 2006",
)


def varying_by_phase(model: Model, name: str) -> Model:
    """The model with every retention and learning rate taking one value per phase."""
    rates = [name for name in model.parameters_for({}) if name.split("_")[0] in ("a", "b")]
    description = f"{model.name} with its own rates in each phase. The states carry over."
    return replace(model, name=name, vary=dict.fromkeys(rates, "phase"), description=description, source=ZARAHN)


single_state_vp = varying_by_phase(single_state, "single-state-vp")
two_rate_vp = varying_by_phase(two_rate, "two-rate-vp")
