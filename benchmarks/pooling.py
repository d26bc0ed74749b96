"""The long studies of pooling, sharing, `recover` and `power`, and what pooling costs.

    PYTHONPATH=tests python -m benchmarks.pooling [STUDY]... [--scale SHARE] [--preset classic]

With no STUDY all run, on one core, in about an hour. `--scale 0.1` runs a tenth of the repetitions.
`real` needs MOTORADAPT_REAL_DATA. The exit status is 1 if a stated target is missed.
"""

import argparse
import os
import time
from dataclasses import replace
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle threads would count as CPU time

import numpy as np
import pandas as pd
from people import simulate_people
from scipy import stats

import motoradapt as ma
from benchmarks.common import NOISE, RATES
from motoradapt.base.seeds import random_for
from motoradapt.base.workers import Workers
from motoradapt.inference.fitting.run import fit_models
from motoradapt.inference.fitting.search import estimate
from motoradapt.inference.options import EstimationOptions
from motoradapt.inference.pooling import pool, share

MEANS = {name: np.mean(ends) for name, ends in RATES.items()} | NOISE | {"sd_measure": 0}
EFFECT = 0.05
UNTIDINESS = {"unseen": 6, "lapses": 0.03, "break_length": 15, "offsets": 4}
PRESET = {}
missed = []


def check(claim, holds):
    print(f"{'met' if holds else 'MISSED'}: {claim}", flush=True)
    missed.extend([claim] * (not holds))


def show(table):
    print(table.round(4).to_string(), flush=True)


