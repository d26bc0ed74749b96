"""Files of raw movements as a row for each sample, with the columns named for their roles."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from motoradapt.base.errors import InputError, ask, listed
from motoradapt.base.questions import Answer
from motoradapt.data.measuring.options import SAMPLE_ROLES, MeasureOptions
from motoradapt.data.reading.assembly.people import identify, join_files, name_sessions
from motoradapt.data.reading.assembly.preparation import selected
from motoradapt.data.reading.assembly.roles import (
    account,
    as_rows,
    assign_roles,
    further_roles,
    named_roles,
    no_such_column,
    roles_given,
    which_column,
)
from motoradapt.data.reading.assembly.tools import apply_tools
from motoradapt.data.reading.cells import empty_rows, key
from motoradapt.data.reading.formats import limits
from motoradapt.data.reading.formats.loading import chosen_table, from_frame, load_cells
from motoradapt.data.reading.formats.matlab import load_matlab
from motoradapt.data.reading.formats.paths import for_file
from motoradapt.data.reading.names import candidates, points_among
from motoradapt.data.reading.rows import FILE_NAMES, Origin, Rows, is_ignored

UNEQUAL = "fields_differ_in_length"
"""The column that marks a struct whose series cannot be paired sample by sample."""
_ROWS_SEARCHED = 100_000
_TRIAL_FILES = Answer("Each file is one trial, in a folder named for the participant", {"each_file": "trial"})
_STEMS = {
    "": "- p pos position hand handpos handposition mouse stylus pen robot handle finger",
    "v": "v vel velocity handv handvel handvelocity",
    "force_": "f force handforce",
    "start_": "start home origin startpos startposition",
    "target_": "target tgt targ targetpos targetposition",
}
_SPELLINGS = {
    prefix + axis: [name.replace("-", "") for stem in stems.split() for name in (stem + axis, axis + stem)]
    for prefix, stems in _STEMS.items()
    for axis in "xy"
} | {
    "time": ["time", "t", "times", "timestamp", "trialtime", "sampletime", "elapsed", "elapsedtime"],
    "force": ["force", "lateralforce", "channelforce", "perpendicularforce", "flat"],
}
_LAST_RESORTS = {axis: [f"cursor{axis}", f"{axis}cursor", f"cursorpos{axis}"] for axis in "xy"} | {
    "time": ["sample", "frame", "samplenumber", "sampleindex"]
}
_UNITS = {"sec": "s", "seconds": "s", "msec": "ms", "µs": "us", "μs": "us", "deg": "degrees", "°": "degrees"}
_UNITS |= {"rad": "radians", "pixels": "px"}
_KNOWN_UNITS = {*_UNITS, *_UNITS.values(), "m", "cm", "mm", "n", "mn", "kn", "v", "lbf"}
_UNIT = re.compile(r"(.+?)(?:\s*[(\[](.*)[)\]]|[ _.]((?:[cm]?m|px)(?:[/_]|_per_|p)s|[^ _.]+))")


def load_samples(sources: list[Path] | pd.DataFrame, options: MeasureOptions) -> Rows:
    """All files' samples, with their people told apart."""
    if isinstance(sources, pd.DataFrame):
        parts = [_with_roles(from_frame(sources, "DataFrame"), "DataFrame", options)]
    else:
        parts, total = [], 0
        for position, path in enumerate(sources):
            own = replace(options, variable=for_file(options.reading(), position).variable)
            parts.append(_with_roles(_load(path, own), str(path), own))
            limits.check(total := total + len(parts[-1].frame), limits.ROWS, "samples", "This set of files")
    for part in parts[1:]:
        for role in (*SAMPLE_ROLES, "target"):
            if (role in part, unit_of(part.spelling(role))) != (role in parts[0], unit_of(parts[0].spelling(role))):
                raise InputError(
                    f"{parts[0].source} and {part.source} differ in their column for {role}, or in its unit. "
                    "Measure each alone, and fit the results together."
                )
    rows = join_files(parts, options.reading())
    apply_tools(rows, options.reading(), partial(_further_roles, options))
    _check_columns(rows, options)
    if options.each_file == "session":
        name_sessions(rows, options.reading())
    if options.select:
        count = len(rows.frame)
        rows.keep(selected(rows, options.select))
        rows.notes.append(f"Selected {len(rows.frame):,} of {count:,} samples by {', '.join(options.select)}.")
    identify(rows, options.reading(), [_TRIAL_FILES])
    rows.notes[:0] = account(rows, options.reading())[:1]
    return rows


