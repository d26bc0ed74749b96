"""The units of the samples: stated by an option or a column's name, and checked against the samples themselves."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy.integrate import cumulative_trapezoid

from motoradapt.base.arrays import Floats
from motoradapt.base.errors import InputError, ask
from motoradapt.base.questions import Answer
from motoradapt.data.measuring.movement import Movement
from motoradapt.data.measuring.options import METRES, SECONDS, MeasureOptions, field_in_si
from motoradapt.data.measuring.trials import Samples

LENGTH_ROLES = ("x", "y", "start_x", "start_y", "target_x", "target_y")
STEPS = (2e-5, 0.11)
"""The seconds between samples that a recording of movement can have."""
REACHES = (0.005, 2.0)
"""The metres that a typical reach can have."""
_CLOCK = Answer("I'll name the column", {"column": {"time": "<name>"}}, "<name>")
_RATE = Answer("At a steady rate, of so many samples a second", {"rate": "<hz>"}, "<hz>")


def stated_unit(samples: Samples, roles: Sequence[str], given: str | None, flag: str) -> str | None:
    """The unit that an option or the columns' names give to these roles."""
    stated = {samples.units[role]: f"column '{samples.names[role]}'" for role in roles if role in samples.units}
    stated |= {given: flag} if given else {}
    if len(stated) > 1:
        found = " but ".join(f"{source} says {unit}" for unit, source in stated.items())
        raise InputError(f"The units disagree: {found}. They must be the same.")
    return next(iter(stated), None)


def seconds(samples: Samples, options: MeasureOptions, notes: list[str]) -> Floats:
    """Each sample's time."""
    if "time" not in samples.signals:
        if not options.rate:
            raise ask("clock", "No column is clearly the time. When were the samples taken?", [_CLOCK, _RATE])
        notes.append(f"The rows are taken as consecutive samples at {options.rate:g} Hz.")
        return np.arange(samples.count) / options.rate
    time, name = samples.signals["time"], samples.names["time"]
    steps = np.concatenate([np.diff(np.unique(time[rows])) for rows in samples.some_trials()])
    if not (steps > 0).any():
        raise ask("clock", f"Column '{name}' does not advance within a trial. Which is the clock?", [_CLOCK])
    step = float(np.nanmedian(steps))
    if options.rate:
        if (time % 1 > 0).any() or step != 1 or "time" in samples.units:
            raise InputError(f"--rate is for a column that counts samples, and '{name}' does not. Use --time-unit.")
        notes.append(f"'{name}' counts samples at {options.rate:g} Hz.")
        return time / options.rate
    unit = stated_unit(samples, ["time"], options.time_unit, "--time-unit")
    possible = [name for name, scale in SECONDS.items() if STEPS[0] <= step * scale <= STEPS[1]]
    if unit is None:
        # Above 10 kHz nobody records movement, and steps of exactly 1 may only count samples.
        likely = [name for name in possible if step * SECONDS[name] > 1.1e-4 and step != 1]
        if len(likely) != 1:
            answers = [Answer(f"It is in {unit}", {"time_unit": unit}) for unit in possible]
            raise ask(
                "unit of time", f"Column '{name}' advances by {step:g} a sample. What is its unit?", [*answers, _RATE]
            )
        unit = likely[0]
    elif unit not in possible:
        text = f"Column '{name}' advances by {step:g} a sample, which in {unit} is {1 / (step * SECONDS[unit]):.3g} Hz."
        answers = [Answer(f"It is in {unit}", {"time_unit": unit}) for unit in possible]
        raise ask("unit of time", f"{text} That is no recording of movement. What is its unit?", [*answers, _RATE])
    notes.append(f"Time is in {unit}: a sample every {step:.4g} {unit}, or {1 / (step * SECONDS[unit]):.4g} Hz.")
    return time * SECONDS[unit]


def length_unit(samples: Samples, options: MeasureOptions) -> str | None:
    unit = stated_unit(samples, LENGTH_ROLES, options.length_unit, "--length-unit")
    if unit is None and not {"x", "y"} & samples.signals.keys():
        return (_velocity_unit(samples, options) or "").removesuffix("/s") or None
    return unit


def _velocity_unit(samples: Samples, options: MeasureOptions) -> str | None:
    return stated_unit(samples, ["vx", "vy"], options.velocity_unit, "--velocity-unit")


def velocities(samples: Samples, time: Floats, options: MeasureOptions) -> Floats:
    """Recorded velocity, in the unit of the positions per second."""
    velocity = samples.stacked("vx", "vy")
    length, own = length_unit(samples, options), _velocity_unit(samples, options)
    if length in METRES and own and own.removesuffix("/s") in METRES:
        velocity *= METRES[own.removesuffix("/s")] / METRES[length]
    for axis, role in enumerate("xy"):
        if {role, f"v{role}"} <= samples.signals.keys():
            ratio = _velocity_ratio(samples, time, axis, velocity[:, axis])
            if abs(ratio - 1) > 0.25:
                raise InputError(
                    f"Column '{samples.names[f'v{role}']}' is {ratio:.3g} times the change of '{samples.names[role]}' "
                    "per second. Give both --length-unit and --velocity-unit, or ignore it with --differentiate."
                )
    return velocity


def _velocity_ratio(samples: Samples, time: Floats, axis: int, velocity: Floats) -> float:
    """The slope of summed velocity on position, or NaN on an axis along which nobody travels."""
    position, slopes = samples.stacked("x", "y"), []
    for rows in samples.some_trials():
        trial = np.column_stack([time[rows], position[rows, axis], velocity[rows]])
        trial = np.unique(trial[~np.isnan(trial).any(axis=1)], axis=0)
        other = position[rows, 1 - axis]
        other = other[~np.isnan(other)]
        if len(trial) > 2 and np.ptp(trial[:, 1]) > 0.3 * (np.ptp(other) if other.size else 0):
            summed = cumulative_trapezoid(trial[:, 2], trial[:, 0], initial=0)
            slopes.append(np.cov(summed, trial[:, 1])[0, 1] / trial[:, 1].var(ddof=1))
    # A few trials without a movement would pass for travel along either axis.
    return float(np.median(slopes)) if len(slopes) > 0.2 * len(samples.some_trials()) else np.nan


def field_per_length(samples: Samples, movements: Collection[Movement], options: MeasureOptions) -> float:
    """The field in newtons per unit of the samples' velocity."""
    unit, reach = length_unit(samples, options), float(np.median([movement.reach for movement in movements]))
    force = stated_unit(samples, ["force", "force_x", "force_y"], None, "")
    if force not in (None, "n"):
        raise InputError(f"The force's column gives its unit as {force}. Convert it to newtons, and rename it.")
    fitting = [name for name in METRES if REACHES[0] <= reach * METRES[name] <= REACHES[1]]
    if unit is None or unit not in fitting:
        text = f"The field needs the unit of the positions, in which a typical reach is {reach:.3g} long. What is it?"
        raise ask("unit of length", text, [Answer(f"They are in {name}", {"length_unit": name}) for name in fitting])
    return field_in_si(str(options.field)) * METRES[unit]
