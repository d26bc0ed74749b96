"""Blocks in one line of words, as in "baseline: 40 at 0, 30 ramping to 30, break, 20 dark": read and written."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Floats, run_starts
from motoradapt.base.errors import InputError
from motoradapt.data.paradigms.block import Block
from motoradapt.data.paradigms.paradigm import MOST_BLOCKS, Paradigm
from motoradapt.data.trial_table import drive_of, follows_break

ROUNDING = 0.002
"""Sizes that differ by this share of the largest are the same, as in a ramp that was saved with one decimal."""
_MOST_WRITTEN, _SHORT_LINE, _LEAST_SAVED = 40, 8, 4
_SHORTEST_RAMP = 3
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_UNIT = r"(?: ?(?:°|deg|degrees?))?"
_BLOCK = re.compile(
    rf"(?P<trials>\d{{1,9}})(?: trials?)? (?:(?P<dark>dark|(?:without|no) feedback)|(?P<channel>clamped)|"
    rf"(?:(?P<clamp>clamped )?at|(?P<ramp>ramping)(?: from (?P<start>{_NUMBER}){_UNIT})? to) "
    rf"(?P<size>{_NUMBER}){_UNIT})"
)
_REPEAT = re.compile(r"(?:(?<=[,;(])|^)(?:(?P<name>[^,;:()]+):)? ?(?P<times>\d{1,9}) times \((?P<run>[^()]*)\)", re.I)
_PREFIX = r"[^:,;=!]+=[^:,;]*:"
_FORMS = (
    "Write a block as '40 at 0', '30 ramping to 30', '20 clamped at 0', '20 dark' or 'break', with any name before "
    "it, as in 'baseline: 40 at 0', and a run that recurs as '10 times (4 at 30, 1 dark)'. Commas separate blocks, "
    "so write decimals with a point."
)


@dataclass(frozen=True)
class Line:
    """The blocks of those who have one of the values in each of the columns of `whose`, or of everyone else."""

    whose: dict[str, list[str]]
    paradigm: Paradigm


def is_line(given: object) -> bool:
    """Whether this is meant as blocks, however mistyped, and not as the name of a paradigm or a file."""
    if not isinstance(given, str) or re.search(r"\.[A-Za-z]\w*$", given):
        return False
    if os.path.isfile(given):  # noqa: PTH113 (Path raises for a line that is too long to be a name)
        return False
    return bool(re.search(r"^\d|\d[\s,]|\s[-+−.]?\d", given))


def read_lines(texts: Iterable[str]) -> list[Line]:
    """A semicolon before a prefix such as `group=old:` begins another line."""
    lines = []
    for text in [line.strip() for given in texts for line in re.split(f";(?={_PREFIX})", given)]:
        prefix = match[0] if (match := re.match(_PREFIX, text)) else ""
        conditions = (each.partition("=") for each in re.split(r" and (?=[^=]+=)", prefix[:-1]) if each)
        whose = {name.strip(): [value.strip() for value in values.split("|")] for name, _, values in conditions}
        words = " ".join(text.removeprefix(prefix).replace("\n", ",").split())
        lines.append(Line(whose, Paradigm(words, _read_blocks(words, f" for {prefix[:-1]}" if prefix else ""))))
    return lines


def read_paradigm(text: str) -> Paradigm:
    first, *others = read_lines([text])
    if others or first.whose:
        raise InputError("A paradigm is the same for everyone. Give one line of blocks, without a group or session.")
    return first.paradigm


def _repeated(found: re.Match[str]) -> str:
    """A run's blocks, so many times over. Its name is that of those without their own."""
    items = [item.strip() for item in re.split("[,;]", found["run"]) if item.strip()]
    if not 1 <= int(found["times"]) * len(items) <= 2 * MOST_BLOCKS:
        raise InputError(f"'{found[0].strip()[:60]}' must come to from 1 to {MOST_BLOCKS:,} blocks.")
    name = f"{found['name']}:" if found["name"] else ""
    named = [item if ":" in item or item.casefold() == "break" else name + item for item in items]
    return ", ".join(named * int(found["times"]))


def _read_blocks(words: str, whose: str) -> list[Block]:
    blocks: list[Block] = []
    level, rests = 0.0, False
    while _REPEAT.search(words) and words.count(",") <= 2 * MOST_BLOCKS:
        words = _REPEAT.sub(_repeated, words, count=1)
    for item in filter(None, map(str.strip, re.split("[,;]", words))):
        if item.casefold() == "break":
            rests = True
            continue
        name, _, rest = item.rpartition(":")
        try:
            block, level = _read_block(rest.strip(), name.strip(), level, rests)
        except InputError as error:
            raise InputError(f"Block {len(blocks) + 1}{whose}, '{item[:60]}': {error}") from None
        blocks.append(block)
        rests = False
    if rests or not blocks:
        raise InputError(
            f"The blocks{whose} {'end in a break, which needs a block after it' if rests else 'are empty'}."
        )
    return blocks


