"""A log density that is a sum over people, with its exact gradient, for a sampler that asks millions of times.

An `Evaluator` keeps its buffers, so a call allocates next to nothing and runs without the GIL.
"""

import ctypes
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import log, pi
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from motoradapt.base.arrays import Floats, Ints
from motoradapt.base.workers import Arrays
from motoradapt.engine.kalman import KalmanLikelihood
from motoradapt.engine.kernels import reverse
from motoradapt.engine.kernels.filter import filter_step
from motoradapt.engine.kernels.machine import address_of, aligned_zeros
from motoradapt.engine.kernels.reverse import ARRAYS, PEOPLE, RUN, Filter, Program, emit_reverse
from motoradapt.engine.kernels.sequences import Sequences
from motoradapt.engine.likelihood import N_INPUTS, RESPONSE
from motoradapt.engine.packing import Cohort
from motoradapt.models.calculus import substitute, symbols_in
from motoradapt.models.expression import Expr, Symbol, symbol

LOG_LIKELIHOOD = reverse.LOG_LIKELIHOOD


class Leaves:
    """Makes the symbols of one person's expressions. Each stands for something of its own in each of `count` people.

    Numbers are given this way and not as constants, so that other data need no other code.
    """

    def __init__(self, count: int) -> None:
        self.count = count
        self.indices: dict[Symbol, Ints] = {}
        self.numbers: dict[Symbol, Floats] = {}

    def variable(self, index: ArrayLike) -> Expr:
        """That entry of the position."""
        leaf = symbol("variable", str(len(self.indices)))
        self.indices[leaf.value] = np.broadcast_to(np.asarray(index, dtype=np.int64), self.count)
        return leaf

    def given(self, values: ArrayLike) -> Expr:
        leaf = symbol("given", str(len(self.numbers)))
        self.numbers[leaf.value] = np.broadcast_to(np.asarray(values, dtype=float), self.count)
        return leaf


@dataclass(frozen=True, eq=False)
class Sum:
    """A kernel with its data, in blocks of lanes. It is plain arrays and text, so it can go to a cluster."""

    program: Program
    count: int
    n_reported: int
    arrays: Arrays


def has_gradient(cohort: Cohort) -> bool:
    return isinstance(cohort.problem.likelihood, KalmanLikelihood)


def plain_sum(leaves: Leaves, value: Expr) -> Sum:
    """Of a value that involves no data, such as a prior."""
    return _sum(leaves, value, (), None, {})


def sum_over(cohort: Cohort, leaves: Leaves, theta: Sequence[Expr], value: Expr, reported: Sequence[Expr] = ()) -> Sum:
    """Of `value` over a cohort. It and what is `reported` may depend on each person's `LOG_LIKELIHOOD` at `theta`."""
    problem, likelihood = cohort.problem, cohort.problem.likelihood
    assert isinstance(likelihood, KalmanLikelihood)
    kernels, fixed = likelihood.kernels, problem.space.fixed
    built_in = {(key.name, fixed[key]) for key in fixed if Symbol("parameter", key.name) not in kernels.settings}
    step = filter_step(cohort.trace, frozenset(built_in))
    constant = leaves.given(problem.n_observed * log(2 * pi) / 2 if kernels.is_gaussian else 0)
    value, *reported = substitute([value, *reported], {LOG_LIKELIHOOD.value: LOG_LIKELIHOOD - constant})
    of = Filter(step, kernels.settings, kernels.is_gaussian, theta)
    return _sum(leaves, value, reported, of, _trials_in_lanes(likelihood.sequences, len(theta)))


