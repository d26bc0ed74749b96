"""Chapters 2 and 3 of the thesis: the fitted two-rate model, its sequential twin, and transfer between hands."""

from dataclasses import replace

import numpy as np

from motoradapt.analyses.reproduction.claims import Claim, Heading, Topic, Verdict
from motoradapt.analyses.reproduction.figures import Drawing, Panel
from motoradapt.analyses.reproduction.runs import ASYMMETRIC, SMITH, THESIS_FIT, run, with_states
from motoradapt.data.paradigms import PARADIGMS, Block, Paradigm
from motoradapt.inference.simulation.effects import THRESHOLD, effect_sizes, phase_of, rise
from motoradapt.models.lookup import get_model
from motoradapt.theory import linear_system, to_parallel, to_sequential

_LEARN, _REVERSE, _HOLD = Block(130, 1), Block(15, -1), Block(95, phase="clamp", feedback="clamp")
_CLAMP = Paradigm("error clamp", [_LEARN, _REVERSE, _HOLD])
_TO_ZERO = Paradigm("to zero", [_LEARN, replace(_REVERSE, trials=200, until="zero"), _HOLD])
_SEQUENTIAL_FIT = {"k_fast": 0.375, "d": 0.295, "c": 0.991, "k_slow": 0.012}


def error_clamp() -> Topic:
    yield Heading(
        "The error-clamp rebound",
        "130 trials of a field, 15 of its opposite, then clamps. The two-rate model has the thesis's fitted values. "
        "The gain-specific models keep their slower rates from above, so they unlearn until the output is zero.",
    )
    models = {
        "two-rate": ("two-rate", _CLAMP, THESIS_FIT),
        "gain-specific": ("gain-specific", _TO_ZERO, SMITH["gain-specific"]),
        "asymmetric": ("gain-specific-asymmetric", _TO_ZERO, ASYMMETRIC),
    }
    groups = {"trained up": 1, "trained down": -1}
    runs = {(name, group): run(*own, sign) for group, sign in groups.items() for name, own in models.items()}
    panels = [with_states(", ".join(names), found) for names, found in runs.items()]
    yield Drawing("error-clamp", "Figures 2.13, 2.14 (left) and 2.16 (right). Clamps are shaded.", panels, 3)
    clamp = phase_of(runs["two-rate", "trained up"], "clamp")
    first, peak, last = course = [clamp.iloc[0], clamp.max(), clamp.iloc[-1]]
    text, printed = "§2.4: the first, highest and last output in the clamp, two-rate", "a rebound that fades"
    yield Claim(text, course, printed, first <= 0 < last < peak, expected="-0.2847, 0.2158, 0.112")
    flat, up = ([rise(runs[name, group], "clamp") for group in groups] for name in ("gain-specific", "asymmetric"))
    yield Claim("§2.4: the rebound after training up and down, gain-specific", flat, "none", np.allclose(flat, 0))
    yield Claim("Figure 2.16: the same, asymmetric", up, "up both times", min(up) > THRESHOLD, expected="0.152, 0.091")
    text = "§2.4: the rebound's peak, and the trials to it"
    yield Claim(text, [peak, int(clamp.argmax())], "about 0.2, 25 to 30", expected="0.2158, 10").but(
        Verdict.OF_DATA,
        "The thesis says of its participants that the rebound peaks 25 to 30 trials into the clamp. Its fitted model "
        "peaks sooner, which is a misfit of the model and no error in the text.",
    )
    system = linear_system("two-rate", THESIS_FIT)
    steady = [system.asymptote, *system.steady_states[["slow", "fast"]]]
    text = "Eq. 2.12: the steady total, slow and fast"
    yield Claim(text, steady, "0.755, 0.582, 0.173", expected="0.7550, 0.5818, 0.1732")
    yield Claim("§2.6: the closed loop's eigenvalues", system.eigenvalues, expected="0.3279, 0.9811")
    vectors = np.linalg.eig(system.closed_loop).eigenvectors
    totals = [np.sum(vectors @ (vectors.T @ system.steady_states.to_numpy())), system.modes["weight"].sum()]
    text = "Eq. 2.6: the steady total with the modes' weights as dot products, and solved for"
    claim = Claim(text, totals, "equal", np.isclose(*totals), expected="0.442, 0.755")
    yield claim.but(Verdict.WRONG, "Equation 2.6 takes dot products, but the eigenvectors are not orthogonal.")
    wild = linear_system("two-rate", {"a_fast": 0.1, "b_fast": 0.9, "a_slow": 0.2, "b_slow": 0.8}).eigenvalues[-1]
    text = "§2.6: the largest eigenvalue for a_fast 0.1, b_fast 0.9, a_slow 0.2, b_slow 0.8"
    claim = Claim(text, wild, "between −1 and 1", abs(wild) < 1, expected="-1.55")
    yield claim.but(Verdict.WRONG, "Section 2.6 says that rates between 0 and 1 ensure stability. They do not.")


