"""Whole commands: start-up, memory and growth. `python -m benchmarks.commands [STUDY]...` (Linux or macOS)"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import motoradapt as ma
from benchmarks.common import population, real_data
from motoradapt.base.tables import write_csv

_LAUNCHER = """
import os, subprocess, sys
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(status, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
"""
"""A process starts with its parent's peak memory, so commands get a parent that is small."""


def measured(*arguments, repeats=1, environment=None):
    """The least CPU time of a Python command, over all its threads, and its peak memory in MB."""
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    runs = [tuple(map(float, subprocess.check_output(command, env=environment).split())) for _ in range(repeats)]
    assert not any(status for status, _, _ in runs), arguments
    return min(runs)[1:]


def start_up(folder):
    cache = folder / "cache"
    environment = os.environ | {"MOTORADAPT_CACHE": str(cache)}
    fit = ["-m", "motoradapt", "fit", real_data("rebound/active_reaches.csv"), "--out", folder / "out"]
    fit += ["--column", "perturbation=distortion", "--clamp-when", "distortion="]
    runs = []
    for _ in range(3):
        shutil.rmtree(cache, ignore_errors=True)
        runs.append(measured(*fit, environment=environment))
    cold, cold_memory = min(runs)
    compiled = {path: path.stat().st_mtime_ns for path in cache.iterdir()}
    imports = measured("-c", "import pandas, scipy.stats, matplotlib.pyplot", repeats=5)[0]
    warm, memory = measured(*fit, repeats=5, environment=environment)
    again = sum(compiled.get(path) != path.stat().st_mtime_ns for path in cache.iterdir())
    helping = measured("-m", "motoradapt", "--help", repeats=5)[0]
    print(f"Importing the libraries: {imports:.2f} s")
    print(
        f"32 people with the report, first run: {cold:.1f} s, {cold / warm:.2f} times a later one, {cold_memory:.0f} MB"
    )
    print(f"Later runs: {warm:.2f} s, {warm / imports:.2f} times the imports, {memory:.0f} MB, {again} things compiled")
    print(f"--help: {helping:.2f} s, {helping / imports:.2f} times the imports")


def growth(folder):
    def fitted(people, trials, *options):
        blocks = [ma.Block(trials // 5), ma.Block(trials * 11 // 20, 30), ma.Block(trials // 20, -30)]
        paradigm = ma.Paradigm("scaled", [*blocks, ma.Block(trials // 5, feedback="clamp")])
        data = ma.simulate("two-rate", paradigm, set=population(people, 0), participants=people)
        write_csv(folder / "study.csv", data.table)
        taken, memory = measured("-m", "motoradapt", "fit", folder / "study.csv", "--out", folder / "out", *options)
        print(f"{people:,} people × {trials:,} trials {' '.join(options)}: {taken:.1f} s, {memory:,.0f} MB", flush=True)
        return taken

    base = fitted(1000, 400, "--no-report")
    print(f"  ten times the people take {fitted(10_000, 400, '--no-report') / base:.1f} times as long")
    print(f"  ten times the trials take {fitted(1000, 4000, '--no-report') / base:.1f} times as long")
    fitted(10_000, 400)
    print(f"  its report is {(folder / 'out/report.html').stat().st_size / 1e6:.1f} MB")


STUDIES = {study.__name__: study for study in (start_up, growth)}

if __name__ == "__main__":
    for name in sys.argv[1:] or STUDIES:
        with tempfile.TemporaryDirectory() as temporary:
            STUDIES[name](Path(temporary))
