"""A few people's trials side by side, on which readings are compared. Their number does not grow with the study."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.data.reading.cells import distinct
from motoradapt.data.reading.checks.learners import Reading
from motoradapt.data.reading.data import MARKS
from motoradapt.data.reading.options import ROLES
from motoradapt.data.reading.reports.roles import WITHHELD, copy_of
from motoradapt.data.reading.rows import FILE, PERSON, Rows
from motoradapt.data.reading.screening import find_outliers
from motoradapt.data.trial_table import REPORTS, drive_of, follows_break, has_feedback

MOST_PEOPLE, _FEWEST_PEOPLE = 40, 12
Modelled = Callable[[pd.DataFrame], Iterable[str]]
"""From one person's trials, to the columns that a fit's models read."""
_ALL_TRIALS, OWN_TRIALS = 24_000, 2000
_PER_FILE = 3
_MOST_COLUMNS = 200


@dataclass(frozen=True)
class Sample:
    """`places` are people × trials, and hold positions in `rows`, or -1 after a person's last trial."""

    rows: Rows
    places: Ints

    @classmethod
    def of(cls, rows: Rows) -> "Sample":
        """The people are in random order, so the first few are a sample too."""
        edges = np.searchsorted(rows[PERSON], np.arange(len(rows.people) + 1, dtype=rows[PERSON].dtype))
        order = np.random.default_rng(0).permutation(np.flatnonzero(np.diff(edges)))
        # Each file is heard, however small it is.
        rank = pd.Series(order).groupby(rows[FILE][edges[order]]).cumcount().to_numpy()
        order = order[np.argsort(np.minimum(rank, _PER_FILE), kind="stable")][:MOST_PEOPLE]
        lengths = np.minimum(np.diff(edges)[order], OWN_TRIALS)
        count = max(_ALL_TRIALS // lengths.max(), _FEWEST_PEOPLE)
        steps = np.arange(lengths[:count].max())
        places = np.where(steps < lengths[:count, None], edges[order[:count], None] + steps, -1)
        frame = rows.frame.iloc[places[places >= 0]].reset_index(drop=True)
        places[places >= 0] = np.arange(len(frame))
        return cls(replace(rows, frame=frame), places)

    @property
    def people(self) -> Ints:
        return np.asarray(self.rows[PERSON][self.places[:, 0]])

    @property
    def free_columns(self) -> list[str]:
        """Those without a role."""
        reports = [role for role in REPORTS if copy_of(role) in self.rows]
        taken = (*ROLES, *MARKS, *reports, self.rows.spelling("session"))
        return [name for name in self.rows.columns if name not in taken][:_MOST_COLUMNS]

    def is_about_reports(self, marked: Bools) -> bool:
        """Whether these are, near enough, the trials with the aim withheld or those without a report."""
        blanks = [np.isnan(self.rows[name]) for name in map(copy_of, REPORTS) if name in self.rows]
        known = [*blanks, *([self.rows[WITHHELD]] if WITHHELD in self.rows else [])]
        return any((marked & own).sum() >= 0.9 * (marked | own).sum() for own in map(self.spread, known))

    def is_modelled(self, column: str, modelled: Modelled | None) -> bool:
        return bool(modelled and column in modelled(self.rows.frame.iloc[: (self.places[0] >= 0).sum()]))

    def first(self, count: int) -> "Sample":
        return replace(self, places=self.places[:count])

    def spread(self, values: np.ndarray, padding: float = 0) -> np.ndarray:
        """A column as people × trials."""
        return np.where(self.places >= 0, values[self.places], padding).astype(values.dtype)

    def values(self) -> Floats:
        return self.spread(self.rows[self.rows.recorded], np.nan)

    @cached_property
    def of_one_learner(self) -> Bools:
        """Another hand or context has a memory of its own, so only those of the first perturbation are followed."""
        begun = np.logical_or.accumulate(self.spread(drive_of(self.rows.frame)) != 0, axis=1)
        alike = np.ones(begun.shape, bool)
        for name in [name for name in ("hand", "context") if name in self.rows]:
            codes = self.spread(distinct(self.rows.frame[name])[0])
            alike &= codes == np.take_along_axis(codes, begun.argmax(axis=1)[:, None], axis=1)
        return np.asarray(alike | ~begun)

    @cached_property
    def reading(self) -> Reading:
        """As the table stands, without wild reaches, and in any unit."""
        frame, values = self.rows.frame, self.rows[self.rows.recorded]
        values = np.where(find_outliers(frame, values, self.rows[PERSON], False), np.nan, values)
        if WITHHELD in frame:
            # The learners show all that they have learned, which a person who is told not to aim does not.
            are_probes = frame[WITHHELD].groupby(self.rows[PERSON]).transform("mean") < 0.5
            values = np.where(frame[WITHHELD] & are_probes, np.nan, values)
        return Reading(
            np.where(self.of_one_learner, self.spread(values, np.nan), np.nan),
            self.spread(drive_of(frame)) * self.of_one_learner,
            self.spread(has_feedback(frame)) & self.of_one_learner,
            self.spread(follows_break(frame)),
            self.spread(self.rows["perturbation"]) if self.rows.recorded == "error" else None,
            in_units=False,
        )
