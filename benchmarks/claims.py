"""How often each kind of claim is made where it is false: `PYTHONPATH=tests python -m benchmarks.claims [CLAIM]...`"""

import sys
from functools import cache

import numpy as np
import pandas as pd
from people import KINDS, RATES, simulate_people

import motoradapt as ma
from benchmarks import behaviour, claims_savings
from motoradapt.reporting.findings import Claim, Standing

STUDIES = 200
UNTIDY = {"sd_output": 3, "unseen": 3, "lapses": 0.03}
ONE_RATE = {"a_fast": 0, "b_fast": 0, "a_slow": 0.97}
SHORT = np.repeat([0.0, 30, -30, np.nan], [20, 80, 10, 30])


def made(result, claim, **about):
    return [
        finding
        for finding in result.findings
        if finding.claim == claim and finding.standing in (Standing.ESTABLISHED, Standing.ADVICE)
        and about.items() <= finding.about.items()
    ]  # fmt: skip


def one_rate(count, seed, rates=(0.08, 0.3), **more):
    """The fast state does not learn. It keeps nothing either, so its noise is that of the movement."""
    b = np.random.default_rng([seed, 1]).uniform(*rates, count)
    return simulate_people(count, seed, SHORT, **ONE_RATE | UNTIDY | {"b_slow": b} | more)[0]


@cache
def of_one_rate(seed, count=12, **options):
    return ma.fit(one_rate(count, seed), jobs=1, **options)


def two_rates_win(claim, **options):
    return lambda seed: bool(made(of_one_rate(seed, **options), claim, model="two-rate"))


def one_is_commonest(seed):
    count = np.random.default_rng(seed).binomial(16, 0.5)
    each = [one_rate(count, seed), simulate_people(16 - count, seed + 1000, SHORT, group="q", b_slow=0.03, **UNTIDY)[0]]
    return bool(made(ma.fit(pd.concat(each).drop(columns="group"), jobs=1), Claim.COMMONEST_MODEL))


@cache
def of_two_rates(seed, kind):
    return ma.fit(simulate_people(16, seed, **KINDS[kind])[0], "two-rate", jobs=1)


def misses_the_mean(name):
    def run(seed):
        row = of_two_rates(seed, "all together").estimates.set_index("parameter").loc[name]
        return bool(row["lower"] > np.mean(RATES[name]) or row["upper"] < np.mean(RATES[name]))

    return run


def rate_for_drifters(seed):
    table = one_rate(12, seed, (0, 0), a_slow=1.0, sd_state=(0, 0.3, 1)[seed % 3])
    return bool(made(ma.fit(table, "single-state", sign="same", as_is=True, jobs=1), Claim.ESTIMATE))


@cache
def of_like_groups(seed, **options):
    """The smaller group is the noisier. Age means nothing."""
    table = pd.concat([one_rate(12, seed, group="A"), one_rate(8, seed + 1000, group="B", unseen=7)])
    ages = np.random.default_rng([seed, 2]).uniform(20, 80, 20)
    return ma.fit(table.assign(age=np.repeat(ages, len(SHORT))), "single-state", jobs=1, **options)


def in_like_groups(claim, about=None, **options):
    return lambda seed: bool(made(of_like_groups(seed, **options), claim, **about or {}))


def misses_too_little(seed):
    """2 to 11 people shift by 8 degrees in the last 15 trials. The fit absorbs a part, and truly misses the rest."""
    table = one_rate(2 + seed % 10, seed)
    truth = one_rate(2 + seed % 10, seed, sd_state=0, sd_output=0, unseen=0, lapses=0)["response"]
    is_late = table["trial"] > len(SHORT) - 15
    result = ma.fit(table.assign(response=table["response"] - 8 * is_late), "single-state", jobs=1)
    miss = abs((truth - 8 - result.trials["expected"])[is_late].mean())
    return any(each.evidence["bound"] < miss for each in made(result, Claim.NO_MISFIT))


def ranks_badly(seed):
    result = ma.fit(one_rate(16, seed, (0.03, 0.6)), "single-state", jobs=1)
    return any("b" in each.about["parameters"].split(",") for each in made(result, Claim.TOO_NOISY_TO_RANK))


def learners_did_not(seed):
    return bool(made(ma.fit(one_rate(6, seed, (0.01, 0.03)), "single-state", sign="same", jobs=1), Claim.NO_LEARNING))


_FORMULA = {"pool": True, "formula": "group + age"}
SCENARIOS = [
    (Claim.BEST_BY_AIC, "two rates, of 12 people with one", two_rates_win(Claim.BEST_BY_AIC)),
    (Claim.BEST_BY_AIC, "the same, by least squares", two_rates_win(Claim.BEST_BY_AIC, method="ls")),
    (Claim.BEST_BY_AIC, "the same, of one person", two_rates_win(Claim.BEST_BY_AIC, count=1)),
    (Claim.BEST_BY_BIC, "two rates, of 12 people with one", two_rates_win(Claim.BEST_BY_BIC)),
    (Claim.COMMONEST_MODEL, "two rates, of 12 people with one", two_rates_win(Claim.COMMONEST_MODEL)),
    (Claim.COMMONEST_MODEL, "either, where both are equally common", one_is_commonest),
    (
        Claim.BEST_JOINT_MODEL,
        "two rates, of 6 pooled with one",
        two_rates_win(Claim.BEST_JOINT_MODEL, count=6, pool=True),
    ),
    (
        Claim.PREDICTS_PEOPLE,
        "two rates, of the mean curve of 12 with one",
        two_rates_win(Claim.PREDICTS_PEOPLE, group_mean=True),
    ),
    (
        Claim.LARGER_MODEL_NEEDED,
        "two rates, of 3 people with one",
        two_rates_win(Claim.LARGER_MODEL_NEEDED, count=3, likelihood_ratio=True, replicates=39),
    ),
    *((Claim.ESTIMATE, f"an interval without the true mean of {name}", misses_the_mean(name)) for name in RATES),
    (Claim.ESTIMATE, "any rate, of 12 people who do not learn", rate_for_drifters),
    (Claim.DIFFERENCE, "between like groups, one noisier", in_like_groups(Claim.DIFFERENCE)),
    (Claim.DIFFERENCE, "the same, pooled", in_like_groups(Claim.DIFFERENCE, **_FORMULA)),
    (
        Claim.DIFFERENCE,
        "the same, of mean curves",
        in_like_groups(Claim.DIFFERENCE, group_mean=True, intervals="bootstrap", replicates=199),
    ),
    (Claim.EFFECT, "of an idle covariate", in_like_groups(Claim.EFFECT, {"term": "age"}, **_FORMULA)),
    (Claim.CORRELATION, "with an idle covariate", in_like_groups(Claim.CORRELATION, pool=True, covariate="age")),
    (Claim.MISFIT, "of the true model", lambda seed: bool(made(of_two_rates(seed, "all together"), Claim.MISFIT))),
    (Claim.NO_MISFIT, "a bound below the true miss", misses_too_little),
    (Claim.NO_LEARNING, "of 6 slow learners", learners_did_not),
    (Claim.TOO_NOISY_TO_RANK, "of a rate in which people differ widely", ranks_badly),
    *behaviour.SCENARIOS,
    *claims_savings.SCENARIOS,
]

if __name__ == "__main__":
    for claim, case, is_made in SCENARIOS:
        if claim in (sys.argv[1:] or Claim):
            print(f"| `{claim}` | {case} | {100 * np.mean([*map(is_made, range(STUDIES))]):.1f} |", flush=True)