def _lanes(count: int) -> Ints:
    """Who is in each lane of each block. The last person fills the spare ones."""
    return np.minimum(np.arange(-(-count // PEOPLE) * PEOPLE), count - 1).reshape(-1, PEOPLE)


def _sum(leaves: Leaves, value: Expr, reported: Sequence[Expr], of: Filter | None, trials: Arrays) -> Sum:
    used, who = set(symbols_in([value, *reported, *(of.theta if of else ())])), _lanes(leaves.count)
    variables, given = ([name for name in own if name in used] for own in (leaves.indices, leaves.numbers))

    def in_lanes(known: Mapping[Symbol, Floats | Ints], names: list[Symbol]) -> Any:
        return np.reshape([known[name] for name in names], (len(names), leaves.count))[:, who].swapaxes(0, 1)

    # The gradient's entry 0 takes what the spare lanes write, and entry 1 the sum itself.
    reads = in_lanes(leaves.indices, variables)
    is_spare = np.arange(who.size).reshape(-1, 1, PEOPLE) >= leaves.count
    writes = np.where(is_spare, 0, np.concatenate([reads + 2, np.ones_like(who[:, None])], axis=1))
    arrays = trials | {"reads": reads, "writes": writes, "given": in_lanes(leaves.numbers, given)}
    return Sum(emit_reverse(variables, given, value, reported, of), leaves.count, len(reported), arrays)


def _trials_in_lanes(sequences: Sequences, size: int) -> Arrays:
    """A block's regimes are the combinations of its people's. Those who finish early go on with unscored trials."""
    found: dict[str, list[Floats | Ints]] = {name: [] for name in ("inputs", "regime", "picks", "constants")}
    blocks, trials, regimes = [], 0, 0
    for people in _lanes(len(sequences.lengths)):
        lengths = sequences.lengths[people]
        steps = np.arange(-(-lengths.max() // RUN) * RUN)[:, None]
        rows = sequences.first_row[people] + np.minimum(steps, lengths - 1)
        inputs = sequences.inputs[rows]
        inputs[steps >= lengths, RESPONSE::N_INPUTS] = np.nan
        own, regime = np.unique(sequences.first_regime[people] + sequences.regime[rows], axis=0, return_inverse=True)
        source = sequences.source[own].swapaxes(1, 2)
        found["inputs"].append(inputs.swapaxes(1, 2))
        found["regime"].append(regime.ravel())
        found["picks"].append(np.where(source < 0, size, source) * PEOPLE + np.arange(PEOPLE))
        found["constants"].append(np.where(source < 0, sequences.constant[own].swapaxes(1, 2), 0.0))
        blocks.append([trials, len(steps) // RUN, regimes, len(own)])
        trials, regimes = trials + len(steps), regimes + len(own)
    return {name: np.concatenate(own) for name, own in found.items()} | {"blocks": np.array(blocks)}


class Evaluator:
    """The total of some sums over a position of this `size`. Each thread needs its own."""

    def __init__(self, sums: Sequence[Sum], size: int) -> None:
        self._sums, self._position, self._gradient = sums, np.zeros(size), np.zeros(size + 2)
        self._arrays = [self._buffers(each) for each in sums]
        kind = ctypes.CFUNCTYPE(None, ctypes.c_int64, *[ctypes.c_void_p] * len(ARRAYS))
        self._calls: list[tuple[Any, ...]] = [
            (kind(address_of(each.program.assembly)), len(own["reads"]), *(own[name].ctypes.data for name in ARRAYS))
            for each, own in zip(sums, self._arrays, strict=True)
        ]

    def _buffers(self, each: Sum) -> Arrays:
        _, runs, _, regimes = each.arrays.get("blocks", np.zeros((1, 4), dtype=int)).max(axis=0)
        work = {
            "table": np.zeros((regimes, each.program.table_size, PEOPLE)),
            "tape": np.zeros((runs * RUN + 1, each.program.tape_size, PEOPLE)),
            "reported": np.zeros((len(each.arrays["reads"]), each.n_reported, PEOPLE)),
        }
        own = {
            name: _aligned(array) for name, array in (dict.fromkeys(ARRAYS, np.zeros(0)) | each.arrays | work).items()
        }
        return own | {"position": self._position, "gradient": self._gradient}

    def __call__(self, position: Floats) -> tuple[float, Floats]:
        """The value and its gradient, either of which may not be finite."""
        self._position[:] = position
        self._gradient.fill(0)
        for function, *arguments in self._calls:
            function(*arguments)
        return float(self._gradient[1]), self._gradient[2:].copy()

    def reported(self, index: int) -> Floats:
        """`[person, i]` of one of the sums, at the last position."""
        each = self._sums[index]
        return np.array(self._arrays[index]["reported"].swapaxes(1, 2).reshape(-1, each.n_reported)[: each.count])


def _aligned(array: Floats | Ints) -> Floats | Ints:
    copy = aligned_zeros(*array.shape, kind=np.float64 if array.dtype.kind == "f" else np.int64)
    copy[...] = array
    return copy
