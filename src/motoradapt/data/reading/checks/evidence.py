"""How each person's responses follow their schedule: the evidence on sign and scale."""

from dataclasses import replace

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Floats
from motoradapt.base.numbers import counted
from motoradapt.data.reading.checks.learners import Reading, curves_of, score
from motoradapt.data.reading.checks.sample import Sample
from motoradapt.data.reading.rows import FILE

CLEAR = 3.0
"""The standard errors from zero at which a person, or everyone together, clearly goes one way."""
DECISIVE = 7.0
"""The lead in log-likelihood at which a rival is a thousand times as likely as the reading."""
_FEWEST_RESPONSES = 8
_TIE = 1e-6


def weigh(sample: Sample) -> pd.DataFrame:
    """A row for each person of the sample who had a perturbation.

    `z` is positive where responses go with the perturbation. `slope` is their size against a typical learner's, and
    `gain` against that of the learners most like them. `spread` is the responses' range, `size` the largest
    perturbation, and `direction` the sign of the first.
    """
    reading = sample.reading
    same, opposite = score([replace(reading, sign=1), replace(reading, sign=-1)])
    lead = same.log_likelihood - opposite.log_likelihood
    values = pd.DataFrame(reading.responses.T)
    spread = (values.quantile(0.97, interpolation="lower") - values.quantile(0.03, interpolation="higher")).to_numpy()
    is_heard = (values.count().to_numpy() >= _FEWEST_RESPONSES) & (spread > 0)
    sizes, everyone, slopes = np.abs(reading.drive), np.arange(len(lead)), _slopes(reading)
    # The score makes much of the first trials of a change, in which some people aim the wrong way.
    is_heard &= ~(slopes * lead < 0)
    people = pd.DataFrame(
        {
            "z": np.where(is_heard, np.sign(lead) * np.sqrt(2 * np.abs(lead)), 0.0),
            "slope": slopes,
            "gain": np.where(lead > 0, same.gain, opposite.gain),
            "spread": spread,
            "size": sizes.max(axis=1),
            "normal_size": (sizes * reading.normal).max(axis=1),
            "direction": np.sign(reading.drive[everyone, (sizes > 0).argmax(axis=1)]),
            "file": sample.rows[FILE][sample.places[:, 0]],
        },
        index=sample.people,
    )
    return people[people["size"] > 0].sort_index()


def pooled(z: pd.Series) -> float:
    """Everyone's evidence together, with no one counting for much more than a clear learner."""
    return float(z.clip(-2 * CLEAR, 2 * CLEAR).sum() / np.sqrt(max((z != 0).sum(), 1)))


def is_decisive(lead: Floats, least: float = DECISIVE, errors: float = 2.0) -> bool:
    """Whether a rival's lead in each person's log-likelihood is large in all, and is not the doing of a few."""
    lead = lead[np.abs(lead) > _TIE]
    if len(lead) < 3:
        return bool(len(lead) and lead.sum() > least)
    # Otherwise one person's very large lead would count against the rival, by widening the spread.
    capped = np.clip(lead, -2 * DECISIVE, 2 * DECISIVE)
    return bool(lead.sum() > least and capped.sum() / (capped.std(ddof=1) * np.sqrt(len(lead)) + _TIE) > errors)


def evidence_of(lead: Floats) -> str:
    examined = counted(int((np.abs(lead) > _TIE).sum()), "participant")
    return (
        f"the log-likelihood changes by {lead.sum():+,.0f}, and rises in {(lead > _TIE).sum()} of {examined} examined"
    )


def typical_curves(reading: Reading) -> Floats:
    """The learners' mean, where each sees a clamp's error shrink as they would a perturbation's."""
    learns = reading.normal | (reading.drive != 0)
    typical = curves_of(reading.drive, learns, reading.breaks).mean(axis=2).astype(float)
    return np.asarray(typical if reading.errors_from is None else reading.errors_from - typical)


def _slopes(reading: Reading) -> Floats:
    typical = np.where(np.isnan(reading.responses), np.nan, typical_curves(reading))
    x, y = pd.DataFrame(typical.T), pd.DataFrame(reading.responses.T)
    x -= x.mean()
    return np.asarray((x * y).sum() / (x * x).sum())
