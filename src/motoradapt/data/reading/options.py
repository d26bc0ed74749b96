"""The options of reading files and preparing their trials."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Literal, Self

from motoradapt.base.converters import (
    Converter,
    Given,
    assignments,
    integer,
    items,
    names,
    number,
    several,
    text,
    trial_range,
)
from motoradapt.base.errors import InputError, unknown
from motoradapt.base.files import user_path
from motoradapt.base.options import Columns, FilePath, Names, Option, Options, Texts, TrialRange, choice, option, switch

ROLES = (
    *("participant", "trial", "perturbation", "response", "error", "feedback", "clamp_error"),
    *("group", "phase", "target", "hand", "context", "session", "block", "break_before", "break_after"),
)
REPORT_ROLES = ("aim", "felt", "aiming")
"""These are settled last, since the responses must first be known."""
Cell = str | float | None
Conditions = Option[Texts | Mapping[str, Cell | Iterable[Cell]], tuple[str, ...]]
Paths = Option[FilePath | Sequence[FilePath], tuple[str, ...]]
Variables = Option[str | int | Sequence[str | int], tuple[str, ...]]
Derivations = Option[Texts | Mapping[str, str | float], tuple[str, ...]]
Roles = Option[Texts | Mapping[str, str | int | None], dict[str, str]]


def _name(value: Given) -> str:
    """A column or sheet, which may be called by a number."""
    return "" if value is None else str(value) if isinstance(value, int) else text(value).strip()


def roles_among(known: tuple[str, ...]) -> Converter[dict[str, str]]:
    """Each role's column, from `ROLE=NAME` or a mapping."""

    def convert(value: Given) -> dict[str, str]:
        given = {role.lower().replace("-", "_"): name for role, name in assignments(_name)(value).items()}
        if strange := [role for role in given if role not in known]:
            raise unknown("role", strange[0], known, "for --column")
        return given

    return convert


def _conditions(value: Given) -> tuple[str, ...]:
    """`COLUMN=VALUE` texts. In a mapping, a list gives several values and None stands for blank."""
    pairs = items(value if isinstance(value, Mapping) else several(value))
    for column, given in pairs:
        if isinstance(given, tuple) and len(given) == 2 and all(isinstance(cell, Real) for cell in given):
            raise InputError(
                f"For '{column}', {given} could be a range or two values. "
                f'Write "{given[0]}:{given[1]}" for the range, or {list(given)} for the two.'
            )
    cells = [(column, "" if cell is None else str(cell)) for column, given in pairs for cell in several(given)]
    if not all(column for column, _ in cells):
        raise ValueError(value)
    return tuple(dict.fromkeys(f"{column}={cell.strip()}" for column, cell in cells))


def _when(help: str) -> Any:
    return option(_conditions, "COLUMN=VALUE", help, repeats=True)


def _texts(value: Given) -> tuple[str, ...]:
    return tuple(text(item).strip() for item in several(value))


def _paths(value: Given) -> tuple[str, ...]:
    if hasattr(value, "columns") or isinstance(value, Mapping):
        raise InputError("A schedule, or a table to join, is given by its name. Save yours to a file, and name that.")
    return tuple(user_path(name).as_posix() for name in _texts(value))


def _derivations(value: Given) -> tuple[str, ...]:
    pairs = [(name, str(formula).strip()) for name, formula in items(value)]
    if not all(name and formula and formula[0] != "=" for name, formula in pairs):
        raise ValueError(value)
    return tuple(f"{name}={formula}" for name, formula in pairs)


def _factor(value: Given) -> float:
    above, _, below = str(value).partition("/")
    if number(above) <= 0 or number(below or 1) <= 0:
        raise ValueError(value)
    return number(above) / number(below or 1)


def _size_or_column(value: Given) -> int | str:
    return value if isinstance(value, str) and value[:1].isalpha() else int(integer(2, 10_000)(value))


