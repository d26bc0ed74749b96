"""Chapter 1 of the thesis: mean trackers, the single-state model and generalization."""

import numpy as np
import pandas as pd

from motoradapt.analyses.reproduction.claims import Claim, Heading, Topic, Verdict
from motoradapt.analyses.reproduction.figures import Drawing, Panel
from motoradapt.analyses.reproduction.runs import run
from motoradapt.base.seeds import random_for
from motoradapt.data.paradigms import Block, Paradigm
from motoradapt.theory import from_alpha_beta, linear_system, relative_cost


def mean_trackers() -> Topic:
    yield Heading(
        "Tracking a mean",
        "The thesis does not give the input of its figures 1.3 and 1.4. Ours is a level or a step, with independent "
        "noise. A relative cost is the squared error over that of the best constant output.",
    )
    trackers = {
        "global mean": ("global-mean", {}),
        "local mean": ("local-mean", {"alpha": 0.8}),
        "with forgetting": ("single-state", from_alpha_beta(0.8, 0.9)),
    }
    noise = 0.15 * random_for(0, "trackers").standard_normal(200)
    inputs = {"A steady world": 1 + noise, "A world that steps": 1 + noise + (np.arange(200) >= 100)}
    panels, costs = [], []
    for title, series in inputs.items():
        paradigm = Paradigm(title, [Block(len(series), series.tolist())])
        curves = {label: run(model, paradigm, values)["response"] for label, (model, values) in trackers.items()}
        panels.append(Panel(title, curves, dots={"perturbation": pd.Series(series, np.arange(len(series)) + 1)}))
        costs.append([relative_cost(model, series.tolist(), values) for model, values in trackers.values()])
    yield Drawing("mean-trackers", "Figures 1.3 and 1.4, with α = 0.8 and β = 0.9.", panels)
    whole, local, leaky = np.transpose(costs)
    yield Claim("§1.3: the global mean's relative cost, in both worlds", whole, "above 1", min(whole) > 1)
    yield Claim("§1.3: the local mean's, in the stepping world", local[1], "below 1", local[1] < 1)
    long_run = linear_system(*trackers["local mean"]).noise_cost
    text = "§1.3: the local mean's, in a steady world and the long run"
    yield Claim(text, long_run, "below 1", long_run < 1, expected="1.1111").but(
        Verdict.UNCONFIRMED,
        "Section 1.3 has the local mean beating the constant in the steady world too. With independent noise it "
        "cannot: its cost is 2/(1 + α). It could if the thesis's input drifted, which we cannot tell.",
    )
    added = leaky - local
    yield Claim("§1.3: what forgetting adds to its cost, in both worlds", added, "above 0", min(added) > 0)
    yield Claim("§1.3: share learned with β = 0.9", linear_system(*trackers["with forgetting"]).asymptote, "0.90")


def single_state() -> Topic:
    yield Heading("The single-state model", "Step responses from the closed form. Fits are shown without their data.")
    three = {name: from_alpha_beta(alpha, 0.5) for name, alpha in (("I", 0.8), ("II", 0.0), ("III", -0.8))}
    fits = {"displacement": {"a": 0.985, "b": 0.222}, "channel force": {"a": 0.963, "b": 0.078}}
    systems = {name: linear_system("single-state", values) for name, values in (three | fits).items()}
    steps = {name: system.step_response(60).set_index("trial")["output"] for name, system in systems.items()}
    panels = [
        Panel("Three values of α, with β = 0.5", {f"model {name}": steps[name].iloc[:25] for name in three}),
        Panel("The fitted models", {name: steps[name] for name in fits}),
    ]
    yield Drawing("single-state", "Figure 1.5, and the model curves of figure 1.11.", panels)
    example = linear_system("single-state", {"a": 0.9, "b": 0.2}).asymptote
    claim = Claim("After eq. 1.12: asymptote for A = 0.9, B = 0.2", example, "0.5", expected="0.667")
    yield claim.but(Verdict.WRONG, "The example after equation 1.12 says A = 0.9 and computes with 0.8.")
    shrinks = 1 - steps["I"].iloc[1] / systems["I"].asymptote
    text = "Eq. 1.14: the factor by which the distance to the asymptote shrinks, for γ = −0.2"
    claim = Claim(text, shrinks, "1 − γ", np.isclose(shrinks, 1.2), expected="0.800")
    yield claim.but(Verdict.WRONG, "Equation 1.14 has (1 − γ) where it must be (1 + γ). Equation 1.15 is right.")
    modes = pd.DataFrame({name: system.modes.iloc[0] for name, system in systems.items()}).T
    yield Claim("Figure 1.5: A and B of model I", list(three["I"].values()), "0.9, 0.1")
    yield Claim("Figure 1.5: A and B of model II", list(three["II"].values()), "0.5, 0.5")
    claim = Claim("Figure 1.5: A and B of model III", list(three["III"].values()), "0.4, 0.6", expected="0.1, 0.9")
    yield claim.but(Verdict.WRONG, "In figure 1.5, α = −0.8 and β = 0.5 give A = 0.1 and B = 0.9.")
    trials, times = modes["trial_constant"], modes["time_constant"]
    yield Claim("Figure 1.5: trial constants of I and II", trials[["I", "II"]], "4.48, 0", expected="4.481, 0")
    yield Claim("Eq. 1.18: that of III", trials["III"], "the same as I", np.isclose(trials["III"], trials["I"]))
    yield Claim("§1.5: time constants of the two fits", times[list(fits)], "4.2, 8.7", expected="4.219, 8.696")
    yield Claim("§1.5: asymptote, fitted to displacement", systems["displacement"].asymptote, "0.94", expected="0.9367")
    claim = Claim("§1.5: the same, to channel force", systems["channel force"].asymptote, "0.67", expected="0.6783")
    yield claim.but(Verdict.SLIGHT, "The asymptote in the channel is 0.68, not 0.67. Rounding of A and B can do that.")


def generalization() -> Topic:
    yield Heading(
        "Generalization",
        "We chose a Gaussian curve that halves at 45°, as the thesis describes of Thoroughman and Shadmehr's data. "
        "The numbers below follow from that choice, so they test nothing in the thesis.",
    )
    angles = np.arange(-180.0, 181.0, 5.0)[1:]
    probes = Block(len(angles), phase="probes", feedback="none", target=angles.tolist())
    width = 45 / np.sqrt(2 * np.log(2))
    one_error = Paradigm("one error", [Block(1, 1, target=0), probes])
    spread = run("generalization-basis", one_error, {"a": 1, "b": 1, "basis_width": width / np.sqrt(2)})
    curve = spread[spread["phase"] == "probes"].set_index("target")["response"]
    field = run("generalization", "force-field", {"a": 0.963**0.5, "b": 0.078, "width": width})
    out, back = (field["response"][field["target"] == target].reset_index(drop=True) for target in (90, 270))
    panels = [
        Panel("Learning from one error", {"Gaussian bases": curve}, x="angle from the visited target", y="share"),
        Panel("The force-field study", {"outward": out, "return": back}),
    ]
    yield Drawing("generalization", "Model curves for figures 1.12 and 1.13.", panels)
    text = "§1.6 and §1.7: the share learned 45° and 90° away, and the largest output on returns"
    away = [curve[45.0], curve[90.0], back.abs().max()]
    yield Claim(text, away, "half, almost none, none", expected="0.50, 0.06, 0.00", standing=Verdict.BUILT_IN)
