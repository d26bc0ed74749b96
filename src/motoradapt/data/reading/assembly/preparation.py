"""Preparing responses on request: selecting, excluding, wrapping and subtracting a baseline."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from motoradapt.base.angles import wrapped
from motoradapt.base.arrays import Bools, Floats, run_starts
from motoradapt.base.errors import InputError, ask, unknown
from motoradapt.base.numbers import counted
from motoradapt.base.questions import Answer
from motoradapt.data.reading.cells import between, distinct, parse
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import IN_FILE, PERSON, TO_COUNT_IN_TABLE, Rows, split
from motoradapt.data.reading.screening import find_outliers
from motoradapt.data.trial_table import REPORTS, drive_of

UNSCORED = " unscored"
"""The column that marks rows whose response is to be taken as missing."""


def selected(rows: Rows, conditions: tuple[str, ...]) -> Bools:
    """Rows with any of the values given for a column, for every column given, and with none after `!=`."""
    alternatives = defaultdict(list)
    for condition in conditions:
        name, _, negated = split(condition)
        alternatives[condition if negated else rows.find(name)].append(condition)
    chosen: Bools = np.logical_and.reduce([rows.matching(some, "--select") for some in alternatives.values()])
    if not chosen.any():
        raise InputError(f"No row of {rows.source} matches --select {' and '.join(conditions)}. Select more.")
    return chosen


def select(rows: Rows, options: ReadOptions) -> None:
    """A trial that is not selected stays, without its response, if selected trials depend on what it taught."""
    chosen, person = selected(rows, options.select), rows[PERSON]
    begun = pd.Series(chosen | _is_perturbed(rows)).groupby(person).cummax().to_numpy()
    to_come = pd.Series(chosen[::-1]).groupby(person[::-1]).cummax().to_numpy()[::-1]
    kept = begun & to_come
    note = f"Selected {chosen.sum():,} of {counted(len(chosen), 'trial')} by {', '.join(options.select)}."
    if (kept & ~chosen).any():
        note += f" {(kept & ~chosen).sum():,} others stay without a response, since people learned in them."
    rows.notes.append(note)
    rows[UNSCORED] = ~chosen
    rows.keep(kept)


def leave_out(rows: Rows, reasons: Mapping[str, str]) -> None:
    for who, reason in reasons.items():
        if who not in rows.people:
            raise unknown("participant", who, rows.people, "to leave out")
        if not reason:
            raise InputError(f"Give the reason for leaving out participant {who}.")
        rows.notes.append(f"Participant {who} was left out: {reason.rstrip('.')}.")
    kept = ~np.isin(rows.people, list(reasons))[rows[PERSON]]
    if not kept.any():
        raise InputError("Everyone is left out. Keep at least one participant.")
    rows.keep(kept)


def read_responses(rows: Rows, recorded: str, options: ReadOptions) -> None:
    excluded = rows.matching(options.exclude_when, "--exclude-when")
    unscored = excluded | rows.frame.pop(UNSCORED).to_numpy(bool) if UNSCORED in rows else excluded
    values = rows.numbers(recorded, spared=unscored)
    if excluded.any():
        count = int((excluded & ~np.isnan(values)).sum())
        rows.notes.append(
            f"Excluded {counted(count, 'response')} where {' or '.join(options.exclude_when)}. Their trials stay."
        )
    if options.relative_to:
        origin = rows.find(options.relative_to)
        values = values - rows.numbers(origin)
        rows.notes.append(f"Responses are relative to '{rows.spelling(origin)}'.")
    rows[recorded] = np.where(unscored, np.nan, values) if unscored.any() else values


def within_half_a_turn(angles: Floats) -> Floats:
    """Those that are so already keep every digit."""
    return np.where(np.abs(angles) > 180, 0 - wrapped(-angles), angles)


def wrap_angles(rows: Rows, recorded: str) -> None:
    count = 0
    for column in (recorded, "perturbation", "clamp_error"):
        count += int((np.abs(rows[column]) > 180).sum())
        rows[column] = within_half_a_turn(rows[column])
    rows.notes.append(f"Wrapped {counted(count, 'angle')} into -180 to 180 degrees.")


def without_outliers(rows: Rows, role: str, values: Floats, options: ReadOptions, among: Bools | None = None) -> Floats:
    """For the baselines of the trials `among`, or else for cycles. In a mean, a fit could not screen a wild reach."""
    if options.keep_wild:
        return values
    wild = find_outliers(rows.frame, values, rows[PERSON], among is None and not options.other_units)
    wild, means = (wild, "cycles") if among is None else (wild & among, "baselines")
    if wild.any():
        what = counted(int(wild.sum()), f"wild {role} report" if role in REPORTS else "wild response")
        first = rows.trial(wild.argmax())
        rows.notes.append(f"Left {what} out of the {means} (the first is {first}). --keep-wild includes them.")
    return np.where(wild, np.nan, values)


def baselines(rows: Rows, role: str, values: Floats, inside: Bools, options: ReadOptions) -> Floats:
    """For each row, the mean of the values `inside` the baseline that share its person and --baseline-per."""
    groups = [rows[PERSON], *(distinct(rows.frame[rows.find(name)])[0] for name in options.baseline_per)]
    usable = without_outliers(rows, role, values, options, inside)
    return pd.Series(np.where(inside, usable, np.nan)).groupby(groups).transform("mean").to_numpy()


def baseline_trials(rows: Rows, trials: tuple[int, int], flag: str, per: Iterable[str] = ()) -> Bools:
    """The trials with these numbers in the files. Where numbers start again, those before anything was perturbed."""
    (first, last), own = trials, rows.trials_in_file()
    option, in_table = f"{flag} {first}-{last}", between(rows["trial"], first, last)
    if IN_FILE not in rows:
        return in_table
    named, restarts = between(own, first, last), np.diff(own, prepend=np.inf) <= 0
    if not (restarts & ~rows.starts()).any():
        rows.check_counted(named, in_table, option)
        return named
    parts = [name for name in map(rows.find, per) if name in ("session", "block")]
    starts = run_starts(rows[PERSON], *(distinct(rows.frame[name])[0] for name in parts))
    group, run = np.cumsum(starts), np.cumsum(starts | restarts)
    has_begun = np.maximum.accumulate(group * _is_perturbed(rows)) == group
    is_early = np.bincount(run[named & ~has_begun], minlength=run[-1] + 1)[run] > 0
    inside: Bools = named & is_early
    if last > own.max(where=is_early, initial=0) and not rows.is_closed_up and not parts:
        rows.notes.append(f"No one block or session holds {option}, so it counts on through them.")
        return in_table
    is_twice = (run_starts(run[inside]) & ~run_starts(group[inside])).any()
    if (is_twice or not inside.any()) and (inside != in_table).any():
        raise InputError(
            f"Trial numbers start again in {rows.source}, and {option} names no one stretch before the perturbation. "
            f"{TO_COUNT_IN_TABLE}"
        )
    rows.check_counted(inside, in_table, option)
    return inside


def _is_perturbed(rows: Rows) -> Bools:
    shown = [np.nan_to_num(parse(rows.frame[name])[0]) != 0 for name in ("perturbation", "clamp_error") if name in rows]
    return np.asarray(np.logical_or.reduce([np.zeros(len(rows.frame), bool), *shown]))


def subtract_baseline(rows: Rows, recorded: str, trials: tuple[int, int], options: ReadOptions) -> None:
    first, last = trials
    inside, values = baseline_trials(rows, trials, "--baseline", options.baseline_per), rows[recorded]
    perturbed = inside & (drive_of(rows.frame) != 0)
    if perturbed.any():
        raise InputError(
            f"--baseline {first}-{last} includes {rows.trial(perturbed.argmax())}, which is perturbed. "
            "Give trials from before the perturbation."
        )
    columns = [rows.find(name) for name in options.baseline_per]
    baseline = baselines(rows, recorded, values, inside, options)
    lacking = np.isnan(baseline) & ~np.isnan(values)
    if lacking.any():
        row = lacking.argmax()
        where = "".join(f" with {rows.spelling(name)} {rows.cell(row, name)}" for name in columns)
        text = f"{rows.source}: {rows.person(row)} has no response{where} in trials {first}-{last}. What is to be done?"
        wider = Answer("Widen the baseline", {"baseline": "<first-last>"}, "<first-last>")
        raise ask("baseline", text, [wider, rows.leave_out(lacking)])
    rows[recorded] = values - baseline
    each = "".join(f", for each {rows.spelling(name)}" for name in columns)
    rows.notes.append(f"Subtracted each person's mean of trials {first}-{last}{each}.")