def sequential() -> Topic:
    yield Heading(
        "Parallel and sequential",
        "They are one input-output system in two coordinate frames, so no behavioural fit can tell them apart.",
    )
    runs = run("two-rate", _CLAMP, THESIS_FIT), run("two-rate-sequential", _CLAMP, _SEQUENTIAL_FIT)
    panels = [with_states("parallel", runs[0]), with_states("sequential", runs[1])]
    yield Drawing("sequential", "Figures 2.24 and 2.25: each model as the thesis fitted it.", panels)
    gap = (runs[0]["response"] - runs[1]["response"]).abs().max()
    yield Claim("§2.6: the largest difference between the two fits' outputs", gap, "very similar", gap < THRESHOLD)
    sizes = effect_sizes(get_model("two-rate-sequential"), to_sequential(**SMITH["two-rate"]), {})
    four = [100 * sizes[name] for name in ("savings", "interference", "fast unlearning", "faster down-scaling")]
    text = (
        "§2.6: savings, interference, fast unlearning and down-scaling in %, sequential, with Smith's rates converted"
    )
    yield Claim(text, four, "all four", min(four) > 100 * THRESHOLD)
    text, twin = "§2.6: the sequential fit as a_fast, b_fast, a_slow, b_slow", to_parallel(**_SEQUENTIAL_FIT)
    yield Claim(text, list(twin.values()), expected="0.61271, 0.27608, 0.99129, 0.01892")


def transfer() -> Topic:
    yield Heading(
        "Transfer between hands",
        "The thesis supposed that the fast process transfers and the slow one does not. These are that hypothesis's "
        "predictions, at the fitted rates. Its own experiment found no transfer in any condition.",
    )
    designs = ("short-sudden", "long-sudden", "long-gradual")
    parallel, serial = {}, {}
    for name in designs:
        blocks = [block for block in PARADIGMS[f"transfer-{name}"].blocks if block.phase == "adaptation"]
        # One more trial shows the states that training has left.
        training = Paradigm(name, [*blocks, Block(1, 1, hand="right")])
        parallel[name] = run("two-rate", training, THESIS_FIT)
        serial[name] = run("two-rate-sequential", training, _SEQUENTIAL_FIT)
    panels = [with_states(name, found) for name, found in parallel.items()]
    panels += [with_states(f"{name}, sequential", found) for name, found in serial.items()]
    yield Drawing("transfer", "Figures 3.1 and 3.2, and below them the footnote's sequential model.", panels, 3)
    shares = [[(own["fast"] / own["response"]).iloc[-1] for own in runs.values()] for runs in (parallel, serial)]
    ramp = parallel["long-gradual"]
    level = ramp[ramp["response"] >= parallel["short-sudden"]["response"].iloc[-1]].iloc[0]
    for text, value, printed, expected in (
        ("fast share after 15 abrupt trials", shares[0][0], "0.68", "0.698"),
        ("slow share when the ramp reaches that output", level["slow"] / level["response"], "0.61", "0.597"),
    ):
        note = f"The {text} is {value:.2f}, not {printed}. Section 3.1 does not say which rates it used."
        yield Claim(f"§3.1: the {text}", value, printed, expected=expected).but(Verdict.SLIGHT, note)
    text = "§3.1: the fast share after short-sudden, long-sudden and long-gradual training"
    takes_over = [own[0] > 0.5 > max(own[1:]) for own in shares]
    yield Claim(text, shares[0], "the slow process takes over", takes_over[0], expected="0.698, 0.250, 0.311")
    text = "Footnote to §3.1: the same, sequential"
    yield Claim(text, shares[1], "not the same prediction", not takes_over[1], expected="0.876, 0.646, 0.677")
    hypothesis = THESIS_FIT | {"transfer_fast": 1.0, "transfer_slow": 0.0}
    tests = {name: run("two-rate-interlimb", f"transfer-{name}", hypothesis) for name in (*designs, "long-control")}
    errors = {name: 1 - phase_of(found, "transfer") for name, found in tests.items()}
    left = Panel("The left hand, as predicted", errors, x="updates with the left hand", y="error")
    yield Drawing("transfer-left", "The prediction that figure 3.6 tested. The control had no field.", [left], 1)
    first = [1 - errors[name].iloc[0] for name in designs]
    text = "§3.1: the left hand's first output after the same three"
    yield Claim(text, first, "most after short-sudden", first[0] > max(first[1:]))
