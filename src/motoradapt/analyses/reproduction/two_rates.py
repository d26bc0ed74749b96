"""Chapters 2 and 3 of the thesis: the fitted two-rate model, its sequential twin, and transfer between hands."""

from dataclasses import replace

import numpy as np

from motoradapt.analyses.reproduction.claims import Topic, near_miss, numbers, statement
from motoradapt.analyses.reproduction.figures import Drawing, Panel
from motoradapt.analyses.reproduction.runs import SMITH, THESIS_FIT, phase_of, run, with_states
from motoradapt.data.paradigms import PARADIGMS, Block, Paradigm
from motoradapt.inference.simulation.effects import rise
from motoradapt.theory import linear_system, to_parallel

_CLAMP = Paradigm(
    "error clamp",
    [Block(130, 1, phase="adaptation"), Block(15, -1, phase="reversal"), Block(95, phase="clamp", feedback="clamp")],
)
_SEQUENTIAL_FIT = {"k_fast": 0.375, "d": 0.295, "c": 0.991, "k_slow": 0.012}


def error_clamp() -> Topic:
    found = run("two-rate", _CLAMP, THESIS_FIT)
    clamp = phase_of(found, "clamp")
    learn, reverse, hold = _CLAMP.blocks
    to_zero = Paradigm("to zero", [learn, replace(reverse, trials=200, until="zero"), hold])
    rival = run("gain-specific", to_zero, SMITH["gain-specific"])
    drift = rise(rival, "clamp")
    system = linear_system("two-rate", THESIS_FIT)
    steady, circuit = system.steady_states, system.circuit()
    vectors = np.linalg.eig(system.closed_loop).eigenvectors
    by_dot_products = float(np.sum(vectors @ (vectors.T @ steady.to_numpy())))
    wild = linear_system("two-rate", {"a_fast": 0.1, "b_fast": 0.9, "a_slow": 0.2, "b_slow": 0.8})
    leak = circuit["leak_resistance"].sum()
    panels = [with_states("two-rate, as fitted", found), with_states("gain-specific, unlearned to zero", rival)]
    return Topic(
        "The error-clamp rebound",
        "130 trials of a field, 15 of its opposite, then clamps, with the thesis's fitted values.",
        [Drawing("error-clamp", "Figure 2.13, and the model of figure 2.14. Clamps are shaded.", panels)],
        [
            numbers("§2.4: the first output in the clamp", clamp.iloc[0], expected="-0.2847"),
            numbers("§2.4: the rebound's peak", clamp.max(), "0.2", "0.2158"),
            numbers(
                "§2.4: trials from there to the peak",
                clamp.argmax(),
                "25 to 30",
                "10",
                "The thesis puts the rebound's peak 25 to 30 trials into the clamp. That describes its data: the "
                "fitted model peaks after 10.",
            ),
            statement(
                "§2.4: the gain-specific model in the clamp",
                "no rebound",
                abs(drift) < 1e-9,
                f"{drift:.3f}",
            ),
            numbers("Eq. 2.12: the steady total", system.asymptote, "0.755", "0.7550"),
            numbers("Eq. 2.12: slow and fast", [steady["slow"], steady["fast"]], "0.582, 0.173", "0.5818, 0.1732"),
            numbers("Eq. 2.9: the same total, from the RC circuit", leak / (1 + leak), "0.755"),
            numbers("§2.6: the closed loop's eigenvalues", system.eigenvalues, expected="0.3279, 0.9811"),
            numbers(
                "Eq. 2.6: the modes' weights add up to the steady total",
                system.modes["weight"].sum(),
                f"{by_dot_products:.4f}",
                "0.7550",
                "Equation 2.6 takes the modes' weights as dot products, but the eigenvectors are not orthogonal, so "
                "the weights must be solved for. The printed column shows what the dot products give.",
            ),
            numbers(
                "§2.6: the largest eigenvalue for a_fast 0.1, b_fast 0.9, a_slow 0.2, b_slow 0.8",
                wild.eigenvalues[-1],
                "between −1 and 1",
                "-1.55",
                "Rates between 0 and 1 do not ensure stability, as section 2.6 says they do.",
            ),
        ],
    )


