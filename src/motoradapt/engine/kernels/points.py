"""Run a kernel that has no regimes at many points, a lane for each."""

import numpy as np

from motoradapt.base.arrays import Floats, Ints
from motoradapt.engine.kernels.emit import Kernel
from motoradapt.engine.kernels.jit import call, entry_point
from motoradapt.engine.kernels.machine import Routine, load


def run_on_points(kernel: Kernel, inputs: Floats, first_row: Ints, points: Floats) -> Floats:
    """`[person, point, i]` of a kernel that writes one row, and whose settings are the rows of `points` in turn."""
    count, size = points.shape
    blocks = -(-count // kernel.lanes)
    lanes = np.resize(np.asarray(points, dtype=float), (blocks * kernel.lanes, size)).T.copy()
    outputs = np.empty((len(first_row) - 1, blocks, kernel.n_outputs, kernel.lanes))
    table, regime = np.empty(kernel.table_size * kernel.lanes), np.zeros(len(inputs), dtype=np.int64)
    _run_blocks(load(kernel), inputs, first_row, regime, np.arange(size), lanes, table, outputs)
    return outputs.swapaxes(2, 3).reshape(len(outputs), blocks * kernel.lanes, kernel.n_outputs)[:, :count]


def evaluate_settings(kernel: Kernel, points: Floats) -> Floats:
    """The outputs of a kernel that reads only settings, for each row of `points`."""
    return run_on_points(kernel, np.zeros((1, 1)), np.arange(2), points)[0]  # type: ignore[no-any-return]


@entry_point
def _run_blocks(
    routine: Routine,
    inputs: Floats,
    first_row: Ints,
    regime: Ints,
    source: Ints,
    points: Floats,
    table: Floats,
    outputs: Floats,
) -> None:
    for person in range(len(outputs)):
        first, n_trials = first_row[person], first_row[person + 1] - first_row[person]
        for block in range(outputs.shape[1]):
            own, written = points[0, block * routine.lanes :], outputs[person, block]
            call(
                routine.address,
                (n_trials, inputs[first:], regime, 1, source, points, own, points.shape[1], table, written, table),
            )
