"""Which files are read, in which order, and what their names say."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path, PurePath

import pandas as pd

from motoradapt.base.converters import Given
from motoradapt.base.errors import InputError, ask
from motoradapt.base.files import user_path
from motoradapt.base.numbers import counted
from motoradapt.base.questions import Answer, flag_of
from motoradapt.data.reading.cells import key
from motoradapt.data.reading.options import ReadOptions

_MOST_FIELDS = 6
"""In a pattern for names. Matching takes longer by a large factor with each."""
_FIELD = re.compile(r"(\{\w+\}|\*)")
_EXCEL_LOCK = "~$"
"""While a workbook is open, Excel keeps a file without data beside it, whose name begins so."""


def paths_of(source: Given) -> list[Path]:
    given = [source] if isinstance(source, str | os.PathLike) or not isinstance(source, Iterable) else list(source)
    if not given or not all(isinstance(item, str | os.PathLike) for item in given):
        raise InputError("Give a path, a list of paths or one data frame to read.")
    # A Mac's shell has already put Excel's lock files in the place of a pattern.
    given = [item for item in given if not Path(item).name.startswith(_EXCEL_LOCK)] or given
    paths = [path for item in given for path in _matches(user_path(item))]
    repeated = pd.Index([path.resolve() for path in paths]).duplicated()
    if repeated.any():
        raise InputError(f"{paths[repeated.argmax()]} is given twice. Name each file once.")
    return paths


def _matches(path: Path) -> list[Path]:
    """Windows leaves patterns such as *.csv to the program. Brackets there are more often part of a name."""
    folder = next((parent for parent in path.parents if parent.exists()), None)
    # A drive that is not connected has no folder, and Path raises for blocks that are too long to be a name.
    if os.path.exists(path) or folder is None:  # noqa: PTH110
        return [path]
    rest = str(path.relative_to(folder))
    return sorted(_found(folder, rest.replace("[", "[[]")) or _found(folder, rest), key=by_number) or [path]


def _found(folder: Path, pattern: str) -> list[Path]:
    """As `glob`, but blind to how accents are stored. Hidden files match only a pattern that begins as they do."""
    paths = [folder]
    for part in PurePath(_composed(pattern)).parts:
        hidden = tuple(start for start in (".", _EXCEL_LOCK) if not part.startswith(start))
        inside = (path for parent in paths for path in parent.glob("*") if not path.name.startswith(hidden))
        paths = [path for path in inside if fnmatch(_composed(path.name), part)]
    return paths


def _composed(name: str) -> str:
    """Macs store the ü of a file's name as u and two dots, whereas keyboards and tables have one character."""
    return unicodedata.normalize("NFC", name)