def _read_block(words: str, name: str, level: float, rests: bool) -> tuple[Block, float]:
    """`level` is the last perturbation that was shown, from which a ramp starts. Also returns the next."""
    found = _BLOCK.fullmatch(re.sub("[−–]", "-", words.casefold()))
    if not found or re.search("[:=]", name):
        raise InputError(f"this is not understood. {_FORMS}")
    trials, size, phase = int(found["trials"]), float(found["size"] or 0), name or None
    if found["dark"] or found["clamp"] or found["channel"]:
        feedback = "none" if found["dark"] else "clamp"
        return Block(trials, feedback=feedback, clamp_error=size, phase=phase, break_before=rests), level
    start = float(found["start"] or level) if found["ramp"] else None
    if start == size:
        raise InputError(f"the perturbation is {size:g} already. Say where it starts, as in 'ramping from 0 to 30'.")
    return Block(trials, size, ramp_from=start, phase=phase, break_before=rests), size


def is_plain(name: object) -> bool:
    """Whether a name or a value would come back from a line, and from a shell's double quotes, as it is."""
    return bool(re.fullmatch(r"[\w.+\-/()]+(?: [\w.+\-/()]+)*", str(name)))


def write_prefix(column: str, values: Iterable[str]) -> str:
    return f"{column}={'|'.join(values)}: "


def write_line(trials: pd.DataFrame, names: Sequence[str] | None = None) -> str | None:
    """One person's trials, with a name or "" for each. There is no line if it would be too long to read."""
    shown, feedback, rests = drive_of(trials) + 0.0, trials["feedback"].to_numpy(), follows_break(trials)
    named = np.array([""] * len(trials) if names is None else names)
    edges = np.append(np.flatnonzero(run_starts(feedback, named) | rests), len(trials))
    parts: list[str] = []
    first, level = 0, 0.0
    while first < len(trials):
        if len(parts) == MOST_BLOCKS:
            return None
        values = shown[first : edges[edges > first][0]]
        count, words = _write_block(values, feedback[first], level)
        name = "" if named[first] in ("", f"block {len(parts) + 1}") else f"{named[first]}: "
        parts.append(f"{'break, ' if rests[first] else ''}{name}{count} {words}")
        level = values[count - 1] if feedback[first] == "normal" else level
        first += count
    line = _with_repeats(parts)
    return line if line.count(",") - line.count("break,") < _MOST_WRITTEN else None


def _with_repeats(parts: list[str]) -> str:
    """At each place, the run whose repeats save the most blocks. A line that is short already is left as it is."""
    if len(parts) <= _SHORT_LINE or any("(" in part or ")" in part for part in parts):
        return ", ".join(parts)
    written, first = [], 0
    while first < len(parts):
        runs = ((size, _times(parts, first, size)) for size in range(1, _MOST_WRITTEN))
        size, times = max(runs, key=lambda run: run[0] * (run[1] - 1))
        size, times = (size, times) if size * (times - 1) >= _LEAST_SAVED else (1, 1)
        run = _with_repeats(parts[first : first + size])
        written.append(f"{times} times ({run})" if times > 1 else run)
        first += size * times
    return ", ".join(written)


def _times(parts: list[str], first: int, size: int) -> int:
    run, times = parts[first : first + size], 1
    while parts[first + times * size : first + (times + 1) * size] == run:
        times += 1
    return times


def _write_block(values: Floats, feedback: str, level: float) -> tuple[int, str]:
    """How many of these trials make one block, and its words."""
    if feedback == "normal" and (ramp := _write_ramp(values, level)):
        return ramp
    words = {"normal": "at {:.10g}", "clamp": "clamped at {:.10g}", "none": "dark"}[feedback]
    return int(np.append(values != values[0], True).argmax()), words.format(values[0])


def _write_ramp(values: Floats, level: float) -> tuple[int, str] | None:
    steps = np.diff(values)
    is_even = (steps * steps[:1] > 0) & (np.abs(steps - steps[:1]) <= 2 * ROUNDING * np.abs(values).max())
    count = int(np.append(is_even, False).argmin()) + 1
    while count >= _SHORTEST_RAMP:
        ramp, end = values[:count], values[count - 1]
        own = round(end - (end - ramp[0]) * count / (count - 1), 10) + 0.0
        for start, words in ((level, ""), (own, f" from {own:.10g}")):
            if np.abs(np.linspace(start, end, count + 1)[1:] - ramp).max() <= ROUNDING * np.abs(ramp).max():
                return count, f"ramping{words} to {end:.10g}"
        count //= 2  # the slope changes a little on the way
    return None
