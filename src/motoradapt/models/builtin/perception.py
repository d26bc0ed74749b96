"""Models in which people correct where they perceive their hand to be. The cursor is at −e from the target."""

from dataclasses import replace

import numpy as np

from motoradapt.models.arguments import Named, Trial
from motoradapt.models.builtin.rates import only_state
from motoradapt.models.declaration import Model, State
from motoradapt.models.expression import Expr
from motoradapt.models.parameters import Parameter, learning_rate, retention

_POSITIVE = (1e-6, np.inf)


def _pea_update(x: Named, e: Expr, p: Named, trial: Trial) -> dict[str, object]:
    vision = (trial.feedback != "none") / (p.sigma_v + p.sigma_v_slope * abs(e)) ** 2
    proprioception, prediction = 1 / p.sigma_p**2, 1 / p.sigma_u**2
    perceived = (proprioception * x.movement - vision * e) / (prediction + proprioception + vision)
    return {"state": p.a * x.state - p.b * perceived}


pea = Model(
    "pea",
    states=["state"],
    parameters=[
        retention("a", default=0.974, start=(0.7, 0.9995)),
        learning_rate("b", "share of the perceived error that is corrected", 0.208, (0.03, 1)),
        Parameter("sigma_p", "SD of proprioception, in degrees", _POSITIVE, (2, 40), 11.119, "log"),
        Parameter("sigma_u", "SD of the prediction of hitting the target", _POSITIVE, (1, 20), 5.048, "log"),
        Parameter("sigma_v", "SD of vision at the target", _POSITIVE, (0.5, 5), 1.853, "log", fixed=True),
        Parameter("sigma_v_slope", "its growth per degree", (0, np.inf), (0.05, 1), 0.309, "log", fixed=True),
    ],
    output=only_state,
    update=_pea_update,
    description="People correct the hand's position as they infer it. Vision counts for less far from the target.",
    source="Zhang, Wang, Zhang, Nie and Wei 2024",
    in_degrees=["perturbation"],
)


def _shift(x: Named, p: Named, trial: Trial) -> object:
    drawn = np.clip(-p.eta * (p.w_v * x.error + p.w_p * x.movement), -p.cap, p.cap)
    return np.where(trial.feedback == "none", p.decay * x.shift, drawn)


def _felt(x: Named, p: Named, trial: Trial) -> object:
    return p.w_p * x.movement + _shift(x, p, trial)


def _premo_update(x: Named, e: Expr, p: Named, trial: Trial) -> dict[str, object]:
    return {"state": p.a * x.state - p.b * _felt(x, p, trial), "shift": _shift(x, p, trial)}


def _premo_rest(x: Named, length: Expr, p: Named, trial: Trial) -> dict[str, object]:
    return {"state": p.a**length * x.state, "shift": p.decay**length * x.shift}


premo = Model(
    "premo",
    states=["state", State("shift", auxiliary=True)],
    parameters=[
        learning_rate("b", "share of the felt error that is corrected", 0.3774, (0.05, 1)),
        Parameter("w_p", "weight of proprioception against the prediction", (0, 1), (0.03, 0.9), 0.1424, "log"),
        Parameter("w_v", "weight of vision against the prediction", (0, 1), (0.1, 1), 0.4361, "log"),
        Parameter("eta", "share of the gap between the senses that shifts the felt hand", (0, 1), (0.1, 0.95), 0.7238),
        Parameter("cap", "the largest shift", (0, np.inf), (0.01, 0.5), 2.0756, "log", "movement"),
        Parameter("decay", "share of the shift that a trial without feedback keeps", (0, 1), (0, 0.95), 0),
        Parameter("a", "retention", (0, 1), (0.9, 0.9999), 1, "near-one", fixed=True),
    ],
    output=only_state,
    update=_premo_update,
    rest=_premo_rest,
    outputs={"felt": _felt},
    description="The cursor draws the felt hand toward it, up to a cap, and people bring the felt hand to the target.",
    source="Tsay, Kim, Haith and Ivry 2022",
    in_degrees=["cap"],
    identified_by={"felt": ["b", "w_p", "w_v", "cap"]},
)


def _piece_update(x: Named, e: Expr, p: Named, trial: Trial) -> dict[str, object]:
    vision, weight = (1.179 + 0.384 * abs(e)) ** 2, p.sd_output**2 / (p.sd_output**2 + p.sigma_comb**2)
    unperturbed = weight * p.sigma_comb**2 + vision
    perturbed = unperturbed + p.sigma_pert**2
    # The likelihood that nothing was done to the cursor, over that of a perturbation.
    odds = np.sqrt(perturbed / unperturbed) * np.exp(
        0.5 * (e + weight * x.movement) ** 2 * (1 / perturbed - 1 / unperturbed)
    )
    correction = (e + x.movement) * p.sigma_pert**2 / (p.sigma_pert**2 + vision) / (1 + odds)
    return {"state": p.a * x.state + (trial.feedback != "none") * correction, "drift": p.a_drift * x.drift}


def _with_drift(x: Named, p: Named, trial: Trial) -> object:
    return x.state + x.drift


# Real hands drift. Other models hold that in the noise of their state, but this one's lasts a single trial. Without a
# drift of its own, it would lose any comparison for a reason that has nothing to do with learning.
_CORRECTION = State("state", own_noise=True)
piece = Model(
    "piece",
    states=[_CORRECTION, "drift"],
    parameters=[
        Parameter("sigma_pert", "SD of the perturbations that one expects", (0.01, 180), (1, 20), 5.68, "log"),
        Parameter("sigma_comb", "SD of the felt and predicted hand", (0.2, np.inf), (0.2, 10), 0.2, "log"),
        Parameter("a", "retention", (0, 1), (0.05, 0.95), 0, fixed=True),
        Parameter("a_drift", "retention of the drift", (0, 1), (0.8, 0.999), 0.97, "near-one", fixed=True),
        replace(_CORRECTION.noise, fixed=True),
    ],
    output=_with_drift,
    update=_piece_update,
    description="People correct what they infer was done to the cursor, and leave their own motor error alone.",
    source="Kim and others 2025",
    in_degrees=["perturbation"],
)
