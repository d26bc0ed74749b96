"""Chapter 2 of the thesis: savings, darkness, interference and unlearning, in three models."""

from dataclasses import replace

import numpy as np
import pandas as pd

from motoradapt.analyses.reproduction.claims import Topic, numbers, statement
from motoradapt.analyses.reproduction.figures import Drawing, Panel
from motoradapt.analyses.reproduction.runs import SMITH, phase_of, run, with_states
from motoradapt.data.paradigms import PARADIGMS, Block
from motoradapt.inference.simulation.effects import advantage, rise, time_constant
from motoradapt.inference.simulation.expected import expected_runs, side_by_side
from motoradapt.models.lookup import get_model

_ASYMMETRIC = {"a_up": 0.996, "b_up": 0.013, "a_down": 0.98, "b_down": 0.013}
_WASHOUTS = (0, 10, 25, 50, 75, 100, 150, 200, 300, 450, 600)
_SHOWN = 130


def _overlaid(title: str, phases: dict[str, "pd.Series[float]"]) -> Panel:
    return Panel(title, {label: curve.iloc[:_SHOWN] for label, curve in phases.items()}, x="trial of the phase")


def savings() -> Topic:
    *before, relearn = (plain := PARADIGMS["double-reversal"]).blocks
    washed = {
        n: replace(plain, blocks=[*before, *([Block(n, phase="washout")] if n else []), relearn]) for n in _WASHOUTS
    }
    schedules = side_by_side({str(n): paradigm for n, paradigm in washed.items()})
    runs = {model: expected_runs(get_model(model), schedules, values) for model, values in SMITH.items()}
    gains = {
        model: pd.Series({n: 100 * advantage(own[str(n)], "readaptation") for n in _WASHOUTS})
        for model, own in runs.items()
    }
    panels = [with_states(model, own["0"].set_index("trial")) for model, own in runs.items()]
    for model, own in runs.items():
        again = {
            "relearning": phase_of(own["0"], "readaptation"),
            "after washout": phase_of(own["300"], "readaptation"),
        }
        panels.append(_overlaid(model, {"learning": phase_of(own["0"], "adaptation")} | again))
    fading = Panel("Savings against washout", gains, x="washout trials", y="savings after 30 updates (%)")
    after = "§2.2 and §2.3: savings in % after 0, 50 and 300 washout trials"
    return Topic(
        "Savings in the double reversal",
        "400 trials of learning, unlearning until the output crosses zero, then relearning. Savings is how much larger "
        "the output is after 30 updates. The thesis gives no parameters for these figures, so here and in the next two "
        "sections they are those of Smith, Ghazizadeh and Shadmehr 2006.",
        [
            Drawing("double-reversal", "Figures 2.4, 2.6 and 2.10. Washout is 300 trials.", panels, 3),
            Drawing("savings-fading", "Figure 2.10: washout erases the savings.", [fading], 1),
        ],
        [
            statement(
                "§2.2: savings in the single-state model",
                "none",
                gains["single-state"].max() < 0.1,
                f"at most {gains['single-state'].max():z.2f}%",
            ),
            numbers(f"{after}, gain-specific", gains["gain-specific"][[0, 50, 300]], expected="48, 28, 2"),
            numbers(f"{after}, two-rate", gains["two-rate"][[0, 50, 300]], expected="49.5, 36, 6.5"),
            statement(
                "§2.3: in both, savings against the number of washout trials",
                "falls throughout",
                all(gains[model].is_monotonic_decreasing for model in ("gain-specific", "two-rate")),
                f"to {gains['gain-specific'].iloc[-1]:.1f}% and {gains['two-rate'].iloc[-1]:.1f}%",
            ),
        ],
    )


def darkness() -> Topic:
    models = {"gain-specific": SMITH["gain-specific"], "gain-specific-asymmetric": _ASYMMETRIC} | SMITH
    runs = {m: [run(m, "double-reversal-dark", values, sign) for sign in (1, -1)] for m, values in models.items()}
    jumps = {model: np.array([rise(found, "dark") for found in pair]) for model, pair in runs.items()}
    del runs["single-state"]
    titles = {1: "gain up", -1: "gain down"}
    panels = [
        with_states(f"{m}, {t}".replace("gain-specific-a", "a"), pair[i])
        for i, t in enumerate(titles.values())
        for m, pair in runs.items()
    ]
    flat = np.abs([jumps["single-state"], jumps["gain-specific"]]).max()
    return Topic(
        "Darkness",
        "The same, with 300 trials in the dark before relearning. In the asymmetric model the upward process keeps "
        "0.996 of itself and the downward one 0.98.",
        [Drawing("darkness", "Figures 2.8, 2.9 and 2.11. Darkness is shaded.", panels, 3)],
        [
            statement(
                "§2.2: the jump in the single-state and gain-specific models", "none", flat < 1e-9, f"{flat:.3f}"
            ),
            statement(
                "§2.2: the asymmetric model's jump, after training up and down",
                "up both times",
                (jumps["gain-specific-asymmetric"] > 0.01).all(),
                "{:.3f}, {:.3f}".format(*jumps["gain-specific-asymmetric"]),
            ),
            numbers("§2.3: the two-rate model's jump, toward what was trained", jumps["two-rate"], "", "0.236, -0.236"),
        ],
    )


def interference_and_unlearning() -> Topic:
    opposite, back, down = (
        {model: run(model, paradigm, values) for model, values in SMITH.items()}
        for paradigm in ("anterograde-interference", "de-adaptation", "down-scaling")
    )
    panels = [
        _overlaid(model, {"first field": phase_of(found, "adaptation"), "opposite": -phase_of(found, "opposite")})
        for model, found in opposite.items()
    ]
    constants = {}
    for model in SMITH:
        phases = [(back[model], "adaptation"), (back[model], "washout"), (down[model], "down-scaling")]
        constants[model] = [time_constant(*phase) for phase in phases]
        curves = (phase_of(*phase) for phase in phases)
        covered = [(curve - curve.iloc[0]) / (curve.iloc[-1] - curve.iloc[0]) for curve in curves]
        labelled = dict(zip(("learning", "de-adapting", "scaling down"), covered, strict=True))
        panels.append(replace(_overlaid(model, labelled), y="share of the change"))
    change = {model: 100 * advantage(found, "opposite") for model, found in opposite.items()}
    learned = "§2.5: output after 30 updates of the opposite field, against the first,"
    times = "§2.5: time constants of learning, de-adapting and scaling down,"
    return Topic(
        "Interference, de-adaptation and down-scaling",
        "The opposite field is timed from zero output. Time constants are those of an exponential with offset, fitted "
        "to 130 trials.",
        [Drawing("interference", "Figures 2.20 (top) and 2.21 (bottom).", panels, 3)],
        [
            statement(
                f"{learned} single-state", "same", abs(change["single-state"]) < 2, f"{change['single-state']:.1f}%"
            ),
            statement(
                f"{learned} gain-specific", "faster", change["gain-specific"] > 5, f"{change['gain-specific']:.1f}%"
            ),
            statement(f"{learned} two-rate", "slower", change["two-rate"] < -5, f"{change['two-rate']:.1f}%"),
            statement(
                f"{times} single-state",
                "equal",
                np.ptp(constants["single-state"]) < 1e-3,
                "{:.1f}, {:.1f}, {:.1f}".format(*constants["single-state"]),
            ),
            numbers(f"{times} gain-specific", constants["gain-specific"], expected="43, 27, 33"),
            numbers(f"{times} two-rate", constants["two-rate"], expected="23, 16, 13"),
        ],
    )
