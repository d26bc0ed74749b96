"""A model's kernels: its filter, its smoother and its simulator."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import ceil

from motoradapt.engine.kernels.assembly import WIDEST
from motoradapt.engine.kernels.emit import IfBlank, Kernel, emit
from motoradapt.engine.kernels.filter import Seen, filter_of, filter_step
from motoradapt.engine.kernels.simulator import simulator_of
from motoradapt.engine.kernels.system import BuiltIn, system_of
from motoradapt.engine.likelihood import RESPONSE
from motoradapt.models.calculus import bending, merged, ordered, symbols_in
from motoradapt.models.expression import Expr, Symbol, is_constant
from motoradapt.models.observation import Observation
from motoradapt.models.tracing import ERROR, MOVEMENT, Trace

LANES = 8
"""For a kernel whose points are many."""
_MOST_LANES, _MOST_NODES = 24, 600
"""Of the filter's lanes, and of the steps of all its registers together. More would only compile longer."""


@dataclass(frozen=True)
class Kernels:
    """One model's kernels, which all read the same `settings`.

    filter: per output and lane, the innovation and its precision (both 0 where nothing is scored) or, unless the noise
    `is_gaussian`, the log density and 0.
    mean_filter: the same, for lanes that move only `of_mean_alone`, the parameters on which no covariance or precision
    depends. It borrows those from the filter. Unless they fill a block of lanes, it is the filter itself.
    smoother: the one-step prediction and all that the backward pass needs.
    simulator: the response, the error, every state and any further outputs, given standardised noise for each
    trial: of each state, then of the movement and each record.
    """

    settings: tuple[Symbol, ...]
    state_names: tuple[str, ...]
    n_noisy: int
    observation: Observation
    filter: Kernel
    mean_filter: Kernel
    of_mean_alone: frozenset[str]
    smoother: Kernel
    simulator: Kernel
    is_gaussian: bool


def build_kernels(trace: Trace, built_in: BuiltIn, free: Sequence[str], is_scalable: bool) -> Kernels:
    """Kernels for a trace. The `built_in` parameter values are constants, so what they switch off costs nothing.

    The filter's lanes suit the `free` parameters, whose names come once for each level, and see `scales_with_noise`.
    """
    n_nodes, of_mean_alone, has_covariance = _outline(trace, built_in)
    most = max(min(_MOST_LANES // WIDEST, _MOST_NODES // n_nodes), 1)

    def lanes_for(count: int) -> int:
        needed = (count - is_scalable) // WIDEST + 1
        return WIDEST * ceil(needed / ceil(needed / most))

    n_of_mean = sum(name in of_mean_alone for name in free)
    if has_covariance and n_of_mean >= (lanes := lanes_for(len(free) - n_of_mean)):
        return _kernels(trace, built_in, lanes, lends=True)
    return _kernels(trace, built_in, lanes_for(len(free)), lends=False)


@lru_cache(maxsize=32)
def scales_with_noise(trace: Trace, built_in: BuiltIn) -> bool:
    """Whether a factor on all noise parameters leaves the innovations as they are, and only changes their SDs by it."""
    system, noises = system_of(trace, built_in)[0], [name for name, p in trace.parameters.items() if p.unit == "noise"]
    sds = [*system.state_sd, *system.initial_sd, *system.gain_and_noise[1:], *(sd for _, sd in system.further)]
    means = [system.recorded(system.output), *system.update, *system.initial, *(own for own, _ in system.further)]
    return (
        system.observation.log_density(system.output, system.output, system.p) is None
        and not (trace.has_kinks() or bending(means, (ERROR.value, MOVEMENT.value)))
        and all(is_constant(sd, 0) or any(sd is system.p[name] for name in noises) for sd in sds)
        and {Symbol("parameter", name) for name in noises}.isdisjoint(symbols_in(means))
    )


@lru_cache(maxsize=32)
def _outline(trace: Trace, built_in: BuiltIn) -> tuple[int, frozenset[str], bool]:
    """The nodes in a step of the filter, `Kernels.of_mean_alone`, and whether there is a covariance at all."""
    _, carried, summed = filter_step(trace, built_in)
    covariance = [node for c in carried if c.symbol.kind == "covariance" for node in (c.first, c.following)]
    read = symbols_in([*covariance, *(precision for _, precision in summed)])
    of_mean_alone = () if any(s.kind == "state" for s in read) else trace.parameters
    return (
        len(ordered(merged([c.following for c in carried])[0])),
        frozenset(name for name in of_mean_alone if Symbol("parameter", name) not in read),
        bool(covariance),
    )


@lru_cache(maxsize=32)
def _kernels(trace: Trace, built_in: BuiltIn, lanes: int, lends: bool) -> Kernels:
    system, settings = system_of(trace, built_in)
    inputs, of_mean_alone = [node.value for node in system.inputs], _outline(trace, built_in)[1]
    carried, _, smoothing = filter_of(system)
    # Each kind of trial takes far less arithmetic than one step that serves both.
    (blank, unseen, _), (scored, seen, _) = (filter_of(system, is_scored) for is_scored in (False, True))
    step = settings, inputs, scored, _summed(seen), lanes, IfBlank(inputs[RESPONSE], blank, _summed(unseen))
    apart = [*(state.value for state in system.states), *(Symbol("parameter", name) for name in of_mean_alone)]
    filter_ = emit(*step, apart if lends else ())
    draws, simulated, outcomes = simulator_of(system)
    return Kernels(
        settings,
        tuple(state.value.name for state in trace.states),
        trace.n_noisy,
        system.observation,
        filter_,
        emit(*step, apart, borrows=True) if lends else filter_,
        of_mean_alone,
        emit(settings, inputs, carried, smoothing, 1),
        emit(settings, inputs, simulated, outcomes, 1, draws=draws),
        seen[0].density is None,
    )


def _summed(seen: Sequence[Seen]) -> list[Expr]:
    return [node for each in seen for node in each.summed]