def _stem_and_unit(name: str) -> tuple[str, str | None]:
    found = _UNIT.fullmatch(name.casefold().strip())
    unit = re.sub(r"(?<=[mx])(?:_per_|[_p/])s(?:ec)?$", "/s", (found[2] or found[3] or "").strip()) if found else ""
    if found and unit.removesuffix("/s") in _KNOWN_UNITS:
        return key(found[1]), _UNITS.get(unit, unit)
    return key(found[1] if found and found[2] else name), None


def unit_of(name: str) -> str | None:
    """The unit in a column's name, such as `x (cm)` or `time_ms`."""
    return _stem_and_unit(name)[1]


def _sample_roles(columns: list[str], source: str, options: MeasureOptions) -> dict[str, str]:
    given = options.column
    if options.reading().adds_columns:
        given = {role: name if key(name) in map(key, columns) else "" for role, name in given.items()}
    columns = [name for name in columns if name in given.values() or not is_ignored(name, options.reading())]
    roles = named_roles(columns, source, given)
    free = {name: {key(name), _stem_and_unit(name)[0]} for name in columns if name not in roles.values()}
    for role in [role for role in SAMPLE_ROLES if role not in given]:
        ranked = ([key(role)], _SPELLINGS[role], _LAST_RESORTS.get(role, []))
        fitting = next(filter(None, ([name for name in free if free[name] & set(rank)] for rank in ranked)), [])
        if len(fitting) > 1:
            text = f"{source} has several columns that could be {role}. Which is it?"
            raise InputError(questions=[which_column(role, text, fitting)])
        roles |= {role: fitting[0]} if fitting else {}
    return {role: name for role, name in roles.items() if role in SAMPLE_ROLES}


def _further_roles(options: MeasureOptions, cells: pd.DataFrame, source: str) -> dict[str, str]:
    """Among the columns of a second table or an expression. One named after a role has it."""
    roles = _sample_roles(list(cells.columns), source, options) | {r: r for r in SAMPLE_ROLES if r in cells}
    reading = replace(options.reading(), column=options.reading().column | {"response": "", "error": ""})
    return further_roles(reading, cells.drop(columns=list(roles.values())), source) | roles


def _check_columns(rows: Rows, options: MeasureOptions) -> None:
    columns = [rows.spelling(name) for name in rows.columns]
    for role, name in options.column.items():
        if name and role not in rows:
            raise no_such_column(role, name, columns, rows.source)
    held = f"Its columns are: {listed(columns, 30)}."
    if not {"x", "y", "vx", "vy"} & set(rows.columns):
        raise no_positions(
            f"{rows.source} has no columns that are clearly the hand's position. {held}", rows.free_columns
        )
    if "trial" not in rows:
        text = f"{rows.source} has no column that is clearly the trial. {held} What tells the trials apart?"
        top = rows.frame.iloc[:_ROWS_SEARCHED]
        lasting = [name for name in rows.free_columns if 1 < top[rows.find(name)].nunique() <= len(top) / 8]
        lasting.sort(key=lambda name: -top[rows.find(name)].nunique())
        raise InputError(questions=[which_column("trial", text, lasting[:4], [_TRIAL_FILES])])


