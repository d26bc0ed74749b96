"""Find wild reaches, by a rule that uses no model.

Learning can put a response anywhere between baseline, the perturbations faced, and the levels that the
person held for a while. So every real jump (a new perturbation, a probe, the dip after a break) lies in that
range, and only responses far outside it are wild.
"""

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.data.trial_table import drive_of, has_feedback

RUN = 7
SDS = 5.0
_FARTHEST = 2.5
RULE = (
    f"A response was wild if it lay outside the range spanned by the participant's medians of {RUN} successive "
    f"responses and by full compensation of their perturbations, by more than {SDS:g} robust SDs of their "
    "trial-to-trial scatter and more than half that range. Brief runs beyond "
    f"{_FARTHEST:g} times the perturbation did not extend the range."
)
_FEWEST = 2 * RUN
_SD_PER_MEDIAN_DIFFERENCE = 1 / (0.6745 * np.sqrt(2))


def find_outliers(table: pd.DataFrame, response: Floats, person: Ints, compensates: bool) -> Bools:
    """`compensates` says that a perfect response would equal the perturbation, in its sign and units."""
    shown, is_normal = drive_of(table), has_feedback(table)
    compensation = shown * (is_normal & compensates)
    condition = (np.sign(shown).astype(np.int64) + 1) * 2 + is_normal
    # A clamp never lets up, so there is no saying how far it takes people.
    farthest = np.where(compensates & (compensation == shown), _FARTHEST * np.abs(compensation), np.inf)
    # Trials without a response teach too, and in a force field those are all but the channels.
    firsts = np.flatnonzero(np.diff(person, prepend=-1))
    reach = np.column_stack(
        [
            np.minimum.reduceat(compensation, firsts),
            *(np.maximum.reduceat(own, firsts) for own in (compensation, farthest)),
        ]
    )
    person = np.cumsum(np.diff(person, prepend=-1) != 0) - 1
    gross = np.zeros(len(response), dtype=bool)
    # Grossly wild reaches are first taken out, so that the rest are judged as if those cells were blank.
    suspects = np.ones(len(response), dtype=bool)
    excess = np.zeros(len(response))
    while suspects.any():
        kept = suspects & ~gross & ~np.isnan(response)
        excess[kept] = _excess(response[kept], person[kept], condition[kept], reach)
        found = kept & (excess > 1.5)
        gross |= found
        suspects = np.isin(person, person[found])
    return excess > 1


def _excess(response: Floats, person: Ints, condition: Ints, reach: Floats) -> Floats:
    """How far each response is outside its person's range, in margins.

    `reach[person]` is their least and most compensation, and the farthest that a brief run may go.
    """
    if not len(response):
        return response
    firsts = np.flatnonzero(np.diff(person, prepend=-1))
    counts = np.diff(firsts, append=len(person))
    who = np.repeat(np.arange(len(firsts)), counts)
    position = np.arange(len(who)) - firsts[who]

    begins = np.flatnonzero(position % RUN == 0)
    last = (firsts + counts - 1)[who[begins], None]
    windows = np.minimum(begins[:, None], last - RUN + 1) + np.arange(RUN)
    medians = np.sort(response[np.maximum(windows, firsts[who[begins], None])], axis=1)[:, RUN // 2]
    first_runs = np.flatnonzero(position[begins] == 0)
    baseline, whose = medians[first_runs], who[begins]
    # A tracker that drops out for a few trials makes a level that no learning reaches, and that is not held for long.
    least, most, limit = reach[person[firsts]].T
    is_beyond = (np.abs(medians - baseline[whose]) > limit[whose]) & (limit[whose] > 0)
    is_brief = np.bincount(whose, is_beyond) <= 0.1 * np.bincount(whose)
    medians = np.where(is_beyond & is_brief[whose], baseline[whose], medians)
    low, high = (
        extreme(extreme.reduceat(medians, first_runs), baseline + compensation)
        for extreme, compensation in ((np.minimum, least), (np.maximum, most))
    )

    order, steps = np.argsort(condition.astype(np.int8), kind="stable"), np.full(len(who), np.nan)
    is_alike = (np.diff(who[order]) == 0) & (np.diff(condition[order]) == 0)
    steps[order[1:]] = np.where(is_alike, np.abs(np.diff(response[order])), np.nan)
    scatter = _medians(steps, firsts) * _SD_PER_MEDIAN_DIFFERENCE
    margin = np.fmax(SDS * scatter, (high - low) / 2)
    margin[(counts < _FEWEST) | (margin == 0)] = np.inf
    return np.asarray(np.maximum(low[who] - response, response - high[who]) / margin[who])


def _medians(values: Floats, firsts: Ints) -> Floats:
    """Of each person's values that are not NaN. Sorting each is quicker than pandas' grouping."""
    ordered = np.concatenate([np.sort(own) for own in np.split(values, firsts[1:])])
    counts = np.add.reduceat(~np.isnan(values), firsts, dtype=np.int64)
    return np.asarray((ordered[firsts + np.maximum(counts - 1, 0) // 2] + ordered[firsts + counts // 2]) / 2)
