"""The explorer in Chromium: its agreement with Python, what it adds to a report, and how soon a large one opens."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import motoradapt as ma
from motoradapt.analyses.explorer.content import can_be_shown
from motoradapt.models.builtin import MODELS

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from browser import Controls, launched, opened, suited

NOISE = {"sd_state": 0.3, "sd_output": 3}


def agreement(browser, folder):
    """For one simulated person, the largest differences at random values, against a fit with all of them fixed."""
    print(f"{'model':30} {'curve':>8} {'log L':>8}")
    for name, model in MODELS.items():
        if not can_be_shown(model):
            continue
        noise = {key: 1.0 for key, p in model.common_parameters.items() if p.unit == "noise" and not p.fixed}
        data = ma.simulate(name, suited(model), noise | {"sd_output": 3})
        result = ma.fit(data, name, fix={"bias": 0.5}, jobs=1)
        with opened(browser, ma.explore(result).save(folder / "page.html")) as page:
            controls = Controls(page)
            controls.shuffle(np.random.default_rng(0), spread=10)
            fixed = ma.fit(data, name, fix=controls.values() | {"bias": 0.5}, jobs=1)
            curve = np.abs(controls.lines()["response"] - fixed.trials["expected"]).max()
            score = abs(controls.scores()[0] / fixed.fits["log_likelihood"].iloc[0] - 1)
        print(f"{name:30} {curve:8.0e} {score:8.0e}", flush=True)


def reports(browser, folder):
    for people in (32, 10_000):
        result = ma.fit(
            ma.simulate("two-rate", "rebound", NOISE, people), "two-rate", method="ls" if people > 32 else "ml"
        )
        path, size = result.save(folder / str(people)) / "report.html", ma.explore(result).blocks[-1].size
        start = time.perf_counter()
        with opened(browser, path, height=800) as page:
            Controls(page)
            seconds = time.perf_counter() - start
        print(f"{people:,} people: {size / 1e6:.2f} MB of {path.stat().st_size / 1e6:.2f} MB; ready in {seconds:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, launched() as chromium:
        for part in sys.argv[1:] or ("agreement", "reports"):
            {"agreement": agreement, "reports": reports}[part](chromium, Path(scratch))
