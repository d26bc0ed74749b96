"""Cut the work on a problem into pieces, for cores, clusters and checkpoints."""

from collections.abc import Callable, Iterator

import numpy as np

from motoradapt.base.arrays import Ints
from motoradapt.base.workers import Arrays, Workers, joined
from motoradapt.engine.problem import Problem

_WORK_PER_PIECE = 4.5e7
"""About a fifth of a second: long beside the overhead of a piece, and short enough for a progress bar."""
_SHARES, _SHARES_PER_PIECE = 32, 4
"""Short work is still cut for this many cores, down to this fraction of a piece, where the overhead begins to show."""


def pieces_of(problem: Problem, cost: float = 1.0) -> Iterator[Ints]:
    """Runs of people of bounded work. The cut ignores the workers, so that saved work suits any number of them.

    `cost` is the work per person, in global searches.
    """
    work = len(problem.responses) * cost * problem.likelihood.cost * max(problem.space.size, 4) ** 2 / _WORK_PER_PIECE
    # Short work is cut finer, into a power of two, which the usual numbers of cores share evenly.
    short = min(_SHARES, 2 ** int(np.log2(max(2.0, work * _SHARES_PER_PIECE))))
    yield from np.array_split(np.arange(len(problem)), min(len(problem), max(short, int(np.ceil(work)))))


def map_pieces(
    function: Callable[..., Arrays],
    problem: Problem,
    arguments: tuple[object, ...],
    workers: Workers,
    label: str,
    cost: float = 1.0,
) -> Arrays:
    """`function(problem, *arguments)`, run on pieces of the problem. Arrays and lists are cut along with it."""

    def cut(argument: object, people: Ints) -> object:
        if isinstance(argument, Problem):
            return argument.take(people)
        return argument[people[0] : people[-1] + 1] if isinstance(argument, np.ndarray | list) else argument

    pieces = [tuple(cut(a, people) for a in (problem, *arguments)) for people in pieces_of(problem, cost)]
    return joined(workers.map(function, pieces, label))
