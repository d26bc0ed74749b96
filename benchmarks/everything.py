"""One table of every wait: `PYTHONPATH=tests python -m benchmarks.everything [PART]...` (Linux or macOS)

Each row is run on a small simulated input and on ten times as much. Times are in units of `python -c "import pandas"`,
which is timed in the same run. Commands and calls are in processor time over all threads, and the app in waiting time.
"""

import os
import sys
import tempfile
import time
from functools import partial
from itertools import count
from pathlib import Path

import browser
import numpy as np
import pandas as pd
from cli.running_app import started, visiting
from people import KINDS, REBOUND, simulate_people

import motoradapt as ma
from benchmarks.commands import measured
from benchmarks.common import seconds
from motoradapt.models.builtin import MODELS

SIZES = (1, 10)
TWICE = np.repeat([0.0, 30, 0, 30], [40, 80, 80, 80])


def unit():
    return measured("-c", "import pandas", repeats=7)[0]


def study(people, schedule=REBOUND):
    """Two groups of untidy people."""
    groups = (
        simulate_people(people // 2, k, schedule, group=name, **KINDS["lapses"])[0] for k, name in enumerate("ab")
    )
    return pd.concat(groups, ignore_index=True)


def movements(trials):
    time_, trial = np.tile(np.arange(100) / 100, trials), np.repeat(np.arange(trials) + 1, 100)
    reach, angle = 0.1 * (3 * time_**2 - 2 * time_**3), np.radians(90 + np.sin(trial))
    columns = {"participant": "a", "trial": trial, "time": time_, "target": 90, "perturbation": 30 * (trial > 10)}
    return pd.DataFrame(columns | {"x": reach * np.cos(angle), "y": reach * np.sin(angle), "simulated": 1})


COMMANDS = [
    "--help",
    "paradigms",
    "models",
    "demo",
    "reproduce --out papers",
    "convert study.csv --out tidy.csv",
    "measure samples.csv --out measured.csv",
    "fit study.csv --no-report --out fitted",
    "fit study.csv --out fitted",
    "run fitted --no-report --out again",
    "plot fitted --out figure.pdf",
    "explore fitted --out page.html",
    "predict fitted --paradigm washout --out predicted.csv",
    "simulate fitted --paradigm washout --out simulated.csv",
    "describe study.csv --no-report --out described",
    "describe study.csv --out described",
    "describe long.csv --no-report --out long",
    "savings twice.csv --out saved",
    "recover fitted --out recovered",
    "power --paradigm rebound --effect b_fast=0.1 --participants {people} --simulations 100 --out powered",
]


def commands():
    for size in SIZES:
        Path(str(size)).mkdir()
        tables = {"study": study(32 * size), "twice": study(32 * size, TWICE), "samples": movements(100 * size)}
        for name, table in (tables | {"long": study(32, np.repeat(REBOUND, size))}).items():
            table.to_csv(f"{size}/{name}.csv", index=False)
    for line in COMMANDS:
        found = []
        for size in SIZES if "--out" in line and "reproduce" not in line else SIZES[:1]:
            os.chdir(str(size))
            words = line.format(people=10 * size).split()
            found.append(measured("-m", "motoradapt", *words, repeats=3 if size == 1 else 1))
            os.chdir("..")
        yield f"`{line.partition(' --out')[0].partition(' --paradigm')[0]}`", *zip(*found, strict=True)


_LIBRARIES = "import pandas, pyarrow.csv, scipy.special, llvmlite.binding"
_FIGURES = """
import io
from matplotlib.figure import Figure
for panels in {panels}:
    figure = Figure(layout="constrained")
    for axes in figure.subplots(1, panels, squeeze=False).flat:
        axes.plot([0, 1])
    figure.savefig(io.BytesIO(), format="{kind}")
"""


def floors():
    """What the libraries take with none of our code. The default report has ten figures, with 18 panels in all."""
    programs = {
        "Importing the libraries of a fit": _LIBRARIES,
        "Pandas, and a line as PDF": "import pandas" + _FIGURES.format(panels=[1], kind="pdf"),
        "A report's libraries, and a line in each of its panels": f"{_LIBRARIES}, docx, jinja2"
        + _FIGURES.format(panels=[1] * 5 + [2, 2, 2, 3, 4], kind="svg"),
    }
    for name, program in programs.items():
        yield name, [measured("-c", "import gc; gc.set_threshold(200_000)\n" + program, repeats=3)[0]], ()


def _timed(work, inputs):
    work(inputs[0])  # so that it is compiled
    return [seconds(partial(work, each))[0] for each in inputs]


def models():
    seeds = count()  # with the same seed, COIN would reuse the survey of the fit that compiled it
    for name, model in MODELS.items():
        paradigm = "clamp-sizes" if name in ("pea", "piece") else "felt-hand" if name == "premo" else None
        paradigm = paradigm or ("rebound" if model.simulation else browser.suited(model))
        people, noise = (1, {}) if model.simulation else (4, {"sd_output": 3, "sd_state": 0.3})
        inputs = [ma.simulate(name, paradigm, noise, people * size) for size in SIZES]
        yield (
            f"`{name}`, {people} on `{paradigm}`",
            _timed(lambda data, name=name: ma.fit(data, name, seed=next(seeds)).findings, inputs),
            (),
        )


STATISTICS = {
    "the default": (16, {}),
    "`method='ls'`": (16, {"method": "ls"}),
    "`noise='student'`": (16, {"noise": "student"}),
    "`holdout=0.2`": (16, {"holdout": 0.2}),
    "`cross_validate`": (16, {"cross_validate": True}),
    "`reliability`": (16, {"reliability": True}),
    "`pool`": (16, {"pool": True}),
    "`share='a_slow'`": (16, {"share": "a_slow"}),
    "`group_mean`, with intervals": (16, {"group_mean": True, "intervals": "bootstrap"}),
    "`intervals='profile'`": (2, {"intervals": "profile"}),
    "`likelihood_ratio`": (2, {"likelihood_ratio": True}),
    "`sample`, one state": (6, {"pool": True, "sample": True, "model": "single-state"}),
}


def statistics():
    for name, (people, options) in STATISTICS.items():
        inputs = [ma.read(study(people * size), sign="same") for size in SIZES]
        yield (
            f"`fit`, {people} people: {name}",
            _timed(lambda data, given=options: ma.fit(data, **given).findings, inputs),
            (),
        )
    for what, inputs in {
        "people": [study(72 * size) for size in SIZES],
        "trials": [study(72, np.repeat(REBOUND, size)) for size in SIZES],
    }.items():
        inputs = [ma.read(each, sign="same") for each in inputs]
        for function in (ma.describe, ma.fit):
            yield (
                f"`{function.__name__}`, 72 people, then more {what}",
                _timed(lambda data, f=function: f(data).findings, inputs),
                (),
            )


_UNTIL_SHOWN = """async ([selector, value, withPictures]) => {
    const control = document.querySelector(selector), began = performance.now(), old = document.getElementById("page");
    if (value === null) control.click();
    else {
        control.value = value;
        for (const kind of ["input", "focusout"]) control.dispatchEvent(new Event(kind, { bubbles: true }));
    }
    while (old.isConnected || document.querySelector("body[aria-busy=true], [data-job]"))
        await new Promise((go) => setTimeout(go, 4));
    if (withPictures) await Promise.all([...document.images].map((image) => image.decode()));
    return (performance.now() - began) / 1000;
}"""


def app():
    waits = {}
    for people in (32, 1000):
        table = study(people)
        table.assign(perturbation=table["perturbation"].mask(table["feedback"] == "clamp")).drop(
            columns=["feedback", "clamp_error"]
        ).to_csv("study.csv", index=False)
        with browser.launched() as chromium, started(f"app-{people}") as running, visiting(chromium, running) as user:

            def wait(name, selector, value=None, with_pictures=False, people=people, user=user):
                taken = user.page.evaluate(_UNTIL_SHOWN, [selector, value, with_pictures])
                waits.setdefault(name, {}).setdefault(people, []).append(taken)

            user.add(Path("study.csv").resolve())
            wait("an answer", ".answer:nth-of-type(2) button")
            user.confirm()
            for last in (8, 9, 11, 12, 13):
                wait("a window, to its tests", "#span-2", f"exposure 1:2-{last}")
                user.page.evaluate("Promise.all([...document.images].map((image) => image.decode()))")
            user.go("models").page.evaluate("Promise.all([...document.images].map((image) => image.decode()))")
            for name in ("single-state", "local-mean", "single-state", "two-rate", "local-mean"):
                wait("a model, with its curves", f"#model-{name}", with_pictures=True)
            began = time.perf_counter()
            user.go("results")
            waits.setdefault("the report", {})[people] = [time.perf_counter() - began]
    for name, own in waits.items():
        yield f"The app, 32 and 1,000 people: {name}", [float(np.median(each)) for each in own.values()], ()


PARTS = {part.__name__: part for part in (commands, floors, models, statistics, app)}

if __name__ == "__main__":
    print("| What | Small | Tenfold | Growth | Memory, MB |\n|---|---|---|---|---|")
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            floor = unit()
            for name, (small, *large), memory in PARTS[part]():
                grown = f"{large[0] / floor:.1f} | {large[0] / small:.1f}" if large else " | "
                print(
                    f"| {name} | {small / floor:.2f} | {grown} | {', '.join(f'{each:.0f}' for each in memory)} |",
                    flush=True,
                )
            print(f"| Importing pandas took {floor:.2f} s | | | | |")
