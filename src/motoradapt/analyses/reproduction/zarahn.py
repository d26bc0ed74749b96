"""Zarahn and colleagues 2008: savings as superposition, and what it cannot explain."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd
import scipy

from motoradapt.analyses.fit.api import fit
from motoradapt.analyses.reproduction.claims import Claim, Heading, Topic, Verdict
from motoradapt.analyses.reproduction.figures import Drawing, Panel
from motoradapt.analyses.reproduction.runs import resized
from motoradapt.analyses.savings.result import savings
from motoradapt.data.paradigms import ParadigmChoice
from motoradapt.data.reading.data import Data
from motoradapt.inference.simulation.people import simulate
from motoradapt.theory import superpose

_TWO_RATE = {"a_fast": 0.59, "b_fast": 0.21, "a_slow": 0.992, "b_slow": 0.02}
_ONE_RATE = {"a": 0.99, "b": 0.15}
_NOISE = {"sd_output": 3, "sd_state": 0.5}
_PEOPLE = {"counterperturbation": 6, "washout": 8}
_ROTATIONS = np.array([30, 45])


def _meta_learner(paradigm: str) -> dict[str, float]:
    """Near the paper's means: rate constants of −0.17 and −0.64, and an output of −6° after counterperturbation."""
    return _ONE_RATE | {f"b[{paradigm}]": 0.11, "b[readaptation]": 0.45}


def _exposures(model: str, paradigm: ParadigmChoice, values: Mapping[str, float]) -> pd.DataFrame:
    return savings(simulate(model, paradigm, values), no_models=True).exposures


def _gap(parts: pd.DataFrame) -> float:
    return float((parts["sum"] - parts["response"]).abs().max())


def superposition() -> Topic:
    yield Heading(
        "Zarahn: savings as superposition",
        "Noise-free models in the paper's two paradigms. Two-rate has a_fast 0.59, b_fast 0.21, a_slow 0.992 and "
        "b_slow 0.02. Rate constants and amplitudes are of an exponential with offset, fitted to 30 errors.",
    )
    split = {name: superpose("two-rate", name, _TWO_RATE).set_index("trial") for name in _PEOPLE}
    panels = []
    for name, parts in split.items():
        curves = {str(k).removeprefix("from "): part for k, part in parts.filter(like="from ").items()}
        panels.append(Panel(name, {"output": parts["response"]} | curves, parts.assign(feedback="normal")))
    caption = "Figure 1, and the same for washout: the output is the sum of the responses to each phase alone."
    yield Drawing("superposition", caption, panels)
    linear = max(map(_gap, split.values()))
    yield Claim(
        "Degrees between the output and the sum of its parts, two-rate", round(linear, 9), "none", linear < 1e-9
    )
    varying = _gap(superpose("single-state-vp", "washout", _meta_learner("washout")))
    yield Claim("The same, with rates that vary by phase", varying, "not equal", varying > 1)
    models = {"two-rate": _TWO_RATE, "single-state": _ONE_RATE, "saturating": {}}
    two, one, capped = (pd.concat(_exposures(m, name, values) for name in _PEOPLE) for m, values in models.items())
    rates = two["rate"].tolist()
    text = "Rate constants of the first and second exposure, two-rate, counterperturbation"
    yield Claim(text, rates[:2], "savings", rates[1] < rates[0], expected="-0.315, -0.805")
    washed = _exposures("two-rate", resized("washout", "washout", 1000), _TWO_RATE)["rate"]
    text = "The same after a complete washout, of 1,000 trials"
    yield Claim(text, washed, "no savings", np.ptp(washed) < 1e-4, expected="-0.315, -0.315")
    note = (
        "The paper rules out savings after washout where the first response has 'decayed essentially to nil'. That "
        "is a caveat and no error: at these rates, which are not its participants', 40 trials leave some."
    )
    yield Claim("Two-rate's rate constants after 40 washout trials", rates[2:], expected="-0.315, -0.522", note=note)
    yield Claim("Those of single-state, in both paradigms", one["rate"], expected="-0.174, -0.174, -0.174, -0.174")
    shares, less = (own["amplitude"][own["exposure"] == 1] / _ROTATIONS for own in (two, capped))
    text = "Proportionality: the first amplitude over the rotation, at 30° and 45°, two-rate"
    yield Claim(text, shares, "equal", np.ptp(shares) < 1e-4, expected="0.421, 0.421")
    yield Claim("The same, saturating at 0.8° a trial", less, "different", np.ptp(less) > 0.05, expected="0.889, 0.593")


