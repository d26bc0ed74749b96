"""COIN's parameters and variants. `engine.coin` runs it."""

from dataclasses import replace

from motoradapt.models.declaration import Model, Simulation
from motoradapt.models.observation import Correlated, Observation
from motoradapt.models.parameters import Parameter


def _scale(name: str, meaning: str, bounds: tuple[float, float], start: tuple[float, float], usual: float) -> Parameter:
    return Parameter(name, meaning, bounds, start, usual, "log", by_ratio=True)


# The defaults are the authors' fit to a group's mean. Sizes are shares of the largest perturbation.
_PARAMETERS = [
    _scale("sd_process", "process noise", (0.001, 0.5), (0.005, 0.3), 0.0089),
    Parameter("retention_mean", "mean retention", (0.2, 1 - 1e-6), (0.6, 0.998), 0.9425, "near-one", by_ratio=True),
    _scale("retention_sd", "spread of retentions", (1e-7, 1), (1e-4, 0.2), 1 / 837.1),
    _scale("drift_sd", "spread of drifts", (1e-9, 1), (2e-4, 0.05), 1 / 1222.7),
    _scale("alpha", "concentration of transitions", (1e-6, 1e7), (0.01, 1e5), 8.955),
    Parameter("rho", "self-transition bias", (1e-4, 1 - 1e-4), (0.002, 0.998), 0.2501, by_ratio=True),
    _scale("sd_motor", "motor noise", (0.001, 1), (0.015, 0.3), 0.0182),
    _scale("alpha_cue", "concentration of cues", (1e-6, 1e4), (0.1, 3000), 25),
]
_BIAS_SD = replace(_scale("bias_sd", "spread of sensory biases", (1e-4, 1), (0.003, 0.1), 1 / 70), fixed=True)

_BELIEFS = (
    "The learner believes, with the largest perturbation as the unit:",
    "context′ ~ a row of a sticky transition matrix (alpha, rho); a cue, if any, ~ a row of a cue matrix (alpha_cue)",
    "each context's state′ = retention · state + drift + N(0, sd_process²)",
    "its retention ~ N(retention_mean, retention_sd²) within 0 to 1; its drift ~ N(0, drift_sd²)",
)
_FEEDBACK = "feedback = the context's state{} + N(0, 0.03² + sd_motor²)"
_INFERS = "It infers all this with 100 particles, from the perturbation plus that noise."
_MOVES = "output = the mean of its contexts' predictions, weighted by their probabilities, + N(0, sd_motor²)"
_WITH_BIAS = (*_BELIEFS, _FEEDBACK.format(" + its bias ~ N(0, bias_sd²),"), _INFERS)
_PARTS = "explicit = the state of the likeliest context; implicit = the expected bias"


def _simulation(*summary: str, adds_parts: bool = False) -> Simulation:
    return Simulation(summary, ("context", "erased"), adds_parts)


def _nothing(*_: object) -> float:
    """The traced part of the model is only its noise, to which the simulated curve is added."""
    return 0.0


coin = Model(
    "coin",
    states=[],
    parameters=_PARAMETERS,
    output=_nothing,
    update=lambda *_: {},
    description="Contextual inference: it creates a memory for each context that it infers, and mixes them. "
    "coin-bias and coin-aim divide its learning into explicit and implicit.",
    source="Heald, Lengyel and Wolpert 2021",
    observation=Correlated(record_noise=Observation().record_noise),
    simulation=_simulation(*_BELIEFS, _FEEDBACK.format(""), _INFERS, _MOVES),
)
coin_bias = replace(
    coin,
    name="coin-bias",
    parameters=[*_PARAMETERS, _BIAS_SD],
    description="coin with a sensory bias in each context, which divides its learning into explicit and implicit.",
    simulation=_simulation(*_WITH_BIAS, _MOVES, _PARTS),
)
coin_aim = replace(
    coin_bias,
    name="coin-aim",
    outputs={"aim": _nothing},
    description="coin-bias for people who report their aim. That is the explicit part, and the hand adds the other.",
    simulation=_simulation(*_WITH_BIAS, _PARTS, "output = explicit + implicit + N(0, sd_motor²)", adds_parts=True),
)
VARIANTS = {model.name: model for model in (coin_bias, coin_aim)}
