"""How often each test of `describe` rejects with no true effect, and how often its intervals cover.

    PYTHONPATH=tests python -m benchmarks.behaviour [STUDIES]

People are untidy: they have lapses, missing responses, noise that carries over from trial to trial, and a bias. The
smallest group is twice as noisy as the others, in its trials and in how its people differ.
"""

import sys
from functools import cache

import numpy as np
import pandas as pd
from people import simulate_people

import motoradapt as ma
from motoradapt.inference.behaviour.exponentials import exponential, of_mean, of_people
from motoradapt.reporting.findings import Claim, Standing

STEP = np.repeat([0.0, 30, 0], [20, 60, 20])
SIZES = {"patients": 8, "young": 20, "old": 16}


def untidy(seed, schedule, count, noise=1.0, **given):
    """Learners with one state. Their slow state learns nothing, but it drifts."""
    random = np.random.default_rng([seed, 3])
    rates = {"a_fast": 0.97, "b_fast": 0.15, "a_slow": 0.9, "b_slow": 0, "bias": random.normal(0, 2 * noise, count)}
    noises = {"sd_state": 0.5 * noise, "sd_output": 3 * noise, "unseen": 2 * noise, "lapses": 0.03}
    table = simulate_people(count, seed, schedule, **rates | noises | given)[0]
    return table.assign(response=table["response"].mask(random.random(len(table)) < 0.04))


def study(seed, schedule=STEP, groups=2, sessions=1, **given):
    """Groups and sessions are alike but for their noise. Age means nothing, but varies more among the patients."""
    tables = []
    for k, (name, count) in enumerate(list(SIZES.items())[:groups]):
        noise, random = 2 if k == 0 else 1, np.random.default_rng([seed, k, 4])
        own = {"bias": random.normal(0, 2 * noise, count)} | given
        ages = np.repeat(random.normal(50, 8 * noise, count), len(schedule))
        for session in range(sessions):
            table = untidy(100 * seed + 10 * k + session, schedule, count, noise, group=name, **own)
            tables.append(table.assign(age=ages, **{"session": session + 1} if sessions > 1 else {}))
    return pd.concat(tables).sort_values("participant", kind="stable")


def described(table, **options):
    return ma.describe(table, sign="same", as_is=True, jobs=1, **options)


@cache
def of_learners(seed):
    return described(study(seed, sessions=2), covariate="age")


@cache
def of_three_groups(seed):
    return described(study(seed, groups=3))


@cache
def of_idle_people(seed):
    return described(study(seed, b_fast=0))


def at_random(seed):
    return np.random.default_rng([seed, 5]).choice([-6.0, -3, 0, 3, 6], 200)


@cache
def of_random_errors(seed, form="triplet"):
    return described(study(seed, at_random(seed), b_fast=0), single_trial=form)


@cache
def of_the_true_model(seed):
    b = np.random.default_rng([seed, 6]).uniform(0.08, 0.3, 12)
    return described(untidy(seed, STEP, 12, a_slow=0, b_fast=b), model="single-state")


@cache
def of_own_errors(seed):
    """Half of the trials are dark, and the learner corrects own and imposed errors alike."""
    schedule = pd.DataFrame({"perturbation": at_random(seed), "feedback": "normal"})
    schedule.loc[np.random.default_rng([seed, 7]).random(len(schedule)) < 0.5, "feedback"] = "none"
    learner = {"a": 0.9, "b": 0.3, "sd_output": 2.5, "sd_state": 0.5}
    table = ma.simulate("single-state", schedule.assign(participant="p", response=0.0), learner, 12, seed).table
    return described(table, model="single-state", preset="classic")


def effect(found, name, test="p_box"):
    return lambda seed: found(seed).anova.set_index("effect")[test][name] < 0.05


def row(found, table, condition, test="p_t"):
    return lambda seed: (getattr(found(seed), table).query(condition)[test] < 0.05).any()


def t_test(found, measure, group):
    return row(found, "tests", f"measure == '{measure}' and group == '{group}'")


