"""Chapter 2 of the thesis: savings, darkness, interference and unlearning, in three models."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from motoradapt.analyses.reproduction.claims import Claim, Heading, Topic
from motoradapt.analyses.reproduction.figures import Drawing, Panel
from motoradapt.analyses.reproduction.runs import ASYMMETRIC, SMITH, THESIS_FIT, resized, run, with_states
from motoradapt.inference.simulation.effects import THRESHOLD, advantage, phase_of, rise, time_constant
from motoradapt.inference.simulation.expected import expected_runs, side_by_side
from motoradapt.models.lookup import get_model

_PAUSES = (0, 10, 25, 50, 75, 100, 150, 200, 300, 450, 600)
_SHOWN = 130
_NONE = 100 * THRESHOLD
_Y_LABEL = "advantage (%)"


def _overlaid(title: str, phases: Mapping[str, "pd.Series[float]"], y: str = "output") -> Panel:
    return Panel(title, {label: curve.iloc[:_SHOWN] for label, curve in phases.items()}, x="trial of the phase", y=y)


def _advantages(paradigm: str, varied: str, lengths: Sequence[int], tested: str) -> dict[str, "pd.Series[float]"]:
    """Each model's advantage in the `tested` phase, in percent, against the length of the `varied` one."""
    schedules = side_by_side({str(n): resized(paradigm, varied, n) for n in lengths})
    runs = {model: expected_runs(get_model(model), schedules, values) for model, values in SMITH.items()}
    return {model: pd.Series({n: 100 * advantage(runs[model][str(n)], tested) for n in lengths}) for model in runs}


def savings() -> Topic:
    yield Heading(
        "Savings in the double reversal",
        "400 trials of learning, unlearning until the output crosses zero, then relearning. The advantage is how "
        f"much larger the output is after 30 updates than it was at first. Under {_NONE:g}% counts as none. The thesis "
        "gives no rates for figures 2.4 to 2.21, so we use those of Smith, Ghazizadeh and Shadmehr 2006.",
    )
    runs = {model: run(model, "double-reversal", values) for model, values in SMITH.items()}
    panels = [with_states(model, found) for model, found in runs.items()]
    for model, found in runs.items():
        washed = phase_of(run(model, "double-reversal-zero-error", SMITH[model]), "readaptation")
        phases = {"learning": phase_of(found, "adaptation"), "relearning": phase_of(found, "readaptation")}
        panels.append(_overlaid(model, phases | {"after washout": washed}))
    yield Drawing("double-reversal", "Figures 2.4, 2.6 and 2.10. Washout is 300 trials.", panels, 3)
    gains = _advantages("double-reversal-zero-error", "washout", _PAUSES, "readaptation")
    fading = Panel("Savings against washout", gains, x="washout trials", y=_Y_LABEL)
    yield Drawing("savings-fading", "Figure 2.10: washout erases the savings.", [fading], 1)
    largest = gains["single-state"].abs().max()
    yield Claim("§2.2: the single-state model's largest difference, in %", largest, "no savings", largest < _NONE)
    for model, expected in (("gain-specific", "48, 28, 2"), ("two-rate", "49.5, 36, 6.5")):
        fades = gains[model].is_monotonic_decreasing and gains[model].iloc[0] > _NONE > gains[model].iloc[-1]
        text = f"§2.3: the advantage in % after 0, 50 and 300 washout trials, {model}"
        yield Claim(text, gains[model][[0, 50, 300]], "savings, which washout erases", fades, expected=expected)


def darkness() -> Topic:
    yield Heading(
        "Darkness",
        "The same, with 300 trials in the dark before relearning. In the asymmetric model the upward process keeps "
        "0.996 of itself and the downward one 0.98. Kojima's monkeys jumped only after gain up, so, as the thesis "
        "says, none of these models explains both conditions.",
    )
    models = {
        model: SMITH.get(model, ASYMMETRIC) for model in ("gain-specific", "gain-specific-asymmetric", "two-rate")
    }
    runs = {m: [run(m, "double-reversal-dark", values, sign) for sign in (1, -1)] for m, values in models.items()}
    panels = [
        with_states(f"{name}, {trained}", pair[i])
        for i, trained in enumerate(("gain up", "gain down"))
        for name, pair in zip(("gain-specific", "asymmetric", "two-rate"), runs.values(), strict=True)
    ]
    yield Drawing("darkness", "Figures 2.8, 2.9 and 2.11. Darkness is shaded.", panels, 3)
    flat, up, both = (np.array([rise(found, "dark") for found in pair]) for pair in runs.values())
    yield Claim("§2.2: the jump after training up and down, gain-specific", flat, "none", np.allclose(flat, 0))
    yield Claim("§2.2: the same, asymmetric", up, "up both times", min(up) > THRESHOLD)
    yield Claim("§2.3: the same, two-rate", both, "as trained", both[0] > 0 > both[1], expected="0.236, -0.236")
    gains = _advantages("double-reversal-dark", "dark", _PAUSES, "readaptation")
    fading = Panel("Savings against darkness", gains, x="dark trials", y=_Y_LABEL)
    yield Drawing("darkness-savings", "Section 2.2. The two-rate model's advantage includes its jump.", [fading], 1)
    brief, long = left = gains["gain-specific"][[50, 300]]
    text = "§2.2: the advantage in % after 50 and 300 dark trials, gain-specific"
    yield Claim(text, left, "savings, depending on the duration", brief > _NONE > long, expected="27.5, 2.1")


