"""Random unbalanced designs, with up to two factors between people and two within."""

from itertools import product

import numpy as np
import pandas as pd


def random_design(seed):
    """A long table of simulated values, and the levels of its factors between and within."""
    random = np.random.default_rng(seed)
    counts = [(b, w) for b in range(3) for w in range(3) if b + w][seed % 8]
    between, within = (
        {name: int(random.integers(2, 5)) for name in names[:count]}
        for names, count in zip((("group", "sex"), ("window", "day")), counts, strict=True)
    )
    inner = list(product(*map(range, within.values())))
    mixing, rows = random.normal(size=(len(inner), len(inner))), []
    for cell in product(*map(range, between.values())):
        means, spread = random.normal(0, 0.5, len(inner)), random.uniform(0.5, 2)
        for _ in range(random.integers(3, 10) + len(inner) * (not between)):
            person, values = len(rows) // len(inner), means + spread * mixing @ random.normal(size=len(inner))
            rows += [(person, *cell, *levels, value) for levels, value in zip(inner, values, strict=True)]
    return pd.DataFrame(rows, columns=["participant", *between, *within, "value"]), between, within


def described(table, between, within):
    """The same design as trials, one for each window of each day, and what `describe` makes of it."""
    import motoradapt as ma

    trials = table.assign(
        perturbation=1.0, response=0.0, simulated=True, trial=table.groupby("participant").cumcount() + 1
    )
    trials["phase"] = [f"w{level}" for level in trials.pop("window")] if "window" in within else "w0"
    others = [name for name in (*between, *within) if name not in ("group", "window")]
    trials = trials.rename(columns={"day": "visit"})
    found = ma.describe(
        ma.Data(trials.assign(participant=trials["participant"].astype(str), feedback="normal", clamp_error=0.0)),
        of="value",
        window={name: name for name in trials["phase"].unique()},
        by=[name.replace("day", "visit") for name in others],
        outliers="keep",
    )
    return found.anova.assign(effect=found.anova["effect"].str.replace("visit", "day")).set_index("effect")