def no_positions(text: str, columns: Sequence[str] = ()) -> InputError:
    answers = [Answer(f"'{x}' and '{y}'", {"column": {"x": x, "y": y}}) for x, y in points_among(columns)]
    named = [Answer(f"I'll name {axis}", {"column": {axis: "<name>"}}, "<name>") for axis in "xy"]
    return ask("positions", f"{text} Which are x and y?", [*answers[:6], *named])


def _with_roles(cells: pd.DataFrame, source: str, options: MeasureOptions) -> Rows:
    notes = [cells.attrs["note"]] if "note" in cells.attrs else []
    empty = empty_rows(cells)
    if empty.all():
        raise InputError(f"{source} has no rows below its header. Save it again, with a row for each sample.")
    cells = cells[~empty] if empty.any() else cells
    roles = _sample_roles(list(cells.columns), source, options)
    given = roles_given(options.reading(), cells) | {"response": "", "error": ""}
    roles = assign_roles(cells.drop(columns=list(roles.values())), source, given, options.reading()) | roles
    spare = {name: f"{name}_in_file" for name in SAMPLE_ROLES if name in cells and name not in roles.values()}
    rows = as_rows(cells.rename(columns=spare), source, roles, options.reading())
    rows.notes[:0] = notes
    if options.each_file == "trial":
        numbers = re.findall(r"\d+", Path(source).stem)
        if "trial" not in rows and not numbers:
            raise InputError(f"The name of {source} holds no trial number. Add one, as in trial_12.csv.")
        if "trial" not in rows:
            rows.frame["trial"], rows.origins["trial"] = int(numbers[-1]), FILE_NAMES
        if "participant" not in rows:
            rows.frame["participant"] = Path(source).absolute().parent.name
            rows.origins["participant"] = Origin(source="the folders' names")
    return rows


def _load(path: Path, options: MeasureOptions) -> pd.DataFrame:
    if path.suffix.lower() == ".mat":
        variables, variable = load_matlab(path), options.reading().chosen_variable
        structs = dict(_struct_arrays(variables))
        others = [
            name
            for name, value in variables.items()
            if name not in structs and (isinstance(value, pd.DataFrame) or (variable and key(name) == key(variable)))
        ]
        if structs and (name := chosen_table([*structs, *others], path, options.reading())) in structs:
            return _unrolled(structs[name], f"{path}: '{name}'", options)
    return load_cells(path, options.reading())


def _is_struct(value: object) -> bool:
    """A struct array, or a cell array of them."""
    if not isinstance(value, np.ndarray) or not value.size:
        return False
    return bool(value.dtype.names) or (value.dtype == object and all(map(_is_struct, value.flat)))


def _struct_arrays(variables: dict[str, Any], within: str = "") -> Iterator[tuple[str, Any]]:
    """The struct arrays of several elements by name, also from inside a single struct."""
    for name, value in variables.items():
        if _is_struct(value) and value.size > 1:
            yield within + name, value
        elif _is_struct(value) and value.dtype.names:
            yield from _struct_arrays(_fields(value.flat[0]), f"{within}{name}.")


def _fields(element: Any) -> dict[str, Any]:
    element = element.flat[0] if isinstance(element, np.ndarray) else element
    return {name: element[name] for name in element.dtype.names or ()}


