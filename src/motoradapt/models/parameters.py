"""The numbers of a model."""

from dataclasses import dataclass
from enum import IntEnum, auto
from math import inf
from typing import Literal


class Role(IntEnum):
    """What a parameter does, whatever it is called. Tables list parameters in this order."""

    LEARNING = auto()
    OFFSET = auto()
    STATE_NOISE = auto()
    MOTOR_NOISE = auto()
    RECORD_NOISE = auto()
    TAILS = auto()
    PERSISTENCE = auto()
    GAIN = auto()
    BREAK = auto()


@dataclass(frozen=True)
class Parameter:
    """One number of a model.

    `bounds` are hard limits. `start` is the plausible range from which the search draws, spread evenly
    (`linear`), by ratio (`log`) or by ratio of the distance from 1 (`near-one`). With `unit="movement"`,
    `start` is in multiples of the person's largest perturbation, and with `unit="noise"` in multiples of
    their trial-to-trial scatter, so one declaration serves degrees and newtons. A `noise` parameter is
    a standard deviation, and is 0 under least squares. `default` is used in simulation, and is the value
    of a `fixed` parameter until it is freed.
    """

    name: str
    meaning: str = ""
    bounds: tuple[float, float] = (-inf, inf)
    start: tuple[float, float] | None = None
    default: float | None = None
    spacing: Literal["linear", "log", "near-one"] = "linear"
    unit: Literal["none", "movement", "noise"] = "none"
    fixed: bool = False
    role: Role = Role.LEARNING
    output: int = 0
    """Whose offset, gain or noise it is: 0 for the movement's, and from 1 those of a model's further `outputs`."""
    by_ratio: bool = False
    """Whether it is known only if it is known to within a factor: itself with `log` spacing, or else its odds."""

    @property
    def shapes_curve(self) -> bool:
        """Whether it changes the shape of the expected curve, as all but the offset and the noise do."""
        return self.unit != "noise" and self.role not in (Role.OFFSET, Role.TAILS, Role.PERSISTENCE)

    @property
    def is_nuisance(self) -> bool:
        """Whether it is fitted only so that the parameters of learning come out right."""
        return self.unit == "noise" or self.role != Role.LEARNING


def retention(
    name: str, meaning: str = "retention", default: float = 0.98, start: tuple[float, float] = (0.2, 0.9995)
) -> Parameter:
    """The share of a state that is kept from one trial to the next.

    Parameters
    ----------
    name, meaning : str
    default : float
        Its value in simulation.
    start : (float, float)
        The plausible range, from which the search draws.

    Returns
    -------
    Parameter
        Bounded by 0 and 1.

    Examples
    --------
    >>> ma.retention("a").bounds
    (0, 1)
    """
    return Parameter(name, meaning, (0, 1), start, default, "near-one")


def learning_rate(
    name: str, meaning: str = "learning rate", default: float = 0.1, start: tuple[float, float] = (0.005, 0.9)
) -> Parameter:
    """The share of an error that is learned.

    Parameters
    ----------
    name, meaning : str
    default : float
        Its value in simulation.
    start : (float, float)
        The plausible range, from which the search draws.

    Returns
    -------
    Parameter
        Bounded by 0 and 1.

    Examples
    --------
    >>> ma.learning_rate("b").bounds
    (0, 1)
    """
    return Parameter(name, meaning, (0, 1), start, default, "log")
