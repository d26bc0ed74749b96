"""Later models with more states, or with a sensitivity that depends on the error."""

from functools import cache
from itertools import accumulate, pairwise
from operator import mul
from typing import Any

import numpy as np

from motoradapt.models.arguments import Named, Trial
from motoradapt.models.builtin.rates import (
    FAST_THEN_SLOW,
    ONE_RATE,
    TWO_RATES,
    only_state,
    single_state,
    two_rate,
)
from motoradapt.models.declaration import Model, Nested, State, ordering
from motoradapt.models.expression import Expr
from motoradapt.models.parameters import Parameter, learning_rate, retention

MOST_RATES = 8


@cache
def multi_rate(count: int = 3) -> Model:
    """`count` processes, numbered from the fastest."""
    numbers = range(1, count + 1)
    parameters = []
    for i in numbers:
        slowness = (i - 1) / (count - 1)
        forgetting, learning = 0.4 * 0.005**slowness, 0.2 * 0.05**slowness
        parameters += [
            retention(f"a_{i}", f"retention of process {i}", 1 - forgetting, (1 - forgetting**0.3, 1 - forgetting / 8)),
            learning_rate(f"b_{i}", f"learning rate of process {i}", learning, (learning / 6, learning**0.4)),
        ]

    def output(x: Named, p: Named, trial: Trial) -> object:
        return sum(x[f"state_{i}"] for i in numbers)

    def update(x: Named, e: Expr, p: Named, trial: Trial) -> dict[str, object]:
        return {f"state_{i}": p[f"a_{i}"] * x[f"state_{i}"] + p[f"b_{i}"] * e for i in numbers}

    if count > 3:
        contains = [Nested(multi_rate(count - 1), {f"a_{count}": f"a_{count - 1}", f"b_{count}": 0.0})]
    else:
        slower = {f"a_{i}": "a_slow" for i in numbers} | {f"b_{i}": 0.0 for i in numbers}
        contains = [Nested(two_rate, slower | {"a_1": "a_fast", "b_1": "b_fast", "b_2": "b_slow"})]
    return Model(
        "multi-rate" if count == 3 else f"multi-rate-{count}",
        [f"state_{i}" for i in numbers],
        parameters,
        output,
        update,
        [c for i, j in pairwise(numbers) for c in (ordering(f"a_{i}", f"a_{j}"), ordering(f"b_{j}", f"b_{i}"))],
        contains=contains,
        description=f"{count} processes, ordered from fast to slow. multi-rate-N has N, from 2 to {MOST_RATES}.",
        source="An extension of Smith, Ghazizadeh and Shadmehr 2006",
    )


def _cued_output(x: Named, p: Named, trial: Trial) -> object:
    return x.fast + np.sum(trial.at("context") * x.slow)


def _contexts_update(x: Named, e: Expr, p: Named, trial: Trial) -> dict[str, object]:
    return {"fast": p.a_fast * x.fast + p.b_fast * e, "slow": p.a_slow * x.slow + trial.at("context") * p.b_slow * e}


contexts = Model(
    "contexts",
    states=["fast", State("slow", per="context")],
    parameters=TWO_RATES,
    output=_cued_output,
    update=_contexts_update,
    constraints=FAST_THEN_SLOW,
    description="One fast process, and a slow one per context. Only the cued one is expressed and learns.",
    source="Lee and Schweighofer 2009",
)


def _saturating_update(x: Named, e: Expr, p: Named, trial: Trial) -> dict[str, object]:
    return {"state": p.a * x.state + np.clip(p.b * e, -p.cap, p.cap)}


saturating = Model(
    "saturating",
    states=["state"],
    parameters=[
        retention("a", default=0.97),
        learning_rate("b", "learning rate for small errors", 0.15, (0.03, 1)),
        Parameter("cap", "the most that one trial can teach", (0, np.inf), (0.005, 0.4), 0.8, "log", "movement"),
    ],
    output=only_state,
    update=_saturating_update,
    contains=[Nested(single_state, {"cap": 1e12})],
    description="Corrections grow with the error only up to a cap. Unlike in the paper, so does the asymptote.",
    source="Kim, Morehead, Parvin, Moazzezi and Ivry 2018",
    in_degrees=["cap"],
)


def _relevance_update(x: Named, e: Expr, p: Named, trial: Trial) -> dict[str, object]:
    own = np.exp(-0.5 * (e / p.error_width) ** 2)
    return {"state": p.a * x.state + p.b * e * own / (p.doubt + (1 - p.doubt) * own)}


relevance = Model(
    "relevance",
    states=["state"],
    parameters=[
        retention("a", default=0.97),
        learning_rate("b", "learning rate for small errors", 0.2, (0.03, 1)),
        Parameter("error_width", "SD of the errors one expects to cause", (0, np.inf), (0.2, 3), 15, "log", "movement"),
        Parameter("doubt", "chance that even no error is someone else's doing", (0.001, 1), (0.02, 1), 0.3, "log"),
    ],
    output=only_state,
    update=_relevance_update,
    contains=[Nested(single_state, {"error_width": 1e12, "doubt": 0.5})],
    description="Large errors teach less, because they are probably not one's own.",
    source="Wei and Körding 2009",
    in_degrees=["error_width"],
)

ERROR_BASES = np.arange(-6.0, 7.0)
"""Centres, in multiples of `error_width`."""


def _even_sensitivity(p: Named, trial: Trial) -> dict[str, object]:
    return {"weight": p.b}


def _bases(size: Expr) -> Any:
    """Gaussians scaled to sum to 1, so that the outermost serve all larger errors."""
    # Each is exp(−centre² / 2) times a power of exp(size). Counted from the nearer end, none overflows.
    factors: list[Any] = [1.0, *[np.exp(-abs(size))] * (len(ERROR_BASES) - 1)]
    powers = np.stack([*accumulate(factors, mul)])
    heights = np.exp(-(ERROR_BASES**2) / 2) * np.where(size < 0, powers, powers[::-1])
    return heights * (1 / np.sum(heights))


def _memory_update(x: Named, e: Expr, p: Named, trial: Trial) -> dict[str, object]:
    bases = _bases(e / p.error_width)
    return {
        "state": p.a * x.state + np.sum(x.weight * bases) * e,
        "weight": x.weight + p.beta * np.sign(e) * x.pending,
        "pending": bases * (np.sign(e) / np.sum(bases**2)),  # kept for the next trial
    }


memory_of_errors = Model(
    "memory-of-errors",
    states=["state", *(State(name, shape=len(ERROR_BASES), auxiliary=True) for name in ("weight", "pending"))],
    parameters=[
        ONE_RATE[0],
        learning_rate("b", "sensitivity to errors at the start", 0.03),
        learning_rate("beta", "change in sensitivity when an error repeats or reverses", 0.002, (0.0002, 0.03)),
        Parameter("error_width", "SD and spacing of the error bases", (0, np.inf), (0.25, 1.5), 12, "log", "movement"),
    ],
    output=only_state,
    update=_memory_update,
    initial=_even_sensitivity,
    contains=[Nested(single_state, {"beta": 0.0, "error_width": 1e12})],
    description="Sensitivity to an error grows when that error persists, and shrinks when it reverses.",
    source="Herzfeld, Vaswani, Marko and Shadmehr 2014",
    in_degrees=["error_width"],
)
