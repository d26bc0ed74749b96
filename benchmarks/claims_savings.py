"""How often `savings` and `power` make a claim in simulated studies in which it is false.

    PYTHONPATH=tests python -m benchmarks.claims_savings [STUDIES [CLAIM ...]]

`recover` and `reproduce` only count and describe, so they have no claim that can be wrong by chance.
"""

import sys
from functools import cache, partial

import numpy as np
import pandas as pd
from people import KINDS, simulate_people

import motoradapt as ma
from motoradapt.analyses.savings.account import _OF_SAVINGS
from motoradapt.reporting.findings import Claim, Standing

PEOPLE = 12
SHORT = ma.Paradigm("short", [ma.Block(10), ma.Block(40, 30)])


def twice(washout=100, second=30):
    """With this washout, a break falls on the same trial of both exposures."""
    return np.repeat([0.0, 30, 0, second], [40, 60, washout, 40])


def learners(seed, schedule, count=PEOPLE, boost=1.0, **given):
    """Untidy people with one learning state, who save only through a `boost` to its rate in the last 40 trials.

    Their slow state learns nothing, but it drifts.
    """
    random = np.random.default_rng([seed, 1])
    rates = {"a_fast": random.uniform(0.95, 0.995, count), "b_fast": random.uniform(0.08, 0.25, count), "b_slow": 0}
    given = KINDS["all together"] | rates | given
    plain, boosted = (
        simulate_people(count, seed, schedule, **given | {"b_fast": factor * given["b_fast"]})[0]
        for factor in (1, boost)
    )
    return plain.assign(response=plain["response"].where(plain["trial"] <= len(schedule) - 40, boosted["response"]))


def in_groups(seed, **given):
    sizes = {"a": 6, "b": 10, "c": 14}
    return pd.concat(
        learners(3 * seed + k, twice(), n, group=name, **given) for k, (name, n) in enumerate(sizes.items())
    )


def at_random(seed, draw):
    return learners(seed, np.append(np.zeros(20), draw(np.random.default_rng([seed, 2]))), 6)


STUDIES = {
    "learners who cannot save": lambda seed: learners(seed, twice()),
    "the same, with breaks on other trials of the two exposures": lambda seed: learners(seed, twice(80)),
    "the same, with a second rotation of 45": lambda seed: learners(seed, twice(second=45)),
    "the same, with a washout of 8 trials": lambda seed: learners(seed, twice(8)),
    "the same, with noise of 12": lambda seed: learners(seed, twice(), unseen=12),
    "three groups of such learners": in_groups,
    "three groups who learn nothing": partial(in_groups, b_fast=0),
    "a random schedule of five sizes": partial(at_random, draw=lambda r: r.choice([-6.0, -3, 0, 3, 6], 300)),
    "a random schedule of 0 and 30": partial(at_random, draw=lambda r: r.choice([0.0, 30], 300)),
    "a perturbation that walks at random": partial(at_random, draw=lambda r: r.normal(0, 2, 300).cumsum()),
    "learners whose rate doubles": lambda seed: learners(seed, twice(), boost=2),
}


@cache
def claims_in(study, model, seed):
    try:
        found = ma.savings(STUDIES[study](seed), model, no_models=model is None, sign="same", as_is=True, jobs=1)
    except ma.InputError as refusal:
        if "no exposures" not in str(refusal):
            raise
        return []
    return [finding for finding in found.findings if finding.standing == Standing.ESTABLISHED]


def scenario(claim, study, model=None, of_savings=False):
    """`of_savings` passes over the other measures, which are truly above zero in learners."""

    def is_made(seed):
        made = [finding for finding in claims_in(study, model, seed) if finding.claim == claim]
        return any(finding.about.get("measure") in _OF_SAVINGS or not of_savings for finding in made)

    return claim, f"savings: {study}" + (f", fitted by {model}" if model else ""), is_made


def size_needed(seed, simulations):
    options = {"effect": {"b": 0.08}, "participants": 60, "simulations": simulations, "seed": seed, "jobs": 1}
    return ma.power(SHORT, "single-state", **options).findings[0].evidence


@cache
def true_size():
    return size_needed(10**6, 20_000)["participants"]


def range_misses(seed):
    found = size_needed(seed, 100)
    return not found.get("lower", np.inf) <= true_size() <= found.get("upper", np.inf)


_NAMES = list(STUDIES)
SCENARIOS = [
    *(scenario(Claim.NOT_ZERO, study, of_savings=True) for study in _NAMES[:6]),
    *(scenario(Claim.NOT_ZERO, study) for study in _NAMES[6:10]),
    *(scenario(Claim.DIFFERENCE, study) for study in _NAMES[5:7]),
    *(scenario(Claim.NOT_WASHED_OUT, _NAMES[k]) for k in (0, 4, 5)),
    scenario(Claim.SHARE_EXPLAINED, _NAMES[0], "single-state-vp"),
    scenario(Claim.UNEXPLAINED, _NAMES[10], "single-state-vp"),
    (Claim.PARTICIPANTS_NEEDED, "power: the range misses the size that 20,000 simulations give", range_misses),
]

if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 200
    for claim, description, is_made in SCENARIOS:
        if claim in sys.argv[2:] or not sys.argv[2:]:
            print(f"{sum(map(is_made, range(count))):3d} of {count}  {claim}  {description}", flush=True)