def interference() -> Topic:
    yield Heading(
        "Anterograde interference",
        "One field is learned and then its opposite, which is timed from zero output and drawn upside down. We read "
        "the thesis's 'interference trials' as those of the first field.",
    )
    panels = []
    for model, values in SMITH.items():
        found = run(model, "anterograde-interference", values)
        fields = {"first field": phase_of(found, "adaptation"), "opposite": -phase_of(found, "opposite")}
        panels.append(_overlaid(model, fields))
    gains = _advantages("anterograde-interference", "adaptation", (40, 60, 100, 150, 200, 300, 400), "opposite")
    panels.append(Panel("Against the length of training", gains, x="trials of the first field", y=_Y_LABEL))
    yield Drawing("interference", "Figure 2.20. In the first three panels the first field lasts 400 trials.", panels)
    same, faster, slower = (own[400] for own in gains.values())
    text = "§2.5: the advantage in % in the opposite field,"
    yield Claim(f"{text} single-state", same, "none", abs(same) < _NONE)
    yield Claim(f"{text} gain-specific", faster, "faster", faster > _NONE, expected="49")
    yield Claim(f"{text} two-rate", slower, "slower", slower < -_NONE, expected="-49.5")
    text, grows = "Figure 2.20: two-rate, after 40, 100 and 400 trials", gains["two-rate"].is_monotonic_decreasing
    yield Claim(
        text, gains["two-rate"][[40, 100, 400]], "the longer, the slower", grows, expected="-11.8, -26.4, -49.5"
    )


def _unlearned(model: str, values: Mapping[str, float], trained: int = 130) -> dict[str, "pd.Series[float]"]:
    """Learning, and the two ways back after this many trials of it."""
    back, down = (run(model, resized(p, "adaptation", trained), values) for p in ("de-adaptation", "down-scaling"))
    later = {"de-adapting": phase_of(back, "washout"), "scaling down": phase_of(down, "down-scaling")}
    return {"learning": phase_of(back, "adaptation").iloc[:_SHOWN]} | later


def unlearning() -> Topic:
    yield Heading(
        "De-adaptation and down-scaling",
        "After 130 trials the field is removed, or scaled to 0.3. Time constants are those of an exponential with "
        "offset, fitted to the 130 trials of each phase.",
    )
    runs = {model: _unlearned(model, values) for model, values in SMITH.items()}
    runs["two-rate, at the thesis's fit"] = _unlearned("two-rate", THESIS_FIT)
    panels = []
    for title, phases in runs.items():
        covered = {label: (own - own.iloc[0]) / (own.iloc[-1] - own.iloc[0]) for label, own in phases.items()}
        panels.append(_overlaid(title, covered, "share of the change"))
    yield Drawing("unlearning", "Figure 2.21, and the same at the rates that the thesis fitted.", panels)
    one, gain, two, fitted = ([*map(time_constant, own.values())] for own in runs.values())
    text = "§2.5: time constants of learning, de-adapting and scaling down, single-state"
    yield Claim(text, one, "equal", np.ptp(one) < 1e-3)
    text, printed = "§2.5: the same, gain-specific", "both faster, de-adapting most"
    yield Claim(text, gain, printed, gain[0] > gain[2] > gain[1], expected="43, 27, 33")
    text, printed = "§2.5: the same, two-rate", "both faster, scaling down most"
    yield Claim(text, two, printed, two[0] > two[1] > two[2], expected="23, 16, 13")
    note = (
        "Fast unlearning and faster down-scaling need Smith's rates. At the thesis's own fit the order is the same but "
        "each step is under 5%, and after 400 trials of training it is gone."
    )
    yield Claim("The time constants at the thesis's own fit", fitted, expected="31.6, 30.2, 29.5", note=note)
    late = [*map(time_constant, _unlearned("two-rate", THESIS_FIT, 400).values())]
    yield Claim("The same, when 400 trials of training come first", late, expected="31.6, 31.6, 31.6")
