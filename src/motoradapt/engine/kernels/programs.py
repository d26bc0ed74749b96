"""A model's kernels: its filter, its smoother and its simulator."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import ceil

from motoradapt.engine.kernels.assembly import WIDTH
from motoradapt.engine.kernels.emit import IfBlank, Kernel, emit
from motoradapt.engine.kernels.filter import Seen, filter_of, filter_step
from motoradapt.engine.kernels.simulator import simulator_of
from motoradapt.engine.kernels.system import BuiltIn, system_of
from motoradapt.engine.likelihood import RESPONSE
from motoradapt.models.calculus import merged, ordered
from motoradapt.models.expression import Expr, Symbol
from motoradapt.models.observation import Observation
from motoradapt.models.tracing import Trace

LANES = 8
"""For a kernel whose points are many."""
_MOST_PARTS, _MOST_NODES = 5, 600
"""Of the filter's lanes, in registers' worths, and of all their steps together. More would only compile longer."""


@dataclass(frozen=True)
class Kernels:
    """One model's kernels, which all read the same `settings`.

    filter: per output and lane, the innovation and its precision (both 0 where nothing is scored) or, unless the noise
    `is_gaussian`, the log density and 0.
    smoother: the one-step prediction and all that the backward pass needs.
    simulator: the response, the error, every state and any further outputs, given standard normal draws after
    the usual inputs.
    """

    settings: tuple[Symbol, ...]
    state_names: tuple[str, ...]
    n_noisy: int
    observation: Observation
    filter: Kernel
    smoother: Kernel
    simulator: Kernel
    is_gaussian: bool


def build_kernels(trace: Trace, built_in: BuiltIn, size: int) -> Kernels:
    """Kernels for a trace. The `built_in` parameter values are constants, so what they switch off costs nothing.

    The filter's lanes suit `size` free parameters.
    """
    most = min(_MOST_PARTS, _MOST_NODES // _n_nodes(trace, built_in))
    needed = size // WIDTH + 1
    return _kernels(trace, built_in, ceil(needed / ceil(needed / max(most, 1))), is_small=most > 0)


@lru_cache(maxsize=32)
def _n_nodes(trace: Trace, built_in: BuiltIn) -> int:
    return len(ordered(merged([c.following for c in filter_step(trace, built_in).carried])[0]))


@lru_cache(maxsize=32)
def _kernels(trace: Trace, built_in: BuiltIn, parts: int, is_small: bool) -> Kernels:
    system, settings = system_of(trace, built_in)
    inputs = [node.value for node in system.inputs]
    carried, seen, smoothing = filter_of(system)
    smoother, if_blank = emit(settings, inputs, carried, smoothing, 1), None
    if is_small:
        # Each kind of trial takes far less arithmetic than one step that serves both.
        blank, unseen, _ = filter_of(system, is_scored=False)
        if_blank = IfBlank(inputs[RESPONSE], blank, _summed(unseen))
        carried, seen, _ = filter_of(system, is_scored=True)
    draws, simulated, outcomes = simulator_of(system)
    return Kernels(
        settings,
        tuple(state.value.name for state in trace.states),
        trace.n_noisy,
        system.observation,
        emit(settings, inputs, carried, _summed(seen), parts * WIDTH, if_blank),
        smoother,
        emit(settings, inputs + draws, simulated, outcomes, 1),
        seen[0].density is None,
    )


def _summed(seen: Sequence[Seen]) -> list[Expr]:
    return [node for each in seen for node in each.summed]
