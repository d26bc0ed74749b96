"""How a movement is recorded: in which column, with which offset and gain, and with which noise."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import inf
from typing import TYPE_CHECKING, NamedTuple

from motoradapt.models.parameters import Parameter, Role

if TYPE_CHECKING:
    from numpy.random import Generator

    from motoradapt.base.arrays import Floats
    from motoradapt.models.expression import Expr


def _noise(name: str, meaning: str, start: tuple[float, float], role: Role, fixed: bool = False) -> Parameter:
    return Parameter(name, meaning, (0, inf), start, 0, "log", "noise", fixed, role)


_BIAS = Parameter(
    "bias", "baseline offset, not seen as error", start=(-0.1, 0.1), default=0, unit="movement", role=Role.OFFSET
)
_SCALE = Parameter(
    "scale", "response units per perturbation unit", (0, inf), (0.7, 2), 1, "log", fixed=True, role=Role.GAIN
)
_SD_OUTPUT = _noise("sd_output", "noise in the movement, seen as error", (0.7, 1.1), Role.MOTOR_NOISE)
_SD_MEASURE = _noise("sd_measure", "noise recorded but never seen", (0.2, 1), Role.RECORD_NOISE, fixed=True)


class Recording(NamedTuple):
    """How a further output is recorded: gain · value + offset + noise. Nobody learns from that noise."""

    offset: Parameter
    gain: Parameter
    noise: Parameter

    @classmethod
    def of(cls, name: str, position: int) -> "Recording":
        offset = replace(_BIAS, name=f"bias_{name}", meaning=f"offset of the record of {name}", fixed=True)
        gain = replace(_SCALE, name=f"scale_{name}", meaning=f"gain of the record of {name}", start=(0.2, 1.5))
        noise = _noise(f"sd_{name}", f"noise in the record of {name}", (0.2, 1), Role.RECORD_NOISE)
        return cls(*(replace(parameter, output=position) for parameter in (offset, gain, noise)))


@dataclass(frozen=True)
class Observation:
    """record = gain · (output + motor noise) + offset + record noise, where both noises are Gaussian."""

    offset: Parameter = _BIAS
    gain: Parameter = _SCALE
    motor_noise: Parameter = _SD_OUTPUT
    record_noise: Parameter = _SD_MEASURE

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self.offset, self.gain, self.motor_noise, self.record_noise, *self.shape

    @property
    def gaussian(self) -> "Observation":
        return Observation(**vars(self))

    def mean(self, movement: "Expr", pivot: "Expr", p: Mapping[str, "Expr"]) -> "Expr":
        """The gain stretches the movement about `pivot`: 0, or the perturbation where errors were recorded."""
        gain = p[self.gain.name]
        recorded: Expr = gain * movement + (1 - gain) * pivot + p[self.offset.name]
        return recorded

    @property
    def shape(self) -> tuple[Parameter, ...]:
        """The parameters of the noise's distribution, besides its size."""
        return ()

    @property
    def is_correlated(self) -> bool:
        """Whether the noise is that of `Correlated`."""
        return False

    def variance_factor(self, squared: "Expr", observed: "Expr", p: Mapping[str, "Expr"]) -> "Expr | float":
        """How much larger than usual both noises are taken to be, given the squared standardised innovation."""
        return 1.0

    def log_density(self, squared: "Expr", precision: "Expr", p: Mapping[str, "Expr"]) -> "Expr | None":
        """Of an innovation. None stands for the Gaussian, which the engine sums without a logarithm a trial."""
        return None

    def draw_sd_factors(self, random: "Generator", *shape: "Floats") -> "Floats | float":
        """What multiplies each trial's two normal draws. `shape` holds those parameters' values on each trial."""
        return 1.0

    def normal_scores(self, innovations: "Floats", *shape: "Floats") -> "Floats":
        """Standardised innovations, transformed so that they are normal if the model is right."""
        return innovations


WANDER = "wander"
WANDER_SD = _noise("sd_wander", "noise added on each trial to the wander", (0.03, 0.6), Role.STATE_NOISE)
WANDER_RETENTION = Parameter(
    "a_wander", "retention of the wander", (0.5, 1), (0.6, 0.995), 0.9, "near-one", role=Role.PERSISTENCE
)
"""With less retention than this, wander could not be told from the noise of each trial."""


@dataclass(frozen=True)
class Correlated(Observation):
    """The record is the noise-free curve, plus a slow wander and the noise of each trial. Nobody learns from either.

    It asks nothing of a model but its curve, so every model can be given the very same noise.
    """

    motor_noise: Parameter = replace(_SD_OUTPUT, fixed=True)  # noqa: RUF009
    record_noise: Parameter = replace(_SD_MEASURE, fixed=False, start=_SD_OUTPUT.start)  # noqa: RUF009

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return *super().parameters, WANDER_SD, WANDER_RETENTION

    @property
    def is_correlated(self) -> bool:
        return True
