"""Chapter 1 of the thesis: mean trackers, the single-state model and generalization."""

import numpy as np
import pandas as pd

from motoradapt.analyses.reproduction.claims import Topic, near_miss, numbers, statement
from motoradapt.analyses.reproduction.figures import Drawing, Panel
from motoradapt.analyses.reproduction.runs import run
from motoradapt.base.seeds import random_for
from motoradapt.data.paradigms import Block, Paradigm
from motoradapt.theory import from_alpha_beta, linear_system, relative_cost


def mean_trackers() -> Topic:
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
    steady, stepping = costs
    return Topic(
        "Tracking a mean",
        "The thesis does not give the input of its figures 1.3 and 1.4, so the one here is simulated. A relative "
        "cost is the squared error over that of the best constant output. The thesis has the local mean beating "
        "the constant on both of its inputs. That needs an input which drifts or steps: against independent noise its "
        "cost is 2/(1 + α).",
        [Drawing("mean-trackers", "Figures 1.3 and 1.4, with α = 0.8 and β = 0.9.", panels)],
        [
            statement(
                "§1.3: the global mean's relative cost, in the steady and the stepping world",
                "above 1 in both",
                min(steady[0], stepping[0]) > 1,
                f"{steady[0]:.2f}, {stepping[0]:.2f}",
            ),
            statement(
                "§1.3: the local mean's, in the stepping world", "below 1", stepping[1] < 1, f"{stepping[1]:.2f}"
            ),
            numbers(
                "§1.3: the local mean's, in the long run in a steady world",
                linear_system(*trackers["local mean"]).noise_cost,
                expected="1.1111",
            ),
            statement(
                "§1.3: forgetting adds to the local mean's cost, in the stepping world",
                "higher",
                stepping[2] > stepping[1],
                f"{stepping[2]:.2f} against {stepping[1]:.2f}",
            ),
            numbers("§1.3: share learned with β = 0.9", linear_system(*trackers["with forgetting"]).asymptote, "0.90"),
        ],
    )


def single_state() -> Topic:
    three = {name: from_alpha_beta(alpha, 0.5) for name, alpha in (("I", 0.8), ("II", 0.0), ("III", -0.8))}
    fits = {"displacement": {"a": 0.985, "b": 0.222}, "channel force": {"a": 0.963, "b": 0.078}}
    systems = {name: linear_system("single-state", values) for name, values in (three | fits).items()}
    steps = {name: system.step_response(60).set_index("trial")["output"] for name, system in systems.items()}
    panels = [
        Panel("Three values of α, with β = 0.5", {f"model {name}": steps[name].iloc[:25] for name in three}),
        Panel("The fitted models", {name: steps[name] for name in fits}),
    ]
    modes = {name: system.modes.iloc[0] for name, system in systems.items()}
    second = run("single-state", Paradigm("step", [Block(2, 1)]), three["I"])["response"].iloc[1]
    circuit = systems["channel force"].circuit().iloc[0]
    leak = circuit["leak_resistance"]
    return Topic(
        "The single-state model",
        "Step responses from the closed form. The participants' data are not available, so fits are shown alone.",
        [Drawing("single-state", "Figure 1.5, and the model curves of figure 1.11.", panels)],
        [
            numbers(
                "After eq. 1.12: asymptote for A = 0.9, B = 0.2",
                linear_system("single-state", {"a": 0.9, "b": 0.2}).asymptote,
                "0.5",
                "0.667",
                "The example after equation 1.12 says A = 0.9 and computes with 0.8.",
            ),
            numbers(
                "Eq. 1.14: the factor by which model I's distance to its asymptote shrinks, for γ = −0.2",
                1 - second / systems["I"].asymptote,
                "1.2",
                "0.800",
                "Equation 1.14 has (1 − γ) to the power N, where it must be (1 + γ).",
            ),
            numbers("Figure 1.5, model I: A, B", list(three["I"].values()), "0.9, 0.1"),
            numbers("Figure 1.5, model I: trial constant", modes["I"]["trial_constant"], "4.48", "4.481"),
            numbers("Figure 1.5, model II: A, B", list(three["II"].values()), "0.5, 0.5"),
            numbers("Figure 1.5, model II: trial constant", modes["II"]["trial_constant"], "0"),
            numbers(
                "Figure 1.5, model III: A, B",
                list(three["III"].values()),
                "0.4, 0.6",
                "0.1, 0.9",
                "In figure 1.5, α = −0.8 and β = 0.5 give A = 0.1 and B = 0.9.",
            ),
            numbers("Eq. 1.18: model III has the trial constant of model I", modes["III"]["trial_constant"], "4.48"),
            numbers(
                "§1.5: asymptote and time constant, fitted to displacement",
                [systems["displacement"].asymptote, modes["displacement"]["time_constant"]],
                "0.94, 4.2",
                "0.9367, 4.219",
            ),
            near_miss(
                "§1.5: asymptote, fitted to channel force",
                systems["channel force"].asymptote,
                "0.67",
                "0.6783",
                "The printed A and B give an asymptote of 0.68, not 0.67. Rounding of A and B can explain that.",
            ),
            numbers("§1.5: its time constant", modes["channel force"]["time_constant"], "8.7", "8.696"),
            numbers(
                "Eq. 1.22: the same asymptote and time constant, from the RC circuit",
                [leak / (1 + leak), circuit["capacitance"] * leak / (1 + leak)],
                expected="0.6783, 8.696",
            ),
        ],
    )


def generalization() -> Topic:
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
    return Topic(
        "Generalization",
        "The bases' width was chosen so that learning halves at 45°, as the thesis describes.",
        [Drawing("generalization", "Model curves for figures 1.12 and 1.13.", panels)],
        [
            numbers("Eq. 1.26: Gaussian bases give a Gaussian curve. Its height at 45°", curve[45.0], "0.50"),
            statement("§1.6: its height at 90°", "almost zero", 0 < curve[90.0] < 0.1, f"{curve[90.0]:.3f}"),
            statement(
                "§1.7: the output on returns, 180° away, against that on outward reaches",
                "no change",
                back.abs().max() < 0.01 * out.max(),
                f"{back.abs().max():.3f} against {out.max():.3f}",
            ),
        ],
    )