def _aic_gap(people: Data, first: str, second: str, trials: str | None = None) -> float:
    aic = fit(people, [first, second], preset="zarahn", trials=trials).fits.groupby("model")["aic"].mean()
    return float(aic[first] - aic[second])


def protocol() -> Topic:
    yield Heading(
        "Zarahn: the protocol, on simulated people",
        "The paper's data are not available. We simulate 6 people in counterperturbation and 8 in washout, and pairs "
        "of numbers are in that order. They have one state, whose rate triples in readaptation. They show the method, "
        "and are no evidence about real learners. Where the paper reasons about two-rate people, 6 more test that. "
        "Output noise is 3° and state noise 0.5°. Our copy lacks the equations, so we follow its prose.",
    )
    people = [simulate("single-state-vp", name, _meta_learner(name) | _NOISE, n) for name, n in _PEOPLE.items()]
    results = [savings(own, preset="zarahn") for own in people]
    panels = []
    for name, found in zip(_PEOPLE, results, strict=True):
        for number, own in found.curves.groupby("exposure"):
            means = {str(source): rows.set_index("trial")["mean"] for source, rows in own.groupby("source", sort=False)}
            dots = {"simulated": means.pop("observed")}
            panels.append(Panel(f"{name}, exposure {number}", means, y="change from baseline (°)", dots=dots))
    yield Drawing("zarahn-protocol", "After figures 3A (top) and 3B: mean fits to simulated people.", panels)
    last = results[0].exposures["first_trial"].max() + 29
    claim = Claim("The last trial fitted in counterperturbation", last, "160", expected="158")
    yield claim.but(
        Verdict.SLIGHT, "The paper fits 30 trials into readaptation, which is trial 158, and also says 160."
    )
    p = 2 * scipy.special.stdtr([5, 7], -2.10)
    text = "The two-tailed P of t = −2.10, with 5 and with 7 degrees of freedom"
    claim = Claim(text, p, "t(5), P = 0.07", round(p[0], 2) == 0.07, expected="0.090, 0.074")
    yield claim.but(Verdict.WRONG, "'t(5) = −2.10' is for the eight people of washout, so it is t(7). Its P is right.")
    two_rates = simulate("two-rate", "counterperturbation", _TWO_RATE | _NOISE, 6)
    gap = _aic_gap(two_rates, "two-rate-vp", "two-rate")
    yield Claim("Two-rate people, counterperturbation: AIC of two-rate-vp less two-rate", gap, "above 0", gap > 0)
    gap, *gaps = (_aic_gap(own, "single-state", "two-rate", trials="31-120") for own in (two_rates, *people))
    yield Claim("Two-rate people, first adaptation: AIC of one rate less two", gap, "two rates show", gap > 0)
    sizes, printed = results[0].fits.groupby("model", sort=False)["n_parameters"].mean(), "6, 8, 10, 16"
    yield Claim("Free parameters of the four models", sizes, printed, expected=printed, standing=Verdict.BUILT_IN)
    of_data = partial(Claim, standing=Verdict.OF_DATA)
    amplitudes = [own.exposures.query("source == 'observed' and exposure == 1")["amplitude"].mean() for own in results]
    yield of_data("The first amplitude over rotation", amplitudes / _ROTATIONS, "0.922, 0.916")
    yield of_data("First adaptation: AIC of one rate less two", gaps, "-3.70, -1.58")
    aic = np.array([own.fits.groupby("model")["aic"].mean()[["two-rate-vp", "two-rate"]] for own in results])
    yield of_data("All phases: AIC of two-rate-vp less two-rate", aic[:, 0] - aic[:, 1], "below 0, not significantly")
    rates = pd.concat(own.explained.query("measure == 'rate'") for own in results).set_index("model")
    for model, printed in (("two-rate", "mediocre, very poor"), ("two-rate-vp", "more")):
        yield of_data(f"The share of the savings that {model} explains", rates["share"].loc[[model]], printed)
    washed = rates.loc[["two-rate"]].iloc[1]
    speeds = [washed[f"model_{when}"] / washed[f"observed_{when}"] for when in ("first", "second")]
    yield of_data("Washout: two-rate's two rate constants over the people's", speeds, "too fast, then too slow")
