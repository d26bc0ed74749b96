"""What a model is made of: states, parameters, and two functions."""

import pickle
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from typing import TYPE_CHECKING, Any

from motoradapt.models.keys import Levels
from motoradapt.models.observation import Observation, Recording
from motoradapt.models.parameters import Parameter, Role

if TYPE_CHECKING:
    from motoradapt.models.arguments import Named, Trial


@dataclass(frozen=True)
class State:
    """A memory. It is an array if it has one entry `per` value of a column, or a `shape`.

    An `auxiliary` state, such as a counter, carries no noise and stays out of the filter's covariance. One with
    `own_noise` has the parameter `sd_state_NAME` in place of `sd_state`.
    """

    name: str
    per: str | None = None
    shape: int | tuple[int, ...] = ()
    auxiliary: bool = False
    own_noise: bool = False

    @property
    def noise(self) -> Parameter:
        if not self.own_noise:
            return _STATE_NOISE
        return replace(_STATE_NOISE, name=f"sd_state_{self.name}", meaning=f"noise added to {self.name} on each trial")


@dataclass(frozen=True)
class Constraint:
    """The weighted sum of the named parameters is at least `least`, `unless` that further output is recorded."""

    weights: Mapping[str, float]
    least: float = 0.0
    unless: str | None = None

    @property
    def ordered_pair(self) -> tuple[str, str] | None:
        """The smaller and the larger parameter, if all that it says is that they are so."""
        names = sorted(self.weights, key=self.weights.__getitem__)
        is_ordering = len(names) == 2 and sum(self.weights.values()) == 0 and self.least == 0
        return (names[0], names[1]) if is_ordering else None


def ordering(smaller: str, larger: str, gap: float = 0.0, unless: str | None = None) -> Constraint:
    """Keep one parameter no larger than another.

    Parameters
    ----------
    smaller, larger : str
    gap : float
        The least difference between them.
    unless : str
        A further output that tells the two apart, so that data which have it need no ordering.

    Returns
    -------
    Constraint

    Examples
    --------
    >>> ma.ordering("a_fast", "a_slow").weights
    {'a_slow': 1.0, 'a_fast': -1.0}
    """
    return Constraint({larger: 1.0, smaller: -1.0}, gap, unless)


