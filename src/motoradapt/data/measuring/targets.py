"""The direction in which each movement was meant to go."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from motoradapt.base.angles import wrapped
from motoradapt.base.arrays import Floats
from motoradapt.base.errors import InputError, ask, listed
from motoradapt.base.questions import Answer
from motoradapt.data.measuring.movement import Movement
from motoradapt.data.measuring.options import ANGLE_CONVENTIONS, MeasureOptions
from motoradapt.data.measuring.trials import Samples
from motoradapt.data.measuring.units import stated_unit

HOW_TO_GIVE = (
    Answer("A column has its angle", {"column": {"target": "<name>"}}, "<name>"),
    Answer(
        "Two columns have its position, named alike",
        {"column": {"target_x": "<stem>x", "target_y": "<stem>y"}},
        "<stem>",
    ),
    Answer("There is one target, at this angle, where 90 is along +y", {"target_angle": "<degrees>"}, "<degrees>"),
)
_WAY_HOME = (
    Answer("The records begin with the way back to the start, which is here", {"start": "<x,y>"}, "<x,y>"),
    Answer("Only some samples are the movement, as in state=reach", {"select": ["<column=value>"]}, "<column=value>"),
)
EARLY_TRIALS = 10
"""So many of a person's first movements are expected to go toward their targets."""


@dataclass(frozen=True)
class Aims:
    """For each trial, degrees counterclockwise from +x, or NaN. Without targets, they follow the movements.

    `labels` are the targets' angles for the trial table, where its own column is absent or in radians.
    """

    degrees: Floats
    stated: bool
    labels: Floats | None = None

    def vector(self, trial: int) -> Floats:
        return np.array([np.cos(np.radians(self.degrees[trial])), np.sin(np.radians(self.degrees[trial]))])


def apart(first: Floats, second: Floats | float) -> Floats:
    """Degrees between directions, from 0 to 180."""
    return np.abs(wrapped(first - second))


def _degrees(vectors: Floats) -> Floats:
    return np.degrees(np.arctan2(vectors[:, 1], vectors[:, 0]))


def travelled(movements: dict[int, Movement], count: int) -> Floats:
    """The direction from each movement's start to its end."""
    ends = np.full((count, 2), np.nan)
    for trial, movement in movements.items():
        ends[trial] = movement.at(movement.span[1], movement.path)
    return _degrees(ends)


def find_aims(samples: Samples, movements: dict[int, Movement], options: MeasureOptions, notes: list[str]) -> Aims:
    count = len(samples.spans)
    went = travelled(movements, count)
    zero, turn = ANGLE_CONVENTIONS[options.angles or "right-ccw"]
    labels = None
    if options.target_angle is not None:
        angles, source = np.full(count, options.target_angle), f"--target-angle {options.target_angle:g}"
    elif options.target or {"target_x", "target_y"} <= samples.constants.keys():
        places = samples.place("target", options.target)
        starts = np.full((count, 2), np.nan)
        starts[list(movements)] = [movement.start for movement in movements.values()]
        degrees = np.where((places == starts).all(axis=1), np.nan, _degrees(places - starts))
        _check_toward(
            samples, went, degrees, "the target's position", "Is it on the same axes as the samples?", options
        )
        notes.append("Each aim runs from the start to the target's position.")
        typical = pd.DataFrame(starts).groupby([places[:, 0], places[:, 1]], dropna=False).transform("median")
        labels = np.round(turn * (_degrees(places - typical.to_numpy()) - zero)) % 360
        return Aims(degrees, True, None if "target" in samples.rows or options.target else labels)
    elif "target" in samples.constants:
        angles, source = _target_degrees(samples, options), f"column '{samples.names['target']}'"
        labels = None if np.array_equal(angles, samples.constants["target"], equal_nan=True) else angles.round(6)
    else:
        return _without_targets(samples, went, notes)
    if not options.angles:
        _check_convention(samples, went, angles, source)
    _check_toward(samples, went, zero + turn * angles, source, "Is it the target's angle?", options)
    notes.append(
        f"Targets are from {source}: 0° is along {'+y' if zero else '+x'}, "
        f"and angles grow {'counter' if turn > 0 else ''}clockwise."
    )
    return Aims(zero + turn * angles, True, labels)