TESTS = {
    "Box's F: group": effect(of_learners, "group"),
    "Box's F: three groups": effect(of_three_groups, "group"),
    "Box's F: session": effect(of_learners, "session"),
    "Box's F: window": effect(of_idle_people, "window"),
    "Box's F: group × window": effect(of_learners, "group:window"),
    "Box's F: three groups × window": effect(of_three_groups, "group:window"),
    "Box's F: group × window × session": effect(of_learners, "group:window:session"),
    "Box's F: size of error": effect(of_random_errors, "error"),
    "The usual F: group": effect(of_learners, "group", "p"),
    "The usual F: group × window": effect(of_learners, "group:window", "p"),
    "t against zero, in the small group": t_test(of_idle_people, "late", "patients"),
    "Welch's t": t_test(of_learners, "late", "young minus patients, session 1"),
    "Paired t": t_test(of_learners, "late", "session 2 minus session 1, patients"),
    "Clusters between groups": row(of_learners, "clusters", "group == 'young minus patients, session 1'", "p"),
    "Clusters between sessions": row(of_learners, "clusters", "group == 'session 2 minus session 1, patients'", "p"),
    "Correlation with a covariate": row(
        of_learners, "correlations", "first == 'age' and second == 'late_session_1'", "p"
    ),
    "Sensitivity of non-learners, triplet": t_test(of_random_errors, "sensitivity", "young"),
    "Sensitivity of non-learners, next": t_test(lambda seed: of_random_errors(seed, "next"), "sensitivity", "young"),
    "Sensitivity to own error, against the true model": row(of_own_errors, "explained", "measure == 'own_sensitivity'"),
    "Early learning, against the true model": row(of_the_true_model, "explained", "measure == 'early'"),
    "Aftereffect, against the true model": row(of_the_true_model, "explained", "measure == 'aftereffect'"),
}


def says(found, claim, **about):
    return lambda seed: any(
        each.claim == claim and each.standing == Standing.ESTABLISHED and about.items() <= each.about.items()
        for each in found(seed).findings
    )


SCENARIOS = [
    (Claim.EFFECT, "describe: of three like groups, one noisier", says(of_three_groups, Claim.EFFECT, term="group")),
    (Claim.DIFFERENCE, "describe: between those groups", says(of_three_groups, Claim.DIFFERENCE)),
    (Claim.CURVES_DIFFER, "describe: between those groups", says(of_three_groups, Claim.CURVES_DIFFER)),
    (Claim.CORRELATION, "describe: with an idle covariate", says(of_learners, Claim.CORRELATION, first="age")),
    (Claim.NOT_ZERO, "describe: sensitivity of non-learners", says(of_random_errors, Claim.NOT_ZERO)),
    (Claim.ESTIMATE, "describe: a rate, of non-learners", says(of_idle_people, Claim.ESTIMATE, parameter="rate")),
    (Claim.UNEXPLAINED, "describe: of the true model", says(of_the_true_model, Claim.UNEXPLAINED)),
    (Claim.UNEXPLAINED, "describe: of the true model, with random errors", says(of_own_errors, Claim.UNEXPLAINED)),
]


def coverage(studies):
    """Of the exponential that people's noise-free curve follows exactly, where they have no bias."""
    truth = {"rate": 0.18, "asymptote": 25.0}
    assert np.allclose(25 * exponential(0.18, 2), [0, 4.5])
    curves = [
        untidy(seed, STEP, 12, bias=0)["response"].to_numpy().reshape(12, -1)[:, 20:80] for seed in range(studies)
    ]
    for whose, table in {
        "a person": of_people(np.vstack(curves)),
        "a mean of 12": pd.DataFrame(map(of_mean, curves)),
    }.items():
        for name, value in truth.items():
            covers = ((table[f"{name}_lower"] <= value) & (value <= table[f"{name}_upper"]))[table["note"] == ""]
            print(f"| The {name} of {whose} | covered in {100 * covers.mean():.1f}% of {len(covers):,} |")


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 1000
    checks, made = TESTS | {f"`{claim}`, {case}": is_made for claim, case, is_made in SCENARIOS}, []
    for seed in range(count):
        made.append([bool(check(seed)) for check in checks.values()])
        for found in (of_learners, of_three_groups, of_idle_people, of_random_errors, of_the_true_model, of_own_errors):
            found.cache_clear()
    for name, share in zip(checks, np.mean(made, axis=0), strict=True):
        print(f"| {name} | {100 * share:.1f} |")
    coverage(count)
