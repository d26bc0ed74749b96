"""Learning that spreads over target directions, which are in degrees."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from motoradapt.base.angles import wrapped
from motoradapt.models.arguments import Named, Trial
from motoradapt.models.builtin.rates import AS_ONE_RATE, FAST_THEN_SLOW, ONE_RATE, THESIS, TWO_RATES
from motoradapt.models.declaration import Constraint, Model, Nested, State
from motoradapt.models.expression import Expr
from motoradapt.models.keys import Levels, level_name
from motoradapt.models.parameters import Parameter

BASIS_CENTRES = np.arange(0.0, 360.0, 15.0)


def _distance(a: Any, b: Any) -> Any:
    return abs(wrapped(a - b))


def _gaussian_parameters(levels: Levels, suffix: str) -> list[Parameter]:
    floor = Parameter(f"floor{suffix}", "share of learning that reaches the farthest targets", (-1, 1), (0, 0.4), 0)
    width = Parameter(f"width{suffix}", "SD of the generalization curve, in degrees", (1, 360), (10, 90), 30, "log")
    return [width, floor]


def _gaussian(p: Named, trial: Trial, suffix: str) -> Any:
    bell = np.exp(-0.5 * (_distance(trial.levels("target"), trial.target) / p[f"width{suffix}"]) ** 2)
    return p[f"floor{suffix}"] + (1 - p[f"floor{suffix}"]) * bell


def _distances(targets: Any) -> Any:
    return np.round(_distance(np.array(targets)[:, None], np.array(targets)), 6)


def _free_parameters(levels: Levels, suffix: str) -> list[Parameter]:
    return [
        Parameter(
            f"spread{suffix}_{level_name(distance)}",
            f"share of learning that reaches {level_name(distance)}° away",
            (-1, 2),
            (0, 0.8),
            float(np.exp(-0.5 * (distance / 30) ** 2)),
        )
        for distance in np.unique(_distances(levels["target"]))[1:].tolist()
    ]


def _free(p: Named, trial: Trial, suffix: str) -> Any:
    def share(distance: float) -> Any:
        return p[f"spread{suffix}_{level_name(distance)}"] if distance else 1

    rows = _distances(trial.levels("target")).tolist()
    return [sum(at * share(distance) for at, distance in zip(trial.at("target"), row, strict=True)) for row in rows]


def _per_target(
    name: str,
    processes: dict[str, str],
    shape_parameters: Callable[[Levels, str], list[Parameter]],
    shape: Callable[[Any, Any, str], Any],
    description: str,
) -> Model:
    """A model with a state per target for each process. `processes` gives each one's suffix on parameter names."""

    def parameters(levels: Levels) -> list[Parameter]:
        declared = list(ONE_RATE if len(processes) == 1 else TWO_RATES)
        for suffix in processes.values():
            meaning = "retention lost at the visited target alone"
            loss = Parameter(f"visit_loss{suffix}", meaning, (-1, 1), (0, 0.05), 0, fixed=True)
            declared += [*shape_parameters(levels, suffix), loss]
        return declared

    def output(x: Named, p: Named, trial: Trial) -> object:
        return np.sum(trial.at("target") * sum(x[state] for state in processes))

    def update(x: Named, e: Expr, p: Named, trial: Trial) -> dict[str, object]:
        return {
            state: (p[f"a{s}"] - p[f"visit_loss{s}"] * trial.at("target")) * x[state]
            + p[f"b{s}"] * shape(p, trial, s) * e
            for state, s in processes.items()
        }

    def rest(x: Named, length: Expr, p: Named, trial: Trial) -> dict[str, object]:
        return {state: p[f"a{s}"] ** length * x[state] for state, s in processes.items()}

    visited_retention = [
        Constraint({f"a{s}": sign, f"visit_loss{s}": -sign}, least)
        for s in processes.values()
        for sign, least in ((1, 0), (-1, -1))
    ]
    return Model(
        name,
        [State(state, per="target") for state in processes],
        parameters,
        output,
        update,
        constraints=[*visited_retention, *(FAST_THEN_SLOW if len(processes) > 1 else ())],
        rest=rest,
        description=description,
        source=f"{THESIS}, equation 1.27",
        in_degrees=["target"],
    )


_ONE, _TWO = {"state": ""}, {"fast": "_fast", "slow": "_slow"}
generalization = _per_target(
    "generalization",
    _ONE,
    _gaussian_parameters,
    _gaussian,
    "A state per target. Learning falls off with angle as a Gaussian, down to a floor.",
)
generalization_free = _per_target(
    "generalization-free",
    _ONE,
    _free_parameters,
    _free,
    "A state per target, and a share of learning for each angular distance, so that a second lobe can show.",
)
_SAME_SHAPE = {name + suffix: name for name in ("width", "floor", "visit_loss") for suffix in _TWO.values()}
two_rate_generalization = replace(
    _per_target(
        "two-rate-generalization",
        _TWO,
        _gaussian_parameters,
        _gaussian,
        "A fast and a slow state per target, each with its own Gaussian and floor.",
    ),
    contains=[Nested(generalization, AS_ONE_RATE | _SAME_SHAPE)],
)
two_rate_generalization_free = _per_target(
    "two-rate-generalization-free",
    _TWO,
    _free_parameters,
    _free,
    "A fast and a slow state per target, each with a share of learning for each angular distance.",
)


def _bases(p: Named, trial: Trial) -> Any:
    """Scaled to length 1, so that `b` is the learning rate at the visited target."""
    bells = np.exp(-0.5 * (_distance(BASIS_CENTRES, trial.target) / p.basis_width) ** 2)
    return bells / np.sqrt(np.sum(bells**2))


def _basis_output(x: Named, p: Named, trial: Trial) -> object:
    return np.sum(x.weight * _bases(p, trial))


def _basis_update(x: Named, e: Expr, p: Named, trial: Trial) -> dict[str, object]:
    return {"weight": p.a * x.weight + p.b * _bases(p, trial) * e}


generalization_basis = Model(
    "generalization-basis",
    states=[State("weight", shape=len(BASIS_CENTRES))],
    parameters=[*ONE_RATE, Parameter("basis_width", "SD of each basis, in degrees", (7.5, 360), (8, 70), 21, "log")],
    output=_basis_output,
    update=_basis_update,
    description="Weights on Gaussian bases 15° apart, learned by gradient descent. Targets may be continuous.",
    source=f"{THESIS}, equations 1.24 to 1.26",
    in_degrees=["target"],
)
