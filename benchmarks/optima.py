"""How often does a search ten times as thorough find a higher optimum in real data?

python -m benchmarks.optima [nonlinear|targets]
"""

import sys
from dataclasses import replace

import numpy as np

import motoradapt as ma
from benchmarks.common import real_data, real_studies, rebound


def plain(problem):
    cases = tuple(case._replace(problem=plain(case.problem)) for case in problem.special_cases)
    return replace(problem, special_cases=cases, is_plain=True)


def shortcuts(model, studies, preset):
    for method in ("ml", "ls"):
        parts = [
            part for data in studies for part in ma.fit(data, model, method=method, preset=preset).fitted.fits[0].parts
        ]
        gains = np.concatenate([part.log_likelihood - plain(part.problem).search().value for part in parts])
        print(
            f"{model}, {preset or 'default'}, {method}: against the plain search, of {len(gains)} people "
            f"{(gains > 0.01).sum()} gain, at most {gains.max():.2f}, "
            f"and {(gains < -0.01).sum()} lose, at most {-gains.min():.2f}",
            flush=True,
        )


def report(model, studies, preset=None):
    for method in ("ml", "ls"):
        results = (ma.fit(data, model, method=method, preset=preset) for data in studies)
        parts = [part for result in results for part in result.fitted.fits[0].parts]
        gaps = np.concatenate([part.problem.search(1, thoroughness=10).value - part.log_likelihood for part in parts])
        unconverged = sum((~part.converged).sum() for part in parts)
        print(
            f"{model}, {preset or 'default'}, {method}: {(gaps > 0.01).sum()} of {len(gaps)} beaten by over 0.01, "
            f"{(gaps > 0.1).sum()} by over 0.1, at most by {gaps.max():.2f}; {unconverged} not converged",
            flush=True,
        )


NONLINEAR = "gain-specific-asymmetric saturating relevance adaptive-bayesian-learner pea premo piece memory-of-errors"
PER_TARGET = "generalization generalization-free two-rate-generalization"
WITH_TARGETS = ["savings 4", "relearning 1", "relearning 2", "clamp sizes", "aiming"]


def by_seed(models, studies):
    """Each of four seeds against the best of them."""
    for model in models:
        parts = [part for data in studies for part in ma.fit(data, model).record.fit(model).parts]
        found = [[p.log_likelihood, *(p.problem.search(seed).value for seed in (1, 2, 3))] for p in parts]
        values = np.concatenate(found, axis=1)
        gaps = (values.max(axis=0) - values).ravel()
        print(
            f"{model}: {(gaps > 0.01).sum()} of {len(gaps)} beaten by over 0.01, {(gaps > 0.5).sum()} by over 0.5, "
            f"at most by {gaps.max():.2f}",
            flush=True,
        )


def main():
    everything, washout = list(real_studies().values()), [ma.read(real_data("savings/washout_tidy.csv"))]
    rebounds = everything[:2]
    for name in ("single-state", "two-rate"):
        for preset in ("classic", None):
            shortcuts(name, everything, preset)
            report(name, everything, preset)
    for name in ("single-state-vp", "two-rate-vp"):
        report(name, washout, "classic")
    for name in ("gain-specific", "gain-specific-asymmetric"):
        report(name, rebounds)


if __name__ == "__main__":
    if sys.argv[1:] == ["nonlinear"]:
        by_seed(NONLINEAR.split(), [rebound(), rebound("pause_reaches.csv")])
    elif sys.argv[1:] == ["targets"]:
        by_seed(PER_TARGET.split(), [*map(real_studies(everything=True).get, WITH_TARGETS)])
    else:
        main()
