"""The four models as Zarahn and colleagues fitted them."""

from collections.abc import Callable
from dataclasses import replace
from math import sqrt
from typing import cast

from motoradapt.models.arguments import Named, Trial
from motoradapt.models.builtin.rates import AS_ONE_RATE, ZARAHN, single_state, two_rate, varying_by_phase
from motoradapt.models.declaration import COMMON, Model, Nested, ordering
from motoradapt.models.expression import Expr
from motoradapt.models.parameters import Parameter

_SHARED = [
    Parameter("bias_state", "drive added to every state on every trial", (-30, 30), (-0.3, 0.3), 0),
    Parameter("sd_initial", "spread of the first state", (1, sqrt(200)), (0.2, 1), 1, "log", "noise"),
    replace(COMMON["bias"], fixed=True),
    replace(COMMON["sd_state"], bounds=(sqrt(0.1), sqrt(200)), default=sqrt(0.1)),
    replace(COMMON["sd_output"], bounds=(1, sqrt(200)), default=1),
]


def _steady_single(p: Named, trial: Trial) -> dict[str, object]:
    return {"state": p.bias_state / (1 - p.a + p.b)}


def _steady_pair(p: Named, trial: Trial) -> dict[str, object]:
    fast, slow = 1 - p.a_fast + p.b_fast, 1 - p.a_slow + p.b_slow
    share = p.bias_state / (fast * slow - p.b_fast * p.b_slow)
    return {"fast": share * (slow - p.b_fast), "slow": share * (fast - p.b_slow)}


def _in_protocol(model: Model, initial: Callable[[Named, Trial], dict[str, object]], contains: list[Nested]) -> Model:
    def update(x: Named, e: Expr, p: Named, trial: Trial) -> dict[str, object]:
        return {
            name: value + p.bias_state for name, value in cast(dict[str, Expr], model.update(x, e, p, trial)).items()
        }

    rates = [p for name, p in model.parameters_for({}).items() if name not in COMMON]
    retentions = [p.name for p in rates if p.name[0] == "a"]
    return replace(
        model,
        parameters=[replace(p, bounds=(0, 1.1 if p.name in retentions else 0.8)) for p in rates] + _SHARED,
        update=update,
        constraints=[ordering(f"b{a[1:]}", a, gap=0.001) for a in retentions],
        initial=initial,
        initial_sd=lambda p: p.sd_initial,
        contains=contains,
        source=ZARAHN,
        in_degrees=["sd_initial", "sd_state", "sd_output"],
    )


_one = _in_protocol(single_state, _steady_single, [])
_halved = {"bias_state": (0.5, "bias_state"), "sd_initial": (0.5**0.5, "sd_initial")}
_two = _in_protocol(two_rate, _steady_pair, [Nested(_one, AS_ONE_RATE | _halved)])
ZARAHN_MODELS = {
    model.name: model
    for model in (_one, _two, varying_by_phase(_one, "single-state-vp"), varying_by_phase(_two, "two-rate-vp"))
}