class ReadOptions(Options):
    column: Roles = option(
        roles_among(ROLES + REPORT_ROLES),
        "ROLE=NAME",
        f"The column that has a role: {', '.join(ROLES + REPORT_ROLES)}. An empty NAME takes none.",
        repeats=True,
    )
    clamp_when: Conditions = _when(
        "Mark clamp trials. An empty VALUE matches blank cells, LOW:HIGH a range, and COLUMN!=VALUE all others."
    )
    no_feedback_when: Conditions = _when("Mark trials without feedback.")
    zero_when: Conditions = _when("Mark trials whose perturbation is zero, whatever its cell holds.")
    break_when: Conditions = _when("Mark trials that follow a break.")
    clamp_size: float | None = option(number, "ERROR", "The error shown on every clamp trial, if no column has it.")
    sign: Literal["same", "opposite", "aligned"] | None = choice(
        ("same", "opposite", "aligned"),
        "Responses go with the perturbation, go against it, or were all flipped to positive (default: the data say).",
    )
    blocks: Names = option(
        _texts,
        "BLOCKS",
        'The design, as in "baseline: 40 at 0, 30 ramping to 30, 100 at 30, break, 20 clamped at 0, 20 dark". '
        'Where it differs, repeat it with a prefix such as "group=old:" or "session=2:".',
        repeats=True,
    )
    schedule: Paths = option(
        _paths,
        "FILE|PARADIGM",
        "Take the trials' perturbation and feedback from here. Give one, or one for each file.",
        repeats=True,
    )
    errors: bool = switch("The responses are errors, in a wide table or matrix where no column can be named so.")

    ignore: Names = option(
        names, "COLUMN", "A column that you have looked at, and that says nothing about the trials.", repeats=True
    )
    accept: Names = option(
        _texts, "POINT", "Keep the reading on one point that a question raised, as its last answer says.", repeats=True
    )
    as_is: bool = switch("Take the files as they stand, and only print what the data call into doubt.")

    name_pattern: str | None = option(
        text, "PATTERN", 'Take columns from the files\' names, as in "{participant}_day{session}".'
    )
    join: Paths = option(
        _paths,
        "FILE",
        "Add the columns of a table with a row per person or per trial, or the cells of a second wide file.",
        repeats=True,
    )
    derive: Derivations = option(
        _derivations, "NAME=EXPRESSION", 'Compute a column, as in "perturbation=12/gain-12".', repeats=True
    )
    drop_when: Names = option(
        _texts, "EXPRESSION", "Leave out rows that are no trials at all, as in \"kind=='return'\".", repeats=True
    )

    variable: Variables = option(
        lambda value: tuple(map(_name, several(value))),
        "NAME",
        "The sheet, struct, table or data frame to read. Give one, or one for each file.",
        repeats=True,
    )
    wide: Names = option(
        names, "COLUMNS", 'The columns of responses, one for each person, as in "p*" or A,B.', repeats=True
    )
    trials_in: Literal["rows", "columns"] | None = choice(("rows", "columns"), "Which way the trials run in a matrix.")
    each_file: Literal["participant", "group", "session"] | None = choice(
        ("participant", "group", "session"), "What each file holds. Sessions are joined in order, with breaks between."
    )
    each_sheet: Literal["participant", "group", "session"] | None = choice(
        ("participant", "group", "session"), "What each sheet or variable holds. --variable then picks some, as in S*."
    )
    session_order: Names = option(
        names, "NAMES", "Sessions or blocks in the order in which they were run, as in pre,post.", repeats=True
    )
    ids_within: Names = option(
        names, "COLUMN", "The same id is another person for each value of this column.", repeats=True
    )
    empty_rows: Literal["skip", "trials"] | None = choice(
        ("skip", "trials"), "Whether empty rows are trials, where both are possible."
    )
    decimal: Literal["comma", "point"] | None = choice(
        ("comma", "point"), "The decimal mark, where a number such as 1,234 leaves it open."
    )
    encoding: str | None = option(text, "NAME", "A text or R file's encoding, as in cp1251 (default: detected).")

    perturbation_scale: Option[float | str, float | None] = option(
        _factor, "FACTOR", "Convert the perturbation to the response's units, as in 1/15 for a field of 15 N·s/m."
    )
    radians: Literal["response", "perturbation", "both"] | None = choice(
        ("response", "perturbation", "both"), "Convert this from radians to degrees."
    )
    other_units: bool = switch("The responses have another unit than the perturbation. A fit finds the factor.")

    select: Conditions = _when("Keep only these people or trials.")
    leave_out: Columns = option(
        lambda value: {who: text(reason).strip() for who, reason in items(value)},
        "ID=REASON",
        "Leave out a participant, for a reason that is recorded.",
        repeats=True,
    )
    exclude_when: Conditions = _when("Treat these trials' responses as missing.")
    keep_excluded: bool = switch("Keep the people and responses that the authors of an OpenMotor table excluded.")
    relative_to: str | None = option(_name, "COLUMN", "Subtract this column, such as the target, from the responses.")
    wrap: bool = switch("Wrap angles into -180 to 180 degrees.")
    baseline: TrialRange = option(trial_range, "FIRST-LAST", "Subtract each person's mean response in these trials.")
    baseline_per: Names = option(
        names, "COLUMN", "Take a baseline for each value of this column, such as target.", repeats=True
    )
    keep_wild: bool = switch("Let wild reaches count in baselines and cycles, as --outliers keep does.")
    cycle: int | str | None = option(
        _size_or_column, "N|COLUMN", "Average every N trials, or those that share a column's value, into a cycle."
    )

    @property
    def chosen_variable(self) -> str | None:
        """In the options for one file."""
        return self.variable[0] if self.variable else None

    @property
    def conditions(self) -> tuple[str, ...]:
        """Every `COLUMN=VALUE` that marks or selects rows."""
        marks = (*self.clamp_when, *self.no_feedback_when, *self.zero_when, *self.break_when)
        return (*marks, *self.select, *self.exclude_when)

    @property
    def adds_columns(self) -> bool:
        return bool(self.name_pattern or self.join or self.derive)

    @property
    def other_files(self) -> tuple[str, ...]:
        """What options name besides the data. A schedule may also be a built-in paradigm."""
        return tuple(dict.fromkeys((*self.schedule, *self.join)))

    def with_files(self, moved: Callable[[str], str]) -> Self:
        return replace(self, schedule=tuple(map(moved, self.schedule)), join=tuple(map(moved, self.join)))
