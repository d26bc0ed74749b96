"""A model's equations as text, printed from the same expressions that are compiled."""

import inspect
import re
import textwrap
from collections.abc import Callable

from motoradapt.models.calculus import is_extreme, ordered
from motoradapt.models.expression import Expr, is_constant
from motoradapt.models.tracing import Trace

_INFIX = {"lt": ("<", 0), "le": ("≤", 0), "eq": ("=", 0), "add": ("+", 1), "sub": ("−", 1)}
_INFIX |= {"mul": ("·", 2), "div": ("/", 2), "pow": ("^", 4)}
_ANNOTATION = re.compile(r": (Any|Named|Trial|Expr)\b| -> [^:]+(?=:$)")
_ATOM = 5
_MOST_NODES, _MOST_CHARACTERS = 150, 200


def equations(trace: Trace) -> list[str]:
    """The lines of the model, where a prime marks the next trial.

    A model of many states is clearer as it was written, so its source is given instead.
    """
    if trace.model.simulation:
        return list(trace.model.simulation.summary)
    named = {"output": trace.output} | dict(zip(trace.model.outputs, trace.outputs, strict=True))
    for state, following, first in zip(trace.states, trace.update, trace.initial, strict=True):
        named[f"{state.value.name}′"] = following
        if not is_constant(first, 0):
            named[f"{state.value.name} at the start"] = first
    if len(nodes := ordered(named.values())) <= _MOST_NODES:
        written: dict[Expr, tuple[str, int]] = {}
        for node in nodes:
            text, binding = _write(node, [written[arg] for arg in node.args])
            written[node] = text[: _MOST_CHARACTERS + 1], binding
        if all(len(written[root][0]) <= _MOST_CHARACTERS for root in named.values()):
            return [f"{name} = {written[root][0]}" for name, root in named.items()]
    return _source(trace.model.output, trace.model.update, *trace.model.outputs.values())


def _write(node: Expr, args: list[tuple[str, int]]) -> tuple[str, int]:
    """A node's text, and how tightly it binds."""

    def operand(i: int, least: int) -> str:
        return args[i][0] if args[i][1] >= least else f"({args[i][0]})"

    if node.op == "constant":
        return f"{node.value:.6g}".replace("-", "−"), _ATOM if node.value >= 0 else 2
    if node.op == "symbol":
        kind, name, level = node.value
        return {"indicator": f"[{name} is {level}]", "blank": f"[{name} is blank]"}.get(kind, name), _ATOM
    if node.op == "neg":
        return f"−{operand(0, 3)}", 2
    if node.op == "mul" and node.args[0] is node.args[1]:
        return f"{operand(0, _ATOM)}²", 4
    if node.op in _INFIX:
        sign, binding = _INFIX[node.op]
        regroups = node.op in ("add", "mul")
        return f"{operand(0, binding + (node.op == 'pow'))} {sign} {operand(1, binding + (not regroups))}", binding
    if node.op == "where":
        test, if_true, _ = node.args
        if is_extreme(node):
            return f"{'max' if if_true is test.args[1] else 'min'}({args[2][0]}, {args[1][0]})", _ATOM
        return f"({args[1][0]} if {args[0][0]} else {args[2][0]})", _ATOM
    return f"{node.op}({', '.join(text for text, _ in args)})", _ATOM


def _source(*functions: Callable[..., object]) -> list[str]:
    """The functions as written, followed by the helpers of their own file that they call."""
    waiting, lines = list(functions), []
    for function in waiting:
        try:
            lines += [*textwrap.dedent(inspect.getsource(function)).splitlines(), ""]
        except (OSError, TypeError):
            return ["(The equations are too long to print, and their source is not available.)"]
        used = inspect.getclosurevars(function)
        helpers = filter(inspect.isfunction, [*used.globals.values(), *used.nonlocals.values()])
        waiting += [f for f in helpers if f.__module__ == function.__module__ and f not in waiting]
    return [_ANNOTATION.sub("", line) for line in lines[:-1]]