@dataclass(frozen=True)
class Nested:
    """A simpler model that is a special case. Its fit seeds the search, so it is never the better one.

    `values` gives parameters of the larger model as a number, the name of a parameter of the simpler
    one, or `(factor, name)`. Parameters that are not listed keep their name. A model may be listed more than once,
    with other `values`.
    """

    model: "Model"
    values: Mapping[str, float | str | tuple[float, str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Simulation:
    """Marks a model whose curve is the mean of random `runs`. It reads those `columns` that the data have."""

    summary: tuple[str, ...]
    """What stands in the place of its equations."""
    columns: tuple[str, ...]
    adds_parts: bool = False
    """Whether the movement is the sum of an explicit and an implicit part."""
    runs: int = 200


@dataclass(frozen=True, eq=False)
class Model:
    """A model of trial-by-trial learning.

    `output(x, p, trial)` returns the movement. `update(x, e, p, trial)` returns the next states, as a dict
    or in the order of `states`. `x` holds the states, `p` the parameters and `trial` the row of the trial
    table, all as attributes. Optional: `initial(p, trial)` returns a dict of the states that do not start
    at 0; `initial_sd(p)` their spread, if it is not `sd_state`; `rest(x, length, p, trial)` the states
    after a break, where that is not plain decay. `vary` maps parameters to the column they vary by.
    `parameters` may be a function of the person's levels, where the data decide how many there are.
    `observation` says how the movement is recorded, and with which noise.

    `outputs` maps the columns of whatever else is recorded, such as `aim`, to functions like `output`. Those, and
    `update`, may also use the trial's `x.movement` and `x.error`.

    `in_degrees` names what is right only in degrees: `perturbation` if a constant, bound or start is a movement in
    degrees, a column of angles such as `target`, or a parameter whose default or bounds alone are in degrees.

    `identified_by` maps one of the `outputs` to parameters that trade off exactly without it, unless one is fixed.

    `simulation` is for the built-in COIN alone, which the engine runs itself.
    """

    name: str
    states: Sequence[str | State]
    parameters: Sequence[Parameter] | Callable[[Levels], Sequence[Parameter]]
    output: "Callable[[Named, Named, Trial], object]"
    update: "Callable[[Named, Any, Named, Trial], object]"
    constraints: Sequence[Constraint] = ()
    initial: "Callable[[Named, Trial], Mapping[str, object]] | None" = None
    initial_sd: "Callable[[Named], object] | None" = None
    rest: "Callable[[Named, Any, Named, Trial], object] | None" = None
    vary: Mapping[str, str] = field(default_factory=dict)
    contains: Sequence[Nested] = ()
    description: str = ""
    source: str = ""
    observation: Observation = field(default_factory=Observation)
    outputs: "Mapping[str, Callable[[Named, Named, Trial], object]]" = field(default_factory=dict)
    simulation: Simulation | None = None
    in_degrees: Sequence[str] = ()
    identified_by: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __reduce__(self) -> tuple[object, ...]:
        import cloudpickle  # pickle itself cannot hold a lambda, or a function from a file that was only run

        return _unpickled, (cloudpickle.dumps(vars(self)),)

    @property
    def declared_states(self) -> list[State]:
        return [State(state) if isinstance(state, str) else state for state in self.states]

    @property
    def sizing_columns(self) -> list[str]:
        """The columns whose values decide how many states there are."""
        return list(dict.fromkeys(state.per for state in self.declared_states if state.per))

    @property
    def recordings(self) -> list[Recording]:
        return [Recording.of(name, position) for position, name in enumerate(self.outputs, 1)]

    @property
    def common_parameters(self) -> dict[str, Parameter]:
        """Those that it has without declaring them."""
        noises = [state.noise for state in self.declared_states if not state.auxiliary] or [_STATE_NOISE]
        if self.observation.is_correlated:
            noises = [replace(noise, fixed=True) for noise in noises]
        recording = [parameter for each in self.recordings for parameter in each]
        if self.simulation:
            return _by_role(*(p for p in (*self.observation.parameters, *recording) if p.role != Role.MOTOR_NOISE))
        noises.sort(key=lambda p: p.name != _STATE_NOISE.name)
        return _by_role(*noises, *self.observation.parameters, *recording, BREAK_LENGTH)

    def with_outputs(self, names: Sequence[str]) -> "Model":
        """Without the further outputs that are not named."""
        kept = {name: self.outputs[name] for name in names if name in self.outputs}
        return self if list(kept) == list(self.outputs) else replace(self, outputs=kept)

    def with_runs(self, runs: int) -> "Model":
        return replace(self, simulation=replace(self.simulation, runs=runs)) if self.simulation else self

    def parameters_for(self, levels: Levels) -> dict[str, Parameter]:
        """The model's own parameters, then the common ones that it does not declare itself."""
        own = self.parameters(levels) if callable(self.parameters) else self.parameters
        declared = {parameter.name: parameter for parameter in own}
        common = self.common_parameters
        return {name: p for name, p in declared.items() if name not in common} | {
            name: declared.get(name, usual) for name, usual in common.items()
        }


_STATE_NOISE = Parameter(
    "sd_state",
    "noise added to each state on each trial",
    (0, inf),
    (0.03, 0.6),
    0,
    "log",
    "noise",
    role=Role.STATE_NOISE,
)
BREAK_LENGTH = Parameter(
    "break_length", "trials of decay in a break", (0, 1000), (0.3, 30), 0, "log", fixed=True, role=Role.BREAK
)


def _by_role(*parameters: Parameter) -> dict[str, Parameter]:
    return {p.name: p for p in sorted(parameters, key=lambda p: p.role)}


COMMON = _by_role(_STATE_NOISE, *Observation().parameters, BREAK_LENGTH)
"""Parameters that every model has."""


def _unpickled(fields: bytes) -> Model:
    return Model(**pickle.loads(fields))
