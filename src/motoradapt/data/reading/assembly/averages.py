"""A participant who is no person, but the mean or the spread of the others."""

import re

import numpy as np

from motoradapt.base.arrays import Floats
from motoradapt.data.reading.cells import key, parse
from motoradapt.data.reading.names import AVERAGES
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import PERSON, Rows

_NUMBERS = re.compile(r"\d+")
_TRIALS, _PEOPLE = 100, 200
"""So many trials are compared, and so many people's show how much noise there is."""
_MOST_SUSPECTS = 30
_CLOSE = 0.15
"""How near a summary comes, after rounding, as a share of how far that of so many people varies by chance."""


def drop_summaries(rows: Rows, options: ReadOptions) -> None:
    if "summaries" in options.accept:
        return
    words = [(i, name.rpartition("/")[2]) for i, name in enumerate(rows.people) if not name[-1].isdigit()]
    named = [i for i, word in words if key(word) in AVERAGES]
    if 0 < len(named) < len(rows.people):
        rows.notes += [f"Left out '{rows.people[i]}', which is named as a summary of participants." for i in named]
        rows.keep(~np.isin(rows[PERSON], named))
    first = np.flatnonzero(rows.starts())
    lengths = np.diff(first, append=len(rows.frame))
    if len(first) < 3 or lengths.min() < 8:
        return
    # A summary has a name unlike the rest, or stands at either end.
    names = [rows.people[person] for person in rows[PERSON][first]]
    families = np.unique([_NUMBERS.sub("#", name) for name in names], return_inverse=True)[1]
    sizes = np.bincount(families)
    odd, commonest = np.flatnonzero(sizes[families] <= 2)[-_MOST_SUSPECTS:], np.argsort(-sizes)[:4]
    window = first[:, None] + np.arange(min(lengths.min(), _TRIALS))
    values = parse(rows.frame[rows.recorded].iloc[window.ravel()])[0].reshape(window.shape)
    found: dict[int, str] = {}
    for suspect in sorted({0, len(first) - 1, *odd}):
        others = np.delete(np.arange(len(first)), [suspect, *found])
        before = others[(others < suspect) & (others > max(found, default=-1))]
        parts = [before, *(others[families[others] == kind] for kind in commonest)]
        sets = [others, *(part for part in parts if len(part) < len(others))]
        kinds = (_summary_of(values[suspect], values[people]) for people in sets if len(people) > 1)
        if kind := next(filter(None, kinds), None):
            found[suspect] = kind
    for suspect, kind in found.items():
        rows.notes.append(f"Left out '{names[suspect]}', which is the {kind} of other participants.")
    if found:
        rows.keep(~np.isin(rows[PERSON], rows[PERSON][first[list(found)]]))


def _summary_of(suspect: Floats, people: Floats) -> str | None:
    usable = ~np.isnan(suspect) & ((~np.isnan(people)).sum(axis=0) > 1)
    if usable.sum() < 8:
        return None
    suspect, people = suspect[usable], people[:, usable]
    count, mean, sd = (~np.isnan(people)).sum(axis=0), np.nanmean(people, axis=0), np.nanstd(people, axis=0, ddof=1)
    # Only noise that is shared is evidence. Curves without any may lie midway between others by design.
    noise = np.nanmedian(np.abs(np.append(np.diff(people[:_PEOPLE] - mean, 2), 0)))
    if noise <= np.median(sd) / 4:
        return None
    summaries = {"mean": mean, "sum": mean * count, "SD": sd, "standard error": sd / np.sqrt(count)}
    summaries["median"] = np.nanmedian(people, axis=0)
    tolerance = _CLOSE * noise / np.sqrt(len(people)) / 2
    return next((kind for kind, s in summaries.items() if np.quantile(np.abs(suspect - s), 0.9) < tolerance), None)
