"""Are the rows one person's trials, all of them, in order? Columns of any name may say otherwise."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Ints, run_starts
from motoradapt.base.spelling import quoted
from motoradapt.data.reading.assembly.roles import column_option
from motoradapt.data.reading.cells import distinct, parse
from motoradapt.data.reading.checks.evidence import DECISIVE
from motoradapt.data.reading.checks.learners import Reading, score
from motoradapt.data.reading.checks.sample import OWN_TRIALS, Sample
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import Rows, is_ignored

_SHORTEST_EXPERIMENT = 20
_PER_PERSON = 6.0
"""What the log-likelihood gains by chance, at most, when a stretch of trials gets rates and a bias of its own."""


def check_counters(rows: Rows, sample: Sample, options: ReadOptions) -> None:
    """Where rows were taken in their order, a column that counts the trials must not show gaps or another order."""
    if not rows.is_vacant("trial") or "trial" in options.column or options.drop_when:
        return
    for name in sample.free_columns:
        numbers = sample.spread(parse(sample.rows.frame[name])[0], np.nan)
        steps, in_order = (each[~np.isnan(each)] for each in (np.diff(numbers), np.diff(np.sort(numbers))))
        is_counter = len(steps) >= _SHORTEST_EXPERIMENT and (in_order >= 1).all() and (in_order == 1).mean() > 0.5
        if is_counter and (steps != 1).any():
            fault = "the rows are not in its order" if (steps < 0).any() else "some are absent"
            rows.doubt(
                f"{rows.source}: '{rows.spelling(name)}' seems to count the trials, and {fault}. If it does, add "
                f"{column_option('trial', rows.spelling(name))}.",
                options,
                name,
            )


def check_one_person(rows: Rows, sample: Sample, reading: Reading, options: ReadOptions) -> None:
    """What is read as one person may fall into parts that are each a whole experiment."""
    has_ids = not rows.is_vacant("participant")
    if has_ids and (not rows.is_vacant("trial") or "trial" in options.column):
        return  # the trial numbers would have clashed
    count = int((sample.places[0] >= 0).sum())
    for column, codes, is_labelled in _partitions(sample, np.abs(reading.drive[0, :count]), options):
        parts = [np.flatnonzero(codes == code) for code in np.flatnonzero(np.bincount(codes) >= _SHORTEST_EXPERIMENT)]
        shown = [np.abs(reading.drive[0, part]) for part in parts]
        whole = [size.any() and (size[0] == 0 or np.array_equal(size, shown[0])) for size in shown]
        if sum(whole) < 2 or not all(whole[:-1]) or sum(map(len, parts)) < 0.8 * count:
            continue
        longest = max(map(len, parts))
        places = np.array([np.pad(part, (0, longest - len(part)), constant_values=-1) for part in parts])
        apart = score([replace(reading.split(places), in_units=False)])[0]
        kept = np.isin(np.arange(reading.drive.shape[1]), places)
        one = replace(reading.of([0]), responses=np.where(kept, reading.responses[:1], np.nan), in_units=False)
        lead = apart.log_likelihood.sum() - score([one])[0].log_likelihood.sum()
        if lead < (-DECISIVE if is_labelled else DECISIVE + _PER_PERSON * len(parts)):
            continue
        if column is None:
            by = f"every {len(parts[0])} rows"
            people, sessions = (
                f"--derive {quoted(f'{role}=ceil(row/{len(parts[0])})')}" for role in ("participant", "session")
            )
            people += ", or take the ids from another file with --join FILE"
        else:
            by = f"with each value of '{rows.spelling(column)}'"
            people, sessions = (column_option(role, rows.spelling(column)) for role in ("participant", "session"))
            people = f"--ids-within {quoted(rows.typed(column))}" if has_ids else people
        who = f": {sample.rows.person(0)} is read as" if has_ids else " has no ids, so it is read as"
        rows.doubt(
            f"{rows.source}{who} one person, but the experiment begins anew {by}. If these are different people, add "
            f"{people}. If they are one person's sessions, add {sessions}.",
            options,
            column,
        )
        return


def _partitions(sample: Sample, sizes: np.ndarray, options: ReadOptions) -> Iterator[tuple[str | None, Ints, bool]]:
    """Ways to split the first person's rows: the column if there is one, the parts, and whether the file shows them."""
    count, rows = len(sizes), sample.rows
    columns = {name: rows.frame[name].iloc[:count] for name in sample.free_columns}
    numbers = [parse(cells)[0] for cells in columns.values()]
    found = {name: distinct(cells)[0] for name, cells in columns.items() if 1 < cells.nunique() <= count / 10}
    for name, codes in sorted(found.items(), key=lambda item: (is_ignored(item[0], options), -item[1].max())):
        # People may also take turns, row by row, where another column counts their trials.
        within = pd.Series(codes).groupby(codes).cumcount().to_numpy()
        take_turns = rows.is_vacant("trial") and any(np.ptp(values - within) == 0 for values in numbers)
        if take_turns or (run_starts(codes).sum() == codes.max() + 1 and rows.is_vacant("participant")):
            yield name, codes, True
    if not rows.is_vacant("participant"):
        return
    onsets = np.flatnonzero((sizes[1:] != 0) & (sizes[:-1] == 0))[:50]
    periods = [int(later - onsets[0]) for _, later in pairwise(onsets)]
    period = next((n for n in periods if n >= _SHORTEST_EXPERIMENT and np.array_equal(sizes[n:], sizes[:-n])), None)
    if period and not rows.origins.keys() & {"session", "block"}:
        is_whole = count % period == 0 or count == OWN_TRIALS
        is_counted = any(np.ptp(values - np.arange(count) % period) == 0 for values in numbers)
        # One person's second exposure would begin with the washout of the first, and not with a baseline after it.
        yield None, np.arange(count) // period, is_counted or (sizes[0] == 0 and sizes[period - 1] == 0 and is_whole)
