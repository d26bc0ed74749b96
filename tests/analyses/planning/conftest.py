from dataclasses import replace
from itertools import count

import pytest

from motoradapt.inference.pooling import hierarchical


@pytest.fixture
def fail_to_converge(monkeypatch):
    """Make the first so many populations fail."""

    def fail(failing):
        solve, calls = hierarchical.solve, count(1)

        def solve_badly(*arguments):
            solution = solve(*arguments)
            return replace(solution, converged=False) if next(calls) <= failing else solution

        monkeypatch.setattr(hierarchical, "solve", solve_badly)

    return fail
