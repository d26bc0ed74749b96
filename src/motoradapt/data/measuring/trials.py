"""Samples gathered into trials, with whatever holds for a whole trial."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Floats, Ints, run_starts
from motoradapt.base.errors import InputError, ask, listed
from motoradapt.base.questions import Answer
from motoradapt.base.tables import with_columns
from motoradapt.data.measuring.options import PLACES, SIGNALS, MeasureOptions
from motoradapt.data.measuring.samples import no_positions, unit_of
from motoradapt.data.reading.assembly.numbering import number_trials
from motoradapt.data.reading.cells import distinct, key, number_in, parse
from motoradapt.data.reading.names import CLAMP_FLAGS, CURSOR_FLAGS, NO_CURSOR_FLAGS
from motoradapt.data.reading.rows import FILE, IN_FILE, LINE, PERSON, Rows, split

_BEGIN, _END = " begin", " end"
_OFF_BETWEEN_MOVEMENTS = ("perturbation", "clamp_error", "target", "break_before", "break_after", *PLACES)


@dataclass(frozen=True)
class Samples:
    """`rows` has a row for each trial, in order. `signals` run over all samples, and `constants` over the trials."""

    rows: Rows
    signals: dict[str, Floats]
    constants: dict[str, Floats]
    spans: list[slice]
    names: dict[str, str]

    @property
    def people(self) -> Ints:
        return np.asarray(self.rows[PERSON])

    @property
    def count(self) -> int:
        return len(next(iter(self.signals.values())))

    @property
    def units(self) -> dict[str, str]:
        return {role: unit for role, name in self.names.items() if (unit := unit_of(name))}

    def stacked(self, *roles: str) -> Floats:
        """Signals side by side, NaN where one was not recorded."""
        return np.column_stack([self.signals.get(role, np.broadcast_to(np.nan, self.count)) for role in roles])

    def place(self, name: str, given: tuple[float, float] | None) -> Floats:
        """Each trial's start or target position, NaN where it is not known."""
        unknown = np.full(len(self.spans), np.nan)
        places = np.column_stack([self.constants.get(f"{name}_{axis}", unknown) for axis in "xy"])
        return np.full_like(places, given) if given else places

    def some_trials(self) -> list[slice]:
        """Enough trials, from all through the data, to judge units by."""
        return self.spans[:: len(self.spans) // 100 + 1]


def gather(rows: Rows, options: MeasureOptions) -> Samples:
    numbers = rows.numbers("trial")
    if np.isnan(numbers).any():
        text = f"{rows.place(np.isnan(numbers).argmax(), 'trial')} is blank. Fill it in, unless:"
        raise ask(
            "blank trials", text, [Answer("Such samples belong to no trial", {"select": [f"{rows.typed('trial')}!="]})]
        )
    alone = np.bincount(rows[PERSON])[rows[PERSON]] == 1
    if alone.any():
        raise InputError(
            f"{rows.place(alone.argmax())} is the only sample of {rows.person(alone.argmax())}. "
            "Correct the name, or delete the row if it is a total or a remark."
        )
    session = rows[FILE].astype(np.int64) * (options.each_file == "session")
    if "session" in rows.origins:
        session = session * len(session) + distinct(rows.frame["session"])[0]
    block = distinct(rows.frame["block"])[0] if "block" in rows else session
    order = np.lexsort((numbers, block, session, rows[PERSON]))
    begins = np.flatnonzero(run_starts(*(keys[order] for keys in (numbers, block, session, rows[PERSON]))))
    ignored = ("vx", "vy") if options.differentiate else ()
    signals = {role: _signal(rows, role)[order] for role in SIGNALS if role in rows and role not in ignored}
    signals = {role: values for role, values in signals.items() if not np.isnan(values).all() or role == "time"}
    if not signals.keys() & {"x", "y", "vx", "vy"}:
        raise no_positions(f"{rows.source} holds no positions.")

    trials = replace(rows, frame=_trial_values(rows, order, begins, options))
    trials.frame[_BEGIN], trials.frame[_END] = begins, np.append(begins[1:], len(order))
    number_trials(trials, options.reading())
    spans = [slice(begin, end) for begin, end in zip(trials[_BEGIN], trials[_END], strict=True)]
    constants = {role: trials.numbers(role) for role in PLACES if role in trials}
    if "target" in trials:
        angles, words = parse(trials.frame["target"])
        constants |= {} if words.any() or np.isnan(angles).all() else {"target": angles}
    samples = Samples(trials, signals, constants, spans, {role: rows.spelling(role) for role in signals | constants})
    _check_one_movement_each(samples, rows, order)
    if options.trial_numbers:
        _renumber(trials, options.trial_numbers)
    return samples


def _signal(rows: Rows, role: str) -> Floats:
    column = rows.frame[role]
    if column.dtype.kind in "mM":
        rows.spellings = {(f"{name} (s)" if ours == role else name): ours for name, ours in rows.spellings.items()}
        return np.asarray((column - column.min()).dt.total_seconds(), dtype=float)
    values, wrong = parse(column)
    if wrong.any():
        # Software that divides by a repeated time leaves infinities, which are lost samples like any other.
        return rows.numbers(role, column.astype("str").str.fullmatch(r"(?i)\s*[-+]?inf(inity)?\s*").to_numpy(bool))
    return values


def _trial_values(rows: Rows, order: Ints, begins: Ints, options: MeasureOptions) -> pd.DataFrame:
    """The columns that have one value in each trial. It need not be repeated on every row."""
    places = with_columns(rows.frame, (FILE, LINE, PERSON, IN_FILE, "participant", "trial"))
    frame = places.iloc[order[begins]].reset_index(drop=True)
    conditions = (*options.clamp_when, *options.no_feedback_when, *options.zero_when)
    asked = {rows.find(split(condition)[0]) for condition in conditions}
    left_out = []
    for name in [name for name in rows.columns if name not in (*frame, *SIGNALS)]:
        switched = name in _OFF_BETWEEN_MOVEMENTS or key(name) in CLAMP_FLAGS
        needed = switched or name in {"feedback", *asked} or key(name) in CURSOR_FLAGS + NO_CURSOR_FLAGS
        if not needed and rows.frame[name].nunique() > 2 * len(begins) + 10:
            left_out.append(rows.spelling(name))
            continue
        codes, labels = _meanings(rows.frame[name])
        codes = codes[order]
        blank = np.array([label in ("", "na", "nan") for label in labels])
        where, changes = _single_values(codes, begins, blank)
        if changes.any() and switched:
            off = np.array([number_in(label) == 0 for label in labels])
            on, changes = _single_values(codes, begins, blank | off)
            where = np.where((blank | off)[codes[on]], where, on)
            rows.notes.append(f"'{rows.spelling(name)}' is 0 for part of a trial, which takes its other value.")
        if not changes.any():
            frame[name] = rows.frame[name].iloc[order[where]].reset_index(drop=True)
        elif needed:
            row = order[changes.argmax()]
            without = [Answer("The column is not needed", {"column": {name: ""}})] if name in rows.origins else []
            text = f"{rows.place(row, name)} changes within {rows.trial(row)}. Why?"
            own = np.split(order, begins[1:])[np.searchsorted(begins, changes.argmax(), "right") - 1]
            raise ask(f"changing {name}", text, [*_why_several(rows, own), *without])
        else:
            left_out.append(rows.spelling(name))
    if left_out:
        rows.notes.append(f"Not carried over, as they change within a trial: {listed(left_out)}.")
    return frame


def _meanings(column: pd.Series) -> tuple[Ints, list[str]]:
    """As `distinct`, but `Washout` and `washout`, or `30` and `30.0`, are one value."""
    codes, labels = distinct(column)
    plain = [key(label) if np.isnan(number := number_in(label)) else str(number + 0.0) for label in labels]
    merged, meanings = pd.factorize(np.array(plain, dtype=object))
    return merged[codes], list(meanings)


def _single_values(codes: Ints, begins: Ints, ignored: np.ndarray) -> tuple[Ints, np.ndarray]:
    """Each trial's first sample with a value that counts (or else its first), and the samples that differ from it."""
    counts = ~ignored[codes]
    first = np.minimum.reduceat(np.where(counts, np.arange(len(codes)), len(codes)), begins)
    where = np.where(first == len(codes), begins, first)
    return where, counts & (codes != np.repeat(codes[where], np.diff(begins, append=len(codes))))


def _check_one_movement_each(samples: Samples, rows: Rows, order: Ints) -> None:
    """Two movements under one trial number would be averaged into a third that nobody made."""
    motion = samples.stacked(*(role for role in ("x", "y", "vx", "vy") if role in samples.signals))
    time = samples.signals.get("time", order.astype(float))
    for trial, span in enumerate(samples.spans):
        if _holds_two(time[span], motion[span], order[span]):
            where = f"{samples.rows.place(trial)}: {samples.rows.trial(trial)}"
            text = f"{where} holds more than one movement, as its time or its rows start again. Why?"
            raise ask("several movements", text, _why_several(rows, order[span]))


def _why_several(rows: Rows, own: Ints) -> list[Answer]:
    """What could tell apart the movements in these samples, which have one trial number."""

    def meanings(name: str, blank: str = "") -> list[Answer]:
        which = "A column that I'll name" if blank else f"'{name}'"
        people = {"column": {"participant": name}} if rows.is_vacant("participant") else {"ids_within": [name]}
        return [
            Answer(f"{which} tells people apart", people, blank),
            Answer(f"{which} gives blocks, in which trial numbers restart", {"column": {"block": name}}, blank),
        ]

    cells = rows.frame.iloc[own]
    labels = [name for name in rows.columns if name not in rows.origins and 1 < cells[name].nunique() <= len(own) / 8]
    answers = [answer for name in labels[:2] for answer in meanings(rows.spelling(name))]
    answers += [
        Answer(f"The movement is where '{rows.spelling(name)}' is {value}", {"select": [f"{rows.typed(name)}={value}"]})
        for name in labels
        if cells[name].nunique() <= 4
        for value in distinct(cells[name])[1]
    ][:4]
    some = Answer("Only some samples are the movement, as in state=reach", {"select": ["<condition>"]}, "<condition>")
    return [*answers, *meanings("<name>", "<name>"), some]


def _holds_two(time: Floats, motion: Floats, lines: Ints) -> bool:
    if (np.diff(time) > 0).all() and lines[-1] - lines[0] == len(lines) - 1:
        return False
    known = np.flatnonzero(~np.isnan(time))
    samples = np.nan_to_num(np.column_stack([time, motion])[known])
    fresh = known[np.sort(np.unique(samples, axis=0, return_index=True)[1])]
    steps = np.diff(time[fresh])
    if len(fresh) < 8 or not steps.any():
        return False
    steps *= np.sign(np.median(steps[steps != 0])) or 1
    if (steps < 0).mean() > 0.1:  # shuffled rows
        return len(np.unique(time[fresh])) < 0.7 * len(fresh)
    far = np.abs(steps) > 0.3 * np.ptp(time[fresh])
    return bool((far & ((steps < 0) | (np.diff(lines[fresh]) > 8))).any())


def _renumber(trials: Rows, numbers: tuple[int, ...]) -> None:
    first, last = min(int(trials["trial"].min()), 1), int(trials["trial"].max())
    if last - first + 1 != len(numbers):
        raise InputError(
            f"--trial-numbers lists {len(numbers):,} trials, but {trials.source} has trials {first} to {last}. "
            "Give a number for each."
        )
    trials.renumber(np.array(numbers)[trials["trial"] - first])
