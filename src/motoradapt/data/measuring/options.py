"""The options of measuring raw movements."""

import re
from collections.abc import Iterable
from typing import Literal

from motoradapt.base.converters import Given, integer, interval, number, plus_or_minus, several, text, trial_range
from motoradapt.base.errors import InputError
from motoradapt.base.options import (
    Names,
    Option,
    Options,
    choice,
    option,
    switch,
)
from motoradapt.data.reading.options import (
    ROLES,
    Conditions,
    Derivations,
    Paths,
    ReadOptions,
    Roles,
    Variables,
    roles_among,
)

SIGNALS = ("time", "x", "y", "vx", "vy", "force", "force_x", "force_y")
PLACES = ("start_x", "start_y", "target_x", "target_y")
SAMPLE_ROLES = SIGNALS + PLACES
TRIAL_ROLES = tuple(role for role in ROLES if role not in ("response", "error"))
MEASURES = (
    "similarity",
    "displacement",
    "deviation",
    "peak-direction",
    "peak-heading",
    "distance-direction",
    "end-direction",
    "movement-time",
)
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6}
ANGLE_CONVENTIONS = {"right-ccw": (0.0, 1), "right-cw": (0.0, -1), "ahead-ccw": (90.0, 1), "ahead-cw": (90.0, -1)}
"""Where 0 points, in degrees counterclockwise from +x, and which way angles grow."""
MOST_TRIALS = 1_000_000


def field_in_si(written: str) -> float:
    """A field's strength in N·s/m, from text such as `0.06 N·s/cm` or `15N/(m/s)`."""
    found = re.fullmatch(r"(.+?)N(?:[.·*\-]?s(?:ec)?/(\w+)|/\(?(\w+)/s\)?)", "".join(written.split()), re.IGNORECASE)
    unit = (found[2] or found[3]).lower() if found else ""
    if not found or unit not in METRES or number(found[1]) == 0:
        raise ValueError(written)
    return number(found[1]) / METRES[unit]


def _field(value: Given) -> str:
    field_in_si(text(value))
    return text(value).strip()


def _positive(value: Given) -> float:
    if number(value) <= 0:
        raise ValueError(value)
    return number(value)


def _percent(value: Given) -> float:
    percent = number(value.removesuffix("%") if isinstance(value, str) else value)
    if not 0.5 <= percent <= 50:
        raise ValueError(value)
    return percent


def _point(value: Given) -> tuple[float, float]:
    x, y = value.split(",") if isinstance(value, str) else value
    return number(x), number(y)


def _milliseconds(value: Given) -> tuple[float, float]:
    """`500+-50`, `450:550` or a pair."""
    if pair := plus_or_minus(value):
        value = pair[0] - pair[1], pair[0] + pair[1]
    low, high = interval(value)
    if high < 20 or 0 < low < 5:  # these are seconds
        raise ValueError(value)
    return low, high


def _baseline(value: Given) -> tuple[int, int] | str:
    return value if isinstance(value, str) and "=" in value else trial_range(value)


def _trial_numbers(value: Given) -> tuple[int, ...]:
    """Rising numbers, also from `6,12,101-115`."""
    numbers: list[int] = []
    for part in value.split(",") if isinstance(value, str) else several(value):
        first, last = trial_range(part) if "-" in str(part) else (integer()(part),) * 2
        if last > MOST_TRIALS or (numbers and first <= numbers[-1]):
            raise ValueError(value)
        numbers += range(first, last + 1)
    return tuple(numbers)


