"""People's trials packed for kernels, and the passes that run one parameter vector per person."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from motoradapt.base.arrays import Floats, Ints, ranges
from motoradapt.engine.kernels.emit import Kernel
from motoradapt.engine.kernels.jit import call, compiled, entry_point
from motoradapt.engine.kernels.machine import Routine, load


class Sequences(NamedTuple):
    """Person i has rows `first_row[i]:first_row[i + 1]`, and likewise regimes, which `regime` counts from 0.

    A setting is entry `source[regime, setting]` of the searched vector or, where that is -1, its `constant`.
    """

    inputs: Floats
    regime: Ints
    first_row: Ints
    first_regime: Ints
    source: Ints
    constant: Floats

    @property
    def lengths(self) -> Ints:
        return np.diff(self.first_row)

    def on_each_row(self, setting: int, theta: Floats) -> Floats:
        person = np.repeat(np.arange(len(theta)), self.lengths)
        regime = self.first_regime[person] + self.regime
        values, source = self.constant[regime, setting], self.source[regime, setting]
        values[source >= 0] = theta[person[source >= 0], source[source >= 0]]
        return np.asarray(values)

    def take(self, people: Ints) -> "Sequences":
        """These people, who may repeat."""
        first_row, inputs, regime = _selection(self.first_row, people, self.inputs, self.regime)
        first_regime, source, constant = _selection(self.first_regime, people, self.source, self.constant)
        return Sequences(inputs, regime, first_row, first_regime, source, constant)


def _selection(firsts: Ints, chosen: Ints, *arrays: NDArray[Any]) -> list[NDArray[Any]]:
    """Where each chosen range then begins, and those rows of each array. Neighbours' rows are not copied."""
    if len(chosen) and (np.diff(chosen) == 1).all():
        bounds = firsts[chosen[0] : chosen[-1] + 2]
        return [bounds - bounds[0], *(array[bounds[0] : bounds[-1]] for array in arrays)]
    rows, new_firsts = ranges(firsts, chosen)
    return [new_firsts, *(array.take(rows, axis=0) for array in arrays)]


@compiled
def run_person(
    address: int, s: Sequences, person: int, points: Floats, n_points: int, table: Floats, outputs: Floats, lent: Floats
) -> None:
    first, regime = s.first_row[person], s.first_regime[person]
    n_trials, n_regimes = s.first_row[person + 1] - first, s.first_regime[person + 1] - regime
    inputs, regimes, source, constant = s.inputs[first:], s.regime[first:], s.source[regime:], s.constant[regime:]
    call(address, (n_trials, inputs, regimes, n_regimes, source, constant, points, n_points, table, outputs, lent))


def run_people(kernel: Kernel, sequences: Sequences, theta: Floats, draws: Floats | None = None) -> Floats:
    """`[row, i]` of a kernel of one lane, at `theta[person]`. Any `draws[row, i]` that it reads are 0 unless given."""
    draws = np.zeros((len(sequences.inputs), kernel.n_lent)) if draws is None else draws
    outputs = np.empty((len(sequences.inputs), kernel.n_outputs))
    table = np.empty(np.diff(sequences.first_regime).max(initial=0) * kernel.table_size)
    _run_each(load(kernel), sequences, np.asarray(theta, dtype=float), draws, table, outputs)
    return outputs


@entry_point
def _run_each(routine: Routine, s: Sequences, theta: Floats, draws: Floats, table: Floats, outputs: Floats) -> None:
    for person in range(len(theta)):
        first = s.first_row[person]
        run_person(routine.address, s, person, theta[person], 1, table, outputs[first:], draws[first:])
