"""The array types that every stage passes around, and rows of them by person."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def ranges(firsts: Ints, chosen: Ints) -> tuple[Ints, Ints]:
    """The positions in the chosen ranges, end to end, and where each range then begins."""
    lengths = firsts[chosen + 1] - firsts[chosen]
    new_firsts = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)
    return np.repeat(firsts[chosen] - new_firsts[:-1], lengths) + np.arange(new_firsts[-1]), new_firsts


def evenly(count: int, most: int) -> Ints:
    """Up to `most` of `count` positions, evenly spaced."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def run_starts(*columns: NDArray[np.generic]) -> Bools:
    """The first row, and those in which any of the columns changes."""
    starts = np.zeros(len(columns[0]), bool)
    starts[:1] = True
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts
