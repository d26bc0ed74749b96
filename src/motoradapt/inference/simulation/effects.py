"""The classic effects: a small experiment for each, and how its size is read off a noise-free run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from motoradapt.data.paradigms import Block, Paradigm
from motoradapt.inference.simulation.expected import expected_runs, side_by_side
from motoradapt.inference.simulation.exponential import fit_exponentials
from motoradapt.models.declaration import Model
from motoradapt.models.keys import Level

SIZE = 30
"""Of the perturbation, in degrees. Only nonlinear models care."""
THRESHOLD = 0.05
"""A smaller effect counts as none."""
UPDATES = 30
RUNS = 8
"""Of a simulated model. The designs are long, and the first listing of the models runs them all."""
LEVELS: dict[str, Any] = {"target": (0.0, 90.0), "hand": ("left", "right"), "context": ("A", "B")}
_USUAL: dict[str, Any] = {"target": 0.0, "hand": "right", "context": "A"}
Runs = Mapping[str, pd.DataFrame]


def _designs() -> dict[str, list[Block]]:
    def learn(trials: int, size: float = SIZE) -> Block:
        return Block(trials, size, phase="adaptation")

    def learn_and_unlearn(size: float = SIZE) -> list[Block]:
        return [learn(400, size), Block(2000, -size, phase="reversal", until="zero")]

    relearn, clamp = Block(UPDATES + 1, SIZE, phase="readaptation"), Block(300, phase="test", feedback="clamp")
    other_hand = Block(1, phase="test", hand="left", feedback="none")
    return {
        "relearn": [*learn_and_unlearn(), relearn],
        "long washout": [learn(400), Block(1500, phase="washout"), relearn],
        "long baseline": [Block(1900, phase="baseline"), learn(UPDATES + 1)],
        "clamp after up": [*learn_and_unlearn(), clamp],
        "clamp after down": [*learn_and_unlearn(-SIZE), clamp],
        "opposite": [*learn_and_unlearn(), Block(UPDATES + 1, -SIZE, phase="test")],
        "de-adapt": [learn(130), Block(130, phase="washout")],
        "scale down": [learn(130), Block(130, 0.3 * SIZE, phase="test")],
        "two contexts": [Block(800, (SIZE, -SIZE), phase="adaptation", context=("A", "B"))],
        "small clamp": [Block(200, phase="adaptation", feedback="clamp", clamp_error=SIZE / 2)],
        "large clamp": [Block(200, phase="adaptation", feedback="clamp", clamp_error=SIZE * 1.5)],
        "far target": [learn(160), Block(1, phase="test", target=90.0, feedback="none")],
        "short training": [learn(15), other_hand],
        "long training": [learn(160), other_hand],
    }


def phase_of(run: pd.DataFrame, phase: str) -> "pd.Series[float]":
    """A phase's output, indexed by the number of updates in it so far."""
    return run["response"][run["phase"] == phase].reset_index(drop=True)


def advantage(run: pd.DataFrame, phase: str) -> float:
    """How much larger the output is after 30 updates of a phase than after 30 of the first adaptation."""
    return abs(_ratio(phase_of(run, phase)[UPDATES], phase_of(run, "adaptation")[UPDATES])) - 1


def time_constant(curve: "pd.Series[float]") -> float:
    """Of an exponential with offset."""
    return float(-1 / fit_exponentials(np.asarray(curve, dtype=float)).rate[0])


def rise(run: pd.DataFrame, phase: str) -> float:
    """The farthest that a phase's output goes from zero, beyond where it began."""
    found = phase_of(run, phase).to_numpy()
    optimum = float(found[np.abs(found).argmax()])
    return optimum if abs(optimum) > abs(found[0]) or np.isnan(optimum) else 0.0


def _ratio(above: float, below: float) -> float:
    return float(above / below) if abs(below) > 1e-9 else float("nan")


def _quicker(one: "pd.Series[float]", other: "pd.Series[float]") -> float:
    return 1 - time_constant(one) / time_constant(other)


def _lasting_savings(runs: Runs) -> float:
    """Changes are compared, not levels, so that a memory which washout has not erased is no savings."""
    again, first = phase_of(runs["long washout"], "readaptation"), phase_of(runs["long baseline"], "adaptation")
    return _ratio(again[UPDATES] - again[0], first[UPDATES] - first[0]) - 1


def _rebound(runs: Runs) -> float:
    return float(np.minimum(rise(runs["clamp after up"], "test"), -rise(runs["clamp after down"], "test"))) / SIZE


def _dual(runs: Runs) -> float:
    in_a, in_b = phase_of(runs["two contexts"], "adaptation").iloc[-2:]
    return float(np.minimum(in_a, -in_b)) / SIZE


def _saturation(runs: Runs) -> float:
    """0 if a clamp three times as large teaches three times as much, and 1 if it teaches the same."""
    small, large = (phase_of(runs[name], "adaptation").iloc[-1] for name in ("small clamp", "large clamp"))
    return (3 - _ratio(large, small)) / 2


def _carried(runs: Runs, name: str) -> float:
    """The output on a design's test trial, as a share of what one more trial of training would have shown."""
    trained = len(phase_of(runs[name], "adaptation"))
    return _ratio(phase_of(runs[name], "test")[0], phase_of(runs["relearn"], "adaptation")[trained])


@dataclass(frozen=True)
class Effect:
    name: str
    meaning: str
    size: Callable[[Runs], float]


EFFECTS = (
    Effect(
        "savings",
        "After unlearning, the output is this much larger 30 trials into relearning than into learning.",
        lambda runs: advantage(runs["relearn"], "readaptation"),
    ),
    Effect(
        "lasting savings",
        "After 1,500 washout trials, relearning gains this much more than a first exposure just as late.",
        _lasting_savings,
    ),
    Effect(
        "rebound",
        "After unlearning to zero, this share of the perturbation returns in a clamp, whichever way was trained.",
        _rebound,
    ),
    Effect(
        "interference",
        "From zero output, the opposite perturbation is learned this much less in 30 trials than the first was.",
        lambda runs: -advantage(runs["opposite"], "test"),
    ),
    Effect(
        "fast unlearning",
        "The time constant of de-adapting is this much shorter than that of learning.",
        lambda runs: _quicker(phase_of(runs["de-adapt"], "washout"), phase_of(runs["de-adapt"], "adaptation")),
    ),
    Effect(
        "faster down-scaling",
        "The time constant of scaling down to 0.3 is this much shorter than that of de-adapting.",
        lambda runs: _quicker(phase_of(runs["scale down"], "test"), phase_of(runs["de-adapt"], "washout")),
    ),
    Effect("dual adaptation", "This share of two opposite perturbations is learned in alternating contexts.", _dual),
    Effect(
        "saturation",
        "A 45° clamp against a 15° one: 0% if it teaches three times as much, 100% if the same, more if less.",
        _saturation,
    ),
    Effect(
        "local learning",
        "This share of the learning is missing at a target 90° away.",
        lambda runs: 1 - _carried(runs, "far target"),
    ),
    Effect(
        "early transfer",
        "The share that shows in the other hand is this much larger after 15 trials than after 160.",
        lambda runs: _carried(runs, "short training") - _carried(runs, "long training"),
    ),
)


@lru_cache(maxsize=4)
def _schedules(at: tuple[tuple[str, Level], ...]) -> pd.DataFrame:
    columns = {"hit": 0} | {name: value for name, value in at if name not in (*_USUAL, "phase")}
    # Everyone meets every target, hand and context once, so that all designs share one compiled model.
    visit = Block(2, phase="baseline", feedback="none", **LEVELS)

    def complete(block: Block) -> Block:
        return replace(block, columns=columns, **{k: v for k, v in _USUAL.items() if getattr(block, k) is None})

    return side_by_side({name: Paradigm(name, [*map(complete, [visit, *own])]) for name, own in _designs().items()})


def effect_sizes(model: Model, values: Mapping[str, float], at: Mapping[str, Level]) -> dict[str, float]:
    """Each effect as a share. It is negative if the model does the reverse, and NaN if it cannot be measured.

    `at` holds the further columns that a user's model reads.
    """
    schedules = _schedules(tuple(at.items()))
    # COIN defines no clamp at an error other than 0.
    is_undefined = schedules["participant"].str.endswith(" clamp") & bool(model.simulation)
    runs = expected_runs(model.with_runs(RUNS), schedules[~is_undefined], {**values, model.observation.offset.name: 0})
    runs |= {str(name): own.assign(response=np.nan) for name, own in schedules[is_undefined].groupby("participant")}
    with np.errstate(all="ignore"):
        return {effect.name: float(effect.size(runs)) for effect in EFFECTS}
