"""In a wide table or a matrix, blanks pad a short series to the length of the longest. They are no trials."""

import numpy as np
import pandas as pd

from motoradapt.base.arrays import run_starts
from motoradapt.base.errors import listed
from motoradapt.base.numbers import counted
from motoradapt.data.reading.cells import distinct, parse
from motoradapt.data.reading.rows import PERSON, Rows

_PADDING = " padding"


def mark_padding(rows: Rows) -> None:
    """In one file's rows. Blanks at the end are only lost responses if as many in a row are lost elsewhere."""
    if rows.recorded not in rows or "participant" not in rows:
        return
    values, words = parse(rows.frame[rows.recorded])
    blank = np.isnan(values) & ~words
    if not blank.any():
        return
    person = distinct(rows.frame["participant"])[0]
    first = np.flatnonzero(run_starts(person, blank))
    lengths, begins = np.diff(first, append=len(blank)), run_starts(person)[first]
    ends = np.roll(begins, -1)
    longest_loss = lengths[blank[first] & ~ends].max(initial=1)
    # What the longest series lacks too was never recorded for anyone.
    unrecorded = (lengths * blank[first])[ends].min()
    is_padding = blank[first] & ends & ~begins & (lengths > longest_loss + unrecorded)
    if is_padding.any():
        rows[_PADDING] = np.repeat(is_padding, lengths)


def drop_padding(rows: Rows) -> None:
    """Only once the trials are numbered and have their schedule, for which the series must still be equally long."""
    if _PADDING not in rows:
        return
    padding = rows.frame.pop(_PADDING).fillna(False).to_numpy(bool)
    before = pd.Series(padding).groupby(rows[PERSON]).cumsum().to_numpy()
    if before[~padding].any():
        rows.renumber(rows["trial"] - before)
    if padding.any():
        people = [rows.people[person] for person in np.unique(rows[PERSON][padding])]
        blanks = counted(int(padding.sum()), "blank")
        rows.notes.append(f"The trials of {listed(people)} end early, so the {blanks} after them are no trials.")
        rows.keep(~padding)
