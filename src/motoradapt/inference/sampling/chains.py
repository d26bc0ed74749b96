"""Run nutpie's NUTS on a hierarchy. Each chain is a piece of work with a seed of its own."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from motoradapt.base.arrays import Floats
from motoradapt.base.seeds import random_for
from motoradapt.base.workers import Arrays, Workers, is_abandoned
from motoradapt.engine.density import Evaluator, Sum
from motoradapt.inference.sampling.extra import library
from motoradapt.inference.sampling.hierarchy import Hierarchy

CHAINS, WARM_UP = 4, 400
_DEEPEST = 8
"""Doublings of a trajectory. Sound posteriors take 4 to 6 here, and the limit bounds the time spent on the others."""
_POLL_SECONDS = 0.2
_STATISTICS = {
    "diverging": "diverging",
    "energy": "energy",
    "logp": "lp",
    "n_steps": "n_steps",
    "step_size": "step_size",
    "depth": "tree_depth",
}
"""nutpie's names, and ArviZ's."""


class Settings(NamedTuple):
    draws: int
    acceptance: float


@dataclass(frozen=True, eq=False)
class Chains:
    """Every array starts with `[chain, draw]`. Each cohort's `people` go on with `[person, i]`, as its sum reports."""

    settings: Settings
    shared: Floats
    people: list[Floats]
    statistics: Arrays

    @property
    def flat(self) -> Floats:
        """The population's entries, with the chains end to end."""
        return self.shared.reshape(-1, self.shared.shape[-1])


def run_chains(
    hierarchy: Hierarchy, settings: Settings, seed: int, workers: Workers, label: str, without: int | None = None
) -> Chains:
    sums, size = hierarchy.sums(without)
    streams = [random_for(seed, "sample", settings, chain) for chain in range(CHAINS)]
    pieces = [
        (sums, hierarchy.n_shared, hierarchy.start(size, own), settings, int(own.integers(2**62))) for own in streams
    ]
    found = workers.map(_chain, pieces, label)
    stacked = {name: np.stack([own.pop(name) for own in found]) for name in list(found[0])}
    people = [stacked.pop(f"people{i}") for i in range(len(hierarchy.cohorts))]
    return Chains(settings, stacked.pop("shared"), people, stacked)


def _chain(sums: Sequence[Sum], n_shared: int, start: Floats, settings: Settings, seed: int) -> Arrays:
    nutpie, size = library("nutpie"), len(start)
    shapes = {f"people{i}": (each.count, each.n_reported) for i, each in enumerate(sums[:-1])}

    def keeper(*_: int) -> Callable[[Floats], Arrays]:
        evaluator = Evaluator(sums, size)

        def kept(position: Floats) -> Arrays:
            evaluator(position)
            own = {name: evaluator.reported(i).astype(np.float32, order="C") for i, name in enumerate(shapes)}
            return {"shared": position[:n_shared].copy()} | own

        return kept

    model = library("nutpie.compiled_pyfunc").from_pyfunc(
        size,
        lambda: Evaluator(sums, size),
        keeper,
        [np.dtype(np.float64), *[np.dtype(np.float32)] * len(shapes)],
        [(n_shared,), *shapes.values()],
        ["shared", *shapes],
        make_initial_point_fn=lambda _: start.copy(),
    )
    options = {"target_accept": settings.acceptance, "maxdepth": _DEEPEST, "save_warmup": False, "progress_bar": False}
    running = nutpie.sample(
        model, draws=settings.draws, tune=WARM_UP, chains=1, cores=1, seed=seed, blocking=False, **options
    )
    while not is_abandoned():
        try:
            trace = running.wait(timeout=_POLL_SECONDS)
        except TimeoutError:
            continue
        draws = {name: trace.posterior[name].to_numpy()[0] for name in ("shared", *shapes)}
        return draws | {name: trace.sample_stats[own].to_numpy()[0] for own, name in _STATISTICS.items()}
    running.cancel()
    raise CancelledError