def _people(array: Any, source: str, options: MeasureOptions) -> tuple[list[list[dict[str, Any]]], str]:
    """Each person's trials, from people × trials, from people that hold their trials, or from one person's."""
    if array.dtype == object and any(cell.size > 1 for cell in array.flat):
        return [[_fields(trial) for trial in cell.flat] for cell in array.flat], "a cell for each person"
    nested = [name for name, value in _fields(array.flat[0]).items() if _is_struct(value) and value.size > 1]
    if len(nested) == 1:
        people = [_fields(person) for person in array.flat]
        trials = [
            [p | _fields(trial) for trial in p[nested[0]].flat] if _is_struct(p[nested[0]]) else [] for p in people
        ]
        return trials, f"an element for each person, with their trials in '{nested[0]}'"
    array = np.squeeze(array)
    if array.ndim == 1:
        return [[_fields(trial) for trial in array]], "an element for each trial"
    if array.ndim > 2:
        raise InputError(f"{source} has {array.ndim} dimensions. Save it as people × trials.")
    named = list(_fields(array.flat[0]))
    labelled = all(options.column.get(role) or candidates(role, named) for role in ("participant", "trial"))
    if not options.trials_in and not labelled and max(array.shape) < 2 * min(array.shape):
        answers = [Answer("A person", {"trials_in": "columns"}), Answer("A trial", {"trials_in": "rows"})]
        raise ask("way of trials", f"{source} is {array.shape[0]} × {array.shape[1]}. What is each row?", answers)
    way = options.trials_in or ("rows" if array.shape[0] > array.shape[1] else "columns")
    array = array.T if way == "rows" else array
    layout = f"{len(array)} people, with {array.shape[1]} trials in its {way} (--trials-in changes that)"
    return [[_fields(trial) for trial in person] for person in array], layout


def _series(fields: dict[str, Any]) -> dict[str, Any]:
    """A trial's single values and vectors. A matrix of two or three columns holds x, y and z."""
    found = {}
    for name, value in fields.items():
        while isinstance(value, np.ndarray) and value.dtype == object and value.size == 1:
            value = value.item()
        array = np.squeeze(np.asarray(value))
        if array.size == 1 and array.dtype.kind in "biufUT":
            found[name] = array.item()
        elif array.size and array.dtype.kind in "biuf":
            if array.ndim == 1 and array.size > 3:
                found[name] = array
            elif array.ndim <= 2 and min(array.shape) <= 3:
                parts = array.T if array.ndim == 2 and array.shape[0] > array.shape[1] else array
                found |= {f"{name}_{axis}": part for axis, part in zip("xyz", parts, strict=False)}
    return found


def _unrolled(array: Any, source: str, options: MeasureOptions) -> pd.DataFrame:
    people, layout = _people(array, source, options)
    places = [(i + 1, k + 1) for i, person in enumerate(people) for k in range(len(person))]
    trials = [_series(fields) for person in people for fields in person]
    names = list(dict.fromkeys(name for trial in trials for name in trial))
    vectors = [name for name in names if any(np.ndim(trial.get(name, 0)) for trial in trials)]
    signals = set(_sample_roles(names, source, options).values()) & set(vectors)
    lengths = [Counter(len(trial[name]) for name in signals if np.ndim(trial.get(name, 0))) for trial in trials]
    counts = [max(length, default=1) for length in lengths]
    limits.check_shape(sum(counts), len(names), source)

    single = pd.DataFrame(trials, columns=[name for name in names if name not in vectors])
    if options.column.get("trial") in vectors or candidates("trial", vectors):
        places, layout = [(k + 1, 0) for k in range(len(trials))], "an element for each person"
    for axis, role in enumerate(("participant", "trial")):
        if not options.column.get(role) and not candidates(role, names) and (axis or places[-1][0] > 1):
            single[role] = [place[axis] for place in places]
    if any(len(length) > 1 for length in lengths):
        single[UNEQUAL] = [len(length) > 1 for length in lengths]
    # An element that was left empty, and so lost its own labels, only pads the array.
    labels = [name for role in ("participant", "trial") for name in candidates(role, names) if name in single]
    padding = np.array([not trial for trial in trials]) & bool(labels)
    counts = list(np.where(padding, 0, counts))
    cells = from_frame(single, source).iloc[np.repeat(np.arange(len(trials)), counts)]
    for name in vectors:
        pieces = [np.asarray(trial.get(name, np.nan)) for trial in trials]
        fitting = [p if p.shape == (n,) else np.full(n, np.nan) for p, n in zip(pieces, counts, strict=True)]
        cells[name] = np.concatenate(fitting, dtype=float)
    cells = cells.set_axis(pd.RangeIndex(1, len(cells) + 1))
    cells.attrs = {"note": f"{source} has {layout}."}
    return cells
