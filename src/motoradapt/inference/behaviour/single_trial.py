"""Learning from a single trial: how the response changes around an error that was imposed at random."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.data.trial_table import drive_of, follows_break, teaches
from motoradapt.inference.behaviour.trials import layout_of
from motoradapt.inference.fitting.study import Study

Form = Literal["next", "triplet"]
MOST_SIZES, BINS = 15, 9
"""With more sizes of error than the first, they are sorted into this many bins."""
_MOST_ALIKE = 0.4
"""The correlation of successive errors up to which a schedule counts as random."""
_FEWEST_FOR_A_SLOPE, _OWN_BINS = 5, 5
_FEWEST_UNSEEN = 0.2
"""The share of triplets that must begin on a trial that showed no own error, for a slope on that error to be given.

The slope is cov(y[n], y[n−1]) − cov(y[n+1], y[n]), over a variance. Where both trials are corrected, that is 0.
"""


def is_random(study: Study) -> bool:
    """Whether, for most people, one imposed error says little of the next, and none lasts for a block."""
    rows = np.flatnonzero(teaches(study.table))
    errors, person = drive_of(study.table)[rows], study.person[rows]
    errors = centred(errors, person)
    alike, squares = (
        np.bincount(person[1:], errors[1:] * errors[:-1] * (np.diff(person) == 0)),
        np.bincount(person[1:], errors[1:] ** 2),
    )
    if not len(alike) or np.mean(np.abs(alike) < _MOST_ALIKE * squares) <= 0.5:
        return False
    return bool(layout_of(study.table, study.first_row)["sign"].isna().mean() > 0.5)


def centred(values: Floats, units: Ints) -> Floats:
    return np.asarray(values - (np.bincount(units, values) / np.maximum(np.bincount(units), 1))[units])


@dataclass(frozen=True, eq=False)
class SingleTrials:
    """By row of the study. `counts` marks the trials n that showed an error, and have their neighbours in one run.

    `size` is the place of the `imposed` error, or of its bin, among the `sizes`. A person `sees_own` error where the
    feedback is normal, but that is left unmarked where triplets could not show what they learn from it.
    """

    form: Form
    counts: Bools
    imposed: Floats
    size: Ints
    sizes: Floats
    is_binned: bool
    sees_own: Bools

    @classmethod
    def of(cls, study: Study, form: Form, chosen: Bools | bool = True) -> "SingleTrials":
        starts = follows_break(study.table) | (np.diff(study.person, prepend=-1) != 0)
        feedback, imposed = study.table["feedback"], drive_of(study.table)
        counts = chosen & (feedback != "none").to_numpy() & ~np.roll(starts, -1) & ~(starts & (form == "triplet"))
        size = pd.Series(np.round(imposed, 4) + 0.0).where(counts)
        if is_binned := size.nunique() > MOST_SIZES:
            size = size.groupby(pd.qcut(size, BINS, labels=False, duplicates="drop")).transform("mean").round(4)
        place, sizes = pd.factorize(size.to_numpy(), sort=True)
        sees_own = (feedback == "normal").to_numpy()
        is_unseen = ~np.roll(sees_own, 1)[counts & sees_own]
        can_show = form == "triplet" and is_unseen.sum() >= _FEWEST_UNSEEN * len(is_unseen)
        return cls(form, counts, imposed, place, sizes.astype(float), is_binned, sees_own & can_show)

    def changes(self, responses: Floats) -> Floats:
        """y[n+1] − y[n] or, for a triplet, y[n+1] − y[n−1]."""
        return np.where(self.counts, np.roll(responses, -1) - np.roll(responses, int(self.form == "triplet")), np.nan)

    def own_errors(self, responses: Floats) -> Floats:
        """−y[n], but never for `next`: its change holds y[n] too, so a person who learns nothing would seem to."""
        return np.where(self.sees_own, -responses, np.nan)

    def by_size(self, responses: Floats, units: Ints, count: int) -> tuple[Floats, Ints]:
        """`[unit, size]`: the mean change, and the trials that it is of. `units` is by row, and −1 for none."""
        change, shape = self.changes(responses), (count, len(self.sizes))
        used = np.isfinite(change) & (units >= 0)
        cell = units[used] * shape[1] + self.size[used]
        sums, counts = (np.bincount(cell, own, count * shape[1]).reshape(shape) for own in (change[used], None))
        return sums / np.where(counts > 0, counts, np.nan), counts

    def mean_changes(self, copies: Sequence[Floats], persons: Ints) -> pd.DataFrame:
        """Over people: the change after each size of `imposed` error, and in each fifth of their `own` errors.

        `copies` are the responses, or several simulations of them. `persons` is by row, and −1 for none.
        """
        rows = np.flatnonzero(self.counts & (persons >= 0))
        pieces = (
            {
                "person": persons[rows],
                "bin": self.size[rows],
                "change": self.changes(each)[rows],
                "error": self.own_errors(each)[rows],
            }
            for each in copies
        )
        trials = pd.concat(map(pd.DataFrame, pieces), ignore_index=True).dropna(subset="change")
        own = trials.dropna()
        ranks = own.groupby("person")["error"]
        kinds = {
            "imposed": trials.assign(error=self.sizes[trials["bin"]]),
            "own": own.assign(
                bin=np.ceil(ranks.rank(pct=True) * _OWN_BINS), error=own["error"] - ranks.transform("mean")
            ),
        }
        people = pd.concat(kinds, names=["kind"]).groupby(["kind", "bin", "person"]).mean().groupby(["kind", "bin"])
        table = people.agg(
            error=("error", "mean"), mean=("change", "mean"), sem=("change", "sem"), n=("change", "size")
        )
        return table.reset_index("kind").reset_index(drop=True)

    def slopes(self, responses: Floats, units: Ints, count: int) -> tuple[Floats, Floats]:
        """For each unit, the change per imposed error and per own error. They are fitted together where both exist."""
        change, own = self.changes(responses), self.own_errors(responses)
        used = np.isfinite(change) & (units >= 0)
        if np.isfinite(own[used]).sum() > used.sum() / 2:
            used &= np.isfinite(own) | ~self.sees_own
        else:
            own = own * np.nan
        unit, seen = units[used], np.isfinite(own[used])
        # Clamps among the trials show no own error, so there it stands at the person's mean.
        y, x, z = centred(change[used], unit), centred(self.imposed[used], unit), np.zeros(len(unit))
        z[seen] = centred(own[used][seen], unit[seen])
        xx, zz, xz, xy, zy = (np.bincount(unit, a * b, count) for a, b in ((x, x), (z, z), (x, z), (x, y), (z, y)))
        has_x, has_z = xx > 1e-12, zz > 1e-12
        xx, zz = np.where(has_x, xx, 1), np.where(has_z, zz, 1)
        determinant = xx * zz - xz**2
        is_known = (np.bincount(unit, minlength=count) >= _FEWEST_FOR_A_SLOPE) & (determinant > 1e-9 * xx * zz)
        determinant = np.where(is_known, determinant, np.nan)
        return np.where(has_x, (zz * xy - xz * zy) / determinant, np.nan), np.where(
            has_z, (xx * zy - xz * xy) / determinant, np.nan
        )
