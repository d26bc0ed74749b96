"""The steps of measuring, in order."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats
from motoradapt.base.asking import asking
from motoradapt.base.errors import InputError, ask, listed
from motoradapt.base.questions import Answer
from motoradapt.base.signatures import called_with
from motoradapt.data.measuring import conditions, forces, kinematics, units
from motoradapt.data.measuring.measured import Measured
from motoradapt.data.measuring.movement import Movement, Unmeasurable, trace
from motoradapt.data.measuring.options import ANGLE_CONVENTIONS, SAMPLE_ROLES, TRIAL_ROLES, MeasureOptions
from motoradapt.data.measuring.samples import UNEQUAL, load_samples, no_positions
from motoradapt.data.measuring.table import Outcome, trial_table
from motoradapt.data.measuring.targets import HOW_TO_GIVE, Aims, apart, find_aims, travelled
from motoradapt.data.measuring.trials import Samples, gather
from motoradapt.data.reading.cells import key, truth
from motoradapt.data.reading.formats.frames import Files, Frame, as_pandas, columns_apart
from motoradapt.data.reading.formats.paths import in_order

FORCES = ("force", "force_x", "force_y")
SAME_DIRECTION = 10
"""Degrees within which movements share a baseline."""
Result = TypeVar("Result")


class MeasureArguments(MeasureOptions, kw_only=False):
    source: Files | Frame


@called_with(MeasureArguments)
@columns_apart()
def measure(arguments: MeasureArguments) -> Measured:
    """Measure each trial in raw samples of time, position and force.

    Parameters
    ----------
    source : path, paths or data frame
        A row per sample, or a MATLAB struct array with an entry per trial.

    Returns
    -------
    Measured
        `.table` has a row per trial, for `fit`, and `.notes` say what was decided.

    Examples
    --------
    >>> measured = ma.measure("samples.csv", field="15Ns/m", length_unit="cm", all_clamp=True)  # doctest: +SKIP
    """
    return asking(partial(_within_reach, as_pandas(arguments.source)), arguments.only(MeasureOptions))


def _within_reach(source: Files | pd.DataFrame, options: MeasureOptions) -> Measured:
    """The steps that are shared with reading may offer answers for which measuring has no option."""

    def can_take(answer: Answer) -> bool:
        roles = answer.options.get("column", {}).keys()
        return answer.options.keys() <= vars(options).keys() and roles <= {*SAMPLE_ROLES, *TRIAL_ROLES}

    try:
        return _measured(source, options)
    except InputError as refusal:
        refusal.questions = [replace(q, answers=list(filter(can_take, q.answers))) for q in refusal.questions]
        raise


def _measured(source: Files | pd.DataFrame, chosen: MeasureOptions) -> Measured:
    paths: list[Path] = []
    if not isinstance(source, pd.DataFrame):
        paths, reading = in_order(source, chosen.reading())
        chosen = replace(chosen, variable=reading.variable)
    samples = gather(load_samples(source if isinstance(source, pd.DataFrame) else paths, chosen), chosen)
    notes = samples.rows.notes
    name = _chosen_measure(samples, chosen)
    clamp = conditions.resolve(samples.rows, chosen)
    movements, lost = _movements(samples, chosen)
    aims = find_aims(samples, movements, chosen, notes)
    lost |= {trial: "no target" for trial in movements if np.isnan(aims.degrees[trial])}
    movements = {trial: movement for trial, movement in movements.items() if trial not in lost}

    outcomes = _kinematic_outcomes(samples, movements, aims, chosen)
    profiles: dict[int, forces.Profile] = {}
    if chosen.field:
        strays = {k for k, movement in movements.items() if not forces.keeps_to_channel(movement, aims.vector(k))}
        clamp = conditions.channel_trials(samples.rows, clamp, len(strays) / max(len(movements), 1))
        profiles, unprofiled = _profiles(samples, movements, aims, clamp, strays, chosen)
        values, reasons = _attempt(profiles, lambda trial: forces.similarity(profiles[trial]))
        outcomes = {"similarity": Outcome(values, unprofiled | reasons)} | outcomes
    if name not in outcomes:
        raise _why_not(name, samples)
    if name == "similarity":
        conditions.scale_field(samples.rows, chosen)

    cursor = chosen.cursor or "cursor" in key(samples.names.get("x", ""))
    kinematic = name not in ("similarity", "movement-time")
    fitted = "error" if name in ("displacement", "deviation") or (cursor and kinematic) else "response"
    if fitted == "error":
        lost = dict.fromkeys(np.flatnonzero(clamp).tolist(), "a clamp trial shows no error of its own") | lost
    elif kinematic and samples.signals.keys() & FORCES:
        lost = dict.fromkeys(np.flatnonzero(clamp).tolist(), "a channel sets the direction") | lost
    table = trial_table(samples.rows, outcomes, name, fitted, lost, aims.labels, chosen)
    unit = units.length_unit(samples, chosen)
    files = tuple(path.resolve() for path in (*paths, *map(Path, chosen.join)))
    return Measured(table, tuple(dict.fromkeys(notes)), name, fitted, unit, movements, profiles, aims.degrees, files)


def _attempt(trials: Iterable[int], work: Callable[[int], Result]) -> tuple[dict[int, Result], dict[int, str]]:
    """The results where there are any, and the reasons where there are none."""
    results, reasons = {}, {}
    for trial in trials:
        try:
            results[trial] = work(trial)
        except Unmeasurable as reason:
            reasons[trial] = str(reason)
    return results, reasons


def _chosen_measure(samples: Samples, options: MeasureOptions) -> str:
    has_force = samples.signals.keys() & FORCES
    if options.field and not has_force:
        answers = [
            Answer("One column has it, taken across the movement", {"column": {"force": "<name>"}}, "<name>"),
            Answer("No force was recorded", {"field": None}),
        ]
        text = f"A field is given, but {samples.rows.source} has no column that is clearly force. Where is it?"
        along = Answer("One column has it along x", {"column": {"force_x": "<name>"}}, "<name>")
        raise ask("force column", f"{text} With two columns, name force_y too.", [along, *answers])
    if has_force and not options.field and not options.measure:
        answers = [
            Answer("The similarity index, for a field such as 15Ns/m", {"field": "<strength>"}, "<strength>"),
            Answer("The sideways displacement of the path", {"measure": "displacement"}),
            Answer("The direction at peak speed", {"measure": "peak-direction"}),
        ]
        raise ask("measure", f"{samples.rows.source} holds force. What is to be measured?", answers)
    default = "similarity" if options.field else "distance-direction" if options.distance else "peak-direction"
    return options.measure or default


def _is_planar(samples: Samples) -> bool:
    return all(samples.signals.keys() & {axis, f"v{axis}"} for axis in "xy")


def _why_not(name: str, samples: Samples) -> InputError:
    if not _is_planar(samples):
        return no_positions(f"The measure {name} needs both x and y.")
    return ask("target", f"The measure {name} is taken from the target's direction. Where is that?", HOW_TO_GIVE)


def _movements(samples: Samples, options: MeasureOptions) -> tuple[dict[int, Movement], dict[int, str]]:
    notes, trials = samples.rows.notes, samples.rows
    time = units.seconds(samples, options, notes)
    velocity = units.velocities(samples, time, options)
    position, force, starts = samples.stacked("x", "y"), samples.stacked(*FORCES), samples.place("start", options.start)
    unequal = truth(trials.frame.pop(UNEQUAL))[0] if UNEQUAL in trials else np.zeros(len(starts), bool)
    settings = {"cutoff": options.cutoff, "threshold": options.threshold / 100, "max_gap": options.max_gap / 1000}
    axes = [axis for axis in (0, 1) if not np.isnan(position[:, axis]).all()]

    def movement_of(trial: int) -> Movement:
        span = samples.spans[trial]
        if unequal[trial]:
            raise Unmeasurable("its fields differ in length")
        if np.isnan(position[span, axes]).all(axis=0).any():
            raise Unmeasurable("no samples")
        return trace(time[span], position[span], velocity[span], force[span], starts[trial], **settings)

    movements, lost = _attempt(range(len(starts)), movement_of)
    reaches = pd.Series({trial: movement.reach for trial, movement in movements.items()}, dtype=float)
    least = options.min_reach or reaches.groupby(samples.people[list(movements)]).transform("median") / 5
    lost |= dict.fromkeys(reaches.index[reaches < least], "the hand hardly moved")
    if len(lost) == len(starts):
        raise InputError(f"No trial of {trials.source} can be measured: {listed(Counter(lost.values()))}.")

    recorded = [not np.isnan(component).all() for component in velocity.T]
    for axis in (0, 1):
        if recorded[axis]:
            notes.append(f"Velocity along {'xy'[axis]} is as recorded.")
    if derived := [("x", "y")[axis] for axis in axes if not recorded[axis]]:
        notes.append(
            f"Velocity along {' and '.join(derived)} is derived from position, low-passed at {options.cutoff:g} Hz."
        )
    if blank := int(np.isnan(np.column_stack([time, position[:, axes], velocity[:, recorded]])).any(axis=1).sum()):
        notes.append(f"{blank:,} of {len(time):,} samples lack a time, position or velocity.")
    return {trial: movement for trial, movement in movements.items() if trial not in lost}, lost


def _kinematic_outcomes(
    samples: Samples, movements: dict[int, Movement], aims: Aims, options: MeasureOptions
) -> dict[str, Outcome]:
    functions: dict[str, Callable[[Movement, Floats], float]] = {}
    if _is_planar(samples):
        functions |= {"displacement": kinematics.displacement, "deviation": kinematics.deviation}
    if _is_planar(samples) and aims.stated:
        functions |= {"peak-direction": kinematics.peak_direction, "peak-heading": kinematics.peak_heading}
        if options.distance:
            functions["distance-direction"] = partial(kinematics.distance_direction, distance=options.distance)
        functions["end-direction"] = kinematics.end_direction
    turn = ANGLE_CONVENTIONS[options.angles or "right-ccw"][1]

    def signed(function: Callable[[Movement, Floats], float], trial: int) -> float:
        return turn * function(movements[trial], aims.vector(trial))

    outcomes = {name: Outcome(*_attempt(movements, partial(signed, f))) for name, f in functions.items()}
    outcomes["movement-time"] = Outcome(*_attempt(movements, lambda trial: kinematics.movement_time(movements[trial])))
    outcomes["peak-speed"] = Outcome({trial: movement.peak_speed for trial, movement in movements.items()}, {})
    return outcomes


def _profiles(
    samples: Samples,
    movements: dict[int, Movement],
    aims: Aims,
    channel: Bools,
    strays: set[int],
    options: MeasureOptions,
) -> tuple[dict[int, forces.Profile], dict[int, str]]:
    field = units.field_per_length(samples, movements.values(), options)
    went = travelled(movements, len(channel))
    _check_force_frame(samples, went[channel], options)

    def profile_of(trial: int) -> forces.Profile:
        if not channel[trial]:
            raise Unmeasurable("not a channel trial")
        if apart(went[trial], aims.degrees[trial]) > 90 or trial in strays:
            raise Unmeasurable("the movement does not follow the channel")
        whole, gap = options.window == "record", options.max_gap / 1000
        return forces.profile_of(movements[trial], aims.vector(trial), field, whole=whole, max_gap=gap)

    profiles, reasons = _attempt(movements, profile_of)
    if not options.baseline_force:
        return profiles, reasons
    baseline = conditions.baseline_channels(samples.rows, channel, options)
    usable = np.array([trial for trial in profiles if baseline[trial]], dtype=int)
    hand = pd.factorize(samples.rows["hand"])[0] if "hand" in samples.rows else np.zeros(len(channel))

    def corrected(trial: int) -> forces.Profile:
        alike = (samples.people[usable] == samples.people[trial]) & (hand[usable] == hand[trial])
        alike &= apart(aims.degrees[usable], aims.degrees[trial]) <= SAME_DIRECTION
        return forces.without_baseline(profiles[trial], [profiles[other] for other in usable[alike]])

    samples.rows.notes.append(
        f"Baseline force, the mean of each person and direction in {len(usable):,} trials, is removed."
    )
    remaining, unmatched = _attempt(profiles, corrected)
    return remaining, reasons | unmatched


def _check_force_frame(samples: Samples, went: Floats, options: MeasureOptions) -> None:
    """One column of force may turn with the movement or keep to the room, and the two differ on the way back."""
    went = went[~np.isnan(went)]
    if "force" in samples.signals and "force" not in options.column and went.size:
        name = samples.names["force"]
        if (apart(went, went[0]) > 45).mean() > 0.05 and (apart(went, went[-1]) > 45).mean() > 0.05:
            text = f"The movements go in several directions. Along which is the force in '{name}'?"
            answers = [
                Answer("To the right of each movement", {"column": {"force": name}}),
                Answer("Along x", {"column": {"force_x": name}}),
            ]
            raise ask("direction of force", text, answers)
