"""Are the rows one person's trials, all of them, in order? Columns of any name may say otherwise."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Ints, run_starts
from motoradapt.base.questions import Answer, Question
from motoradapt.data.reading.cells import distinct, parse
from motoradapt.data.reading.checks.learners import Reading
from motoradapt.data.reading.checks.sample import OWN_TRIALS, Sample
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import Rows, is_ignored

_SHORTEST_EXPERIMENT = 20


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
            spelling = rows.spelling(name)
            text = f"{rows.source}: '{spelling}' seems to count the trials, and {fault}. Does it count them?"
            answers = [Answer("It does", {"column": {"trial": spelling}})]
            rows.ask(Question(f"counter {spelling}", text, answers), options, "It counts something else", name)


def check_one_person(rows: Rows, sample: Sample, reading: Reading, options: ReadOptions) -> None:
    """What is read as one person may fall into parts that are each a whole experiment."""
    has_ids = not rows.is_vacant("participant")
    if has_ids and (not rows.is_vacant("trial") or "trial" in options.column):
        return  # the trial numbers would have clashed
    count = int((sample.places[0] >= 0).sum())
    for column, codes in _partitions(sample, np.abs(reading.drive[0, :count]), options):
        parts = [np.flatnonzero(codes == code) for code in np.flatnonzero(np.bincount(codes) >= _SHORTEST_EXPERIMENT)]
        shown = [np.abs(reading.drive[0, part]) for part in parts]
        whole = [size.any() and (size[0] == 0 or np.array_equal(size, shown[0])) for size in shown]
        if sum(whole) < 2 or not all(whole[:-1]) or sum(map(len, parts)) < 0.8 * count:
            continue
        if column is None:
            by, formula = f"every {len(parts[0])} rows", f"ceil(row/{len(parts[0])})"
            answers = [
                Answer("Different people", {"derive": [f"participant={formula}"]}),
                Answer("One person's sessions", {"derive": [f"session={formula}"]}),
                Answer("People whose ids are in another file", {"join": ["<file>"]}, "<file>"),
            ]
        else:
            name = rows.spelling(column)
            by, people = f"with each value of '{name}'", {"column": {"participant": name}}
            answers = [
                Answer("Different people", {"ids_within": [rows.typed(column)]} if has_ids else people),
                Answer("One person's sessions", {"column": {"session": name}}),
            ]
        who = f": {sample.rows.person(0)} is read as" if has_ids else " has no ids, so it is read as"
        text = f"{rows.source}{who} one person, but the experiment begins anew {by}. What are these parts?"
        rows.ask(Question("repeated experiment", text, answers), options, "One person's unbroken run of trials", column)
        return


def _partitions(sample: Sample, sizes: np.ndarray, options: ReadOptions) -> Iterator[tuple[str | None, Ints]]:
    """Ways to split the first person's rows: the column if there is one, and the parts."""
    count, rows = len(sizes), sample.rows
    columns = {name: rows.frame[name].iloc[:count] for name in sample.free_columns}
    numbers = [parse(cells)[0] for cells in columns.values()]
    found = {name: distinct(cells)[0] for name, cells in columns.items() if 1 < cells.nunique() <= count / 10}
    for name, codes in sorted(found.items(), key=lambda item: (is_ignored(item[0], options), -item[1].max())):
        # People may also take turns, row by row, where another column counts their trials.
        within = pd.Series(codes).groupby(codes).cumcount().to_numpy()
        take_turns = rows.is_vacant("trial") and any(np.ptp(values - within) == 0 for values in numbers)
        if take_turns or (run_starts(codes).sum() == codes.max() + 1 and rows.is_vacant("participant")):
            yield name, codes
    if not rows.is_vacant("participant") or len(rows.files) > 1:
        return
    onsets = np.flatnonzero((sizes[1:] != 0) & (sizes[:-1] == 0))[:50]
    periods = [int(later - onsets[0]) for _, later in pairwise(onsets)]
    period = next((n for n in periods if n >= _SHORTEST_EXPERIMENT and np.array_equal(sizes[n:], sizes[:-n])), None)
    if period and not rows.origins.keys() & {"session", "block"}:
        is_whole = count % period == 0 or count == OWN_TRIALS
        is_counted = any(np.ptp(values - np.arange(count) % period) == 0 for values in numbers)
        # One person's second exposure would begin with the washout of the first, and not with a baseline after it.
        if rows.is_vacant("trial") or is_counted or (sizes[0] == 0 and sizes[period - 1] == 0 and is_whole):
            yield None, np.arange(count) // period
