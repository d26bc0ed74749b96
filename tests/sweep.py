"""Odd but ordinary studies, fitted with pairs of options, and what must hold for each of them."""

import traceback
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import motoradapt as ma
from motoradapt.models.builtin import MODELS
from motoradapt.models.keys import Key

OPTIONS = {
    "ls": {"method": "ls"},
    "pool": {"pool": True},
    "share": {"share": "RATE"},
    "group-mean": {"group_mean": True},
    "contrast": {"contrast": "group"},
    "profile": {"intervals": "profile", "replicates": 19},
    "bootstrap": {"intervals": "bootstrap", "replicates": 19},
    "vary": {"vary": "RATE=phase"},
    "student": {"noise": "student"},
    "correlated": {"noise": "correlated"},
    "trials": {"trials": "5-96"},
    "cycle": {"cycle": 4},
    "baseline": {"baseline": "1-12"},
    "holdout": {"holdout": 0.25},
    "cross-validate": {"cross_validate": True},
    "likelihood-ratio": {"likelihood_ratio": True, "replicates": 19},
    "classic": {"preset": "classic"},
    "fix": {"fix": "bias=0"},
    "scale": {"free": "scale"},
    "keep": {"outliers": "keep"},
    "unordered": {"unordered": True},
}
"""RATE stands for the first model's first learning rate."""
STUDIES = (
    *("plain", "one person", "unequal lengths", "different designs", "cycles", "sessions", "radians", "non-aimers"),
    *("counterbalanced", "opposite sign", "missing responses", "errors"),
)
ALL_MODELS = tuple(name for name, model in MODELS.items() if not model.simulation)
MOVEMENTS = ("perturbation", "clamp_error", "response", "error", "aim")
REPORTED = 0.2
"""The share of the cases that are saved with their report."""
MOST_MOVED = 0.01
"""Of a rate that the data determine. The searches stop at a tolerance, and a population is integrated by sampling."""


@dataclass(frozen=True)
class Case:
    options: tuple[str, str]
    study: str
    model: str
    factor: float
    """By which the data are multiplied for a second fit."""
    report: bool
    seed: int

    @property
    def models(self) -> list[str]:
        """With a rival, so that there is something to compare."""
        rival = "two-rate" if self.model == "single-state" else "single-state"
        return [self.model, "independence" if self.study == "non-aimers" else rival]

    def keywords(self, is_flipped: bool) -> dict[str, object]:
        declared = MODELS[self.model].parameters_for({"target": (0.0,)})
        rate = next((name for name, p in declared.items() if p.spacing == "log" and p.bounds == (0, 1)), "b")
        rate = str(_mirrored(Key(rate))) if is_flipped else rate
        chosen = OPTIONS[self.options[0]] | OPTIONS[self.options[1]]
        return {name: v.replace("RATE", rate) if isinstance(v, str) else v for name, v in chosen.items()}


class Outcome(NamedTuple):
    refusal: str = ""
    fault: str = ""