def study(name, number, people, effect=None, paradigm="rebound", change=lambda random: {}):
    """Two-rate learners and their true rates. With an `effect`, the second half are a group with a higher b_fast."""
    random = random_for(0, name, number)
    truth = {rate: random.uniform(*ends, people) for rate, ends in RATES.items()} | change(random)
    truth["b_fast"] += (effect or 0) * (np.arange(people) >= people // 2)
    data = ma.simulate("two-rate", paradigm, NOISE | truth, people, int(random.integers(2**40)))
    person = pd.factorize(data.table["participant"])[0]
    table = data.table.assign(age=random.uniform(20, 80, people)[person])
    if effect is not None:
        table["group"] = np.where(person < people // 2, "A", "B")
    return replace(data, table=table), pd.DataFrame(truth)


def welch_finds(fits):
    first, second = (fits.loc[fits["group"] == group, "b_fast"] for group in "AB")
    test = stats.ttest_ind(second, first, equal_var=False)
    return test.pvalue < 0.05 and test.statistic > 0


def compare_power(label, predicted, size, found):
    row = predicted.curve.set_index("participants").loc[size]
    rate, count = np.mean(found), len(found)
    error = np.hypot(np.sqrt(row.power * (1 - row.power) / count), (row.upper - row.lower) / 3.92)
    check(
        f"{label}, n = {size}: power predicted {row.power:.3f} ({row.lower:.3f} to {row.upper:.3f}), counted "
        f"{rate:.3f} in {count} studies; {abs(rate - row.power) / error:.1f} standard errors apart",
        abs(rate - row.power) <= 2 * error,
    )


def error(times):
    """Pooled over unpooled RMS error, in studies of 40."""
    rows = []
    for number in range(times(40)):
        data, truth = study("error", number, 40)
        pooled = ma.fit(data, "two-rate", pool=True, jobs=1, **PRESET).fitted.joint[0]
        after, before = (
            np.sqrt(((fit.table[list(RATES)] - truth) ** 2).mean()) for fit in (pooled.fit, pooled.unpooled)
        )
        rows.append(after / before)
    ratios = pd.DataFrame(rows).assign(mean=lambda table: table.mean(axis=1))
    show(ratios.describe())
    check(f"error ratio {ratios['mean'].mean():.3f} is at most 0.7", ratios["mean"].mean() <= 0.7)


def covered(populations, effect):
    """For each parameter and term, the share of 95% intervals that hold the truth."""
    table = pd.concat(populations, ignore_index=True)
    mean, shift = table["parameter"].map(MEANS), effect * (table["parameter"] == "b_fast")
    spread = table["parameter"].map(lambda name: np.ptp(RATES.get(name, 0)) / 12**0.5)
    truths = {
        "mean": mean + shift / 2,
        "mean[A]": mean,
        "mean[B]": mean + shift,
        "difference[B - A]": shift,
        **dict.fromkeys(("sd", "sd[A]", "sd[B]"), spread),
    }
    truth = np.select([table["term"] == term for term in truths], list(truths.values()), 0.0)
    table["holds"] = (table["lower"] <= truth) & (truth <= table["upper"])
    return table.pivot_table("holds", "parameter", "term", sort=False)


def coverage(times):
    """Two groups of 20 that differ in b_fast alone. The same studies count power by brute force."""
    populations, welch, converged = [], [], []
    for number in range(times(600)):
        result = ma.fit(study("coverage", number, 40, EFFECT)[0], "two-rate", pool=True, seed=number, jobs=1, **PRESET)
        populations.append(result.population)
        welch.append(welch_finds(result.fitted.separate[0].table))
        converged.append(result.fitted.joint[0].converged)
    shares = covered(populations, EFFECT)
    show(shares)
    print(f"{sum(converged)} of {len(converged)} converged")
    rates = shares.loc[list(RATES)].filter(regex="^mean|^difference").to_numpy()
    check(
        f"the rates' coverage, {rates.min():.3f} to {rates.max():.3f}, is 90 to 98%",
        0.9 <= rates.min() <= rates.max() <= 0.98,
    )
    null = 1 - shares["difference[B - A]"].drop("b_fast")
    check(
        f"null effects are significant at most 8% of the time ({null.min():.3f} to {null.max():.3f})",
        null.max() <= 0.08,
    )
    tests = pd.concat(populations).query("parameter == 'b_fast' and term == 'difference[B - A]'")
    for label, found in (("Welch", welch), ("pooled", tests["lower"] > 0)):
        predicted = ma.power(
            "rebound", set=RATES | NOISE, effect={"b_fast": EFFECT}, pool=label == "pooled", jobs=1, **PRESET
        )
        compare_power(label, predicted, 20, found)


def harder(times):
    """Small groups with a covariate; half the people on a bound; and a parameter that varies, but need not."""
    populations = [
        ma.fit(
            study("small", number, 12, EFFECT)[0], "two-rate", pool=True, covariate="age", jobs=1, **PRESET
        ).population
        for number in range(times(300))
    ]
    print("Two groups of 6, with an age that has no effect: coverage")
    show(covered(populations, EFFECT))
    tests = pd.concat(populations).query("parameter == 'b_fast' and term == 'difference[B - A]'")
    print(f"The effect was found in {(tests['lower'] > 0).mean():.3f} of them")

    def on_bound(random):
        return {"a_slow": np.minimum(random.uniform(0.994, 1.006, 24), 1)}

    contrasts = [
        ma.fit(study("bound", number, 24, 0, change=on_bound)[0], "two-rate", pool=True, jobs=1, **PRESET).contrasts
        for number in range(times(200))
    ]
    print("Two equal groups of 12, half of them with a_slow = 1: share significant")
    show(pd.concat(contrasts).eval("found = p < 0.05").groupby("parameter", sort=False)["found"].mean())
    options = {"vary": {"b_fast": "phase"}, "contrast": "phase", "pool": True, "jobs": 1}
    contrasts = [
        ma.fit(study("levels", number, 20, paradigm="washout")[0], "two-rate", **options, **PRESET).contrasts
        for number in range(times(200))
    ]
    print("20 people with the same b_fast in every phase: share significant")
    show(pd.concat(contrasts).eval("found = p < 0.05").groupby(["first", "second"], sort=False)["found"].mean())


def fitted(table, **options):
    """Each person's own fit, without the statistics that `fit` adds."""
    return fit_models(
        ma.read(table, sign="same", as_is=True), "two-rate", EstimationOptions(**options, **PRESET), Workers(1)
    )[0]


def two_groups(seed, size=12, **untidiness):
    """They have the same rates and design, and only B has the untidiness."""
    tidy = dict.fromkeys(untidiness, 0)
    groups = (simulate_people(size, [*seed, i], group="AB"[i], **own)[0] for i, own in enumerate((tidy, untidiness)))
    return pd.concat(groups, ignore_index=True)


def check_coverage(label, populations):
    shares = covered([rows[rows["parameter"].isin(RATES)] for rows in populations], 0)
    print(f"{label}, {len(populations)} studies: coverage")
    show(shares)
    tests = pd.concat(populations).query("term == 'difference[B - A]' and parameter in @RATES")
    t = tests["estimate"] / tests["se"]
    show(t.groupby(tests["parameter"], sort=False).agg(["mean", "std"]).add_suffix(" of t").T)
    wrong = 1 - shares["difference[B - A]"]
    check(f"{label}: each rate is called different in at most 8% ({wrong.max():.3f})", wrong.max() <= 0.08)


def untidy(times):
    """Two groups of 12 that differ only in how they were recorded."""
    for i, (kind, size) in enumerate(UNTIDINESS.items()):
        studies = (fitted(two_groups((i, number), **{kind: size})) for number in range(times(300)))
        check_coverage(kind, [pool(fit, 0, Workers(1)).population for fit in studies])


def non_learners(times):
    """Two equal groups of 12, and three more in B who only drift."""
    populations, named = [], []
    for number in range(times(100)):
        idle = simulate_people(3, (7, number), group="n", b_fast=0, b_slow=0)[0].assign(group="B")
        pooled = pool(fitted(pd.concat([two_groups((8, number)), idle], ignore_index=True)), 0, Workers(1))
        populations.append(pooled.population)
        named.append(pooled.membership < 0.5)
    check_coverage("non-learners", populations)
    learners, others = np.split(np.array(named), [24], axis=1)
    print(f"Left out were {others.mean():.3f} of the non-learners and {learners.mean():.3f} of the learners")


def formula(times):
    """Two groups of 12. b_fast rises with age, by the same slope in both, and nothing else has an effect."""
    effects, correlations, naive, weight = [], [], [], 0.6
    for number in range(times(300)):
        random = np.random.default_rng((9, number))
        age, rest = random.normal(size=(2, 24))
        b_fast = 0.26 + 0.06 * (weight * age + np.sqrt(1 - weight**2) * rest)
        table = simulate_people(24, (10, number), b_fast=b_fast)[0]
        people = {"group": np.repeat(["A", "B"], 12), "age": 50 + 12 * age, "tester": np.tile(list("xyz"), 8)}
        fit = fitted(table.assign(**{name: np.repeat(own, len(table) // 24) for name, own in people.items()}))
        pooled = pool(fit, 0, Workers(1), formula="group * age + tester")
        effects.append(pooled.effects.dropna(subset="f"))
        correlations.append(pooled.correlations)
        naive.append([np.corrcoef(age, each.table["b_fast"])[0, 1] for each in (fit, pooled.fit)])
    tests = pd.concat(effects).query("parameter in @RATES").eval("found = p < 0.05")
    show(found := tests.pivot_table("found", "parameter", "term", sort=False))
    check("the interaction rejects 3 to 8% of the time", found["group:age"].between(0.03, 0.08).all())
    table = pd.concat(correlations, ignore_index=True)
    truth = weight * (table["parameter"] == "b_fast")
    table["holds"] = truth.between(table["lower"], table["upper"])
    show(table.groupby("parameter", sort=False).agg({"r": "median", "holds": "mean"}))
    print(f"r of b_fast is {weight}. Of own and of shrunken estimates it is {np.median(naive, axis=0).round(2)}")


def repeats(times):
    """Two groups of 8 people, who each do two conditions as separate sequences, with the same rates in both."""
    effects = []
    for number in range(times(200)):
        first, truth = simulate_people(16, (11, number), group="x")
        second = simulate_people(16, (12, number), group="y", **truth[list(RATES)])[0]
        table = pd.concat([first, second], ignore_index=True).rename(columns={"group": "condition"})
        person = table["participant"].str[1:].astype(int)
        fit = fitted(table.assign(person=person, group=np.where(person <= 8, "A", "B")))
        effects.append(pool(fit, 0, Workers(1), formula="group * condition").effects)
    tests = pd.concat(effects).query("parameter in @RATES").eval("found = p < 0.05")
    show(found := tests.pivot_table("found", "parameter", "term", sort=False))
    check("no term rejects over 8% of the time", found.max(axis=None) <= 0.08)


def least_squares(times):
    studies = (fitted(two_groups((4, number)), method="ls") for number in range(times(150)))
    check_coverage("least squares", [pool(fit, 0, Workers(1)).population for fit in studies])


def shared(times):
    """Coverage of a shared a_slow in 12 people, when they do have one value, and when they differ."""
    for i, (label, given) in enumerate({"one value": {"a_slow": MEANS["a_slow"]}, "0.990 to 0.999": {}}.items(), 5):
        studies = (fitted(simulate_people(12, (i, number), **given)[0]) for number in range(times(150)))
        rows = pd.concat(share(fit, ("a_slow",), 0, Workers(1)).population for fit in studies)
        holds = ((rows["lower"] <= MEANS["a_slow"]) & (MEANS["a_slow"] <= rows["upper"])).mean()
        check(f"{label}: mean estimate {rows['estimate'].mean():.4f}, coverage {holds:.3f}", holds > 0.92)


def power(times):
    """Predictions against whole studies, simulated and tested one by one."""
    predicted = ma.power("rebound", set=RATES | NOISE, effect={"b_fast": EFFECT}, jobs=1, **PRESET)
    size = int(predicted.needed["participants"].iloc[0])
    found = [
        welch_finds(ma.fit(study("power", i, 2 * size, EFFECT)[0], "two-rate", jobs=1, **PRESET).fits)
        for i in range(times(200))
    ]
    compare_power("Welch", predicted, size, found)
    found = []
    for number in range(times(400)):
        fits = ma.fit(study("rival", number, 5, paradigm="learning-curve")[0], jobs=1, **PRESET).fits
        aic = fits.pivot(index="participant", columns="model", values="aic")
        test = stats.ttest_rel(aic["single-state"], aic["two-rate"])
        found.append(test.pvalue < 0.05 and test.statistic > 0)
    predicted = ma.power("learning-curve", set=RATES | NOISE, against="single-state", jobs=1, **PRESET)
    compare_power("two-rate against single-state", predicted, 5, found)


SMALL_STUDIES = (
    ("rebound", "b_fast", 0.2),
    ("rebound", "a_fast", -0.3),
    ("rebound", "a_slow", -0.015),
    ("learning-curve", "a_fast", -0.4),
    ("learning-curve", "a_slow", -0.03),
    ("learning-curve", "b_fast", 0.25),
)


def pooled_finds(paradigm, name, effect, size, number):
    def shifted(random):
        return {name: random.uniform(*RATES[name], 2 * size) + effect * (np.arange(2 * size) >= size)}

    data = study(f"small {name}", number, 2 * size, 0, paradigm, shifted)[0]
    contrasts = ma.fit(data, "two-rate", pool=True, seed=number, jobs=1, **PRESET).contrasts
    return any(row.p < 0.05 and row.difference * effect > 0 for row in contrasts.itertuples() if row.parameter == name)


def small_power(times):
    """Effects so large that `power --pool` asks for few people. Do studies of that size have the power?"""
    for paradigm, name, effect in SMALL_STUDIES:
        predicted = ma.power(paradigm, set=RATES | NOISE, effect={name: effect}, pool=True, jobs=1, **PRESET)
        size = int(predicted.needed["participants"].iloc[0])
        found = [pooled_finds(paradigm, name, effect, size, number) for number in range(times(200))]
        promised = predicted.needed["power"].iloc[0]
        check(
            f"{name} in {paradigm}, n = {size}: counted {np.mean(found):.3f}, at most 2 SE below {promised:.3f}",
            np.mean(found) >= promised - 2 * np.sqrt(promised * (1 - promised) / len(found)),
        )


def confusion(times):
    """One rate or two? The third paradigm is a plain curve as long as the rebound paradigm."""
    long = ma.Paradigm("long-curve", [ma.Block(trials=64, perturbation=0), ma.Block(trials=224, perturbation=30)])
    found = ma.recover(
        paradigm=["rebound", "learning-curve", long], participants=times(1000), jobs=1, **PRESET
    ).confusion
    right = found.query("true_model == chosen_model").pivot(index="paradigm", columns="true_model", values="share")
    show(right)
    check("the rebound paradigm separates the models best", right.mean(axis=1).idxmax() == "rebound")


def cpu_times(fit, repeats):
    """The least CPU time of the unpooled fits alone, and of pooling them."""
    times = []
    for _ in range(repeats):
        began = time.process_time()
        again = estimate(fit.variant, fit.study, 0, Workers(1))
        between = time.process_time()
        pooled = pool(again, 0, Workers(1))
        times.append((between - began, time.process_time() - between))
    return *np.min(times, axis=0), pooled


def cost(times):
    rows = []
    for model, method in (("two-rate", "ml"), ("two-rate", "ls"), ("single-state", "ml")):
        for people in (40, 100, 300, 1000):
            fit = ma.fit(study("cost", 0, people)[0], model, method=method, jobs=1, **PRESET).fitted.separate[0]
            alone, pooling, _ = cpu_times(fit, 2)
            rows.append((f"{model} {method}", people, alone, pooling, pooling / alone, 1000 * pooling / people))
    table = pd.DataFrame(rows, columns=["fit", "people", "unpooled s", "pooling s", "ratio", "ms per person"])
    show(table)
    check(f"pooling costs at most 30 times the unpooled fits ({table['ratio'].max():.1f})", table["ratio"].max() <= 30)
    each = table.pivot(index="fit", columns="people", values="ms per person")
    growth = (each[1000] / each[100]).max()
    check(f"the time per person at 1,000 is at most 1.5 times that at 100 ({growth:.2f})", growth <= 1.5)


def real(times):
    if not os.environ.get("MOTORADAPT_REAL_DATA"):
        print("Skipped: MOTORADAPT_REAL_DATA is not set.")
        return
    folder = Path(os.environ["MOTORADAPT_REAL_DATA"])
    staircase = {"column": ["response=aimingError", "perturbation=rotation"], "no_feedback_when": "showCursor=0"}
    sets = {
        name: ma.read(folder / f"rebound/{name}_reaches.csv", clamp_when="distortion=") for name in ("active", "pause")
    }
    sets["staircase"] = ma.read(next((folder / "staircase").glob("*.mat")), **staircase)
    for name, data in sets.items():
        for fit in ma.fit(data, jobs=1, **PRESET).fitted.separate:
            alone, pooling, pooled = cpu_times(fit, 1)
            table = pooled.fit.table
            inside, draws = (np.hstack([own[n] for own in pooled.solution.found]) for n in ("membership", "effective"))
            error = np.sqrt(inside**2 @ (1 / np.maximum(draws, 1) - 1 / pooled.solution.draws).clip(0))
            ordered = fit.label != "two-rate" or table.eval("a_fast <= a_slow and b_slow <= b_fast").all()
            check(
                f"{name}, {fit.label}: all {len(table)} converge, in order; marginal log-likelihood "
                f"{pooled.log_likelihood:.1f} ± {error:.1f}; cost ratio {pooling / alone:.1f}",
                ordered and table["converged"].all(),
            )


STUDIES = {
    each.__name__: each
    for each in (
        *(error, coverage, untidy, non_learners, formula, repeats, harder, least_squares, shared),
        *(power, small_power, confusion, cost, real),
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=", ".join(STUDIES))
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--preset", choices=["classic"])
    given = parser.parse_args()
    PRESET.update(preset=given.preset)
    if unknown := set(given.studies) - set(STUDIES):
        parser.error(f"no study {', '.join(unknown)}; choose from {', '.join(STUDIES)}")
    for name in given.studies or STUDIES:
        print(f"\n== {name}", flush=True)
        STUDIES[name](lambda count: max(3, round(count * given.scale)))
    raise SystemExit(bool(missed))
