"""Fits beside those of a released version, in turns: `python -m benchmarks.release [ROW]...`

`MOTORADAPT_RELEASE` is the Python path that holds it, as after `pip install --target FOLDER` in a checkout of it.
Times are the CPU time of `ma.fit` on one core, with compiled code at hand. Each version has a process of its own.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import motoradapt as ma
from benchmarks.common import real_data, rebound
from benchmarks.speed import with_eight_targets

_SERVER = """
import pickle, sys, time
import motoradapt as ma
while request := pickle.load(sys.stdin.buffer):
    table, options = request
    data = ma.read(table, sign="same", as_is=True)
    began = time.process_time()
    result = ma.fit(data, jobs=1, **options)
    fits = result.fits
    taken = time.process_time() - began
    pickle.dump((taken, fits, result.intervals if "intervals" in options else None), sys.stdout.buffer)
    sys.stdout.flush()
"""


@contextmanager
def version(path):
    """Yields a function of a trial table and options, which gives the time of a fit, the fits and any intervals."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"PYTHONPATH": path, "OPENBLAS_NUM_THREADS": "1", "MOTORADAPT_CACHE": cache}
        with subprocess.Popen([sys.executable, "-c", _SERVER], env=environment, cwd=cache, **pipes) as process:

            def fit(table, options):
                pickle.dump((table, options), process.stdin)
                process.stdin.flush()
                return pickle.load(process.stdout)

            yield fit
            pickle.dump((), process.stdin)


def nineteen_targets():
    columns = ["response=theta", "break_before=Wait", "target=theta_target"]
    return ma.read(real_data("savings/Exp_4_data.mat"), column=columns, sign="aligned")


def three_groups():
    blocks = "10 at 0, break, 20 clamped at 45, break, 20 clamped at 45, break, 1 dark"
    return ma.read(real_data("clamp/data_reaching.xlsx"), blocks=blocks)


TWO_RATE, pause = {"models": "two-rate"}, partial(rebound, "pause_reaches.csv")
ROWS = {
    "two-rate": (rebound, TWO_RATE, 40, 1),
    "two-rate-pause": (pause, TWO_RATE, 40, 1),
    "three-groups": (three_groups, {}, 5, 1),
    "8-targets": (lambda: with_eight_targets(rebound()), TWO_RATE, 20, 1),
    "19-targets": (nineteen_targets, TWO_RATE, 4, 1),
    "two-rate-generalization": (nineteen_targets, {"models": "two-rate-generalization"}, 1, 5),
    "generalization-free": (nineteen_targets, {"models": "generalization-free"}, 1, 5),
    "intervals": (rebound, TWO_RATE | {"intervals": "profile"}, 2, 1),
    "intervals-pause": (pause, TWO_RATE | {"intervals": "profile"}, 2, 1),
    "coin": (rebound, {"models": "coin"}, 1, 8),
}
"""The data, the options, the rounds of which the quickest counts, and the turns into which the people are divided."""


def compare(name, versions):
    read, options, rounds, turns = ROWS[name]
    table = read().table
    people = table["participant"].unique()
    shares = [table[table["participant"].isin(own)] for own in np.array_split(people, turns)]
    for fit in versions if rounds == 1 else ():  # compile first, without leaving COIN a survey that it could reuse
        fit(table[table["participant"] == people[0]], options | ({"runs": 20} if name == "coin" else {}))
    found = [[[fit(share, options) for fit in versions] for share in shares] for _ in range(rounds)]
    old, new = np.array([[[own[0] for own in turn] for turn in each] for each in found]).sum(axis=1).min(axis=0)
    before, after = (pd.concat(turn[i][1] for turn in found[0]) for i in range(2))
    values = after["log_likelihood"].to_numpy()
    gain = values - before["log_likelihood"].to_numpy()
    print(
        f"{name}, {len(people)} people: {old:.3g} s before and {new:.3g} s now, 1/{old / new:.2f}. Of {len(gain)} "
        f"log-likelihoods {(gain > 0.01).sum()} gain over 0.01 and {(gain < -0.01).sum()} lose, "
        f"at most {max(-gain.min(), 0):.2g}; their sum changes by {gain.sum():.2g} to {values.sum():.1f}"
    )
    if "log_likelihood_error" in after:
        errors = [np.linalg.norm(fits["log_likelihood_error"]) for fits in (before, after)]
        print(f"  Monte Carlo errors, as the root of their summed squares: {errors[0]:.1f}, and now {errors[1]:.1f}")
    if "intervals" in options:
        before, after = (own[2][["lower", "upper"]].to_numpy(dtype=float) for own in found[0][0])
        with np.errstate(invalid="ignore"):
            moved = np.nan_to_num(np.abs(after - before) / np.diff(before))
        print(f"  Of {moved.size} ends, {(moved > 0.02).sum()} move by over 2% of the width, at most {moved.max():.0%}")
    sys.stdout.flush()


if __name__ == "__main__":
    if not os.environ.get("MOTORADAPT_RELEASE"):
        sys.exit("This benchmark runs beside release 0.2.0. Set MOTORADAPT_RELEASE to the folder that holds it.")
    with version(os.environ["MOTORADAPT_RELEASE"]) as released, version(str(Path(ma.__file__).parents[1])) as current:
        for row in sys.argv[1:] or ROWS:
            compare(row, (released, current))
