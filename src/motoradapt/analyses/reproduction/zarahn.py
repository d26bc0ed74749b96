"""Zarahn and colleagues 2008: savings as superposition, and what it cannot explain."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from motoradapt.analyses.reproduction.claims import Topic, numbers, statement
from motoradapt.analyses.reproduction.figures import Drawing, Panel
from motoradapt.analyses.reproduction.runs import SMITH
from motoradapt.analyses.savings.result import savings
from motoradapt.data.paradigms import PARADIGMS, ParadigmChoice
from motoradapt.inference.simulation.people import simulate
from motoradapt.theory import superpose

_TWO_RATE = {"a_fast": 0.59, "b_fast": 0.21, "a_slow": 0.992, "b_slow": 0.02}
_ONE_RATE = {"a": 0.99, "b": 0.15}
_META_LEARNER = _ONE_RATE | {"b[washout]": 0.3, "b[readaptation]": 0.45}
_PARADIGMS = ("counterperturbation", "washout")


def _rates(model: str, paradigm: ParadigmChoice, values: Mapping[str, float]) -> list[float]:
    return list(savings(simulate(model, paradigm, values), no_models=True).exposures["rate"])


def _gap(parts: pd.DataFrame) -> float:
    return float((parts["sum"] - parts["response"]).abs().max())


def superposition() -> Topic:
    split = {name: superpose("two-rate", name, _TWO_RATE).set_index("trial") for name in _PARADIGMS}
    panels = []
    for name, parts in split.items():
        curves = {str(k).removeprefix("from "): part for k, part in parts.filter(like="from ").items()}
        panels.append(Panel(name, {"output": parts["response"]} | curves, parts.assign(feedback="normal")))
    *before, washout, relearn = PARADIGMS["washout"].blocks
    endless = replace(PARADIGMS["washout"], blocks=[*before, replace(washout, trials=1000), relearn])
    single = np.array([_rates("single-state", name, _ONE_RATE) for name in _PARADIGMS])
    linear = max(map(_gap, split.values()))
    others = {"gain-specific": SMITH["gain-specific"], "single-state-vp": _META_LEARNER}
    gaps = [
        _gap(superpose(model, "counterperturbation", {k: v for k, v in values.items() if "washout" not in k}))
        for model, values in others.items()
    ]
    both = "Rate constants of the first and second exposure"
    return Topic(
        "Savings as superposition",
        "A two-rate model with a_fast 0.59, b_fast 0.21, a_slow 0.992 and b_slow 0.02, in Zarahn's two paradigms. "
        "A rate constant is that of an exponential with offset, fitted to an exposure's first 30 errors.",
        [
            Drawing(
                "superposition",
                "Figure 1, and the same for washout: the output is the sum of the responses to each phase alone.",
                panels,
            )
        ],
        [
            statement(
                "The two-rate output against the sum of its parts", "equal", linear < 1e-9, f"off by {linear:.0e}°"
            ),
            statement(
                "The same for a gain-specific and a varying-parameter model",
                "not equal",
                min(gaps) > 1,
                "off by {:.1f}° and {:.1f}°".format(*gaps),
            ),
            numbers(f"{both}, counterperturbation", _rates("two-rate", _PARADIGMS[0], _TWO_RATE), "", "-0.315, -0.805"),
            numbers(
                f"{both}, 40 washout trials",
                _rates("two-rate", "washout", _TWO_RATE),
                "equal",
                "-0.315, -0.522",
                "A time-invariant model gives no savings only once washout outlasts its slow mode. With these rates "
                "40 trials do not.",
            ),
            numbers(f"{both}, 1,000 washout trials", _rates("two-rate", endless, _TWO_RATE), expected="-0.315, -0.315"),
            statement(
                f"{both}, single-state, in both paradigms",
                "equal",
                np.ptp(single) < 1e-5,
                ", ".join(f"{rate:.3f}" for rate in single.flat),
            ),
        ],
    )


def protocol() -> Topic:
    people = simulate("single-state-vp", "washout", _META_LEARNER | {"sd_output": 3, "sd_state": 0.5}, 8)
    found = savings(people, preset="zarahn")
    models = found.fits.groupby("model", sort=False)
    rates = found.explained[found.explained["measure"] == "rate"].set_index("model")
    invariant, shares, aic = rates.loc["two-rate"], rates["share"], models["aic"].mean()
    speeds = invariant[["observed_first", "model_first", "model_second", "observed_second"]].astype(float)
    panels = []
    for number, own in found.curves.groupby("exposure"):
        means = {str(source): rows.set_index("trial")["mean"] for source, rows in own.groupby("source", sort=False)}
        dots = {"people": means.pop("observed")}
        panels.append(Panel(f"Simulated data, exposure {number}", means, y="change from baseline (°)", dots=dots))
    return Topic(
        "Zarahn's protocol, on simulated people",
        "The paper's data are not available. These eight people are simulated: their learning rate triples from the "
        "first exposure to the second. So this checks the method, and is no evidence about real learners. Our copy of "
        "the paper lacks its equations and table 1; the protocol is a reading of its prose.",
        [Drawing("zarahn-protocol", "After figure 3B, with simulated people.", panels)],
        [
            numbers("Free parameters of the four models", models["n_parameters"].mean(), "6, 8, 10, 16"),
            statement(
                "The two-rate fit's rate constants, against the simulated people's",
                "too fast, then too slow",
                speeds.iloc[1] < speeds.iloc[0] and speeds.iloc[2] > speeds.iloc[3],
                "{1:.2f}, {2:.2f} against {0:.2f}, {3:.2f}".format(*speeds),
            ),
            statement(
                "Share of the savings explained by single-state-vp, against two-rate",
                "more",
                shares["single-state-vp"] > shares["two-rate"],
                f"{shares['single-state-vp']:.2f} against {shares['two-rate']:z.2f}",
            ),
            statement(
                "Their mean AIC",
                "lower",
                aic["single-state-vp"] < aic["two-rate"],
                f"{aic['single-state-vp']:.0f} against {aic['two-rate']:.0f}",
            ),
        ],
    )