class MeasureOptions(Options):
    """What to measure, how the samples are laid out, and in which units."""

    measure: str | None = choice(
        MEASURES, "The measure to fit (default: similarity with --field, else peak-direction)."
    )
    field: str | None = option(
        _field, "STRENGTH", "The curl field with its unit, as in 15Ns/m or 0.06Ns/cm. Clockwise is positive."
    )
    baseline_force: tuple[int, int] | str | None = option(
        _baseline, "FIRST-LAST|COLUMN=VALUE", "Subtract each person's mean force profile on these channel trials."
    )
    window: Literal["record", "movement"] = choice(
        ("record", "movement"), "The samples in the similarity index (default: record).", "record"
    )
    distance: float | None = option(
        _positive, "LENGTH", "Also measure direction this far from the start, in the unit of the positions."
    )
    movement_time: Option[str | tuple[float, float], tuple[float, float] | None] = option(
        _milliseconds, "LOW:HIGH", "Keep only movements that last this many milliseconds, as in 450:550 or 500+-50."
    )
    cursor: bool = switch("The positions are the cursor's, not the hand's, so directions are errors.")

    column: Roles = option(
        roles_among(SAMPLE_ROLES + TRIAL_ROLES),
        "ROLE=NAME",
        f"The column that has a role: {', '.join(SAMPLE_ROLES + TRIAL_ROLES)}. An empty NAME takes none.",
        repeats=True,
    )
    ignore: Names = ReadOptions.borrowed("ignore")
    accept: Names = ReadOptions.borrowed("accept")
    as_is: bool = ReadOptions.borrowed("as_is")
    name_pattern: str | None = ReadOptions.borrowed("name_pattern")
    join: Paths = ReadOptions.borrowed("join", "Add the columns of another table, such as each trial's target.")
    derive: Derivations = ReadOptions.borrowed("derive", 'Compute a column, as in "target=45*target_number".')
    drop_when: Names = ReadOptions.borrowed("drop_when")
    variable: Variables = ReadOptions.borrowed("variable")
    select: Conditions = ReadOptions.borrowed("select", "Keep only these samples, as in state=reach.")
    clamp_when: Conditions = ReadOptions.borrowed("clamp_when")
    no_feedback_when: Conditions = ReadOptions.borrowed("no_feedback_when")
    zero_when: Conditions = ReadOptions.borrowed("zero_when")
    all_clamp: bool = switch("Every recorded trial is a channel or clamp trial.")
    each_file: Literal["participant", "group", "session", "trial"] | None = choice(
        ("participant", "group", "session", "trial"),
        "What each file holds. A trial's file ends in its number, in a folder named for the participant.",
    )
    session_order: Names = ReadOptions.borrowed("session_order")
    ids_within: Names = ReadOptions.borrowed("ids_within")
    trials_in: str | None = ReadOptions.borrowed("trials_in", "Which way the trials run in a MATLAB struct array.")
    decimal: str | None = ReadOptions.borrowed("decimal")
    encoding: str | None = ReadOptions.borrowed("encoding")
    trial_numbers: Option[str | Iterable[int], tuple[int, ...] | None] = option(
        _trial_numbers, "LIST", "Each recorded trial's number in the whole experiment, rising, as in 6,12,101-115."
    )

    start: Option[str | tuple[float, float], tuple[float, float] | None] = option(
        _point, "X,Y", "The start position (default: the first sample)."
    )
    target: Option[str | tuple[float, float], tuple[float, float] | None] = option(
        _point, "X,Y", "The position of the only target."
    )
    target_angle: float | None = option(number, "DEGREES", "The direction of the only target; 90 is along +y.")
    angles: str | None = choice(ANGLE_CONVENTIONS, "Where target angle 0 points, and which way angles grow.")
    angle_unit: Literal["degrees", "radians"] | None = choice(("degrees", "radians"), "The unit of the target column.")
    time_unit: str | None = choice(SECONDS, "The unit of the time column.")
    rate: float | None = option(_positive, "HZ", "Samples per second, where time is absent or counts samples.")
    length_unit: str | None = choice(METRES, "The unit of the positions.")
    velocity_unit: str | None = choice(
        [f"{unit}/s" for unit in METRES], "The unit of recorded velocity (default: that of the positions, per second)."
    )

    differentiate: bool = switch("Ignore recorded velocity, and derive it from the positions.")
    cutoff: float = option(_positive, "HZ", "The low-pass filter before differentiating (default: 15).", 15.0)
    threshold: float = option(
        _percent, "PERCENT", "A movement starts and ends at this percentage of its peak speed (default: 5).", 5.0
    )
    max_gap: float = option(_positive, "MS", "The longest gap in a movement's samples to bridge (default: 50).", 50.0)
    min_reach: float | None = option(
        _positive, "LENGTH", "A shorter reach is no movement (default: a fifth of the person's median reach)."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.target and self.target_angle is not None:
            raise InputError("Give --target or --target-angle to place the target, and not both.")
        if self.rate and self.time_unit:
            raise InputError("Give --rate or --time-unit to set the clock, and not both.")
        if self.all_clamp and (self.clamp_when or self.no_feedback_when):
            raise InputError("--all-clamp leaves no trials for --clamp-when or --no-feedback-when. Keep one.")
        if not self.field and (self.measure == "similarity" or self.baseline_force):
            raise InputError("The similarity index needs the field's strength. Add it, as in --field 15Ns/m.")
        if self.measure == "distance-direction" and not self.distance:
            raise InputError("--measure distance-direction needs --distance, in the unit of the positions.")

    def reading(self) -> ReadOptions:
        """Those options that mean the same when a trial table is read."""
        shared = {name: value for name, value in self.record().items() if name in ReadOptions.declarations()}
        shared["column"] = {role: name for role, name in self.column.items() if role in TRIAL_ROLES}
        shared["each_file"] = "session" if self.each_file == "trial" else self.each_file
        return ReadOptions.from_keywords(shared)