def _without_targets(samples: Samples, went: Floats, notes: list[str]) -> Aims:
    recorded = [axis for axis in ("vx", "vy") if axis in samples.signals]
    if len(recorded) == 1:
        # Those who record one component of velocity have their channel along it.
        axis = 90.0 * (recorded == ["vy"])
        along = np.where(apart(went, axis) < 90, axis, axis + 180)
        if np.nanquantile(apart(went, along), 0.9) < 10:
            notes.append(f"No target is given. The movements run along {recorded[0][1]}, which is taken as their aim.")
            return Aims(along, False)
    notes.append("No target is given, so each aim is the straight line from the movement's start to its end.")
    return Aims(went, False)


def _target_degrees(samples: Samples, options: MeasureOptions) -> Floats:
    angles = samples.constants["target"]
    unit = stated_unit(samples, ["target"], options.angle_unit, "--angle-unit")
    values = np.unique(angles[~np.isnan(angles)])
    largest = np.abs(values).max(initial=0)
    numbered = largest <= 36 and not (values % 1).any() and (np.diff(values) == 1).any()
    if unit is None and (0 < largest < 6.3 or numbered):
        text = f"Column '{samples.names['target']}' holds {listed(f'{value:.4g}' for value in values)}. What are these?"
        answers = [Answer(name.capitalize(), {"angle_unit": name}) for name in ("degrees", "radians")]
        answers.append(Answer("The targets' numbers, so do without them", {"column": {"target": ""}}))
        raise ask("unit of targets", text, [*answers, HOW_TO_GIVE[1]])
    if unit == "radians" and largest > 4 * np.pi:
        raise InputError(f"Column '{samples.names['target']}' reaches {largest:g}, so it is not in radians.")
    return np.degrees(angles) if unit == "radians" else angles


def _early_misses(samples: Samples, went: Floats, degrees: Floats) -> "pd.Series[float]":
    misses = pd.Series(apart(went, degrees)).dropna()
    return misses.groupby(samples.people[misses.index]).head(EARLY_TRIALS)


def _check_convention(samples: Samples, went: Floats, angles: Floats, source: str) -> None:
    """Labs count angles from the right or from straight ahead, either way round."""
    misses = {
        name: _early_misses(samples, went, zero + turn * angles).mean()
        for name, (zero, turn) in ANGLE_CONVENTIONS.items()
    }
    best = min(misses, key=lambda name: misses[name])
    if misses["right-ccw"] > max(10, 2 * misses[best]):
        text = (
            f"The first movements miss {source} by {misses['right-ccw']:.0f}° if 0° is along +x and angles grow "
            f"counterclockwise, but by {misses[best]:.0f}° if they are '{best}'. Which holds?"
        )
        raise ask("angles", text, [_convention(best), _convention("right-ccw"), *_WAY_HOME])


def _convention(name: str) -> Answer:
    zero, turn = ANGLE_CONVENTIONS[name]
    way = "counterclockwise" if turn > 0 else "clockwise"
    return Answer(f"0° is along {'+y' if zero else '+x'}, and angles grow {way}", {"angles": name})


def _check_toward(
    samples: Samples, went: Floats, degrees: Floats, source: str, question: str, options: MeasureOptions
) -> None:
    miss = _early_misses(samples, went, degrees).median()
    if miss > 45 and not options.angles:
        text = f"The first movements miss {source} by {miss:.0f}°. {question}"
        raise ask("missed targets", text, [Answer("Yes", {"angles": "right-ccw"}), *_WAY_HOME])