def by_number(name: object) -> list[tuple[str, int]]:
    """Sorts `block2` before `block10`."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d*)", str(name).casefold())]


def in_order(source: Given, options: ReadOptions) -> tuple[list[Path], ReadOptions]:
    """The files as people number them, and the options with each file's own values in that order."""
    paths, joined = paths_of(source), {Path(name).resolve() for name in options.join}
    # A pattern or a folder often holds the table of groups too.
    paths = [path for path in paths if path.resolve() not in joined] or paths
    order = list(range(len(paths))) if options.as_is else _numbered_order([str(path) for path in paths])
    if options.name_pattern:
        fields = name_fields(options.name_pattern, [str(path) for path in paths])
        for values in (fields.get(role, []) for role in ("block", "session")):
            if values and all(value.isdecimal() for value in values):
                order.sort(key=[int(value) for value in values].__getitem__)
    schedules = tuple(str(path) for name in options.schedule for path in _matches(Path(name)))
    check_one_each({"schedule": schedules, "variable": () if options.each_sheet else options.variable}, len(paths))

    def moved(values: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(values[i] for i in order) if len(values) > 1 else values

    # Schedules that were named one by one go with the files as those were typed. A pattern's are sorted already.
    is_pattern = list(map(Path, schedules)) != list(map(Path, options.schedule))
    own = replace(options, schedule=schedules if is_pattern else moved(options.schedule))
    return [paths[i] for i in order], replace(
        own, variable=options.variable if options.each_sheet else moved(options.variable)
    )


def check_one_each(given: dict[str, tuple[str, ...]], files: int) -> None:
    for name, values in given.items():
        if len(values) not in (0, 1, files):
            raise InputError(
                f"{flag_of(name)} is given {len(values)} times for {counted(files, 'file')}. "
                "Give one for all the files, or one for each, in the order of the files."
            )


def for_file(options: ReadOptions, position: int) -> ReadOptions:
    return replace(options, variable=options.variable[position]) if len(options.variable) > 1 else options


def _numbered_order(names: list[str]) -> list[int]:
    """A shell puts `block10` before `block2`. So stretches in alphabetical order are sorted by number, and any other
    order is the user's own."""
    order = list(range(len(names)))
    while True:
        # Some shells pass over case and punctuation.
        alphabets: tuple[Callable[[str], str], ...] = (str, key)
        stretches = min((_ascending(order, [alphabet(name) for name in names]) for alphabet in alphabets), key=len)
        numbered = [i for stretch in stretches for i in sorted(stretch, key=lambda i: by_number(names[i]))]
        if numbered == order:
            return order
        order = numbered


def _ascending(order: list[int], names: list[str]) -> list[list[int]]:
    stretches: list[list[int]] = []
    for i in order:
        if not stretches or names[i] < names[stretches[-1][-1]]:
            stretches.append([])
        stretches[-1].append(i)
    return stretches


def file_labels(files: list[str]) -> list[str]:
    """Each file's name without its ending, and with as many folders as it takes to tell them apart."""
    parts = [_without_ending(PurePath(_composed(file))).parts for file in files]
    for depth in range(1, max(map(len, parts)) + 1):
        labels = ["/".join(part[-depth:]) for part in parts]
        if len(set(labels)) == len(labels):
            return labels
    return [PurePath(_composed(file)).name for file in files]


def _without_ending(path: PurePath) -> PurePath:
    """A sheet goes by `book.xlsx/sheet`, where the ending is the workbook's."""
    return path.parent.with_suffix("") / path.name if Path(path.parent).is_file() else path.with_suffix("")


def name_fields(pattern: str, files: list[str]) -> dict[str, list[str]]:
    """For each `{column}` of the pattern, its value in each file's name."""
    pieces = _FIELD.split(_composed(pattern).replace("\\", "/"))
    texts, fields = pieces[::2], [piece.strip("{}") for piece in pieces[1::2]]
    named = [field for field in fields if field != "*"]
    if not named or len(set(named)) < len(named) or len(fields) > _MOST_FIELDS or not all(texts[1:-1]):
        raise InputError(
            f"A pattern for names needs from 1 to {_MOST_FIELDS} different columns in braces, with text between "
            'them, as in --name-pattern "{participant}_day{session}".'
        )
    # A number is the likeliest session, which settles where an id such as `p_1` ends.
    counted_fields = ["([0-9]+)" if field in ("session", "block", "trial") else None for field in fields]
    readings = [
        [_matcher(texts, [own or any_text for own in special]) for any_text in ("([^/]+?)", "([^/]+)")]
        for special in (counted_fields, [None] * len(fields))
    ]
    found: dict[str, list[str]] = {field: [] for field in named}
    for file in files:
        path = Path(_composed(os.path.abspath(file)))  # noqa: PTH100 - a link is known by its own name
        names = ["/".join(each.parts[-1 - "".join(texts).count("/") :]) for each in (_without_ending(path), path)]
        whole = names[1]
        matches = [(lazy.fullmatch(name), greedy.fullmatch(name)) for name in names for lazy, greedy in readings]
        first, second = next((pair for pair in matches if pair[0]), matches[0])
        if not first or not second:
            raise _which_pattern(f"{whole} does not fit the pattern '{pattern}'. Leave the file out, or mend that.")
        for field, one, other in zip(fields, first.groups(), second.groups(), strict=True):
            if field != "*" and one != other:
                raise _which_pattern(
                    f"In {whole}, the {field} could be '{one}' or '{other}'. More fixed text settles it."
                )
            found.get(field, []).append(one)
    return found


def _which_pattern(text: str) -> InputError:
    return ask("name pattern", text, [Answer("I'll give another pattern", {"name_pattern": "<pattern>"}, "<pattern>")])


def _matcher(texts: list[str], fields: list[str]) -> re.Pattern[str]:
    return re.compile("".join(re.escape(text) + field for text, field in zip(texts, [*fields, ""], strict=True)), re.I)
