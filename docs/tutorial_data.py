"""Writes the tutorial's two files: a simulated study, saved as untidily as real ones are."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import motoradapt as ma

PEOPLE, TARGETS = 24, [45, 90, 135, 180]

for name in ("reaches.csv", "people.csv"):
    if Path(name).exists():
        sys.exit(f"There is a {name} here already. Move it away first, or work in another folder.")

random = np.random.default_rng(1)
is_young = np.arange(PEOPLE) < PEOPLE / 2
truth = {
    "a_fast": random.uniform(0.6, 0.8, PEOPLE),
    "b_fast": random.normal(np.where(is_young, 0.32, 0.18), 0.04),
    "a_slow": random.uniform(0.99, 0.998, PEOPLE),
    "b_slow": random.uniform(0.03, 0.06, PEOPLE),
    "bias": random.normal(0, 1.5, PEOPLE),
    "sd_state": 0.4,
    "sd_output": random.uniform(3, 5, PEOPLE),
}
trials = ma.simulate("two-rate", "rebound", truth, PEOPLE, seed=1, counterbalance=True).table

count, is_clamp = len(trials), trials["feedback"] == "clamp"
target = random.permuted(np.tile(TARGETS, (count // len(TARGETS), 1)), axis=1).ravel()
wild = (random.random(count) < 0.002) * random.uniform(70, 180, count)
direction = (target + trials["response"] + wild) % 360
block = trials.groupby("participant")["phase"].transform(lambda phase: pd.factorize(phase)[0] + 1)
reaches = pd.DataFrame(
    {
        "Subj": trials["participant"].str[1:].str.zfill(3),
        "Block": block,
        "Trial": trials.groupby(["participant", block]).cumcount() + 1,
        "Target": target,
        "Rotation": (-trials["perturbation"]).mask(is_clamp).astype("Int64"),
        "HandDir": direction.mask(random.random(count) < 0.01).round(1),
        "RT": random.integers(250, 600, count),
        "simulated": 1,
    }
)
reaches.to_csv("reaches.csv", sep=";", decimal=",", index=False)

people = {"Subj": reaches["Subj"].unique(), "Group": np.where(is_young, "young", "older")}
pd.DataFrame(people).to_csv("people.csv", index=False)
print("Wrote reaches.csv and people.csv, which are simulated.")
