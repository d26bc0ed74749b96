"""Is the default right for untidy people? `PYTHONPATH=tests python -m benchmarks.defaults [STUDY]...`"""

import sys
from unittest.mock import patch

import numpy as np
import pandas as pd
from people import KINDS, RATES, simulate_people

import motoradapt as ma
from benchmarks.common import real_studies, seconds
from motoradapt.inference.statistics.contrasts import contrast

SETTINGS = {"default": {}, "classic": {"preset": "classic"}, "student": {"noise": "student"}}
DIFFERENCES = {
    "unseen noise": {"unseen": 6},
    "lapses": {"lapses": 0.03},
    "breaks": {"break_length": 15},
    "offsets": {"offsets": 4},
}


def _fit(table, **options):
    return ma.fit(table, "two-rate", jobs=1, **options)


def _as_rates(values):
    return values[list(RATES)].assign(a_fast=1 - values["a_fast"], a_slow=1 - values["a_slow"])


def accuracy(people=600):
    print("Median estimate over truth, and RMS error, of 1 - a_fast, b_fast, 1 - a_slow and b_slow")
    for seed, (kind, untidiness) in enumerate(KINDS.items()):
        table, truth = simulate_people(people, seed, **untidiness)
        for label, options in SETTINGS.items():
            taken, result = seconds(lambda table=table, options=options: _fit(table, **options))
            found, true = _as_rates(result.fits), _as_rates(truth)
            ratio, error = (found / true).median().round(3).tolist(), np.sqrt(((found - true) ** 2).mean())
            print(f"{kind}, {label}: {ratio}, {error.round(4).tolist()}, {taken / people * 1e3:.1f} ms", flush=True)


def breaks(people=600, size=20):
    """What mends slow forgetting where there are breaks, whatever their true length?"""
    print("Median estimate of 1 - a_slow over truth, with everything together (and the ratio of the means)")
    for length in (4, 15, 60):
        table, truth = simulate_people(people, 6, **KINDS["all together"] | {"break_length": length})
        studies = [own for _, own in table.groupby(pd.factorize(table["participant"])[0] // size)]
        ways = {
            "default": {},
            "at most 40": {"bounds": {"break_length": (0, 40)}},
            "at most 150": {"bounds": {"break_length": (0, 150)}},
            "known": {"fix": {"break_length": length}},
            "shared": {"share": "break_length"},
            "pooled": {"pool": True},
        }
        for label, options in ways.items():
            found = 1 - pd.concat(_fit(study, **options).fits for study in studies)["a_slow"].to_numpy()
            true = 1 - truth["a_slow"]
            print(f"{length}, {label}: {np.median(found / true):.2f} ({found.mean() / true.mean():.2f})", flush=True)


def _covered(kind, table, truth, **options):
    # Each interval is found on its own, and the rates' take a third of the time.
    with patch("motoradapt.inference.statistics.intervals.has_interval", lambda fit, key: key.name in RATES):
        result = _fit(table, intervals="profile", **options)
    shares = {}
    for name in RATES:
        own = result.intervals[result.intervals["parameter"] == name].reset_index()
        shares[name] = round(100 * truth[name].between(own["lower"], own["upper"]).mean(), 1)
    print(f"{kind}: {pd.Series(shares).to_dict()}", flush=True)
    return result


def coverage(people=300):
    for seed, (kind, untidiness) in enumerate(KINDS.items(), 10):
        _covered(kind, *simulate_people(people, seed, **untidiness))


def other_coverage(people=300):
    """Least squares, Student's t, and the bands around the expected curve."""
    table, truth = simulate_people(people, 20)
    still = simulate_people(people, 20, sd_state=0, sd_output=0)[0]["response"]
    for method in ("ls", "ml"):
        trials = _covered(method, table, truth, method=method).trials
        print(f"  its bands: {still.between(trials['expected_lower'], trials['expected_upper']).mean():.1%}")
    _covered("student, with lapses", *simulate_people(people // 2, 21, lapses=0.03), noise="student")


def groups(studies=300, size=12):
    """Each study has new people in both groups, and the same plain groups serve every kind of difference."""
    random = np.random.default_rng(0)
    for label in ("default", "classic"):
        plain = _fit(simulate_people(studies * size, 30)[0], **SETTINGS[label]).fits
        for seed, (kind, untidiness) in enumerate(DIFFERENCES.items(), 31):
            other = _fit(simulate_people(studies * size, seed, **untidiness)[0], **SETTINGS[label]).fits
            shares = {}
            for name in RATES:
                pairs = zip(*(fits[name].to_numpy().reshape(studies, size) for fits in (plain, other)), strict=True)
                shares[name] = np.mean([contrast(*pair, False, random)["p"] <= 0.05 for pair in pairs])
            print(f"{kind}, {label}: {(100 * pd.Series(shares)).round(1).to_dict()}", flush=True)


def least_squares_verdict(studies=100, size=20):
    verdicts = []
    for seed in range(studies):
        values = {"a": 0.98, "b": np.random.default_rng(seed).uniform(0.05, 0.3, size), "sd_state": 1.5, "sd_output": 4}
        result = ma.fit(ma.simulate("single-state", "rebound", values, size, seed), method="ls", jobs=1)
        verdicts.append([result.record.best == "two-rate", result.comparison["delta_aic"][1] == 0])
    ours, naive = np.mean(verdicts, axis=0)
    print(f"Single-state learners get a verdict for two rates in {ours:.0%}; by least squares' own AIC, {naive:.0%}")


def real():
    print("Cross-validated log-likelihood a person above classic's, and median b_fast")
    for name, data in real_studies().items():
        fits = {label: _fit(data, cross_validate=True, **options).fits for label, options in SETTINGS.items()}
        scores = pd.DataFrame({label: each["cv_log_likelihood"] for label, each in fits.items()}).dropna()
        gains = scores[["default", "student"]].sub(scores["classic"], axis=0)
        print(
            f"{name} ({len(scores)} of {len(fits['default'])}): classic {scores['classic'].mean():.1f}; "
            f"mean {gains.mean().round(1).to_dict()}, median {gains.median().round(1).to_dict()}; "
            f"b_fast { {label: round(float(each['b_fast'].median()), 3) for label, each in fits.items()} }",
            flush=True,
        )


STUDIES = {
    study.__name__: study for study in (accuracy, breaks, coverage, other_coverage, groups, least_squares_verdict, real)
}

if __name__ == "__main__":
    for name in sys.argv[1:] or STUDIES:
        STUDIES[name]()
