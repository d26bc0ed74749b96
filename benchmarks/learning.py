"""Who is said to show no learning: `PYTHONPATH=tests python -m benchmarks.learning`"""

import numpy as np
import pandas as pd

import motoradapt as ma
from benchmarks.common import real_studies
from motoradapt.data.trial_table import drive_of

PEOPLE = 300
CLAMP = ma.Paradigm(
    "clamp", [ma.Block(15), ma.Block(80, feedback="clamp", clamp_error=3.5), ma.Block(5, feedback="none"), ma.Block(10)]
)
DRIFTS = [(1, 0.3), (1, 1), (1, 3), (0.97, 1)]
"""Retention and state noise, beside 3 degrees of motor noise."""
LEARNER = (0.97, 0.17, 1)
STUDIES = [(20, 0), (10, 10), (4, 16)]
"""How many drifters and how many learners a study has."""


def learners(result):
    fits = result.fits
    return (~fits["flags"].str.contains("no learning")).groupby(fits["participant"], sort=False).all().to_numpy()


def late_learning(trials):
    """The last fifth of the first perturbation less the baseline, in SDs of the baseline."""
    drive, responses = drive_of(trials), trials["response"].mask(trials["excluded"]).to_numpy()
    if not len(driven := np.flatnonzero(drive)) or driven[0] < 3:
        return np.nan
    way = np.sign(drive[driven])
    ends = np.flatnonzero((np.diff(driven) > 10) | (np.diff(way) != 0))
    first = driven[: ends[0] + 1] if len(ends) else driven
    late, baseline = responses[first[-max(5, len(first) // 5) :]], responses[: driven[0]]
    return way[0] * (np.nanmean(late) - np.nanmean(baseline)) / np.nanstd(baseline, ddof=1)


def real():
    for name, data in real_studies(everything=True).items():
        result = ma.fit(data)
        people = result.trials.query("model == 'two-rate'").groupby("participant", sort=False)
        is_plain, learns = np.array([late_learning(own) > 3 for _, own in people]), learners(result)
        print(f"{name}: flagged are {(~learns).sum()} of {len(learns)}, and {(~learns[is_plain]).sum()} of the "
              f"{is_plain.sum()} whose late learning is over 3 SDs")  # fmt: skip


def counted_as_learners(paradigm, drift, drifters, learners, seed):
    """Percent of the drifters, in the worse of the two default models, over studies of this make-up."""
    kinds = np.repeat([(drift[0], 0, drift[1]), LEARNER], [drifters, learners], axis=0)
    values = dict(zip(("a", "b", "sd_state"), kinds.T, strict=True)) | {"sd_output": 3}
    studies = (ma.simulate("single-state", paradigm, values, len(kinds), seed + i) for i in range(PEOPLE // drifters))
    fits = pd.concat(ma.fit(data).fits.iloc[: 2 * drifters] for data in studies)
    return round(100 * (~fits["flags"].str.contains("no learning")).groupby(fits["model"]).mean().max(), 1)


def drifters():
    shares = {
        (getattr(paradigm, "name", paradigm), *drift, f"{counts[0]} with {counts[1]}"): counted_as_learners(
            paradigm, drift, *counts, 1000 * seed
        )
        for paradigm in (CLAMP, "rebound", "learning-curve")
        for seed, drift in enumerate(DRIFTS)
        for counts in STUDIES
    }
    print("Percent of drifters who count as learners", pd.Series(shares).unstack(), sep="\n")


if __name__ == "__main__":
    real()
    drifters()
