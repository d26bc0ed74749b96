"""One trial of the simulator, written once over a model's expressions."""

from motoradapt.engine.kernels.emit import Carried
from motoradapt.engine.kernels.system import BuiltIn, System, system_of
from motoradapt.models.calculus import substitute
from motoradapt.models.expression import Expr, Symbol, symbol
from motoradapt.models.tracing import ERROR, Trace


def simulator_of(system: System) -> tuple[list[Symbol], list[Carried], list[Expr]]:
    """The standard normal draws that it reads, what it carries, and the outputs of `Kernels.simulator`."""
    n, (_, sd_motor, sd_record) = system.n_noisy, system.gain_and_noise
    draws = [symbol("draw", str(i)) for i in range(n + 2 + len(system.further))]
    # A trial adds its own state noise, so that the first can use the initial spread.
    spreads = [symbol("spread", str(i)) for i in range(n)]
    x = [state + spreads[i] * draws[i] if i < n else state for i, state in enumerate(system.states)]
    output = substitute([system.output], {old.value: new for old, new in zip(system.states, x, strict=True)})[0]
    movement = output + sd_motor * draws[n]
    error, *following = system.step([ERROR, *system.update], x, movement, {})
    carried = [Carried(s.value, a, b) for s, a, b in zip(system.states, system.initial, following, strict=True)]
    carried += [Carried(s.value, a, b) for s, a, b in zip(spreads, system.initial_sd, system.state_sd, strict=True)]
    response = system.recorded(movement) + sd_record * draws[n + 1]
    further = [value + sd * draw for (value, sd), draw in zip(system.further, draws[n + 2 :], strict=True)]
    return [draw.value for draw in draws], carried, [response, error, *x, *system.step(further, x, movement, {})]


def expected_step(trace: Trace, built_in: BuiltIn) -> tuple[list[Carried], list[Expr]]:
    """One trial of the simulator without noise: what it carries, and the outputs of `Kernels.simulator`."""
    draws, carried, outcomes = simulator_of(system_of(trace, built_in)[0])
    quiet = substitute([*(each.following for each in carried), *outcomes], dict.fromkeys(draws, 0))
    stepped = [Carried(each.symbol, each.first, new) for each, new in zip(carried, quiet, strict=False)]
    return stepped[: len(trace.states)], quiet[len(carried) :]