def sequential() -> Topic:
    twin = to_parallel(**_SEQUENTIAL_FIT)
    runs = run("two-rate", _CLAMP, twin), run("two-rate-sequential", _CLAMP, _SEQUENTIAL_FIT)
    gap = (runs[0]["response"] - runs[1]["response"]).abs().max()
    as_parallel = "§2.6: the sequential fit as a parallel model:"
    panels = [with_states("parallel", runs[0]), with_states("sequential", runs[1])]
    return Topic(
        "Parallel and sequential",
        "They are one input-output system in two coordinate frames, so no behavioural fit can tell them apart.",
        [Drawing("sequential", "Figures 2.24 and 2.25: the same output from different states.", panels)],
        [
            numbers(f"{as_parallel} a_fast, b_fast", [twin["a_fast"], twin["b_fast"]], expected="0.61271, 0.27608"),
            numbers(f"{as_parallel} a_slow, b_slow", [twin["a_slow"], twin["b_slow"]], expected="0.99129, 0.01892"),
            statement("§2.6: the largest difference between their outputs", "very similar", gap < 1e-12, f"{gap:.0e}"),
        ],
    )


def transfer() -> Topic:
    designs = ("short-sudden", "long-sudden", "long-gradual", "short-control", "long-control")
    hypothesis = THESIS_FIT | {"transfer_fast": 1.0, "transfer_slow": 0.0}
    tests = {name: phase_of(run("two-rate-interlimb", f"transfer-{name}", hypothesis), "transfer") for name in designs}
    trained = {}
    for name in designs[:3]:
        blocks = [block for block in PARADIGMS[f"transfer-{name}"].blocks if block.phase == "adaptation"]
        # One more trial shows the states that training has left.
        trained[name] = run("two-rate", Paradigm(name, [*blocks, Block(1, 1, hand="right")]), THESIS_FIT)
    short, long = (trained[name].iloc[-1] for name in designs[:2])
    level = trained["long-gradual"][trained["long-gradual"]["response"] >= short["response"]].iloc[0]
    panels = [with_states(name, found) for name, found in trained.items()]
    errors = {name: 1 - tests[name] for name in designs[:3]} | {"control": 1 - tests["long-control"]}
    panels.append(Panel("The left hand, as predicted", errors, x="updates with the left hand", y="error"))
    first = [tests[name].iloc[0] for name in designs]
    approximate = "The printed rates give {} where section 3.1 says {}."
    return Topic(
        "Transfer between hands",
        "The thesis supposed that the fast process transfers and the slow one does not. These are that hypothesis's "
        "predictions. Its own experiment found no transfer in any condition, so they are not results.",
        [Drawing("transfer", "Figures 3.1 and 3.2, and the prediction that figure 3.6 tested.", panels)],
        [
            near_miss(
                "§3.1: the fast share after 15 abrupt trials",
                short["fast"] / short["response"],
                "0.68",
                "0.698",
                approximate.format("a fast share of 70%", "68%"),
            ),
            near_miss(
                "§3.1: the slow share when the ramp reaches that output",
                level["slow"] / level["response"],
                "0.61",
                "0.597",
                approximate.format("a slow share of 60%", "61%"),
            ),
            numbers("§3.1: the slow share after 160 abrupt trials", long["slow"] / long["response"], expected="0.750"),
            statement(
                "§3.1: predicted transfer after short-sudden, long-sudden and long-gradual training",
                "most after short-sudden",
                first[0] > max(first[1:3]) > max(np.abs(first[3:])),
                "{:.3f}, {:.3f}, {:.3f}".format(*first),
            ),
        ],
    )
