"""What the benchmarks share: the real data, a simulated population, and timing."""

import os
import sys
import time
from pathlib import Path

import numpy as np

import motoradapt as ma

RATES = {"a_fast": (0.55, 0.85), "b_fast": (0.12, 0.40), "a_slow": (0.990, 0.999), "b_slow": (0.02, 0.08)}
NOISE = {"bias": 0.0, "sd_state": 1.0, "sd_output": 5.5}


def real_data(name):
    if not os.environ.get("MOTORADAPT_REAL_DATA"):
        sys.exit("This benchmark needs real data. Set MOTORADAPT_REAL_DATA to their folder.")
    return Path(os.environ["MOTORADAPT_REAL_DATA"]) / name


def rebound(name="active_reaches.csv"):
    return ma.read(real_data("rebound") / name, column={"perturbation": "distortion"}, clamp_when={"distortion": ""})


def real_studies(everything=False):
    """Published sets of trials, by a short name. `everything` adds aims, clamp sizes and other readings."""
    savings = {"column": ["response=theta", "break_before=Wait", "target=theta_target"], "sign": "aligned"}
    waits = savings | {"column": savings["column"][:2]}
    relearning = {
        "column": ["perturbation,clamp_error=ri", "target=ti", "break_after=breaks"],
        "clamp_when": "clampi=1",
    }
    cycles = {"clamp_when": "cycle=11:50", "clamp_size": 45, "no_feedback_when": "cycle=51"}
    files = {
        "reach": ("reach/tworatedata.rda", {"clamp_when": "schedule="}),
        "switching": ("switching/variation_reaches.csv", {"clamp_when": "distortion=360"}),
        "savings 1": ("savings/Exp_1_2_data.mat", waits | {"variable": "Exp_1_data"}),
        "savings 2": ("savings/Exp_1_2_data.mat", waits | {"variable": "Exp_2_data"}),
        "savings 4": ("savings/Exp_4_data.mat", savings),
        "relearning 1": ("relearning/Exp1.mat", relearning),
        "relearning 2": ("relearning/Exp2_test.mat", relearning),
        "staircase": ("staircase/dataForBayesianAnalysisEEG-VM.mat", {"column": "response=aimingError"}),
        "clamp": ("clamp/data_reaching.xlsx", cycles | {"break_when": {"cycle": [11, 31, 51]}}),
        "task outcome": ("task-outcome/e1_cycles.csv", {}),
        "target switch": ("task-outcome/switch_tidy.csv", {}),
    }
    aiming = {"column": ["response=diff_angle", "perturbation=manipulation_angle"]}
    sizes = {"column": ["response=Handdeg", "clamp_error=ri", "target=ti"], "clamp_when": "CN=11:40"}
    sizes["no_feedback_when"] = "fbi=0"
    others = {
        "aiming": ("aiming/confidence-EXP1_IMV.csv", aiming | {"no_feedback_when": "endpoint_feedback=0"}),
        "clamp sizes": ("clamp-sizes/morehead_clampsizes.csv", sizes),
        "clamp sizes, by cycle": ("clamp-sizes/morehead_clampsizes.csv", sizes | {"cycle": 8, "baseline": "49-80"}),
        "task outcome, by trial": ("task-outcome/e1_data.mat", relearning | {"column": relearning["column"][:2]}),
        "washout": ("savings/washout_tidy.csv", {}),
    }
    files |= others if everything else {}
    rebounds = {f"rebound, {name}": rebound(f"{name}_reaches.csv") for name in ("active", "pause")}
    return rebounds | {name: ma.read(real_data(file), **options) for name, (file, options) in files.items()}


def population(people, seed):
    """True values for simulated two-rate learners, in the range of real ones."""
    random = np.random.default_rng(seed)
    return {name: random.uniform(low, high, people) for name, (low, high) in RATES.items()} | NOISE


def seconds(work, repeats=1, clock=time.process_time):
    """The least time that a call takes, and what it returns."""
    times = []
    for _ in range(repeats):
        began = clock()
        result = work()
        times.append(clock() - began)
    return min(times), result
