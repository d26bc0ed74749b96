"""The resolution of a record whose values repeat exactly, which sets the least noise that it can have.

A density can grow without limit on repeated values, as on aims that are rounded to landmarks or are always 0. But a
record with the resolution q hides changes within ±q/2, which is noise with the variance q²/12.
"""

import numpy as np

from motoradapt.base.arrays import Floats, Ints

_OFTEN = 0.05
"""A person's record is coarse if this share of its values repeat the one before."""
_ROUNDING = 1e-9


def resolutions(records: Floats, first_row: Ints) -> Floats:
    """`[person, output]`: the resolution for those whose record is coarse, and 0 for the rest.

    It comes from the whole study, since one who never changes their report does not show it. It is the
    size of the smallest steps, taking as many of them as there are repeats, and at most half.
    """
    count = len(first_row) - 1
    found, everyone = np.zeros((count, records.shape[1])), np.repeat(np.arange(count), np.diff(first_row))
    for output, values in enumerate(records.T):
        person, values = everyone[~np.isnan(values)], values[~np.isnan(values)]
        is_within = np.diff(person) == 0
        steps, person = np.abs(np.diff(values))[is_within], person[1:][is_within]
        repeats = steps <= _ROUNDING * np.abs(values).max(initial=0)
        is_coarse = np.bincount(person, repeats, count) > _OFTEN * np.bincount(person, minlength=count)
        if is_coarse.any() and len(changes := steps[~repeats]):
            found[is_coarse, output] = np.quantile(changes, min(repeats.sum() / len(changes), 0.5), method="lower")
    return found