def cases(seed: int) -> Iterator[Case]:
    """Every pair of options once, in a random order, with the studies and the models dealt out evenly."""
    random = np.random.default_rng(seed)
    pairs = [(a, b) for a, b in combinations(OPTIONS, 2) if OPTIONS[a].keys() & OPTIONS[b].keys() <= {"replicates"}]
    dealt = []
    for choices in (pairs, STUDIES, ALL_MODELS, (-1.0, 0.01, -1.0, 10.0)):
        rounds = [random.permutation(len(choices)) for _ in range(len(pairs) // len(choices) + 1)]
        dealt.append([choices[i] for i in np.concatenate(rounds)[: len(pairs)]])
    for options, study, model, factor in zip(*dealt, strict=True):
        model = "competition" if study == "non-aimers" else model
        yield Case(options, study, model, factor, bool(random.random() < REPORTED), int(random.integers(10**6)))


def _schedule(case: Case, is_other: bool) -> pd.DataFrame:
    """Every block is a whole number of cycles of 4."""
    lengths, size = ([16, 40, 8, 24], 45) if is_other else ([16, 56, 8, 24], 30)
    trials = pd.DataFrame(
        {
            "perturbation": np.repeat([0, size, -size, 0], lengths),
            "feedback": np.repeat(["normal", "normal", "normal", "none" if is_other else "clamp"], lengths),
            "phase": np.repeat(["first", "first", "second", "second"], lengths),
        }
    )
    row, model = trials.index.to_numpy(), MODELS[case.model]
    if is_other or "target" in model.in_degrees:
        trials["target"] = row // 4 % 3 * 45
    for column in {"hand", "context"} & set(model.sizing_columns):
        trials[column] = np.where(row // 8 % 2, "left", "right")
    if case.model == "dual-error":
        trials["hit"] = row // 12 % 2
    return trials.assign(break_before=(row == 40) & (is_other or case.study == "sessions"))


def _truth(case: Case, random: np.random.Generator) -> tuple[str, dict[str, object]]:
    """Two-rate learners, unless aims are reported or a model asks how far learning spreads."""
    if case.study == "non-aimers":
        return "competition", {"b_explicit": random.uniform(0.15, 0.4, 4), "sd_aim": 2}
    rates = {"a_fast": 0.7, "b_fast": random.uniform(0.2, 0.4, 4), "a_slow": 0.99, "b_slow": 0.06}
    if "target" in MODELS[case.model].in_degrees:
        return "two-rate-generalization", rates | {"width_fast": 50, "width_slow": 50}
    return "two-rate", rates


def study_of(case: Case) -> pd.DataFrame:
    """As a lab would keep it."""
    random, groups = np.random.default_rng(case.seed), []
    for group in ("young", "old"):
        model, rates = _truth(case, random)
        values = rates | {"bias": random.normal(0, 1, 4), "sd_state": 0.3, "sd_output": 2, "break_length": 5}
        trials = _schedule(case, case.study == "different designs" and group == "old")
        mirrored, seed = case.study == "counterbalanced", int(random.integers(10**6))
        own = ma.simulate(model, trials, values, 4, seed, counterbalance=mirrored).table
        groups.append(own.assign(participant=group + own["participant"], group=group))
    table = pd.concat(groups, ignore_index=True).drop(columns=["simulated", "clamp_error"])
    person, trial = pd.factorize(table["participant"])[0], table["trial"]
    match case.study:
        case "one person":
            return table[person == 0].drop(columns=["participant", "group"])
        case "unequal lengths":
            return table[trial <= 104 - 4 * person]
        case "cycles":
            return table.rename(columns={"trial": "cycle"})
        case "sessions":
            return table.drop(columns="break_before").assign(session=1 + (trial > 40), trial=trial - 40 * (trial > 40))
        case "radians":
            return multiplied(table, np.pi / 180)
        case "non-aimers":
            return table.assign(aim=table["aim"].where(person % 4 > 0, 0.0))
        case "opposite sign":
            return table.assign(perturbation=-table["perturbation"]).rename(columns={"perturbation": "rotation"})
        case "missing responses":
            return table.assign(response=table["response"].mask(random.random(len(table)) < 0.15))
        case "errors":
            return table.assign(error=table["perturbation"] - table["response"]).drop(columns="response")
    return table


def multiplied(table: pd.DataFrame, factor: float) -> pd.DataFrame:
    return table.assign(**{name: table[name] * factor for name in (*MOVEMENTS, "rotation") if name in table})


def run(case: Case, folder: Path) -> Outcome:
    """Only a fit may be refused. Any other exception or warning is a fault."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            result = _fitted(case, 1.0, folder / "study.csv")
            _check_uses(case, result, folder)
            if case.factor < 0 or "perturbation" not in MODELS[case.model].in_degrees:
                _check_rates(case, result, _fitted(case, case.factor, folder / "multiplied.csv"))
        except _Refused as refusal:
            return Outcome(refusal=str(refusal))
        except Exception:
            return Outcome(fault=traceback.format_exc())
    return Outcome()


class _Refused(Exception):
    pass


def _fitted(case: Case, factor: float, path: Path) -> ma.Result:
    multiplied(study_of(case), factor).to_csv(path, index=False)
    try:
        return ma.fit(path, case.models, jobs=1, **case.keywords(factor < 0))
    except ma.InputError as refusal:
        raise _Refused(refusal) from None


def _check_uses(case: Case, result: ma.Result, folder: Path) -> None:
    loaded = ma.load(result.save(folder / "results", report=case.report))
    fitted = result.trials.dropna(subset="expected")
    for each in (result, loaded):
        assert repr(each) and each._repr_html_()
        np.testing.assert_allclose(each.predict()["expected"], fitted["expected"], atol=1e-6)
        found = each.predict(folder / "study.csv")
        expected = _of_each_person(fitted, found) if "group-mean" in case.options else fitted["expected"]
        np.testing.assert_allclose(found["expected"], expected, atol=1e-6)
        assert each.simulate(folder / "study.csv").table["response"].notna().any()


def _of_each_person(means: pd.DataFrame, people: pd.DataFrame) -> pd.Series:
    """Their group's curve, turned their way."""
    keys = [name for name in ("model", "group", "trial") if name in means]
    joined = people[[*keys, "participant", "perturbation"]].merge(means, "left", keys, suffixes=("_own", ""))
    agreement = (joined["perturbation_own"] * joined["perturbation"]).groupby(joined["participant_own"])
    return joined["expected"] * np.sign(agreement.transform("sum"))


def _check_rates(case: Case, result: ma.Result, other: ma.Result) -> None:
    for label in case.models:
        first, second = (each.record.fit(label) for each in (result, other))
        assert first.failures.keys() == second.failures.keys(), f"other people are fitted by {label}"
        for key in (key for key in first.learning if first.declared[key].unit == "none"):
            mirrored = _mirrored(key) if case.factor < 0 else key
            was, now = first.values[key], second.values[mirrored]
            is_moved = np.abs(now - was) > MOST_MOVED * np.maximum(1, np.abs(was))
            is_moved &= ~(first.undetermined[key] & second.undetermined[mirrored])
            assert not is_moved.any(), f"{key} of {label} moves from {was[is_moved]} to {now[is_moved]}"


def _mirrored(key: Key) -> Key:
    """The rates of the upward process are those of the downward one when the data are flipped."""
    stem, _, direction = key.name.rpartition("_")
    opposite = {"up": "down", "down": "up"}.get(direction)
    return replace(key, name=f"{stem}_{opposite}") if opposite else key
